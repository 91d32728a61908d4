/* The debugger. It is an observer that, wherever it stops the machine, reads commands until one of
 * them lets the machine go on. It serves own programs and embedding workloads alike. */
#pragma once

#include "config/workload.h"

typedef struct {
    char *(*read_line)(void *data); /* for g_free; NULL at the end of the input, which quits */
    void (*write)(void *data, const char *text);
    void (*complain)(void *data, const char *message); /* of a wrong command */
    bool (*interrupted)(void *data);                   /* asked as the machine runs; may be NULL */
    void *data;
} ScConsole;

/* Stops before the first instruction. Fails as the run would, unless the user quits before that. */
bool sc_debug(const ScWorkload *workload, const ScConsole *console, GPtrArray *warnings,
              GError **error);

/* The commands, a line each. Free it with g_free. */
char *sc_debugger_help(void);
