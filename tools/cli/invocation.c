/* What commands share while they run: the workload, warnings and the report. */
#include <string.h>

#include "config/node.h"
#include "sim/input/files.h"
#include "tools/cli/command.h"
#include "tools/cli/output.h"
#include "tools/cli/ranks.h"

static bool protect_each(const GPtrArray *paths, GError **error)
{
    for (guint i = 0; paths != NULL && i < paths->len; i++) {
        if (!sc_output_protect(paths->pdata[i], error))
            return false;
    }
    return true;
}

bool sc_invocation_use_workload(ScInvocation *invocation, const ScWorkload *workload,
                                GError **error)
{
    for (guint i = 0; i < workload->warnings->len; i++)
        sc_invocation_warn(invocation, "%s", (char *)workload->warnings->pdata[i]);
    g_autoptr(GPtrArray) data_files =
        workload->data.paths != NULL ? sc_data_files(workload->data.paths, NULL) : NULL;
    if (!sc_output_protect(workload->path, error) || !protect_each(workload->inputs, error) ||
        !protect_each(data_files, error))
        return false;
    if (workload->programs == NULL)
        return true;
    g_autofree char *programs = g_build_filename(workload->programs, "*.s", NULL);
    return sc_output_protect(programs, error);
}

/* A workload that does not load cannot list its inputs, and its refusal is about to be reported. So
 * if its text names the report's file, and that is no earlier report, it is taken for an input. */
static void protect_from_report(const ScInvocation *invocation)
{
    const char *report = invocation->json_path;
    if (report == NULL || !g_file_test(invocation->arguments[0], G_FILE_TEST_IS_REGULAR))
        return;
    g_autoptr(GMappedFile) text = g_mapped_file_new(invocation->arguments[0], false, NULL);
    g_autofree char *name = g_path_get_basename(report);
    size_t length = text != NULL ? MIN(g_mapped_file_get_length(text), SC_YAML_MAX_BYTES) : 0;
    if (length > 0 && memmem(g_mapped_file_get_contents(text), length, name, strlen(name)) != NULL)
        sc_output_protect_unless_report(report);
}

ScWorkload *sc_invocation_document(ScInvocation *invocation, ScWorkloadFile **document,
                                   GError **error)
{
    *document = sc_workload_file_load(invocation->arguments[0], error);
    g_autoptr(ScWorkload) workload = NULL;
    if (*document != NULL)
        workload = sc_workload_new(*document, (const char *const *)invocation->settings, error);
    if (workload == NULL)
        protect_from_report(invocation);
    if (workload == NULL || !sc_invocation_use_workload(invocation, workload, error))
        return NULL;
    return g_steal_pointer(&workload);
}

ScWorkload *sc_invocation_workload(ScInvocation *invocation, GError **error)
{
    g_autoptr(ScWorkloadFile) document = NULL;
    return sc_invocation_document(invocation, &document, error);
}

void sc_invocation_warn(ScInvocation *invocation, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *bytes = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *text = g_utf8_make_valid(bytes, -1);

    cJSON *warnings = cJSON_GetObjectItem(invocation->report, "warnings");
    for (const cJSON *earlier = warnings->child; earlier != NULL; earlier = earlier->next) {
        if (strcmp(earlier->valuestring, text) == 0)
            return;
    }
    cJSON_AddItemToArray(warnings, cJSON_CreateString(text));
    sc_progress_clear();
    if (sc_ranks_rank() == 0)
        fprintf(stderr, "warning: %s\n", text);
}

void sc_invocation_add_report(ScInvocation *invocation, cJSON *object)
{
    static const char *const reserved[] = {"format", "status", "error", "warnings", NULL};
    const cJSON *warnings = cJSON_GetObjectItem(object, "warnings");
    for (const cJSON *item = warnings != NULL ? warnings->child : NULL; item; item = item->next)
        sc_invocation_warn(invocation, "%s", item->valuestring);
    for (cJSON *member = object->child, *next; member != NULL; member = next) {
        next = member->next;
        if (g_strv_contains(reserved, member->string))
            continue;
        cJSON_DeleteItemFromObjectCaseSensitive(invocation->report, member->string);
        cJSON_AddItemToObject(invocation->report, member->string,
                              cJSON_DetachItemViaPointer(object, member));
    }
    cJSON_Delete(object);
}
