/* A chip's pending events, soonest first: a binary heap, inlined because every stream passes it. */
#pragma once

#include <glib.h>

#include "sim/machine/time.h"

typedef enum {
    SC_WAKE_UNIT,    /* ScUnit: go on executing */
    SC_WAKE_ENGINE,  /* ScUnit: issue more of its streams' requests */
    SC_WAKE_FINISH,  /* ScUnit: its oldest stream has finished */
    SC_WAKE_ORDERED, /* ScUnit: the chip has reached the time of its sync instruction */
    SC_WAKE_SIGNAL,  /* ScSignal, owned */
    SC_WAKE_PACKET,  /* ScPacket, in a block: see sc_packet_release */
} ScWakeKind;

enum { SC_WAKE_KIND_BITS = 7 };

typedef struct {
    ScPicos time;
    char *tagged; /* the subject's address, plus the kind: an entry stays two words */
} ScWake;

/* Both arrays count from 1. Times lie apart, as the way down the heap waits only for them. */
typedef struct {
    uint64_t *times;
    char **tagged;
    size_t count, capacity;
} ScQueue;

static inline ScWakeKind sc_wake_kind(ScWake wake)
{
    return (ScWakeKind)((uintptr_t)wake.tagged & SC_WAKE_KIND_BITS);
}

static inline void *sc_wake_subject(ScWake wake)
{
    return wake.tagged - sc_wake_kind(wake);
}

static inline ScWake sc_queue_at(const ScQueue *queue, size_t place)
{
    return (ScWake){(ScPicos)queue->times[place], queue->tagged[place]};
}

static inline ScPicos sc_queue_next(const ScQueue *queue)
{
    return queue->count > 0 ? (ScPicos)queue->times[1] : SC_NEVER;
}

/* times[0] is 0, which stops it at the top. */
static inline void sc_queue_rise(uint64_t *times, char **tagged, size_t hole, ScWake wake)
{
    for (; times[hole / 2] > (uint64_t)wake.time; hole /= 2) {
        times[hole] = times[hole / 2];
        tagged[hole] = tagged[hole / 2];
    }
    times[hole] = (uint64_t)wake.time;
    tagged[hole] = wake.tagged;
}

static inline void sc_queue_push(ScQueue *queue, ScPicos time, ScWakeKind kind, void *subject)
{
    if (queue->count + 1 >= queue->capacity) {
        queue->capacity = MAX(2 * queue->capacity, 64);
        queue->times = g_renew(uint64_t, queue->times, queue->capacity);
        queue->tagged = g_renew(char *, queue->tagged, queue->capacity);
        queue->times[0] = 0;
    }
    sc_queue_rise(queue->times, queue->tagged, ++queue->count,
                  (ScWake){time, (char *)subject + kind});
}

/* Which of two events of the same time comes first is part of the model's results. */
static inline ScWake sc_queue_pop(ScQueue *queue)
{
    uint64_t *times = queue->times;
    char **tagged = queue->tagged;
    ScWake first = sc_queue_at(queue, 1);
    ScWake last = sc_queue_at(queue, queue->count);
    size_t end = queue->count--;
    times[end] = UINT64_MAX;
    /* Sinking the hole to a leaf first needs no unpredictable branch. */
    size_t hole = 1;
    for (size_t child = 2; child < end; child = 2 * hole) {
        child += times[child + 1] < times[child];
        times[hole] = times[child];
        tagged[hole] = tagged[child];
        hole = child;
    }
    sc_queue_rise(times, tagged, hole, last);
    return first;
}
