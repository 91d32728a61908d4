#include "sim/base/caller.h"

#include "sim/base/status.h"

ScCaller sc_caller_quiet(const ScCaller *caller)
{
    return caller != NULL ? (ScCaller){.data = caller->data,
                                       .open_stream = caller->open_stream,
                                       .parent = caller}
                          : (ScCaller){0};
}

void sc_caller_progress(const ScCaller *caller, const char *unit, int64_t done, int64_t total)
{
    if (caller != NULL && caller->progress != NULL)
        caller->progress(caller->data, unit, done, total);
}

bool sc_caller_continues(const ScCaller *caller, GError **error)
{
    if (caller == NULL)
        return true;
    if (!caller->cancelled)
        return sc_caller_continues(caller->parent, error);
    g_set_error_literal(error, SC_ERROR, SC_STATUS_CANCELLED, "cancelled");
    return false;
}
