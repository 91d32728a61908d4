/* Viewers group tracks into processes: here one per host, one per chip (its TensorCore and its
 * counters) and one per SparseCore. A process or track is named when its first event comes. */
#include "sim/report/trace.h"

#include <inttypes.h>

#include "sim/report/json.h"

enum { PICOS_PER_US = 1000000, FIRST_TILE_THREAD = 10, COUNTERS = 2 };

typedef enum { ON_HOST, ON_CHIP, ON_CORE } Process;

static const struct {
    Process process;
    const char *name;
} tracks[] = {
    [SC_TRACK_STEPS] = {ON_CORE, "Sparse Core Steps"},
    [SC_TRACK_OPS] = {ON_CORE, "Sparse Core Ops"},
    [SC_TRACK_SYNCS] = {ON_CORE, "Sparse Core Syncs"},
    [SC_TRACK_TILE] = {ON_CORE, "TEC"},
    [SC_TRACK_TENSORCORE_STEPS] = {ON_CHIP, "Steps"},
    [SC_TRACK_TENSORCORE_OPS] = {ON_CHIP, "XLA Ops"},
    [SC_TRACK_HOST] = {ON_HOST, "Input preprocessing"},
    [SC_TRACK_HBM_GB_PER_S] = {ON_CHIP, "HBM bandwidth"},
    [SC_TRACK_ICI_GB_PER_S] = {ON_CHIP, "ICI bandwidth"},
};

struct ScTrace {
    ScSink sink;
    FILE *out;
    int chips, cores_per_chip, devices_per_chip;
    const char *separator;
    GHashTable *named;        /* of gint64: the processes and tracks that have their names */
    GHashTable *quoted_names; /* an event's name, to the same as a JSON string left open */
    ScPicos *counter_ends;    /* [chip][COUNTERS]: when the last value ceases to hold, or 0 */
};

/* Exact, so that events which touch in the machine do not overlap in the viewer. */
#define MICROS "%" PRId64 ".%06" PRId64
#define AS_MICROS(time) (time) / PICOS_PER_US, (time) % PICOS_PER_US

static G_GNUC_PRINTF(2, 3) void write_event(ScTrace *trace, const char *format, ...)
{
    (void)fputs(trace->separator, trace->out);
    trace->separator = ",\n";
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(trace->out, format, arguments);
    va_end(arguments);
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

/* Thread 0 stands for the process itself. */
static gboolean is_first_use(ScTrace *trace, int pid, int tid)
{
    gint64 key = (gint64)pid * 1024 + tid;
    return !g_hash_table_contains(trace->named, &key) &&
           g_hash_table_add(trace->named, g_memdup2(&key, sizeof key));
}

static void write_name(ScTrace *trace, int pid, int tid, const char *name)
{
    const char *kind = tid == 0 ? "process" : "thread";
    write_event(trace,
                "{\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"name\":\"%s_name\","
                "\"args\":{\"name\":\"%s\"}}",
                pid, tid, kind, name);
    write_event(trace,
                "{\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"name\":\"%s_sort_index\","
                "\"args\":{\"sort_index\":%d}}",
                pid, tid, kind, tid == 0 ? pid : tid);
}

static int named_process(ScTrace *trace, ScTrack track, int unit)
{
    int pid = process_id(trace, tracks[track].process, unit);
    if (is_first_use(trace, pid, 0)) {
        g_autofree char *name = process_name(trace, tracks[track].process, unit);
        write_name(trace, pid, 0, name);
    }
    return pid;
}

static int named_thread(ScTrace *trace, int pid, const ScEvent *event)
{
    gboolean tile = event->track == SC_TRACK_TILE;
    gboolean transfer = event->track == SC_TRACK_HOST && event->tile == 1;
    int tid = tile || transfer ? FIRST_TILE_THREAD + event->tile : 1 + (int)event->track;
    if (is_first_use(trace, pid, tid)) {
        const char *track = transfer ? "Transfer to HBM" : tracks[event->track].name;
        g_autofree char *numbered = g_strdup_printf("%s %d", track, event->tile);
        write_name(trace, pid, tid, tile ? numbered : track);
    }
    return tid;
}

static const char *quoted_name(ScTrace *trace, const char *name)
{
    char *quoted = g_hash_table_lookup(trace->quoted_names, name);
    if (quoted == NULL) {
        g_autoptr(cJSON) list = cJSON_CreateArray();
        sc_json_add_text(list, NULL, name);
        quoted = sc_json_print(list->child);
        *strrchr(quoted, '"') = '\0';
        g_hash_table_insert(trace->quoted_names, g_strdup(name), quoted);
    }
    return quoted;
}

static void write_span(ScTrace *trace, const ScEvent *event)
{
    int pid = named_process(trace, event->track, event->unit);
    int tid = named_thread(trace, pid, event);
    char number[24] = "";
    if (event->number >= 0)
        g_snprintf(number, sizeof number, " %" PRId64, event->number);
    write_event(trace,
                "{\"ph\":\"X\",\"pid\":%d,\"tid\":%d,\"ts\":" MICROS ",\"dur\":" MICROS
                ",\"name\":%s%s\"}",
                pid, tid, AS_MICROS(event->start), AS_MICROS(event->end - event->start),
                quoted_name(trace, event->name), number);
}

static void write_sample(ScTrace *trace, ScTrack track, int chip, ScPicos time, double value)
{
    int pid = named_process(trace, track, chip);
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    write_event(trace,
                "{\"ph\":\"C\",\"pid\":%d,\"ts\":" MICROS ",\"name\":\"%s\","
                "\"args\":{\"GB/s\":%s}}",
                pid, AS_MICROS(time), tracks[track].name,
                g_ascii_formatd(digits, sizeof digits, "%.6g", value));
}

/* A viewer holds a counter's value until the next one, so a gap needs a zero. */
static void write_counter(ScTrace *trace, const ScEvent *event)
{
    ScPicos *end =
        &trace->counter_ends[event->unit * COUNTERS + (event->track - SC_TRACK_HBM_GB_PER_S)];
    if (*end < event->start)
        write_sample(trace, event->track, event->unit, *end, 0);
    write_sample(trace, event->track, event->unit, event->start, event->value);
    *end = event->end;
}

static void emit(void *data, const ScEvent *event)
{
    if (event->track == SC_TRACK_HBM_GB_PER_S || event->track == SC_TRACK_ICI_GB_PER_S)
        write_counter(data, event);
    else if (event->track != SC_TRACK_WAIT && event->track != SC_TRACK_STREAM)
        write_span(data, event);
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
        .separator = "\n",
        .named = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .quoted_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .counter_ends = g_new0(ScPicos, COUNTERS * machine->chips),
    };
    (void)fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", out);
    return trace;
}

void sc_trace_free(ScTrace *trace)
{
    g_hash_table_unref(trace->named);
    g_hash_table_unref(trace->quoted_names);
    g_free(trace->counter_ends);
    g_free(trace);
}

const ScSink *sc_trace_sink(const ScTrace *trace)
{
    return &trace->sink;
}

void sc_trace_finish(ScTrace *trace)
{
    for (int i = 0; i < trace->chips * COUNTERS; i++)
        if (trace->counter_ends[i] > 0)
            write_sample(trace, SC_TRACK_HBM_GB_PER_S + i % COUNTERS, i / COUNTERS,
                         trace->counter_ends[i], 0);
    (void)fputs("\n]}\n", trace->out);
}
