/* The trace, read back as a viewer would. */
#include <math.h>
#include <string.h>

#include "tests/explore/fixtures.h"

#define TRAINING                                                                                   \
    "run small.yaml --set mode=train --set machine.chips=2 --set pipelining=true "                 \
    "--set 'dense={forward_us: 10, backward_us: 20}' --trace trace.json"

static const cJSON *first_event(const cJSON *trace)
{
    return test_json(trace, "traceEvents")->child;
}

static bool is(const cJSON *event, const char *key, const char *value)
{
    return g_str_equal(cJSON_GetObjectItem(event, key)->valuestring, value);
}

static double number(const cJSON *event, const char *key)
{
    return cJSON_GetObjectItem(event, key)->valuedouble;
}

static int count_named(const cJSON *trace, const char *name)
{
    int count = 0;
    for (const cJSON *event = first_event(trace); event != NULL; event = event->next)
        count += is(event, "ph", "M") &&
                 g_str_has_suffix(test_json_string(event, "name"), "_name") &&
                 g_str_equal(test_json_string(event, "args.name"), name);
    return count;
}

START_TEST(tracks_have_xprofs_names)
{
    write_small_workload();
    assert_exit(test_scsim(TRAINING " --trace-tiles 1"), 0, "");
    cJSON *trace = test_read_json("trace.json");
    ck_assert_int_eq(count_named(trace, "/device:TPU:0 SparseCore 0"), 1);
    ck_assert_int_eq(count_named(trace, "/device:TPU:1 SparseCore 3"), 1);
    ck_assert_int_eq(count_named(trace, "Sparse Core Steps"), 8);
    ck_assert_int_eq(count_named(trace, "Sparse Core Ops"), 8);
    ck_assert_int_eq(count_named(trace, "Sparse Core Syncs"), 8);
    ck_assert_int_eq(count_named(trace, "Steps"), 2);
    ck_assert_int_eq(count_named(trace, "XLA Ops"), 2);
    ck_assert_int_eq(count_named(trace, "Input preprocessing"), 1);
    ck_assert_int_eq(count_named(trace, "TEC 15"), 1);

    assert_exit(test_scsim("run small.yaml --set machine.preset=7x --trace trace.json"), 0, "");
    trace = test_read_json("trace.json");
    ck_assert_int_eq(count_named(trace, "/device:TPU:1 SparseCore 1"), 1);
    ck_assert_int_eq(count_named(trace, "TEC 0"), 0);
}

typedef struct {
    int64_t track, start, end; /* in nanoseconds, as Perfetto rounds them */
} Span;

static int compare_spans(const void *a, const void *b)
{
    const Span *p = a;
    const Span *q = b;
    int64_t order = p->track != q->track   ? p->track - q->track
                    : p->start != q->start ? p->start - q->start
                                           : q->end - p->end;
    return (order > 0) - (order < 0);
}

/* Viewers drop or misplace spans of one track that overlap without nesting. */
START_TEST(spans_nest_and_cover_the_run)
{
    write_small_workload();
    cJSON *report = test_scsim_json(0, TRAINING " --trace-tiles 1 --set minibatching=sample "
                                                "--set max_ids_per_partition=8");
    assert_contains(test_read("trace.json"), "\"minibatch 1\"");
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(Span));
    for (const cJSON *event = first_event(test_read_json("trace.json")); event != NULL;
         event = event->next) {
        if (!is(event, "ph", "X"))
            continue;
        int64_t start = llround(number(event, "ts") * 1e3);
        Span span = {llround(number(event, "pid") * 1e6 + number(event, "tid")), start,
                     start + llround(number(event, "dur") * 1e3)};
        g_array_append_val(spans, span);
    }
    g_array_sort(spans, compare_spans);
    Span open[16];
    int depth = 0;
    int64_t end = 0;
    for (guint i = 0; i < spans->len; i++) {
        Span span = g_array_index(spans, Span, i);
        while (depth > 0 &&
               (open[depth - 1].track != span.track || open[depth - 1].end <= span.start))
            depth--;
        if (span.start < 0 || span.end < span.start || depth == G_N_ELEMENTS(open) ||
            (depth > 0 && span.end > open[depth - 1].end))
            ck_abort_msg("track %d at %g us", (int)span.track, (double)span.start / 1e3);
        open[depth++] = span;
        end = MAX(end, span.end);
    }
    ck_assert_double_eq_tol((double)end / 1e9, test_json_number(report, "seconds"), 1e-9);
}

/* A counter holds each value until its next. GB/s times microseconds is kilobytes. */
static double integrate(const cJSON *trace, const char *counter)
{
    double times[32] = {0};
    double values[32] = {0};
    double bytes = 0;
    for (const cJSON *event = first_event(trace); event != NULL; event = event->next) {
        if (!is(event, "ph", "C") || !is(event, "name", counter))
            continue;
        int pid = (int)number(event, "pid");
        ck_assert_double_ge(number(event, "ts"), times[pid]);
        bytes += values[pid] * (number(event, "ts") - times[pid]) * 1e3;
        times[pid] = number(event, "ts");
        values[pid] = test_json_number(event, "args.GB/s");
    }
    return bytes;
}

START_TEST(counters_add_up_to_the_traffic)
{
    write_small_workload();
    /* The ICI counter includes headers, and the report does not. */
    cJSON *report = test_scsim_json(0, TRAINING " --set machine.ici.packet_header_bytes=0");
    cJSON *trace = test_read_json("trace.json");
    double hbm =
        test_json_number(report, "hbm.read_bytes") + test_json_number(report, "hbm.write_bytes");
    ck_assert_double_eq_tol(integrate(trace, "HBM bandwidth") / hbm, 1, 0.01);
    ck_assert_double_eq_tol(
        integrate(trace, "ICI bandwidth") / test_json_number(report, "ici.bytes"), 1, 0.01);
}

static const cJSON *slice_around(const cJSON *trace, const cJSON *arrow_end)
{
    const cJSON *innermost = NULL;
    double time = number(arrow_end, "ts");
    for (const cJSON *event = first_event(trace); event != NULL; event = event->next)
        if (is(event, "ph", "X") && number(event, "pid") == number(arrow_end, "pid") &&
            number(event, "tid") == number(arrow_end, "tid") && number(event, "ts") < time &&
            time < number(event, "ts") + number(event, "dur") &&
            (innermost == NULL || number(event, "dur") < number(innermost, "dur")))
            innermost = event;
    ck_assert_ptr_nonnull(innermost);
    return innermost;
}

static const char program[] = ".hbm data, 4096\n"
                              ".spmem here, 4096\n"
                              ".sem first\n"
                              ".sem second\n"
                              "copy [here], [data], 1024, second\n"
                              "copy [here + 1024], [data], 2048, second\n"
                              "wait second, 2\n";

START_TEST(a_wait_is_one_slice_that_its_stream_points_to)
{
    test_write("p.s", program);
    assert_exit(test_scsim("exec p.s --trace trace.json"), 0, "");
    cJSON *trace = test_read_json("trace.json");
    int waits = 0;
    int arrows = 0;
    for (const cJSON *event = first_event(trace); event != NULL; event = event->next) {
        waits += is(event, "name", "wait");
        if (!is(event, "ph", "s"))
            continue;
        arrows++;
        const cJSON *stream = slice_around(trace, event);
        ck_assert_str_eq(test_json_string(stream, "args.source"), "p.s:6");
        ck_assert_double_eq(test_json_number(stream, "args.bytes"), 2048);
        ck_assert_double_eq(test_json_number(stream, "args.semaphore"), 1);
        const cJSON *wait = slice_around(trace, event->next);
        ck_assert_str_eq(test_json_string(wait, "args.source"), "p.s:7");
        ck_assert_double_gt(test_json_number(wait, "args.hbm_latency_ns"), 0);
        double causes = 0;
        for (const cJSON *cause = test_json(wait, "args")->child->next; cause; cause = cause->next)
            causes += cause->valuedouble;
        ck_assert_double_eq_tol(causes, 1000 * number(wait, "dur"), 3);
    }
    ck_assert_int_eq(waits, 16);
    ck_assert_int_eq(arrows, 16);
}

START_TEST(the_default_trace_has_sources_and_exchanges)
{
    write_small_workload();
    cJSON *report =
        test_scsim_json(0, "run small.yaml --set steps=1 --set machine.chips=2 --trace trace.json");
    cJSON *trace = test_read_json("trace.json");
    double sent = 0;
    int arrows = 0;
    for (const cJSON *event = first_event(trace); event != NULL; event = event->next) {
        if (is(event, "ph", "s")) {
            arrows++;
            ck_assert(is(slice_around(trace, event), "name", "exchange"));
            const cJSON *end = slice_around(trace, event->next);
            ck_assert(is(end, "name", "sync") || is(end, "name", "all data sent"));
            ck_assert_double_ge(number(end, "ts"), number(event, "ts"));
            ck_assert_double_ne(number(event, "pid"), number(event->next, "pid"));
        } else if (is(event, "ph", "X") && number(event, "pid") > 1 &&
                   !g_str_has_prefix(test_json_string(event, "name"), "step")) {
            ck_assert(g_regex_match_simple("^[\\w./]+\\.s:[1-9]\\d*$",
                                           test_json_string(event, "args.source"), 0, 0));
            sent += is(event, "name", "exchange") ? test_json_number(event, "args.bytes") : 0;
        }
    }
    for (const cJSON *row = test_json(report, "load.sent_bytes")->child; row; row = row->next)
        for (const cJSON *cell = row->child; cell != NULL; cell = cell->next)
            sent -= cell->valuedouble;
    ck_assert_double_eq(sent, 0);
    ck_assert_int_eq(arrows, 8 * 2 * 2); /* cores, stacks, and one exchange each for IDs and rows */
}

START_TEST(hbm_never_passes_its_peak)
{
    assert_exit(
        test_scsim(
            "run %s --timing-only --set machine.hbm.gb_per_s=50 --set steps=1 --trace trace.json",
            test_source_path("workloads/shop.yaml")),
        0, "");
    double most = 0;
    for (const cJSON *event = first_event(test_read_json("trace.json")); event; event = event->next)
        if (is(event, "name", "HBM bandwidth"))
            most = MAX(most, test_json_number(event, "args.GB/s"));
    ck_assert(most > 25 && most <= 50);
}

/* protoc reads the profile without our description of it, so this checks the field numbers. */
START_TEST(the_profile_has_the_slices_of_the_trace)
{
    test_write("p.s", program);
    assert_exit(test_scsim("exec p.s --trace trace.json --xprof out"), 0, "");
    TestRun run = test_shell("cat out/plugins/profile/*/scsim.xplane.pb | protoc-c --decode_raw");
    assert_exit(run, 0, "");
    assert_contains(run.out, "\n  2: \"/device:TPU:0 SparseCore 0\"\n");
    assert_contains(run.out, "\n    2: \"Sparse Core Modules\"\n");
    assert_contains(run.out, "\n      2: \"hbm_latency_ns\"\n");
    int slices = 0;
    for (const cJSON *event = first_event(test_read_json("trace.json")); event; event = event->next)
        slices += is(event, "ph", "X");
    g_auto(GStrv) events = g_strsplit(run.out, "\n    4 {\n", -1);
    ck_assert_int_eq(g_strv_length(events) - 1, slices + 1); /* the launch is a module too */
}

START_TEST(names_stay_text)
{
    write_hostile_workload();
    assert_exit(test_scsim("run hostile.yaml --trace trace.json"), 0, "");
    int found = 0;
    for (const cJSON *event = first_event(test_read_json("trace.json")); event != NULL;
         event = event->next)
        found += is(event, "name", "forward </title>\"'&amp;\\, é");
    ck_assert_int_eq(found, 8); /* four cores, two steps */
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("trace");
    TCase *tests = test_case(suite, "trace");
    tcase_add_test(tests, tracks_have_xprofs_names);
    tcase_add_test(tests, spans_nest_and_cover_the_run);
    tcase_add_test(tests, counters_add_up_to_the_traffic);
    tcase_add_test(tests, a_wait_is_one_slice_that_its_stream_points_to);
    tcase_add_test(tests, the_default_trace_has_sources_and_exchanges);
    tcase_add_test(tests, hbm_never_passes_its_peak);
    tcase_add_test(tests, the_profile_has_the_slices_of_the_trace);
    tcase_add_test(tests, names_stay_text);
    return suite;
}
