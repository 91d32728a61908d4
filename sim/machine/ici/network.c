/* Packets that were passed on arrive in the order that they left, so they bypass the chip's event
 * queue, which stays short. Only a first hop, which also waits for HBM, can be out of turn. */
#include "sim/machine/ici/network.h"

#include <string.h>

#include "sim/machine/memory/pool.h"

void sc_network_init(ScNetwork *network, const ScMachineConfig *config, ScChipCounters *counters)
{
    *network =
        (ScNetwork){.topology = sc_topology(config),
                    .pace = sc_pace(config->ici.link_gb_per_s * config->ici.efficiency / 1000),
                    .hop = MAX(sc_picos(config->ici.hop_us * 1e-6), 1),
                    .header_bytes = (uint32_t)config->ici.packet_header_bytes,
                    .chip_count = (int)config->chips,
                    .routers = g_new(ScRouter, config->chips),
                    .has_sent = g_malloc0_n(config->chips, sizeof *network->has_sent)};
    for (int chip = 0; chip < network->chip_count; chip++) {
        ScRouter *router = &network->routers[chip];
        *router =
            (ScRouter){network, chip, .soonest_arriving = SC_NEVER, .counters = &counters[chip]};
        for (int link = 0; link < SC_LINKS; link++) {
            router->links[link].neighbour = sc_topology_neighbour(&network->topology, chip, link);
            router->next_arrivals[link] = SC_NEVER;
        }
    }
}

void sc_network_clear(ScNetwork *network)
{
    for (int chip = 0; chip < network->chip_count; chip++) {
        for (int number = 0; number < SC_LINKS; number++) {
            ScLink *link = &network->routers[chip].links[number];
            for (int parity = 0; parity < 2; parity++) {
                sc_packets_clear(&link->sent[parity].own);
                sc_packets_clear(&link->sent[parity].passing);
            }
            sc_packets_clear(&link->arriving);
        }
    }
    g_free(network->routers);
    g_free(network->has_sent);
}

ScPicos sc_router_occupy(ScRouter *router, ScPicos now, int link, uint32_t bytes)
{
    uint64_t wire_bytes = (uint64_t)bytes + router->network->header_bytes;
    ScPicos *free_at = &router->links[link].free;
    *free_at = MAX(*free_at, now) + sc_transfer_time(router->network->pace, wire_bytes);
    router->counters->link_bytes[link] += wire_bytes;
    return *free_at;
}

uint64_t sc_router_carried_bytes(const ScRouter *router, ScPicos time)
{
    uint64_t carried = 0;
    for (int link = 0; link < SC_LINKS; link++) {
        uint64_t booked = router->counters->link_bytes[link];
        uint64_t backlog = (uint64_t)MAX(router->links[link].free - time, 0);
        carried += booked - MIN(booked, (backlog << 16) / MAX(router->network->pace, 1));
    }
    return carried;
}

static inline ScSentPackets *outbox(ScRouter *router, int link)
{
    const ScNetwork *network = router->network;
    ScSentPackets *sent = &router->links[link].sent[network->parity];
    if (sent->own.first == NULL && sent->passing.first == NULL)
        network->has_sent[router->links[link].neighbour][network->parity][link ^ 1] = true;
    return sent;
}

ScSentPackets *sc_router_outbox(ScRouter *router, int link)
{
    return outbox(router, link);
}

static inline __attribute__((always_inline)) ScPicos
take_hop(ScRouter *router, ScPicos now, ScPicos ready, const ScPacket *packet, bool is_own)
{
    const ScNetwork *network = router->network;
    ScRoute route = packet->route;
    int link = sc_route_take_hop(&route);
    ScPicos left = sc_router_occupy(router, now, link, packet->bytes);
    left = MAX(left, ready);
    ScSentPackets *sent = outbox(router, link);
    ScPacket *next = sc_packets_add(is_own ? &sent->own : &sent->passing, router->spare_blocks);
    *next = *packet;
    next->route = route;
    next->arrival = left + network->hop;
    router->soonest_sent = MIN(router->soonest_sent, left + network->hop);
    return left;
}

ScPicos sc_router_send(ScRouter *router, ScPicos now, ScPicos ready, int chip, ScPacket packet)
{
    packet.route = sc_topology_route(&router->network->topology, router->chip, chip);
    return take_hop(router, now, ready, &packet, true);
}

static inline void note_next_arrival(ScRouter *router, int link)
{
    const ScPacket *next = sc_packets_first(&router->links[link].arriving);
    router->next_arrivals[link] = next != NULL ? next->arrival : SC_NEVER;
}

/* Which link is next cannot be predicted, so this has no branch. */
static inline void find_soonest_arriving(ScRouter *router)
{
    ScPicos soonest = router->next_arrivals[0];
    int soonest_link = 0;
#pragma GCC unroll 6
    for (int link = 1; link < SC_LINKS; link++) {
        soonest_link += (link - soonest_link) & -(router->next_arrivals[link] < soonest);
        soonest = MIN(soonest, router->next_arrivals[link]);
    }
    router->soonest_arriving = soonest;
    router->soonest_link = soonest_link;
}

static void prefetch_first_block(const ScPacketQueue *queue)
{
    if (queue->first != NULL)
        sc_prefetch_bytes(queue->first, queue->first != queue->last ? sizeof *queue->first
                                                                    : 2 * SC_HOST_LINE_BYTES);
}

static void schedule_packets(ScPacketQueue *packets, ScQueue *queue)
{
    for (ScPacketBlock *block = g_steal_pointer(&packets->first); block != NULL;
         block = block->next) {
        sc_packets_prefetch_next(block);
        for (uint32_t i = 0; i < block->count; i++) {
            block->packets[i].place = i;
            sc_queue_push(queue, block->packets[i].arrival, SC_WAKE_PACKET, &block->packets[i]);
        }
    }
}

/* By the neighbour, in the last window. */
static ScSentPackets *sent_to(const ScRouter *router, int link)
{
    const ScNetwork *network = router->network;
    return &network->routers[router->links[link].neighbour].links[link ^ 1].sent[!network->parity];
}

static void prefetch_packets(const ScRouter *router, int link)
{
    const ScPacketQueue *arriving = &router->links[link].arriving;
    prefetch_first_block(&sent_to(router, link)->own);
    prefetch_first_block(arriving->first != NULL ? arriving : &sent_to(router, link)->passing);
}

void sc_router_collect(ScRouter *router, ScQueue *queue)
{
    static const bool none[SC_LINKS];
    bool *has_sent = router->network->has_sent[router->chip][!router->network->parity];
    router->soonest_sent = SC_NEVER;
    if (memcmp(has_sent, none, sizeof none) == 0)
        return;
    for (int link = 0; link < SC_LINKS; link++)
        if (has_sent[link])
            prefetch_packets(router, link);
    for (int link = 0; link < SC_LINKS; link++) {
        if (!has_sent[link])
            continue;
        has_sent[link] = false;
        ScPacketQueue *arriving = &router->links[link].arriving;
        schedule_packets(&sent_to(router, link)->own, queue);
        sc_packets_append(arriving, &sent_to(router, link)->passing);
        note_next_arrival(router, link);
        if (arriving->first != NULL)
            sc_packets_prefetch_next(arriving->first);
    }
    find_soonest_arriving(router);
}

bool sc_router_take_event(ScRouter *router, ScPacket *subject, ScPacket *received)
{
    *received = sc_packet_release(subject, router->spare_blocks);
    if (sc_route_hops(received->route) == 0)
        return true;
    take_hop(router, received->arrival, 0, received, false);
    return false;
}

bool sc_router_take_arrivals(ScRouter *router, ScPicos time, ScPacket *received)
{
    bool has_arrived = false;
    while (!has_arrived && router->soonest_arriving <= time) {
        const int link = router->soonest_link;
        const ScPacket *packet = sc_packets_first(&router->links[link].arriving);
        has_arrived = sc_route_hops(packet->route) == 0;
        if (has_arrived)
            *received = *packet;
        else
            take_hop(router, packet->arrival, 0, packet, false);
        sc_packets_drop_first(&router->links[link].arriving, router->spare_blocks);
        note_next_arrival(router, link);
        find_soonest_arriving(router);
    }
    return has_arrived;
}
