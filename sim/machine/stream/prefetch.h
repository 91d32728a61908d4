/* Hints to the host's memory, for a unit that runs ahead. The data of its pending streams can be
 * fetched while the vector instructions before their wait run. None of this changes a result. */
#pragma once

#include "sim/machine/stream/stream.h"

void sc_prefetch_at_start(ScUnit *unit, ScStream *stream);
void sc_prefetch_after_wait(ScUnit *unit);
void sc_prefetch_at_delivery(ScUnit *unit, const ScStream *stream);

static inline void sc_prefetch_forget(ScUnit *unit)
{
    unit->context->prefetcher.next_write.region = NULL;
}
