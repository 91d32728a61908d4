/* Words a plan that does not fit: each cause, what is to blame for it, and the way out. */
#include "sim/base/text.h"
#include "sim/compile/compiler.h"
#include "sim/compile/headroom.h"

enum { MAX_STACKS_LISTED = 4, MAX_BUFFERS_NAMED = 3 };

typedef struct {
    ScCompiler *compiler;
    const ScPlan *plan;
    const ScWorkload *workload;
    GString *text;
    bool in_job;
    int64_t largest_batch, fewest_chips; /* SC_UNSET until searched for; 0 if there is none */
} Refusal;

static ScText grouped(uint64_t number)
{
    return sc_grouped((int64_t)number);
}

static ScText bytes_text(uint64_t bytes)
{
    return sc_bytes_text((double)bytes);
}

static void start_cause(Refusal *refusal)
{
    if (refusal->text->len > 0)
        g_string_append(refusal->text, "\nalso: ");
}

static void offer_batch(Refusal *refusal)
{
    if (refusal->largest_batch == SC_UNSET)
        refusal->largest_batch = sc_largest_batch(refusal->compiler, refusal->plan->stacks);
    if (refusal->largest_batch > 0)
        g_string_append_printf(refusal->text, "\n  the largest batch_size that fits is %s",
                               sc_grouped(refusal->largest_batch).text);
}

static bool offer_chips(Refusal *refusal)
{
    if (refusal->fewest_chips == SC_UNSET)
        refusal->fewest_chips = sc_fewest_chips(refusal->compiler, refusal->plan->stacks);
    if (refusal->fewest_chips > 0)
        g_string_append_printf(refusal->text, "\n  the fewest %s that would fit is %s",
                               refusal->workload->machine.devices == 1 ? "devices" : "chips",
                               sc_grouped(refusal->fewest_chips).text);
    return refusal->fewest_chips > 0;
}

static void blame_tables(Refusal *refusal)
{
    const ScPlan *plan = refusal->plan;
    const ScHbmUse *hbm = &plan->hbm;
    start_cause(refusal);
    g_string_append_printf(
        refusal->text,
        "Tables and their slots (%s per chip) do not fit in HBM (%s after XLA's reserve)\n"
        "  tables take %s",
        bytes_text(sc_hbm_resident_bytes(hbm)).text, bytes_text(hbm->capacity_bytes).text,
        bytes_text(hbm->table_bytes).text);
    g_string_append_printf(refusal->text, " and optimizer slots %s, of which %s is padding",
                           bytes_text(hbm->slot_bytes).text, bytes_text(hbm->padding_bytes).text);
    if (hbm->replicated_bytes > 0)
        g_string_append_printf(refusal->text,
                               "\n  tables with placement: tensorcore take %s on every chip",
                               bytes_text(hbm->replicated_bytes).text);
    if (!offer_chips(refusal) && hbm->replicated_bytes < hbm->capacity_bytes) {
        uint64_t sharded = (hbm->table_bytes + hbm->slot_bytes - hbm->padding_bytes) *
                           refusal->workload->machine.chips;
        uint64_t chips = (sharded - 1) / (hbm->capacity_bytes - hbm->replicated_bytes) + 1;
        g_string_append_printf(
            refusal->text, "\n  they alone need at least %s chips%s", grouped(chips).text,
            refusal->in_job ? "" : ", and no slice fits this batch and these limits");
    }
    if (hbm->padding_bytes > (hbm->table_bytes + hbm->slot_bytes) / 4)
        g_string_append(refusal->text, "\n  rows are padded to a multiple of 8 floats, and to the "
                                       "widest table in their stack");
}

static void blame_operand(Refusal *refusal, const ScStackPlan *stack)
{
    const ScSpmemUse *use = &stack->spmem;
    start_cause(refusal);
    g_string_append_printf(refusal->text,
                           "Gather operand too large (%s B per tile) for TileSpmem (%s B, of which "
                           "other buffers take %s B)",
                           grouped(use->operand_bytes).text, grouped(use->capacity_bytes).text,
                           grouped(use->fixed_bytes - use->operand_bytes).text);
    g_string_append_printf(refusal->text, "\n  stack %s: each core stages %s rows of width %s",
                           stack->stack->name, sc_grouped(stack->shape.rows).text,
                           sc_grouped(stack->shape.width).text);
    if (refusal->in_job) {
        g_string_append(refusal->text,
                        "\n  use a smaller batch, more devices, or fewer features in the stack");
        return;
    }
    g_string_append_printf(refusal->text, ", from batch_size = %s and %d feature%s",
                           sc_grouped(refusal->workload->batch_size).text,
                           stack->stack->feature_count,
                           stack->stack->feature_count == 1 ? "" : "s");
    offer_batch(refusal);
    g_string_append_printf(refusal->text, "\n  more chips share the rows%s",
                           stack->stack->table_count > 1 ? "; or stack fewer tables" : "");
}

/* The SPMEM buffers that take most: by their whole size, or by the part that the limits add. */
static void name_largest_buffers(Refusal *refusal, const ScStackPlan *stack, bool by_limits)
{
    ScBuild build = {refusal->workload, stack->shape, SC_PASS_FORWARD};
    ScFootprint forward = {0};
    sc_compiler_measure(refusal->compiler, &build, &forward, NULL);
    if (forward.spmem_bytes < stack->spmem.fixed_bytes + stack->spmem.limit_bytes)
        build.pass = SC_PASS_BACKWARD;
    /* These succeeded when the plan was made. */
    g_autoptr(ScProgram) program = sc_compiler_declare(refusal->compiler, &build, NULL);
    g_autofree uint64_t *bytes = sc_compiler_limit_bytes(refusal->compiler, &build, program, NULL);
    for (uint32_t i = 0; i < program->buffer_count; i++)
        if (program->buffers[i].space != SC_SPACE_SPMEM || !by_limits)
            bytes[i] = program->buffers[i].space == SC_SPACE_SPMEM ? program->buffers[i].bytes : 0;
    int named = 0;
    for (;; named++) {
        uint32_t largest = 0;
        for (uint32_t i = 0; i < program->buffer_count; i++)
            largest = bytes[i] > bytes[largest] ? i : largest;
        if (bytes[largest] == 0)
            break;
        if (named == MAX_BUFFERS_NAMED) {
            g_string_append(refusal->text, " and others");
            break;
        }
        g_string_append_printf(refusal->text, "%s%s", named > 0 ? ", " : "",
                               program->buffers[largest].name);
        bytes[largest] = 0;
    }
    g_string_append(refusal->text, named == 1 ? " takes" : " take");
}

static void append_limit(GString *text, const char *name, const ScLimit *limit)
{
    g_string_append_printf(text, "%s = %" G_GINT64_FORMAT " (%s)", name, limit->value,
                           limit->place);
}

static bool any_fits(ScLargestLimits largest)
{
    return largest.max_ids > 0 || largest.max_unique_ids > 0 || largest.both > 0;
}

/* Where other causes leave no limit that fits, it settles for curing this one. */
static ScLargestLimits find_way_out(Refusal *refusal, int index, ScRoom room, const char **where)
{
    const ScStacks *stacks = refusal->plan->stacks;
    ScLargestLimits largest = sc_largest_limits(refusal->compiler, stacks, index, SC_IN_BOTH);
    *where = "";
    if (any_fits(largest))
        return largest;
    if (room == SC_IN_SPMEM)
        *where = " in TileSpmem";
    else
        *where = stacks->count > 1 ? " in HBM, given to every stack," : " in HBM";
    return sc_largest_limits(refusal->compiler, stacks, room == SC_IN_SPMEM ? index : -1, room);
}

/* Names the limit that can be lowered to fit, and how far; failing that, the one that `sizes_it`.
 */
static void blame_limits(Refusal *refusal, int index, ScRoom room, const ScLimit *sizes_it)
{
    const ScLimits *limits = &refusal->plan->stacks->stacks[index].limits;
    const ScLimit *ids = &limits->max_ids_per_partition;
    const ScLimit *unique = &limits->max_unique_ids_per_partition;
    const char *where = NULL;
    ScLargestLimits largest = find_way_out(refusal, index, room, &where);
    /* Where either would do, the one that need give up the smaller share of itself. */
    double ids_kept = (double)largest.max_ids / (double)ids->value;
    double unique_kept = (double)largest.max_unique_ids / (double)unique->value;
    bool lower_ids = any_fits(largest) ? ids_kept >= unique_kept : sizes_it == ids;
    int64_t value = lower_ids ? largest.max_ids : largest.max_unique_ids;
    bool both = largest.both > value && largest.both < MIN(ids->value, unique->value);
    GString *text = g_string_append(refusal->text, ", from ");
    if (both || lower_ids)
        append_limit(text, "max_ids_per_partition", ids);
    g_string_append(text, both ? " and " : "");
    if (both || !lower_ids)
        append_limit(text, "max_unique_ids_per_partition", unique);
    if (!both && value == 0)
        return;
    g_string_append_printf(text, "\n  the largest value%s that fits%s is %s",
                           both ? " for both" : "", where,
                           sc_grouped(both ? largest.both : value).text);
    if (!refusal->in_job)
        g_string_append_printf(text, "; `scsim limits %s` shows what the data needs",
                               refusal->workload->path);
}

static void blame_spmem(Refusal *refusal, int index)
{
    const ScStackPlan *stack = &refusal->plan->stack_plans[index];
    const ScSpmemUse *use = &stack->spmem;
    GString *text = refusal->text;
    bool by_limits = use->fixed_bytes - use->operand_bytes <= use->capacity_bytes;
    start_cause(refusal);
    g_string_append_printf(
        text, "Fixed size allocations (%s B) do not fit in TileSpmem (%s B)\n  stack %s: ",
        grouped(use->fixed_bytes + use->limit_bytes).text, grouped(use->capacity_bytes).text,
        stack->stack->name);
    name_largest_buffers(refusal, stack, by_limits);
    if (!by_limits) {
        g_string_append_printf(text, " %s B whatever the limits, with rows of width %s on %d cores",
                               grouped(use->fixed_bytes).text, sc_grouped(stack->shape.width).text,
                               refusal->plan->stacks->cores);
        g_string_append(text, "\n  use narrower tables, or a machine with more spmem_bytes");
        return;
    }
    g_string_append_printf(text, " %s B", grouped(use->limit_bytes).text);
    blame_limits(refusal, index, SC_IN_SPMEM, &stack->stack->limits.max_ids_per_partition);
    if (refusal->workload->minibatching == SC_MINIBATCHING_OFF)
        g_string_append_printf(text,
                               "\n  if it needs more than fits, %s splits each batch under lower "
                               "limits, unless one ID alone is over them",
                               refusal->in_job ? "enable_minibatching" : "minibatching: vocab");
    if (use->operand_bytes > use->capacity_bytes / 4 && stack->status == SC_STATUS_SPMEM_OVERFLOW)
        g_string_append_printf(text,
                               "\n  the gather operand takes another %s B, which a smaller batch "
                               "or more chips would shrink",
                               grouped(use->operand_bytes).text);
}

static void blame_smem(Refusal *refusal, const ScStackPlan *stack)
{
    start_cause(refusal);
    g_string_append_printf(refusal->text,
                           "The sequencer's buffers (%s B) do not fit in its SMEM (%s B)\n"
                           "  stack %s on %d cores; raise machine.smem_bytes, or use fewer chips",
                           grouped(stack->smem_bytes).text,
                           sc_grouped(refusal->workload->machine.smem_bytes).text,
                           stack->stack->name, refusal->plan->stacks->cores);
}

static bool has_cause(const Refusal *refusal, const ScStackPlan *stack, ScStatus cause)
{
    const ScSpmemUse *use = &stack->spmem;
    if (stack->status == cause)
        return true;
    return cause == SC_STATUS_SPMEM_OVERFLOW && stack->status != SC_STATUS_OK &&
           (use->fixed_bytes - use->operand_bytes + use->limit_bytes > use->capacity_bytes ||
            stack->smem_bytes > (uint64_t)refusal->workload->machine.smem_bytes);
}

static void blame_stacks(Refusal *refusal, ScStatus cause)
{
    int count = 0;
    for (int i = 0; i < refusal->plan->stacks->count; i++) {
        const ScStackPlan *stack = &refusal->plan->stack_plans[i];
        if (!has_cause(refusal, stack, cause) || ++count > MAX_STACKS_LISTED)
            continue;
        if (cause == SC_STATUS_GATHER_OPERAND_TOO_LARGE)
            blame_operand(refusal, stack);
        else if (stack->spmem.fixed_bytes + stack->spmem.limit_bytes > stack->spmem.capacity_bytes)
            blame_spmem(refusal, i);
        else
            blame_smem(refusal, stack);
    }
    if (count > MAX_STACKS_LISTED)
        g_string_append_printf(refusal->text, "\n  and likewise %d more, which `scsim check` lists",
                               count - MAX_STACKS_LISTED);
}

static int largest_stack(const ScPlan *plan, bool by_inputs)
{
    int largest = 0;
    uint64_t most = 0;
    for (int i = 0; i < plan->stacks->count; i++) {
        const ScStackPlan *stack = &plan->stack_plans[i];
        uint64_t bytes = by_inputs ? stack->input_bytes : sc_stack_plan_hbm_stack_bytes(stack);
        largest = bytes > most ? i : largest;
        most = MAX(most, bytes);
    }
    return largest;
}

static void blame_largest_part(Refusal *refusal)
{
    const ScPlan *plan = refusal->plan;
    const ScHbmUse *hbm = &plan->hbm;
    uint64_t by_batch = hbm->activation_bytes + hbm->dense_bytes;
    if (by_batch >= MAX(hbm->stack_bytes, hbm->input_bytes)) {
        g_string_append_printf(
            refusal->text, "\n  the heap is to blame: activations take %s and the dense part %s",
            bytes_text(hbm->activation_bytes).text, bytes_text(hbm->dense_bytes).text);
        offer_batch(refusal);
        return;
    }
    bool inputs = hbm->input_bytes > hbm->stack_bytes;
    int index = largest_stack(plan, inputs);
    g_string_append_printf(refusal->text, "\n  %s to blame (%s), most of all in stack %s",
                           inputs ? "the heap's prefetched inputs are" : "the HBM stack is",
                           bytes_text(inputs ? hbm->input_bytes : hbm->stack_bytes).text,
                           plan->stacks->stacks[index].name);
    const ScLimits *limits = &plan->stacks->stacks[index].limits;
    blame_limits(refusal, index, SC_IN_HBM,
                 inputs ? &limits->max_ids_per_partition : &limits->max_unique_ids_per_partition);
    if (inputs)
        g_string_append(refusal->text, "\n  a suggested_coo_buffer_size, or a lower "
                                       "host.maximum_parallel_iterations, makes them smaller");
    else if (refusal->workload->num_serialized_tables < plan->stacks->count - 1)
        g_string_append(refusal->text,
                        "\n  a higher num_serialized_tables lets stacks share that space");
}

static void blame_stack_and_heap(Refusal *refusal)
{
    const ScHbmUse *hbm = &refusal->plan->hbm;
    start_cause(refusal);
    g_string_append_printf(refusal->text,
                           "The HBM stack (%s) and heap (%s) do not fit in HBM (%s per chip, "
                           "after XLA's reserve) beside %s of tables and slots",
                           bytes_text(hbm->stack_bytes).text, bytes_text(hbm->heap_bytes).text,
                           bytes_text(hbm->capacity_bytes).text,
                           bytes_text(sc_hbm_resident_bytes(hbm)).text);
    blame_largest_part(refusal);
    if (!offer_chips(refusal) && !refusal->in_job)
        g_string_append(refusal->text, "\n  no number of chips fits these settings");
}

static GError *refuse(ScCompiler *compiler, const ScPlan *plan, bool in_job)
{
    if (plan->status == SC_STATUS_OK)
        return NULL;
    const ScHbmUse *hbm = &plan->hbm;
    g_autoptr(GString) text = g_string_new(NULL);
    const int64_t unsearched = in_job ? 0 : SC_UNSET;
    Refusal refusal = {compiler,   plan,      plan->stacks->workload, text, in_job,
                       unsearched, unsearched};
    bool tables_fit = sc_hbm_resident_bytes(hbm) <= hbm->capacity_bytes;
    if (!tables_fit)
        blame_tables(&refusal);
    blame_stacks(&refusal, SC_STATUS_GATHER_OPERAND_TOO_LARGE);
    blame_stacks(&refusal, SC_STATUS_SPMEM_OVERFLOW);
    if ((tables_fit ? hbm->total_bytes : hbm->stack_bytes + hbm->heap_bytes) > hbm->capacity_bytes)
        blame_stack_and_heap(&refusal);
    return g_error_new_literal(SC_ERROR, (int)plan->status, text->str);
}

GError *sc_plan_refusal(ScCompiler *compiler, const ScPlan *plan)
{
    return refuse(compiler, plan, false);
}

GError *sc_plan_refusal_in_job(ScCompiler *compiler, const ScPlan *plan)
{
    return refuse(compiler, plan, true);
}
