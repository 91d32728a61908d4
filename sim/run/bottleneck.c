/* Names what bounds a step. The tests go from the outside in: the host, then the TensorCore, then
 * overheads on the SparseCores that a setting can remove, and last the hardware's own bounds. */
#include "sim/base/text.h"
#include "sim/run/host_stage.h"
#include "sim/run/measure.h"

/* An overhead is named once it takes this share of the time. */
static const double notable = 0.3;

typedef struct {
    ScResult *result;
    const ScWorkload *workload;
    ScPassResult work; /* both passes together */
    int stack_count;   /* 0 for an own program */
} Case;

/* Takes the evidence. */
static bool name(const Case *c, ScBottleneckKind kind, char *evidence, const char *advice)
{
    c->result->bottleneck = (ScBottleneck){kind, evidence, g_strdup(advice)};
    return true;
}

static double percent(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : 0;
}

static double device_seconds(const Case *c)
{
    double sparse = c->result->timing.sparse_seconds, dense = c->result->timing.dense_seconds;
    return c->workload->pipelining ? MAX(sparse, dense) : sparse + dense;
}

static double stack_seconds(const Case *c, int stack)
{
    const ScPassResult *passes = c->result->stack_results[stack].passes;
    return passes[SC_PASS_FORWARD].seconds + passes[SC_PASS_BACKWARD].seconds;
}

static bool blame_host(const Case *c)
{
    const ScResult *result = c->result;
    double preprocess = result->timing.phase_seconds[SC_PHASE_HOST];
    double transfer = result->timing.phase_seconds[SC_PHASE_TRANSFER];
    if (result->timing.host_bound_seconds <= device_seconds(c))
        return false;
    ScText device = sc_seconds_text(device_seconds(c));
    if (MAX(preprocess, transfer) <= device_seconds(c))
        return name(c, SC_BOTTLENECK_HOST,
                    g_strdup_printf("Preprocessing and transfer take %s together, with one batch "
                                    "prefetched; the device needs only %s.",
                                    sc_seconds_text(preprocess + transfer).text, device.text),
                    "Raise host.maximum_parallel_iterations, so that the two overlap.");
    if (preprocess >= transfer)
        return name(c, SC_BOTTLENECK_HOST,
                    g_strdup_printf("Preprocessing a batch takes %s with host.threads = %s; the "
                                    "device needs only %s.",
                                    sc_seconds_text(preprocess).text,
                                    sc_grouped(c->workload->host.threads).text, device.text),
                    "Raise host.threads, or lower host.chips_per_host.");
    return name(c, SC_BOTTLENECK_HOST,
                g_strdup_printf("Sending each chip its %s of padded input buffers takes %s; the "
                                "device needs only %s.",
                                sc_bytes_text((double)sc_host_bytes_per_chip(result->plan)).text,
                                sc_seconds_text(transfer).text, device.text),
                "Set suggested_coo_buffer_size, or lower max_ids_per_partition; `scsim limits` "
                "gives both.");
}

static bool blame_dense(const Case *c)
{
    double sparse = c->result->timing.sparse_seconds, dense = c->result->timing.dense_seconds;
    if (!c->workload->pipelining && MIN(sparse, dense) >= 0.25 * (sparse + dense) && dense > 0)
        return name(c, SC_BOTTLENECK_NO_PIPELINING,
                    g_strdup_printf("The SparseCores (%s) and the TensorCore (%s) take turns.",
                                    sc_seconds_text(sparse).text, sc_seconds_text(dense).text),
                    c->workload->mode == SC_MODE_TRAIN
                        ? "pipelining: true overlaps them; lookups then miss the latest update."
                        : "pipelining: true overlaps them.");
    if (dense <= sparse)
        return false;
    double placed = c->result->dense.totals.seconds[SC_DENSE_TABLES] /
                    (double)c->result->timing.simulated_steps;
    if (2 * placed > dense)
        return name(c, SC_BOTTLENECK_TENSORCORE,
                    g_strdup_printf("The tables placed on the TensorCore take %s of its %s.",
                                    sc_seconds_text(placed).text, sc_seconds_text(dense).text),
                    "Give the larger of them placement: sparsecore; `scsim tune` tries it.");
    return name(c, SC_BOTTLENECK_TENSORCORE,
                g_strdup_printf("The dense part takes %s, and the embeddings only %s.",
                                sc_seconds_text(dense).text, sc_seconds_text(sparse).text),
                "No embedding setting gains much; shrink the dense part, or add chips.");
}

/* Each minibatch pays the exchanges' latency again, which shows as time that no bound explains. */
static bool blame_minibatches(const Case *c)
{
    double lost = 0;
    int most = 1;
    for (int i = 0; i < c->stack_count; i++) {
        const ScStackResult *stack = &c->result->stack_results[i];
        most = MAX(most, stack->minibatches);
        for (ScPass pass = 0; pass < SC_PASS_COUNT; pass++)
            lost += stack->passes[pass].seconds * (1 - stack->passes[pass].share) *
                    (1 - 1.0 / MAX(stack->minibatches, 1));
    }
    if (most < 3 || lost < 0.45 * c->result->timing.sparse_seconds)
        return false;
    return name(c, SC_BOTTLENECK_MINIBATCHES,
                g_strdup_printf("A step is split into as many as %d minibatches, each with its own "
                                "exchanges, and reaches %.0f%% of its tightest bound.",
                                most, 100 * c->work.share),
                "Raise max_ids_per_partition and max_unique_ids_per_partition; `scsim check` shows "
                "how far they can go.");
}

static bool could_stack_more(const Case *c)
{
    const ScTable *tables = c->workload->tables;
    for (int i = 1; i < c->stack_count; i++)
        for (int j = 0; j < i; j++) {
            const ScStack *stacks = c->result->stacks->stacks;
            if (!sc_tables_differ(&tables[stacks[i].tables->table],
                                  &tables[stacks[j].tables->table]))
                return true;
        }
    return false;
}

static bool blame_launches(const Case *c)
{
    const ScResult *result = c->result;
    double launch = result->timing.phase_seconds[SC_PHASE_LAUNCH], total = launch + c->work.seconds;
    int passes = c->workload->mode == SC_MODE_TRAIN ? 2 : 1;
    /* A short run is no cheaper for hiding the next launch. */
    double floor = c->stack_count * passes * c->workload->machine.launch_us / 1e6;
    if (could_stack_more(c) && floor >= 2 * notable * total)
        return name(
            c, SC_BOTTLENECK_STACKING,
            g_strdup_printf("%d stacks each pay for their own launches and exchanges; "
                            "launches alone take %.0f%% of the SparseCores' time.",
                            c->stack_count, percent(launch, total)),
            c->workload->stacking == SC_STACKING_OFF
                ? "stacking: auto joins the tables that are alike; lists, such as [[a, b]], "
                  "also join tables of different widths."
                : "List tables together under stacking, even of different widths; `scsim "
                  "tune` tries groupings.");
    if (launch < 0.5 * total || launch == 0)
        return false;
    return name(c, SC_BOTTLENECK_LAUNCH,
                g_strdup_printf("Launches take %.0f%% of the SparseCores' time; the work itself "
                                "takes only %s.",
                                percent(launch, total), sc_seconds_text(c->work.seconds).text),
                c->stack_count > 0 ? "A larger batch_size spreads that cost over more samples."
                                   : "Give each launch more work.");
}

static bool blame_skew(const Case *c)
{
    const ScResult *result = c->result;
    double most = 0, mean = 0;
    int busiest = 0;
    for (int core = 0; core < result->balance.cores; core++) {
        double busy = (double)sc_working_cycles(result->balance.core_loads[core].counters.cycles);
        mean += busy / result->balance.cores;
        busiest = busy > most ? core : busiest;
        most = MAX(most, busy);
    }
    if (most - mean <= notable * most)
        return false;
    return name(c, SC_BOTTLENECK_SKEW,
                g_strdup_printf("Core %d works %.1f times as long as the mean, and the others wait "
                                "for it.",
                                busiest, most / mean),
                c->stack_count > 0 ? "`scsim limits --explain` names the IDs, and shows what "
                                     "rehash or padding_id would change."
                                   : "Spread the work evenly over the cores.");
}

static bool blame_narrow_rows(const Case *c)
{
    const int64_t granule = c->workload->machine.stream.granule_bytes;
    double seconds = 0, useful = 0, moved = 0;
    bool packable = false;
    for (int i = 0; i < c->stack_count; i++) {
        const ScStackResult *stack = &c->result->stack_results[i];
        if (c->result->plan->stack_plans[i].shape.row_bytes > granule &&
            2 * stack->useful_bytes > stack->moved_bytes)
            continue;
        seconds += stack_seconds(c, i);
        packable |=
            c->result->stacks->stacks[i].width == 8 && stack->useful_bytes < stack->moved_bytes;
        useful += (double)stack->useful_bytes;
        moved += (double)stack->moved_bytes;
    }
    if (moved == 0 || seconds < 0.5 * c->work.seconds)
        return false;

    return name(
        c, SC_BOTTLENECK_NARROW_ROWS,
        g_strdup_printf("Rows are so short that time goes by the ID, not by the byte: "
                        "%.0f%% of the table bytes moved are useful, and HBM runs at %.0f%% "
                        "of its peak.",
                        percent(useful, moved),
                        percent(c->work.bound_seconds[SC_BOUND_HBM], c->work.seconds)),
        packable && !c->workload->packed_narrow_rows
            ? "Wider tables would cost little more; packed_narrow_rows: true saves the padding in "
              "HBM and in exchanges."
            : "Wider tables would cost little more; small ones can take placement: tensorcore.");
}

static double cause_share(const Case *c, ScCause cause)
{
    double all = 0;
    for (ScCause other = 0; other < SC_CAUSE_COUNT; other++)
        all += (double)c->work.cycles[other];
    return all > 0 ? (double)c->work.cycles[cause] / all : 0;
}

static const char *advice_on_bytes(const Case *c, ScBound bound)
{
    bool has_f32 = false;
    for (int i = 0; i < c->stack_count; i++)
        has_f32 |= c->result->plan->stack_plans[i].shape.dtype == SC_DTYPE_F32;
    if (c->stack_count == 0)
        return "Move fewer bytes, by doing more with each while it is in SPMEM.";
    if (bound == SC_BOUND_ICI)
        return has_f32 ? "dtype: bf16 shrinks the rows exchanged, and placement: tensorcore keeps "
                         "small tables off the links."
                       : "placement: tensorcore keeps small tables off the links.";
    if (c->workload->gather_operand == SC_OPERAND_HBM)
        return "gather_operand: spmem moves fewer bytes, if it fits; more chips share the rest.";
    return has_f32 ? "dtype: bf16 halves the tables' bytes; more chips share the rest."
                   : "More chips share the bytes.";
}

static void name_bound(const Case *c, ScBound bound)
{
    const ScMachineConfig *machine = &c->workload->machine;
    double share = c->work.seconds > 0 ? c->work.bound_seconds[bound] / c->work.seconds : 0;
    if (bound == SC_BOUND_HBM)
        name(c, SC_BOTTLENECK_HBM_BANDWIDTH,
             g_strdup_printf("HBM moves %.0f GB/s per chip, %.0f%% of its peak of %.0f GB/s.",
                             share * machine->hbm.gb_per_s, 100 * share, machine->hbm.gb_per_s),
             advice_on_bytes(c, bound));
    else if (bound == SC_BOUND_ICI)
        name(c, SC_BOTTLENECK_ICI,
             g_strdup_printf("The busiest link carries %.0f%% of the %.0f GB/s that it can.",
                             100 * share, machine->ici.link_gb_per_s * machine->ici.efficiency),
             advice_on_bytes(c, bound));
    else if (bound == SC_BOUND_TILE_PORT)
        name(c, SC_BOTTLENECK_TILE_PORT,
             g_strdup_printf("The tiles' ports to memory carry %.0f%% of their %s B per cycle.",
                             100 * share, sc_grouped(machine->tile.port_bytes_per_cycle).text),
             advice_on_bytes(c, bound));
    else
        name(c, SC_BOTTLENECK_VECTOR_ISSUE,
             g_strdup_printf("Tiles are issuing for %.0f%% of the time, and the busiest vector "
                             "slot is %.0f%% full.",
                             100 * cause_share(c, SC_CAUSE_BUSY), 100 * share),
             "--profile shows the lines that take the cycles; more chips bring more tiles.");
}

static void blame_hardware(const Case *c)
{
    ScCause worst = SC_CAUSE_BUSY;
    for (ScCause cause = 0; cause < SC_CAUSE_COUNT; cause++)
        worst = c->work.cycles[cause] > c->work.cycles[worst] ? cause : worst;
    if (c->work.share >= 0.4)
        name_bound(c, c->work.tightest);
    else if (worst == SC_CAUSE_BUSY || worst == SC_CAUSE_BANK_CONFLICT || worst == SC_CAUSE_CHECKS)
        name_bound(c, SC_BOUND_VECTOR_ISSUE);
    else if (worst == SC_CAUSE_HBM_BANDWIDTH)
        name_bound(c, SC_BOUND_HBM);
    else if (worst == SC_CAUSE_ICI)
        name(c, SC_BOTTLENECK_ICI,
             g_strdup_printf("Tiles wait for exchanges for %.0f%% of the time, though the busiest "
                             "link is only %.0f%% full.",
                             100 * cause_share(c, worst),
                             percent(c->work.bound_seconds[SC_BOUND_ICI], c->work.seconds)),
             "A larger batch_size, or fewer stacks, spreads that latency; fewer chips shorten it.");
    else
        name(c, SC_BOTTLENECK_LATENCY,
             g_strdup_printf("Nothing is more than %.0f%% used; the commonest stall is %s, for "
                             "%.0f%% of the time.",
                             100 * c->work.share, sc_cause_name(worst),
                             100 * cause_share(c, worst)),
             c->stack_count > 0 ? "A larger batch_size keeps more requests in flight."
                                : "Keep more streams in flight; --profile shows where tiles wait.");
}

void sc_result_find_bottleneck(ScResult *result)
{
    Case c = {result, result->workload, .stack_count = result->stacks ? result->stacks->count : 0};
    for (ScPass pass = 0; pass < SC_PASS_COUNT; pass++)
        sc_pass_add(&c.work, &result->timing.passes[pass]);
    sc_pass_finish(&c.work, 1);
    if (!blame_host(&c) && !blame_dense(&c) && !blame_minibatches(&c) && !blame_launches(&c) &&
        !blame_skew(&c) && !blame_narrow_rows(&c))
        blame_hardware(&c);
}
