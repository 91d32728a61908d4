#include "sim/host/overflow.h"

#include <string.h>

#include "sim/host/buckets.h"

enum { HASH_CHUNK = 768 };

/* Hashes each distinct ID once, a chunk of entries at a time. */
void sc_group_by_bucket(const ScStackWork *work, ScEntries *entries, ScPart *part)
{
    const uint32_t cores = work->stacks->cores;
    part->hashed = true;
    for (uint32_t done = 0; done < part->ids; done += HASH_CHUNK) {
        const int32_t *ids = entries->ids + part->start + done;
        uint16_t *groups = entries->groups + part->start + done;
        uint32_t count = MIN(part->ids - done, HASH_CHUNK);
        uint32_t columns[HASH_CHUNK];
        uint32_t last = 0;
        int32_t previous = ids[0];
        for (uint32_t i = 0; i < count; i++) {
            last += ids[i] != previous;
            previous = ids[i];
            columns[last] = (uint32_t)ids[i] * cores + part->owner;
            groups[i] = (uint16_t)last;
        }
        sc_hash_to_buckets(columns, last + 1, work->stacks->portable);
        for (uint32_t i = 0; i < count; i++)
            groups[i] = (uint16_t)columns[groups[i]];
    }
}

/* Per group: its entries and distinct IDs so far, and the latest of those IDs. */
typedef struct {
    uint32_t *ids, *unique_ids;
    int32_t *latest;
    int count;
} Tally;

/* There are few enough groups for the stack. */
#define TALLY_ON_STACK(groups)                                                                     \
    ((Tally){g_newa(uint32_t, groups), g_newa(uint32_t, groups), g_newa(int32_t, groups), groups})

static void tally_reset(Tally tally)
{
    memset(tally.ids, 0, tally.count * sizeof(uint32_t));
    memset(tally.unique_ids, 0, tally.count * sizeof(uint32_t));
    memset(tally.latest, 0xff, tally.count * sizeof(int32_t));
}

static inline void tally_add(Tally tally, int group, int32_t id)
{
    tally.ids[group]++;
    tally.unique_ids[group] += tally.latest[group] != id;
    tally.latest[group] = id;
}

static inline bool tally_overflows(const ScStackWork *work, Tally tally, int group)
{
    return tally.ids[group] > work->max_ids || tally.unique_ids[group] > work->max_unique_ids;
}

/* Groups of samples */

uint16_t *sc_sample_groups(const ScStackWork *work, int group_count)
{
    uint16_t *row_groups = g_new(uint16_t, work->stack->rows);
    const int64_t samples = work->stacks->samples_per_core;
    g_autofree uint16_t *sample_groups = g_new(uint16_t, samples);
    for (int64_t i = 0; i < samples; i++)
        sample_groups[i] = (uint16_t)(i * group_count / samples);
    uint16_t *out = row_groups;
    for (int j = 0; j < work->stack->feature_count; j++) {
        const int64_t positions = sc_stack_feature_rows(work->stack, j) / samples;
        for (int64_t i = 0; i < samples; i++)
            for (int64_t position = 0; position < positions; position++)
                *out++ = sample_groups[i];
    }
    return row_groups;
}

static bool core_fits(const ScStackWork *work, const ScEntries *entries, const uint16_t *row_groups,
                      Tally tally)
{
    for (int i = 0; i < entries->part_count; i++) {
        const ScPart *part = &entries->parts[i];
        if (!sc_part_overflows(work, part))
            continue;
        tally_reset(tally);
        for (uint32_t e = part->start; e < part->start + part->ids; e++) {
            int group = row_groups[entries->rows[e]];
            tally_add(tally, group, entries->ids[e]);
            if (tally_overflows(work, tally, group))
                return false;
        }
    }
    return true;
}

/* `*suspect` is the core that the last attempt failed on, which is tried first. */
static bool groups_fit(const ScStackWork *work, int group_count, int *suspect)
{
    g_autofree uint16_t *row_groups = sc_sample_groups(work, group_count);
    Tally tally = TALLY_ON_STACK(group_count);
    uint64_t failures = 0;
    for (int tried = work->first_core; tried < work->end_core; tried++) {
        failures = !core_fits(work, &work->cores[*suspect], row_groups, tally);
        if (failures > 0)
            break;
        *suspect = *suspect + 1 < work->end_core ? *suspect + 1 : work->first_core;
    }
    sc_cluster_sum(work->cluster, &failures, 1);
    return failures == 0;
}

int sc_fewest_sample_groups(const ScStackWork *work)
{
    const ScStackNeed *need = &work->out->need;
    int64_t count = 1 + MAX((need->max_ids - 1) / work->max_ids,
                            (need->max_unique_ids - 1) / work->max_unique_ids);
    if (need->max_ids <= work->max_ids && need->max_unique_ids <= work->max_unique_ids)
        return 1;
    int suspect = work->first_core;
    /* More groups do not always fit better, as their borders move: no bisection. */
    while (count < work->stacks->max_minibatches && !groups_fit(work, (int)count, &suspect))
        count++;
    return (int)MIN(count, work->stacks->max_minibatches);
}

void sc_group_by_samples(ScEntries *entries, const uint16_t *row_groups)
{
    if (entries->part_count == 0)
        return;
    const ScPart *last = &entries->parts[entries->part_count - 1];
    for (uint32_t e = 0; e < last->start + last->ids; e++)
        entries->groups[e] = row_groups[entries->rows[e]];
}

/* Dropping */

static uint32_t *lost_of(ScStackWork *work, int source)
{
    if (!work->detail)
        return NULL;
    if (work->out->lost == NULL)
        work->out->lost = g_new0(uint32_t, work->stacks->cores * work->stack->rows);
    return work->out->lost + source * work->stack->rows;
}

void sc_note_lost(ScStackWork *work, int source, uint32_t entry)
{
    uint32_t *lost = lost_of(work, source);
    if (lost != NULL)
        lost[work->cores[source].rows[entry]] += work->cores[source].repeats[entry];
}

static void raise_excess(ScPeak *peak, int64_t count, int64_t limit, int source, int owner)
{
    /* Counting meets a core's owners in no order. */
    bool earlier = count == peak->count && source == peak->source && owner < peak->owner;
    if (count > limit && (count > peak->count || earlier))
        *peak = (ScPeak){count, source, owner};
}

static bool note_excess(ScStackWork *work, int source, int owner, Tally tally)
{
    bool any = false;
    for (int group = 0; group < tally.count; group++) {
        raise_excess(&work->out->excess_ids, tally.ids[group], work->max_ids, source, owner);
        raise_excess(&work->out->excess_unique_ids, tally.unique_ids[group], work->max_unique_ids,
                     source, owner);
        any |= tally_overflows(work, tally, group);
    }
    return any;
}

static void drop_tail(ScStackWork *work, int source, ScPart *part)
{
    const ScEntries *entries = &work->cores[source];
    const int32_t *ids = entries->ids + part->start;
    uint32_t kept = (uint32_t)MIN(part->ids, work->max_ids);
    int64_t unique_ids = 1;
    for (uint32_t e = 1; e < kept && part->unique_ids > work->max_unique_ids; e++) {
        unique_ids += ids[e] != ids[e - 1];
        if (unique_ids > work->max_unique_ids)
            kept = e;
    }
    uint32_t *lost = lost_of(work, source);
    int64_t dropped = 0;
    for (uint32_t e = part->start + kept, end = part->start + part->ids; e < end; e++) {
        dropped += entries->repeats[e];
        if (lost != NULL)
            lost[entries->rows[e]] += entries->repeats[e];
    }
    work->out->need.dropped_ids += dropped;
    part->ids = kept;
}

static void drop_group_tails(ScStackWork *work, int source, ScPart *part, Tally tally)
{
    ScEntries *entries = &work->cores[source];
    tally_reset(tally);
    uint32_t kept = part->start;
    for (uint32_t e = part->start; e < part->start + part->ids; e++) {
        tally_add(tally, entries->groups[e], entries->ids[e]);
        if (tally_overflows(work, tally, entries->groups[e])) {
            work->out->need.dropped_ids += entries->repeats[e];
            sc_note_lost(work, source, e);
            continue;
        }
        entries->ids[kept] = entries->ids[e];
        entries->rows[kept] = entries->rows[e];
        entries->repeats[kept] = entries->repeats[e];
        entries->gains[kept] = entries->gains[e];
        entries->groups[kept++] = entries->groups[e];
    }
    part->ids = kept - part->start;
}

static bool note_whole_excess(ScStackWork *work, int source, ScPart *part)
{
    return note_excess(work, source, part->owner,
                       (Tally){&part->ids, &part->unique_ids, .count = 1});
}

void sc_apply_limits_to_counts(ScStackWork *work, int source, ScCollector *collector)
{
    ScEntries *entries = &work->cores[source];
    int over = 0;
    for (int i = 0; i < entries->part_count; i++)
        if (note_whole_excess(work, source, &entries->parts[i]))
            entries->parts[over++] = entries->parts[i];
    if (over == 0)
        return;
    ScEntries heads = sc_collect_heads(collector, entries->parts, over, lost_of(work, source),
                                       &work->out->need.dropped_ids);
    sc_entries_clear(entries);
    *entries = heads;
    for (int i = 0; i < entries->part_count; i++)
        drop_tail(work, source, &entries->parts[i]);
}

void sc_apply_limits(ScStackWork *work, int source, ScPart *part, int group_count)
{
    if (group_count == 1) {
        if (note_whole_excess(work, source, part))
            drop_tail(work, source, part);
        return;
    }
    Tally tally = TALLY_ON_STACK(group_count);
    const ScEntries *entries = &work->cores[source];
    tally_reset(tally);
    for (uint32_t e = part->start, end = e + part->ids; e < end; e++)
        tally_add(tally, entries->groups[e], entries->ids[e]);
    if (work->stacks->workload->minibatching == SC_MINIBATCHING_VOCAB)
        work->cuts |= sc_bucket_cuts(tally.ids, work->max_ids) |
                      sc_bucket_cuts(tally.unique_ids, work->max_unique_ids);
    if (note_excess(work, source, part->owner, tally))
        drop_group_tails(work, source, part, tally);
}
