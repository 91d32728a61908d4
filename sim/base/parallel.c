#include "sim/base/parallel.h"

#include <omp.h>

void sc_parallel_for(int threads, int count, void (*job)(void *data, int number), void *data)
{
    if (threads <= 1 || count <= 1) {
        for (int number = 0; number < count; number++)
            job(data, number);
        return;
    }
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (int number = 0; number < count; number++)
        job(data, number);
}

void sc_parallel_release_threads(void)
{
    omp_pause_resource_all(omp_pause_soft);
}
