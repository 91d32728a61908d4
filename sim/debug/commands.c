/* The debugger's commands. Each gets its words, without its own name, and fails with a message. */
#include <inttypes.h>
#include <string.h>

#include "sim/base/message.h"
#include "sim/debug/session.h"

enum { DEFAULT_ELEMENTS = 32, MAX_ELEMENTS = 65536 };

static bool read_number(const char *word, const char *what, uint64_t least, uint64_t most,
                        uint64_t *number, GError **error)
{
    bool hex = word != NULL && g_str_has_prefix(word, "0x");
    return (word != NULL && g_ascii_string_to_unsigned(hex ? word + 2 : word, hex ? 16 : 10, least,
                                                       most, number, NULL)) ||
           sc_bad_input(error, "%s is a number from %" PRIu64 " to %" PRIu64, what, least, most);
}

static bool no_more(char **words, GError **error)
{
    return *words == NULL || sc_bad_input(error, "unexpected '%s'", *words);
}

/* Reads any of "core N", "tile N" and "sequencer". */
static bool read_unit(const ScSession *session, char **words, int *core, int *tile, GError **error)
{
    const ScMachineConfig *machine = &session->workload->machine;
    for (uint64_t number = 0; *words != NULL; words++) {
        if (strcmp(*words, "sequencer") == 0) {
            *tile = -1;
            continue;
        }
        bool is_core = strcmp(*words, "core") == 0;
        if (!is_core && strcmp(*words, "tile") != 0)
            return sc_bad_input(error, "expected core N, tile N or sequencer, not '%s'", *words);
        int64_t count = is_core ? sc_machine_cores(machine) : machine->tiles;
        if (!read_number(*++words, is_core ? "a core" : "a tile", 0, (uint64_t)count - 1, &number,
                         error))
            return false;
        *(is_core ? core : tile) = (int)number;
    }
    return true;
}

static bool go(ScSession *session, ScGo how, GError **error)
{
    if (session->is_over)
        return sc_bad_input(error, "the machine cannot go on; look at it, or quit");
    session->go = how;
    return true;
}

static bool do_continue(ScSession *session, char **words, GError **error)
{
    return no_more(words, error) && go(session, SC_GO_CONTINUE, error);
}

static bool do_launch(ScSession *session, char **words, GError **error)
{
    return no_more(words, error) && go(session, SC_GO_LAUNCH, error);
}

static bool do_step(ScSession *session, char **words, GError **error)
{
    session->steps = 1;
    return (*words == NULL ||
            (read_number(*words, "the count", 1, INT64_MAX, &session->steps, error) &&
             no_more(words + 1, error))) &&
           go(session, SC_GO_STEP, error);
}

static bool do_next(ScSession *session, char **words, GError **error)
{
    const ScUnit *unit = sc_view_unit(&session->view);
    bool calls = !sc_unit_is_idle(unit) &&
                 session->view.program->code[sc_unit_instruction(unit)].opcode == SC_OP_CALL;
    session->steps = 1;
    session->return_to = calls ? sc_unit_instruction(unit) + 1 : 0;
    return no_more(words, error) && go(session, calls ? SC_GO_RETURN : SC_GO_STEP, error);
}

static bool do_quit(ScSession *session, char **words, GError **error)
{
    if (no_more(words, error))
        session->go = SC_GO_QUIT;
    return session->go == SC_GO_QUIT;
}

static void add_stop(ScSession *session, ScStop *stop, const char *note)
{
    stop->number = ++session->stops_made;
    g_ptr_array_add(session->stops, stop);
    g_string_append_printf(session->out, "%s %d set: %s%s\n",
                           stop->bytes > 0 ? "watchpoint" : "breakpoint", stop->number,
                           stop->description, note);
}

/* A bare line number is in the file of the program's entry. */
static bool read_place(const ScSession *session, const char *place, ScStop *stop, GError **error)
{
    const ScProgram *program = session->view.program;
    const char *colon = strrchr(place, ':');
    if (colon == NULL ? !g_ascii_isdigit(place[0]) : colon[1] == '\0') {
        stop->label = g_strndup(place, strcspn(place, ":"));
        return true;
    }
    stop->file = colon != NULL ? g_strndup(place, (gsize)(colon - place))
                               : g_strdup(program->lines[program->entry].file);
    uint64_t line = 0;
    bool ok =
        read_number(colon != NULL ? colon + 1 : place, "a line", 1, UINT32_MAX - 1, &line, error);
    stop->line = (uint32_t)line;
    return ok;
}

static bool fail_no_place(const ScProgram *program, const ScStop *stop, GError **error)
{
    if (stop->label == NULL)
        return sc_bad_input(error, "%s has no instruction at line %u or after it", stop->file,
                            stop->line);
    if (stop->label[0] == '.')
        return sc_bad_input(error, "local labels are not kept; give the line instead");
    g_autofree const char **names = g_new0(const char *, program->label_count + 1);
    for (uint32_t i = 0; i < program->label_count; i++)
        names[i] = program->labels[i].name;
    return sc_bad_input(error, "there is no label '%s'; the nearest is '%s'", stop->label,
                        sc_nearest(stop->label, names));
}

static bool do_break(ScSession *session, char **words, GError **error)
{
    if (*words == NULL)
        return sc_bad_input(error, "break needs a label, a line or FILE:LINE");
    ScStop *stop = g_new0(ScStop, 1);
    stop->core = stop->tile = SC_ANY_UNIT;
    stop->description = g_strjoinv(" ", words);
    bool ok = read_place(session, *words, stop, error) &&
              read_unit(session, words + 1, &stop->core, &stop->tile, error);
    bool found = ok && sc_stop_resolve(stop, &session->view);
    /* An embedding workload launches several programs. */
    if (ok && !found && session->workload->program.path != NULL)
        ok = fail_no_place(session->view.program, stop, error);
    if (ok)
        add_stop(session, stop,
                 found ? "" : " (not in this launch's program; kept for later ones)");
    else
        sc_stop_free(stop);
    return ok;
}

typedef struct {
    int buffer; /* -1: a register */
    ScAlias reg;
    uint64_t offset, count;
    ScShow show;
} Subject;

static bool fail_no_subject(const ScProgram *program, const char *name, GError **error)
{
    g_autofree const char **names = g_new0(const char *, program->buffer_count + 1);
    for (uint32_t i = 0; i < program->buffer_count; i++)
        names[i] = program->buffers[i].name;
    const char *nearest = sc_nearest(name, names);
    return sc_bad_input(error, "'%s' is no register or buffer here%s%s", name,
                        nearest != NULL ? "; the nearest buffer is " : "",
                        nearest != NULL ? nearest : "");
}

/* NAME [+ OFFSET] [COUNT] [TYPE]. A count that is left out is 0. */
static bool read_subject(const ScView *view, char **words, Subject *subject, GError **error)
{
    if (*words == NULL)
        return sc_bad_input(error, "name a register or a buffer");
    *subject = (Subject){.buffer = sc_program_find_buffer(view->program, *words)};
    if (subject->buffer < 0 && !sc_view_find_register(view, *words, &subject->reg))
        return fail_no_subject(view->program, *words, error);
    if (subject->buffer < 0 && subject->reg.file != 'r' && view->tile < 0)
        return sc_bad_input(error, "the sequencer has scalar registers only; try `tile 0`");
    words++;
    if (subject->buffer >= 0 && g_strcmp0(*words, "+") == 0) {
        if (!read_number(words[1], "the offset", 0, view->program->buffers[subject->buffer].bytes,
                         &subject->offset, error))
            return false;
        words += 2;
    }
    if (subject->buffer >= 0 && *words != NULL && g_ascii_isdigit(**words) &&
        !read_number(*words++, "the count", 1, MAX_ELEMENTS, &subject->count, error))
        return false;
    for (int i = 0; *words != NULL && sc_show_names[i] != NULL; i++) {
        if (strcmp(*words, sc_show_names[i]) == 0) {
            subject->show = SC_SHOW_I32 + i;
            return no_more(words + 1, error);
        }
    }
    return *words == NULL ||
           sc_bad_input(error, "unexpected '%s'; a type is i32, f32, hex, bf16, f16 or i8", *words);
}

/* Cuts the count to what the buffer has. */
static bool settle_count(const ScView *view, Subject *subject, uint64_t usual, GError **error)
{
    const ScBuffer *buffer = &view->program->buffers[subject->buffer];
    uint64_t room = (buffer->bytes - subject->offset) / sc_show_bytes(subject->show);
    subject->count = MIN(subject->count != 0 ? subject->count : usual, room);
    return room > 0 ||
           sc_bad_input(error, "%s has only %" PRIu64 " B", buffer->name, buffer->bytes);
}

static bool do_print(ScSession *session, char **words, GError **error)
{
    Subject subject = {0};
    if (!read_subject(&session->view, words, &subject, error))
        return false;
    if (subject.buffer < 0)
        sc_show_register(&session->view, subject.reg.file, subject.reg.reg, subject.show,
                         session->out);
    else if (settle_count(&session->view, &subject, DEFAULT_ELEMENTS, error))
        sc_show_memory(&session->view, subject.buffer, subject.offset, subject.count, subject.show,
                       session->out);
    else
        return false;
    return true;
}

static uint64_t register_bytes(char file)
{
    if (file == 'v')
        return SC_MAX_VECTOR_LENGTH * sizeof(uint32_t);
    return file == 'm' ? sizeof(ScMask) : sizeof(int64_t);
}

static bool do_watch(ScSession *session, char **words, GError **error)
{
    ScView view = session->view;
    Subject subject = {0};
    if (!read_subject(&view, words, &subject, error) ||
        (subject.buffer >= 0 && !settle_count(&view, &subject, SC_MAX_WATCH_BYTES / 4, error)))
        return false;
    ScStop *stop = g_new0(ScStop, 1);
    if (subject.buffer >= 0) {
        if (view.program->buffers[subject.buffer].space != SC_SPACE_HBM)
            view.tile = sc_view_holder(&view, subject.buffer);
        stop->buffer = g_strdup(*words);
        stop->offset = subject.offset;
        stop->bytes = subject.count * sc_show_bytes(subject.show);
        stop->description = g_strdup_printf("%s B at [%s + %" PRIu64 "] (%s)",
                                            sc_grouped((int64_t)stop->bytes).text, *words,
                                            stop->offset, sc_view_title(&view).text);
    } else {
        stop->reg = (ScAlias){.file = subject.reg.file, .reg = subject.reg.reg};
        stop->bytes = register_bytes(subject.reg.file);
        stop->description = g_strdup_printf("%s (%s)", *words, sc_view_title(&view).text);
    }
    stop->core = view.core;
    stop->tile = view.tile;
    sc_stop_resolve(stop, &view);
    add_stop(session, stop, "");
    return true;
}

static bool do_delete(ScSession *session, char **words, GError **error)
{
    if (*words == NULL) {
        g_ptr_array_set_size(session->stops, 0);
        return true;
    }
    uint64_t number = 0;
    if (!read_number(*words, "a breakpoint", 1, INT32_MAX, &number, error) ||
        !no_more(words + 1, error))
        return false;
    for (guint i = 0; i < session->stops->len; i++) {
        if (((ScStop *)session->stops->pdata[i])->number == (int)number) {
            g_ptr_array_remove_index(session->stops, i);
            return true;
        }
    }
    return sc_bad_input(error, "there is no breakpoint or watchpoint %s", *words);
}

/* `words` starts with the command's own name. */
static bool do_select(ScSession *session, char **words, GError **error)
{
    ScView view = session->view;
    if (!read_unit(session, words, &view.core, &view.tile, error))
        return false;
    session->view = view;
    sc_show_place(&view, session->out);
    return true;
}

static void show_stops(ScSession *session)
{
    for (guint i = 0; i < session->stops->len; i++) {
        const ScStop *stop = session->stops->pdata[i];
        g_string_append_printf(session->out, "%d: %s %s; hits: %" PRIu64 "\n", stop->number,
                               stop->bytes > 0 ? "watch" : "break", stop->description, stop->hits);
    }
    if (session->stops->len == 0)
        g_string_append(session->out, "no breakpoint or watchpoint is set\n");
}

static void show_file(ScSession *session, char file)
{
    size_t before = session->out->len;
    if (file == 'r' || session->view.tile >= 0)
        sc_show_registers(&session->view, file, session->out);
    if (session->out->len == before)
        g_string_append_printf(session->out, "no %c register holds anything but 0\n", file);
}

static void show_registers(ScSession *session)
{
    show_file(session, 'r');
    if (session->view.tile < 0)
        return;
    g_string_append_printf(session->out, "vl = %u\n",
                           sc_unit_vector_length(sc_view_unit(&session->view)));
    sc_show_registers(&session->view, 'v', session->out);
    sc_show_registers(&session->view, 'm', session->out);
}

static void show_masks(ScSession *session)
{
    show_file(session, 'm');
}

static void show_units(ScSession *session)
{
    sc_show_units(&session->view, (int)session->workload->machine.tiles, session->out);
}

static void show_help(ScSession *session)
{
    g_autofree char *help = sc_debugger_help();
    g_string_append(session->out, help);
}

/* A word stands for the first command that it begins, so the common ones come first. */
static const struct {
    const char *name, *arguments, *meaning;
    bool (*act)(ScSession *session, char **words, GError **error);
    void (*show)(ScSession *session);
    void (*show_view)(const ScView *view, GString *out);
} commands[] = {
    {"break", "PLACE [UNIT]",
     "stop at a label, a line or FILE:LINE, on any unit or as in `core 0 tile 3`", .act = do_break},
    {"watch", "WHAT", "stop when a register or part of a buffer of this unit changes",
     .act = do_watch},
    {"delete", "[N]", "remove one breakpoint or watchpoint, or all", .act = do_delete},
    {"breakpoints", "", "list them", .show = show_stops},
    {"continue", "", "run until something stops the machine", .act = do_continue},
    {"step", "[N]", "run until this unit has done an instruction, or N", .act = do_step},
    {"next", "", "as step, but over a call", .act = do_next},
    {"print", "WHAT",
     "a register, or BUFFER [+ OFFSET] [COUNT]; then i32, f32, hex, bf16, f16 or i8",
     .act = do_print},
    {"registers", "", "the scalar, vector and mask registers that are not 0",
     .show = show_registers},
    {"masks", "", "the masks that are not 0", .show = show_masks},
    {"buffers", "", "the program's buffers", .show_view = sc_show_buffers},
    {"streams", "", "this unit's streams in flight, and its semaphores",
     .show_view = sc_show_streams},
    {"where", "", "this unit's place", .show_view = sc_show_place},
    {"list", "", "the instructions around it", .show_view = sc_show_source},
    {"units", "", "the place of every unit of this core", .show = show_units},
    {"tile", "N", "look at a tile", .act = do_select},
    {"sequencer", "", "look at the sequencer", .act = do_select},
    {"core", "N", "look at another core", .act = do_select},
    {"launch", "", "run to the start of the next launch", .act = do_launch},
    {"help", "", "this list; a command's first letters are enough", .show = show_help},
    {"quit", "", "leave, as the end of the input does", .act = do_quit},
};

char *sc_debugger_help(void)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autofree char *form = g_strconcat(commands[i].name, " ", commands[i].arguments, NULL);
        g_string_append_printf(text, "  %-19s %s\n", form, commands[i].meaning);
    }
    return g_string_free(text, false);
}

static bool dispatch(ScSession *session, char **words, GError **error)
{
    const char *names[G_N_ELEMENTS(commands) + 1] = {0};
    const char *word = strcmp(*words, "regs") == 0 ? "registers" : *words;
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        names[i] = commands[i].name;
        if (!g_str_has_prefix(commands[i].name, word))
            continue;
        if (commands[i].act == do_select) {
            g_free(*words);
            *words = g_strdup(commands[i].name);
            return do_select(session, words, error);
        }
        if (commands[i].act != NULL)
            return commands[i].act(session, words + 1, error);
        if (!no_more(words + 1, error))
            return false;
        if (commands[i].show != NULL)
            commands[i].show(session);
        else
            commands[i].show_view(&session->view, session->out);
        return true;
    }
    return sc_bad_input(error, "unknown command '%s'; the nearest is '%s', and `help` lists them",
                        word, sc_nearest(word, names));
}

/* Brackets are optional around an address, as are spaces around its `+`. */
static char **split_words(const char *line)
{
    g_autofree char *valid = g_utf8_make_valid(line, (gssize)strcspn(line, "#;"));
    g_autoptr(GString) text = g_string_new(valid);
    g_string_replace(text, "+", " + ", 0);
    g_string_replace(text, "\xef\xbb\xbf", "", 0);
    char **words = g_strsplit_set(text->str, " \t\r\n[],", -1);
    char **kept = words;
    for (char **word = words; *word != NULL; word++) {
        if (**word != '\0')
            *kept++ = *word;
        else
            g_free(*word);
    }
    *kept = NULL;
    return words;
}

void sc_session_run_command(ScSession *session, const char *line)
{
    g_auto(GStrv) words = split_words(line);
    g_autoptr(GError) error = NULL;
    if (*words != NULL && !dispatch(session, words, &error))
        session->console->complain(session->console->data, error->message);
}
