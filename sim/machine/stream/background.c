#include "sim/machine/stream/background.h"

#include <string.h>

#include "sim/base/parallel.h"

enum { GROWTH = 4 };

struct ScBackgroundJob {
    ScUnit unit;
    uint64_t cycles[SC_CAUSE_COUNT];
    uint64_t limit;
    ScSegment *segment;
    bool can_go_on;
};

static void execute(void *data, int thread)
{
    ScBackgroundJob *job = data;
    ScUnit *unit = &job->unit;
    ScBackgroundWorker *worker = &unit->core->machine->threads.workers[thread];
    unit->context = &worker->context;
    unit->code = worker->code;
    unit->op = &unit->code->ops[unit->op->number];
    unit->block = sc_code_adopt_block(unit->code, unit->block);
    unit->context->draft.limit = job->limit;
    sc_segment_open(unit);
    sc_unit_execute(unit);
    job->can_go_on = sc_unit_can_go_on(unit);
    job->segment = sc_unit_end_segment(unit);
}

static void start(ScBackgroundJob *job, uint64_t last_limit)
{
    job->limit = MIN(GROWTH * last_limit, job->unit.core->machine->running.segment_limit);
    sc_task_start(execute, job);
}

void sc_background_start(ScUnit *unit, uint64_t last_limit)
{
    ScBackgroundJob *job = unit->engine.job = g_new(ScBackgroundJob, 1);
    *job = (ScBackgroundJob){.unit = *unit};
    job->unit.cycles = job->cycles;
    start(job, last_limit);
}

static void hand_back(ScUnit *unit)
{
    g_autofree ScBackgroundJob *job = g_steal_pointer(&unit->engine.job);
    memcpy(&unit->memory, &job->unit.memory, sizeof *unit - offsetof(ScUnit, memory));
    for (int cause = 0; cause < SC_CAUSE_COUNT; cause++)
        unit->cycles[cause] += job->cycles[cause];
}

void sc_background_collect(ScUnit *unit)
{
    ScBackgroundJob *job = unit->engine.job;
    sc_task_wait(job);
    sc_segment_queue(unit, job->segment);
    if (job->can_go_on) {
        job->unit.cycle = unit->cycle; /* no later than the truth, which the budget needs */
        start(job, job->limit);
    } else {
        hand_back(unit);
        unit->block = sc_code_adopt_block(unit->code, unit->block);
    }
}

void sc_background_abandon(ScUnit *unit)
{
    if (unit->engine.job == NULL)
        return;
    sc_segment_queue(unit, unit->engine.job->segment);
    hand_back(unit);
}
