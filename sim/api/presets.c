/* scsim machines: the presets side by side, or one of them figure by figure. */
#include <string.h>

#include "config/node.h"
#include "config/preset.h"
#include "sim/api/command.h"
#include "sim/report/grid.h"

static cJSON *value_json(const char *text)
{
    ScNode node = {.kind = SC_NODE_SCALAR, .text = text};
    double number;
    bool truth;
    if (sc_node_real(&node, &number) == SC_NUMBER_OK)
        return cJSON_CreateNumber(number);
    return sc_node_bool(&node, &truth) ? cJSON_CreateBool(truth) : cJSON_CreateString(text);
}

static cJSON *figure_json(const ScFigure *figure)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "key", figure->key);
    cJSON_AddItemToObject(object, "value", value_json(figure->value));
    if (figure->unit != NULL)
        cJSON_AddStringToObject(object, "unit", figure->unit);
    cJSON_AddStringToObject(object, "mark", sc_mark_name(figure->mark));
    cJSON_AddStringToObject(object, "source", figure->source);
    if (figure->low != NULL) {
        cJSON *range = cJSON_AddArrayToObject(object, "range");
        cJSON_AddItemToArray(range, value_json(figure->low));
        cJSON_AddItemToArray(range, value_json(figure->high));
    }
    return object;
}

static cJSON *preset_json(const ScPreset *preset)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "name", preset->name);
    cJSON_AddStringToObject(object, "description", preset->description);
    cJSON *figures = cJSON_AddArrayToObject(object, "figures");
    for (int i = 0; i < preset->figure_count; i++)
        cJSON_AddItemToArray(figures, figure_json(&preset->figures[i]));
    return object;
}

/* Each section's figures stand under its name, which keeps the keys short. */
static void append_figures(const ScPreset *preset, GString *out)
{
    g_string_append_printf(out, "%s: %s\n", preset->name, preset->description);
    g_autofree char *section = NULL;
    for (int i = 0; i < preset->figure_count; i++) {
        const ScFigure *figure = &preset->figures[i];
        const char *dot = strrchr(figure->key, '.');
        g_autofree char *own = g_strndup(figure->key, dot != NULL ? (gsize)(dot - figure->key) : 0);
        if (g_strcmp0(own, section) != 0) {
            g_string_append_printf(out, "\nmachine%s%s\n", dot != NULL ? "." : "", own);
            g_free(section);
            section = g_steal_pointer(&own);
        }
        g_autofree char *label = g_strdup_printf(
            "  %-22s %10s %-7s %-9s ", dot != NULL ? dot + 1 : figure->key, figure->value,
            figure->unit != NULL ? figure->unit : "", sc_mark_name(figure->mark));
        g_autofree char *words =
            figure->low != NULL
                ? g_strdup_printf("%s (range %s to %s)", figure->source, figure->low, figure->high)
                : g_strdup(figure->source);
        sc_append_wrapped(out, label, (int)strlen(label), words);
    }
    g_string_append(
        out, "\nA workload or --set overrides any of them, as in machine.hbm.gb_per_s=2000.\n");
}

static void add_headline(ScGrid *grid, const ScPreset *preset, const char *key)
{
    for (int i = 0; i < preset->figure_count; i++) {
        const ScFigure *figure = &preset->figures[i];
        if (strcmp(figure->key, key) == 0) {
            sc_grid_add(grid, "%s %c", figure->value, sc_mark_name(figure->mark)[0]);
            return;
        }
    }
    sc_grid_add(grid, "-  ");
}

static void append_overview(const GPtrArray *presets, GString *out)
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
    g_autoptr(ScGrid) grid = sc_grid_new("per chip");
    for (size_t column = 0; column < G_N_ELEMENTS(columns); column++)
        sc_grid_add_column(grid, columns[column].heading, true);
    for (guint i = 0; i < presets->len; i++) {
        const ScPreset *preset = presets->pdata[i];
        sc_grid_add(grid, "%s", preset->name);
        for (size_t column = 0; column < G_N_ELEMENTS(columns); column++)
            add_headline(grid, preset, columns[column].key);
    }
    sc_grid_append_text(grid, out, 0);
    g_string_append(out,
                    "\np published by the maker, d derived from published figures, r reported by "
                    "a third party, a assumed.\n"
                    "A preset without SparseCores is for `scsim probe`.\n"
                    "`scsim machines NAME` gives every figure, with its source.\n");
}

static bool run(ScCall *call, GError **error)
{
    bool all = sc_call_arguments(call)[0] == NULL;
    g_auto(GStrv) names = all ? sc_preset_names() : g_strdupv((char **)sc_call_arguments(call));
    g_autoptr(GPtrArray) presets = g_ptr_array_new_with_free_func((GDestroyNotify)sc_preset_free);
    cJSON *list = cJSON_AddArrayToObject(sc_document_data(sc_call_document(call)), "machines");
    for (char **name = names; *name != NULL; name++) {
        ScPreset *preset = sc_preset_load(*name, error);
        if (preset == NULL)
            return false;
        g_ptr_array_add(presets, preset);
        cJSON_AddItemToArray(list, preset_json(preset));
    }
    g_autoptr(GString) out = g_string_new(NULL);
    if (all)
        append_overview(presets, out);
    else
        append_figures(presets->pdata[0], out);
    sc_document_listing(sc_call_document(call), "%s", out->str);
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
