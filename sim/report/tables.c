#include "sim/report/tables.h"

#include <string.h>

#include "sim/report/words.h"

static uint64_t spmem_bytes(const ScStackPlan *plan)
{
    return plan->spmem.fixed_bytes + plan->spmem.limit_bytes;
}

int sc_fullest_stack(const ScPlan *plan)
{
    int fullest = 0;
    for (int i = 1; i < plan->stacks->count; i++)
        if (spmem_bytes(&plan->stack_plans[i]) > spmem_bytes(&plan->stack_plans[fullest]))
            fullest = i;
    return fullest;
}

double sc_limit_use(const ScResult *result, int stack)
{
    const ScLimits *limits = &result->stacks->stacks[stack].limits;
    const ScStackNeed *need = &result->stack_results[stack].need;
    return MAX((double)need->max_ids / (double)limits->max_ids_per_partition.value,
               (double)need->max_unique_ids / (double)limits->max_unique_ids_per_partition.value);
}

/* Under `auto` all stacks are equally tight, and the one that needs most comes first. */
static bool is_tighter(const ScResult *result, int stack, int other)
{
    double use = sc_limit_use(result, stack);
    double other_use = sc_limit_use(result, other);
    if (use != other_use)
        return use > other_use;
    int64_t ids = result->stack_results[stack].need.max_ids;
    int64_t other_ids = result->stack_results[other].need.max_ids;
    return ids != other_ids ? ids > other_ids : stack < other;
}

int sc_tightest_stack(const ScResult *result)
{
    int tightest = 0;
    for (int i = 1; i < result->stacks->count; i++)
        if (is_tighter(result, i, tightest))
            tightest = i;
    return tightest;
}

bool sc_is_among_tightest(const ScResult *result, int stack, int most)
{
    int tighter = 0;
    for (int i = 0; i < result->stacks->count && tighter < most; i++)
        tighter += is_tighter(result, i, stack);
    return tighter < most;
}

static void add_title(ScGrid *grid, const ScStacks *stacks, int stack)
{
    g_autofree char *title = sc_stack_title(stacks, stack);
    sc_grid_add(grid, "%s", title);
}

static void add_count(ScGrid *grid, uint64_t count)
{
    sc_grid_add(grid, "%s", sc_grouped((int64_t)count).text);
}

static void add_bytes(ScGrid *grid, uint64_t bytes)
{
    sc_grid_add(grid, "%s", sc_bytes_text((double)bytes).text);
}

static void add_seconds(ScGrid *grid, double seconds)
{
    sc_grid_add(grid, "%s", seconds > 0 ? sc_seconds_text(seconds).text : "-");
}

static void add_need(ScGrid *grid, int64_t need, const ScLimit *limit)
{
    sc_grid_add(grid, "%s %s %s", sc_grouped(need).text, need > limit->value ? ">" : "of",
                sc_grouped(limit->value).text);
}

ScGrid *sc_table_of_needs(const ScResult *result, int most)
{
    ScGrid *grid =
        sc_grid_new(result->simulated ? "stack|>IDs|>unique IDs|>buffer|>dropped|>forward|>backward"
                                      : "stack|>IDs|>unique IDs|>buffer");
    for (int i = 0; i < result->stacks->count; i++) {
        if (!sc_is_among_tightest(result, i, most))
            continue;
        const ScLimits *limits = &result->stacks->stacks[i].limits;
        const ScStackResult *stack = &result->stack_results[i];
        add_title(grid, result->stacks, i);
        add_need(grid, stack->need.max_ids, &limits->max_ids_per_partition);
        add_need(grid, stack->need.max_unique_ids, &limits->max_unique_ids_per_partition);
        add_count(grid, stack->need.required_buffer_size);
        if (!result->simulated)
            continue;
        add_count(grid, stack->need.dropped_ids);
        for (ScPass pass = 0; pass < SC_PASS_COUNT; pass++)
            add_seconds(grid, stack->passes[pass].seconds);
    }
    return grid;
}

static void add_largest(ScGrid *grid, int64_t largest)
{
    sc_grid_add(grid, "%s", largest > 0 ? sc_grouped(largest).text : "none");
}

ScGrid *sc_table_of_plans(const ScResult *result)
{
    ScGrid *grid = sc_grid_new("stack|>max IDs|>max unique|>SPMEM|>HBM stack");
    if (result->headroom != NULL) {
        sc_grid_add_column(grid, "largest: IDs", true);
        sc_grid_add_column(grid, "unique", true);
        sc_grid_add_column(grid, "both", true);
    }
    for (int i = 0; i < result->stacks->count; i++) {
        const ScStackPlan *plan = &result->plan->stack_plans[i];
        add_title(grid, result->stacks, i);
        add_count(grid, plan->stack->limits.max_ids_per_partition.value);
        add_count(grid, plan->stack->limits.max_unique_ids_per_partition.value);
        add_bytes(grid, spmem_bytes(plan));
        add_bytes(grid, MAX(plan->passes[SC_PASS_FORWARD].hbm_stack_bytes,
                            plan->passes[SC_PASS_BACKWARD].hbm_stack_bytes));
        if (result->headroom != NULL) {
            add_largest(grid, result->headroom->stacks[i].max_ids);
            add_largest(grid, result->headroom->stacks[i].max_unique_ids);
            add_largest(grid, result->headroom->stacks[i].both);
        }
    }
    return grid;
}

ScGrid *sc_table_of_members(const ScStacks *stacks)
{
    ScGrid *grid = sc_grid_new("stack|tables");
    for (int i = 0; i < stacks->count; i++) {
        if (stacks->stacks[i].table_count == 1)
            continue;
        g_autofree char *members = sc_stack_members(stacks, i);
        add_title(grid, stacks, i);
        sc_grid_add(grid, "%s", members);
    }
    g_autoptr(GString) replicated = g_string_new(NULL);
    for (int i = 0; i < stacks->workload->table_count; i++) {
        const ScTable *table = &stacks->workload->tables[i];
        if (table->placement == SC_PLACEMENT_TENSORCORE)
            g_string_append_printf(replicated, "%s%s", replicated->len > 0 ? ", " : "",
                                   table->name);
    }
    if (replicated->len > 0) {
        sc_grid_add(grid, "on the TensorCore");
        sc_grid_add(grid, "%s", replicated->str);
    }
    return grid;
}

static void add_buffer(ScGrid *grid, ScPass pass, const ScBuffer *buffer, uint64_t limit_bytes)
{
    sc_grid_add(grid, "%s", sc_pass_name(pass));
    sc_grid_add(grid, "%s", buffer->name);
    if (buffer->space == SC_SPACE_SPMEM)
        add_count(grid, buffer->address);
    add_count(grid, buffer->bytes);
    sc_grid_add(grid, "%s", limit_bytes > 0 ? sc_grouped((int64_t)limit_bytes).text : "-");
    g_autofree char *file = g_path_get_basename(buffer->source.file);
    sc_grid_add(grid, "%s:%u", file, buffer->source.line);
}

ScGrid *sc_table_of_buffers(const ScStackPlan *plan, ScSpace space)
{
    ScGrid *grid = sc_grid_new(space == SC_SPACE_SPMEM
                                   ? "pass|buffer|>address|>bytes|>from the limits|declared at"
                                   : "pass|buffer|>bytes|>from the limits|declared at");
    for (ScPass index = 0; index < SC_PASS_COUNT; index++) {
        const ScPassPlan *pass = &plan->passes[index];
        for (uint32_t i = 0; pass->program != NULL && i < pass->program->buffer_count; i++) {
            const ScBuffer *buffer = &pass->program->buffers[i];
            if (buffer->space == space && buffer->bytes > 0 &&
                !(buffer->flags & SC_BUFFER_EXTERNAL))
                add_buffer(grid, index, buffer, pass->limit_bytes ? pass->limit_bytes[i] : 0);
        }
    }
    return grid;
}

void sc_hbm_parts(const ScHbmUse *hbm, ScHbmPart parts[SC_HBM_PARTS])
{
    const ScHbmPart all[SC_HBM_PARTS] = {
        {"tables", "this chip's shards", hbm->table_bytes},
        {"slots", "the optimizers' state", hbm->slot_bytes},
        {"replicated", "tables on the TensorCore, with their slots", hbm->replicated_bytes},
        {"stack", "exchange buffers, sized from the limits", hbm->stack_bytes},
        {"inputs", "heap: prefetched batches", hbm->input_bytes},
        {"activations", "heap: activations and gradients in flight", hbm->activation_bytes},
        {"dense", "heap: dense weights and layer outputs", hbm->dense_bytes},
    };
    memcpy(parts, all, sizeof all);
}

static void add_hbm_row(ScGrid *grid, ScHbmPart part, uint64_t capacity_bytes)
{
    sc_grid_add(grid, "%s", part.name);
    add_bytes(grid, part.bytes);
    sc_grid_add(grid, "%s", sc_percent_text((double)part.bytes, (double)capacity_bytes).text);
    sc_grid_add(grid, "%s", part.meaning);
}

ScGrid *sc_table_of_hbm(const ScHbmUse *hbm)
{
    ScGrid *grid = sc_grid_new("part|>size|>of HBM|what it is");
    ScHbmPart parts[SC_HBM_PARTS];
    sc_hbm_parts(hbm, parts);
    for (int i = 0; i < SC_HBM_PARTS; i++)
        if (parts[i].bytes > 0)
            add_hbm_row(grid, parts[i], hbm->capacity_bytes);
    g_autofree char *padding = g_strdup_printf("with %s of padding in tables and slots",
                                               sc_bytes_text((double)hbm->padding_bytes).text);
    add_hbm_row(grid, (ScHbmPart){"total", padding, hbm->total_bytes}, hbm->capacity_bytes);
    return grid;
}

static void add_cause_share(ScGrid *grid, const uint64_t *cycles, ScCause cause)
{
    double total = 0;
    for (ScCause each = 0; each < SC_CAUSE_COUNT; each++)
        total += (double)cycles[each];
    sc_grid_add(grid, "%s", sc_percent_text((double)cycles[cause], total).text);
}

ScGrid *sc_table_of_causes(const ScResult *result)
{
    ScGrid *grid = sc_grid_new("cause|>tile cycles|>of the run|>of forward|>of backward");
    for (ScCause cause = 0; cause < SC_CAUSE_COUNT; cause++) {
        if (result->timing.cause_cycles[cause] == 0)
            continue;
        sc_grid_add(grid, "%s", sc_cause_title(cause));
        add_count(grid, result->timing.cause_cycles[cause]);
        add_cause_share(grid, result->timing.cause_cycles, cause);
        for (ScPass pass = 0; pass < SC_PASS_COUNT; pass++)
            add_cause_share(grid, result->timing.passes[pass].cycles, cause);
    }
    return grid;
}

ScGrid *sc_table_of_bounds(const ScResult *result)
{
    ScGrid *grid = sc_grid_new("pass|>takes");
    for (ScBound bound = 0; bound < SC_BOUND_COUNT; bound++)
        sc_grid_add_column(grid, sc_bound_title(bound), true);
    for (ScPass index = 0; index < SC_PASS_COUNT; index++) {
        const ScPassResult *pass = &result->timing.passes[index];
        if (pass->seconds <= 0)
            continue;
        sc_grid_add(grid, "%s", sc_pass_name(index));
        add_seconds(grid, pass->seconds);
        for (ScBound bound = 0; bound < SC_BOUND_COUNT; bound++)
            add_seconds(grid, pass->bound_seconds[bound]);
    }
    return grid;
}

ScGrid *sc_table_of_cores(const ScResult *result)
{
    ScGrid *grid = sc_grid_new("core|>entries sent|>entries owned|>instructions|>busiest tile|"
                               ">its working cycles|>bytes sent");
    for (int core = 0; core < result->balance.cores; core++) {
        const uint64_t *cycles =
            &result->balance.tile_busy_cycles[(size_t)core * result->balance.tiles];
        int busiest = 0;
        for (int tile = 1; tile < result->balance.tiles; tile++)
            busiest = cycles[tile] > cycles[busiest] ? tile : busiest;
        uint64_t sent = 0;
        for (int to = 0; result->balance.sent_bytes != NULL && to < result->balance.cores; to++)
            sent += result->balance.sent_bytes[core * result->balance.cores + to];
        sc_grid_add(grid, "%d", core);
        add_count(grid, result->balance.core_loads[core].entries_sent);
        add_count(grid, result->balance.core_loads[core].entries_owned);
        add_count(grid, result->balance.core_loads[core].counters.instructions);
        sc_grid_add(grid, "%d", busiest);
        add_count(grid, cycles[busiest]);
        sc_grid_add(grid, "%s", result->balance.sent_bytes ? sc_grouped((int64_t)sent).text : "-");
    }
    return grid;
}
