/* The way into one chip's HBM. Stream engines, ICI and the TensorCore time every access through a
 * port, and know nothing of what lies behind it. Ports form a chain that ends in HBM, and one that
 * does not serve a request itself passes it to `next`. A port gives times only; values live in
 * regions (memory.h).
 *
 * To add a component NAME, write memory/NAME.c with a function sc_NAME_new, and add NAME to
 * `memory_components` in sim/machine/meson.build. row_cache.c is an example. */
#pragma once

#include <glib.h>

#include "config/machine.h"
#include "sim/machine/events.h"

typedef enum {
    SC_MEMORY_READ,
    SC_MEMORY_WRITE,
    SC_MEMORY_GATHER, /* a read of a table's row, which may well be read again */
} ScMemoryAccess;

/* Requests for rows of equal size at a steady pace: row `indices[i]` from `address` on is asked for
 * at `first + i * interval`. There is at least one, and no index is negative. */
typedef struct {
    ScPicos first, interval;
    uint64_t address;
    const int32_t *indices;
    uint32_t count, row_bytes;
} ScMemoryRows;

/* A component's struct starts with this. Only `access` and `free` are required. */
typedef struct ScMemoryPort ScMemoryPort;
struct ScMemoryPort {
    /* Returns when a read's last byte is back, or a write's has been accepted. Requests come in
     * order of time, give or take a hundred nanoseconds. */
    ScPicos (*access)(ScMemoryPort *port, ScMemoryAccess kind, ScPicos now, uint64_t address,
                      uint32_t bytes);
    /* A faster way to do `access` for each row. It returns the latest of their times. */
    ScPicos (*access_rows)(ScMemoryPort *port, ScMemoryAccess kind, const ScMemoryRows *rows);
    /* A launch starts on an idle chip: forget whatever would make its time depend on `now`. */
    void (*restart)(ScMemoryPort *port, ScPicos now);
    /* Writes the component's totals so far. */
    void (*count)(const ScMemoryPort *port, ScChipCounters *counters);
    /* Many requests are coming: fetch its state into the host's cache. */
    void (*prefetch)(const ScMemoryPort *port);
    void (*free)(void *port);

    ScMemoryPort *next; /* toward HBM; sc_memory_new sets it */
};

/* A component's constructor. It returns NULL if this machine has no such component. */
typedef ScMemoryPort *ScMemoryComponent(const ScMachineConfig *machine);

/* Puts the machine's components in front of `hbm`, and returns the first. It owns them all. */
ScMemoryPort *sc_memory_new(const ScMachineConfig *machine, ScMemoryPort *hbm);

/* These four act on the whole chain. */
void sc_memory_free(ScMemoryPort *port);
void sc_memory_restart(ScMemoryPort *port, ScPicos now);
void sc_memory_prefetch(const ScMemoryPort *port);
void sc_memory_count(const ScMemoryPort *port, ScChipCounters *counters);

static inline ScPicos sc_memory_access(ScMemoryPort *port, ScMemoryAccess kind, ScPicos now,
                                       uint64_t address, uint32_t bytes)
{
    return port->access(port, kind, now, address, bytes);
}
