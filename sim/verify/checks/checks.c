/* Passes the machine's calls on to the checks that are switched on. */
#include "sim/verify/checks/checker.h"

char *sc_unit_title(int tile)
{
    return tile < 0 ? g_strdup("the sequencer") : g_strdup_printf("tile %d", tile);
}

static void on_launch(void *data, ScMachine *machine, const ScLaunch *launch)
{
    ScChecker *checker = data;
    checker->machine = machine;
    checker->program = launch->program;
    if (checker->first.launch != NULL)
        checker->first.launch(checker->first.data, machine, launch);
    if (checker->sanitizer != NULL)
        sc_sanitizer_launch(checker);
    if (checker->launch_ids != NULL)
        sc_launch_ids_launch(checker);
}

static void on_instruction(void *data, ScUnit *unit, uint32_t number)
{
    ScChecker *checker = data;
    if (checker->first.instruction != NULL)
        checker->first.instruction(checker->first.data, unit, number);
    if (checker->bounds)
        sc_bounds_instruction(checker, unit, number);
    if (checker->sanitizer != NULL)
        sc_sanitizer_instruction(checker, unit, number);
    if (checker->nan != NULL)
        sc_nan_instruction(checker, unit, number);
    if (checker->launch_ids != NULL)
        sc_launch_ids_instruction(checker, unit, number);
}

static void on_passed(void *data, ScUnit *unit, uint32_t number)
{
    ScChecker *checker = data;
    if (checker->first.passed != NULL)
        checker->first.passed(checker->first.data, unit, number);
    if (checker->sanitizer != NULL)
        sc_sanitizer_passed(checker, unit, number);
}

static void on_task_start(void *data, ScUnit *tile, uint32_t number)
{
    const ScChecker *checker = data;
    if (checker->first.task_start != NULL)
        checker->first.task_start(checker->first.data, tile, number);
}

static void on_stream_start(void *data, ScUnit *unit, const ScStreamView *stream)
{
    ScChecker *checker = data;
    if (checker->first.stream_start != NULL)
        checker->first.stream_start(checker->first.data, unit, stream);
    if (checker->nan != NULL)
        sc_nan_stream(checker, unit, stream, false);
}

static void on_stream_finish(void *data, ScUnit *unit, const ScStreamView *stream)
{
    ScChecker *checker = data;
    if (checker->first.stream_finish != NULL)
        checker->first.stream_finish(checker->first.data, unit, stream);
    if (checker->sanitizer != NULL)
        sc_sanitizer_stream_finish(checker, unit);
    if (checker->nan != NULL)
        sc_nan_stream(checker, unit, stream, true);
}

static void on_finish(void *data, ScMachine *machine, const GError *error)
{
    const ScChecker *checker = data;
    if (checker->first.finish != NULL)
        checker->first.finish(checker->first.data, machine, error);
}

ScChecker *sc_checker_new(const ScChecks *checks, const ScMachineConfig *machine,
                          const ScObserver *first)
{
    ScChecker *checker = g_new0(ScChecker, 1);
    checker->observer = (ScObserver){.data = checker,
                                     .launch = on_launch,
                                     .instruction = on_instruction,
                                     .passed = on_passed,
                                     .task_start = on_task_start,
                                     .stream_start = on_stream_start,
                                     .stream_finish = on_stream_finish,
                                     .finish = on_finish};
    if (first != NULL)
        checker->first = *first;
    checker->config = machine;
    checker->bounds = checks->bounds;
    checker->nan = checks->nan ? sc_nan_new(checker) : NULL;
    checker->sanitizer = checks->sanitizer ? sc_sanitizer_new(checker) : NULL;
    checker->launch_ids = checks->launch_id ? sc_launch_ids_new(checker) : NULL;
    return checker;
}

void sc_checker_free(ScChecker *checker)
{
    if (checker == NULL)
        return;
    g_clear_pointer(&checker->nan, sc_nan_free);
    g_clear_pointer(&checker->sanitizer, sc_sanitizer_free);
    g_free(checker->launch_ids);
    g_free(checker);
}

const ScObserver *sc_checker_observer(const ScChecker *checker)
{
    return &checker->observer;
}
