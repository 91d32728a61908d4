#include "sim/run/program/load.h"

#include "isa/tile_code.h"
#include "sim/base/status.h"
#include "sim/base/text.h"

static int64_t target_value(const ScMachineConfig *machine, ScTarget target)
{
    const int64_t values[SC_TARGET_COUNT] = {machine->lanes, machine->tiles,
                                             sc_machine_cores(machine),
                                             machine->sparsecores_per_chip, machine->spmem_bytes};
    return values[target];
}

static ScProgram *assemble(const ScWorkload *workload, const ScAssembly *assembly,
                           GPtrArray *warnings, GError **error)
{
    const ScOwnProgram *own = &workload->program;
    int count = own->constant_count + SC_TARGET_COUNT;
    g_autofree ScConstant *constants = g_new(ScConstant, count);
    for (ScTarget target = 0; target < SC_TARGET_COUNT; target++)
        constants[target] =
            sc_integer_constant(sc_target_name(target), target_value(&workload->machine, target));
    for (int i = 0; i < own->constant_count; i++) {
        const ScOwnConstant *constant = &own->constants[i];
        constants[SC_TARGET_COUNT + i] = constant->value;
        if (!sc_assembly_mentions(assembly, constant->name))
            g_ptr_array_add(warnings, g_strdup_printf("%s: %s does not use the constant %s",
                                                      constant->place, own->path, constant->name));
    }
    return sc_assemble(assembly, constants, count, error);
}

ScProgram *sc_own_program_load(const ScWorkload *workload, GPtrArray *warnings, GError **error)
{
    const ScOwnProgram *own = &workload->program;
    g_autoptr(GBytes) bytes = sc_read_program_file(own->path, error);
    if (bytes == NULL)
        return NULL;
    gsize length;
    const char *data = g_bytes_get_data(bytes, &length);
    if (sc_is_tile_code(data, length)) {
        if (own->constant_count == 0)
            return sc_tile_code_decode(own->path, data, length, error);
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "%s: %s is already assembled, so the constant %s cannot change it",
                    own->constants[0].place, own->path, own->constants[0].name);
        return NULL;
    }
    g_autoptr(ScAssembly) assembly =
        sc_assembly_parse(own->path, data, (gssize)length, sc_resolve_file, NULL, error);
    if (assembly == NULL)
        return NULL;
    return assemble(workload, assembly, warnings, error);
}

static bool check_target(const ScProgram *program, const ScWorkload *workload, GError **error)
{
    for (ScTarget target = 0; target < SC_TARGET_COUNT; target++) {
        int64_t value = target_value(&workload->machine, target);
        if (program->target[target] == 0 || program->target[target] == value)
            continue;
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "%s was assembled for %s = %s, but this machine has %s\n"
                    "  run it on the machine that it was made for, or assemble its source again",
                    workload->program.path, sc_target_name(target),
                    sc_grouped(program->target[target]).text, sc_grouped(value).text);
        return false;
    }
    return true;
}

static bool overflow(const ScProgram *program, ScSpace space, uint64_t bytes, uint64_t capacity,
                     GError **error)
{
    static const char *const memories[] = {"TileSpmem", "the sequencer's SMEM",
                                           "one core's share of HBM"};
    const ScBuffer *largest = NULL;
    for (uint32_t i = 0; i < program->buffer_count; i++) {
        const ScBuffer *buffer = &program->buffers[i];
        if (buffer->space == space && (largest == NULL || buffer->bytes > largest->bytes))
            largest = buffer;
    }
    g_assert(largest != NULL);
    g_set_error(
        error, SC_ERROR, space == SC_SPACE_HBM ? SC_STATUS_HBM_OVERFLOW : SC_STATUS_SPMEM_OVERFLOW,
        "Fixed size allocations (%s B) do not fit in %s (%s B)\n"
        "  the largest buffer is %s, with %s B (%s:%u); %s B must go",
        sc_grouped((int64_t)bytes).text, memories[space], sc_grouped((int64_t)capacity).text,
        largest->name, sc_grouped((int64_t)largest->bytes).text, largest->source.file,
        largest->source.line, sc_grouped((int64_t)(bytes - capacity)).text);
    return false;
}

bool sc_own_program_fits(const ScProgram *program, const ScWorkload *workload, GError **error)
{
    const ScMachineConfig *machine = &workload->machine;
    uint64_t needs[] = {program->spmem_bytes, program->smem_bytes, 0};
    for (uint32_t i = 0; i < program->buffer_count; i++)
        if (program->buffers[i].space == SC_SPACE_HBM)
            needs[SC_SPACE_HBM] += program->buffers[i].bytes;
    const uint64_t capacities[] = {(uint64_t)machine->spmem_bytes, (uint64_t)machine->smem_bytes,
                                   (uint64_t)(machine->hbm.capacity_gib * (1 << 30)) /
                                       (uint64_t)machine->sparsecores_per_chip};
    if (!check_target(program, workload, error))
        return false;
    for (ScSpace space = SC_SPACE_SPMEM; space <= SC_SPACE_HBM; space++)
        if (needs[space] > capacities[space])
            return overflow(program, space, needs[space], capacities[space], error);
    return true;
}
