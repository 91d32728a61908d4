#include "sim/compile/plan.h"

#include "sim/compile/compiler.h"
#include "sim/compile/dense_memory.h"

static int pass_count(const ScWorkload *workload)
{
    return workload->mode == SC_MODE_TRAIN ? 2 : 1;
}

int sc_plan_batches_in_flight(const ScWorkload *workload)
{
    return workload->pipelining ? 2 : 1;
}

/* The most that any pass takes of each thing; `passes`, unless NULL, gets each one's HBM stack. */
static bool measure(ScCompiler *compiler, ScBuild build, ScFootprint *most, ScPassPlan *passes,
                    GError **error)
{
    *most = (ScFootprint){0};
    for (int pass = 0; pass < pass_count(build.workload); pass++) {
        ScFootprint one;
        build.pass = pass;
        if (!sc_compiler_measure(compiler, &build, &one, error))
            return false;
        most->spmem_bytes = MAX(most->spmem_bytes, one.spmem_bytes);
        most->operand_bytes = MAX(most->operand_bytes, one.operand_bytes);
        most->smem_bytes = MAX(most->smem_bytes, one.smem_bytes);
        most->stack_bytes = MAX(most->stack_bytes, one.stack_bytes);
        most->kept_bytes = MAX(most->kept_bytes, one.kept_bytes);
        if (passes != NULL)
            passes[pass].hbm_stack_bytes = one.stack_bytes;
    }
    return true;
}

/* The operand is to blame when it leaves no room for any limit at all. */
static ScStatus judge_spmem(const ScWorkload *workload, const ScStackPlan *plan)
{
    const ScSpmemUse *use = &plan->spmem;
    bool operand_decides = use->fixed_bytes - use->operand_bytes <= use->capacity_bytes ||
                           use->operand_bytes > use->capacity_bytes;
    if (workload->gather_operand == SC_OPERAND_SPMEM && use->fixed_bytes > use->capacity_bytes &&
        operand_decides)
        return SC_STATUS_GATHER_OPERAND_TOO_LARGE;
    if (use->fixed_bytes + use->limit_bytes > use->capacity_bytes ||
        plan->smem_bytes > (uint64_t)workload->machine.smem_bytes)
        return SC_STATUS_SPMEM_OVERFLOW;
    return SC_STATUS_OK;
}

static void count_tables(const ScStacks *stacks, ScStackPlan *plan)
{
    const ScKernelShape *shape = &plan->shape;
    const int64_t float_bytes = sizeof(float);
    plan->table_bytes = shape->shard_rows * shape->row_bytes;
    plan->slot_bytes =
        shape->shard_rows * (shape->slots * shape->width + shape->row_slot) * float_bytes;
    uint64_t unpadded = 0;
    for (int k = 0; k < plan->stack->table_count; k++) {
        const ScTable *table = &stacks->workload->tables[plan->stack->tables[k].table];
        int64_t column_bytes = sc_dtype_bytes(shape->dtype) + shape->slots * float_bytes;
        unpadded += table->vocab * (table->width * column_bytes + shape->row_slot * float_bytes);
    }
    plan->padding_bytes = plan->table_bytes + plan->slot_bytes - unpadded / stacks->cores;
}

static void count_batch(const ScStacks *stacks, ScStackPlan *plan, uint64_t kept_bytes)
{
    /* With minibatching one core may fill the device's arrays, but they exist only once. */
    ScKernelShape share = plan->shape;
    share.buffer_entries = sc_stack_buffer_entries(stacks, plan->stack) / stacks->cores_per_device;
    plan->input_bytes = 0;
    for (ScBatchBuffer buffer = SC_BUFFER_ROW_POINTERS; buffer <= SC_BUFFER_GAINS; buffer++)
        plan->input_bytes += sc_batch_buffer_bytes(&share, stacks->cores, buffer);
    plan->activation_bytes =
        kept_bytes + pass_count(stacks->workload) *
                         sc_batch_buffer_bytes(&share, stacks->cores, SC_BUFFER_ACTIVATIONS);
}

static bool plan_stack(ScCompiler *compiler, ScPlan *whole, int index, GError **error)
{
    const ScStacks *stacks = whole->stacks;
    ScStackPlan *plan = &whole->stack_plans[index];
    plan->stack = &stacks->stacks[index];
    plan->shape = sc_kernel_shape(stacks, plan->stack);
    ScBuild build = {.workload = stacks->workload, .shape = plan->shape};
    ScFootprint all, fixed;
    if (!measure(compiler, build, &all, plan->passes, error) ||
        !measure(compiler, sc_build_without_limits(build), &fixed, NULL, error))
        return false;
    plan->spmem.capacity_bytes = stacks->workload->machine.spmem_bytes;
    plan->spmem.fixed_bytes = MIN(fixed.spmem_bytes, all.spmem_bytes);
    plan->spmem.limit_bytes = all.spmem_bytes - plan->spmem.fixed_bytes;
    plan->spmem.operand_bytes = MIN(fixed.operand_bytes, plan->spmem.fixed_bytes);
    plan->smem_bytes = all.smem_bytes;
    plan->status = judge_spmem(stacks->workload, plan);
    count_tables(stacks, plan);
    count_batch(stacks, plan, all.kept_bytes);
    return true;
}

uint64_t sc_stack_plan_hbm_stack_bytes(const ScStackPlan *plan)
{
    return MAX(plan->passes[SC_PASS_FORWARD].hbm_stack_bytes,
               plan->passes[SC_PASS_BACKWARD].hbm_stack_bytes);
}

static int larger_stack_first(const void *a, const void *b)
{
    uint64_t first = sc_stack_plan_hbm_stack_bytes(*(ScStackPlan *const *)a);
    uint64_t second = sc_stack_plan_hbm_stack_bytes(*(ScStackPlan *const *)b);
    return (first < second) - (first > second);
}

/* The largest stack lends its space to the next largest, which saves the most. */
static void serialize(ScPlan *plan)
{
    int64_t wanted = plan->stacks->workload->num_serialized_tables;
    if (wanted == 0 || plan->stacks->count == 0)
        return;
    g_autoptr(GPtrArray) by_size = g_ptr_array_sized_new(plan->stacks->count);
    for (int i = 0; i < plan->stacks->count; i++)
        g_ptr_array_add(by_size, &plan->stack_plans[i]);
    g_ptr_array_sort(by_size, larger_stack_first);
    plan->lender = (int)((ScStackPlan *)by_size->pdata[0] - plan->stack_plans);
    for (guint rank = 0; rank < by_size->len; rank++)
        ((ScStackPlan *)by_size->pdata[rank])->serialized = rank > 0 && rank <= wanted;
}

static ScHbmUse count_hbm(const ScPlan *plan)
{
    const ScWorkload *workload = plan->stacks->workload;
    const uint64_t cores = workload->machine.sparsecores_per_chip;
    const uint64_t in_flight = sc_plan_batches_in_flight(workload);
    const uint64_t inputs = in_flight + workload->host.maximum_parallel_iterations;
    ScHbmUse use = {.capacity_bytes = sc_hbm_usable_bytes(&workload->machine.hbm)};
    use.reserved_bytes =
        (uint64_t)(workload->machine.hbm.capacity_gib * 0x1p30) - use.capacity_bytes;
    for (int i = 0; i < plan->stacks->count; i++) {
        const ScStackPlan *stack = &plan->stack_plans[i];
        use.table_bytes += cores * stack->table_bytes;
        use.slot_bytes += cores * stack->slot_bytes;
        use.padding_bytes += cores * stack->padding_bytes;
        use.stack_bytes += stack->serialized ? 0 : cores * sc_stack_plan_hbm_stack_bytes(stack);
        use.input_bytes += cores * inputs * stack->input_bytes;
        use.activation_bytes += cores * in_flight * stack->activation_bytes;
    }
    const uint64_t devices = workload->machine.devices_per_chip;
    ScDenseMemory dense = sc_dense_memory(workload);
    use.replicated_bytes = devices * dense.table_bytes;
    use.dense_bytes = devices * (dense.weight_bytes + dense.activation_bytes);
    use.heap_bytes = use.input_bytes + use.activation_bytes + use.dense_bytes;
    use.total_bytes = sc_hbm_resident_bytes(&use) + use.stack_bytes + use.heap_bytes;
    return use;
}

void sc_hbm_use_add(ScHbmUse *sum, const ScHbmUse *part)
{
    sum->table_bytes += part->table_bytes;
    sum->slot_bytes += part->slot_bytes;
    sum->padding_bytes += part->padding_bytes;
    sum->replicated_bytes += part->replicated_bytes;
    sum->stack_bytes += part->stack_bytes;
    sum->input_bytes += part->input_bytes;
    sum->activation_bytes += part->activation_bytes;
    sum->dense_bytes += part->dense_bytes;
    sum->heap_bytes += part->heap_bytes;
    sum->total_bytes += part->total_bytes;
    sum->capacity_bytes = part->capacity_bytes;
    sum->reserved_bytes = part->reserved_bytes;
}

uint64_t sc_hbm_resident_bytes(const ScHbmUse *use)
{
    return use->table_bytes + use->slot_bytes + use->replicated_bytes;
}

static ScStatus first_cause(const ScPlan *plan)
{
    if (sc_hbm_resident_bytes(&plan->hbm) > plan->hbm.capacity_bytes)
        return SC_STATUS_HBM_OVERFLOW;
    ScStatus status = SC_STATUS_OK;
    for (int i = 0; i < plan->stacks->count && status != SC_STATUS_GATHER_OPERAND_TOO_LARGE; i++)
        if (plan->stack_plans[i].status != SC_STATUS_OK)
            status = plan->stack_plans[i].status;
    if (status == SC_STATUS_OK && plan->hbm.total_bytes > plan->hbm.capacity_bytes)
        return SC_STATUS_HBM_OVERFLOW;
    return status;
}

static void add_up(ScPlan *plan)
{
    serialize(plan);
    plan->hbm = count_hbm(plan);
    plan->status = first_cause(plan);
}

/* Staging takes what the limits have left in this pass, which is one reason why high limits cost
 * time. Sets the build's stage_rows, and the plan's to the fewest of any pass. */
static bool widen_staging(ScCompiler *compiler, ScStackPlan *plan, ScBuild *build, GError **error)
{
    const ScWorkload *workload = build->workload;
    const int64_t row_bytes = plan->shape.width * (int64_t)sizeof(float);
    const uint64_t least_bytes = plan->spmem.fixed_bytes + plan->spmem.limit_bytes;
    int64_t fits = 1;
    int64_t too_many = CLAMP(workload->kernel.stage_bytes / row_bytes, 1, SC_MAX_VECTOR_LENGTH) + 1;
    for (int64_t rows = too_many - 1; rows > fits; rows = (fits + too_many) / 2) {
        ScFootprint use;
        build->shape.stage_rows = rows;
        if (!sc_compiler_measure(compiler, build, &use, error))
            return false;
        if (use.spmem_bytes > plan->spmem.capacity_bytes ||
            use.smem_bytes > (uint64_t)workload->machine.smem_bytes ||
            use.stack_bytes > plan->passes[build->pass].hbm_stack_bytes) {
            too_many = rows;
            continue;
        }
        fits = rows;
        plan->spmem.staging_bytes =
            MAX(plan->spmem.staging_bytes, use.spmem_bytes - MIN(use.spmem_bytes, least_bytes));
    }
    build->shape.stage_rows = fits;
    plan->shape.stage_rows =
        build->pass == SC_PASS_FORWARD ? fits : MIN(plan->shape.stage_rows, fits);
    return true;
}

static ScProgram *assemble_once(ScCompiler *compiler, ScPlan *plan, GHashTable *assembled,
                                const ScBuild *build, GError **error)
{
    g_autoptr(GBytes) key = sc_compiler_key(compiler, build, error);
    if (key == NULL)
        return NULL;
    ScProgram *program = g_hash_table_lookup(assembled, key);
    if (program != NULL)
        return program;
    program = sc_compiler_assemble(compiler, build, error);
    if (program != NULL) {
        g_ptr_array_add(plan->programs, program);
        g_hash_table_insert(assembled, g_steal_pointer(&key), program);
    }
    return program;
}

static bool assemble_all(ScCompiler *compiler, ScPlan *plan, GError **error)
{
    const ScWorkload *workload = plan->stacks->workload;
    g_autoptr(GHashTable) assembled =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    for (int i = 0; i < plan->stacks->count; i++) {
        ScStackPlan *stack = &plan->stack_plans[i];
        for (int pass = 0; pass < pass_count(workload); pass++) {
            ScBuild build = {workload, stack->shape, pass};
            if (stack->status == SC_STATUS_OK && !widen_staging(compiler, stack, &build, error))
                return false;
            ScPassPlan *to = &stack->passes[pass];
            to->program = assemble_once(compiler, plan, assembled, &build, error);
            if (to->program != NULL)
                to->limit_bytes = sc_compiler_limit_bytes(compiler, &build, to->program, error);
            if (to->limit_bytes == NULL)
                return false;
        }
    }
    return true;
}

ScPlan *sc_plan_new(ScCompiler *compiler, const ScStacks *stacks, ScPlanDepth depth, GError **error)
{
    g_autoptr(ScPlan) plan = g_new0(ScPlan, 1);
    plan->stacks = stacks;
    plan->stack_plans = g_new0(ScStackPlan, stacks->count);
    plan->programs = g_ptr_array_new_with_free_func((GDestroyNotify)sc_program_free);
    for (int i = 0; i < stacks->count; i++)
        if (!plan_stack(compiler, plan, i, error))
            return NULL;
    add_up(plan);
    if (depth == SC_PLAN_FULL && !assemble_all(compiler, plan, error))
        return NULL;
    return g_steal_pointer(&plan);
}

bool sc_plan_update(ScCompiler *compiler, ScPlan *plan, int stack, GError **error)
{
    for (int i = MAX(stack, 0); i < (stack < 0 ? plan->stacks->count : stack + 1); i++)
        if (!plan_stack(compiler, plan, i, error))
            return false;
    add_up(plan);
    return true;
}

void sc_plan_free(ScPlan *plan)
{
    for (int i = 0; i < plan->stacks->count; i++)
        for (int pass = 0; pass < SC_PASS_COUNT; pass++)
            g_free(plan->stack_plans[i].passes[pass].limit_bytes);
    g_ptr_array_unref(plan->programs);
    g_free(plan->stack_plans);
    g_free(plan);
}
