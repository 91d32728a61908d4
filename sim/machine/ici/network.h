/* The links between chips. A packet crosses one link after another, and each hop is an event on the
 * chip that owns the link, so traffic that is passing through contends with the chip's own. A link
 * is a queue without a bound. The network knows a packet's size and destination, and nothing more.
 */
#pragma once

#include "sim/machine/event_queue.h"
#include "sim/machine/events.h"
#include "sim/machine/ici/packets.h"

/* What a link has been given in one window. */
typedef struct {
    ScPacketQueue own;     /* on their first hop */
    ScPacketQueue passing; /* in order of time */
} ScSentPackets;

typedef struct {
    int neighbour;
    ScPicos free;
    ScSentPackets sent[2];  /* in windows of even and odd number */
    ScPacketQueue arriving; /* passed on by the neighbour, in order of time */
} ScLink;

typedef struct ScNetwork ScNetwork;

/* One chip's end of its links. Only that chip's thread uses it. */
typedef struct {
    const ScNetwork *network;
    int chip;
    ScLink links[SC_LINKS];
    ScPicos next_arrivals[SC_LINKS];
    ScPicos soonest_sent, soonest_arriving;
    int soonest_link;
    ScChipCounters *counters;
    ScSpareBlocks *spare_blocks;
} ScRouter;

struct ScNetwork {
    ScTopology topology;
    ScPace pace;
    ScPicos hop;
    uint32_t header_bytes;
    int parity; /* of the present window */
    int chip_count;
    ScRouter *routers;
    bool (*has_sent)[2][SC_LINKS]; /* by the receiving chip, parity and its link: there are packets
                                      to collect */
};

/* `counters` has one entry for each chip, whose `link_bytes` the network keeps. */
void sc_network_init(ScNetwork *network, const ScMachineConfig *config, ScChipCounters *counters);
void sc_network_clear(ScNetwork *network);

/* Takes a turn on one link, and returns when the bytes have left. */
ScPicos sc_router_occupy(ScRouter *router, ScPicos now, int link, uint32_t bytes);

/* Starts a packet toward another chip, no sooner than `ready`, and returns when it has left. */
ScPicos sc_router_send(ScRouter *router, ScPicos now, ScPicos ready, int chip, ScPacket packet);

/* Where packets go that a chip sends over a link in the present window. */
ScSentPackets *sc_router_outbox(ScRouter *router, int link);

/* Starts a window by taking over what the neighbours sent in the last one. Packets on their first
 * hop become SC_WAKE_PACKET events, for sc_router_take_event. The others wait for
 * sc_router_take_arrivals. */
void sc_router_collect(ScRouter *router, ScQueue *queue);

/* These two pass packets on, and return true with one that is for this chip. The second goes
 * through those that arrive by `time`, and stops at such a packet. */
bool sc_router_take_event(ScRouter *router, ScPacket *subject, ScPacket *received);
bool sc_router_take_arrivals(ScRouter *router, ScPicos time, ScPacket *received);

/* Over all of the outgoing links by `time`, without what is still queued. */
uint64_t sc_router_carried_bytes(const ScRouter *router, ScPicos time);
