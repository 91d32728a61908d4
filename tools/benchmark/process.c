#include "tools/benchmark/process.h"

#include <cJSON.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "sim/machine/memory/pool.h"

static void read_report(const char *text, Cost *cost)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    g_strlcpy(cost->report_digest, digest, sizeof cost->report_digest);
    cJSON *report = cJSON_Parse(text);
    const cJSON *stack = cJSON_GetArrayItem(cJSON_GetObjectItem(report, "stacks"), 0);
    cost->lookups = cJSON_GetNumberValue(cJSON_GetObjectItem(report, "lookups"));
    cost->minibatches = cJSON_GetNumberValue(cJSON_GetObjectItem(stack, "minibatches"));
    cJSON_Delete(report);
}

/* GLib starts the child, but only wait4 tells its memory. */
static bool run_once(char **arguments, Cost *cost, GError **error)
{
    gint64 start = g_get_monotonic_time();
    GPid child = 0;
    int output = -1;
    if (!g_spawn_async_with_pipes(NULL, arguments, NULL,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
                                  &child, NULL, &output, NULL, error))
        return false;
    g_autoptr(GIOChannel) channel = g_io_channel_unix_new(output);
    g_io_channel_set_close_on_unref(channel, TRUE);
    g_autofree char *text = NULL;
    if (g_io_channel_read_to_end(channel, &text, NULL, error) != G_IO_STATUS_NORMAL)
        return false;
    int status = 0;
    struct rusage usage = {0};
    wait4(child, &status, 0, &usage);
    double seconds = (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
    if (seconds < cost->seconds) {
        cost->seconds = seconds;
        cost->kernel_seconds =
            (double)usage.ru_stime.tv_sec + (double)usage.ru_stime.tv_usec / G_USEC_PER_SEC;
    }
    cost->peak_bytes = 1024.0 * (double)usage.ru_maxrss;
    read_report(text, cost);
    return g_spawn_check_wait_status(status, error);
}

void warm_memory(double bytes)
{
    void *block = sc_allocate_large((uint64_t)bytes + 1);
    explicit_bzero(block, (size_t)bytes);
    g_aligned_free(block);
}

Cost measure(int tries, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    g_autofree char *start = g_strdup_vprintf(format, list);
    va_end(list);
    g_autofree char *command = g_strconcat(start, " --json -", NULL);
    g_auto(GStrv) arguments = NULL;
    g_autoptr(GError) error = NULL;
    Cost cost = {.seconds = G_MAXDOUBLE};
    bool ran = g_shell_parse_argv(command, NULL, &arguments, &error);
    for (int i = 0; ran && i < tries; i++)
        ran = run_once(arguments, &cost, &error);
    if (!ran) {
        g_printerr("%s: %s\n", command, error->message);
        exit(EXIT_FAILURE);
    }
    return cost;
}
