/* A call from start to end: read the request, run the command, and turn how it ended into outputs
 * and a report. */
#include "sim/api/call.h"

#include <locale.h>
#include <string.h>

#include "sim/base/message.h"
#include "sim/base/parallel.h"
#include "sim/input/files.h"

ScsimCall *scsim_call_new(const char *request, const ScsimHooks *hooks)
{
    ScCall *call = g_new0(ScCall, 1);
    if (hooks != NULL)
        call->hooks = *hooks;
    call->caller.data = call->hooks.data;
    call->caller.progress = call->hooks.progress;
    call->caller.open_stream = call->hooks.open_stream;
    call->request = cJSON_ParseWithOpts(request, NULL, true);
    call->options =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_strfreev);
    call->outputs = sc_outputs_new();
    return call;
}

void scsim_call_free(ScsimCall *call)
{
    if (call == NULL)
        return;
    sc_outputs_free(call->outputs);
    sc_ranks_finish(call->ranks);
    sc_workload_file_free(call->workload_file);
    g_hash_table_unref(call->options);
    cJSON_Delete(call->request);
    g_free(call);
}

bool scsim_call_cancel(ScsimCall *call)
{
    const bool is_repeated = atomic_exchange(&call->interrupted, true);
    if (call->on_cancel == SC_CANCEL_PAUSES ||
        (call->on_cancel == SC_CANCEL_FINISHES && !is_repeated))
        return true;
    call->caller.cancelled = true;
    return false;
}

/* This allocates nothing, because the cause is usually a lack of memory. */
void scsim_call_abandon(ScsimCall *call, const char *cause)
{
    char message[512] = "", report[640];
    for (size_t length = 0; cause != NULL && *cause != '\0' && length + 3 < sizeof message;
         cause++) {
        if (*cause == '\n' || *cause == '"' || *cause == '\\')
            message[length++] = '\\';
        message[length++] = (char)(*cause == '\n' ? 'n' : g_ascii_isprint(*cause) ? *cause : '?');
    }
    snprintf(report, sizeof report,
             "{\"format\": 1, \"status\": \"io_error\", \"warnings\": [], "
             "\"error\": {\"message\": \"%s\"}}\n",
             message);
    sc_outputs_abandon(call, cause != NULL ? report : NULL);
}

static void print(const ScCall *call, ScsimChannel channel, const char *text)
{
    if (call->hooks.write != NULL && sc_call_rank(call) == 0 && *text != '\0')
        call->hooks.write(call->hooks.data, channel, text, strlen(text));
}

/* Standard output carries one thing only, and a JSON report there says all that the text would. */
void sc_call_print(ScCall *call, const char *text)
{
    int kind = sc_outputs_on_standard_output(call->outputs);
    if (kind != SC_OUTPUT_REPORT)
        print(call, kind < 0 ? SCSIM_STANDARD_OUTPUT : SCSIM_STANDARD_ERROR, text);
}

void sc_call_tell(ScCall *call, const char *label, const char *format, ...)
{
    SC_FORMATTED(text, format);
    g_autofree char *line = g_strdup_printf("%s: %s\n", label, text);
    print(call, SCSIM_STANDARD_ERROR, line);
}

static void print_new_warnings(ScCall *call)
{
    const cJSON *warnings = sc_json_find(sc_document_data(call->document), "warnings");
    for (const cJSON *warning = cJSON_GetArrayItem(warnings, call->printed_warnings);
         warning != NULL; warning = warning->next, call->printed_warnings++)
        sc_call_tell(call, "warning", "%s", warning->valuestring);
}

const ScWorkloadFile *sc_call_workload_file(ScCall *call, GError **error)
{
    const char *path = sc_call_arguments(call)[0], *text = sc_call_text(call, "workload");
    if (call->workload_file == NULL)
        call->workload_file = text != NULL ? sc_workload_file_parse(text, -1, path, error)
                                           : sc_workload_file_load(path, error);
    if (call->workload_file != NULL)
        sc_workload_file_set_caller(call->workload_file, &call->caller);
    return call->workload_file;
}

ScWorkload *sc_call_workload(ScCall *call, GError **error)
{
    const ScWorkloadFile *file = sc_call_workload_file(call, error);
    g_autoptr(ScWorkload) workload =
        file != NULL ? sc_workload_new(file, sc_call_list(call, "set"), error) : NULL;
    if (workload == NULL || !sc_call_use_workload(call, workload, error))
        return NULL;
    return g_steal_pointer(&workload);
}

static bool protect_each(ScCall *call, const GPtrArray *paths, GError **error)
{
    for (guint i = 0; paths != NULL && i < paths->len; i++)
        if (!sc_call_protect(call, paths->pdata[i], error))
            return false;
    return true;
}

bool sc_call_use_workload(ScCall *call, const ScWorkload *workload, GError **error)
{
    sc_document_warnings(call->document, workload->warnings);
    print_new_warnings(call);
    g_autoptr(GPtrArray) data_files =
        workload->data.paths != NULL ? sc_data_files(workload->data.paths, NULL) : NULL;
    return protect_each(call, workload->inputs, error) && protect_each(call, data_files, error);
}

/* The report is opened even for a bad request, whose refusal it then holds. */
static bool start(ScCall *call, GError **error)
{
    bool valid =
        (!cJSON_IsTrue(sc_json_find(call->request, "mpi")) || sc_ranks_start(call, error)) &&
        sc_request_read(call, error);
    call->document = sc_document_new(call->command != NULL ? call->command->name : "");
    if (sc_call_rank(call) > 0)
        call->caller.progress = NULL;
    for (const char *const *argument = sc_call_arguments(call); *argument != NULL; argument++)
        sc_call_protect(call, *argument, NULL);
    FILE *report = NULL;
    return sc_call_open(call, sc_call_text(call, "json"), SC_OUTPUT_REPORT, &report,
                        valid ? error : NULL) &&
           valid;
}

static void run_command(ScCall *call, GError **error)
{
    FILE *page = NULL;
    if (!sc_call_open(call, sc_call_text(call, "html"), SC_OUTPUT_PAGE, &page, error) ||
        (sc_call_rank(call) > 0 && !(call->command->flags & SC_USES_RANKS)))
        return;
    bool succeeded = sc_caller_continues(&call->caller, error) && call->command->run(call, error);
    g_assert(succeeded == (*error == NULL));
    if (page != NULL && (succeeded || call->keeps_outputs)) {
        sc_document_fail(call->document, *error);
        g_autofree char *html = sc_document_html(call->document);
        fputs(html, page);
    }
}

static ScsimReport *finish(ScCall *call, GError **error)
{
    bool together = sc_ranks_share_error(call->ranks, error);
    g_autoptr(GError) write_error = NULL;
    if (*error == NULL || call->keeps_outputs)
        sc_outputs_commit(call->outputs, *error == NULL ? error : &write_error);
    sc_outputs_discard(call->outputs);
    sc_document_fail(call->document, *error);
    /* A cancelled call has nothing to say that is worth an earlier report's place. */
    const bool is_void = sc_status_of(*error) == SC_STATUS_CANCELLED && !call->keeps_outputs;
    FILE *report = is_void ? NULL : sc_outputs_report(call->outputs);
    if (report != NULL) {
        g_autofree char *json = sc_document_json(call->document);
        fputs(json, report);
        sc_outputs_commit_report(call->outputs, *error == NULL        ? error
                                                : write_error == NULL ? &write_error
                                                                      : NULL);
        sc_document_fail(call->document, *error);
    }
    if (!together)
        sc_ranks_abort(call, *error);

    print_new_warnings(call);
    ScsimReport *ended = sc_report_of_document(g_steal_pointer(&call->document),
                                               sc_status_of(*error), sc_call_flag(call, "details"));
    sc_call_print(call, scsim_text(ended));
    if (*error != NULL)
        sc_call_tell(call, "error", "%s", (*error)->message);
    if (write_error != NULL)
        sc_call_tell(call, "error", "%s", write_error->message);
    return ended;
}

ScsimReport *scsim_call_run(ScsimCall *call)
{
    /* Numbers have decimal points, whatever the caller's locale. */
    locale_t plain = newlocale(LC_NUMERIC_MASK, "C", duplocale(uselocale(NULL)));
    locale_t callers = uselocale(plain);
    g_autoptr(GError) error = NULL;
    if (start(call, &error))
        run_command(call, &error);
    ScsimReport *report = finish(call, &error);
    sc_parallel_release_threads();
    uselocale(callers);
    freelocale(plain);
    return report;
}
