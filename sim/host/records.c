#include "sim/host/records.h"

enum { LANES = 4 };
typedef uint64_t Records __attribute__((vector_size(8 * LANES), aligned(8), may_alias));

static ScRecordLayout layout_of(const ScStacks *stacks, const ScStack *stack)
{
    ScRecordLayout layout = {.id_shift = sc_bits_for(stack->rows)};
    layout.owner_shift = layout.id_shift + sc_bits_for(stack->shard_rows);
    layout.bits = layout.owner_shift + sc_bits_for(stacks->cores);
    return layout;
}

bool sc_entries_can_index(const ScStacks *stacks, const ScStack *stack)
{
    return stack->shard_rows <= INT32_MAX + 1LL && stack->rows <= INT32_MAX &&
           layout_of(stacks, stack).bits < 64;
}

ScCollector *sc_collector_new(const ScStacks *stacks, const ScBatch *batch)
{
    ScCollector *collector = g_new0(ScCollector, 1);
    collector->stacks = stacks;
    collector->batch = batch;
    collector->tallies = g_new0(uint64_t, (size_t)stacks->cores << SC_OCTAVE_BITS);
#ifdef __x86_64__
    collector->avx2 =
        !stacks->portable && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
#endif
    return collector;
}

static void free_records(ScCollector *collector)
{
    g_free(collector->records);
    g_free(collector->spare_records);
    g_free(collector->weights);
    g_free(collector->spare_weights);
}

void sc_collector_free(ScCollector *collector)
{
    free_records(collector);
    g_free(collector->seen);
    g_free(collector->tallies);
    g_free(collector);
}

static void reserve(ScCollector *collector, size_t count)
{
    if (count + SC_SPARE_RECORDS <= collector->capacity)
        return;
    free_records(collector);
    collector->capacity = count + count / 8 + SC_SPARE_RECORDS;
    collector->records = g_new(uint64_t, collector->capacity);
    collector->spare_records = g_new(uint64_t, collector->capacity);
    collector->weights = g_new(float, collector->capacity);
    collector->spare_weights = g_new(float, collector->capacity);
}

/* Writes up to LANES records too many. */
static void start_records(uint64_t *out, const uint32_t *offsets, int64_t samples, uint64_t base)
{
    Records record = {base, base, base, base};
    for (int64_t sample = 0; sample < samples; sample++, record += 1) {
        uint64_t *end = out + (offsets[sample + 1] - offsets[sample]);
        do {
            *(Records *)out = record;
            out += LANES;
        } while (out < end);
        out = end;
    }
}

static void add_columns(uint64_t *records, const int32_t *ids, size_t count, uint64_t cores,
                        uint64_t rotation, ScRecordLayout layout)
{
    const int core_bits = sc_bits_for(cores);
    size_t i = 0;
    if (cores == UINT64_C(1) << core_bits)
        for (; i + LANES <= count; i += LANES) {
            const uint32_t *four = (const uint32_t *)ids + i;
            Records id = {four[0], four[1], four[2], four[3]};
            *(Records *)(records + i) += (((id + rotation) & (cores - 1)) << layout.owner_shift) +
                                         (id >> core_bits << layout.id_shift);
        }
    /* Multiplying by this and shifting divides any 31-bit ID by the cores, exactly. */
    const int shift = 31 + core_bits;
    const uint64_t reciprocal = i < count ? ((UINT64_C(1) << shift) + cores - 1) / cores : 0;
    for (; i < count; i++) {
        uint64_t id = (uint32_t)ids[i];
        uint64_t quotient = id * reciprocal >> shift;
        uint64_t owner = id - quotient * cores + rotation;
        owner = MIN(owner, owner - cores); /* the latter wraps unless it is the answer */
        records[i] += (owner << layout.owner_shift) + (quotient << layout.id_shift);
    }
}

static void fill_records(ScCollector *collector)
{
    const ScStack *stack = collector->stack;
    const int64_t cores = collector->stacks->cores;
    uint64_t *out = collector->records;
    for (int j = 0; j < stack->feature_count; j++) {
        const ScStackTable *table = &stack->tables[stack->feature_tables[j]];
        const uint32_t *offsets = sc_collected_offsets(collector, j);
        const int64_t rows = sc_stack_feature_rows(stack, j);
        size_t count = offsets[rows] - offsets[0];
        if (count == 0)
            continue;
        start_records(out, offsets, rows,
                      (table->offset / cores << collector->layout.id_shift) + stack->first_rows[j]);
        add_columns(out, sc_collected_feature(collector, j)->ids + offsets[0], count, cores,
                    table->rotation, collector->layout);
        out += count;
    }
}

SC_FOR_AVX2 static void fill_records_with_avx2(ScCollector *collector)
{
    fill_records(collector);
}

void sc_make_records(ScCollector *collector, const ScStack *stack, int source)
{
    collector->stack = stack;
    collector->source = source;
    collector->layout = layout_of(collector->stacks, stack);
    collector->count = 0;
    for (int j = 0; j < stack->feature_count; j++) {
        const uint32_t *offsets = sc_collected_offsets(collector, j);
        collector->count += offsets[sc_stack_feature_rows(stack, j)] - offsets[0];
    }
    reserve(collector, collector->count);
    (collector->avx2 ? fill_records_with_avx2 : fill_records)(collector);
}
