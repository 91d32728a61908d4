; output[i] = table[indices[i]], pipelined as Pallas does it. Each step, a tile waits for one
; indirect stream of WINDOW rows, while the step before streams out and later indices stream in.
; Constants: TABLE_ROWS, ROW_BYTES, INDICES (of all cores), WINDOW, STREAMS (gathers in flight).

.equ TILE_STEPS, ceildiv(ceildiv(INDICES, WINDOW), CORES * TILES)
.equ CORE_INDICES, TILES * TILE_STEPS * WINDOW
.equ BUFFERS, 2 * STREAMS               ; as many leave, or are fetched ahead, as arrive

.hbm table, TABLE_ROWS * ROW_BYTES, payload, external
.hbm indices, CORE_INDICES * 4, external
.hbm output, CORE_INDICES * ROW_BYTES, payload, external
.spmem rows, BUFFERS * WINDOW * ROW_BYTES, payload
.spmem row_numbers, BUFFERS * WINDOW * 4
.sem fetched, gathered, written

.reg first, r1                          ; the tile's first index in its core's share
.reg left, r2                           ; indices from there to the end of all
.reg steps, r3
.reg step, r4
.reg position, r5
.reg count, r6
.reg row_at, r7
.reg number_at, r8
.reg other, r9

; The position and count of a step's indices.
.macro locate which
    mul     position, which, WINDOW
    sub     count, left, position
    min     count, count, WINDOW
    add     position, position, first
.endm

.macro buffer_of offset, which, bytes
    rem     offset, which, BUFFERS
    mul     offset, offset, bytes
.endm

main:
    task    gather_rows
    join
    halt

gather_rows:
    tileid  first
    mul     first, first, TILE_STEPS * WINDOW
    coreid  left
    mul     left, left, CORE_INDICES
    add     left, left, first
    sub     left, INDICES, left
    bge     0, left, .done
    div     steps, left + WINDOW - 1, WINDOW
    min     steps, steps, TILE_STEPS
    mov     step, -STREAMS

.fetch:
    add     other, step, STREAMS
    bge     other, steps, .gather
    locate  other
    buffer_of number_at, other, WINDOW * 4
    mul     position, position, 4
    mul     count, count, 4
    copy    [row_numbers + number_at], [indices + position], count, fetched

.gather:
    blt     step, 0, .next
    bge     step, steps, .write
    locate  step
    buffer_of number_at, step, WINDOW * 4
    buffer_of row_at, step, WINDOW * ROW_BYTES
    wait    fetched, 1
    blt     step, BUFFERS, .free
    wait    written, 1
.free:
    gather  [rows + row_at], [table], [row_numbers + number_at], count, ROW_BYTES, gathered

.write:
    sub     other, step, STREAMS - 1
    blt     other, 0, .next
    locate  other
    buffer_of row_at, other, WINDOW * ROW_BYTES
    mul     position, position, ROW_BYTES
    mul     count, count, ROW_BYTES
    wait    gathered, 1
    copy    [output + position], [rows + row_at], count, written

.next:
    add     step, step, 1
    blt     step, steps + STREAMS - 1, .fetch
    min     count, steps, BUFFERS
    wait    written, count
.done:
    halt
