/* scsim machines: the presets side by side, or one of them figure by figure. */
#include <string.h>

#include "config/preset.h"
#include "sim/api/call.h"

static void add_data(cJSON *json, const ScPreset *preset)
{
    sc_json_add_text(json, "name", preset->name);
    sc_json_add_text(json, "description", preset->description);
    cJSON *figures = sc_json_add_array(json, "figures");
    for (int i = 0; i < preset->figure_count; i++) {
        const ScFigure *figure = &preset->figures[i];
        cJSON *item = sc_json_add_object(figures, NULL);
        sc_json_add_text(item, "key", figure->key);
        sc_json_add_yaml(item, "value", figure->value);
        if (figure->unit != NULL)
            sc_json_add_text(item, "unit", figure->unit);
        sc_json_add_text(item, "mark", sc_mark_name(figure->mark));
        sc_json_add_text(item, "source", figure->source);
        if (figure->low != NULL) {
            cJSON *range = sc_json_add_array(item, "range");
            sc_json_add_yaml(range, NULL, figure->low);
            sc_json_add_yaml(range, NULL, figure->high);
        }
    }
}

/* Each section's figures have a table under its name, which keeps the keys short. */
static void add_figures(ScDocument *document, const ScPreset *preset)
{
    sc_document_title(document, "%s: %s", preset->name, preset->description);
    g_autofree char *section = NULL;
    ScGrid *grid = NULL;
    for (int i = 0; i < preset->figure_count; i++) {
        const ScFigure *figure = &preset->figures[i];
        g_autofree char *path = g_strconcat("machine.", figure->key, NULL);
        char *key = strrchr(path, '.');
        *key++ = '\0';
        if (g_strcmp0(path, section) != 0) {
            g_free(section);
            section = g_strdup(path);
            grid = sc_document_table(document, SC_EVERYWHERE, section, section,
                                     sc_grid_new("key|>value|unit|mark|source"));
        }
        sc_grid_add(grid, "%s", key);
        sc_grid_add(grid, "%s", figure->value);
        sc_grid_add(grid, "%s", figure->unit != NULL ? figure->unit : "");
        sc_grid_add(grid, "%s", sc_mark_name(figure->mark));
        if (figure->low != NULL)
            sc_grid_add(grid, "%s (range %s to %s)", figure->source, figure->low, figure->high);
        else
            sc_grid_add(grid, "%s", figure->source);
    }
    sc_document_paragraph(
        document, "A workload or --set overrides any of them, as in machine.hbm.gb_per_s=2000.");
}

static void add_headline(ScGrid *grid, const ScPreset *preset, const char *key)
{
    for (int i = 0; i < preset->figure_count; i++) {
        const ScFigure *figure = &preset->figures[i];
        if (strcmp(figure->key, key) == 0) {
            sc_grid_add_worded(grid, g_ascii_strtod(figure->value, NULL), "%s %c", figure->value,
                               sc_mark_name(figure->mark)[0]);
            return;
        }
    }
    sc_grid_add(grid, "-  ");
}

static void add_overview(ScDocument *document, const GPtrArray *presets)
{
    static const struct {
        const char *heading, *key;
    } columns[] = {
        {"cores", "sparsecores_per_chip"},
        {"tiles", "tiles"},
        {"lanes", "lanes"},
        {"SPMEM B/tile", "spmem_bytes"},
        {"MHz", "clock_mhz"},
        {"HBM GiB", "hbm.capacity_gib"},
        {"HBM GB/s", "hbm.gb_per_s"},
        {"link GB/s", "ici.link_gb_per_s"},
        {"TFLOP/s", "tensorcore.bf16_tflops"},
    };
    ScGrid *grid =
        sc_document_table(document, SC_EVERYWHERE, "machines", NULL, sc_grid_new("per chip"));
    for (size_t column = 0; column < G_N_ELEMENTS(columns); column++)
        sc_grid_add_column(grid, columns[column].heading, true);
    for (guint i = 0; i < presets->len; i++) {
        const ScPreset *preset = presets->pdata[i];
        sc_grid_add(grid, "%s", preset->name);
        for (size_t column = 0; column < G_N_ELEMENTS(columns); column++)
            add_headline(grid, preset, columns[column].key);
    }
    sc_document_paragraph(
        document, "p: published by the maker; d: derived from published figures; r: reported by "
                  "a third party; a: assumed. A preset without SparseCores is for `scsim probe`. "
                  "`scsim machines NAME` gives every figure, with its source.");
}

static bool run(ScCall *call, GError **error)
{
    bool all = sc_call_arguments(call)[0] == NULL;
    g_auto(GStrv) names = all ? sc_preset_names() : g_strdupv((char **)sc_call_arguments(call));
    g_autoptr(GPtrArray) presets = g_ptr_array_new_with_free_func((GDestroyNotify)sc_preset_free);
    cJSON *list = cJSON_AddArrayToObject(sc_document_data(call->document), "machines");
    for (char **name = names; *name != NULL; name++) {
        ScPreset *preset = sc_preset_load(*name, error);
        if (preset == NULL)
            return false;
        g_ptr_array_add(presets, preset);
        add_data(sc_json_add_object(list, NULL), preset);
    }
    if (all)
        add_overview(call->document, presets);
    else
        add_figures(call->document, presets->pdata[0]);
    return true;
}

const ScCommand sc_command_machines = {
    .name = "machines",
    .arguments = "[NAME]",
    .summary = "List the presets, or one's figures with their marks and sources",
    .example = "scsim machines v6e",
    .max_arguments = 1,
    .run = run,
};
