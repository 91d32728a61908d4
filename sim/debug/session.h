/* The state of a debugging session, shared by the part that runs the machine and the commands. */
#pragma once

#include "sim/debug/debugger.h"
#include "sim/run/program/inspect.h"

enum { SC_ANY_UNIT = -2, SC_MAX_WATCH_BYTES = 65536 };

/* A breakpoint or a watchpoint. Both are kept by name, as each launch may be of another program. */
typedef struct {
    int number;
    char *description;
    int core, tile; /* a breakpoint's may be SC_ANY_UNIT */
    uint64_t hits;

    char *label;   /* a breakpoint at a label; */
    char *file;    /* or in the file whose path ends so, */
    uint32_t line; /* at this line */
    bool *stops;   /* by instruction of the present program */

    char *buffer; /* a watchpoint on a buffer; else, if `bytes` is not 0, on a register */
    int index;    /* of the buffer in the present program, or -1 */
    ScAlias reg;
    uint64_t offset, bytes;
    uint8_t *seen; /* what it held when last looked at */
} ScStop;

typedef enum {
    SC_GO_STOPPED,
    SC_GO_CONTINUE,
    SC_GO_STEP,   /* until the unit in view has started `steps` more instructions */
    SC_GO_RETURN, /* until it is at `return_to` */
    SC_GO_LAUNCH, /* until the next launch starts */
    SC_GO_QUIT,
} ScGo;

typedef struct {
    const ScWorkload *workload;
    const ScConsole *console;
    GString *out;
    ScView view;
    GPtrArray *stops;
    int stops_made;
    ScGo go;
    uint64_t steps;
    uint32_t return_to;
    bool is_over; /* the machine cannot go on */
    int64_t launches;

    /* The instruction that ran last, if it may have changed something that is watched. */
    const ScUnit *last_unit;
    uint32_t last_instruction;
} ScSession;

/* commands.c */
void sc_session_run_command(ScSession *session, const char *line);

/* stops.c */
void sc_stop_free(ScStop *stop);
/* Finds the stop in the view's program. Returns whether it is there. */
bool sc_stop_resolve(ScStop *stop, const ScView *view);
bool sc_stop_is_hit(const ScStop *stop, const ScUnit *unit, uint32_t instruction);
/* If what a watchpoint watches has changed, says how and returns true. */
bool sc_stop_has_changed(ScStop *stop, const ScView *view, GString *out);
