/* Cores must be at the same point of the same launch at each `sync`, and at the
 * end. A core's ID is the launch's number, and the rounds that it has begun with `mark`. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "sim/verify/checks/checker.h"

typedef struct {
    uint64_t syncs, rounds;
    int64_t round; /* the latest */
    bool halted;
} Id;

struct ScLaunchIds {
    uint64_t launches;
    /* The first core to reach the latest sync. No core gets further before all are there. */
    int leader;
    Id leader_id;
    Id ids[];
};

ScLaunchIds *sc_launch_ids_new(const ScChecker *checker)
{
    return g_malloc0(sizeof(ScLaunchIds) + (size_t)sc_machine_cores(checker->config) * sizeof(Id));
}

void sc_launch_ids_launch(ScChecker *checker)
{
    ScLaunchIds *check = checker->launch_ids;
    check->launches++;
    check->leader_id = (Id){0};
    memset(check->ids, 0, (size_t)sc_machine_cores(checker->config) * sizeof(Id));
}

static char *describe(const Id *id)
{
    g_autofree char *where =
        id->halted ? g_strdup("at the end") : g_strdup_printf("at sync %" PRIu64, id->syncs);
    if (id->rounds == 0)
        return g_strdup_printf("%s, before any round", where);
    return g_strdup_printf("%s, in round %" PRId64 " (%" PRIu64 " begun)", where, id->round,
                           id->rounds);
}

static void compare_ids(ScLaunchIds *check, ScUnit *sequencer, uint32_t number, const Id *id)
{
    const Id *other = &check->leader_id;
    if (id->syncs != other->syncs) {
        check->leader = sc_unit_core(sequencer);
        check->leader_id = *id;
    } else if (id->halted != other->halted || id->rounds != other->rounds ||
               id->round != other->round) {
        g_autofree char *here = describe(id);
        g_autofree char *there = describe(other);
        sc_unit_fault(sequencer, number,
                      "launch-ID check: in launch %" PRIu64 " this core is %s, but core %d is %s",
                      check->launches, here, check->leader, there);
    }
}

void sc_launch_ids_instruction(ScChecker *checker, ScUnit *unit, uint32_t number)
{
    if (sc_unit_tile(unit) >= 0)
        return;
    const ScInstruction *instruction = &checker->program->code[number];
    Id *id = &checker->launch_ids->ids[sc_unit_core(unit)];
    if (instruction->opcode == SC_OP_MARK) {
        id->rounds++;
        id->round = sc_operand_value(unit, &instruction->operands[0]);
    } else if (instruction->opcode == SC_OP_SYNC || instruction->opcode == SC_OP_HALT) {
        id->syncs++;
        id->halted = instruction->opcode == SC_OP_HALT;
        compare_ids(checker->launch_ids, unit, number, id);
        /* A sync carries the ID along; the end of a launch needs a round trip of its own. */
        const ScMachineConfig *config = checker->config;
        sc_unit_charge(unit,
                       1 + (id->halted ? (uint64_t)ceil(config->sync_us * config->clock_mhz) : 0));
    }
}
