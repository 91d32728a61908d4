/* GLib's locks and OpenMP's barriers are bare futexes, which the thread sanitizer cannot see.
 * .ci/run links each of these in front of the real function, with --wrap, to tell it what they
 * order. */
#include <glib.h>
#include <sanitizer/tsan_interface.h>

void __real_g_mutex_lock(GMutex *mutex);
gboolean __real_g_mutex_trylock(GMutex *mutex);
void __real_g_mutex_unlock(GMutex *mutex);
void __real_GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags);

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
