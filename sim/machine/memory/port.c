#include "sim/machine/memory/port.h"

#include "sim/machine/components.h"

#define SC_COMPONENT(name) ScMemoryComponent sc_##name##_new;
SC_MEMORY_COMPONENTS
#undef SC_COMPONENT

static ScPicos access_each_row(ScMemoryPort *port, ScMemoryAccess kind, const ScMemoryRows *rows)
{
    ScPicos done = 0;
    for (uint32_t i = 0; i < rows->count; i++) {
        ScPicos served = sc_memory_access(
            port, kind, rows->first + i * rows->interval,
            rows->address + (uint64_t)rows->indices[i] * rows->row_bytes, rows->row_bytes);
        done = MAX(done, served);
    }
    return done;
}

ScMemoryPort *sc_memory_new(const ScMachineConfig *machine, ScMemoryPort *hbm)
{
#define SC_COMPONENT(name) sc_##name##_new,
    ScMemoryComponent *const components[] = {SC_MEMORY_COMPONENTS};
#undef SC_COMPONENT
    ScMemoryPort *first = hbm;
    for (size_t i = G_N_ELEMENTS(components); i-- > 0;) {
        ScMemoryPort *port = components[i](machine);
        if (port == NULL)
            continue;
        if (port->access_rows == NULL)
            port->access_rows = access_each_row;
        port->next = first;
        first = port;
    }
    return first;
}

void sc_memory_free(ScMemoryPort *port)
{
    while (port != NULL) {
        ScMemoryPort *next = port->next;
        port->free(port);
        port = next;
    }
}

void sc_memory_restart(ScMemoryPort *port, ScPicos now)
{
    for (; port != NULL; port = port->next)
        if (port->restart != NULL)
            port->restart(port, now);
}

void sc_memory_prefetch(const ScMemoryPort *port)
{
    for (; port != NULL; port = port->next)
        if (port->prefetch != NULL)
            port->prefetch(port);
}

void sc_memory_count(const ScMemoryPort *port, ScChipCounters *counters)
{
    for (; port != NULL; port = port->next)
        if (port->count != NULL)
            port->count(port, counters);
}
