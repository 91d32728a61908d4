; Loops over the rows in a staging buffer: to work on them, and to send them to other cores.

.reg row_at, r54                                ; bytes into arrays that have a word for each row
.reg rows_end, r55
.reg row_from, r56                              ; bytes into the staging buffer
.reg sends, r43                                 ; a byte for each of the last three chunks: its streams
.equ GAIN_REGS, 57                                  ; two registers each, which rows use in turn
.equ PLACE_REGS, 59

.equ ONE_CHIP, CORES <= CORES_PER_CHIP
.sem sent

; A narrow row leaves its slot before its result is ready, so the steps of three rows are interleaved.
.equ ROW_LAG, WIDTH < 7 * LANES
.equ BLOCK_ROWS, 8

; Takes the rows from row_at up to rows_end, which lie `pitch` bytes apart from row_from on, through
; three macros. Each is given the row's distance k from those registers, and may use v(k % 3).
.macro for_each_row pitch, load, scale, store
        blt     rows_end, row_at + 4 * BLOCK_ROWS, .rest
.block:
.rept BLOCK_ROWS + 2 * ROW_LAG, k
.if k < BLOCK_ROWS
        load    k
.endif
.if k >= ROW_LAG && k < BLOCK_ROWS + ROW_LAG
        scale   k - ROW_LAG
.endif
.if k >= 2 * ROW_LAG
        store   k - 2 * ROW_LAG
.endif
.endr
        add     row_at, row_at, 4 * BLOCK_ROWS
        add     row_from, row_from, BLOCK_ROWS * pitch
        bge     rows_end, row_at + 4 * BLOCK_ROWS, .block
.rest:  bge     row_at, rows_end, .done
.row:   load    0
        scale   0
        store   0
        add     row_at, row_at, 4
        add     row_from, row_from, pitch
        blt     row_at, rows_end, .row
.done:
.endm

; Sends those rows, of `bytes` each, to the cores that their rising slots name: one stream a list.
; The slots count lists from `here` on, and the receivers have this core's list at `there`.
.macro send_rows buffer, bytes, slots, here, there
        .reg    .last, r57
        .reg    .limit, r58                     ; the first slot of the next list
        bge     row_at, rows_end, .sent
        ld      .last, [slots + rows_end - 4]
.list:  ld      t0, [slots + row_at]
        div     partner, t0, LIST
        mul     .limit, partner + 1, LIST
        mov     t1, rows_end
        blt     .last, .limit, .found
        mov     t1, row_at
.row:   ld      t2, [slots + t1 + 4]
        add     t1, t1, 4
        blt     t2, .limit, .row
.found: sub     t2, there, partner
        mul     t2, t2, LIST
        sub     n, t1, row_at
        add     t0, t0, t2
        mul     n, n, bytes / 4
        mul     t0, t0, bytes
        sub     partner, partner, here
        send    [buffer + t0], [stage + row_from], n, partner, ONE_CHIP ? -1 : sent, -1
.if !ONE_CHIP
        add     sends, sends, 1 << 16
.endif
        mov     row_at, t1
        add     row_from, row_from, n
        blt     row_at, rows_end, .list
.sent:
.endm

; Waits for the sends of the third chunk back. The gather that reuses their buffer finishes after them
; anyway, but this way a profile blames the time on ICI rather than on that gather.
.macro await_sends
.if !ONE_CHIP
        and     t0, sends, 255
        shr     sends, sends, 8
        wait    sent, t0
.endif
.endm

.macro await_all_sends
.rept 3
        await_sends
.endr
.endm

.macro await_rows
        await_sends
        wait    fetched, 1
.endm
