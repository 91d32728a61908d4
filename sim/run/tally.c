#include "sim/run/tally.h"

void sc_tally_init(ScTally *tally, int cores)
{
    *tally = (ScTally){cores, .sent = g_new0(uint64_t, cores), .owned = g_new0(uint64_t, cores)};
    if (cores <= SC_MATRIX_MAX_CORES)
        tally->load = g_new0(uint64_t, (gsize)cores * cores);
}

void sc_tally_clear(ScTally *tally)
{
    g_free(tally->sent);
    g_free(tally->owned);
    g_free(tally->load);
}

void sc_tally_batch(ScTally *tally, const ScStackBatch *batch)
{
    const int cores = tally->cores;
    tally->entries += batch->need.entries;
    for (int source = 0; source < cores; source++) {
        const ScCoreBuffers *buffers = &batch->cores[source];
        tally->sent[source] += buffers->entry_count;
        for (int64_t i = 0; i < buffers->partition_count; i++) {
            int owner = sc_partition_owner(buffers->partitions[i], cores);
            tally->owned[owner] += buffers->partitions[i].entries;
            if (tally->load != NULL)
                tally->load[source * cores + owner] += buffers->partitions[i].entries;
        }
    }
}

void sc_tally_add_ranks(ScTally *tally, const ScCluster *cluster)
{
    const size_t cores = (size_t)tally->cores;
    sc_cluster_sum(cluster, tally->sent, cores);
    sc_cluster_sum(cluster, tally->owned, cores);
    sc_cluster_sum(cluster, tally->load, tally->load != NULL ? cores * cores : 0);
}

/* Useful bytes are those that would be left if rows had their tables' true widths. */
static void read_traffic(const ScTally *tally, const ScKernelShape *shape, int64_t granule,
                         ScStackResult *stack)
{
    const double width = tally->id_columns / tally->ids;
    const double unsampled = (double)stack->need.entries / (double)tally->entries;
    double moved = 0, useful = 0;
    for (ScResident part = 0; part < SC_RESIDENT_TABLE_SHAPES; part++) {
        const double rows = (double)tally->rows_moved[part];
        moved += rows * (double)sc_pad_to(sc_resident_row_bytes(shape, part), granule);
        if (part == SC_RESIDENT_TABLE)
            useful += rows * width * (double)sc_dtype_bytes(shape->dtype);
        else
            useful += rows * (shape->row_slot ? 1 : width) * sizeof(float);
    }
    stack->moved_bytes = (uint64_t)(moved * unsampled + 0.5);
    stack->useful_bytes = (uint64_t)(useful * unsampled + 0.5);
}

void sc_tally_read(const ScTally *tally, int stack, ScResult *result)
{
    ScStackResult *to = &result->stack_results[stack];
    for (ScPass pass = 0; pass < SC_PASS_COUNT; pass++) {
        to->passes[pass] = tally->passes[pass];
        sc_pass_finish(&to->passes[pass], result->steps);
    }
    to->load = g_memdup2(tally->load, sizeof *to->load * tally->cores * tally->cores);
    uint64_t kept = 0;
    for (int core = 0; core < tally->cores; core++) {
        kept += tally->owned[core];
        result->balance.core_loads[core].entries_sent += tally->sent[core];
        result->balance.core_loads[core].entries_owned += tally->owned[core];
        if (tally->owned[core] > tally->owned[to->busiest_owner])
            to->busiest_owner = core;
    }
    to->skew = 1;
    if (kept == 0)
        return;
    to->skew = (double)tally->owned[to->busiest_owner] * tally->cores / (double)kept;
    read_traffic(tally, &result->plan->stack_plans[stack].shape,
                 result->workload->machine.stream.granule_bytes, to);
    result->traffic.moved_bytes += to->moved_bytes;
    result->traffic.useful_bytes += to->useful_bytes;
}
