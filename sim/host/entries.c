/* A stable radix sort on owner and row puts a core's records in CSR order, with the repeats of an
 * ID within a sample adjacent and still in input order. Those then merge into entries. */
#include <math.h>
#include <string.h>

#include "sim/host/records.h"

enum { MOST_DIGIT_BITS = 11, FEWEST_DIGIT_BITS = 4 };

#define NO_RECORD UINT64_MAX

/* Gains */

static ScCombiner combiner_of(const ScCollector *collector, int j)
{
    const ScWorkload *workload = collector->stacks->workload;
    return workload->tables[workload->features[collector->stack->features[j]].table].combiner;
}

static bool only_sums(const ScCollector *collector)
{
    for (int j = 0; j < collector->stack->feature_count; j++)
        if (combiner_of(collector, j) != SC_COMBINER_SUM)
            return false;
    return true;
}

static bool has_weights(const ScCollector *collector)
{
    for (int j = 0; j < collector->stack->feature_count; j++)
        if (sc_collected_feature(collector, j)->weights != NULL)
            return true;
    return false;
}

/* `weights` may be NULL, for all ones. The roundings are those of jax-tpu-embedding. */
static float divisor_of(ScCombiner combiner, const float *weights, uint32_t count)
{
    if (combiner == SC_COMBINER_SUM)
        return 1;
    bool mean = combiner == SC_COMBINER_MEAN;
    float sum = weights == NULL ? (float)count : 0;
    for (uint32_t i = 0; weights != NULL && i < count; i++)
        sum = mean ? sum + weights[i] : (float)(sum + (double)weights[i] * weights[i]);
    return mean ? sum : sqrtf(sum);
}

static void weigh_records(ScCollector *collector)
{
    float *out = collector->weights;
    for (int j = 0; j < collector->stack->feature_count; j++) {
        ScCombiner combiner = combiner_of(collector, j);
        const float *all = sc_collected_feature(collector, j)->weights;
        const uint32_t *offsets = sc_collected_offsets(collector, j);
        for (int64_t sample = 0; sample < sc_stack_feature_rows(collector->stack, j); sample++) {
            const float *weights = all != NULL ? all + offsets[sample] : NULL;
            uint32_t count = offsets[sample + 1] - offsets[sample];
            float divisor = divisor_of(combiner, weights, count);
            for (uint32_t i = 0; i < count; i++)
                *out++ = divisor == 0 ? 0 : (weights != NULL ? weights[i] : 1) / divisor;
        }
    }
}

/* Without weights a gain depends on the row alone, so the sort need not carry it. */
static void weigh_entries(const ScCollector *collector, ScEntries *entries, uint32_t count)
{
    if (only_sums(collector)) {
        for (uint32_t e = 0; e < count; e++)
            entries->gains[e] = (float)(int32_t)entries->repeats[e];
        return;
    }
    g_autofree float *row_gains = g_new(float, collector->stack->rows);
    float *out = row_gains;
    for (int j = 0; j < collector->stack->feature_count; j++) {
        ScCombiner combiner = combiner_of(collector, j);
        const uint32_t *offsets = sc_collected_offsets(collector, j);
        for (int64_t sample = 0; sample < sc_stack_feature_rows(collector->stack, j); sample++)
            *out++ = 1 / divisor_of(combiner, NULL, MAX(offsets[sample + 1] - offsets[sample], 1));
    }
    for (uint32_t e = 0; e < count; e++) {
        /* Up to three, a product rounds as the sum does. */
        float gain = row_gains[entries->rows[e]], sum = gain * (float)MIN(entries->repeats[e], 3);
        for (uint32_t added = 3; added < entries->repeats[e]; added++)
            sum += gain;
        entries->gains[e] = sum;
    }
}

/* Sorting */

typedef struct {
    int shift, bits;
    uint32_t *counts, *next_counts; /* of each value of this digit, and of the one above it */
} Digit;

/* One stable pass, which also counts the next digit. */
static inline void scatter(ScCollector *collector, size_t count, Digit digit, bool last,
                           bool weighted)
{
    const uint64_t mask = (UINT64_C(1) << digit.bits) - 1;
    uint32_t *starts = digit.counts, total = 0;
    for (size_t value = 0; value <= mask; value++) {
        total += starts[value];
        starts[value] = total - starts[value];
    }
    memset(digit.next_counts, 0, sizeof(uint32_t) << digit.bits);
    uint64_t *from = collector->records, *to = collector->spare_records;
    float *weights_from = collector->weights, *weights_to = collector->spare_weights;
#pragma GCC unroll 2
    for (size_t i = 0; i < count; i++) {
        uint64_t record = from[i], digits = record >> digit.shift;
        uint32_t place = starts[digits & mask]++;
        to[place] = record;
        if (!last)
            digit.next_counts[digits >> digit.bits & mask]++;
        if (weighted)
            weights_to[place] = weights_from[i];
    }
    collector->records = to;
    collector->spare_records = from;
    collector->weights = weights_to;
    collector->spare_weights = weights_from;
}

static void sort_records(ScCollector *collector, size_t count, ScRecordLayout layout, bool weighted)
{
    /* Few records get narrow digits, so that the work follows them and not the histogram. */
    int widest = CLAMP(sc_bits_for(count), FEWEST_DIGIT_BITS, MOST_DIGIT_BITS);
    int key_bits = layout.bits - layout.id_shift;
    int passes = (key_bits + widest - 1) / widest;
    uint32_t counts[2][1 << MOST_DIGIT_BITS];
    Digit digit = {layout.id_shift, (key_bits + passes - 1) / passes, counts[0], counts[1]};
    memset(digit.counts, 0, sizeof(uint32_t) << digit.bits);
    const uint64_t *records = collector->records;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        digit.counts[records[i] >> digit.shift & ((UINT64_C(1) << digit.bits) - 1)]++;
    while (digit.shift < layout.bits) {
        /* Constant arguments give each case a loop of its own. */
        if (weighted)
            scatter(collector, count, digit, false, true);
        else if (digit.shift + digit.bits < layout.bits)
            scatter(collector, count, digit, false, false);
        else
            scatter(collector, count, digit, true, false);
        digit = (Digit){digit.shift + digit.bits, digit.bits, digit.next_counts, digit.counts};
    }
}

static ScEntries allocate_entries(size_t count, int cores)
{
    return (ScEntries){
        .parts = g_new(ScPart, MIN(count, (size_t)cores)),
        .ids = g_new(int32_t, count),
        .rows = g_new(int32_t, count),
        .repeats = g_new(uint32_t, count),
        .gains = g_new(float, count),
        .groups = g_new(uint16_t, count),
    };
}

/* A repeat is as likely as not with hot IDs, so it overwrites its entry instead of branching.
 * Returns the number of entries. */
static uint32_t merge_records(uint64_t *records, size_t count, ScRecordLayout layout,
                              ScEntries *entries)
{
    const uint64_t id_unit = UINT64_C(1) << layout.id_shift;
    const uint64_t owner_unit = UINT64_C(1) << layout.owner_shift;
    int32_t *ids = entries->ids, *rows = entries->rows;
    uint32_t *repeats = entries->repeats;
    records[count] = NO_RECORD;
    uint64_t previous = NO_RECORD;
    size_t made = 0;
    for (const uint64_t *next = records; *next != NO_RECORD;) {
        ScPart part = {.owner = (int)(*next >> layout.owner_shift), .start = made};
        const uint64_t base = part.owner * owner_unit;
        uint32_t run = 0, unique_ids = 0;
        for (uint64_t record = *next; record - base < owner_unit; record = *++next) {
            size_t fresh = record != previous;
            unique_ids += (record ^ previous) >= id_unit;
            made += fresh;
            run = (run & (fresh - 1)) + 1;
            ids[made - 1] = (int32_t)((record - base) >> layout.id_shift);
            rows[made - 1] = (int32_t)(record & (id_unit - 1));
            repeats[made - 1] = run;
            previous = record;
        }
        part.ids = made - part.start;
        part.unique_ids = unique_ids;
        entries->parts[entries->part_count++] = part;
    }
    return made;
}

static void merge_gains(const float *weights, size_t count, ScEntries *entries)
{
    for (size_t i = 0, e = 0; i < count; e++) {
        float gain = weights[i++];
        for (uint32_t more = entries->repeats[e] - 1; more > 0; more--)
            gain += weights[i++];
        entries->gains[e] = gain;
    }
}

static ScEntries sort_and_merge(ScCollector *collector, bool gains)
{
    size_t count = collector->count;
    bool weighted = gains && has_weights(collector);
    if (weighted)
        weigh_records(collector);
    sort_records(collector, count, collector->layout, weighted);

    ScEntries entries = allocate_entries(count, collector->stacks->cores);
    uint32_t made = merge_records(collector->records, count, collector->layout, &entries);
    if (weighted)
        merge_gains(collector->weights, count, &entries);
    else if (gains)
        weigh_entries(collector, &entries, made);
    return entries;
}

SC_FOR_AVX2 static ScEntries sort_and_merge_with_avx2(ScCollector *collector, bool gains)
{
    return sort_and_merge(collector, gains);
}

ScEntries sc_sort_records(ScCollector *collector, bool gains)
{
    if (collector->count == 0)
        return (ScEntries){0};
    return (collector->avx2 ? sort_and_merge_with_avx2 : sort_and_merge)(collector, gains);
}

ScEntries sc_collect_sorted(ScCollector *collector, const ScStack *stack, int source, bool gains)
{
    sc_make_records(collector, stack, source);
    return sc_sort_records(collector, gains);
}

void sc_entries_clear(ScEntries *entries)
{
    g_free(entries->parts);
    g_free(entries->ids);
    g_free(entries->rows);
    g_free(entries->repeats);
    g_free(entries->gains);
    g_free(entries->groups);
    *entries = (ScEntries){0};
}
