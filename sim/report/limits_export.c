/* The recommendation as settings: a limits file, and Python for each library. */
#include <inttypes.h>

#include "sim/report/limits.h"

enum { LIMITS_FILE_FORMAT = 1 };

/* A string literal that Python and YAML read alike, in ASCII whatever the text. */
static void append_quoted(GString *out, const char *before, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_string_append_printf(out, "%s\"", before);
    for (const char *at = valid; *at != '\0'; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (c == '"' || c == '\\')
            g_string_append_printf(out, "\\%c", c);
        else if (c >= ' ' && c <= '~')
            g_string_append_c(out, (char)c);
        else
            g_string_append_printf(out, c <= 0xffff ? "\\u%04x" : "\\U%08x", c);
    }
    g_string_append_c(out, '"');
}

static const char *table_name(const ScLimitsResult *result, int k, int i)
{
    return result->workload->tables[result->stacks->stacks[k].tables[i].table].name;
}

static int64_t recommended(const ScLimitsResult *result, int k, ScNeedKind kind)
{
    return sc_limit_of_kind(&result->stack_limits[k].recommended, kind)->value;
}

static void append_tables(GString *out, const ScLimitsResult *result, int k)
{
    for (int i = 0; i < result->stacks->stacks[k].table_count; i++)
        append_quoted(out, i > 0 ? ", " : "[", table_name(result, k, i));
    g_string_append_c(out, ']');
}

/* No text of the user's goes into a comment, where it could not be quoted. */
static GString *begin(const ScLimitsResult *result)
{
    GString *out = g_string_new(NULL);
    g_autofree char *basis = sc_limits_basis(result);
    g_string_printf(out,
                    "# From `scsim limits`, for a global batch of %" PRId64
                    " on %d SparseCores, %d to a device,\n# %s.\n",
                    result->workload->batch_size, result->stacks->cores,
                    result->stacks->cores_per_device, basis);
    if (result->recommended_misfit != NULL)
        g_string_append_printf(out, "# By scsim's memory plan these limits DO NOT FIT (%s).\n",
                               sc_status_name(result->recommended_misfit->code));
    return out;
}

/* ---- Limits files ---- */

static cJSON *origin_of(const ScStacks *stacks)
{
    cJSON *origin = cJSON_CreateObject();
    sc_json_add_int(origin, "batch_size", stacks->workload->batch_size);
    sc_json_add_int(origin, "sparsecores", stacks->cores);
    sc_json_add_int(origin, "sparsecores_per_device", stacks->cores_per_device);
    sc_json_add_int(origin, "rotation", stacks->rotation);
    return origin;
}

static char *json_file(const ScLimitsResult *result)
{
    g_autoptr(cJSON) file = cJSON_CreateObject();
    sc_json_add_int(file, "format", LIMITS_FILE_FORMAT);
    cJSON_AddItemToObject(file, "made_for", origin_of(result->stacks));
    cJSON *stacks = sc_json_add_array(file, "stacks");
    for (int k = 0; k < result->stacks->count; k++) {
        cJSON *json = sc_json_add_object(stacks, NULL);
        cJSON *tables = sc_json_add_array(json, "tables");
        for (int i = 0; i < result->stacks->stacks[k].table_count; i++)
            sc_json_add_text(tables, NULL, table_name(result, k, i));
        sc_json_add_limits(json, &result->stack_limits[k].recommended);
    }
    return sc_json_print(file);
}

char *sc_report_limits_file(const ScLimitsResult *result, bool json)
{
    if (json)
        return json_file(result);
    GString *out = begin(result);
    g_string_append_printf(out, "format: %d\nmade_for:\n", LIMITS_FILE_FORMAT);
    g_autoptr(cJSON) origin = origin_of(result->stacks);
    for (const cJSON *field = origin->child; field != NULL; field = field->next)
        g_string_append_printf(out, "  %s: %.0f\n", field->string, sc_json_number(field));
    g_string_append(out, result->stacks->count == 0 ? "stacks: []\n" : "stacks:\n");
    for (int k = 0; k < result->stacks->count; k++) {
        g_string_append(out, "  - tables: ");
        append_tables(out, result, k);
        for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++)
            g_string_append_printf(out, "\n    %s: %" PRId64, sc_need_key(kind),
                                   recommended(result, k, kind));
        g_string_append_c(out, '\n');
    }
    return g_string_free(out, FALSE);
}

/* ---- What the job must do to its IDs ---- */

/* This does in Python what sim/input does to a feature's IDs. */
static const char prepare_ids[] =
    "\n\n"
    "def _rehash(x, vocab):\n"
    "    bits = max((vocab - 1).bit_length(), 1)\n"
    "    mask, shift = (1 << bits) - 1, (bits + 1) // 2\n"
    "    while True:\n"
    "        for factor, term in ((0x9E3779B1, 0x7F4A7C15), (0x85EBCA6B, 0), (0xC2B2AE35, 0)):\n"
    "            x = (x * factor + term) & mask\n"
    "            x ^= x >> shift\n"
    "        if x < vocab:\n"
    "            return x\n"
    "\n\n"
    "def _table_row(x, vocab, ids=None, padding_id=None, out_of_range=None, rehash=False, **_):\n"
    "    if ids != \"text\":\n"
    "        x = int(x, 16) if ids == \"hex\" and isinstance(x, str) else int(x)\n"
    "    if x == padding_id:\n"
    "        return None\n"
    "    if ids == \"text\":\n"
    "        import xxhash\n"
    "\n"
    "        x = xxhash.xxh64_intdigest(str(x).strip().encode())\n"
    "    elif out_of_range == \"drop\" and not 0 <= x < vocab:\n"
    "        return None\n"
    "    elif out_of_range != \"mod\" and not 0 <= x < vocab:\n"
    "        raise ValueError(f\"ID {x} is outside a vocabulary of {vocab}\")\n"
    "    return _rehash(x % vocab, vocab) if rehash else x % vocab\n"
    "\n\n"
    "def prepare_ids(feature_name, samples, weights=None):\n"
    "    \"\"\"Turns a list of IDs per sample into an int32 array per output row.\n"
    "\n"
    "    Given a list of weights per sample, it returns the rows of IDs and the rows of weights.\n"
    "    \"\"\"\n"
    "    rules = ID_RULES[feature_name]\n"
    "    length = rules.get(\"max_sequence_length\")\n"
    "    rows = []\n"
    "    for i, sample in enumerate(samples):\n"
    "        gains = [1.0] * len(sample) if weights is None else weights[i]\n"
    "        pairs = [(_table_row(x, **rules), gain) for x, gain in zip(sample, gains)]\n"
    "        if length is None:\n"
    "            rows.append(pairs)\n"
    "            continue\n"
    "        for end in (-1, 0):  # padding goes before any ID does\n"
    "            while len(pairs) > length and pairs[end][0] is None:\n"
    "                del pairs[end]\n"
    "        keep = rules.get(\"long_sequences\")\n"
    "        if keep is None and len(pairs) > length:\n"
    "            raise ValueError(f\"sample {i} has more than {length} positions\")\n"
    "        pairs = pairs[-length:] if keep == \"keep_last\" else pairs[:length]\n"
    "        rows += [[pair] for pair in pairs] + [[]] * (length - len(pairs))\n"
    "    row_ids, row_weights = np.empty((2, len(rows)), dtype=object)\n"
    "    for i, row in enumerate(rows):\n"
    "        row_ids[i] = np.array([x for x, _ in row if x is not None], np.int32)\n"
    "        row_weights[i] = np.array([gain for x, gain in row if x is not None], np.float32)\n"
    "    return row_ids if weights is None else (row_ids, row_weights)\n";

static void append_rules(GString *out, const ScFeatureInput *input)
{
    if (input->ids != SC_IDS_DECIMAL)
        append_quoted(out, ", ids=", input->ids == SC_IDS_HEX ? "hex" : "text");
    if (input->padding_text != NULL)
        append_quoted(out, ", padding_id=", input->padding_text);
    else if (input->has_padding_id)
        g_string_append_printf(out, ", padding_id=%" PRId64, input->padding_id);
    if (input->out_of_range != SC_OUT_OF_RANGE_ERROR)
        append_quoted(
            out, ", out_of_range=", input->out_of_range == SC_OUT_OF_RANGE_MOD ? "mod" : "drop");
    if (input->rehash)
        g_string_append(out, ", rehash=True");
    if (input->max_sequence_length > 0)
        g_string_append_printf(out, ", max_sequence_length=%" PRId64, input->max_sequence_length);
    if (input->long_sequences != SC_LONG_ERROR)
        append_quoted(out, ", long_sequences=",
                      input->long_sequences == SC_LONG_KEEP_FIRST ? "keep_first" : "keep_last");
}

/* Adds nothing if every feature's IDs reach the library as they are. */
static void append_id_preparation(GString *out, const ScWorkload *workload)
{
    g_autoptr(GString) rules = g_string_new(NULL);
    bool any = false;
    for (int f = 0; f < workload->feature_count; f++) {
        const ScFeature *feature = &workload->features[f];
        append_quoted(rules, "    ", feature->name);
        g_string_append_printf(rules, ": dict(vocab=%" PRId64,
                               workload->tables[feature->table].vocab);
        gsize plain = rules->len;
        append_rules(rules, &feature->input);
        any |= rules->len > plain;
        g_string_append(rules, "),\n");
    }
    if (any)
        g_string_append_printf(out,
                               "\n\n# The limits hold only if the job treats its IDs as the "
                               "workload says. %s does not\n"
                               "# strip a padding_id, rehash or wrap IDs, so pass each feature "
                               "through prepare_ids, or do the\n"
                               "# same in your input pipeline. A sequence feature needs shapes of "
                               "batch x max_sequence_length rows.\n"
                               "import numpy as np\n\nID_RULES = {\n%s}\n%s",
                               sc_library_title(workload->library), rules->str, prepare_ids);
}

/* ---- The libraries ---- */

static void append_stacking(GString *out, const ScLimitsResult *result)
{
    int count = 0;
    for (int k = 0; k < result->stacks->count; k++) {
        if (result->stacks->stacks[k].table_count == 1)
            continue;
        g_string_append(out, count++ == 0 ? "TABLE_STACKING = [\n    " : "    ");
        append_tables(out, result, k);
        g_string_append(out, ",\n");
    }
    g_string_append(out, count > 0 ? "]\n" : "TABLE_STACKING = None\n");
}

/* The buffer is given per core. */
static void append_by_stack(GString *out, const ScLimitsResult *result, const char *argument,
                            ScNeedKind kind)
{
    g_string_append_printf(out, "    %s={\n", argument);
    for (int k = 0; k < result->stacks->count; k++) {
        append_quoted(out, "        ", result->stacks->stacks[k].name);
        g_string_append_printf(out, ": %" PRId64 ",\n",
                               recommended(result, k, kind) /
                                   (kind == SC_NEED_BUFFER ? result->stacks->cores_per_device : 1));
    }
    g_string_append(out, "    },\n");
}

static void append_jax(GString *out, const ScLimitsResult *result)
{
    const ScStacks *stacks = result->stacks;
    g_string_append_printf(
        out,
        "from jax_tpu_embedding.sparsecore.lib.nn import embedding\n"
        "from jax_tpu_embedding.sparsecore.lib.nn import table_stacking\n\n"
        "GLOBAL_DEVICE_COUNT = %d\nNUM_SC_PER_DEVICE = %d\nROTATION = %" PRId64 "\n",
        stacks->cores / stacks->cores_per_device, stacks->cores_per_device, stacks->rotation);
    append_stacking(out, result);
    g_string_append(out, "# The output rows of each stack in one batch.\nSTACK_ROWS = {\n");
    for (int k = 0; k < stacks->count; k++) {
        append_quoted(out, "    ", stacks->stacks[k].name);
        g_string_append_printf(out, ": %" PRId64 ",\n", stacks->stacks[k].rows * stacks->cores);
    }
    g_string_append(out, "}\nLIMITS = embedding.SparseDenseMatmulInputStats(\n");
    append_by_stack(out, result, "max_ids_per_partition", SC_NEED_IDS);
    append_by_stack(out, result, "max_unique_ids_per_partition", SC_NEED_UNIQUE_IDS);
    g_string_append(
        out, "    # Times NUM_SC_PER_DEVICE, this is suggested_coo_buffer_size_per_device.\n");
    append_by_stack(out, result, "required_buffer_size_per_sc", SC_NEED_BUFFER);
    g_string_append(
        out, ")\n\n\n"
             "def apply_limits(feature_specs):\n"
             "    \"\"\"Stacks the tables and sets their limits. Call it in place of "
             "auto_stack_tables.\"\"\"\n"
             "    for names in TABLE_STACKING or []:\n"
             "        table_stacking.stack_tables(\n"
             "            feature_specs, names, GLOBAL_DEVICE_COUNT, NUM_SC_PER_DEVICE, "
             "rotation=ROTATION\n"
             "        )\n"
             "    embedding.prepare_feature_specs_for_training(\n"
             "        feature_specs, GLOBAL_DEVICE_COUNT, NUM_SC_PER_DEVICE\n"
             "    )\n"
             "    for name, stack in embedding.get_stacked_table_specs(feature_specs).items():\n"
             "        if stack.total_sample_count > STACK_ROWS.get(name, 0):\n"
             "            raise ValueError(f\"these limits were not made for stack {name} at this "
             "batch size\")\n"
             "    embedding.update_preprocessing_parameters(feature_specs, LIMITS, "
             "NUM_SC_PER_DEVICE)\n");
}

static void append_keras(GString *out, const ScLimitsResult *result)
{
    g_string_append(
        out,
        "#   keras_rs.layers.TableConfig(name=name, ..., **TABLE_LIMITS[name])\n"
        "#   keras_rs.layers.DistributedEmbedding(feature_configs, table_stacking=TABLE_STACKING)\n"
        "# A stack gets the largest of its tables' limits, so each table has its stack's.\n"
        "import keras\n\n"
        "if keras.backend.backend() != \"jax\":\n"
        "    raise RuntimeError(\n"
        "        \"keras-rs applies these limits only on the JAX backend. On TensorFlow, give \"\n"
        "        \"DistributedEmbedding TensorFlow's own FeatureConfigs, and the \"\n"
        "        \"sparse_core_embedding_config from `scsim limits --emit tensorflow`.\"\n"
        "    )\n\n");
    append_stacking(out, result);
    g_string_append(out, "TABLE_LIMITS = {\n");
    for (int k = 0; k < result->stacks->count; k++)
        for (int i = 0; i < result->stacks->stacks[k].table_count; i++) {
            append_quoted(out, "    ", table_name(result, k, i));
            g_string_append_printf(out,
                                   ": dict(max_ids_per_partition=%" PRId64
                                   ", max_unique_ids_per_partition=%" PRId64 "),\n",
                                   recommended(result, k, SC_NEED_IDS),
                                   recommended(result, k, SC_NEED_UNIQUE_IDS));
        }
    for (int t = 0; t < result->workload->table_count; t++)
        if (result->workload->tables[t].placement == SC_PLACEMENT_TENSORCORE) {
            append_quoted(out, "    ", result->workload->tables[t].name);
            g_string_append(out, ": dict(placement=\"default_device\"),\n");
        }
    g_string_append(out, "}\n");
}

static void append_tensorflow(GString *out, const ScLimitsResult *result)
{
    g_string_append_printf(
        out,
        "# TensorFlow takes the limits per partition under its \"per_table\" names, by stack.\n"
        "# Each buffer holds max_ids_per_chip_per_sample entries for each of the stack's rows on a "
        "chip.\n"
        "import tensorflow as tf\n\n"
        "sparse_core_embedding_config = tf.tpu.experimental.embedding.SparseCoreEmbeddingConfig(\n"
        "    disable_table_stacking=%s,\n"
        "    max_ids_per_chip_per_sample=%" PRId64 ",\n",
        result->workload->stacking == SC_STACKING_OFF ? "True" : "False",
        result->tensorflow_ids_per_sample);
    append_by_stack(out, result, "max_ids_per_table", SC_NEED_IDS);
    append_by_stack(out, result, "max_unique_ids_per_table", SC_NEED_UNIQUE_IDS);
    g_string_append_printf(out, "    allow_id_dropping=%s,\n)\n",
                           result->workload->allow_id_dropping ? "True" : "False");
}

char *sc_report_limits_python(const ScLimitsResult *result)
{
    static void (*const appenders[])(GString *, const ScLimitsResult *) = {
        [SC_LIBRARY_JAX] = append_jax,
        [SC_LIBRARY_KERAS] = append_keras,
        [SC_LIBRARY_TENSORFLOW] = append_tensorflow,
    };
    GString *out = begin(result);
    appenders[result->workload->library](out, result);
    append_id_preparation(out, result->workload);
    return g_string_free(out, FALSE);
}
