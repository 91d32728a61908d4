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

/* Looking only where the need reaches a new high keeps this cheap. */
static void find_hottest(ScStackDemand *total, const ScStacks *stacks, int k, const ScBatch *batch,
                         const ScStackBatch *asked)
{
    const ScStack *stack = &stacks->stacks[k];
    bool matters = asked->loads != NULL ||
                   sc_exceeds(asked->need.max_ids, &stack->limits.max_ids_per_partition);
    if (!matters ||
        (asked->need.max_ids <= total->need.max_ids && asked->excess_ids.count <= total->ids.most))
        return;
    int source = asked->excess_ids.count > 0 ? asked->excess_ids.source : asked->fullest_source;
    ScHotId hottest = sc_hottest_id(stacks, stack, batch, source);
    if (hottest.entries > total->hottest.entries)
        total->hottest = hottest;
}

void sc_demand_add(ScDemand *demand, const ScBatch *batch, const ScPartitioned *partitioned)
{
    const ScWorkload *workload = demand->of->workload;
    int64_t step = partitioned->step;
    demand->steps++;
    demand->refused |= partitioned->refused;
    for (int k = 0; k < partitioned->count; k++) {
        find_hottest(&demand->stacks[k], demand->of, k, batch, &partitioned->stacks[k]);
        add_stack(&demand->stacks[k], &partitioned->stacks[k], step, &demand->of->stacks[k].limits);
    }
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

int sc_demand_stack_with_hot_id(const ScDemand *demand)
{
    for (int k = 0; k < demand->of->count; k++)
        if (sc_exceeds(demand->stacks[k].hottest.entries,
                       &demand->of->stacks[k].limits.max_ids_per_partition))
            return k;
    return -1;
}

static void append_ways_out(GString *text, const ScDemand *demand)
{
    const ScStacks *stacks = demand->of;
    const ScWorkload *workload = stacks->workload;
    int hot = sc_demand_stack_with_hot_id(demand);
    if (hot >= 0 && workload->minibatching != SC_MINIBATCHING_SAMPLE) {
        g_autofree char *advice = sc_hot_id_advice(workload, demand->stacks[hot].hottest);
        g_string_append_printf(text, "  %s\n", advice);
    }
    if (workload->library == SC_LIBRARY_KERAS)
        g_string_append(text, "  keras-rs would drop the IDs over the limits silently\n");
    g_string_append(text, "  set those values or `auto`");
    if (workload->minibatching == SC_MINIBATCHING_SAMPLE &&
        stacks->max_minibatches < stacks->samples_per_core)
        g_string_append(text, ", or raise max_minibatches");
    else if (workload->minibatching != SC_MINIBATCHING_VOCAB && hot < 0 &&
             workload->library == SC_LIBRARY_JAX)
        g_string_append(text, ", or split the batch with `minibatching: vocab`");
    if (workload->library != SC_LIBRARY_TENSORFLOW)
        g_string_append(text, ", or set `allow_id_dropping: true`");
    g_string_append(text, "; `scsim limits` adds headroom\n");
}

static char *describe_full_buffer(const ScDemand *demand, int k)
{
    const ScStack *stack = &demand->of->stacks[k];
    const ScLimit *size = &stack->limits.suggested_coo_buffer_size;
    return g_strdup_printf("%s ID%s for lack of room in suggested_coo_buffer_size = %" PRId64
                           " (%s); %" PRId64 " would hold them",
                           sc_grouped(demand->stacks[k].buffer_overflow).text,
                           demand->stacks[k].buffer_overflow == 1 ? "" : "s", size->value,
                           size->place, sc_demand_buffer_size(demand, k));
}

static void append_full_buffers(GString *text, const ScDemand *demand)
{
    const ScWorkload *workload = demand->of->workload;
    gsize before = text->len;
    for (int k = 0; k < demand->of->count && !workload->allow_id_dropping; k++) {
        if (demand->stacks[k].buffer_overflow == 0)
            continue;
        g_autofree char *loss = describe_full_buffer(demand, k);
        g_string_append_printf(text, "stack %s would lose %s\n", demand->of->stacks[k].name, loss);
    }
    if (text->len == before)
        return;
    g_string_append(
        text,
        workload->library == SC_LIBRARY_TENSORFLOW
            ? "  TensorFlow would fail; `scsim limits --emit tensorflow` gives a "
              "max_ids_per_chip_per_sample that holds\n"
            : "  jax-tpu-embedding would drop them silently, although dropping is not allowed\n"
              "  set that size or `auto`, or leave the size out, or set `allow_id_dropping: "
              "true`\n");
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

static bool refuse_if_any(const ScDemand *demand, GString *causes, GError **error)
{
    if (causes->len == 0)
        return sc_stacks_check_buffers(demand->of, error);
    g_set_error_literal(error, SC_ERROR, SC_STATUS_LIMIT_EXCEEDED, g_strchomp(causes->str));
    return false;
}

bool sc_demand_check(const ScDemand *demand, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    int over = 0;
    for (int k = 0; k < demand->of->count && !sc_drops_over_limits(demand->of->workload); k++)
        over += append_stack(text, demand, k, over < STACKS_WITH_STEPS);
    if (over > 0)
        append_ways_out(text, demand);
    append_full_buffers(text, demand);
    append_checks(text, demand);
    return refuse_if_any(demand, text, error);
}

bool sc_demand_check_totals(const ScDemand *demand, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_checks(text, demand);
    return refuse_if_any(demand, text, error);
}

void sc_demand_warn(const ScDemand *demand, GPtrArray *warnings)
{
    for (int k = 0; k < demand->of->count && !demand->refused; k++) {
        const ScStackDemand *asked = &demand->stacks[k];
        const char *name = demand->of->stacks[k].name;
        int64_t over_limits = asked->need.dropped_ids - asked->buffer_overflow;
        if (over_limits > 0)
            g_ptr_array_add(warnings,
                            g_strdup_printf("stack %s dropped %s IDs; it would drop none with "
                                            "max_ids_per_partition = %" PRId64
                                            " and max_unique_ids_per_partition = %" PRId64,
                                            name, sc_grouped(over_limits).text, asked->need.max_ids,
                                            asked->need.max_unique_ids));
        if (asked->buffer_overflow > 0) {
            g_autofree char *loss = describe_full_buffer(demand, k);
            g_ptr_array_add(warnings, g_strdup_printf("stack %s dropped %s", name, loss));
        }
    }
}

int64_t sc_demand_buffer_size(const ScDemand *demand, int stack)
{
    const ScStacks *stacks = demand->of;
    int64_t max_ids = stacks->stacks[stack].limits.max_ids_per_partition.value;
    return sc_stacks_valid_buffer_entries(
        stacks, max_ids == SC_AUTO ? demand->stacks[stack].need.max_ids : max_ids,
        demand->stacks[stack].buffer_bound * stacks->cores_per_device);
}
