#include <string.h>
#include <xxhash.h>

#include "sim/base/message.h"
#include "sim/base/text.h"
#include "sim/explore/probe/bench.h"

enum { RECORD_INDICES = 64 };

/* Indices and rows are pure functions of their place, so that neither takes host memory. */
typedef struct {
    const ScGatherProbe *probe;
    int64_t core_indices;
} Inputs;

static int32_t index_at(const ScGatherProbe *probe, int64_t position)
{
    uint64_t bits = XXH3_64bits(&position, sizeof position);
    if ((double)(uint32_t)bits < probe->hot_fraction * 0x1p32)
        return 0;
    return (int32_t)((bits >> 32) * (uint64_t)probe->table_rows >> 32);
}

static void fill_indices(const void *data, int core, uint64_t record, void *out)
{
    const Inputs *inputs = data;
    int64_t first = core * inputs->core_indices + (int64_t)record * RECORD_INDICES;
    for (int i = 0; i < RECORD_INDICES; i++)
        ((int32_t *)out)[i] = index_at(inputs->probe, first + i);
}

/* The table's words count up from 0. */
static void fill_row(const void *data, int core G_GNUC_UNUSED, uint64_t row, void *out)
{
    uint64_t words = (uint64_t)((const Inputs *)data)->probe->row_bytes / 4;
    for (uint64_t i = 0; i < words; i++)
        ((uint32_t *)out)[i] = (uint32_t)(row * words + i);
}

static bool verify(const Inputs *inputs, const ScRegion *output, GError **error)
{
    uint64_t bytes = (uint64_t)inputs->probe->row_bytes;
    g_autofree void *found = g_malloc(bytes), *expected = g_malloc(bytes);
    for (int64_t i = 0; i < inputs->probe->indices; i++) {
        int32_t row = index_at(inputs->probe, i);
        fill_row(inputs, 0, (uint64_t)row, expected);
        sc_region_read(output, (int)(i / inputs->core_indices),
                       (uint64_t)(i % inputs->core_indices) * bytes, found, bytes);
        if (memcmp(found, expected, bytes) != 0)
            return sc_fail(error, SC_STATUS_MISMATCH,
                           "row %s of the output is not row %d of the table", sc_grouped(i).text,
                           row);
    }
    return true;
}

static const ScProgram *assemble(ScBench *bench, const ScGatherProbe *probe, int64_t window,
                                 GError **error)
{
    const ScConstant constants[] = {
        sc_integer_constant("TABLE_ROWS", probe->table_rows),
        sc_integer_constant("ROW_BYTES", probe->row_bytes),
        sc_integer_constant("INDICES", probe->indices),
        sc_integer_constant("WINDOW", window),
        sc_integer_constant("STREAMS", probe->streams),
    };
    return sc_bench_assemble(bench, "gather.s", constants, G_N_ELEMENTS(constants), error);
}

static void advise_on_window(ScBench *bench, const ScGatherProbe *probe, GError *overflow)
{
    int64_t fits = 0, too_large = probe->window;
    while (too_large - fits > 1) {
        int64_t middle = (fits + too_large) / 2;
        *(assemble(bench, probe, middle, NULL) != NULL ? &fits : &too_large) = middle;
    }
    g_autofree char *advice =
        fits > 0 ? g_strdup_printf("the largest window that fits is %s", sc_grouped(fits).text)
                 : g_strdup("no window fits: use shorter rows or fewer streams");
    g_autofree char *message = overflow->message;
    overflow->message =
        g_strdup_printf("%s\n  a tile holds %s windows of %s rows of %s B\n  %s", message,
                        sc_grouped(2 * probe->streams).text, sc_grouped(probe->window).text,
                        sc_grouped(probe->row_bytes).text, advice);
}

static bool run(ScBench *bench, const ScProgram *program, const ScGatherProbe *probe,
                GError **error)
{
    uint64_t index_bytes = sc_bench_buffer_bytes(program, "indices");
    Inputs inputs = {probe, (int64_t)index_bytes / 4};
    uint64_t record_bytes = RECORD_INDICES * sizeof(int32_t);
    ScRegionShape table = {.bytes = sc_bench_buffer_bytes(program, "table"),
                           .record_bytes = (uint64_t)probe->row_bytes,
                           .payload = true,
                           .shared = true,
                           .fill = fill_row,
                           .fill_data = &inputs};
    ScRegionShape indices = {.bytes = (index_bytes / record_bytes + 1) * record_bytes,
                             .record_bytes = record_bytes,
                             .fill = fill_indices,
                             .fill_data = &inputs};
    ScRegionShape output = {.bytes = sc_bench_buffer_bytes(program, "output"), .payload = true};
    ScBinding bindings[4] = {{"table", sc_machine_allocate(bench->machine, &table)}};
    bindings[1] = (ScBinding){"indices", sc_machine_allocate(bench->machine, &indices)};
    bindings[2] = (ScBinding){"output", sc_machine_allocate(bench->machine, &output)};
    return sc_bench_launch(bench, program, bindings, error) &&
           (!probe->verify || verify(&inputs, bindings[2].region, error));
}

bool sc_probe_gather(const ScMachineConfig *machine, const ScGatherProbe *probe, ScKernelCost *cost,
                     GError **error)
{
    if (machine->sparsecores_per_chip == 0)
        return sc_bad_input(error,
                            "%s has no tiles to run the gather kernel on\n  for its memory alone: "
                            "scsim probe hbm --machine %s --pattern gather",
                            machine->preset, machine->preset);
    double bytes = (double)(probe->table_rows + probe->indices) * (double)probe->row_bytes +
                   (double)probe->indices * 4;
    if (!sc_probe_check_capacity(&machine->hbm, bytes, "the table, indices and output", error))
        return false;

    g_auto(ScBench) bench = {0};
    sc_bench_init(&bench, machine, probe->verify);
    GError *cause = NULL;
    const ScProgram *program = assemble(&bench, probe, probe->window, &cause);
    if (program == NULL) {
        if (sc_status_of(cause) == SC_STATUS_SPMEM_OVERFLOW)
            advise_on_window(&bench, probe, cause);
        g_propagate_error(error, cause);
        return false;
    }
    if (!run(&bench, program, probe, error))
        return false;
    *cost = sc_bench_cost(&bench);
    return true;
}
