/* Viewers group tracks into processes. Here there is one for each host, one for each chip (its
 * TensorCore and its counters) and one for each SparseCore. A track is named when it is first used.
 *
 * Slices on one track must nest. So streams that overlap are spread over several tracks, and both
 * ends of a slice are rounded to the nanoseconds that Perfetto keeps before its length is taken. */
#include "sim/report/trace.h"

#include <inttypes.h>
#include <string.h>

#include "sim/report/json.h"
#include "sim/report/xprof.h"

typedef enum { ON_HOST, ON_CHIP, ON_CORE } Process;

/* Tracks are numbered in the order that viewers show them. After these come the sequencer's and
 * each tile's, with one more for each stream that its queue holds. The numbers start high because
 * Perfetto moves a track to the top if its number is that of its process. */
enum { STEPS = 100, MODULES, OPS, SYNCS, EXCHANGES, PREPROCESSING, TRANSFER, FIRST_UNIT };
enum { COUNTERS = 2 };

typedef struct {
    int pid, tid;
    ScXprofLine *line;
} Track;

/* The start of an arrow, whose end is not known yet. It has no track if there is none. */
typedef struct {
    const Track *track;
    ScPicos time;
} Arrow;

/* A tile or a sequencer. The machine reports a wait in parts, one for each cause. */
typedef struct {
    ScSlice wait; /* it has no name unless it is under way */
    ScPicos wait_picos[SC_CAUSE_COUNT];
    Arrow from_stream;
    GArray *stream_ends; /* of ScPicos: when each of its stream tracks is free */
} Unit;

/* An exchange is all that a core sends between two syncs. */
typedef struct {
    ScSlice exchange; /* it has no name until the first send */
    Arrow last_received;
} Core;

struct ScTrace {
    ScSink sink;
    FILE *out;
    ScXprof *profile;
    int chips, cores_per_chip, devices_per_chip, tiles, tracks_per_unit;
    const char *separator;
    GHashTable *tracks;    /* of Track, by a gint64 of pid and tid; tid 0 is the process itself */
    GHashTable *quoted;    /* a text, to the same as a JSON string */
    GStringChunk *texts;   /* names and sources, as valid UTF-8 */
    ScPicos *counter_ends; /* [chip][COUNTERS]: when the last value ceases to hold, or 0 */
    Core *cores;
    Unit *units; /* [core with tile detail][1 + tile] */
    int64_t arrow_count;
};

static int64_t nanos(ScPicos time)
{
    return (time + 500) / 1000;
}

#define MICROS "%" PRId64 ".%03" PRId64
#define AS_MICROS(nanoseconds) (nanoseconds) / 1000, (nanoseconds) % 1000

static G_GNUC_PRINTF(2, 3) void write_event(ScTrace *trace, const char *format, ...)
{
    if (trace->out == NULL)
        return;
    (void)fputs(trace->separator, trace->out);
    trace->separator = ",\n";
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(trace->out, format, arguments);
    va_end(arguments);
}

static const char *keep_text(ScTrace *trace, char *text)
{
    g_autofree char *owned = text;
    g_autofree char *valid = g_utf8_make_valid(owned, -1);
    return g_string_chunk_insert_const(trace->texts, valid);
}

/* The text must be one that the trace keeps. */
static const char *quote(ScTrace *trace, const char *text)
{
    char *quoted = g_hash_table_lookup(trace->quoted, text);
    if (quoted == NULL) {
        g_autoptr(cJSON) string = cJSON_CreateString(text);
        quoted = g_strchomp(sc_json_print(string));
        g_hash_table_insert(trace->quoted, (char *)text, quoted);
    }
    return quoted;
}

/* Hosts, of which there are no more than chips, come first; then each chip and its cores. */
static int process_id(const ScTrace *trace, Process process, int unit)
{
    if (process == ON_HOST)
        return 1 + unit;
    int chip = process == ON_CHIP ? unit : unit / trace->cores_per_chip;
    int chip_id = 1 + trace->chips + chip * (1 + trace->cores_per_chip);
    return process == ON_CHIP ? chip_id : chip_id + 1 + unit % trace->cores_per_chip;
}

static char *process_name(const ScTrace *trace, Process process, int unit)
{
    if (process == ON_HOST)
        return g_strdup_printf("/host:CPU:%d", unit);
    if (process == ON_CHIP)
        return g_strdup_printf("/device:TPU:%d", unit * trace->devices_per_chip);
    int per_device = MAX(trace->cores_per_chip / trace->devices_per_chip, 1);
    return g_strdup_printf("/device:TPU:%d SparseCore %d", unit / per_device, unit % per_device);
}

static char *track_name(const ScTrace *trace, Process process, int tid)
{
    static const char *const names[] = {
        "Sparse Core Steps", "Sparse Core Modules", "Sparse Core Ops", "Sparse Core Syncs",
        "Exchanges",         "Input preprocessing", "Transfer to HBM"};
    if (process == ON_CHIP)
        return g_strdup(tid == STEPS ? "Steps" : "XLA Ops");
    if (tid < FIRST_UNIT)
        return g_strdup(names[tid - STEPS]);
    int tile = (tid - FIRST_UNIT) / trace->tracks_per_unit - 1;
    const char *streams = (tid - FIRST_UNIT) % trace->tracks_per_unit > 0 ? " streams" : "";
    return tile < 0 ? g_strdup_printf("Sequencer%s", streams)
                    : g_strdup_printf("TEC %d%s", tile, streams);
}

/* XProf has one plane for all hosts, and numbers the others from 0. */
static ScXprofLine *add_profile_line(ScTrace *trace, Process process, int unit, int tid,
                                     const char *name)
{
    int first_pid = process_id(trace, ON_CHIP, 0);
    if (process == ON_HOST) {
        g_autofree char *numbered = g_strdup_printf("%s/%d", name, unit);
        return sc_xprof_add_line(trace->profile,
                                 process_id(trace, ON_CHIP, trace->chips) - first_pid, "/host:CPU",
                                 unit * FIRST_UNIT + tid, numbered);
    }
    g_autofree char *plane = process_name(trace, process, unit);
    return sc_xprof_add_line(trace->profile, process_id(trace, process, unit) - first_pid, plane,
                             tid, name);
}

static const Track *track_of(ScTrace *trace, Process process, int unit, int tid)
{
    int pid = process_id(trace, process, unit);
    gint64 key = (gint64)pid * 1000003 + tid;
    Track *track = g_hash_table_lookup(trace->tracks, &key);
    if (track != NULL)
        return track;
    if (tid != 0)
        track_of(trace, process, unit, 0);
    g_autofree char *name =
        tid == 0 ? process_name(trace, process, unit) : track_name(trace, process, tid);
    track = g_new(Track, 1);
    *track = (Track){pid, tid, NULL};
    if (trace->profile != NULL && tid != 0)
        track->line = add_profile_line(trace, process, unit, tid, name);
    g_hash_table_insert(trace->tracks, g_memdup2(&key, sizeof key), track);
    if (tid == MODULES)
        return track;
    const char *kind = tid == 0 ? "process" : "thread";
    write_event(
        trace,
        "{\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"name\":\"%s_name\",\"args\":{\"name\":\"%s\"}}", pid,
        tid, kind, name);
    write_event(trace,
                "{\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"name\":\"%s_sort_index\","
                "\"args\":{\"sort_index\":%d}}",
                pid, tid, kind, tid == 0 ? pid : tid);
    return track;
}

/* Lane 0 is the unit's own track, and the others hold its streams. */
static const Track *unit_track(ScTrace *trace, int core, int tile, int lane)
{
    return track_of(trace, ON_CORE, core, FIRST_UNIT + (tile + 1) * trace->tracks_per_unit + lane);
}

static ScSlice slice_of(ScTrace *trace, const ScEvent *event)
{
    ScSlice slice = {.start = event->start, .end = event->end};
    slice.name = keep_text(trace, event->number >= 0
                                      ? g_strdup_printf("%s %" PRId64, event->name, event->number)
                                      : g_strdup(event->name));
    if (event->file != NULL)
        slice.source = keep_text(trace, g_strdup_printf("%s:%u", event->file, event->line));
    return slice;
}

static void add_argument(ScSlice *slice, const char *name, int64_t value)
{
    slice->arguments[slice->argument_count].name = name;
    slice->arguments[slice->argument_count++].value = value;
}

static void write_slice(ScTrace *trace, const Track *track, const ScSlice *slice)
{
    if (track->line != NULL)
        sc_xprof_add_slice(track->line, slice);
    if (trace->out == NULL)
        return;
    write_event(trace,
                "{\"ph\":\"X\",\"pid\":%d,\"tid\":%d,\"ts\":" MICROS ",\"dur\":" MICROS
                ",\"name\":%s,\"args\":{",
                track->pid, track->tid, AS_MICROS(nanos(slice->start)),
                AS_MICROS(nanos(slice->end) - nanos(slice->start)), quote(trace, slice->name));
    if (slice->source != NULL)
        (void)fprintf(trace->out, "\"source\":%s", quote(trace, slice->source));
    for (int i = 0; i < slice->argument_count; i++)
        (void)fprintf(trace->out, "%s\"%s\":%" PRId64, i > 0 || slice->source != NULL ? "," : "",
                      slice->arguments[i].name, slice->arguments[i].value);
    (void)fputs("}}", trace->out);
}

/* An arrow's ends bind to the slices that enclose them, so both lie just before their slice's end.
 * A slice too short for that gets no arrow. */
static Arrow arrow_from(const Track *track, ScPicos start, ScPicos end)
{
    return (Arrow){nanos(end) - 2 > nanos(start) ? track : NULL, end};
}

static void write_arrow(ScTrace *trace, const char *name, Arrow *arrow, const Track *to,
                        const ScSlice *slice)
{
    const Track *from = g_steal_pointer(&arrow->track);
    int64_t start = nanos(arrow->time) - 2;
    int64_t end = nanos(slice->end) - 1;
    if (from == NULL || end <= start || end <= nanos(slice->start))
        return;
    trace->arrow_count++;
    for (int i = 0; i < 2; i++)
        write_event(trace,
                    "{\"ph\":%s,\"pid\":%d,\"tid\":%d,\"ts\":" MICROS
                    ",\"name\":\"%s\",\"cat\":\"%s\",\"id\":%" PRId64 "}",
                    i == 0 ? "\"s\"" : "\"f\",\"bp\":\"e\"", (i == 0 ? from : to)->pid,
                    (i == 0 ? from : to)->tid, AS_MICROS(i == 0 ? start : end), name, name,
                    trace->arrow_count);
}

static Unit *unit_of(const ScTrace *trace, int core, int tile)
{
    return &trace->units[core * (trace->tiles + 1) + tile + 1];
}

static void end_wait(ScTrace *trace, int core, int tile)
{
    Unit *unit = unit_of(trace, core, tile);
    if (unit->wait.name == NULL)
        return;
    for (ScCause cause = 0; cause < SC_CAUSE_COUNT; cause++)
        if (unit->wait_picos[cause] > 0)
            add_argument(&unit->wait,
                         keep_text(trace, g_strconcat(sc_cause_name(cause), "_ns", NULL)),
                         nanos(unit->wait_picos[cause]));
    const Track *track = unit_track(trace, core, tile, 0);
    write_slice(trace, track, &unit->wait);
    if (unit->from_stream.time > unit->wait.start)
        write_arrow(trace, "stream", &unit->from_stream, track, &unit->wait);
    unit->wait.name = NULL;
    memset(unit->wait_picos, 0, sizeof unit->wait_picos);
}

static void add_wait(ScTrace *trace, const ScEvent *event)
{
    Unit *unit = unit_of(trace, event->unit, event->tile);
    if (unit->wait.name == NULL || unit->wait.end != event->start) {
        end_wait(trace, event->unit, event->tile);
        unit->wait = slice_of(trace, event);
        if (strcmp(event->name, "wait") != 0)
            unit->wait.name = keep_text(trace, g_strconcat("wait at ", event->name, NULL));
    }
    unit->wait.end = event->end;
    unit->wait_picos[event->cause] += event->end - event->start;
}

static void add_stream(ScTrace *trace, const ScEvent *event)
{
    Unit *unit = unit_of(trace, event->unit, event->tile);
    if (unit->stream_ends == NULL)
        unit->stream_ends = g_array_new(FALSE, FALSE, sizeof(ScPicos));
    guint lane = 0;
    while (lane < MIN(unit->stream_ends->len, (guint)trace->tracks_per_unit - 2) &&
           g_array_index(unit->stream_ends, ScPicos, lane) > event->start)
        lane++;
    g_array_set_size(unit->stream_ends, MAX(unit->stream_ends->len, lane + 1));
    g_array_index(unit->stream_ends, ScPicos, lane) = event->end;

    ScSlice slice = slice_of(trace, event);
    add_argument(&slice, "bytes", (int64_t)event->stream.bytes);
    if (event->stream.semaphore >= 0)
        add_argument(&slice, "semaphore", event->stream.semaphore);
    if (event->stream.to_core >= 0)
        add_argument(&slice, "to_core", event->stream.to_core);
    const Track *track = unit_track(trace, event->unit, event->tile, 1 + (int)lane);
    write_slice(trace, track, &slice);
    if (event->stream.ends_wait) {
        end_wait(trace, event->unit, event->tile); /* an earlier one */
        unit->from_stream = arrow_from(track, event->start, event->end);
    }
}

static void add_send(ScTrace *trace, const ScEvent *event)
{
    ScSlice *exchange = &trace->cores[event->unit].exchange;
    if (exchange->name == NULL) {
        ScPicos after_last = exchange->end;
        *exchange = slice_of(trace, event);
        exchange->name = keep_text(trace, g_strdup("exchange"));
        exchange->start = MAX(event->start, after_last);
        exchange->end = exchange->start;
        add_argument(exchange, "bytes", 0);
        add_argument(exchange, "sends", 0);
    }
    exchange->end = MAX(exchange->end, event->end);
    exchange->arguments[0].value += (int64_t)event->stream.bytes;
    exchange->arguments[1].value++;
    Arrow *last = &trace->cores[event->stream.to_core].last_received;
    if (event->stream.to_core != event->unit && event->end > last->time)
        *last = arrow_from(track_of(trace, ON_CORE, event->unit, EXCHANGES), exchange->start,
                           event->end);
}

static void end_exchange(ScTrace *trace, int core)
{
    ScSlice *exchange = &trace->cores[core].exchange;
    if (exchange->name != NULL)
        write_slice(trace, track_of(trace, ON_CORE, core, EXCHANGES), exchange);
    exchange->name = NULL;
}

static void write_sample(ScTrace *trace, int chip, int counter, ScPicos time, double value)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    int pid = track_of(trace, ON_CHIP, chip, 0)->pid;
    write_event(trace,
                "{\"ph\":\"C\",\"pid\":%d,\"ts\":" MICROS ",\"name\":\"%s bandwidth\","
                "\"args\":{\"GB/s\":%s}}",
                pid, AS_MICROS(nanos(time)), counter == 0 ? "HBM" : "ICI",
                g_ascii_formatd(digits, sizeof digits, "%.6g", value));
}

/* A viewer holds a counter's value until the next one, so a gap needs a zero. */
static void write_counter(ScTrace *trace, const ScEvent *event)
{
    int counter = event->track == SC_TRACK_ICI_GB_PER_S;
    ScPicos *end = &trace->counter_ends[event->unit * COUNTERS + counter];
    if (*end < event->start)
        write_sample(trace, event->unit, counter, *end, 0);
    write_sample(trace, event->unit, counter, event->start, event->value);
    *end = event->end;
}

static const Track *track_of_event(ScTrace *trace, const ScEvent *event)
{
    switch (event->track) {
    case SC_TRACK_HOST:
        return track_of(trace, ON_HOST, event->unit, PREPROCESSING + event->tile);
    case SC_TRACK_TENSORCORE_STEPS:
        return track_of(trace, ON_CHIP, event->unit, STEPS);
    case SC_TRACK_TENSORCORE_OPS:
        return track_of(trace, ON_CHIP, event->unit, OPS);
    case SC_TRACK_TILE:
        return unit_track(trace, event->unit, event->tile, 0);
    case SC_TRACK_STEPS:
        return track_of(trace, ON_CORE, event->unit, STEPS);
    case SC_TRACK_SYNCS:
        return track_of(trace, ON_CORE, event->unit, SYNCS);
    default:
        return track_of(trace, ON_CORE, event->unit, OPS);
    }
}

/* Of all the cores that sent to this one, the last is the one that it waited for. An arrow ends at
 * the start of a slice, so if that data came during the wait, a slice marks the time from then on.
 */
static void end_receiving(ScTrace *trace, int core, ScSlice slice)
{
    Arrow *arrow = &trace->cores[core].last_received;
    if (arrow->track == NULL || arrow->time >= slice.end) {
        arrow->track = NULL;
        return;
    }
    const Track *track = track_of(trace, ON_CORE, core, SYNCS);
    if (arrow->time > slice.start) {
        slice.name = keep_text(trace, g_strdup("all data sent"));
        slice.start = arrow->time;
        write_slice(trace, track, &slice);
    }
    write_arrow(trace, "exchange", arrow, track, &slice);
}

static void add_slice(ScTrace *trace, const ScEvent *event)
{
    ScSlice slice = slice_of(trace, event);
    write_slice(trace, track_of_event(trace, event), &slice);
    /* XProf expects each launch on a line of its own too. */
    if (event->track == SC_TRACK_LAUNCHES && trace->profile != NULL)
        sc_xprof_add_slice(track_of(trace, ON_CORE, event->unit, MODULES)->line, &slice);
    if (event->track == SC_TRACK_SYNCS || event->track == SC_TRACK_LAUNCHES) {
        end_exchange(trace, event->unit);
        end_receiving(trace, event->unit, slice);
    }
}

static void emit(void *data, const ScEvent *event)
{
    ScTrace *trace = data;
    if (event->track == SC_TRACK_HBM_GB_PER_S || event->track == SC_TRACK_ICI_GB_PER_S) {
        write_counter(trace, event);
    } else if (event->track == SC_TRACK_WAIT) {
        add_wait(trace, event);
    } else if (event->track == SC_TRACK_STREAM) {
        if (event->unit < trace->sink.tile_detail_cores)
            add_stream(trace, event);
        if (event->stream.to_core >= 0)
            add_send(trace, event);
    } else {
        add_slice(trace, event);
    }
}

ScTrace *sc_trace_new(FILE *out, const ScMachineConfig *machine, int tile_detail_cores)
{
    ScTrace *trace = g_new(ScTrace, 1);
    *trace = (ScTrace){
        .sink = {.emit = emit, .data = trace, .tile_detail_cores = tile_detail_cores},
        .out = out,
        .chips = (int)machine->chips,
        .cores_per_chip = (int)machine->sparsecores_per_chip,
        .devices_per_chip = (int)MAX(machine->devices_per_chip, 1),
        .tiles = (int)machine->tiles,
        .tracks_per_unit = 1 + (int)machine->stream.queue_depth,
        .separator = "\n",
        .tracks = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free),
        .quoted = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .texts = g_string_chunk_new(4096),
        .counter_ends = g_new0(ScPicos, COUNTERS * machine->chips),
        .cores = g_new0(Core, sc_machine_cores(machine)),
        .units = g_new0(Unit, tile_detail_cores * (machine->tiles + 1)),
    };
    if (out != NULL)
        (void)fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", out);
    return trace;
}

void sc_trace_free(ScTrace *trace)
{
    for (int i = 0; i < trace->sink.tile_detail_cores * (trace->tiles + 1); i++)
        g_clear_pointer(&trace->units[i].stream_ends, g_array_unref);
    g_clear_pointer(&trace->profile, sc_xprof_free);
    g_hash_table_unref(trace->tracks);
    g_hash_table_unref(trace->quoted);
    g_string_chunk_free(trace->texts);
    g_free(trace->counter_ends);
    g_free(trace->cores);
    g_free(trace->units);
    g_free(trace);
}

void sc_trace_keep_profile(ScTrace *trace)
{
    trace->profile = sc_xprof_new();
}

const ScSink *sc_trace_sink(const ScTrace *trace)
{
    return &trace->sink;
}

void sc_trace_finish(ScTrace *trace)
{
    for (int core = 0; core < trace->chips * trace->cores_per_chip; core++) {
        end_exchange(trace, core);
        for (int tile = -1; core < trace->sink.tile_detail_cores && tile < trace->tiles; tile++)
            end_wait(trace, core, tile);
    }
    for (int i = 0; i < trace->chips * COUNTERS; i++)
        if (trace->counter_ends[i] > 0)
            write_sample(trace, i / COUNTERS, i % COUNTERS, trace->counter_ends[i], 0);
    if (trace->out != NULL)
        (void)fputs("\n]}\n", trace->out);
}

bool sc_trace_write_profile(ScTrace *trace, const char *folder, GError **error)
{
    return sc_xprof_write(trace->profile, folder, error);
}
