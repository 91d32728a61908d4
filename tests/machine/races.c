/* The race check across tiles, cores and chips: each program races without its cure. */
#include "sim/verify/checks/checks.h"
#include "tests/machine/fixture.h"

/* Core 0's sequencer runs `first` and core 1's `second`. */
#define TWO_CORES(first, second)                                                                   \
    "main: coreid r1\n beq r1, 1, .second\n" first "\n halt\n .second:\n" second "\n halt\n"
#define WRITE "copy [y], [s], 32, 0\n"
#define READ "copy [s], [y + 16], 32, 0\n"

static const struct {
    const char *machine;
    const char *source; /* a line that ends in "; cure" is left out of the racing version */
    const char *message;
} programs[] = {
    {"sparsecores_per_chip=2", TWO_CORES(WRITE "wait 0, 1\n sync ; cure", "sync ; cure\n" READ),
     "race: reads [y + 16] while the copy at test.s:"},
    {"sparsecores_per_chip=2", TWO_CORES(WRITE "wait 0, 1 ; cure\n sync", "sync\n" READ),
     "nothing orders this after that stream of core 0, the sequencer"},
    {"sparsecores_per_chip=2",
     TWO_CORES(READ "wait 0, 1 ; cure\n signal.add 1, 5, 1, -1", "wait 1, 5\n" WRITE),
     "may still be reading it"},
    {"sparsecores_per_chip=2",
     TWO_CORES("signal.add 1, 1, 1, -1\n" WRITE "wait 0, 1\n signal.add 1, 1, 1, -1",
               "wait 1, 1\n wait 1, 1 ; cure\n" READ),
     "[y + 16]"},
    {"sparsecores_per_chip=2", TWO_CORES("stream.add ; cure\n" WRITE, "stream.add\n" WRITE),
     "race: writes [y + 0]"},
    {"chips=2", TWO_CORES("stream.to 1, -1, 3\n" WRITE, "wait 3, 1 ; cure\n" READ), "[y + 16]"},
    {"chips=2",
     TWO_CORES("stream.to 1, -1, 3\n copy [s], [y], 4, 0\n wait 0, 1\n signal.add 4, 1, 1, -1",
               "wait 4, 1\n wait 3, 1 ; cure\n ld r2, [s]"),
     "race: reads [s + 0]"},
    {"",
     "main: task t\n halt\n t: tileid r1\n mul r2, r1, 32\n copy [all + r2], [a], 32, 0\n wait 0, "
     "1\n"
     "barrier ; cure\n copy [a], [all], 32, 0\n halt",
     "[all + 0]"},
    {"", "main: task.one t, 3\n join ; cure\n" READ "halt\n t: copy [y], [a], 32, -1\n halt",
     "[y + 16]"},
    {"",
     "main: task.one t, 3\n join ; cure\n task.one t, 4\n halt\n t: copy [y], [a], 32, -1\n halt",
     "race: writes [y + 0]"},
    {"", "main:\n stream.latch ; cure\n gather [s + 4], [y], [s], 1, 4, 0\n st [s], 1\n halt",
     "race: writes [s + 0]"},
    /* A wait for a later stream does not cover an earlier one on another semaphore. */
    {"",
     "main: copy [s], [y], 4, 0\n copy [s + 4], [y], 4, 1\n wait 1, 1\n ld r1, [s + 4]\n"
     "wait 0, 1 ; cure\n ld r1, [s]\n halt",
     "race: reads [s + 0]"},
    {"",
     "main: stream.signal 4\n copy [s], [y], 4, 0\n stream.signal 8\n copy [s + 4], [y], 8, 0\n"
     "wait 0, 4\n wait 0, 8 ; cure\n ld r1, [s]\n ld r1, [s + 8]\n halt",
     "race: reads [s + 8]"},
    /* What only a program that says that it is race-free is checked for. */
    {"",
     ".race_free\n .hbm own, 64\n main: task.one t, 3\n join ; cure\n copy [s], [own + 16], 4, 0\n"
     "halt\n t: copy [own], [a], 32, -1\n halt",
     "[own + 16]"},
    {"chips=2",
     ".race_free\n .hbm own, 64\n" TWO_CORES(
         "send [own], [s], 32, 1, 0, -1\n wait 0, 1\n sync ; cure",
         "sync ; cure\n copy [s], [own + 8], 4, 0"),
     "[own + 8]"},
    {"",
     ".race_free\n .spmem b, 32\n main: task t\n halt\n t: tileid r1\n st [a + 4], r1\n"
     "barrier ; cure\n get [b], [a], 32, 0, 0\n halt",
     "[a + 4]"},
    {"",
     ".race_free\n .spmem b, 32\n main: task t\n halt\n t: tileid r1\n bne r1, 5, .others\n"
     "put [a], [b], 32, 9, 0\n wait 0, 1\n .others:\n barrier ; cure\n ld r2, [a + 8]\n halt",
     "[a + 8]"},
    {"sparsecores_per_chip=2",
     ".race_free\n" TWO_CORES("stream.fadd\n" WRITE "wait 0, 1\n sync ; cure",
                              "sync ; cure\n stream.fadd\n" WRITE),
     "race: writes [y + 0]"},
};

/* Returns the first race's message, or NULL. */
static char *find_race(int number, bool cured)
{
    g_autoptr(GString) source =
        g_string_new(".hbm y, 64, shared\n .smem s, 32\n .spmem a, 32\n .spmem all, 32, shared\n");
    g_auto(GStrv) lines = g_strsplit(programs[number].source, "\n", -1);
    for (char **line = lines; *line != NULL; line++)
        if (cured || !g_str_has_suffix(*line, "; cure"))
            g_string_append_printf(source, "%s\n", *line);
    Fixture plain = fixture_run(programs[number].machine, NULL, source->str);
    g_autoptr(ScChecker) checker = sc_race_checker_new(&plain.workload->machine, NULL);
    Fixture checked =
        fixture_run(programs[number].machine,
                    &(ScMachineOptions){.observer = sc_checker_observer(checker)}, source->str);
    ck_assert_uint_eq(fixture_cycles(checked), fixture_cycles(plain));
    const GArray *races = sc_checker_races(checker);
    ck_assert_uint_le(races->len, 1);
    char *message = races->len > 0 ? g_strdup(g_array_index(races, ScRace, 0).message) : NULL;
    fixture_free(checked);
    fixture_free(plain);
    return message;
}

START_TEST(a_race_is_reported_once_and_its_cure_is_not)
{
    g_autofree char *racing = find_race(_i, false);
    g_autofree char *cured = find_race(_i, true);
    ck_assert_msg(racing != NULL && strstr(racing, programs[_i].message) != NULL, "found %s",
                  racing);
    ck_assert_pstr_eq(cured, NULL);
}
END_TEST

void add_race_tests(Suite *suite)
{
    tcase_add_loop_test(test_case(suite, "races"), a_race_is_reported_once_and_its_cure_is_not, 0,
                        G_N_ELEMENTS(programs));
}
