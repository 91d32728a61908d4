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

void sc_with_tasks(int threads, void (*body)(void *data), void *data)
{
    if (threads <= 1) {
        body(data);
        return;
    }
#pragma omp parallel num_threads(threads)
#pragma omp master
    body(data);
}

void sc_task_start(void (*task)(void *data, int thread), void *data)
{
    /* Clang 14 crashes unless `task` is listed. */
#pragma omp task firstprivate(task) depend(out : *(char *)data)
    task(data, omp_get_thread_num());
}

void sc_task_wait(void *data)
{
#pragma omp taskwait depend(in : *(char *)data)
}

void sc_parallel_release_threads(void)
{
    omp_pause_resource_all(omp_pause_soft);
}
