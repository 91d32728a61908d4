#include "isa/program.h"

#include <string.h>

GQuark sc_program_error_quark(void)
{
    return g_quark_from_static_string("scsim-program-error");
}

const char *const sc_buffer_flag_names[] = {"payload", "external",  "shared",
                                            "guarded", "unguarded", NULL};

const char *sc_target_name(ScTarget target)
{
    static const char *const names[SC_TARGET_COUNT] = {"LANES", "TILES", "CORES", "CORES_PER_CHIP",
                                                       "SPMEM_BYTES"};
    return names[target];
}

void sc_program_free(ScProgram *program)
{
    if (program == NULL)
        return;
    g_free(program->code);
    g_free(program->lines);
    g_free(program->buffers);
    g_free(program->labels);
    g_free(program->aliases);
    if (program->strings != NULL)
        g_string_chunk_free(program->strings);
    g_free(program);
}

int sc_program_find_buffer(const ScProgram *program, const char *name)
{
    for (uint32_t i = 0; i < program->buffer_count; i++)
        if (strcmp(program->buffers[i].name, name) == 0)
            return (int)i;
    return -1;
}

const char *sc_program_label_at(const ScProgram *program, uint32_t instruction)
{
    const char *name = "start";
    for (uint32_t i = 0; i < program->label_count; i++) {
        if (program->labels[i].instruction > instruction)
            break;
        name = program->labels[i].name;
    }
    return name;
}

int sc_program_find_label(const ScProgram *program, const char *name)
{
    for (uint32_t i = 0; i < program->label_count; i++)
        if (strcmp(program->labels[i].name, name) == 0)
            return (int)program->labels[i].instruction;
    return -1;
}

const char *sc_line_comment(const ScSourceLine *line)
{
    const char *mark = line->text + strcspn(line->text, ";#");
    return *mark == '\0' ? mark : mark + 1 + strspn(mark + 1, " \t");
}
