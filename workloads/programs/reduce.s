; Sums rows over runs of equal keys, for both the source and the owner of the backward pass.
;
; The entries go in chunks. A chunk's heads are the first entry of each of its runs, and the others
; are followers. The heads' rows are fetched side by side, ahead of the followers', which are then
; added to them in order. So a run of one entry needs no addition, and the sums end up side by side.

.spmem carried_sum, VALUE_BYTES, payload        ; of a run that goes on in the next chunk

.reg entry, r44                                 ; in: byte offsets of the first key and of the end
.reg entries_end, r45
.reg carries, r46                               ; in and out: 1 if carried_sum holds the first run's start
.reg planned, r47                               ; the first key whose row has not been asked for
.reg turn, r48                                  ; bytes into chunk_counts, which has a pair for each buffer
.reg this_stage, r49
.reg heads, r50                                 ; of the chunk
.reg finished, r51                              ; all of them, or all but the last
.reg column, r52
.reg chunk_end, r53

.macro heads_first array, followers
        vld     v1, [array + planned]
        vcompress [array + planned], v1, m0
        vcompress [array + followers], v1, m1
.endm

; Puts the next chunk's heads first, and replaces each follower's key by the offset of its head's row.
; Streams start in order, so a buffer can be asked for again right behind the streams that empty it.
.macro plan_chunk keys, chunk_rows, stage_bytes, reorder, fetch
        bge     planned, entries_end, .none
        min     t1, planned + 4 * chunk_rows, entries_end
        set_length planned, t1
        vld     v0, [keys + planned]
        vld     v1, [keys + planned - 4]
        ld      t0, [keys + t1 - 4]
        ld      t2, [keys + t1]
        mset    m1, 1
        vne     m0, v0, v1
        mor     m0, m0, m1
        mcount  heads, m0
        seq     t0, t0, t2
        sub     finished, heads, t0
        st      [chunk_counts + turn], heads
        st      [chunk_counts + turn + 4], finished
        beq     heads, n, .fetch
        shl     t2, heads, 2
        add     t2, t2, planned
        mnot    m1, m0
        vmov    v2, VALUE_BYTES
        vscan.add v2, v2, m0
        reorder t2
        vcompress [keys + planned], v0, m0
        vadd    v2, v2, this_stage - VALUE_BYTES
        vcompress [keys + t2], v2, m1
.fetch: fetch
        mov     planned, t1
.none:  rotate  turn, 8
        mul     this_stage, turn, stage_bytes / 8
.endm

; The key just after the entries says whether their last run goes on.
;   reorder         applies heads_first to each array beside the keys
;   fetch           starts to gather the n rows of the entries from `planned` on, to buffer + this_stage
;   await           waits for the oldest such gather
;   scale_heads     works on the column at t1 of the heads, whose keys end at rows_end
;   add_followers   adds that column of the followers to their heads, by for_each_row
;   finish          uses the first `finished` rows, whose keys start at `entry`
.macro reduce keys, buffer, chunk_rows, stage_bytes, reorder, fetch, await, scale_heads, add_followers, finish
        mov     planned, entry
        mov     turn, 0
        mov     this_stage, 0
.rept 3
        plan_chunk keys, chunk_rows, stage_bytes, reorder, fetch
.endr
.chunk: ld      heads, [chunk_counts + turn]
        ld      finished, [chunk_counts + turn + 4]
        min     chunk_end, entry + 4 * chunk_rows, entries_end
        mov     column, 0
        await
.columns:
        set_length column, VALUE_BYTES
        add     t1, this_stage, column
        shl     rows_end, heads, 2
        add     rows_end, rows_end, entry
        scale_heads
        beq     carries, 0, .followers
        vld     v0, [carried_sum + column]
        vst.fadd [buffer + t1], v0
.followers:
        mov     row_at, rows_end
        mov     rows_end, chunk_end
        mul     t2, heads, VALUE_BYTES
        add     t2, t2, t1
        mov     row_from, t2
        add_followers
        beq     heads, finished, .next_column
        vld     v0, [buffer + t2 - VALUE_BYTES]
        vst     [carried_sum + column], v0
.next_column:
.if WIDTH > MAXVL
        add     column, column, 4 * MAXVL
        blt     column, VALUE_BYTES, .columns
.endif
        sub     carries, heads, finished
        beq     finished, 0, .refill
        finish
.refill:
        plan_chunk keys, chunk_rows, stage_bytes, reorder, fetch
        mov     entry, chunk_end
        blt     entry, entries_end, .chunk
.endm

; Adds follower k to its head, once the offset of the head's row has been loaded.
.macro add_to_head buffer, k
.if WIDTH > MAXVL
        add     r(PLACE_REGS + k % 2), r(PLACE_REGS + k % 2), column
.endif
        vst.fadd [buffer + r(PLACE_REGS + k % 2)], v(k % 3)
.endm
