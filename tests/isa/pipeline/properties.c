/* Seeded random programs on random tiles: timing obeys cause and effect, and every fast path gives
 * the cycles of the plain reference. */
#include "config/workload.h"
#include "isa/assemble.h"
#include "isa/operands.h"
#include "tests/isa/pipeline/reference.h"
#include "tests/support/support.h"

enum { SEEDS = 4, PROGRAMS_PER_SEED = 40 };

/* r1 and r2 hold byte offsets, r3 to r6 anything, and r9 counts the loop. v6 holds indices, and v0
 * to v3 anything. m7 stays empty. r20, v10 and m5 are never read. */
static const char prologue[] =
    ".union\n .spmem a, 1024\n .or\n .spmem low, 64, unguarded\n .spmem high, 960\n .endunion\n"
    ".spmem far, 32\n .spmem p, 1024, payload\n main: task.one work, 0\n halt\n"
    "work: setvl r3, 128\n viota v0, 1\n vmul v1, v0, 2654435761\n vitof v2, v0\n vlt m0, v1, v0\n"
    "vand v6, v1, 63\n mov r9, 3\n loop:\n";
static const char epilogue[] = "sub r9, r9, 1\n blt 0, r9, loop\n halt\n";

/* clang-format off */
static const char *const changes_no_value[] = {
    "nop", "check.range.warn \"\", r3, 9", "bne r0, 0, loop", "wait 0, 0", "add r3, r3, 0", "mov r1, r1", "div r20, r4, 3", "vmov v0, v0",
    "vmov v1, 1, m7", "vfdiv v2, v0, v1, m7", "vmax v3, v3, v3", "mor m5, m0, m1", "vfsqrt v10, v2",
    "vld v10, [a + r1]", "vld.i8 v10, [a]", "vld v0, [a + r2], m7", "vst.add [a + r2], 0", "vst [a], v1, m7",
    "ld r20, [a + r1]", "ld r20, [far - 1024 + r1]", "ld r20, [far]", "st [low + 1024], 0",
    "vscan.fadd v10, v1", "mcount r20, m0", "vstx.add [a], v6, 0", "veq m5, v0, v1",
    "ld r21, [a + r2]\n st [a + r2], r21", "vld v11, [a + r1]\n vst [a + r1], v11",
    "vld v11, [p + r1]\n vfmul v11, v11, v11\n vst.fadd [p + r2], v11",
};
/* clang-format on */

static int pick(GRand *random, int count)
{
    return g_rand_int_range(random, 0, count);
}

static bool depends_on_lanes(const ScOpInfo *info)
{
    return info->group == SC_GROUP_INDEXED || (info->slot == SC_SLOT_CROSS && !info->carries);
}

/* Half of the picks are loads and stores, as there are few of them in the table. */
static ScOpcode random_opcode(GRand *random, bool any_lanes)
{
    for (bool wants_access = g_rand_boolean(random);;) {
        ScOpcode opcode = (ScOpcode)pick(random, SC_OP_COUNT);
        const ScOpInfo *info = sc_op_info(opcode);
        if (info->group != SC_GROUP_CONTROL && info->group != SC_GROUP_DEBUG &&
            info->slot != SC_SLOT_STREAM && !(any_lanes && depends_on_lanes(info)) &&
            wants_access == (sc_find_operand(opcode, "aAU") >= 0))
            return opcode;
    }
}

static void append_operand(GString *line, GRand *random, const ScOpInfo *info, int operand)
{
    static const char *const buffers[] = {"a", "a", "low", "high"};
    char letter = info->operands[operand];
    bool is_last = info->operands[operand + 1] == '\0';
    if (sc_is_address(letter))
        g_string_append_printf(line, "[%s + r%d + %d]", buffers[pick(random, 4)], pick(random, 3),
                               4 * pick(random, 2) * pick(random, 40));
    else if (info->group == SC_GROUP_INDEXED && letter == 'v')
        g_string_append(line, "v6");
    else if (strchr("vV", letter) != NULL ||
             (strchr("xf", letter) != NULL && g_rand_boolean(random)))
        g_string_append_printf(line, "v%d", pick(random, 4));
    else if (strchr("mM?", letter) != NULL)
        g_string_append_printf(line, "m%d", pick(random, 2));
    else if (is_last && (info->latency == SC_LATENCY_DIVIDE || info->issues_once))
        g_string_append(line, "3");
    else
        g_string_append_printf(line, "r%d", 3 + pick(random, 4));
}

static char *random_line(GRand *random, bool any_lanes, guint number)
{
    switch (pick(random, 16)) {
    case 0:
        return g_strdup_printf("setvl r3, %d",
                               g_rand_boolean(random) ? 4 << pick(random, 6) : pick(random, 129));
    case 1:
        return g_strdup_printf("and r%d, r%d, 0xfc", 1 + pick(random, 2), 3 + pick(random, 4));
    case 2:
        return g_strdup_printf("vand v6, v%d, %d", pick(random, 4), pick(random, 64));
    case 3:
        return g_strdup_printf("blt r3, r%d, .skip%u\n add r4, r4, r9\n .skip%u:",
                               4 + pick(random, 3), number, number);
    case 4:
        return g_strdup(changes_no_value[pick(random, G_N_ELEMENTS(changes_no_value))]);
    default:
        break;
    }
    ScOpcode opcode = random_opcode(random, any_lanes);
    GString *line = g_string_new(sc_op_info(opcode)->mnemonic);
    int count = sc_operand_count(opcode) + (sc_takes_mask(opcode) && pick(random, 3) == 0);
    for (int i = 0; i < count; i++) {
        g_string_append(line, i > 0 ? ", " : " ");
        append_operand(line, random, sc_op_info(opcode), i);
    }
    return g_string_free(line, FALSE);
}

/* With `any_lanes` it computes the same, and has no bank conflicts, however many lanes there are.
 */
static GPtrArray *random_lines(GRand *random, bool any_lanes)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    for (guint count = 2U << pick(random, 7); lines->len < count;) {
        g_autofree char *line = random_line(random, any_lanes, lines->len);
        if (!any_lanes || strstr(line, "vstx") == NULL)
            g_ptr_array_add(lines, g_steal_pointer(&line));
    }
    return lines;
}

static char *source_of(const GPtrArray *lines)
{
    GString *source = g_string_new(prologue);
    for (guint i = 0; i < lines->len; i++)
        g_string_append_printf(source, "%s\n", (const char *)lines->pdata[i]);
    return g_string_free(g_string_append(source, epilogue), FALSE);
}

static ScWorkload *one_tile(void)
{
    const char *const settings[] = {"chips=1", "sparsecores_per_chip=1", "tiles=1",
                                    "spmem_bytes=4096", NULL};
    g_autoptr(GError) error = NULL;
    ScWorkload *workload = sc_workload_of_machine("v5p", settings, &error);
    assert_no_error(error);
    return workload;
}

static int64_t *latency_at(ScMachineConfig *config, int index)
{
    return (int64_t *)&config->tile.latency + index;
}

enum { LATENCIES = sizeof(ScLatencies) / sizeof(int64_t) };

static void randomise(ScMachineConfig *config, GRand *random)
{
    config->lanes = 4 << pick(random, 4);
    config->tile.scalar_slots = 1 + pick(random, 3);
    config->tile.vector_slots = 1 + pick(random, 3);
    config->tile.spmem_banks = 64 >> pick(random, 2) * pick(random, 6);
    config->tile.transcendental_cycles = 1 + pick(random, 3);
    for (int i = 0; i < LATENCIES; i++)
        *latency_at(config, i) = 1 + pick(random, 2) * pick(random, 12);
}

typedef struct {
    ScProgram *program;
    GArray *executed;
} Recording;

static void record(void *data, ScUnit *unit, uint32_t number)
{
    const Recording *recording = data;
    if (sc_unit_tile(unit) < 0)
        return;
    Executed executed = observe_instruction(recording->program, unit, number);
    g_array_append_val(recording->executed, executed);
}

static ScProgram *assemble(const char *source)
{
    g_autoptr(GError) error = NULL;
    ScProgram *program = sc_assemble_text("random.s", source, NULL, 0, &error);
    assert_no_error(error);
    return program;
}

static Cycles run(const ScMachineConfig *config, ScProgram *program, ScMachineOptions options,
                  bool race_free)
{
    g_autoptr(ScMachine) machine = sc_machine_new(config, &options);
    g_autoptr(GError) error = NULL;
    program->race_free = race_free;
    sc_machine_run(machine, &(ScLaunch){.program = program}, &error);
    assert_no_error(error);
    const uint64_t *causes = sc_machine_tile_cycles(machine, 0, 0);
    return (Cycles){causes[SC_CAUSE_BUSY], causes[SC_CAUSE_OPERAND],
                    causes[SC_CAUSE_BANK_CONFLICT]};
}

static uint64_t total_cycles(const ScMachineConfig *config, const char *source)
{
    g_autoptr(ScProgram) program = assemble(source);
    Cycles cycles = run(config, program, (ScMachineOptions){0}, false);
    return cycles.busy + cycles.operand + cycles.bank_conflict;
}

static void assert_same(Cycles actual, Cycles expected, const char *source)
{
    ck_assert_msg(memcmp(&actual, &expected, sizeof actual) == 0,
                  "busy, operand and conflict cycles are %d %d %d, not %d %d %d, in\n%.1500s",
                  (int)actual.busy, (int)actual.operand, (int)actual.bank_conflict,
                  (int)expected.busy, (int)expected.operand, (int)expected.bank_conflict, source);
}

START_TEST(every_path_gives_the_cycles_of_the_reference)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    g_autoptr(ScWorkload) workload = one_tile();
    ScMachineConfig *config = &workload->machine;
    for (int round = 0; round < PROGRAMS_PER_SEED; round++) {
        randomise(config, random);
        g_autoptr(GPtrArray) lines = random_lines(random, false);
        g_autofree char *source = source_of(lines);
        g_autoptr(ScProgram) program = assemble(source);
        g_autoptr(GArray) executed = g_array_new(FALSE, FALSE, sizeof(Executed));
        Recording recording = {program, executed};
        const ScObserver observer = {.data = &recording, .instruction = record};
        Cycles observed = run(config, program, (ScMachineOptions){.observer = &observer}, false);
        Cycles expected = reference_cycles(config, program, executed);
        assert_same(observed, expected, source);
        assert_same(run(config, program, (ScMachineOptions){.profile = true}, false), expected,
                    source);
        assert_same(run(config, program, (ScMachineOptions){.timing_only = true}, true), expected,
                    source);
    }
}
END_TEST

START_TEST(an_instruction_that_changes_no_value_never_saves_time)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(100 + (guint32)_i);
    g_autoptr(ScWorkload) workload = one_tile();
    for (int round = 0; round < PROGRAMS_PER_SEED; round++) {
        randomise(&workload->machine, random);
        g_autoptr(GPtrArray) lines = random_lines(random, false);
        uint64_t before = 0;
        for (int added = 0; added < 5; added++) {
            g_autofree char *source = source_of(lines);
            uint64_t after = total_cycles(&workload->machine, source);
            ck_assert_msg(after >= before, "%d cycles fell to %d in\n%.1500s", (int)before,
                          (int)after, source);
            before = after;
            g_ptr_array_insert(
                lines, pick(random, (int)lines->len + 1),
                g_strdup(changes_no_value[pick(random, G_N_ELEMENTS(changes_no_value))]));
        }
    }
}
END_TEST

static void make_slower(ScMachineConfig *config, GRand *random, bool any_lanes)
{
    ScTileConfig *tile = &config->tile;
    int choice = pick(random, 8);
    if (choice == 0)
        tile->scalar_slots = MAX(tile->scalar_slots - 1, 1);
    else if (choice == 1)
        tile->vector_slots = MAX(tile->vector_slots - 1, 1);
    else if (choice == 2)
        tile->transcendental_cycles++;
    else if (choice < 5 && any_lanes)
        config->lanes = MAX(config->lanes / 2, 4);
    else if (choice < 5)
        tile->spmem_banks = MAX(tile->spmem_banks / 2, 1);
    else
        *latency_at(config, pick(random, LATENCIES)) += 1 + pick(random, 4);
}

START_TEST(a_longer_latency_or_a_narrower_unit_never_saves_time)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(200 + (guint32)_i);
    g_autoptr(ScWorkload) workload = one_tile();
    ScMachineConfig *config = &workload->machine;
    for (int round = 0; round < PROGRAMS_PER_SEED; round++) {
        bool any_lanes = round % 2 == 0;
        randomise(config, random);
        if (any_lanes)
            config->tile.spmem_banks = 64;
        g_autoptr(GPtrArray) lines = random_lines(random, any_lanes);
        g_autofree char *source = source_of(lines);
        uint64_t before = 0;
        for (int step = 0; step < 5; step++) {
            uint64_t after = total_cycles(config, source);
            ck_assert_msg(after >= before, "%d cycles fell to %d, with %d lanes, in\n%.1500s",
                          (int)before, (int)after, (int)config->lanes, source);
            before = after;
            make_slower(config, random, any_lanes);
        }
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("pipeline");
    tcase_add_loop_test(test_case(suite, "reference"), every_path_gives_the_cycles_of_the_reference,
                        0, SEEDS);
    tcase_add_loop_test(test_case(suite, "added"),
                        an_instruction_that_changes_no_value_never_saves_time, 0, SEEDS);
    tcase_add_loop_test(test_case(suite, "slower"),
                        a_longer_latency_or_a_narrower_unit_never_saves_time, 0, SEEDS);
    return suite;
}
