/* GLib's locks and OpenMP's barriers and tasks are bare futexes, which the thread sanitizer cannot
 * see. .ci/run links each of these in front of the real function, with --wrap, to tell it what they
 * order. */
#include <glib.h>
#include <sanitizer/tsan_interface.h>

void __real_g_mutex_lock(GMutex *mutex);
gboolean __real_g_mutex_trylock(GMutex *mutex);
void __real_g_mutex_unlock(GMutex *mutex);
void __real_GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags);
/* Weak, because Meson's trial programs lack them. */
__attribute__((weak)) void __real_sc_task_start(void (*task)(void *, int), void *data);
__attribute__((weak)) void __real_sc_task_wait(void *data);

void __wrap_g_mutex_lock(GMutex *mutex)
{
    __real_g_mutex_lock(mutex);
    __tsan_acquire(mutex);
}

gboolean __wrap_g_mutex_trylock(GMutex *mutex)
{
    if (!__real_g_mutex_trylock(mutex))
        return FALSE;
    __tsan_acquire(mutex);
    return TRUE;
}

void __wrap_g_mutex_unlock(GMutex *mutex)
{
    __tsan_release(mutex);
    __real_g_mutex_unlock(mutex);
}

typedef struct {
    void (*body)(void *);
    void *data;
    char start, end; /* only their addresses matter */
} Region;

static void run_body(void *data)
{
    Region *region = data;
    __tsan_acquire(&region->start);
    region->body(region->data);
    __tsan_release(&region->end);
}

void __wrap_GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags)
{
    Region region = {body, data};
    __tsan_release(&region.start);
    __real_GOMP_parallel(run_body, &region, threads, flags);
    __tsan_acquire(&region.end);
}

static void (*_Atomic only_task)(void *, int);

static void run_task(void *data, int thread)
{
    __tsan_acquire(data);
    only_task(data, thread);
    __tsan_release(data);
}

void __wrap_sc_task_start(void (*task)(void *, int), void *data)
{
    g_assert(only_task == NULL || only_task == task);
    only_task = task;
    __tsan_release(data);
    __real_sc_task_start(run_task, data);
}

void __wrap_sc_task_wait(void *data)
{
    __real_sc_task_wait(data);
    __tsan_acquire(data);
}
