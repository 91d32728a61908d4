/* Workers take turns at the source, partition their batches side by side, and leave them in a ring
 * by step. The order in which they finish changes nothing. */
#include "sim/host/feed.h"

#include "sim/base/status.h"

enum {
    MOST_WORKERS = 16,              /* one reader keeps no more busy, and each holds a batch */
    FEWEST_IDS_FOR_WORKERS = 16384, /* a smaller batch takes less time than handing it over */
};

struct ScFeed {
    const ScStacks *stacks;
    ScSource *source;
    ScDemand *demand;
    int threads;
    guint want; /* atomic */

    GMutex reading; /* held around the source; taken before `lock` */
    GMutex lock;    /* for all that follows */
    GCond changed;
    GThread *workers[MOST_WORKERS];
    int worker_count;
    ScHostBatch *ring[MOST_WORKERS];
    int64_t read, handed_over;
    bool ended, closing;
    GError *error; /* what ended the source, if not its end */
};

void sc_host_batch_free(ScHostBatch *fed)
{
    if (fed == NULL)
        return;
    g_clear_pointer(&fed->batch, sc_batch_free);
    sc_partitioned_free(fed->partitioned);
    g_free(fed);
}

static ScHostBatch *read_batch(ScFeed *feed, GError **error)
{
    ScBatch *batch = sc_source_next(feed->source, error);
    if (batch == NULL)
        return NULL;
    ScHostBatch *fed = g_new0(ScHostBatch, 1);
    fed->batch = batch;
    fed->progress = sc_source_progress(feed->source);
    return fed;
}

static void partition(ScFeed *feed, ScHostBatch *fed, int threads)
{
    fed->partitioned =
        sc_partition(feed->stacks, fed->batch, g_atomic_int_get(&feed->want), threads);
}

static bool wait_for_room(ScFeed *feed)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&feed->lock);
    while (!feed->closing && !feed->ended && feed->read - feed->handed_over >= feed->worker_count)
        g_cond_wait(&feed->changed, &feed->lock);
    return !feed->closing && !feed->ended;
}

static ScHostBatch *take_turn(ScFeed *feed, int64_t *number)
{
    g_autoptr(GMutexLocker) turn G_GNUC_UNUSED = g_mutex_locker_new(&feed->reading);
    if (!wait_for_room(feed))
        return NULL;
    GError *error = NULL;
    ScHostBatch *fed = read_batch(feed, &error);
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&feed->lock);
    if (fed != NULL) {
        *number = feed->read++;
        return fed;
    }
    feed->ended = true;
    feed->error = error;
    g_cond_broadcast(&feed->changed);
    return NULL;
}

static void *work(void *data)
{
    ScFeed *feed = data;
    int64_t number = 0;
    for (ScHostBatch *fed = NULL; (fed = take_turn(feed, &number)) != NULL;) {
        partition(feed, fed, 1);
        g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&feed->lock);
        feed->ring[number % MOST_WORKERS] = fed;
        g_cond_broadcast(&feed->changed);
    }
    return NULL;
}

ScFeed *sc_feed_open(const ScStacks *stacks, unsigned want, int threads, GError **error)
{
    ScSource *source = sc_source_open(stacks->workload, error);
    if (source == NULL)
        return NULL;
    ScFeed *feed = g_new0(ScFeed, 1);
    feed->stacks = stacks;
    feed->source = source;
    feed->demand = sc_demand_new(stacks);
    feed->want = want;
    feed->threads = threads;
    g_mutex_init(&feed->reading);
    g_mutex_init(&feed->lock);
    g_cond_init(&feed->changed);
    return feed;
}

void sc_feed_free(ScFeed *feed)
{
    if (feed == NULL)
        return;
    g_mutex_lock(&feed->lock);
    feed->closing = true;
    g_cond_broadcast(&feed->changed);
    g_mutex_unlock(&feed->lock);
    for (int i = 0; i < feed->worker_count; i++)
        g_thread_join(feed->workers[i]);
    for (int i = 0; i < MOST_WORKERS; i++)
        sc_host_batch_free(feed->ring[i]);
    g_clear_error(&feed->error);
    g_cond_clear(&feed->changed);
    g_mutex_clear(&feed->lock);
    g_mutex_clear(&feed->reading);
    sc_demand_free(feed->demand);
    sc_source_free(feed->source);
    g_free(feed);
}

static ScHostBatch *next_from_workers(ScFeed *feed, GError **error)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&feed->lock);
    ScHostBatch **slot = &feed->ring[feed->handed_over % MOST_WORKERS];
    while (*slot == NULL && !(feed->ended && feed->handed_over == feed->read))
        g_cond_wait(&feed->changed, &feed->lock);
    if (*slot == NULL) {
        if (feed->error != NULL)
            g_propagate_error(error, g_steal_pointer(&feed->error));
        return NULL;
    }
    feed->handed_over++;
    g_cond_broadcast(&feed->changed);
    return g_steal_pointer(slot);
}

static void start_workers_if_worthwhile(ScFeed *feed, const ScBatch *batch)
{
    int64_t ids = 0;
    for (int f = 0; f < batch->feature_count; f++)
        ids += batch->features[f]
                   .offsets[batch->samples * feed->stacks->workload->features[f].rows_per_sample];
    if (feed->threads < 2 || ids < FEWEST_IDS_FOR_WORKERS)
        return;
    feed->worker_count = MIN(feed->threads, MOST_WORKERS);
    for (int i = 0; i < feed->worker_count; i++)
        feed->workers[i] = g_thread_new("scsim-host", work, feed);
}

static ScHostBatch *next_in_place(ScFeed *feed, GError **error)
{
    ScHostBatch *fed = feed->ended ? NULL : read_batch(feed, error);
    feed->ended = fed == NULL;
    if (fed == NULL)
        return NULL;
    start_workers_if_worthwhile(feed, fed->batch);
    /* Everything waits for this one. */
    partition(feed, fed, feed->worker_count);
    return fed;
}

ScHostBatch *sc_feed_next(ScFeed *feed, GError **error)
{
    ScHostBatch *fed =
        feed->worker_count > 0 ? next_from_workers(feed, error) : next_in_place(feed, error);
    if (fed != NULL)
        sc_demand_add(feed->demand, fed->partitioned);
    return fed;
}

bool sc_feed_drain(ScFeed *feed, GError **error)
{
    g_atomic_int_and(&feed->want, ~(guint)SC_WANT_BUFFERS);
    GError *failure = NULL;
    for (ScHostBatch *fed = NULL; (fed = sc_feed_next(feed, &failure)) != NULL;)
        sc_host_batch_free(fed);
    if (failure == NULL)
        return true;
    g_propagate_error(error, failure);
    return false;
}

const ScDemand *sc_feed_demand(const ScFeed *feed)
{
    return feed->demand;
}

const ScSource *sc_feed_source(const ScFeed *feed)
{
    return feed->source;
}

bool sc_stacks_check_auto_limits(const ScStacks *stacks, GError **error)
{
    if (!sc_stacks_have_auto_limits(stacks) || sc_source_can_repeat(stacks->workload))
        return true;
    g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                "`auto` limits read the data twice, which standard input does not allow\n"
                "  save the data to a file, or set the limits to any numbers: `scsim limits` then "
                "finds the right ones in one pass");
    return false;
}

bool sc_stacks_resolve_limits(ScStacks *stacks, int threads, GError **error)
{
    if (!sc_stacks_have_auto_limits(stacks))
        return true;
    if (!sc_stacks_check_auto_limits(stacks, error))
        return false;
    g_autoptr(ScFeed) feed = sc_feed_open(stacks, SC_WANT_COUNTS, threads, error);
    return feed != NULL && sc_feed_drain(feed, error) &&
           sc_stacks_settle_limits(stacks, sc_feed_demand(feed), error);
}
