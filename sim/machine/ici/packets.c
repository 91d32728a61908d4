#include "sim/machine/ici/packets.h"

#include "sim/machine/memory/pool.h"

G_STATIC_ASSERT(sizeof(ScPacket) == 32);

enum { MAX_SPARE_BLOCKS = 1024 };

static ScPacketBlock *take_spare(ScSpareBlocks *spares)
{
    ScPacketBlock *block = spares->first;
    spares->first = block->next;
    spares->count--;
    return block;
}

static void give_back(ScPacketBlock *block, ScSpareBlocks *spares)
{
    if (spares == NULL || spares->count == MAX_SPARE_BLOCKS) {
        g_free(block);
        return;
    }
    block->next = spares->first;
    spares->first = block;
    spares->count++;
}

void sc_spare_blocks_clear(ScSpareBlocks *spares)
{
    while (spares->first != NULL)
        g_free(take_spare(spares));
}

void sc_packets_add_block(ScPacketQueue *queue, ScSpareBlocks *spares)
{
    ScPacketBlock *block =
        spares != NULL && spares->first != NULL ? take_spare(spares) : g_new(ScPacketBlock, 1);
    block->next = NULL;
    block->taken = block->count = 0;
    sc_packets_append(queue, &(ScPacketQueue){block, block});
}

void sc_packets_drop_block(ScPacketQueue *queue, ScSpareBlocks *spares)
{
    ScPacketBlock *block = queue->first;
    queue->first = block->next;
    give_back(block, spares);
    if (queue->first != NULL)
        sc_packets_prefetch_next(queue->first);
}

void sc_packets_prefetch_next(const ScPacketBlock *block)
{
    if (block->next != NULL)
        sc_prefetch_bytes(block->next,
                          block->count == SC_BLOCK_PACKETS ? sizeof *block : SC_HOST_LINE_BYTES);
}

void sc_packets_append(ScPacketQueue *to, ScPacketQueue *from)
{
    if (from->first == NULL)
        return;
    *(to->first == NULL ? &to->first : &to->last->next) = g_steal_pointer(&from->first);
    to->last = from->last;
}

ScPacket sc_packet_release(ScPacket *packet, ScSpareBlocks *spares)
{
    const ScPacket copy = *packet;
    ScPacketBlock *block =
        (ScPacketBlock *)((char *)(packet - packet->place) - offsetof(ScPacketBlock, packets));
    if (++block->taken == block->count)
        give_back(block, spares);
    return copy;
}

void sc_packet_clear(ScPacket packet)
{
    if (packet.has_extras)
        g_free(packet.extras);
}

void sc_packets_clear(ScPacketQueue *queue)
{
    for (; queue->first != NULL; sc_packets_drop_first(queue, NULL))
        sc_packet_clear(*sc_packets_first(queue));
}
