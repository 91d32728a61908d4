#include "sim/run/program/inspect.h"

#include <inttypes.h>
#include <string.h>

#include "isa/disassemble.h"
#include "sim/verify/checks/access.h"

enum { ELEMENTS_PER_LINE = 8, SOURCE_CONTEXT = 5 };

void sc_view_read(const ScView *view, int buffer, uint64_t offset, void *to, uint64_t bytes)
{
    const ScBuffer *declared = &view->program->buffers[buffer];
    if (bytes == 0)
        return;
    memset(to, 0, bytes);
    if (declared->space == SC_SPACE_HBM || (declared->flags & SC_BUFFER_SHARED) != 0) {
        if (declared->space == SC_SPACE_SPMEM) /* the part that this tile holds */
            offset += (uint64_t)sc_view_holder(view, buffer) * declared->bytes;
        sc_region_read(sc_machine_region(view->machine, buffer), view->core, offset, to, bytes);
        return;
    }
    const ScUnit *holder = sc_machine_unit(view->machine, view->core, sc_view_holder(view, buffer));
    const uint8_t *from = sc_local_bytes(holder, declared->address + offset, bytes);
    if (from != NULL)
        memcpy(to, from, bytes);
}

ScText sc_view_title(const ScView *view)
{
    ScText title;
    if (view->tile < 0)
        g_snprintf(title.text, sizeof title.text, "core %d, sequencer", view->core);
    else
        g_snprintf(title.text, sizeof title.text, "core %d, tile %d", view->core, view->tile);
    return title;
}

static int file_size(char file)
{
    if (file == 'r')
        return SC_SCALAR_REGISTERS;
    return file == 'v' ? SC_VECTOR_REGISTERS : SC_MASK_REGISTERS;
}

static uint32_t position(const ScView *view)
{
    const ScUnit *unit = sc_view_unit(view);
    return MIN(sc_unit_instruction(unit), view->program->length - 1);
}

/* How many of the program's aliases have been given by where the unit stands. */
static uint32_t aliases_given(const ScView *view)
{
    uint32_t count = 0;
    uint32_t at = position(view);
    while (count < view->program->alias_count && view->program->aliases[count].instruction <= at)
        count++;
    return count;
}

bool sc_view_find_register(const ScView *view, const char *name, ScAlias *found)
{
    guint64 number;
    if (name[0] != '\0' && strchr("rvm", name[0]) != NULL &&
        g_ascii_string_to_unsigned(name + 1, 10, 0, (guint64)file_size(name[0]) - 1, &number,
                                   NULL)) {
        *found = (ScAlias){name, 0, name[0], (uint8_t)number};
        return true;
    }
    for (uint32_t i = aliases_given(view); i-- > 0;) {
        if (strcmp(view->program->aliases[i].name, name) == 0) {
            *found = view->program->aliases[i];
            return true;
        }
    }
    return false;
}

/* The register's latest name, unless that has since been given to another. */
static const char *alias_of(const ScView *view, char file, int reg)
{
    for (uint32_t i = aliases_given(view); i-- > 0;) {
        const ScAlias *alias = &view->program->aliases[i];
        ScAlias now;
        if (alias->file == file && alias->reg == reg)
            return sc_view_find_register(view, alias->name, &now) && now.file == file &&
                           now.reg == reg
                       ? alias->name
                       : NULL;
    }
    return NULL;
}

static const char *code_of(const ScSourceLine *line)
{
    return line->text + strspn(line->text, " \t");
}

void sc_show_place(const ScView *view, GString *out)
{
    const ScUnit *unit = sc_view_unit(view);
    g_string_append_printf(out, "%s, cycle %s", sc_view_title(view).text,
                           sc_grouped((int64_t)sc_unit_cycle(unit)).text);
    if (sc_unit_is_idle(unit)) {
        g_string_append(out, ": idle\n");
        return;
    }
    uint32_t at = position(view);
    const ScSourceLine *line = &view->program->lines[at];
    g_string_append_printf(out, ", in %s\n  %s:%u: %s\n", sc_program_label_at(view->program, at),
                           line->file, line->line, code_of(line));
}

void sc_show_source(const ScView *view, GString *out)
{
    uint32_t at = position(view);
    uint32_t end = MIN(at + SOURCE_CONTEXT + 1, view->program->length);
    for (uint32_t i = at - MIN(at, SOURCE_CONTEXT); i < end; i++) {
        const ScSourceLine *line = &view->program->lines[i];
        g_autofree char *instruction = sc_disassemble_instruction(view->program, i);
        g_autofree char *file = g_path_get_basename(line->file);
        g_string_append_printf(out, "%s %4u  %-44s %s:%u: %s\n", i == at ? "=>" : "  ", i,
                               instruction, file, line->line, code_of(line));
    }
}

static void append_scalar(GString *out, int64_t value, ScShow show)
{
    if (show == SC_SHOW_HEX)
        g_string_append_printf(out, " 0x%" PRIx64, (uint64_t)value);
    else if (show == SC_SHOW_GUESS)
        g_string_append_printf(out, " %" PRId64, value);
    else
        sc_append_elements(out, &(uint32_t){(uint32_t)value}, 1, show);
}

void sc_show_register(const ScView *view, char file, int reg, ScShow show, GString *out)
{
    const ScUnit *unit = sc_view_unit(view);
    const char *alias = alias_of(view, file, reg);
    g_string_append_printf(out, "%c%d", file, reg);
    if (alias != NULL)
        g_string_append_printf(out, " (%s)", alias);
    g_string_append(out, " =");
    uint32_t length = sc_unit_vector_length(unit);
    if (file == 'r')
        append_scalar(out, sc_unit_scalar(unit, reg), show);
    else if (file == 'v')
        sc_append_elements(out, sc_unit_vector(unit, reg), 4 * length / sc_show_bytes(show), show);
    for (uint32_t i = 0; file == 'm' && i < length; i++)
        g_string_append_printf(out, "%s%d", i % 8 == 0 ? " " : "",
                               sc_mask_has(sc_unit_mask(unit, reg), i));
    g_string_append_c(out, '\n');
}

static bool is_zero(const ScUnit *unit, char file, int reg)
{
    if (file == 'r')
        return sc_unit_scalar(unit, reg) == 0;
    for (uint32_t i = 0; i < sc_unit_vector_length(unit); i++)
        if (file == 'v' ? sc_unit_vector(unit, reg)[i] != 0
                        : sc_mask_has(sc_unit_mask(unit, reg), i))
            return false;
    return true;
}

void sc_show_registers(const ScView *view, char file, GString *out)
{
    for (int reg = 0; reg < file_size(file); reg++)
        if (!is_zero(sc_view_unit(view), file, reg))
            sc_show_register(view, file, reg, SC_SHOW_GUESS, out);
}

void sc_show_memory(const ScView *view, int buffer, uint64_t offset, uint64_t count, ScShow show,
                    GString *out)
{
    uint64_t size = sc_show_bytes(show);
    for (uint64_t done = 0; done < count; done += ELEMENTS_PER_LINE) {
        uint32_t elements[ELEMENTS_PER_LINE];
        uint64_t on_line = MIN(count - done, ELEMENTS_PER_LINE);
        sc_view_read(view, buffer, offset + done * size, elements, on_line * size);
        g_string_append_printf(out, "[%s + %" PRIu64 "] =", view->program->buffers[buffer].name,
                               offset + done * size);
        sc_append_elements(out, elements, on_line, show);
        g_string_append_c(out, '\n');
    }
}

void sc_show_buffers(const ScView *view, GString *out)
{
    static const char *const spaces[] = {"SPMEM", "SMEM", "HBM"};
    for (uint32_t i = 0; i < view->program->buffer_count; i++) {
        const ScBuffer *buffer = &view->program->buffers[i];
        g_string_append_printf(out, "%-20s %15s B in %s", buffer->name,
                               sc_grouped((int64_t)buffer->bytes).text, spaces[buffer->space]);
        if (buffer->space != SC_SPACE_HBM)
            g_string_append_printf(out, " at %s", sc_grouped((int64_t)buffer->address).text);
        g_string_append_c(out, '\n');
    }
    if (view->program->buffer_count == 0)
        g_string_append(out, "the program has no buffers\n");
}

static void append_end(const ScView *view, const char *direction, ScStreamEnd end, GString *out)
{
    const ScBuffer *buffer = &view->program->buffers[end.buffer];
    g_string_append_printf(
        out, " %s [%s + %" PRId64 "]", direction, buffer->name,
        (int64_t)(end.address - (end.tile == SC_NO_TILE && (buffer->flags & SC_BUFFER_SHARED)
                                     ? 0
                                     : buffer->address)));
}

static void append_semaphore(const ScView *view, int semaphore, GString *out)
{
    if (view->program->semaphores[semaphore] != NULL)
        g_string_append(out, view->program->semaphores[semaphore]);
    else
        g_string_append_printf(out, "%d", semaphore);
}

static void append_stream(const ScView *view, const ScStreamView *stream, GString *out)
{
    const ScSourceLine *line = &view->program->lines[stream->instruction];
    g_string_append_printf(out, "%s:%u: %s of ", line->file, line->line,
                           sc_op_info(stream->opcode)->mnemonic);
    if (stream->rows != 1)
        g_string_append_printf(out, "%s x ", sc_grouped((int64_t)stream->rows).text);
    g_string_append_printf(out, "%s B", sc_grouped((int64_t)stream->row_bytes).text);
    append_end(view, "from", stream->from, out);
    append_end(view, "to", stream->to, out);
    if (stream->sends)
        g_string_append_printf(out, ", with core %d", stream->to.core);
    else if (stream->opcode == SC_OP_GET || stream->opcode == SC_OP_PUT)
        g_string_append_printf(out, ", with tile %d",
                               stream->opcode == SC_OP_GET ? stream->from.tile : stream->to.tile);
    if (stream->semaphore >= 0) {
        g_string_append(out, "; signals ");
        append_semaphore(view, stream->semaphore, out);
    }
    g_string_append_c(out, '\n');
}

void sc_show_streams(const ScView *view, GString *out)
{
    const ScUnit *unit = sc_view_unit(view);
    unsigned count = 0;
    for (; sc_unit_stream(unit, count) != NULL; count++)
        append_stream(view, sc_unit_stream(unit, count), out);
    if (count == 0)
        g_string_append(out, "no stream is in flight\n");
    for (int i = 0; i < SC_SEMAPHORES; i++) {
        if (sc_unit_semaphore(unit, i) == 0)
            continue;
        g_string_append(out, "semaphore ");
        append_semaphore(view, i, out);
        g_string_append_printf(out, " = %" PRId64 "\n", sc_unit_semaphore(unit, i));
    }
}

void sc_show_units(const ScView *view, int tiles, GString *out)
{
    for (ScView other = {view->machine, view->program, view->core, -1}; other.tile < tiles;
         other.tile++) {
        const ScUnit *unit = sc_view_unit(&other);
        g_string_append_printf(out, "%c %-18s cycle %-10s ", other.tile == view->tile ? '*' : ' ',
                               sc_view_title(&other).text,
                               sc_grouped((int64_t)sc_unit_cycle(unit)).text);
        const ScSourceLine *line = &view->program->lines[position(&other)];
        if (sc_unit_is_idle(unit))
            g_string_append(out, "idle\n");
        else
            g_string_append_printf(out, "%s:%u: %s\n", line->file, line->line, code_of(line));
    }
}
