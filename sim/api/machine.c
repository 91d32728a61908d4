/* scsim_machine.h: reads its JSON requests, and passes them on to a job. */
#include "sim/api/scsim_machine.h"

#include <errno.h>

#include "config/table_keys.h"
#include "isa/disassemble.h"
#include "sim/api/call.h"
#include "sim/explore/limits/recommend.h"
#include "sim/report/report.h"
#include "sim/report/trace.h"
#include "sim/run/job/job.h"

G_STATIC_ASSERT((int)SCSIM_MAX_SLOTS == (int)SC_MAX_SLOTS);

typedef struct {
    char *name;
    char **set;
    int64_t threads, trace_tiles;
    bool profile, timing_only, details, keep_html, report_races;
    char *trace, *xprof;
} Request;

struct ScsimMachine {
    ScArena *arena; /* holds the request and the operations */
    Request request;
    ScWorkloadFile *file;
    ScWorkload *loaded;
    ScWorkload workload; /* that, without the program that stood in for the job */
    ScRunOptions options;
    FILE *trace_file;
    ScTrace *trace;
    ScTimeline *timeline;
    ScJob *job;           /* NULL if the request was refused */
    GHashTable *programs; /* from their JSON to their numbers */
    bool finished;
    char *description, *listing, *messages;
    guint warnings_given;
    GError *error; /* of the latest call */
};

/* ---- Requests ---- */

#define COUNT(Struct, field, least, most)                                                          \
    SC_FIELD(Struct, field, SC_KEY_INT), .min = (least), .max = (most)
#define SIZE(field) COUNT(ScEmbeddingOperation, field, 1, INT32_MAX), .flags = SC_KEY_REQUIRED

static const ScKey request_keys[] = {
    {SC_FIELD(Request, name, SC_KEY_TEXT), .initial_text = "job"},
    {SC_FIELD(Request, set, SC_KEY_TEXTS)},
    {COUNT(Request, threads, 0, 1024)},
    {SC_FIELD(Request, profile, SC_KEY_BOOL)},
    {SC_FIELD(Request, timing_only, SC_KEY_BOOL)},
    {SC_FIELD(Request, details, SC_KEY_BOOL)},
    {SC_FIELD(Request, keep_html, SC_KEY_BOOL)},
    {SC_FIELD(Request, report_races, SC_KEY_BOOL)},
    {SC_FIELD(Request, trace, SC_KEY_TEXT)},
    {COUNT(Request, trace_tiles, 0, INT32_MAX)},
    {SC_FIELD(Request, xprof, SC_KEY_TEXT)},
    {0},
};

static const ScKey table_keys[] = {
    {SC_FIELD(ScTable, name, SC_KEY_TEXT), .flags = SC_KEY_REQUIRED},
    {COUNT(ScTable, vocab, 1, INT32_MAX), .flags = SC_KEY_REQUIRED},
    {COUNT(ScTable, width, 1, INT32_MAX), .flags = SC_KEY_REQUIRED},
    {0},
};
static const ScSection table_section = {.keys = table_keys, .size = sizeof(ScTable)};

static const ScKey embedding_keys[] = {
    {SC_FIELD(ScEmbeddingOperation, pass, SC_KEY_CHOICE), SC_CHOICES("forward", "backward"),
     .flags = SC_KEY_REQUIRED},
    {SC_FIELD(ScEmbeddingOperation, stack, SC_KEY_TEXT), .flags = SC_KEY_REQUIRED},
    {SC_FIELD(ScEmbeddingOperation, source, SC_KEY_TEXT), .initial_text = "the job"},
    {SIZE(device_rows)},
    {COUNT(ScEmbeddingOperation, width, 1, 1 << 20), .flags = SC_KEY_REQUIRED},
    {SIZE(device_batch)},
    {SIZE(max_ids_per_partition)},
    {SIZE(max_unique_ids_per_partition)},
    {SIZE(buffer_entries)},
    {SIZE(row_pointers)},
    {SC_FIELD(ScEmbeddingOperation, minibatching, SC_KEY_BOOL)},
    {SC_FIELD(ScEmbeddingOperation, quantization, SC_KEY_SECTION),
     .section = &sc_quantization_section, .default_note = "none"},
    {SC_FIELD(ScEmbeddingOperation, optimizer, SC_KEY_SECTION), .section = &sc_optimizer_section},
    {SC_FIELD(ScEmbeddingOperation, tables, SC_KEY_LIST), .section = &table_section,
     .count_offset = offsetof(ScEmbeddingOperation, table_count), .max = 1 << 16},
    {COUNT(ScEmbeddingOperation, batch_size, 1, INT32_MAX)},
    {0},
};

static cJSON *parse_object(const char *text, GError **error)
{
    g_autoptr(cJSON) json = text != NULL ? cJSON_Parse(text) : NULL;
    if (cJSON_IsObject(json))
        return g_steal_pointer(&json);
    sc_bad_input(error, "a request must be a JSON object");
    return NULL;
}

static char *print_json(ScsimMachine *machine, const cJSON *json)
{
    return sc_arena_adopt(machine->arena, sc_json_print(json));
}

/* Removes a member that holds text. Returns that, or NULL. */
static const char *take_text(ScsimMachine *machine, cJSON *json, const char *key)
{
    g_autoptr(cJSON) member = cJSON_DetachItemFromObjectCaseSensitive(json, key);
    const char *text = cJSON_GetStringValue(member);
    return text != NULL ? sc_arena_text(machine->arena, text, strlen(text)) : NULL;
}

/* JSON is YAML too, so the workload's loader checks it. Returns a struct of the section's. */
static void *read_section(ScsimMachine *machine, const ScSection *section, const cJSON *json,
                          GError **error)
{
    g_autoptr(GPtrArray) ignored = g_ptr_array_new();
    ScWorkload scratch = {.inputs = ignored};
    ScLoader loader = {.arena = machine->arena, .workload = &scratch, .folder = "."};
    const char *text = print_json(machine, json);
    const ScNode *node =
        sc_node_parse(machine->arena, text, strlen(text), "the request", true, error);
    void *target = sc_arena_alloc(machine->arena, section->size);
    sc_section_init(section, target);
    return node != NULL && sc_section_read(section, node, target, &loader, error) ? target : NULL;
}

/* ---- The machine ---- */

/* A workload that came as an object has lines only in our own printing of it. */
static void drop_place(GError *error, const char *name)
{
    char *cause =
        g_str_has_prefix(error->message, name) ? strstr(error->message + strlen(name), ": ") : NULL;
    if (cause != NULL && error->message[strlen(name)] == ':')
        memmove(error->message, cause + 2, strlen(cause + 2) + 1);
}

static bool load_workload(ScsimMachine *machine, const cJSON *given, GError **error)
{
    const char *text = given != NULL && !cJSON_IsNull(given) ? print_json(machine, given) : "{}";
    machine->file = sc_workload_file_parse(cJSON_IsString(given) ? given->valuestring : text, -1,
                                           machine->request.name, error);
    if (machine->file == NULL)
        return false;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (machine->request.set != NULL)
        g_strv_builder_addv(builder, (const char **)machine->request.set);
    /* A workload needs tables or a program, and a job has neither yet. */
    g_strv_builder_add(builder, "program.path=job");
    g_auto(GStrv) settings = g_strv_builder_end(builder);
    machine->loaded = sc_workload_new(machine->file, (const char *const *)settings, error);
    if (machine->loaded == NULL) {
        if (!cJSON_IsString(given))
            drop_place(*error, machine->request.name);
        return false;
    }
    machine->workload = *machine->loaded;
    machine->workload.program = (ScOwnProgram){0};
    return !(machine->request.timing_only && machine->workload.checks.nan) ||
           sc_bad_input(error, "checks.nan needs the values that timing_only skips");
}

static bool fail_to_write(const char *path, GError **error)
{
    return sc_fail(error, SC_STATUS_IO_ERROR, "cannot write %s: %s", path, g_strerror(errno));
}

static bool open_trace(ScsimMachine *machine, GError **error)
{
    const Request *request = &machine->request;
    const ScMachineConfig *config = &machine->workload.machine;
    if (request->trace != NULL && (machine->trace_file = fopen(request->trace, "wxe")) == NULL)
        return fail_to_write(request->trace, error);
    if (request->trace != NULL || request->xprof != NULL)
        machine->trace = sc_trace_new(machine->trace_file, config,
                                      (int)MIN(request->trace_tiles, sc_machine_cores(config)));
    if (request->xprof != NULL)
        sc_trace_keep_profile(machine->trace);
    return true;
}

static char *describe(const ScMachineConfig *config)
{
    g_autoptr(cJSON) json = cJSON_CreateObject();
    sc_json_add_text(json, "preset", config->preset);
    sc_json_add_int(json, "devices", config->chips * config->devices_per_chip);
    sc_json_add_int(json, "chips", config->chips);
    sc_json_add_int(json, "sparsecores_per_device", sc_machine_cores_per_device(config));
    sc_json_add_int(json, "tiles", config->tiles);
    sc_json_add_int(json, "lanes", config->lanes);
    sc_json_add_int(json, "spmem_bytes", config->spmem_bytes);
    sc_json_add_int(json, "smem_bytes", config->smem_bytes);
    sc_json_add_int(json, "granule_bytes", config->stream.granule_bytes);
    sc_json_add_int(json, "hbm_bytes_per_device",
                    (int64_t)sc_hbm_usable_bytes(&config->hbm) / config->devices_per_chip);
    return sc_json_print(json);
}

static void start(ScsimMachine *machine, const char *text, GError **error)
{
    static const ScSection section = {.keys = request_keys, .size = sizeof(Request)};
    g_autoptr(cJSON) json = parse_object(text, error);
    g_autoptr(cJSON) workload = cJSON_DetachItemFromObjectCaseSensitive(json, "workload");
    const Request *request = json != NULL ? read_section(machine, &section, json, error) : NULL;
    if (request == NULL)
        return;
    machine->request = *request;
    if (!load_workload(machine, workload, error) || !open_trace(machine, error))
        return;
    machine->options = (ScRunOptions){
        .threads = (int)(request->threads > 0 ? request->threads : g_get_num_processors()),
        .timing_only = request->timing_only,
        .profile = request->profile,
        .report_races = request->report_races,
        .sink = machine->trace != NULL ? sc_trace_sink(machine->trace) : NULL};
    if (request->keep_html) {
        machine->timeline = sc_timeline_new(machine->options.sink);
        machine->options.sink = &machine->timeline->sink;
    }
    machine->description = describe(&machine->workload.machine);
    machine->job = sc_job_new(&machine->workload, &machine->options);
}

ScsimMachine *scsim_machine_new(const char *request)
{
    ScsimMachine *machine = g_new0(ScsimMachine, 1);
    machine->arena = sc_arena_new();
    machine->programs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    start(machine, request, &machine->error);
    return machine;
}

/* Starts a call. A machine that was refused keeps the error that says why. */
static bool is_ready(ScsimMachine *machine)
{
    if (machine->job == NULL)
        return false;
    g_clear_error(&machine->error);
    return !machine->finished || sc_bad_input(&machine->error, "the machine has been finished");
}

int scsim_machine_finish(ScsimMachine *machine)
{
    if (machine->job == NULL || machine->finished)
        return 0;
    machine->finished = true;
    sc_job_end_step(machine->job);
    if (machine->trace != NULL)
        sc_trace_finish(machine->trace);
    GError *error = NULL;
    FILE *file = g_steal_pointer(&machine->trace_file);
    const bool write_failed = file != NULL && ferror(file);
    if (file != NULL && (fclose(file) != 0 || write_failed))
        fail_to_write(machine->request.trace, &error);
    else if (machine->request.xprof != NULL)
        sc_trace_write_profile(machine->trace, machine->request.xprof, &error);
    if (error == NULL)
        return 0;
    g_clear_error(&machine->error);
    machine->error = error;
    return -1;
}

void scsim_machine_free(ScsimMachine *machine)
{
    if (machine == NULL)
        return;
    scsim_machine_finish(machine);
    g_clear_pointer(&machine->job, sc_job_free);
    g_clear_pointer(&machine->timeline, sc_timeline_free);
    g_clear_pointer(&machine->trace, sc_trace_free);
    g_clear_pointer(&machine->loaded, sc_workload_free);
    g_clear_pointer(&machine->file, sc_workload_file_free);
    g_clear_error(&machine->error);
    g_hash_table_unref(machine->programs);
    g_free(machine->description);
    g_free(machine->listing);
    g_free(machine->messages);
    sc_arena_free(machine->arena);
    g_free(machine);
}

const char *scsim_machine_status(const ScsimMachine *machine)
{
    return sc_status_name(sc_status_of(machine->error));
}

const char *scsim_machine_error(const ScsimMachine *machine)
{
    return machine->error != NULL ? machine->error->message : NULL;
}

const char *scsim_machine_describe(const ScsimMachine *machine)
{
    return machine->description;
}

const char *scsim_machine_listing(ScsimMachine *machine, int operation)
{
    const ScProgram *code = machine->job != NULL ? sc_job_code(machine->job, operation) : NULL;
    g_free(machine->listing);
    machine->listing = code != NULL ? sc_disassemble(code) : NULL;
    return machine->listing;
}

const char *scsim_machine_messages(ScsimMachine *machine)
{
    g_clear_pointer(&machine->messages, g_free);
    if (machine->job == NULL)
        return NULL;
    g_autofree char *printed = sc_job_take_printed(machine->job);
    const GPtrArray *warnings = sc_job_warnings(machine->job);
    if (printed == NULL && machine->warnings_given == warnings->len)
        return NULL;
    g_autoptr(cJSON) json = cJSON_CreateObject();
    sc_json_add_text(json, "printed", printed != NULL ? printed : "");
    cJSON *list = sc_json_add_array(json, "warnings");
    while (machine->warnings_given < warnings->len)
        sc_json_add_text(list, NULL, warnings->pdata[machine->warnings_given++]);
    machine->messages = sc_json_print(json);
    return machine->messages;
}

typedef struct {
    const ScsimMachine *machine;
    ScDocument *document;
} Reporting;

static void report_result(void *data, ScResult *result, GArray *const *needs)
{
    const Reporting *reporting = data;
    if (reporting->machine->error != NULL)
        result->error = g_error_copy(reporting->machine->error);
    const int count = result->stack_results != NULL ? result->stacks->count : 0;
    result->job.recommended = g_new0(ScLimits, count);
    for (int i = 0; i < count; i++)
        if (needs[i]->len > 0)
            sc_limits_recommend_from_needs(result->stacks, i, (const ScStackNeed *)needs[i]->data,
                                           needs[i]->len, &result->job.recommended[i]);
    sc_report_run(reporting->document, result, reporting->machine->timeline);
}

ScsimReport *scsim_machine_report(ScsimMachine *machine)
{
    Reporting reporting = {machine, sc_document_new("run")};
    if (machine->job != NULL)
        sc_job_report(machine->job, report_result, &reporting);
    else
        sc_document_fail(reporting.document, machine->error);
    return sc_report_of_document(reporting.document, sc_status_of(machine->error),
                                 machine->request.details);
}

/* ---- Embedding operations ---- */

int scsim_machine_compile_embedding(ScsimMachine *machine, const char *operation)
{
    static const ScSection section = {.keys = embedding_keys, .size = sizeof(ScEmbeddingOperation)};
    g_autoptr(cJSON) json = is_ready(machine) ? parse_object(operation, &machine->error) : NULL;
    if (json == NULL)
        return -1;
    cJSON *optimizer = cJSON_GetObjectItemCaseSensitive(json, "optimizer");
    const char *routine = take_text(machine, optimizer, "text");
    if (routine != NULL && !cJSON_HasObjectItem(optimizer, "program"))
        sc_json_add_text(optimizer, "program", "optimizer.s");
    ScEmbeddingOperation *read = read_section(machine, &section, json, &machine->error);
    if (read == NULL)
        return -1;
    read->optimizer.text = routine;
    return sc_job_compile_embedding(machine->job, read, &machine->error);
}

int scsim_machine_launch_embedding(ScsimMachine *machine, int operation,
                                   const ScsimEmbeddingLaunch *launch)
{
    if (!is_ready(machine))
        return -1;
    const int64_t count =
        machine->workload.machine.chips * machine->workload.machine.devices_per_chip;
    g_autofree ScDeviceArrays *devices = g_new(ScDeviceArrays, count);
    for (int64_t i = 0; i < count; i++) {
        const ScsimDeviceArrays *given = &launch->devices[i];
        devices[i] =
            (ScDeviceArrays){given->row_pointers, given->embedding_ids, given->sample_ids,
                             given->gains,        {given->table},       given->activations};
        memcpy((void *)&devices[i].resident[SC_RESIDENT_SLOT0], (const void *)given->slots,
               sizeof given->slots);
    }
    const ScsimHostStatistics counted =
        launch->statistics != NULL ? *launch->statistics : (ScsimHostStatistics){0};
    const ScStackNeed need = {.max_ids = counted.max_ids_per_partition,
                              .max_unique_ids = counted.max_unique_ids_per_partition,
                              .required_buffer_size = counted.required_buffer_size,
                              .dropped_ids = counted.dropped_ids};
    const ScEmbeddingLaunch converted = {devices, launch->minibatches, launch->hyperparameters,
                                         launch->hyperparameter_count,
                                         launch->statistics != NULL ? &need : NULL};
    return sc_job_launch_embedding(machine->job, operation, &converted, &machine->error) ? 0 : -1;
}

/* ---- Programs ---- */

static int compile_program(ScsimMachine *machine, const char *operation, GError **error)
{
    g_autoptr(cJSON) json = parse_object(operation, error);
    if (json == NULL)
        return -1;
    const char *name = take_text(machine, json, "name"), *text = take_text(machine, json, "text"),
               *source = take_text(machine, json, "source");
    if (name == NULL || text == NULL) {
        sc_bad_input(error, "a program needs a `name` and its `text`");
        return -1;
    }
    sc_json_add_text(json, "path", name);
    const ScOwnProgram *program = read_section(machine, &sc_own_program_section, json, error);
    const int number =
        program != NULL ? sc_job_compile_program(machine->job, program, text, error) : -1;
    if (source != NULL)
        g_prefix_error(error, "%s: ", source);
    return number;
}

int scsim_machine_compile_program(ScsimMachine *machine, const char *operation)
{
    void *known = NULL;
    if (!is_ready(machine))
        return -1;
    if (operation != NULL &&
        g_hash_table_lookup_extended(machine->programs, operation, NULL, &known))
        return GPOINTER_TO_INT(known);
    const int number = compile_program(machine, operation, &machine->error);
    if (number >= 0)
        g_hash_table_insert(machine->programs, g_strdup(operation), GINT_TO_POINTER(number));
    return number;
}

int scsim_machine_launch_program(ScsimMachine *machine, int operation,
                                 const ScsimProgramLaunch *launch)
{
    if (!is_ready(machine))
        return -1;
    const int count = MAX(launch->buffer_count, 0);
    g_autofree ScJobBuffer *buffers = g_new(ScJobBuffer, count + 1);
    for (int i = 0; i < count; i++)
        buffers[i] = (ScJobBuffer){launch->buffers[i].name, launch->buffers[i].parts,
                                   launch->buffers[i].bytes};
    const ScProgramLaunch converted = {buffers, count, launch->arguments, launch->argument_count};
    return sc_job_launch_program(machine->job, operation, &converted, &machine->error) ? 0 : -1;
}
