/* An instruction over 128 elements stands for a loop over the hardware's vectors, so it must not
 * be faster than such a loop can be. Each inner loop of the shipped kernels is written here twice:
 * as it is shipped, and software-pipelined over vectors of LANES elements. */
#include "tests/support/support.h"

typedef struct {
    const char *name;
    const char *scalars; /* the scalar work of one round, which both forms do */
    const char *long_form;
    const char *step; /* step g of GROUPS, whose instructions work on groups some steps behind */
} Loop;

/* clang-format off */
#define AT(behind) "((g + 8 * GROUPS - " #behind ") % GROUPS)"
#define V(value, behind) "v(8 * " #value " + (g + 64 - " #behind ") % 8)"
#define R(value, behind) "r(8 * " #value " + (g + 64 - " #behind ") % 8)"
#define M(behind) "m((g + 64 - " #behind ") % 8)"
#define IN(buffer, behind) "[" #buffer " + 4 * LANES * " AT(behind) "]"

static const Loop loops[] = {
    {"combine: add a scaled row", "ld r2, [d]\n ld r3, [d + 4]\n add r4, r4, 4",
     "vld v0, [a]\n vfmul v0, v0, r2\n vst.fadd [b + r3], v0",
     "vld " V(0, 0) ", " IN(a, 0) "\n vfmul " V(0, 3) ", " V(0, 3) ", r5\n vst.fadd " IN(b, 6) ", " V(0, 6)},
    {"combine: add a scaled bf16 row", "ld r2, [d]\n ld r3, [d + 4]\n add r4, r4, 4",
     "vld.bf16 v0, [a]\n vfmul v0, v0, r2\n vst.fadd [b + r3], v0",
     ".if g % 2 == 0\n vld " V(1, 0) ", " IN(a, 0) "\n vunpack.bf16 " V(0, 4) ", " V(1, 4) ", 0\n"
     ".else\n vunpack.bf16 " V(0, 4) ", " V(1, 5) ", 1\n .endif\n"
     "vfmul " V(0, 5) ", " V(0, 5) ", r5\n vst.fadd " IN(b, 8) ", " V(0, 8)},
    {"combine: keep this tile's entries", "",
     "vld v0, [a]\n vand v1, v0, 15\n veq m0, v1, 0\n vcompress [b], v0, m0\n mcount r2, m0\n"
     "vld v2, [a + 512]\n vcompress [c], v2, m0\n vld v3, [a + 1024]\n vcompress [d], v3, m0\n add r3, r3, r2",
     "vld " V(0, 0) ", " IN(a, 0) "\n vand " V(1, 1) ", " V(0, 1) ", 15\n veq " M(2) ", " V(1, 2) ", 0\n"
     "mcount " R(2, 3) ", " M(3) "\n vcompress [b + r6], " V(0, 4) ", " M(4) "\n"
     "vld " V(2, 3) ", " IN(a, 3) "\n vcompress [c + r6], " V(2, 4) ", " M(4) "\n shl r7, " R(2, 4) ", 2\n"
     "vld " V(3, 3) ", " IN(a, 3) "\n vcompress [d + r6], " V(3, 4) ", " M(4) "\n add r8, r8, r7"},
    {"reduce: sum a run", "ld r2, [d]\n ld r3, [d + 4]\n ld r4, [d + 8]\n add r7, r7, 4",
     "vld v0, [a]\n vfmul v0, v0, r2\n vand v1, v1, r3\n vfadd v1, v1, v0\n vst [b + r4], v1",
     "vld " V(0, 0) ", " IN(a, 0) "\n vfmul " V(0, 3) ", " V(0, 3) ", r5\n vand v(8 + " AT(5) "), v(8 + " AT(5) "), r5\n"
     "vfadd v(8 + " AT(6) "), v(8 + " AT(6) "), " V(0, 6) "\n vst " IN(b, 9) ", v(8 + " AT(9) ")"},
    {"update: Adagrad", "add r4, r4, 4\n add r7, r7, 4",
     "vld v1, [a]\n vld v2, [b]\n vld v0, [c]\n vfmul v5, v1, v1\n vfadd v2, v2, v5\n vfrsqrt v5, v2\n"
     "vfmul v1, v1, r5\n vfmul v1, v1, v5\n vfsub v0, v0, v1\n vst [b], v2\n vst [c], v0",
     "vld " V(1, 0) ", " IN(a, 0) "\n vfmul " V(3, 1) ", " V(1, 1) ", " V(1, 1) "\n vfrsqrt " V(3, 4) ", " V(2, 4) "\n"
     "vst " IN(b, 4) ", " V(2, 4) "\n vld " V(2, 1) ", " IN(b, 1) "\n vfmul " V(1, 5) ", " V(1, 5) ", r5\n"
     "vfadd " V(2, 3) ", " V(2, 3) ", " V(3, 3) "\n vst " IN(c, 11) ", " V(0, 11) "\n vld " V(0, 8) ", " IN(c, 8) "\n"
     "vfmul " V(4, 7) ", " V(1, 7) ", " V(3, 7) "\n vfsub " V(0, 10) ", " V(0, 10) ", " V(4, 10)},
    {"dedup and merge: a running sum", "",
     "vld v0, [a]\n vscan.add v0, v0\n vst [b], v0",
     "vld " V(0, 0) ", " IN(a, 0) "\n vscan.add " V(1, 2) ", " V(0, 2) "\n"
     ".if " AT(6) " < GROUPS - 1\n vperm " V(2, 6) ", " V(1, 6) ", LANES - 1\n .endif\n"
     "vadd " V(3, 9) ", " V(1, 9) ", v63\n vadd v63, v63, " V(2, 11) "\n vst " IN(b, 10) ", " V(3, 10)},
};
/* clang-format on */

static double cycles_of(const Loop *loop, const char *machine, bool is_long, int rounds)
{
    g_autoptr(GString) source = g_string_new(".equ GROUPS, MAXVL / LANES\n .spmem a, 2048\n .spmem "
                                             "b, 512\n .spmem c, 512\n .spmem d, 512\n");
    g_string_append_printf(source, "setvl r1, %s\n mov r1, %d\n round: sub r1, r1, 1\n",
                           is_long ? "MAXVL" : "LANES", rounds);
    if (is_long) {
        g_string_append_printf(source, "%s\n %s\n", loop->scalars, loop->long_form);
    } else {
        g_auto(GStrv) scalars = g_strsplit(loop->scalars, "\n", -1);
        g_string_append_printf(source, ".rept GROUPS, g\n %s\n", loop->step);
        for (int i = 0; scalars[i] != NULL; i++)
            g_string_append_printf(source, ".if g == %d\n %s\n .endif\n", i + 1, scalars[i]);
        g_string_append(source, ".endr\n");
    }
    g_string_append(source, "blt 0, r1, round\n");
    test_write("loop.s", source->str);
    cJSON *report = test_scsim_json(0, "exec loop.s --machine %s", machine);
    return test_json_number(report, "cycles");
}

static double cycles_per_round(const Loop *loop, const char *machine, bool is_long)
{
    return (cycles_of(loop, machine, is_long, 110) - cycles_of(loop, machine, is_long, 10)) / 100;
}

START_TEST(a_long_vector_is_no_faster_than_a_loop)
{
    const char *machine = _i % 2 == 0 ? "v5p" : "7x";
    const Loop *loop = &loops[_i / 2];
    double as_shipped = cycles_per_round(loop, machine, true);
    double as_a_loop = cycles_per_round(loop, machine, false);
    ck_assert_msg(as_shipped >= as_a_loop, "%s takes %g cycles on %s, but a loop takes %g",
                  loop->name, as_shipped, machine, as_a_loop);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("long-vectors");
    tcase_add_loop_test(test_case(suite, "loops"), a_long_vector_is_no_faster_than_a_loop, 0,
                        2 * G_N_ELEMENTS(loops));
    return suite;
}
