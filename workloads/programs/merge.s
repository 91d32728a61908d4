; The owner's part of the backward pass: brings the sums for each ID together, and updates its row.
;
; IDs are shared among tiles by a hash. A tile takes its range of hashes in pieces that fit its
; SPMEM, and sorts each piece by ID. The sort is stable, so sums are always added in one order.
; A row's weights and slots are fetched with its sums, so the merged sum never leaves SPMEM.

.reg hash, r17                                  ; the present piece, and the end of the tile's range
.reg piece, r18
.reg hashes_end, r19
.reg usual_piece, r8
.reg count, r32                                 ; bytes of IDs in the piece
.reg sorted, r33                                ; offsets of the two sides of the sort buffers
.reg spare, r34
; Of the sort, which no other loop runs beside.
.reg at, r54
.reg total, r55
.reg shift, r56
.reg ids_at, r57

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

.macro load_digits
        add     ids_at, sorted, at
        set_length at, count
        vld     v0, [sort_ids + ids_at]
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

        ; Places are handed out one issue at a time, as each depends on the one before. Past the end
        ; of the last vector, earlier digits or zeros take places that nothing needs any more.
        setvl   n, MAXVL
        vst     [sorted_ids], 0
        mov     at, 0
.move:  load_digits
        vdupcount v2, m0, v1
        vst     [sorted_ids], v1
        setvl   t0, LANES
        vld     v3, [sorted_ids]
.rept MAXVL / LANES, k
        vldx    v1, [digit_places], v(3 + k % 2)
.if (k + 1) * LANES < MAXVL
        vld     v(4 - k % 2), [sorted_ids + 4 * LANES * (k + 1)]
.endif
        vstx.add [digit_places], v(3 + k % 2), 1
        vst     [entry_samples + 4 * LANES * k], v1
.endr
        setvl   n, n
        vld     v3, [entry_samples]
        vadd    v3, v3, v2
        vstx    [sort_ids + spare], v3, v0
        vld     v1, [sort_slots + ids_at]
        vstx    [sort_slots + spare], v3, v1
        add     at, at, 4 * MAXVL
        blt     at, count, .move
        mov     t0, sorted
        mov     sorted, spare
        mov     spare, t0
.endm

.macro reorder_slots followers
        heads_first sort_slots, followers
.endm

.macro fetch_sums
        fetch_rows
        gather  [update_stage + this_stage + GRADIENTS], [sums_received], [sort_slots + planned], n, VALUE_BYTES, fetched
.endm

.macro await_sums
        wait    fetched, 1
.endm

.macro load_sum k
        vld     v(k % 3), [update_stage + row_from + k * VALUE_BYTES]
.endm

.macro find_head k
        ld      r(PLACE_REGS + k % 2), [sort_ids + row_at + 4 * k]
.endm

.macro add_sum k
        add_to_head update_stage, k
.endm

.macro keep_first_sums
.endm

.macro add_other_sums
        for_each_row VALUE_BYTES, load_sum, find_head, add_sum
.endm

.macro move_to_front array
        vld     v0, [array + 4 * SORT_ROOM + 32]
        vst     [array + 32], v0
.endm

merge_and_update:
        tileid  tile
        mov     unlanded, 1
        mov     scan_first, received_first
        sub     scan_count, received_end, received_first
        beq     scan_count, 0, .done
        prepare_update
        first_hash hash, tile
        first_hash hashes_end, tile + 1
        ; As few pieces as should fit, with a tenth to spare.
        mul     t0, scan_count, 11
        div     t0, t0, 10 * TILES * SORT_ROOM
        sub     usual_piece, hashes_end, hash
        add     usual_piece, usual_piece, t0
        div     usual_piece, usual_piece, t0 + 1
        min     usual_piece, usual_piece, 1 << 31
.if SPLIT
        split_entries load_received, 2, find_hash_tiles, keep_received, store_received
.endif
.piece: sub     piece, hashes_end, hash
        min     piece, piece, usual_piece
.select:
        mov     count, 0
        start_scan load_scanned
.more:  scan_on load_scanned, 2, .sort
        vld     v0, [sorted_ids + scan_at]
        vmul    v1, v0, PRIME
        vsub    v1, v1, hash
        vltu    m0, v1, piece
        vcompress [sort_ids + count + 32], v0, m0
        mcount  t0, m0
        vld     v2, [entry_samples + scan_at]
        vcompress [sort_slots + count + 32], v2, m0
        shl     t0, t0, 2
        add     count, count, t0
        bge     4 * SORT_ROOM, count, .more

        ; Too many. The copies of a single ID are added up as they come. Any other piece is cut short
        ; at the hash of one of its IDs, which soon leaves a hot ID in a piece of its own.
        mov     entry, 32
        mov     entries_end, 4 * SORT_ROOM + 32
        beq     piece, 1, .reduce
        abandon_scan 2
        ld      piece, [sort_ids + 2 * SORT_ROOM + 32]
        mul     piece, piece, PRIME
        sub     piece, piece, hash
        and     piece, piece, 0xffffffff
        max     piece, piece, 1
        jmp     .select

.sort:  beq     count, 0, .next
        mov     sorted, 32
        and     spare, count + 95, -32
        mov     shift, 0
.pass:  sort_by_digit
        add     shift, shift, DIGIT_BITS
        blt     shift, ID_BITS, .pass
        mov     entry, sorted
        add     entries_end, sorted, count
        st      [sort_ids + entries_end], -1

.reduce:
        st      [sort_ids + entry - 4], -1
        await_landing
        mov     shape, 0
        reduce  sort_ids, update_stage, UPDATE_ROWS, (2 + SLOTS) * UPDATE_BYTES, reorder_slots, fetch_sums, await_sums, keep_first_sums, add_other_sums, update_rows
        finish_streams
        beq     carries, 0, .next
        sub     count, count, 4 * SORT_ROOM
        set_length 0, count
        move_to_front sort_ids
        move_to_front sort_slots
        jmp     .more

.next:  add     hash, hash, piece
        blt     hash, hashes_end, .piece
.done:  await_landing
        halt
