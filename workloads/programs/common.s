; What the forward and backward passes share: their buffers, and ways to share out and walk the work.
;
; An entry is one (ID, sample, gain) of the batch. A partition is the entries that this core, their
; source, has for one owner. A list is a partition's distinct IDs, as the owner receives them, and
; a slot is an ID's place among all of a core's lists: the other core * LIST + its place in the list.

.race_free                                      ; after an edit, `checks.sanitizer` tells if it still is

.equ VALUE_BYTES, 4 * WIDTH                     ; of a row of activations, gradients or slots
.equ ELEMENT_BYTES, DTYPE == 0 ? 4 : DTYPE == 3 ? 1 : 2
.equ TILE_ROWS, ceildiv(ROWS, TILES)            ; tile t holds rows t, t + TILES, ...
.equ POINTERS, max(CORES, 8)                    ; per minibatch
.equ BY_SAMPLE, MINIBATCHING == 2
.equ KEEP_LISTS, TRAINING && SORT_IN_FORWARD
; `auto` is negative: chunks of 256, or as much longer as adds at most SPARE_ITEMS to a list. Even
; a partition that is one hot ID then has enough chunks for every tile.
.equ SPARE_ITEMS, max(MAX_UNIQUE / 32, 4 * TILES)
.equ LEAST_CHUNK, LONG_RUN_CHUNK < 0 ? 256 : LONG_RUN_CHUNK
.equ CHUNK, max(LEAST_CHUNK, LONG_RUN_CHUNK < 0 ? ceildiv(MAX_IDS, SPARE_ITEMS) : 0)
.equ RUN_CHUNK, BACKWARD || KEEP_LISTS ? CHUNK : 0
.equ LIST, MAX_UNIQUE + (RUN_CHUNK > 0 ? MAX_IDS / max(RUN_CHUNK, 1) : 0)
.equ LIST_ROUNDS, KEEP_LISTS || (BACKWARD && BY_SAMPLE) ? MAX_MINIBATCHES : 1
.equ ENTRIES, up(MAX_IDS, 8) + 1024             ; a whole partition, and at least four scan chunks
.equ SCAN, ENTRIES >= 4096 ? 1024 : ENTRIES >= 2048 ? 512 : 256
; An array with a word for each core is cut into a slice for each tile, and read a window at a time.
.equ SLICE_CORES, ceildiv(CORES, TILES)
.equ WINDOW_CORES, CORES <= MAXVL ? CORES : min(SLICE_CORES, 256)
.equ PRIME, 2654435761
.equ EVEN_TILES, (TILES & (TILES - 1)) == 0     ; a power of two, so that shifts can divide by it
; Every tile scans a core's entries for its own. With many tiles that would fill HBM's bandwidth, so
; the entries are first split among groups of tiles (split.s), and a tile scans only its group's.
.equ SPLIT, TILES > 16 && CORES * MAX_IDS >= 4096
.equ GROUP_TILES, SPLIT ? ceildiv(TILES, 8) : TILES

.hbm table, SHARD_ROWS * ROW_BYTES, record=ROW_BYTES, payload, external
.hbm row_pointers, 4 * (8 + MAX_MINIBATCHES * POINTERS), external
.hbm embedding_ids, 4 * BUFFER_ENTRIES, external
.hbm sample_ids, 4 * BUFFER_ENTRIES, external
.hbm gains, 4 * BUFFER_ENTRIES, payload, external
.hbm entry_slots, 4 * up(BUFFER_ENTRIES, 8), external   ; -1 in the padding
; For each source: 0 if it sent no list, NOT the ID if it sent only one, and otherwise the length of
; its list in list_ids. Owners put the zeros back, so a source with nothing to say need not say so.
.hbm list_headers, 4 * CORES, external
.hbm list_ids, CORES * 4 * LIST, record=4 * LIST
; The owner's lists end to end, the slot of each of their IDs, and where each round's lists end.
.if KEEP_LISTS
.hbm received_ids, 4 * LIST_ROUNDS * CORES * LIST, external
.hbm received_slots, 4 * LIST_ROUNDS * CORES * LIST, external
.hbm received_ends, 4 * LIST_ROUNDS, external
.elif BACKWARD
.hbm received_ids, 4 * LIST_ROUNDS * CORES * LIST
.hbm received_slots, 4 * LIST_ROUNDS * CORES * LIST
.hbm received_ends, 4 * LIST_ROUNDS
.endif

; Every tile can hold a whole partition: 12 B per ID.
.spmem per_core, 4 * (WINDOW_CORES + 1)
.spmem partners, 4 * WINDOW_CORES                     ; the places in the window that have work
.spmem sorted_ids, 4 * ENTRIES
.spmem entry_samples, 4 * ENTRIES
.spmem entry_gains, 4 * ENTRIES, payload
.smem sequencer_words, 12

.sem loaded, fetched, stored
.sem landed                                     ; the rows that other cores send have all arrived

; Set by the sequencer; every task starts with a copy.
.reg minibatches, r1
.reg round, r5
.reg first_list, r6                             ; of this round, among lists that are merged at once
.reg core, r7
.reg first_entry, r8                            ; of this round
.reg entry_count, r9
.reg received_first, r10                        ; this round's part of received_ids
.reg received_end, r11
; Of the macros below.
.reg tile, r16
.reg window_first, r17                          ; the core at per_core[0]
.reg partner, r18                               ; the core at the other end
.reg slice_end, r19
.reg scan_first, r20
.reg scan_count, r21
.reg scanned, r22
.reg scan_at, r23
.reg t0, r24
.reg t1, r25
.reg t2, r26
.reg n, r27
.reg unlanded, r28                              ; 1 until the tile has waited for `landed`
.reg scan_left, r31
.reg scan_start, r29
.reg scan_length, r30                           ; scan_count, and any gap before it wraps round

.macro divide number, constant
.if constant & (constant - 1)
        div     number, number, constant
.else
        shr     number, number, log2(constant)
.endif
.endm

; Sequencer: runs a task on all tiles.
.macro run task_label
        task    task_label
        join
.endm

; Sequencer: ends an exchange for tiles that have already begun the task that needs it.
.macro signal_landing
        mov     t0, 0
.tile:  signal  landed, t0
        add     t0, t0, 1
        blt     t0, TILES, .tile
.endm

; Every tile of such a task does this at least once, and before it reads what was sent.
.macro await_landing
        wait    landed, unlanded
        mov     unlanded, 0
.endm

; Sequencer: finds this round's entries, which takes a round trip to HBM.
.macro find_entries
        mul     t0, round, 4 * POINTERS
        copy    [sequencer_words], [row_pointers + t0 + 28], 4, loaded
        copy    [sequencer_words + 4], [row_pointers + t0 + 28 + 4 * CORES], 4, loaded
        wait    loaded, 2
        ld      first_entry, [sequencer_words]
        ld      entry_count, [sequencer_words + 4]
        and     first_entry, first_entry + 7, -8
        sub     entry_count, entry_count, first_entry
.endm

; Sequencer: likewise for the lists that have been joined in this round.
.macro find_received
        mul     t0, round, LIST_ROUNDS > 1 ? 4 : 0
        copy    [sequencer_words], [received_ends + t0], 4, loaded
.if LIST_ROUNDS > 1
        mov     received_first, received_end
.endif
        wait    loaded, 1
        ld      received_end, [sequencer_words]
.endm

; Waits for all of the tile's streams, since they finish in order.
.macro finish_streams
        copy    [per_core], [list_headers], 0, stored
        wait    stored, 1
.endm

; Sets the vector length for the words from byte `at` up to byte `end`.
.macro set_length at, end
        sub     n, end, at
        shr     n, n, 2
        setvl   n, n
.endm

; Moves a byte offset on to the start of a run of equal words in sorted_ids + base, or to `end`.
.macro skip_to_run at, end, base
.more:  set_length at, end
        vld     v0, [sorted_ids + at + base]
        vld     v1, [sorted_ids + at + base - 4]
        vne     m0, v0, v1
        mfirst  t0, m0
        shl     t1, t0, 2
        add     at, at, t1
        beq     t0, MAXVL, .more
.endm

.macro start_slice
        mul     window_first, tile, SLICE_CORES
        min     slice_end, window_first + SLICE_CORES, CORES
.endm

; Sets `bytes` to the size of the window at window_first, or goes to `none` past the slice's end.
.macro measure_window bytes, none
        bge     window_first, slice_end, none
        sub     bytes, slice_end, window_first
        min     bytes, bytes, WINDOW_CORES
        shl     bytes, bytes, 2
.endm

; Lists in `partners` the places in a window that `test` selects, and sets `found` to their bytes.
; `test` sets m0 for the places from byte t1 on.
.macro find_partners test, bytes, found
        mov     found, 0
        mov     t1, 0
.more:  set_length t1, bytes
        test
        shr     t0, t1, 2
        viota   v2, t0
        vcompress [partners + found], v2, m0
        mcount  t0, m0
        add     t1, t1, 4 * MAXVL
        shl     t0, t0, 2
        add     found, found, t0
        blt     t1, bytes, .more
.endm

; With a window of row pointers in per_core: the entries of the partition at place `partner`.
.macro find_partition first, count
        shl     t0, partner, 2
        ld      first, [per_core + t0]
        ld      count, [per_core + t0 + 4]
        and     first, first + 7, -8
        sub     count, count, first
.endm

; A scan walks scan_count words from scan_first on, in some HBM arrays, through a ring of four
; chunks. Each tile starts at another place and wraps round, or all would queue at one HBM channel.
; `load` is a macro that starts the streams for t2 bytes from byte t0 to ring offset t1.
.macro scan_place place, steps
        add     place, scan_start, steps
        blt     place, scan_length, .unwrapped
        sub     place, place, scan_length
.unwrapped:
.endm

.macro prefetch_chunk load, ahead
        bge     scanned + ahead * SCAN, scan_length, .past_the_end
        scan_place t0, scanned + ahead * SCAN
        sub     t2, scan_count, t0
        min     t2, t2, SCAN
        max     t2, t2, 0
        shl     t2, t2, 2
        add     t0, t0, scan_first
        shl     t0, t0, 2
        and     t1, scanned + ahead * SCAN, 4 * SCAN - 1
        shl     t1, t1, 2
        load
.past_the_end:
.endm

.macro start_scan load
.if SPLIT
        rem     scan_start, tile, GROUP_TILES
        mul     scan_start, scan_start, scan_count
.else
        mul     scan_start, scan_count, tile
.endif
        divide  scan_start, GROUP_TILES
        and     scan_start, scan_start, -1024
        mov     scan_length, scan_count
        beq     scan_start, 0, .from_the_top
        and     scan_length, scan_count + 1023, -1024
.from_the_top:
        mov     scanned, 0
        mov     scan_left, 0
.rept 3, ahead
        prefetch_chunk load, ahead
.endr
.endm

; Sets the vector length and `scan_at`, the ring offset of the next words, or goes to `done`.
.macro scan_on load, streams, done
        sub     scan_left, scan_left, MAXVL
        add     scan_at, scan_at, 4 * MAXVL
        blt     0, scan_left, .in_hand
.chunk: bge     scanned, scan_length, done
        prefetch_chunk load, 3
        scan_place t0, scanned
        sub     scan_left, scan_count, t0
        min     scan_left, scan_left, SCAN
        and     scan_at, scanned, 4 * SCAN - 1
        shl     scan_at, scan_at, 2
        add     scanned, scanned, SCAN
        wait    loaded, streams
        bge     0, scan_left, .chunk
.in_hand:
        setvl   n, scan_left
.endm

; Ends a scan early, by waiting for the chunks that are on their way.
.macro abandon_scan streams
        sub     t0, scan_length + (SCAN - 1), scanned
        divide  t0, SCAN
        min     t0, t0, 3
        mul     t0, t0, streams
        wait    loaded, t0
.endm

; The next of three buffers.
.macro rotate offset, bytes
        add     offset, offset, bytes
        blt     offset, 3 * bytes, .within
        mov     offset, 0
.within:
.endm

.macro load_elements vector, address
.if DTYPE == 0
        vld     vector, address
.elif DTYPE == 1
        vld.bf16 vector, address
.elif DTYPE == 2
        vld.f16 vector, address
.else
        vld.i8  vector, address
.endif
.endm

.macro fill_with_zeros buffer, words
.if words >= MAXVL
        mov     t0, 0
        setvl   n, MAXVL
.more:  vst     [buffer + t0], 0
        add     t0, t0, 4 * MAXVL
        blt     t0, 4 * (words - words % MAXVL), .more
.endif
.if words % MAXVL
        setvl   n, words % MAXVL
        vst     [buffer + 4 * (words - words % MAXVL)], 0
.endif
.endm

; How many of the core's rows this tile holds.
.macro count_own_rows count
        sub     count, ROWS + TILES - 1, tile
        divide  count, TILES
.endm
