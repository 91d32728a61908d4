/* A user's own program: its size and buffers, and the state that it leaves in `scsim exec`. */
#include <inttypes.h>

#include "sim/report/parts.h"
#include "sim/run/program/words.h"

enum { WORDS_SHOWN = 16 };

void sc_report_program(ScDocument *document, const ScProgram *program)
{
    static const char *const spaces[] = {"spmem", "smem", "hbm"};
    cJSON *object = sc_json_add_object(sc_document_data(document), "program");
    sc_json_add_int(object, "instructions", program->length);
    sc_json_add_int(object, "spmem_bytes", (int64_t)program->spmem_bytes);
    sc_json_add_int(object, "smem_bytes", (int64_t)program->smem_bytes);
    cJSON *buffers = sc_json_add_array(object, "buffers");
    for (uint32_t i = 0; i < program->buffer_count; i++) {
        const ScBuffer *buffer = &program->buffers[i];
        cJSON *item = sc_json_add_object(buffers, NULL);
        g_autofree char *source = sc_source_text(buffer->source.file, buffer->source.line);
        sc_json_add_text(item, "name", buffer->name);
        sc_json_add_text(item, "space", spaces[buffer->space]);
        sc_json_add_int(item, "address", (int64_t)buffer->address);
        sc_json_add_int(item, "bytes", (int64_t)buffer->bytes);
        sc_json_add_text(item, "source", source);
    }
}

void sc_report_largest_constants(ScDocument *document, const ScResult *result)
{
    const GArray *constants = result->code.largest_constants;
    if (constants == NULL || constants->len == 0)
        return;
    cJSON *json = sc_json_add_object(sc_document_data(document), "largest_constants");
    for (guint i = 0; i < constants->len; i++) {
        const ScLargestConstant *constant = &g_array_index(constants, ScLargestConstant, i);
        sc_json_add_int(json, constant->name, constant->value);
        sc_document_answer(document, "Largest", "%s = %" PRId64, constant->name, constant->value);
        sc_document_append(document, "the most that fits, with the other constants as they are");
    }
}

void sc_report_printed(ScDocument *document, const ScResult *result)
{
    const GString *printed = result->code.printed;
    if (printed == NULL || printed->len == 0)
        return;
    sc_json_add_text(sc_document_data(document), "printed", printed->str);
    sc_document_section(document, SC_EVERYWHERE, "What the program printed", NULL);
    sc_document_listing(document, "%s", "");
    g_auto(GStrv) lines = g_strsplit(printed->str, "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        g_autofree char *safe = sc_printable(*line);
        sc_document_append(document, "%s%s", line > lines ? "\n" : "", safe);
    }
}

void sc_report_program_check(ScDocument *document, const ScResult *result)
{
    static const ScField fields[] = {
        {"buffer", "name", SC_AS_TEXT},        {"memory", "space", SC_AS_TEXT},
        {"address", "address", SC_AS_COUNT},   {"bytes", "bytes", SC_AS_COUNT},
        {"declared at", "source", SC_AS_TEXT}, {0},
    };
    if (result->code.programs->len == 0)
        return;
    const ScProgram *program = result->code.programs->pdata[0];
    sc_report_program(document, program);
    sc_document_answer(document, "Fits", "%s", result->error == NULL ? "yes" : "NO");
    sc_document_alarm(document, result->error != NULL);
    sc_document_append(document, "%s takes %s of each tile's %s B of SPMEM, and has %s",
                       result->workload->program.path,
                       sc_grouped((int64_t)program->spmem_bytes).text,
                       sc_grouped(result->workload->machine.spmem_bytes).text,
                       sc_count_text(program->length, "instruction").text);
    sc_report_largest_constants(document, result);
    sc_document_table(
        document, SC_EVERYWHERE, "buffers", NULL,
        sc_grid_of_json(sc_json_find(sc_document_data(document), "program.buffers"), fields));
}

static cJSON *add_scalars(ScGrid *grid, cJSON *json, const char *label, const int64_t *registers)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < SC_SCALAR_REGISTERS; i++) {
        if (registers[i] == 0)
            continue;
        g_autofree char *name = g_strdup_printf("r%d", i);
        g_string_append_printf(text, " %s=%" PRId64, name, registers[i]);
        sc_json_add_int(json, name, registers[i]);
    }
    sc_grid_add(grid, "%s", label);
    sc_grid_add(grid, "%s", text->len > 0 ? text->str + 1 : "scalar registers all 0");
    return json;
}

/* The text guesses which words are floats; the JSON gives every word as a signed integer. */
static void add_words(ScGrid *grid, cJSON *parent, const char *name, const uint32_t *words,
                      uint64_t count)
{
    cJSON *array = sc_json_add_array(parent, name);
    for (uint64_t i = 0; i < MIN(count, SC_STATE_WORDS); i++)
        sc_json_add_int(array, NULL, (int32_t)words[i]);
    g_autoptr(GString) text = g_string_new(NULL);
    sc_append_elements(text, words, MIN(count, WORDS_SHOWN), SC_SHOW_GUESS);
    if (count > WORDS_SHOWN || count == 0)
        g_string_append_printf(text, " ... (%s words)", sc_grouped((int64_t)count).text);
    sc_grid_add(grid, "%s", name);
    sc_grid_add(grid, "%s", text->str + 1);
}

/* A register that holds only zeros is left out. */
static void add_vector(ScGrid *grid, cJSON *registers, char file, int number, const uint32_t *words,
                       uint32_t count)
{
    uint32_t bits = 0;
    for (uint32_t i = 0; i < count; i++)
        bits |= words[i];
    g_autofree char *name = g_strdup_printf("%c%d", file, number);
    if (bits != 0)
        add_words(grid, registers, name, words, count);
}

static void sc_report_state(ScDocument *document, const ScFinalState *state)
{
    cJSON *json = sc_json_add_object(sc_document_data(document), "state");
    sc_json_add_int(json, "core", state->core);
    sc_json_add_int(json, "tile", state->tile);
    sc_json_add_int(json, "vector_length", state->vector_length);
    g_autofree char *heading =
        g_strdup_printf("Final state of core %d, tile %d", state->core, state->tile);
    ScGrid *grid = sc_document_table(document, SC_EVERYWHERE, "state", heading,
                                     sc_grid_new("identifier|contents"));
    add_scalars(grid, sc_json_add_object(json, "sequencer"), "sequencer", state->sequencer);
    cJSON *registers =
        add_scalars(grid, sc_json_add_object(json, "registers"), "tile", state->scalars);
    for (int i = 0; i < SC_VECTOR_REGISTERS; i++)
        add_vector(grid, registers, 'v', i, state->vectors[i], state->vector_length);
    for (int i = 0; i < SC_MASK_REGISTERS; i++) {
        uint32_t bits[SC_MAX_VECTOR_LENGTH] = {0};
        for (uint32_t element = 0; element < state->vector_length; element++)
            bits[element] = state->masks[i][element];
        add_vector(grid, registers, 'm', i, bits, state->vector_length);
    }
    cJSON *buffers = sc_json_add_object(json, "buffers");
    for (const ScBufferHead *head = state->buffers; head < state->buffers + state->buffer_count;
         head++)
        add_words(grid, buffers, head->name, head->words, head->word_count);
}

void sc_report_exec(ScDocument *document, const ScResult *result, const ScFinalState *state)
{
    sc_report_result_data(document, result);
    if (result->simulated) {
        /* The launch takes far longer than a short program, so its own cycles come first. */
        const ScTiming *timing = &result->timing;
        uint64_t tiles = (uint64_t)result->balance.cores * (uint64_t)result->balance.tiles;
        int64_t own = (int64_t)(timing->cycles - timing->cause_cycles[SC_CAUSE_LAUNCH] / tiles);
        sc_json_add_int(sc_document_data(document), "program_cycles", own);
        sc_document_answer(document, "Time", "%s", sc_count_text(own, "cycle").text);
        ScRange range = sc_step_range(result);
        sc_document_append(document, "with the launch, %s cycles or about %s (%s to %s)",
                           sc_grouped((int64_t)timing->cycles).text,
                           sc_seconds_text(timing->seconds).text,
                           sc_seconds_text(range.low * (double)result->steps).text,
                           sc_seconds_text(range.high * (double)result->steps).text);
        sc_report_verification(document, result);
        sc_document_finding(document, "Work", "%s, %s B read from HBM and %s B written",
                            sc_count_text((int64_t)timing->instructions, "instruction").text,
                            sc_grouped((int64_t)result->traffic.hbm_read_bytes).text,
                            sc_grouped((int64_t)result->traffic.hbm_write_bytes).text);
        sc_document_section(document, SC_IN_DETAILS, NULL, NULL);
        sc_report_energy(document, result);
    }
    sc_report_printed(document, result);
    sc_document_section(document, SC_EVERYWHERE, NULL, NULL);
    if (state->is_known)
        sc_report_state(document, state);
    sc_report_profile(document, result);
}
