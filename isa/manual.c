#include "isa/manual.h"

#include <glib.h>

#include "isa/operands.h"

static const char introduction[] =
    "# Instructions\n"
    "\n"
    "<!-- Generated from isa/instructions.def by `scsim asm --instructions`. -->\n"
    "\n"
    "Google does not publish SparseCore's instruction set; this one is our own, in its style. "
    "[assembly.md](assembly.md)\n"
    "describes the language and the registers, and [timing.md](timing.md) the timing.\n"
    "\n"
    "| Operand | Meaning |\n"
    "|---|---|\n"
    "| `rd`, `vd`, `md` | A scalar, vector or mask register that is written |\n"
    "| `v`, `m` | A vector or mask register that is read |\n"
    "| `s` | A scalar value: a constant, a register, or a register plus or minus a constant |\n"
    "| `x` | A vector register, or a scalar value that every element gets |\n"
    "| `f` | As `x`, but an integer constant is converted to f32 |\n"
    "| `g` | As `s`, but an integer constant is converted to f32. A register holds an f32 in its "
    "low 32 bits |\n"
    "| `\"text\"` | Text, in which `\\n`, `\\t`, `\\\"` and `\\\\` mean what they do in C |\n"
    "| `m?` | An optional mask; disabled elements are left as they are |\n"
    "| `[local]` | `[buffer + register + constant]`, in bytes, in SPMEM (SMEM on the sequencer) |\n"
    "| `[address]` | The same, or in HBM where the instruction says so |\n"
    "\n"
    "`$0` is the first operand. The slot is the part of a tile that the instruction issues to; the "
    "latency is\n"
    "the key under `machine.tile.latency` that says when its result can be used.\n";

static const char *const groups[] = {[SC_GROUP_CONTROL] = "Control",
                                     [SC_GROUP_SCALAR] = "Scalar",
                                     [SC_GROUP_VECTOR] = "Vector",
                                     [SC_GROUP_MASK] = "Masks",
                                     [SC_GROUP_CROSS_LANE] = "Cross-lane",
                                     [SC_GROUP_INDEXED] = "Indexed SPMEM",
                                     [SC_GROUP_STREAM] = "Streams",
                                     [SC_GROUP_STREAM_OPTION] = "Options for the next stream alone",
                                     [SC_GROUP_SYNC] = "Synchronisation",
                                     [SC_GROUP_DEBUG] =
                                         "Printing, tracing and checking, which take no time"};

static const char *const slots[] = {
    [SC_SLOT_SCALAR] = "scalar", [SC_SLOT_ALU] = "vector ALU",   [SC_SLOT_LOAD] = "load",
    [SC_SLOT_STORE] = "store",   [SC_SLOT_CROSS] = "cross-lane", [SC_SLOT_STREAM] = "stream",
    [SC_SLOT_ALL] = "all"};

static const char *const latencies[] = {[SC_LATENCY_NONE] = "",
                                        [SC_LATENCY_SCALAR] = "scalar",
                                        [SC_LATENCY_MULTIPLY] = "scalar_multiply",
                                        [SC_LATENCY_DIVIDE] = "scalar_divide",
                                        [SC_LATENCY_LOAD] = "load",
                                        [SC_LATENCY_VECTOR] = "vector",
                                        [SC_LATENCY_FLOAT] = "vector_float",
                                        [SC_LATENCY_TRANSCENDENTAL] = "transcendental",
                                        [SC_LATENCY_CROSS] = "cross_lane",
                                        [SC_LATENCY_BRANCH] = "branch"};

static void append_row(GString *page, ScOpcode opcode)
{
    const ScOpInfo *info = sc_op_info(opcode);
    g_autofree char *syntax = sc_op_syntax(opcode);
    /* Some Markdown viewers take what lies between two dollar signs for mathematics. */
    g_autoptr(GRegex) operand = g_regex_new("\\$\\d(\\[i\\])?", 0, 0, NULL);
    g_autofree char *summary = g_regex_replace(operand, info->summary, -1, 0, "`\\0`", 0, NULL);
    g_string_append_printf(page, "| `%s` | %s | %s | %s |\n", syntax, summary,
                           info->group == SC_GROUP_DEBUG ? "none" : slots[info->slot],
                           latencies[info->latency]);
}

char *sc_instruction_manual(void)
{
    GString *page = g_string_new(introduction);
    for (ScGroup group = 0; group < G_N_ELEMENTS(groups); group++) {
        g_string_append_printf(page,
                               "\n## %s\n\n| Instruction | Effect | Slot | Latency |\n"
                               "|---|---|---|---|\n",
                               groups[group]);
        for (ScOpcode opcode = 0; opcode < SC_OP_COUNT; opcode++)
            if (sc_op_info(opcode)->group == group)
                append_row(page, opcode);
    }
    return g_string_free(page, false);
}
