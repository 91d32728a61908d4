/* The commands for users' own programs: asm, disasm, exec and debug. */
#include <string.h>

#include "isa/disassemble.h"
#include "isa/manual.h"
#include "isa/tile_code.h"
#include "sim/api/run.h"
#include "sim/debug/debugger.h"
#include "sim/report/report.h"
#include "sim/report/words.h"
#include "sim/run/program/load.h"

#define PROGRAM_OPTIONS                                                                            \
    SC_OPTION("machine", "NAME", "A preset (default: v5p, of which a bare program gets one core)", \
              .letter = 'm'),                                                                      \
        SC_OPTION("define", "NAME=VALUE", "A constant for the assembler; repeatable",              \
                  .repeatable = true, .letter = 'D')

static bool names_workload(const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    return g_str_has_suffix(lower, ".yaml") || g_str_has_suffix(lower, ".yml") ||
           g_str_has_suffix(lower, ".json");
}

/* A workload that runs a bare program on one core. It is named after the program, so that the
 * program's folder anchors paths as a workload's would. */
static ScWorkloadFile *workload_file_for(const char *path, GError **error)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autoptr(cJSON) root = cJSON_CreateObject();
    cJSON *machine = sc_json_add_object(root, "machine");
    sc_json_add_int(machine, "sparsecores_per_chip", 1);
    sc_json_add_int(machine, "devices_per_chip", 1);
    sc_json_add_text(root, "program", name);
    g_autofree char *text = sc_json_print(root);
    return sc_workload_file_parse(text, -1, path, error);
}

bool sc_call_protect_program(ScCall *call, const ScWorkload *workload, GError **error)
{
    if (workload->program.path == NULL ||
        !g_file_test(workload->program.path, G_FILE_TEST_IS_REGULAR))
        return true;
    /* A source that is wrong is reported when it is loaded to be run. */
    g_autoptr(ScAssembly) assembly = sc_assembly_load(workload->program.path, NULL);
    for (int i = 0; assembly != NULL && sc_assembly_files(assembly)[i] != NULL; i++)
        if (!sc_call_protect(call, sc_assembly_files(assembly)[i], error))
            return false;
    return true;
}

/* The first argument is a workload if its name ends in .yaml, .yml or .json, else a program. */
static ScWorkload *load_workload(ScCall *call, GError **error)
{
    const char *path = sc_call_arguments(call)[0];
    if (!names_workload(path) && sc_call_text(call, "workload") == NULL &&
        (call->workload_file = workload_file_for(path, error)) == NULL)
        return NULL;
    g_autoptr(GPtrArray) settings = g_ptr_array_new_null_terminated(1, g_free, true);
    if (sc_call_text(call, "machine") != NULL)
        g_ptr_array_add(settings,
                        g_strconcat("machine.preset=", sc_call_text(call, "machine"), NULL));
    for (const char *const *define = sc_call_list(call, "define"); *define != NULL; define++)
        g_ptr_array_add(settings, g_strconcat("program.constants.", *define,
                                              strchr(*define, '=') == NULL ? "=1" : "", NULL));
    for (const char *const *setting = sc_call_list(call, "set"); *setting != NULL; setting++)
        g_ptr_array_add(settings, g_strdup(*setting));
    const ScWorkloadFile *file = sc_call_workload_file(call, error);
    g_autoptr(ScWorkload) workload =
        file != NULL ? sc_workload_new(file, (const char *const *)settings->pdata, error) : NULL;
    if (workload == NULL || !sc_call_use_workload(call, workload, error) ||
        !sc_call_protect_program(call, workload, error))
        return NULL;
    return g_steal_pointer(&workload);
}

/* Assembles or loads the program, and describes it in the report. */
static ScProgram *load_program(ScCall *call, GError **error)
{
    g_autoptr(ScWorkload) workload = load_workload(call, error);
    if (workload == NULL)
        return NULL;
    if (workload->program.path == NULL) {
        sc_bad_input(error,
                     "%s has no 'program' of its own\n  for its embedding kernels, see "
                     "`scsim check` and `scsim run --profile`",
                     workload->path);
        return NULL;
    }
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    ScProgram *program = sc_own_program_load(workload, warnings, error);
    sc_document_warnings(call->document, warnings);
    if (program != NULL)
        sc_report_program(call->document, program);
    return program;
}

static const ScOption asm_options[] = {
    SC_OPTION("output", "FILE",
              "Where the tile code goes (default: PROGRAM.sct); - is standard output",
              .letter = 'o'),
    PROGRAM_OPTIONS,
    SC_OPTION("instructions", NULL, "Print the instruction set instead"),
    {0},
};

static char *default_output(const char *input)
{
    const char *dot = strrchr(input, '.');
    size_t length = dot != NULL && strchr(dot, '/') == NULL ? (size_t)(dot - input) : strlen(input);
    return g_strdup_printf("%.*s.sct", (int)length, input);
}

static bool assemble(ScCall *call, GError **error)
{
    const char *input = sc_call_arguments(call)[0], *output = sc_call_text(call, "output");
    if (sc_call_flag(call, "instructions")) {
        g_autofree char *manual = sc_instruction_manual();
        sc_document_listing(call->document, "%s", manual);
        return true;
    }
    if (input == NULL)
        return sc_bad_input(error, "asm needs PROGRAM.s\n  see `scsim asm --help`");
    g_autoptr(ScProgram) program = load_program(call, error);
    g_autofree char *path = output != NULL ? g_strdup(output) : default_output(input);
    FILE *file = NULL;
    if (program == NULL || !sc_call_open(call, path, SC_OUTPUT_TILE_CODE, &file, error))
        return false;
    g_autoptr(GBytes) code = sc_tile_code_encode(program);
    fwrite(g_bytes_get_data(code, NULL), 1, g_bytes_get_size(code), file);
    sc_document_listing(call->document, "%s: %s instructions; %s B of SPMEM on each tile", path,
                        sc_grouped(program->length).text,
                        sc_grouped((int64_t)program->spmem_bytes).text);
    return true;
}

const ScCommand sc_command_asm = {
    .name = "asm",
    .arguments = "PROGRAM.s",
    .summary = "Assemble a program into a file of tile code",
    .details = "The machine gives LANES, TILES and the like. In place of the program, a workload "
               "that names one\nmay be given. docs/assembly.md describes the language.",
    .example = "scsim asm workloads/kernels/histogram.s -D BINS=64 -o histogram.sct",
    .flags = SC_TAKES_SET,
    .max_arguments = 1,
    .options = asm_options,
    .run = assemble,
};

static const ScOption disasm_options[] = {
    SC_OPTION("output", "FILE", "Where the listing goes (default: standard output)", .letter = 'o'),
    PROGRAM_OPTIONS,
    {0},
};

static bool disassemble(ScCall *call, GError **error)
{
    g_autoptr(ScProgram) program = load_program(call, error);
    FILE *file = NULL;
    if (program == NULL ||
        !sc_call_open(call, sc_call_text(call, "output"), SC_OUTPUT_LISTING, &file, error))
        return false;
    g_autofree char *listing = sc_disassemble(program);
    sc_json_add_text(sc_document_data(call->document), "listing", listing);
    /* The first line tells a listing, which may be replaced, from a source that a person wrote. */
    if (file != NULL)
        fprintf(file, "; Listed by `scsim disasm`\n%s", listing);
    else
        sc_document_listing(call->document, "%s", listing);
    return true;
}

const ScCommand sc_command_disasm = {
    .name = "disasm",
    .arguments = "PROGRAM.sct",
    .summary = "List tile code as assembly",
    .details =
        "Assembling the listing gives the same bytes. Given assembly or a workload, it shows "
        "what the macros\nand constants come to.",
    .example = "scsim disasm workloads/kernels/histogram.s --machine 7x",
    .flags = SC_TAKES_SET,
    .min_arguments = 1,
    .max_arguments = 1,
    .options = disasm_options,
    .run = disassemble,
};

static const ScOption exec_options[] = {
    PROGRAM_OPTIONS,
    SC_OPTION("core", "N", "Show the final state of this core (default: 0)"),
    SC_OPTION("tile", "N", "Show the final state of this tile (default: 0)"),
    SC_OPTION("profile", NULL, "List the source with each line's cycles"),
    SC_OPTION("trace", "FILE", "Write a trace, with a track for each tile up to that core"),
    SC_OPTION("xprof", "DIR", "Write the same as a profile that XProf opens"),
    SC_OPTION("verify", NULL, "Compare buffers with their `expect`"),
    SC_OPTION("timing-only", NULL, "Skip the payload buffers"),
    {0},
};

static bool execute(ScCall *call, GError **error)
{
    g_autoptr(ScWorkload) workload = load_workload(call, error);
    if (workload == NULL)
        return false;
    const ScMachineConfig *machine = &workload->machine;
    if (workload->program.path == NULL)
        return sc_bad_input(
            error, "%s has no 'program' of its own\n  to simulate its embeddings: scsim run %s",
            workload->path, workload->path);
    int64_t core = 0, tile = 0;
    if (!sc_call_number(call, "core", 0, sc_machine_cores(machine) - 1, &core, NULL) ||
        !sc_call_number(call, "tile", 0, machine->tiles - 1, &tile, NULL))
        return sc_bad_input(error, "this machine has cores 0 to %d, with tiles 0 to %d",
                            sc_machine_cores(machine) - 1, (int)machine->tiles - 1);
    ScTracing tracing = {0};
    bool opened = sc_call_open_trace(call, machine, (int)core + 1, &tracing, error);
    g_autoptr(ScTrace) trace = tracing.trace;
    if (!opened)
        return false;
    g_autoptr(ScFinalState) state = sc_final_state_new((int)core, (int)tile);
    const ScRunOptions how = {.threads = call->threads,
                              .timing_only = sc_call_flag(call, "timing-only"),
                              .verify = sc_call_flag(call, "verify"),
                              .profile = sc_call_flag(call, "profile"),
                              .sink = trace != NULL ? sc_trace_sink(trace) : NULL,
                              .observer = state->observer};
    g_autoptr(ScResult) result = sc_simulate(workload, &how);
    sc_report_exec(call->document, result, state);
    return sc_call_end_run(call, result, &tracing, error);
}

const ScCommand sc_command_exec = {
    .name = "exec",
    .arguments = "PROGRAM.s|PROGRAM.sct|WORKLOAD.yaml",
    .summary = "Run a program, and show its cycles, registers and buffers",
    .details = "A program without a `main:` runs on every tile, from its first line. A workload "
               "gives a program\nits data; docs/tutorial.md starts from an empty file.",
    .example = "scsim exec workloads/kernels/histogram.yaml --profile\n"
               "scsim exec workloads/kernels/histogram.s -D BINS=16 --machine 7x",
    .flags = SC_TAKES_SET | SC_TAKES_THREADS,
    .min_arguments = 1,
    .max_arguments = 1,
    .options = exec_options,
    .run = execute,
};

static const ScOption debug_options[] = {PROGRAM_OPTIONS, {0}};

/* The debugger's console, on the caller's hooks. */
typedef struct {
    ScCall *call;
    bool interactive;
    int line, first_wrong_line;
} Console;

static char *read_command(void *data)
{
    static const char prompt[] = "(scsim) ";
    Console *console = data;
    ScCall *call = console->call;
    if (console->interactive)
        sc_call_print(call, prompt);
    char text[SC_MAX_LINE_BYTES];
    if (call->hooks.read_line == NULL || call->caller.cancelled ||
        !call->hooks.read_line(call->hooks.data, text, sizeof text))
        return NULL;
    call->interrupted = false;
    console->line++;
    /* A script's commands are echoed, so that its output reads like a terminal's. */
    if (!console->interactive && *g_strstrip(text) != '\0') {
        g_autofree char *echo = g_strconcat(prompt, text, "\n", NULL);
        sc_call_print(call, echo);
    }
    return g_strdup(text);
}

static void print_answer(void *data, const char *text)
{
    sc_call_print(((Console *)data)->call, text);
}

static void complain(void *data, const char *message)
{
    Console *console = data;
    sc_call_tell(console->call, "error", "%s", message);
    if (console->first_wrong_line == 0)
        console->first_wrong_line = console->line;
}

static bool is_interrupted(void *data)
{
    const ScCall *call = ((Console *)data)->call;
    return call->interrupted || call->caller.cancelled;
}

static bool debug(ScCall *call, GError **error)
{
    g_autoptr(ScWorkload) workload = load_workload(call, error);
    if (workload == NULL)
        return false;
    if (g_ptr_array_find_with_equal_func(workload->inputs, "-", g_str_equal, NULL))
        return sc_bad_input(
            error,
            "the debugger reads its commands from standard input, so the data must be a file");
    Console console = {.call = call, .interactive = sc_call_flag(call, "interactive")};
    if (console.interactive) {
        call->on_cancel = SC_CANCEL_PAUSES;
        sc_call_print(call, "`help` lists the commands; Ctrl-C stops a running machine.\n");
    }
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    bool ok = sc_debug(workload,
                       &(ScConsole){read_command, print_answer, complain, is_interrupted, &console},
                       warnings, error);
    sc_document_warnings(call->document, warnings);
    if (!ok || !sc_caller_continues(&call->caller, error))
        return false;
    return console.interactive || console.first_wrong_line == 0 ||
           sc_bad_input(error, "line %d of the script was not carried out",
                        console.first_wrong_line);
}

const ScCommand sc_command_debug = {
    .name = "debug",
    .arguments = "PROGRAM.s|WORKLOAD.yaml",
    .summary = "Step through a program or an embedding workload's kernels",
    .details =
        "It stops before the first instruction, and reads commands from standard input: break, "
        "watch,\ncontinue, step, next, print, registers, streams, tile, sequencer, quit and "
        "more, which `help` lists.",
    .example = "scsim debug workloads/kernels/histogram.yaml\n"
               "printf 'break count\\ncontinue\\nstep 9\\nregisters\\n' | scsim debug "
               "workloads/kernels/histogram.s",
    .flags = SC_TAKES_SET,
    .min_arguments = 1,
    .max_arguments = 1,
    .options = debug_options,
    .run = debug,
};
