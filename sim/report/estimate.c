/* How far to trust a run's step time: its scale to a measured one, and its range from re-runs. */
#include "sim/report/parts.h"

enum { FIGURES_ON_SCREEN = 6 };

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
