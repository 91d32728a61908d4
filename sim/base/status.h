/* How a job ends. A GError in the SC_ERROR domain carries one of these as its code. */
#pragma once

#include <glib.h>

typedef enum {
    SC_STATUS_OK,
    SC_STATUS_IO_ERROR,
    SC_STATUS_MISMATCH,
    SC_STATUS_BAD_INPUT,
    SC_STATUS_SPMEM_OVERFLOW,
    SC_STATUS_GATHER_OPERAND_TOO_LARGE,
    SC_STATUS_HBM_OVERFLOW,
    SC_STATUS_LIMIT_EXCEEDED,
    SC_STATUS_FAULT,
    SC_STATUS_CANCELLED,
} ScStatus;

#define SC_ERROR (sc_error_quark())
GQuark sc_error_quark(void);

/* NULL is SC_STATUS_OK; an error of another domain is SC_STATUS_BAD_INPUT. */
ScStatus sc_status_of(const GError *error);

/* The `status` of a JSON report. */
const char *sc_status_name(ScStatus status);

int sc_status_exit_code(ScStatus status);
