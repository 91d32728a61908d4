#include "sim/host/stack_limits.h"

#include "sim/base/status.h"
#include "sim/base/text.h"
#include "sim/host/demand.h"
#include "sim/host/fdo.h"

static const ScLimits no_limits = {{.value = SC_UNSET}, {.value = SC_UNSET}, {.value = SC_UNSET}};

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

static bool in_same_order(const ScStack *stack, const ScTableGroup *group)
{
    for (int i = 0; i < group->table_count; i++)
        if (stack->tables[i].table != group->tables[i])
            return false;
    return true;
}

static char *names_of(const ScTableGroup *group)
{
    return g_strjoinv(", ", group->table_names);
}

/* A file that says what it was made for must match the stacks. Not so in a search for the largest
 * batch or the fewest chips, which tries the same limits on other jobs. */
static bool check_file_stacks(const ScStacks *stacks, GError **error)
{
    const ScWorkload *workload = stacks->workload;
    const ScLimitsOrigin *origin = &workload->limits_origin;
    if (origin->place == NULL || origin->batch_size != workload->batch_size ||
        origin->sparsecores != stacks->cores)
        return true;
    g_autofree char *difference = NULL;
    int listed = 0;
    for (int i = 0; difference == NULL && i < workload->stack_limit_count; i++) {
        const ScTableGroup *group = &workload->stack_limits[i];
        if (!group->from_file)
            continue;
        listed++;
        const ScStack *stack = stack_of_group(stacks, group);
        g_autofree char *names = names_of(group);
        if (stack == NULL || !in_same_order(stack, group))
            difference = g_strdup_printf("no stack here is [%s], in that order", names);
        else if (stack->table_count > 1 &&
                 (origin->rotation - stacks->rotation) % stacks->cores != 0)
            difference = g_strdup_printf("rotation was %s, and here it is %s",
                                         sc_grouped(origin->rotation).text,
                                         sc_grouped(stacks->rotation).text);
    }
    if (difference == NULL && listed != stacks->count)
        difference =
            g_strdup_printf("they cover only %d of the %d stacks here", listed, stacks->count);
    if (difference != NULL)
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "%s: these limits were made for another stacking: %s\n  " SC_REMAKE_LIMITS_FILE,
                    origin->place, difference);
    return difference == NULL;
}

/* Gives the stacks those limits that they still lack, from `stacks:` or from the limits file. */
static void inherit_from_groups(ScStacks *stacks, bool from_file)
{
    const ScWorkload *workload = stacks->workload;
    for (int i = 0; i < workload->stack_limit_count; i++) {
        const ScTableGroup *group = &workload->stack_limits[i];
        if (group->from_file != from_file)
            continue;
        ScStack *stack = stack_of_group(stacks, group);
        if (stack != NULL)
            inherit_all(&stack->limits, &group->limits);
        if (stack != NULL && (!from_file || in_same_order(stack, group)))
            continue;
        g_autofree char *names = names_of(group);
        g_ptr_array_add(
            stacks->warnings,
            g_strdup_printf(stack == NULL
                                ? "the limits at %s are not used: no stack is exactly [%s]; "
                                  "automatic stacks change with the batch per core"
                                : "the limits at %s are for [%s] in that order, but the tables are "
                                  "now stacked in another; " SC_REMAKE_LIMITS_FILE,
                            group->place, names));
    }
}

static bool sets_any(const ScLimits *limits)
{
    return limits->max_ids_per_partition.value != SC_UNSET ||
           limits->max_unique_ids_per_partition.value != SC_UNSET ||
           limits->suggested_coo_buffer_size.value != SC_UNSET;
}

static const ScTable *member(const ScStacks *stacks, const ScStack *stack, int i)
{
    return &stacks->workload->tables[stack->tables[i].table];
}

static void warn_of_ignored_limits(const ScStacks *stacks, const ScStack *stack)
{
    const ScTable *first = NULL;
    int count = 0;
    for (int i = 0; i < stack->table_count; i++)
        if (sets_any(&member(stacks, stack, i)->limits) && count++ == 0)
            first = member(stacks, stack, i);
    if (first == NULL)
        return;
    g_ptr_array_add(stacks->warnings,
                    g_strdup_printf("stack %s ignores the limits set on %d of its %d tables (first "
                                    "%s, %s), as %s does; set them under `stacks:` or at the top "
                                    "level, or use `stacking: off`. With `library: keras` a stack "
                                    "takes the largest of its tables' limits",
                                    stack->name, count, stack->table_count, first->name,
                                    first->place, sc_library_title(stacks->workload->library)));
}

static bool ignores_tables(const ScStacks *stacks, const ScStack *stack)
{
    return stack->table_count > 1 && stacks->workload->library != SC_LIBRARY_KERAS;
}

static void take_larger(ScLimit *limit, const ScLimit *other)
{
    if (limit->value != SC_AUTO && (other->value == SC_AUTO || other->value > limit->value))
        *limit = *other;
}

/* What the tables and the top level say. keras-rs takes the largest limit in a stack. */
static ScLimits limits_of_tables(const ScStacks *stacks, const ScStack *stack)
{
    if (ignores_tables(stacks, stack))
        return stacks->workload->limits;
    ScLimits largest = no_limits;
    for (int i = 0; i < stack->table_count; i++) {
        ScLimits own = member(stacks, stack, i)->limits;
        inherit_all(&own, &stacks->workload->limits);
        take_larger(&largest.max_ids_per_partition, &own.max_ids_per_partition);
        take_larger(&largest.max_unique_ids_per_partition, &own.max_unique_ids_per_partition);
        take_larger(&largest.suggested_coo_buffer_size, &own.suggested_coo_buffer_size);
    }
    return largest;
}

static bool is_setting(const ScLimit *limit)
{
    return limit->value != SC_UNSET && g_strcmp0(limit->place, "--set") == 0;
}

static void inherit_settings(ScLimits *limits, const ScLimits *from)
{
    if (is_setting(&from->max_ids_per_partition))
        inherit(&limits->max_ids_per_partition, &from->max_ids_per_partition);
    if (is_setting(&from->max_unique_ids_per_partition))
        inherit(&limits->max_unique_ids_per_partition, &from->max_unique_ids_per_partition);
    if (is_setting(&from->suggested_coo_buffer_size))
        inherit(&limits->suggested_coo_buffer_size, &from->suggested_coo_buffer_size);
}

/* Limits from --set come before those of a limits file. */
static bool put_settings_first(const ScStacks *stacks, ScStack *stack, GError **error)
{
    for (int i = 0; i < stack->table_count; i++) {
        ScLimits set = no_limits;
        inherit_settings(&set, &member(stacks, stack, i)->limits);
        if (sets_any(&set) && ignores_tables(stacks, stack)) {
            g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                        "--set gives table %s a limit, but it is in stack %s, which ignores its "
                        "tables' limits\n  set the limit at the top level or under `stacks`",
                        member(stacks, stack, i)->name, stack->name);
            return false;
        }
        inherit_all(&stack->limits, &set);
    }
    inherit_settings(&stack->limits, &stacks->workload->limits);
    return true;
}

static bool inherit_from_file(ScStacks *stacks, GError **error)
{
    const ScWorkload *workload = stacks->workload;
    int groups = workload->stack_limit_count;
    if (workload->limits_file == NULL &&
        (groups == 0 || !workload->stack_limits[groups - 1].from_file))
        return true;
    g_autofree ScLimits *before = g_new(ScLimits, stacks->count);
    for (int k = 0; k < stacks->count; k++) {
        if (!put_settings_first(stacks, &stacks->stacks[k], error))
            return false;
        before[k] = stacks->stacks[k].limits;
    }
    inherit_from_groups(stacks, true);
    if (workload->limits_file != NULL && !sc_fdo_apply(stacks, workload->limits_file, error))
        return false;
    /* The file's buffer size suits only the file's own limit. */
    for (int k = 0; k < stacks->count; k++)
        if (is_setting(&before[k].max_ids_per_partition))
            stacks->stacks[k].limits.suggested_coo_buffer_size =
                before[k].suggested_coo_buffer_size;
    return true;
}

static ScLimit tensorflow_buffer(const ScStacks *stacks, const ScStack *stack)
{
    int64_t per_row = stacks->workload->max_ids_per_chip_per_sample.value;
    per_row = per_row == SC_UNSET ? SC_TENSORFLOW_IDS_PER_SAMPLE : per_row;
    return (ScLimit){MIN(per_row * MIN(sc_stack_device_rows(stacks, stack), INT32_MAX), INT32_MAX),
                     (char *)"max_ids_per_chip_per_sample for each of a chip's samples"};
}

static bool check_suggested_size(const ScStacks *stacks, const ScStack *stack, GError **error)
{
    const ScLimit *size = &stack->limits.suggested_coo_buffer_size;
    const ScLimit *ids = &stack->limits.max_ids_per_partition;
    if (size->value < 0 || ids->value == SC_AUTO ||
        stacks->workload->library == SC_LIBRARY_TENSORFLOW)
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

bool sc_stacks_check_buffers(const ScStacks *stacks, GError **error)
{
    for (const ScStack *stack = stacks->stacks; stack < stacks->stacks + stacks->count; stack++) {
        const ScLimit *size = &stack->limits.suggested_coo_buffer_size;
        const ScLimit *ids = &stack->limits.max_ids_per_partition;
        if (size->value < 0)
            continue;
        int64_t per_core = sc_stack_buffer_entries(stacks, stack) / stacks->cores_per_device;
        if (ids->value <= per_core)
            continue;
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "stack %s: max_ids_per_partition = %s (%s) is above the %s entries that each "
                    "core has of a buffer of %s (%s), and XLA refuses that\n"
                    "  the buffer must have %s entries or more, or the limit must be lower",
                    stack->name, sc_grouped(ids->value).text, ids->place, sc_grouped(per_core).text,
                    sc_grouped(size->value).text, size->place,
                    sc_grouped(sc_stacks_valid_buffer_entries(stacks, ids->value, 0)).text);
        return false;
    }
    return true;
}

bool sc_stacks_assign_limits(ScStacks *stacks, GError **error)
{
    for (int k = 0; k < stacks->count; k++)
        stacks->stacks[k].limits = no_limits;
    inherit_from_groups(stacks, false);
    if (!check_file_stacks(stacks, error) || !inherit_from_file(stacks, error))
        return false;
    for (ScStack *stack = stacks->stacks; stack < stacks->stacks + stacks->count; stack++) {
        if (ignores_tables(stacks, stack) && !sets_any(&stack->limits))
            warn_of_ignored_limits(stacks, stack);
        ScLimits rest = limits_of_tables(stacks, stack);
        if (stacks->workload->library == SC_LIBRARY_TENSORFLOW &&
            rest.suggested_coo_buffer_size.value == SC_UNSET)
            rest.suggested_coo_buffer_size = tensorflow_buffer(stacks, stack);
        inherit_all(&stack->limits, &rest);
        stack->stated = stack->limits;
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

int64_t sc_stacks_valid_buffer_entries(const ScStacks *stacks, int64_t max_ids_per_partition,
                                       int64_t entries)
{
    int64_t least = sc_pad_to(max_ids_per_partition, SC_CSR_ALIGNMENT) * stacks->cores_per_device;
    return CLAMP(entries, least, sc_stacks_default_buffer_entries(stacks, max_ids_per_partition));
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
