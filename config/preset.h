/* The machines that are built in, from config/presets/, with where each figure comes from.
 *
 * NAME.yaml holds a `description`, an `order` for listings, files to `include` first, and figures
 * under the keys of `machine:`, each as {value, mark, source, range}. tensorcore/NAME.yaml is read
 * after it. A later figure replaces an earlier one. */
#pragma once

#include "config/machine.h"
#include "config/node.h"
#include "sim/base/arena.h"

#define SC_DEFAULT_PRESET "v5p"

typedef enum { SC_MARK_PUBLISHED, SC_MARK_DERIVED, SC_MARK_REPORTED, SC_MARK_ASSUMED } ScMark;

typedef struct {
    const char *key;   /* below `machine.`, such as "tile.latency.load" */
    const char *value; /* as YAML */
    const char *unit;  /* or NULL */
    const char *meaning;
    ScMark mark;
    const char *source;     /* for an assumed figure, the reason */
    const char *low, *high; /* as YAML; NULL unless it has a range */
} ScFigure;

typedef struct ScPreset {
    const char *name, *description;
    int64_t order;
    ScFigure *figures; /* in the order of the schema's keys */
    int figure_count;
    ScMachineConfig machine;
    ScArena *arena;
} ScPreset;

/* Fills in the figures of `hbm` that follow from what the workload's `map` changed in the preset.
 */
bool sc_hbm_settle(ScHbmConfig *hbm, const ScHbmConfig *preset, const ScNode *map, GError **error);

const char *sc_mark_name(ScMark mark);

/* In their order, for g_strfreev. */
char **sc_preset_names(void);

ScPreset *sc_preset_load(const char *name, GError **error);
void sc_preset_free(ScPreset *preset);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScPreset, sc_preset_free)
