/* `scsim limits` as JSON. Scripts depend on these names: add to them, and rename none. */
#include <inttypes.h>

#include "sim/report/limits.h"
#include "sim/report/parts.h"

static const char *const need_keys[SC_NEED_KINDS] = {
    "max_ids_per_partition", "max_unique_ids_per_partition", "required_buffer_size"};

static void add_int_or_null(cJSON *parent, const char *key, bool known, int64_t value)
{
    if (known)
        sc_json_add_int(parent, key, value);
    else
        cJSON_AddNullToObject(parent, key);
}

void sc_json_add_fit(cJSON *parent, const char *key, const GError *misfit)
{
    cJSON *fit = sc_json_add_object(parent, key);
    cJSON_AddBoolToObject(fit, "fits", misfit == NULL);
    sc_json_add_text(fit, "status", sc_status_name(sc_status_of(misfit)));
    if (misfit != NULL)
        sc_json_add_text(fit, "message", misfit->message);
}

static void add_spmem(cJSON *parent, const char *key, const ScSpmemUse *use)
{
    cJSON *spmem = sc_json_add_object(parent, key);
    sc_json_add_int(spmem, "fixed_bytes", (int64_t)use->fixed_bytes);
    sc_json_add_int(spmem, "limit_bytes", (int64_t)use->limit_bytes);
    sc_json_add_int(spmem, "capacity_bytes", (int64_t)use->capacity_bytes);
}

/* Columns past the needs are the minibatches and the lost IDs. As raw text, since a node for each
 * of a million batches would take far more memory than the batches' statistics. */
static void add_series(cJSON *parent, const char *key, const GArray *batches, int column)
{
    g_autoptr(GString) text = g_string_new("[");
    for (guint step = 0; step < batches->len; step++) {
        const ScBatchNeed *batch = &g_array_index(batches, ScBatchNeed, step);
        int64_t other = column == SC_NEED_KINDS ? batch->minibatches : batch->lost_ids;
        g_string_append_printf(text, "%s%" PRId64, step > 0 ? ", " : "",
                               column < SC_NEED_KINDS ? batch->need[column] : other);
    }
    cJSON_AddRawToObject(parent, key, g_string_append_c(text, ']')->str);
}

static void add_needs(cJSON *stack, const ScStackLimits *found)
{
    cJSON *needs = sc_json_add_object(stack, "need");
    cJSON *per_batch = sc_json_add_object(stack, "per_batch");
    for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++) {
        const ScNeedSummary *summary = &found->need[kind];
        cJSON *need = sc_json_add_object(needs, need_keys[kind]);
        sc_json_add_int(need, "median", summary->median);
        sc_json_add_int(need, "p99", summary->p99);
        sc_json_add_int(need, "max", summary->max);
        sc_json_add_int(need, "max_step", summary->max_step);
        sc_json_add_real(need, "drift", summary->drift);
        add_series(per_batch, need_keys[kind], found->batches, (int)kind);
    }
    add_series(per_batch, "minibatches", found->batches, SC_NEED_KINDS);
    add_series(per_batch, "lost_ids", found->batches, SC_NEED_KINDS + 1);
}

static void add_losses(cJSON *json, const ScLimitsResult *result, const ScStack *stack)
{
    cJSON *features = sc_json_add_array(json, "features");
    for (int j = 0; j < stack->feature_count; j++) {
        const ScFeatureLoss *loss = &result->losses[stack->features[j]];
        cJSON *feature = sc_json_add_object(features, NULL);
        const ScFeature *stated = &result->workload->features[stack->features[j]];
        sc_json_add_text(feature, "name", stated->name);
        sc_json_add_int(feature, "rows", result->workload->batch_size * stated->rows_per_sample);
        sc_json_add_int(feature, "ids", loss->ids);
        sc_json_add_int(feature, "lost_ids", loss->lost_ids);
        sc_json_add_int(feature, "hit_samples", loss->hit_samples);
        sc_json_add_int(feature, "emptied_samples", loss->emptied_samples);
        add_int_or_null(feature, "first_hit_sample", loss->hit_samples > 0, loss->first_sample);
    }
}

static void add_partition(cJSON *list, const ScWorkload *workload, const ScHotPartition *partition)
{
    cJSON *json = sc_json_add_object(list, NULL);
    sc_json_add_int(json, "source", partition->load.source);
    sc_json_add_int(json, "owner", partition->load.owner);
    sc_json_add_int(json, "ids", partition->load.ids);
    sc_json_add_int(json, "unique_ids", partition->load.unique_ids);
    cJSON *ids = sc_json_add_array(json, "hottest_ids");
    for (int i = 0; i < partition->id_count; i++) {
        const ScFeature *feature = &workload->features[partition->ids[i].feature];
        cJSON *id = sc_json_add_object(ids, NULL);
        sc_json_add_text(id, "table", workload->tables[feature->table].name);
        sc_json_add_text(id, "feature", feature->name);
        sc_json_add_int(id, "row", partition->ids[i].id);
        sc_json_add_int(id, "entries", partition->ids[i].entries);
    }
}

static void add_explanation(cJSON *stack, const ScLimitsResult *result, const ScStackLimits *found)
{
    static const char *const kinds[] = {"padding", "rehash", "rotation", "unstacked"};
    const ScExplanation *explanation = found->explanation;
    cJSON *json = sc_json_add_object(stack, "explain");
    sc_json_add_int(json, "step", found->need[SC_NEED_IDS].max_step);
    sc_json_add_real(json, "mean_ids_per_partition", explanation->mean_ids);
    cJSON *partitions = sc_json_add_array(json, "partitions");
    for (int i = 0; i < explanation->partition_count; i++)
        add_partition(partitions, result->workload, &explanation->partitions[i]);
    cJSON *what_ifs = sc_json_add_array(json, "what_ifs");
    for (guint i = 0; i < explanation->what_ifs->len; i++) {
        const ScWhatIf *what_if = &g_array_index(explanation->what_ifs, ScWhatIf, i);
        cJSON *item = sc_json_add_object(what_ifs, NULL);
        g_autofree char *title = sc_what_if_title(result->workload, what_if);
        sc_json_add_text(item, "kind", kinds[what_if->kind]);
        sc_json_add_text(item, "title", title);
        sc_json_add_text(item, "setting", what_if->setting);
        sc_json_add_int(item, need_keys[SC_NEED_IDS], what_if->max_ids);
        sc_json_add_int(item, need_keys[SC_NEED_UNIQUE_IDS], what_if->max_unique_ids);
    }
}

void sc_json_add_limits(cJSON *json, const ScLimits *limits)
{
    for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++)
        sc_json_add_int(json, sc_need_key(kind), sc_limit_of_kind(limits, kind)->value);
}

static void add_stack(cJSON *json, const ScLimitsResult *result, int k)
{
    const ScStackDemand *asked = &result->demand->stacks[k];
    const ScStackLimits *found = &result->stack_limits[k];
    cJSON *observed = sc_json_add_object(json, "observed");
    sc_json_add_int(observed, need_keys[SC_NEED_IDS], asked->need.max_ids);
    sc_json_add_int(observed, need_keys[SC_NEED_UNIQUE_IDS], asked->need.max_unique_ids);
    sc_json_add_int(json, need_keys[SC_NEED_BUFFER], asked->need.required_buffer_size);
    sc_json_add_int(json, "dropped_ids", asked->need.dropped_ids);
    sc_json_add_int(json, "minibatches", asked->minibatches);
    sc_json_add_int(json, "entries", asked->need.entries);
    add_spmem(json, "spmem", &found->spmem);
    cJSON *hbm = sc_json_add_object(json, "hbm_stack");
    sc_json_add_int(hbm, "forward_bytes", (int64_t)found->hbm_stack_bytes[SC_PASS_FORWARD]);
    sc_json_add_int(hbm, "backward_bytes", (int64_t)found->hbm_stack_bytes[SC_PASS_BACKWARD]);

    sc_json_add_limits(sc_json_add_object(json, "recommended"), &found->recommended);
    add_spmem(json, "recommended_spmem", &found->recommended_spmem);
    sc_json_add_int(json, "default_buffer_size", found->default_buffer);
    sc_json_add_int(json, "overflow_steps", found->over_steps);
    add_int_or_null(json, "first_overflow_step", found->over_steps > 0, found->first_over_step);
    sc_json_add_int(json, "lost_ids", found->lost_ids);
    sc_json_add_int(json, "recompiles", found->recompiles);
    sc_json_add_real(json, "steady_headroom", found->steady_headroom);
    add_losses(json, result, &result->stacks->stacks[k]);
    add_needs(json, found);
    if (found->explanation != NULL)
        add_explanation(json, result, found);
}

void sc_report_limits_data(ScDocument *document, const ScLimitsResult *result)
{
    static const char *const libraries[] = {"jax", "keras", "tensorflow"};
    const ScStacks *stacks = result->stacks;
    /* What `run` and `check` report too comes from the same code. */
    sc_report_result_data(document, &(ScResult){.workload = result->workload,
                                                .warnings = result->warnings,
                                                .stacks = result->stacks});
    cJSON *report = sc_document_data(document);
    const struct {
        const char *key;
        int64_t value;
    } counts[] = {
        {"devices", stacks->cores / stacks->cores_per_device},
        {"sparsecores_per_device", stacks->cores_per_device},
        {"rotation", stacks->rotation},
        {"steps", result->steps},
        {"lookups", (int64_t)result->counts.lookups},
        {"samples", (int64_t)result->counts.samples},
        {"empty_samples", (int64_t)result->counts.empty_samples},
        {"padding_ids", (int64_t)result->counts.padding_ids},
        {"out_of_range_ids", (int64_t)result->counts.out_of_range_ids},
        {"longest_sample_ids", result->demand->longest_sample_ids},
        {"horizon", result->horizon},
        {"shuffled_batches", result->shuffled_batches},
        {"generated_batches", result->generated_batches},
        {"recompiles", result->recompiles},
    };
    sc_json_add_text(report, "library", libraries[result->workload->library]);
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        sc_json_add_int(report, counts[i].key, counts[i].value);
    if (result->tensorflow_ids_per_sample > 0)
        sc_json_add_int(report, "recommended_max_ids_per_chip_per_sample",
                        result->tensorflow_ids_per_sample);
    cJSON_AddBoolToObject(report, "refused", !sc_demand_check(result->demand, NULL));
    sc_json_add_fit(report, "fit", result->misfit);
    sc_json_add_fit(report, "recommended_fit", result->recommended_misfit);
    cJSON *list = cJSON_DetachItemFromObject(report, "stacks");
    cJSON_AddItemToObject(report, "stacks", list); /* after the totals, being long */
    int k = 0;
    for (cJSON *stack = list->child; stack != NULL; stack = stack->next)
        add_stack(stack, result, k++);
}
