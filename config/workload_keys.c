/* The top level of a workload, and its small sections. */
#include "config/values.h"

enum { MAX_TABLES = 4096, MAX_FEATURES = 16384 };

static const ScKey feature_keys[] = {
    {SC_FIELD(ScFeature, name, SC_KEY_TEXT), .flags = SC_KEY_REQUIRED,
     .meaning = "What reports and dumps call it."},
    {.name = "table",
     .offset = offsetof(ScFeature, table_name),
     .type = SC_KEY_TEXT,
     .default_note = "the feature's name",
     .meaning = "The table that it looks up."},
    {SC_FIELD(ScFeature, combiner, SC_KEY_CHOICE), SC_CHOICES("sum", "mean", "sqrtn", "none"),
     .meaning = "How a sample's rows are combined. `none` keeps one row for each of "
                "`max_sequence_length` positions. The other features of one table must agree."},
    {SC_FIELD(ScFeature, input, SC_KEY_INLINE), .section = &sc_feature_input_section},
    {0},
};

static bool finish_feature(void *target, const ScNode *map, ScLoader *loader, GError **error)
{
    ScFeature *feature = target;
    feature->place = sc_node_place(map, loader->arena);
    if (feature->table_name == NULL)
        feature->table_name = feature->name;
    int64_t positions = feature->input.max_sequence_length;
    feature->rows_per_sample = sc_rows_per_sample(&feature->input);
    if (feature->combiner == SC_COMBINER_NONE && positions <= 0)
        return sc_node_fail(sc_node_blame(map, "combiner"), error,
                            "%s has `combiner: none`, so it needs max_sequence_length\n"
                            "  that is the number of positions, each of which gets an output row",
                            sc_loader_where(loader));
    if (feature->combiner != SC_COMBINER_NONE && positions > 0)
        return sc_node_fail(sc_node_blame(map, "max_sequence_length"), error,
                            "%s has a max_sequence_length, but its IDs are combined into one row\n"
                            "  add `combiner: none` to keep a row for each position",
                            sc_loader_where(loader));
    return true;
}

static const ScSection feature_section = {
    .keys = feature_keys, .size = sizeof(ScFeature), .shorthand = "name", .finish = finish_feature};

static const ScKey host_keys[] = {
    {SC_FIELD(ScHostConfig, threads, SC_KEY_INT), .min = 1, .max = 65536, .initial = 32,
     .meaning = "Preprocessing threads of each simulated host."},
    {SC_FIELD(ScHostConfig, chips_per_host, SC_KEY_INT), .min = 1, .max = 16384, .initial = 4,
     .meaning = "Chips that one host feeds."},
    {SC_FIELD(ScHostConfig, ids_per_second, SC_KEY_REAL), .min = 1e3, .max = 1e15, .initial = 36e6,
     .meaning = "Preprocessing rate of one thread."},
    {SC_FIELD(ScHostConfig, maximum_parallel_iterations, SC_KEY_INT), .min = 1, .max = 1024,
     .initial = 4, .meaning = "Batches that may be prefetched into HBM."},
    {0},
};
static const ScSection host_section = {.keys = host_keys, .size = sizeof(ScHostConfig)};

static const ScKey kernel_keys[] = {
    {SC_FIELD(ScKernelOptions, long_run_chunk, SC_KEY_INT), .min = 0, .max = 1 << 20,
     .flags = SC_KEY_AUTO, .initial = SC_AUTO, .default_note = "auto",
     .meaning = "Split the gradients of a very frequent ID into chunks of this many, across tiles. "
                "0 is off; `auto` is 256, or more where that would grow the HBM stack by over 3%."},
    {SC_FIELD(ScKernelOptions, sort_in_forward, SC_KEY_BOOL), .initial = true,
     .meaning = "Sort once in the forward pass, and keep the result in HBM for the backward pass."},
    {SC_FIELD(ScKernelOptions, work_stealing, SC_KEY_BOOL), .initial = true,
     .meaning =
         "Idle tiles take chunks of work through fetch-and-add. Not used on 256 cores or more."},
    {SC_FIELD(ScKernelOptions, bounds_check, SC_KEY_CHOICE), SC_CHOICES("off", "separate", "fused"),
     .meaning = "Check IDs on the device, in a pass of its own or within the lookup."},
    {SC_FIELD(ScKernelOptions, stage_bytes, SC_KEY_INT), .min = 32, .max = 1 << 28,
     .default_note = "1,024 x machine.tile.port_bytes_per_cycle", .unit = "B",
     .meaning = "The most SPMEM that one staging buffer takes."},
    {0},
};

/* A staging buffer must keep the port busy for a round trip to HBM. */
static bool finish_kernel(void *target, const ScNode *map G_GNUC_UNUSED, ScLoader *loader,
                          GError **error G_GNUC_UNUSED)
{
    ScKernelOptions *kernel = target;
    if (kernel->stage_bytes == 0)
        kernel->stage_bytes = 1024 * loader->workload->machine.tile.port_bytes_per_cycle;
    return true;
}

static const ScSection kernel_section = {
    .keys = kernel_keys, .size = sizeof(ScKernelOptions), .finish = finish_kernel};

static const ScKey check_keys[] = {
    {SC_FIELD(ScChecks, nan, SC_KEY_BOOL), .meaning = "Fault at the first NaN."},
    {SC_FIELD(ScChecks, bounds, SC_KEY_BOOL),
     .meaning = "Fault at an access or stream outside its buffer."},
    {SC_FIELD(ScChecks, sanitizer, SC_KEY_BOOL),
     .meaning = "Fault at a read of unwritten SPMEM, a race with a stream, or a write to a buffer "
                "of another task."},
    {SC_FIELD(ScChecks, launch_id, SC_KEY_BOOL),
     .meaning = "Fault if the cores are not all in the same launch."},
    {0},
};
static const ScSection check_section = {.keys = check_keys, .size = sizeof(ScChecks)};

static const ScKey stack_keys[] = {
    {.name = "tables",
     .offset = offsetof(ScTableGroup, table_names),
     .type = SC_KEY_TEXTS,
     .flags = SC_KEY_REQUIRED,
     .meaning = "The names of the stack's tables."},
    {SC_FIELD(ScTableGroup, limits, SC_KEY_INLINE), .section = &sc_limits_section},
    {0},
};
const ScSection sc_stack_section = {
    .keys = stack_keys, .size = sizeof(ScTableGroup), .finish = sc_stack_finish};

#define TOP_LIMIT(field)                                                                           \
    .name = #field, .offset = offsetof(ScWorkload, limits.field), .type = SC_KEY_LIMIT, .min = 1,  \
    .max = INT32_MAX, .flags = SC_KEY_AUTO

static const ScKey workload_keys[] = {
    {.name = "format",
     .offset = offsetof(ScWorkload, format),
     .type = SC_KEY_INT,
     .min = 1,
     .max = 1,
     .initial = 1,
     .meaning = "The version of these keys."},
    {SC_FIELD(ScWorkload, machine, SC_KEY_CUSTOM), .read = sc_workload_read_machine,
     .section = &sc_machine_section,
     .meaning = "The simulated hardware: a preset, and any of its figures to override."},
    {SC_FIELD(ScWorkload, library, SC_KEY_CHOICE), SC_CHOICES("jax", "keras", "tensorflow"),
     .meaning = "Whose rules for stacking and limits apply: jax-tpu-embedding's, those of keras-rs "
                "on JAX, or those of TensorFlow's TPUEmbeddingV2."},
    {SC_FIELD(ScWorkload, mode, SC_KEY_CHOICE), SC_CHOICES("inference", "train"),
     .meaning = "`train` adds the backward pass and the update."},
    {SC_FIELD(ScWorkload, batch_size, SC_KEY_INT), .min = 1, .max = SC_MAX_BATCH,
     .default_note = "required with tables",
     .meaning = "Samples in a step, over all chips. It must divide over the SparseCores."},
    {SC_FIELD(ScWorkload, steps, SC_KEY_INT), .min = 1, .max = 1e9, .initial = SC_UNSET,
     .default_note = "all of the data, or 1 if it is generated",
     .meaning = "Batches to run. A short last batch is padded with empty samples."},
    {SC_FIELD(ScWorkload, seed, SC_KEY_INT), .meaning = "Seeds generated IDs and initial weights."},
    {SC_FIELD(ScWorkload, data, SC_KEY_SECTION), .section = &sc_data_section,
     .meaning = "The files that IDs are read from."},
    {SC_FIELD(ScWorkload, tables, SC_KEY_LIST), .section = &sc_table_section, .max = MAX_TABLES,
     .count_offset = offsetof(ScWorkload, table_count), .meaning = "The embedding tables."},
    {SC_FIELD(ScWorkload, features, SC_KEY_LIST), .section = &feature_section, .max = MAX_FEATURES,
     .count_offset = offsetof(ScWorkload, feature_count),
     .meaning = "The lists of IDs that each sample has. A list of features keeps its order; a "
                "mapping is ordered by key, as JAX orders a dict."},
    {TOP_LIMIT(max_ids_per_partition), .initial = 256,
     .meaning = "The most entries that one core may send to another, for stacks without a limit of "
                "their own. `auto` takes it from the data."},
    {TOP_LIMIT(max_unique_ids_per_partition), .initial = 256,
     .meaning = "The same for distinct IDs."},
    {TOP_LIMIT(suggested_coo_buffer_size), .default_note = "none",
     .meaning = "Entries in a device's input buffer, in place of the most that the limits allow. "
                "A batch that needs more is refused, unless `allow_id_dropping` is set."},
    {.name = "stacks",
     .offset = offsetof(ScWorkload, stack_limits),
     .type = SC_KEY_LIST,
     .section = &sc_stack_section,
     .max = MAX_TABLES,
     .count_offset = offsetof(ScWorkload, stack_limit_count),
     .meaning = "Limits for particular stacks. A stack of several tables ignores its tables' own."},
    {SC_FIELD(ScWorkload, limits_file, SC_KEY_PATH), .default_note = "none",
     .meaning = "Limits from `scsim limits --write`, or FDO statistics (.csv, "
                ".npz, or a folder of them). It overrides the workload's other limits, except "
                "those under `stacks` or given with --set."},
    {SC_FIELD(ScWorkload, max_ids_per_chip_per_sample, SC_KEY_LIMIT), .min = 1, .max = INT32_MAX,
     .default_note = "none", .meaning = "If set, a sample with more IDs is refused."},
    {SC_FIELD(ScWorkload, allow_id_dropping, SC_KEY_BOOL),
     .meaning = "Drop the IDs beyond a limit, and count them, instead of refusing the batch."},
    {SC_FIELD(ScWorkload, stacking, SC_KEY_CUSTOM), .read = sc_workload_read_stacking,
     .values = "auto, off, or lists of tables: [[a, b], [c]]", .default_note = "auto",
     .json_schema = "{\"anyOf\": [{\"enum\": [\"auto\", \"off\", false]}, {\"type\": \"array\", "
                    "\"items\": {\"type\": \"array\", \"minItems\": 1}}]}",
     .meaning = "Which tables are looked up as one. A table in no list stands alone."},
    {SC_FIELD(ScWorkload, rotation, SC_KEY_INT), .min = 0, .max = INT32_MAX, .initial = SC_UNSET,
     .default_note = "the SparseCores of one device",
     .meaning = "By how many cores each table of a stack is shifted from the one before."},
    {SC_FIELD(ScWorkload, minibatching, SC_KEY_CHOICE), SC_CHOICES("off", "vocab", "sample"),
     .no_library_choices = 1 << SC_MINIBATCHING_SAMPLE,
     .meaning = "Split a batch that exceeds a limit, by hash buckets of IDs or groups of samples."},
    {SC_FIELD(ScWorkload, max_minibatches, SC_KEY_INT), .min = 1, .max = 4096,
     .flags = SC_KEY_AUTO | SC_KEY_NO_LIBRARY, .initial = SC_AUTO, .default_note = "auto",
     .meaning = "The most groups that `sample` minibatching makes room for."},
    {SC_FIELD(ScWorkload, pipelining, SC_KEY_BOOL),
     .meaning =
         "Overlap the SparseCores with the TensorCore. Lookups then miss the latest update."},
    {SC_FIELD(ScWorkload, gather_operand, SC_KEY_CHOICE), SC_CHOICES("spmem", "hbm"),
     .no_library_choices = 1 << SC_OPERAND_HBM,
     .meaning =
         "Where activations and gradients are staged. `hbm` is slower but needs less SPMEM."},
    {SC_FIELD(ScWorkload, num_serialized_tables, SC_KEY_INT), .min = 0, .max = INT32_MAX,
     .meaning = "How many stacks share the largest one's temporary HBM. This saves memory, but "
                "their launches can no longer overlap."},
    {SC_FIELD(ScWorkload, packed_narrow_rows, SC_KEY_BOOL), .flags = SC_KEY_NO_LIBRARY,
     .meaning = "Store rows narrower than 8 floats without padding."},
    {SC_FIELD(ScWorkload, initialize_tables_on_host, SC_KEY_BOOL), .initial = true,
     .meaning = "Fill the tables on the host and copy them over. It changes the start-up time."},
    {SC_FIELD(ScWorkload, enable_fast_table_initialization, SC_KEY_BOOL),
     .meaning = "Fill the tables on the device, in their final layout. If this and "
                "`initialize_tables_on_host` are both false, a second pass lays them out."},
    {SC_FIELD(ScWorkload, host, SC_KEY_SECTION), .section = &host_section,
     .meaning = "The simulated hosts, which preprocess each batch."},
    {SC_FIELD(ScWorkload, dense, SC_KEY_SECTION), .section = &sc_dense_section,
     .meaning = "The dense part of the model, which runs on the TensorCore."},
    {SC_FIELD(ScWorkload, programs, SC_KEY_PATH), .default_note = "none",
     .meaning = "A folder whose files replace the built-in kernels of the same name."},
    {SC_FIELD(ScWorkload, kernel, SC_KEY_SECTION), .section = &kernel_section,
     .flags = SC_KEY_NO_LIBRARY, .meaning = "Options of the embedding kernels."},
    {SC_FIELD(ScWorkload, checks, SC_KEY_SECTION), .section = &check_section,
     .meaning = "Checks of the tile code as it runs. Each costs cycles."},
    {SC_FIELD(ScWorkload, cycle_budget, SC_KEY_INT), .min = 0, .max = 1e15, .unit = "cycles",
     .meaning = "A launch that runs longer is a fault. 0 stands for 200,000,000."},
    {SC_FIELD(ScWorkload, measured_step_us, SC_KEY_REAL), .min = 0, .max = 1e12, .unit = "us",
     .default_note = "none",
     .meaning = "The step time of your own job. Predictions are then also shown scaled to it."},
    {SC_FIELD(ScWorkload, program, SC_KEY_SECTION), .section = &sc_own_program_section,
     .meaning = "Your own assembly program, instead of tables and features."},
    {0},
};

const ScSection sc_workload_section = {
    .keys = workload_keys, .size = sizeof(ScWorkload), .finish = sc_workload_finish};
