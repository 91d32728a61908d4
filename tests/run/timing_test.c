/* The step schedule: pipelining, the hosts, launches, sampling and start-up. */
#include "sim/run/runner.h"
#include "sim/run/sampling.h"
#include "tests/run/fixtures.h"

static const char one_table[] =
    "machine: {preset: v5p, chips: 2}\n"
    "mode: train\n"
    "batch_size: 256\n"
    "steps: 6\n"
    "tables: [{name: t, vocab: 100000, width: 64}]\n"
    "features: [{name: t, generate: {distribution: uniform, ids_per_sample: 8}}]\n";

static const char three_tables[] =
    "machine: {preset: v5p, chips: 2}\n"
    "batch_size: 64\n"
    "tables: [{name: a, vocab: 999, width: 32}, {name: b, vocab: 999, width: 32},\n"
    "         {name: c, vocab: 999, width: 32}]\n"
    "features: [{name: a, generate: &ids {distribution: uniform, ids_per_sample: 2}},\n"
    "           {name: b, generate: *ids}, {name: c, generate: *ids}]\n";

static void assert_near(double value, double expected, double share)
{
    ck_assert_double_eq_tol(value, expected, share * expected);
}

static const ScSpan *span_of(const ScResult *result, ScPhase phase, int64_t step)
{
    for (guint i = 0; i < result->timing.timeline->len; i++) {
        const ScSpan *span = &g_array_index(result->timing.timeline, ScSpan, i);
        if (span->phase == phase && span->step == step)
            return span;
    }
    ck_abort_msg("the timeline has no %s", sc_phase_name(phase));
    return NULL;
}

START_TEST(pipelining_nearly_doubles_a_balanced_step)
{
    double sparse_us = run_timing(workload_of(one_table, " "))->timing.step_seconds * 1e6;
    g_autofree char *dense = g_strdup_printf("dense={forward_us: %f, backward_us: %f}",
                                             sparse_us / 3, sparse_us * 2 / 3);
    const ScResult *serial = run_timing(workload_of(one_table, "%s", dense));
    const ScResult *piped = run_timing(workload_of(one_table, "%s; pipelining=true", dense));
    assert_near(serial->timing.step_seconds, 2e-6 * sparse_us, 0.01);
    ck_assert_int_eq(serial->bottleneck.kind, SC_BOTTLENECK_NO_PIPELINING);
    ck_assert_double_ge(serial->timing.step_seconds / piped->timing.step_seconds, 1.7);
    ck_assert_double_le(serial->timing.step_seconds / piped->timing.step_seconds, 2);
    /* Filling and draining cost one more step between them. */
    assert_near(piped->timing.seconds - span_of(piped, SC_PHASE_TRANSFER, 0)->end_seconds,
                7 * piped->timing.step_seconds, 0.02);
}
END_TEST

START_TEST(a_pipelined_cycle_updates_then_looks_up_beside_the_dense_part)
{
    const ScResult *result = run_timing(
        workload_of(one_table, "pipelining=true; dense={forward_us: 300, backward_us: 400}"));
    const ScSpan *update = span_of(result, SC_PHASE_BACKWARD, 0);
    const ScSpan *lookup = span_of(result, SC_PHASE_FORWARD, 2);
    ck_assert_double_le(span_of(result, SC_PHASE_DENSE_FORWARD, 1)->start_seconds,
                        update->start_seconds);
    ck_assert_double_le(update->end_seconds, lookup->start_seconds);
    ck_assert_double_le(lookup->end_seconds,
                        span_of(result, SC_PHASE_DENSE_BACKWARD, 1)->end_seconds);
    assert_near(result->timing.step_seconds, 700e-6 + 1.5e-6 /* the barrier */, 1e-4);
    ck_assert_int_eq(result->bottleneck.kind, SC_BOTTLENECK_TENSORCORE);
}
END_TEST

START_TEST(a_slow_host_sets_the_pace)
{
    const int hosts = _i + 1;
    const ScResult *result = run_timing(workload_of(
        one_table, "host={threads: 2, ids_per_second: 1e6, chips_per_host: %d}", 2 / hosts));
    assert_near(result->timing.step_seconds, 256 * 8 / (2e6 * hosts), 1e-6);
    ck_assert_double_gt(result->timing.seconds, 6 * result->timing.step_seconds);
    ck_assert_double_lt(result->timing.seconds, 6.5 * result->timing.step_seconds);
    ck_assert_int_eq(result->bottleneck.kind, SC_BOTTLENECK_HOST);
    assert_contains(result->bottleneck.advice, "host.threads");
}
END_TEST

START_TEST(limits_far_above_the_need_cost_transfer_time)
{
    const char *high = "max_ids_per_partition=30000";
    const ScResult *padded = run_timing(workload_of(one_table, "%s", high));
    const ScMachineConfig *machine = &padded->workload->machine;
    assert_near(padded->timing.step_seconds,
                12.0 * 30000 * 8 * 4 / (machine->host_link_gb_per_s * 1e9), 1e-3);
    assert_contains(padded->bottleneck.advice, "suggested_coo_buffer_size");
    const ScResult *sized =
        run_timing(workload_of(one_table, "%s; suggested_coo_buffer_size=120000", high));
    ck_assert_double_lt(sized->timing.step_seconds, padded->timing.step_seconds / 2);
}
END_TEST

START_TEST(more_tiles_do_not_read_the_entries_more_often)
{
    uint64_t bytes[2];
    for (int i = 0; i < 2; i++)
        bytes[i] =
            run_timing(
                workload_of(one_table,
                            "mode=train; steps=1; batch_size=8192; max_ids_per_partition=2048;"
                            "max_unique_ids_per_partition=2048; machine.tiles=%d",
                            i == 0 ? 16 : 64))
                ->traffic.hbm_read_bytes;
    ck_assert_uint_le(bytes[1], bytes[0]);
}
END_TEST

START_TEST(a_hot_id_is_cut_into_chunks_by_default)
{
    const char *hot = "mode=train; steps=1; batch_size=16384; machine.chips=1; "
                      "max_ids_per_partition=auto; max_unique_ids_per_partition=auto;"
                      "features.*.generate={distribution: zipf, exponent: 2.5, ids_per_sample: 2}; "
                      "kernel.long_run_chunk";
    const double by_default =
        run_timing(workload_of(one_table, "%s=auto", hot))->timing.sparse_seconds;
    ck_assert_double_le(by_default,
                        run_timing(workload_of(one_table, "%s=256", hot))->timing.sparse_seconds *
                            1.02);
    ck_assert_double_lt(
        by_default, run_timing(workload_of(one_table, "%s=0", hot))->timing.sparse_seconds * 0.85);
}
END_TEST

START_TEST(a_program_overlaps_the_tensorcore)
{
    test_write("spin.s", "main: mov r1, 20000\n.more: sub r1, r1, 1\nbne r1, 0, .more\nhalt\n");
    const char *yaml = "machine: v6e\nprogram: spin.s\nsteps: 4\n";
    const double alone = run_timing(workload_of(yaml, " "))->timing.step_seconds;
    ck_assert_double_gt(alone, 30e-6);
    assert_near(run_timing(workload_of(yaml, "dense.forward_us=20"))->timing.step_seconds,
                alone + 20e-6, 0.01);
    const ScWorkload *overlapped = workload_of(yaml, "dense.forward_us=20; pipelining=true");
    assert_near(run_timing(overlapped)->timing.step_seconds, alone + sc_barrier_seconds(overlapped),
                0.01);
}
END_TEST

START_TEST(one_prefetched_batch_makes_the_hosts_jobs_take_turns)
{
    const char *host = "max_ids_per_partition=30000; host.threads=1; host.ids_per_second=4e6;"
                       "steps=20; host.maximum_parallel_iterations";
    const ScResult *shallow = run_timing(workload_of(one_table, "%s=1", host));
    const ScResult *deep = run_timing(workload_of(one_table, "%s=2", host));
    const double *phases = deep->timing.phase_seconds;
    assert_near(shallow->timing.seconds / 20, phases[SC_PHASE_HOST] + phases[SC_PHASE_TRANSFER],
                0.02);
    assert_near(shallow->timing.step_seconds, shallow->timing.seconds / 20, 0.02);
    assert_near(deep->timing.seconds / 20, MAX(phases[SC_PHASE_HOST], phases[SC_PHASE_TRANSFER]),
                0.07);
    assert_near(deep->timing.step_seconds, deep->timing.seconds / 20, 0.07);
}
END_TEST

START_TEST(stacking_hides_launches_and_exchange_latency)
{
    const ScResult *apart = run_timing(workload_of(three_tables, "stacking=off"));
    const ScResult *together = run_timing(workload_of(three_tables, " "));
    ck_assert_int_eq(apart->bottleneck.kind, SC_BOTTLENECK_STACKING);
    assert_near(together->timing.phase_seconds[SC_PHASE_LAUNCH],
                together->workload->machine.launch_us / 1e6, 1e-3);
    ck_assert_double_gt(apart->timing.step_seconds, 1.8 * together->timing.step_seconds);
    ck_assert_uint_gt(apart->timing.cause_cycles[SC_CAUSE_ICI],
                      2 * together->timing.cause_cycles[SC_CAUSE_ICI]);
}
END_TEST

START_TEST(serialized_tables_trade_stack_for_time)
{
    const char *format = "stacking=off; num_serialized_tables";
    const ScResult *fewer = run_timing(workload_of(three_tables, "%s=%d", format, _i));
    const ScResult *more = run_timing(workload_of(three_tables, "%s=%d", format, _i + 1));
    uint64_t one_stack = 4 * sc_stack_plan_hbm_stack_bytes(more->plan->stack_plans);
    ck_assert_uint_eq(fewer->plan->hbm.stack_bytes, (3 - _i) * one_stack);
    ck_assert_uint_eq(more->plan->hbm.stack_bytes, (2 - _i) * one_stack);
    ck_assert_double_gt(more->timing.step_seconds, fewer->timing.step_seconds);
}
END_TEST

START_TEST(each_minibatch_costs_time)
{
    const char *way = _i == 0 ? "vocab; suggested_coo_buffer_size=8192" : "sample";
    const ScResult *whole = run_timing(workload_of(one_table, "steps=1; minibatching=%s", way));
    const ScResult *split = run_timing(
        workload_of(one_table, "steps=1; minibatching=%s; max_ids_per_partition=8", way));
    ck_assert_int_eq(whole->stack_results[0].minibatches, 1);
    ck_assert_double_gt(split->timing.step_seconds, 2 * whole->timing.step_seconds);
    ck_assert_int_eq(split->bottleneck.kind, SC_BOTTLENECK_MINIBATCHES);
}
END_TEST

START_TEST(table_traffic_follows_the_type_and_the_padding)
{
    static const struct {
        const char *settings;
        int moved, useful;
    } rows[] = {{"mode=inference", 256, 256},
                {"mode=inference; tables.t.dtype=bf16", 128, 128},
                {"mode=inference; tables.t.dtype=int8", 64, 64},
                {"mode=inference; tables.t.width=2", 32, 8},
                {"mode=inference; tables.t.width=2; packed_narrow_rows=true", 32, 8}};
    const ScResult *result = run_timing(workload_of(one_table, "%s", rows[_i].settings));
    int64_t unique = result->stack_results[0].need.unique_ids;
    ck_assert_int_eq(result->traffic.moved_bytes, unique * rows[_i].moved);
    ck_assert_int_eq(result->traffic.useful_bytes, unique * rows[_i].useful);
    ck_assert_uint_gt(result->traffic.hbm_read_bytes, result->traffic.moved_bytes);
}
END_TEST

START_TEST(the_load_shows_the_owner_of_a_hot_id)
{
    g_autoptr(GString) data = g_string_new("t\n");
    for (int sample = 0; sample < 256; sample++)
        g_string_append(data, sample < 64 ? "5|8\n" : "5\n");
    test_write("d.csv", data->str);
    const ScResult *result = run_timing(
        workload_of(one_table, "data={path: '%s', list_separator: '|'}; features.t.generate=null",
                    test_path("d.csv")));
    const ScStackResult *stack = &result->stack_results[0];
    ck_assert_int_eq(stack->busiest_owner, 5);
    ck_assert_double_eq(stack->skew, 256 / 40.0);
    for (int source = 0; source < 8; source++) {
        ck_assert_uint_eq(stack->load[source * 8 + 5], 32);
        ck_assert_uint_eq(stack->load[(ptrdiff_t)source * 8], source < 2 ? 32 : 0);
    }
}
END_TEST

START_TEST(a_sample_has_the_heaviest_step_and_stands_for_all)
{
    g_autoptr(GArray) loads = g_array_new(false, false, sizeof(double));
    for (int step = 0; step < 12; step++)
        g_array_append_val(loads, (double){step * 5 % 12});
    g_autoptr(GArray) chosen = sc_sample_steps(loads, _i, 0);
    ck_assert_uint_eq(chosen->len, MIN(_i, 12));
    double weights = 0;
    bool has_heaviest = false;
    for (guint i = 0; i < chosen->len; i++) {
        const ScSampledStep *step = &g_array_index(chosen, ScSampledStep, i);
        ck_assert(i == 0 || step[-1].step < step->step);
        has_heaviest = has_heaviest || step->step == 7;
        weights += step->weight;
    }
    ck_assert(has_heaviest);
    ck_assert_double_eq(weights, 12);
}
END_TEST

START_TEST(a_sampled_run_estimates_the_whole_and_counts_every_step)
{
    const ScWorkload *workload =
        workload_of(one_table,
                    "mode=inference; seed=%d; steps=40; batch_size=32; allow_id_dropping=true;"
                    "max_ids_per_partition=40; features.t.generate.ids_per_sample=30;"
                    "features.t.generate.lengths=geometric",
                    _i);
    const ScResult *all = run_timing(workload);
    const ScResult *few =
        run_with(workload, (ScRunOptions){.timing_only = true, .sample_steps = 8});
    assert_no_error(few->error);
    ck_assert_int_eq(few->timing.simulated_steps, 8);
    ck_assert_int_gt(all->stack_results[0].need.dropped_ids, 0);
    ck_assert_mem_eq(&few->stack_results[0].need, &all->stack_results[0].need, sizeof(ScStackNeed));
    ck_assert_double_eq_tol(few->timing.step_seconds, all->timing.step_seconds,
                            few->timing.step_seconds_error);
    ck_assert_double_lt(few->timing.step_seconds_error, 0.1 * few->timing.step_seconds);
    assert_near(few->timing.seconds, all->timing.seconds, 0.03);
    assert_near((double)few->traffic.hbm_read_bytes, (double)all->traffic.hbm_read_bytes, 0.1);
}
END_TEST

START_TEST(each_example_of_a_bottleneck_is_named_as_such)
{
    static const ScBottleneckKind kinds[] = {
        SC_BOTTLENECK_HOST,          SC_BOTTLENECK_NO_PIPELINING,
        SC_BOTTLENECK_MINIBATCHES,   SC_BOTTLENECK_SKEW,
        SC_BOTTLENECK_STACKING,      SC_BOTTLENECK_NARROW_ROWS,
        SC_BOTTLENECK_HBM_BANDWIDTH, SC_BOTTLENECK_ICI};
    const char *name = sc_bottleneck_name(kinds[_i]);
    g_autofree char *path = g_strdup_printf("workloads/bottlenecks/%s.yaml", name);
    const ScResult *result = run_timing(example_workload(path, NULL));
    ck_assert_str_eq(sc_bottleneck_name(result->bottleneck.kind), name);
}
END_TEST

static bool stop_halfway(void *data, double steps, double share)
{
    ck_assert_double_gt(steps, *(double *)data);
    ck_assert_double_eq_tol(share, steps / 6, 1e-9);
    *(double *)data = steps;
    return steps < 2.5;
}

START_TEST(progress_is_told_within_steps_and_can_cancel)
{
    double steps = 0;
    const ScRunOptions options = {.threads = 2, .progress = stop_halfway, .progress_data = &steps};
    g_autoptr(ScResult) result =
        sc_simulate(workload_of(one_table, "pipelining=true; dense.forward_us=9"), &options);
    assert_error(result->error, SC_STATUS_CANCELLED, "cancelled");
    ck_assert_double_eq(steps, 2.5);
}
END_TEST

static ScStartUp start_up_of(const char *settings)
{
    const ScResult *result =
        run_with(workload_of(one_table, "steps=1; %s", settings), (ScRunOptions){.start_up = true});
    assert_no_error(result->error);
    const ScMachineConfig *machine = &result->workload->machine;
    double bytes = (double)result->plan->hbm.table_bytes;
    ck_assert_double_gt(result->start_up.fast_seconds, bytes / (machine->hbm.gb_per_s * 1e9));
    ck_assert_double_gt(result->start_up.on_host_seconds,
                        bytes / (machine->host_link_gb_per_s * 1e9));
    return result->start_up;
}

START_TEST(start_up_follows_the_size_and_the_way_of_filling)
{
    ScStartUp plain = start_up_of("tables.t.vocab=10000000; initialize_tables_on_host=false");
    ScStartUp fast = start_up_of("tables.t.vocab=10000000; enable_fast_table_initialization=true");
    ScStartUp host = start_up_of("tables.t.vocab=10000000; initialize_tables_on_host=true");
    ck_assert_double_lt(fast.seconds, plain.seconds);
    ck_assert_double_lt(plain.seconds, host.seconds);
    assert_near(
        start_up_of("tables.t.vocab=100000000; enable_fast_table_initialization=true").seconds,
        10 * fast.seconds, 0.02);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("run-timing");
    TCase *schedule = test_case(suite, "schedule");
    tcase_add_test(schedule, pipelining_nearly_doubles_a_balanced_step);
    tcase_add_test(schedule, a_pipelined_cycle_updates_then_looks_up_beside_the_dense_part);
    tcase_add_loop_test(schedule, a_slow_host_sets_the_pace, 0, 2);
    tcase_add_test(schedule, limits_far_above_the_need_cost_transfer_time);
    tcase_add_test(schedule, one_prefetched_batch_makes_the_hosts_jobs_take_turns);
    tcase_add_test(schedule, stacking_hides_launches_and_exchange_latency);
    tcase_add_loop_test(schedule, serialized_tables_trade_stack_for_time, 0, 2);
    tcase_add_loop_test(schedule, each_minibatch_costs_time, 0, 2);
    tcase_add_test(schedule, start_up_follows_the_size_and_the_way_of_filling);
    TCase *load = test_case(suite, "load");
    tcase_add_loop_test(load, table_traffic_follows_the_type_and_the_padding, 0, 5);
    tcase_add_test(load, the_load_shows_the_owner_of_a_hot_id);
    tcase_add_loop_test(load, each_example_of_a_bottleneck_is_named_as_such, 0, 8);
    tcase_add_test(schedule, progress_is_told_within_steps_and_can_cancel);
    TCase *sampling = test_case(suite, "sampling");
    tcase_add_loop_test(sampling, a_sample_has_the_heaviest_step_and_stands_for_all, 1, 15);
    tcase_add_loop_test(sampling, a_sampled_run_estimates_the_whole_and_counts_every_step, 0, 3);
    TCase *kernels = test_case(suite, "kernels");
    tcase_add_test(kernels, more_tiles_do_not_read_the_entries_more_often);
    tcase_add_test(kernels, a_hot_id_is_cut_into_chunks_by_default);
    tcase_add_test(kernels, a_program_overlaps_the_tensorcore);
    return suite;
}
