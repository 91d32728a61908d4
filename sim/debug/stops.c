/* Breakpoints and watchpoints. */
#include <inttypes.h>
#include <string.h>

#include "sim/debug/session.h"

enum { CHANGES_SHOWN = 8 };

void sc_stop_free(ScStop *stop)
{
    g_free(stop->description);
    g_free(stop->label);
    g_free(stop->file);
    g_free(stop->stops);
    g_free(stop->buffer);
    g_free(stop->seen);
    g_free(stop);
}

static bool in_file(const ScStop *stop, const ScSourceLine *line)
{
    if (!g_str_has_suffix(line->file, stop->file))
        return false;
    size_t folder = strlen(line->file) - strlen(stop->file);
    return folder == 0 || line->file[folder - 1] == '/';
}

/* A line without an instruction stands for the next one that has. */
static bool resolve_line(ScStop *stop, const ScProgram *program)
{
    uint32_t nearest = UINT32_MAX;
    for (uint32_t i = 0; i < program->length; i++)
        if (in_file(stop, &program->lines[i]) && program->lines[i].line >= stop->line)
            nearest = MIN(nearest, program->lines[i].line);
    for (uint32_t i = 0; i < program->length; i++)
        stop->stops[i] = program->lines[i].line == nearest && in_file(stop, &program->lines[i]);
    return nearest != UINT32_MAX;
}

static void read_watched(const ScStop *stop, const ScView *session_view, uint8_t *to)
{
    const ScView view = {session_view->machine, session_view->program, stop->core, stop->tile};
    const ScUnit *unit = sc_view_unit(&view);
    if (stop->buffer != NULL)
        sc_view_read(&view, stop->index, stop->offset, to, stop->bytes);
    else if (stop->reg.file == 'r')
        memcpy(to, &(int64_t){sc_unit_scalar(unit, stop->reg.reg)}, stop->bytes);
    else if (stop->reg.file == 'v')
        memcpy(to, sc_unit_vector(unit, stop->reg.reg), stop->bytes);
    else
        memcpy(to, sc_unit_mask(unit, stop->reg.reg).words, stop->bytes);
}

static bool resolve_watch(ScStop *stop, const ScView *view)
{
    if (stop->buffer != NULL) {
        stop->index = sc_program_find_buffer(view->program, stop->buffer);
        if (stop->index >= 0 &&
            stop->offset + stop->bytes > view->program->buffers[stop->index].bytes)
            stop->index = -1;
    }
    if (stop->index < 0)
        return false;
    stop->seen = g_realloc(stop->seen, stop->bytes);
    read_watched(stop, view, stop->seen);
    return true;
}

bool sc_stop_resolve(ScStop *stop, const ScView *view)
{
    if (stop->bytes > 0)
        return resolve_watch(stop, view);
    g_free(stop->stops);
    stop->stops = g_new0(bool, view->program->length);
    if (stop->label == NULL)
        return resolve_line(stop, view->program);
    int instruction = sc_program_find_label(view->program, stop->label);
    if (instruction >= 0)
        stop->stops[instruction] = true;
    return instruction >= 0;
}

bool sc_stop_is_hit(const ScStop *stop, const ScUnit *unit, uint32_t instruction)
{
    return stop->stops != NULL && stop->stops[instruction] &&
           (stop->core == SC_ANY_UNIT || stop->core == sc_unit_core(unit)) &&
           (stop->tile == SC_ANY_UNIT || stop->tile == sc_unit_tile(unit));
}

static void describe_memory(const ScStop *stop, const uint8_t *now, GString *out)
{
    ScShow show = stop->bytes % 4 == 0 ? SC_SHOW_GUESS : SC_SHOW_I8;
    size_t size = sc_show_bytes(show);
    int changes = 0;
    for (uint64_t at = 0; at < stop->bytes; at += size)
        if (memcmp(stop->seen + at, now + at, size) != 0 && changes++ < CHANGES_SHOWN)
            g_string_append_printf(out, "  [%s + %" PRIu64 "]: %s -> %s\n", stop->buffer,
                                   stop->offset + at, sc_element_text(stop->seen + at, show).text,
                                   sc_element_text(now + at, show).text);
    if (changes > CHANGES_SHOWN)
        g_string_append_printf(out, "  and %d more\n", changes - CHANGES_SHOWN);
}

bool sc_stop_has_changed(ScStop *stop, const ScView *view, GString *out)
{
    if (stop->bytes == 0 || stop->index < 0)
        return false;
    g_autofree uint8_t *now = g_malloc(stop->bytes);
    read_watched(stop, view, now);
    if (memcmp(now, stop->seen, stop->bytes) == 0)
        return false;
    g_string_append_printf(out, "watchpoint %d, %s, has changed\n", stop->number,
                           stop->description);
    if (stop->buffer != NULL) {
        describe_memory(stop, now, out);
    } else {
        g_string_append(out, "  ");
        sc_show_register(&(ScView){view->machine, view->program, stop->core, stop->tile},
                         stop->reg.file, stop->reg.reg, SC_SHOW_GUESS, out);
    }
    memcpy(stop->seen, now, stop->bytes);
    stop->hits++;
    return true;
}
