/* Each source core of each stack is collected, counted and held to the limits. Its entries are then
 * laid out and freed at once, unless they must wait for the number of minibatches: that is known
 * after the stack's last core with `sample`, and after the last stack with `vocab`.
 *
 * Ranks divide the cores, and so do the threads of a rank. Each counts its own, and the counts are
 * then added in the order of the cores, so that the first of equal peaks stays. */
#include "sim/host/partition.h"

#include "sim/base/parallel.h"
#include "sim/host/checks.h"
#include "sim/host/csr.h"

typedef struct {
    const ScStacks *stacks;
    ScMinibatching mode;
    bool buffers;
    ScCollector *collector;
    const ScCluster *cluster;
    int first_core, end_core;
} Job;

/* The cores of a stack that one thread collects, with counts of its own. */
typedef struct {
    Job job;
    ScStackWork work;
    ScStackBatch out;
} Share;

/* One share for each thread, reused from stack to stack. */
typedef struct {
    int count;
    Share items[];
} Shares;

static const uint16_t one_group[] = {1};
static const ScMinibatches whole = {.group_count = 1, .count = 1, .end_groups = one_group};

static int64_t limit_or_none(const ScLimit *limit)
{
    return limit->value == SC_AUTO ? INT64_MAX : limit->value;
}

static bool has_suggested_size(const ScStackWork *work)
{
    return work->stack->limits.suggested_coo_buffer_size.value >= 0;
}

static bool overflows(const ScStackWork *work)
{
    const ScStackNeed *need = &work->out->need;
    return need->max_ids > work->max_ids || need->max_unique_ids > work->max_unique_ids;
}

static bool core_overflows(const ScStackWork *work, const ScEntries *entries)
{
    for (int i = 0; i < entries->part_count; i++)
        if (sc_part_overflows(work, &entries->parts[i]))
            return true;
    return false;
}

static int64_t padded_length(const ScEntries *entries)
{
    int64_t length = 0;
    for (int i = 0; i < entries->part_count; i++)
        length += sc_pad_to(entries->parts[i].ids, SC_CSR_ALIGNMENT);
    return length;
}

static int64_t core_share(const ScStackWork *work)
{
    if (!has_suggested_size(work))
        return INT64_MAX;
    return sc_stack_buffer_entries(work->stacks, work->stack) / work->stacks->cores_per_device;
}

/* Counting alone is quicker than sorting. It is enough unless the entries are to be laid out, if
 * only to see which of them the buffer holds, or split into minibatches. */
static void collect(const Job *job, ScStackWork *work, int source)
{
    ScEntries *entries = &work->cores[source];
    bool splits = job->mode != SC_MINIBATCHING_OFF;
    if (!job->buffers && !(splits && (has_suggested_size(work) || overflows(work)))) {
        *entries = sc_collect_counts(job->collector, work->stack, source);
        if (splits ? !core_overflows(work, entries) : padded_length(entries) <= core_share(work))
            return;
        sc_entries_clear(entries);
    }
    *entries = sc_collect_sorted(job->collector, work->stack, source, job->buffers);
}

static void count_need(ScStackWork *work, int source)
{
    const ScEntries *entries = &work->cores[source];
    ScStackNeed need = work->out->need;
    for (int i = 0; i < entries->part_count; i++) {
        const ScPart *part = &entries->parts[i];
        need.max_ids = MAX(need.max_ids, part->ids);
        need.max_unique_ids = MAX(need.max_unique_ids, part->unique_ids);
        need.entries += part->ids;
        need.unique_ids += part->unique_ids;
    }
    if (need.max_ids > work->out->need.max_ids)
        work->out->fullest_source = source;
    int64_t length = padded_length(entries);
    need.required_buffer_size = MAX(need.required_buffer_size, length);
    work->out->need = need;
}

static void record_loads(ScStackWork *work, int source)
{
    const ScEntries *entries = &work->cores[source];
    GArray *loads = work->out->loads;
    guint first = loads->len;
    g_array_set_size(loads, first + entries->part_count);
    for (int i = 0; i < entries->part_count; i++) {
        const ScPart *part = &entries->parts[i];
        g_array_index(loads, ScLoad, first + i) =
            (ScLoad){source, part->owner, part->ids, part->unique_ids};
    }
}

static void limit_core(ScStackWork *work, int source, int group_count)
{
    ScEntries *entries = &work->cores[source];
    for (int i = 0; i < entries->part_count; i++) {
        ScPart *part = &entries->parts[i];
        if (!sc_part_overflows(work, part))
            continue;
        if (work->stacks->workload->minibatching == SC_MINIBATCHING_VOCAB)
            sc_group_by_bucket(work, entries, part);
        sc_apply_limits(work, source, part, group_count);
    }
}

static void finish_core(const Job *job, ScStackWork *work, int source)
{
    ScEntries *entries = &work->cores[source];
    if (job->mode == SC_MINIBATCHING_OFF) {
        if (entries->ids == NULL)
            sc_apply_limits_to_counts(work, source, job->collector);
        else
            limit_core(work, source, 1);
        if (job->buffers || padded_length(entries) > core_share(work))
            sc_lay_out_core(work, source, whole, core_share(work));
        sc_entries_clear(entries);
        return;
    }
    if (job->mode == SC_MINIBATCHING_VOCAB)
        limit_core(work, source, SC_BUCKETS);
    bool awaits_groups = job->mode == SC_MINIBATCHING_SAMPLE && core_overflows(work, entries);
    if (!job->buffers && !has_suggested_size(work) && !awaits_groups)
        sc_entries_clear(entries);
}

static void collect_cores(const Job *job, ScStackWork *work)
{
    for (int source = job->first_core; source < job->end_core; source++) {
        collect(job, work, source);
        count_need(work, source);
        if (work->detail)
            record_loads(work, source);
        finish_core(job, work, source);
    }
}

static Shares *new_shares(const Job *job, const ScBatch *batch, int count)
{
    const int cores = job->end_core - job->first_core;
    Shares *shares = g_malloc(sizeof *shares + count * sizeof(Share));
    shares->count = count;
    for (int i = 0; i < count; i++) {
        Job *part = &shares->items[i].job;
        *part = *job;
        part->first_core = job->first_core + cores * i / count;
        part->end_core = job->first_core + cores * (i + 1) / count;
        part->collector = sc_collector_new(job->stacks, batch);
    }
    return shares;
}

static void free_shares(Shares *shares)
{
    for (int i = 0; i < shares->count; i++)
        sc_collector_free(shares->items[i].job.collector);
    g_free(shares);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shares, free_shares)

static void collect_share(void *data, int number)
{
    Share *share = (Share *)data + number;
    collect_cores(&share->job, &share->work);
}

/* What the cores ask for is known once they are collected. */
static void add_need(ScStackBatch *out, const ScStackBatch *part)
{
    const ScStackNeed *need = &part->need;
    if (need->max_ids > out->need.max_ids)
        out->fullest_source = part->fullest_source;
    out->need.max_ids = MAX(out->need.max_ids, need->max_ids);
    out->need.max_unique_ids = MAX(out->need.max_unique_ids, need->max_unique_ids);
    out->need.required_buffer_size =
        MAX(out->need.required_buffer_size, need->required_buffer_size);
    out->need.entries += need->entries;
    out->need.unique_ids += need->unique_ids;
}

/* What they lose is known once they are laid out. */
static void add_losses(ScStackBatch *out, const ScStackBatch *part)
{
    out->need.dropped_ids += part->need.dropped_ids;
    out->buffer_overflow += part->buffer_overflow;
    if (part->excess_ids.count > out->excess_ids.count)
        out->excess_ids = part->excess_ids;
    if (part->excess_unique_ids.count > out->excess_unique_ids.count)
        out->excess_unique_ids = part->excess_unique_ids;
}

/* Replaces this rank's counts of one kind by those of all ranks. */
static void add_ranks(ScStackWork *work, void (*add)(ScStackBatch *out, const ScStackBatch *part))
{
    if (work->cluster == NULL)
        return;
    typedef struct {
        ScStackBatch counts;
        uint64_t cuts;
    } Message;
    const Message mine = {*work->out, work->cuts};
    g_autoptr(GByteArray) bytes = sc_cluster_gather(work->cluster, &mine, sizeof mine);
    const Message *all = (const Message *)bytes->data;
    ScStackBatch total = {0};
    for (int rank = 0; rank < work->cluster->size; rank++) {
        add(&total, &all[rank].counts);
        work->cuts |= all[rank].cuts;
    }
    (add == add_need ? add_losses : add_need)(&total, &mine.counts);
    total.minibatches = work->out->minibatches;
    total.cores = work->out->cores;
    *work->out = total;
}

static void collect_stack(const Job *job, Shares *shares, ScStackWork *work)
{
    if (shares == NULL) {
        collect_cores(job, work);
        return;
    }
    for (Share *share = shares->items; share != shares->items + shares->count; share++) {
        share->work = *work;
        share->out = *work->out;
        share->work.out = &share->out;
    }
    sc_parallel_for(shares->count, shares->count, collect_share, shares->items);
    for (int i = 0; i < shares->count; i++) {
        add_need(work->out, &shares->items[i].out);
        add_losses(work->out, &shares->items[i].out);
        work->cuts |= shares->items[i].work.cuts;
    }
}

/* With minibatching, the cores of a device follow each other in one buffer. */
static void lay_out_minibatches(const Job *job, ScStackWork *work, ScMinibatches minibatches)
{
    work->out->minibatches = minibatches.count;
    int64_t room = 0;
    for (int source = work->first_core; source < work->end_core; source++) {
        if (source % job->stacks->cores_per_device == 0)
            room = has_suggested_size(work) ? sc_stack_buffer_entries(job->stacks, work->stack)
                                            : INT64_MAX;
        if (job->buffers || has_suggested_size(work))
            sc_lay_out_core(work, source, minibatches, room);
        room -= work->out->cores[source].length;
        sc_entries_clear(&work->cores[source]);
    }
}

static void split_by_samples(const Job *job, ScStackWork *work)
{
    int count = sc_fewest_sample_groups(work);
    g_autofree uint16_t *end_groups = g_new(uint16_t, count);
    for (int m = 0; m < count; m++)
        end_groups[m] = (uint16_t)(m + 1);
    if (overflows(work)) {
        g_autofree uint16_t *row_groups = sc_sample_groups(work, count);
        for (int source = work->first_core; source < work->end_core; source++) {
            sc_group_by_samples(&work->cores[source], row_groups);
            limit_core(work, source, count);
        }
    }
    lay_out_minibatches(job, work, (ScMinibatches){count, count, end_groups});
}

static void hash_remaining_parts(ScStackWork *work)
{
    for (int source = work->first_core; source < work->end_core; source++) {
        ScEntries *entries = &work->cores[source];
        for (int i = 0; i < entries->part_count; i++)
            if (!entries->parts[i].hashed)
                sc_group_by_bucket(work, entries, &entries->parts[i]);
    }
}

/* One overflow anywhere puts every stack into buckets, with the same cuts. */
static void split_by_buckets(const Job *job, ScStackWork *works)
{
    uint64_t cuts = 0;
    bool any_overflow = false;
    for (int k = 0; k < job->stacks->count; k++) {
        cuts |= works[k].cuts;
        any_overflow |= overflows(&works[k]);
    }
    uint16_t end_groups[SC_BUCKETS];
    ScMinibatches minibatches = {.group_count = SC_BUCKETS, .end_groups = end_groups};
    for (int bucket = 1; bucket <= SC_BUCKETS; bucket++)
        if (bucket == SC_BUCKETS || (cuts >> bucket & 1) != 0)
            end_groups[minibatches.count++] = (uint16_t)bucket;
    for (int k = 0; k < job->stacks->count; k++) {
        if (any_overflow)
            hash_remaining_parts(&works[k]);
        lay_out_minibatches(job, &works[k], any_overflow ? minibatches : whole);
    }
}

static void free_buffers(ScStackBatch *stack, int cores)
{
    for (int source = 0; stack->cores != NULL && source < cores; source++)
        sc_core_buffers_clear(&stack->cores[source]);
    g_clear_pointer(&stack->cores, g_free);
}

static void conclude(const Job *job, ScPartitioned *partitioned)
{
    const ScWorkload *workload = job->stacks->workload;
    for (int k = 0; k < partitioned->count; k++) {
        ScStackBatch *stack = &partitioned->stacks[k];
        /* Each further minibatch can add one round of padding to every partition. */
        stack->buffer_bound =
            stack->need.required_buffer_size +
            (int64_t)SC_CSR_ALIGNMENT * (stack->minibatches - 1) *
                MIN(partitioned->cores, stack->need.required_buffer_size / SC_CSR_ALIGNMENT);
        partitioned->refused |=
            stack->need.dropped_ids > stack->buffer_overflow && !sc_drops_over_limits(workload);
        partitioned->refused |= stack->buffer_overflow > 0 && !workload->allow_id_dropping;
    }
    for (int k = 0; k < partitioned->count; k++) {
        ScStackBatch *stack = &partitioned->stacks[k];
        if (partitioned->refused)
            stack->need.dropped_ids = 0;
        if (partitioned->refused || !job->buffers)
            free_buffers(stack, partitioned->cores);
    }
}

static ScStackWork start_stack(const Job *job, int k, bool detail, ScStackBatch *out)
{
    const ScStacks *stacks = job->stacks;
    const ScStack *stack = &stacks->stacks[k];
    out->minibatches = 1;
    out->cores = g_new0(ScCoreBuffers, stacks->cores);
    out->loads = detail ? g_array_new(FALSE, FALSE, sizeof(ScLoad)) : NULL;
    return (ScStackWork){
        .stacks = stacks,
        .stack = stack,
        .cluster = job->cluster,
        .first_core = job->first_core,
        .end_core = job->end_core,
        .max_ids = limit_or_none(&stack->limits.max_ids_per_partition),
        .max_unique_ids = limit_or_none(&stack->limits.max_unique_ids_per_partition),
        .detail = detail,
        .cores = g_new0(ScEntries, stacks->cores),
        .out = out,
    };
}

ScPartitioned *sc_partition(const ScStacks *stacks, const ScBatch *batch, unsigned want,
                            int threads)
{
    return sc_partition_among(NULL, stacks, batch, want, threads);
}

static int first_core_of(const ScCluster *cluster, int rank, const ScStacks *stacks)
{
    const ScMachineConfig *machine = &stacks->workload->machine;
    return sc_cluster_first(cluster, rank, (int)machine->chips) *
           (int)machine->sparsecores_per_chip;
}

ScPartitioned *sc_partition_among(const ScCluster *cluster, const ScStacks *stacks,
                                  const ScBatch *batch, unsigned want, int threads)
{
    ScPartitioned *partitioned = g_new0(ScPartitioned, 1);
    partitioned->step = batch->step;
    partitioned->cores = stacks->cores;
    partitioned->count = stacks->count;
    partitioned->stacks = g_new0(ScStackBatch, stacks->count);
    bool detail = (want & SC_WANT_DETAIL) != 0;
    g_assert(!detail || cluster == NULL);
    sc_check_batch(stacks, batch, detail, partitioned);

    g_autoptr(ScCollector) collector = sc_collector_new(stacks, batch);
    Job job = {stacks,
               stacks->workload->minibatching,
               (want & SC_WANT_BUFFERS) != 0,
               collector,
               cluster,
               0,
               stacks->cores};
    if (cluster != NULL) {
        job.first_core = first_core_of(cluster, cluster->rank, stacks);
        job.end_core = first_core_of(cluster, cluster->rank + 1, stacks);
    }
    threads = detail ? 1 : MIN(threads, job.end_core - job.first_core);
    g_autoptr(Shares) shares = threads > 1 ? new_shares(&job, batch, threads) : NULL;
    g_autofree ScStackWork *works = g_new(ScStackWork, stacks->count);
    for (int k = 0; k < stacks->count; k++) {
        works[k] = start_stack(&job, k, detail, &partitioned->stacks[k]);
        collect_stack(&job, shares, &works[k]);
        add_ranks(&works[k], add_need);
        if (job.mode == SC_MINIBATCHING_SAMPLE)
            split_by_samples(&job, &works[k]);
    }
    if (job.mode == SC_MINIBATCHING_VOCAB)
        split_by_buckets(&job, works);
    for (int k = 0; k < stacks->count; k++) {
        add_ranks(&works[k], add_losses);
        g_free(works[k].cores);
    }
    conclude(&job, partitioned);
    return partitioned;
}

void sc_partitioned_free(ScPartitioned *partitioned)
{
    if (partitioned == NULL)
        return;
    for (int k = 0; k < partitioned->count; k++) {
        ScStackBatch *stack = &partitioned->stacks[k];
        free_buffers(stack, partitioned->cores);
        g_clear_pointer(&stack->loads, g_array_unref);
        g_free(stack->lost);
    }
    g_free(partitioned->stacks);
    g_free(partitioned->tables);
    g_free(partitioned);
}
