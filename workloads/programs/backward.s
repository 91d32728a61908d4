; The backward pass of one stack. Sources sum the gradients of each distinct ID and send them to the
; owners, who merge them across sources and update each touched row once. Minibatches by vocabulary
; share no ID, so each is updated on its own; those by sample are all merged at the end.

.equ BACKWARD, 1
.include "common.s"
.include "rows.s"

.equ LISTS, CORES * (BY_SAMPLE ? MAX_MINIBATCHES : 1)   ; that are merged at once
.equ STAGE_BYTES, up(STAGE_ROWS * VALUE_BYTES, 32)
.equ OPERAND_BYTES, OPERAND_IN_HBM ? 0 : TILE_ROWS * VALUE_BYTES

; The IDs that a tile sorts at once: its likely share, if there is room.
.equ SORT_ROOM, up(max(MAXVL, min(80 * STAGE_ROWS, LISTS * LIST * 5 / (4 * TILES))), 8)
.equ SORT_BYTES, 4 * (SORT_ROOM + MAXVL + 16)
.equ ID_BITS, max(1, log2(SHARD_ROWS))
.equ DIGIT_BITS, ceildiv(ID_BITS, ceildiv(ID_BITS, 10))
.equ DIGITS, 1 << DIGIT_BITS
; The update stages a gradient, the weights and the slots of each row, in whatever SPMEM is left.
.equ UPDATE_ROW_BYTES, 3 * ((2 + SLOTS) * max(VALUE_BYTES, ROW_BYTES) + 4 * ROW_SLOT)
.equ SPARE_BYTES, SPMEM_BYTES - 12 * ENTRIES - 4 * SORT_BYTES - 4 * DIGITS - VALUE_BYTES - 8192
.equ UPDATE_ROWS, max(max(1, STAGE_ROWS / (2 + SLOTS)), min(STAGE_ROWS, SPARE_BYTES / UPDATE_ROW_BYTES))
.equ UPDATE_BYTES, up(UPDATE_ROWS * max(VALUE_BYTES, ROW_BYTES), 32)

.hbm gradients, ROWS * VALUE_BYTES, payload, external
.hbm sums_received, LISTS * LIST * VALUE_BYTES, record=LIST * VALUE_BYTES, payload
; XLA takes three times that. These kernels do not use the rest, but a job that fits here should fit there.
.hbm xla_reserve, 2 * CORES * LIST * VALUE_BYTES, payload

.spmem counter, 4                               ; of the parts that tiles have taken; tile 0's is the core's
.spmem chunk_counts, 3 * 8
.union
.if !OPERAND_IN_HBM
.spmem operand, OPERAND_BYTES, payload
.endif
.spmem stage, 3 * STAGE_BYTES, payload
.or
.spmem digit_places, 4 * DIGITS
.spmem sort_ids, 2 * SORT_BYTES
.spmem sort_slots, 2 * SORT_BYTES
.spmem update_stage, 3 * (2 + SLOTS) * UPDATE_BYTES, payload
.endunion

.include "dedup.s"
.if !KEEP_LISTS
.include "lists.s"

.macro keep_lists
        store_joined
        finish_streams
.endm

join_lists:
        read_lists keep_lists
        halt
.endif
.include "reduce.s"
.include "sum.s"
.include "update.s"
.include "merge.s"
.include "optimizer.s"

; Tiles sort the IDs while the last sums are on their way.
.macro merge_lists
        task    merge_and_update
.if KEEP_LISTS
        sync
.endif
        signal_landing
        join
.endm

main:
        coreid  core
.round:
.if MINIBATCHING
        mark    round
.endif
.if !KEEP_LISTS || !BY_SAMPLE
        beq     round, 0, .buffers_free
        sync
.buffers_free:
.endif
.if !KEEP_LISTS
        send_lists
.endif
.if !OPERAND_IN_HBM
        task    load_gradients
.endif
        find_entries
        reset_counter
        task    sum_gradients
.if !KEEP_LISTS
        join
        sync
        run     join_lists
.endif
        find_received
        join
.if !BY_SAMPLE
        merge_lists
.endif
.if MINIBATCHING
        add     round, round, 1
        add     first_list, first_list, BY_SAMPLE ? CORES : 0
        blt     round, minibatches, .round
.endif
.if BY_SAMPLE
        mov     received_first, 0
        merge_lists
.endif
        halt
