#include "sim/input/generator.h"

#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "sim/base/message.h"
#include "sim/base/text.h"
#include "sim/input/random.h"
#include "sim/input/rehash.h"
#include "sim/input/reuse.h"

/* Zipf ranks are drawn in runs that span at most 1/64 of their first rank. The table then takes
 * about 20 KB whatever the vocabulary, and a rank's probability is off by under exponent/128. */
enum { ZIPF_RUNS_PER_E_FOLD = 64 };

/* Lengths less likely than this, against the likeliest, are never drawn. */
static const double NEGLIGIBLE = 1e-12;

struct ScGenerator {
    const ScFeatureInput *input;
    uint32_t vocab;
    uint64_t seed;
    ScSampler *lengths; /* NULL if every sample has the same */
    ScSampler *zipf;
    ScReuse *reuse;
};

static void add_run(GArray *runs, int64_t first, int64_t count, double weight)
{
    ScValueRange run = {(uint32_t)first, (uint32_t)count, weight};
    g_array_append_val(runs, run);
}

static ScSampler *zipf_sampler(int64_t vocab, double exponent)
{
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(ScValueRange));
    for (int64_t id = 0, count; id < vocab; id += count) {
        count = CLAMP(id / ZIPF_RUNS_PER_E_FOLD, 1, vocab - id);
        double middle_rank = (double)id + (double)(count + 1) / 2;
        add_run(runs, id, count, (double)count * sc_portable_pow(middle_rank, -exponent));
    }
    return sc_sampler_new(runs);
}

/* 1 + Poisson(mean - 1), outwards from its mode, where nothing underflows. */
static void add_poisson_lengths(GArray *runs, double mean)
{
    double rate = mean - 1, weight = 1;
    for (int64_t k = (int64_t)rate; weight > NEGLIGIBLE; k++) {
        add_run(runs, k + 1, 1, weight);
        weight *= rate / (double)(k + 1);
    }
    weight = 1;
    for (int64_t k = (int64_t)rate; k > 0 && weight > NEGLIGIBLE; k--) {
        weight *= (double)k / rate;
        add_run(runs, k, 1, weight);
    }
}

static void add_geometric_lengths(GArray *runs, double mean)
{
    if (mean == 1) {
        add_run(runs, 1, 1, 1);
        return;
    }
    int64_t step = 1 + (int64_t)mean / 256;
    double ratio = sc_portable_pow(1 - 1 / mean, (double)step), weight = 1;
    for (int64_t length = 1; weight > NEGLIGIBLE; length += step) {
        add_run(runs, length, step, weight);
        weight *= ratio;
    }
}

/* From 1 to 2 x mean - 1; a top that is not whole is shared between its two neighbours. */
static void add_uniform_lengths(GArray *runs, double mean)
{
    double top = 2 * mean - 1, whole = floor(top);
    add_run(runs, 1, (int64_t)whole, 1 - (top - whole));
    add_run(runs, 1, (int64_t)whole + 1, top - whole);
}

static ScSampler *length_sampler(const ScGenerate *generate)
{
    double mean = generate->ids_per_sample, whole = floor(mean);
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(ScValueRange));
    if (generate->lengths == SC_LENGTHS_FIXED || mean < 1) {
        if (mean == whole && generate->empty_share == 0)
            return NULL;
        add_run(runs, (int64_t)whole, 1, 1 - (mean - whole));
        add_run(runs, (int64_t)whole + 1, 1, mean - whole);
    } else if (generate->lengths == SC_LENGTHS_UNIFORM) {
        add_uniform_lengths(runs, mean);
    } else if (generate->lengths == SC_LENGTHS_POISSON) {
        add_poisson_lengths(runs, mean);
    } else {
        add_geometric_lengths(runs, mean);
    }

    double total = 0;
    for (guint i = 0; i < runs->len; i++) {
        total += g_array_index(runs, ScValueRange, i).weight;
        g_array_index(runs, ScValueRange, i).weight *= 1 - generate->empty_share;
    }
    add_run(runs, 0, 1, total * generate->empty_share);
    return sc_sampler_new(runs);
}

static void check_reuse_fits(const ScGenerator *generator, const ScFeature *feature,
                             int64_t batch_size, GPtrArray *warnings)
{
    const ScGenerate *generate = &feature->input.generate;
    double ids = (double)batch_size * generate->ids_per_sample * (1 - generate->empty_share);
    int64_t distinct = (int64_t)sc_reuse_distinct_ids(generator->reuse, ids);
    if (distinct > generator->vocab)
        sc_warn(warnings,
                "feature %s: its histogram needs about %s distinct IDs per "
                "batch, more than the vocabulary, so IDs repeat more often",
                feature->name, sc_grouped(distinct).text);
}

ScGenerator *sc_generator_new(const ScWorkload *workload, const ScFeature *feature,
                              GPtrArray *warnings, GError **error)
{
    const ScGenerate *generate = &feature->input.generate;
    g_autoptr(ScGenerator) generator = g_new0(ScGenerator, 1);
    generator->input = &feature->input;
    generator->vocab = (uint32_t)workload->tables[feature->table].vocab;
    generator->seed = XXH64(feature->name, strlen(feature->name), (uint64_t)workload->seed);
    generator->lengths = length_sampler(generate);
    if (generate->distribution == SC_DISTRIBUTION_ZIPF)
        generator->zipf = zipf_sampler(generator->vocab, generate->exponent);
    if (generate->distribution == SC_DISTRIBUTION_REUSE) {
        generator->reuse = sc_reuse_load(generate->histogram, generate->section, error);
        if (generator->reuse == NULL)
            return NULL;
        check_reuse_fits(generator, feature, workload->batch_size, warnings);
    }
    return g_steal_pointer(&generator);
}

void sc_generator_free(ScGenerator *generator)
{
    if (generator == NULL)
        return;
    g_free(generator->lengths);
    g_free(generator->zipf);
    sc_reuse_free(generator->reuse);
    g_free(generator);
}

static void draw_offsets(const ScGenerator *generator, uint64_t *random, int64_t samples,
                         uint32_t *offsets)
{
    const ScGenerate *generate = &generator->input->generate;
    uint32_t length = (uint32_t)generate->ids_per_sample, end = 0;
    for (int64_t i = 1; i <= samples; i++) {
        if (generator->lengths != NULL)
            length = sc_sampler_draw(generator->lengths, random);
        end += MIN(length, (uint32_t)generate->max_ids_per_sample);
        offsets[i] = end;
    }
}

static void draw_ids(const ScGenerator *generator, uint64_t random, int32_t *restrict ids,
                     uint32_t count)
{
    if (generator->reuse != NULL) {
        sc_reuse_draw(generator->reuse, generator->vocab, random, ids, count);
    } else if (generator->zipf != NULL) {
        for (uint32_t i = 0; i < count; i++)
            ids[i] = (int32_t)sc_sampler_draw(generator->zipf, &random);
    } else {
        for (uint32_t i = 0; i < count; i++)
            ids[i] = (int32_t)sc_random_below(&random, generator->vocab);
    }
}

static void remove_id(ScFeatureBatch *batch, int64_t samples, int64_t unwanted)
{
    uint32_t from = 0, to = 0;
    for (int64_t sample = 1; sample <= samples; sample++) {
        for (; from < batch->offsets[sample]; from++)
            if (batch->ids[from] != unwanted)
                batch->ids[to++] = batch->ids[from];
        batch->offsets[sample] = to;
    }
}

static bool fit_sequences(const ScFeatureInput *input, ScFeatureBatch *batch, int64_t samples,
                          ScSourceCounts *counts, GError **error)
{
    for (uint32_t sample = 0, from = 0; sample < samples; sample++) {
        uint32_t start = batch->offsets[sample], *end = &batch->offsets[sample + 1];
        uint32_t length = *end - from;
        memmove(batch->ids + start, batch->ids + from, length * sizeof(int32_t));
        from += length;
        *end = start + length;
        if (!sc_sequence_fit(input, batch, start, end, &counts->cut_ids, error))
            return false;
    }
    return true;
}

bool sc_generator_fill(const ScGenerator *generator, int64_t step, int64_t samples,
                       ScFeatureBatch *batch, ScSourceCounts *counts, GError **error)
{
    uint64_t random = generator->seed + (uint64_t)step;
    random = sc_random_next(&random);
    draw_offsets(generator, &random, samples, batch->offsets);
    uint32_t drawn = batch->offsets[samples];
    batch->ids = g_renew(int32_t, batch->ids, MAX(drawn, 1));
    draw_ids(generator, random, batch->ids, drawn);

    if (generator->input->has_padding_id)
        remove_id(batch, samples, generator->input->padding_id);
    uint32_t kept = batch->offsets[samples];
    if (generator->input->rehash)
        for (uint32_t i = 0; i < kept; i++)
            batch->ids[i] = sc_rehash(batch->ids[i], generator->vocab);
    counts->padding_ids += drawn - kept;
    return generator->input->max_sequence_length == 0 ||
           fit_sequences(generator->input, batch, samples, counts, error);
}
