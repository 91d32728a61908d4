/* The `checks:` of a workload, as an observer of the machine. Each check charges the cycles that
 * docs/checks.md gives, which depend on no payload, and fails as a fault. */
#pragma once

#include "config/workload.h"
#include "sim/machine/machine.h"

typedef struct ScChecker ScChecker;

static inline bool sc_any_check(const ScChecks *checks)
{
    return checks->nan || checks->bounds || checks->sanitizer || checks->launch_id;
}

/* `first`, which may be NULL, is another observer, told of everything before the checks are. */
ScChecker *sc_checker_new(const ScChecks *checks, const ScMachineConfig *machine,
                          const ScObserver *first);

/* A race between two instructions, by their numbers in the program. The second is a stream. */
typedef struct {
    uint32_t instruction, other;
    char *message;
} ScRace;

/* Looks for races alone. It charges no cycles, and lets the launch go on. As on real hardware, a
 * wait says nothing about streams that signal other semaphores. */
ScChecker *sc_race_checker_new(const ScMachineConfig *machine, const ScObserver *first);

/* Of ScRace: those of the last launch, one for each pair of instructions. */
const GArray *sc_checker_races(const ScChecker *checker);

void sc_checker_free(ScChecker *checker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScChecker, sc_checker_free)

const ScObserver *sc_checker_observer(const ScChecker *checker);

/* A NaN does not stop a launch, so that the caller can see which of its results it reached. This
 * fails, naming the earliest instruction to meet one, if any has. */
bool sc_checker_find_nan(void *checker, GError **error);
