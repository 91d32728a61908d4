#include "sim/run/program/load.h"

#include "isa/backend/backend.h"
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

enum { MACHINE_CONSTANTS = SC_TARGET_COUNT + SC_ISSUE_CONSTANTS };

static ScIssueModel issue_model(const ScTileConfig *tile)
{
    const ScLatencies *latency = &tile->latency;
    return (ScIssueModel){tile->scalar_slots,
                          tile->vector_slots,
                          tile->transcendental_cycles,
                          {0, latency->scalar, latency->scalar_multiply, latency->scalar_divide,
                           latency->load, latency->vector, latency->vector_float,
                           latency->transcendental, latency->cross_lane, latency->branch}};
}

/* The machine's constants, and then the workload's. */
static ScConstant *list_constants(const ScWorkload *workload)
{
    const ScOwnProgram *own = &workload->program;
    ScConstant *constants = g_new(ScConstant, MACHINE_CONSTANTS + own->constant_count);
    for (ScTarget target = 0; target < SC_TARGET_COUNT; target++)
        constants[target] =
            sc_integer_constant(sc_target_name(target), target_value(&workload->machine, target));
    const ScIssueModel model = issue_model(&workload->machine.tile);
    sc_issue_constants(&model, constants + SC_TARGET_COUNT);
    for (int i = 0; i < own->constant_count; i++)
        constants[MACHINE_CONSTANTS + i] = own->constants[i].value;
    return constants;
}

static ScProgram *assemble(const ScWorkload *workload, const char *text, gssize length,
                           GPtrArray *warnings, GError **error)
{
    const ScOwnProgram *own = &workload->program;
    g_autoptr(ScAssembly) assembly =
        sc_assembly_parse(own->path, text, length, sc_resolve_file, NULL, error);
    if (assembly == NULL)
        return NULL;
    for (int i = 0; i < own->constant_count; i++) {
        const ScOwnConstant *constant = &own->constants[i];
        if (!sc_assembly_mentions(assembly, constant->name) &&
            !sc_is_backend_switch(constant->name))
            g_ptr_array_add(warnings, g_strdup_printf("%s: %s does not use the constant %s",
                                                      constant->place, own->path, constant->name));
    }
    g_autofree ScConstant *constants = list_constants(workload);
    return sc_assemble(assembly, constants, MACHINE_CONSTANTS + own->constant_count, error);
}

ScProgram *sc_own_program_assemble(const ScWorkload *workload, const char *text,
                                   GPtrArray *warnings, GError **error)
{
    return assemble(workload, text, -1, warnings, error);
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
    return assemble(workload, data, (gssize)length, warnings, error);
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

/* In HBM, each of a device's cores has its own copy of a buffer that is not shared. */
static uint64_t bytes_taken(const ScBuffer *buffer, const ScMachineConfig *machine)
{
    bool copied = buffer->space == SC_SPACE_HBM && (buffer->flags & SC_BUFFER_SHARED) == 0;
    return buffer->bytes * (copied ? sc_machine_cores_per_device(machine) : 1);
}

static bool overflow(const ScProgram *program, const ScMachineConfig *machine, ScSpace space,
                     uint64_t bytes, uint64_t capacity, GError **error)
{
    static const char *const memories[] = {"TileSpmem", "the sequencer's SMEM",
                                           "one device's HBM, after XLA's reserve"};
    const ScBuffer *largest = NULL;
    for (uint32_t i = 0; i < program->buffer_count; i++) {
        const ScBuffer *buffer = &program->buffers[i];
        if (buffer->space == space &&
            (largest == NULL || bytes_taken(buffer, machine) > bytes_taken(largest, machine)))
            largest = buffer;
    }
    g_assert(largest != NULL);
    g_set_error(
        error, SC_ERROR, space == SC_SPACE_HBM ? SC_STATUS_HBM_OVERFLOW : SC_STATUS_SPMEM_OVERFLOW,
        "Fixed size allocations (%s B) do not fit in %s (%s B)\n"
        "  the largest buffer is %s, with %s B (%s:%u); %s B must go",
        sc_grouped((int64_t)bytes).text, memories[space], sc_grouped((int64_t)capacity).text,
        largest->name, sc_grouped((int64_t)bytes_taken(largest, machine)).text,
        largest->source.file, largest->source.line, sc_grouped((int64_t)(bytes - capacity)).text);
    return false;
}

static bool check_room(const ScProgram *program, const ScMachineConfig *machine, GError **error)
{
    uint64_t needs[] = {program->spmem_bytes, program->smem_bytes, 0};
    for (uint32_t i = 0; i < program->buffer_count; i++)
        if (program->buffers[i].space == SC_SPACE_HBM)
            needs[SC_SPACE_HBM] +=
                MIN(bytes_taken(&program->buffers[i], machine), SC_MAX_BUFFER_BYTES);
    const uint64_t capacities[] = {(uint64_t)machine->spmem_bytes, (uint64_t)machine->smem_bytes,
                                   sc_hbm_usable_bytes(&machine->hbm) /
                                       (uint64_t)machine->devices_per_chip};
    for (ScSpace space = SC_SPACE_SPMEM; space <= SC_SPACE_HBM; space++)
        if (needs[space] > capacities[space])
            return overflow(program, machine, space, needs[space], capacities[space], error);
    return true;
}

bool sc_own_program_fits(const ScProgram *program, const ScWorkload *workload, GError **error)
{
    return check_target(program, workload, error) && check_room(program, &workload->machine, error);
}

typedef enum { FITS, OVERFLOWS, INVALID } Fit;

static Fit try_constant(const ScWorkload *workload, const ScAssembly *assembly, int index,
                        int64_t value)
{
    g_autofree ScConstant *constants = list_constants(workload);
    constants[MACHINE_CONSTANTS + index].integer = value;
    g_autoptr(ScProgram) declared = sc_assemble_declarations(
        assembly, constants, MACHINE_CONSTANTS + workload->program.constant_count, NULL);
    if (declared == NULL)
        return INVALID;
    return check_room(declared, &workload->machine, NULL) ? FITS : OVERFLOWS;
}

/* 0 if no value fits, or if it is not a lack of room that stops the constant from growing. */
static int64_t largest_value(const ScWorkload *workload, const ScAssembly *assembly, int index)
{
    int64_t fits = workload->program.constants[index].value.integer, fails = 0;
    for (; fits > 0 && try_constant(workload, assembly, index, fits) != FITS; fits /= 2)
        fails = fits;
    while (fits > 0 && fails == 0 && fits < SC_MAX_BUFFER_BYTES)
        *(try_constant(workload, assembly, index, 2 * fits) == FITS ? &fits : &fails) = 2 * fits;
    if (fits <= 0 || fails == 0)
        return 0;
    while (fails - fits > 1) {
        int64_t middle = fits + (fails - fits) / 2;
        *(try_constant(workload, assembly, index, middle) == FITS ? &fits : &fails) = middle;
    }
    return try_constant(workload, assembly, index, fails) == OVERFLOWS ? fits : 0;
}

GArray *sc_own_program_largest_constants(const ScWorkload *workload)
{
    const ScOwnProgram *own = &workload->program;
    GArray *found = g_array_new(false, false, sizeof(ScLargestConstant));
    g_autoptr(ScAssembly) assembly =
        own->constant_count > 0 ? sc_assembly_load(own->path, NULL) : NULL;
    for (int i = 0; assembly != NULL && i < own->constant_count; i++) {
        ScLargestConstant largest = {own->constants[i].name, 0};
        if (!own->constants[i].value.is_float)
            largest.value = largest_value(workload, assembly, i);
        if (largest.value > 0)
            g_array_append_val(found, largest);
    }
    return found;
}
