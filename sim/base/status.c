#include "sim/base/status.h"

static const struct {
    const char *name;
    int exit_code;
} statuses[] = {
    [SC_STATUS_OK] = {"ok", 0},
    [SC_STATUS_IO_ERROR] = {"io_error", 1},
    [SC_STATUS_MISMATCH] = {"mismatch", 1},
    [SC_STATUS_BAD_INPUT] = {"bad_input", 2},
    [SC_STATUS_SPMEM_OVERFLOW] = {"spmem_overflow", 3},
    [SC_STATUS_GATHER_OPERAND_TOO_LARGE] = {"gather_operand_too_large", 3},
    [SC_STATUS_HBM_OVERFLOW] = {"hbm_overflow", 3},
    [SC_STATUS_LIMIT_EXCEEDED] = {"limit_exceeded", 4},
    [SC_STATUS_FAULT] = {"fault", 5},
    [SC_STATUS_CANCELLED] = {"cancelled", 130},
};

GQuark sc_error_quark(void)
{
    return g_quark_from_static_string("scsim-error");
}

ScStatus sc_status_of(const GError *error)
{
    if (error == NULL)
        return SC_STATUS_OK;
    return error->domain == SC_ERROR ? (ScStatus)error->code : SC_STATUS_BAD_INPUT;
}

const char *sc_status_name(ScStatus status)
{
    return statuses[status].name;
}

int sc_status_exit_code(ScStatus status)
{
    return statuses[status].exit_code;
}
