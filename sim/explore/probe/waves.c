#include <math.h>

#include "sim/base/status.h"
#include "sim/explore/probe/bench.h"
#include "sim/input/random.h"

enum { RECORD_WORDS = 256 };

/* The Box-Muller transform gives two values from each pair of uniform ones. */
static void fill_normal(const void *data G_GNUC_UNUSED, int core, uint64_t record, void *out)
{
    uint64_t state = record << 8 | (uint64_t)core;
    state = sc_random_next(&state);
    for (float *value = out; value < (float *)out + RECORD_WORDS; value += 2) {
        uint64_t bits = sc_random_next(&state);
        double radius = sqrt(-2 * log(ldexp((double)(bits >> 32) + 1, -32)));
        double angle = ldexp((double)(uint32_t)bits, -32) * 2 * G_PI;
        value[0] = (float)(radius * cos(angle));
        value[1] = (float)(radius * sin(angle));
    }
}

static bool check_probe(const ScMachineConfig *machine, const ScWavesProbe *probe, GError **error)
{
    const char *problem = NULL;
    if (machine->sparsecores_per_chip == 0)
        problem = "this probe runs tile code, so it needs a TPU preset";
    else if (probe->words % probe->copies != 0)
        problem = "--words must be a multiple of --copies";
    else if (probe->passes > 0 && probe->words % (4 * machine->lanes) != 0)
        problem = "with --passes, --words must be a multiple of 4 times the machine's lanes";
    if (problem != NULL) {
        g_set_error_literal(error, SC_ERROR, SC_STATUS_BAD_INPUT, problem);
        return false;
    }
    double rows = (double)(probe->waves * machine->sparsecores_per_chip * machine->tiles);
    return sc_probe_check_capacity(&machine->hbm, rows * 4 * (double)probe->words, "the rows",
                                   error);
}

bool sc_probe_waves(const ScMachineConfig *machine, const ScWavesProbe *probe, ScKernelCost *cost,
                    GError **error)
{
    if (!check_probe(machine, probe, error))
        return false;
    g_auto(ScBench) bench = {0};
    sc_bench_init(&bench, machine, true);
    const ScConstant constants[] = {
        sc_integer_constant("WAVES", probe->waves),
        sc_integer_constant("WORDS", probe->words),
        sc_integer_constant("COPIES", probe->copies),
        sc_integer_constant("PIPELINED", probe->pipelined),
        sc_integer_constant("PASSES", probe->passes),
        sc_integer_constant("STEP", probe->step),
    };
    const ScProgram *program =
        sc_bench_assemble(&bench, "waves.s", constants, G_N_ELEMENTS(constants), error);
    if (program == NULL)
        return false;
    uint64_t record_bytes = RECORD_WORDS * sizeof(float);
    ScRegionShape rows = {.bytes = (sc_bench_buffer_bytes(program, "rows") / record_bytes + 1) *
                                   record_bytes,
                          .record_bytes = record_bytes,
                          .fill = probe->passes > 0 ? fill_normal : NULL};
    const ScBinding bindings[2] = {{"rows", sc_machine_allocate(bench.machine, &rows)}};
    if (!sc_bench_launch(&bench, program, bindings, error))
        return false;
    *cost = sc_bench_cost(&bench);
    return true;
}
