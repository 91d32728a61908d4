#include "sim/run/device.h"

static ScMachine *machine_of(const ScDeviceStack *device)
{
    return sc_runner_machine(device->runner);
}

/* For each of the stack's tables, where it ends in the shard, and its width without padding. */
static void write_table_shapes(ScDeviceStack *device)
{
    typedef struct {
        int32_t end_row;
        float width;
    } TableShape;
    const ScStack *stack = device->plan->stack;
    const int count = stack->table_count, cores = device->stacks->cores;
    g_autofree TableShape *shapes = g_new(TableShape, count);
    for (int k = 0; k < count; k++) {
        int64_t end = k + 1 < count ? stack->tables[k + 1].offset / cores : stack->shard_rows;
        shapes[k] = (TableShape){
            (int32_t)end, (float)device->stacks->workload->tables[stack->tables[k].table].width};
    }
    /* Streams read whole granules. */
    ScRegionShape shape = {.bytes = sc_pad_to(count * (int64_t)sizeof *shapes, 32)};
    ScRegion *region = sc_machine_allocate(machine_of(device), &shape);
    for (int core = 0; core < cores; core++)
        if (sc_machine_holds_core(machine_of(device), core))
            sc_region_write(region, core, 0, shapes, count * sizeof *shapes);
    device->resident[SC_RESIDENT_TABLE_SHAPES] = region;
}

static void allocate_residents(ScDeviceStack *device, const ScRegionShape *contents)
{
    for (ScResident part = 0; part < SC_RESIDENT_TABLE_SHAPES; part++) {
        ScRegionShape shape = contents[part];
        shape.record_bytes = sc_resident_row_bytes(&device->plan->shape, part);
        shape.bytes = shape.record_bytes * device->plan->shape.shard_rows;
        shape.payload = true;
        if (shape.bytes > 0)
            device->resident[part] = sc_machine_allocate(machine_of(device), &shape);
    }
    write_table_shapes(device);
}

/* Large enough for both passes and for the host, whatever a user's programs declare. */
static ScRegion *allocate_for_batch(const ScDeviceStack *device, const ScBuffer *buffer)
{
    const ScStackPlan *plan = device->plan;
    ScRegionShape shape = {.record_bytes = buffer->record_bytes,
                           .payload = buffer->flags & SC_BUFFER_PAYLOAD};
    int known = sc_batch_buffer_named(buffer->name);
    if (known >= 0)
        shape.bytes = sc_batch_buffer_bytes(&plan->shape, device->stacks->cores, known);
    for (ScPass pass = 0; pass < SC_PASS_COUNT; pass++) {
        const ScProgram *program = plan->passes[pass].program;
        int index = program != NULL ? sc_program_find_buffer(program, buffer->name) : -1;
        if (index >= 0)
            shape.bytes = MAX(shape.bytes, program->buffers[index].bytes);
    }
    if (shape.record_bytes > 0)
        shape.bytes = sc_pad_to((int64_t)shape.bytes, (int64_t)shape.record_bytes);
    return sc_machine_allocate(machine_of(device), &shape);
}

static void bind_buffers(const ScDeviceStack *device, ScBatchSlot *slot)
{
    const ScStackPlan *plan = device->plan;
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (ScPass pass = 0; pass < SC_PASS_COUNT && plan->passes[pass].program != NULL; pass++) {
        const ScProgram *program = plan->passes[pass].program;
        slot->bindings[pass] = g_new0(ScRegion *, program->buffer_count);
        for (uint32_t i = 0; i < program->buffer_count; i++) {
            const ScBuffer *buffer = &program->buffers[i];
            if (!(buffer->flags & SC_BUFFER_EXTERNAL))
                continue;
            int resident = sc_resident_named(buffer->name),
                named = sc_batch_buffer_named(buffer->name);
            ScRegion *region = resident >= 0 ? device->resident[resident] : NULL;
            if (region == NULL)
                region = g_hash_table_lookup(by_name, buffer->name);
            if (region == NULL)
                region = allocate_for_batch(device, buffer);
            g_hash_table_insert(by_name, (char *)buffer->name, region);
            slot->bindings[pass][i] = region;
            if (named >= 0)
                slot->named[named] = region;
        }
    }
}

ScDeviceStack *sc_device_stack_new(ScRunner *runner, const ScPlan *plan, int stack,
                                   const ScRegionShape *contents, ScTally *tally)
{
    ScDeviceStack *device = g_new(ScDeviceStack, 1);
    *device = (ScDeviceStack){runner, plan->stacks, &plan->stack_plans[stack], .tally = tally};
    allocate_residents(device, contents);
    for (int slot = 0; slot < sc_plan_batches_in_flight(plan->stacks->workload); slot++)
        bind_buffers(device, &device->batch_slots[slot]);
    return device;
}

void sc_device_stack_free(ScDeviceStack *device)
{
    for (int slot = 0; slot < SC_MAX_BATCH_SLOTS; slot++)
        for (ScPass pass = 0; pass < SC_PASS_COUNT; pass++)
            g_free(device->batch_slots[slot].bindings[pass]);
    g_free(device);
}

/* A user's program need not declare a buffer that it has no use for. */
static void write_words(ScRegion *region, int core, int64_t first, const void *words, int64_t count)
{
    if (region != NULL && count > 0)
        sc_region_write(region, core, first * 4, words, count * 4);
}

typedef struct {
    ScRegion *const *to;
    const ScStackBatch *batch;
    int cores;
    bool keep;
} Transfer;

static void load_core(void *data, int core)
{
    const Transfer *transfer = data;
    ScCoreBuffers *buffers = &transfer->batch->cores[core];
    g_auto(ScCsrArrays) csr =
        sc_csr_arrays_new(buffers, transfer->cores, transfer->batch->minibatches);
    if (!transfer->keep)
        sc_core_buffers_clear(buffers);
    ScRegion *const *to = transfer->to;
    write_words(to[SC_BUFFER_ROW_POINTERS], core, SC_LEADING_ZERO_POINTERS, csr.row_pointers,
                csr.pointer_count);
    write_words(to[SC_BUFFER_EMBEDDING_IDS], core, 0, csr.ids, csr.length);
    write_words(to[SC_BUFFER_SAMPLE_IDS], core, 0, csr.samples, csr.length);
    write_words(to[SC_BUFFER_GAINS], core, 0, csr.gains, csr.length);
}

void sc_device_load(ScDeviceStack *device, int batch_slot, const ScStackBatch *batch, bool keep)
{
    Transfer transfer = {device->batch_slots[batch_slot].named, batch, device->stacks->cores, keep};
    sc_machine_for_each_core(machine_of(device), load_core, &transfer);
}

/* The sequencer's r1 to r15, as docs/kernels.md gives them. */
static void set_arguments(const ScPassRequest *request, int64_t step, int64_t *arguments)
{
    static const int value_registers[SC_STEP_VALUES] = {2, 3, 12, 13, 14, 15};
    int64_t registers[1 + SC_TASK_ARGUMENTS] = {[1] = request->minibatches, [4] = step};
    for (int i = 0; i < SC_STEP_VALUES; i++) {
        uint32_t bits = 0;
        memcpy(&bits, &request->step_values[i], sizeof bits);
        registers[value_registers[i]] = bits;
    }
    memcpy(arguments, &registers[1], SC_TASK_ARGUMENTS * sizeof *arguments);
}

static uint64_t rows_moved(const ScDeviceStack *device, ScResident part)
{
    const ScRegion *region = device->resident[part];
    if (region == NULL)
        return 0;
    return (sc_region_read_bytes(region) + sc_region_written_bytes(region)) /
           sc_resident_row_bytes(&device->plan->shape, part);
}

bool sc_device_launch(ScDeviceStack *device, ScStep *step, const ScPassRequest *request,
                      GError **error)
{
    const ScPass pass = request->pass;
    g_autofree char *name = g_strconcat(sc_pass_name(pass), " ", device->plan->stack->name, NULL);
    ScLaunch launch = {.name = name,
                       .program = device->plan->passes[pass].program,
                       .regions = device->batch_slots[request->batch_slot].bindings[pass],
                       .round_name = "minibatch",
                       .own_layout = true};
    set_arguments(request, step->number, launch.arguments);
    uint64_t before[SC_RESIDENT_TABLE_SHAPES];
    for (ScResident part = 0; part < SC_RESIDENT_TABLE_SHAPES; part++)
        before[part] = rows_moved(device, part);
    const ScLaunchRole role = {pass, request->stack, request->prepared_early,
                               &device->tally->passes[pass]};
    if (!sc_runner_launch(device->runner, step, &launch, role, error))
        return false;
    for (ScResident part = 0; part < SC_RESIDENT_TABLE_SHAPES; part++)
        device->tally->rows_moved[part] += rows_moved(device, part) - before[part];
    return true;
}

static int64_t activation_floats(const ScDeviceStack *device)
{
    return device->plan->shape.rows * device->plan->shape.width;
}

void sc_device_read_activations(const ScDeviceStack *device, int batch_slot, int core, float *rows)
{
    const ScRegion *region = device->batch_slots[batch_slot].named[SC_BUFFER_ACTIVATIONS];
    /* A user's kernel may have no such buffer, and a timing-only run has nothing in it. */
    if (region != NULL && !sc_runner_is_timing_only(device->runner))
        sc_region_read(region, core, 0, rows, activation_floats(device) * sizeof *rows);
    else
        memset(rows, 0, activation_floats(device) * sizeof *rows);
}

void sc_device_write_gradients(const ScDeviceStack *device, int batch_slot, int core,
                               const float *rows)
{
    write_words(device->batch_slots[batch_slot].named[SC_BUFFER_GRADIENTS], core, 0, rows,
                activation_floats(device));
}
