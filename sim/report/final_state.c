/* Registers and buffers at the end of `scsim exec`. Registers that hold only zeros are left out. */
#include <inttypes.h>

#include "sim/report/grid.h"
#include "sim/report/profile.h"
#include "sim/run/program/words.h"

enum { LABEL_COLUMNS = 14, WORDS_SHOWN = 16 };

static bool any_set(const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        if (((const uint8_t *)data)[i] != 0)
            return true;
    return false;
}

static void append_scalars(GString *out, const char *label, const int64_t *registers)
{
    g_autoptr(GString) words = g_string_new(NULL);
    for (int i = 0; i < SC_SCALAR_REGISTERS; i++)
        if (registers[i] != 0)
            g_string_append_printf(words, "%sr%d=%" PRId64, words->len > 0 ? " " : "", i,
                                   registers[i]);
    sc_append_wrapped(out, label, LABEL_COLUMNS,
                      words->len > 0 ? words->str : "scalar registers all 0");
}

static void append_words(GString *out, const char *name, const uint32_t *words, uint64_t count,
                         uint64_t of)
{
    g_autofree char *label = g_strconcat("  ", name, " ", NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    sc_append_elements(text, words, count, SC_SHOW_GUESS);
    if (count < of || of == 0)
        g_string_append_printf(text, " ... (%s words)", sc_grouped((int64_t)of).text);
    sc_append_wrapped(out, label, LABEL_COLUMNS, text->str + 1);
}

static ScText register_name(char file, int number)
{
    ScText name;
    g_snprintf(name.text, sizeof name.text, "%c%d", file, number);
    return name;
}

/* Calls `visit` with the elements of each vector and mask register that is not all zeros. */
static void visit_vectors(const ScFinalState *state,
                          void (*visit)(void *, const char *, const uint32_t *, uint32_t),
                          void *data)
{
    uint32_t length = state->vector_length;
    for (int i = 0; i < SC_VECTOR_REGISTERS; i++)
        if (any_set(state->vectors[i], length * sizeof(uint32_t)))
            visit(data, register_name('v', i).text, state->vectors[i], length);
    for (int i = 0; i < SC_MASK_REGISTERS; i++) {
        uint32_t bits[SC_MAX_VECTOR_LENGTH] = {0};
        for (uint32_t element = 0; element < length; element++)
            bits[element] = state->masks[i][element];
        if (any_set(bits, sizeof bits))
            visit(data, register_name('m', i).text, bits, length);
    }
}

static void append_vector(void *out, const char *name, const uint32_t *words, uint32_t count)
{
    append_words(out, name, words, MIN(count, WORDS_SHOWN), count);
}

char *sc_report_state_text(const ScFinalState *state)
{
    GString *out = g_string_new(NULL);
    g_string_printf(out, "\nFinal state of core %d, tile %d\n", state->core, state->tile);
    append_scalars(out, "  sequencer", state->sequencer);
    append_scalars(out, "  tile", state->scalars);
    visit_vectors(state, append_vector, out);
    for (uint32_t i = 0; i < state->buffer_count; i++) {
        const ScBufferHead *buffer = &state->buffers[i];
        append_words(out, buffer->name, buffer->words, MIN(buffer->word_count, WORDS_SHOWN),
                     buffer->word_count);
    }
    return g_string_free(out, false);
}

static void add_words(void *parent, const char *name, const uint32_t *words, uint32_t count)
{
    cJSON *array = sc_json_add_array(parent, name);
    for (uint32_t i = 0; i < count; i++)
        sc_json_add_int(array, NULL, (int32_t)words[i]);
}

static cJSON *add_scalars(cJSON *parent, const char *name, const int64_t *registers)
{
    cJSON *object = sc_json_add_object(parent, name);
    for (int i = 0; i < SC_SCALAR_REGISTERS; i++)
        if (registers[i] != 0)
            sc_json_add_int(object, register_name('r', i).text, registers[i]);
    return object;
}

void sc_report_state_json(const ScFinalState *state, cJSON *report)
{
    cJSON *object = sc_json_add_object(report, "state");
    sc_json_add_int(object, "core", state->core);
    sc_json_add_int(object, "tile", state->tile);
    sc_json_add_int(object, "vector_length", state->vector_length);
    add_scalars(object, "sequencer", state->sequencer);
    visit_vectors(state, add_words, add_scalars(object, "registers", state->scalars));
    cJSON *buffers = sc_json_add_object(object, "buffers");
    for (uint32_t i = 0; i < state->buffer_count; i++)
        add_words(buffers, state->buffers[i].name, state->buffers[i].words,
                  (uint32_t)MIN(state->buffers[i].word_count, SC_STATE_WORDS));
}
