#include "sim/host/demand.h"

#include <inttypes.h>

#include "sim/base/status.h"
#include "sim/base/text.h"

ScDemand *sc_demand_new(const ScStacks *stacks)
{
    ScDemand *demand = g_new0(ScDemand, 1);
    demand->of = stacks;
    demand->stacks = g_new0(ScStackDemand, stacks->count);
    demand->tables = g_new0(ScTableDemand, stacks->workload->table_count);
    for (int k = 0; k < stacks->count; k++)
        demand->stacks[k].minibatches = 1;
    return demand;
}

void sc_demand_free(ScDemand *demand)
{
    if (demand == NULL)
        return;
    g_free(demand->stacks);
    g_free(demand->tables);
    g_free(demand);
}

static void add_excess(ScExcess *excess, int64_t step, ScPeak peak, const ScLimit *limit)
{
    if (!sc_exceeds(peak.count, limit))
        return;
    if (excess->steps++ == 0) {
        excess->first_step = step;
        excess->first = peak;
    }
    excess->most = MAX(excess->most, peak.count);
}

static void add_stack(ScStackDemand *total, const ScStackBatch *batch, int64_t step,
                      const ScLimits *limits)
{
    ScStackNeed *need = &total->need;
    need->max_ids = MAX(need->max_ids, batch->need.max_ids);
    need->max_unique_ids = MAX(need->max_unique_ids, batch->need.max_unique_ids);
    need->required_buffer_size = MAX(need->required_buffer_size, batch->need.required_buffer_size);
    need->entries += batch->need.entries;
    need->unique_ids += batch->need.unique_ids;
    need->dropped_ids += batch->need.dropped_ids;
    total->minibatches = MAX(total->minibatches, batch->minibatches);
    total->buffer_bound = MAX(total->buffer_bound, batch->buffer_bound);
    total->buffer_overflow += batch->buffer_overflow;
    add_excess(&total->ids, step, batch->excess_ids, &limits->max_ids_per_partition);
    add_excess(&total->unique_ids, step, batch->excess_unique_ids,
               &limits->max_unique_ids_per_partition);
}

void sc_demand_add(ScDemand *demand, const ScPartitioned *partitioned)
{
    const ScWorkload *workload = demand->of->workload;
    int64_t step = partitioned->step;
    demand->steps++;
    demand->refused |= partitioned->refused;
    for (int k = 0; k < partitioned->count; k++)
        add_stack(&demand->stacks[k], &partitioned->stacks[k], step, &demand->of->stacks[k].limits);
    for (int t = 0; t < workload->table_count; t++) {
        const ScTableNeed *need = &partitioned->tables[t];
        add_excess(&demand->tables[t].ids, step, (ScPeak){.count = need->ids},
                   &workload->tables[t].max_ids_per_table);
        add_excess(&demand->tables[t].unique_ids, step, (ScPeak){.count = need->unique_ids},
                   &workload->tables[t].max_unique_ids_per_table);
    }
    if (demand->sample_ids.steps == 0)
        demand->first_long_sample = partitioned->longest_sample;
    add_excess(&demand->sample_ids, step, (ScPeak){.count = partitioned->longest_sample_ids},
               &workload->max_ids_per_chip_per_sample);
    demand->longest_sample_ids = MAX(demand->longest_sample_ids, partitioned->longest_sample_ids);
}

/* The refusal */

enum { STACKS_WITH_STEPS = 4 }; /* further stacks get only their needs */

/* Completes "step 3: ... has". */
static void append_overrun(GString *text, const ScDemand *demand, const ScExcess *excess,
                           const char *counted, const char *key, const ScLimit *limit)
{
    g_string_append_printf(text, " %s %s, %s over %s = %" PRId64 " (%s); %s of %s steps %s over",
                           sc_grouped(excess->first.count).text, counted,
                           sc_grouped(excess->first.count - limit->value).text, key, limit->value,
                           limit->place, sc_grouped(excess->steps).text,
                           sc_grouped(demand->steps).text, excess->steps == 1 ? "is" : "are");
}

static void append_partition(GString *text, const ScDemand *demand, const ScExcess *excess,
                             const char *counted, const char *key, const ScLimit *limit)
{
    static const char *const pieces[] = {
        [SC_MINIBATCHING_OFF] = "",
        [SC_MINIBATCHING_VOCAB] = "one hash bucket of ",
        [SC_MINIBATCHING_SAMPLE] = "one group of samples in ",
    };
    if (excess->steps == 0)
        return;
    g_string_append_printf(text, "  step %" PRId64 ": %sthe partition from core %d to core %d has",
                           excess->first_step, pieces[demand->of->workload->minibatching],
                           excess->first.source, excess->first.owner);
    append_overrun(text, demand, excess, counted, key, limit);
    g_string_append_c(text, '\n');
}

static bool append_stack(GString *text, const ScDemand *demand, int k, bool with_steps)
{
    const ScStackDemand *asked = &demand->stacks[k];
    const ScStack *stack = &demand->of->stacks[k];
    const ScLimit *ids = &stack->limits.max_ids_per_partition;
    const ScLimit *unique_ids = &stack->limits.max_unique_ids_per_partition;
    if (asked->ids.steps == 0 && asked->unique_ids.steps == 0)
        return false;
    g_string_append_printf(text,
                           "stack %s exceeds its limits: over all the data it needs "
                           "max_ids_per_partition = %" PRId64
                           " and max_unique_ids_per_partition = %" PRId64 "\n",
                           stack->name, asked->need.max_ids, asked->need.max_unique_ids);
    if (with_steps) {
        append_partition(text, demand, &asked->ids, "IDs", "max_ids_per_partition", ids);
        append_partition(text, demand, &asked->unique_ids, "unique IDs",
                         "max_unique_ids_per_partition", unique_ids);
    }
    if (demand->of->workload->minibatching != SC_MINIBATCHING_OFF)
        g_string_append_printf(text, "  with minibatching, %" PRId64 " and %" PRId64 " would do\n",
                               MAX(asked->ids.most, ids->value),
                               MAX(asked->unique_ids.most, unique_ids->value));
    return true;
}

static void append_ways_out(GString *text, const ScStacks *stacks)
{
    const char *split = "split the batch with `minibatching: vocab` or `sample`";
    if (stacks->workload->minibatching == SC_MINIBATCHING_VOCAB)
        split = "use `minibatching: sample`, which can split a hot ID";
    if (stacks->workload->minibatching == SC_MINIBATCHING_SAMPLE)
        split = stacks->max_minibatches < stacks->samples_per_core
                    ? "raise max_minibatches"
                    : "use `minibatching: vocab`, which can split a long sample";
    g_string_append_printf(text,
                           "  set those values or `auto`, or %s, or set `allow_id_dropping: true`; "
                           "`scsim limits` adds headroom\n",
                           split);
}

static void append_check(GString *text, const ScDemand *demand, const ScExcess *excess,
                         const char *subject, const char *counted, const char *key,
                         const ScLimit *limit)
{
    if (excess->steps == 0)
        return;
    g_string_append_printf(text,
                           "%s is exceeded: over all the data it needs to be %" PRId64
                           "\n  step %" PRId64 ": %s has",
                           key, excess->most, excess->first_step, subject);
    append_overrun(text, demand, excess, counted, key, limit);
    g_string_append_c(text, '\n');
}

static void append_checks(GString *text, const ScDemand *demand)
{
    const ScWorkload *workload = demand->of->workload;
    g_autofree char *sample = g_strdup_printf("sample %" PRId64, demand->first_long_sample);
    append_check(text, demand, &demand->sample_ids, sample, "IDs", "max_ids_per_chip_per_sample",
                 &workload->max_ids_per_chip_per_sample);
    for (int t = 0; t < workload->table_count; t++) {
        const ScTable *table = &workload->tables[t];
        g_autofree char *subject = g_strconcat("table ", table->name, NULL);
        append_check(text, demand, &demand->tables[t].ids, subject, "IDs", "max_ids_per_table",
                     &table->max_ids_per_table);
        append_check(text, demand, &demand->tables[t].unique_ids, subject, "unique IDs",
                     "max_unique_ids_per_table", &table->max_unique_ids_per_table);
    }
}

static bool refuse_if_any(GString *causes, GError **error)
{
    if (causes->len > 0)
        g_set_error_literal(error, SC_ERROR, SC_STATUS_LIMIT_EXCEEDED, g_strchomp(causes->str));
    return causes->len == 0;
}

bool sc_demand_check(const ScDemand *demand, GError **error)
{
    if (!demand->refused)
        return true;
    g_autoptr(GString) text = g_string_new(NULL);
    int over = 0;
    for (int k = 0; k < demand->of->count && !demand->of->workload->allow_id_dropping; k++)
        over += append_stack(text, demand, k, over < STACKS_WITH_STEPS);
    if (over > 0)
        append_ways_out(text, demand->of);
    append_checks(text, demand);
    return refuse_if_any(text, error);
}

bool sc_demand_check_totals(const ScDemand *demand, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_checks(text, demand);
    return refuse_if_any(text, error);
}

void sc_demand_warn(const ScDemand *demand, GPtrArray *warnings)
{
    for (int k = 0; k < demand->of->count; k++) {
        const ScStackDemand *asked = &demand->stacks[k];
        const ScStack *stack = &demand->of->stacks[k];
        int64_t over_limits = asked->need.dropped_ids - asked->buffer_overflow;
        if (over_limits > 0)
            g_ptr_array_add(warnings,
                            g_strdup_printf("stack %s dropped %s IDs; it would drop none with "
                                            "max_ids_per_partition = %" PRId64
                                            " and max_unique_ids_per_partition = %" PRId64,
                                            stack->name, sc_grouped(over_limits).text,
                                            asked->need.max_ids, asked->need.max_unique_ids));
        if (asked->buffer_overflow > 0)
            g_ptr_array_add(
                warnings,
                g_strdup_printf("stack %s dropped %s IDs for lack of room in "
                                "suggested_coo_buffer_size = %" PRId64 " (%s), which happens even "
                                "if dropping is not allowed; %" PRId64 " would hold them",
                                stack->name, sc_grouped(asked->buffer_overflow).text,
                                stack->limits.suggested_coo_buffer_size.value,
                                stack->limits.suggested_coo_buffer_size.place,
                                sc_demand_buffer_size(demand, k)));
    }
}

int64_t sc_demand_buffer_size(const ScDemand *demand, int stack)
{
    const ScStacks *stacks = demand->of;
    int64_t max_ids = stacks->stacks[stack].limits.max_ids_per_partition.value;
    return MIN(demand->stacks[stack].buffer_bound * stacks->cores_per_device,
               sc_stacks_default_buffer_entries(stacks, max_ids));
}
