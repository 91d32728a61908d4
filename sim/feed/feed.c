/* Works in rounds. In each, one thread reads the next group of batches while the others partition
 * the group that was read in the round before. The order in which they finish changes nothing. */
#include "sim/feed/feed.h"

#include "sim/base/parallel.h"
#include "sim/base/status.h"

enum {
    MOST_BATCHES = 16,              /* in a group: one reader keeps no more threads busy */
    FEWEST_IDS_FOR_THREADS = 16384, /* a smaller batch takes less time than waking a thread */
};

typedef struct {
    ScHostBatch *batches[MOST_BATCHES];
    int count;
} Group;

struct ScFeed {
    const ScStacks *stacks;
    ScSource *source;
    ScDemand *demand;
    unsigned want;
    int threads;
    const ScCluster *cluster;
    Group read;  /* but not yet partitioned */
    Group ready; /* partitioned */
    int next;    /* in `ready` */
    bool ended;
    GError *error; /* what ended the source, if not its end */
};

void sc_host_batch_free(ScHostBatch *prepared)
{
    if (prepared == NULL)
        return;
    g_clear_pointer(&prepared->batch, sc_batch_free);
    sc_partitioned_free(prepared->partitioned);
    g_free(prepared);
}

ScFeed *sc_feed_open(const ScStacks *stacks, unsigned want, int threads, GError **error)
{
    return sc_feed_open_among(NULL, stacks, want, threads, error);
}

ScFeed *sc_feed_open_among(const ScCluster *cluster, const ScStacks *stacks, unsigned want,
                           int threads, GError **error)
{
    ScSource *source = sc_source_open(stacks->workload, error);
    if (source == NULL)
        return NULL;
    ScFeed *feed = g_new(ScFeed, 1);
    *feed =
        (ScFeed){stacks, source, sc_demand_new(stacks), want, MAX(threads, 1), .cluster = cluster};
    return feed;
}

void sc_feed_free(ScFeed *feed)
{
    if (feed == NULL)
        return;
    for (int i = 0; i < feed->read.count; i++)
        sc_host_batch_free(feed->read.batches[i]);
    for (int i = feed->next; i < feed->ready.count; i++)
        sc_host_batch_free(feed->ready.batches[i]);
    g_clear_error(&feed->error);
    sc_demand_free(feed->demand);
    sc_source_free(feed->source);
    g_free(feed);
}

static void read_group(ScFeed *feed, int count)
{
    while (!feed->ended && feed->read.count < count) {
        ScBatch *batch = sc_source_next(feed->source, &feed->error);
        feed->ended = batch == NULL;
        if (batch == NULL)
            return;
        ScHostBatch *prepared = g_new(ScHostBatch, 1);
        *prepared = (ScHostBatch){batch, .progress = sc_source_progress(feed->source)};
        feed->read.batches[feed->read.count++] = prepared;
    }
}

static void partition(const ScFeed *feed, ScHostBatch *prepared, int threads)
{
    prepared->partitioned =
        sc_partition_among(feed->cluster, feed->stacks, prepared->batch, feed->want, threads);
}

static void read_or_partition(void *data, int number)
{
    ScFeed *feed = data;
    if (number == 0)
        read_group(feed, MIN(feed->threads, MOST_BATCHES));
    else
        partition(feed, feed->ready.batches[number - 1], 1);
}

static bool is_worth_threads(const ScFeed *feed, const ScBatch *batch)
{
    const ScFeature *features = feed->stacks->workload->features;
    int64_t ids = 0;
    for (int f = 0; f < batch->feature_count; f++)
        ids += batch->features[f].offsets[batch->samples * features[f].rows_per_sample];
    return feed->threads > 1 && ids >= FEWEST_IDS_FOR_THREADS;
}

static void run_round(ScFeed *feed)
{
    read_group(feed, 1);
    feed->ready = feed->read;
    feed->read.count = feed->next = 0;
    if (feed->ready.count == 0)
        return;
    ScHostBatch *first = feed->ready.batches[0];
    int threads = is_worth_threads(feed, first->batch) ? feed->threads : 1;
    /* Everything waits for the first batch, and often it is the only one. Ranks exchange their
     * counts from the main thread, so they never read ahead. */
    if (feed->ready.count == 1 &&
        (threads == 1 || first->batch->step == 0 || feed->cluster != NULL))
        partition(feed, first, threads);
    else
        sc_parallel_for(feed->threads, feed->ready.count + 1, read_or_partition, feed);
}

ScHostBatch *sc_feed_next(ScFeed *feed, GError **error)
{
    if (feed->next == feed->ready.count)
        run_round(feed);
    if (feed->ready.count == 0) {
        if (feed->error != NULL)
            g_propagate_error(error, g_steal_pointer(&feed->error));
        return NULL;
    }
    ScHostBatch *prepared = feed->ready.batches[feed->next++];
    sc_demand_add(feed->demand, prepared->batch, prepared->partitioned);
    prepared->partitioned->refused |= !sc_stacks_check_buffers(feed->stacks, NULL);
    feed->demand->refused |= prepared->partitioned->refused;
    return prepared;
}

bool sc_feed_drain(ScFeed *feed, GError **error)
{
    feed->want &= ~(unsigned)SC_WANT_BUFFERS;
    GError *failure = NULL;
    for (ScHostBatch *prepared = NULL; (prepared = sc_feed_next(feed, &failure)) != NULL;)
        sc_host_batch_free(prepared);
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
    bool iterator =
        g_strv_contains((const char *const *)stacks->workload->data.paths, SC_ARROW_PREFIX "-");
    g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                "`auto` limits read the data twice, but %s can be read only once\n"
                "  %s, or set the limits to any numbers: `scsim limits` then finds the right ones "
                "in one pass",
                iterator ? "an iterator" : "standard input",
                iterator ? "pass a function that makes a new iterator each time"
                         : "save the data to a file");
    return false;
}

bool sc_stacks_resolve_limits(ScStacks *stacks, int threads, GError **error)
{
    return sc_stacks_resolve_limits_among(NULL, stacks, threads, error);
}

bool sc_stacks_resolve_limits_among(const ScCluster *cluster, ScStacks *stacks, int threads,
                                    GError **error)
{
    if (!sc_stacks_have_auto_limits(stacks))
        return true;
    if (!sc_stacks_check_auto_limits(stacks, error))
        return false;
    g_autoptr(ScFeed) feed = sc_feed_open_among(cluster, stacks, SC_WANT_COUNTS, threads, error);
    return feed != NULL && sc_feed_drain(feed, error) &&
           sc_stacks_settle_limits(stacks, sc_feed_demand(feed), error);
}
