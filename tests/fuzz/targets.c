#include "tests/fuzz/targets.h"

#include <archive.h>
#include <archive_entry.h>
#include <isa-l/crc.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "isa/assemble.h"
#include "isa/disassemble.h"
#include "isa/tile_code.h"
#include "isa/validate.h"
#include "sim/host/stacks.h"
#include "sim/input/draft/draft.h"
#include "sim/input/npy_stream.h"
#include "sim/input/source.h"

enum { MAX_BATCHES = 64, DRAFT_EVERY = 5 /* as a draft is slow */, MAX_GENERATED_IDS = 1 << 16 };

static const ScConstant machine_constants[] = {
    {.name = "LANES", .integer = 8},
    {.name = "TILES", .integer = 16},
    {.name = "CORES", .integer = 4},
    {.name = "CORES_PER_CHIP", .integer = 4},
    {.name = "SPMEM_BYTES", .integer = 1 << 19},
};

/* A valid program's disassembly assembles to the same tile code. */
static void check_program(const ScProgram *program)
{
    g_autoptr(GError) error = NULL;
    sc_program_validate(program, &error);
    g_assert_no_error(error);
    g_autofree char *listing = sc_disassemble(program);
    if (strlen(listing) > SC_MAX_SOURCE_BYTES / 8)
        return;
    g_autoptr(ScAssembly) assembly = sc_assembly_parse("again.s", listing, -1, NULL, NULL, &error);
    g_autoptr(ScProgram) again = assembly != NULL ? sc_assemble(assembly, NULL, 0, &error) : NULL;
    g_assert_no_error(error);
    g_autoptr(GBytes) code = sc_tile_code_encode(program);
    g_autoptr(GBytes) code_again = sc_tile_code_encode(again);
    g_assert_true(g_bytes_equal(code, code_again));
}

void fuzz_assembler(const char *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ScAssembly) assembly =
        sc_assembly_parse("fuzz.s", data, (gssize)size, NULL, NULL, &error);
    int count = G_N_ELEMENTS(machine_constants);
    g_autoptr(ScProgram) program =
        assembly != NULL ? sc_assemble(assembly, machine_constants, count, &error) : NULL;
    g_assert_true((program == NULL) == (error != NULL));
    if (program == NULL)
        return;
    check_program(program);
    g_autoptr(ScProgram) declared =
        sc_assemble_declarations(assembly, machine_constants, count, &error);
    g_assert_no_error(error);
    g_assert_cmpuint(declared->buffer_count, ==, program->buffer_count);
    g_assert_cmpuint(declared->spmem_bytes, ==, program->spmem_bytes);
}

void fuzz_tile_code(const char *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ScProgram) program = sc_tile_code_decode("fuzz.sct", data, size, &error);
    g_assert_true((program == NULL) == (error != NULL));
    if (program != NULL)
        check_program(program);
}

static void check_batch(const ScWorkload *workload, const ScBatch *batch)
{
    g_assert_true(batch->real_samples > 0 && batch->real_samples <= batch->samples);
    for (int i = 0; i < batch->feature_count; i++) {
        const ScFeatureBatch *feature = &batch->features[i];
        int64_t vocab = workload->tables[workload->features[i].table].vocab;
        int64_t rows = batch->samples * sc_rows_per_sample(&workload->features[i].input);
        for (int64_t row = 0; row < rows; row++)
            g_assert_cmpuint(feature->offsets[row], <=, feature->offsets[row + 1]);
        for (uint32_t j = 0; j < feature->offsets[rows]; j++)
            g_assert_true(feature->ids[j] >= 0 && feature->ids[j] < vocab &&
                          (feature->weights == NULL || isfinite(feature->weights[j])));
    }
}

static void read_batches(const ScWorkload *workload, int count)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ScSource) source = sc_source_open(workload, &error);
    g_assert_true((source == NULL) == (error != NULL));
    for (; source != NULL && count > 0; count--) {
        g_autoptr(ScBatch) batch = sc_source_next(source, &error);
        if (batch == NULL)
            break;
        check_batch(workload, batch);
        g_assert_true(sc_source_progress(source) <= 1);
    }
}

static ScWorkload *parse_workload(const char *text, gssize length, const char *const *settings,
                                  GError **error)
{
    g_autoptr(ScWorkloadFile) document = sc_workload_file_parse(text, length, "fuzz.yaml", error);
    return document != NULL ? sc_workload_new(document, settings, error) : NULL;
}

/* A fuzzed workload may name any file, so only one that names none is read from. */
static bool is_small_and_generated(const ScWorkload *workload)
{
    double ids = 0;
    for (int i = 0; i < workload->feature_count; i++)
        ids += (double)workload->batch_size *
               ((double)sc_rows_per_sample(&workload->features[i].input) +
                workload->features[i].input.generate.ids_per_sample);
    return workload->inputs->len == 0 && workload->data.paths == NULL && ids < MAX_GENERATED_IDS;
}

/* What follows a NUL is a --set. */
void fuzz_workload(const char *data, size_t size)
{
    size_t length = strnlen(data, size);
    g_autofree char *setting =
        length < size ? g_strndup(data + length + 1, size - length - 1) : NULL;
    const char *settings[] = {setting, NULL};
    g_autoptr(GError) error = NULL;
    g_autoptr(ScWorkload) workload = parse_workload(data, (gssize)length, settings, &error);
    g_assert_true((workload == NULL) == (error != NULL));
    if (workload != NULL && is_small_and_generated(workload))
        read_batches(workload, 2);
}

/* Statistics are known by their file's name, so this one leaves fuzz-fdo.csv in the present folder.
 */
void fuzz_fdo(const char *data, size_t size)
{
    static const char text[] = "{machine: v5p, batch_size: 4, limits_file: fuzz-fdo.csv, "
                               "tables: [{name: t, vocab: 9, width: 8}], "
                               "features: [{name: f, table: t, generate: uniform}]}";
    g_autoptr(GError) error = NULL;
    unlink("fuzz-fdo.csv");
    g_file_set_contents_full("fuzz-fdo.csv", data, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0644,
                             &error);
    g_assert_no_error(error);
    static ScWorkload *workload;
    if (workload == NULL)
        workload = parse_workload(text, -1, NULL, &error);
    g_assert_no_error(error);
    g_autoptr(ScStacks) stacks = sc_stacks_new(workload, &error);
    g_assert_true((stacks == NULL) == (error != NULL));
}

/* Loading a workload takes longer than reading a small file, so each is loaded once. */
static void read_by_hand_written(char *path, size_t choice)
{
    static const char *const keys[][2] = {
        {"", ", weights: items_weights, out_of_range: mod"},
        {", group_by: 1", ", column: 2, out_of_range: drop, padding_id: 0"},
        {", list_separator: ' '", ", column: 2-, ids: hex, out_of_range: mod, rehash: true"},
        {", header: true, skip_lines: 1, separator: '::'", ", column: 1, ids: text"},
        {", shuffle: true, raw_type: int32",
         ", combiner: none, max_sequence_length: 2, long_sequences: keep_last, out_of_range: drop"},
        {", raw_type: bytes, null_words: x", ", ids: text, suffix_separator: '-'"},
        {", samples_per_record: 5, encoding: latin1", ""},
        {"", ", column: indices, weights: values"},
        {"", ", ids: text"},
    };
    static ScWorkload *workloads[G_N_ELEMENTS(keys)];
    size_t i = choice % G_N_ELEMENTS(keys);
    if (workloads[i] == NULL) {
        g_autofree char *text = g_strdup_printf("{machine: v5p, batch_size: 4, data: {path: d%s}, "
                                                "tables: [{name: t, vocab: 300, width: 8}], "
                                                "features: [{name: items, table: t%s}]}",
                                                keys[i][0], keys[i][1]);
        g_autoptr(GError) error = NULL;
        workloads[i] = parse_workload(text, -1, NULL, &error);
        g_assert_no_error(error);
    }
    workloads[i]->data.paths[0] = path;
    read_batches(workloads[i], MAX_BATCHES);
}

static void read_by_draft(const char *path)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;
    const char *paths[] = {path, NULL};
    g_autofree char *draft = sc_draft_workload(&(ScDraftRequest){.paths = paths}, warnings, &error);
    g_assert_true((draft == NULL) == (error != NULL));
    if (draft == NULL)
        return;
    g_autoptr(ScWorkload) workload = parse_workload(draft, -1, NULL, &error);
    g_assert_no_error(error);
    read_batches(workload, workload->data.paths != NULL ? MAX_BATCHES : 1);
}

static void read_file(const void *data, size_t size)
{
    int descriptor = memfd_create("fuzz", 0);
    g_assert_cmpint(write(descriptor, data, size), ==, (ssize_t)size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", descriptor);
    if (size % DRAFT_EVERY == 0)
        read_by_draft(path);
    read_by_hand_written(path, size);
    sc_array_free(sc_npy_load(path, size % 2 ? SC_NPY_F32 : SC_NPY_I32, NULL));
    close(descriptor);
}

void fuzz_text(const char *data, size_t size)
{
    read_file(data, size);
}

/* JSON lines and libsvm: the same reader, from other seeds. */
void fuzz_fields(const char *data, size_t size)
{
    read_file(data, size);
}

static void add_member(struct archive *zip, const char *name, const char *data, size_t size)
{
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, (la_int64_t)size);
    archive_write_header(zip, entry);
    archive_write_data(zip, data, size);
    archive_entry_free(entry);
}

/* A zip's checksums would stop most mutations, so an input that holds several npy files, such as a
 * stored npz, is also cut apart at them and zipped afresh. */
void fuzz_arrays(const char *data, size_t size)
{
    static const char *const names[] = {"items.npy", "items_offsets.npy", "items_weights.npy",
                                        "b.npy",     "b_lengths.npy",     "c.npy"};
    read_file(data, size);

    size_t capacity = size + 4096, used = 0, magic = strlen(SC_NPY_MAGIC);
    g_autofree char *npz = g_malloc(capacity);
    struct archive *zip = archive_write_new();
    archive_write_set_format_zip(zip);
    archive_write_zip_set_compression_store(zip);
    archive_write_open_memory(zip, npz, capacity, &used);
    const char *end = data + size, *start = memmem(data, size, SC_NPY_MAGIC, magic);
    size_t count = 0;
    while (start != NULL && count < G_N_ELEMENTS(names)) {
        const char *next = memmem(start + 1, (size_t)(end - start - 1), SC_NPY_MAGIC, magic);
        add_member(zip, names[count++], start, (size_t)((next != NULL ? next : end) - start));
        start = next;
    }
    archive_write_free(zip);
    if (count > 1)
        read_file(npz, used);
}

static void append_with_checksum(GByteArray *file, const void *data, size_t size)
{
    uint32_t crc = ~crc32_iscsi((unsigned char *)data, (int)size, UINT32_MAX);
    uint32_t masked = GUINT32_TO_LE((crc >> 15 | crc << 17) + 0xa282ead8U);
    g_byte_array_append(file, data, (guint)size);
    g_byte_array_append(file, (const guint8 *)&masked, sizeof masked);
}

/* Likewise the input is framed here, as one record between each two "\xff\xff\n"; but a file that
 * is framed already is read as it is. */
void fuzz_tfrecord(const char *data, size_t size)
{
    if (size > 0 && data[0] != '\n') {
        read_file(data, size);
        return;
    }
    g_autoptr(GByteArray) file = g_byte_array_sized_new(1);
    for (const char *start = data, *end = data + size; start < end;) {
        const char *mark = memmem(start, (size_t)(end - start), "\xff\xff\n", 3);
        size_t length = (size_t)((mark != NULL ? mark : end) - start);
        uint64_t stored_length = GUINT64_TO_LE(length);
        append_with_checksum(file, &stored_length, sizeof stored_length);
        append_with_checksum(file, start, length);
        start = mark != NULL ? mark + 2 : end;
    }
    read_file(file->data, file->len);
}
