/* One tiny source for each way that assembly can be wrong, with the place and cause it must get. */
#include "tests/isa/cases.h"

static char *message_for(const char *text)
{
    g_autoptr(GError) error = NULL;
    const ScConstant lanes = sc_integer_constant("LANES", 8);
    ck_assert_ptr_null(sc_assemble_text("t.s", text, &lanes, 1, &error));
    return g_strdup(error->message);
}

#define BUFFERS ".spmem s, 64\n.hbm h, 64\n.smem q, 64\n"

static const struct {
    const char *source, *message;
} mistakes[] = {
    {"vlod v0", "t.s:1:1: unknown instruction `vlod`; did you mean `vld`?"},
    {"NOP", "did you mean `nop`?"},
    {".equal A, 1", "1:1: unknown directive `.equal`; did you mean `.equ`?"},
    {"42", "1:1: expected an instruction"},
    {"mark LANE", "1:6: unknown name `LANE`; did you mean `LANES`?"},
    {"mov r64, 1", "1:5: there is no `r64`"},
    {"add r1, r2", "1:11: too few operands; the form is `add rd, s, s`"},
    {"halt r1", "1:6: too many operands"},
    {"mov r1, 1, m0", "1:10: too many operands"},
    {"mov r1 2", "1:8: expected `,`"},
    {"mov r1 + 1, 2", "1:5: expected a scalar register, not a register plus a constant"},
    {"vadd v0, r1, v1", "1:10: expected a vector register, not a scalar register"},
    {"vmov v0, 1, v1", "1:13: expected a mask register"},
    {"vmov v0, 1 << 32", "1:10: the constant does not fit in a 32-bit element"},
    {"vfadd v0, v0, 1e39", "1:15: 1e+39 is too large for an f32"},
    {"vfadd v0, v0, r1 + 1", "1:15: an f32 operand is a register or a constant"},
    {"mark r1 + r2", "1:9: an operand has at most one register"},
    {"mark r1 * 4", "1:9: cannot work this out from a scalar register and an integer"},
    {"mark 4 - r1", "1:8: cannot work this out"},
    {"mark -r1", "1:6: `-` cannot apply to a scalar register"},
    {"mark 1 / (2 - 2)", "1:8: division by zero"},
    {"mark 1 << 64", "1:8: a shift is by 0 to 63 bits"},
    {"mark 0x7fffffffffffffff + 1", "1:25: the result does not fit in 64 bits"},
    {"mark 9223372036854775808", "1:6: the number does not fit in 64 bits"},
    {"mark 1.5 % 2", "1:10: this operator takes integers"},
    {"mark up(1, 0)", "1:6: the second argument must be positive"},
    {"mark pow(1, 2)", "1:6: unknown function `pow`"},
    {"mark sizeof(3)", "1:13: `sizeof` takes a buffer's name"},
    {"mark (1", "1:8: expected `)`"},
    {"mark 010", "1:6: a leading zero could mean octal"},
    {"mark 12ab", "1:6: malformed number"},
    {"mark $1", "1:6: unexpected character"},
    {"nop // why", "1:5: a comment starts with `;` or `#`"},
    {"ld r1, [r2]", "1:8: an address names a buffer"},
    {BUFFERS "ld r1, s", "4:8: an address goes in brackets"},
    {BUFFERS "ld r1, [s + s]", "4:11: an address names only one buffer"},
    {BUFFERS "vld v0, [h]", "4:9: only streams reach HBM"},
    {BUFFERS "vld v0, [q]", "4:9: an .smem buffer is the sequencer's"},
    {BUFFERS "send [s], [s], 4, 0, 0, 0", "4:6: this end of the stream must be an .hbm buffer"},
    {BUFFERS "get [s], [h], 4, 0, 0", "4:10: this end of the stream must be a local buffer"},
    {".spmem s, 32, shared\nld r1, [s]", "2:8: only streams reach shared SPMEM"},
    {".smem s, 32, shared", "1:7: an .smem buffer cannot be payload, or shared"},
    {".spmem s, 32, guarded, unguarded", "1:8: an .spmem or .smem buffer may be `guarded` or"},
    {"vmov v(60 + 4), 0", "1:6: there is no `v64`"},
    {"print 1, 1", "1:7: expected text in double quotes"},
    {"print \"\\033[2J\", 1", "1:7: a text holds no control characters"},
    {".loc \"k.py\", -1", "1:14: there is no line -1"},
    {BUFFERS "scatter [s], [h], [s], 1, 32, 0",
     "4:9: this end of the stream must be an .hbm buffer, or"},
    {BUFFERS "copy [s], [h], 4, 128", "4:19: a semaphore is a number from 0 to 127"},
    {"loop: jmp lop", "1:11: unknown label `lop`; did you mean `loop`?"},
    {"a: jmp .x\nb:\n.x: nop", "1:8: unknown label `.x`; one with a dot is local"},
    {"jmp 99", "1:5: the program has no instruction with this number"},
    {"a: nop\na: nop", "2:1: `a` is already defined, at t.s:1"},
    {".equ A, 1\n.equ A, 1", "2:6: `A` is already defined, at t.s:1"},
    {".equ LANES, 1", "1:6: `LANES` is already defined from outside"},
    {".reg r1, r2", "1:6: `r1` is built in"},
    {".equ A, r1", "1:9: `.equ` names a constant, not a scalar register"},
    {".reg a, 1", "1:9: `.reg` names a register, not an integer"},
    {".spmem s, -4", "1:11: the number of bytes is negative: -4"},
    {".spmem s, 1.5", "1:11: expected an integer constant, not a float"},
    {".spmem s, 4, external", "1:8: `record` and `external` are for .hbm buffers"},
    {".spmem s, 4, fast", "1:14: expected payload, external"},
    {".spmem s, 4, owner=nobody", "1:20: unknown label `nobody`"},
    {".hbm h, 10, record=4", "1:6: the size is not a whole number of records"},
    {".hbm h, 1 << 60", "1:6: sizes and addresses run from 0 to 2^54 bytes"},
    {".union\n.spmem s, 4", "1:1: `.union` has no `.endunion`"},
    {".or", "1:1: `.or` outside a `.union`"},
    {".assert LANES == 16, \"needs 16 lanes\"", "1:9: needs 16 lanes"},
    {".target WIDTH, 8", "1:9: expected LANES"},
    {"nop\n.if 1", "2:1: `.if` has no `.endif`"},
    {".endm", "1:1: `.endm` has no block to end"},
    {".rept 1\n.endif", "2:1: `.endif` where the `.rept` of line 1 needs its `.endr`"},
    {".if 1\n.else\n.else\n.endif", "3:1: `.else` where the `.else` of line 2"},
    {".if 1\n.else if 2\n.endif", "2:1: `.else` takes nothing after it"},
    {".if r1\n.endif", "1:5: a condition is a constant"},
    {".rept -1\n.endr", "1:7: the count is negative"},
    {".macro m a, a\n.endm", "1:13: `a` is already defined"},
    {".macro m a\n.endm\nm 1, 2", "3:1: macro `m` takes 1 argument, not 2"},
    {".macro m a, b\n.endm\nm 1,", "3:5: expected an argument"},
    {".include \"no/such/file.s\"", "no/such/file.s: No such file"},
    {".include file", "1:10: `.include` takes one file name, in double quotes"},
    {".macro m\nm\n.endm\nm", "2:1: macros, includes and blocks nest too deeply"},
    {".macro m x\nm x + x\n.endm\nm 1", "the line expands to too many tokens"},
    {".rept 1 << 60\n.endr", "1:1: the source expands to too many tokens"},
    {".rept 70000\nnop\n.endr", "2:1: a program has at most 65536 instructions"},
};

START_TEST(mistake_is_named)
{
    g_autofree char *message = message_for(mistakes[_i].source);
    assert_contains(message, mistakes[_i].message);
}
END_TEST

START_TEST(several_are_shown_in_order_with_carets_and_calls)
{
    g_autofree char *message = message_for("jmp nowhere\n"
                                           ".equ A, 1 / 0\n"
                                           "mark A ; follows from the last, so it is silent\n"
                                           ".macro load\n"
                                           "\tmov v0, 1\n"
                                           ".endm\n"
                                           ".rept 3\nload\n.endr\n");
    ck_assert_str_eq(message, "t.s:1:5: unknown label `nowhere`\n"
                              "    jmp nowhere\n"
                              "        ^\n"
                              "t.s:2:11: division by zero\n"
                              "    .equ A, 1 / 0\n"
                              "              ^\n"
                              "t.s:5:6: expected a scalar register, not a vector register; "
                              "the form is `mov rd, s`\n"
                              "    \tmov v0, 1\n"
                              "    \t    ^\n"
                              "  in macro `load`, called at t.s:8");
}
END_TEST

/* `format` may use the count. */
static void assert_repeated_gives(const char *start, const char *format, int times,
                                  const char *expected)
{
    g_autoptr(GString) text = g_string_new(start);
    for (int i = 0; i < times; i++)
        g_string_append_printf(text, format, i);
    g_autofree char *message = message_for(text->str);
    assert_contains(message, expected);
}

START_TEST(limits_are_refused)
{
    assert_repeated_gives("", "bad%d\n", 100, "stopped after 20 mistakes");
    assert_repeated_gives("", ".hbm b%d, 4\n", 256, "256:6: a program has at most 255 buffers");
    assert_repeated_gives("", ".sem s%d\n", 129, "129:6: there are only 128 semaphores");
    assert_repeated_gives("", ".if 1\n", 65, "blocks nest more than 64 deep");
    assert_repeated_gives("mark ", "(", 2000, "the expression nests too deeply");
    assert_repeated_gives("mark ", "-", 2000, "the expression nests too deeply");
    assert_repeated_gives("mark ", "x", 65, "a name has at most 64 characters");
    assert_repeated_gives(";", "x", SC_MAX_LINE_BYTES, "t.s:1: the line is longer than");
}
END_TEST

START_TEST(utf16_is_named)
{
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(sc_assembly_parse("t.s", "\xff\xfen\0o\0p\0", 8, NULL, NULL, &error));
    assert_contains(error->message, "UTF-16");
}
END_TEST

void add_mistake_tests(TCase *tests)
{
    tcase_add_loop_test(tests, mistake_is_named, 0, G_N_ELEMENTS(mistakes));
    tcase_add_test(tests, several_are_shown_in_order_with_carets_and_calls);
    tcase_add_test(tests, limits_are_refused);
    tcase_add_test(tests, utf16_is_named);
}
