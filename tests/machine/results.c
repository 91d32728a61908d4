/* What each instruction computes, worked out by hand from the manual. */
#include <string.h>

#include "isa/floats.h"
#include "sim/machine/core/debug.h"
#include "tests/machine/fixture.h"

/* `expected` are the first words of `out`; one with a point or a letter is an f32. */
typedef struct {
    const char *code, *expected;
} Case;

#define R2 "\n st [out], r2"
#define V2 "\n vst [out], v2"
#define M1 "\n vmov v2, 1, m1" V2
#define WAIT "\n wait 0, 1\n"
#define IN_FAR "copy [far], [in], 512, 0" WAIT
#define INDICES "vst [out + 512], v0\n"
#define BACK WAIT "copy [out], [far], 64, 0" WAIT
#define WIDE "\n st.64 [out], r2"
#define HALVES "vfdiv v2, v1, 2\n"
#define PAIRS "vmov v2, 0xc0203f80\n vmov v3, 0x40004040\n"
#define FIELDS "vmov v2, 0x12345678\n vmov v3, 0x9abcdef0\n"
#define TESTS(compare)                                                                             \
    compare " r2, 1, 2" R2 "\n" compare " r2, 2, 2\n st [out + 4], r2\n" compare                   \
            " r2, 3, 2\n st [out + 8], r2\n" compare " r2, -1, 2\n st [out + 12], r2"
#define SKIPS(branch) "mov r2, 1\n " branch " .over\n mov r2, 0\n .over:" R2

/* clang-format off */
static const Case cases[] = {
    {"mov r2, 7\n nop" R2, "7"},
    {"st [out], 1\n halt\n st [out], 2", "1"},
    {SKIPS("jmp"), "1"},
    {"call .f\n add r2, r2, 1" R2 "\n halt\n .f: mov r2, 5\n ret", "6"},
    {SKIPS("beq r1, 8,"), "1"}, {SKIPS("beq r1, 9,"), "0"},
    {SKIPS("bne r1, 8,"), "0"}, {SKIPS("bne r1, 9,"), "1"},
    {SKIPS("blt -1, r1,"), "1"}, {SKIPS("blt r1, 8,"), "0"},
    {SKIPS("bge r1, 8,"), "1"}, {SKIPS("bge -1, r1,"), "0"},
    {"mov r2, r1 - 10" R2, "-2"},
    {"mov r0, 5\n mov r2, r0" R2, "0"},
    {"add r2, r1, r1 + 1" R2, "17"},
    {"sub r2, 3, r1" R2, "-5"},
    {"mul r2, r1, 1 << 40\n shr r2, r2, 41" R2, "4"},
    {"div r2, -17, r1" R2, "-2"},
    {"shl r3, 1, 63\n div r2, r3, -1\n shr r2, r2, 62" R2, "-2"},
    {"rem r2, -17, r1" R2, "-1"},
    {"and r2, 12, 10" R2, "8"}, {"or r2, 12, 10" R2, "14"}, {"xor r2, 12, 10" R2, "6"},
    {"shl r2, r1, 66" R2, "32"}, {"shr r2, -16, 2" R2, "-4"},
    {"min r2, r1, -3" R2, "-3"}, {"max r2, r1, -3" R2, "8"},
    {"ld r2, [digits + r1 + 12]\n shr r2, r2, 32" R2, "-1"},
    {"tileid r2\n coreid r3\n add r2, r2, r3 + 4" R2, "4"},
    {"setvl r2, 1000" R2 "\n setvl r2, -4\n st [out + 4], r2", "128 0"},
    {"setvl r2, 3\n vst [out], 9", "9 9 9 0"},
    {"vld v2, [in + 8]" V2, "2 3 4 5 6 7 8 9"},
    {"vld v2, [in + 8], m0" V2, "0 3 0 5 0 7 0 9"},
    {"vst [out], v0, m0", "0 -1 0 1 0 -9 0 3"},
    {"st [in], 0xc0203f80\n vld.bf16 v2, [in]" V2, "1.0 -2.5"},
    {"st [in], 0xc1003c00\n vld.f16 v2, [in]" V2, "1.0 -2.5"},
    {"st [in], 0x7f80ff02\n vld.i8 v2, [in]" V2, "2.0 -1.0 -128.0 127.0"},
    {"vst.bf16 [out], v1", "0xbf804040 0x3f804080"},
    {"vst.f16 [out], v1", "0xbc004200 0x3c004400"},
    {"vst [out], 0.5\n vst.fadd [out], v1\n vst.fadd [out], v1, m0", "3.5 -1.5 4.5 2.5"},
    {"vmov v2, 7\n vmov v2, v0, m0" V2, "7 -1 7 1"},
    {"viota v2, -2" V2, "-2 -1 0 1"},
    {"vadd v2, v0, v0" V2, "6 -2 8 2"}, {"vadd v2, v0, r1, m0" V2, "0 7 0 9"},
    {"vsub v2, v0, 4" V2, "-1 -5 0 -3"}, {"vmul v2, v0, 0x80000001" V2, "0x80000003 0x7fffffff 4"},
    {"vrem v2, v0, 4" V2, "3 3 0 1"}, {"vrem v2, v0, 0" V2, "3 -1"},
    {"vand v2, v0, 6" V2, "2 6 4 0"}, {"vor v2, v0, 6" V2, "7 -1 6 7"}, {"vxor v2, v0, 6" V2, "5 -7 2 7"},
    {"vshl v2, v0, 33" V2, "6 -2 8"}, {"vshr v2, v0, 1" V2, "1 0x7fffffff 2"},
    {"vmin v2, v0, 2" V2, "2 -1 2 1"}, {"vmax v2, v0, 2" V2, "3 2 4 2"},
    {"vfadd v2, v1, 1" V2, "4.0 0.0 5.0"}, {"vfsub v2, v1, 0.5" V2, "2.5 -1.5"},
    {"vfmul v2, v1, v1" V2, "9.0 1.0 16.0"}, {"vfdiv v2, v1, 8" V2, "0.375 -0.125"},
    {"vfmin v2, v1, 2" V2, "2.0 -1.0"}, {"vfmax v2, v1, 2" V2, "3.0 2.0"},
    {"vfrem v2, v1, 2.5" V2, "0.5 -1.0 1.5 1.0 0.0 -1.5"},
    {"vfpow v2, v1, 3" V2, "27.0 -1.0 64.0"},
    {"vfmul v2, v1, v1\n vfsqrt v2, v2" V2, "3.0 1.0 4.0"},
    {"vmov v2, 16.0\n vfrsqrt v2, v2" V2, "0.25"},
    {"vfdiv v2, v1, 2\n vffloor v2, v2" V2, "1.0 -1.0 2.0 0.0"},
    {"vitof v2, v0" V2, "3.0 -1.0"},
    {"vfmul v2, v1, 0.9\n vftoi v2, v2" V2, "2 0 3"},
    {"vfmul v2, v1, 1e20\n vftoi v2, v2" V2, "0x7fffffff 0x80000000"},
    {"vmov v3, 2.0\n vpack.bf16 v2, v1, v3" V2, "0x40004040 0x4000bf80"},
    {"vmov v3, 2\n vpack.i16 v2, v0, v3" V2, "0x20003 0x2ffff"},
    {"vmov v3, 0xc0203f80\n vunpack.bf16 v2, v3, 0\n vunpack.bf16 v2, v3, 1, m0" V2, "1.0 -2.5"},
    {"vmov v3, 0xfffe0003\n vunpack.i16 v2, v3, 0\n vunpack.i16 v2, v3, 1, m0" V2, "3 -2"},
    {"veq m1, v0, 4" M1, "0 0 1 0 0 0 1 0"}, {"vne m1, v0, 4" M1, "1 1 0 1 1 1 0 1"},
    {"vlt m1, v0, 3" M1, "0 1 0 1 0 1 0 0"}, {"vltu m1, v0, 3" M1, "0 0 0 1 0 0 0 0"},
    {"vflt m1, v1, -0.5" M1, "0 1 0 0 0 1 0 0"},
    {"veq m2, v0, 3\n mand m1, m2, m0" M1, "0 0 0 0 0 0 0 1"},
    {"veq m2, v0, 3\n mor m1, m2, m0" M1, "1 1 0 1 0 1 0 1"},
    {"mnot m1, m0" M1, "1 0 1 0"},
    {"setvl r2, 101\n mcount r2, m0" R2, "50"},
    {"setvl r2, MAXVL\n vld v3, [in]\n veq m1, v3, 99\n mfirst r2, m1" R2, "99"},
    {"veq m1, v0, 99\n mfirst r2, m1" R2, "8"},
    {"vget r2, v0, 5" R2, "-9"},
    {"vrev v2, v0" V2, "3 4 -9 5 1 4 -1 3"},
    {"setvl r2, 10\n vscan.add v2, v0" V2, "3 2 6 7 12 3 7 10 13 12"},
    {"vscan.add v2, v0, m0" V2, "0 -1 -1 0 0 -9 -9 -6"},
    {"vscan.max v2, v0, m0" V2, "0x80000000 -1 -1 1 1 1 1 3"},
    {"vscan.fadd v2, v1" V2, "3.0 2.0 6.0 7.0"},
    {"vscan.fmax v2, v1, m0" V2, "-inf -1.0 -1.0 1.0"},
    {"vdupcount v2, m1, v0" V2, "1 1 1 1 1 1 2 2"},
    {"vdupcount v3, m1, v0" M1, "0 1 0 1 1 1 1 1"},
    {"vdupcount v2, m1, v0, m0" V2, "0 1 0 1 0 1 0 1"},
    {"viota v3, 0\n vsort v2, v3, v0, v3" V2, "-9 -1 1 3 3 4 4 5"},
    {"viota v3, 0\n vsort v3, v2, v0, v3" V2, "5 1 3 0 7 2 6 4"},
    {"viota v3, 0\n vsort v3, v2, v0, v3, m0" V2, "5 1 3 7 0 2 4 6"},
    {"viota v3, 0\n vsort.down v3, v2, v0, v3" V2, "4 2 6 0 7 3 1 5"},
    {"vcompress [out], v0, m0", "-1 1 -9 3 0"},
    {"vexpand v2, [in + 4], m0" V2, "0 1 0 2 0 3 0 4"},
    {"vldx v2, [in + 40], v0" V2, "13 9 14 11 15 1 14 13"},
    {"viota v3, 10\n vmax v4, v0, 0\n vstx [out], v4, v3", "15 13 0 17 16 14"},
    {"vmax v4, v0, 0\n vstx.add [out], v4, 2", "4 2 0 4 4 2"},
    {"vmax v4, v0, 0\n vstx.fadd [out], v4, v1, m0", "-10.0 1.0 0.0 3.0 0.0"},
    {SKIPS("bltu r1, -1,"), "1"}, {SKIPS("bltu r1, 8,"), "0"},
    {SKIPS("bgeu -1, r1,"), "1"}, {SKIPS("bgeu 7, r1,"), "0"},
    {"add.w r2, 0x7fffffff, 1" WIDE, "0x80000000 -1"}, {"sub.w r2, -0x80000000, 1" WIDE, "0x7fffffff 0"},
    {"mul.w r2, 0x10001, 0x18000" WIDE, "0x80018000 -1"},
    {"divu.w r2, -2, 1" WIDE, "-2 -1"}, {"divu.w r2, -2, r1" R2, "0x1fffffff"}, {"remu.w r2, -2, 10" R2, "4"},
    {"shl.w r2, 3, 63" WIDE, "0x80000000 -1"}, {"shru.w r2, -16, 34" WIDE, "0x3ffffffc 0"},
    {"shru r2, -16, 4" WIDE, "-1 0x0fffffff"}, {"sext r2, 0x180, 8" WIDE, "-128 -1"}, {"sext r2, -5, 64" R2, "-5"},
    {"abs r2, -5" R2, "5"}, {"minu r2, -1, r1" R2, "8"}, {"maxu r2, -1, r1" R2, "-1"},
    {"clz.w r2, r1" R2, "28"}, {"clz.w r2, 1 << 32" R2, "32"}, {"popcount.w r2, -2" R2, "31"},
    {TESTS("seq"), "0 1 0 0"}, {TESTS("sne"), "1 0 1 1"}, {TESTS("slt"), "1 0 0 1"}, {TESTS("sle"), "1 1 0 1"},
    {TESTS("sltu"), "1 0 0 0"}, {TESTS("sleu"), "1 1 0 0"},
    {TESTS("feq"), "0 1 0 0"}, {TESTS("flt"), "1 0 0 1"}, {TESTS("fle"), "1 1 0 1"},
    {"sel r2, r1, 3, 4" R2, "3"}, {"sel r2, r0, 3, 4" R2, "4"},
    {"fadd r2, 1.5, 2\n fsub r2, r2, 4" WIDE, "-0.5 -1"}, {"fmul r2, 1.5, 3\n fdiv r2, r2, 2" R2, "2.25"},
    {"fminimum r2, 0.0, -0.0" R2, "-0.0"}, {"fmaximum r2, -0.0, 0.0" R2, "0.0"}, {"fmaximum r2, 1, nan" R2, "nan"},
    {"fsqrt r2, 6.25" R2, "2.5"}, {"fsqrt r2, -1" R2, "nan"}, {"fexp r2, 1" R2, "2.718281828"},
    {"flog r2, 2" R2, "0.693147181"}, {"ftanh r2, -0.5" R2, "-0.462117157"},
    {"ffloor r2, -2.5" R2, "-3.0"}, {"fround r2, 2.5" R2, "2.0"}, {"itof r2, -1 << 40" R2, "-1099511627776.0"},
    {"ftoi r2, -2.9" WIDE, "-2 -1"}, {"ftou r2, 3e9" R2, "3000000000"}, {"ftou r2, -1" R2, "0"},
    {"ld.64 r2, [in + 20]\n st.64 [out + 4], r2 + 1", "0 6 6 0"},
    {"vst [out], 1\n vst.add [out], v0\n vst.add [out], 10, m0", "4 10 5 12"},
    {"vst.bf16 [out], v1, m0", "0xbf800000 0x3f800000"},
    {"st [in], 0x7f80ff02\n vld.i8 v2, [in], m0" V2, "0.0 -1.0 0.0 127.0"},
    {"vsel v2, m0, v0, 7" V2, "7 -1 7 1"}, {"viota v2, 0\n vsel v2, m0, v0, v2" V2, "0 -1 2 1"},
    {"vsra v2, v0, 1" V2, "1 -1 2 0 2 -5"}, {"vminu v2, v0, 2" V2, "2 2 2 1"}, {"vmaxu v2, v0, 2" V2, "3 -1 4 2"},
    {"vmulhu v2, v0, 0x80000000" V2, "1 0x7fffffff 2"},
    {"vdiv v2, v0, -2" V2, "-1 0 -2 0 -2 4"}, {"vdiv v2, v0, 0" V2, "-1 -1"},
    {"vmov v2, 0x80000000\n vdiv v2, v2, -1" V2, "0x80000000"}, {"vmov v2, 0x80000000\n vrems v2, v2, -1" V2, "0"},
    {"vdivu v2, v0, 2" V2, "1 0x7fffffff 2"}, {"vrems v2, v0, 4" V2, "3 -1 0 1 1 -1"},
    {"vabs v2, v0" V2, "3 1 4"}, {"vsub v2, v0, 1\n vclz v2, v2" V2, "30 0 30 32"}, {"vpopcount v2, v0" V2, "2 32 1"},
    {"vfma v2, v1, v1, 2, m0" V2, "0.0 -3.0 0.0 3.0"},
    {"vmov v2, -16785408.0\n vmov v3, 4097.0\n vfma v2, v2, v3, v3" V2, "1.0"}, /* 0 if rounded twice */
    {"vfminimum v2, v1, 2" V2, "2.0 -1.0"}, {"vfmaximum v2, v1, 2" V2, "3.0 2.0"}, {"vfminimum v2, v1, nan" V2, "nan nan"},
    {"vfabs v2, v1" V2, "3.0 1.0"}, {"vfneg v2, v1" V2, "-3.0 1.0"},
    {"vfexp v2, v1" V2, "20.08553692 0.367879441"}, {"vflog v2, v1" V2, "1.098612289 nan 1.386294361 0.0"},
    {"vftanh v2, v1" V2, "0.995054754 -0.761594156"},
    {HALVES "vfceil v2, v2" V2, "2.0 -0.0 2.0 1.0 3.0 -4.0"}, {HALVES "vftrunc v2, v2" V2, "1.0 -0.0 2.0 0.0 2.0 -4.0"},
    {HALVES "vfround v2, v2" V2, "2.0 -0.0 2.0 0.0 2.0 -4.0"},
    {"vutof v2, v0" V2, "3.0 4294967296.0"}, {"vfmul v2, v1, 1e9\n vftou v2, v2" V2, "3000000000 0 4000000000 1000000000 -1"},
    /* The pairs are (1, -2.5) and (3, 2). 1 + 1/256 is a tie. */
    {PAIRS "vadd.bf16 v2, v2, v3" V2, "0xbf004080"}, {PAIRS "vadd.bf16 v2, v2, 1.0 / 256" V2, "0xc0203f80"},
    {PAIRS "vsub.bf16 v2, v2, v3" V2, "0xc090c000"}, {PAIRS "vmul.bf16 v2, v2, 2" V2, "0xc0a04000"},
    {PAIRS "vdiv.bf16 v2, v2, v3" V2, "0xbfa03eab"},
    {PAIRS "vmin.bf16 v2, v2, 0" V2, "0xc0200000"}, {PAIRS "vmax.bf16 v2, v2, 0" V2, "0x00003f80"},
    {"vadd.i16 v2, v0, 0x00020001" V2, "0x20004 0x10000"}, {"vsub.i16 v2, v0, 0x00020004" V2, "0xfffeffff 0xfffdfffb"},
    {"vmul.i16 v2, v0, 0x00020003" V2, "9 0xfffefffd"},
    {"vmov v3, 2.0\n vpack.f16 v2, v1, v3" V2, "0x40004200 0x4000bc00"},
    {FIELDS "vpack.i8 v2, v2, v3" V2, "0xbc34f078"}, {FIELDS "vpack.i4 v2, v2, v3" V2, "0xa2c4e608"},
    {"vmov v3, 0xc1003c00\n vunpack.f16 v2, v3, 0\n vunpack.f16 v2, v3, 1, m0" V2, "1.0 -2.5"},
    {FIELDS "vunpack.u16 v2, v3, 0\n vunpack.u16 v2, v3, 1, m0" V2, "0xdef0 0x9abc"},
    {FIELDS "vunpack.i8 v2, v2, 1\n vunpack.i8 v2, v3, 3, m0" V2, "0x56 -102"}, {FIELDS "vunpack.u8 v2, v3, 6" V2, "0xbc"},
    {FIELDS "vunpack.i4 v2, v2, 1\n vunpack.i4 v2, v3, 7, m0" V2, "7 -7"}, {FIELDS "vunpack.u4 v2, v3, 2" V2, "14"},
    {"vle m1, v0, 3" M1, "1 1 0 1"}, {"vgt m1, v0, 3" M1, "0 0 1 0"}, {"vge m1, v0, 3" M1, "1 0 1 0"},
    {"vleu m1, v0, 3" M1, "1 0 0 1"}, {"vgtu m1, v0, 3" M1, "0 1 1 0"}, {"vgeu m1, v0, 3" M1, "1 1 1 0"},
    {"vfeq m1, v1, 3" M1, "1 0 0 0"}, {"vfne m1, v1, 3" M1, "0 1 1 1"}, {"vfne m1, v1, nan" M1, "1 1"},
    {"vfle m1, v1, 3" M1, "1 1 0 1"}, {"vfgt m1, v1, 3" M1, "0 0 1 0"}, {"vfge m1, v1, 3" M1, "1 0 1 0"},
    {"mset m2, 3\n mxor m1, m2, m0" M1, "1 0 1 1 0 1"}, {"mset m15, 200\n mcount r2, m15" R2, "8"}, {"mset m1, -1" M1, "0 0"},
    {"vmov v63, v0\n .rept 2, k\n vadd v(62 - k), v(63 - k), 1\n .endr\n vst [out], v61", "5 1 6"},
    {"vperm v2, v0, 5" V2, "-9 -9 -9"}, {"viota v2, 32 + 2\n vperm v2, v0, v2" V2, "4 1 5 -9 4 3"},
    {"vscan.min v2, v0, m0" V2, "0x7fffffff -1 -1 -1 -1 -9"}, {"vscan.minu v2, v0" V2, "3 3 3 1"},
    {"vscan.maxu v2, v0" V2, "3 -1 -1"}, {"vscan.fmin v2, v1, m0" V2, "inf -1.0 -1.0 -1.0 -1.0 -9.0"},
    {"vsort.u v2, v3, v0, v0" V2, "1 3 3 4 4 5 -9 -1"}, {"vsort.u.down v2, v3, v0, v0" V2, "-1 -9 5 4 4 3 3 1"},
    {"vsort.f v2, v3, v1, v0" V2, "-9.0 -1.0 1.0 3.0 3.0 4.0 4.0 5.0"},
    {"vflog v2, v1\n viota v3, 0\n vsort.f.down v3, v2, v2, v3" V2, "1 5 4 2 6 0 7 3"},
    {"vfmul v2, v1, 0\n viota v3, 0\n vsort.f v3, v2, v2, v3" V2, "0 1 2 3 4 5 6 7"},
    {"vst [out], 1\n vcompress.add [out], v0, m0", "0 2 -8 4 1"}, {"vst [out], 1.0\n vcompress.fadd [out], v1, m0", "0.0 2.0 -8.0 4.0 1.0"},
    {"vcompress.reg v2, v0, m0" V2, "-1 1 -9 3 0 0 0 0"}, {"vexpand.reg v2, v0, m0" V2, "0 3 0 -1 0 4 0 1"},
    {"mset m1, 2\n vst [digits + 24], v0, m1\n vcompress [digits + 24], v0, m1\n vld v2, [digits + 24], m1" V2, "3 -1 0"},
    {"check.range \"a\", r1, 8\n check.range.warn \"b\", r1, 7\n mset m1, 1\n vcheck.range \"c\", v0, 3, m1\n vcheck.range.warn \"d\", v0, 3\n st [out], 1", "1"},
    {"vld v2, [in + 508]\n vget r2, v2, 0" R2, "127"}, /* a load may pass the end of its buffer */
    {".spmem free, 32, unguarded\n st [free - 32], 6\n ld r2, [digits]" R2, "6"},
    {".macro vfneg to, from\n vfmul to, from, -2\n .endm\n .reg v20, v1\n vfneg v2, v20" V2, "-6.0"},
    {IN_FAR "copy [other + 8], [far + 4], 12, 0" WAIT "copy [out], [other], 24, 0" WAIT, "0 0 1 2 3 0"},
    {IN_FAR "copy.strided [out], [far + 4], 3, 8, 40, 0" WAIT, "1 2 11 12 21 22 0"},
    {"copy.strided [far], [in + 4], 2, 8, 12, 0" BACK, "1 2 0 3 4 0"},
    {IN_FAR INDICES "st [out + 8], 77\n gather [out], [far], [out + 512], 3, 8, 0" WAIT, "6 7 77 0 8 9"},
    {"vst [out], v1\n copy [far], [out], 32, 0" WAIT INDICES "gather.fadd [out], [far], [out + 512], 3, 4, 0" WAIT, "4.0 -1.0 9.0"},
    {"put [out + 1024], [in + 40], 16, 3, 0" WAIT "st [in], 3 + TILES\n st [in + 4], 3\n gather.shared [out], [out + 1024], [in], 2, 8, 0" WAIT, "12 13 10 11"},
    {INDICES "scatter [far], [in + 4], [out + 512], 4, 4, 0" BACK, "0 4 0 1 3"},
    {INDICES "vst [in], v1\n scatter.fadd [far], [in], [out + 512], 8, 4, 0" BACK, "0.0 1.0 0.0 6.0 8.0 5.0"},
    {"put [out], [in + 8], 8, 5, 0" WAIT "get [out + 4], [out], 8, 5, 0" WAIT, "0 2 3"},
    {"send [far + 4], [in + 20], 8, 0, 0, -1" BACK, "0 5 6 0"},
    {"signal 3, 0\n signal 3, 0\n wait 3, 2\n st [out], 1", "1"},
    {"fetchadd r2, [out], 5, 7\n fetchadd r2, [out], 5, 7" R2 "\n fetchadd r2, [out + 4], -3, 0", "5 -3"},
};

/* Whole programs, for what takes more than one tile. */
static const Case programs[] = {
    {"main: mov r15, 4\n mov r16, 4\n task t\n join\n halt\n t: st [out], r15\n st [out + 4], r16\n halt", "4 0"},
    {"main: task.one a, 0\n task.one b, 0\n halt\n a: st [out], 5\n halt\n b: ld r1, [out]\n st [out + 4], r1 + 1\n halt", "5 6"},
    {"main: task t\n halt\n t: tileid r1\n mul r2, r1, 50\n .w: sub r2, r2, 1\n blt 0, r2, .w\n"
     "fetchadd r2, [out], r1, 0\n barrier\n ld r2, [out]\n st [out + 4], r2\n halt", "120 120"},
    {".hbm far, 32\n .smem own, 4\n main: mark 0\n coreid r1\n st [own], r1 + 10\n shl r2, r1, 2\n"
     "send [far + r2], [own], 4, 0, -1, -1\n sync\n task t\n halt\n t: copy [out], [far], 16, 0\n halt", "10 11 12 13"},
};
/* clang-format on */

static void check_out(Fixture fixture, const Case *expected)
{
    assert_no_error(fixture.error);
    const int32_t *out = fixture_spmem(fixture, 0, 0, "out");
    g_auto(GStrv) words = g_strsplit(expected->expected, " ", -1);
    for (int i = 0; words[i] != NULL; i++) {
        uint32_t word = strpbrk(words[i], ".n") != NULL
                            ? sc_f32_bits((float)g_ascii_strtod(words[i], NULL))
                            : (uint32_t)g_ascii_strtoll(words[i], NULL, 0);
        ck_assert_msg((uint32_t)out[i] == word, "%s\nword %d is %#x, not %s", expected->code, i,
                      (uint32_t)out[i], words[i]);
    }
    fixture_free(fixture);
}

START_TEST(each_instruction_gives_its_result)
{
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        check_out(fixture_run_on_tile(_i == 0 ? "lanes=8" : "lanes=16", cases[i].code), &cases[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        g_autofree char *source = g_strconcat(".spmem out, 32\n", programs[i].code, NULL);
        check_out(fixture_run("chips=4", NULL, source), &programs[i]);
    }
}
END_TEST

START_TEST(sorts_and_duplicate_counts_stay_within_a_group_of_lanes)
{
    const Case eight = {"setvl r1, 16\n vdupcount v2, m1, v0" V2,
                        "1 1 1 1 1 1 2 2 1 1 1 1 1 1 2 2"};
    const Case sixteen = {eight.code, "1 1 1 1 1 1 2 2 3 2 3 2 2 2 4 4"};
    check_out(fixture_run_on_tile("lanes=8", eight.code), &eight);
    check_out(fixture_run_on_tile("lanes=16", sixteen.code), &sixteen);
    const Case apart = {"setvl r1, 10\n vsort v2, v3, v0, v0" V2, "-9 -1 1 3 3 4 4 5 -1 3"};
    const Case together = {apart.code, "-9 -1 -1 1 3 3 3 4 4 5"};
    check_out(fixture_run_on_tile("lanes=8", apart.code), &apart);
    check_out(fixture_run_on_tile("lanes=16", together.code), &together);
}
END_TEST

static const char printing[] =
    "main: print \"%d%% of %x; \", -1\n print \"%u %s\\n\", -1\n task.one t, 3\n halt\n"
    "t: scope \"outer\"\n scope \"inner\"\n viota v0, -1\n vitof v1, v0\n setvl r1, 3\n endscope\n"
    "vprint \"[%d]\\n\", v0\n vfdiv v1, v1, 10\n vprint \"%f\", v1\n endscope\n halt";

static void note_slice(void *text, const ScEvent *event)
{
    if (event->track == SC_TRACK_TILE && g_str_has_suffix(event->name, "er"))
        g_string_append_printf(text, "%s %d\n", event->name,
                               (int)((event->end - event->start) / 1000));
}

START_TEST(a_program_prints_and_names_its_scopes)
{
    g_autoptr(GString) slices = g_string_new(NULL);
    const ScSink sink = {.emit = note_slice, .data = slices, .tile_detail_cores = 1};
    Fixture fixture = fixture_run("", &(ScMachineOptions){.sink = &sink}, printing);
    assert_no_error(fixture.error);
    g_autofree char *text = sc_machine_take_printed(fixture.machine);
    ck_assert_str_eq(text, "core 0, sequencer: -1% of ffffffff; 4294967295 %s\n"
                           "core 0, tile 3: [-1, 0, 1]\ncore 0, tile 3: -0.1, 0.0, 0.1\n");
    ck_assert_ptr_null(sc_machine_take_printed(fixture.machine));
    ck_assert_str_eq(slices->str, "inner 3\nouter 7\n");
    fixture_free(fixture);
}
END_TEST

START_TEST(a_line_warns_once_and_the_program_goes_on)
{
    Fixture fixture =
        fixture_run("", NULL,
                    ".spmem a, 32, unguarded\n .spmem b, 32\n tileid r1\n .rept 2\n"
                    "check.range.warn \"the row\", r1, 2\n .endr\n ld r2, [a + 32]\n");
    assert_no_error(fixture.error);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    sc_machine_take_warnings(fixture.machine, warnings);
    ck_assert_uint_eq(warnings->len, 2);
    ck_assert_str_eq(warnings->pdata[0], "test.s:7: core 0, tile 0: out of bounds: a load of 4 B "
                                         "at offset 32 of a, which has 32 B, read b");
    ck_assert_str_eq(warnings->pdata[1], "test.s:5: core 0, tile 3: the row is 3, outside 0 to 2");
    fixture_free(fixture);
}
END_TEST

START_TEST(no_instruction_is_left_out)
{
    g_autoptr(GString) all = g_string_new(printing);
    g_string_append(all, " trap "); /* whose result is a fault */
    g_string_append(
        all, "stream.latch gather.add scatter.add stream.rows stream.strides stream.to stream.skip "
             "stream.signal stream.add stream.fadd stream.add.i16 stream.fadd.bf16 "
             "signal.add barrier.of semread "); /* which have their own tests */
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_string_append_printf(all, "%s\n", cases[i].code);
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++)
        g_string_append_printf(all, "%s\n", programs[i].code);
    fixture_assert_uses_every_instruction(all->str);
}
END_TEST

void add_result_tests(Suite *suite)
{
    TCase *results = test_case(suite, "results");
    tcase_add_loop_test(results, each_instruction_gives_its_result, 0, 2);
    tcase_add_test(results, sorts_and_duplicate_counts_stay_within_a_group_of_lanes);
    tcase_add_test(results, a_program_prints_and_names_its_scopes);
    tcase_add_test(results, a_line_warns_once_and_the_program_goes_on);
    tcase_add_test(results, no_instruction_is_left_out);
}
