/* Gives a launch's HBM and shared buffers their regions, and tells each region how it will be used.
 */
#include <string.h>

#include "sim/machine/state.h"

enum { MIN_RELAYED_ROW_BYTES = 4 * sizeof(ScRowName) };

ScRegion *sc_machine_new_region(const ScMachine *machine, const ScRegionShape *shape)
{
    ScRegion *region = sc_region_new(shape, machine->core_count, machine->pools,
                                     machine->cores_per_chip, machine->options.timing_only);
    region->cores_per_device = sc_machine_cores_per_device(&machine->config);
    return region;
}

/* Launches share the stack's host memory as they share its addresses. */
static ScRegion *stack_region(ScMachine *machine, ScStackKind kind, const ScRegionShape *shape,
                              guint *taken)
{
    GPtrArray *stack = machine->stacks[kind];
    if (taken[kind] == stack->len)
        g_ptr_array_add(stack, sc_machine_new_region(machine, shape));
    ScRegion *region = stack->pdata[taken[kind]++];
    sc_region_reuse(region, shape);
    return region;
}

static ScBufferUse use_of(const ScMachine *machine, uint32_t buffer)
{
    const ScBufferUse *uses = machine->launch->uses;
    return uses != NULL && sc_machine_runs_ahead(machine) && !machine->options.timing_only
               ? uses[buffer]
               : SC_USE_ANY;
}

static ScRegion *names_for(ScMachine *machine, const ScRegion *relay, guint *taken)
{
    uint64_t row_bytes = machine->relayed->shape.record_bytes;
    ScRegionShape shape = {.bytes = relay->shape.bytes / row_bytes * sizeof(ScRowName),
                           .record_bytes =
                               relay->shape.record_bytes / row_bytes * sizeof(ScRowName)};
    return stack_region(machine, SC_STACK_NAMES, &shape, taken);
}

static bool is_sent_to(const ScProgram *program, uint32_t buffer)
{
    for (uint32_t i = 0; i < program->length; i++)
        if (program->code[i].opcode == SC_OP_SEND && program->code[i].operands[0].buffer == buffer)
            return true;
    return false;
}

static void note_use(ScMachine *machine, uint32_t buffer, guint *taken)
{
    ScRegion *region = machine->bound[buffer];
    ScBufferUse use = use_of(machine, buffer);
    region->locked = sc_machine_runs_ahead(machine) && machine->thread_count > 1 &&
                     is_sent_to(machine->launch->program, buffer);
    region->read_once = use == SC_USE_READ_ONCE && region->paged && !region->locked;
    region->names = NULL;
    if (use == SC_USE_ROW_REFERENCES && machine->relayed != NULL) {
        region->names = names_for(machine, region, taken);
        region->names->locked = region->locked;
    }
}

/* A core's shared SPMEM is reached by streams alone, so it is kept as a region too. */
static ScRegion *unnamed_region(ScMachine *machine, const ScBuffer *buffer, guint *taken,
                                ScHbmTop *top)
{
    ScRegionShape shape = sc_buffer_shape(buffer);
    if (buffer->space == SC_SPACE_SPMEM)
        shape = (ScRegionShape){buffer->bytes * (uint64_t)machine->config.tiles,
                                .payload = shape.payload};
    ScRegion *region =
        stack_region(machine, shape.payload ? SC_STACK_PAYLOAD : SC_STACK_DATA, &shape, taken);
    if (buffer->space == SC_SPACE_HBM)
        sc_region_place(region, top);
    return region;
}

ScRegionShape sc_buffer_shape(const ScBuffer *buffer)
{
    return (ScRegionShape){buffer->bytes, buffer->record_bytes,
                           .payload = (buffer->flags & SC_BUFFER_PAYLOAD) != 0,
                           .shared = (buffer->flags & SC_BUFFER_SHARED) != 0};
}

void sc_machine_bind(ScMachine *machine)
{
    const ScLaunch *launch = machine->launch;
    guint taken[SC_STACK_KINDS] = {0};
    ScHbmTop top = machine->allocated;
    memset(machine->bound, 0, sizeof machine->bound);
    machine->relayed = NULL;
    for (uint32_t i = 0; i < launch->program->buffer_count; i++) {
        const ScBuffer *buffer = &launch->program->buffers[i];
        if (buffer->space != SC_SPACE_HBM && (buffer->flags & SC_BUFFER_SHARED) == 0)
            continue;
        ScRegion *region = launch->regions != NULL ? launch->regions[i] : NULL;
        if (region == NULL)
            region = unnamed_region(machine, buffer, taken, &top);
        machine->bound[i] = region;
        if (use_of(machine, i) == SC_USE_REFERENCED_TABLE &&
            region->shape.record_bytes >= MIN_RELAYED_ROW_BYTES)
            machine->relayed = region;
    }
    for (uint32_t i = 0; i < launch->program->buffer_count; i++)
        if (machine->bound[i] != NULL)
            note_use(machine, i, taken);
}
