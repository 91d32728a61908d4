#include "isa/manual.h"
#include "isa/operands.h"
#include "tests/isa/cases.h"

ScProgram *assemble(const char *text)
{
    g_autoptr(GError) error = NULL;
    const ScConstant lanes = sc_integer_constant("LANES", 8);
    ScProgram *program = sc_assemble_text("test.s", text, &lanes, 1, &error);
    assert_no_error(error);
    return program;
}

START_TEST(records_are_well_formed)
{
    g_autoptr(GHashTable) mnemonics = g_hash_table_new(g_str_hash, g_str_equal);
    for (ScOpcode opcode = 0; opcode < SC_OP_COUNT; opcode++) {
        const ScOpInfo *info = sc_op_info(opcode);
        int count = sc_operand_count(opcode);
        ck_assert_msg(g_hash_table_add(mnemonics, (void *)info->mnemonic), "%s", info->mnemonic);
        ck_assert_int_le(count, SC_MAX_OPERANDS);
        ck_assert_int_eq(strspn(info->operands, "dsgVvxfMmaAUhHlt"), count);
        ck_assert_int_eq(strspn(info->types, "-fbs128"), count);
        ck_assert_int_eq(strlen(info->types), count);
        for (int i = 0; i < count; i++)
            ck_assert(!sc_is_float(info->operands[i]) || strchr("fb", info->types[i]) != NULL);
        ck_assert_int_eq(strlen(info->operands), count + sc_takes_mask(opcode));
        for (const char *c = strchr(info->summary, '$'); c != NULL; c = strchr(c + 1, '$'))
            ck_assert_msg(c[1] - '0' < count, "%s has no operand $%c", info->mnemonic, c[1]);
    }
}
END_TEST

START_TEST(manual_is_current)
{
    g_autofree char *manual = sc_instruction_manual();
    ck_assert_msg(g_strcmp0(manual, test_read(test_source_path("docs/instructions.md"))) == 0,
                  "run: scsim asm --instructions > docs/instructions.md");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("isa");
    TCase *table = test_case(suite, "table");
    tcase_add_test(table, records_are_well_formed);
    tcase_add_test(table, manual_is_current);
    add_assembler_tests(test_case(suite, "assembler"));
    add_declaration_tests(test_case(suite, "declarations"));
    add_mistake_tests(test_case(suite, "mistakes"));
    add_tile_code_tests(test_case(suite, "tile_code"));
    return suite;
}
