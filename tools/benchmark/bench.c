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
#define DLRM "workloads/dlrm.yaml"
#define OWN_KERNELS " --set programs=../../workloads/programs"
#define MPIRUN "mpirun -n 2 "

enum { TRIES = 3, RECORDED_STEPS = 16 };

typedef struct {
    const char *scsim;
    double native, qsort; /* seconds per ID and per key */
} Bench;

static void print_row(const char *what, Cost cost, double ratio, const char *of, const char *aim)
{
    printf("| %s | %.2f s | %.2f s | %s | %.2f %s | %s |\n", what, cost.seconds,
           cost.kernel_seconds, sc_bytes_text(cost.peak_bytes).text, ratio, of, aim);
    fflush(stdout);
}

static void against_native(const Bench *bench, const char *what, const char *aim, int tries,
                           const char *arguments)
{
    Cost cost = measure(tries, "%s run %s", bench->scsim, arguments);
    print_row(what, cost, cost.seconds / (cost.lookups * bench->native), "x native's time", aim);
}

static void lookups(const Bench *bench)
{
    against_native(bench, "Inference, with values", "at most 8", TRIES, LOOKUP " --threads 1");
    against_native(bench, "Inference, timing only", "at most 5", TRIES,
                   LOOKUP " --threads 1 --timing-only");
    against_native(bench, "Training with Adagrad", "at most 20", TRIES,
                   LOOKUP " --threads 1 --set mode=train");
    against_native(bench, "Inference, a user's copy of the kernels", "", TRIES,
                   LOOKUP " --threads 1" OWN_KERNELS);
    against_native(bench, "Training, a user's copy of the kernels", "", 1,
                   LOOKUP " --threads 1 --set mode=train" OWN_KERNELS);
}

static void time_limits(const Bench *bench, const char *npz, const char *aim, const char *settings)
{
    Cost cost = measure(TRIES,
                        "%s limits " DLRM " --threads 1 --set machine.chips=8 --set steps=%d "
                        "--set features.*.generate=null --set 'data.path=%s' %s",
                        bench->scsim, RECORDED_STEPS, npz, settings);
    g_autofree char *what = g_strdup_printf("`limits` on an npz, %.0f minibatch%s",
                                            cost.minibatches, cost.minibatches > 1 ? "es" : "");
    print_row(what, cost, cost.lookups * bench->qsort / cost.seconds, "x qsort's rate", aim);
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
    time_limits(bench, npz, "at least 8",
                "--set max_ids_per_partition=12000 --set max_unique_ids_per_partition=8000");
    time_limits(bench, npz, "at least 4",
                "--set minibatching=vocab --set max_ids_per_partition=12000 "
                "--set max_unique_ids_per_partition=1400");
    g_unlink(npz);
}

static void print_speed_up(const char *what, Cost cost, Cost alone, const char *aim)
{
    bool same = strcmp(cost.report_digest, alone.report_digest) == 0;
    print_row(what, cost, alone.seconds / cost.seconds,
              same ? "x as fast, with the same report" : "x as fast, with ANOTHER REPORT", aim);
}

static void keep_better(Cost *best, Cost cost)
{
    if (best->seconds == 0 || cost.seconds < best->seconds)
        *best = cost;
}

/* The three take turns, so that a host whose speed drifts favours none. */
static void share_out(const Bench *bench, const char *what, const char *ranks_aim,
                      const char *arguments)
{
    Cost alone = {0}, threads = {0}, ranks = {0};
    for (int i = 0; i < TRIES; i++) {
        keep_better(&alone, measure(1, "%s %s --threads 1", bench->scsim, arguments));
        keep_better(&threads, measure(1, "%s %s --threads 2", bench->scsim, arguments));
        keep_better(&ranks, measure(1, MPIRUN "%s %s --threads 1", bench->scsim, arguments));
    }
    print_row(what, alone, 1, "(the baseline)", "");
    print_speed_up("... on two threads", threads, alone, "at least 1.7");
    print_speed_up("... on two MPI ranks", ranks, alone, ranks_aim);
}

static void parallel(const Bench *bench)
{
    share_out(bench, "DLRM training step, 16 chips", "at least 1.5", "run " DLRM);
}

static void sweeps(const Bench *bench)
{
    const char *fit = "sweep " DLRM " --check-only --vary max_ids_per_partition=100:10000:+100 "
                      "--vary max_unique_ids_per_partition=50:5000:+50";
    Cost step = measure(1, "%s run " DLRM " --threads 1", bench->scsim);
    Cost cost = measure(TRIES, "%s %s --threads 1", bench->scsim, fit);
    print_row("Fit of 10,000 DLRM points", cost, cost.seconds / step.seconds, "x one DLRM step",
              "at most 1");
    share_out(bench, "Sweep of 16 simulated points", "at least 1.7",
              "sweep " LOOKUP " --set steps=8 --vary machine.hbm.gb_per_s=1500:3000:+100");
}

static void pods(const Bench *bench)
{
    against_native(bench, "DLRM timing only, 256 v6e chips, two threads", "at most 30", 1,
                   DLRM
                   " --threads 2 --timing-only --set machine.chips=256 --set batch_size=65536");
    against_native(bench, "... 1,024 v5p chips", "", 1,
                   DLRM " --threads 2 --timing-only --set machine.preset=v5p "
                        "--set machine.chips=1024 --set batch_size=65536");
}

static void tenfold(const Bench *bench, const char *what, const char *key, int value,
                    const char *aim)
{
    const char *format = "run " LOOKUP " --threads 1 --set";
    Cost small = measure(TRIES, "%s %s %s=%d", bench->scsim, format, key, value);
    Cost large = measure(TRIES, "%s %s %s=%d", bench->scsim, format, key, 10 * value);
    g_autofree char *of =
        g_strdup_printf("x the time, %.2f x the memory", large.peak_bytes / small.peak_bytes);
    print_row(what, large, large.seconds / small.seconds, of, aim);
}

static void scaling(const Bench *bench)
{
    tenfold(bench, "Batch 8,000 against 800", "batch_size", 800, "at most 12");
    tenfold(bench, "40 steps against 4", "steps", 4, "at most 11");
    tenfold(bench, "Ten times the vocabulary", "tables.rows.vocab", 1 << 21, "at most 1.5");
}

int main(int argc, char **argv)
{
    /* The names past the last of `parts` are measured by the Python scripts beside this file. */
    static const char *const names[] = {"lookups", "limits",  "parallel", "sweeps", "pods",
                                        "scaling", "parquet", "jax",      "pallas", NULL};
    static void (*const parts[])(const Bench *) = {lookups, limits, parallel,
                                                   sweeps,  pods,   scaling};
    for (int i = 2; i < argc || argc < 2; i++) {
        if (argc < 2 || !g_strv_contains(names, argv[i])) {
            g_autofree char *choices = g_strjoinv("|", (char **)names);
            g_printerr("usage: tools/bench [%s]...\n", choices);
            return 2;
        }
    }
    g_setenv("OMPI_ALLOW_RUN_AS_ROOT", "1", FALSE);
    g_setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1", FALSE);

    Bench bench = {argv[1], native_lookup_seconds(), qsort_seconds()};
    printf("Native lookup: %.1f ns per ID. qsort: %.1f ns per key.\n\n", bench.native * 1e9,
           bench.qsort * 1e9);
    printf(
        "| Case | Time | In the kernel | Peak memory | Ratio | Aim |\n|---|---|---|---|---|---|\n");
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (argc == 2 || g_strv_contains((const char *const *)argv + 2, names[i]))
            parts[i](&bench);
    return 0;
}
