/* Finds reads of unwritten memory, races with streams, and writes by a task that does not own the
 * buffer. Each unit's memory has a shadow, a bit per byte, and a list of the streams that are using
 * it. A stream is in flight until its issuer has waited for it or for a later one, however long ago
 * it really finished: so a race is found even when this run's timing hides it. */
#include <inttypes.h>
#include <string.h>

#include "sim/verify/checks/checker.h"

/* A program that never waits must not make the lists grow without end. */
enum { MAX_REMEMBERED = 512, SHADOW_BYTES_PER_WORD = 32 };

typedef struct {
    int issuer;      /* a tile of the same core, or -1 */
    uint64_t stream; /* counted from 1 by its issuer */
    uint32_t instruction;
    ScAccess access;
} Flight;

typedef struct {
    uint64_t stream;
    int semaphore;
} Signal;

typedef struct {
    uint64_t *written;
    GArray *flights;                    /* of Flight, in this unit's memory */
    GArray *signals;                    /* of Signal: its own streams' that no wait has taken */
    uint64_t issued, finished, retired; /* its own streams */
    bool halting;                       /* which waits for them all */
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
    uint64_t stream; /* 0 unless the instruction is one */
    uint64_t bytes;  /* seen so far */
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
        g_clear_pointer(&shadow->flights, g_array_unref);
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

static Shadow *shadow_of(const ScChecker *checker, const ScUnit *neighbour, int tile)
{
    Shadow *shadow =
        &checker->sanitizer->shadows[sc_unit_number(checker, sc_unit_core(neighbour), tile)];
    if (shadow->written == NULL) {
        shadow->written = g_new0(uint64_t, memory_bytes(checker, tile) / 64 + 1);
        shadow->flights = g_array_new(false, false, sizeof(Flight));
        shadow->signals = g_array_new(false, false, sizeof(Signal));
    }
    return shadow;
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
static bool conflicts(const Site *site, const ScAccess *access, const Flight *flight)
{
    if (!overlap(access->address, access->bytes, flight->access.address, flight->access.bytes))
        return false;
    if (site->stream != 0 && flight->issuer == sc_unit_tile(site->unit))
        return flight->access.writes && !access->writes && flight->stream != site->stream;
    return access->writes || flight->access.writes;
}

static void fail_race(const Site *site, const ScAccess *access, const Flight *flight)
{
    const ScProgram *program = site->checker->program;
    const ScSourceLine *line = &program->lines[flight->instruction];
    g_autofree char *issuer = sc_unit_title(flight->issuer);
    sc_unit_fault(site->unit, site->number,
                  "sanitizer: race: %s [%s + %" PRId64
                  "] while the %s at %s:%u may still be %s it; "
                  "%s has not waited for that stream",
                  access->writes ? "writes" : "reads", program->buffers[access->buffer].name,
                  offset_in(site, access, MAX(access->address, flight->access.address)),
                  sc_op_info(program->code[flight->instruction].opcode)->mnemonic, line->file,
                  line->line, flight->access.writes ? "writing" : "reading", issuer);
}

static bool check_races(const Site *site, const Shadow *shadow, const ScAccess *access)
{
    GArray *flights = shadow->flights;
    for (guint i = flights->len; i-- > 0;) {
        const Flight *flight = &g_array_index(flights, Flight, i);
        const Shadow *issuer = shadow_of(site->checker, site->unit, flight->issuer);
        bool crowded = flights->len > MAX_REMEMBERED;
        if (flight->stream <= (crowded ? issuer->finished : issuer->retired)) {
            g_array_remove_index_fast(flights, i);
        } else if (conflicts(site, access, flight)) {
            fail_race(site, access, flight);
            return false;
        }
    }
    return true;
}

static bool check_access(void *data, const ScAccess *access)
{
    Site *site = data;
    uint64_t size = memory_bytes(site->checker, access->tile);
    if (access->address > size || access->bytes > size - access->address)
        return false; /* the machine faults */
    site->bytes += access->bytes;
    Shadow *shadow = shadow_of(site->checker, site->unit, access->tile);
    if (!check_races(site, shadow, access) ||
        (access->reads && !check_written(site, shadow, access)) ||
        (access->writes && !check_owner(site, access)))
        return false;
    uint64_t end = access->address + access->bytes;
    for (uint64_t at = access->address; access->writes && at < end; at = (at | 63) + 1)
        shadow->written[at / 64] |= bits_from(at, end);
    if (site->stream != 0 && shadow->flights->len <= MAX_REMEMBERED) {
        Flight flight = {sc_unit_tile(site->unit), site->stream, site->number, *access};
        g_array_append_val(shadow->flights, flight);
    }
    return true;
}

/* Returns how many bytes the instruction touches. */
static uint64_t check_accesses(ScChecker *checker, ScUnit *unit, uint32_t number, uint64_t stream)
{
    Site site = {checker, unit, number, stream, 0};
    sc_visit_accesses(checker->program, unit, (int)checker->config->tiles,
                      &checker->program->code[number], check_access, &site);
    return site.bytes;
}

void sc_sanitizer_instruction(ScChecker *checker, ScUnit *unit, uint32_t number)
{
    ScOpcode opcode = checker->program->code[number].opcode;
    const ScOpInfo *info = sc_op_info(opcode);
    Shadow *shadow = shadow_of(checker, unit, sc_unit_tile(unit));
    shadow->halting = opcode == SC_OP_HALT;
    if (shadow->halting)
        shadow->retired = shadow->finished;
    if (info->group == SC_GROUP_STREAM || strpbrk(info->operands, "aAU") == NULL)
        return;
    check_accesses(checker, unit, number, 0);
    bool is_scalar = info->group == SC_GROUP_SCALAR || info->group == SC_GROUP_SYNC;
    sc_unit_charge(unit, is_scalar ? 1 : sc_lane_issues(checker, sc_unit_vector_length(unit)));
}

static void start_stream(ScChecker *checker, ScUnit *unit, uint32_t number, Shadow *shadow)
{
    const ScInstruction *instruction = &checker->program->code[number];
    int operand = (int)strlen(sc_op_info(instruction->opcode)->operands) -
                  (instruction->opcode == SC_OP_SEND ? 2 : 1);
    Signal signal = {++shadow->issued,
                     (int)sc_operand_value(unit, &instruction->operands[operand])};
    if (signal.semaphore >= 0)
        g_array_append_val(shadow->signals, signal);
    uint64_t bytes = check_accesses(checker, unit, number, signal.stream);
    sc_unit_charge(unit, 1 + sc_lane_issues(checker, bytes / SHADOW_BYTES_PER_WORD));
}

/* A semaphore may have other signallers too, so only streams that have finished are counted. */
static void take_signals(Shadow *shadow, int64_t semaphore, int64_t count)
{
    Signal *signals = &g_array_index(shadow->signals, Signal, 0);
    guint kept = 0;
    for (guint i = 0; i < shadow->signals->len; i++) {
        if (count > 0 && signals[i].semaphore == semaphore &&
            signals[i].stream <= shadow->finished) {
            shadow->retired = MAX(shadow->retired, signals[i].stream);
            count--;
        } else {
            signals[kept++] = signals[i];
        }
    }
    g_array_set_size(shadow->signals, kept);
}

void sc_sanitizer_passed(ScChecker *checker, ScUnit *unit, uint32_t number)
{
    const ScInstruction *instruction = &checker->program->code[number];
    Shadow *shadow = shadow_of(checker, unit, sc_unit_tile(unit));
    if (sc_op_info(instruction->opcode)->group == SC_GROUP_STREAM)
        start_stream(checker, unit, number, shadow);
    else if (instruction->opcode == SC_OP_WAIT)
        take_signals(shadow, sc_operand_value(unit, &instruction->operands[0]),
                     sc_operand_value(unit, &instruction->operands[1]));
}

void sc_sanitizer_stream_finish(ScChecker *checker, const ScUnit *unit)
{
    Shadow *shadow = shadow_of(checker, unit, sc_unit_tile(unit));
    shadow->finished++;
    if (shadow->halting)
        shadow->retired = shadow->finished;
}
