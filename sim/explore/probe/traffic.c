#include "sim/explore/probe/traffic.h"

#define NO_WRITE UINT64_MAX

typedef struct {
    ScPicos end;
    uint64_t write_address; /* of the write that follows, or NO_WRITE */
    uint32_t bytes;
} Request;

void sc_traffic_init(ScTrafficGenerator *traffic, const ScHbmConfig *config)
{
    *traffic = (ScTrafficGenerator){.hbm = sc_hbm_new(config),
                                    .waiting = g_array_new(false, false, sizeof(Request)),
                                    .room = config->bytes_in_flight,
                                    .burst_bytes = config->burst_bytes};
}

void sc_traffic_clear(ScTrafficGenerator *traffic)
{
    sc_hbm_free(traffic->hbm);
    g_array_unref(traffic->waiting);
}

static void push(GArray *waiting, Request request)
{
    guint at = waiting->len;
    g_array_append_val(waiting, request);
    Request *heap = &g_array_index(waiting, Request, 0);
    for (; at > 0 && heap[(at - 1) / 2].end > request.end; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = request;
}

static Request pop(GArray *waiting)
{
    Request *heap = &g_array_index(waiting, Request, 0);
    guint length = waiting->len - 1, at = 0;
    Request first = heap[0], last = heap[length];
    for (guint child = 1; child < length; at = child, child = 2 * at + 1) {
        child += heap[child + 1].end < heap[child].end;
        if (heap[child].end >= last.end)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    g_array_set_size(waiting, length);
    return first;
}

static void start_write(ScTrafficGenerator *traffic, uint64_t address, uint32_t bytes)
{
    ScPicos end = sc_hbm_write(traffic->hbm, traffic->now, address, bytes);
    push(traffic->waiting, (Request){end, NO_WRITE, bytes});
}

static int64_t room_for(const ScTrafficGenerator *traffic, uint32_t bytes)
{
    return MAX(bytes, traffic->burst_bytes);
}

static void finish_next(ScTrafficGenerator *traffic)
{
    Request request = pop(traffic->waiting);
    traffic->now = request.end;
    traffic->finished_bytes += request.bytes;
    if (request.write_address == NO_WRITE)
        traffic->room += room_for(traffic, request.bytes);
    else
        start_write(traffic, request.write_address, request.bytes);
}

static void take_room(ScTrafficGenerator *traffic, uint32_t bytes)
{
    while (traffic->room < room_for(traffic, bytes) && traffic->waiting->len > 0)
        finish_next(traffic);
    traffic->room -= room_for(traffic, bytes);
}

void sc_traffic_read(ScTrafficGenerator *traffic, uint64_t address, uint32_t bytes)
{
    sc_traffic_copy(traffic, NO_WRITE, address, bytes);
}

void sc_traffic_write(ScTrafficGenerator *traffic, uint64_t address, uint32_t bytes)
{
    take_room(traffic, bytes);
    start_write(traffic, address, bytes);
}

void sc_traffic_copy(ScTrafficGenerator *traffic, uint64_t to, uint64_t from, uint32_t bytes)
{
    take_room(traffic, bytes);
    ScPicos end = sc_hbm_read(traffic->hbm, traffic->now, from, bytes);
    push(traffic->waiting, (Request){end, to, bytes});
}

void sc_traffic_finish(ScTrafficGenerator *traffic)
{
    while (traffic->waiting->len > 0)
        finish_next(traffic);
}
