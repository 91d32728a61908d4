#include "sim/run/simulate.h"

#include "sim/run/program/own_run.h"
#include "sim/verify/checks/checks.h"

ScResult *sc_simulate(const ScWorkload *workload, const ScRunOptions *options)
{
    ScRunOptions checked = *options;
    g_autoptr(ScChecker) checker = NULL;
    if (sc_any_check(&workload->checks)) {
        checker = sc_checker_new(&workload->checks, &workload->machine, options->checks.observer);
        checked.checks = (ScRunChecks){sc_checker_observer(checker),
                                       workload->checks.nan ? sc_checker_find_nan : NULL, checker};
    }
    return (workload->program.path != NULL ? sc_own_run : sc_run)(workload, &checked);
}

ScResult *sc_simulate_check(const ScWorkload *workload, int threads)
{
    return workload->program.path != NULL ? sc_own_check(workload) : sc_check(workload, threads);
}
