/* The report of a run. It gives the answers first, then their reasons, and then the figures. */
#include <math.h>
#include <string.h>

#include "sim/report/bottleneck.h"
#include "sim/report/parts.h"

/* How many rows the screen lists, and how many stacks get a bar or a map on the page. */
enum { STACKS_ON_SCREEN = 6, LAUNCHES_ON_SCREEN = 12, MOST_BARS = 8, MOST_MAPS = 5 };

/* A cause with a smaller share of the cycles is left off the screen. */
static const double least_cause_share = 0.02;

/* A stack's need as a share of its limit, for whichever limit that share is larger. A limit that is
 * `auto` always equals the need, which says nothing, so it counts as -1. */
static double limit_use(const ScResult *result, int index)
{
    const ScStack *stack = &result->stacks->stacks[index];
    const ScStackNeed *need = &result->stack_results[index].need;
    double ids = (double)need->max_ids / (double)stack->limits.max_ids_per_partition.value;
    double unique =
        (double)need->max_unique_ids / (double)stack->limits.max_unique_ids_per_partition.value;
    return fmax(stack->stated.max_ids_per_partition.value != SC_AUTO ? ids : -1,
                stack->stated.max_unique_ids_per_partition.value != SC_AUTO ? unique : -1);
}

/* Among stacks that are equally near to their limits, the one that needs most comes first. */
static int compare_uses(const void *a, const void *b, void *data)
{
    const ScResult *result = data;
    int left = *(const int *)a;
    int right = *(const int *)b;
    double more = limit_use(result, right) - limit_use(result, left);
    if (more == 0)
        more = (double)(result->stack_results[right].need.max_ids -
                        result->stack_results[left].need.max_ids);
    return (more > 0) - (more < 0);
}

/* The stacks, starting with the nearest to its limits. NULL if their needs are not known. */
static int *stacks_by_use(const ScResult *result)
{
    if (result->stack_results == NULL || result->stacks->count == 0)
        return NULL;
    int *order = g_new(int, result->stacks->count);
    for (int i = 0; i < result->stacks->count; i++)
        order[i] = i;
    g_qsort_with_data(order, result->stacks->count, sizeof *order, compare_uses, (void *)result);
    return order;
}

static void add_limits(ScDocument *document, const ScResult *result, int tightest)
{
    int64_t dropped = 0;
    int minibatches = 1;
    for (int i = 0; i < result->stacks->count; i++) {
        dropped += result->stack_results[i].need.dropped_ids;
        minibatches = MAX(minibatches, result->stack_results[i].minibatches);
    }
    ScStatus status = sc_status_of(result->error);
    bool over_a_limit = limit_use(result, tightest) > 1;
    bool exceeded = over_a_limit || dropped > 0 || status == SC_STATUS_LIMIT_EXCEEDED;
    if (!exceeded && status == SC_STATUS_BAD_INPUT)
        return;
    const ScLimits *limits = &result->stacks->stacks[tightest].limits;
    const ScStackNeed *need = &result->stack_results[tightest].need;
    g_autofree char *title = sc_stack_title(result->stacks, tightest);
    bool is_auto = limit_use(result, tightest) < 0;
    sc_document_answer(document, "Limits", "%s", exceeded ? "EXCEEDED" : is_auto ? "auto" : "hold");
    sc_document_alarm(document, exceeded);
    if (is_auto && !exceeded) {
        sc_document_append(
            document,
            "set to just what this data needs; `scsim limits` gives limits for a real job");
        return;
    }
    if (dropped > 0 && result->simulated)
        sc_document_append(document, "%s (%s) were dropped; ", sc_count_text(dropped, "ID").text,
                           sc_percent_text((double)dropped, (double)result->counts.lookups).text);
    if (minibatches > 1)
        sc_document_append(document, "a step is split into up to %d minibatches; ", minibatches);
    if (exceeded && !over_a_limit) {
        sc_document_append(document, "%s",
                           result->error != NULL ? "the error says by what"
                                                 : "a buffer is too small");
        return;
    }
    sc_document_append(
        document, "%s needs %s IDs per partition (limit %s) and %s unique (limit %s)", title,
        sc_grouped(need->max_ids).text, sc_grouped(limits->max_ids_per_partition.value).text,
        sc_grouped(need->max_unique_ids).text,
        sc_grouped(limits->max_unique_ids_per_partition.value).text);
}

void sc_report_verification(ScDocument *document, const ScResult *result)
{
    const ScVerification *verification = &result->verification;
    if (!verification->done)
        return;
    const char *reference = result->stacks != NULL ? "the reference" : "what was expected";
    int64_t values = (int64_t)(verification->activations + verification->table_values);
    bool passed = values > 0 && verification->mismatches == 0 && result->error == NULL;
    sc_document_answer(document, "Verified", "%s", passed ? "yes" : "NO");
    sc_document_alarm(document, !passed);
    if (values == 0)
        sc_document_append(document, "there were no values to compare");
    else if (verification->not_finite > 0)
        sc_document_append(document, "%s of %s are NaN or infinite",
                           sc_grouped((int64_t)verification->not_finite).text,
                           sc_count_text(values, "value").text);
    else if (verification->mismatches > 0)
        sc_document_append(document, "%s of %s differ from %s",
                           sc_grouped((int64_t)verification->mismatches).text,
                           sc_count_text(values, "value").text, reference);
    else if (!passed)
        sc_document_append(document, "the error says why");
    else
        sc_document_append(document, "%s match%s %s", sc_count_text(values, "value").text,
                           values == 1 ? "es" : "", reference);
    if (verification->tolerance > 0 && values > 0)
        sc_document_append(document, " (worst error %.1e, allowed %.1e)", verification->worst_error,
                           verification->tolerance);
}

/* A limit that is `auto` only repeats the need, so it is left out. */
static void add_need(ScGrid *grid, ScChart *bars, const char *key, int64_t need, int64_t limit,
                     bool is_auto)
{
    g_autofree char *words = g_strdup_printf("%s %s %s", sc_grouped(need).text,
                                             need > limit ? ">" : "of", sc_grouped(limit).text);
    sc_grid_add_worded(grid, (double)need, "%s", is_auto ? sc_grouped(need).text : words);
    if (bars != NULL && !is_auto)
        sc_lanes_add(bars, 0, (double)need / (double)limit, key, words, "%s: %s", key, words);
}

static void add_needs(ScDocument *document, const ScResult *result, const int *order)
{
    sc_document_section(
        document, SC_EVERYWHERE, "Limits",
        "The fullest partition of any step. `scsim limits --html` shows each batch.");
    ScChart *bars = NULL;
    if (limit_use(result, order[0]) >= 0) {
        bars = sc_document_chart(
            document, NULL,
            sc_lanes_new((ScAxis){"need, as a share of the limit", SC_AS_SHARE, 0, 1}));
        sc_lanes_mark(bars, 1, "limit");
    }
    ScGrid *grid = sc_document_table(
        document, SC_EVERYWHERE, "stacks",
        "What each stack needs: IDs in one partition, and buffer entries on one core",
        sc_grid_new(result->simulated ? "stack|>IDs|>unique IDs|>buffer|>dropped|>forward|>backward"
                                      : "stack|>IDs|>unique IDs|>buffer"));
    grid->screen_rows = STACKS_ON_SCREEN;
    for (int i = 0; i < result->stacks->count; i++) {
        const ScLimits *limits = &result->stacks->stacks[order[i]].limits;
        const ScLimits *stated = &result->stacks->stacks[order[i]].stated;
        const ScStackResult *stack = &result->stack_results[order[i]];
        sc_grid_add_stack(grid, result->stacks, order[i]);
        bars = i < MOST_BARS && limit_use(result, order[i]) >= 0 ? bars : NULL;
        if (bars != NULL)
            sc_lanes_start(bars, sc_grid_cell(grid, i, 0)->text);
        add_need(grid, bars, "max_ids_per_partition", stack->need.max_ids,
                 limits->max_ids_per_partition.value,
                 stated->max_ids_per_partition.value == SC_AUTO);
        add_need(grid, bars, "max_unique_ids_per_partition", stack->need.max_unique_ids,
                 limits->max_unique_ids_per_partition.value,
                 stated->max_unique_ids_per_partition.value == SC_AUTO);
        sc_grid_add_count(grid, stack->need.required_buffer_size);
        if (!result->simulated)
            continue;
        sc_grid_add_count(grid, stack->need.dropped_ids);
        for (ScPass pass = 0; pass < SC_PASS_COUNT; pass++)
            sc_grid_add_duration(grid, stack->passes[pass].seconds);
    }
}

static double total_of(const uint64_t *cycles)
{
    double total = 0;
    for (ScCause cause = 0; cause < SC_CAUSE_COUNT; cause++)
        total += (double)cycles[cause];
    return total;
}

/* The run's cycles by cause, without the wait for the first batch, which no later step has. */
static void count_steady_cycles(const ScResult *result, uint64_t *cycles)
{
    const ScTiming *timing = &result->timing;
    memcpy(cycles, timing->cause_cycles, sizeof timing->cause_cycles);
    if (cycles[SC_CAUSE_HOST] == 0)
        return;
    double steady =
        total_of(cycles) * timing->step_seconds * (double)result->steps / timing->seconds;
    cycles[SC_CAUSE_HOST] = 0;
    if (timing->step_seconds <= timing->host_bound_seconds)
        cycles[SC_CAUSE_HOST] = (uint64_t)fmax(steady - total_of(cycles), 0);
}

static void add_cause_bar(ScChart *bars, const char *label, const uint64_t *cycles)
{
    double total = total_of(cycles);
    if (total == 0)
        return;
    sc_lanes_start(bars, label);
    double before = 0;
    for (ScCause cause = 0; cause < SC_CAUSE_COUNT; cause++) {
        double share = (double)cycles[cause] / total;
        g_autofree char *words =
            g_strdup_printf("%s %s", sc_percent_text(share, 1).text, sc_cause_title(cause));
        sc_lanes_add(bars, before, before + share, sc_cause_title(cause), words,
                     "%s: %s tile cycles", words, sc_grouped((int64_t)cycles[cause]).text);
        before += share;
    }
}

static void add_stalls(ScDocument *document, const ScResult *result)
{
    const ScTiming *timing = &result->timing;
    sc_document_section(document, SC_IN_DETAILS, "Stalls",
                        "In every cycle, each tile is either busy or waiting for one thing.");
    ScChart *bars = sc_document_chart(
        document, NULL, sc_lanes_new((ScAxis){"share of tile cycles", SC_AS_SHARE, 0, 1}));
    uint64_t steady[SC_CAUSE_COUNT];
    count_steady_cycles(result, steady);
    add_cause_bar(bars, "whole step", steady);
    for (ScPass pass = 0; result->stacks != NULL && pass < SC_PASS_COUNT; pass++)
        add_cause_bar(bars, sc_pass_name(pass), timing->passes[pass].cycles);

    ScGrid *grid = sc_document_table(
        document, SC_IN_DETAILS, "causes",
        "How the tiles spent their cycles, including the wait for the first batch",
        sc_grid_new("cause|>tile cycles|>of the run|>of forward|>of backward"));
    for (ScCause cause = 0; cause < SC_CAUSE_COUNT; cause++) {
        if (timing->cause_cycles[cause] == 0)
            continue;
        sc_grid_add(grid, "%s", sc_cause_title(cause));
        sc_grid_add_count(grid, (int64_t)timing->cause_cycles[cause]);
        for (int pass = -1; pass < SC_PASS_COUNT; pass++) {
            const uint64_t *cycles = pass < 0 ? timing->cause_cycles : timing->passes[pass].cycles;
            sc_grid_add_value(grid, SC_AS_SHARE, (double)cycles[cause] / total_of(cycles));
        }
    }

    grid = sc_document_table(document, SC_IN_DETAILS, "bounds",
                             "Each pass's time, and the least that each resource would allow",
                             sc_grid_new("pass|>takes"));
    for (ScBound bound = 0; bound < SC_BOUND_COUNT; bound++)
        sc_grid_add_column(grid, sc_bound_title(bound), true);
    for (ScPass pass = 0; pass < SC_PASS_COUNT && timing->passes[pass].seconds > 0; pass++) {
        sc_grid_add(grid, "%s", sc_pass_name(pass));
        sc_grid_add_duration(grid, timing->passes[pass].seconds);
        for (ScBound bound = 0; bound < SC_BOUND_COUNT; bound++)
            sc_grid_add_duration(grid, timing->passes[pass].bound_seconds[bound]);
    }
}

static void add_load(ScDocument *document, const ScResult *result, const int *order)
{
    const ScBalance *balance = &result->balance;
    sc_document_section(document, SC_IN_DETAILS, "Load",
                        "What each core sends to each other core, over the run. A dark column is a "
                        "core that owns hot IDs, and a dark row is a core with long samples.");
    for (int i = 0; order != NULL && i < MIN(result->stacks->count, MOST_MAPS); i++) {
        ScCoreMatrix load = {result->stack_results[order[i]].load, balance->cores, 1};
        g_autofree char *title = sc_stack_title(result->stacks, order[i]);
        if (load.counts != NULL)
            sc_document_chart(document, title, sc_core_matrix_new(load, "owner core", "IDs"));
    }
    ScCoreMatrix sent = {balance->sent_bytes, balance->cores, 1};
    if (sent.counts != NULL)
        sc_document_chart(document, "All traffic between cores",
                          sc_core_matrix_new(sent, "receiving core", "B"));

    ScGrid *grid = sc_document_table(document, SC_IN_DETAILS, "cores", "The load of each core",
                                     sc_grid_new(">core|>entries sent|>entries owned|>instructions|"
                                                 ">busiest tile|>its working cycles|>bytes sent"));
    for (int core = 0; core < balance->cores; core++) {
        const uint64_t *cycles = &balance->tile_busy_cycles[(size_t)core * balance->tiles];
        int busiest = 0;
        for (int tile = 1; tile < balance->tiles; tile++)
            busiest = cycles[tile] > cycles[busiest] ? tile : busiest;
        double bytes = sent.counts != NULL ? 0 : NAN;
        for (int to = 0; sent.counts != NULL && to < balance->cores; to++)
            bytes += (double)sent.counts[core * balance->cores + to];
        sc_grid_add_count(grid, core);
        sc_grid_add_count(grid, (int64_t)balance->core_loads[core].entries_sent);
        sc_grid_add_count(grid, (int64_t)balance->core_loads[core].entries_owned);
        sc_grid_add_count(grid, (int64_t)balance->core_loads[core].counters.instructions);
        sc_grid_add_count(grid, busiest);
        sc_grid_add_count(grid, (int64_t)cycles[busiest]);
        sc_grid_add_value(grid, SC_AS_COUNT, bytes);
    }
}

/* Adds "NAME TIME" to a list, unless the time is 0. */
static void list_time(ScDocument *document, const char **separator, const char *name,
                      double seconds)
{
    if (seconds <= 0)
        return;
    sc_document_append(document, "%s%s %s", *separator, name, sc_seconds_text(seconds).text);
    *separator = ", ";
}

static void add_phases(ScDocument *document, const ScResult *result)
{
    const double *seconds = result->timing.phase_seconds;
    const char *separator = "";
    sc_document_finding(document, "Per step", "%s", "");
    for (ScPhase phase = SC_PHASE_LAUNCH; phase < SC_PHASE_COUNT; phase++)
        list_time(document, &separator, sc_phase_title(phase), seconds[phase]);
    if (result->workload->pipelining)
        sc_document_append(document, ", which overlap in a pipeline");
    sc_document_finding(document, "Host",
                        "takes %s to prepare a batch and %s to send it, ahead of the chips",
                        sc_seconds_text(seconds[SC_PHASE_HOST]).text,
                        sc_seconds_text(seconds[SC_PHASE_TRANSFER]).text);
}

static void add_dense(ScDocument *document, const ScResult *result)
{
    static const char *const titles[SC_DENSE_PHASE_COUNT] = {
        [SC_DENSE_FORWARD] = "forward",
        [SC_DENSE_BACKWARD] = "backward",
        [SC_DENSE_ALL_REDUCE] = "all-reduce",
        [SC_DENSE_UPDATE] = "update",
        [SC_DENSE_TABLES] = "tables on the TensorCore",
    };
    const ScDenseTotals *dense = &result->dense.totals;
    if (!result->dense.has_totals || (dense->flops == 0 && dense->seconds[SC_DENSE_TABLES] == 0))
        return;
    const char *separator = "";
    sc_document_finding(document, "Dense", "%s", "");
    for (ScDensePhase phase = 0; phase < SC_DENSE_PHASE_COUNT; phase++)
        list_time(document, &separator, titles[phase],
                  dense->seconds[phase] / (double)result->timing.simulated_steps);
    double seconds = dense->seconds[SC_DENSE_FORWARD] + dense->seconds[SC_DENSE_BACKWARD];
    if (dense->flops > 0)
        sc_document_append(document, "; each chip reaches %sFLOP/s",
                           sc_magnitude_text(dense->flops / seconds).text);
}

static void add_causes(ScDocument *document, const ScResult *result)
{
    uint64_t left[SC_CAUSE_COUNT];
    count_steady_cycles(result, left);
    double total = total_of(left);
    sc_document_finding(document, "Tile cycles", "%s", "");
    for (int place = 0; place < SC_CAUSE_COUNT; place++) {
        ScCause most = 0;
        for (ScCause cause = 1; cause < SC_CAUSE_COUNT; cause++)
            most = left[cause] > left[most] ? cause : most;
        if (left[most] > 0 && (double)left[most] >= least_cause_share * total)
            sc_document_append(document, "%s%s %s", place > 0 ? ", " : "", sc_cause_title(most),
                               sc_percent_text((double)left[most], total).text);
        left[most] = 0;
    }
}

static void add_efficiency(ScDocument *document, const ScResult *result)
{
    for (ScPass index = 0; index < SC_PASS_COUNT; index++) {
        const ScPassResult *pass = &result->timing.passes[index];
        if (pass->seconds <= 0)
            return;
        if (index == 0)
            sc_document_finding(document, "Efficiency", "%s", "");
        sc_document_append(document, "%s%s uses %s of peak %s", index > 0 ? "; " : "",
                           result->stacks != NULL ? sc_pass_name(index) : "the program",
                           sc_percent_text(pass->share, 1).text, sc_bound_title(pass->tightest));
    }
}

static void add_throughput(ScDocument *document, const ScResult *result)
{
    double per_second = 1 / result->timing.step_seconds;
    sc_document_finding(
        document, "Throughput",
        "%s samples and %s lookups a second; HBM alone would allow %s lookups",
        sc_magnitude_text((double)result->workload->batch_size * per_second).text,
        sc_magnitude_text((double)result->counts.lookups / (double)result->steps * per_second).text,
        sc_magnitude_text(result->traffic.ceiling_lookups_per_second).text);
}

static void add_traffic(ScDocument *document, const ScResult *result)
{
    const ScTrafficTotals *traffic = &result->traffic;
    double steps = (double)MAX(result->steps, 1);
    sc_document_finding(document, "Traffic",
                        "%s reads %s from HBM, writes %s and sends %s over ICI",
                        result->stacks != NULL || steps > 1 ? "a step" : "the program",
                        sc_bytes_text((double)traffic->hbm_read_bytes / steps).text,
                        sc_bytes_text((double)traffic->hbm_write_bytes / steps).text,
                        sc_bytes_text((double)traffic->ici_bytes / steps).text);
    const ScChipCounters *chips = &result->balance.chip_totals;
    if (chips->cache_lookups > 0)
        sc_document_append(
            document, "; the row cache has a hit rate of %s",
            sc_percent_text((double)chips->cache_hits, (double)chips->cache_lookups).text);
    if (traffic->useful_bytes < traffic->moved_bytes)
        sc_document_append(document, "; %s of the table rows' bytes are padding",
                           sc_percent_text((double)(traffic->moved_bytes - traffic->useful_bytes),
                                           (double)traffic->moved_bytes)
                               .text);
}

static void add_balance(ScDocument *document, const ScBalance *balance)
{
    int64_t tiles = (int64_t)balance->cores * balance->tiles;
    double total = 0;
    for (int64_t i = 0; i < tiles; i++)
        total += (double)balance->tile_busy_cycles[i];
    int64_t slowest = (int64_t)balance->slowest_core * balance->tiles + balance->slowest_tile;
    if (total > 0)
        sc_document_finding(document, "Balance",
                            "tile %d of core %d works longest, %.2f times as long as the mean tile",
                            balance->slowest_tile, balance->slowest_core,
                            (double)balance->tile_busy_cycles[slowest] * (double)tiles / total);
}

static void add_quality(ScDocument *document, const ScResult *result)
{
    const ScAccuracy *accuracy = &result->dense.accuracy;
    if (result->precision.measured)
        sc_document_finding(document, "Precision",
                            "against f32 tables, the activations have a relative RMS error of %.2e "
                            "and a largest error of %.2e",
                            result->precision.relative_rms_error, result->precision.max_error);
    if (!result->dense.has_accuracy)
        return;
    sc_document_finding(document, "Accuracy",
                        "the training loss is %.4f in the later half of the run",
                        accuracy->training_loss);
    if (accuracy->held_out_samples > 0)
        sc_document_append(document,
                           ". On %s, the AUC is %.4f and the loss is %.4f, where a constant "
                           "prediction would have %.4f",
                           sc_count_text(accuracy->held_out_samples, "held-out sample").text,
                           accuracy->held_out_auc, accuracy->held_out_loss,
                           accuracy->constant_loss);
}

static void add_whole_run(ScDocument *document, const ScResult *result)
{
    const ScTiming *timing = &result->timing;
    sc_document_finding(
        document, "Whole run", "%s in %s (%s cycles, %s instructions)",
        sc_count_text(result->steps, "step").text, sc_seconds_text(timing->seconds).text,
        sc_grouped((int64_t)timing->cycles).text, sc_grouped((int64_t)timing->instructions).text);
    if (timing->simulated_steps < result->steps)
        sc_document_append(
            document, ". Only %s were simulated, which adds an error of +/- %s to the step time",
            sc_grouped(timing->simulated_steps).text,
            sc_seconds_text(timing->step_seconds_error).text);
    const ScStartUp *start_up = &result->start_up;
    if (start_up->seconds > 0)
        sc_document_finding(document, "Start-up",
                            "%s to fill the tables (%s on the host, %s on the device, %s if fast)",
                            sc_seconds_text(start_up->seconds).text,
                            sc_seconds_text(start_up->on_host_seconds).text,
                            sc_seconds_text(start_up->on_device_seconds).text,
                            sc_seconds_text(start_up->fast_seconds).text);
}

static void add_figures(ScDocument *document, const ScResult *result)
{
    bool has_batches = result->stacks != NULL && result->job.launches == NULL;
    sc_document_section(document, SC_EVERYWHERE, "In figures", NULL);
    if (has_batches)
        sc_report_batch(document, result->stacks);
    if (has_batches && result->stack_results != NULL)
        sc_report_data(document, result->workload, &result->counts, result->feature_counts);
    if (!result->simulated)
        return;
    if (has_batches) {
        add_throughput(document, result);
        add_phases(document, result);
    }
    add_dense(document, result);
    add_causes(document, result);
    add_efficiency(document, result);
    add_traffic(document, result);
    add_balance(document, &result->balance);
    add_quality(document, result);
    add_whole_run(document, result);
    sc_report_energy(document, result);
}

/* Launches of one name share a row, since a job repeats them in every step. */
static void add_launches(ScDocument *document, const GArray *launches)
{
    typedef struct {
        ScLaunchRecord total;
        int64_t count;
    } Row;
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree Row *rows = g_new0(Row, launches->len);
    for (guint i = 0; i < launches->len; i++) {
        const ScLaunchRecord *launch = &g_array_index(launches, ScLaunchRecord, i);
        Row *row = g_hash_table_lookup(by_name, launch->name);
        if (row == NULL) {
            row = &rows[g_hash_table_size(by_name)];
            g_hash_table_insert(by_name, (char *)launch->name, row);
        }
        row->total = (ScLaunchRecord){launch->name, row->total.seconds + launch->seconds,
                                      MAX(row->total.spmem_bytes, launch->spmem_bytes)};
        row->count++;
    }
    sc_document_section(document, SC_EVERYWHERE, "Launches", NULL);
    ScGrid *grid = sc_document_table(
        document, SC_EVERYWHERE, "launches", NULL,
        sc_grid_new("operation|>launches|>mean time|>total time|>SPMEM per tile"));
    grid->screen_rows = LAUNCHES_ON_SCREEN;
    for (const Row *row = rows; row < rows + g_hash_table_size(by_name); row++) {
        sc_grid_add(grid, "%s", row->total.name);
        sc_grid_add_count(grid, row->count);
        sc_grid_add_duration(grid, row->total.seconds / (double)row->count);
        sc_grid_add_duration(grid, row->total.seconds);
        sc_grid_add_value(grid, SC_AS_BYTES, (double)row->total.spmem_bytes);
    }
}

static void add_recommended(ScDocument *document)
{
    static const ScField fields[] = {
        {"stack", "name", SC_AS_TEXT},
        {"max_ids_per_partition", "recommended.max_ids_per_partition", SC_AS_NUMBER},
        {"max_unique_ids_per_partition", "recommended.max_unique_ids_per_partition", SC_AS_NUMBER},
        {"suggested_coo_buffer_size", "recommended.suggested_coo_buffer_size", SC_AS_NUMBER},
        {0},
    };
    sc_document_table(document, SC_EVERYWHERE, "recommended",
                      "The limits to set for a long job with data like this",
                      sc_grid_of_json(sc_json_find(sc_document_data(document), "stacks"), fields))
        ->screen_rows = STACKS_ON_SCREEN;
}

void sc_report_run(ScDocument *document, const ScResult *result, const ScTimeline *timeline)
{
    sc_report_result_data(document, result);
    g_autofree int *order = stacks_by_use(result);
    if (result->simulated)
        sc_report_time(document, result);
    if (result->plan != NULL)
        sc_report_fit(document, result);
    if (order != NULL)
        add_limits(document, result, order[0]);
    if (result->simulated)
        sc_document_answer(document, "Bottleneck", "%s",
                           sc_bottleneck_title(result->bottleneck.kind));
    sc_report_verification(document, result);
    sc_report_largest_constants(document, result);
    sc_report_printed(document, result);
    if (result->simulated) {
        sc_document_section(document, SC_EVERYWHERE, "What sets the step time", NULL);
        sc_report_bottleneck(document, result);
        sc_report_timeline(document, result, timeline);
        add_stalls(document, result);
    }
    if (order != NULL)
        add_needs(document, result, order);
    if (order != NULL && result->job.recommended != NULL)
        add_recommended(document);
    if (result->job.launches != NULL)
        add_launches(document, result->job.launches);
    add_figures(document, result);
    if (result->plan != NULL) {
        sc_document_section(document, SC_IN_DETAILS, "Stacks", NULL);
        sc_report_members(document, result->stacks);
        sc_report_memory(document, result, SC_IN_DETAILS);
    }
    if (result->simulated)
        add_load(document, result, order);
    sc_report_profile(document, result);
}
