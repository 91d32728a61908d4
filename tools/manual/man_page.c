/* scsim(1), in roff. */
#include <string.h>

#include "tools/manual/manual.h"

/* `request` is roff; the text after it is not. */
static void append_line(GString *out, const char *request, const char *text)
{
    g_autoptr(GString) escaped = g_string_new(text);
    g_string_replace(escaped, "\\", "\\e", 0);
    g_string_replace(escaped, "-", "\\-", 0);
    g_string_replace(escaped, "'", "\\(aq", 0);
    g_string_replace(escaped, "\"", "\\(dq", 0);
    g_string_replace(escaped, "`", "", 0);
    g_string_replace(escaped, "\n.", "\n\\&.", 0);
    g_string_append_printf(out, "%s\\&%s\n", request, escaped->str);
}

static void append_command(GString *out, const ScCommand *command)
{
    g_autofree char *usage = g_strjoin(" ", "scsim", command->name, command->arguments, NULL);
    g_autofree char *summary = g_strconcat(command->summary, ".", NULL);
    append_line(out, ".SS ", usage);
    append_line(out, "", summary);
    if (command->details != NULL)
        append_line(out, ".PP\n", command->details);
    g_autofree ScOption *options = sc_manual_options(command);
    for (const ScOption *option = options; option->name != NULL; option++) {
        g_autofree char *spelling = sc_manual_option(option);
        append_line(out, ".TP\n.B ", spelling);
        append_line(out, "", option->help);
    }
    append_line(out, ".PP\nExample:\n.RS\n.EX\n", command->example);
    g_string_append(out, ".EE\n.RE\n");
}

static void append_key(GString *out, const ScKeyPath *entry)
{
    g_autofree char *values = sc_key_values(entry->key);
    g_autofree char *fallback = sc_manual_default(entry);
    g_autofree char *facts =
        g_strdup_printf("It takes %s%s%s%s%s.", values, entry->key->unit != NULL ? ", in " : "",
                        entry->key->unit != NULL ? entry->key->unit : "",
                        fallback[0] != '\0' ? "; default: " : "", fallback);
    append_line(out, ".TP\n.B ", entry->path);
    g_autofree char *meaning = sc_manual_meaning(entry->key);
    append_line(out, "", meaning);
    append_line(out, "", facts);
}

void sc_manual_man_page(GString *out)
{
    g_string_append(
        out, ".TH SCSIM 1 \"\" \"scsim " SC_VERSION "\"\n.nh\n.ad l\n"
             ".SH NAME\nscsim \\- simulate embedding workloads on a SparseCore-style accelerator\n"
             ".SH SYNOPSIS\n.B scsim\n.I COMMAND\n.RI [ ARGUMENT ...]\n.RI [ OPTION ...]\n"
             ".SH DESCRIPTION\n"
             "scsim runs embedding lookups and training as tile code on a modelled machine.\n"
             "It says which limits the data needs, whether they fit, how long a step takes and "
             "what bounds it.\n"
             "Outputs are written whole or not at all, and replace only an empty file or one of "
             "their own kind.\n"
             "A FILE of \\- is standard output, which then carries nothing else.\n"
             ".SH COMMANDS\n");
    for (int i = 0; sc_commands[i] != NULL; i++)
        append_command(out, sc_commands[i]);

    g_string_append(out, ".SH WORKLOAD KEYS\nA workload is a YAML file.\n"
                         "Its keys are given here as \\-\\-set takes them.\n");
    g_autoptr(GArray) keys = sc_manual_keys();
    for (guint i = 0; i < keys->len; i++)
        append_key(out, &g_array_index(keys, ScKeyPath, i));

    g_string_append(out,
                    ".SH EXIT STATUS\n"
                    ".TP\n0\nSuccess.\n"
                    ".TP\n1\nA write failed, or \\-\\-verify found a difference.\n"
                    ".TP\n2\nThe usage, configuration, data or assembly is wrong.\n"
                    ".TP\n3\nThe workload does not fit in SPMEM or HBM.\n"
                    ".TP\n4\nThe data exceeds a limit and may not be dropped.\n"
                    ".TP\n5\nThe program faulted, deadlocked, ran too long or failed a check.\n"
                    ".TP\n130\nIt was interrupted.\n"
                    ".SH FILES\nUnder the prefix of the installation:\n"
                    ".TP\n.I share/doc/scsim/\nThe full manual.\n"
                    ".TP\n.I share/scsim/workloads/\nExample workloads, and the kernels.\n"
                    ".TP\n.I share/scsim/workload.schema.json\nA JSON Schema for editors.\n");
}
