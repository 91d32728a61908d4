/* What a run estimates, and how far to trust it: the time and the energy with their ranges, the
 * scale to a measured time, and the range from running again. */
#include <math.h>

#include "sim/report/parts.h"

enum { FIGURES_ON_SCREEN = 6 };

void sc_report_time(ScDocument *document, const ScResult *result)
{
    const ScTiming *timing = &result->timing;
    const GArray *launches = result->job.launches;
    bool has_steps = result->stacks != NULL || (launches == NULL && result->steps > 1);
    double seconds = has_steps ? timing->step_seconds : timing->seconds;
    double steps = timing->step_seconds > 0 ? seconds / timing->step_seconds : 0;
    const cJSON *range = sc_json_find(sc_document_data(document), "step_seconds_range");
    sc_document_answer(document, has_steps ? "Step time" : "Time", "about %s",
                       sc_seconds_text(seconds).text);
    sc_document_append(document, "the range is %s to %s, as some hardware figures are uncertain",
                       sc_seconds_text(steps * sc_json_number(range->child)).text,
                       sc_seconds_text(steps * sc_json_number(range->child->next)).text);
    if (launches != NULL && has_steps)
        sc_document_append(
            document,
            ". That is the SparseCores' time. The dense part ran on the CPU and is not timed");
    else if (launches != NULL)
        sc_document_append(
            document, ". That is for %s on the SparseCores; the rest of the program is not timed",
            sc_count_text(launches->len, "launch").text);
}

static void add_energy_parts(ScDocument *document, cJSON *json, const ScEnergy *energy)
{
    static const char *const titles[SC_ENERGY_COUNT] = {
        [SC_ENERGY_HBM] = "HBM",
        [SC_ENERGY_CACHE] = "row cache",
        [SC_ENERGY_ON_CHIP] = "on-chip wires",
        [SC_ENERGY_SPMEM] = "SPMEM",
        [SC_ENERGY_TILES] = "tiles",
        [SC_ENERGY_ICI] = "ICI",
        [SC_ENERGY_TENSORCORE] = "TensorCore",
        [SC_ENERGY_IDLE] = "idle power",
    };
    sc_document_section(
        document, SC_IN_DETAILS, "Energy",
        "The bar leaves out what the chips would draw while idle. Most figures for energy are "
        "assumed, so compare designs by it, and do not plan power with it.");
    ScChart *bar =
        sc_document_chart(document, NULL, sc_lanes_new((ScAxis){"energy", SC_AS_JOULES, 0, 0}));
    ScGrid *grid =
        sc_document_table(document, SC_IN_DETAILS, "energy", "The energy of the whole run",
                          sc_grid_new("component|>energy|>share"));
    sc_lanes_start(bar, "whole run");
    double before = 0;
    for (ScEnergyPart part = 0; part < SC_ENERGY_COUNT; part++) {
        double joules = energy->parts[part];
        sc_json_add_real(json, sc_energy_part_name(part), joules);
        if (joules == 0)
            continue;
        sc_grid_add(grid, "%s", titles[part]);
        sc_grid_add_value(grid, SC_AS_JOULES, joules);
        sc_grid_add_value(grid, SC_AS_SHARE, joules / energy->run);
        g_autofree char *words =
            g_strdup_printf("%s %s", titles[part], sc_quantity_text(SC_AS_JOULES, joules).text);
        if (part != SC_ENERGY_IDLE)
            sc_lanes_add(bar, before, before + joules, titles[part], words, "%s", words);
        before += joules;
    }
}

void sc_report_energy(ScDocument *document, const ScResult *result)
{
    const ScEnergy energy = sc_energy_of(result);
    cJSON *json = sc_json_add_object(sc_document_data(document), "energy");
    sc_json_add_real(json, "joules", energy.run);
    sc_json_add_range(json, "joules_range", energy.run_range);
    sc_json_add_real(json, "joules_per_step", energy.step);
    sc_json_add_range(json, "joules_per_step_range", energy.step_range);
    bool per_sample = !isnan(energy.sample);
    ScRange range = per_sample ? energy.step_range : energy.run_range;
    sc_document_finding(document, "Energy", "about %s%s (%s to %s)",
                        sc_quantity_text(SC_AS_JOULES, per_sample ? energy.step : energy.run).text,
                        per_sample ? " a step" : "", sc_quantity_text(SC_AS_JOULES, range.low).text,
                        sc_quantity_text(SC_AS_JOULES, range.high).text);
    if (per_sample) {
        double share = energy.sample / energy.step;
        sc_json_add_real(json, "joules_per_sample", energy.sample);
        sc_json_add_range(json, "joules_per_sample_range",
                          (ScRange){range.low * share, range.high * share});
        sc_document_append(document, ", or %s a sample",
                           sc_quantity_text(SC_AS_JOULES, energy.sample).text);
    }
    sc_document_append(document, "; %s is idle power",
                       sc_percent_text(energy.parts[SC_ENERGY_IDLE], energy.run).text);
    add_energy_parts(document, sc_json_add_object(json, "components"), &energy);
}

void sc_report_anchor(ScDocument *document, const ScAnchor *anchor, double step_seconds)
{
    if (anchor->scale <= 0)
        return;
    cJSON *json = sc_json_add_object(sc_document_data(document), "anchor");
    sc_json_add_real(json, "measured_seconds", anchor->measured_seconds);
    sc_json_add_real(json, "simulated_seconds", anchor->simulated_seconds);
    sc_json_add_real(json, "scale", anchor->scale);
    sc_json_add_real(json, "step_seconds", step_seconds * anchor->scale);
    sc_document_section(document, SC_EVERYWHERE, "Scaled to your measurement", NULL);
    sc_document_finding(document, "Anchored",
                        "%s a step. The job that you measured at %s takes %s in the simulator, so "
                        "this step time is multiplied by %.3g",
                        sc_seconds_text(step_seconds * anchor->scale).text,
                        sc_seconds_text(anchor->measured_seconds).text,
                        sc_seconds_text(anchor->simulated_seconds).text, anchor->scale);
}

static void add_figure(cJSON *json, const ScSensitivity *sensitivity)
{
    sc_json_add_text(json, "key", sensitivity->figure->key);
    sc_json_add_text(json, "mark", sc_mark_name(sensitivity->figure->mark));
    sc_json_add_yaml(json, "value", sensitivity->figure->value);
    sc_json_add_yaml(json, "low", sensitivity->figure->low);
    sc_json_add_yaml(json, "high", sensitivity->figure->high);
    sc_json_add_real(json, "step_seconds_at_low", sensitivity->low_seconds);
    sc_json_add_real(json, "step_seconds_at_high", sensitivity->high_seconds);
}

void sc_report_uncertainty(ScDocument *document, const ScUncertainty *uncertainty)
{
    static const ScField fields[] = {
        {"figure under machine:", "key", SC_AS_TEXT},
        {"mark", "mark", SC_AS_TEXT},
        {"value", "value", SC_AS_NUMBER},
        {"low", "low", SC_AS_NUMBER},
        {"high", "high", SC_AS_NUMBER},
        {"step at low", "step_seconds_at_low", SC_AS_SECONDS},
        {"step at high", "step_seconds_at_high", SC_AS_SECONDS},
        {0},
    };
    guint count = uncertainty->sensitivities->len;
    const ScSensitivity *all = (const ScSensitivity *)(void *)uncertainty->sensitivities->data;
    const ScFigure *first =
        count > 0 && sc_sensitivity_spread(all, uncertainty->seconds) > 0 ? all->figure : NULL;
    cJSON *json = sc_json_add_object(sc_document_data(document), "uncertainty");
    sc_json_add_real(json, "low_step_seconds", uncertainty->fastest_seconds);
    sc_json_add_real(json, "high_step_seconds", uncertainty->slowest_seconds);
    sc_json_add_text(json, "matters_most", first != NULL ? first->key : NULL);
    cJSON *list = sc_json_add_array(json, "figures");
    for (guint i = 0; i < count; i++)
        add_figure(sc_json_add_object(list, NULL), &all[i]);

    sc_document_section(document, SC_EVERYWHERE, "The range, from running again", NULL);
    sc_document_finding(document, "Range",
                        "%s to %s. These are runs with all %s at the faster ends of their ranges, "
                        "and at the slower ends. Errors of the model itself are not included",
                        sc_seconds_text(uncertainty->fastest_seconds).text,
                        sc_seconds_text(uncertainty->slowest_seconds).text,
                        sc_count_text(count, "uncertain figure").text);
    if (first != NULL)
        sc_document_finding(document, "Matters most", "machine.%s (%s: %s)", first->key,
                            sc_mark_name(first->mark), first->source);
    sc_document_table(document, SC_EVERYWHERE, "uncertainty", NULL, sc_grid_of_json(list, fields))
        ->screen_rows = FIGURES_ON_SCREEN;
}
