/* The data fields of a check or a run. Scripts depend on these names: add to them, and rename none.
 */
#include "sim/report/bottleneck.h"
#include "sim/report/parts.h"

static void add_count(cJSON *parent, const char *key, uint64_t count)
{
    sc_json_add_int(parent, key, (int64_t)MIN(count, (uint64_t)INT64_MAX));
}

static void add_matrix(cJSON *parent, const char *key, const uint64_t *cells, int rows, int columns)
{
    if (cells == NULL)
        return;
    cJSON *matrix = sc_json_add_array(parent, key);
    for (int row = 0; row < rows; row++) {
        cJSON *line = sc_json_add_array(matrix, NULL);
        for (int column = 0; column < columns; column++)
            add_count(line, NULL, cells[(size_t)row * columns + column]);
    }
}

static cJSON *add_limit_pair(cJSON *parent, const char *key, int64_t ids, int64_t unique_ids)
{
    cJSON *pair = sc_json_add_object(parent, key);
    sc_json_add_int(pair, "max_ids_per_partition", ids);
    sc_json_add_int(pair, "max_unique_ids_per_partition", unique_ids);
    return pair;
}

void sc_json_add_range(cJSON *parent, const char *key, ScRange range)
{
    cJSON *pair = sc_json_add_array(parent, key);
    sc_json_add_real(pair, NULL, range.low);
    sc_json_add_real(pair, NULL, range.high);
}

static void add_largest(cJSON *parent, const ScLargestLimits *largest)
{
    cJSON *json = add_limit_pair(parent, "largest", largest->max_ids, largest->max_unique_ids);
    sc_json_add_int(json, "both", largest->both);
}

static void add_causes(cJSON *parent, const uint64_t *cycles)
{
    cJSON *causes = sc_json_add_object(parent, "tile_cycles");
    for (ScCause cause = 0; cause < SC_CAUSE_COUNT; cause++)
        add_count(causes, sc_cause_name(cause), cycles[cause]);
}

static void add_passes(cJSON *parent, const ScPassResult *passes)
{
    cJSON *all = sc_json_add_object(parent, "passes");
    for (ScPass index = 0; index < SC_PASS_COUNT; index++) {
        const ScPassResult *pass = &passes[index];
        if (pass->seconds <= 0)
            continue;
        cJSON *json = sc_json_add_object(all, sc_pass_name(index));
        sc_json_add_real(json, "seconds", pass->seconds);
        cJSON *bounds = sc_json_add_object(json, "bound_seconds");
        for (ScBound bound = 0; bound < SC_BOUND_COUNT; bound++)
            sc_json_add_real(bounds, sc_bound_name(bound), pass->bound_seconds[bound]);
        sc_json_add_text(json, "tightest_bound", sc_bound_name(pass->tightest));
        sc_json_add_real(json, "share_of_bound", pass->share);
        add_count(json, "hbm_read_bytes", pass->hbm_read_bytes);
        add_count(json, "hbm_write_bytes", pass->hbm_write_bytes);
        add_count(json, "ici_bytes", pass->ici_bytes);
        add_causes(json, pass->cycles);
    }
}

static void add_buffers(cJSON *parent, const ScStackPlan *plan, ScSpace space)
{
    cJSON *list = sc_json_add_array(parent, "buffers");
    for (ScPass index = 0; index < SC_PASS_COUNT; index++) {
        const ScPassPlan *pass = &plan->passes[index];
        for (uint32_t i = 0; pass->program != NULL && i < pass->program->buffer_count; i++) {
            const ScBuffer *buffer = &pass->program->buffers[i];
            if (buffer->space != space || (buffer->flags & SC_BUFFER_EXTERNAL))
                continue;
            cJSON *json = sc_json_add_object(list, NULL);
            sc_json_add_text(json, "pass", sc_pass_name(index));
            sc_json_add_text(json, "name", buffer->name);
            if (space == SC_SPACE_SPMEM)
                add_count(json, "address", buffer->address);
            add_count(json, "bytes", buffer->bytes);
            if (pass->limit_bytes != NULL)
                add_count(json, "limit_bytes", pass->limit_bytes[i]);
            g_autofree char *source = sc_source_text(buffer->source.file, buffer->source.line);
            sc_json_add_text(json, "source", source);
        }
    }
}

static void add_stack_plan(cJSON *stack, const ScStackPlan *plan)
{
    cJSON *spmem = sc_json_add_object(stack, "spmem");
    add_count(spmem, "fixed_bytes", plan->spmem.fixed_bytes);
    add_count(spmem, "limit_bytes", plan->spmem.limit_bytes);
    add_count(spmem, "capacity_bytes", plan->spmem.capacity_bytes);
    add_count(spmem, "operand_bytes", plan->spmem.operand_bytes);
    add_count(spmem, "staging_bytes", plan->spmem.staging_bytes);
    sc_json_add_int(spmem, "stage_rows", plan->shape.stage_rows);
    add_buffers(spmem, plan, SC_SPACE_SPMEM);
    cJSON *hbm = sc_json_add_object(stack, "hbm_stack");
    add_count(hbm, "forward_bytes", plan->passes[SC_PASS_FORWARD].hbm_stack_bytes);
    add_count(hbm, "backward_bytes", plan->passes[SC_PASS_BACKWARD].hbm_stack_bytes);
    add_buffers(hbm, plan, SC_SPACE_HBM);
    sc_json_add_int(stack, "buffer_size", plan->shape.buffer_entries);
}

static void add_stack_result(cJSON *json, const ScResult *result, const ScStackResult *stack)
{
    add_limit_pair(json, "observed", stack->need.max_ids, stack->need.max_unique_ids);
    sc_json_add_int(json, "required_buffer_size", stack->need.required_buffer_size);
    sc_json_add_int(json, "dropped_ids", stack->need.dropped_ids);
    sc_json_add_int(json, "minibatches", stack->minibatches);
    sc_json_add_int(json, "entries", stack->need.entries);
    sc_json_add_real(json, "skew", stack->skew);
    sc_json_add_int(json, "busiest_owner", stack->busiest_owner);
    if (!result->simulated)
        return;
    add_count(json, "moved_bytes", stack->moved_bytes);
    add_count(json, "useful_bytes", stack->useful_bytes);
    add_passes(json, stack->passes);
}

static void add_stack(cJSON *list, const ScResult *result, int index)
{
    const ScStack *stack = &result->stacks->stacks[index];
    cJSON *json = sc_json_add_object(list, NULL);
    sc_json_add_text(json, "name", stack->name);
    cJSON *tables = sc_json_add_array(json, "tables");
    for (int i = 0; i < stack->table_count; i++)
        sc_json_add_text(tables, NULL, result->workload->tables[stack->tables[i].table].name);
    int64_t ids = stack->limits.max_ids_per_partition.value;
    int64_t unique_ids = stack->limits.max_unique_ids_per_partition.value;
    if (ids != SC_AUTO && unique_ids != SC_AUTO)
        add_limit_pair(json, "compiled", ids, unique_ids);
    if (result->headroom != NULL)
        add_largest(json, &result->headroom->stacks[index]);
    if (result->stack_results != NULL)
        add_stack_result(json, result, &result->stack_results[index]);
    const ScLimits *advised =
        result->job.recommended != NULL ? &result->job.recommended[index] : NULL;
    if (advised != NULL && advised->max_ids_per_partition.value > 0)
        sc_json_add_int(add_limit_pair(json, "recommended", advised->max_ids_per_partition.value,
                                       advised->max_unique_ids_per_partition.value),
                        "suggested_coo_buffer_size", advised->suggested_coo_buffer_size.value);
    if (result->plan != NULL)
        add_stack_plan(json, &result->plan->stack_plans[index]);
}

static void add_setup(cJSON *report, const ScResult *result)
{
    const ScWorkload *workload = result->workload;
    cJSON *machine = sc_json_add_object(report, "machine");
    sc_json_add_text(machine, "preset", workload->machine.preset);
    sc_json_add_int(machine, "chips", workload->machine.chips);
    sc_json_add_int(machine, "sparsecores", sc_machine_cores(&workload->machine));
    sc_json_add_int(machine, "tiles", workload->machine.tiles);
}

static void add_counts(cJSON *report, const ScResult *result)
{
    sc_json_add_int(report, "steps", result->steps);
    add_count(report, "lookups", result->counts.lookups);
    add_count(report, "samples", result->counts.samples);
    add_count(report, "empty_samples", result->counts.empty_samples);
    add_count(report, "padding_ids", result->counts.padding_ids);
    add_count(report, "out_of_range_ids", result->counts.out_of_range_ids);
}

static void add_hbm_use(cJSON *report, const ScHbmUse *use)
{
    cJSON *json = sc_json_add_object(report, "hbm_use");
    add_count(json, "table_bytes", use->table_bytes);
    add_count(json, "slot_bytes", use->slot_bytes);
    add_count(json, "padding_bytes", use->padding_bytes);
    add_count(json, "replicated_bytes", use->replicated_bytes);
    add_count(json, "stack_bytes", use->stack_bytes);
    add_count(json, "input_bytes", use->input_bytes);
    add_count(json, "activation_bytes", use->activation_bytes);
    add_count(json, "dense_bytes", use->dense_bytes);
    add_count(json, "heap_bytes", use->heap_bytes);
    add_count(json, "total_bytes", use->total_bytes);
    add_count(json, "capacity_bytes", use->capacity_bytes);
    add_count(json, "reserved_bytes", use->reserved_bytes);
}

static void add_times(cJSON *report, const ScResult *result)
{
    add_count(report, "instructions", result->timing.instructions);
    add_count(report, "cycles", result->timing.cycles);
    add_count(report, "sparse_cycles", result->timing.sparse_cycles);
    sc_json_add_real(report, "seconds", result->timing.seconds);
    sc_json_add_real(report, "step_seconds", result->timing.step_seconds);
    sc_json_add_range(report, "step_seconds_range", sc_step_range(result));
    if (result->timing.simulated_steps < result->steps) {
        sc_json_add_int(report, "simulated_steps", result->timing.simulated_steps);
        sc_json_add_real(report, "step_seconds_error", result->timing.step_seconds_error);
    }
    sc_report_bottleneck_data(report, result);
    sc_json_add_real(report, "sparse_seconds", result->timing.sparse_seconds);
    sc_json_add_real(report, "dense_seconds", result->timing.dense_seconds);
    cJSON *phases = sc_json_add_object(report, "phase_seconds");
    for (ScPhase phase = 0; phase < SC_PHASE_COUNT; phase++)
        sc_json_add_real(phases, sc_phase_name(phase), result->timing.phase_seconds[phase]);
    add_causes(report, result->timing.cause_cycles);
    add_passes(report, result->timing.passes);

    cJSON *start_up = sc_json_add_object(report, "start_up");
    sc_json_add_real(start_up, "seconds", result->start_up.seconds);
    sc_json_add_real(start_up, "on_host_seconds", result->start_up.on_host_seconds);
    sc_json_add_real(start_up, "on_device_seconds", result->start_up.on_device_seconds);
    sc_json_add_real(start_up, "fast_seconds", result->start_up.fast_seconds);
}

static void add_traffic(cJSON *report, cJSON *hbm, const ScResult *result)
{
    add_count(hbm, "read_bytes", result->traffic.hbm_read_bytes);
    add_count(hbm, "write_bytes", result->traffic.hbm_write_bytes);
    add_count(hbm, "moved_bytes", result->traffic.moved_bytes);
    add_count(hbm, "useful_bytes", result->traffic.useful_bytes);
    sc_json_add_real(hbm, "ceiling_lookups_per_second", result->traffic.ceiling_lookups_per_second);
    add_count(sc_json_add_object(report, "ici"), "bytes", result->traffic.ici_bytes);
    add_count(sc_json_add_object(report, "host"), "bytes", result->traffic.host_bytes);
    const ScChipCounters *chips = &result->balance.chip_totals;
    if (chips->cache_lookups > 0) {
        cJSON *cache = sc_json_add_object(report, "cache");
        add_count(cache, "lookups", chips->cache_lookups);
        add_count(cache, "hits", chips->cache_hits);
        sc_json_add_real(cache, "hit_rate",
                         (double)chips->cache_hits / (double)chips->cache_lookups);
    }
}

static void add_load(cJSON *report, const ScResult *result)
{
    cJSON *load = sc_json_add_object(report, "load");
    sc_json_add_int(load, "slowest_core", result->balance.slowest_core);
    sc_json_add_int(load, "slowest_tile", result->balance.slowest_tile);
    cJSON *sent = sc_json_add_array(load, "entries_sent");
    cJSON *owned = sc_json_add_array(load, "entries_owned");
    for (int core = 0; core < result->balance.cores; core++) {
        add_count(sent, NULL, result->balance.core_loads[core].entries_sent);
        add_count(owned, NULL, result->balance.core_loads[core].entries_owned);
    }
    add_matrix(load, "tile_working_cycles", result->balance.tile_busy_cycles, result->balance.cores,
               result->balance.tiles);
    add_matrix(load, "sent_bytes", result->balance.sent_bytes, result->balance.cores,
               result->balance.cores);
}

static void add_dense(cJSON *report, const ScResult *result)
{
    double steps = (double)result->timing.simulated_steps;
    cJSON *json = sc_json_add_object(report, "dense");
    cJSON *phases = sc_json_add_object(json, "phase_seconds");
    for (ScDensePhase phase = 0; phase < SC_DENSE_PHASE_COUNT; phase++)
        sc_json_add_real(phases, sc_dense_phase_name(phase),
                         result->dense.totals.seconds[phase] / steps);
    sc_json_add_real(json, "flops_per_chip_step", result->dense.totals.flops / steps);
    sc_json_add_real(json, "hbm_bytes_per_chip_step",
                     (double)result->dense.totals.hbm_bytes / steps);
    sc_json_add_real(json, "link_bytes_per_chip_step",
                     (double)result->dense.totals.link_bytes / steps);
}

static void add_accuracy(cJSON *report, const ScResult *result)
{
    if (result->dense.has_accuracy) {
        cJSON *json = sc_json_add_object(report, "accuracy");
        sc_json_add_int(json, "trained_samples", result->dense.accuracy.trained_samples);
        sc_json_add_int(json, "held_out_samples", result->dense.accuracy.held_out_samples);
        sc_json_add_real(json, "training_loss", result->dense.accuracy.training_loss);
        sc_json_add_real(json, "held_out_loss", result->dense.accuracy.held_out_loss);
        sc_json_add_real(json, "held_out_auc", result->dense.accuracy.held_out_auc);
        sc_json_add_real(json, "constant_loss", result->dense.accuracy.constant_loss);
    }
    if (result->precision.measured) {
        cJSON *json = sc_json_add_object(report, "precision");
        sc_json_add_real(json, "max_error", result->precision.max_error);
        sc_json_add_real(json, "relative_rms_error", result->precision.relative_rms_error);
    }
    if (result->verification.done) {
        cJSON *json = sc_json_add_object(report, "verification");
        add_count(json, "activations", result->verification.activations);
        add_count(json, "table_values", result->verification.table_values);
        add_count(json, "mismatches", result->verification.mismatches);
        add_count(json, "not_finite", result->verification.not_finite);
        sc_json_add_real(json, "worst_error", result->verification.worst_error);
        sc_json_add_real(json, "tolerance", result->verification.tolerance);
    }
}

static void add_launches(cJSON *report, const GArray *launches)
{
    cJSON *list = sc_json_add_array(report, "launches");
    for (guint i = 0; i < launches->len; i++) {
        const ScLaunchRecord *launch = &g_array_index(launches, ScLaunchRecord, i);
        cJSON *json = sc_json_add_object(list, NULL);
        sc_json_add_text(json, "name", launch->name);
        sc_json_add_real(json, "seconds", launch->seconds);
        add_count(json, "spmem_bytes", launch->spmem_bytes);
    }
}

static uint64_t table_footprint(const ScResult *result)
{
    if (result->plan == NULL)
        return 0;
    uint64_t chips = (uint64_t)result->workload->machine.chips;
    return MIN(result->plan->hbm.table_bytes, UINT64_MAX / chips) * chips;
}

void sc_report_result_data(ScDocument *document, const ScResult *result)
{
    cJSON *report = sc_document_data(document);
    sc_report_title(document, result->workload);
    sc_document_fail(document, result->error);
    sc_document_warnings(document, result->warnings);
    add_setup(report, result);
    if (result->stack_results != NULL || result->simulated)
        add_counts(report, result);
    if (result->simulated)
        add_times(report, result);
    if (result->job.launches != NULL)
        add_launches(report, result->job.launches);
    cJSON *hbm = sc_json_add_object(report, "hbm");
    add_count(hbm, "table_bytes", table_footprint(result));
    if (result->simulated) {
        add_traffic(report, hbm, result);
        if (result->dense.has_totals)
            add_dense(report, result);
        add_accuracy(report, result);
    }
    if (result->plan != NULL)
        add_hbm_use(report, &result->plan->hbm);
    if (result->headroom != NULL) {
        add_largest(report, &result->headroom->all);
        sc_json_add_int(report, "largest_batch", result->headroom->largest_batch);
        sc_json_add_int(report, "fewest_chips", result->headroom->fewest_chips);
    }
    cJSON *stacks = sc_json_add_array(report, "stacks");
    for (int i = 0; result->stacks != NULL && i < result->stacks->count; i++)
        add_stack(stacks, result, i);
    if (result->simulated)
        add_load(report, result);
}
