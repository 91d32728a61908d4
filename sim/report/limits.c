/* The screen and the page of `scsim limits`. */
#include "sim/report/limits.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "sim/report/parts.h"

enum {
    ENTRY_BYTES = 12, /* an ID, a sample and a gain */
    STACKS_ON_SCREEN = 4,
    STACKS_ON_PAGE = 8,
    FEATURES_ON_SCREEN = 8,
    TABLE_SHARES = 5,
    MOST_POINTS = 400,
    FARTHEST_LEVEL = 8, /* times the need; a level further above it would flatten the chart */
};

char *sc_limits_basis(const ScLimitsResult *result)
{
    if (result->horizon == 0)
        return g_strdup_printf("the exact need of %s, with no headroom",
                               sc_count_text(result->steps, "batch").text);
    return g_strdup_printf("with headroom for %s",
                           sc_count_text(result->horizon, "more batch").text);
}

static int compare_values(const void *a, const void *b, void *values)
{
    double x = ((double *)values)[*(const int *)a], y = ((double *)values)[*(const int *)b];
    return (x < y) - (x > y);
}

/* The indices below `count`, from the largest value to the smallest. */
static int *rank(double *values, int count)
{
    int *order = g_new(int, count);
    for (int i = 0; i < count; i++)
        order[i] = i;
    g_qsort_with_data(order, count, sizeof(int), compare_values, values);
    return order;
}

/* ---- The answer ---- */

static void add_values(ScDocument *document, const ScLimitsResult *result)
{
    g_autofree char *basis = sc_limits_basis(result);
    g_autofree char *heading = g_strdup_printf("Set these limits (%s)", basis);
    ScGrid *grid =
        sc_document_table(document, SC_EVERYWHERE, "recommended", heading, sc_grid_new("stack"));
    /* The other libraries take no buffer size. */
    ScNeedKind kinds = result->workload->library == SC_LIBRARY_JAX ? SC_NEED_KINDS : SC_NEED_BUFFER;
    for (ScNeedKind kind = 0; kind < kinds; kind++)
        sc_grid_add_column(grid, sc_need_key(kind), true);
    for (int k = 0; k < result->stacks->count; k++) {
        sc_grid_add_stack(grid, result->stacks, k);
        for (ScNeedKind kind = 0; kind < kinds; kind++) {
            int64_t value = sc_limit_of_kind(&result->stack_limits[k].recommended, kind)->value;
            sc_grid_add_worded(grid, (double)value, "%" PRId64, value); /* to be pasted */
        }
    }
    if (result->tensorflow_ids_per_sample > 0)
        sc_document_finding(document, "Also set",
                            "max_ids_per_chip_per_sample = %" PRId64
                            ", which sizes TensorFlow's buffers",
                            result->tensorflow_ids_per_sample);
}

/* A refusal's lines, run together. */
static void append_message(ScDocument *document, const GError *error)
{
    g_auto(GStrv) lines = g_strsplit(error->message, "\n", -1);
    for (int i = 0; lines[i] != NULL; i++)
        sc_document_append(document, "%s%s", i > 0 ? "; " : "", g_strstrip(lines[i]));
}

static void add_hot_id(ScDocument *document, const ScLimitsResult *result, int stack)
{
    g_autofree char *advice =
        sc_hot_id_advice(result->workload, result->demand->stacks[stack].hottest);
    sc_document_finding(document, "Hot ID", "%s", advice);
}

static void append_memory(ScDocument *document, const ScLimitsResult *result)
{
    uint64_t spmem = 0;
    for (int k = 0; k < result->stacks->count; k++) {
        const ScSpmemUse *use = &result->stack_limits[k].recommended_spmem;
        spmem = MAX(spmem, use->fixed_bytes + use->limit_bytes);
    }
    sc_document_append(document, "SPMEM %s of %s per tile, HBM %s of %s per chip",
                       sc_bytes_text((double)spmem).text,
                       sc_bytes_text((double)result->workload->machine.spmem_bytes).text,
                       sc_bytes_text((double)result->recommended_hbm.total_bytes).text,
                       sc_bytes_text((double)result->recommended_hbm.capacity_bytes).text);
}

static void add_fit(ScDocument *document, const ScLimitsResult *result)
{
    const GError *misfit = result->recommended_misfit;
    sc_document_finding(document, "They fit", "%s", misfit == NULL ? "yes: " : "NO: ");
    sc_document_alarm(document, misfit != NULL);
    if (misfit == NULL) {
        append_memory(document, result);
        return;
    }
    /* A refusal's advice on these two is written without the data, which is known here. */
    g_auto(GStrv) lines = g_strsplit(misfit->message, "\n", -1);
    for (int i = 0; lines[i] != NULL; i++)
        if (strstr(lines[i], "minibatching") == NULL && strstr(lines[i], "`scsim limits") == NULL)
            sc_document_append(document, "%s%s", i > 0 ? "; " : "", g_strstrip(lines[i]));
    if (result->minibatching_helps)
        sc_document_append(document, ". With `minibatching: vocab`, lower limits lose no IDs; "
                                     "`scsim tune` finds the fastest");
}

void sc_report_recommended_fit(ScDocument *document, const ScLimitsResult *result)
{
    bool fits = result->recommended_misfit == NULL;
    sc_json_add_fit(sc_document_data(document), "recommended_fit", result->recommended_misfit);
    int k = 0;
    const cJSON *stacks = sc_json_find(sc_document_data(document), "stacks");
    for (cJSON *stack = stacks != NULL ? stacks->child : NULL; stack != NULL; stack = stack->next)
        sc_json_add_limits(sc_json_add_object(stack, "recommended"),
                           &result->stack_limits[k++].recommended);
    if (result->stacks->count == 0)
        return;
    sc_document_answer(document, "Recommended", "%s", fits ? "limits fit" : "limits DO NOT FIT");
    sc_document_alarm(document, !fits);
    sc_document_append(document, "those that `scsim limits` gives for a long job take ");
    append_memory(document, result);
}

static void add_headroom(ScDocument *document, const ScLimitsResult *result)
{
    if (result->horizon == 0)
        return;
    sc_document_finding(document, "Headroom", "estimated from %s",
                        result->generated_batches > 0
                            ? sc_count_text(result->generated_batches, "generated batch").text
                            : sc_count_text(result->steps, "batch").text);
    if (result->shuffled_batches > 0)
        sc_document_append(document, " in the data's order and %s shuffled",
                           sc_grouped(result->shuffled_batches).text);
    sc_document_append(document,
                       ", to hold with a chance of %.0f%% or better if later data is like this; "
                       "`--horizon 0` gives the exact need",
                       100 * (1 - SC_HORIZON_RISK));
}

static void append_consequence(ScDocument *document, const ScLimitsResult *result)
{
    int64_t lost = 0;
    int minibatches = 1;
    for (int k = 0; k < result->stacks->count; k++) {
        lost += result->stack_limits[k].lost_ids;
        minibatches = MAX(minibatches, result->demand->stacks[k].minibatches);
    }
    if (minibatches > 1)
        sc_document_append(document, ". A step takes up to %d minibatches", minibatches);
    if (lost == 0)
        sc_document_append(document, ", and loses nothing");
    else
        sc_document_append(document,
                           result->demand->refused
                               ? ". A run is refused; with dropping allowed it would lose %s (%s)"
                               : ". A run loses %s (%s)",
                           sc_count_text(lost, "ID").text,
                           sc_percent_text((double)lost, (double)result->counts.lookups).text);
}

static void add_limits_that_hold(ScDocument *document, const ScLimitsResult *result)
{
    int tight = 0, automatic = 0;
    for (int k = 0; k < result->stacks->count; k++) {
        const ScLimits *limits = &result->stacks->stacks[k].stated;
        automatic += limits->max_ids_per_partition.value == SC_AUTO &&
                     limits->max_unique_ids_per_partition.value == SC_AUTO;
        for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++)
            tight += sc_limits_lacks_headroom(result, k, kind);
    }
    if (tight == 0 && automatic == result->stacks->count)
        sc_document_finding(document, "Limits now",
                            "`auto`, which is exactly what this data needs; a job needs numbers, "
                            "so set those above");
    else if (tight == 0)
        sc_document_finding(document, "Limits now", "hold in every batch");
    else
        sc_document_finding(document, "Limits now",
                            "hold in every batch of this data, but %s below the recommendation, so "
                            "a long job may exceed %s",
                            tight == 1 ? "one is" : "some are", tight == 1 ? "it" : "them");
}

static void add_present_limits(ScDocument *document, const ScLimitsResult *result)
{
    const ScStackLimits *first = NULL;
    int over = 0;
    for (int k = 0; k < result->stacks->count; k++) {
        const ScStackLimits *found = &result->stack_limits[k];
        over += found->over_steps > 0;
        if (found->over_steps > 0 &&
            (first == NULL || found->first_over_step < first->first_over_step))
            first = found;
    }
    if (first == NULL) {
        add_limits_that_hold(document, result);
        return;
    }
    g_autofree char *title = sc_stack_title(result->stacks, (int)(first - result->stack_limits));
    sc_document_finding(
        document, "Limits now", "EXCEEDED first at step %s, by %s, which is over in %s of %s",
        sc_grouped(first->first_over_step).text, title, sc_grouped(first->over_steps).text,
        sc_count_text(result->steps, "batch").text);
    sc_document_alarm(document, true);
    if (over > 1)
        sc_document_append(document, "; also by %s", sc_count_text(over - 1, "other stack").text);
    append_consequence(document, result);
}

static void add_other_refusals(ScDocument *document, const ScLimitsResult *result)
{
    int hot = result->stack_with_hot_id;
    if (hot < 0 && result->workload->minibatching == SC_MINIBATCHING_VOCAB)
        hot = sc_demand_stack_with_hot_id(result->demand);
    if (hot >= 0)
        add_hot_id(document, result, hot);
    g_autoptr(GError) refusal = NULL;
    if (!sc_demand_check_totals(result->demand, &refusal)) {
        sc_document_finding(document, "Checks", "REFUSED: ");
        sc_document_alarm(document, true);
        append_message(document, refusal);
    }
    if (result->misfit != NULL) {
        sc_document_finding(document, "Fit now", "NO (%s): `scsim check` says why",
                            sc_status_name(result->misfit->code));
        sc_document_alarm(document, true);
    }
}

static void add_costs(ScDocument *document, const ScLimitsResult *result)
{
    double suggested = 0, unsuggested = 0, headroom = 0;
    for (int k = 0; k < result->stacks->count; k++) {
        const ScStackLimits *found = &result->stack_limits[k];
        suggested += (double)found->recommended.suggested_coo_buffer_size.value * ENTRY_BYTES;
        unsuggested += (double)found->default_buffer * ENTRY_BYTES;
        headroom = MAX(headroom, found->steady_headroom);
    }
    sc_document_finding(document, "Buffers", "%s per device and batch",
                        sc_bytes_text(suggested).text);
    if (unsuggested > suggested && result->workload->library == SC_LIBRARY_JAX)
        sc_document_append(document, "; without a suggested size, %s",
                           sc_bytes_text(unsuggested).text);
    if (result->steps == 1)
        return;
    sc_document_finding(document, "Recompiles", "%s if the limits follow the running maximum",
                        result->recompiles > 0 ? sc_grouped(result->recompiles).text : "none");
    if (result->recompiles > 0)
        sc_document_append(
            document,
            "; none with the values above, or with %.0f%% of headroom over the first batch",
            ceil(100 * headroom));
}

/* ---- The need ---- */

/* The table gives the buffer per device, as it is set. */
static int64_t scale_of(const ScStacks *stacks, ScNeedKind kind)
{
    return kind == SC_NEED_BUFFER ? stacks->cores_per_device : 1;
}

static int64_t present_limit(const ScStacks *stacks, int k, ScNeedKind kind)
{
    const ScStack *stack = &stacks->stacks[k];
    return kind == SC_NEED_BUFFER ? sc_stack_buffer_entries(stacks, stack)
                                  : sc_limit_of_kind(&stack->limits, kind)->value;
}

/* The stack that is furthest over its limits comes first. */
static int *rank_stacks(const ScLimitsResult *result)
{
    const ScStacks *stacks = result->stacks;
    g_autofree double *uses = g_new0(double, stacks->count);
    for (int k = 0; k < stacks->count; k++)
        for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++) {
            int64_t need = result->stack_limits[k].need[kind].max * scale_of(stacks, kind);
            uses[k] = MAX(uses[k], (double)need / (double)present_limit(stacks, k, kind));
        }
    return rank(uses, stacks->count);
}

static void add_need(ScGrid *grid, const ScLimitsResult *result, int k, ScNeedKind kind)
{
    static const char *const titles[] = {"IDs", "unique IDs", "buffer per device"};
    const ScStackLimits *found = &result->stack_limits[k];
    const ScNeedSummary *need = &found->need[kind];
    int64_t scale = scale_of(result->stacks, kind), limit = present_limit(result->stacks, k, kind);
    int64_t over = 0;
    for (guint step = 0; step < found->batches->len; step++)
        over += g_array_index(found->batches, ScBatchNeed, step).need[kind] * scale > limit;
    sc_grid_add_stack(grid, result->stacks, k);
    sc_grid_add(grid, "%s", titles[kind]);
    const int64_t counts[] = {
        need->median * scale, need->p99 * scale, need->max * scale, need->max_step, limit, over};
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        sc_grid_add_count(grid, counts[i]);
}

static void add_share(ScGrid *grid, int64_t part, int64_t whole)
{
    sc_grid_add_worded(grid, (double)part, "%s (%s)", sc_grouped(part).text,
                       sc_percent_text((double)part, (double)whole).text);
}

static void add_losses(ScDocument *document, const ScLimitsResult *result)
{
    const ScWorkload *workload = result->workload;
    ScGrid *grid = sc_document_table(
        document, SC_EVERYWHERE, "losses",
        result->demand->refused ? "Lost at the present limits, if dropping were allowed"
                                : "Lost at the present limits",
        sc_grid_new("feature|>IDs lost|>samples that lose some|>that lose all|>first sample"));
    grid->screen_rows = FEATURES_ON_SCREEN;
    g_autofree double *lost = g_new0(double, workload->feature_count);
    for (int f = 0; f < workload->feature_count; f++)
        lost[f] = (double)result->losses[f].lost_ids;
    g_autofree int *order = rank(lost, workload->feature_count);
    for (int i = 0; i < workload->feature_count && lost[order[i]] > 0; i++) {
        const ScFeatureLoss *loss = &result->losses[order[i]];
        sc_grid_add(grid, "%s", workload->features[order[i]].name);
        add_share(grid, loss->lost_ids, loss->ids);
        add_share(grid, loss->hit_samples, (int64_t)result->counts.samples);
        sc_grid_add_count(grid, loss->emptied_samples);
        sc_grid_add_count(grid, loss->first_sample);
    }
}

static void draw_need(ScDocument *document, const ScLimitsResult *result, int k, ScNeedKind kind)
{
    const ScStackLimits *found = &result->stack_limits[k];
    int64_t limit = present_limit(result->stacks, k, kind);
    bool near = limit <= FARTHEST_LEVEL * found->need[kind].max;
    g_autofree char *caption =
        near ? g_strdup(sc_need_key(kind))
             : g_strdup_printf("%s (now %s, far above)", sc_need_key(kind), sc_grouped(limit).text);
    ScChart *plot = sc_document_chart(
        document, caption,
        sc_plot_new((ScAxis){"batch", SC_AS_COUNT, 0, 0},
                    (ScAxis){kind == SC_NEED_IDS ? "IDs in a partition" : "unique IDs", SC_AS_COUNT,
                             0, 1}));
    const ScBatchNeed *all = (const ScBatchNeed *)(void *)found->batches->data;
    guint count = found->batches->len, stride = (count + MOST_POINTS - 1) / MOST_POINTS;
    g_autofree char *name = stride > 1
                                ? g_strdup_printf("need, the most of each %u batches", stride)
                                : g_strdup("need");
    sc_plot_start(plot, name);
    for (guint first = 0; first < count; first += stride) {
        guint peak = first;
        for (guint step = first; step < MIN(first + stride, count); step++)
            peak = all[step].need[kind] > all[peak].need[kind] ? step : peak;
        sc_plot_add(plot, peak, all[peak].need[kind], "batch %s needs %s; the stack loses %s",
                    sc_grouped(peak).text, sc_grouped(all[peak].need[kind]).text,
                    sc_count_text(all[peak].lost_ids, "ID").text);
    }
    int64_t recommended = sc_limit_of_kind(&found->recommended, kind)->value;
    sc_plot_add_level(plot, (double)recommended, "recommended: %s", sc_grouped(recommended).text);
    if (near)
        sc_plot_add_level(plot, (double)limit, "limit now: %s", sc_grouped(limit).text);
}

static void draw_load(ScDocument *document, const ScLimitsResult *result, int k)
{
    int cells = result->load_side * result->load_side;
    g_autofree uint64_t *counts = g_new(uint64_t, cells);
    for (int i = 0; i < cells; i++)
        counts[i] = result->stack_limits[k].load_map[i];
    g_autofree char *title = sc_stack_title(result->stacks, k);
    ScCoreMatrix matrix = {counts, result->stacks->cores, result->load_cell_cores};
    sc_document_chart(document, title, sc_core_matrix_new(matrix, "owner core", "IDs"));
}

/* ---- Why a partition is hot ---- */

static void add_table_shares(ScDocument *document, const ScLimitsResult *result, int k)
{
    const ScStack *stack = &result->stacks->stacks[k];
    const int64_t *entries = result->stack_limits[k].explanation->table_entries;
    g_autofree double *shares = g_new(double, stack->table_count);
    for (int i = 0; i < stack->table_count; i++)
        shares[i] = (double)entries[i];
    g_autofree int *order = rank(shares, stack->table_count);
    sc_document_finding(document, "By table", "loads add up in a stack:");
    int64_t rest = 0;
    for (int i = 0; i < stack->table_count; i++)
        if (i < TABLE_SHARES)
            sc_document_append(document, "%s %s %s", i > 0 ? "," : "",
                               result->workload->tables[stack->tables[order[i]].table].name,
                               sc_grouped(entries[order[i]]).text);
        else
            rest += entries[order[i]];
    if (stack->table_count > TABLE_SHARES)
        sc_document_append(document, ", the rest %s", sc_grouped(rest).text);
}

static void add_partitions(ScDocument *document, const ScWorkload *workload,
                           const ScExplanation *explanation)
{
    ScGrid *grid = sc_document_table(document, SC_EVERYWHERE, "partitions", NULL,
                                     sc_grid_new("cores|>IDs|>unique|hottest IDs (entries)"));
    for (int p = 0; p < explanation->partition_count; p++) {
        const ScHotPartition *partition = &explanation->partitions[p];
        sc_grid_add(grid, "%d to %d", partition->load.source, partition->load.owner);
        sc_grid_add_count(grid, partition->load.ids);
        sc_grid_add_count(grid, partition->load.unique_ids);
        g_autoptr(GString) ids = g_string_new(NULL);
        for (int i = 0; i < partition->id_count; i++) {
            const ScHotId *hot = &partition->ids[i];
            g_autofree char *title = sc_hot_id_title(workload, hot->feature, hot->id);
            g_string_append_printf(ids, "%s%s (%s)", i > 0 ? ", " : "", title,
                                   sc_grouped(hot->entries).text);
        }
        sc_grid_add(grid, "%s", ids->str);
    }
}

char *sc_what_if_title(const ScWorkload *workload, const ScWhatIf *what_if)
{
    static const char *const titles[] = {
        [SC_WHAT_IF_REHASH] = "with IDs rehashed",
        [SC_WHAT_IF_ROTATION] = "with the best other rotation",
        [SC_WHAT_IF_UNSTACKED] = "unstacked, the neediest table",
    };
    if (what_if->kind != SC_WHAT_IF_PADDING)
        return g_strdup(titles[what_if->kind]);
    g_autofree char *id = sc_hot_id_title(workload, what_if->feature, what_if->value);
    return g_strconcat("without ", id, NULL);
}

static void add_change(ScGrid *grid, int64_t need, int64_t before)
{
    const char *sign = need > before ? "+" : "-";
    ScText change = sc_percent_text((double)ABS(need - before), (double)before);
    sc_grid_add_worded(grid, (double)need, "%s (%s%s)", sc_grouped(need).text,
                       need == before ? "" : sign, need == before ? "same" : change.text);
}

static void add_what_ifs(ScDocument *document, const ScWorkload *workload,
                         const ScStackLimits *found)
{
    ScGrid *grid = sc_document_table(document, SC_EVERYWHERE, "what_ifs", NULL,
                                     sc_grid_new("what if|>IDs needed|>unique|--set"));
    for (guint i = 0; i < found->explanation->what_ifs->len; i++) {
        const ScWhatIf *what_if = &g_array_index(found->explanation->what_ifs, ScWhatIf, i);
        g_autofree char *title = sc_what_if_title(workload, what_if);
        sc_grid_add(grid, "%s", title);
        add_change(grid, what_if->max_ids, found->need[SC_NEED_IDS].max);
        add_change(grid, what_if->max_unique_ids, found->need[SC_NEED_UNIQUE_IDS].max);
        sc_grid_add(grid, "%s", what_if->setting != NULL ? what_if->setting : "-");
    }
}

static void add_explanation(ScDocument *document, const ScLimitsResult *result, int k,
                            ScWhere where)
{
    const ScStackLimits *found = &result->stack_limits[k];
    const ScExplanation *explanation = found->explanation;
    g_autofree char *title = sc_stack_title(result->stacks, k);
    sc_document_section(document, where, "Why a partition is hot", NULL);
    sc_document_finding(document, "Stack", "%s", title);
    if (explanation->partition_count == 0) {
        sc_document_finding(document, "Hottest", "none: the stack gets no IDs");
        return;
    }
    const ScHotPartition *hottest = &explanation->partitions[0];
    g_autofree char *id =
        sc_hot_id_title(result->workload, hottest->ids[0].feature, hottest->ids[0].id);
    sc_document_finding(
        document, "Hottest", "core %d to core %d at step %s, with %s: %.1f times the mean",
        hottest->load.source, hottest->load.owner,
        sc_grouped(found->need[SC_NEED_IDS].max_step).text,
        sc_count_text(hottest->load.ids, "ID").text, hottest->load.ids / explanation->mean_ids);
    sc_document_finding(
        document, "Why",
        "%s makes %s of it; core %d owns %.1f times its share of the "
        "batch, and core %d sends %.1f times its share",
        id, sc_percent_text((double)hottest->ids[0].entries, hottest->load.ids).text,
        hottest->load.owner, hottest->owner_skew, hottest->load.source, hottest->source_skew);
    if (result->stacks->stacks[k].table_count > 1)
        add_table_shares(document, result, k);
    add_partitions(document, result->workload, explanation);
    add_what_ifs(document, result->workload, found);
}

/* ---- The whole ---- */

static void add_answer(ScDocument *document, const ScLimitsResult *result)
{
    if (result->stacks->count == 0) {
        sc_document_paragraph(document,
                              "No table is on the SparseCores, so there are no limits to set.");
        return;
    }
    add_values(document, result);
    add_fit(document, result);
    add_headroom(document, result);
    add_present_limits(document, result);
    add_other_refusals(document, result);
    add_costs(document, result);
}

void sc_report_limits(ScDocument *document, const ScLimitsResult *result)
{
    const int count = result->stacks->count;
    sc_report_limits_data(document, result);
    add_answer(document, result);
    sc_report_batch(document, result->stacks);
    sc_report_data(document, result->workload, &result->counts, result->feature_counts);

    g_autofree int *order = rank_stacks(result);
    ScGrid *needs = sc_document_table(
        document, SC_EVERYWHERE, "needs", "Need per batch",
        sc_grid_new("stack|need|>median|>p99|>maximum|>at step|>limit now|>batches over"));
    needs->screen_rows = STACKS_ON_SCREEN * SC_NEED_KINDS;
    for (int i = 0; i < count * SC_NEED_KINDS; i++)
        add_need(needs, result, order[i / SC_NEED_KINDS], i % SC_NEED_KINDS);
    add_losses(document, result);
    sc_report_members(document, result->stacks);

    for (int i = 0; i < count; i++) {
        if (i < STACKS_ON_PAGE) {
            g_autofree char *title = sc_stack_title(result->stacks, order[i]);
            g_autofree char *heading = g_strconcat("Need per batch: ", title, NULL);
            sc_document_section(document, SC_ON_PAGE, heading, NULL);
            draw_need(document, result, order[i], SC_NEED_IDS);
            draw_need(document, result, order[i], SC_NEED_UNIQUE_IDS);
        }
        if (result->stack_limits[order[i]].explanation != NULL)
            add_explanation(document, result, order[i],
                            i < STACKS_ON_SCREEN ? SC_EVERYWHERE : SC_IN_DETAILS);
    }
    sc_document_section(document, SC_ON_PAGE, "Load",
                        "The most IDs that each partition had in any batch. A dark column is "
                        "a core that owns hot IDs; a dark row is one with long samples.");
    for (int i = 0; i < MIN(count, STACKS_ON_PAGE); i++)
        draw_load(document, result, order[i]);
}
