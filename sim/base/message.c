#include "sim/base/message.h"

bool sc_fail(GError **error, ScStatus status, const char *format, ...)
{
    SC_FORMATTED(text, format);
    g_set_error_literal(error, SC_ERROR, (int)status, text);
    return false;
}

void sc_warn_of_all(GPtrArray *warnings, const GPtrArray *others)
{
    for (guint i = 0; i < others->len; i++)
        g_ptr_array_add(warnings, g_strdup(others->pdata[i]));
}
