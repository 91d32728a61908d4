; The owner's part of the forward pass: gathers the rows of every list and sends them to its source.
; While one chunk of STAGE_ROWS is sent, the two after it are gathered.

.include "lists.s"

.reg requested, r41                             ; bytes of IDs
.reg this_stage, r42

; Streams start in order, so a buffer can be asked for again right behind the sends that empty it.
.macro request_rows
        bge     requested, filled, .none
        sub     n, filled, requested
        shr     n, n, 2
        min     n, n, STAGE_ROWS
        gather  [stage + this_stage], [table], [sorted_ids + requested], n, ROW_BYTES, fetched
        add     requested, requested, 4 * STAGE_ROWS
.none:  rotate  this_stage, STAGE_BYTES
.endm

.macro return_rows
        mov     requested, 0
        mov     row_at, 0
.if JOINS
        store_joined
.endif
.rept 3
        request_rows
.endr
.chunk: min     rows_end, row_at + 4 * STAGE_ROWS, filled
        mov     row_from, this_stage
        await_rows
        send_rows rows_received, ROW_BYTES, entry_samples, first_list, core
        request_rows
        blt     row_at, filled, .chunk
.endm

gather_rows:
        read_lists return_rows
        await_all_sends
        halt
