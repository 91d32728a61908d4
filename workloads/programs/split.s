; Sorts a core's entries by the group of tiles that needs them, keeping their order within a group.
; Each tile takes an equal slice and goes through it twice: first to count what it has for each
; group, and then, once all counts have given it its places, to write the entries there.

.equ GROUPS, ceildiv(TILES, GROUP_TILES)

.hbm group_counts, 4 * GROUPS * TILES
.spmem group_starts, 4 * (GROUPS * TILES + 1)   ; by group, and then by the tile that writes
.spmem group_places, 4 * GROUPS

; Moves the words of one array that m0 selects from the chunk to the rest of the ring.
.macro keep_words ring, from, to
        vld     v2, [ring + from]
        vcompress [ring + to], v2, m0
.endm

; Replaces scan_first and scan_count by the range that this tile's group has in the split arrays.
;   load        is as for a scan, and starts `streams` streams
;   find_tiles  gives in v1 the tile that needs each entry at a ring offset
;   keep        applies keep_words to each array
;   store       starts as many streams, of t2 bytes from ring offset t1 to byte t0 of the split arrays
.macro split_entries load, streams, find_tiles, keep, store
        .reg    .first, r48                     ; the slice, in bytes
        .reg    .end, r49
        .reg    .at, r50
        .reg    .bytes, r51                     ; of the chunk
        .reg    .group, r52
        .reg    .from, r53
        .reg    .to, r54
        .reg    .writing, r55
        .reg    .lowest, r56                    ; the group's first tile
        .reg    .total, r57
        div     t0, scan_count + (8 * TILES - 1), 8 * TILES
        shl     t0, t0, 3
        mul     .first, t0, tile
        add     .end, .first, t0
        min     .end, .end, scan_count
        add     .first, .first, scan_first
        add     .end, .end, scan_first
        shl     .first, .first, 2
        shl     .end, .end, 2
        setvl   n, GROUPS
        vst     [group_places], 0
        mov     .writing, 0
.slice: mov     .at, .first
.chunk: bge     .at, .end, .sliced
        sub     .bytes, .end, .at
        min     .bytes, .bytes, 4 * SCAN
        mov     t0, .at
        mov     t1, 0
        mov     t2, .bytes
        load
        mov     .group, 0
        mov     .lowest, 0
        mov     .to, 4 * SCAN
        wait    loaded, streams
.next_group:
        mov     .from, 0
        mov     t1, .to
.entries:
        sub     n, .bytes, .from
        shr     n, n, 2
        setvl   n, n
        find_tiles .from
        vsub    v1, v1, .lowest
        vltu    m0, v1, GROUP_TILES
        mcount  t0, m0
        beq     .writing, 0, .counted
        keep    .from, .to
.counted:
        shl     t0, t0, 2
        add     .to, .to, t0
        add     .from, .from, 4 * MAXVL
        blt     .from, .bytes, .entries
        ld      t0, [group_places + .group]
        sub     t2, .to, t1
        shr     n, t2, 2
        add     n, n, t0
        st      [group_places + .group], n
        beq     .writing, 0, .not_yet
        shl     t0, t0, 2
        store
.not_yet:
        add     .group, .group, 4
        add     .lowest, .lowest, GROUP_TILES
        blt     .group, 4 * GROUPS, .next_group
        mul     t0, .writing, GROUPS * streams
        wait    stored, t0
        add     .at, .at, 4 * SCAN
        jmp     .chunk
.sliced:
        bne     .writing, 0, .written

        shl     .at, tile, 2
        copy.strided [group_counts + .at], [group_places], GROUPS, 4, 4 * TILES, stored
        wait    stored, 1
        barrier
        st      [group_starts], 0
        copy    [group_starts + 4], [group_counts], 4 * GROUPS * TILES, loaded
        mov     .total, 0
        mov     .from, 0
        wait    loaded, 1
.sum:   sub     n, 4 * GROUPS * TILES, .from
        shr     n, n, 2
        setvl   n, n
        vld     v0, [group_starts + .from + 4]
        vscan.add v0, v0
        vadd    v0, v0, .total
        vst     [group_starts + .from + 4], v0
        vget    .total, v0, n - 1
        add     .from, .from, 4 * MAXVL
        blt     .from, 4 * GROUPS * TILES, .sum
        setvl   n, GROUPS
        viota   v0, 0
        vmul    v0, v0, TILES
        vldx    v0, [group_starts + .at], v0
        vst     [group_places], v0
        mov     .writing, 1
        jmp     .slice

.written:
        div     t0, tile, GROUP_TILES
        mul     t0, t0, 4 * TILES
        ld      scan_first, [group_starts + t0]
        ld      scan_count, [group_starts + t0 + 4 * TILES]
        sub     scan_count, scan_count, scan_first
        barrier
.endm
