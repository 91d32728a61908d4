/* A request is cut into pieces that each lie in one page of one bank. A piece queues separately for
 * what it needs (its bank, the right to activate, the channel's data bus) and is done when the
 * slowest has served it. So a piece that waits for its bank holds up nobody on the bus, as under a
 * controller that reorders, and yet no resource serves faster than it can.
 *
 * A channel's banks refresh together. Its times are on a clock of its own that stands still
 * meanwhile, so nothing but the two conversions knows of refresh. This is the simulator's hottest
 * path: it divides by multiplying, and prefers MAX to branches that random addresses would make
 * unpredictable. */
#include "sim/machine/memory/hbm.h"

#include <string.h>

#include "sim/machine/memory/pool.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum {
    ACTIVATE_WINDOW = 4, /* activations per tFAW */
    FRACTION_BITS = 16,  /* of a burst's picoseconds */
    LONG_BYTES = 16384,  /* shorter requests always go page by page */
    ROWS_AT_ONCE = 32,
};

typedef struct {
    ScPicos column_free; /* when the open page can take another command */
    uint32_t row;
    int32_t close_delay; /* from column_free until the page may close */
} Bank;

typedef struct {
    ScPicos bus_free;
    ScPicos busy_since;    /* the arrival that ended the bus's last idle period */
    ScPicos queued_writes; /* bus time that they will take */
    ScPicos activations[ACTIVATE_WINDOW];
    uint32_t newest;     /* index of the last activation */
    uint32_t turnaround; /* what draining the writes would cost now: 0 unless reads came between */
    ScPicos lead;        /* of its clock over the chip's, before any refresh */
} Channel;

/* What differs between reading and writing. */
typedef struct {
    ScPicos latency;      /* from the command to its data */
    ScPicos recovery;     /* from the end of the commands until the page may close */
    ScPicos activate_gap; /* between a channel's activations */
    uint64_t bursts;      /* so far */
} Direction;

struct ScHbm {
    ScMemoryPort port;
    Channel *channels;
    Bank *banks;
    ScPicos *group_free; /* when each bank group may next activate */

    uint64_t channel_count, bank_count, piece_mask, channel_reciprocal, hash_multiplier;
    uint64_t long_bytes; /* from which a request is served by the stripe */
    unsigned burst_bits, interleave_bits, page_bits, bank_bits, group_bits, in_group_bits;

    Direction reads, writes;
    uint64_t activations; /* so far */
    uint64_t burst_time;
    ScPicos activate, precharge, open, group_gap, four_activates;
    ScPicos turnaround, write_batch;
    ScPicos interval, working, refreshing; /* interval = working + refreshing */
    ScPicos stagger;                       /* between two channels' refreshes */
    uint64_t interval_reciprocal, working_reciprocal;
};

typedef struct {
    Channel *channel;
    Bank *bank;
    ScPicos *group_free;
    uint32_t row;
} Place;

/* On a channel's clock. */
typedef struct {
    ScPicos now, last_refresh;
} Moment;

static inline ScPicos later(ScPicos a, ScPicos b)
{
    return a > b ? a : b;
}

static inline uint64_t multiply_high(uint64_t a, uint64_t b)
{
    return (uint64_t)((unsigned __int128)a * b >> 64);
}

static ScPicos picos_of_ns(double ns)
{
    return sc_picos(ns * 1e-9);
}

static unsigned bits_of(int64_t power_of_two)
{
    return g_bit_storage((gulong)power_of_two) - 1;
}

static ScPicos bus_time(const ScHbm *hbm, uint64_t bursts)
{
    /* Rounded up, so that no run beats the peak. */
    return (ScPicos)((bursts * hbm->burst_time + (1U << FRACTION_BITS) - 1) >> FRACTION_BITS);
}

static void set_geometry(ScHbm *hbm, const ScHbmConfig *config)
{
    hbm->channel_count = (uint64_t)config->channels;
    hbm->channel_reciprocal = (uint64_t)INT64_MAX / hbm->channel_count + 1;
    hbm->hash_multiplier = config->hashed ? 0x9e3779b97f4a7c15 : 0;
    hbm->burst_bits = bits_of(config->burst_bytes);
    hbm->interleave_bits = bits_of(config->interleave_bytes);
    hbm->page_bits = bits_of(config->page_bytes);
    hbm->piece_mask = (1U << MIN(hbm->interleave_bits, hbm->page_bits)) - 1;
    hbm->long_bytes = MAX(hbm->channel_count << hbm->interleave_bits, LONG_BYTES);
    hbm->group_bits = bits_of(config->bank_groups);
    hbm->in_group_bits = bits_of(config->banks_per_group);
    hbm->bank_bits = hbm->group_bits + hbm->in_group_bits;
    hbm->bank_count = 1U << hbm->bank_bits;
}

/* A controller that keeps only so many banks at work opens that many pages per bank cycle. */
static ScPicos activate_gap(const ScHbmConfig *config, ScPicos bank_cycle)
{
    int64_t banks = MIN(config->active_banks, config->bank_groups * config->banks_per_group);
    return later(picos_of_ns(config->timing.activate_gap_ns), bank_cycle / banks);
}

static void set_timing(ScHbm *hbm, const ScHbmConfig *config)
{
    const ScHbmTiming *timing = &config->timing;
    double burst_ns = (double)(config->burst_bytes * config->channels) / config->gb_per_s;
    hbm->burst_time = (uint64_t)picos_of_ns(burst_ns * (1U << FRACTION_BITS));
    hbm->reads.latency = picos_of_ns(timing->read_ns);
    hbm->writes.latency = picos_of_ns(timing->write_ns);
    hbm->writes.recovery = picos_of_ns(timing->write_ns + timing->write_recovery_ns);
    hbm->activate = picos_of_ns(timing->activate_ns);
    hbm->precharge = picos_of_ns(timing->precharge_ns);
    hbm->open = picos_of_ns(timing->open_ns);
    hbm->group_gap = picos_of_ns(timing->group_gap_ns);
    hbm->four_activates = picos_of_ns(timing->four_activates_ns);
    ScPicos written = hbm->activate + bus_time(hbm, 1) + hbm->writes.recovery;
    hbm->reads.activate_gap = activate_gap(config, hbm->open + hbm->precharge);
    hbm->writes.activate_gap = activate_gap(config, later(hbm->open, written) + hbm->precharge);
    /* The bus rests for a burst before the writes. After them a read waits tWTR, its data tCL. */
    hbm->turnaround = picos_of_ns(burst_ns + timing->write_to_read_ns + timing->read_ns);
    hbm->write_batch = bus_time(hbm, (uint64_t)config->write_queue_bytes >> hbm->burst_bits);
}

static void set_refresh(ScHbm *hbm, const ScHbmConfig *config)
{
    const ScHbmTiming *timing = &config->timing;
    if (timing->refresh_ns == 0) {
        hbm->interval = hbm->working = SC_NEVER;
        return;
    }
    /* No data moves from closing the pages until the first is open again. */
    hbm->refreshing = hbm->precharge + picos_of_ns(timing->refresh_ns) + hbm->activate;
    hbm->interval = picos_of_ns(timing->refresh_interval_ns);
    hbm->working = hbm->interval - hbm->refreshing;
    g_assert(hbm->working > 0);
    hbm->stagger = config->staggered_refresh ? hbm->interval / config->channels : 0;
    hbm->interval_reciprocal = UINT64_MAX / (uint64_t)hbm->interval;
    hbm->working_reciprocal = UINT64_MAX / (uint64_t)hbm->working;
}

/* The high bits are the good ones; 0 when the map is not hashed. One multiply alone is linear: two
 * streams that met on a channel would then stay together for good. */
static inline uint64_t hash(const ScHbm *hbm, uint64_t value)
{
    value *= hbm->hash_multiplier;
    return (value ^ value >> 32) * hbm->hash_multiplier;
}

static inline uint64_t stripe_of(const ScHbm *hbm, uint64_t block)
{
    return multiply_high(block * 2, hbm->channel_reciprocal);
}

/* A stripe is one block on every channel, and a row one page in every bank of a channel. Hashing
 * rotates each as a whole, so a linear run still loads all channels and banks alike. */
static inline Place locate(const ScHbm *hbm, uint64_t address)
{
    uint64_t block = address >> hbm->interleave_bits;
    uint64_t stripe = stripe_of(hbm, block);
    uint64_t channel =
        block - stripe * hbm->channel_count + multiply_high(hash(hbm, stripe), hbm->channel_count);
    channel -= channel >= hbm->channel_count ? hbm->channel_count : 0;

    uint64_t page = (address + ((stripe - block) << hbm->interleave_bits)) >> hbm->page_bits;
    uint64_t row = page >> hbm->bank_bits;
    uint64_t bank = (page + multiply_high(hash(hbm, row), hbm->bank_count)) & (hbm->bank_count - 1);
    bank += channel * hbm->bank_count;
    return (Place){&hbm->channels[channel], &hbm->banks[bank],
                   &hbm->group_free[bank >> hbm->in_group_bits], (uint32_t)row};
}

/* Takes the next turn to activate, in the channel and in the bank's group. */
static inline ScPicos activation_turn(ScHbm *hbm, Place place, ScPicos wanted, ScPicos gap)
{
    Channel *channel = place.channel;
    uint32_t oldest = (channel->newest + 1) % ACTIVATE_WINDOW;
    ScPicos turn = later(channel->activations[channel->newest] + gap,
                         channel->activations[oldest] + hbm->four_activates);
    turn = later(turn, wanted);
    channel->activations[oldest] = turn;
    channel->newest = oldest;

    ScPicos *group_free = place.group_free;
    ScPicos group_turn = later(*group_free, wanted);
    *group_free = group_turn + hbm->group_gap;
    return later(turn, group_turn);
}

typedef struct {
    ScPicos unhindered; /* when its first command would issue if nothing were queued */
    ScPicos command;    /* when the bank lets it */
    ScPicos closable;   /* the earliest that its page may close */
} Opening;

ALWAYS_INLINE Opening open_page(ScHbm *hbm, const Direction *direction, Place place, ScPicos now,
                                ScPicos last_refresh)
{
    Bank *bank = place.bank;
    ScPicos closable = bank->column_free + bank->close_delay;
    bool open = bank->column_free > last_refresh;
    if (bank->row == place.row && open)
        return (Opening){now, later(now, bank->column_free), closable};

    ScPicos precharge = hbm->precharge & -(ScPicos)open;
    ScPicos activation =
        later(later(now, closable) + precharge,
              activation_turn(hbm, place, now + precharge, direction->activate_gap));
    bank->row = place.row;
    hbm->activations++;
    return (Opening){now + precharge + hbm->activate, activation + hbm->activate,
                     activation + hbm->open};
}

static inline void hold_page(Bank *bank, ScPicos until, ScPicos closable)
{
    bank->column_free = until;
    bank->close_delay = (int32_t)(later(closable, until) - until);
}

/* Brings the bus up to the time of a piece's data. Queued writes drain while it idles. */
static inline ScPicos reach_bus(Channel *channel, ScPicos now, ScPicos wanted)
{
    ScPicos idle = wanted - channel->bus_free;
    ScPicos drained = later(idle - channel->turnaround, 0);
    channel->queued_writes = later(channel->queued_writes - drained, 0);
    channel->busy_since += (now - channel->busy_since) & -(ScPicos)(idle > 0);
    return later(channel->bus_free, wanted);
}

/* Returns when the data has crossed the bus. */
static inline ScPicos read_bus(const ScHbm *hbm, Channel *channel, ScPicos now, ScPicos wanted,
                               ScPicos length)
{
    channel->bus_free = reach_bus(channel, now, wanted) + length;
    channel->turnaround = (uint32_t)hbm->turnaround;
    return channel->bus_free;
}

/* Returns when the data would have crossed the bus if the queue were drained now. */
static inline ScPicos write_bus(const ScHbm *hbm, Channel *channel, ScPicos now, ScPicos wanted,
                                ScPicos length)
{
    channel->bus_free = reach_bus(channel, now, wanted);
    channel->queued_writes += length;
    ScPicos done = channel->bus_free + channel->queued_writes;
    if (channel->queued_writes >= hbm->write_batch) {
        channel->bus_free = done + channel->turnaround;
        channel->queued_writes = 0;
        channel->turnaround = 0;
    }
    return done;
}

/* These return how long the requester waits. A write waits only for what overflows the queue. */
static inline ScPicos read_piece(ScHbm *hbm, Place place, ScPicos now, Opening page, ScPicos length)
{
    ScPicos latency = hbm->reads.latency;
    ScPicos done = read_bus(hbm, place.channel, now, page.unhindered + latency, length);
    done = later(done, page.command + latency + length);
    hold_page(place.bank, done - latency, page.closable);
    return done - now;
}

static inline ScPicos write_piece(ScHbm *hbm, Place place, ScPicos now, Opening page,
                                  ScPicos length)
{
    ScPicos latency = hbm->writes.latency;
    ScPicos done = write_bus(hbm, place.channel, now, page.unhindered + latency, length);
    ScPicos commanded = page.command + length;
    hold_page(place.bank, commanded, later(page.closable, commanded + hbm->writes.recovery));
    return later(done - latency, commanded) - page.unhindered - hbm->write_batch;
}

/* A request from before the channel's busy period would have found it idle, so it waits as if it
 * had come at the start of that period. */
static inline ScPicos arrival_at(const Channel *channel, ScPicos now)
{
    return later(now, channel->busy_since);
}

static inline Moment channel_clock(const ScHbm *hbm, const Channel *channel, ScPicos time)
{
    time = later(time + channel->lead, 0);
    ScPicos refreshes = (ScPicos)multiply_high((uint64_t)time, hbm->interval_reciprocal);
    ScPicos last_refresh = refreshes * hbm->working;
    return (Moment){last_refresh + MIN(time - refreshes * hbm->interval, hbm->working),
                    last_refresh};
}

static inline ScPicos chip_clock(const ScHbm *hbm, const Channel *channel, ScPicos time)
{
    ScPicos refreshes = (ScPicos)multiply_high((uint64_t)time, hbm->working_reciprocal);
    return time + refreshes * hbm->refreshing - channel->lead;
}

/* Whole stripes load all channels alike, and visit the banks in turn, so that each page opens while
 * others stream. That leaves the bus to model, slowed if pages pass faster than they may open. */
static ScPicos serve_stripes(ScHbm *hbm, ScPicos time, uint64_t stripes, bool write)
{
    uint64_t bytes = stripes << hbm->interleave_bits;
    Direction *direction = write ? &hbm->writes : &hbm->reads;
    direction->bursts += (bytes >> hbm->burst_bits) * hbm->channel_count;
    hbm->activations += (bytes * hbm->channel_count) >> hbm->page_bits;
    ScPicos page_gap = later(direction->activate_gap, later(hbm->four_activates / ACTIVATE_WINDOW,
                                                            hbm->group_gap >> hbm->group_bits));
    ScPicos length = later(bus_time(hbm, bytes >> hbm->burst_bits),
                           (ScPicos)(bytes >> hbm->page_bits) * page_gap);
    ScPicos latency = hbm->precharge + hbm->activate + direction->latency;
    ScPicos done = time;
    for (uint64_t index = 0; index < hbm->channel_count; index++) {
        Channel *channel = &hbm->channels[index];
        ScPicos now = channel_clock(hbm, channel, time).now;
        ScPicos arrival = arrival_at(channel, now);
        ScPicos served = write ? write_bus(hbm, channel, arrival, arrival + latency, length) -
                                     latency - hbm->write_batch
                               : read_bus(hbm, channel, arrival, arrival + latency, length);
        done = later(done, chip_clock(hbm, channel, now + later(served - arrival, 0)));
    }
    return done;
}

/* A piece that holds the bus for `length`. A write may seem to be done before `time`. */
ALWAYS_INLINE ScPicos serve_at(ScHbm *hbm, ScPicos time, Place place, ScPicos length, bool write)
{
    Direction *direction = write ? &hbm->writes : &hbm->reads;
    Moment moment = channel_clock(hbm, place.channel, time);
    ScPicos arrival = arrival_at(place.channel, moment.now);
    Opening page = open_page(hbm, direction, place, arrival, moment.last_refresh);
    ScPicos wait = write ? later(write_piece(hbm, place, arrival, page, length), 0)
                         : read_piece(hbm, place, arrival, page, length);
    return chip_clock(hbm, place.channel, moment.now + wait);
}

/* The bytes from `first` to `last` lie in one page. */
ALWAYS_INLINE ScPicos serve_piece(ScHbm *hbm, ScPicos time, uint64_t first, uint64_t last,
                                  bool write)
{
    uint64_t bursts = (last >> hbm->burst_bits) - (first >> hbm->burst_bits) + 1;
    (write ? &hbm->writes : &hbm->reads)->bursts += bursts;
    return serve_at(hbm, time, locate(hbm, first), bus_time(hbm, bursts), write);
}

ALWAYS_INLINE ScPicos serve(ScHbm *hbm, ScPicos time, uint64_t address, uint32_t bytes, bool write)
{
    uint64_t end = address + bytes;
    ScPicos done = time;
    if (G_UNLIKELY(bytes >= hbm->long_bytes)) {
        uint64_t stripes = stripe_of(hbm, bytes >> hbm->interleave_bits);
        done = serve_stripes(hbm, time, stripes, write);
        address = address >> hbm->burst_bits << hbm->burst_bits;
        address += stripes * hbm->channel_count << hbm->interleave_bits;
    }
    for (; address < end; address = (address | hbm->piece_mask) + 1) {
        uint64_t last = MIN(address | hbm->piece_mask, end - 1);
        done = later(done, serve_piece(hbm, time, address, last, write));
    }
    return done;
}

ScPicos sc_hbm_read(ScHbm *hbm, ScPicos now, uint64_t address, uint32_t bytes)
{
    return serve(hbm, now, address, bytes, false);
}

ScPicos sc_hbm_write(ScHbm *hbm, ScPicos now, uint64_t address, uint32_t bytes)
{
    return serve(hbm, now, address, bytes, true);
}

/* Whether every row is one piece of whole bursts. */
static bool are_pieces(const ScHbm *hbm, const ScMemoryRows *rows)
{
    uint64_t bytes = rows->row_bytes;
    return ((bytes | rows->address) & (bytes - 1)) == 0 && bytes - 1 <= hbm->piece_mask &&
           bytes >> hbm->burst_bits > 0 && bytes < hbm->long_bytes;
}

/* All places are found first, so that the host's multiplier and cache work ahead of the banks. */
ALWAYS_INLINE ScPicos serve_rows(ScHbm *hbm, const ScMemoryRows *rows, bool write)
{
    const ScPicos interval = rows->interval;
    ScPicos time = rows->first;
    ScPicos done = time + (rows->count - 1) * interval;
    if (!are_pieces(hbm, rows)) {
        for (uint32_t i = 0; i < rows->count; i++, time += interval)
            done = later(done, (write ? sc_hbm_write : sc_hbm_read)(
                                   hbm, time,
                                   rows->address + (uint64_t)rows->indices[i] * rows->row_bytes,
                                   rows->row_bytes));
        return done;
    }

    uint64_t bursts = rows->row_bytes >> hbm->burst_bits;
    (write ? &hbm->writes : &hbm->reads)->bursts += bursts * rows->count;
    ScPicos length = bus_time(hbm, bursts);
    for (uint32_t first = 0; first < rows->count; first += ROWS_AT_ONCE) {
        Place places[ROWS_AT_ONCE];
        uint32_t count = MIN(rows->count - first, ROWS_AT_ONCE);
        for (uint32_t i = 0; i < count; i++) {
            places[i] =
                locate(hbm, rows->address + (uint64_t)rows->indices[first + i] * rows->row_bytes);
            __builtin_prefetch(places[i].bank);
        }
        for (uint32_t i = 0; i < count; i++, time += interval)
            done = later(done, serve_at(hbm, time, places[i], length, write));
    }
    return done;
}

static ScPicos access_rows(ScMemoryPort *port, ScMemoryAccess kind, const ScMemoryRows *rows)
{
    return kind == SC_MEMORY_WRITE ? serve_rows((ScHbm *)port, rows, true)
                                   : serve_rows((ScHbm *)port, rows, false);
}

static ScPicos access_hbm(ScMemoryPort *port, ScMemoryAccess kind, ScPicos now, uint64_t address,
                          uint32_t bytes)
{
    return kind == SC_MEMORY_WRITE ? sc_hbm_write((ScHbm *)port, now, address, bytes)
                                   : sc_hbm_read((ScHbm *)port, now, address, bytes);
}

static void count(const ScMemoryPort *port, ScChipCounters *counters)
{
    const ScHbm *hbm = (const ScHbm *)port;
    counters->hbm_read_bytes = sc_hbm_read_bytes(hbm);
    counters->hbm_write_bytes = sc_hbm_write_bytes(hbm);
    counters->hbm_activations = hbm->activations;
}

static void prefetch_state(const ScMemoryPort *port)
{
    const ScHbm *hbm = (const ScHbm *)port;
    sc_prefetch_bytes(hbm->channels, hbm->channel_count * sizeof *hbm->channels);
    sc_prefetch_bytes(hbm->group_free,
                      (hbm->channel_count << hbm->group_bits) * sizeof *hbm->group_free);
    sc_prefetch_bytes(hbm->banks, (hbm->channel_count << hbm->bank_bits) * sizeof *hbm->banks);
}

static void free_port(void *port)
{
    sc_hbm_free(port);
}

/* Closes all pages, empties the queues and starts the refresh schedule anew. */
static void restart(ScMemoryPort *port, ScPicos now)
{
    ScHbm *hbm = (ScHbm *)port;
    memset(hbm->banks, 0, (hbm->channel_count << hbm->bank_bits) * sizeof *hbm->banks);
    memset(hbm->group_free, 0, (hbm->channel_count << hbm->group_bits) * sizeof *hbm->group_free);
    for (uint64_t index = 0; index < hbm->channel_count; index++) {
        Channel *channel = &hbm->channels[index];
        *channel = (Channel){.lead = (ScPicos)index * hbm->stagger - now};
        for (int i = 0; i < ACTIVATE_WINDOW; i++)
            channel->activations[i] = -later(hbm->four_activates, hbm->writes.activate_gap);
    }
}

ScHbm *sc_hbm_new(const ScHbmConfig *config)
{
    ScHbm *hbm = g_new0(ScHbm, 1);
    hbm->port = (ScMemoryPort){access_hbm, access_rows,       restart,
                               count,      .free = free_port, .prefetch = prefetch_state};
    set_geometry(hbm, config);
    set_timing(hbm, config);
    set_refresh(hbm, config);
    hbm->channels = g_new(Channel, hbm->channel_count);
    hbm->banks = g_new(Bank, hbm->channel_count << hbm->bank_bits);
    hbm->group_free = g_new(ScPicos, hbm->channel_count << hbm->group_bits);
    restart(&hbm->port, 0);
    return hbm;
}

void sc_hbm_free(ScHbm *hbm)
{
    g_free(hbm->channels);
    g_free(hbm->banks);
    g_free(hbm->group_free);
    g_free(hbm);
}

ScMemoryPort *sc_hbm_port(ScHbm *hbm)
{
    return &hbm->port;
}

ScPicos sc_hbm_idle_latency(const ScHbm *hbm)
{
    return hbm->precharge + hbm->activate + hbm->reads.latency + bus_time(hbm, 1);
}

uint64_t sc_hbm_read_bytes(const ScHbm *hbm)
{
    return hbm->reads.bursts << hbm->burst_bits;
}

uint64_t sc_hbm_write_bytes(const ScHbm *hbm)
{
    return hbm->writes.bursts << hbm->burst_bits;
}
