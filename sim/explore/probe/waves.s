; In each of WAVES rounds, every tile reads a row of its own from HBM, and makes PASSES passes over it.
; Constants: WAVES, WORDS (of a row), COPIES (that bring a row in), PIPELINED (two copies are in
; flight, as under Pallas's emit_pipeline; otherwise each is awaited before the next), PASSES, STEP.

.equ ROW_BYTES, 4 * WORDS
.equ COPY_BYTES, ROW_BYTES / COPIES
.equ UNROLLED, min(4 * LANES, MAXVL)    ; elements in one iteration of a pass
.equ XOR, 0
.equ HISTOGRAM, 1
.equ SPARSE_HISTOGRAM, 2
.equ COMPRESS, 3

.hbm rows, WAVES * TILES * ROW_BYTES, external
.spmem row, ROW_BYTES + 4 * UNROLLED    ; the last iteration loads past the row's end
.spmem counts, LANES * 256 * 4
.spmem kept, (2048 + UNROLLED) * 4
.sem arrived

.reg source, r1
.reg wave, r2
.reg at, r3
.reg pass, r4
.reg offset, r5
.reg count, r6
.reg position, r7
.reg x, v0
.reg t, v1
.reg bin, v2
.reg lane_bins, v3

main:
    task    waves
    join
    halt

waves:
    tileid  source
    mul     source, source, ROW_BYTES
    setvl   count, UNROLLED
    viota   lane_bins, 0
    vand    lane_bins, lane_bins, LANES - 1
    vshl    lane_bins, lane_bins, 8
    mov     count, 0

.wave:
    mov     at, 0
.copy:
    add     position, source, at
    copy    [row + at], [rows + position], COPY_BYTES, arrived
    add     at, at, COPY_BYTES
.if PIPELINED
    beq     at, COPY_BYTES, .next_copy
.endif
    wait    arrived, 1
.next_copy:
    blt     at, ROW_BYTES, .copy
    wait    arrived, PIPELINED

.if PASSES > 0
    mov     pass, 0
.pass:
    mov     at, 0
    vld     x, [row]
.step:
    add     at, at, 4 * UNROLLED
.if STEP == XOR
    vshr    t, x, 1
    vand    t, t, 0x7fffffff
    vxor    t, t, x
    vst     [row + at - 4 * UNROLLED], t
.elif STEP == COMPRESS
    shr     position, at - 4 * UNROLLED, 2
    viota   bin, position
    vand    t, x, 15
    veq     m0, t, 0
    shl     position, count, 2          ; the last iteration's count, which is ready by now
    mcount  count, m0
    add     offset, offset, position
    and     offset, offset, 4 * 2048 - 1
    vcompress [kept + offset], bin, m0
.else
    vshr    bin, x, 24
    vfgt    m0, x, -4.0
.if STEP == SPARSE_HISTOGRAM
    vand    t, x, 255
    veq     m1, t, 0
.endif
    vadd    bin, bin, lane_bins
.if STEP == SPARSE_HISTOGRAM
    mand    m0, m0, m1
.endif
    vstx.add [counts], bin, 1, m0
.endif
    vld     x, [row + at]               ; for the next iteration, while the branch is taken
    blt     at, ROW_BYTES, .step
    add     pass, pass, 1
    blt     pass, PASSES, .pass
.endif

    add     source, source, TILES * ROW_BYTES
    add     wave, wave, 1
    blt     wave, WAVES, .wave
    halt
