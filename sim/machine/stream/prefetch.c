#include "sim/machine/stream/prefetch.h"

#include "sim/machine/stream/pending.h"
#include "sim/machine/stream/row_reference.h"

enum { MIN_PREFETCHED_BYTES = 2048 }; /* of a stream */

static bool is_worth_prefetching(const ScUnit *unit, const ScStream *stream)
{
    return stream->view.rows * stream->view.row_bytes >= MIN_PREFETCHED_BYTES &&
           !sc_row_reference_may_take(unit, stream);
}

static bool is_short_gather(const ScStream *stream)
{
    return stream->view.opcode == SC_OP_GATHER && !stream->has_options &&
           stream->view.rows <= SC_BATCH_ROWS;
}

static void guess_next_write(ScUnit *unit, const ScStream *stream)
{
    const ScStreamView *view = &stream->view;
    if (stream->to == NULL || stream->to->references != NULL || view->rows != 1 ||
        stream->transfer.indirect || stream->has_options ||
        sc_stream_leaves_process(unit->core->machine, stream))
        return;
    unit->context->prefetcher.next_write = (ScNextWrite){
        stream->to, view->to.core, view->to.address + view->row_bytes, view->row_bytes};
}

void sc_prefetch_at_start(ScUnit *unit, ScStream *stream)
{
    if (!is_worth_prefetching(unit, stream))
        return;
    if (is_short_gather(stream)) {
        ScIndexedRows rows = sc_stream_rows(unit, stream);
        sc_region_prefetch_places(stream->from, unit->core->number, &rows);
    } else {
        guess_next_write(unit, stream);
    }
    /* The places of a gather's rows get one wait's time to come. */
    stream->waits_to_prefetch = stream->transfer.path == SC_PATH_READ ? 2 : 0;
}

static void prefetch_source(ScUnit *unit, const ScStream *stream)
{
    ScPrefetcher *prefetcher = &unit->context->prefetcher;
    if (is_short_gather(stream)) {
        const ScIndexedRows rows = sc_stream_rows(unit, stream);
        sc_region_prefetch_rows(stream->from, unit->core->number, &rows, prefetcher);
    } else if (!stream->transfer.indirect && stream->view.rows == 1) {
        sc_region_prefetch(stream->from, unit->core->number, stream->view.from.address,
                           stream->view.row_bytes, prefetcher);
    }
}

void sc_prefetch_after_wait(ScUnit *unit)
{
    for (uint32_t i = unit->pending.delivered; i != unit->pending.started; i++) {
        ScStream *stream = sc_pending_stream(unit, i);
        if (stream->waits_to_prefetch > 0 && --stream->waits_to_prefetch == 0)
            prefetch_source(unit, stream);
    }
    ScPrefetcher *prefetcher = &unit->context->prefetcher;
    ScNextWrite *next = &prefetcher->next_write;
    if (next->region != NULL)
        sc_region_prefetch_to_write(g_steal_pointer(&next->region), next->core, next->offset,
                                    next->bytes, prefetcher);
}

void sc_prefetch_at_delivery(ScUnit *unit, const ScStream *stream)
{
    if (stream->view.rows * stream->view.row_bytes >= MIN_PREFETCHED_BYTES)
        sc_prefetcher_clear(&unit->context->prefetcher); /* what is left would come too late */
}
