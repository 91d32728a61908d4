#include "sim/host/stack_limits.h"

#include "sim/base/status.h"
#include "sim/base/text.h"
#include "sim/host/demand.h"
#include "sim/host/fdo.h"

static void inherit(ScLimit *limit, const ScLimit *from)
{
    if (limit->value == SC_UNSET)
        *limit = *from;
}

static void inherit_all(ScLimits *limits, const ScLimits *from)
{
    inherit(&limits->max_ids_per_partition, &from->max_ids_per_partition);
    inherit(&limits->max_unique_ids_per_partition, &from->max_unique_ids_per_partition);
    inherit(&limits->suggested_coo_buffer_size, &from->suggested_coo_buffer_size);
}

static bool holds(const ScStack *stack, int table)
{
    for (int i = 0; i < stack->table_count; i++)
        if (stack->tables[i].table == table)
            return true;
    return false;
}

static ScStack *stack_of_group(const ScStacks *stacks, const ScTableGroup *group)
{
    for (int k = 0; k < stacks->count; k++) {
        ScStack *stack = &stacks->stacks[k];
        bool same = stack->table_count == group->table_count;
        for (int i = 0; same && i < group->table_count; i++)
            same = holds(stack, group->tables[i]);
        if (same)
            return stack;
    }
    return NULL;
}

static void warn_of_unmatched_group(const ScStacks *stacks, const ScTableGroup *group)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "the limits at %s are not used: no stack is exactly [", group->place);
    for (int i = 0; i < group->table_count; i++)
        g_string_append_printf(text, "%s%s", i > 0 ? ", " : "",
                               stacks->workload->tables[group->tables[i]].name);
    g_string_append(text, "]; automatic stacks change with the batch per core");
    g_ptr_array_add(stacks->warnings, g_string_free(text, FALSE));
}

static bool sets_any(const ScLimits *limits)
{
    return limits->max_ids_per_partition.value != SC_UNSET ||
           limits->max_unique_ids_per_partition.value != SC_UNSET ||
           limits->suggested_coo_buffer_size.value != SC_UNSET;
}

static void warn_of_ignored_limits(const ScStacks *stacks, const ScStack *stack)
{
    const ScTable *first = NULL;
    int count = 0;
    for (int i = 0; i < stack->table_count; i++) {
        const ScTable *table = &stacks->workload->tables[stack->tables[i].table];
        if (sets_any(&table->limits) && count++ == 0)
            first = table;
    }
    if (first == NULL)
        return;
    g_ptr_array_add(stacks->warnings,
                    g_strdup_printf("stack %s ignores the limits set on %d of its %d tables (first "
                                    "%s, %s), as jax-tpu-embedding does; set them under `stacks:` "
                                    "or at the top level, or use `stacking: off`",
                                    stack->name, count, stack->table_count, first->name,
                                    first->place));
}

static bool check_suggested_size(const ScStacks *stacks, const ScStack *stack, GError **error)
{
    const ScLimit *size = &stack->limits.suggested_coo_buffer_size;
    const ScLimit *ids = &stack->limits.max_ids_per_partition;
    if (size->value < 0 || ids->value == SC_AUTO)
        return true;
    int64_t most = sc_stacks_default_buffer_entries(stacks, ids->value);
    if (sc_stack_buffer_entries(stacks, stack) <= most)
        return true;
    g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                "stack %s: suggested_coo_buffer_size = %s (%s) is above the %s entries that "
                "max_ids_per_partition = %s (%s) can fill\n"
                "  jax-tpu-embedding aborts on this too; lower the size or leave it out",
                stack->name, sc_grouped(size->value).text, size->place, sc_grouped(most).text,
                sc_grouped(ids->value).text, ids->place);
    return false;
}

bool sc_stacks_assign_limits(ScStacks *stacks, GError **error)
{
    const ScWorkload *workload = stacks->workload;
    const ScLimit unset = {.value = SC_UNSET};
    for (int k = 0; k < stacks->count; k++)
        stacks->stacks[k].limits = (ScLimits){unset, unset, unset};
    for (int i = 0; i < workload->stack_limit_count; i++) {
        const ScTableGroup *group = &workload->stack_limits[i];
        ScStack *stack = stack_of_group(stacks, group);
        if (stack != NULL)
            inherit_all(&stack->limits, &group->limits);
        else
            warn_of_unmatched_group(stacks, group);
    }
    if (workload->limits_file != NULL && !sc_fdo_apply(stacks, workload->limits_file, error))
        return false;
    for (int k = 0; k < stacks->count; k++) {
        ScStack *stack = &stacks->stacks[k];
        if (stack->table_count == 1)
            inherit_all(&stack->limits, &workload->tables[stack->tables[0].table].limits);
        else if (!sets_any(&stack->limits))
            warn_of_ignored_limits(stacks, stack);
        inherit_all(&stack->limits, &workload->limits);
        if (!check_suggested_size(stacks, stack, error))
            return false;
    }
    return true;
}

bool sc_stacks_have_auto_limits(const ScStacks *stacks)
{
    for (int k = 0; k < stacks->count; k++) {
        const ScLimits *limits = &stacks->stacks[k].limits;
        if (limits->max_ids_per_partition.value == SC_AUTO ||
            limits->max_unique_ids_per_partition.value == SC_AUTO ||
            limits->suggested_coo_buffer_size.value == SC_AUTO)
            return true;
    }
    return false;
}

static void settle(ScLimit *limit, int64_t need)
{
    if (limit->value == SC_AUTO)
        limit->value = MAX(need, 1);
}

bool sc_stacks_settle_limits(ScStacks *stacks, const ScDemand *demand, GError **error)
{
    for (int k = 0; k < stacks->count; k++) {
        const ScStackDemand *asked = &demand->stacks[k];
        ScLimits *limits = &stacks->stacks[k].limits;
        settle(&limits->max_ids_per_partition, asked->need.max_ids);
        settle(&limits->max_unique_ids_per_partition, asked->need.max_unique_ids);
        settle(&limits->suggested_coo_buffer_size, sc_demand_buffer_size(demand, k));
        if (!check_suggested_size(stacks, &stacks->stacks[k], error))
            return false;
    }
    return true;
}

int64_t sc_stacks_default_buffer_entries(const ScStacks *stacks, int64_t max_ids_per_partition)
{
    return sc_pad_to(max_ids_per_partition, SC_CSR_ALIGNMENT) * stacks->cores *
           stacks->cores_per_device * stacks->max_minibatches;
}

int64_t sc_stack_buffer_entries(const ScStacks *stacks, const ScStack *stack)
{
    int64_t suggested = stack->limits.suggested_coo_buffer_size.value;
    if (suggested < 0)
        return sc_stacks_default_buffer_entries(stacks, stack->limits.max_ids_per_partition.value);
    return sc_pad_to(suggested, (int64_t)SC_CSR_ALIGNMENT * stacks->cores_per_device);
}

int64_t sc_stack_core_capacity(const ScStacks *stacks, const ScStack *stack)
{
    int64_t entries = sc_stack_buffer_entries(stacks, stack);
    if (stacks->workload->minibatching == SC_MINIBATCHING_OFF)
        return entries / stacks->cores_per_device;
    int64_t most =
        sc_stacks_default_buffer_entries(stacks, stack->limits.max_ids_per_partition.value);
    return MIN(entries, most / stacks->cores_per_device);
}
