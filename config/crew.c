#include "config/crew.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { AWAKE_US = 2000, HOST_LINE_BYTES = 64 };

typedef struct {
    /* Its jobs that nobody has taken: the first in the low half, the end in the high one. */
    _Alignas(HOST_LINE_BYTES) _Atomic uint64_t share;
    ScCrew *crew;
    GThread *thread;
} Member;

struct ScCrew {
    Member *members;
    int size;
    void (*job)(void *data, int number);
    void *data;
    atomic_int round, unfinished, asleep;
    atomic_bool stopping;
    GMutex lock;
    GCond changed;
};

/* An owner takes from the front of its share, and others from the back. -1 if it is empty. */
static int take(Member *owner, bool from_front)
{
    uint64_t share = atomic_load(&owner->share);
    while ((uint32_t)share < share >> 32)
        if (atomic_compare_exchange_weak(&owner->share, &share,
                                         from_front ? share + 1 : share - (UINT64_C(1) << 32)))
            return from_front ? (int)(uint32_t)share : (int)(share >> 32) - 1;
    return -1;
}

static void wake_sleepers(ScCrew *crew)
{
    if (atomic_load(&crew->asleep) == 0)
        return;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&crew->lock);
    g_cond_broadcast(&crew->changed);
}

/* Returns the counter's new value. */
static int await_change(ScCrew *crew, atomic_int *counter, int old)
{
    gint64 bedtime = g_get_monotonic_time() + AWAKE_US;
    while (atomic_load(counter) == old && g_get_monotonic_time() < bedtime)
        g_thread_yield();
    if (atomic_load(counter) == old) {
        g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&crew->lock);
        atomic_fetch_add(&crew->asleep, 1);
        while (atomic_load(counter) == old)
            g_cond_wait(&crew->changed, &crew->lock);
        atomic_fetch_sub(&crew->asleep, 1);
    }
    return atomic_load(counter);
}

static void take_jobs(Member *member)
{
    ScCrew *crew = member->crew;
    for (int i = 0; i < crew->size; i++) {
        Member *owner = &crew->members[(member - crew->members + i) % crew->size];
        for (int number = 0; (number = take(owner, i == 0)) >= 0;) {
            crew->job(crew->data, number);
            if (atomic_fetch_sub(&crew->unfinished, 1) == 1)
                wake_sleepers(crew);
        }
    }
}

static void *work(void *data)
{
    Member *member = data;
    ScCrew *crew = member->crew;
    for (int round = 0; !atomic_load(&crew->stopping);) {
        round = await_change(crew, &crew->round, round);
        take_jobs(member);
    }
    return NULL;
}

ScCrew *sc_crew_new(int threads)
{
    ScCrew *crew = g_new0(ScCrew, 1);
    crew->size = MAX(threads, 1);
    crew->members = g_aligned_alloc0(crew->size, sizeof(Member), HOST_LINE_BYTES);
    g_mutex_init(&crew->lock);
    g_cond_init(&crew->changed);
    for (int i = 0; i < crew->size; i++) {
        crew->members[i].crew = crew;
        if (i > 0)
            crew->members[i].thread = g_thread_new("scsim-crew", work, &crew->members[i]);
    }
    return crew;
}

static void start_round(ScCrew *crew)
{
    atomic_fetch_add(&crew->round, 1);
    wake_sleepers(crew);
}

void sc_crew_free(ScCrew *crew)
{
    atomic_store(&crew->stopping, true);
    start_round(crew);
    for (int i = 1; i < crew->size; i++)
        g_thread_join(crew->members[i].thread);
    g_cond_clear(&crew->changed);
    g_mutex_clear(&crew->lock);
    g_aligned_free(crew->members);
    g_free(crew);
}

void sc_crew_run(ScCrew *crew, int count, void (*job)(void *data, int number), void *data)
{
    if (crew->size == 1 || count == 1) {
        for (int number = 0; number < count; number++)
            job(data, number);
        return;
    }
    crew->job = job;
    crew->data = data;
    atomic_store(&crew->unfinished, count);
    for (uint64_t i = 0, size = (uint64_t)crew->size; i < size; i++)
        atomic_store(&crew->members[i].share, count * i / size | count * (i + 1) / size << 32);
    start_round(crew);
    take_jobs(&crew->members[0]);
    for (int left = atomic_load(&crew->unfinished); left > 0;)
        left = await_change(crew, &crew->unfinished, left);
}
