/* The regions of a machine: those that its caller asks for, and those on the HBM stack, which stand
 * in for a launch's other buffers. Each launch also tells its regions how it will use them. */
#include <string.h>

#include "sim/machine/stream/row_reference.h"
#include "sim/machine/system/system.h"

typedef enum { STACK_DATA, STACK_PAYLOAD, STACK_REFERENCES, STACK_KINDS } StackKind;

/* The next free addresses, among each core's own regions and among the shared ones. */
typedef struct {
    uint64_t own, shared;
} HbmTop;

struct ScAllocator {
    GPtrArray *regions;             /* that the caller has asked for */
    GPtrArray *stacks[STACK_KINDS]; /* regions for buffers without one */
    HbmTop allocated;
    int chips;
    ScPool pools[]; /* one per chip */
};

ScAllocator *sc_allocator_new(int chips)
{
    ScAllocator *allocator = g_malloc0(sizeof *allocator + (size_t)chips * sizeof(ScPool));
    allocator->chips = chips;
    allocator->regions = g_ptr_array_new_with_free_func((GDestroyNotify)sc_region_free);
    for (int kind = 0; kind < STACK_KINDS; kind++)
        allocator->stacks[kind] = g_ptr_array_new_with_free_func((GDestroyNotify)sc_region_free);
    return allocator;
}

void sc_allocator_free(ScAllocator *allocator)
{
    g_ptr_array_unref(allocator->regions);
    for (int kind = 0; kind < STACK_KINDS; kind++)
        g_ptr_array_unref(allocator->stacks[kind]);
    for (int chip = 0; chip < allocator->chips; chip++)
        sc_pool_clear(&allocator->pools[chip]);
    g_free(allocator);
}

/* Returns the next free address for a region, and starts the one after it on a page. */
static uint64_t place(const ScRegion *region, HbmTop *top)
{
    uint64_t *next = region->shape.shared ? &top->shared : &top->own;
    uint64_t address = *next;
    *next += (region->shape.bytes + 4095) / 4096 * 4096;
    return address;
}

static ScRegion *new_region(const ScMachine *machine, const ScRegionShape *shape)
{
    ScRegion *region = sc_region_new(shape, machine->core_count, machine->allocator->pools,
                                     machine->cores_per_chip, machine->options.timing_only);
    region->cores_per_device = sc_machine_cores_per_device(&machine->config);
    return region;
}

/* Launches share the stack's host memory as they share its addresses. */
static ScRegion *stack_region(ScMachine *machine, StackKind kind, const ScRegionShape *shape,
                              guint *taken)
{
    GPtrArray *stack = machine->allocator->stacks[kind];
    if (taken[kind] == stack->len)
        g_ptr_array_add(stack, new_region(machine, shape));
    ScRegion *region = stack->pdata[taken[kind]++];
    sc_region_reuse(region, shape);
    return region;
}

ScRegion *sc_machine_allocate(ScMachine *machine, const ScRegionShape *shape)
{
    ScRegion *region = new_region(machine, shape);
    region->address = place(region, &machine->allocator->allocated);
    g_ptr_array_add(machine->allocator->regions, region);
    return region;
}

void sc_machine_free_regions(ScMachine *machine)
{
    g_ptr_array_set_size(machine->allocator->regions, 0);
    memset(machine->running.bound, 0, sizeof machine->running.bound);
    machine->allocator->allocated = (HbmTop){0};
}

static ScRegion *references_for(ScMachine *machine, const ScRegion *buffer, guint *taken)
{
    uint64_t row_bytes = buffer->referenced->shape.record_bytes;
    ScRegionShape shape = {.bytes = (buffer->shape.bytes / row_bytes + 1) * sizeof(ScRowReference),
                           .record_bytes =
                               buffer->shape.record_bytes / row_bytes * sizeof(ScRowReference),
                           .payload = true};
    ScRegion *references = stack_region(machine, STACK_REFERENCES, &shape, taken);
    sc_region_clear(references);
    references->locked = buffer->locked;
    return references;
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

static void note_use(ScMachine *machine, uint32_t buffer, const Destinations *destinations)
{
    const ScRunningLaunch *running = &machine->running;
    ScRegion *const *given = running->launch->regions;
    ScRegion *region = running->bound[buffer];
    bool by_several =
        running->has_background_jobs
            ? destinations->written[buffer]
            : running->runs_ahead && machine->threads.count > 1 && destinations->sent_to[buffer];
    region->locked = by_several && !region->shape.borrowed;
    region->scratch = (given == NULL || given[buffer] == NULL) && destinations->written[buffer];
    region->references = NULL;
}

static void note_uses(ScMachine *machine, guint *taken)
{
    const ScProgram *program = machine->running.launch->program;
    Destinations destinations = find_destinations(program);
    for (uint32_t i = 0; i < program->buffer_count; i++)
        if (machine->running.bound[i] != NULL)
            note_use(machine, i, &destinations);
    bool holds_references[SC_MAX_BUFFERS] = {false};
    sc_row_flow_plan(machine, destinations.written, holds_references);
    for (uint32_t i = 0; i < program->buffer_count; i++) {
        if (holds_references[i]) {
            ScRegion *region = machine->running.bound[i];
            region->referenced = machine->running.referenced_table;
            region->references = references_for(machine, region, taken);
        }
    }
}

/* A core's shared SPMEM is reached by streams alone, so it is kept as a region too. */
static ScRegion *unnamed_region(ScMachine *machine, const ScBuffer *buffer, guint *taken)
{
    ScRegionShape shape = sc_buffer_shape(buffer);
    if (buffer->space == SC_SPACE_SPMEM)
        shape = (ScRegionShape){buffer->bytes * (uint64_t)machine->config.tiles,
                                .payload = shape.payload};
    return stack_region(machine, shape.payload ? STACK_PAYLOAD : STACK_DATA, &shape, taken);
}

ScRegionShape sc_buffer_shape(const ScBuffer *buffer)
{
    return (ScRegionShape){buffer->bytes, buffer->record_bytes,
                           .payload = (buffer->flags & SC_BUFFER_PAYLOAD) != 0,
                           .shared = (buffer->flags & SC_BUFFER_SHARED) != 0};
}

void sc_machine_bind(ScMachine *machine)
{
    const ScLaunch *launch = machine->running.launch;
    guint taken[STACK_KINDS] = {0};
    bool afresh = launch->own_layout && machine->config.cache.bytes == 0;
    HbmTop top = afresh ? (HbmTop){0} : machine->allocator->allocated;
    memset(machine->running.bound, 0, sizeof machine->running.bound);
    for (uint32_t i = 0; i < launch->program->buffer_count; i++) {
        const ScBuffer *buffer = &launch->program->buffers[i];
        if (buffer->space != SC_SPACE_HBM && (buffer->flags & SC_BUFFER_SHARED) == 0)
            continue;
        ScRegion *region = launch->regions != NULL ? launch->regions[i] : NULL;
        bool keeps_address = region != NULL && !afresh;
        if (region == NULL)
            region = unnamed_region(machine, buffer, taken);
        if (buffer->space == SC_SPACE_HBM)
            region->launch_address = keeps_address ? region->address : place(region, &top);
        machine->running.bound[i] = region;
    }
    note_uses(machine, taken);
}
