#include "sim/run/embedding.h"

#include "sim/run/activations.h"
#include "sim/run/host_stage.h"
#include "sim/run/schedule.h"
#include "sim/run/values.h"

struct ScEmbeddingRun {
    const ScPlan *plan;
    const ScWorkload *workload;
    const ScRunOptions *options;
    ScRunner *runner;
    ScTables *tables;
    ScValues *values; /* NULL when timing only */
    ScHostStage *host;
    ScSchedule *schedule;
    double lookups, row_bytes; /* as read, and the bytes of their rows in whole granules */
    int64_t steps_begun, launches;
    double share_begun; /* of the whole run */
};

static int batch_slot_of(const ScEmbeddingRun *run, const ScStep *step)
{
    return (int)(step->ordinal % sc_plan_batches_in_flight(run->workload));
}

/* A launch is prepared while the stack before it runs, unless they use the same HBM stack. */
static bool is_prepared_early(const ScPlan *plan, int stack)
{
    return stack > 0 && !plan->stack_plans[stack].serialized &&
           !(stack == plan->lender && plan->stack_plans[stack - 1].serialized);
}

static bool launch(ScEmbeddingRun *run, ScStep *step, int stack, ScPass pass, GError **error)
{
    ScDeviceStack *device = sc_tables_stack(run->tables, stack);
    ScPassRequest request = {.pass = pass,
                             .stack = stack,
                             .batch_slot = batch_slot_of(run, step),
                             .minibatches = step->batch->partitioned->stacks[stack].minibatches,
                             .prepared_early = is_prepared_early(run->plan, stack)};
    sc_optimizer_step_values(&device->plan->shape.optimizer, step->number, request.step_values);
    if (!sc_device_launch(device, step, &request, error))
        return false;
    if (sc_runner_check_nans(run->runner, error))
        return true;
    g_autofree char *sample =
        sc_describe_nan_source(device, run->tables, request.batch_slot, pass, step->batch->batch);
    g_prefix_error(error, "%s", sample);
    return false;
}

/* One step of a large model takes long enough to want news of it. */
static bool count_launch(ScEmbeddingRun *run, GError **error)
{
    int per_step = run->plan->stacks->count * (run->workload->mode == SC_MODE_TRAIN ? 2 : 1);
    double steps = (double)++run->launches / per_step;
    return sc_run_progress(run->workload, run->options, steps,
                           run->share_begun * steps / (double)run->steps_begun, error);
}

static bool run_pass(ScEmbeddingRun *run, ScStep *step, ScPass pass, GError **error)
{
    const ScStacks *stacks = run->plan->stacks;
    for (int stack = 0; stack < stacks->count; stack++) {
        if (!launch(run, step, stack, pass, error)) {
            g_prefix_error(error, "step %" G_GINT64_FORMAT ", %s pass of stack %s: ", step->number,
                           sc_pass_name(pass), stacks->stacks[stack].name);
            return false;
        }
        if (!count_launch(run, error))
            return false;
    }
    return true;
}

static const ScTable *table_of(const ScEmbeddingRun *run, int feature)
{
    return &run->workload->tables[run->workload->features[feature].table];
}

static double lookups_of(const ScEmbeddingRun *run, const ScBatch *batch, int feature)
{
    return batch->features[feature].offsets[sc_feature_rows(run->workload, feature)];
}

static void count_lookups(ScEmbeddingRun *run, const ScBatch *batch)
{
    for (int feature = 0; feature < batch->feature_count; feature++) {
        const ScTable *table = table_of(run, feature);
        run->lookups += lookups_of(run, batch, feature);
        run->row_bytes += lookups_of(run, batch, feature) *
                          (double)sc_pad_to(table->width * sc_dtype_bytes(table->dtype),
                                            run->workload->machine.stream.granule_bytes);
    }
}

/* An int8 table's scale rides on the gains, so that the tiles need only widen the integers. */
static void scale_gains(const ScEmbeddingRun *run, const ScStack *stack, ScCoreBuffers *csr)
{
    const ScWeights *const *weights = sc_tables_weights(run->tables);
    for (int64_t i = 0; i < csr->entry_count; i++) {
        int feature = stack->features[sc_stack_feature_of_row(stack, csr->samples[i])];
        csr->gains[i] *= sc_weights_scale(weights[run->workload->features[feature].table]);
    }
}

static void load_stack(ScEmbeddingRun *run, const ScStep *step, int index)
{
    ScDeviceStack *device = sc_tables_stack(run->tables, index);
    const ScStack *stack = device->plan->stack;
    ScStackBatch *batch = &step->batch->partitioned->stacks[index];
    for (int j = 0; j < stack->feature_count; j++) {
        double ids = lookups_of(run, step->batch->batch, stack->features[j]);
        device->tally->ids += ids;
        device->tally->id_columns += ids * (double)table_of(run, stack->features[j])->width;
    }
    sc_tally_batch(device->tally, batch);
    for (int core = 0; device->plan->shape.dtype == SC_DTYPE_INT8 && core < device->stacks->cores;
         core++)
        scale_gains(run, stack, &batch->cores[core]);
    sc_device_load(device, batch_slot_of(run, step), batch,
                   sc_run_rereads_buffers(run->workload, run->options));
}

static bool look_up(void *data, ScStep *step, GError **error)
{
    ScEmbeddingRun *run = data;
    ScMachine *machine = sc_runner_machine(run->runner);
    ScDelivery host = sc_host_stage_deliver(run->host, step->batch->batch);
    sc_runner_record(run->runner, step, SC_PHASE_HOST, host.preprocess_start, host.preprocess_end);
    sc_runner_record(run->runner, step, SC_PHASE_TRANSFER, host.transfer_start, host.transfer_end);
    sc_machine_idle_until(machine, host.transfer_end, SC_CAUSE_HOST);
    sc_host_stage_take(run->host, sc_machine_now(machine));
    count_lookups(run, step->batch->batch);
    for (int stack = 0; stack < run->plan->stacks->count; stack++)
        load_stack(run, step, stack);
    return run_pass(run, step, SC_PASS_FORWARD, error) &&
           (run->values == NULL ||
            sc_values_after_forward(run->values, batch_slot_of(run, step), step->batch, error));
}

static bool update(void *data, ScStep *step, GError **error)
{
    ScEmbeddingRun *run = data;
    if (!run_pass(run, step, SC_PASS_BACKWARD, error))
        return false;
    if (run->values != NULL)
        sc_values_after_backward(run->values, batch_slot_of(run, step), step->batch);
    return true;
}

ScEmbeddingRun *sc_embedding_run_new(const ScPlan *plan, const ScRunOptions *options,
                                     GError **error)
{
    const ScWorkload *workload = plan->stacks->workload;
    g_autoptr(ScEmbeddingRun) run = g_new(ScEmbeddingRun, 1);
    *run = (ScEmbeddingRun){plan, workload, options, .runner = sc_runner_new(workload, options),
                            .host = sc_host_stage_new(plan, options->sink)};
    run->tables = sc_tables_new(plan, run->runner, options, error);
    if (run->tables == NULL)
        return NULL;
    if (!options->timing_only) {
        run->values = sc_values_new(plan->stacks, run->tables, options, error);
        if (run->values == NULL)
            return NULL;
    }
    const ScStages stages = {look_up, workload->mode == SC_MODE_TRAIN ? update : NULL, run};
    run->schedule = sc_schedule_new(workload, run->runner, stages, error);
    return run->schedule != NULL ? g_steal_pointer(&run) : NULL;
}

void sc_embedding_run_free(ScEmbeddingRun *run)
{
    g_clear_pointer(&run->schedule, sc_schedule_free);
    g_clear_pointer(&run->values, sc_values_free);
    g_clear_pointer(&run->tables, sc_tables_free);
    sc_host_stage_free(run->host);
    sc_runner_free(run->runner);
    g_free(run);
}

bool sc_embedding_run_step(ScEmbeddingRun *run, ScHostBatch *batch, double weight, GError **error)
{
    run->steps_begun++;
    run->share_begun = batch->progress;
    return sc_schedule_step(run->schedule, batch->batch->step, weight, batch, error);
}

/* The sparse work of all steps against that of the simulated ones. Dense work is always the same.
 */
static double work_factor(const ScEmbeddingRun *run, const ScResult *result)
{
    double all = 0, simulated = 0;
    for (int i = 0; i < run->plan->stacks->count; i++) {
        all += (double)result->stack_results[i].need.entries;
        simulated += (double)sc_tables_stack(run->tables, i)->tally->entries;
    }
    bool dense_dominates = 2 * result->dense.totals.hbm_bytes * run->workload->machine.chips >
                           result->traffic.hbm_read_bytes + result->traffic.hbm_write_bytes;
    if (simulated == 0 || dense_dominates)
        return (double)result->steps / (double)result->timing.simulated_steps;
    return all / simulated;
}

bool sc_embedding_run_finish(ScEmbeddingRun *run, ScResult *result, GError **error)
{
    const ScMachineConfig *config = &run->workload->machine;
    if (!sc_schedule_finish(run->schedule, result, error))
        return false;
    for (int stack = 0; stack < run->plan->stacks->count; stack++) {
        sc_tally_add_ranks(sc_tables_stack(run->tables, stack)->tally,
                           sc_run_sharers(run->workload, run->options));
        sc_tally_read(sc_tables_stack(run->tables, stack)->tally, stack, result);
        for (ScPass pass = 0; run->options->profile && pass < SC_PASS_COUNT; pass++) {
            ScProgram *program = run->plan->stack_plans[stack].passes[pass].program;
            if (program != NULL)
                sc_result_add_profile(result, sc_runner_machine(run->runner), sc_pass_name(pass),
                                      stack, program);
        }
    }
    result->traffic.host_bytes = sc_host_bytes_per_chip(run->plan) * config->chips * result->steps;
    result->traffic.ceiling_lookups_per_second =
        sc_lookup_ceiling(config, run->lookups, run->row_bytes);
    if (result->timing.simulated_steps < result->steps)
        sc_runner_extrapolate(run->runner, work_factor(run, result), result);
    sc_result_find_bottleneck(result);
    return run->values == NULL || sc_values_finish(run->values, result, error);
}
