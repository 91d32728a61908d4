#include "tools/cli/options.h"

#include <sched.h>
#include <string.h>

#include "config/google_names.h"
#include "config/schema.h"
#include "sim/base/text.h"
#include "tools/cli/ranks.h"

enum { MAX_THREADS = 1024, THREADS_NOT_GIVEN = G_MININT };

GOptionEntry *sc_command_options(const ScCommand *command, ScInvocation *invocation)
{
    const struct {
        unsigned flag;
        GOptionEntry entry;
    } shared[] = {
        {SC_TAKES_SET,
         {"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (gpointer)&invocation->settings,
          "Change a workload key, such as machine.chips=4; repeatable", "KEY=VALUE"}},
        {SC_TAKES_JSON,
         {"json", 0, 0, G_OPTION_ARG_FILENAME, (gpointer)&invocation->json_path,
          "Write the report as JSON; - is standard output", "FILE"}},
        {SC_TAKES_THREADS,
         {"threads", 0, 0, G_OPTION_ARG_INT, &invocation->threads,
          "Host threads to use (default: all cores)", "N"}},
    };
    GArray *entries = g_array_new(true, true, sizeof(GOptionEntry));
    for (const GOptionEntry *own = command->options; own != NULL && own->long_name != NULL; own++)
        g_array_append_val(entries, *own);
    for (size_t i = 0; i < G_N_ELEMENTS(shared); i++) {
        if (command->flags & shared[i].flag)
            g_array_append_val(entries, shared[i].entry);
    }
    return (GOptionEntry *)g_array_free(entries, false);
}

/* The cores that this process may use, less those of other ranks on the host. */
static int default_threads(void)
{
    int cores = (int)g_get_num_processors() / sc_ranks_on_host();
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        cores = MIN(cores, CPU_COUNT(&allowed));
    return CLAMP(cores, 1, MAX_THREADS);
}

static void describe(GOptionContext *context, const ScCommand *command)
{
    g_autoptr(GString) summary = g_string_new(NULL);
    g_string_printf(summary, "%s.", command->summary);
    if (command->details != NULL)
        g_string_append_printf(summary, "\n\n%s", command->details);
    for (const ScCommand *const *kind = command->subcommands; kind != NULL && *kind != NULL; kind++)
        g_string_append_printf(summary, "%s\n  %-14s %s",
                               kind == command->subcommands ? "\n\nKinds, each with its own --help:"
                                                            : "",
                               (*kind)->name, (*kind)->summary);
    g_option_context_set_summary(context, summary->str);
    g_autoptr(GString) example = g_string_new(command->example);
    g_string_prepend(example, "Example:\n");
    g_string_replace(example, "\n", "\n  ", 0);
    g_option_context_set_description(context, example->str);
}

static char *usage_hint(const ScCommand *command, const GOptionEntry *entries, const GError *cause)
{
    const char *typed = strstr(cause->message, "--");
    if (!g_error_matches(cause, G_OPTION_ERROR, G_OPTION_ERROR_UNKNOWN_OPTION) || typed == NULL ||
        entries->long_name == NULL)
        return g_strdup_printf("see `scsim %s --help`", command->name);
    g_autofree char *ours = sc_google_name_advice(typed);
    if (ours != NULL)
        return g_strconcat(ours, "; --set changes a key", NULL);
    g_autofree char *key = g_strdelimit(g_strndup(typed + 2, strcspn(typed + 2, "=")), "-", '_');
    bool of_machine = sc_section_find(&sc_machine_section, key, NULL) != NULL;
    if ((command->flags & SC_TAKES_SET) &&
        (of_machine || sc_section_find(&sc_workload_section, key, NULL) != NULL))
        return g_strdup_printf("it is a workload's key: --set %s%s=VALUE",
                               of_machine ? "machine." : "", key);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (; entries->long_name != NULL; entries++)
        g_ptr_array_add(names, (gpointer)entries->long_name);
    g_ptr_array_add(names, NULL);
    return g_strdup_printf("the nearest is --%s; see `scsim %s --help`",
                           sc_nearest(typed + 2, (const char *const *)names->pdata), command->name);
}

static bool check_usage(const ScCommand *command, ScInvocation *invocation, GError **error)
{
    if (invocation->threads == THREADS_NOT_GIVEN)
        invocation->threads = default_threads();
    if (invocation->threads < 1 || invocation->threads > MAX_THREADS) {
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT, "--threads must be from 1 to %d, not %d",
                    MAX_THREADS, invocation->threads);
        return false;
    }
    if (invocation->argument_count < command->min_arguments) {
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT, "%s needs %s", command->name,
                    command->arguments);
        return false;
    }
    if (command->max_arguments >= 0 && invocation->argument_count > command->max_arguments) {
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT, "unexpected argument '%s'",
                    invocation->arguments[command->max_arguments]);
        return false;
    }
    return true;
}

/* GOption forgets every option when one is wrong, yet that refusal is reported too. */
static char *find_json_path(char **words)
{
    const char *path = NULL;
    for (; *words != NULL && strcmp(*words, "--") != 0; words++) {
        if (strcmp(*words, "--json") == 0 && words[1] != NULL && !g_str_has_prefix(words[1], "--"))
            path = words[1];
        else if (g_str_has_prefix(*words, "--json="))
            path = *words + strlen("--json=");
    }
    return g_strdup(path);
}

/* What GOption left, without the command's name and the "--" that ends options. */
static char **positional(char **words, bool parsed, const char *json_path)
{
    GPtrArray *arguments = g_ptr_array_new();
    bool after_dashes = false;
    for (char **word = words + 1; *word != NULL; word++) {
        if (!after_dashes && strcmp(*word, "--") == 0)
            after_dashes = true;
        else if (parsed || strcmp(word[-1], "--json") != 0 || g_strcmp0(*word, json_path) != 0)
            g_ptr_array_add(arguments, g_strdup(*word));
    }
    g_ptr_array_add(arguments, NULL);
    return (char **)g_ptr_array_free(arguments, false);
}

bool sc_command_parse(const ScCommand *command, char **words, ScInvocation *invocation,
                      GError **error)
{
    g_autofree char *program = g_strconcat("scsim ", command->name, NULL);
    g_set_prgname(program);
    g_autofree GOptionEntry *entries = sc_command_options(command, invocation);
    g_autoptr(GOptionContext) context = g_option_context_new(command->arguments);
    g_option_context_add_main_entries(context, entries, NULL);
    describe(context, command);

    invocation->threads = THREADS_NOT_GIVEN;
    g_auto(GStrv) rest = g_strdupv(words);
    g_autoptr(GError) cause = NULL;
    bool parsed = g_option_context_parse_strv(context, &rest, &cause);
    if (!parsed && (command->flags & SC_TAKES_JSON))
        invocation->json_path = find_json_path(words);
    invocation->arguments = positional(parsed ? rest : words, parsed, invocation->json_path);
    invocation->argument_count = (int)g_strv_length(invocation->arguments);
    if (parsed && check_usage(command, invocation, &cause))
        return true;
    g_autofree char *hint = usage_hint(command, entries, cause);
    g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT, "%s\n  %s", cause->message, hint);
    return false;
}

static const char *last_word(const char *name)
{
    const char *space = strrchr(name, ' ');
    return space != NULL ? space + 1 : name;
}

static const ScCommand *find_among(const ScCommand *const *commands, const char *parent,
                                   const char *word, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (; *commands != NULL; commands++) {
        if (strcmp(last_word((*commands)->name), word) == 0)
            return *commands;
        g_ptr_array_add(names, (gpointer)last_word((*commands)->name));
    }
    g_ptr_array_add(names, NULL);
    g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
    const char *nearest = sc_nearest(word, (const char *const *)names->pdata);
    if (parent != NULL && (word[0] == '-' || word[0] == '\0'))
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT, "%s needs a kind first: %s", parent,
                    list);
    else if (parent == NULL && g_file_test(word, G_FILE_TEST_IS_REGULAR))
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "unknown command '%s'\n  to simulate a workload: scsim run %s", word, word);
    else
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "unknown %s '%s'\n  the nearest is '%s'; there are %s",
                    parent != NULL ? parent : "command", word, nearest, list);
    return NULL;
}

const ScCommand *sc_command_find(char ***words, GError **error)
{
    const ScCommand *command = find_among(sc_commands, NULL, **words, error);
    const char *next = (*words)[1] != NULL ? (*words)[1] : "";
    if (command == NULL || command->subcommands == NULL || strcmp(next, "--help") == 0 ||
        strcmp(next, "-h") == 0)
        return command;
    ++*words;
    return find_among(command->subcommands, command->name, next, error);
}

void sc_commands_print(FILE *stream)
{
    fputs("Usage: scsim COMMAND [ARGUMENT...] [OPTION...]\n\n"
          "Simulates embedding workloads on a SparseCore-style accelerator.\n\nCommands:\n",
          stream);
    for (const ScCommand *const *command = sc_commands; *command != NULL; command++)
        fprintf(stream, "  %-9s %s\n", (*command)->name, (*command)->summary);
    fputs("\n`scsim COMMAND --help` gives a command's options; `scsim --version`, the version.\n\n"
          "Example:\n"
          "  scsim init clicks.csv > clicks.yaml\n"
          "  scsim limits clicks.yaml\n"
          "  scsim run clicks.yaml --set machine.chips=4\n",
          stream);
}
