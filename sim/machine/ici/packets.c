#include "sim/machine/ici/packets.h"

#include "sim/machine/memory/pool.h"

G_STATIC_ASSERT(sizeof(ScPacket) == 32);

void sc_packets_add_block(ScPacketQueue *queue)
{
    ScPacketBlock *block = g_new(ScPacketBlock, 1);
    block->next = NULL;
    block->taken = block->count = 0;
    sc_packets_append(queue, &(ScPacketQueue){block, block});
}

void sc_packets_drop_block(ScPacketQueue *queue)
{
    g_autofree ScPacketBlock *block = queue->first;
    queue->first = block->next;
    if (queue->first != NULL && queue->first->next != NULL)
        sc_prefetch_bytes(queue->first->next, sizeof *block);
}

void sc_packets_append(ScPacketQueue *to, ScPacketQueue *from)
{
    if (from->first == NULL)
        return;
    *(to->first == NULL ? &to->first : &to->last->next) = g_steal_pointer(&from->first);
    to->last = from->last;
}

ScPacket sc_packet_release(ScPacket *packet)
{
    const ScPacket copy = *packet;
    ScPacketBlock *block =
        (ScPacketBlock *)((char *)(packet - packet->place) - offsetof(ScPacketBlock, packets));
    if (++block->taken == block->count)
        g_free(block);
    return copy;
}

void sc_packet_clear(ScPacket packet)
{
    if (packet.has_extras)
        g_free(packet.extras);
}

void sc_packets_clear(ScPacketQueue *queue)
{
    for (; queue->first != NULL; sc_packets_drop_first(queue))
        sc_packet_clear(*sc_packets_first(queue));
}
