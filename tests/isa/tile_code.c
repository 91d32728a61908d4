/* Tile-code files and the disassembler. */
#include "isa/tile_code.h"
#include "isa/disassemble.h"
#include "isa/operands.h"
#include "tests/isa/cases.h"

static const char sample[] =
    ".sem done\n"
    ".union\n.spmem a, 64, owner=work\n.or\n.spmem b, 32, payload\n.endunion\n"
    ".hbm h, 128, record=64, external\n"
    "main: task work\njoin\nhalt\n"
    "work: copy [a + r1], [h - 4], LANES, done\n"
    ".spin: vfmul v1, v2, 0.1, m7\n"
    "bne r1, r2 + 1, .spin\n"
    "trap r1 ; out of range\n";

static ScProgram *decode(GBytes *code, GError **error)
{
    return sc_tile_code_decode("t.sct", g_bytes_get_data(code, NULL), g_bytes_get_size(code),
                               error);
}

static void assert_round_trip(GBytes *code)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ScProgram) loaded = decode(code, &error);
    assert_no_error(error);
    g_autofree char *text = sc_disassemble(loaded);
    g_autoptr(ScProgram) again = assemble(text);
    g_autoptr(GBytes) code_again = sc_tile_code_encode(again);
    ck_assert_msg(g_bytes_equal(code, code_again), "%.2000s", text);
}

static GBytes *encode(const char *text)
{
    g_autoptr(ScProgram) program = assemble(text);
    return sc_tile_code_encode(program);
}

START_TEST(disassembly_reads_well)
{
    g_autoptr(GBytes) code = encode(sample);
    g_autoptr(ScProgram) program = decode(code, NULL);
    g_autofree char *text = sc_disassemble(program);
    ck_assert_str_eq(text, ".target LANES, 8\n.sem done\n.spmem a, 64, owner=work\n"
                           ".spmem b, 32, at=0, payload\n.hbm h, 128, record=64, external\n"
                           "\nmain:\n    task    work\n    join\n    halt\n"
                           "\nwork:\n    copy    [a + r1], [h - 4], 8, done\n"
                           ".L4:\n    vfmul   v1, v2, 0.1, m7\n    bne     r1, r2 + 1, .L4\n"
                           "    trap    r1 ; out of range\n");
    ck_assert_uint_eq(program->lines[6].line, 17);
    ck_assert_str_eq(sc_line_comment(&program->lines[6]), "out of range");
}
END_TEST

START_TEST(tile_code_keeps_the_promise_of_no_races)
{
    g_autoptr(GBytes) code = encode(".race_free\n .spmem a, 32, payload\n main: halt\n");
    g_autoptr(ScProgram) program = decode(code, NULL);
    g_autofree char *text = sc_disassemble(program);
    ck_assert_str_eq(text, ".race_free\n.spmem a, 32, payload\n\nmain:\n    halt\n");
}
END_TEST

/* Files of version 1 must keep their meaning, so neither the layout nor an opcode may move. */
START_TEST(version_1_stays_as_it_is)
{
    g_autoptr(GBytes) code = encode(sample);
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_MD5, code);
    ck_assert_str_eq(digest, "10b9cf0e3f2e116a0c97fff86ee9eed0");

    enum { FIRST_OPCODES = 109 };
    g_autoptr(GString) table = g_string_new(NULL);
    for (int opcode = 0; opcode < FIRST_OPCODES; opcode++)
        g_string_append_printf(table, "%s %.*s\n", sc_op_info(opcode)->mnemonic,
                               sc_operand_count(opcode), sc_op_info(opcode)->operands);
    g_autofree char *opcodes = g_compute_checksum_for_string(G_CHECKSUM_MD5, table->str, -1);
    ck_assert_str_eq(opcodes, "9190154629257e9f8da558fc9d36275d");
}
END_TEST

static void append_random_operand(GString *text, GRand *random, char letter, const char *buffer)
{
    int number = g_rand_int_range(random, 0, 64);
    gint32 word = (gint32)g_rand_int(random);
    if (sc_is_address(letter))
        g_string_append_printf(text, "[%s + r%d + %d]", buffer, number, word);
    else if (strchr("vV", letter) || (strchr("xf", letter) && g_rand_boolean(random)))
        g_string_append_printf(text, "v%d", number % SC_VECTOR_REGISTERS);
    else if (strchr("mM?", letter))
        g_string_append_printf(text, "m%d", number % SC_MASK_REGISTERS);
    else if (letter == 'd')
        g_string_append_printf(text, "r%d", number);
    else if (letter == 't')
        g_string_append_printf(text, "\"%d; \\\"é\\\\\\n\"", number);
    else if (sc_is_float(letter))
        g_string_append_printf(text, "%de%d", word, number - 50);
    else
        g_string_append_printf(text, letter == 'l' ? "%d" : "r%d + 0x%x", number, (guint32)word);
}

static void append_random_instruction(GString *text, GRand *random, ScOpcode opcode)
{
    const ScOpInfo *info = sc_op_info(opcode);
    g_string_append(text, info->mnemonic);
    int count = sc_operand_count(opcode) + (sc_takes_mask(opcode) && g_rand_boolean(random));
    for (int i = 0; i < count; i++) {
        g_string_append(text, i > 0 ? ", " : " ");
        char letter = info->operands[i];
        bool in_hbm = (letter == 'H' && info->to != SC_END_LOCAL) ||
                      (letter == 'h' && info->from != SC_END_LOCAL);
        if (sc_is_semaphore(opcode, i))
            g_string_append_printf(text, "%d", g_rand_int_range(random, -1, 4));
        else
            append_random_operand(text, random, letter, in_hbm ? "h" : "a");
    }
    g_string_append(text, " ; note\n");
}

START_TEST(every_instruction_survives_disassembly)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    g_autoptr(GString) text = g_string_new(".sem s, t\n.spmem a, 64, owner=3\n.hbm h, 64\n"
                                           "mark r1 + (-1 << 63)\nvfadd v0, v0, -0.0\n"
                                           "vfadd v0, v0, nan\nvfadd v0, v0, 3.4028235e38\n");
    for (ScOpcode opcode = 0; opcode < SC_OP_COUNT; opcode++) {
        if (g_rand_int_range(random, 0, 8) == 0)
            g_string_append_printf(text, "label%d:\n", opcode);
        append_random_instruction(text, random, opcode);
    }
    g_autoptr(GBytes) code = encode(text->str);
    assert_round_trip(code);
}
END_TEST

START_TEST(a_changed_byte_is_refused_or_gives_a_sound_program)
{
    g_autoptr(GBytes) code = encode(sample);
    size_t length = g_bytes_get_size(code);
    int refused = 0;
    for (size_t i = 0; i < length; i++) {
        guint8 *bytes = g_memdup2(g_bytes_get_data(code, NULL), length);
        bytes[i] ^= (guint8)(1 << _i);
        g_autoptr(GBytes) changed = g_bytes_new_take(bytes, length);
        g_autoptr(ScProgram) program = decode(changed, NULL);
        if (program != NULL)
            assert_round_trip(changed);
        refused += program == NULL;
    }
    ck_assert_int_gt(refused, length / 2);
}
END_TEST

static void assert_refused(const void *bytes, size_t length, const char *cause)
{
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(sc_tile_code_decode("t.sct", bytes, length, &error));
    assert_contains(error->message, cause);
}

START_TEST(damage_is_named)
{
    enum { VERSION = 8, FIRST_INSTRUCTION = 56, REGISTERS = 4, VALUES = 16 };
    static const struct {
        size_t at;
        guint8 byte;
        const char *cause;
    } changes[] = {
        {0, 'x', "t.sct: not a tile-code file"},
        {4, '\n', "copied as text"},
        {VERSION, 2, "version 2, and this scsim reads version 1"},
        {FIRST_INSTRUCTION + 1, 250, "instruction 0: there is no such opcode"},
        {FIRST_INSTRUCTION + VALUES, 7, "instruction 0: its target is outside the program"},
        {FIRST_INSTRUCTION + 64 + REGISTERS, 1, "bytes that mean nothing"},
        {FIRST_INSTRUCTION + 4 * 64 + REGISTERS, 64, "instruction 4: there is no such register"},
        {FIRST_INSTRUCTION + 6 * 64, SC_OP_MARK, "instruction 6: the program runs off its end"},
    };
    g_autoptr(GBytes) code = encode(sample);
    size_t length = g_bytes_get_size(code);
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        g_autofree guint8 *bytes = g_memdup2(g_bytes_get_data(code, NULL), length);
        bytes[changes[i].at] = changes[i].byte;
        assert_refused(bytes, length, changes[i].cause);
    }
    for (size_t cut = 4; cut < length; cut++)
        assert_refused(g_bytes_get_data(code, NULL), cut, "cut short");
}
END_TEST

void add_tile_code_tests(TCase *tests)
{
    tcase_add_test(tests, disassembly_reads_well);
    tcase_add_test(tests, tile_code_keeps_the_promise_of_no_races);
    tcase_add_test(tests, version_1_stays_as_it_is);
    tcase_add_loop_test(tests, every_instruction_survives_disassembly, 0, 10);
    tcase_add_loop_test(tests, a_changed_byte_is_refused_or_gives_a_sound_program, 0, 8);
    tcase_add_test(tests, damage_is_named);
}
