/* Reports, and the short ways to make a call. */
#include <math.h>

#include "sim/api/call.h"

/* Each form but the text is rendered when it is first asked for. */
struct ScsimReport {
    ScDocument *document;
    ScStatus status;
    char *text, *json, *html, *tables;
    cJSON *tree; /* parsed from `json`, so that exact integers are numbers again */
};

ScsimReport *sc_report_of_document(ScDocument *document, ScStatus status, bool details)
{
    ScsimReport *report = g_new(ScsimReport, 1);
    *report = (ScsimReport){document, status, .text = sc_document_text(document, details)};
    return report;
}

void scsim_free(ScsimReport *report)
{
    if (report == NULL)
        return;
    sc_document_free(report->document);
    g_free(report->text);
    g_free(report->json);
    g_free(report->html);
    g_free(report->tables);
    cJSON_Delete(report->tree);
    g_free(report);
}

static const char *rendered(const ScsimReport *report, char *const *form,
                            char *(*render)(const ScDocument *))
{
    char **cache = (char **)form;
    if (g_once_init_enter(cache))
        g_once_init_leave(cache, render(report->document));
    return *cache;
}

const char *scsim_json(const ScsimReport *report)
{
    return rendered(report, &report->json, sc_document_json);
}

const char *scsim_html(const ScsimReport *report)
{
    return rendered(report, &report->html, sc_document_html);
}

const char *scsim_tables(const ScsimReport *report)
{
    return rendered(report, &report->tables, sc_document_tables);
}

const char *scsim_text(const ScsimReport *report)
{
    return report->text;
}

const char *scsim_status(const ScsimReport *report)
{
    return sc_status_name(report->status);
}

int scsim_exit_code(const ScsimReport *report)
{
    return sc_status_exit_code(report->status);
}

const char *scsim_error(const ScsimReport *report)
{
    return cJSON_GetStringValue(sc_json_find(sc_document_data(report->document), "error.message"));
}

double scsim_number(const ScsimReport *report, const char *path)
{
    cJSON **tree = (cJSON **)&report->tree;
    if (g_once_init_enter(tree))
        g_once_init_leave(tree, cJSON_Parse(scsim_json(report)));
    return cJSON_GetNumberValue(sc_json_find(*tree, path));
}

ScsimReport *scsim_run(const char *workload_path, const char *const *settings, unsigned flags,
                       int threads)
{
    g_autoptr(cJSON) request = cJSON_CreateObject();
    cJSON_AddStringToObject(request, "command", flags & SCSIM_CHECK_ONLY ? "check" : "run");
    cJSON_AddStringToObject(request, "arguments", workload_path);
    cJSON *list = cJSON_AddArrayToObject(request, "set");
    for (; settings != NULL && *settings != NULL; settings++)
        cJSON_AddItemToArray(list, cJSON_CreateString(*settings));
    if (threads > 0)
        cJSON_AddNumberToObject(request, "threads", threads);
    if ((flags & SCSIM_VERIFY) && (flags & (SCSIM_TIMING_ONLY | SCSIM_CHECK_ONLY))) {
        cJSON_AddStringToObject(request, "usage_error",
                                "SCSIM_VERIFY needs values, which the other flags leave out");
    } else if (!(flags & SCSIM_CHECK_ONLY)) {
        cJSON_AddBoolToObject(request, "timing_only", (flags & SCSIM_TIMING_ONLY) != 0);
        cJSON_AddBoolToObject(request, "verify", (flags & SCSIM_VERIFY) != 0);
    }
    g_autofree char *text = sc_json_print(request);
    ScsimCall *call = scsim_call_new(text, NULL);
    ScsimReport *report = scsim_call_run(call);
    scsim_call_free(call);
    return report;
}

static void describe_command(const ScCommand *command, cJSON *json)
{
    sc_json_add_text(json, "name", command->name);
    sc_json_add_text(json, "arguments", command->arguments);
    sc_json_add_text(json, "summary", command->summary);
    sc_json_add_text(json, "details", command->details);
    sc_json_add_text(json, "example", command->example);
    cJSON *list = sc_json_add_array(json, "options");
    g_autoptr(GArray) options = sc_command_options(command);
    for (const ScOption *option = (void *)options->data; option->name != NULL; option++) {
        cJSON *item = sc_json_add_object(list, NULL);
        sc_json_add_text(item, "name", option->name);
        sc_json_add_text(item, "letter", (char[]){option->letter, '\0'});
        sc_json_add_text(item, "value", option->value);
        cJSON_AddBoolToObject(item, "repeatable", option->repeatable);
        sc_json_add_text(item, "help", option->help);
    }
}

ScsimReport *scsim_commands(void)
{
    ScDocument *document = sc_document_new("commands");
    cJSON *list = sc_json_add_array(sc_document_data(document), "commands");
    for (const ScCommand *const *command = sc_commands; *command != NULL; command++)
        describe_command(*command, sc_json_add_object(list, NULL));
    return sc_report_of_document(document, SC_STATUS_OK, false);
}

const char *scsim_version(void)
{
    return SC_VERSION;
}
