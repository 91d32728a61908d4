/* An entry of `tables:`. */
#include "config/table_keys.h"

#include <float.h>
#include <math.h>

#include "config/values.h"

enum { MAX_WIDTH = 16384 };

static const ScKey quantization_keys[] = {
    {SC_FIELD(ScQuantization, num_buckets, SC_KEY_INT), .min = 2, .max = 1 << 24,
     .flags = SC_KEY_REQUIRED, .meaning = "How many evenly spaced values there are."},
    {SC_FIELD(ScQuantization, low, SC_KEY_REAL), .flags = SC_KEY_REQUIRED,
     .meaning = "The lowest value."},
    {SC_FIELD(ScQuantization, high, SC_KEY_REAL), .flags = SC_KEY_REQUIRED,
     .meaning = "The highest value."},
    {0},
};

static bool finish_quantization(void *target, const ScNode *map, ScLoader *loader, GError **error)
{
    const ScQuantization *quantization = target;
    if (map != NULL && !(fabs(quantization->low) + fabs(quantization->high) <= FLT_MAX))
        return sc_node_fail(map, error, "%s: the range overflows f32", sc_loader_where(loader));
    return map == NULL || (float)quantization->low < (float)quantization->high ||
           sc_node_fail(sc_node_blame(map, "low"), error, "%s.low must be below its high",
                        sc_loader_where(loader));
}

const ScSection sc_quantization_section = {
    .keys = quantization_keys, .size = sizeof(ScQuantization), .finish = finish_quantization};

#define OWN_LIMIT(field)                                                                           \
    SC_FIELD(ScLimits, field, SC_KEY_LIMIT), .min = 1, .max = INT32_MAX, .flags = SC_KEY_AUTO,     \
                                             .default_note = "the top-level one"

static const ScKey limits_keys[] = {
    {OWN_LIMIT(max_ids_per_partition), .meaning = "Its own limit."},
    {OWN_LIMIT(max_unique_ids_per_partition), .meaning = "Its own limit."},
    {OWN_LIMIT(suggested_coo_buffer_size), .meaning = "Its own buffer size."},
    {0},
};
const ScSection sc_limits_section = {.keys = limits_keys, .size = sizeof(ScLimits)};

static const char *const dtype_names[] = {"f32", "bf16", "f16", "int8", NULL};

static const ScKey table_keys[] = {
    {SC_FIELD(ScTable, name, SC_KEY_TEXT), .flags = SC_KEY_REQUIRED,
     .meaning = "What features, stacks and reports call it."},
    {SC_FIELD(ScTable, vocab, SC_KEY_INT), .min = 1, .max = INT32_MAX, .flags = SC_KEY_REQUIRED,
     .meaning = "Rows: IDs run from 0 to vocab - 1."},
    {SC_FIELD(ScTable, width, SC_KEY_INT), .min = 1, .max = MAX_WIDTH, .flags = SC_KEY_REQUIRED,
     .meaning = "Elements in a row: the embedding dimension."},
    {SC_FIELD(ScTable, limits, SC_KEY_INLINE), .section = &sc_limits_section},
    {SC_FIELD(ScTable, max_ids_per_table, SC_KEY_LIMIT), .min = 1, .max = 1e15,
     .default_note = "none", .meaning = "If set, a batch with more IDs for this table is refused."},
    {SC_FIELD(ScTable, max_unique_ids_per_table, SC_KEY_LIMIT), .min = 1, .max = 1e15,
     .default_note = "none", .meaning = "The same for distinct IDs."},
    {SC_FIELD(ScTable, dtype, SC_KEY_CHOICE), .choices = dtype_names,
     .no_library_choices = 1 << SC_DTYPE_BF16 | 1 << SC_DTYPE_F16 | 1 << SC_DTYPE_INT8,
     .meaning = "How rows are stored. int8 is for inference only."},
    {SC_FIELD(ScTable, combiner, SC_KEY_CHOICE), SC_CHOICES("sum", "mean", "sqrtn"),
     .default_note = "that of its features, or sum",
     .meaning =
         "For a table whose features are all sequences. Only tables with the same combiner stack."},
    {SC_FIELD(ScTable, weights, SC_KEY_PATH), .default_note = "seeded random",
     .meaning = "An npy file of shape [vocab, width]."},
    {SC_FIELD(ScTable, optimizer, SC_KEY_SECTION), .section = &sc_optimizer_section,
     .meaning =
         "How training updates the rows. A parameter that the rule does not use is an error."},
    {SC_FIELD(ScTable, quantization, SC_KEY_SECTION), .section = &sc_quantization_section,
     .default_note = "none", .meaning = "Simulated quantization of each value that is looked up."},
    {SC_FIELD(ScTable, placement, SC_KEY_CHOICE), SC_CHOICES("sparsecore", "tensorcore"),
     .meaning = "`tensorcore` replicates a small table there."},
    {0},
};

static bool finish_table(void *target, const ScNode *map, ScLoader *loader, GError **error)
{
    ScTable *table = target;
    table->place = sc_node_place(map, loader->arena);
    if (table->dtype == SC_DTYPE_INT8 && loader->workload->mode == SC_MODE_TRAIN)
        return sc_node_fail(sc_node_blame(map, "dtype"), error,
                            "%s is int8, which cannot be trained\n"
                            "  use bf16 or f16, `quantization` to simulate it, or mode: inference",
                            sc_loader_where(loader));
    if (table->dtype == SC_DTYPE_INT8 && table->quantization.num_buckets > 0)
        return sc_node_fail(sc_node_blame(map, "quantization"), error,
                            "%s is int8 already, so `quantization` has nothing to simulate\n"
                            "  keep one of the two",
                            sc_loader_where(loader));
    if (table->dtype != SC_DTYPE_F32 && table->placement == SC_PLACEMENT_SPARSECORE)
        sc_loader_warn(loader, NULL,
                       "a table is %s, but a TPU's indirect gathers take only 32-bit elements, so "
                       "a Pallas kernel "
                       "would have to pack its rows into 32-bit words; jax-tpu-embedding takes "
                       "only f32 tables",
                       dtype_names[table->dtype]);
    return true;
}

const ScSection sc_table_section = {
    .keys = table_keys, .size = sizeof(ScTable), .finish = finish_table};
