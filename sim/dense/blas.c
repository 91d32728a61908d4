#include "sim/dense/blas.h"

#include <gmodule.h>
#include <stdbool.h>
#include <sys/mman.h>

#include "sim/base/status.h"

/* OpenBLAS maps a buffer of 128 MiB for its first large product, and retries for ever if it cannot.
 * So see that there is room, and have it take the buffer at once. */
static bool reserve_buffer(ScSgemm sgemm, GError **error)
{
    enum { BUFFER_BYTES = 129 << 20, SIDE = 128 };
    g_autofree float *matrices = g_new0(float, (gsize)2 * SIDE * SIDE);
    void *room =
        mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED) {
        g_set_error(error, SC_ERROR, SC_STATUS_IO_ERROR,
                    "this host is out of memory: training on labels needs 128 MiB more, for "
                    "OpenBLAS\n  raise `ulimit -v`, or use --timing-only");
        return false;
    }
    munmap(room, BUFFER_BYTES);
    sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, SIDE, SIDE, SIDE, 1, matrices, SIDE, matrices,
          SIDE, 0, matrices + (gsize)SIDE * SIDE, SIDE);
    return true;
}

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
    return reserve_buffer(sgemm, error) ? sgemm : NULL;
}
