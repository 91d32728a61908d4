/* scsim asm: assembly to tile code. */
#include <string.h>

#include "isa/manual.h"
#include "isa/tile_code.h"
#include "sim/base/text.h"
#include "sim/report/profile.h"
#include "tools/cli/output.h"
#include "tools/cli/own_program.h"

static ScProgramFlags flags;
static char *output_path;
static gboolean list_instructions;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path,
     "Where the tile code goes (default: PROGRAM.sct); - is standard output", "FILE"},
    SC_PROGRAM_OPTIONS(flags),
    {"instructions", 0, 0, G_OPTION_ARG_NONE, &list_instructions,
     "Print the instruction set instead", NULL},
    {0},
};

static char *default_output(const char *input)
{
    const char *dot = strrchr(input, '.');
    size_t length = dot != NULL && strchr(dot, '/') == NULL ? (size_t)(dot - input) : strlen(input);
    return g_strdup_printf("%.*s.sct", (int)length, input);
}

static bool run(ScInvocation *invocation, GError **error)
{
    if (list_instructions) {
        g_autofree char *manual = sc_instruction_manual();
        fputs(manual, invocation->text);
        return true;
    }
    if (invocation->argument_count == 0) {
        g_set_error_literal(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                            "asm needs PROGRAM.s\n  see `scsim asm --help`");
        return false;
    }
    g_autoptr(ScProgram) program = sc_cli_program(invocation, &flags, error);
    if (program == NULL)
        return false;
    g_autofree char *path =
        output_path != NULL ? g_strdup(output_path) : default_output(invocation->arguments[0]);
    g_autoptr(GBytes) code = sc_tile_code_encode(program);
    if (!sc_output_write(invocation, path, g_bytes_get_data(code, NULL),
                         (gssize)g_bytes_get_size(code), error))
        return false;
    sc_report_program_json(program, invocation->report);
    fprintf(invocation->text, "%s: %s instructions; %s B of SPMEM on each tile\n", path,
            sc_grouped(program->length).text, sc_grouped((int64_t)program->spmem_bytes).text);
    return true;
}

const ScCommand sc_command_asm = {
    .name = "asm",
    .arguments = "PROGRAM.s",
    .summary = "Assemble a program into a file of tile code",
    .details = "The machine gives LANES, TILES and the like. In place of the program, a workload "
               "that names one\nmay be given. docs/assembly.md describes the language.",
    .example = "scsim asm workloads/kernels/histogram.s -D BINS=64 -o histogram.sct",
    .flags = SC_TAKES_SET | SC_TAKES_JSON,
    .max_arguments = 1,
    .options = options,
    .run = run,
};
