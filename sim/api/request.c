/* The table of commands, and requests checked against it. */
#include <sched.h>
#include <string.h>

#include "config/google_names.h"
#include "config/schema.h"
#include "sim/api/call.h"
#include "sim/base/message.h"
#include "sim/base/text.h"

enum { MAX_THREADS = 1024 };

extern const ScCommand sc_command_init, sc_command_limits, sc_command_check, sc_command_run,
    sc_command_sweep, sc_command_tune, sc_command_machines, sc_command_probe, sc_command_probe_hbm,
    sc_command_probe_gather, sc_command_probe_gemm, sc_command_probe_abs_sum,
    sc_command_probe_waves, sc_command_asm, sc_command_disasm, sc_command_exec, sc_command_debug;

const ScCommand *const sc_commands[] = {
    &sc_command_init,         &sc_command_limits,     &sc_command_check,
    &sc_command_run,          &sc_command_sweep,      &sc_command_tune,
    &sc_command_machines,     &sc_command_probe,      &sc_command_probe_hbm,
    &sc_command_probe_gather, &sc_command_probe_gemm, &sc_command_probe_abs_sum,
    &sc_command_probe_waves,  &sc_command_asm,        &sc_command_disasm,
    &sc_command_exec,         &sc_command_debug,      NULL,
};

/* Members of any request that are not options of the command line. */
static const ScOption request_members[] = {
    {.name = "command", .value = ""},
    {.name = "arguments", .value = "", .repeatable = true},
    {.name = "workload", .value = ""},
    {.name = "usage-error", .value = ""},
    {.name = "keep-html"},
    {.name = "mpi"},
    {.name = "interactive"},
    {0},
};

GArray *sc_command_options(const ScCommand *command)
{
    static const struct {
        unsigned flag;
        ScOption option;
    } shared[] = {
        {SC_TAKES_HTML, SC_OPTION("html", "FILE", "Write the report as one offline page")},
        {SC_TAKES_SET,
         SC_OPTION("set", "KEY=VALUE", "Change a workload key, such as machine.chips=4; repeatable",
                   .repeatable = true)},
        {0, SC_OPTION("json", "FILE", "Write the report as JSON; - is standard output")},
        {SC_TAKES_THREADS, SC_OPTION("threads", "N", "Host threads to use (default: all cores)")},
    };
    GArray *options = g_array_new(true, true, sizeof(ScOption));
    for (const ScOption *own = command->options; own != NULL && own->name != NULL; own++)
        g_array_append_val(options, *own);
    for (size_t i = 0; command->run != NULL && i < G_N_ELEMENTS(shared); i++)
        if ((command->flags & shared[i].flag) == shared[i].flag)
            g_array_append_val(options, shared[i].option);
    return options;
}

/* `prefix` is "" for a command, or "probe " for its kinds. */
static void refuse_command(const char *prefix, const char *word, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, true);
    for (const ScCommand *const *command = sc_commands; *command != NULL; command++) {
        const char *name = (*command)->name;
        if (g_str_has_prefix(name, prefix) && strchr(name + strlen(prefix), ' ') == NULL)
            g_ptr_array_add(names, (gpointer)(name + strlen(prefix)));
    }
    g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
    if (*word == '\0')
        sc_bad_input(error, "%sneeds a %s first: %s", *prefix ? prefix : "a request ",
                     *prefix ? "kind" : "command", list);
    else if (*prefix == '\0' && g_file_test(word, G_FILE_TEST_IS_REGULAR))
        sc_bad_input(error, "unknown command '%s'\n  to simulate a workload: scsim run %s", word,
                     word);
    else
        sc_bad_input(error, "unknown %s'%s'\n  the nearest is '%s'; there are %s",
                     *prefix ? prefix : "command ", word,
                     sc_nearest(word, (const char *const *)names->pdata), list);
}

static const ScCommand *find_command(const char *name, GError **error)
{
    g_autofree char *prefix = g_strdup("");
    for (const ScCommand *const *command = sc_commands; *command != NULL; command++) {
        size_t length = strlen((*command)->name);
        if (strncmp(name, (*command)->name, length) != 0)
            continue;
        if ((*command)->run != NULL && name[length] == '\0')
            return *command;
        if ((*command)->run == NULL && (name[length] == '\0' || name[length] == ' ')) {
            g_free(prefix);
            prefix = g_strconcat((*command)->name, " ", NULL);
        }
    }
    refuse_command(prefix, name + MIN(strlen(prefix), strlen(name)), error);
    return NULL;
}

static bool refuse_option(const ScCommand *command, const ScOption *options, const char *typed,
                          GError **error)
{
    const char *name = typed + strspn(typed, "-");
    g_autofree char *key = g_strdelimit(g_strndup(name, strcspn(name, "=")), "-", '_');
    g_autofree char *advice = sc_google_name_advice(typed);
    bool of_machine = sc_section_find(&sc_machine_section, key, NULL) != NULL;
    if (advice != NULL)
        return sc_bad_input(error, "unknown option %s\n  %s; --set changes a key", typed, advice);
    if ((command->flags & SC_TAKES_SET) &&
        (of_machine || sc_section_find(&sc_workload_section, key, NULL) != NULL))
        return sc_bad_input(error, "unknown option %s\n  it is a workload's key: --set %s%s=VALUE",
                            typed, of_machine ? "machine." : "", key);
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, true);
    for (; options->name != NULL; options++)
        g_ptr_array_add(names, (gpointer)options->name);
    return sc_bad_input(error, "unknown option %s\n  the nearest is --%s; see `scsim %s --help`",
                        typed, sc_nearest(name, (const char *const *)names->pdata), command->name);
}

static const ScOption *find_option(const ScOption *options, const char *name)
{
    while (options->name != NULL && strcmp(options->name, name) != 0)
        options++;
    return options->name != NULL ? options : NULL;
}

static bool add_value(GStrvBuilder *values, const cJSON *value, bool may_be_object)
{
    bool is_printed = cJSON_IsNumber(value) || (may_be_object && cJSON_IsObject(value));
    char *printed = is_printed ? cJSON_PrintUnformatted(value) : NULL;
    if (is_printed || cJSON_IsString(value))
        g_strv_builder_add(values, is_printed ? printed : value->valuestring);
    cJSON_free(printed);
    return is_printed || cJSON_IsString(value);
}

static bool read_member(ScCall *call, const ScOption *options, const cJSON *member, GError **error)
{
    g_autofree char *name = g_strdelimit(g_strdup(member->string), "_", '-');
    const ScOption *option = find_option(options, name);
    if (option == NULL && (option = find_option(request_members, name)) == NULL)
        return refuse_option(call->command, options, member->string, error);
    if (cJSON_IsNull(member) || (option->value == NULL && cJSON_IsFalse(member)))
        return true;
    g_autoptr(GStrvBuilder) values = g_strv_builder_new();
    bool valid = true;
    if (option->value == NULL)
        valid = cJSON_IsTrue(member);
    else if (option->repeatable && cJSON_IsArray(member))
        for (const cJSON *item = member->child; valid && item != NULL; item = item->next)
            valid = add_value(values, item, false);
    else
        valid = add_value(values, member, strcmp(name, "workload") == 0);
    if (!valid)
        return sc_bad_input(error, "the request's \"%s\" must be %s", member->string,
                            option->value == NULL ? "true or false"
                            : option->repeatable  ? "a list of strings"
                                                  : "a string or a number");
    g_hash_table_insert(call->options, (gpointer)option->name, g_strv_builder_end(values));
    return true;
}

/* The cores that this process may use, less those of other ranks on the host. */
static int default_threads(const ScCall *call)
{
    int cores = (int)g_get_num_processors() / sc_ranks_on_host(call->ranks);
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        cores = MIN(cores, CPU_COUNT(&allowed));
    return CLAMP(cores, 1, MAX_THREADS);
}

static bool check_usage(ScCall *call, GError **error)
{
    const ScCommand *command = call->command;
    if (sc_call_text(call, "workload") != NULL && sc_call_arguments(call)[0] == NULL)
        g_hash_table_insert(call->options, "arguments", g_strsplit("<workload>", " ", 1));
    int count = (int)g_strv_length((char **)sc_call_arguments(call));
    if (sc_call_text(call, "usage-error") != NULL)
        return sc_bad_input(error, "%s", sc_call_text(call, "usage-error"));
    if (count < command->min_arguments)
        return sc_bad_input(error, "%s needs %s\n  see `scsim %s --help`", command->name,
                            command->arguments, command->name);
    if (command->max_arguments >= 0 && count > command->max_arguments)
        return sc_bad_input(error, "unexpected argument '%s'\n  see `scsim %s --help`",
                            sc_call_arguments(call)[command->max_arguments], command->name);
    int64_t threads = default_threads(call);
    bool valid = sc_call_number(call, "threads", 1, MAX_THREADS, &threads, error);
    call->threads = (int)threads;
    return valid;
}

bool sc_request_read(ScCall *call, GError **error)
{
    if (!cJSON_IsObject(call->request))
        return sc_bad_input(error, "a request must be a JSON object");
    const char *name = cJSON_GetStringValue(sc_json_find(call->request, "command"));
    call->command = find_command(name != NULL ? name : "", error);
    if (call->command == NULL)
        return false;
    g_autoptr(GArray) options = sc_command_options(call->command);
    bool valid = true;
    for (const cJSON *member = call->request->child; member != NULL; member = member->next)
        valid &= read_member(call, (void *)options->data, member, valid ? error : NULL);
    return valid && check_usage(call, error);
}

const char *const *sc_call_list(const ScCall *call, const char *option)
{
    static const char *const none[] = {NULL};
    const char *const *values = g_hash_table_lookup(call->options, option);
    return values != NULL ? values : none;
}

const char *const *sc_call_arguments(const ScCall *call)
{
    return sc_call_list(call, "arguments");
}

bool sc_call_flag(const ScCall *call, const char *option)
{
    return g_hash_table_contains(call->options, option);
}

const char *sc_call_text(const ScCall *call, const char *option)
{
    return sc_call_list(call, option)[0];
}

bool sc_call_number(const ScCall *call, const char *option, int64_t least, int64_t most,
                    int64_t *number, GError **error)
{
    ScNode node = {.kind = SC_NODE_SCALAR, .text = sc_call_text(call, option)};
    int64_t value = 0;
    if (node.text == NULL)
        return true;
    if (sc_node_int(&node, &value) != SC_NUMBER_OK || value < least || value > most)
        return sc_bad_input(error, "--%s needs a whole number from %s to %s, not '%.80s'", option,
                            sc_grouped(least).text, sc_grouped(most).text, node.text);
    *number = value;
    return true;
}
