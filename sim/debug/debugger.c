/* Runs the workload under an observer, and decides where to stop. */
#include <inttypes.h>
#include <string.h>

#include "sim/base/message.h"
#include "sim/debug/session.h"
#include "sim/run/run.h"

static void flush(ScSession *session)
{
    if (session->out->len > 0)
        session->console->write(session->console->data, session->out->str);
    g_string_truncate(session->out, 0);
}

static void read_commands(ScSession *session)
{
    for (session->go = SC_GO_STOPPED; session->go == SC_GO_STOPPED;) {
        flush(session);
        g_autofree char *line = session->console->read_line(session->console->data);
        if (line == NULL)
            session->go = SC_GO_QUIT;
        else
            sc_session_run_command(session, line);
    }
    flush(session);
}

static void stop_at(ScSession *session, const ScUnit *unit)
{
    session->view.core = sc_unit_core(unit);
    session->view.tile = sc_unit_tile(unit);
    sc_show_place(&session->view, session->out);
    read_commands(session);
}

/* A fault is the one way to end a launch early. */
static void leave_if_quitting(const ScSession *session, ScUnit *unit, uint32_t instruction)
{
    if (session->go == SC_GO_QUIT)
        sc_unit_fault(unit, instruction, "the debugger has quit");
}

static bool in_view(const ScSession *session, const ScUnit *unit)
{
    return sc_unit_core(unit) == session->view.core && sc_unit_tile(unit) == session->view.tile;
}

/* Whether a unit's instruction, or its stream, can have changed what is watched. */
static bool can_change(const ScSession *session, const ScStop *stop, const ScUnit *unit,
                       uint32_t number)
{
    const ScProgram *program = session->view.program;
    const ScInstruction *instruction = &program->code[number];
    if (stop->bytes == 0 || stop->index < 0)
        return false;
    if (stop->buffer == NULL)
        return sc_unit_core(unit) == stop->core;
    if (program->buffers[stop->index].space == SC_SPACE_HBM)
        return sc_op_info(instruction->opcode)->group >= SC_GROUP_STREAM;
    return sc_unit_core(unit) == stop->core &&
           strpbrk(sc_op_info(instruction->opcode)->operands, "AUH") != NULL;
}

static void name_writer(ScSession *session, const ScStop *stop, const ScUnit *unit, uint32_t number)
{
    const ScProgram *program = session->view.program;
    const ScInstruction *instruction = &program->code[number];
    if (stop->buffer != NULL && program->buffers[stop->index].space == SC_SPACE_HBM &&
        (sc_op_info(instruction->opcode)->group != SC_GROUP_STREAM ||
         instruction->operands[0].buffer != stop->index)) {
        g_string_append(session->out, "  by a send from another chip\n");
        return;
    }
    const ScView writer = {.core = sc_unit_core(unit), .tile = sc_unit_tile(unit)};
    const ScSourceLine *line = &program->lines[number];
    g_string_append_printf(session->out, "  by %s, at %s:%u: %s\n", sc_view_title(&writer).text,
                           line->file, line->line, line->text + strspn(line->text, " \t"));
}

/* Returns whether it stopped. */
static bool check_watchpoints(ScSession *session, const ScUnit *unit, uint32_t number)
{
    const ScStop *changed = NULL;
    for (guint i = 0; i < session->stops->len && session->go != SC_GO_QUIT; i++) {
        ScStop *stop = session->stops->pdata[i];
        if (can_change(session, stop, unit, number) &&
            sc_stop_has_changed(stop, &session->view, session->out)) {
            name_writer(session, stop, unit, number);
            changed = stop;
        }
    }
    if (changed != NULL)
        stop_at(session, sc_machine_unit(session->view.machine, changed->core, changed->tile));
    return changed != NULL;
}

static bool check_last_instruction(ScSession *session)
{
    const ScUnit *unit = g_steal_pointer(&session->last_unit);
    return unit != NULL && check_watchpoints(session, unit, session->last_instruction);
}

/* Other units' breakpoints wait while one is stepped, as they all run the same code. */
static bool hits_breakpoint(ScSession *session, const ScUnit *unit, uint32_t number)
{
    bool hit = false;
    bool stepping = session->go == SC_GO_STEP || session->go == SC_GO_RETURN;
    for (guint i = 0; i < session->stops->len && (!stepping || in_view(session, unit)); i++) {
        ScStop *stop = session->stops->pdata[i];
        if (sc_stop_is_hit(stop, unit, number)) {
            stop->hits++;
            hit = true;
            g_string_append_printf(session->out, "breakpoint %d, %s\n", stop->number,
                                   stop->description);
        }
    }
    return hit;
}

static bool ends_step(ScSession *session, const ScUnit *unit, uint32_t number)
{
    const ScConsole *console = session->console;
    if (console->interrupted != NULL && console->interrupted(console->data))
        return true;
    if (!in_view(session, unit))
        return false;
    return (session->go == SC_GO_STEP && --session->steps == 0) ||
           (session->go == SC_GO_RETURN && number == session->return_to);
}

static void on_instruction(void *data, ScUnit *unit, uint32_t number)
{
    ScSession *session = data;
    bool was_here = check_last_instruction(session) && in_view(session, unit);
    if (session->go != SC_GO_QUIT && !was_here &&
        (hits_breakpoint(session, unit, number) || ends_step(session, unit, number)))
        stop_at(session, unit);
    session->last_unit = unit;
    session->last_instruction = number;
    leave_if_quitting(session, unit, number);
}

/* An instruction that was held up has its effect only now. */
static void on_passed(void *data, ScUnit *unit, uint32_t number)
{
    ScSession *session = data;
    session->last_unit = unit;
    session->last_instruction = number;
}

static void on_stream_finish(void *data, ScUnit *unit, const ScStreamView *stream)
{
    check_watchpoints(data, unit, stream->instruction);
    leave_if_quitting(data, unit, stream->instruction);
}

static void on_launch(void *data, ScMachine *machine, const ScLaunch *launch)
{
    ScSession *session = data;
    session->view.machine = machine;
    session->view.program = launch->program;
    session->last_unit = NULL;
    session->launches++;
    for (guint i = 0; i < session->stops->len; i++)
        sc_stop_resolve(session->stops->pdata[i], &session->view);
    if (session->go != SC_GO_LAUNCH)
        return;
    g_string_append_printf(session->out, "launch %" PRId64 ": %s\n", session->launches,
                           launch->name);
    session->view.tile = -1;
    session->go = SC_GO_STEP;
    session->steps = 1;
}

static bool is_last_launch(const ScSession *session)
{
    return session->workload->program.path != NULL && session->launches >= session->workload->steps;
}

/* The machine is still there after a fault, and after the last launch of a user's program. */
static void on_finish(void *data, ScMachine *machine, const GError *error)
{
    ScSession *session = data;
    if (session->go == SC_GO_QUIT || (error == NULL && !is_last_launch(session)))
        return;
    session->is_over = true;
    if (error != NULL) {
        g_string_append_printf(session->out, "fault: %s\n", error->message);
        const ScUnit *unit = session->last_unit;
        if (unit != NULL) {
            session->view.core = sc_unit_core(unit);
            session->view.tile = sc_unit_tile(unit);
        }
    } else {
        g_string_append_printf(
            session->out, "the program has ended, at cycle %s\n",
            sc_grouped((int64_t)sc_machine_cycles(machine, sc_machine_now(machine))).text);
    }
    read_commands(session);
}

bool sc_debug(const ScWorkload *workload, const ScConsole *console, GPtrArray *warnings,
              GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GPtrArray) stops = g_ptr_array_new_with_free_func((GDestroyNotify)sc_stop_free);
    ScSession session = {workload, console, out, .stops = stops, .go = SC_GO_LAUNCH};
    const ScObserver observer = {.data = &session,
                                 .launch = on_launch,
                                 .instruction = on_instruction,
                                 .passed = on_passed,
                                 .stream_finish = on_stream_finish,
                                 .finish = on_finish};
    const ScRunOptions options = {.threads = 1, .observer = &observer};
    g_autoptr(ScResult) result = sc_simulate(workload, &options);
    sc_warn_of_all(warnings, result->warnings);
    if (result->error == NULL && !session.is_over)
        g_string_append_printf(out, "the run has ended, at cycle %s\n",
                               sc_grouped((int64_t)result->timing.cycles).text);
    flush(&session);
    if (result->error == NULL || (session.go == SC_GO_QUIT && !session.is_over))
        return true;
    g_propagate_error(error, g_steal_pointer(&result->error));
    return false;
}
