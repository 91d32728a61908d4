; The owner's part of the backward pass: brings the sums for each ID together, and updates its row.
;
; IDs are shared among tiles by a hash. A tile takes its range of hashes in pieces that fit its
; SPMEM, and sorts each piece by ID. The sort is stable, so sums are always added in one order.

.equ ID_BITS, max(1, log2(SHARD_ROWS))
.equ PASSES, ceildiv(ID_BITS, 10)
.equ DIGIT_BITS, ceildiv(ID_BITS, PASSES)
.equ DIGITS, 1 << DIGIT_BITS

.spmem digit_places, 4 * DIGITS

.reg lists, r8
.reg hash, r9                                   ; the present piece, and the end of the tile's range
.reg piece, r10
.reg hashes_end, r11
.reg count, r32
.reg sorted, r33                                ; offsets of the two sides of the sort buffers
.reg spare, r34
.reg merged, r35                                ; the piece's place in sums_merged
.reg at, r36
.reg total, r37
.reg shift, r38
.reg in_flight, r39
.reg slot, r40

; Copies all lists end to end, and beside each ID the place of its sum in sums_received.
.macro join_lists
        shl     t0, first_list, 2
        shl     count, lists, 2
        st      [per_core], 0
        copy    [per_core + 4], [list_lengths + t0], count, loaded
        wait    loaded, 1
.sum:   sub     n, count, at
        shr     n, n, 2
        setvl   n, n
        vld     v0, [per_core + at + 4]
        vscan.add v0, v0
        vadd    v0, v0, scan_count
        vst     [per_core + at + 4], v0
        vget    scan_count, v0, n - 1
        add     at, at, 4 * MAXVL
        blt     at, count, .sum

        sub     job, tile, TILES
        mov     at, 0
.list:  add     job, job, TILES
        bge     job, lists, .joined
        shl     t0, job, 2
        ld      total, [per_core + t0]
        ld      count, [per_core + t0 + 4]
        sub     count, count, total
        beq     count, 0, .list
        shl     total, total, 2
        shl     count, count, 2
        add     t0, first_list, job
        mul     t0, t0, 4 * LIST
        copy    [received_ids + total], [list_ids + t0], count, loaded
        add     t0, at, count
        bge     4 * ENTRIES, t0, .room
        wait    stored, in_flight
        wait    loaded, in_flight
        mov     in_flight, 0
        mov     at, 0
.room:  mul     slot, job, LIST
        mov     from, at
        add     to, at, count
.slots: sub     n, to, at
        shr     n, n, 2
        setvl   n, n
        viota   v0, slot
        vst     [sorted_ids + at], v0
        add     slot, slot, MAXVL
        add     at, at, 4 * MAXVL
        blt     at, to, .slots
        mov     at, to
        copy    [received_slots + total], [sorted_ids + from], count, stored
        add     in_flight, in_flight, 1
        jmp     .list
.joined:
        wait    stored, in_flight
        wait    loaded, in_flight
        barrier
.endm

.macro load_received
        copy    [sorted_ids + t1], [received_ids + t0], t2, loaded
        copy    [entry_samples + t1], [received_slots + t0], t2, loaded
.endm

; Tiles share out the hashes by their upper 16 bits.
.macro first_hash out, of_tile
        shl     out, of_tile, 16
        add     out, out, TILES - 1
        divide  out, TILES
        shl     out, out, 16
.endm

.if SPLIT
.include "split.s"
.hbm split_ids, 4 * LISTS * LIST
.hbm split_slots, 4 * LISTS * LIST

.macro find_hash_tiles at
        vld     v0, [sorted_ids + at]
        vmul    v1, v0, PRIME
        vshr    v1, v1, 16
        vmul    v1, v1, TILES
        vshr    v1, v1, 16
.endm

.macro keep_received from, to
        keep_words sorted_ids, from, to
        keep_words entry_samples, from, to
.endm

.macro store_received
        copy    [split_ids + t0], [sorted_ids + t1], t2, stored
        copy    [split_slots + t0], [entry_samples + t1], t2, stored
.endm
.endif

.macro load_scanned
.if SPLIT
        copy    [sorted_ids + t1], [split_ids + t0], t2, loaded
        copy    [entry_samples + t1], [split_slots + t0], t2, loaded
.else
        load_received
.endif
.endm

; Counts the IDs whose hash lies in the piece, and keeps those that there is room for.
.macro select_piece
        mov     count, 0
        start_scan load_scanned
.more:  scan_on load_scanned, 2, .selected
        vld     v0, [sorted_ids + scan_at]
        min     to, count, SORT_ROOM
        shl     to, to, 2
        vmul    v1, v0, PRIME
        vsub    v1, v1, hash
        vltu    m0, v1, piece
        vcompress [sort_ids + to + 32], v0, m0
        mcount  t0, m0
        vld     v2, [entry_samples + scan_at]
        vcompress [sort_slots + to + 32], v2, m0
        add     count, count, t0
        jmp     .more
.selected:
.endm

.macro load_digits
        sub     n, count, at
        shr     n, n, 2
        add     from, sorted, at
        setvl   n, n
        vld     v0, [sort_ids + from]
        vshr    v1, v0, shift
        vand    v1, v1, DIGITS - 1
.endm

; One pass of a radix sort, from `sorted` to `spare`, which then change places.
.macro sort_by_digit
        fill_with_zeros digit_places, DIGITS
        mov     at, 0
.count: load_digits
        vstx.add [digit_places], v1, 1
        add     at, at, 4 * MAXVL
        blt     at, count, .count

        mov     at, 0
        mov     total, -1                       ; duplicate counts start from 1
        setvl   n, DIGITS
.sum:   vld     v0, [digit_places + at]
        vscan.add v1, v0
        vadd    v1, v1, total
        vsub    v0, v1, v0
        vst     [digit_places + at], v0
        vget    total, v1, min(DIGITS, MAXVL) - 1
        add     at, at, 4 * MAXVL
        blt     at, 4 * DIGITS, .sum

        ; Places are handed out one issue at a time, as each depends on the one before.
        mov     at, 0
.move:  load_digits
        vdupcount v2, m0, v1
        vst     [sorted_ids], v1
        vst     [entry_samples], v2
        shl     to, n, 2
        mov     t0, 0
        min     t2, n, LANES
.place: setvl   t1, t2
        vld     v1, [sorted_ids + t0]
        vld     v2, [entry_samples + t0]
        vldx    v3, [digit_places], v1
        vadd    v3, v3, v2
        vstx    [digit_places], v1, v3
        vst     [entry_samples + t0], v3
        add     t0, t0, 4 * LANES
        sub     t2, to, t0
        shr     t2, t2, 2
        min     t2, t2, LANES
        blt     0, t2, .place
        setvl   n, n
        vld     v3, [entry_samples]
        vstx    [sort_ids + spare], v3, v0
        vld     v1, [sort_slots + from]
        vstx    [sort_slots + spare], v3, v1
        add     at, at, 4 * MAXVL
        blt     at, count, .move
        mov     t0, sorted
        mov     sorted, spare
        mov     spare, t0
.endm

.macro fetch_sums
        gather  [stage + this_stage], [sums_received], [sort_slots + t0], n, VALUE_BYTES, fetched
.endm

; The distinct IDs go to the spare side, in step with their merged sums.
.macro store_merged
        shr     n, chunk, 2
        shl     t0, sums, 2
        add     t0, t0, spare
        setvl   n, n
        vld     v0, [sort_ids + entry]
        vcompress [sort_ids + t0], v0, m1
        mul     t0, sums, VALUE_BYTES
        add     t0, t0, merged
        mul     t2, finished, VALUE_BYTES
        copy    [sums_merged + t0], [stage + this_stage], t2, stored
.endm

.macro keep_merged
.endm

merge_and_update:
        tileid  tile
        join_lists
        beq     scan_count, 0, .done
        prepare_update
        first_hash hash, tile
        first_hash hashes_end, tile + 1
        ; As few pieces as should fit, with a tenth to spare.
        mul     t0, scan_count, 11
        div     t0, t0, 10 * TILES * SORT_ROOM
        sub     piece, hashes_end, hash
        add     piece, piece, t0
        div     piece, piece, t0 + 1
        min     piece, piece, 1 << 31
.if SPLIT
        split_entries load_received, 2, find_hash_tiles, keep_received, store_received
.endif
.piece: sub     t0, hashes_end, hash
        min     piece, piece, t0
        select_piece
        bge     SORT_ROOM, count, .fits
        shr     piece, piece + 1, 1
        jmp     .piece
.fits:  beq     count, 0, .next
        fetchadd merged, [counter], count, 0
        mul     merged, merged, VALUE_BYTES
        shl     count, count, 2
        mov     sorted, 32
        mov     spare, SORT_BYTES + 32
        mov     shift, 0
.pass:  sort_by_digit
        add     shift, shift, DIGIT_BITS
        blt     shift, ID_BITS, .pass

        mov     entry, sorted
        add     entries_end, sorted, count
        st      [sort_ids + entry - 4], -1
        st      [sort_ids + entries_end], -1
        reduce  sort_ids, 0, fetch_sums, store_merged, keep_merged
        update_rows spare, sums, merged
.next:  add     hash, hash, piece
        blt     hash, hashes_end, .piece
.done:  halt
