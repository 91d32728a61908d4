/* Finds reads of unwritten memory, races with streams, and writes by a task that does not own the
 * buffer. Each unit's memory has a shadow, a bit per byte, and a list of the streams that are using
 * it. A stream is in flight until its issuer has waited for it or for a later one, however long ago
 * it really finished: so a race is found even when this run's timing hides it. */
#include <inttypes.h>
#include <string.h>

#include "isa/operands.h"
#include "sim/verify/checks/checker.h"

/* A program that never waits must not make the lists grow without end. */
enum { MAX_REMEMBERED = 512, SHADOW_BYTES_PER_WORD = 32 };

typedef struct {
    int issuer;      /* a tile of the same core, or -1 */
    uint64_t stream; /* counted from 1 by its issuer */
    uint32_t instruction;
    bool signals;
    ScAccess access;
} Use;

typedef struct {
    uint64_t stream;
    int semaphore;
    int64_t amount;
} Signal;

typedef struct {
    uint64_t *written;
    GArray *uses;                       /* of Use, in this unit's memory */
    GArray *signals;                    /* of Signal: its own streams' that no wait has taken */
    uint64_t issued, finished, retired; /* its own streams */
    uint64_t finished_by_halt;
    uint64_t stream_bytes; /* of SPMEM and SMEM, that the latest one touches */
    bool halting;          /* which waits for them all */
} Shadow;

struct ScSanitizer {
    size_t count;
    Shadow *shadows;
    GArray *owned; /* of int: the program's buffers that have an owner */
};

typedef struct {
    ScChecker *checker;
    ScUnit *unit;
    uint32_t number;
    const ScStreamView *view; /* NULL unless the instruction is a stream */
    uint64_t stream;
    uint64_t bytes; /* seen so far */
} Site;

ScSanitizer *sc_sanitizer_new(const ScChecker *checker)
{
    ScSanitizer *sanitizer = g_new0(ScSanitizer, 1);
    sanitizer->count = sc_unit_count(checker);
    sanitizer->shadows = g_new0(Shadow, sanitizer->count);
    sanitizer->owned = g_array_new(false, false, sizeof(int));
    return sanitizer;
}

static void forget(ScSanitizer *sanitizer)
{
    for (size_t i = 0; i < sanitizer->count; i++) {
        Shadow *shadow = &sanitizer->shadows[i];
        g_free(shadow->written);
        g_clear_pointer(&shadow->uses, g_array_unref);
        g_clear_pointer(&shadow->signals, g_array_unref);
        *shadow = (Shadow){0};
    }
}

void sc_sanitizer_free(ScSanitizer *sanitizer)
{
    forget(sanitizer);
    g_free(sanitizer->shadows);
    g_array_unref(sanitizer->owned);
    g_free(sanitizer);
}

void sc_sanitizer_launch(ScChecker *checker)
{
    forget(checker->sanitizer);
    g_array_set_size(checker->sanitizer->owned, 0);
    for (int i = 0; i < (int)checker->program->buffer_count; i++)
        if (checker->program->buffers[i].owner >= 0)
            g_array_append_val(checker->sanitizer->owned, i);
}

static uint64_t memory_bytes(const ScChecker *checker, int tile)
{
    return (uint64_t)(tile < 0 ? checker->config->smem_bytes : checker->config->spmem_bytes);
}

static Shadow *shadow_at(const ScChecker *checker, int core, int tile)
{
    Shadow *shadow = &checker->sanitizer->shadows[sc_unit_number(checker, core, tile)];
    if (shadow->written == NULL) {
        shadow->written = g_new0(uint64_t, memory_bytes(checker, tile) / 64 + 1);
        shadow->uses = g_array_new(false, false, sizeof(Use));
        shadow->signals = g_array_new(false, false, sizeof(Signal));
    }
    return shadow;
}

static Shadow *shadow_of(const ScChecker *checker, const ScUnit *unit)
{
    return shadow_at(checker, sc_unit_core(unit), sc_unit_tile(unit));
}

/* The bits of the shadow word at `at` that stand for bytes from there up to `end`. */
static uint64_t bits_from(uint64_t at, uint64_t end)
{
    uint64_t count = MIN(64 - at % 64, end - at);
    return UINT64_MAX >> (64 - count) << at % 64;
}

static int64_t offset_in(const Site *site, const ScAccess *access, uint64_t address)
{
    return (int64_t)(address - site->checker->program->buffers[access->buffer].address);
}

static bool check_written(const Site *site, const Shadow *shadow, const ScAccess *access)
{
    uint64_t end = access->address + access->bytes;
    for (uint64_t at = access->address; at < end; at = (at | 63) + 1) {
        uint64_t missing = bits_from(at, end) & ~shadow->written[at / 64];
        if (missing == 0)
            continue;
        uint64_t address = at - at % 64 + (uint64_t)__builtin_ctzll(missing);
        g_autofree char *holder = sc_unit_title(access->tile);
        sc_unit_fault(site->unit, site->number,
                      "sanitizer: reads [%s + %" PRId64
                      "] of %s, which this launch has not written",
                      site->checker->program->buffers[access->buffer].name,
                      offset_in(site, access, address), holder);
        return false;
    }
    return true;
}

static bool overlap(uint64_t a, uint64_t a_bytes, uint64_t b, uint64_t b_bytes)
{
    return MAX(a, b) < MIN(a + a_bytes, b + b_bytes);
}

/* Buffers of a union share addresses on purpose, so a write through one is not the other's. */
static bool check_owner(const Site *site, const ScAccess *access)
{
    const ScProgram *program = site->checker->program;
    const GArray *owned = site->checker->sanitizer->owned;
    const ScBuffer *named = &program->buffers[access->buffer];
    bool is_task = sc_unit_tile(site->unit) >= 0;
    for (guint i = 0; i < owned->len && access->tile >= 0; i++) {
        const ScBuffer *buffer = &program->buffers[g_array_index(owned, int, i)];
        if ((is_task && sc_unit_task(site->unit) == (uint32_t)buffer->owner) ||
            !overlap(access->address, access->bytes, buffer->address, buffer->bytes) ||
            (buffer != named &&
             overlap(named->address, named->bytes, buffer->address, buffer->bytes)))
            continue;
        sc_unit_fault(site->unit, site->number, "sanitizer: %s%s writes %s, which task %s owns",
                      is_task ? "task " : "the sequencer",
                      is_task ? sc_program_label_at(program, sc_unit_task(site->unit)) : "",
                      buffer->name, sc_program_label_at(program, (uint32_t)buffer->owner));
        return false;
    }
    return true;
}

/* One unit's streams finish in order, so a later one may write what an earlier one uses. */
static bool conflicts(const Site *site, const ScAccess *access, const Use *use)
{
    if (!overlap(access->address, access->bytes, use->access.address, use->access.bytes))
        return false;
    if (site->stream != 0 && use->issuer == sc_unit_tile(site->unit))
        return use->access.writes && !access->writes && use->stream != site->stream;
    return access->writes || use->access.writes;
}

static int compare_signals(const void *a, const void *b)
{
    uint64_t first = ((const Signal *)a)->stream, second = ((const Signal *)b)->stream;
    return (first > second) - (first < second);
}

static bool is_over(const Site *site, const Use *use, bool crowded)
{
    const Shadow *issuer = shadow_at(site->checker, use->access.core, use->issuer);
    if (use->stream > (crowded ? issuer->finished : issuer->retired))
        return false;
    bool needs_own_wait = site->checker->races != NULL && use->signals && !crowded &&
                          use->stream > issuer->finished_by_halt;
    return !needs_own_wait ||
           !g_array_binary_search(issuer->signals, &(Signal){.stream = use->stream},
                                  compare_signals, NULL);
}

static bool check_races(const Site *site, const Shadow *shadow, const ScAccess *access)
{
    GArray *uses = shadow->uses;
    for (guint i = uses->len; i-- > 0;) {
        const Use *use = &g_array_index(uses, Use, i);
        if (is_over(site, use, uses->len > MAX_REMEMBERED)) {
            g_array_remove_index_fast(uses, i);
        } else if (conflicts(site, access, use)) {
            g_autofree char *issuer = sc_unit_title(use->issuer);
            g_autofree char *cause = g_strconcat(issuer, " has not waited for that stream", NULL);
            if (!sc_report_race(site->checker, site->unit, site->number, access,
                                MAX(access->address, use->access.address), use->instruction,
                                use->access.writes, cause))
                return false;
        }
    }
    return true;
}

static bool check_contents(const Site *site, const Shadow *shadow, const ScAccess *access)
{
    if ((access->reads && !check_written(site, shadow, access)) ||
        (access->writes && !check_owner(site, access)))
        return false;
    uint64_t end = access->address + access->bytes;
    for (uint64_t at = access->address; access->writes && at < end; at = (at | 63) + 1)
        shadow->written[at / 64] |= bits_from(at, end);
    return true;
}

static bool check_access(void *data, const ScAccess *access)
{
    Site *site = data;
    if (access->tile == SC_NO_TILE)
        return true;
    uint64_t size = memory_bytes(site->checker, access->tile);
    if (access->address > size || access->bytes > size - access->address)
        return false; /* the machine faults */
    site->bytes += access->bytes;
    Shadow *shadow = shadow_at(site->checker, access->core, access->tile);
    /* shared_races.c follows a copy that its receiver waits for. */
    bool lands = site->view != NULL && site->view->sends && access->writes;
    if ((!lands && !check_races(site, shadow, access)) ||
        (site->checker->races == NULL && !check_contents(site, shadow, access)))
        return false;
    if (site->view != NULL && !lands && !access->ends_at_issue &&
        shadow->uses->len <= MAX_REMEMBERED) {
        Use use = {sc_unit_tile(site->unit), site->stream, site->number, site->view->semaphore >= 0,
                   *access};
        g_array_append_val(shadow->uses, use);
    }
    return true;
}

static void charge(const ScChecker *checker, ScUnit *unit, uint64_t cycles)
{
    if (checker->races == NULL)
        sc_unit_charge(unit, cycles);
}

/* A tile that halts has waited for all of its streams. */
static void retire_finished(Shadow *shadow)
{
    shadow->retired = shadow->finished_by_halt = shadow->finished;
}

void sc_sanitizer_instruction(ScChecker *checker, ScUnit *unit, uint32_t number)
{
    const ScInstruction *instruction = &checker->program->code[number];
    const ScOpInfo *info = sc_op_info(instruction->opcode);
    Shadow *shadow = shadow_of(checker, unit);
    shadow->halting = instruction->opcode == SC_OP_HALT;
    if (shadow->halting)
        retire_finished(shadow);
    if (info->group == SC_GROUP_STREAM || strpbrk(info->operands, "aAU") == NULL)
        return;
    if (checker->races == NULL || shadow->uses->len > 0)
        sc_visit_accesses(checker->program, unit, (int)checker->config->tiles, instruction,
                          check_access, &(Site){checker, unit, .number = number});
    charge(checker, unit,
           sc_op_is_vector(info) ? sc_lane_issues(checker, sc_unit_vector_length(unit)) : 1);
}

void sc_sanitizer_stream_start(ScChecker *checker, ScUnit *unit, const ScStreamView *stream)
{
    Shadow *shadow = shadow_of(checker, unit);
    Signal signal = {++shadow->issued, stream->semaphore, stream->signal};
    if (signal.semaphore >= 0)
        g_array_append_val(shadow->signals, signal);
    Site site = {checker, unit, stream->instruction, stream, signal.stream, 0};
    sc_visit_stream(checker->program, unit, (int)checker->config->tiles, stream, check_access,
                    &site);
    shadow->stream_bytes = site.bytes;
}

/* A semaphore may have other signallers too, so only streams that have finished are counted. */
static void take_signals(Shadow *shadow, int64_t semaphore, int64_t count)
{
    Signal *signals = &g_array_index(shadow->signals, Signal, 0);
    guint kept = 0;
    for (guint i = 0; i < shadow->signals->len; i++) {
        Signal signal = signals[i];
        if (signal.semaphore == semaphore && signal.stream <= shadow->finished &&
            (count > 0 || signal.amount == 0)) {
            int64_t taken = CLAMP(count, 0, signal.amount);
            shadow->retired = MAX(shadow->retired, signal.stream);
            count -= taken;
            signal.amount -= taken;
            if (signal.amount == 0)
                continue;
        }
        signals[kept++] = signal;
    }
    g_array_set_size(shadow->signals, kept);
}

void sc_sanitizer_passed(ScChecker *checker, ScUnit *unit, uint32_t number)
{
    const ScInstruction *instruction = &checker->program->code[number];
    Shadow *shadow = shadow_of(checker, unit);
    if (sc_op_info(instruction->opcode)->group == SC_GROUP_STREAM)
        charge(checker, unit,
               1 + sc_lane_issues(checker, shadow->stream_bytes / SHADOW_BYTES_PER_WORD));
    else if (instruction->opcode == SC_OP_WAIT)
        take_signals(shadow, sc_operand_value(unit, &instruction->operands[0]),
                     sc_operand_value(unit, &instruction->operands[1]));
}

void sc_sanitizer_stream_finish(ScChecker *checker, const ScUnit *unit)
{
    Shadow *shadow = shadow_of(checker, unit);
    shadow->finished++;
    if (shadow->halting)
        retire_finished(shadow);
}
