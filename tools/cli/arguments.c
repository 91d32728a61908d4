/* Turns a command line into a request, by the library's own description of its commands. The
 * library checks the request, and words every refusal but GOption's. */
#include <cJSON.h>
#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tools/cli/cli.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cJSON, cJSON_Delete)

static const char *text_of(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(cJSON_GetObjectItem(object, key));
}

static cJSON *load_commands(void)
{
    ScsimReport *report = scsim_commands();
    g_autoptr(cJSON) root = cJSON_Parse(scsim_json(report));
    scsim_free(report);
    return cJSON_DetachItemFromObject(root, "commands");
}

static const cJSON *find_command(const cJSON *commands, const char *name)
{
    const cJSON *command = commands->child;
    while (command != NULL && strcmp(text_of(command, "name"), name) != 0)
        command = command->next;
    return command;
}

/* A kind, such as "probe hbm", follows its command. */
static bool is_kind(const cJSON *command)
{
    return command != NULL && strchr(text_of(command, "name"), ' ') != NULL;
}

static bool has_kinds(const cJSON *command)
{
    return command != NULL && !is_kind(command) && is_kind(command->next);
}

void sc_cli_print_commands(bool is_error)
{
    FILE *stream = is_error ? stderr : stdout;
    g_autoptr(cJSON) commands = load_commands();
    fputs("Usage: scsim COMMAND [ARGUMENT...] [OPTION...]\n\n"
          "Simulates embedding workloads on a SparseCore-style accelerator.\n\nCommands:\n",
          stream);
    for (const cJSON *command = commands->child; command != NULL; command = command->next)
        if (!is_kind(command))
            fprintf(stream, "  %-9s %s\n", text_of(command, "name"), text_of(command, "summary"));
    fputs("\n`scsim COMMAND --help` gives a command's options; `scsim --version`, the version.\n\n"
          "Example:\n"
          "  scsim init clicks.csv > clicks.yaml\n"
          "  scsim limits clicks.yaml\n"
          "  scsim run clicks.yaml --set machine.chips=4\n",
          stream);
}

static GOptionContext *new_context(const cJSON *command)
{
    g_autofree char *program = g_strconcat("scsim ", text_of(command, "name"), NULL);
    g_set_prgname(program);
    GOptionContext *context = g_option_context_new(text_of(command, "arguments"));
    g_autoptr(GString) summary = g_string_new(NULL);
    g_string_printf(summary, "%s.", text_of(command, "summary"));
    if (text_of(command, "details") != NULL)
        g_string_append_printf(summary, "\n\n%s", text_of(command, "details"));
    if (has_kinds(command))
        g_string_append(summary, "\n\nKinds, each with its own --help:");
    for (const cJSON *kind = command->next; has_kinds(command) && is_kind(kind); kind = kind->next)
        g_string_append_printf(summary, "\n  %-14s %s", text_of(kind, "name"),
                               text_of(kind, "summary"));
    g_option_context_set_summary(context, summary->str);
    g_autoptr(GString) example = g_string_new(text_of(command, "example"));
    g_string_prepend(example, "Example:\n");
    g_string_replace(example, "\n", "\n  ", 0);
    g_option_context_set_description(context, example->str);
    return context;
}

/* GOption forgets every option when one is wrong, yet that refusal is reported too. */
static void add_mistake(cJSON *request, char **words, const GError *mistake)
{
    const char *json_path = NULL;
    for (; *words != NULL && strcmp(*words, "--") != 0; words++) {
        if (strcmp(*words, "--json") == 0 && words[1] != NULL && !g_str_has_prefix(words[1], "--"))
            json_path = words[1];
        else if (g_str_has_prefix(*words, "--json="))
            json_path = *words + strlen("--json=");
    }
    if (json_path != NULL)
        cJSON_AddStringToObject(request, "json", json_path);
    /* The library knows no member that starts with a dash, and suggests the nearest. */
    const char *typed = strchr(mistake->message, '-');
    if (g_error_matches(mistake, G_OPTION_ERROR, G_OPTION_ERROR_UNKNOWN_OPTION) && typed != NULL)
        cJSON_AddTrueToObject(request, typed);
    else
        cJSON_AddStringToObject(request, "usage_error", mistake->message);
}

static cJSON *list_of(char **words)
{
    return cJSON_CreateStringArray((const char *const *)words, (int)g_strv_length(words));
}

typedef struct {
    gboolean is_set;
    char **texts;
} Value;

static void add_options(cJSON *request, const cJSON *command, char **words)
{
    const cJSON *options = cJSON_GetObjectItem(command, "options");
    const int count = cJSON_GetArraySize(options);
    g_autofree GOptionEntry *entries = g_new0(GOptionEntry, count + 2);
    g_autofree Value *values = g_new0(Value, count + 1);
    /* A "filename" is any text, which GOption takes as it is, whatever the locale. */
    for (int i = 0; i < count; i++) {
        const cJSON *option = cJSON_GetArrayItem(options, i);
        const char *value = text_of(option, "value");
        entries[i] = (GOptionEntry){
            .long_name = text_of(option, "name"),
            .short_name = text_of(option, "letter")[0],
            .arg = value != NULL ? G_OPTION_ARG_FILENAME_ARRAY : G_OPTION_ARG_NONE,
            .arg_data = value != NULL ? (gpointer)&values[i].texts : &values[i].is_set,
            .description = text_of(option, "help"),
            .arg_description = value};
    }
    entries[count] = (GOptionEntry){.long_name = G_OPTION_REMAINING,
                                    .arg = G_OPTION_ARG_FILENAME_ARRAY,
                                    .arg_data = (gpointer)&values[count].texts};
    g_autoptr(GOptionContext) context = new_context(command);
    g_option_context_add_main_entries(context, entries, NULL);
    g_auto(GStrv) rest = g_strdupv(words);
    g_autoptr(GError) mistake = NULL;
    if (!g_option_context_parse_strv(context, &rest, &mistake))
        add_mistake(request, words, mistake);
    for (int i = 0; mistake == NULL && i <= count; i++) {
        g_auto(GStrv) texts = values[i].texts;
        const char *name = i < count ? entries[i].long_name : "arguments";
        const cJSON *repeatable = cJSON_GetObjectItem(cJSON_GetArrayItem(options, i), "repeatable");
        if (values[i].is_set)
            cJSON_AddTrueToObject(request, name);
        else if (texts != NULL && cJSON_IsFalse(repeatable))
            cJSON_AddStringToObject(request, name, texts[g_strv_length(texts) - 1]);
        else if (texts != NULL)
            cJSON_AddItemToObject(request, name, list_of(texts));
    }
}

char *sc_cli_request(char **words)
{
    g_autoptr(cJSON) commands = load_commands();
    const bool names_kind =
        has_kinds(find_command(commands, words[0])) && words[1] != NULL && words[1][0] != '-';
    g_autofree char *name = g_strjoin(" ", words[0], names_kind ? words[1] : NULL, NULL);
    g_autoptr(cJSON) request = cJSON_CreateObject();
    cJSON_AddStringToObject(request, "command", name);
    cJSON_AddTrueToObject(request, "mpi");
    cJSON_AddBoolToObject(request, "interactive", isatty(STDIN_FILENO));
    const cJSON *command = find_command(commands, name);
    if (command != NULL)
        add_options(request, command, words + names_kind);
    return cJSON_PrintUnformatted(request);
}
