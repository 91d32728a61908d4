; Finds each partition's distinct IDs, sends them to their owner, and notes each entry's slot.
; A tile takes the partitions of its slice of the owners, as many at a time as it has room for.

.equ CUTS_RUNS, RUN_CHUNK > 0 && RUN_CHUNK < min(MAX_IDS, ROWS)

.reg first, r32                                 ; the partition, in bytes from batch_first
.reg end, r33
.reg at, r34
.reg distinct, r35
.reg run_start, r36
.reg slot, r37
.reg window_bytes, r38
.reg next, r39                                  ; bytes into `partners`
.reg found, r40
.reg batch_first, r41                           ; the entries that are loaded, 32 B into sorted_ids
.reg batch_bytes, r42
.reg count, r43

; Sequencer: leaves the task running.
.macro send_lists
.if BOUNDS_CHECK == 1
        run     check_bounds
.endif
        task    dedup
.endm

.macro has_entries
        vld     v0, [per_core + t1]
        vld     v1, [per_core + t1 + 4]
        vadd    v0, v0, 7
        vand    v0, v0, -8
        vlt     m0, v0, v1
.endm

; Expands `visit` for each partition that is not empty, and `finish` after each batch of them.
.macro for_each_partition visit, finish
        tileid  tile
        start_slice
.window:
        measure_window window_bytes, .done
        mul     t0, round, POINTERS
        add     t0, t0, window_first
        shl     t0, t0, 2
        copy    [per_core], [row_pointers + t0 + 28], window_bytes + 4, loaded
        wait    loaded, 1
        find_partners has_entries, window_bytes, found
        mov     next, 0
.batch: bge     next, found, .next_window
        ld      partner, [partners + next]
        find_partition batch_first, count
        ld      batch_bytes, [per_core + window_bytes]
        sub     batch_bytes, batch_bytes, batch_first
        min     batch_bytes, batch_bytes, ENTRIES - 8
        shl     batch_bytes, batch_bytes, 2
        shl     t0, batch_first, 2
        copy    [sorted_ids + 32], [embedding_ids + t0], batch_bytes, loaded
        wait    loaded, 1
.partition:
        ld      partner, [partners + next]
        find_partition first, count
        sub     first, first, batch_first
        add     t0, first, count
        shl     t0, t0, 2
        blt     batch_bytes, t0, .finish
        mov     end, t0
        shl     first, first, 2
        add     partner, partner, window_first
        visit
        add     next, next, 4
        blt     next, found, .partition
.finish:
        finish
        jmp     .batch
.next_window:
        add     window_first, window_first, WINDOW_CORES
        jmp     .window
.done:  halt
.endm

.macro check_ids
        vltu    m1, v0, SHARD_ROWS
        mcount  t0, m1
        beq     t0, n, .in_range
        trap    partner                         ; an ID for this core lies outside the table
.in_range:
.endm

.if BOUNDS_CHECK == 1
.macro check_partition
.ids:   set_length first, end
        vld     v0, [sorted_ids + first + 32]
        check_ids
        add     first, first, 4 * MAXVL
        blt     first, end, .ids
.endm

.macro nothing
.endm

check_bounds:
        for_each_partition check_partition, nothing
.endif

; Equal IDs arrive side by side. The list replaces them, 32 B lower, and slots go to entry_samples.
.macro send_list
        mul     slot, partner, LIST
        and     t0, end - 4, -32
        setvl   n, 8
        vst     [entry_samples + t0], -1
.if BOUNDS_CHECK != 2
        bne     count, 1, .several
        ld      t0, [sorted_ids + first + 32]
        st      [entry_samples + first], slot
        jmp     .one_id
.several:
.endif
        st      [sorted_ids + first + 28], -1
        mov     at, first
        mov     distinct, 0
.if CUTS_RUNS
        mov     run_start, 0
.endif
.ids:   set_length at, end
        vld     v0, [sorted_ids + at + 32]
        vld     v1, [sorted_ids + at + 28]
        vne     m0, v0, v1
.if BOUNDS_CHECK == 2
        check_ids
.endif
.if CUTS_RUNS
        ; A long run counts as a new ID every RUN_CHUNK entries; the owner merges them again.
        shr     t0, at, 2
        viota   v2, t0
        vscan.max v3, v2, m0
        vmax    v3, v3, run_start
        vsub    v2, v2, v3
        vrem    v2, v2, RUN_CHUNK
        veq     m0, v2, 0
        vget    run_start, v3, n - 1
.endif
        vmov    v1, 1
        vscan.add v1, v1, m0
        shl     t0, distinct, 2
        add     t0, t0, first
        vcompress [sorted_ids + t0], v0, m0
        mcount  t1, m0
        add     t0, slot, distinct - 1
        vadd    v1, v1, t0
        vst     [entry_samples + at], v1
        add     distinct, distinct, t1
        add     at, at, 4 * MAXVL
        blt     at, end, .ids

        ld      t0, [sorted_ids + first]
        beq     distinct, 1, .one_id
        mul     t0, core, 4 * LIST
        shl     t1, distinct, 2
        send    [list_ids + t0], [sorted_ids + first], t1, partner, -1, -1
        xor     t0, distinct, -1
.one_id:
        xor     t0, t0, -1
        st      [partners + next], t0
        shl     t0, core, 2
        send    [list_headers + t0], [partners + next], 4, partner, -1, -1
.endm

.macro store_slots
        shl     t0, batch_first, 2
        and     t1, end + 31, -32
        copy    [entry_slots + t0], [entry_samples], t1, -1
.endm

dedup:  for_each_partition send_list, store_slots
