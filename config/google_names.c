#include "config/google_names.h"

#include <glib.h>
#include <string.h>

const ScGoogleName sc_google_names[] = {
    {SC_GOOGLE_CONFIG, "disable_table_stacking", "stacking", "true is `stacking: off`"},
    {SC_GOOGLE_CONFIG, "max_ids_per_chip_per_sample", "max_ids_per_chip_per_sample",
     "checked only when set; with `library: tensorflow` it sizes the buffers, and its default is "
     "64"},
    {SC_GOOGLE_CONFIG, "max_ids_per_table", "tables.*.max_ids_per_table",
     "a number on each table; with `library: tensorflow` it bounds a partition"},
    {SC_GOOGLE_CONFIG, "max_unique_ids_per_table", "tables.*.max_unique_ids_per_table",
     "a number on each table; with `library: tensorflow` it bounds a partition"},
    {SC_GOOGLE_CONFIG, "allow_id_dropping", "allow_id_dropping", NULL},
    {SC_GOOGLE_CONFIG, "initialize_tables_on_host", "initialize_tables_on_host", NULL},
    {SC_GOOGLE_CONFIG, "enable_fast_table_initialization", "enable_fast_table_initialization",
     NULL},

    {SC_GOOGLE_FLAG, "tf_xla_disable_full_embedding_pipelining", "pipelining",
     "the opposite: false is `pipelining: true`"},
    {SC_GOOGLE_FLAG, "xla_sparse_core_max_ids_file", "limits_file",
     "it reads what `scsim limits --write` writes, or FDO statistics; not XLA's format"},
    {SC_GOOGLE_FLAG, "xla_sparse_core_estimate_max_ids", "max_ids_per_partition",
     "set it and `max_unique_ids_per_partition` to `auto`, or run `scsim limits`"},
    {SC_GOOGLE_FLAG, "xla_sc_num_serialized_tables_to_optimize_hbm", "num_serialized_tables", NULL},
    {SC_GOOGLE_FLAG, "maximum_parallel_iterations", "host.maximum_parallel_iterations", NULL},
    {SC_GOOGLE_FLAG, "xla_sparse_core_enable_id_bound_check", "features.*.out_of_range",
     "the host always checks, and this says what follows; `kernel.bounds_check` checks on the "
     "device"},
    {SC_GOOGLE_FLAG, "xla_sc_detect_nan", "checks.nan", NULL},
    {SC_GOOGLE_FLAG, "xla_sc_assert_level", "checks.bounds", "`bounds` is true"},
    {SC_GOOGLE_FLAG, "xla_tpu_buffer_contents_sanitizer_config", "checks.sanitizer",
     "true or false; it covers the sequencer and the tiles"},
    {SC_GOOGLE_FLAG, "xla_tpu_verify_launch_id_across_cores", "checks.launch_id", NULL},
    {SC_GOOGLE_FLAG, "vmodule", NULL, "`scsim check` prints the HBM heap and stack"},

    {SC_GOOGLE_TERM, "max_ids_per_partition", "max_ids_per_partition",
     "also on a table or a stack"},
    {SC_GOOGLE_TERM, "max_unique_ids_per_partition", "max_unique_ids_per_partition",
     "also on a table or a stack"},
    {SC_GOOGLE_TERM, "max_ids_per_partition_per_sample", "max_ids_per_partition",
     "ours is for a core's whole share of the batch"},
    {SC_GOOGLE_TERM, "max_unique_ids_per_partition_per_sample", "max_unique_ids_per_partition",
     "ours is for a core's whole share of the batch"},
    {SC_GOOGLE_TERM, "max_unique_nz_per_row", "max_unique_ids_per_partition", NULL},
    {SC_GOOGLE_TERM, "feature_width", "tables.*.width", NULL},
    {SC_GOOGLE_TERM, "logical_replica_count", "machine.chips",
     "the replicas are all the SparseCores: this times `machine.sparsecores_per_chip`"},
    {SC_GOOGLE_TERM, "sample_count", "batch_size", "ours is over all chips"},
    {SC_GOOGLE_TERM, "quantization_config_num_buckets", "tables.*.quantization.num_buckets", NULL},
    {SC_GOOGLE_TERM, "quantization_config_low", "tables.*.quantization.low", NULL},
    {SC_GOOGLE_TERM, "quantization_config_high", "tables.*.quantization.high", NULL},

    {SC_GOOGLE_LIBRARY, "vocabulary_size", "tables.*.vocab", NULL},
    {SC_GOOGLE_LIBRARY, "embedding_dim", "tables.*.width", NULL},
    {SC_GOOGLE_LIBRARY, "dim", "tables.*.width", NULL},
    {SC_GOOGLE_LIBRARY, "output_shape", "features.*.max_sequence_length",
     "with `combiner: none`, for a feature that has a row per position"},
    {SC_GOOGLE_LIBRARY, "quantization_config", "tables.*.quantization", NULL},
    {SC_GOOGLE_LIBRARY, "suggested_coo_buffer_size_per_device", "suggested_coo_buffer_size", NULL},
    {SC_GOOGLE_LIBRARY, "enable_minibatching", "minibatching", "true is `minibatching: vocab`"},
    {SC_GOOGLE_LIBRARY, "num_sc_per_device", "machine.sparsecores_per_chip",
     "a 7x chip is two devices"},
    {SC_GOOGLE_LIBRARY, "global_device_count", "machine.chips", "a 7x chip is two devices"},
    {SC_GOOGLE_LIBRARY, "table_stacking", "stacking", NULL},
    {SC_GOOGLE_LIBRARY, "sharding_strategy", NULL, "tables are always mod-sharded"},
    {0},
};

char *sc_google_name_advice(const char *name)
{
    name += strspn(name, "-");
    g_autofree char *bare = g_strndup(name, strcspn(name, "= "));
    for (const ScGoogleName *known = sc_google_names; known->name != NULL; known++) {
        if (strcmp(known->name, bare) != 0)
            continue;
        if (known->key == NULL)
            return g_strdup_printf("scsim has no key for it: %s", known->note);
        return g_strdup_printf(
            "scsim's key for it is %s%s%s%s", known->key, known->note != NULL ? " (" : "",
            known->note != NULL ? known->note : "", known->note != NULL ? ")" : "");
    }
    return NULL;
}
