; The owner reads the lists that it has received, as if they lay end to end in the order of their
; sources. On a small machine each tile takes an equal share of their IDs, and on a large one the
; lists of its slice of the sources.

.equ EQUAL_SHARES, CORES <= MAXVL
.equ JOINS, KEEP_LISTS || BACKWARD              ; the lists go to received_ids, for the update

.if JOINS && !EQUAL_SHARES
.hbm slice_lengths, 4 * TILES
.endif

.reg window_bytes, r32
.reg next, r33                                  ; bytes into `partners`
.reg found, r34
.reg row, r35                                   ; what remains of the present list
.reg end, r36
.reg filled, r37                                ; bytes of IDs in sorted_ids, and of slots in entry_samples
.reg joined, r38                                ; their place among all the lists
.reg share, r39                                 ; the IDs that the tile has yet to take
.reg header, r40

.macro load_headers none
        measure_window window_bytes, none
        shl     t0, window_first, 2
        copy    [per_core], [list_headers + t0], window_bytes, loaded
        wait    loaded, 1
.endm

; Sets v0 to the lengths of the lists from byte t1 of the window on.
.macro load_lengths
        vld     v0, [per_core + t1]
        vshr    v1, v0, 31
        vmax    v0, v0, v1
.endm

.macro has_list
        vld     v0, [per_core + t1]
        vne     m0, v0, 0
.endm

; Sets t2 to the IDs of all lists, and selects the lists that reach into the tile's share of them.
.macro is_in_share
        load_lengths
        vscan.add v1, v0
        vget    t2, v1, CORES - 1
        mul     joined, t2, tile
        mul     share, t2, tile + 1
        divide  joined, TILES
        divide  share, TILES
        vsub    v0, v1, v0
        vmax    v2, v0, joined
        vmin    v1, v1, share
        vlt     m0, v2, v1
        mfirst  t0, m0
        min     t0, t0, CORES - 1
        vget    row, v0, t0
        sub     share, share, joined
        sub     row, joined, row
.endm

; Adds the words of v0 to a register.
.macro add_up total
        vscan.add v0, v0
        vget    t0, v0, n - 1
        add     total, total, t0
.endm

; Sets `joined` to the IDs in the slices before this tile's, and t2 to those and its own.
.macro count_slices
        mov     t2, 0
        start_slice
.window:
        load_headers .counted
        mov     t1, 0
.lists: set_length t1, window_bytes
        load_lengths
        add_up  t2
        add     t1, t1, 4 * MAXVL
        blt     t1, window_bytes, .lists
        add     window_first, window_first, WINDOW_CORES
        jmp     .window
.counted:
        st      [partners], t2
        shl     end, tile, 2
        copy    [slice_lengths + end], [partners], 4, stored
        wait    stored, 1
        barrier
        beq     tile, 0, .first
        copy    [sorted_ids], [slice_lengths], end, loaded
        wait    loaded, 1
        mov     t1, 0
.tiles: set_length t1, end
        vld     v0, [sorted_ids + t1]
        add_up  joined
        add     t1, t1, 4 * MAXVL
        blt     t1, end, .tiles
.first: add     t2, t2, joined
.endm

; Puts this round's t2 IDs behind those of the rounds before it. The last tile notes where they end.
.macro place_round
.if LIST_ROUNDS > 1
        add     joined, joined, received_end
        add     t2, t2, received_end
.endif
        bne     tile, TILES - 1, .noted
        st      [per_core + 4 * WINDOW_CORES], t2
        mul     t0, round, LIST_ROUNDS > 1 ? 4 : 0
        copy    [received_ends + t0], [per_core + 4 * WINDOW_CORES], 4, -1
.noted: shl     joined, joined, 2
.endm

; Adds as much of the present list as there is room for.
.macro take_ids
        sub     t2, end, row
        shl     t2, t2, 2
        sub     t0, 4 * ENTRIES, filled
        min     t2, t2, t0
        mul     t0, partner, LIST
        add     t0, t0, row
        shl     t1, t0, 2
        copy    [sorted_ids + filled], [list_ids + t1], t2, -1
        mul     t1, first_list, LIST
        add     t0, t0, t1
        mov     t1, filled
        add     filled, filled, t2
        shr     t2, t2, 2
        add     row, row, t2
.slots: set_length t1, filled
        viota   v0, t0
        vst     [entry_samples + t1], v0
        add     t0, t0, MAXVL
        add     t1, t1, 4 * MAXVL
        blt     t1, filled, .slots
.endm

.macro take_one_id
        add     t0, first_list, partner
        mul     t0, t0, LIST
        xor     t1, header, -1
        st      [sorted_ids + filled], t1
        st      [entry_samples + filled], t0
        add     filled, filled, 4
        mov     row, 1
.endm

.macro store_joined
        copy    [received_ids + joined], [sorted_ids], filled, -1
        copy    [received_slots + joined], [entry_samples], filled, -1
        add     joined, joined, filled
.endm

; Starts a task that expands `use` whenever it has filled sorted_ids, and at the end. `use` must wait for
; every stream that reads the IDs or slots.
.macro read_lists use
        tileid  tile
.if EQUAL_SHARES
        mov     slice_end, CORES
.else
.if JOINS
        count_slices
        place_round
.endif
        start_slice
.endif
.window:
        load_headers .done
.if EQUAL_SHARES
        barrier
        find_partners is_in_share, window_bytes, found
.if JOINS
        place_round
.endif
.else
        find_partners has_list, window_bytes, found
        beq     found, 0, .next_window
.endif
        mov     next, 0
.list:  bge     next, found, .clear
        ld      partner, [partners + next]
        shl     t0, partner, 2
        ld      header, [per_core + t0]
        add     partner, partner, window_first
        max     end, header, 1
.if EQUAL_SHARES
        add     t0, row, share
        min     end, end, t0
        sub     share, t0, end
.endif
        blt     0, header, .ids
        take_one_id
        jmp     .taken
.ids:   take_ids
.taken: blt     filled, 4 * ENTRIES, .next_list
        call    .use
        ld      partner, [partners + next]
        add     partner, partner, window_first
        blt     row, end, .ids
.next_list:
        mov     row, 0
        add     next, next, 4
        jmp     .list

.clear:
.if EQUAL_SHARES
        bne     tile, 0, .done
.endif
        fill_with_zeros per_core, WINDOW_CORES
        shl     t0, window_first, 2
        copy    [list_headers + t0], [per_core], window_bytes, -1
.next_window:
        add     window_first, window_first, WINDOW_CORES
        jmp     .window
.use:   finish_streams
        use
        mov     filled, 0
        ret

.done:  beq     filled, 0, .end
        call    .use
.end:
.endm
