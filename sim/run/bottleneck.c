/* Puts the gains into words. The bottleneck is the resource whose doubling gains most. Where
 * something in the workload is what makes that resource matter, such as skew, the verdict names
 * that. Advice names a setting only if its gain is known from the step's critical path. */
#include <math.h>

#include "sim/base/text.h"
#include "sim/run/gains.h"
#include "sim/run/host_stage.h"
#include "sim/run/measure.h"

static const struct {
    const char *name, *title;
} kinds[SC_BOTTLENECK_COUNT] = {
    [SC_BOTTLENECK_HOST] = {"host", "the host"},
    [SC_BOTTLENECK_TENSORCORE] = {"tensorcore", "the TensorCore"},
    [SC_BOTTLENECK_NO_PIPELINING] = {"no_pipelining", "no pipelining"},
    [SC_BOTTLENECK_MINIBATCHES] = {"minibatches", "too many minibatches"},
    [SC_BOTTLENECK_SKEW] = {"skew", "skew"},
    [SC_BOTTLENECK_STACKING] = {"stacking", "too little stacking"},
    [SC_BOTTLENECK_LAUNCH] = {"launch", "launch cost"},
    [SC_BOTTLENECK_NARROW_ROWS] = {"narrow_rows", "narrow rows"},
    [SC_BOTTLENECK_HBM_BANDWIDTH] = {"hbm_bandwidth", "HBM bandwidth"},
    [SC_BOTTLENECK_ICI] = {"ici", "ICI"},
    [SC_BOTTLENECK_TILE_PORT] = {"tile_port", "the tiles' ports"},
    [SC_BOTTLENECK_VECTOR_ISSUE] = {"vector_issue", "instruction issue"},
    [SC_BOTTLENECK_LATENCY] = {"latency", "latency"},
    [SC_BOTTLENECK_STREAM_WINDOW] = {"stream_window", "the stream window"},
    [SC_BOTTLENECK_OPERANDS] = {"operands", "waiting for operands"},
};

const char *sc_bottleneck_name(ScBottleneckKind kind)
{
    return kinds[kind].name;
}

const char *sc_bottleneck_title(ScBottleneckKind kind)
{
    return kinds[kind].title;
}

typedef struct {
    ScResult *result;
    const ScWorkload *workload;
    ScPassResult work; /* both passes together */
    int stack_count;   /* 0 for a user's own program */
    ScResource resource;
    double gain; /* of doubling it, in seconds */
} Case;

static G_GNUC_PRINTF(3, 4) void name(const Case *c, ScBottleneckKind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    c->result->bottleneck.kind = kind;
    c->result->bottleneck.evidence = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

static G_GNUC_PRINTF(2, 3) bool advise(const Case *c, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    c->result->bottleneck.advice = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return true;
}

static double percent(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : 0;
}

static double of_step(const Case *c, double seconds)
{
    return percent(seconds, c->result->timing.step_seconds);
}

static double cause_percent(const Case *c, ScCause cause)
{
    return 100 * sc_cause_share(&c->work, cause);
}

static double bound_percent(const Case *c, ScBound bound)
{
    return percent(c->work.bound_seconds[bound], c->work.seconds);
}

static void explain_host(const Case *c)
{
    const ScTiming *timing = &c->result->timing;
    const ScText preprocess = sc_seconds_text(timing->phase_seconds[SC_PHASE_HOST]);
    const ScText transfer = sc_seconds_text(timing->phase_seconds[SC_PHASE_TRANSFER]);
    g_auto(GStrv) settings = sc_resource_settings(c->workload, c->resource, 2);
    if (c->resource == SC_RESOURCE_HOST_LINK) {
        name(c, SC_BOTTLENECK_HOST,
             "The chips wait for their input. Sending each its %s of padded buffers takes %s.",
             sc_bytes_text((double)sc_host_bytes_per_chip(c->result->plan)).text, transfer.text);
        advise(c, "Buffers are sized from the limits. `scsim limits` shows whether a lower "
                  "max_ids_per_partition or a suggested_coo_buffer_size would hold the data.");
        return;
    }
    name(c, SC_BOTTLENECK_HOST,
         "The chips wait for their input. Preprocessing a batch takes %s, and sending it %s%s.",
         preprocess.text, transfer.text,
         c->workload->host.maximum_parallel_iterations == 1 ? ", one after the other" : "");
    advise(c, "Setting %s would save %.0f%% of the step.", settings[0], of_step(c, c->gain));
}

static bool blame_taking_turns(const Case *c)
{
    const double gain = sc_gain_of_pipelining(c->result);
    if (gain <= c->gain || of_step(c, gain) < 2)
        return false;
    name(c, SC_BOTTLENECK_NO_PIPELINING, "The SparseCores (%s) and the TensorCore (%s) take turns.",
         sc_seconds_text(c->result->timing.sparse_seconds).text,
         sc_seconds_text(c->result->timing.dense_seconds).text);
    return advise(
        c, "Setting pipelining=true overlaps them, and would save about %.0f%% of the step.%s",
        of_step(c, gain),
        c->workload->mode == SC_MODE_TRAIN ? " Lookups then miss the latest update." : "");
}

static void explain_tensorcore(const Case *c)
{
    const ScTiming *timing = &c->result->timing;
    const double tables =
        c->result->dense.totals.seconds[SC_DENSE_TABLES] / (double)timing->simulated_steps;
    if (2 * tables > timing->dense_seconds) {
        name(c, SC_BOTTLENECK_TENSORCORE, "The tables placed on the TensorCore take %s of its %s.",
             sc_seconds_text(tables).text, sc_seconds_text(timing->dense_seconds).text);
        advise(c, "`scsim tune` finds which of them would be faster on the SparseCores.");
    } else {
        name(c, SC_BOTTLENECK_TENSORCORE, "The dense part takes %s, and the SparseCores' part %s.",
             sc_seconds_text(timing->dense_seconds).text,
             sc_seconds_text(timing->sparse_seconds).text);
        advise(c, "A smaller or faster dense part would gain most.");
    }
}

static bool blame_minibatches(const Case *c)
{
    double repeated = 0; /* time that no resource's peak explains, in all minibatches but one */
    int most = 1;
    for (int i = 0; i < c->stack_count; i++) {
        const ScStackResult *stack = &c->result->stack_results[i];
        most = MAX(most, stack->minibatches);
        for (ScPass pass = 0; pass < SC_PASS_COUNT; pass++)
            repeated += stack->passes[pass].seconds * (1 - stack->passes[pass].share) *
                        (1 - 1.0 / MAX(stack->minibatches, 1));
    }
    if (most < 3 || repeated < 0.45 * c->result->timing.sparse_seconds)
        return false;
    name(c, SC_BOTTLENECK_MINIBATCHES,
         "A step is split into as many as %d minibatches, and each waits for its own exchanges.",
         most);
    return advise(c,
                  "Higher limits need fewer minibatches. `scsim tune` finds the fastest that fit.");
}

static bool blame_stacking(const Case *c)
{
    const ScTiming *timing = &c->result->timing;
    const ScTable *tables = c->workload->tables;
    const int passes = c->workload->mode == SC_MODE_TRAIN ? 2 : 1;
    /* A stack costs at least a launch, even if its own work hides the next one. */
    if (c->stack_count * passes * c->workload->machine.launch_us * 1e-6 <
        0.6 * timing->sparse_seconds)
        return false;
    bool could_stack = false;
    for (int i = 1; i < c->stack_count && !could_stack; i++)
        for (int j = 0; j < i && !could_stack; j++)
            could_stack = !sc_tables_differ(&tables[c->result->stacks->stacks[i].tables->table],
                                            &tables[c->result->stacks->stacks[j].tables->table]);
    if (!could_stack)
        return false;
    name(c, SC_BOTTLENECK_STACKING,
         "Each of the %d stacks has its own launches and exchanges. Launches alone take %.0f%% of "
         "the SparseCores' time.",
         c->stack_count, percent(timing->phase_seconds[SC_PHASE_LAUNCH], timing->sparse_seconds));
    return advise(c, "Tables in one stack share those costs. `scsim tune` finds which to stack, "
                     "and the limits for them.");
}

static bool blame_skew(const Case *c)
{
    const ScBalance *balance = &c->result->balance;
    double most = 0, mean = 0;
    int busiest = 0;
    for (int core = 0; core < balance->cores; core++) {
        double busy = (double)sc_working_cycles(balance->core_loads[core].counters.cycles);
        mean += busy / balance->cores;
        busiest = busy > most ? core : busiest;
        most = MAX(most, busy);
    }
    const double seconds_per_cycle =
        1e-6 / c->workload->machine.clock_mhz / (double)c->result->timing.simulated_steps;
    if (mean > 0.7 * most || (most - mean) / balance->tiles * seconds_per_cycle < c->gain)
        return false;
    name(c, SC_BOTTLENECK_SKEW,
         "Core %d works %.1f times as long as the mean, and the others wait for it.", busiest,
         most / mean);
    return advise(c, c->stack_count > 0
                         ? "`scsim limits --explain` names the hot IDs, and tries remedies."
                         : "Spread the work evenly over the cores.");
}

/* One tile adds up all of an ID's gradients, unless kernel.long_run_chunk divides them. */
static bool blame_hot_id(const Case *c)
{
    for (int i = 0; i < c->stack_count; i++) {
        const ScStackResult *stack = &c->result->stack_results[i];
        const ScPassResult *backward = &stack->passes[SC_PASS_BACKWARD];
        const double waiting = sc_cause_share(backward, SC_CAUSE_BARRIER);
        if (waiting < 0.5 || waiting * backward->seconds < c->gain ||
            stack->need.entries < 16 * stack->need.unique_ids)
            continue;
        name(c, SC_BOTTLENECK_SKEW,
             "A few hot IDs take most lookups of %s. In its backward pass, tiles spend %.0f%% of "
             "the "
             "time waiting for the ones that add up those IDs' gradients.",
             c->result->stacks->stacks[i].name, 100 * waiting);
        return advise(c, "`scsim limits --explain` names the hot IDs, and tries remedies.");
    }
    return false;
}

static bool blame_narrow_rows(const Case *c)
{
    const int64_t granule = c->workload->machine.stream.granule_bytes;
    double seconds = 0, useful = 0, moved = 0;
    for (int i = 0; i < c->stack_count; i++) {
        const ScStackResult *stack = &c->result->stack_results[i];
        if (c->result->plan->stack_plans[i].shape.row_bytes > granule &&
            2 * stack->useful_bytes > stack->moved_bytes)
            continue;
        seconds += stack->passes[SC_PASS_FORWARD].seconds + stack->passes[SC_PASS_BACKWARD].seconds;
        useful += (double)stack->useful_bytes;
        moved += (double)stack->moved_bytes;
    }
    if (moved == 0 || seconds < 0.5 * c->work.seconds)
        return false;
    name(c, SC_BOTTLENECK_NARROW_ROWS,
         "Rows are so narrow that the number of IDs sets the time. HBM runs at %.0f%% of its peak, "
         "and %.0f%% of the table bytes that it moves are useful.",
         bound_percent(c, SC_BOUND_HBM), percent(useful, moved));
    return advise(
        c, "Wider rows would cost little more. `scsim tune` tries small tables on the TensorCore.");
}

static void explain_tiles(const Case *c)
{
    const double issuing = cause_percent(c, SC_CAUSE_BUSY),
                 waiting = cause_percent(c, SC_CAUSE_OPERAND);
    name(
        c, waiting > issuing ? SC_BOTTLENECK_OPERANDS : SC_BOTTLENECK_VECTOR_ISSUE,
        "Tiles issue instructions for %.0f%% of the time, and are waiting for operands for %.0f%%. "
        "The busiest vector slot is %.0f%% full.",
        issuing, waiting, bound_percent(c, SC_BOUND_VECTOR_ISSUE));
    advise(
        c, "--profile shows the lines that take the cycles.%s",
        waiting > issuing
            ? " Longer vectors, or independent work between dependent instructions, hide the wait."
            : "");
}

static void explain_resource(const Case *c)
{
    const ScMachineConfig *machine = &c->workload->machine;
    const bool own = c->stack_count == 0;
    const char *fewer_bytes =
        own ? "Move fewer bytes, by doing more with each while it is in SPMEM."
            : "Narrower tables or fewer IDs would move fewer bytes.";
    const char *larger_batch =
        own ? "Give each launch more work."
            : "This cost is the same for a larger batch, which spreads it over more samples.";
    switch (c->resource) {
    case SC_RESOURCE_LAUNCH:
        name(c, SC_BOTTLENECK_LAUNCH,
             "Launches take %.0f%% of the SparseCores' time, and the work itself %s.",
             percent(c->result->timing.phase_seconds[SC_PHASE_LAUNCH],
                     c->result->timing.sparse_seconds),
             sc_seconds_text(c->work.seconds).text);
        advise(c, "%s", larger_batch);
        break;
    case SC_RESOURCE_HBM_BANDWIDTH:
        name(c, SC_BOTTLENECK_HBM_BANDWIDTH,
             "Requests queue at HBM, which averages %.0f%% of its peak of %.0f GB/s.",
             bound_percent(c, SC_BOUND_HBM), machine->hbm.gb_per_s);
        advise(c, "%s", fewer_bytes);
        break;
    case SC_RESOURCE_STREAM_WINDOW:
        name(c, SC_BOTTLENECK_STREAM_WINDOW,
             "A tile's streams can have %s or %s requests in flight. Keeping its port busy over a "
             "round trip to HBM takes at least %s.",
             sc_bytes_text((double)machine->stream.bytes_in_flight).text,
             sc_grouped(machine->stream.requests_in_flight).text,
             sc_bytes_text(sc_window_to_fill_port(machine)).text);
        advise(c, "A machine with a larger window, or a shorter round trip, would be faster.");
        break;
    case SC_RESOURCE_TILE_PORT:
        name(c, SC_BOTTLENECK_TILE_PORT,
             "The tiles' ports to memory carry %.0f%% of their %s B per cycle.",
             bound_percent(c, SC_BOUND_TILE_PORT),
             sc_grouped(machine->tile.port_bytes_per_cycle).text);
        advise(c, "%s", fewer_bytes);
        break;
    case SC_RESOURCE_TILE_SPEED:
        explain_tiles(c);
        break;
    case SC_RESOURCE_ICI_BANDWIDTH:
        name(c, SC_BOTTLENECK_ICI, "The busiest link carries %.0f%% of the %.0f GB/s that it can.",
             bound_percent(c, SC_BOUND_ICI), machine->ici.link_gb_per_s * machine->ici.efficiency);
        advise(c, "%s",
               own ? fewer_bytes
                   : "Small tables on the TensorCore stay off the links; `scsim tune` tries that.");
        break;
    case SC_RESOURCE_ICI_LATENCY:
        name(c, SC_BOTTLENECK_ICI,
             "Tiles wait for exchanges for %.0f%% of the time, though the busiest link is only "
             "%.0f%% full.",
             cause_percent(c, SC_CAUSE_ICI), bound_percent(c, SC_BOUND_ICI));
        advise(c, "%s", larger_batch);
        break;
    default:
        name(c, SC_BOTTLENECK_LATENCY,
             "Tiles wait for round trips to HBM for %.0f%% of the time and at barriers for %.0f%%, "
             "while HBM is only %.0f%% busy.",
             cause_percent(c, SC_CAUSE_HBM_LATENCY), cause_percent(c, SC_CAUSE_BARRIER),
             bound_percent(c, SC_BOUND_HBM));
        advise(c, "%s",
               own ? "Keep more streams in flight; --profile shows where tiles wait."
                   : "The kernels' stages each wait for the one before; --profile shows where.");
    }
}

/* Halving the latency also doubles what a window can carry. So where a larger window gains about as
 * much, the window is the reason why latency matters. */
static bool is_bound_by_window(const Case *c)
{
    return c->resource == SC_RESOURCE_HBM_LATENCY &&
           c->result->bottleneck.gains[SC_RESOURCE_STREAM_WINDOW].doubled_seconds >
               c->gain - 0.02 * c->result->timing.step_seconds &&
           of_step(c, c->gain) > 4;
}

void sc_result_name_bottleneck(ScResult *result)
{
    ScBottleneck *verdict = &result->bottleneck;
    Case c = {result,
              result->workload,
              sc_result_work(result),
              result->stacks ? result->stacks->count : 0,
              SC_RESOURCE_LAUNCH,
              -INFINITY};
    for (ScResource resource = 0; resource < SC_RESOURCE_COUNT; resource++)
        if (verdict->gains[resource].method != SC_GAIN_UNUSED &&
            verdict->gains[resource].doubled_seconds > c.gain) {
            c.resource = resource;
            c.gain = verdict->gains[resource].doubled_seconds;
        }
    verdict->resource = c.resource =
        is_bound_by_window(&c) ? SC_RESOURCE_STREAM_WINDOW : c.resource;
    g_clear_pointer(&verdict->evidence, g_free);
    g_clear_pointer(&verdict->advice, g_free);

    const bool is_per_id =
        c.resource == SC_RESOURCE_TILE_SPEED || c.resource == SC_RESOURCE_HBM_LATENCY;
    if (blame_taking_turns(&c))
        return;
    if (c.resource < SC_RESOURCE_LAUNCH)
        explain_host(&c);
    else if (c.resource == SC_RESOURCE_TENSORCORE)
        explain_tensorcore(&c);
    else if (!blame_minibatches(&c) && !blame_stacking(&c) && !blame_skew(&c) &&
             !blame_hot_id(&c) && !(is_per_id && blame_narrow_rows(&c)))
        explain_resource(&c);
}

void sc_result_find_bottleneck(ScResult *result)
{
    sc_result_estimate_gains(result);
    sc_result_name_bottleneck(result);
}
