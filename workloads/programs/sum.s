; The source's part of the backward pass: for each distinct ID, the sum of gain * gradient[sample].
; Tiles take equal parts of the entries, cut between runs, so that a run has one tile and one order.

.equ LONGEST_RUN, min(MAX_IDS, RUN_CHUNK > 0 ? RUN_CHUNK : ROWS)
.equ LONGEST_PART, min(ENTRIES - LONGEST_RUN - 16, WORK_STEALING ? 2048 : ENTRIES)

.reg job, r32
.reg parts_each, r33                            ; of each tile, if none takes more than another
.reg part_size, r34
.reg low, r35
.reg high, r36
.reg loaded_end, r37
.reg there, r38                                 ; this core's list among the owners'

.if !OPERAND_IN_HBM
load_gradients:
        tileid  tile
        count_own_rows n
        mul     t0, tile, VALUE_BYTES
        copy.strided [operand], [gradients + t0], n, VALUE_BYTES, TILES * VALUE_BYTES, loaded
        wait    loaded, 1
        halt
.endif

; Sequencer: each tile's first part is given, and with work stealing the rest go by the counter.
.macro reset_counter
.if WORK_STEALING
        bge     TILES * LONGEST_PART, entry_count, .one_each
        st      [sequencer_words + 8], TILES
        put     [counter], [sequencer_words + 8], 4, 0, stored
        wait    stored, 1
.one_each:
.endif
.endm

.macro keep_real array
        vld     v1, [array + t1]
        vcompress [array + t2], v1, m0
.endm

.macro drop_padding
        mov     t1, entry
        mov     t2, entry
.more:  set_length t1, entries_end
        vld     v0, [sorted_ids + t1]
        vge     m0, v0, 0
        mcount  t0, m0
        vcompress [sorted_ids + t2], v0, m0
        keep_real entry_samples
        keep_real entry_gains
        shl     t0, t0, 2
        add     t1, t1, 4 * MAXVL
        add     t2, t2, t0
        blt     t1, entries_end, .more
        mov     entries_end, t2
.endm

.macro reorder_entries followers
        heads_first entry_samples, followers
        heads_first entry_gains, followers
.endm

.macro fetch_gradients
.if OPERAND_IN_HBM
        gather  [stage + this_stage], [gradients], [entry_samples + planned], n, VALUE_BYTES, fetched
.else
        gather.shared [stage + this_stage], [operand], [entry_samples + planned], n, VALUE_BYTES, fetched
.endif
.endm

.macro load_gradient k
        vld     v(k % 3), [stage + row_from + k * VALUE_BYTES]
        ld      r(GAIN_REGS + k % 2), [entry_gains + row_at + 4 * k]
.endm

.macro scale_gradient k
        vfmul   v(k % 3), v(k % 3), r(GAIN_REGS + k % 2)
.endm

; Every sum starts from +0, so none is -0.
.macro store_head k
        vfadd   v(k % 3), v(k % 3), 0.0
        vst     [stage + row_from + k * VALUE_BYTES], v(k % 3)
.endm

.macro scale_follower k
        ld      r(PLACE_REGS + k % 2), [sorted_ids + row_at + 4 * k]
        scale_gradient k
.endm

.macro add_gradient k
        add_to_head stage, k
.endm

.macro scale_first_gradients
        mov     row_at, entry
        mov     row_from, t1
        for_each_row VALUE_BYTES, load_gradient, scale_gradient, store_head
.endm

.macro add_other_gradients
        for_each_row VALUE_BYTES, load_gradient, scale_follower, add_gradient
.endm

.macro send_sums
        mov     row_at, entry
        shl     rows_end, finished, 2
        add     rows_end, rows_end, entry
        mov     row_from, this_stage
        send_rows sums_received, VALUE_BYTES, sorted_ids, 0, there
.endm

sum_gradients:
        tileid  tile
        beq     entry_count, 0, .done
        mov     job, tile
        add     there, first_list, core
        div     parts_each, entry_count + (TILES * LONGEST_PART - 1), TILES * LONGEST_PART
        mul     t0, parts_each, TILES
        add     part_size, entry_count, t0 - 1
        div     part_size, part_size, t0

        ; The parts in hand lie far apart, and differ from core to core, so that all ICI links are in use.
.job:   div     t0, job, TILES
        bge     t0, parts_each, .done
        add     t0, t0, core
        rem     t0, t0, parts_each
        rem     low, job, TILES
        mul     low, low, parts_each
        add     low, low, t0
        mul     low, low, part_size
        add     high, low, part_size
        min     high, high, entry_count
        bge     low, high, .next

        ; Entry `low` goes to offset 32, with the slot before it and the rest of the last run.
        min     t2, entry_count, high + LONGEST_RUN
        sub     t2, t2, low
        shl     t2, t2, 2
        add     loaded_end, t2, 32
        add     t0, first_entry, low
        shl     t0, t0, 2
        st      [sorted_ids + 28], -1
        min     t1, low, 1
        shl     t1, t1, 2
        sub     row_from, t0, t1
        sub     entry, 32, t1
        add     t1, t1, t2
        copy    [sorted_ids + entry], [entry_slots + row_from], t1, loaded
        copy    [entry_samples + 32], [sample_ids + t0], t2, loaded
        copy    [entry_gains + 32], [gains + t0], t2, loaded
        mov     entry, 32
        sub     entries_end, high, low
        shl     entries_end, entries_end + 8, 2
        wait    loaded, 3
        skip_to_run entry, loaded_end, 0
        bge     entry, entries_end, .next
        skip_to_run entries_end, loaded_end, 0
        drop_padding
        beq     entry, entries_end, .next
        st      [sorted_ids + entries_end], -1
        reduce  sorted_ids, stage, STAGE_ROWS, STAGE_BYTES, reorder_entries, fetch_gradients, await_rows, scale_first_gradients, add_other_gradients, send_sums

.next:  beq     parts_each, 1, .done
.if WORK_STEALING
        fetchadd job, [counter], 1, 0
.else
        add     job, job, TILES
.endif
        jmp     .job
.done:  await_all_sends
        halt
