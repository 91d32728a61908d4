/* Scripts for the debugger, each with what it must print. */
#include "sim/debug/debugger.h"
#include "tests/kernel/cases.h"

static const char program[] = ".hbm out, 32 * TILES, external\n"
                              ".spmem row, 32\n"
                              ".sem done\n"
                              ".reg me, r2\n"
                              "main:   mov r1, 100\n" /* line 5 */
                              "        task work\n"
                              "        join\n"
                              "        halt\n"
                              "work:   tileid me\n"
                              "        call fill\n" /* line 10 */
                              "        mul r3, me, 32\n"
                              "        copy [out + r3], [row], 32, done\n"
                              "        wait done, 1\n"
                              "        halt\n"
                              "\n" /* line 15 */
                              "fill:   viota v0, r1\n"
                              "        vadd v0, v0, me\n"
                              "        vlt m2, v0, 105\n"
                              "        vst [row], v0\n"
                              "        ret\n";

static TestRun debug(const char *source, const char *script)
{
    test_write("p.s", source);
    test_write("script", script);
    return test_scsim("debug p.s < script");
}

static const struct {
    const char *script, *output;
} sessions[] = {
    {"", "in main\n  p.s:5: main:   mov r1, 100\n"},
    {"step\nprint r1 hex", "p.s:6: task work\n(scsim) print r1 hex\nr1 = 0x64\n"},
    {"break fill tile 3\ncontinue\nstep 3\nregs",
     "r2 (me) = 3\nr63 = 6\nvl = 8\nv0 = 103 104 105 106 107 108 109 110\nm2 = 11000000\n"},
    {"b 15 core 0 tile 1\nc", "in fill\n  p.s:16:"},
    {"b p.s:10 tile 2\r\nc\r\nnext\r\np [row + 8] 2\r\n",
     "p.s:11: mul r3, me, 32\n(scsim) p [row + 8] 2\n[row + 8] = 104 105\n"},
    {"tile 7 # still idle\nstep 2\np me", "r2 (me) = 7\n"},
    {"b work\nc\nc\nc\nbreakpoints", "1: break work; hits: 3\n"},
    {"b work\nc\ndelete 1\nc\np out+480 1", "[out + 480] = 115\n"},
    {"b 13 tile 4\nc\nstreams",
     "p.s:12: copy of 32 B from [row + 0] to [out + 128]; signals done\n"},
    {"tile 5\nwatch row+4 1\nc",
     "  [row + 4]: 0 -> 106\n  by core 0, tile 5, at p.s:19: vst [row], v0\n"},
    {"watch out + 64 1\nc", "  [out + 64]: 0 -> 102\n  by core 0, tile 2, at p.s:12:"},
    {"tile 6\nwatch r3\nc", "  r3 = 192\n  by core 0, tile 6, at p.s:11:"},
    {"b 13 tile 0\nc\nsequencer\nunits", "* core 0, sequencer"},
    {"b 19\nc\nlist", "=>   13  vst [row], v0"},
    {"buffers", "512 B in HBM\n"},
};

START_TEST(script_prints)
{
    TestRun run = debug(program, sessions[_i].script);
    assert_exit(run, 0, "");
    assert_contains(run.out, sessions[_i].output);
}
END_TEST

static const struct {
    const char *script, *message;
} wrong[] = {
    {"break wrok", "no label 'wrok'; the nearest is 'work'"},
    {"break 99", "no instruction at line 99"},
    {"tile 16", "a tile is a number from 0 to 15"},
    {"print v0", "the sequencer has scalar registers only"},
    {"print row+32", "row has only 32 B"},
    {"print rwo", "the nearest buffer is row"},
    {"\nstpe", "line 2 of the script was not carried out"},
    {"c\nstep", "the machine cannot go on"},
};

START_TEST(a_wrong_command_fails_the_script)
{
    assert_exit(debug(program, wrong[_i].script), 2, wrong[_i].message);
}
END_TEST

START_TEST(a_fault_can_be_looked_into)
{
    TestRun run = debug("tileid r1\nsub r2, r1, 11\ndiv r3, 1, r2", "continue\nprint r1");
    assert_exit(run, 5, "tile 11");
    assert_contains(run.out, "r1 = 11\n");
}
END_TEST

START_TEST(debugging_changes_no_cycle)
{
    TestRun run = debug(program, "b fill\nc\nstep 4\ndelete\nc");
    double cycles = test_json_number(test_scsim_json(0, "exec p.s"), "cycles");
    g_autofree char *end =
        g_strdup_printf("ended, at cycle %d,%03d", (int)cycles / 1000, (int)cycles % 1000);
    assert_contains(run.out, end);
}
END_TEST

START_TEST(an_embedding_workload_stops_in_a_later_launch)
{
    test_write("script", "break adagrad.s:1 core 1\ncontinue\ndelete\nlaunch\ncontinue");
    TestRun run =
        test_scsim("debug '%s' --set steps=2 < script", test_source_path("workloads/shop.yaml"));
    assert_exit(run, 0, "");
    assert_contains(run.out, "kept for later ones");
    assert_contains(run.out, "breakpoint 1, adagrad.s:1 core 1\ncore 1, tile");
    assert_contains(run.out, "the run has ended");
}
END_TEST

START_TEST(the_docs_list_the_commands)
{
    g_autofree char *help = sc_debugger_help();
    assert_contains(test_read(test_source_path("docs/programs.md")), help);
}
END_TEST

void add_debugger_tests(TCase *tests)
{
    tcase_add_loop_test(tests, script_prints, 0, G_N_ELEMENTS(sessions));
    tcase_add_loop_test(tests, a_wrong_command_fails_the_script, 0, G_N_ELEMENTS(wrong));
    tcase_add_test(tests, a_fault_can_be_looked_into);
    tcase_add_test(tests, debugging_changes_no_cycle);
    tcase_add_test(tests, an_embedding_workload_stops_in_a_later_launch);
    tcase_add_test(tests, the_docs_list_the_commands);
}
