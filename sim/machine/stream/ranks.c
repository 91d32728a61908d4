#include <string.h>

#include "sim/machine/cluster.h"
#include "sim/machine/stream/ranks.h"
#include "sim/machine/stream/stream.h"

typedef enum { ITEM_DATA, ITEM_OWN_PACKET, ITEM_PASSING_PACKET, ITEM_EVENT } ItemKind;

/* Its contents follow: the data; a packet and its extras; or an event, its name and file. */
typedef struct {
    ItemKind kind;
    int32_t holder; /* the core that data is for; else the chip that the item comes from */
    int64_t part;   /* the buffer of data, or the link of a packet */
    uint64_t offset, bytes;
} Item;

struct ScRankMessages {
    int ranks;
    GByteArray **outgoing, **incoming; /* per rank */
    GMutex outgoing_lock;
};

ScRankMessages *sc_ranks_new(const ScCluster *cluster)
{
    if (cluster == NULL)
        return NULL;
    ScRankMessages *messages = g_new0(ScRankMessages, 1);
    messages->ranks = cluster->size;
    messages->outgoing = g_new(GByteArray *, 2 * (size_t)cluster->size);
    messages->incoming = messages->outgoing + cluster->size;
    for (int i = 0; i < 2 * cluster->size; i++)
        messages->outgoing[i] = g_byte_array_new();
    return messages;
}

void sc_ranks_free(ScRankMessages *messages)
{
    for (int i = 0; i < 2 * messages->ranks; i++)
        g_byte_array_unref(messages->outgoing[i]);
    g_free(messages->outgoing);
    g_free(messages);
}

static uint64_t whole_bytes(const Item *item)
{
    return sizeof *item + (item->bytes + 7) / 8 * 8;
}

/* Returns where the contents go. */
static uint8_t *append_item(GByteArray *message, Item item)
{
    guint start = message->len;
    g_byte_array_set_size(message, start + (guint)whole_bytes(&item));
    memset(message->data + message->len - 8, 0, 8); /* the padding */
    return mempcpy(message->data + start, &item, sizeof item);
}

static int rank_of(const ScMachine *machine, int chip)
{
    return (int)((int64_t)chip * machine->options.cluster->size / machine->config.chips);
}

uint8_t *sc_ranks_begin_post(ScMachine *machine, int core, int buffer, uint64_t offset,
                             uint64_t bytes)
{
    g_mutex_lock(&machine->messages->outgoing_lock);
    return append_item(
        machine->messages->outgoing[rank_of(machine, core / machine->cores_per_chip)],
        (Item){ITEM_DATA, core, buffer, offset, bytes});
}

void sc_ranks_post(ScMachine *machine)
{
    g_mutex_unlock(&machine->messages->outgoing_lock);
}

static void pack_packets(GByteArray *message, Item item, ScPacketQueue *packets)
{
    for (; packets->first != NULL; sc_packets_drop_first(packets, NULL)) {
        const ScPacket *packet = sc_packets_first(packets);
        g_autofree ScPacketExtras *extras = packet->has_extras ? packet->extras : NULL;
        item.bytes = sizeof *packet + (extras != NULL ? sizeof *extras + extras->data_bytes : 0);
        uint8_t *rest = mempcpy(append_item(message, item), packet, sizeof *packet);
        if (extras != NULL)
            memcpy(rest, extras, item.bytes - sizeof *packet);
    }
}

static void pack_chip(ScMachine *machine, ScChip *chip)
{
    const ScCluster *cluster = machine->options.cluster;
    for (int link = 0; link < SC_LINKS; link++) {
        int neighbour = chip->router->links[link].neighbour;
        if (neighbour < 0 || (neighbour >= machine->first_chip && neighbour < machine->end_chip))
            continue;
        ScSentPackets *sent = &chip->router->links[link].sent[machine->network.parity];
        GByteArray *message = machine->messages->outgoing[rank_of(machine, neighbour)];
        pack_packets(message, (Item){ITEM_OWN_PACKET, chip->number, .part = link}, &sent->own);
        pack_packets(message, (Item){ITEM_PASSING_PACKET, chip->number, .part = link},
                     &sent->passing);
    }
    for (guint i = 0; cluster->rank != 0 && i < chip->events->len; i++) {
        const ScEvent *event = &g_array_index(chip->events, ScEvent, i);
        const char *file = event->file != NULL ? event->file : "";
        size_t bytes = strlen(event->name) + strlen(file) + 2;
        uint8_t *contents =
            append_item(machine->messages->outgoing[0],
                        (Item){ITEM_EVENT, chip->number, .bytes = sizeof *event + bytes});
        g_stpcpy(g_stpcpy(mempcpy(contents, event, sizeof *event), event->name) + 1, file);
    }
}

static void unpack_item(ScMachine *machine, const Item *item)
{
    const uint8_t *contents = (const uint8_t *)(item + 1);
    if (item->kind == ITEM_OWN_PACKET || item->kind == ITEM_PASSING_PACKET) {
        ScSentPackets *sent =
            sc_router_outbox(&machine->network.routers[item->holder], (int)item->part);
        ScPacket *packet =
            sc_packets_add(item->kind == ITEM_OWN_PACKET ? &sent->own : &sent->passing, NULL);
        *packet = *(const ScPacket *)contents;
        if (packet->has_extras)
            packet->extras = g_memdup2(contents + sizeof *packet, item->bytes - sizeof *packet);
    } else if (item->kind == ITEM_EVENT) {
        ScEvent event = *(const ScEvent *)contents;
        event.name = (const char *)contents + sizeof event;
        event.file = event.file != NULL ? event.name + strlen(event.name) + 1 : NULL;
        sc_chip_emit(&machine->chips[item->holder], &event);
    } else if (item->part < 0) {
        sc_references_write(machine->running.bound[SC_REFERENCES_OF(item->part)], item->holder,
                            item->offset, (const ScRowReference *)contents,
                            item->bytes / sizeof(ScRowReference));
    } else {
        ScRegion *region = machine->running.bound[item->part];
        if (region->references != NULL)
            sc_references_resolve(region, item->holder, item->offset, item->bytes);
        sc_region_write(region, item->holder, item->offset, contents, item->bytes);
    }
}

void sc_ranks_exchange(ScMachine *machine, ScProgress *progress)
{
    const ScCluster *cluster = machine->options.cluster;
    for (int chip = machine->first_chip; chip < machine->end_chip; chip++)
        pack_chip(machine, &machine->chips[chip]);
    for (int rank = 0; rank < cluster->size; rank++)
        g_byte_array_append(machine->messages->outgoing[rank], (const guint8 *)progress,
                            sizeof *progress);

    cluster->exchange(cluster->data, machine->messages->outgoing, machine->messages->incoming);
    for (int rank = 0; rank < cluster->size; rank++) {
        g_byte_array_set_size(machine->messages->outgoing[rank], 0);
        if (rank == cluster->rank)
            continue;
        const GByteArray *message = machine->messages->incoming[rank];
        const uint8_t *end = message->data + message->len - sizeof *progress;
        for (const uint8_t *at = message->data; at < end; at += whole_bytes((const Item *)at))
            unpack_item(machine, (const Item *)at);
        sc_progress_add(progress, (const ScProgress *)end);
    }
}
