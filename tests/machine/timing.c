/* The cycles that each instruction adds to a task, worked out by hand from the figures in
 * fixture.c: latencies of 1 (scalar), 3 (multiply), 12 (divide), 4 (load), 2 (vector), 5 (float), 9
 * (transcendental), 7 (cross-lane) and 2 (branch). A task's halt waits for its loads and stores. */
#include "tests/machine/fixture.h"

typedef struct {
    const char *mnemonics; /* each takes the place of @ in turn */
    const char *code;
    uint64_t cycles;
} Case;

#define R2 "\n mov r3, r2"
#define V2 "\n vst [out], v2"     /* one more cycle */
#define M1 "\n vst [out], v0, m1" /* likewise */
#define LONG "setvl r1, MAXVL\n"  /* a cycle, then 16 issues each */
#define WAIT "\n wait 0, 1"

/* clang-format off */
static const Case cases[] = {
    {"nop", "@\n @\n @", 3},
    {"nop", LONG "vst [out], v0\n @", 1 + 16 + 1},
    {"halt", "@\n nop", 0},
    {"jmp call", "@ .on\n .on:", 2},
    {"ret", "call .f\n halt\n .f: @", 2 + 2},
    {"beq bge bgeu", "@ r1, 8, .on\n .on:", 2}, {"bne blt bltu", "@ r1, 9, .on\n .on:", 2},
    {"beq bge bgeu", "@ r1, 9, .on\n .on:", 1}, {"bne blt bltu", "@ r1, 8, .on\n .on:", 1}, /* not taken */
    {"mov", "@ r2, 1" R2 "\n @ r4, r3", 2},
    {"mov", "@ r2, 1\n @ r3, 1\n @ r4, 1\n @ r5, 1", 2}, /* two scalar slots */
    {"add sub and or xor shl shr min max add.w sub.w shl.w shru.w shru sext minu maxu seq sne slt sle sltu sleu fminimum fmaximum feq flt fle", "@ r2, r1, 1" R2, 1},
    {"abs clz.w popcount.w", "@ r2, r1" R2, 1}, {"sel", "@ r2, r1, 1, 2" R2, 1},
    {"fadd fsub fmul", "@ r2, r1, 1" R2, 5}, {"ffloor fround itof ftoi ftou", "@ r2, r1" R2, 5},
    {"fsqrt fexp flog ftanh", "@ r2, r1" R2, 12},
    {"print", "div r2, 8, 2\n @ \"\", r2", 0}, {"vprint", "vitof v2, v0\n @ \"\", v2", 0},
    {"scope", "@ \"a\"", 0}, {"endscope", "scope \"a\"\n vitof v2, v0\n @", 0},
    {"check.range check.range.warn", "div r2, 8, 2\n @ \"\", r2, 4", 0},
    {"vcheck.range vcheck.range.warn", "vmov v2, 1\n @ \"\", v2, 4", 0},
    {"mul mul.w", "@ r2, r1, 1" R2, 3},
    {"div rem divu.w remu.w fdiv", "@ r2, r1, 1" R2, 12},
    {"ld ld.64", "@ r2, [in]" R2, 4},
    {"st st.64", "@ [out], 1\n @ [out], 1", 1},
    {"tileid coreid", "@ r2" R2, 1},
    {"setvl", "@ r2, 8", 1},
    {"vld", "@ v2, [in]" V2, 4 + 1},
    {"vld", LONG "@ v2, [in]\n @ v3, [in]", 1 + 32},
    {"vld.bf16 vld.f16", LONG "@ v2, [in]", 1 + 8},
    {"vld.i8", LONG "@ v2, [in]", 1 + 4},
    {"vld.bf16 vld.f16", LONG "@ v2, [in]" V2, 1 + 4 + 2 + 16}, /* an ALU unpacks them */
    {"vld.i8", LONG "@ v2, [in]" V2, 1 + 4 + 2 + 5 + 16},
    {"vst", LONG "@ [out], v1", 1 + 16},
    {"vst.add", LONG "@ [out], v1", 1 + 15 + 2}, {"vst.fadd", LONG "@ [out], v1", 1 + 15 + 5},
    {"vst.bf16 vst.f16", LONG "@ [out], v1", 1 + 5 + 8}, /* an ALU packs them */
    {"vmov viota", "@ v2, 1" V2, 2 + 1},
    {"vadd vsub vand vor vxor vshl vshr vmin vmax vfmin vfmax vpack.i16 vsra vminu vmaxu vfminimum vfmaximum vmin.bf16 vmax.bf16 vadd.i16 vsub.i16 vpack.i8 vpack.i4", "@ v2, v0, v0" V2, 2 + 1},
    {"vabs vclz vpopcount vfabs vfneg", "@ v2, v0" V2, 2 + 1}, {"vsel", "@ v2, m0, v0, 1" V2, 2 + 1},
    {"vfma", "@ v2, v1, v1, v1" V2, 5 + 1},
    {"vunpack.bf16 vunpack.i16 vunpack.f16 vunpack.u16 vunpack.i8 vunpack.u8 vunpack.i4 vunpack.u4", "@ v2, v0, 1" V2, 2 + 1},
    {"vmul vfadd vfsub vfmul vpack.bf16 vmulhu vadd.bf16 vsub.bf16 vmul.bf16 vmul.i16 vpack.f16", "@ v2, v1, v1" V2, 5 + 1},
    {"vffloor vitof vftoi vfceil vftrunc vfround vutof vftou", "@ v2, v1" V2, 5 + 1},
    {"vrem vfdiv vfrem vfpow vdiv vdivu vrems vdiv.bf16", "@ v2, v1, v1" V2, 9 + 1 + 1},
    {"vfsqrt vfrsqrt vfexp vflog vftanh", LONG "@ v2, v1" V2, 1 + 9 + 32},
    {"vfadd", LONG "vld v2, [in]\n @ v2, v2, v2" V2, 1 + 4 + 5 + 16}, /* chained */
    {"vadd", LONG "@ v4, v0, 1\n @ v5, v0, 1\n @ v2, v0, 1" V2, 1 + 2 + 16}, /* three slots */
    {"vadd", LONG "@ v4, v0, 1\n @ v5, v0, 1\n @ v6, v0, 1\n @ v2, v0, 1" V2, 1 + 16 + 2 + 16},
    {"vld", LONG "@ v2, [in]\n jmp .on\n .on: @ v3, [in]", 1 + 32}, /* a branch hides behind it */
    {"veq vne vlt vltu vflt vle vgt vge vleu vgtu vgeu vfeq vfne vfle vfgt vfge", "@ m1, v0, 1" M1, 2 + 1},
    {"mset", "@ m1, 3" M1, 2 + 1},
    {"mand mor mxor", "@ m1, m0, m0" M1, 2 + 1},
    {"mnot", "@ m1, m0" M1, 2 + 1},
    {"mcount mfirst", LONG "@ r2, m0" R2, 1 + 5 + 15 + 1}, /* and a scalar add for each group */
    {"vget", LONG "@ r2, v0, 0" R2, 1 + 5},
    {"vrev", LONG "@ v4, v0\n @ v2, v0" V2, 1 + 16 + 7 + 16},
    {"vperm", "@ v2, v0, 1" V2, 7 + 1}, {"vcompress.reg vexpand.reg", "@ v2, v0, m0" V2, 7 + 1},
    {"vscan.add vscan.max vscan.fadd", "@ v2, v0" V2, 7 + 1},
    /* Each further group takes the cross-lane slot twice, and waits for the total of the last. */
    {"vscan.add vscan.max vscan.min vscan.minu vscan.maxu", LONG "@ v2, v0" V2, 1 + 15 * 2 + 7 + 7 + 2 + 1},
    {"vscan.fadd vscan.fmax vscan.fmin", LONG "@ v2, v0" V2, 1 + 15 * 5 + 7 + 7 + 5 + 1},
    {"vdupcount", "@ v2, m1, v0" V2, 7 + 1},
    {"vsort vsort.down vsort.u vsort.u.down vsort.f vsort.f.down", "@ v2, v3, v0, v0" V2, 7 + 1},
    {"vcompress", "@ [out], v0, m0", 1}, {"vcompress.add", "@ [out], v0, m0", 2}, {"vcompress.fadd", "@ [out], v1, m0", 5},
    {"vcompress", LONG "@ [out], v0, m0", 1 + 5 + 1 + 16}, /* a group's place needs a count and an add */
    {"vexpand", "@ v2, [in], m0" V2, 4 + 1},
    {"vldx", "viota v3, 0\n @ v2, [in], v3" V2, 2 + 4 + 1},
    {"vldx", "@ v2, [in], v3" V2, 7 + 4 + 1}, /* eight lanes on one bank */
    {"vstx", "@ [out + 64], v0, v1", 1 + 1}, /* two on one */
    {"vstx.add", "@ [out + 64], v0, v1", 2 + 2}, {"vstx.fadd", "@ [out + 64], v0, v1", 5 + 5}, /* one add after the other */
    /* The port takes 4 cycles to set up and 32 B a cycle; another tile is 40 away, and back. Its
     * times are rounded up, to the next cycle. */
    {"get put", "@ [out], [in], 320, 1, 0" WAIT, 1 + 4 + 10 + 40 + 1},
    {"gather.shared", "@ [out], [in], [in], 10, 32, 0" WAIT, 1 + 4 + 10 + 40 + 1},
    {"copy", "@ [far], [in], 0, 0" WAIT, 1 + 4},
    {"signal", "@ 0, 0" WAIT, 1 + 20},
    {"wait", "@ 0, 0", 1},
    {"fetchadd", "@ r2, [out], 1, 1", 1 + 40},
};

/* Each rule of cause and effect, beside the nearest case in which it does not apply. */
#define THEN_LOAD(bytes) "\n ld r2, [out + " #bytes "]" R2 /* 4 cycles from when it issues */
static const struct {
    const char *code;
    uint64_t cycles;
} dependences[] = {
    /* A masked write waits for its destination, and no write overtakes an earlier one. */
    {"vfdiv v2, v1, 3\n vmov v2, 1, m0" V2, 10 + 2 + 1}, {"vfdiv v3, v1, 3\n vmov v2, 1, m0" V2, 2 + 1},
    {"vfdiv v2, v1, 3\n vexpand v2, [in], m0" V2, 10 + 4 + 1},
    {"vfdiv v2, v1, 3\n vmov v2, 1" V2, 10 + 1}, {"div r2, 8, 2\n mov r2, 4" R2, 12},
    /* A load waits for the cycle after its own word is stored. */
    {"st [out], 1" THEN_LOAD(0), 1 + 4}, {"st [out], 1" THEN_LOAD(4), 4},
    {"vst [out], 1" THEN_LOAD(28), 1 + 4}, {"vst [out], 1" THEN_LOAD(32), 4},
    {LONG "vst [out], 1" THEN_LOAD(508), 1 + 16 + 4}, {LONG "vst [out], 1" THEN_LOAD(476), 1 + 15 + 4},
    {LONG "vst [out], 1" THEN_LOAD(512), 1 + 16},
    {LONG "vst [out], 1\n vld v2, [out]", 1 + 1 + 16}, {LONG "vst [out], 1\n vld v2, [out + 4]", 1 + 2 + 16},
    {"vstx [out + 64], v0, 1" THEN_LOAD(84), 1 + 1 + 4}, {"vstx [out + 64], v0, 1" THEN_LOAD(88), 1 + 4},
    {".union\n .spmem x, 32\n .or\n .spmem y, 32\n .endunion\n st [x], 1\n ld r2, [y]" R2, 1 + 4},
    /* An addition to memory takes the adder's latency. */
    {"vst.fadd [out], v1\n vst.fadd [out + 28], v1", 5 + 5}, {"vst.fadd [out], v1\n vst.fadd [out + 32], v1", 1 + 5},
    {"vst.fadd [out], v1\n jmp .on\n .on: vst.fadd [out], v1", 5 + 5},
    {".rept 200\n vst.fadd [out], v1\n .endr", 1000},
    /* A stream or sync instruction waits for all results. */
    {"vfdiv v2, v1, 3\n wait 0, 0", 10 + 1},
};

/* Streams of 2,048 B to or from HBM: the port's 4 + 64, the round trip's 500, and HBM's own time. */
static const char *const hbm_streams[] = {
    "copy [out], [far], 2048, 0", "copy [far], [out], 2048, 0",
    "copy.strided [out], [far], 4, 512, 8192, 0", "send [far], [out], 2048, 0, 0, -1",
    "gather [out], [far], [in], 4, 512, 0", "gather.fadd [out], [far], [in], 4, 512, 0",
    "scatter [far], [out], [in], 4, 512, 0", "scatter.fadd [far], [out], [in], 4, 512, 0",
};

/* Whole programs, from the launch. A task takes 32 cycles to arrive, a barrier 20, a sync 500. */
static const Case programs[] = {
    {"mark", "main: @ 1\n halt", 2},
    {"task", "main: @ t\n halt\n t: halt", 1 + 32 + 1},
    {"task.one", "main: @ t, 0\n @ t, 0\n halt\n t: halt", 1 + 2 * (32 + 1)},
    {"join", "main: task t\n @\n halt\n t: halt", 1 + 32 + 1 + 1},
    {"barrier", "main: task t\n halt\n t: @\n halt", 1 + 32 + 1 + 20 + 1},
    {"sync", "main: @\n halt", 1 + 500 + 1},
};
/* clang-format on */

static char *with_mnemonic(const char *code, const char *mnemonic)
{
    GString *text = g_string_new(code);
    g_string_replace(text, "@", mnemonic, 0);
    return g_string_free(text, FALSE);
}

static uint64_t added_cycles(const char *settings, const char *code)
{
    Fixture without = fixture_run_on_tile(settings, "");
    Fixture with = fixture_run_on_tile(settings, code);
    uint64_t cycles = fixture_cycles(with) - fixture_cycles(without);
    fixture_free(with);
    fixture_free(without);
    return cycles;
}

START_TEST(each_instruction_takes_its_time)
{
    g_auto(GStrv) mnemonics = g_strsplit(cases[_i].mnemonics, " ", -1);
    for (char **mnemonic = mnemonics; *mnemonic != NULL; mnemonic++) {
        g_autofree char *code = with_mnemonic(cases[_i].code, *mnemonic);
        uint64_t cycles = added_cycles("", code);
        ck_assert_msg(cycles == cases[_i].cycles, "%s\ntakes %d cycles, not %d", code, (int)cycles,
                      (int)cases[_i].cycles);
    }
}
END_TEST

START_TEST(an_instruction_waits_for_its_causes_and_no_longer)
{
    ck_assert_uint_eq(added_cycles("", dependences[_i].code), dependences[_i].cycles);
}
END_TEST

START_TEST(consecutive_words_meet_the_banks)
{
    ck_assert_uint_eq(added_cycles("tile.spmem_banks=8", "vld v2, [in]"), 1);
    ck_assert_uint_eq(added_cycles("tile.spmem_banks=4", "vld v2, [in]"), 2);
    ck_assert_uint_eq(added_cycles("tile.spmem_banks=1", LONG "vst [out], v0"), 1 + 128);
}
END_TEST

/* More stores are under way than the queue first holds. */
START_TEST(a_load_waits_for_the_oldest_of_many_stores)
{
    const char *stores = ".rept 200, i\n vst.fadd [out + 32 * i], v0\n .endr\n ld r2, [out]\n "
                         ".rept 300\n add r2, r2, 1\n .endr";
    ck_assert_uint_eq(added_cycles("tile.latency.vector_float=1000", stores) -
                          added_cycles("tile.latency.vector_float=999", stores),
                      1);
    ck_assert_uint_gt(added_cycles("tile.latency.vector_float=1000", stores), 1000 + 300);
}
END_TEST

START_TEST(waiting_for_an_operand_is_charged_to_the_line_that_waits)
{
    Fixture fixture = fixture_run("tiles=1", &(ScMachineOptions){.profile = true},
                                  "div r1, 8, 2\n add r1, r1, 1\n halt");
    const uint64_t *causes = sc_machine_tile_cycles(fixture.machine, 0, 0);
    ck_assert_uint_eq(causes[SC_CAUSE_BUSY], 2);
    ck_assert_uint_eq(causes[SC_CAUSE_OPERAND], 11);
    g_autofree ScLineProfile *lines = sc_machine_profile(fixture.machine, fixture.program);
    ck_assert_uint_eq(lines[1].cycles[SC_CAUSE_OPERAND], 11);
    fixture_free(fixture);
}
END_TEST

START_TEST(a_stream_takes_the_port_and_one_round_trip)
{
    g_autofree char *code = g_strconcat(hbm_streams[_i], WAIT, NULL);
    uint64_t cycles = added_cycles("", code);
    ck_assert_uint_ge(cycles, 4 + 64 + 500);
    ck_assert_uint_le(cycles, 4 + 64 + 500 + 450); /* a refresh may be in the way */
    ck_assert_uint_eq(added_cycles("stream.hbm_latency_ns=700", code), cycles + 200);
}
END_TEST

START_TEST(the_sequencers_instructions_take_their_time)
{
    g_autofree char *source = with_mnemonic(programs[_i].code, programs[_i].mnemonics);
    ck_assert_uint_eq(fixture_cycles(fixture_run("", NULL, source)), programs[_i].cycles);
}
END_TEST

START_TEST(sixteen_lanes_halve_the_issues)
{
    ck_assert_uint_eq(added_cycles("lanes=16", LONG "vst [out], v0"), 1 + 8);
}
END_TEST

START_TEST(no_instruction_is_left_out)
{
    g_autoptr(GString) all = g_string_new("trap "); /* which ends the run */
    g_string_append(
        all, "stream.latch gather.add scatter.add stream.rows stream.strides stream.to stream.skip "
             "stream.signal stream.add stream.fadd stream.add.i16 stream.fadd.bf16 "
             "signal.add barrier.of semread "); /* which have their own tests */
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_string_append_printf(all, "%s ", cases[i].mnemonics);
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++)
        g_string_append_printf(all, "%s ", programs[i].mnemonics);
    for (size_t i = 0; i < G_N_ELEMENTS(hbm_streams); i++)
        g_string_append_printf(all, "%s ", hbm_streams[i]);
    fixture_assert_uses_every_instruction(all->str);
}
END_TEST

/* Counted lane by lane, for any lanes, banks, length and mask. */
START_TEST(bank_conflicts_are_those_of_the_busiest_bank)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    int lanes = 4 << _i % 4, banks = 1 << g_rand_int_range(random, 0, 7);
    int length = g_rand_int_range(random, 1, SC_MAX_VECTOR_LENGTH + 1);
    bool masked = g_rand_boolean(random);
    g_autoptr(GString) code =
        g_string_new(".spmem ids, 512\n main: task.one tile, 0\n halt\n tile:");
    uint64_t expected = 0;
    for (int first = 0; first < length; first += lanes) {
        int uses[64] = {0}, most = 1;
        for (int i = first; i < MIN(first + lanes, length); i++) {
            int index = g_rand_int_range(random, masked ? -40 : 0, 128);
            g_string_append_printf(code, "st [ids + %d], %d\n", 4 * i, index);
            if (index >= 0 && ++uses[index % banks] > most)
                most++;
        }
        expected += (uint64_t)most - 1;
        expected += (uint64_t)((MIN(lanes, length - first) - 1) / banks); /* of the plain load */
    }
    g_string_append_printf(
        code, "setvl r1, %d\n vld v0, [ids]\n vltu m0, v0, 128\n vldx v1, [ids], v0%s\n halt\n",
        length, masked ? ", m0" : "");
    g_autofree char *settings = g_strdup_printf("lanes=%d tile.spmem_banks=%d", lanes, banks);
    Fixture fixture = fixture_run(settings, NULL, code->str);
    assert_no_error(fixture.error);
    ck_assert_uint_eq(sc_machine_tile_cycles(fixture.machine, 0, 0)[SC_CAUSE_BANK_CONFLICT],
                      expected);
    fixture_free(fixture);
}
END_TEST

void add_timing_tests(Suite *suite)
{
    TCase *timing = test_case(suite, "timing");
    tcase_add_loop_test(timing, each_instruction_takes_its_time, 0, G_N_ELEMENTS(cases));
    tcase_add_loop_test(timing, a_stream_takes_the_port_and_one_round_trip, 0,
                        G_N_ELEMENTS(hbm_streams));
    tcase_add_loop_test(timing, the_sequencers_instructions_take_their_time, 0,
                        G_N_ELEMENTS(programs));
    tcase_add_loop_test(timing, bank_conflicts_are_those_of_the_busiest_bank, 0, 32);
    tcase_add_loop_test(timing, an_instruction_waits_for_its_causes_and_no_longer, 0,
                        G_N_ELEMENTS(dependences));
    tcase_add_test(timing, consecutive_words_meet_the_banks);
    tcase_add_test(timing, a_load_waits_for_the_oldest_of_many_stores);
    tcase_add_test(timing, waiting_for_an_operand_is_charged_to_the_line_that_waits);
    tcase_add_test(timing, sixteen_lanes_halve_the_issues);
    tcase_add_test(timing, no_instruction_is_left_out);
}
