; sum(abs(x)) over BYTES of f32, as one kernel or as either of its halves.
; With ABS alone it writes `output` = abs(`input`). With SUM, each tile leaves its sum in `sums`.

.equ AHEAD, 6                           ; chunks arriving, while one is in work and one leaves
.equ BUFFERS, AHEAD + 2
.equ VECTOR, MAXVL * 4
.equ CHUNK, VECTOR * min(32, max(1, SPMEM_BYTES / BUFFERS / VECTOR))
.equ TILE_BYTES, up(ceildiv(BYTES, CORES * TILES), VECTOR)

.hbm input, TILES * TILE_BYTES, payload, external
.if SUM
.hbm sums, TILES * 4, payload, external
.else
.hbm output, TILES * TILE_BYTES, payload, external
.endif
.spmem chunks, BUFFERS * CHUNK, payload
.sem fetched, written

.reg first, r1                          ; the tile's first byte in its core's share
.reg size, r2                           ; of the tile's share
.reg offset, r3                         ; of the chunk in work, in that share
.reg position, r4
.reg count, r5
.reg at, r6
.reg end, r7
.reg length, r8
.reg tile, r9
.reg values, v0
.reg total, v1

; The chunk at `where` in the tile's share: its place in HBM, its size, and its buffer.
.macro locate where
    add     position, first, where
    sub     count, size, where
    min     count, count, CHUNK
    rem     at, where, BUFFERS * CHUNK
.endm

.macro work
    vld     values, [chunks + at]
.if ABS
    vand    values, values, 0x7fffffff
.endif
.if SUM
    vfadd   total, total, values
.else
    vst     [chunks + at], values
.endif
.endm

main:
    task    reduce
    join
    halt

reduce:
    tileid  tile
    mul     first, tile, TILE_BYTES
    coreid  size
    mul     size, size, TILES * TILE_BYTES
    add     size, size, first
    sub     size, BYTES, size
    min     size, size, TILE_BYTES
    max     size, size, 0
    setvl   length, MAXVL
    vmov    total, 0
    mov     offset, -AHEAD * CHUNK

.fetch:
    bge     offset + AHEAD * CHUNK, size, .arrive
.if !SUM
    blt     offset, (BUFFERS - AHEAD) * CHUNK, .free
    wait    written, 1
.free:
.endif
    add     end, offset, AHEAD * CHUNK
    locate  end
    copy    [chunks + at], [input + position], count, fetched

.arrive:
    blt     offset, 0, .next
    locate  offset
    add     end, at, count
    wait    fetched, 1
    blt     end, at + VECTOR, .rest
.vector:
    work
    add     at, at, VECTOR
    bge     end, at + VECTOR, .vector
.rest:
    beq     at, end, .leave
    sub     length, end, at
    shr     length, length, 2
    setvl   length, length
    work
.leave:
.if !SUM
    locate  offset
    copy    [output + position], [chunks + at], count, written
.endif

.next:
    add     offset, offset, CHUNK
    blt     offset, size, .fetch

.if SUM
    setvl   length, MAXVL
    vscan.fadd total, total
    vst     [chunks], total
    mul     position, tile, 4
    copy    [sums + position], [chunks + VECTOR - 4], 4, written
    wait    written, 1
.else
    div     count, size + CHUNK - 1, CHUNK
    min     count, count, BUFFERS
    wait    written, count
.endif
    halt
