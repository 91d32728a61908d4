#include "sim/run/job/stack.h"

#include "sim/base/message.h"
#include "sim/base/text.h"

/* Both passes have the same shapes. */
static const ScEmbeddingOperation *either_pass(const ScCompiledStack *compiled)
{
    const ScEmbeddingOperation *forward = compiled->passes[SC_PASS_FORWARD];
    return forward != NULL ? forward : compiled->passes[SC_PASS_BACKWARD];
}

static void outline_stack(ScJobOutline *outline, const ScCompiledStack *compiled, GArray *tables)
{
    const ScEmbeddingOperation *operation = either_pass(compiled);
    const ScEmbeddingOperation *forward = compiled->passes[SC_PASS_FORWARD],
                               *backward = compiled->passes[SC_PASS_BACKWARD];
    const int per_device = outline->stacks.cores_per_device,
              devices = outline->stacks.cores / per_device;
    ScStack *stack = &outline->stacks.stacks[outline->stacks.count++];
    *stack = (ScStack){.name = operation->stack,
                       .table_count = MAX(operation->table_count, 1),
                       .width = operation->width,
                       .shard_rows = operation->device_rows / per_device,
                       .rows = operation->device_batch / per_device,
                       .limits = {{operation->max_ids_per_partition, operation->source},
                                  {operation->max_unique_ids_per_partition, operation->source},
                                  {operation->buffer_entries, operation->source}}};
    stack->tables = g_new0(ScStackTable, stack->table_count);
    for (int k = 0; k < stack->table_count; k++) {
        ScTable table = {.name = operation->stack,
                         .vocab = operation->device_rows * devices,
                         .width = operation->width};
        if (operation->table_count > 0)
            table = operation->tables[k];
        table.place = operation->source;
        table.optimizer = (backward != NULL ? backward : forward)->optimizer;
        table.quantization = forward != NULL ? forward->quantization : (ScQuantization){0};
        stack->tables[k].table = (int)tables->len;
        g_array_append_val(tables, table);
    }
    ScWorkload *workload = &outline->workload;
    int64_t batch =
        operation->batch_size > 0 ? operation->batch_size : operation->device_batch * devices;
    workload->batch_size = workload->batch_size > 0 ? MIN(workload->batch_size, batch) : batch;
    if (backward != NULL)
        workload->mode = SC_MODE_TRAIN;
    if (operation->minibatching) {
        workload->minibatching = SC_MINIBATCHING_VOCAB;
        outline->stacks.max_minibatches = SC_BUCKETS;
    }
}

void sc_job_outline_init(ScJobOutline *outline, const ScWorkload *workload,
                         ScCompiledStack *const *stacks, int count)
{
    ScWorkload *made = &outline->workload;
    *made = *workload;
    made->mode = SC_MODE_INFERENCE;
    made->minibatching = SC_MINIBATCHING_OFF;
    made->packed_narrow_rows = false; /* rows are as wide as the job's arrays have them */
    made->batch_size = 0;
    made->kernel.sort_in_forward = false; /* a job's two passes share nothing but their inputs */
    outline->stacks = (ScStacks){.workload = made,
                                 .cores = sc_machine_cores(&made->machine),
                                 .cores_per_device = sc_machine_cores_per_device(&made->machine),
                                 .max_minibatches = 1,
                                 .stacks = g_new(ScStack, count)};
    GArray *tables = g_array_new(false, false, sizeof(ScTable));
    for (int i = 0; i < count; i++)
        outline_stack(outline, stacks[i], tables);
    made->table_count = (int)tables->len;
    made->tables = (ScTable *)g_array_free(tables, false);
    outline->stacks.samples_per_core = made->batch_size / outline->stacks.cores;
}

void sc_job_outline_clear(ScJobOutline *outline)
{
    for (int i = 0; i < outline->stacks.count; i++)
        g_free(outline->stacks.stacks[i].tables);
    g_free(outline->stacks.stacks);
    g_free(outline->workload.tables);
}

static void free_compiled(ScCompiledStack *compiled)
{
    g_clear_pointer(&compiled->plan, sc_plan_free);
    sc_job_outline_clear(&compiled->outline);
    g_free(compiled);
}

ScJobStack *sc_job_stack_new(const ScEmbeddingOperation *operation, int cores)
{
    ScJobStack *stack = g_new(ScJobStack, 1);
    *stack = (ScJobStack){.name = operation->stack,
                          .first_table = operation->table_count > 0 ? operation->tables->name
                                                                    : operation->stack,
                          .compiled = g_ptr_array_new_with_free_func((GDestroyNotify)free_compiled),
                          .needs = g_array_new(false, false, sizeof(ScStackNeed)),
                          .minibatches = 1,
                          .last_steps = {-1, -1}};
    sc_tally_init(&stack->tally, cores);
    return stack;
}

void sc_job_stack_free(ScJobStack *stack)
{
    g_clear_pointer(&stack->device, sc_device_stack_free);
    g_ptr_array_unref(stack->compiled);
    g_array_unref(stack->needs);
    sc_tally_clear(&stack->tally);
    g_free(stack);
}

static bool same_shapes(const ScEmbeddingOperation *a, const ScEmbeddingOperation *b)
{
    return a->device_rows == b->device_rows && a->width == b->width &&
           a->device_batch == b->device_batch &&
           a->max_ids_per_partition == b->max_ids_per_partition &&
           a->max_unique_ids_per_partition == b->max_unique_ids_per_partition &&
           a->buffer_entries == b->buffer_entries && a->row_pointers == b->row_pointers &&
           a->minibatching == b->minibatching;
}

bool sc_operations_equal(const ScEmbeddingOperation *a, const ScEmbeddingOperation *b)
{
    const ScQuantization *p = &a->quantization, *q = &b->quantization;
    return a->pass == b->pass && same_shapes(a, b) && p->num_buckets == q->num_buckets &&
           p->low == q->low && p->high == q->high &&
           sc_optimizers_equal(&a->optimizer, &b->optimizer) &&
           g_strcmp0(a->optimizer.text, b->optimizer.text) == 0;
}

static bool check_shapes(const ScEmbeddingOperation *operation, const ScMachineConfig *machine,
                         GError **error)
{
    const int cores = sc_machine_cores(machine), per_device = sc_machine_cores_per_device(machine);
    const int64_t pointers =
        per_device * (operation->minibatching ? sc_csr_pointers_per_segment(cores) : cores);
    if (operation->device_rows % per_device != 0 || operation->device_batch % per_device != 0)
        sc_bad_input(
            error,
            "a device's %s table rows and %s samples must both divide among its %d SparseCores",
            sc_grouped(operation->device_rows).text, sc_grouped(operation->device_batch).text,
            per_device);
    else if (operation->row_pointers < pointers)
        sc_bad_input(error,
                     "a device has %s row pointers, but %d SparseCores, %d to a device, need %s\n"
                     "  preprocess for the number of devices and SparseCores that is simulated",
                     sc_grouped(operation->row_pointers).text, cores, per_device,
                     sc_grouped(pointers).text);
    else if (sc_optimizer_has_row_slot(&operation->optimizer))
        sc_bad_input(error, "a job's slots have the table's shape, which that of %s has not",
                     sc_optimizer_name(&operation->optimizer));
    else
        return true;
    return false;
}

ScCompiledStack *sc_job_stack_compile(ScJobStack *stack, ScCompiler *compiler,
                                      const ScWorkload *workload,
                                      const ScEmbeddingOperation *operation, GError **error)
{
    if (!check_shapes(operation, &workload->machine, error))
        return NULL;
    ScCompiledStack wanted = {0};
    if (stack->current != NULL && same_shapes(either_pass(stack->current), operation))
        memcpy((void *)wanted.passes, (const void *)stack->current->passes, sizeof wanted.passes);
    wanted.passes[operation->pass] = operation;
    for (guint i = stack->compiled->len; i-- > 0;) {
        ScCompiledStack *known = stack->compiled->pdata[i];
        bool suits = known->accepted;
        for (ScPass pass = 0; pass < SC_PASS_COUNT; pass++)
            suits &= wanted.passes[pass] == NULL || wanted.passes[pass] == known->passes[pass];
        if (suits)
            return known;
    }
    ScCompiledStack *compiled = g_memdup2(&wanted, sizeof wanted);
    sc_job_outline_init(&compiled->outline, workload, &compiled, 1);
    compiled->plan = sc_plan_new(compiler, &compiled->outline.stacks, SC_PLAN_FULL, error);
    if (compiled->plan == NULL) {
        free_compiled(compiled);
        return NULL;
    }
    g_ptr_array_add(stack->compiled, compiled);
    return compiled;
}

void sc_job_stack_place(ScJobStack *stack, ScRunner *runner)
{
    ScRegionShape contents[SC_RESIDENT_COUNT];
    for (ScResident part = 0; part < SC_RESIDENT_COUNT; part++)
        contents[part] = (ScRegionShape){.borrowed = true};
    stack->device = sc_device_stack_new(runner, stack->current->plan, 0, contents, &stack->tally);
}

static void count_batch(ScJobStack *stack, const ScStackBatch *batch, const ScStackNeed *counted)
{
    ScStackNeed need = counted != NULL ? *counted : batch->need;
    need.entries = batch->need.entries;
    need.unique_ids = batch->need.unique_ids;
    g_array_append_val(stack->needs, need);
    stack->minibatches = MAX(stack->minibatches, batch->minibatches);
    sc_tally_batch(&stack->tally, batch);
    /* The buffers do not say which table an ID is for, so take the widest. */
    const ScWorkload *workload = &stack->current->outline.workload;
    int64_t width = 0;
    for (int i = 0; i < workload->table_count; i++)
        width = MAX(width, workload->tables[i].width);
    stack->tally.ids += (double)need.entries;
    stack->tally.id_columns += (double)(need.entries * width);
}

/* A core's part of an array of its device, which has `rows` rows for each core. */
static float *part_of(const ScDeviceStack *device, float *array, int core, int64_t rows)
{
    return array + core % device->stacks->cores_per_device * rows * device->plan->shape.width;
}

bool sc_job_stack_launch(ScJobStack *stack, ScStep *step, ScPassRequest request,
                         const ScStackBatch *batch, const ScEmbeddingLaunch *launch, GError **error)
{
    ScDeviceStack *device = stack->device;
    const ScKernelShape *shape = &device->plan->shape;
    const int cores = device->stacks->cores, per_device = device->stacks->cores_per_device;
    const bool backward = request.pass == SC_PASS_BACKWARD;
    request.minibatches = batch->minibatches;
    if (!backward || stack->current->passes[SC_PASS_FORWARD] == NULL)
        count_batch(stack, batch, launch->need);
    sc_device_load(device, request.batch_slot, batch, true);
    for (int core = 0; core < cores; core++) {
        const ScDeviceArrays *arrays = &launch->devices[core / per_device];
        for (int part = 0; part <= (backward ? shape->slots : 0); part++)
            sc_region_borrow(device->resident[part], core,
                             part_of(device, arrays->resident[part], core, shape->shard_rows));
        if (backward)
            sc_device_write_gradients(device, request.batch_slot, core,
                                      part_of(device, arrays->activations, core, shape->rows));
    }
    if (!sc_device_launch(device, step, &request, error))
        return false;
    for (int core = 0; !backward && core < cores; core++)
        sc_device_read_activations(
            device, request.batch_slot, core,
            part_of(device, launch->devices[core / per_device].activations, core, shape->rows));
    return true;
}

void sc_job_stack_read(const ScJobStack *stack, int index, ScResult *result)
{
    ScStackResult *to = &result->stack_results[index];
    for (guint i = 0; i < stack->needs->len; i++) {
        const ScStackNeed *need = &g_array_index(stack->needs, ScStackNeed, i);
        to->need.max_ids = MAX(to->need.max_ids, need->max_ids);
        to->need.max_unique_ids = MAX(to->need.max_unique_ids, need->max_unique_ids);
        to->need.required_buffer_size =
            MAX(to->need.required_buffer_size, need->required_buffer_size);
        to->need.entries += need->entries;
        to->need.unique_ids += need->unique_ids;
        to->need.dropped_ids += need->dropped_ids;
    }
    to->minibatches = stack->minibatches;
    result->counts.lookups += to->need.entries + to->need.dropped_ids;
    if (to->need.dropped_ids > 0)
        sc_result_warn(result,
                       "the job's preprocessing dropped %s IDs of stack %s; it would drop none "
                       "with max_ids_per_partition = %" G_GINT64_FORMAT
                       ", max_unique_ids_per_partition = %" G_GINT64_FORMAT
                       " and room for %" G_GINT64_FORMAT " entries per SparseCore",
                       sc_grouped(to->need.dropped_ids).text, stack->name, to->need.max_ids,
                       to->need.max_unique_ids, to->need.required_buffer_size);
    if (result->simulated)
        sc_tally_read(&stack->tally, index, result);
}
