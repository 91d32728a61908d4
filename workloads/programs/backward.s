; The backward pass of one stack. Sources sum the gradients of each distinct ID and send them to the
; owners, who merge them across sources and update each touched row once. Minibatches by vocabulary
; share no ID, so each is updated on its own; those by sample are all merged at the end.

.equ BACKWARD, 1
.include "common.s"

.equ LISTS, CORES * (BY_SAMPLE ? MAX_MINIBATCHES : 1)   ; that are merged at once
.equ UPDATE_ROWS, max(1, STAGE_ROWS / (2 + SLOTS))
.equ UPDATE_BYTES, up(UPDATE_ROWS * max(VALUE_BYTES, ROW_BYTES), 32)
.equ STAGE_BYTES, max(up(STAGE_ROWS * VALUE_BYTES, 32), (2 + SLOTS) * UPDATE_BYTES)
.equ OPERAND_BYTES, OPERAND_IN_HBM ? 0 : TILE_ROWS * VALUE_BYTES
; A tile sorts as many IDs at once as there is room for, and at least all the copies of one ID.
.equ COPIES, LISTS * (RUN_CHUNK > 0 ? ceildiv(min(ROWS, MAX_IDS), max(LEAST_CHUNK, 1)) : 1)
.equ SORT_MARGIN, MAXVL + 16
.equ SORT_WISH, min(80 * STAGE_ROWS, LISTS * LIST * 5 / (4 * TILES))
.equ SORT_ROOM, up(max(max(COPIES, SORT_WISH), OPERAND_BYTES / 16 - SORT_MARGIN - 8), 8)
.equ SORT_BYTES, 4 * (SORT_ROOM + SORT_MARGIN)

.hbm gradients, ROWS * VALUE_BYTES, payload, external
.hbm sums_to_send, CORES * LIST * VALUE_BYTES, record=LIST * VALUE_BYTES, payload
.hbm sums_received, LISTS * LIST * VALUE_BYTES, record=LIST * VALUE_BYTES, payload
.hbm sums_merged, LISTS * LIST * VALUE_BYTES, payload
.hbm received_ids, 4 * LISTS * LIST
.hbm received_slots, 4 * LISTS * LIST

.spmem stage, 3 * STAGE_BYTES, payload
.union
.if !OPERAND_IN_HBM
.spmem operand, OPERAND_BYTES, payload
.endif
.or
.spmem sort_ids, 2 * SORT_BYTES
.spmem sort_slots, 2 * SORT_BYTES
.endunion

.include "dedup.s"
.include "reduce.s"
.include "sum.s"
.include "update.s"
.include "merge.s"
.include "optimizer.s"

.reg lists, r8

.macro merge_lists
        sync
        reset_counter
        run     merge_and_update
.endm

main:
        coreid  core
.round:
.if MINIBATCHING
        mark    round
.endif
.if !KEEP_LISTS
        send_lists
.elif !BY_SAMPLE
        beq     round, 0, .buffers_free
        sync
.buffers_free:
.endif
.if !OPERAND_IN_HBM
        run     load_gradients
.endif
        run_jobs sum_gradients
.if !BY_SAMPLE
        mov     lists, CORES
        merge_lists
.endif
        add     round, round, 1
        add     first_list, first_list, LIST_ROUNDS > 1 ? CORES : 0
        blt     round, minibatches, .round
.if BY_SAMPLE
        mul     lists, minibatches, CORES
        mov     first_list, 0
        merge_lists
.endif
        halt
