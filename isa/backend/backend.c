/* Reads the issue rules and the switches from a program's constants, and runs the passes. */
#include "isa/backend/graph.h"

typedef enum { FOLDING, DEAD_CODE, HOISTING, STRENGTH_REDUCTION, PIPELINING, SCHEDULING } Pass;

static const char *const switches[] = {
    "NO_FOLDING",    "NO_DEAD_CODE_REMOVAL", "NO_HOISTING", "NO_STRENGTH_REDUCTION",
    "NO_PIPELINING", "NO_SCHEDULING",        NULL};

/* No source can spell these names. The latencies follow the order of ScLatency. */
static const char *const figures[SC_ISSUE_CONSTANTS] = {
    "scalar slots",     "vector slots",           "transcendental cycles", "scalar latency",
    "multiply latency", "divide latency",         "load latency",          "vector latency",
    "float latency",    "transcendental latency", "cross-lane latency",    "branch latency"};

/* Each round of strength reduction takes one more operation out of an address. */
enum { MAX_REDUCTIONS = 4 };

static int *figure_at(ScIssueModel *model, int index)
{
    int *const slots[] = {&model->scalar_slots, &model->vector_slots,
                          &model->transcendental_cycles};
    return index < 3 ? slots[index] : &model->latency[SC_LATENCY_SCALAR + index - 3];
}

void sc_issue_constants(const ScIssueModel *model, ScConstant constants[SC_ISSUE_CONSTANTS])
{
    ScIssueModel copy = *model;
    for (int i = 0; i < SC_ISSUE_CONSTANTS; i++)
        constants[i] = sc_integer_constant(figures[i], *figure_at(&copy, i));
}

bool sc_is_backend_switch(const char *name)
{
    return g_strv_contains(switches, name);
}

static int64_t value_of(const ScConstant *constants, int count, const char *name, int64_t otherwise)
{
    while (count-- > 0)
        if (strcmp(constants[count].name, name) == 0)
            return constants[count].integer;
    return otherwise;
}

static bool refuse_unsupported(const ScProgram *program, GError **error)
{
    for (uint32_t i = 0; i < program->length; i++) {
        const ScOpcode opcode = program->code[i].opcode;
        if (opcode != SC_OP_SETVL && opcode != SC_OP_CALL && opcode != SC_OP_RET)
            continue;
        g_set_error(error, SC_PROGRAM_ERROR, 0,
                    "%s:%u: a program with virtual registers cannot use `%s`; %s",
                    program->lines[i].file, program->lines[i].line, sc_op_info(opcode)->mnemonic,
                    opcode == SC_OP_SETVL
                        ? "its vectors have LANES elements, so use a loop or a mask"
                        : "use a macro instead");
        return true;
    }
    return false;
}

static void simplify(Graph *graph, const bool *is_on)
{
    if (is_on[FOLDING])
        sc_fold(graph);
    if (is_on[DEAD_CODE])
        sc_remove_dead_code(graph);
}

static void optimize(Graph *graph, const bool *is_on)
{
    simplify(graph, is_on);
    simplify(graph, is_on); /* again, for the blocks that have just been merged */
    if (is_on[HOISTING])
        sc_hoist_invariants(graph);
    for (int i = 0; i < MAX_REDUCTIONS && is_on[STRENGTH_REDUCTION] && sc_reduce_strength(graph);
         i++)
        simplify(graph, is_on);
    if (is_on[FOLDING])
        sc_coalesce_copies(graph);
    if (is_on[PIPELINING])
        sc_pipeline_loops(graph);
    if (is_on[SCHEDULING])
        sc_schedule(graph);
}

bool sc_backend_compile(ScProgram *program, const ScConstant *constants, int constant_count,
                        GError **error)
{
    if (refuse_unsupported(program, error))
        return false;
    ScIssueModel model = {0};
    for (int i = 0; i < SC_ISSUE_CONSTANTS; i++)
        *figure_at(&model, i) = (int)value_of(constants, constant_count, figures[i], 1);
    bool is_on[G_N_ELEMENTS(switches)];
    for (int pass = 0; switches[pass] != NULL; pass++)
        is_on[pass] = value_of(constants, constant_count, switches[pass], 0) == 0;

    /* Spill slots and the order of loads and stores depend on the width of a vector. */
    program->target[SC_TARGET_LANES] =
        value_of(constants, constant_count, sc_target_name(SC_TARGET_LANES), SC_MAX_VECTOR_LENGTH);
    g_autoptr(Graph) graph = sc_graph_new(program, &model, (int)program->target[SC_TARGET_LANES]);
    optimize(graph, is_on);
    if (!sc_allocate_registers(graph, error))
        return false;
    sc_graph_store(graph);
    if (program->length > SC_MAX_INSTRUCTIONS)
        g_set_error(error, SC_PROGRAM_ERROR, 0,
                    "%s: the compiled program has %u instructions, and at most %d are allowed; use "
                    "a loop in place of repeated code",
                    program->lines[0].file, program->length, SC_MAX_INSTRUCTIONS);
    return program->length <= SC_MAX_INSTRUCTIONS;
}
