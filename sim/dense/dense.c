#include "sim/dense/dense.h"

#include "config/dense_layers.h"
#include "sim/dense/operations.h"

/* One chip's way through the step's operations. */
typedef struct {
    const ScDense *dense;
    int chip;
    guint index;
    bool begun;
    ScPicos begun_at;
    ScDma dma;
    ScPipelineRun kernel;
    ScAllReduceRun all_reduce;
    ScDenseTotals totals;
} Agent;

struct ScDense {
    const ScWorkload *workload;
    ScMachine *machine;
    ScOperations *operations;
    Agent *agents;
    int64_t step;
    ScPicos start;
};

const char *sc_dense_phase_name(ScDensePhase phase)
{
    static const char *const names[] = {"forward", "backward", "all_reduce", "update", "tables"};
    return names[phase];
}

bool sc_dense_has_work(const ScWorkload *workload)
{
    for (int i = 0; i < workload->table_count; i++)
        if (workload->tables[i].placement == SC_PLACEMENT_TENSORCORE)
            return true;
    const ScDenseConfig *dense = &workload->dense;
    if (sc_dense_is_measured(dense))
        return dense->forward_us > 0 || workload->mode == SC_MODE_TRAIN;
    return sc_dense_layers(workload).count > 0;
}

ScDense *sc_dense_new(const ScWorkload *workload, ScMachine *machine, GError **error)
{
    ScOperations *operations = sc_operations_new(workload, error);
    if (!operations)
        return NULL;
    ScDense *dense = g_new0(ScDense, 1);
    dense->workload = workload;
    dense->machine = machine;
    dense->operations = operations;
    dense->agents = g_new0(Agent, workload->machine.chips);
    for (int chip = 0; chip < workload->machine.chips; chip++)
        dense->agents[chip] =
            (Agent){.dense = dense, .chip = chip, .dma = sc_dma(&workload->machine)};
    return dense;
}

void sc_dense_free(ScDense *dense)
{
    sc_operations_free(dense->operations);
    g_free(dense->agents);
    g_free(dense);
}

static void begin(Agent *agent, const ScOperation *operation, ScPicos now)
{
    const ScDense *dense = agent->dense;
    agent->begun = true;
    agent->begun_at = now;
    if (operation->kind == SC_OPERATION_KERNEL)
        sc_pipeline_start(&agent->kernel, &operation->kernel, &dense->workload->machine.tensorcore,
                          &agent->dma, now);
    agent->all_reduce = (ScAllReduceRun){
        .plan = &dense->operations->all_reduce, .chip = agent->chip, .dma = &agent->dma};
}

static bool advance(Agent *agent, const ScOperation *operation, ScChip *chip, ScPicos now,
                    ScPicos *next)
{
    if (operation->kind == SC_OPERATION_KERNEL)
        return sc_pipeline_advance(&agent->kernel, sc_chip_hbm(chip), now, next);
    if (operation->kind == SC_OPERATION_ALL_REDUCE)
        return sc_all_reduce_advance(&agent->all_reduce, chip, now, next);
    *next = now + operation->wait;
    return true;
}

static void finish(Agent *agent, const ScOperation *operation, ScChip *chip, ScPicos end)
{
    ScDenseTotals *totals = &agent->totals;
    totals->seconds[operation->phase] += sc_seconds(end - agent->begun_at);
    totals->flops += operation->flops;
    totals->hbm_bytes +=
        operation->kernel.read_bytes + operation->kernel.write_bytes + agent->all_reduce.hbm_bytes;
    totals->link_bytes += agent->all_reduce.link_bytes;
    sc_chip_emit(chip, &(ScEvent){.track = SC_TRACK_TENSORCORE_OPS,
                                  .unit = agent->chip,
                                  .name = operation->name,
                                  .number = -1,
                                  .start = agent->begun_at,
                                  .end = end});
    agent->begun = false;
    agent->index++;
}

static ScPicos run_agent(void *state, ScChip *chip, ScPicos now)
{
    Agent *agent = state;
    const ScDense *dense = agent->dense;
    const GArray *list = dense->operations->list;
    if (agent->index == list->len) {
        sc_chip_emit(chip, &(ScEvent){.track = SC_TRACK_TENSORCORE_STEPS,
                                      .unit = agent->chip,
                                      .name = "step",
                                      .number = dense->step,
                                      .start = dense->start,
                                      .end = now});
        return SC_NEVER;
    }
    const ScOperation *operation = &g_array_index(list, ScOperation, agent->index);
    if (!agent->begun)
        begin(agent, operation, now);
    ScPicos next = 0;
    if (advance(agent, operation, chip, now, &next))
        finish(agent, operation, chip, next);
    return next;
}

void sc_dense_start_step(ScDense *dense, const ScBatch *batch, ScPicos start)
{
    const ScMachineConfig *config = &dense->workload->machine;
    dense->step = batch->step;
    dense->start = start;
    sc_operations_set_batch(dense->operations, dense->workload, batch);
    for (int chip = 0; chip < config->chips; chip++) {
        if (!sc_machine_holds_core(dense->machine, chip * (int)config->sparsecores_per_chip))
            continue;
        dense->agents[chip].index = 0;
        sc_machine_start_agent(dense->machine, chip, start, run_agent, &dense->agents[chip]);
    }
}

ScPicos sc_dense_finish_step(ScDense *dense)
{
    return sc_machine_finish_agents(dense->machine);
}

ScDenseTotals sc_dense_totals(const ScDense *dense)
{
    return dense->agents[0].totals;
}
