/* Packets, and queues of them. A pod has tens of millions under way, so a packet is a small value
 * that is copied from link to link, and a queue is a list of blocks that can be handed over whole.
 */
#pragma once

#include <glib.h>

#include "sim/machine/ici/topology.h"
#include "sim/machine/time.h"

/* What a stream or a signal adds to a semaphore on the core where it lands. */
typedef struct {
    uint32_t amount;
    int16_t tile;
    int8_t semaphore; /* -1 for none */
} ScArrivalSignal;

/* What only some last packets carry, in one block from g_malloc. A stream's data rides here whole,
 * unless its unit runs ahead: then it has gone straight to its place. */
typedef struct {
    uint64_t offset; /* the packet's own */
    ScArrivalSignal signal;
    uint64_t data_bytes;
    uint8_t data[];
} ScPacketExtras;

/* A part of a stream, or a signal, on its way over ICI. */
typedef struct {
    ScPicos arrival; /* at the end of its present link */
    union {
        uint64_t offset; /* in its buffer */
        ScPacketExtras *extras;
    };
    ScRoute route; /* from there on */
    uint32_t bytes : 24, buffer : 8;
    uint32_t core : 24; /* where it is bound */
    uint32_t to_hbm : 1, adds : 1, last : 1, has_extras : 1;
    uint32_t place : 4; /* in its block; set for sc_packet_release */
} ScPacket;

enum { SC_BLOCK_PACKETS = 15 };

typedef struct ScPacketBlock {
    struct ScPacketBlock *next;
    uint32_t taken, count;
    ScPacket packets[SC_BLOCK_PACKETS];
} ScPacketBlock;

/* All zeros is an empty queue. */
typedef struct {
    ScPacketBlock *first, *last;
} ScPacketQueue;

/* Empty blocks that one thread keeps for its next packets. Where it is passed, NULL keeps none. */
typedef struct {
    ScPacketBlock *first;
    int count;
} ScSpareBlocks;

void sc_spare_blocks_clear(ScSpareBlocks *spares);

void sc_packets_add_block(ScPacketQueue *queue, ScSpareBlocks *spares);

/* Returns the place of one more packet. */
static inline ScPacket *sc_packets_add(ScPacketQueue *queue, ScSpareBlocks *spares)
{
    if (queue->first == NULL || queue->last->count == SC_BLOCK_PACKETS)
        sc_packets_add_block(queue, spares);
    return &queue->last->packets[queue->last->count++];
}

/* NULL if the queue is empty. */
static inline ScPacket *sc_packets_first(const ScPacketQueue *queue)
{
    return queue->first != NULL ? &queue->first->packets[queue->first->taken] : NULL;
}

void sc_packets_drop_block(ScPacketQueue *queue, ScSpareBlocks *spares);

static inline void sc_packets_drop_first(ScPacketQueue *queue, ScSpareBlocks *spares)
{
    if (++queue->first->taken == queue->first->count)
        sc_packets_drop_block(queue, spares);
}

/* Fetches the block that follows into the host's cache. After a block that is not full, the next
 * is seldom full either. */
void sc_packets_prefetch_next(const ScPacketBlock *block);

/* Moves all of `from` to the end of `to`. */
void sc_packets_append(ScPacketQueue *to, ScPacketQueue *from);

/* For a block that is in no queue, and whose packets are taken in any order. It is freed with the
 * last of them. */
ScPacket sc_packet_release(ScPacket *packet, ScSpareBlocks *spares);

/* Frees a packet's extras, or a queue with those of all its packets. */
void sc_packet_clear(ScPacket packet);
void sc_packets_clear(ScPacketQueue *queue);
