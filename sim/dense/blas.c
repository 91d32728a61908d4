#include "sim/dense/blas.h"

#include <gmodule.h>

#include "sim/base/status.h"

ScSgemm sc_blas_sgemm(GError **error)
{
    GModule *blas = g_module_open("libopenblas.so.0", G_MODULE_BIND_LAZY | G_MODULE_BIND_LOCAL);
    ScSgemm sgemm = NULL;
    void (*set_threads)(int) = NULL;
    if (blas == NULL || !g_module_symbol(blas, "cblas_sgemm", (gpointer *)&sgemm) ||
        !g_module_symbol(blas, "openblas_set_num_threads", (gpointer *)&set_threads)) {
        g_set_error(error, SC_ERROR, SC_STATUS_IO_ERROR,
                    "training on labels needs OpenBLAS (Debian's libopenblas0): %s",
                    g_module_error());
        return NULL;
    }
    set_threads(1);
    return sgemm;
}
