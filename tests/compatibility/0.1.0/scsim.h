/* libscsim: runs scsim workloads from C or C++. Link with `pkg-config --cflags --libs scsim`.
 *
 * The library never prints or exits, and keeps nothing between calls, so several threads may run
 * workloads at once. Strings belong to their report, and last until it is freed. */
#ifndef SCSIM_H
#define SCSIM_H

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ScsimReport ScsimReport;

enum {
    SCSIM_CHECK_ONLY = 1 << 0,  /* as `scsim check`: compile, and do not simulate */
    SCSIM_TIMING_ONLY = 1 << 1, /* the same cycles, without computing values */
    SCSIM_VERIFY = 1 << 2       /* compare values with the plain reference */
};

/* As `scsim run`. `settings` is NULL or a NULL-terminated list of KEY=VALUE, as for --set.
 * `threads` of 0 uses every core. It always returns a report, which also says why a workload was
 * refused. */
ScsimReport *scsim_run(const char *workload_path, const char *const *settings, unsigned flags,
                       int threads);

void scsim_free(ScsimReport *report);

/* "ok", "bad_input", "spmem_overflow" and so on, as in the JSON report. */
const char *scsim_status(const ScsimReport *report);

/* The cause and the way out; NULL if the status is "ok". */
const char *scsim_error(const ScsimReport *report);

/* A number of the JSON report, such as "step_seconds" or "stacks.0.dropped_ids"; NaN if it has no
 * such number. */
double scsim_number(const ScsimReport *report, const char *path);

/* The whole report, as --json writes it. */
const char *scsim_json(const ScsimReport *report);

const char *scsim_version(void);

#ifdef __cplusplus
}
#endif

#endif
