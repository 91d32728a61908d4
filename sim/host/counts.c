/* Counting needs no order. As records come sample by sample, a hash table of each column's latest
 * record tells a new column, and a new entry, from a repeat.
 *
 * Dropping does need order, but only up to the first entry that is dropped. Where partitions are
 * large they are tallied by the bit length of the ID, which shows how far that is at most. */
#include <string.h>

#include "sim/host/records.h"

enum { OCTAVES = 1 << SC_OCTAVE_BITS };

/* Returns the bits of an index into the table, which will be at most two thirds full. */
static int clear_seen(ScCollector *collector, size_t most_columns)
{
    int bits = sc_bits_for(most_columns + most_columns / 2 + 1);
    size_t slots = (size_t)1 << bits;
    if (slots > collector->seen_capacity) {
        g_free(collector->seen);
        collector->seen = g_new(uint64_t, slots);
        collector->seen_capacity = slots;
    }
    memset(collector->seen, 0xff, slots * sizeof(uint64_t));
    return bits;
}

static size_t slot_of(uint64_t record, ScRecordLayout layout, int bits)
{
    return (record >> layout.id_shift) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}

/* Returns what the record adds to its partition: unique IDs << 32 | IDs. */
static inline uint64_t see(uint64_t *seen, int bits, const uint64_t *record, ScRecordLayout layout)
{
    __builtin_prefetch(&seen[slot_of(record[SC_SPARE_RECORDS], layout, bits)], 1);
    uint64_t value = *record;
    size_t slot = slot_of(value, layout, bits);
    /* One test for "taken by another column": an empty slot's top bit makes it negative. */
    while ((int64_t)(seen[slot] ^ value) >= INT64_C(1) << layout.id_shift)
        slot = (slot + 1) & (((size_t)1 << bits) - 1);
    uint64_t latest = seen[slot];
    seen[slot] = value;
    return (latest >> 63 << 32) + (latest != value);
}

static ScPart part_of(int owner, uint64_t tally)
{
    return (ScPart){.owner = owner,
                    .ids = (uint32_t)tally,
                    .unique_ids = tally >> 32,
                    .head_bits = OCTAVES - 1};
}

static void tally_by_owner(ScCollector *collector, int bits, ScEntries *entries)
{
    const ScRecordLayout layout = collector->layout;
    uint64_t *seen = collector->seen, *tallies = collector->tallies;
    ScPart *parts = entries->parts;
    size_t met = 0;
    for (const uint64_t *record = collector->records, *end = record + collector->count;
         record < end; record++) {
        size_t owner = *record >> layout.owner_shift;
        parts[met].owner = (int)owner;
        met += tallies[owner] == 0;
        tallies[owner] += see(seen, bits, record, layout);
    }
    for (size_t i = 0; i < met; i++) {
        parts[i] = part_of(parts[i].owner, tallies[parts[i].owner]);
        tallies[parts[i].owner] = 0;
    }
    entries->part_count = (int)met;
}

static ScPart sum_octaves(int owner, uint64_t *tallies, const ScLimits *limits)
{
    uint64_t total = 0;
    int within = 0;
    for (int octave = 0; octave < OCTAVES; octave++) {
        total += tallies[octave];
        tallies[octave] = 0;
        within += !sc_exceeds((uint32_t)total, &limits->max_ids_per_partition) &&
                  !sc_exceeds((int64_t)(total >> 32), &limits->max_unique_ids_per_partition);
    }
    ScPart part = part_of(owner, total);
    part.head_bits = (uint8_t)MIN(within + 1, part.head_bits);
    return part;
}

static void tally_by_octave(ScCollector *collector, int bits, ScEntries *entries)
{
    const ScRecordLayout layout = collector->layout;
    const uint32_t id_mask = (UINT64_C(1) << (layout.owner_shift - layout.id_shift)) - 1;
    uint64_t *seen = collector->seen, *tallies = collector->tallies;
    for (const uint64_t *record = collector->records, *end = record + collector->count;
         record < end; record++) {
        uint32_t id = (uint32_t)(*record >> layout.id_shift) & id_mask;
        size_t cell = (*record >> layout.owner_shift) * OCTAVES + (__builtin_clz(id | 1) ^ 31);
        tallies[cell] += see(seen, bits, record, layout);
    }
    for (int owner = 0; owner < collector->stacks->cores; owner++) {
        ScPart part =
            sum_octaves(owner, tallies + (size_t)owner * OCTAVES, &collector->stack->limits);
        if (part.ids > 0)
            entries->parts[entries->part_count++] = part;
    }
}

static ScEntries count_records(ScCollector *collector)
{
    size_t count = collector->count, cores = collector->stacks->cores;
    int bits = clear_seen(collector, MIN(count, collector->stack->shard_rows * cores));
    memset(collector->records + count, 0, SC_SPARE_RECORDS * sizeof(uint64_t));
    ScEntries entries = {.parts = g_new(ScPart, MIN(count, cores) + 1)};
    if (count >= cores * OCTAVES * 8)
        tally_by_octave(collector, bits, &entries);
    else
        tally_by_owner(collector, bits, &entries);
    return entries;
}

SC_FOR_AVX2 static ScEntries count_records_with_avx2(ScCollector *collector)
{
    return count_records(collector);
}

ScEntries sc_collect_counts(ScCollector *collector, const ScStack *stack, int source)
{
    sc_make_records(collector, stack, source);
    if (collector->count == 0)
        return (ScEntries){0};
    return (collector->avx2 ? count_records_with_avx2 : count_records)(collector);
}

/* Keeps the records below their owner's bound, and counts those beyond it by row. An owner whose
 * bound is 0 has neither. */
static int64_t keep_heads(ScCollector *collector, const uint64_t *bounds, uint32_t *lost)
{
    const int owner_shift = collector->layout.owner_shift;
    const uint64_t *record = collector->records;
    uint64_t *out = collector->records;
    int64_t total = 0;
    for (int j = 0; j < collector->stack->feature_count; j++) {
        const uint32_t *offsets = sc_collected_offsets(collector, j);
        const int64_t rows = sc_stack_feature_rows(collector->stack, j);
        for (int64_t row = 0; row < rows; row++) {
            uint32_t beyond = 0;
            for (const uint64_t *end = record + (offsets[row + 1] - offsets[row]); record < end;) {
                uint64_t value = *record++, bound = bounds[value >> owner_shift];
                *out = value;
                out += value < bound;
                beyond += value > bound - 1;
            }
            total += beyond;
            if (lost != NULL)
                lost[collector->stack->first_rows[j] + row] += beyond;
        }
    }
    collector->count = out - collector->records;
    return total;
}

SC_FOR_AVX2 static int64_t keep_heads_with_avx2(ScCollector *collector, const uint64_t *bounds,
                                                uint32_t *lost)
{
    return keep_heads(collector, bounds, lost);
}

ScEntries sc_collect_heads(ScCollector *collector, const ScPart *parts, int part_count,
                           uint32_t *lost, int64_t *beyond)
{
    const ScRecordLayout layout = collector->layout;
    uint64_t *bounds = collector->tallies;
    for (int i = 0; i < part_count; i++)
        bounds[parts[i].owner] =
            ((uint64_t)parts[i].owner << layout.owner_shift) +
            (UINT64_C(1) << MIN(layout.id_shift + parts[i].head_bits, layout.owner_shift));
    *beyond += (collector->avx2 ? keep_heads_with_avx2 : keep_heads)(collector, bounds, lost);
    for (int i = 0; i < part_count; i++)
        bounds[parts[i].owner] = 0;
    return sc_sort_records(collector, false);
}
