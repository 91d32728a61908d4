; The source's part of the forward pass: activation[sample] += gain * row.
;
; Each tile scans all of the core's entries and keeps those of its own samples. It fetches the rows
; of two batches of them while it adds up the batch before those, always in the same order.

.equ BATCH_BYTES, 4 * up(STAGE_ROWS + MAXVL, 8) ; a batch, and what the last vector brought beyond it

.if OPERAND_IN_HBM
.spmem scaled_rows, STAGE_ROWS * VALUE_BYTES, payload
.else
.spmem operand, TILE_ROWS * VALUE_BYTES, payload
.endif
.spmem batch_slots, 3 * BATCH_BYTES
.spmem batch_samples, 3 * BATCH_BYTES
.spmem batch_gains, 3 * BATCH_BYTES, payload

.reg kept, r32                                  ; entries in the batch being filled
.reg filling, r33                               ; its offset; and that of the one being added up
.reg adding, r34
.reg filling_stage, r35
.reg adding_stage, r36
.reg fetching, r37                              ; rows of the newest batch, the next and the oldest
.reg coming, r45
.reg arrived, r38
.reg entry, r39
.reg entries_end, r40
.reg from, r41
.reg to, r42
.reg gain, r43
.reg column, r44

clear_activations:
        tileid  tile
.if OPERAND_IN_HBM
        fill_with_zeros scaled_rows, STAGE_ROWS * WIDTH
        count_own_rows kept
        mul     to, tile, VALUE_BYTES
.rows:  min     n, kept, STAGE_ROWS
        copy.strided [activations + to], [scaled_rows], n, VALUE_BYTES, TILES * VALUE_BYTES, -1
        add     to, to, STAGE_ROWS * TILES * VALUE_BYTES
        sub     kept, kept, n
        blt     0, kept, .rows
        halt
.else
        fill_with_zeros operand, TILE_ROWS * WIDTH
        halt

store_activations:
        tileid  tile
        count_own_rows n
        mul     to, tile, VALUE_BYTES
        copy.strided [activations + to], [operand], n, VALUE_BYTES, TILES * VALUE_BYTES, -1
        halt
.endif

.macro load_entries
        copy    [sorted_ids + t1], [entry_slots + t0], t2, loaded
        copy    [entry_samples + t1], [sample_ids + t0], t2, loaded
        copy    [entry_gains + t1], [gains + t0], t2, loaded
.endm

.macro quantize vector
        .equ    .step, (QUANT_HIGH - QUANT_LOW) / (QUANT_BUCKETS - 1.0)
        vfmax   vector, vector, QUANT_LOW
        vfmin   vector, vector, QUANT_HIGH
        vfsub   vector, vector, QUANT_LOW
        vfdiv   vector, vector, .step
        vfadd   vector, vector, 0.5
        vffloor vector, vector
        vfmul   vector, vector, .step
        vfadd   vector, vector, QUANT_LOW
.endm

.macro move_surplus buffer
        vld     v0, [buffer + from + 4 * STAGE_ROWS]
        vst     [buffer + filling], v0
.endm

combine:
        tileid  tile
        mul     t0, round, 4 * POINTERS
        copy    [per_core], [row_pointers + t0 + 28], 4, loaded
        copy    [per_core + 4], [row_pointers + t0 + 28 + 4 * CORES], 4, loaded
        wait    loaded, 2
        mov     partner, 0
        find_partition scan_first, scan_count   ; all partitions, as one
        start_scan load_entries

.fill:  bge     kept, STAGE_ROWS, .fetch
.filter:
        scan_on load_entries, 3, .fetch
        vld     v0, [entry_samples + scan_at]
        shl     to, kept, 2
        add     to, to, filling
        vand    v1, v0, 0x40000000 | (TILES - 1) ; the high bit is set in padding
        veq     m0, v1, tile
        vcompress [batch_samples + to], v0, m0
        mcount  t0, m0
        vld     v2, [sorted_ids + scan_at]
        vcompress [batch_slots + to], v2, m0
        vld     v3, [entry_gains + scan_at]
        vcompress [batch_gains + to], v3, m0
        add     kept, kept, t0
        blt     kept, STAGE_ROWS, .filter

.fetch: min     fetching, kept, STAGE_ROWS
        beq     fetching, 0, .add
        gather  [stage + filling_stage], [rows_received], [batch_slots + filling], fetching, ROW_BYTES, fetched

.add:   beq     arrived, 0, .turn
        shl     entries_end, arrived, 2
        add     entries_end, entries_end, adding
.if !OPERAND_IN_HBM
        setvl   n, arrived
        vld     v0, [batch_samples + adding]
        vshr    v0, v0, log2(TILES)
        vmul    v0, v0, VALUE_BYTES
        vst     [batch_samples + adding], v0
.endif
        wait    fetched, 1
        mov     column, 0
.columns:
        sub     n, WIDTH, column
        mul     from, column, ELEMENT_BYTES
        shl     t1, column, 2
        add     from, from, adding_stage
        mov     entry, adding
        setvl   n, n
.row:   ld      gain, [batch_gains + entry]
        load_elements v0, [stage + from]
.if QUANT_BUCKETS
        quantize v0
.endif
.if OPERAND_IN_HBM
        vfmul   v0, v0, gain
        vst     [scaled_rows + t1], v0
        add     t1, t1, VALUE_BYTES
.else
        ld      to, [batch_samples + entry]
        vfmul   v0, v0, gain
.if WIDTH > MAXVL
        add     to, to, t1
.endif
        vst.fadd [operand + to], v0             ; accumulate
.endif
        add     entry, entry, 4
        add     from, from, ROW_BYTES
        blt     entry, entries_end, .row
        add     column, column, MAXVL
        blt     column, WIDTH, .columns
.if OPERAND_IN_HBM
        scatter.fadd [activations], [scaled_rows], [batch_samples + adding], arrived, VALUE_BYTES, stored ; accumulate
        wait    stored, 1
.endif
        rotate  adding, BATCH_BYTES
        rotate  adding_stage, STAGE_BYTES

.turn:  sub     kept, kept, fetching
        mov     from, filling
        rotate  filling, BATCH_BYTES
        rotate  filling_stage, STAGE_BYTES
        setvl   n, kept
        move_surplus batch_slots
        move_surplus batch_samples
        move_surplus batch_gains
        mov     arrived, coming
        mov     coming, fetching
        or      t0, arrived, coming
        bne     t0, 0, .fill
        halt
