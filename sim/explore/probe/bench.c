#include "sim/explore/probe/bench.h"

#include <gio/gio.h>

#include "sim/base/message.h"
#include "sim/base/text.h"

void sc_bench_init(ScBench *bench, const ScMachineConfig *config, bool values)
{
    bench->config = *config;
    bench->config.chips = 1;
    /* These kernels end by themselves, however long they run. */
    ScMachineOptions options = {.threads = 1, .timing_only = !values, .cycle_budget = 1ULL << 44};
    bench->machine = sc_machine_new(&bench->config, &options);
    bench->programs = g_ptr_array_new_with_free_func((GDestroyNotify)sc_program_free);
}

void sc_bench_clear(ScBench *bench)
{
    g_clear_pointer(&bench->machine, sc_machine_free);
    g_clear_pointer(&bench->programs, g_ptr_array_unref);
}

static ScAssembly *parse_kernel(const char *file, GError **error)
{
    g_autofree char *resource = g_strconcat("/scsim/probe/", file, NULL);
    g_autoptr(GBytes) text = g_resources_lookup_data(resource, 0, error);
    if (text == NULL)
        return NULL;
    return sc_assembly_parse(file, g_bytes_get_data(text, NULL), -1, NULL, NULL, error);
}

static bool check_spmem(const ScBench *bench, const ScAssembly *source, const GArray *constants,
                        GError **error)
{
    g_autoptr(ScProgram) declared = sc_assemble_declarations(
        source, &g_array_index(constants, ScConstant, 0), (int)constants->len, error);
    if (declared == NULL)
        return false;
    if (declared->spmem_bytes <= (uint64_t)bench->config.spmem_bytes)
        return true;
    return sc_fail(error, SC_STATUS_SPMEM_OVERFLOW,
                   "Fixed size allocations (%s B) do not fit in TileSpmem (%s B)",
                   sc_grouped((int64_t)declared->spmem_bytes).text,
                   sc_grouped(bench->config.spmem_bytes).text);
}

const ScProgram *sc_bench_assemble(ScBench *bench, const char *file, const ScConstant *constants,
                                   int constant_count, GError **error)
{
    const ScConstant predefined[] = {
        sc_integer_constant("LANES", bench->config.lanes),
        sc_integer_constant("TILES", bench->config.tiles),
        sc_integer_constant("CORES", bench->config.sparsecores_per_chip),
        sc_integer_constant("SPMEM_BYTES", bench->config.spmem_bytes),
    };
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(ScConstant));
    g_array_append_vals(all, predefined, G_N_ELEMENTS(predefined));
    g_array_append_vals(all, constants, (guint)constant_count);
    g_autoptr(ScAssembly) source = parse_kernel(file, error);
    if (source == NULL || !check_spmem(bench, source, all, error))
        return NULL;
    ScProgram *program =
        sc_assemble(source, &g_array_index(all, ScConstant, 0), (int)all->len, error);
    if (program != NULL)
        g_ptr_array_add(bench->programs, program);
    return program;
}

uint64_t sc_bench_buffer_bytes(const ScProgram *program, const char *name)
{
    return program->buffers[sc_program_find_buffer(program, name)].bytes;
}

bool sc_bench_launch(ScBench *bench, const ScProgram *program, const ScBinding *bindings,
                     GError **error)
{
    g_autofree ScRegion **regions = g_new0(ScRegion *, program->buffer_count);
    for (; bindings->buffer != NULL; bindings++)
        regions[sc_program_find_buffer(program, bindings->buffer)] = bindings->region;
    ScPicos start = sc_machine_now(bench->machine) + sc_picos(bench->config.launch_us * 1e-6);
    sc_machine_idle_until(bench->machine, start, SC_CAUSE_LAUNCH);
    ScLaunch launch = {.name = "probe", .program = program, .regions = regions};
    return sc_machine_run(bench->machine, &launch, error);
}

ScKernelCost sc_bench_cost(const ScBench *bench)
{
    ScChipCounters counters = sc_machine_chip_counters(bench->machine, 0);
    return (ScKernelCost){sc_seconds(sc_machine_now(bench->machine)), counters.hbm_read_bytes,
                          counters.hbm_write_bytes};
}

bool sc_probe_check_capacity(const ScHbmConfig *hbm, double bytes, const char *what, GError **error)
{
    double capacity = hbm->capacity_gib * (1 << 30);
    if (bytes <= capacity)
        return true;
    return sc_fail(error, SC_STATUS_HBM_OVERFLOW, "%s would take %s, and HBM holds %s", what,
                   sc_bytes_text(bytes).text, sc_bytes_text(capacity).text);
}
