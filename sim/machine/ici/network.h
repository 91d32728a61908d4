/* The links between chips. A packet crosses one link after another, and each hop is an event on the
 * chip that owns the link, so traffic that is passing through contends with the chip's own. A link
 * is a queue without a bound. The network knows a packet's size and destination, and nothing more.
 */
#pragma once

#include "sim/machine/event_queue.h"
#include "sim/machine/events.h"
#include "sim/machine/ici/topology.h"

typedef struct ScPacket ScPacket; /* one block from g_malloc */

/* A packet on a link, with all that the next chip needs to pass it on without touching it. */
typedef struct {
    ScPicos arrival;
    ScPacket *packet;
    int32_t chip; /* where it is bound */
    uint32_t bytes : 31, is_first : 1;
} ScHop;

/* A queue of hops: those before `first` have been taken. */
typedef struct {
    ScHop *hops;
    size_t first, end, capacity;
} ScHops;

typedef struct {
    int neighbour;
    ScPicos free;
    ScHops sent[2];  /* in windows of even and odd number */
    ScHops arriving; /* from the neighbour, in order of time */
} ScLink;

typedef struct ScNetwork ScNetwork;

/* One chip's end of its links. Only that chip's thread uses it. */
typedef struct {
    const ScNetwork *network;
    int chip;
    ScLink links[SC_LINKS];
    ScPicos soonest_sent, soonest_arriving;
    int soonest_link;
    ScChipCounters *counters;
} ScRouter;

struct ScNetwork {
    ScTopology topology;
    ScPace pace;
    ScPicos hop;
    uint32_t header_bytes;
    int parity; /* of the present window */
    int chip_count;
    ScRouter *routers;
};

/* `counters` has one entry for each chip, whose `link_bytes` the network keeps. */
void sc_network_init(ScNetwork *network, const ScMachineConfig *config, ScChipCounters *counters);
void sc_network_clear(ScNetwork *network);

void sc_hops_add(ScHops *hops, ScHop hop);

/* Takes a turn on one link, and returns when the bytes have left. */
ScPicos sc_router_occupy(ScRouter *router, ScPicos now, int link, uint32_t bytes);

/* Sends a packet on its next hop, no sooner than `ready`, and returns when it has left. */
ScPicos sc_router_send(ScRouter *router, ScPicos now, ScPicos ready, ScHop hop);

/* Starts a window by taking over what the neighbours sent in the last one. Packets on their first
 * hop become SC_WAKE_PACKET events. The others wait for sc_router_take_arrival. */
void sc_router_collect(ScRouter *router, ScQueue *queue);

/* Handles the packet that arrives at `soonest_arriving`, and returns it if it is for this chip. */
ScPacket *sc_router_take_arrival(ScRouter *router);

/* Over all of the outgoing links by `time`, without what is still queued. */
uint64_t sc_router_carried_bytes(const ScRouter *router, ScPicos time);
