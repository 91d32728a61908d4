/* The back end. A program's reference is the same text with machine registers in place of its
 * virtual ones, which the back end never sees. */
#include <string.h>

#include "isa/isa.h"
#include "sim/api/scsim_machine.h"
#include "tests/support/support.h"

enum { WORDS = 2048, LANES = 8 };

static const char *const switches[] = {"NO_FOLDING",    "NO_DEAD_CODE_REMOVAL",
                                       "NO_HOISTING",   "NO_STRENGTH_REDUCTION",
                                       "NO_PIPELINING", "NO_SCHEDULING"};

typedef struct {
    uint32_t words[WORDS];
    double cycles;
    char *listing;
} Outcome;

/* Runs a task on one tile, with `data` filled from a seed. Bit i of `off` sets switch i. */
static Outcome run_task(const char *declarations, const char *task, unsigned off)
{
    g_autofree char *text = g_strdup_printf(
        ".hbm io, %d, external\n.spmem data, %d\n%s\nmain: task.one work, 0\njoin\nhalt\n"
        "work: copy [data], [io], sizeof(data), 0\nwait 0, 1\n%s\n"
        "copy [io], [data], sizeof(data), -1\nhalt\n",
        4 * WORDS, 4 * WORDS, declarations, task);
    cJSON *request = cJSON_CreateObject(),
          *constants = cJSON_AddObjectToObject(request, "constants");
    cJSON_AddStringToObject(request, "name", "test.s");
    cJSON_AddStringToObject(request, "text", text);
    for (size_t i = 0; i < G_N_ELEMENTS(switches); i++)
        if (off >> i & 1)
            cJSON_AddNumberToObject(constants, switches[i], 1);
    g_autofree char *json = cJSON_PrintUnformatted(request);
    cJSON_Delete(request);

    ScsimMachine *machine = scsim_machine_new(
        "{\"set\": [\"machine.sparsecores_per_chip=1\", \"machine.launch_us=0\"], \"threads\": 1}");
    const int operation = scsim_machine_compile_program(machine, json);
    ck_assert_msg(operation >= 0, "%.1500s", scsim_machine_error(machine));
    Outcome outcome = {.listing = g_strdup(scsim_machine_listing(machine, operation))};
    for (uint32_t i = 0; i < WORDS; i++)
        outcome.words[i] = i * 2654435761U;
    const ScsimBuffer buffer = {"io", (void *[]){outcome.words}, sizeof outcome.words};
    ck_assert_msg(scsim_machine_launch_program(machine, operation,
                                               &(ScsimProgramLaunch){&buffer, 1, NULL, 0}) == 0,
                  "%.1500s", scsim_machine_error(machine));
    ScsimReport *report = scsim_machine_report(machine);
    outcome.cycles = scsim_number(report, "cycles");
    scsim_free(report);
    scsim_machine_free(machine);
    return outcome;
}

static int count_in(const char *text, const char *part)
{
    int count = 0;
    for (; (text = strstr(text, part)) != NULL; text++)
        count++;
    return count;
}

/* Registers are called s1, x1 and k1 by class, so that either kind of declaration can name them. */
typedef enum { SCALAR, VECTOR, MASK, CLASSES } Class;
static const char prefixes[CLASSES] = {'s', 'x', 'k'};
static const int capacity[CLASSES] = {SC_SCALAR_REGISTERS - 1, SC_VECTOR_REGISTERS - 1,
                                      SC_MASK_REGISTERS - 1};

typedef struct {
    int numbers[CLASSES][SC_VECTOR_REGISTERS], count[CLASSES];
} Scope;

typedef struct {
    GRand *random;
    GString *text;
    int used[CLASSES], labels;
    Scope scope;
    int counter; /* of the parallel loop being written, or 0 */
} Writer;

static int below(Writer *writer, int bound)
{
    return g_rand_int_range(writer->random, 0, bound);
}

static int any(Writer *writer, Class class)
{
    const int count = writer->scope.count[class]; /* recent values are likelier, as in real code */
    return writer->scope.numbers[class][count - 1 - below(writer, 1 + below(writer, count))];
}

/* A new register while they last, and now and then one that holds a value already. */
static int destination(Writer *writer, Class class)
{
    Scope *scope = &writer->scope;
    const int spare = class == SCALAR ? 12 : 0;
    if (writer->used[class] >= capacity[class] - spare || below(writer, 5) == 0)
        return any(writer, class);
    return scope->numbers[class][scope->count[class]++] = ++writer->used[class];
}

#define WRITE(...) g_string_append_printf(writer->text, __VA_ARGS__)
#define PICK(...)                                                                                  \
    ((const char *[]){__VA_ARGS__})[below(                                                         \
        writer, (int)(sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *)))]

static void write_arithmetic(Writer *writer)
{
    const int s = any(writer, SCALAR), t = any(writer, SCALAR), x = any(writer, VECTOR);
    const int y = any(writer, VECTOR), k = any(writer, MASK), constant = below(writer, 9) - 1;
    const char *scalar =
        PICK("add", "sub", "mul", "shl", "and", "or", "xor", "add.w", "slt", "min");
    const char *vector = PICK("vadd", "vsub", "vxor", "vmul", "vmax", "vperm");
    switch (below(writer, 12)) {
    case 0:
    case 1:
        WRITE("%s s%d, s%d + %d, s%d\n", scalar, destination(writer, SCALAR), s, constant, t);
        break;
    case 2:
    case 3:
        WRITE("%s s%d, s%d, %d\n", scalar, destination(writer, SCALAR), s, constant);
        break;
    case 4:
        WRITE("mov s%d, %d\n", destination(writer, SCALAR), constant);
        break;
    case 5:
    case 6:
        WRITE("%s x%d, x%d, x%d\n", vector, destination(writer, VECTOR), x, y);
        break;
    case 7:
        WRITE("%s x%d, x%d, s%d\n", vector, destination(writer, VECTOR), x, s);
        break;
    case 8:
        WRITE("vmov x%d, x%d\n", destination(writer, VECTOR), x);
        break;
    case 9:
        WRITE("vadd x%d, x%d, %d, k%d\n", x, y, constant, k);
        break;
    case 10:
        WRITE("vlt k%d, x%d, x%d\n", destination(writer, MASK), x, y);
        break;
    default:
        WRITE("mcount s%d, k%d\n", destination(writer, SCALAR), k);
    }
}

/* The rounds of a parallel loop touch words of their own. Elsewhere accesses overlap freely. */
static void write_access(Writer *writer)
{
    const int x = any(writer, VECTOR), s = any(writer, SCALAR), offset = 4 * below(writer, 12);
    const int address = capacity[SCALAR];
    if (writer->counter != 0)
        WRITE("mul s%d, s%d, 96\n", address, writer->counter);
    else
        WRITE("and s%d, s%d, %d\n", address, s, below(writer, 2) * 28);
    switch (below(writer, 5)) {
    case 0:
    case 1:
        WRITE("vld x%d, [data + s%d + %d]\n", destination(writer, VECTOR), address, offset);
        break;
    case 2:
        WRITE("%s [data + s%d + %d], x%d\n", PICK("vst", "vst.add"), address, offset, x);
        break;
    case 3:
        WRITE("ld s%d, [data + s%d + %d]\n", destination(writer, SCALAR), address, offset);
        break;
    default:
        WRITE("st [data + s%d + %d], s%d\n", address, offset, s);
    }
}

static void write_statements(Writer *writer, int count, int depth);

static void write_block(Writer *writer, int depth)
{
    const Scope outer = writer->scope;
    const int label = writer->labels++, counter = capacity[SCALAR] - 1 - depth;
    const int kind = below(writer, 3), length = 2 + below(writer, 12);
    if (kind == 0) {
        const int a = any(writer, SCALAR), b = any(writer, SCALAR);
        WRITE("blt s%d, s%d, .l%d\n", a, b, label);
        write_statements(writer, length, depth + 1);
        WRITE(".l%d:\n", label);
    } else {
        WRITE("mov s%d, 0\n.l%d:\n", counter, label);
        if (kind == 2)
            WRITE(".parallel %d\n", 1 + below(writer, 4));
        WRITE("add s%d, s%d, 3\n", destination(writer, SCALAR), counter);
        writer->counter = kind == 2 ? counter : 0;
        write_statements(writer, length, kind == 2 ? 3 : depth + 1);
        writer->counter = 0;
        WRITE("add s%d, s%d, 1\nblt s%d, %d, .l%d\n", counter, counter, counter,
              1 + below(writer, kind == 2 ? 40 : 4), label);
    }
    writer->scope = outer;
}

static void write_statements(Writer *writer, int count, int depth)
{
    for (int i = 0; i < count; i++) {
        const int kind = below(writer, 12);
        if (kind == 0 && depth < 3)
            write_block(writer, depth);
        else if (kind < 4)
            write_access(writer);
        else
            write_arithmetic(writer);
    }
}

static char *random_task(guint32 seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    Writer state = {random, g_string_new("ld s1, [data + 4]\nvld x1, [data]\nvlt k1, x1, 0\n"),
                    .used = {1, 1, 1}, .scope = {{{1}, {1}, {1}}, {1, 1, 1}}};
    Writer *writer = &state;
    write_statements(writer, 50, 0);
    int address = 4 * WORDS / 2;
    for (int i = 0; i < writer->scope.count[SCALAR]; i++, address += 8)
        WRITE("st.64 [data + %d], s%d\n", address, writer->scope.numbers[SCALAR][i]);
    for (int i = 0; i < writer->scope.count[VECTOR]; i++, address += 4 * LANES)
        WRITE("vst [data + %d], x%d\n", address, writer->scope.numbers[VECTOR][i]);
    for (int i = 0; i < writer->scope.count[MASK]; i++, address += 4 * LANES)
        WRITE("vst [data + %d], 1, k%d\n", address, writer->scope.numbers[MASK][i]);
    return g_string_free(writer->text, false);
}

static char *declarations(bool are_virtual)
{
    static const char *const directives[CLASSES] = {".scalar", ".vector", ".mask"};
    GString *text = g_string_new(NULL);
    for (Class class = 0; class < CLASSES; class ++)
        for (int i = 1; i <= capacity[class]; i++)
            if (are_virtual)
                g_string_append_printf(text, "%s %c%d\n", directives[class], prefixes[class], i);
            else
                g_string_append_printf(text, ".reg %c%d, %c(%d)\n", prefixes[class], i,
                                       "rvm"[class], i);
    return g_string_free(text, false);
}

/* A program keeps the registers that it names, so this leaves the allocator very few. */
static const char *const crowding = ".rept 58, i\nmov r(i + 1), 0\n.endr\n"
                                    ".rept 59, i\nvmov v(i), 0\n.endr\n"
                                    ".rept 13, i\nmset m(i), 0\n.endr\n";

START_TEST(random_programs_give_what_they_do_with_machine_registers)
{
    g_autofree char *machine = declarations(false), *virtual = declarations(true);
    g_autofree char *task = random_task(_i), *crowded = g_strconcat(crowding, task, NULL);
    const Outcome expected = run_task(machine, task, 0);
    const unsigned offs[] = {0, 1U << _i % G_N_ELEMENTS(switches), (unsigned)_i * 7 % 64};
    for (size_t i = 0; i < G_N_ELEMENTS(offs); i++) {
        const Outcome got = run_task(virtual, i == 2 ? crowded : task, offs[i]);
        ck_assert_msg(memcmp(got.words, expected.words, sizeof got.words) == 0,
                      "seed %d, switches %#x%s", _i, offs[i], i == 2 ? ", with spills" : "");
        g_free(got.listing);
    }
    g_free(expected.listing);
}

static const char *const loop_registers = ".scalar i, at, scale\n.vector x, y\n";
static const char *const loop = "ld scale, [data]\nmov i, 0\n"
                                ".next:\n.parallel 4\n"
                                "mul at, i, 4\nvld x, [data + at]\nvmov y, scale\nvmul x, x, y\n"
                                "vadd x, x, 1\nvst [data + at], x\n"
                                "add i, i, LANES\nblt i, sizeof(data) / 4, .next\n";

START_TEST(a_parallel_loop_runs_at_the_rate_of_its_one_load)
{
    const Outcome empty = run_task(loop_registers, "mov i, 0", 0);
    const Outcome pipelined = run_task(loop_registers, loop, 0);
    const Outcome plain = run_task(loop_registers, loop, 1 << 4);
    for (uint32_t i = 0; i < WORDS; i++)
        ck_assert_uint_eq(pipelined.words[i], 1); /* the scale is word 0, which is 0 */
    const double rounds = (double)WORDS / LANES;
    ck_assert_double_lt(pipelined.cycles - empty.cycles, 1.6 * rounds);
    ck_assert_double_gt(plain.cycles - empty.cycles, 6 * rounds);
    g_free(empty.listing);
    g_free(pipelined.listing);
    g_free(plain.listing);
}

static const struct {
    const char *task, *mnemonic;
    int with, without;
    unsigned off;
} savings[] = {
    {"mov i, 6\nmul at, i, 7\nst [data], at", " mul ", 0, 1, 1 << 0},
    {"ld i, [data]\nxor at, i, 5\nxor scale, i, 5\nst [data], at\nst [data + 4], scale", " xor ", 1,
     2, 1 << 0},
    {"ld i, [data]\nadd at, i, 8\nvld x, [data + at]\nvst [data], x", " add ", 0, 1, 1 << 0},
    {"vld x, [data]\nvmul y, x, x\nvst [data + 32], x", " vmul ", 0, 1, 1 << 1},
};

START_TEST(each_pass_removes_what_it_is_for)
{
    for (int is_off = 0; is_off < 2; is_off++) {
        const Outcome outcome =
            run_task(loop_registers, savings[_i].task, is_off ? savings[_i].off : 0);
        ck_assert_int_eq(count_in(outcome.listing, savings[_i].mnemonic),
                         is_off ? savings[_i].without : savings[_i].with);
        g_free(outcome.listing);
    }
}

START_TEST(hoisting_and_scheduling_save_cycles)
{
    const char *const tasks[] = {
        "ld scale, [data + 4]\nmov i, 0\n.next: div at, scale, 7\nst [data + i], at\n"
        "add i, i, 4\nblt i, 400, .next",
        ".rept 16, n\n.vector .x, .y\nvld .x, [data + 32 * n]\nvfmul .y, .x, .x\n"
        "vst [data + 32 * n], .y\n.endr"};
    const Outcome with = run_task(loop_registers, tasks[_i], 0);
    const Outcome without = run_task(loop_registers, tasks[_i], _i == 0 ? 1 << 2 : 1 << 5);
    ck_assert_mem_eq(with.words, without.words, sizeof with.words);
    ck_assert_double_lt(with.cycles, without.cycles - 50);
    g_free(with.listing);
    g_free(without.listing);
}

static const struct {
    const char *text, *message;
} refusals[] = {
    {".vector x\nsetvl r1, 4\nvmov x, 1",
     "k.s:2: a program with virtual registers cannot use `setvl`"},
    {".scalar a\ncall f\nf: ret", "use a macro"},
    {".scalar a\n.scalar a", "already"},
    {".mask k\nmov k, 1", "expected a scalar register"},
    {".parallel 0\nnop", "from 1 to 255"},
    {".spmem b, 32\n.scalar a\n.rept 63, i\nmov r(i + 1), 0\n.endr\nld a, [b]\nst [b], a",
     "too few are left"},
};

START_TEST(what_cannot_be_compiled_is_refused)
{
    assert_exit(test_scsim("exec %s", test_write("k.s", refusals[_i].text)), 2,
                refusals[_i].message);
}

START_TEST(compiled_code_is_tile_code_like_any_other)
{
    g_autofree char *text =
        g_strconcat(".spmem data, 8192\n", loop_registers, crowding, loop, NULL);
    test_write("k.s", text);
    assert_exit(
        test_shell("scsim asm k.s -D NO_HOISTING=1 -o k.sct && scsim disasm k.sct -o listing.s && "
                   "scsim asm listing.s -o again.sct && cmp k.sct again.sct && scsim exec k.sct"),
        0, "");
    assert_contains(test_read("listing.s"), "spilled_registers");
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("backend");
    tcase_add_loop_test(test_case(suite, "random"),
                        random_programs_give_what_they_do_with_machine_registers, 0, 150);
    TCase *passes = test_case(suite, "passes");
    tcase_add_test(passes, a_parallel_loop_runs_at_the_rate_of_its_one_load);
    tcase_add_loop_test(passes, each_pass_removes_what_it_is_for, 0, G_N_ELEMENTS(savings));
    tcase_add_loop_test(passes, hoisting_and_scheduling_save_cycles, 0, 2);
    tcase_add_loop_test(passes, what_cannot_be_compiled_is_refused, 0, G_N_ELEMENTS(refusals));
    tcase_add_test(passes, compiled_code_is_tile_code_like_any_other);
    return suite;
}
