; Applies the optimizer to the rows of a chunk whose gradients are complete, for merge.s.
;
; The optimizer is a routine named `optimizer`, called for up to MAXVL elements at a time:
;   in and out   v0 weights; v2 to v5 the slots (with ROW_SLOT, v2 is the row's one value, repeated)
;   in           v1 gradients; with ROW_SLOT, v4 the mean of the row's squared gradients;
;                value0 to value5 the step's f32 hyperparameters, r4 the step's number
;   its own      v1, v5 to v15 unless they hold a slot, m2 to m7, r61 and r62

.reg value0, r2
.reg value1, r3
.reg value2, r12
.reg value3, r13
.reg value4, r14
.reg value5, r15

; Rows without padding between them are updated as one long one.
.equ AS_ONE_ROW, ROW_BYTES == WIDTH * ELEMENT_BYTES && !ROW_SLOT && !WHOLE_ROWS
.assert !WHOLE_ROWS || WIDTH <= MAXVL, "whole_rows needs a width of at most 128"
.equ GRADIENTS, 0                               ; offsets in a staging buffer
.equ WEIGHTS, UPDATE_BYTES

; Expands `action buffer, offset, vector` for each slot of the table's shape.
.macro for_each_slot action
.if SLOTS > 0
        action  slot0, 2 * UPDATE_BYTES, v2
.endif
.if SLOTS > 1
        action  slot1, 3 * UPDATE_BYTES, v3
.endif
.if SLOTS > 2
        action  slot2, 4 * UPDATE_BYTES, v4
.endif
.if SLOTS > 3
        action  slot3, 5 * UPDATE_BYTES, v5
.endif
.endm

.macro fetch_slot buffer, offset, vector
        gather  [update_stage + this_stage + offset], [buffer], [sort_ids + planned], finished, VALUE_BYTES, -1
.endm

.macro load_slot buffer, offset, vector
        vld     vector, [update_stage + from + offset]
.endm

; This and store_weights store what `optimize` has just moved past.
.macro store_slot buffer, offset, vector
        vst     [update_stage + from + offset - 4 * MAXVL], vector
.endm

.macro write_slot_back buffer, offset, vector
        scatter [buffer], [update_stage + this_stage + offset], [sort_ids + entry], finished, VALUE_BYTES, -1
.endm

.if ROW_SLOT
.hbm slot0, 4 * SHARD_ROWS, record=4, payload, external
.equ ROW_SLOT_PAIRS, ceildiv(UPDATE_ROWS, 2)
.hbm table_shapes, 8 * TABLES, external
.spmem row_slots, 3 * 8 * ROW_SLOT_PAIRS, payload
.spmem shapes, 8 * TABLES
.endif
.if SLOTS > 0
.hbm slot0, SHARD_ROWS * VALUE_BYTES, record=VALUE_BYTES, payload, external
.endif
.if SLOTS > 1
.hbm slot1, SHARD_ROWS * VALUE_BYTES, record=VALUE_BYTES, payload, external
.endif
.if SLOTS > 2
.hbm slot2, SHARD_ROWS * VALUE_BYTES, record=VALUE_BYTES, payload, external
.endif
.if SLOTS > 3
.hbm slot3, SHARD_ROWS * VALUE_BYTES, record=VALUE_BYTES, payload, external
.endif

.reg from, r36
.reg to, r(DTYPE == 0 ? 36 : 37)                ; f32 weights lie as the other arrays do
.reg these_slots, r38
.reg row, r39
.reg elements_end, r40
.reg shape, r41
.reg old_slot, r42
.reg mean_square, r43

.macro prepare_update
.if ROW_SLOT
        copy    [shapes], [table_shapes], 8 * TABLES, loaded
        wait    loaded, 1
.endif
.endm

; These streams signal nothing, since the gather of the sums follows them.
.macro fetch_rows
        beq     finished, 0, .none
        gather  [update_stage + this_stage + WEIGHTS], [table], [sort_ids + planned], finished, ROW_BYTES, -1
.if ROW_SLOT
        mul     these_slots, turn, ROW_SLOT_PAIRS
        gather  [row_slots + these_slots], [slot0], [sort_ids + planned], finished, 4, -1
.endif
        for_each_slot fetch_slot
.none:
.endm

.macro write_back
        scatter [table], [update_stage + this_stage + WEIGHTS], [sort_ids + entry], finished, ROW_BYTES, -1
.if ROW_SLOT
        scatter [slot0], [row_slots + these_slots], [sort_ids + entry], finished, 4, -1
.endif
        for_each_slot write_slot_back
.endm

.macro store_elements address, vector
.if DTYPE == 0
        vst     address, vector
.elif DTYPE == 1
        vst.bf16 address, vector
.else
        vst.f16 address, vector
.endif
.endm

; The mean is over the true width of the row's table. IDs rise, so `shape` only moves on.
.macro find_mean_square
        shl     t0, row, 2
        add     t0, t0, entry
        ld      t0, [sort_ids + t0]
.table: ld      t1, [shapes + shape]
        blt     t0, t1, .found
        add     shape, shape, 8
        jmp     .table
.found: setvl   n, WIDTH
        vld     v4, [update_stage + from + GRADIENTS]
        vfmul   v4, v4, v4
.if WIDTH > MAXVL
        mov     column, MAXVL
.more:  sub     n, WIDTH, column
        shl     t0, column, 2
        add     t0, t0, from
        setvl   n, n
        vld     v1, [update_stage + t0 + GRADIENTS]
        vfmul   v1, v1, v1
        vfadd   v4, v4, v1
        add     column, column, MAXVL
        blt     column, WIDTH, .more
        setvl   n, MAXVL
.endif
        vscan.fadd v4, v4
        ld      t1, [shapes + shape + 4]
        vfdiv   v4, v4, t1
        vget    mean_square, v4, min(WIDTH, MAXVL) - 1
.endm

.macro load_merged
        vld     v1, [update_stage + from + GRADIENTS]
.endm

.macro load_state
.if ROW_SLOT
        vmov    v2, old_slot
        vmov    v4, mean_square
.endif
        for_each_slot load_slot
        load_elements v0, [update_stage + to + WEIGHTS]
.endm

.macro optimize
        call    optimizer
.if MIN_VALUE > -inf
        vfmax   v0, v0, MIN_VALUE
.endif
.if MAX_VALUE < inf
        vfmin   v0, v0, MAX_VALUE
.endif
        add     from, from, 4 * MAXVL
.if DTYPE != 0
        add     to, to, ELEMENT_BYTES * MAXVL
.endif
.endm

.macro store_weights
        store_elements [update_stage + to + WEIGHTS - ELEMENT_BYTES * MAXVL], v0
.endm

; Updates the values from `from` up to elements_end in the f32 arrays, and from `to` on in the weights.
; Between whole vectors, stores and loads take turns, as they have a slot each.
.macro update_elements
.more:  set_length from, elements_end
        load_merged
        jmp     .state
.whole: load_merged
        for_each_slot store_slot
        store_weights
.state: load_state
        optimize
        bge     elements_end, from + 4 * MAXVL, .whole
        for_each_slot store_slot
        store_weights
        blt     from, elements_end, .more
.endm

.macro update_rows
.if AS_ONE_ROW
        mul     elements_end, finished, VALUE_BYTES
        add     elements_end, elements_end, this_stage
        mov     from, this_stage
        mov     to, this_stage
        update_elements
.else
        mov     row, 0
.if ROW_SLOT
        mul     these_slots, turn, ROW_SLOT_PAIRS
.endif
.row:   mul     from, row, VALUE_BYTES
        add     from, from, this_stage
.if DTYPE != 0
        mul     to, row, ROW_BYTES
        add     to, to, this_stage
.endif
        add     elements_end, from, VALUE_BYTES
.if ROW_SLOT
        find_mean_square
        shl     t2, row, 2
        add     t2, t2, these_slots
        ld      old_slot, [row_slots + t2]
        update_elements
        vget    old_slot, v2, 0
        st      [row_slots + t2], old_slot
.else
        update_elements
.endif
        add     row, row, 1
        blt     row, finished, .row
.endif
        write_back
.endm
