; Finds each partition's distinct IDs, sends them to their owner, and notes each entry's slot.
; A tile takes the partitions of its slice of the owners, as many at a time as it has room for.

; With fewer cores than tiles, several tiles share a partition, if it can be long enough to pay.
.equ MOST_TILES_EACH, min(TILES / CORES, MAXVL)
.equ TILES_EACH, max(1, min(MOST_TILES_EACH, MAX_IDS / (2 * MAXVL)))
.equ CUTS_RUNS, RUN_CHUNK > 0 && RUN_CHUNK < min(MAX_IDS, ROWS)

.if MOST_TILES_EACH > 1
.spmem part_lengths, 2 * 4 * MOST_TILES_EACH    ; collected on the partition's first tile, and a copy
.endif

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

; Equal IDs arrive side by side. Their list replaces them, 32 B lower, and their slots, from `slot`
; on, go to entry_samples.
.macro find_distinct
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
.endm

; Sends the complement of t0, through the word at `next`.
.macro send_header
        xor     t0, t0, -1
        st      [partners + next], t0
        shl     t0, core, 2
        send    [list_headers + t0], [partners + next], 4, partner, -1, -1
.endm

.if TILES_EACH == 1
.macro send_list
        mul     slot, partner, LIST
        and     t0, end - 4, -32
        setvl   n, 8
        vst     [entry_samples + t0], -1
.if BOUNDS_CHECK != 2
        bne     count, 1, .several
        ld      t0, [sorted_ids + first + 32]
        st      [entry_samples + first], slot
        jmp     .header
.several:
.endif
        find_distinct
        ld      t0, [sorted_ids + first]
        beq     distinct, 1, .header
        mul     t0, core, 4 * LIST
        shl     t1, distinct, 2
        send    [list_ids + t0], [sorted_ids + first], t1, partner, -1, -1
        xor     t0, distinct, -1
.header:
        send_header
.endm

.macro store_slots
        shl     t0, batch_first, 2
        and     t1, end + 31, -32
        copy    [entry_slots + t0], [entry_samples], t1, -1
.endm

dedup:  for_each_partition send_list, store_slots

.else
; Each tile takes a part of one partition, cut between runs. It learns where its IDs go in the list
; once the tiles before it have counted theirs.

.reg part, r38
.reg first_tile, r40
.reg loaded_end, r42
.reg total, r44

dedup:  tileid  tile
        div     partner, tile, TILES_EACH
        mul     first_tile, partner, TILES_EACH
        sub     part, tile, first_tile
        bge     partner, CORES, .exchange
        mul     t0, round, 4 * POINTERS
        copy    [per_core], [row_pointers + t0 + 28], 4 * (CORES + 1), loaded
        wait    loaded, 1
        find_partition batch_first, count
        div     t2, count + (TILES_EACH - 1), TILES_EACH
        max     t2, t2, MAXVL
        mul     first, part, t2
        bge     first, count, .counted
        add     end, first, t2
        min     end, end, count
        min     loaded_end, count, end + min(MAX_IDS, ROWS)
        shl     batch_first, batch_first, 2
        shl     first, first, 2
        shl     end, end, 2
        shl     loaded_end, loaded_end, 2
        st      [sorted_ids + 28], -1
        max     at, first - 4, 0
        add     t0, batch_first, at
        sub     t1, loaded_end, at
        copy    [sorted_ids + at + 32], [embedding_ids + t0], t1, loaded
        wait    loaded, 1
        skip_to_run first, loaded_end, 32
        bge     first, end, .counted
        skip_to_run end, loaded_end, 32
        find_distinct
.counted:
        st      [partners], distinct
        shl     t0, part, 2
        put     [part_lengths + t0], [partners], 4, first_tile, stored
        wait    stored, 1
.exchange:
        barrier
        beq     distinct, 0, .done
        get     [part_lengths + 4 * TILES_EACH], [part_lengths], 4 * TILES_EACH, first_tile, loaded
        setvl   n, TILES_EACH
        wait    loaded, 1
        vld     v0, [part_lengths + 4 * TILES_EACH]
        vscan.add v0, v0
        vget    total, v0, TILES_EACH - 1
        vget    slot, v0, part
        sub     slot, slot, distinct

        ld      t0, [sorted_ids + first]
        beq     total, 1, .header
        mul     t0, core, LIST
        add     t0, t0, slot
        shl     t0, t0, 2
        shl     t1, distinct, 2
        send    [list_ids + t0], [sorted_ids + first], t1, partner, -1, -1
        bne     part, 0, .slots
        xor     t0, total, -1
.header:
        send_header

.slots: mul     t0, partner, LIST
        add     slot, slot, t0
        mov     at, first
.more:  set_length at, end
        vst.add [entry_samples + at], slot
        add     at, at, 4 * MAXVL
        blt     at, end, .more
        shl     count, count, 2
        bne     end, count, .store
        setvl   n, 7
        vst     [entry_samples + end], -1
        and     end, end + 31, -32
.store: add     t0, batch_first, first
        sub     t1, end, first
        copy    [entry_slots + t0], [entry_samples + first], t1, -1
.done:  halt
.endif
