/* The findings that stand between a report's headline and its conclusion. */
#include "config/preset.h"
#include "sim/report/findings.h"
#include "sim/report/words.h"

/* A cause with a smaller share of the cycles is not worth its place on the screen. */
static const double least_cause_share = 0.02;

static double per_step(const ScResult *result, uint64_t total)
{
    return (double)total / (double)MAX(result->steps, 1);
}

static void add_batch(GArray *findings, const ScResult *result)
{
    const ScWorkload *workload = result->workload;
    sc_findings_add(findings, "Batch", "%s global, %s per chip, %s per SparseCore",
                    sc_grouped(workload->batch_size).text,
                    sc_grouped(workload->batch_size / workload->machine.chips).text,
                    sc_grouped(result->stacks->samples_per_core).text);
    if (result->counts.empty_samples > 0)
        sc_findings_append(findings, "; %s without IDs",
                           sc_count_text((int64_t)result->counts.empty_samples, "sample").text);
    if (result->counts.padding_ids > 0)
        sc_findings_append(findings, "; %s skipped",
                           sc_count_text((int64_t)result->counts.padding_ids, "padding ID").text);
    if (result->counts.out_of_range_ids > 0)
        sc_findings_append(findings, "; %s out of range",
                           sc_count_text((int64_t)result->counts.out_of_range_ids, "ID").text);
}

static void add_tensorcore_tables(GArray *findings, const ScWorkload *workload)
{
    int count = 0;
    for (int i = 0; i < workload->table_count; i++)
        count += workload->tables[i].placement == SC_PLACEMENT_TENSORCORE;
    if (count > 0)
        sc_findings_add(findings, "TensorCore", "holds %s, replicated on every chip",
                        sc_count_text(count, "table").text);
}

static void append_phases(GArray *findings, const ScResult *result, ScPhase first, ScPhase last)
{
    const char *separator = "";
    for (ScPhase phase = first; phase <= last; phase++) {
        if (result->timing.phase_seconds[phase] <= 0)
            continue;
        sc_findings_append(findings, "%s%s %s", separator, sc_phase_title(phase),
                           sc_seconds_text(result->timing.phase_seconds[phase]).text);
        separator = ", ";
    }
}

static void add_phases(GArray *findings, const ScResult *result)
{
    sc_findings_add(findings, "Per step", "%s", "");
    append_phases(findings, result, SC_PHASE_LAUNCH, SC_PHASE_BACKWARD);
    if (result->workload->pipelining)
        sc_findings_append(findings, ", pipelined");
    sc_findings_append(findings, "; ahead of the chips: ");
    append_phases(findings, result, SC_PHASE_HOST, SC_PHASE_TRANSFER);
}

static int compare_cycles(const void *a, const void *b, void *cycles)
{
    uint64_t left = ((const uint64_t *)cycles)[*(const ScCause *)a];
    uint64_t right = ((const uint64_t *)cycles)[*(const ScCause *)b];
    return (left < right) - (left > right);
}

static void add_causes(GArray *findings, const ScResult *result)
{
    ScCause order[SC_CAUSE_COUNT];
    double total = 0;
    for (ScCause cause = 0; cause < SC_CAUSE_COUNT; cause++) {
        order[cause] = cause;
        total += (double)result->timing.cause_cycles[cause];
    }
    g_qsort_with_data(order, SC_CAUSE_COUNT, sizeof *order, compare_cycles,
                      (void *)result->timing.cause_cycles);
    sc_findings_add(findings, "Tile cycles", "%s", "");
    for (int i = 0; i < SC_CAUSE_COUNT; i++) {
        double cycles = (double)result->timing.cause_cycles[order[i]];
        if (cycles >= least_cause_share * total)
            sc_findings_append(findings, "%s%s %s", i > 0 ? ", " : "", sc_cause_title(order[i]),
                               sc_percent_text(cycles, total).text);
    }
}

static void add_bounds(GArray *findings, const ScResult *result)
{
    sc_findings_add(findings, "Efficiency", "%s", "");
    for (ScPass index = 0; index < SC_PASS_COUNT; index++) {
        const ScPassResult *pass = &result->timing.passes[index];
        if (pass->seconds > 0)
            sc_findings_append(findings, "%s%s reaches %s of its %s bound", index > 0 ? "; " : "",
                               result->stacks != NULL ? sc_pass_name(index) : "the program",
                               sc_percent_text(pass->share, 1).text,
                               sc_bound_title(pass->tightest));
    }
}

static void add_lookups(GArray *findings, const ScResult *result)
{
    double rate = per_step(result, result->counts.lookups) / result->timing.step_seconds;
    sc_findings_add(findings, "Lookups",
                    "%s in all, at %s a second; HBM's bandwidth alone would allow %s",
                    sc_grouped((int64_t)result->counts.lookups).text, sc_magnitude_text(rate).text,
                    sc_magnitude_text(result->traffic.ceiling_lookups_per_second).text);
}

static void add_traffic(GArray *findings, const ScResult *result)
{
    sc_findings_add(findings, "Traffic", "%sHBM %s read and %s written, ICI %s",
                    result->stacks != NULL ? "per step, " : "",
                    sc_bytes_text(per_step(result, result->traffic.hbm_read_bytes)).text,
                    sc_bytes_text(per_step(result, result->traffic.hbm_write_bytes)).text,
                    sc_bytes_text(per_step(result, result->traffic.ici_bytes)).text);
    if (result->traffic.moved_bytes > 0)
        sc_findings_append(findings, "; tables %s, %s useful",
                           sc_bytes_text(per_step(result, result->traffic.moved_bytes)).text,
                           sc_percent_text((double)result->traffic.useful_bytes,
                                           (double)result->traffic.moved_bytes)
                               .text);
}

static void add_balance(GArray *findings, const ScResult *result)
{
    int64_t tiles = (int64_t)result->balance.cores * result->balance.tiles;
    double total = 0;
    for (int64_t i = 0; i < tiles; i++)
        total += (double)result->balance.tile_busy_cycles[i];
    if (total == 0)
        return;
    int64_t slowest = (int64_t)result->balance.slowest_core * result->balance.tiles +
                      result->balance.slowest_tile;
    sc_findings_add(findings, "Balance",
                    "the slowest is tile %d of core %d, with %.2f times the mean tile's work",
                    result->balance.slowest_tile, result->balance.slowest_core,
                    (double)result->balance.tile_busy_cycles[slowest] * (double)tiles / total);
}

static void add_start_up(GArray *findings, const ScStartUp *start_up)
{
    sc_findings_add(
        findings, "Start-up", "%s to fill the tables (on the host %s, on the device %s, fast %s)",
        sc_seconds_text(start_up->seconds).text, sc_seconds_text(start_up->on_host_seconds).text,
        sc_seconds_text(start_up->on_device_seconds).text,
        sc_seconds_text(start_up->fast_seconds).text);
}

static void add_precision(GArray *findings, const ScPrecision *precision)
{
    sc_findings_add(findings, "Precision",
                    "activations differ from f32's by %.2e of their RMS, and by at most %.2e",
                    precision->relative_rms_error, precision->max_error);
}

static void add_dense(GArray *findings, const ScResult *result)
{
    static const char *const titles[SC_DENSE_PHASE_COUNT] = {
        [SC_DENSE_FORWARD] = "forward",       [SC_DENSE_BACKWARD] = "backward",
        [SC_DENSE_ALL_REDUCE] = "all-reduce", [SC_DENSE_UPDATE] = "update",
        [SC_DENSE_TABLES] = "its tables",
    };
    const ScDenseTotals *dense = &result->dense.totals;
    const char *separator = "";
    sc_findings_add(findings, "Dense", "%s", "");
    for (ScDensePhase phase = 0; phase < SC_DENSE_PHASE_COUNT; phase++) {
        if (dense->seconds[phase] <= 0)
            continue;
        sc_findings_append(
            findings, "%s%s %s", separator, titles[phase],
            sc_seconds_text(dense->seconds[phase] / (double)result->timing.simulated_steps).text);
        separator = ", ";
    }
    if (dense->flops > 0)
        sc_findings_append(findings, "; %sFLOP/s per chip",
                           sc_magnitude_text(dense->flops / (dense->seconds[SC_DENSE_FORWARD] +
                                                             dense->seconds[SC_DENSE_BACKWARD]))
                               .text);
}

static void add_accuracy(GArray *findings, const ScAccuracy *accuracy)
{
    sc_findings_add(findings, "Accuracy", "over the later half of the steps, training loss %.4f",
                    accuracy->training_loss);
    if (accuracy->held_out_samples > 0)
        sc_findings_append(findings, "; on %s, loss %.4f (a constant predictor: %.4f) and AUC %.4f",
                           sc_count_text(accuracy->held_out_samples, "held-out sample").text,
                           accuracy->held_out_loss, accuracy->constant_loss,
                           accuracy->held_out_auc);
}

static void add_assumptions(GArray *findings, const ScWorkload *workload)
{
    g_autoptr(ScPreset) preset = sc_preset_load(workload->machine.preset, NULL);
    int counts[SC_MARK_ASSUMED + 1] = {0};
    for (int i = 0; preset != NULL && i < preset->figure_count; i++)
        counts[preset->figures[i].mark]++;
    if (counts[SC_MARK_ASSUMED] + counts[SC_MARK_REPORTED] > 0)
        sc_findings_add(
            findings, "Assumed",
            "%d of the preset's figures, and %d more only reported; --uncertainty weighs them",
            counts[SC_MARK_ASSUMED], counts[SC_MARK_REPORTED]);
}

GArray *sc_findings_facts(const ScResult *result)
{
    GArray *findings = sc_findings_new();
    bool embeds = result->stacks != NULL;
    if (embeds) {
        add_batch(findings, result);
        add_tensorcore_tables(findings, result->workload);
    }
    if (!result->simulated)
        return findings;
    if (embeds)
        add_phases(findings, result);
    if (result->dense.has_totals &&
        (result->dense.totals.flops > 0 || result->dense.totals.seconds[SC_DENSE_TABLES] > 0))
        add_dense(findings, result);
    add_causes(findings, result);
    if (result->timing.passes[SC_PASS_FORWARD].seconds > 0)
        add_bounds(findings, result);
    if (embeds)
        add_lookups(findings, result);
    add_traffic(findings, result);
    add_balance(findings, result);
    if (result->start_up.seconds > 0)
        add_start_up(findings, &result->start_up);
    if (result->precision.measured)
        add_precision(findings, &result->precision);
    if (result->dense.has_accuracy)
        add_accuracy(findings, &result->dense.accuracy);
    add_assumptions(findings, result->workload);
    return findings;
}
