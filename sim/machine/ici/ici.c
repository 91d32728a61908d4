/* Packets between chips. Each hop is an event on the chip that owns the link, so traffic that is
 * passing through contends with the chip's own. A link is a queue without a bound.
 *
 * Packets that were passed on arrive in the order that they left, so they bypass the chip's event
 * queue, which stays short. Only a first hop, which also waits for HBM, can be out of turn. */
#include <string.h>

#include "sim/machine/state.h"

/* Returns when the bytes have left. */
static ScPicos occupy(ScChip *chip, ScPicos now, int link, uint32_t bytes)
{
    ScMachine *machine = chip->machine;
    int64_t wire_bytes = bytes + machine->config.ici.packet_header_bytes;
    ScPicos *free_at = &chip->links[link].free;
    *free_at = MAX(*free_at, now) + sc_transfer_time(machine->rates.link, (uint64_t)wire_bytes);
    machine->chip_counters[chip->number].link_bytes[link] += (uint64_t)wire_bytes;
    return *free_at;
}

ScPicos sc_chip_use_link(ScChip *chip, ScPicos now, int link, uint32_t bytes)
{
    chip->machine->chip_counters[chip->number].ici_bytes += bytes;
    return occupy(chip, now, link, bytes) + chip->machine->rates.hop;
}

uint64_t sc_ici_carried_bytes(const ScChip *chip, ScPicos time)
{
    const ScMachine *machine = chip->machine;
    uint64_t carried = 0;
    for (int link = 0; link < SC_LINKS; link++) {
        uint64_t booked = machine->chip_counters[chip->number].link_bytes[link];
        uint64_t backlog = (uint64_t)MAX(chip->links[link].free - time, 0);
        carried += booked - MIN(booked, (backlog << 16) / MAX(machine->rates.link, 1));
    }
    return carried;
}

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

void sc_hops_clear(ScHops *hops)
{
    for (size_t i = hops->first; i < hops->end; i++)
        g_free(hops->hops[i].packet);
    g_free(hops->hops);
}

/* Returns when the packet has left. */
static ScPicos pass_on(ScChip *chip, ScPicos now, ScPicos ready, ScHop hop)
{
    const ScMachine *machine = chip->machine;
    int link = sc_topology_route(&machine->topology, chip->number, hop.chip);
    ScPicos left = occupy(chip, now, link, hop.bytes);
    left = MAX(left, ready);
    hop.arrival = left + machine->rates.hop;
    chip->soonest_sent = MIN(chip->soonest_sent, hop.arrival);
    sc_hops_add(&chip->links[link].sent[machine->parity], hop);
    return left;
}

static ScHop hop_of(const ScChip *chip, ScPacket *packet, bool is_first)
{
    return (ScHop){0, packet, packet->core / chip->machine->cores_per_chip, packet->bytes,
                   is_first};
}

ScPicos sc_ici_send(ScChip *chip, ScPicos now, ScPicos ready, ScPacket *packet)
{
    return pass_on(chip, now, ready, hop_of(chip, packet, true));
}

static void find_soonest_arriving(ScChip *chip)
{
    chip->soonest_arriving = SC_NEVER;
    for (int link = 0; link < SC_LINKS; link++) {
        const ScHops *arriving = &chip->links[link].arriving;
        if (arriving->first < arriving->end &&
            arriving->hops[arriving->first].arrival < chip->soonest_arriving) {
            chip->soonest_arriving = arriving->hops[arriving->first].arrival;
            chip->soonest_link = link;
        }
    }
}

void sc_ici_collect(ScChip *chip)
{
    ScMachine *machine = chip->machine;
    for (int link = 0; link < SC_LINKS; link++) {
        int neighbour = chip->links[link].neighbour;
        if (neighbour < 0)
            continue;
        ScHops *sent = &machine->chips[neighbour].links[link ^ 1].sent[!machine->parity];
        for (const ScHop *hop = sent->hops; sent->end > 0; hop++, sent->end--) {
            if (hop->is_first)
                sc_queue_push(&chip->queue, hop->arrival, SC_WAKE_PACKET, hop->packet);
            else
                sc_hops_add(&chip->links[link].arriving, *hop);
        }
    }
    find_soonest_arriving(chip);
}

void sc_ici_take_arrival(ScChip *chip)
{
    ScHops *arriving = &chip->links[chip->soonest_link].arriving;
    ScHop hop = arriving->hops[arriving->first++];
    if (arriving->first < arriving->end && arriving->hops[arriving->first].chip == chip->number)
        __builtin_prefetch(arriving->hops[arriving->first].packet);
    if (hop.chip == chip->number)
        sc_ici_receive(chip, hop.arrival, hop.packet);
    else
        pass_on(chip, hop.arrival, hop.arrival, hop);
    find_soonest_arriving(chip);
}

void sc_ici_landed(ScCore *core, ScPicos time, ScArrivalSignal signal, ScCause cause)
{
    ScProgress *progress = &core->chip->progress;
    progress->sends_under_way--;
    progress->last_landing = MAX(progress->last_landing, time);
    if (signal.semaphore >= 0)
        sc_sync_send_signal(core, signal, time, cause);
}

void sc_ici_receive(ScChip *chip, ScPicos now, ScPacket *packet)
{
    ScHop hop = hop_of(chip, packet, false);
    if (hop.chip != chip->number) {
        pass_on(chip, now, now, hop);
        return;
    }

    const ScMachine *machine = chip->machine;
    ScCore *core = sc_core_at(machine, packet->core);
    ScPicos stored = now;
    if (packet->to_hbm && packet->bytes > 0) {
        uint64_t address = sc_hbm_address(core, machine->bound[packet->buffer], packet->offset);
        if (packet->adds)
            stored = sc_memory_access(chip->port, SC_MEMORY_READ, now, address, packet->bytes);
        ScPicos written =
            sc_memory_access(chip->port, SC_MEMORY_WRITE, now, address, packet->bytes);
        stored = MAX(stored, written);
    } else if (packet->bytes > 0) {
        stored += machine->rates.hbm_latency / 2;
    }
    chip->progress.last_landing = MAX(chip->progress.last_landing, stored);
    if (packet->data_bytes > 0)
        sc_stream_unpack(machine, packet);
    if (packet->last)
        sc_ici_landed(core, stored, packet->signal, SC_CAUSE_ICI);
    g_free(packet);
}
