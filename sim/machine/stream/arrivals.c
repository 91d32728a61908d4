#include "sim/machine/stream/arrivals.h"

enum { MIN_PREFETCHED_BYTES = 2048 }; /* of a stream */

static ScArrival *arrival_at(ScArrivals *arrivals, uint32_t number)
{
    return &arrivals->ring[number % SC_MAX_ARRIVALS];
}

static bool is_worth_prefetching(const ScStream *stream)
{
    return stream->moves_data && stream->view.rows * stream->view.row_bytes >= MIN_PREFETCHED_BYTES;
}

static bool is_short_gather(const ScStream *stream)
{
    return stream->view.opcode == SC_OP_GATHER && !stream->has_options &&
           stream->view.rows <= SC_BATCH_ROWS;
}

static void finish_oldest(ScUnit *unit)
{
    ScArrivals *arrivals = unit->core->chip->arrivals;
    ScArrival *arrival = arrival_at(arrivals, arrivals->first++);
    const ScStreamView *view = &arrival->stream.view;
    if (view->semaphore >= 0)
        arrivals->signals[view->semaphore] -= view->signal;
    if (!arrival->stream.inbound)
        return;
    if (is_worth_prefetching(&arrival->stream))
        sc_prefetcher_clear(&unit->context->prefetcher); /* what is left would come too late */
    if (arrival->referenced_in == NULL)
        sc_stream_move(unit, &arrival->stream);
    else
        sc_region_copy_referenced(arrival->referenced_in, arrival->references, view->rows,
                                  view->row_bytes, unit->memory + view->to.address);
}

static void guess_next_write(ScUnit *unit, const ScStream *stream)
{
    const ScStreamView *view = &stream->view;
    ScArrivals *arrivals = unit->core->chip->arrivals;
    if (stream->to == NULL || stream->to->references != NULL || view->rows != 1 ||
        stream->transfer.indirect || stream->has_options ||
        sc_stream_leaves_process(unit->core->machine, stream))
        return;
    arrivals->next_write.region = stream->to;
    arrivals->next_write.core = view->to.core;
    arrivals->next_write.offset = view->to.address + view->row_bytes;
    arrivals->next_write.bytes = view->row_bytes;
}

const ScStream *sc_arrivals_issue(ScUnit *unit, const ScOp *op)
{
    ScArrivals *arrivals = unit->core->chip->arrivals;
    if (arrivals->end - arrivals->first == SC_MAX_ARRIVALS)
        finish_oldest(unit);
    if (arrivals->first == arrivals->end)
        arrivals->first = arrivals->end = 0;
    ScArrival *arrival = arrival_at(arrivals, arrivals->end);
    ScStream *stream = &arrival->stream;
    if (!sc_stream_describe(unit, op, stream) ||
        (stream->transfer.indirect && !sc_stream_check_indices(unit, stream)))
        return NULL;

    bool is_large = is_worth_prefetching(stream);
    bool waits = arrivals->first != arrivals->end || (is_large && stream->inbound);
    if (!(waits && stream->inbound))
        sc_stream_move(unit, stream);
    if (is_large && is_short_gather(stream)) {
        ScIndexedRows rows = sc_stream_rows(unit, stream);
        sc_region_prefetch_places(stream->from, unit->core->number, &rows);
    } else if (is_large) {
        guess_next_write(unit, stream);
    }
    if (waits) {
        arrival->waits_seen = 0;
        arrival->referenced_in = NULL;
        arrivals->end++;
        if (stream->view.semaphore >= 0)
            arrivals->signals[stream->view.semaphore] += stream->view.signal;
    }
    return stream;
}

static void prefetch_rows(ScUnit *unit, ScArrival *arrival)
{
    const ScStream *stream = &arrival->stream;
    const ScRegion *table = unit->core->machine->running.referenced_table;
    const ScIndexedRows rows = sc_stream_rows(unit, stream);
    if (stream->from == table)
        return;
    if (stream->from->references != NULL) {
        sc_row_reference_read(stream->from, unit->core->number, &rows, arrival->references);
        arrival->referenced_in = table;
    } else if (sc_region_refer_to_rows(stream->from, unit->core->number, &rows,
                                       arrival->references)) {
        arrival->referenced_in = stream->from;
    }
    for (uint64_t i = 0; i < rows.count; i++)
        if (arrival->references[i].bytes != NULL)
            sc_prefetcher_add(&unit->context->prefetcher, arrival->references[i].bytes,
                              rows.row_bytes);
}

static void prefetch_source(ScUnit *unit, ScArrival *arrival)
{
    const ScStream *stream = &arrival->stream;
    if (stream->transfer.path != SC_PATH_READ || !is_worth_prefetching(stream))
        return;
    if (is_short_gather(stream))
        prefetch_rows(unit, arrival);
    else if (!stream->transfer.indirect && stream->view.rows == 1)
        sc_region_prefetch(stream->from, unit->core->number, stream->view.from.address,
                           stream->view.row_bytes, &unit->context->prefetcher);
}

void sc_arrivals_await(ScUnit *unit, int semaphore, int64_t spare)
{
    ScArrivals *arrivals = unit->core->chip->arrivals;
    if (arrivals->signals[semaphore] <= spare)
        return;
    while (arrivals->signals[semaphore] > spare)
        finish_oldest(unit);

    /* The places of a gather's rows have had one wait's time to come. */
    for (uint32_t i = arrivals->first; i != arrivals->end; i++)
        if (++arrival_at(arrivals, i)->waits_seen == 2)
            prefetch_source(unit, arrival_at(arrivals, i));
    if (arrivals->next_write.region != NULL)
        sc_region_prefetch_to_write(g_steal_pointer(&arrivals->next_write.region),
                                    arrivals->next_write.core, arrivals->next_write.offset,
                                    arrivals->next_write.bytes, &unit->context->prefetcher);
}

void sc_arrivals_finish_all(ScUnit *unit)
{
    ScArrivals *arrivals = unit->core->chip->arrivals;
    arrivals->next_write.region = NULL;
    while (arrivals->first != arrivals->end)
        finish_oldest(unit);
}
