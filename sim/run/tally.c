#include "sim/run/tally.h"

#include "sim/run/csr.h"
#include "sim/run/host_stage.h"
#include "sim/run/sampling.h"

typedef struct {
    uint64_t *owned;        /* entries, by owner core */
    double ids, id_columns; /* lookups, and the same counted by their tables' true widths */
    uint64_t entries;       /* of the steps that were simulated, before dropping */
} StackTally;

struct ScTally {
    ScResult *result;
    const ScStacks *stacks;
    StackTally *by_stack;
    double lookups, row_bytes; /* as read, and the bytes of their rows in whole granules */
    double device_seconds;     /* weighted, as the result's phase_seconds are until the end */
    GArray *sampled_seconds;   /* of double: each step that stands for others too */
    double simulated_seconds;
};

ScTally *sc_tally_new(ScResult *result)
{
    const ScStacks *stacks = result->stacks;
    ScTally *tally = g_new(ScTally, 1);
    *tally = (ScTally){result, stacks, .by_stack = g_new0(StackTally, stacks->count)};
    tally->sampled_seconds = g_array_new(false, false, sizeof(double));
    result->balance.core_loads = g_new0(ScCoreLoad, stacks->cores);
    for (int i = 0; i < stacks->count; i++) {
        tally->by_stack[i].owned = g_new0(uint64_t, stacks->cores);
        if (stacks->cores <= SC_MATRIX_MAX_CORES)
            result->stack_results[i].load = g_new0(uint64_t, (gsize)stacks->cores * stacks->cores);
    }
    return tally;
}

void sc_tally_free(ScTally *tally)
{
    for (int i = 0; i < tally->stacks->count; i++)
        g_free(tally->by_stack[i].owned);
    g_array_unref(tally->sampled_seconds);
    g_free(tally->by_stack);
    g_free(tally);
}

static void count_partitions(ScTally *tally, int stack, const ScStackBatch *batch)
{
    const int cores = tally->stacks->cores;
    uint64_t *matrix = tally->result->stack_results[stack].load;
    for (int source = 0; source < cores; source++)
        for (ScCsrCursor at = SC_CSR_START; sc_csr_next(batch, cores, source, &at);) {
            uint64_t entries = at.end - at.start;
            tally->by_stack[stack].owned[at.owner] += entries;
            tally->result->balance.core_loads[source].entries_sent += entries;
            tally->result->balance.core_loads[at.owner].entries_owned += entries;
            if (matrix != NULL)
                matrix[source * cores + at.owner] += entries;
        }
}

static void count_lookups(ScTally *tally, const ScBatch *batch)
{
    const ScWorkload *workload = tally->stacks->workload;
    for (int feature = 0; feature < workload->feature_count; feature++) {
        const ScTable *table = &workload->tables[workload->features[feature].table];
        double ids = batch->features[feature].offsets[batch->samples];
        tally->lookups += ids;
        tally->row_bytes += ids * (double)sc_pad_to(table->width * sc_dtype_bytes(table->dtype),
                                                    workload->machine.stream.granule_bytes);
    }
}

void sc_tally_load(ScTally *tally, const ScBatch *batch, const ScPartitioned *partitioned)
{
    const ScWorkload *workload = tally->stacks->workload;
    count_lookups(tally, batch);
    for (int i = 0; i < tally->stacks->count; i++) {
        const ScStack *stack = &tally->stacks->stacks[i];
        StackTally *sum = &tally->by_stack[i];
        count_partitions(tally, i, &partitioned->stacks[i]);
        sum->entries += partitioned->stacks[i].need.entries;
        for (int j = 0; j < stack->feature_count; j++) {
            int feature = stack->features[j];
            double ids = batch->features[feature].offsets[batch->samples];
            sum->ids += ids;
            sum->id_columns +=
                ids * (double)workload->tables[workload->features[feature].table].width;
        }
    }
}

static double sparse_part(const double *phases)
{
    return phases[SC_PHASE_LAUNCH] + phases[SC_PHASE_FORWARD] + phases[SC_PHASE_BACKWARD];
}

static double dense_part(const double *phases)
{
    return phases[SC_PHASE_DENSE_FORWARD] + phases[SC_PHASE_DENSE_BACKWARD];
}

static double host_bound(const ScWorkload *workload, const double *phases)
{
    return sc_host_bound_seconds(&workload->host, phases[SC_PHASE_HOST], phases[SC_PHASE_TRANSFER]);
}

double sc_barrier_seconds(const ScWorkload *workload)
{
    return (workload->machine.sync_us + workload->machine.tensorcore.launch_us) * 1e-6;
}

void sc_tally_step(ScTally *tally, const ScStepTimes *step)
{
    ScResult *result = tally->result;
    double phases[SC_PHASE_COUNT];
    for (ScPhase phase = 0; phase < SC_PHASE_COUNT; phase++) {
        phases[phase] = sc_seconds(step->phases[phase]);
        result->timing.phase_seconds[phase] += step->weight * phases[phase];
    }
    double sparse = sparse_part(phases), dense = dense_part(phases);
    double device = sparse + dense;
    if (result->workload->pipelining && dense > 0)
        device = MAX(sparse, dense) + sc_barrier_seconds(result->workload);
    double paced = MAX(device, host_bound(result->workload, phases));
    tally->device_seconds += step->weight * device;
    tally->simulated_seconds += paced;
    if (step->weight > 1)
        g_array_append_val(tally->sampled_seconds, paced);
    result->timing.simulated_steps++;
}

static void finish_times(ScTally *tally)
{
    ScResult *result = tally->result;
    for (ScPhase phase = 0; phase < SC_PHASE_COUNT; phase++)
        result->timing.phase_seconds[phase] /= (double)result->steps;
    result->timing.sparse_seconds = sparse_part(result->timing.phase_seconds);
    result->timing.dense_seconds = dense_part(result->timing.phase_seconds);
    result->timing.host_bound_seconds = host_bound(result->workload, result->timing.phase_seconds);
    result->timing.step_seconds =
        MAX(tally->device_seconds / (double)result->steps, result->timing.host_bound_seconds);
    for (ScPass pass = 0; pass < SC_PASS_COUNT; pass++) {
        for (int i = 0; i < tally->stacks->count; i++) {
            sc_pass_add(&result->timing.passes[pass], &result->stack_results[i].passes[pass]);
            sc_pass_finish(&result->stack_results[i].passes[pass], result->steps);
        }
        sc_pass_finish(&result->timing.passes[pass], result->steps);
    }
}

static uint64_t scaled(uint64_t count, double factor)
{
    return (uint64_t)((double)count * factor + 0.5);
}

static void finish_stack(ScTally *tally, int index, const ScTables *tables)
{
    ScResult *result = tally->result;
    ScStackResult *stack = &result->stack_results[index];
    const StackTally *sum = &tally->by_stack[index];
    uint64_t kept = 0;
    for (int core = 0; core < tally->stacks->cores; core++) {
        kept += sum->owned[core];
        if (sum->owned[core] > sum->owned[stack->busiest_owner])
            stack->busiest_owner = core;
    }
    stack->skew = 1;
    if (kept == 0)
        return;
    stack->skew = (double)sum->owned[stack->busiest_owner] * tally->stacks->cores / (double)kept;
    sc_tables_traffic(tables, index, sum->id_columns / sum->ids, &stack->moved_bytes,
                      &stack->useful_bytes);
    double unsampled = (double)stack->need.entries / (double)sum->entries;
    stack->moved_bytes = scaled(stack->moved_bytes, unsampled);
    stack->useful_bytes = scaled(stack->useful_bytes, unsampled);
    result->traffic.moved_bytes += stack->moved_bytes;
    result->traffic.useful_bytes += stack->useful_bytes;
}

/* The sparse work of all steps against that of the simulated ones; dense work is always the same.
 */
static double work_factor(const ScTally *tally)
{
    const ScResult *result = tally->result;
    double all = 0, simulated = 0;
    for (int i = 0; i < tally->stacks->count; i++) {
        all += (double)result->stack_results[i].need.entries;
        simulated += (double)tally->by_stack[i].entries;
    }
    bool dense_dominates = 2 * result->dense.totals.hbm_bytes * result->workload->machine.chips >
                           result->traffic.hbm_read_bytes + result->traffic.hbm_write_bytes;
    if (simulated == 0 || dense_dominates)
        return (double)result->steps / (double)result->timing.simulated_steps;
    return all / simulated;
}

/* Stretches the totals over the steps that were not simulated. */
static void extrapolate(ScTally *tally, const ScMachine *machine)
{
    ScResult *result = tally->result;
    double steady = result->timing.step_seconds * (double)result->steps;
    double factor = work_factor(tally);
    double filling = MAX(result->timing.seconds - tally->simulated_seconds, 0);
    uint64_t simulated_cycles = MAX(result->timing.cycles, 1);
    result->timing.seconds = steady + filling;
    result->timing.cycles = sc_machine_cycles(machine, sc_picos(result->timing.seconds));
    result->timing.instructions = scaled(result->timing.instructions, factor);
    result->traffic.hbm_read_bytes = scaled(result->traffic.hbm_read_bytes, factor);
    result->traffic.hbm_write_bytes = scaled(result->traffic.hbm_write_bytes, factor);
    result->traffic.ici_bytes = scaled(result->traffic.ici_bytes, factor);
    uint64_t left = result->timing.cycles * result->balance.cores * result->balance.tiles;
    for (ScCause cause = SC_CAUSE_BUSY + 1; cause < SC_CAUSE_COUNT; cause++) {
        uint64_t *cycles = &result->timing.cause_cycles[cause];
        *cycles =
            MIN(left, scaled(*cycles, (double)result->timing.cycles / (double)simulated_cycles));
        left -= *cycles;
    }
    result->timing.cause_cycles[SC_CAUSE_BUSY] = left;
    result->timing.step_seconds_error =
        sc_sample_error(tally->sampled_seconds, result->timing.simulated_steps, result->steps,
                        result->timing.step_seconds);
}

void sc_tally_finish(ScTally *tally, const ScMachine *machine, const ScTables *tables)
{
    ScResult *result = tally->result;
    const ScMachineConfig *config = &result->workload->machine;
    sc_result_read_machine(result, machine);
    finish_times(tally);
    for (int i = 0; i < tally->stacks->count; i++)
        finish_stack(tally, i, tables);
    result->traffic.host_bytes =
        sc_host_bytes_per_chip(result->plan) * config->chips * result->steps;
    if (tally->row_bytes > 0)
        result->traffic.ceiling_lookups_per_second =
            config->hbm.gb_per_s * 1e9 * (double)config->chips * tally->lookups / tally->row_bytes;
    if (result->timing.simulated_steps < result->steps)
        extrapolate(tally, machine);
}
