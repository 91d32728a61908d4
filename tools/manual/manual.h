/* Reference material, made from the tables of keys and commands. */
#pragma once

#include "config/schema.h"
#include "sim/api/call.h"

typedef struct {
    char *path; /* as --set takes it: "tables.*.width" */
    const ScKey *key;
} ScKeyPath;

/* Every key, each section's own keys before those of the sections in it. */
GArray *sc_manual_keys(void);

/* Its meaning, and which of its values no real library has. */
char *sc_manual_meaning(const ScKey *key);

/* "256", "the preset's", "required" */
char *sc_manual_default(const ScKeyPath *entry);

/* "--json FILE" */
char *sc_manual_option(const ScOption *option);

/* For g_free; the last entry is empty. */
ScOption *sc_manual_options(const ScCommand *command);

void sc_manual_keys_markdown(GString *out);
void sc_manual_commands_markdown(GString *out);
void sc_manual_google_names_markdown(GString *out);
void sc_manual_json_schema(GString *out);
void sc_manual_man_page(GString *out);
void sc_manual_completion(GString *out);
