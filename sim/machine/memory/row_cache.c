/* A set-associative cache of gathered rows, beside the HBM controller. Line number n lies in set
 * n mod the number of sets. A gather looks up each line that it touches, and fetches whole lines on
 * a miss. Everything else goes straight to HBM: writes update a cached line on their way, so no
 * line is ever stale or dirty. Contents last from one launch to the next. */
#include "sim/machine/memory/port.h"

/* SRRIP (Jaleel et al., ISCA 2010) predicts how far off a line's next use is. */
enum { REUSE_SOON = 0, REUSE_LATE = 2, REUSE_DISTANT = 3 };

#define NOT_YET_FETCHED (-1)

typedef struct {
    uint64_t number_plus_one; /* 0: the way is empty */
    uint64_t rank;            /* LRU: its last use. FIFO: its fill. SRRIP: the prediction */
    ScPicos filled;
} Line;

typedef struct {
    ScMemoryPort port;
    ScCacheConfig config;
    Line *lines;
    uint64_t sets;
    unsigned line_bits;
    GRand *random;
    ScPicos latency;
    /* Hits and fills share one data port. A line takes a fraction of a nanosecond on it, so the
     * time at which it is free is kept unrounded, from `origin`. */
    double picos_per_line, free_at;
    ScPicos origin;
    uint64_t lookups, hits;
} RowCache;

static Line *choose_victim(RowCache *cache, Line *set)
{
    const int ways = (int)cache->config.ways;
    const bool predicts = cache->config.policy == SC_CACHE_SRRIP;
    Line *victim = set;
    for (Line *line = set; line < set + ways; line++) {
        if (line->number_plus_one == 0)
            return line;
        if (predicts ? line->rank > victim->rank : line->rank < victim->rank)
            victim = line;
    }
    if (cache->config.policy == SC_CACHE_RANDOM)
        return &set[g_rand_int_range(cache->random, 0, ways)];
    uint64_t aging = REUSE_DISTANT - victim->rank;
    for (Line *line = set; predicts && line < set + ways; line++)
        line->rank += aging;
    return victim;
}

/* Returns the line, whose `filled` is NOT_YET_FETCHED after a miss. */
static Line *look_up(RowCache *cache, uint64_t number)
{
    const ScCachePolicy policy = cache->config.policy;
    Line *set = &cache->lines[number % cache->sets * (uint64_t)cache->config.ways];
    cache->lookups++;
    for (Line *line = set; line < set + cache->config.ways; line++) {
        if (line->number_plus_one != number + 1)
            continue;
        cache->hits++;
        if (policy != SC_CACHE_FIFO)
            line->rank = policy == SC_CACHE_SRRIP ? REUSE_SOON : cache->lookups;
        return line;
    }
    Line *line = choose_victim(cache, set);
    *line =
        (Line){number + 1, policy == SC_CACHE_SRRIP ? REUSE_LATE : cache->lookups, NOT_YET_FETCHED};
    return line;
}

static ScPicos access_cache(ScMemoryPort *port, ScMemoryAccess kind, ScPicos now, uint64_t address,
                            uint32_t bytes)
{
    if (kind != SC_MEMORY_GATHER)
        return sc_memory_access(port->next, kind, now, address, bytes);
    RowCache *cache = (RowCache *)port;
    uint64_t first = address >> cache->line_bits;
    uint64_t last = (address + bytes - 1) >> cache->line_bits;
    cache->free_at = MAX(cache->free_at, (double)(now - cache->origin)) +
                     (double)(last - first + 1) * cache->picos_per_line;
    ScPicos done = cache->origin + (ScPicos)cache->free_at;
    for (uint64_t number = first; number <= last; number++) {
        Line *line = look_up(cache, number);
        if (line->filled == NOT_YET_FETCHED)
            line->filled = sc_memory_access(port->next, kind, now, number << cache->line_bits,
                                            1U << cache->line_bits);
        done = MAX(done, line->filled);
    }
    return done + cache->latency;
}

static void restart(ScMemoryPort *port, ScPicos now)
{
    ((RowCache *)port)->origin = now;
    ((RowCache *)port)->free_at = 0;
}

static void count(const ScMemoryPort *port, ScChipCounters *counters)
{
    const RowCache *cache = (const RowCache *)port;
    counters->cache_lookups = cache->lookups;
    counters->cache_hits = cache->hits;
    counters->cache_bytes = cache->lookups << cache->line_bits;
}

static void free_cache(void *port)
{
    RowCache *cache = port;
    g_rand_free(cache->random);
    g_free(cache->lines);
    g_free(cache);
}

ScMemoryComponent sc_row_cache_new;

ScMemoryPort *sc_row_cache_new(const ScMachineConfig *machine)
{
    const ScCacheConfig *config = &machine->cache;
    if (config->bytes == 0)
        return NULL;
    uint64_t sets = (uint64_t)MAX(config->bytes / (config->ways * config->line_bytes), 1);
    RowCache *cache = g_new(RowCache, 1);
    *cache = (RowCache){
        .port = {.access = access_cache, .restart = restart, .count = count, .free = free_cache},
        .config = *config,
        .lines = g_new0(Line, sets * (uint64_t)config->ways),
        .sets = sets,
        .line_bits = g_bit_storage((gulong)config->line_bytes) - 1,
        .random = g_rand_new_with_seed(0),
        .latency = sc_picos(config->latency_ns * 1e-9),
        .picos_per_line = (double)config->line_bytes * 1000 / config->gb_per_s,
    };
    return &cache->port;
}
