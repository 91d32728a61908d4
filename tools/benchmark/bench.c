/* Prints the table of docs/performance.md. Run it from the repository's root, on an idle host. */
#include <glib/gstdio.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim/base/text.h"
#include "tools/benchmark/process.h"
#include "tools/benchmark/recorded_ids.h"
#include "tools/benchmark/yardsticks.h"

#define LOOKUP "tools/benchmark/lookup.yaml"
#define TRAINING LOOKUP " --set mode=train"
#define DLRM "workloads/dlrm.yaml"
#define POD DLRM " --timing-only --set machine.preset=7x"
#define OWN_KERNELS " --set programs=../../workloads/programs"

enum { TRIES = 3, QUICK_TRIES = 5, RECORDED_STEPS = 16 };

typedef struct {
    const char *scsim;
    NativeSeconds native;
    double qsort; /* seconds per key */
} Bench;

static void print_row(const char *what, Cost cost, double ratio, const char *of)
{
    printf("| %s | %.2f s | %.2f s | %s | %.2f %s |\n", what, cost.seconds, cost.kernel_seconds,
           sc_bytes_text(cost.peak_bytes).text, ratio, of);
    fflush(stdout);
}

static void print_against_lookups(const Bench *bench, const char *what, Cost cost)
{
    print_row(what, cost, cost.seconds / (cost.lookups * bench->native.lookup), "x native lookups");
}

static void print_speed_up(const char *what, Cost cost, Cost alone)
{
    bool same = strcmp(cost.report_digest, alone.report_digest) == 0;
    g_autofree char *of = g_strdup_printf("x as fast, in %.0f%% of the memory, with %s",
                                          100 * cost.peak_bytes / alone.peak_bytes,
                                          same ? "the same report" : "ANOTHER REPORT");
    print_row(what, cost, alone.seconds / cost.seconds, of);
}

/* Callers let the commands that they compare take turns, so that a host whose speed drifts favours
 * none. */
static void try_once(const Bench *bench, Cost *best, const char *launcher, const char *arguments)
{
    warm_memory(best->peak_bytes);
    Cost cost = measure(1, "%s %s %s", launcher, bench->scsim, arguments);
    if (best->seconds == 0 || cost.seconds < best->seconds)
        *best = cost;
}

static void lookups(const Bench *bench)
{
    Cost values = {0}, timing = {0}, copy = {0};
    for (int i = 0; i < QUICK_TRIES; i++) {
        try_once(bench, &values, "", "run " LOOKUP " --threads 1");
        try_once(bench, &copy, "", "run " LOOKUP " --threads 1" OWN_KERNELS);
        try_once(bench, &timing, "", "run " LOOKUP " --threads 1 --timing-only");
    }
    print_against_lookups(bench, "Inference, with values", values);
    print_row("... with a user's copy of the kernels", copy, copy.seconds / values.seconds,
              "x the shipped ones");
    print_against_lookups(bench, "Inference, timing only", timing);
}

static void training(const Bench *bench)
{
    Cost alone = {0}, copy = {0}, threads = {0};
    for (int i = 0; i < QUICK_TRIES; i++) {
        try_once(bench, &alone, "", "run " TRAINING " --threads 1");
        try_once(bench, &copy, "", "run " TRAINING " --threads 1" OWN_KERNELS);
        try_once(bench, &threads, "", "run " TRAINING " --threads 2");
    }
    print_row("Training with Adagrad", alone,
              alone.seconds / (alone.lookups * bench->native.training), "x native training");
    print_row("... with a user's copy of the kernels", copy, copy.seconds / alone.seconds,
              "x the shipped ones");
    print_speed_up("... on two threads", threads, alone);
}

static void time_limits(const Bench *bench, const char *npz, const char *settings)
{
    Cost cost = measure(TRIES,
                        "%s limits " DLRM " --threads 1 --set machine.chips=8 --set steps=%d "
                        "--set features.*.generate=null --set 'data.path=%s' %s",
                        bench->scsim, RECORDED_STEPS, npz, settings);
    g_autofree char *what = g_strdup_printf("`limits` on an npz, %.0f minibatch%s",
                                            cost.minibatches, cost.minibatches > 1 ? "es" : "");
    print_row(what, cost, cost.lookups * bench->qsort / cost.seconds, "x qsort's rate");
}

static void limits(const Bench *bench)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *npz = NULL;
    int file = g_file_open_tmp("scsim-bench-XXXXXX.npz", &npz, &error);
    if (file < 0 || !g_close(file, &error) || !record_ids(DLRM, RECORDED_STEPS, npz, &error)) {
        g_printerr("%s\n", error->message);
        exit(EXIT_FAILURE);
    }
    time_limits(bench, npz,
                "--set max_ids_per_partition=12000 --set max_unique_ids_per_partition=8000");
    time_limits(bench, npz,
                "--set minibatching=vocab --set max_ids_per_partition=12000 "
                "--set max_unique_ids_per_partition=1400");
    g_unlink(npz);
}

static void share_out(const Bench *bench, const char *what, const char *arguments)
{
    g_autofree char *on_one = g_strconcat(arguments, " --threads 1", NULL);
    g_autofree char *on_two = g_strconcat(arguments, " --threads 2", NULL);
    Cost alone = {0}, threads = {0}, ranks = {0};
    for (int i = 0; i < TRIES; i++) {
        try_once(bench, &alone, "", on_one);
        try_once(bench, &threads, "", on_two);
        try_once(bench, &ranks, "mpirun -n 2", on_one);
    }
    print_row(what, alone, 1, "(the baseline)");
    print_speed_up("... on two threads", threads, alone);
    print_speed_up("... on two MPI ranks", ranks, alone);
}

static void parallel(const Bench *bench)
{
    share_out(bench, "DLRM training step, 16 chips", "run " DLRM);
}

static void sweeps(const Bench *bench)
{
    const char *fit = "sweep " DLRM " --check-only --vary max_ids_per_partition=100:10000:+100 "
                      "--vary max_unique_ids_per_partition=50:5000:+50";
    Cost step = {0};
    for (int i = 0; i < TRIES; i++)
        try_once(bench, &step, "", "run " DLRM " --threads 1");
    Cost cost = measure(TRIES, "%s %s --threads 1", bench->scsim, fit);
    print_row("Fit of 10,000 DLRM points", cost, cost.seconds / step.seconds, "x one DLRM step");
    share_out(bench, "Sweep of 16 simulated points",
              "sweep " LOOKUP " --set steps=8 --vary machine.hbm.gb_per_s=1500:3000:+100");
}

static double mean_timing_run(const Bench *bench)
{
    double seconds = 0;
    for (int i = 0; i < TRIES; i++)
        seconds += measure(1, "%s run " DLRM " --threads 1 --timing-only", bench->scsim).seconds;
    return seconds / TRIES;
}

/* A long run meets the host at its average speed, and not at its best. */
static void tune(const Bench *bench)
{
    double before = mean_timing_run(bench);
    Cost cost = measure(1, "%s tune " DLRM " --threads 1", bench->scsim);
    print_row("`tune` on DLRM", cost, 2 * cost.seconds / (before + mean_timing_run(bench)),
              "x the mean timing-only run");
}

/* Both have 16 samples on each core. */
static void slice(const Bench *bench)
{
    print_against_lookups(
        bench, "DLRM training on 512 7x chips, timing only",
        measure(2, "%s run " POD " --threads 1 --set machine.chips=512 --set batch_size=32768",
                bench->scsim));
}

static void pod(const Bench *bench)
{
    print_against_lookups(
        bench, "DLRM training on 8,192 7x chips, timing only, on two threads",
        measure(1, "%s run " POD " --threads 2 --set machine.chips=8192 --set batch_size=524288",
                bench->scsim));
}

static void tenfold(const Bench *bench, const char *what, const char *key, int value)
{
    const char *format = "run " LOOKUP " --threads 1 --set";
    Cost small = measure(TRIES, "%s %s %s=%d", bench->scsim, format, key, value);
    Cost large = measure(TRIES, "%s %s %s=%d", bench->scsim, format, key, 10 * value);
    g_autofree char *of =
        g_strdup_printf("x the time, %.2f x the memory", large.peak_bytes / small.peak_bytes);
    print_row(what, large, large.seconds / small.seconds, of);
}

static void scaling(const Bench *bench)
{
    tenfold(bench, "Batch 8,000 against 800", "batch_size", 800);
    tenfold(bench, "40 steps against 4", "steps", 4);
    tenfold(bench, "Ten times the vocabulary", "tables.rows.vocab", 1 << 21);
}

int main(int argc, char **argv)
{
    /* The names past the last of `parts` are measured by the Python scripts beside this file. */
    static const char *const names[] = {"lookups", "training", "limits", "parallel", "sweeps",
                                        "tune",    "scaling",  "slice",  "pod",      "parquet",
                                        "jax",     "pallas",   NULL};
    static void (*const parts[])(const Bench *) = {lookups, training, limits, parallel, sweeps,
                                                   tune,    scaling,  slice,  pod};
    for (int i = 2; i < argc || argc < 2; i++) {
        if (argc < 2 || !g_strv_contains(names, argv[i])) {
            g_autofree char *choices = g_strjoinv("|", (char **)names);
            g_printerr("usage: tools/bench [%s]...\n", choices);
            return 2;
        }
    }
    g_setenv("OMPI_ALLOW_RUN_AS_ROOT", "1", FALSE);
    g_setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1", FALSE);

    Bench bench = {argv[1], native_seconds(), qsort_seconds()};
    printf("Native lookup: %.1f ns per ID. Native training: %.1f ns per ID. qsort: %.1f ns per "
           "key.\n\n",
           bench.native.lookup * 1e9, bench.native.training * 1e9, bench.qsort * 1e9);
    printf(
        "| Case | Time | In the operating system | Peak memory | Ratio |\n|---|---|---|---|---|\n");
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (argc == 2 || g_strv_contains((const char *const *)argv + 2, names[i]))
            parts[i](&bench);
    return 0;
}
