/* The generated parts of docs/workload.md, commands.md and google-names.md. */
#include <string.h>

#include "config/google_names.h"
#include "tools/manual/manual.h"

static void append_cell(GString *out, const char *format, ...) G_GNUC_PRINTF(2, 3);
static void append_cell(GString *out, const char *format, ...)
{
    g_autoptr(GString) cell = g_string_new(NULL);
    va_list arguments;
    va_start(arguments, format);
    g_string_vprintf(cell, format, arguments);
    va_end(arguments);
    g_string_replace(cell, "|", "\\|", 0);
    g_string_append_printf(out, "| %s ", cell->str);
}

static void append_key(GString *out, const ScKeyPath *entry)
{
    const ScKey *key = entry->key;
    g_autofree char *values = sc_key_values(key);
    g_autofree char *fallback = sc_manual_default(entry);
    append_cell(out, "`%s`", key->name);
    if (key->section != NULL && key->type != SC_KEY_LIST && key->section->shorthand != NULL)
        append_cell(out, "%s, or its `%s` alone", values, key->section->shorthand);
    else if (key->unit != NULL)
        append_cell(out, "%s (%s)", values, key->unit);
    else
        append_cell(out, "%s", values);
    append_cell(out, "%s", fallback);
    g_autofree char *meaning = sc_manual_meaning(key);
    append_cell(out, "%s", meaning);
    g_string_append(out, "|\n");
}

void sc_manual_keys_markdown(GString *out)
{
    g_autoptr(GArray) keys = sc_manual_keys();
    g_autofree char *section = NULL;
    for (guint i = 0; i < keys->len; i++) {
        const ScKeyPath *entry = &g_array_index(keys, ScKeyPath, i);
        const char *dot = strrchr(entry->path, '.');
        g_autofree char *heading =
            dot == NULL ? g_strdup("The top level")
                        : g_strdup_printf("`%.*s`", (int)(dot - entry->path), entry->path);
        if (g_strcmp0(heading, section) != 0) {
            g_string_append_printf(
                out, "\n### %s\n\n| Key | Values | Default | Meaning |\n|---|---|---|---|\n",
                heading);
            g_free(section);
            section = g_steal_pointer(&heading);
        }
        append_key(out, entry);
    }
}

static void append_command(GString *out, const ScCommand *command)
{
    g_autofree char *usage = g_strchomp(g_strjoin(" ", command->name, command->arguments, NULL));
    g_string_append_printf(out, "\n## `scsim %s`\n\n%s.\n", usage, command->summary);
    if (command->details != NULL)
        g_string_append_printf(out,
                               strstr(command->details, "\n  ") ? "\n```text\n%s\n```\n" : "\n%s\n",
                               command->details);
    g_autofree ScOption *options = sc_manual_options(command);
    for (const ScOption *option = options; option->name != NULL; option++) {
        g_autofree char *spelling = sc_manual_option(option);
        if (option == options)
            g_string_append(out, "\n| Option | Meaning |\n|---|---|\n");
        append_cell(out, "`%s`", spelling);
        append_cell(out, "%s.", option->help);
        g_string_append(out, "|\n");
    }
    g_string_append_printf(out, "\n```text\n%s\n```\n", command->example);
}

void sc_manual_commands_markdown(GString *out)
{
    for (int i = 0; sc_commands[i] != NULL; i++)
        append_command(out, sc_commands[i]);
}

void sc_manual_google_names_markdown(GString *out)
{
    static const char *const headings[] = {
        [SC_GOOGLE_CONFIG] = "SparsecoreConfig",
        [SC_GOOGLE_FLAG] = "Flags",
        [SC_GOOGLE_TERM] = "Limits, attributes and the terms of the article's formulas",
        [SC_GOOGLE_LIBRARY] = "Arguments of the JAX, Keras and TensorFlow libraries",
    };
    for (const ScGoogleName *known = sc_google_names; known->name != NULL; known++) {
        if (known == sc_google_names || known->kind != known[-1].kind)
            g_string_append_printf(out,
                                   "\n## %s\n\n| Google's name | Our key | Note |\n|---|---|---|\n",
                                   headings[known->kind]);
        append_cell(out, "`%s`", known->name);
        if (known->key != NULL)
            append_cell(out, "`%s`", known->key);
        else
            append_cell(out, "none");
        append_cell(out, "%s", known->note != NULL ? known->note : "");
        g_string_append(out, "|\n");
    }
}
