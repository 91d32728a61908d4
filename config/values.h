/* The parts of the loader that its files share. */
#pragma once

#include "config/schema.h"

/* Keys that hold no sections. */
void sc_value_init(const ScKey *key, void *field);
bool sc_value_read(const ScKey *key, const ScNode *value, void *owner, ScLoader *loader,
                   GError **error);

/* "KEY must be EXPECTED, not VALUE" */
bool sc_value_fail(const ScNode *value, const char *expected, ScLoader *loader, GError **error);

/* `node` with the section's shorthand written out; NULL if it is NULL or null. */
const ScNode *sc_section_as_map(const ScSection *section, const ScNode *node, ScArena *arena);

/* An item of a LIST key, with its `name` if the list is written as a mapping. */
const ScNode *sc_section_item(const ScSection *section, const ScNode *list, int index,
                              ScArena *arena);

/* The tree with one KEY=VALUE applied. What does not change is shared. */
const ScNode *sc_setting_apply(const ScNode *root, const char *text, ScArena *arena,
                               GError **error);

/* Reads a preset or a YAML file once for each document, on any thread. */
const struct ScPreset *sc_workload_file_preset(const ScWorkloadFile *document, const char *name,
                                               GError **error);
const ScNode *sc_workload_file_file(const ScWorkloadFile *document, const char *path,
                                    GError **error);

/* Resolves the names of tables, and checks the workload across its sections. */
bool sc_workload_finish(void *workload, const ScNode *map, ScLoader *loader, GError **error);

/* Reads `machine:` as a preset and what overrides it. */
bool sc_workload_read_machine(void *workload, const ScNode *node, ScLoader *loader, GError **error);

bool sc_workload_read_stacking(void *workload, const ScNode *value, ScLoader *loader,
                               GError **error);
bool sc_stack_finish(void *group, const ScNode *map, ScLoader *loader, GError **error);
