; The forward pass of one stack. For each minibatch: sources send their distinct IDs to the owners,
; owners gather those rows and send them back, and sources combine them into activations.

.equ BACKWARD, 0
.equ STAGE_BYTES, up(STAGE_ROWS * ROW_BYTES, 32)
.spmem stage, 3 * STAGE_BYTES, payload

.include "common.s"
.include "rows.s"

.hbm activations, ROWS * VALUE_BYTES, payload, external
.hbm rows_received, CORES * LIST * ROW_BYTES, record=LIST * ROW_BYTES, payload
; XLA takes twice that. These kernels do not use the rest, but a job that fits here should fit there.
.hbm xla_reserve, CORES * LIST * ROW_BYTES, payload

.include "dedup.s"
.include "gather.s"
.include "combine.s"

main:
        coreid  core
.round:
.if MINIBATCHING
        mark    round
.endif
        send_lists
        find_entries
        join
        bne     round, 0, .cleared
        task    clear_activations
.cleared:
        sync
        run     gather_rows
.if defined(COMBINE_STARTS_EARLY)
        task    combine
        sync
        signal_landing
.else
        sync
        task    combine
.endif
.if LIST_ROUNDS > 1
        find_received
.endif
        join
.if MINIBATCHING
        add     round, round, 1
        add     first_list, first_list, KEEP_LISTS && BY_SAMPLE ? CORES : 0
        blt     round, minibatches, .round
.endif
.if !OPERAND_IN_HBM
        run     store_activations
.endif
        halt
