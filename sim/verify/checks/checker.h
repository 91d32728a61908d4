/* What the checks share. */
#pragma once

#include "sim/verify/checks/access.h"
#include "sim/verify/checks/checks.h"
#include "sim/verify/checks/ordering.h"

typedef struct ScNanCheck ScNanCheck;
typedef struct ScSanitizer ScSanitizer;
typedef struct ScSharedRaces ScSharedRaces;
typedef struct ScLaunchIds ScLaunchIds;

struct ScChecker {
    ScObserver observer, first;
    const ScMachineConfig *config;
    ScMachine *machine;
    const ScProgram *program; /* of the present launch */

    /* NULL or false where a check is off. */
    bool bounds;
    ScNanCheck *nan;
    ScSanitizer *sanitizer;
    ScLaunchIds *launch_ids;

    /* With the sanitizer, for a program that has such memory; otherwise NULL. */
    ScSharedRaces *shared_races;
    ScOrdering *ordering;

    GArray *races; /* of ScRace, if they are collected instead of ending the launch */
};

/* Cycles to pass some elements through the lanes. */
static inline uint64_t sc_lane_issues(const ScChecker *checker, uint64_t elements)
{
    uint64_t lanes = (uint64_t)checker->config->lanes;
    return (elements + lanes - 1) / lanes;
}

/* Tiles and sequencers, numbered together. */
static inline size_t sc_unit_count(const ScChecker *checker)
{
    return (size_t)sc_machine_cores(checker->config) * (size_t)(checker->config->tiles + 1);
}

static inline size_t sc_unit_number(const ScChecker *checker, int core, int tile)
{
    return (size_t)core * (size_t)(checker->config->tiles + 1) + (size_t)(tile + 1);
}

/* "tile 3" or "the sequencer". Free it with g_free. */
char *sc_unit_title(int tile);

/* An access at `address` races with the stream of instruction `other`. Returns whether the launch
 * goes on. */
bool sc_report_race(ScChecker *checker, ScUnit *unit, uint32_t number, const ScAccess *access,
                    uint64_t address, uint32_t other, bool other_writes, const char *cause);

void sc_bounds_instruction(ScChecker *checker, ScUnit *unit, uint32_t number);
void sc_bounds_stream(ScChecker *checker, ScUnit *unit, const ScStreamView *stream);

ScNanCheck *sc_nan_new(const ScChecker *checker);
void sc_nan_free(ScNanCheck *check);
void sc_nan_instruction(ScChecker *checker, ScUnit *unit, uint32_t number);
void sc_nan_stream(ScChecker *checker, ScUnit *unit, const ScStreamView *stream, bool finished);

ScSanitizer *sc_sanitizer_new(const ScChecker *checker);
void sc_sanitizer_free(ScSanitizer *sanitizer);
void sc_sanitizer_launch(ScChecker *checker);
void sc_sanitizer_instruction(ScChecker *checker, ScUnit *unit, uint32_t number);
void sc_sanitizer_passed(ScChecker *checker, ScUnit *unit, uint32_t number);
void sc_sanitizer_stream_start(ScChecker *checker, ScUnit *unit, const ScStreamView *stream);
void sc_sanitizer_stream_finish(ScChecker *checker, const ScUnit *unit);

/* NULL if the present program cannot have such races. */
ScSharedRaces *sc_shared_races_new(const ScChecker *checker);
void sc_shared_races_free(ScSharedRaces *races);
void sc_shared_races_instruction(ScChecker *checker, ScUnit *unit, uint32_t number);
void sc_shared_races_stream(ScChecker *checker, ScUnit *unit, const ScStreamView *stream);

ScLaunchIds *sc_launch_ids_new(const ScChecker *checker);
void sc_launch_ids_launch(ScChecker *checker);
void sc_launch_ids_instruction(ScChecker *checker, ScUnit *unit, uint32_t number);
