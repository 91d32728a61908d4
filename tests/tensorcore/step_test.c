/* The TensorCore's share of a step, on a machine whose SparseCores idle. */
#include <math.h>

#include "sim/base/status.h"
#include "sim/compile/dense_memory.h"
#include "sim/dense/dense.h"
#include "tests/support/support.h"

enum { BATCH = 4096, DLRM_MULTIPLY_ADDS = 16030464 };

/* One feature as wide as MLPerf's 26 together. */
static const char BASE[] = "machine: {preset: v6e, chips: 1}\n"
                           "mode: train\n"
                           "batch_size: 4096\n"
                           "tables: [{name: t, vocab: 1000, width: 3328}]\n"
                           "features: [{name: f, table: t, generate: {distribution: uniform}}]\n";

static const char DLRM[] =
    "dense={numeric_inputs: 13, bottom_mlp: [512, 256, 128], cross_layers: 3, cross_rank: 512, "
    "top_mlp: [1024, 1024, 512, 256, 1], optimizer: adagrad}";

#define SETTINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

static ScWorkload *load(const char *const *settings, GError **error)
{
    g_autoptr(ScWorkloadFile) document = sc_workload_file_parse(BASE, -1, "w.yaml", NULL);
    return sc_workload_new(document, settings, error);
}

typedef struct {
    double seconds;
    ScDenseTotals totals;
    ScChipCounters chip;
    ScPicos operations, step; /* chip 0's time in the trace's two tracks */
} Outcome;

static void record(void *data, const ScEvent *event)
{
    Outcome *outcome = data;
    if (event->unit == 0 && event->track == SC_TRACK_TENSORCORE_OPS)
        outcome->operations += event->end - event->start;
    if (event->unit == 0 && event->track == SC_TRACK_TENSORCORE_STEPS)
        outcome->step += event->end - event->start;
}

/* The last sample has `extra_ids` more than the others' one. */
static Outcome run_step(const char *const *settings, uint32_t extra_ids)
{
    const ScPicos start = 7000000;
    g_autoptr(GError) error = NULL;
    g_autoptr(ScWorkload) workload = load(settings, &error);
    assert_no_error(error);
    ck_assert(sc_dense_has_work(workload));
    uint32_t offsets[BATCH + 1];
    for (uint32_t i = 0; i <= BATCH; i++)
        offsets[i] = i;
    offsets[BATCH] += extra_ids;
    ScBatch batch = {.samples = BATCH, .features = &(ScFeatureBatch){.offsets = offsets}};

    Outcome outcome = {0};
    ScSink sink = {.emit = record, .data = &outcome};
    ScMachineOptions options = {.threads = 2, .sink = &sink};
    g_autoptr(ScMachine) machine = sc_machine_new(&workload->machine, &options);
    g_autoptr(ScDense) dense = sc_dense_new(workload, machine, &error);
    assert_no_error(error);
    sc_dense_start_step(dense, &batch, start);
    outcome.seconds = sc_seconds(sc_dense_finish_step(dense) - start);
    outcome.totals = sc_dense_totals(dense);
    outcome.chip = sc_machine_chip_counters(machine, 0);
    return outcome;
}

START_TEST(measured_times_stand_for_the_layers)
{
    Outcome outcome = run_step(
        SETTINGS(DLRM, "dense.forward_us=500", "dense.backward_us=1000", "machine.chips=4"), 0);
    ck_assert_double_eq(outcome.seconds, 1500e-6);
    ck_assert_double_eq(outcome.totals.seconds[SC_DENSE_BACKWARD], 1000e-6);
    outcome = run_step(SETTINGS("dense={forward_us: 500, backward_us: 1000}", "mode=inference"), 0);
    ck_assert_double_eq(outcome.seconds, 500e-6);
    g_autoptr(ScWorkload) idle = load(SETTINGS("dense.backward_us=1000", "mode=inference"), NULL);
    ck_assert(!sc_dense_has_work(idle));
}
END_TEST

START_TEST(the_dlrm_does_mlperfs_arithmetic)
{
    Outcome forward = run_step(SETTINGS(DLRM, "mode=inference"), 0);
    ck_assert_double_eq(forward.totals.flops, 2.0 * BATCH * DLRM_MULTIPLY_ADDS);
    ck_assert_double_gt(forward.seconds, forward.totals.flops / 918e12);
    /* Two more products for each, but the numeric inputs need no gradient. */
    Outcome both = run_step(SETTINGS(DLRM), 0);
    ck_assert_double_eq(both.totals.flops, 2.0 * BATCH * (3 * DLRM_MULTIPLY_ADDS - 13 * 512));
    ck_assert_double_eq(both.totals.seconds[SC_DENSE_ALL_REDUCE], 0);
}
END_TEST

START_TEST(totals_agree_with_the_trace_and_the_chip)
{
    Outcome outcome =
        run_step(SETTINGS(DLRM, "machine.chips=4", "tables.t.placement=tensorcore"), 0);
    double seconds = 0;
    for (int phase = 0; phase < SC_DENSE_PHASE_COUNT; phase++) {
        ck_assert_double_gt(outcome.totals.seconds[phase], 0);
        seconds += outcome.totals.seconds[phase];
    }
    ck_assert_int_eq(outcome.operations, outcome.step);
    ck_assert_double_eq_tol(seconds, sc_seconds(outcome.step), 1e-12);
    double counted = (double)(outcome.chip.hbm_read_bytes + outcome.chip.hbm_write_bytes);
    ck_assert_double_eq_tol((double)outcome.totals.hbm_bytes / counted, 1, 1e-4);
}
END_TEST

START_TEST(an_unfused_link_is_a_trip_through_hbm)
{
    const char *layers = "dense.layers=[256, 256]";
    Outcome fused = run_step(SETTINGS(layers, "mode=inference"), 0);
    Outcome apart = run_step(SETTINGS(layers, "mode=inference", "dense.fuse_elementwise=false"), 0);
    /* Two biases and a ReLU each read and write bf16. Tilings may differ a little. */
    double trips = 3.0 * 2 * BATCH * 256 * 2;
    ck_assert_double_eq_tol((double)(apart.totals.hbm_bytes - fused.totals.hbm_bytes) / trips, 1,
                            0.2);
    ck_assert_double_gt(apart.seconds - fused.seconds, trips / 1638e9);
}
END_TEST

static const struct {
    const char *machine;
    double share;    /* of the gradient, that each link carries */
    int links, hops; /* of chip 0; hops one after another */
} slices[] = {
    {"machine={preset: v6e, chips: 2}", 1, 1, 2},
    {"machine={preset: v6e, chips: 16}", (1 + 1.0 / 4) / 2, 2, 12},
    {"machine={preset: v5p, chips: 64}", 2 * (63.0 / 64) / 6, 6, 18},
};

START_TEST(the_all_reduce_runs_at_the_links_pace)
{
    const double gradient = 2.0 * 3329 * 4096;
    Outcome outcome = run_step(SETTINGS("dense.top_mlp=[4096]", slices[_i].machine), 0);
    double per_link = gradient * slices[_i].share;
    ck_assert_double_eq_tol((double)outcome.totals.link_bytes / slices[_i].links / per_link, 1,
                            1e-3);
    uint64_t carried = 0;
    for (size_t link = 0; link < G_N_ELEMENTS(outcome.chip.link_bytes); link++)
        carried += outcome.chip.link_bytes[link];
    ck_assert_uint_ge(carried, outcome.totals.link_bytes);
    double seconds = outcome.totals.seconds[SC_DENSE_ALL_REDUCE] - slices[_i].hops * 1e-6;
    ck_assert_double_gt(seconds, per_link / 100e9);
    ck_assert_double_lt(seconds, per_link / 80e9);
}
END_TEST

START_TEST(a_placed_table_costs_the_busiest_chips_lookups)
{
    const char *const *settings =
        SETTINGS("tables.t.placement=tensorcore", "tables.t.width=8", "mode=inference",
                 "machine.chips=4", "machine.tensorcore.row_ns=20");
    double added = run_step(settings, 10000).seconds - run_step(settings, 0).seconds;
    ck_assert_double_eq_tol(added, 10000 * 20e-9, 1e-6);
}
END_TEST

START_TEST(a_placed_table_is_summed_and_updated_whole)
{
    Outcome outcome =
        run_step(SETTINGS("tables.t={name: t, vocab: 1000000, width: 8, placement: tensorcore}",
                          "machine.chips=2"),
                 0);
    ck_assert_double_eq_tol((double)outcome.totals.link_bytes, 32e6, 1e3);
    ck_assert_double_gt(outcome.totals.seconds[SC_DENSE_UPDATE], 3 * 32e6 / 1638e9);
}
END_TEST

START_TEST(memory_follows_the_mode)
{
    enum { PARAMETERS = 3329 * 10 + 11, TABLE = 1000 * 3328 };
    const char *layers = "dense.top_mlp=[10, 1]";
    const char *placed = "tables.t.placement=tensorcore";
    g_autoptr(ScWorkload) training =
        load(SETTINGS(layers, placed, "tables.t.optimizer=adagrad"), NULL);
    ScDenseMemory memory = sc_dense_memory(training);
    ck_assert_uint_eq(memory.weight_bytes, PARAMETERS * (2L + 2 + 4 + 4 + 4));
    ck_assert_uint_eq(memory.table_bytes, TABLE * 12L);
    ck_assert_uint_ge(memory.activation_bytes, 2L * BATCH * (3328 + 10 + 1));

    g_autoptr(ScWorkload) serving = load(
        SETTINGS(layers, placed, "mode=inference", "dense.dtype=fp8", "tables.t.dtype=bf16"), NULL);
    memory = sc_dense_memory(serving);
    ck_assert_uint_eq(memory.weight_bytes, PARAMETERS);
    ck_assert_uint_eq(memory.table_bytes, TABLE * 2L);
}
END_TEST

static const char *const mistakes[][2] = {
    {"dense.bottom_mlp=[8]", "bottom_mlp has no inputs"},
    {"dense.cross_layers=2", "needs dense.cross_rank"},
    {"dense.top_mlp=[8, 0]", "from 1 to 65,536"},
    {"dense={layers: [8], top_mlp: [8]}", "set only one"},
    {"dense.hold_out_every=1", "no sample to train on"},
    {"dense={label_column: y, numeric_inputs: 13}", "numeric_columns names 0"},
    {"dense={label_column: y, numeric_columns: [x, y]}", "includes the label column"},
    {"machine.tensorcore.cores_per_block=2", "multiple of cores_per_block"},
    {"machine.tensorcore.sub_block_n=100", "multiple of the instruction"},
    {"machine.tensorcore.port_gb_per_s=1e-9", "0, or at least 1"},
};

START_TEST(a_placed_table_needs_a_tensorcore)
{
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(
        load(SETTINGS("machine.tensorcore.cores=0", "tables.t.placement=tensorcore"), &error));
    assert_error(error, SC_STATUS_BAD_INPUT, "need a TensorCore");
}
END_TEST

START_TEST(a_mistake_is_named)
{
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(load(SETTINGS(mistakes[_i][0]), &error));
    assert_error(error, SC_STATUS_BAD_INPUT, mistakes[_i][1]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("dense-step");
    TCase *timing = test_case(suite, "timing");
    tcase_add_test(timing, measured_times_stand_for_the_layers);
    tcase_add_test(timing, the_dlrm_does_mlperfs_arithmetic);
    tcase_add_test(timing, totals_agree_with_the_trace_and_the_chip);
    tcase_add_test(timing, an_unfused_link_is_a_trip_through_hbm);
    tcase_add_loop_test(timing, the_all_reduce_runs_at_the_links_pace, 0, G_N_ELEMENTS(slices));
    tcase_add_test(timing, a_placed_table_costs_the_busiest_chips_lookups);
    tcase_add_test(timing, a_placed_table_is_summed_and_updated_whole);
    TCase *settings = test_case(suite, "settings");
    tcase_add_test(settings, memory_follows_the_mode);
    tcase_add_test(settings, a_placed_table_needs_a_tensorcore);
    tcase_add_loop_test(settings, a_mistake_is_named, 0, G_N_ELEMENTS(mistakes));
    return suite;
}
