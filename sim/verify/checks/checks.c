/* Passes the machine's calls on to the checks that are switched on. */
#include <inttypes.h>

#include "sim/verify/checks/checker.h"

char *sc_unit_title(int tile)
{
    return tile < 0 ? g_strdup("the sequencer") : g_strdup_printf("tile %d", tile);
}

bool sc_report_race(ScChecker *checker, ScUnit *unit, uint32_t number, const ScAccess *access,
                    uint64_t address, uint32_t other, bool other_writes, const char *cause)
{
    for (guint i = 0; checker->races != NULL && i < checker->races->len; i++) {
        const ScRace *known = &g_array_index(checker->races, ScRace, i);
        if ((known->instruction == number && known->other == other) ||
            (known->instruction == other && known->other == number))
            return true;
    }
    const ScProgram *program = checker->program;
    const ScBuffer *buffer = &program->buffers[access->buffer];
    g_autofree char *message = g_strdup_printf(
        "race: %s [%s + %" PRId64 "] while the %s at %s:%u may still be %s it; %s",
        access->writes ? "writes" : "reads", buffer->name,
        (int64_t)(address - (access->tile == SC_NO_TILE ? 0 : buffer->address)),
        sc_op_info(program->code[other].opcode)->mnemonic, program->lines[other].file,
        program->lines[other].line, other_writes ? "writing" : "reading", cause);
    if (checker->races == NULL) {
        sc_unit_fault(unit, number, "sanitizer: %s", message);
        return false;
    }
    ScRace race = {number, other, g_steal_pointer(&message)};
    g_array_append_val(checker->races, race);
    return true;
}

static void forget_shared_races(ScChecker *checker)
{
    g_clear_pointer(&checker->shared_races, sc_shared_races_free);
    g_clear_pointer(&checker->ordering, sc_ordering_free);
}

static void start_sanitizer(ScChecker *checker)
{
    sc_sanitizer_launch(checker);
    forget_shared_races(checker);
    checker->shared_races = sc_shared_races_new(checker);
    if (checker->shared_races != NULL)
        checker->ordering = sc_ordering_new(checker->config, checker->program);
    if (checker->races != NULL)
        g_array_set_size(checker->races, 0);
}

static void on_launch(void *data, ScMachine *machine, const ScLaunch *launch)
{
    ScChecker *checker = data;
    checker->machine = machine;
    checker->program = launch->program;
    if (checker->first.launch != NULL)
        checker->first.launch(checker->first.data, machine, launch);
    if (checker->sanitizer != NULL)
        start_sanitizer(checker);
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
    if (checker->shared_races != NULL) {
        sc_ordering_instruction(checker->ordering, unit, number);
        sc_shared_races_instruction(checker, unit, number);
    }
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
    if (checker->ordering != NULL)
        sc_ordering_passed(checker->ordering, unit, number);
}

static void on_task_start(void *data, ScUnit *tile, uint32_t number)
{
    const ScChecker *checker = data;
    if (checker->first.task_start != NULL)
        checker->first.task_start(checker->first.data, tile, number);
    if (checker->ordering != NULL)
        sc_ordering_task_start(checker->ordering, tile);
}

static void on_stream_start(void *data, ScUnit *unit, const ScStreamView *stream)
{
    ScChecker *checker = data;
    if (checker->first.stream_start != NULL)
        checker->first.stream_start(checker->first.data, unit, stream);
    if (checker->bounds)
        sc_bounds_stream(checker, unit, stream);
    if (checker->sanitizer != NULL)
        sc_sanitizer_stream_start(checker, unit, stream);
    if (checker->shared_races != NULL) {
        sc_ordering_stream_start(checker->ordering, unit, stream);
        sc_shared_races_stream(checker, unit, stream);
    }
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
    if (checker->ordering != NULL)
        sc_ordering_stream_finish(checker->ordering, unit, stream);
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

static void clear_race(void *race)
{
    g_free(((ScRace *)race)->message);
}

ScChecker *sc_race_checker_new(const ScMachineConfig *machine, const ScObserver *first)
{
    ScChecker *checker = sc_checker_new(&(ScChecks){.sanitizer = true}, machine, first);
    checker->observer.skips_arithmetic = checker->first.instruction == NULL;
    checker->races = g_array_new(false, false, sizeof(ScRace));
    g_array_set_clear_func(checker->races, clear_race);
    return checker;
}

const GArray *sc_checker_races(const ScChecker *checker)
{
    return checker->races;
}

void sc_checker_free(ScChecker *checker)
{
    if (checker == NULL)
        return;
    g_clear_pointer(&checker->nan, sc_nan_free);
    g_clear_pointer(&checker->sanitizer, sc_sanitizer_free);
    forget_shared_races(checker);
    g_clear_pointer(&checker->races, g_array_unref);
    g_free(checker->launch_ids);
    g_free(checker);
}

const ScObserver *sc_checker_observer(const ScChecker *checker)
{
    return &checker->observer;
}
