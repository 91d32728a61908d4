; The source's part of the forward pass: activation[sample] += gain * row.
;
; Each tile scans the core's entries and keeps those of its own samples. It fetches the rows
; of two batches of them while it adds up the batch before those, always in the same order.

.equ COMBINE_STARTS_EARLY, 1                    ; it picks out its first entries while rows are on their way
.equ BATCH_BYTES, 4 * up(STAGE_ROWS + MAXVL, 8) ; a batch, and what the last vector brought beyond it

.spmem batch_slots, 3 * BATCH_BYTES
.spmem batch_samples, 3 * BATCH_BYTES
.spmem batch_gains, 3 * BATCH_BYTES, payload
.if OPERAND_IN_HBM
.spmem scaled_rows, STAGE_ROWS * VALUE_BYTES, payload
.else
.spmem operand, TILE_ROWS * VALUE_BYTES, payload
.endif

.reg kept, r32                                  ; entries in the batch being filled
.reg filling, r33                               ; its offset; and that of the one being added up
.reg adding, r34
.reg filling_stage, r35
.reg adding_stage, r36
.reg fetching, r37                              ; rows of the newest batch, the next and the oldest
.reg coming, r45
.reg arrived, r38
.reg from, r41
.reg to, r42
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

; Sets v0 to the samples of the entries at a ring offset, and v1 to the tiles that hold them. The high
; bit that is set in padding stays, so that padding goes to no tile.
.macro find_sample_tiles at
        vld     v0, [entry_samples + at]
.if EVEN_TILES
        vand    v1, v0, 0x40000000 | (TILES - 1)
.else
        vrem    v1, v0, TILES
        vand    v2, v0, 0x40000000
        vor     v1, v1, v2
.endif
.endm

.if SPLIT
.include "split.s"
.hbm split_slots, 4 * CORES * MAX_IDS
.hbm split_samples, 4 * CORES * MAX_IDS
.hbm split_gains, 4 * CORES * MAX_IDS, payload

.macro keep_entries from, to
        keep_words sorted_ids, from, to
        keep_words entry_samples, from, to
        keep_words entry_gains, from, to
.endm

.macro store_entries
        copy    [split_slots + t0], [sorted_ids + t1], t2, stored
        copy    [split_samples + t0], [entry_samples + t1], t2, stored
        copy    [split_gains + t0], [entry_gains + t1], t2, stored
.endm
.endif

.macro load_scanned
.if SPLIT
        copy    [sorted_ids + t1], [split_slots + t0], t2, loaded
        copy    [entry_samples + t1], [split_samples + t0], t2, loaded
        copy    [entry_gains + t1], [split_gains + t0], t2, loaded
.else
        load_entries
.endif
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

.macro load_row k
        load_elements v(k % 3), [stage + row_from + k * ROW_BYTES]
        ld      r(GAIN_REGS + k % 2), [batch_gains + row_at + 4 * k]
.endm

.macro scale_row k
.if !OPERAND_IN_HBM
        ld      r(PLACE_REGS + k % 2), [batch_samples + row_at + 4 * k]
.endif
.if QUANT_BUCKETS
        quantize v(k % 3)
.endif
        vfmul   v(k % 3), v(k % 3), r(GAIN_REGS + k % 2)
.endm

; t1 is the column's offset in the first row of the destination.
.macro add_row k
.if OPERAND_IN_HBM
        vst     [scaled_rows + t1], v(k % 3)
        add     t1, t1, VALUE_BYTES
.else
.if WIDTH > MAXVL
        add     r(PLACE_REGS + k % 2), r(PLACE_REGS + k % 2), t1
.endif
        vst.fadd [operand + r(PLACE_REGS + k % 2)], v(k % 3) ; accumulate
.endif
.endm

combine:
        tileid  tile
        mov     unlanded, 1
        mov     scan_first, first_entry
        mov     scan_count, entry_count
.if SPLIT
        split_entries load_entries, 3, find_sample_tiles, keep_entries, store_entries
.endif
        start_scan load_scanned

.fill:  bge     kept, STAGE_ROWS, .fetch
.filter:
        scan_on load_scanned, 3, .fetch
        find_sample_tiles scan_at
        shl     to, kept, 2
        add     to, to, filling
        veq     m0, v1, tile
        vcompress [batch_samples + to], v0, m0
        mcount  t0, m0
        vld     v2, [sorted_ids + scan_at]
        vcompress [batch_slots + to], v2, m0
        vld     v3, [entry_gains + scan_at]
        vcompress [batch_gains + to], v3, m0
        add     kept, kept, t0
        blt     kept, STAGE_ROWS, .filter

.fetch: await_landing
        min     fetching, kept, STAGE_ROWS
        beq     fetching, 0, .add
        gather  [stage + filling_stage], [rows_received], [batch_slots + filling], fetching, ROW_BYTES, fetched

.add:   beq     arrived, 0, .turn
        shl     rows_end, arrived, 2
        add     rows_end, rows_end, adding
.if !OPERAND_IN_HBM
        setvl   n, arrived
        vld     v0, [batch_samples + adding]
.if EVEN_TILES
        vshr    v0, v0, log2(TILES)
.else
        vsub    v0, v0, tile                    ; a multiple of TILES, so rounding makes the quotient exact
        vitof   v0, v0
        vfmul   v0, v0, 1.0 / TILES
        vfadd   v0, v0, 0.5
        vftoi   v0, v0
.endif
        vmul    v0, v0, VALUE_BYTES
        vst     [batch_samples + adding], v0
.endif
        wait    fetched, 1
        mov     column, 0
.columns:
        sub     n, WIDTH, column
        mul     row_from, column, ELEMENT_BYTES
        shl     t1, column, 2
        add     row_from, row_from, adding_stage
        mov     row_at, adding
        setvl   n, n
        for_each_row ROW_BYTES, load_row, scale_row, add_row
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
