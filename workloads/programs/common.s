; What the forward and backward passes share: their buffers, and ways to share out and walk the work.
;
; An entry is one (ID, sample, gain) of the batch. A partition is the entries that this core, their
; source, has for one owner. A list is a partition's distinct IDs, as the owner receives them, and
; an entry's slot is its ID's place among all of the source's lists.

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
.equ PARTS, max(1, min(TILES, 256 / CORES))     ; that tiles may cut one partition into
.equ TILES_EACH, max(1, TILES / CORES)          ; when all partitions are alike
.equ STEALING, WORK_STEALING && CORES < 256     ; beyond, a tile's many partitions even out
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
.hbm entry_slots, 4 * BUFFER_ENTRIES, external
.if KEEP_LISTS
.hbm list_ids, LIST_ROUNDS * CORES * 4 * LIST, record=4 * LIST, external
.hbm list_lengths, LIST_ROUNDS * CORES * 4, external
.else
.hbm list_ids, LIST_ROUNDS * CORES * 4 * LIST, record=4 * LIST
.hbm list_lengths, LIST_ROUNDS * CORES * 4
.endif

; Every tile can hold a whole partition: 12 B per ID.
.spmem sorted_ids, 4 * ENTRIES
.spmem entry_samples, 4 * ENTRIES
.spmem entry_gains, 4 * ENTRIES, payload
.spmem per_core, 4 * (1 + (BACKWARD && BY_SAMPLE ? MAX_MINIBATCHES : 1) * CORES)
.spmem list_length, 4
.spmem counter, 4                               ; tile 0's is the core's
.smem nought, 4

.sem loaded, fetched, stored

; Set by the sequencer; every task starts with a copy.
.reg minibatches, r1
.reg round, r5
.reg first_list, r6                             ; of this round, among the owner's lists
.reg core, r7
; Of the macros below.
.reg tile, r16
.reg job, r17
.reg partner, r18                               ; the core at the other end of the job
.reg part, r19
.reg scan_first, r20
.reg scan_count, r21
.reg scanned, r22
.reg scan_at, r23
.reg t0, r24
.reg t1, r25
.reg t2, r26
.reg n, r27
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

.macro reset_counter
        st      [nought], 0
        put     [counter], [nought], 4, 0, stored
        wait    stored, 1
.endm

; Sequencer: runs a task that takes its work through next_job.
.macro run_jobs task_label
.if STEALING
        reset_counter
.endif
        run     task_label
.endm

; The nth core that this one deals with. Cores take their partners in different, scattered orders,
; so that all ICI links are in use at all times.
.macro choose_partner nth
        mul     partner, nth, PRIME
        add     partner, partner, core
        rem     partner, partner, CORES
.endm

; Sets `partner` and `part`, or goes to `none`. Start with job = tile - TILES.
.macro next_job none
.if STEALING
        fetchadd job, [counter], 1, 0
.else
        add     job, job, TILES
.endif
        bge     job, CORES * PARTS, none
        div     part, job, CORES
        add     t0, job, part
        choose_partner t0
.endm

; The range low..high that `part` has of `count` things. Parts are small only if tiles would idle.
.macro cut_part low, high, count
        div     t0, count + (TILES_EACH - 1), TILES_EACH
        div     t1, count + (PARTS - 1), PARTS
        min     t0, t0, 512
        max     t0, t0, t1
        mul     low, part, t0
        add     high, low, t0
        min     high, high, count
.endm

; Goes to `same` if a core is on this chip, whose HBM a tile can write to directly.
.macro if_on_this_chip other, same
        div     t0, core, CORES_PER_CHIP
        div     t1, other, CORES_PER_CHIP
        beq     t0, t1, same
.endm

; per_core[p + 1] = the end of this round's partition p, and per_core[0] that of the one before.
.macro load_row_pointers
        mul     t0, round, 4 * POINTERS
        copy    [per_core], [row_pointers + t0 + 28], 4 * (CORES + 1), loaded
        wait    loaded, 1
.endm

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
.rept 3, ahead
        prefetch_chunk load, ahead
.endr
.endm

; Sets the vector length and `scan_at`, the ring offset of the next words, or goes to `done`.
.macro scan_on load, streams, done
        bge     scanned, scan_length, done
        and     t0, scanned, SCAN - 1
        bne     t0, 0, .in_hand
        prefetch_chunk load, 3
        scan_place t0, scanned
        sub     scan_left, scan_count, t0
        wait    loaded, streams
.in_hand:
        and     scan_at, scanned, 4 * SCAN - 1
        add     scanned, scanned, MAXVL
        sub     scan_left, scan_left, MAXVL
        shl     scan_at, scan_at, 2
        setvl   n, scan_left + MAXVL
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
        mov     t0, 0
.more:  sub     n, words, t0
        shl     t1, t0, 2
        setvl   n, n
        vst     [buffer + t1], 0
        add     t0, t0, MAXVL
        blt     t0, words, .more
.endm

; How many of the core's rows this tile holds.
.macro count_own_rows count
        sub     count, ROWS + TILES - 1, tile
        divide  count, TILES
.endm
