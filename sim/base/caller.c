#include "sim/base/caller.h"

#include "sim/base/status.h"

void sc_caller_progress(const ScCaller *caller, const char *unit, int64_t done, int64_t total)
{
    if (caller != NULL && caller->progress != NULL)
        caller->progress(caller->data, unit, done, total);
}

bool sc_caller_continues(const ScCaller *caller, GError **error)
{
    if (caller == NULL || !caller->cancelled)
        return true;
    g_set_error_literal(error, SC_ERROR, SC_STATUS_CANCELLED, "cancelled");
    return false;
}
