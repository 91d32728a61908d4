/* Packets that were passed on arrive in the order that they left, so they bypass the chip's event
 * queue, which stays short. Only a first hop, which also waits for HBM, can be out of turn. */
#include "sim/machine/ici/network.h"

#include <string.h>

void sc_hops_add(ScHops *hops, ScHop hop)
{
    if (hops->end == hops->capacity && hops->first > hops->capacity / 2) {
        hops->end -= hops->first;
        memmove(hops->hops, hops->hops + hops->first, hops->end * sizeof hop);
        hops->first = 0;
    } else if (hops->end == hops->capacity) {
        hops->capacity = MAX(2 * hops->capacity, 16);
        hops->hops = g_renew(ScHop, hops->hops, hops->capacity);
    }
    hops->hops[hops->end++] = hop;
}

static void clear_hops(ScHops *hops)
{
    for (size_t i = hops->first; i < hops->end; i++)
        g_free(hops->hops[i].packet);
    g_free(hops->hops);
}

void sc_network_init(ScNetwork *network, const ScMachineConfig *config, ScChipCounters *counters)
{
    *network =
        (ScNetwork){.topology = sc_topology(config),
                    .pace = sc_pace(config->ici.link_gb_per_s * config->ici.efficiency / 1000),
                    .hop = MAX(sc_picos(config->ici.hop_us * 1e-6), 1),
                    .header_bytes = (uint32_t)config->ici.packet_header_bytes,
                    .chip_count = (int)config->chips,
                    .routers = g_new(ScRouter, config->chips)};
    for (int chip = 0; chip < network->chip_count; chip++) {
        ScRouter *router = &network->routers[chip];
        *router = (ScRouter){network, chip, .counters = &counters[chip]};
        for (int link = 0; link < SC_LINKS; link++)
            router->links[link].neighbour = sc_topology_neighbour(&network->topology, chip, link);
    }
}

void sc_network_clear(ScNetwork *network)
{
    for (int chip = 0; chip < network->chip_count; chip++) {
        for (int number = 0; number < SC_LINKS; number++) {
            ScLink *link = &network->routers[chip].links[number];
            clear_hops(&link->sent[0]);
            clear_hops(&link->sent[1]);
            clear_hops(&link->arriving);
        }
    }
    g_free(network->routers);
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

ScPicos sc_router_send(ScRouter *router, ScPicos now, ScPicos ready, ScHop hop)
{
    const ScNetwork *network = router->network;
    int link = sc_topology_route(&network->topology, router->chip, hop.chip);
    ScPicos left = sc_router_occupy(router, now, link, hop.bytes);
    left = MAX(left, ready);
    hop.arrival = left + network->hop;
    router->soonest_sent = MIN(router->soonest_sent, hop.arrival);
    sc_hops_add(&router->links[link].sent[network->parity], hop);
    return left;
}

static void find_soonest_arriving(ScRouter *router)
{
    router->soonest_arriving = SC_NEVER;
    for (int link = 0; link < SC_LINKS; link++) {
        const ScHops *arriving = &router->links[link].arriving;
        if (arriving->first < arriving->end &&
            arriving->hops[arriving->first].arrival < router->soonest_arriving) {
            router->soonest_arriving = arriving->hops[arriving->first].arrival;
            router->soonest_link = link;
        }
    }
}

void sc_router_collect(ScRouter *router, ScQueue *queue)
{
    const ScNetwork *network = router->network;
    for (int link = 0; link < SC_LINKS; link++) {
        int neighbour = router->links[link].neighbour;
        if (neighbour < 0)
            continue;
        ScHops *sent = &network->routers[neighbour].links[link ^ 1].sent[!network->parity];
        for (const ScHop *hop = sent->hops; sent->end > 0; hop++, sent->end--) {
            if (hop->is_first)
                sc_queue_push(queue, hop->arrival, SC_WAKE_PACKET, hop->packet);
            else
                sc_hops_add(&router->links[link].arriving, *hop);
        }
    }
    router->soonest_sent = SC_NEVER;
    find_soonest_arriving(router);
}

ScPacket *sc_router_take_arrival(ScRouter *router)
{
    ScHops *arriving = &router->links[router->soonest_link].arriving;
    ScHop hop = arriving->hops[arriving->first++];
    if (arriving->first < arriving->end && arriving->hops[arriving->first].chip == router->chip)
        __builtin_prefetch(arriving->hops[arriving->first].packet);
    find_soonest_arriving(router);
    if (hop.chip == router->chip)
        return hop.packet;
    sc_router_send(router, hop.arrival, hop.arrival, hop);
    return NULL;
}
