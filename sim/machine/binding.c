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

/* How the program's streams write each buffer. */
typedef struct {
    bool written[SC_MAX_BUFFERS], sent_to[SC_MAX_BUFFERS];
} Destinations;

static Destinations find_destinations(const ScProgram *program)
{
    Destinations found = {0};
    for (const ScInstruction *at = program->code; at < program->code + program->length; at++) {
        if (sc_op_info(at->opcode)->group == SC_GROUP_STREAM) {
            found.written[at->operands[0].buffer] = true;
            found.sent_to[at->operands[0].buffer] |= at->opcode == SC_OP_SEND;
        }
    }
    return found;
}

static void note_use(ScMachine *machine, uint32_t buffer, const Destinations *destinations,
                     guint *taken)
{
    ScRegion *const *given = machine->launch->regions;
    ScRegion *region = machine->bound[buffer];
    ScBufferUse use = use_of(machine, buffer);
    region->locked = sc_machine_runs_ahead(machine) && machine->thread_count > 1 &&
                     destinations->sent_to[buffer];
    region->scratch = (given == NULL || given[buffer] == NULL) && destinations->written[buffer];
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
    Destinations destinations = find_destinations(launch->program);
    for (uint32_t i = 0; i < launch->program->buffer_count; i++)
        if (machine->bound[i] != NULL)
            note_use(machine, i, &destinations, taken);
}
