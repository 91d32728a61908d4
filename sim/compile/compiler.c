#include "sim/compile/compiler.h"

#include <xxhash.h>

#include "config/schema.h"
#include "isa/assemble.h"
#include "sim/compile/builtin_programs.h"

enum { MAX_CONSTANTS = 64, MAX_REMEMBERED = 1 << 14 };

struct ScCompiler {
    GHashTable *sources;            /* from the names of their files to Source */
    GHashTable *footprints;         /* from sc_compiler_key to ScFootprint */
    GPtrArray *optimizer_constants; /* the optimizer's keys, in upper case */
};

typedef struct {
    ScAssembly *assembly;
    bool shard_is_no_matter; /* to a footprint, so stacks that differ only there can share one */
} Source;

typedef struct {
    const ScAssembly *source;
    ScConstant constants[MAX_CONSTANTS];
    int count;
} Job;

/* Where includes are looked for. */
typedef struct {
    const char *folder; /* `programs:`, or NULL */
    const ScOptimizer *optimizer;
} Search;

/* g_bytes_hash goes byte by byte, which shows in a sweep. */
static guint hash_key(const void *key)
{
    gsize size = 0;
    const void *data = g_bytes_get_data((GBytes *)key, &size);
    return (guint)XXH3_64bits(data, size);
}

static void free_source(void *data)
{
    Source *source = data;
    sc_assembly_free(source->assembly);
    g_free(source);
}

ScCompiler *sc_compiler_new(void)
{
    ScCompiler *compiler = g_new(ScCompiler, 1);
    compiler->sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_source);
    compiler->footprints =
        g_hash_table_new_full(hash_key, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free);
    compiler->optimizer_constants = g_ptr_array_new_with_free_func(g_free);
    for (const ScKey *key = sc_optimizer_section.keys; key->name != NULL; key++)
        g_ptr_array_add(compiler->optimizer_constants, g_ascii_strup(key->name, -1));
    return compiler;
}

void sc_compiler_free(ScCompiler *compiler)
{
    g_hash_table_unref(compiler->sources);
    g_hash_table_unref(compiler->footprints);
    g_ptr_array_unref(compiler->optimizer_constants);
    g_free(compiler);
}

/* The user's folder comes first, then the built-in programs, then files beside the one that asks.
 */
static GBytes *resolve(void *data, const char *name, const char *from, char **path, GError **error)
{
    const Search *search = data;
    const ScOptimizer *optimizer = search->optimizer;
    g_autofree char *routine = g_strconcat(sc_optimizer_name(optimizer), ".s", NULL);
    if (strcmp(name, "optimizer.s") == 0) {
        if (optimizer->program != NULL) {
            *path = g_strdup(optimizer->program);
            return optimizer->text != NULL ? g_bytes_new(optimizer->text, strlen(optimizer->text))
                                           : sc_read_program_file(*path, error);
        }
        name = routine;
    }
    g_autofree char *own = search->folder ? g_build_filename(search->folder, name, NULL) : NULL;
    if (own != NULL && g_file_test(own, G_FILE_TEST_EXISTS)) {
        *path = g_steal_pointer(&own);
        return sc_read_program_file(*path, error);
    }
    GBytes *built_in = sc_builtin_program(name);
    if (built_in == NULL)
        return sc_resolve_file(NULL, name, from, path, error);
    *path = g_strdup(name);
    return built_in;
}

static ScAssembly *parse(Search *search, const char *name, GError **error)
{
    if (search->folder != NULL && !g_file_test(search->folder, G_FILE_TEST_IS_DIR)) {
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "programs: %s is not a folder\n  name the folder that holds your own "
                    "forward.s, backward.s or the files that they include",
                    search->folder);
        return NULL;
    }
    g_autofree char *path = NULL;
    g_autoptr(GBytes) text = resolve(search, name, ".", &path, error);
    if (text == NULL)
        return NULL;
    gsize length = 0;
    const char *data = g_bytes_get_data(text, &length);
    return sc_assembly_parse(path, length > 0 ? data : "", (gssize)length, resolve, search, error);
}

static bool is_resident(const char *buffer)
{
    return sc_resident_named(buffer) >= 0;
}

static const Source *find_source(ScCompiler *compiler, const ScBuild *build, GError **error)
{
    const ScOptimizer *optimizer = &build->shape.optimizer;
    Search search = {build->workload->programs, optimizer};
    const char *name = build->pass == SC_PASS_FORWARD ? "forward.s" : "backward.s";
    g_autofree char *key =
        g_strjoin("\n", name, sc_optimizer_name(optimizer), search.folder ? search.folder : "",
                  optimizer->program, optimizer->text, NULL);
    Source *source = g_hash_table_lookup(compiler->sources, key);
    if (source != NULL)
        return source;
    ScAssembly *assembly = parse(&search, name, error);
    if (assembly == NULL)
        return NULL;
    source = g_new(Source, 1);
    *source = (Source){assembly, sc_assembly_sizes_only(assembly, "SHARD_ROWS", is_resident)};
    g_hash_table_insert(compiler->sources, g_steal_pointer(&key), source);
    return source;
}

static void define(Job *job, const char *name, int64_t value)
{
    g_assert(job->count < MAX_CONSTANTS);
    job->constants[job->count++] = sc_integer_constant(name, value);
}

static void define_float(Job *job, const char *name, double value)
{
    g_assert(job->count < MAX_CONSTANTS);
    job->constants[job->count++] = sc_float_constant(name, value);
}

static void define_workload(Job *job, const ScWorkload *workload)
{
    define(job, "LANES", workload->machine.lanes);
    define(job, "TILES", workload->machine.tiles);
    define(job, "CORES", sc_machine_cores(&workload->machine));
    define(job, "CORES_PER_CHIP", workload->machine.sparsecores_per_chip);
    define(job, "SPMEM_BYTES", workload->machine.spmem_bytes);
    define(job, "MINIBATCHING", workload->minibatching);
    define(job, "OPERAND_IN_HBM", workload->gather_operand == SC_OPERAND_HBM);
    define(job, "TRAINING", workload->mode == SC_MODE_TRAIN);
    define(job, "LONG_RUN_CHUNK", workload->kernel.long_run_chunk);
    define(job, "SORT_IN_FORWARD", workload->kernel.sort_in_forward);
    define(job, "WORK_STEALING", workload->kernel.work_stealing);
    define(job, "BOUNDS_CHECK", workload->kernel.bounds_check);
}

static void define_shape(Job *job, const ScKernelShape *shape)
{
    define(job, "MAX_IDS", shape->max_ids);
    define(job, "MAX_UNIQUE", shape->max_unique_ids);
    define(job, "BUFFER_ENTRIES", shape->buffer_entries);
    define(job, "MAX_MINIBATCHES", shape->max_minibatches);
    define(job, "ROWS", shape->rows);
    define(job, "SHARD_ROWS", shape->shard_rows);
    define(job, "WIDTH", shape->width);
    define(job, "ROW_BYTES", shape->row_bytes);
    define(job, "DTYPE", shape->dtype);
    define(job, "STAGE_ROWS", shape->stage_rows);
    define(job, "TABLES", shape->tables);
    define(job, "SLOTS", shape->slots);
    define(job, "ROW_SLOT", shape->row_slot);
    define(job, "QUANT_BUCKETS", shape->quantization.num_buckets);
    define_float(job, "QUANT_LOW", shape->quantization.low);
    define_float(job, "QUANT_HIGH", shape->quantization.high);
}

static void define_optimizer(Job *job, const ScCompiler *compiler, const ScOptimizer *optimizer)
{
    for (guint i = 0; i < compiler->optimizer_constants->len; i++) {
        const ScKey *key = &sc_optimizer_section.keys[i];
        const char *name = compiler->optimizer_constants->pdata[i];
        if (key->type == SC_KEY_REAL)
            define_float(job, name, G_STRUCT_MEMBER(double, optimizer, key->offset));
        else if (key->type == SC_KEY_BOOL)
            define(job, name, G_STRUCT_MEMBER(bool, optimizer, key->offset));
    }
}

static bool prepare(ScCompiler *compiler, const ScBuild *build, bool for_footprint, Job *job,
                    GError **error)
{
    const Source *source = find_source(compiler, build, error);
    if (source == NULL)
        return false;
    ScKernelShape shape = build->shape;
    if (for_footprint && source->shard_is_no_matter)
        shape.shard_rows = 1;
    job->source = source->assembly;
    job->count = 0;
    define_workload(job, build->workload);
    define_shape(job, &shape);
    define_optimizer(job, compiler, &shape.optimizer);
    return true;
}

static GBytes *key_of(const Job *job)
{
    uint64_t words[MAX_CONSTANTS + 1] = {(uintptr_t)job->source};
    for (int i = 0; i < job->count; i++) {
        const ScConstant *constant = &job->constants[i];
        memcpy(&words[i + 1], constant->is_float ? (void *)&constant->real : &constant->integer,
               sizeof *words);
    }
    return g_bytes_new(words, (job->count + 1) * sizeof *words);
}

GBytes *sc_compiler_key(ScCompiler *compiler, const ScBuild *build, GError **error)
{
    Job job;
    return prepare(compiler, build, false, &job, error) ? key_of(&job) : NULL;
}

static ScProgram *assemble(const Job *job, const ScBuild *build, bool declarations_only,
                           GError **error)
{
    g_autoptr(GError) mistake = NULL;
    ScProgram *program = (declarations_only ? sc_assemble_declarations : sc_assemble)(
        job->source, job->constants, job->count, &mistake);
    if (program == NULL && build->workload->programs != NULL)
        g_set_error(error, mistake->domain, mistake->code,
                    "%s\n  files that `programs` lacks are this version's; if yours began as "
                    "another's, copy all of that version's kernels beside them",
                    mistake->message);
    else if (program == NULL)
        g_propagate_error(error, g_steal_pointer(&mistake));
    return program;
}

ScProgram *sc_compiler_declare(ScCompiler *compiler, const ScBuild *build, GError **error)
{
    Job job;
    if (!prepare(compiler, build, false, &job, error))
        return NULL;
    return assemble(&job, build, true, error);
}

ScProgram *sc_compiler_assemble(ScCompiler *compiler, const ScBuild *build, GError **error)
{
    Job job;
    if (!prepare(compiler, build, false, &job, error))
        return NULL;
    return assemble(&job, build, false, error);
}

static ScFootprint add_up(const ScProgram *program)
{
    ScFootprint sum = {.spmem_bytes = program->spmem_bytes, .smem_bytes = program->smem_bytes};
    for (uint32_t i = 0; i < program->buffer_count; i++) {
        const ScBuffer *buffer = &program->buffers[i];
        if (buffer->space == SC_SPACE_SPMEM && strcmp(buffer->name, "operand") == 0)
            sum.operand_bytes = buffer->bytes;
        if (buffer->space != SC_SPACE_HBM)
            continue;
        if (!(buffer->flags & SC_BUFFER_EXTERNAL))
            sum.stack_bytes += buffer->bytes;
        else if (sc_resident_named(buffer->name) < 0 && sc_batch_buffer_named(buffer->name) < 0)
            sum.kept_bytes += buffer->bytes;
    }
    return sum;
}

bool sc_compiler_measure(ScCompiler *compiler, const ScBuild *build, ScFootprint *footprint,
                         GError **error)
{
    Job job;
    if (!prepare(compiler, build, true, &job, error))
        return false;
    g_autoptr(GBytes) key = key_of(&job);
    const ScFootprint *known = g_hash_table_lookup(compiler->footprints, key);
    if (known != NULL) {
        *footprint = *known;
        return true;
    }
    g_autoptr(ScProgram) program = assemble(&job, build, true, error);
    if (program == NULL)
        return false;
    *footprint = add_up(program);
    if (g_hash_table_size(compiler->footprints) == MAX_REMEMBERED)
        g_hash_table_remove_all(compiler->footprints);
    g_hash_table_insert(compiler->footprints, g_steal_pointer(&key),
                        g_memdup2(footprint, sizeof *footprint));
    return true;
}

ScBuild sc_build_without_limits(ScBuild build)
{
    build.shape.max_ids = build.shape.max_unique_ids = build.shape.buffer_entries = 0;
    return build;
}

uint64_t *sc_compiler_limit_bytes(ScCompiler *compiler, const ScBuild *build,
                                  const ScProgram *program, GError **error)
{
    ScBuild unlimited = sc_build_without_limits(*build);
    g_autoptr(ScProgram) fixed = sc_compiler_declare(compiler, &unlimited, error);
    if (fixed == NULL)
        return NULL;
    uint64_t *bytes = g_new(uint64_t, program->buffer_count + 1);
    for (uint32_t i = 0; i < program->buffer_count; i++) {
        int index = sc_program_find_buffer(fixed, program->buffers[i].name);
        bytes[i] = program->buffers[i].bytes;
        bytes[i] -= index < 0 ? 0 : MIN(bytes[i], fixed->buffers[index].bytes);
    }
    return bytes;
}
