/* Finds races on memory that several units reach: shared HBM, shared SPMEM, and a unit's own memory
 * where another core's copy lands. In a program that says that it is race-free, it watches a core's
 * own HBM too, and the SPMEM that other tiles' streams reach. Two uses race if their bytes overlap,
 * they are not both reads, and no synchronisation orders them. Two adds race only in such a
 * program, whose values must not depend on their order. Uses are kept by the page they lie in. */
#include "isa/operands.h"
#include "sim/verify/checks/checker.h"

enum {
    PAGE_BYTES = 8192,
    MAX_VERIFIED_UNITS = 8192, /* the clocks grow with the square of their number */
};

typedef struct {
    uint32_t start, end; /* in its page */
    ScStamp stamp;
    uint32_t instruction;
    int core, tile;
    bool reads, writes;
} PageUse;

typedef struct {
    uint64_t number;
    int core, memory; /* a buffer, or below 0 a unit's own memory */
    GArray *uses;
} Page;

struct ScSharedRaces {
    GHashTable *pages;
    bool watched[SC_MAX_BUFFERS];
    bool between_tiles[SC_MAX_BUFFERS]; /* SPMEM of which every use is kept */
};

typedef struct {
    ScChecker *checker;
    ScUnit *unit;
    uint32_t number;
    const ScStreamView *stream; /* or NULL */
    bool is_atomic;             /* `fetchadd` orders itself */
} Site;

static guint hash_page(const void *key)
{
    const Page *page = key;
    return (guint)((page->number * 1021 + (uint64_t)page->memory) * 8191 + (uint64_t)page->core);
}

static gboolean is_same_page(const void *a, const void *b)
{
    const Page *first = a, *second = b;
    return first->number == second->number && first->core == second->core &&
           first->memory == second->memory;
}

static void free_page(void *page)
{
    g_array_unref(((Page *)page)->uses);
    g_free(page);
}

static bool is_shared(const ScBuffer *buffer)
{
    return (buffer->flags & SC_BUFFER_SHARED) != 0;
}

static bool watch_between_tiles(ScSharedRaces *races, const ScInstruction *stream)
{
    if (stream->opcode != SC_OP_PUT && stream->opcode != SC_OP_GET &&
        stream->opcode != SC_OP_GATHER_SHARED)
        return false;
    int far = stream->operands[stream->opcode == SC_OP_PUT ? 0 : 1].buffer;
    return races->watched[far] = races->between_tiles[far] = true;
}

/* Reads alone cannot race, so only buffers that some stream may write from afar are watched. */
static bool choose_buffers(const ScChecker *checker, ScSharedRaces *races)
{
    const ScProgram *program = checker->program;
    bool verifies = program->race_free && sc_unit_count(checker) <= MAX_VERIFIED_UNITS;
    bool has_remote_copies = false, any = false;
    for (uint32_t i = 0; i < program->length; i++)
        has_remote_copies |= program->code[i].opcode == SC_OP_STREAM_TO;
    for (const ScInstruction *at = program->code; at < program->code + program->length; at++) {
        if (sc_op_info(at->opcode)->group != SC_GROUP_STREAM)
            continue;
        const ScBuffer *buffer = &program->buffers[at->operands[0].buffer];
        if (is_shared(buffer) || (buffer->space == SC_SPACE_HBM ? verifies : has_remote_copies))
            any = races->watched[at->operands[0].buffer] = true;
        any |= verifies && watch_between_tiles(races, at);
    }
    return any;
}

ScSharedRaces *sc_shared_races_new(const ScChecker *checker)
{
    g_autofree ScSharedRaces *races = g_new0(ScSharedRaces, 1);
    if (!choose_buffers(checker, races))
        return NULL;
    races->pages = g_hash_table_new_full(hash_page, is_same_page, free_page, NULL);
    return g_steal_pointer(&races);
}

void sc_shared_races_free(ScSharedRaces *races)
{
    g_hash_table_unref(races->pages);
    g_free(races);
}

static bool is_stream(const PageUse *use)
{
    return use->stamp.entry % SC_USE_ENDS != SC_ACCESS_DONE;
}

/* One unit's streams finish in order, so a later one may write what an earlier one uses. */
static bool conflict(const PageUse *earlier, const PageUse *later, bool adds_race)
{
    if (MAX(earlier->start, later->start) >= MIN(earlier->end, later->end))
        return false;
    if (earlier->stamp.entry == later->stamp.entry)
        return is_stream(later) && earlier->writes && !later->writes &&
               earlier->stamp.count != later->stamp.count;
    bool both_add = earlier->reads && earlier->writes && later->reads && later->writes;
    return (earlier->writes || later->writes) && (adds_race || !both_add);
}

/* Whether whatever would race with the earlier use races with the later one too. */
static bool replaces(const PageUse *later, const PageUse *earlier, bool is_over)
{
    bool same_kind = later->reads == earlier->reads && later->writes == earlier->writes;
    bool ordered = is_over || later->stamp.entry == earlier->stamp.entry;
    return later->start <= earlier->start && earlier->end <= later->end && ordered &&
           (same_kind || !later->reads);
}

static bool report(const Site *site, const ScAccess *access, uint64_t address, const PageUse *other)
{
    g_autofree char *unit = sc_unit_title(other->tile);
    g_autofree char *cause =
        g_strdup_printf("nothing orders this after that %s of core %d, %s",
                        is_stream(other) ? "stream" : "instruction", other->core, unit);
    return sc_report_race(site->checker, site->unit, site->number, access, address,
                          other->instruction, other->writes, cause);
}

static bool check_page(const Site *site, const ScAccess *access, Page key, PageUse use)
{
    const ScSharedRaces *races = site->checker->shared_races;
    /* The sanitizer knows of a core's own streams into its units, but not of other cores'. */
    bool kept = site->stream != NULL &&
                (access->tile == SC_NO_TILE || (access->writes && site->stream->sends));
    kept |= races->between_tiles[access->buffer] && !site->is_atomic;
    Page *page = g_hash_table_lookup(races->pages, &key);
    if (page == NULL && !kept)
        return true;
    if (page == NULL) {
        key.uses = g_array_new(false, false, sizeof(PageUse));
        page = g_memdup2(&key, sizeof key);
        g_hash_table_add(races->pages, page);
    }
    for (guint i = page->uses->len; i-- > 0;) {
        const PageUse *earlier = &g_array_index(page->uses, PageUse, i);
        bool is_over = sc_ordering_is_over(site->checker->ordering, site->unit, earlier->stamp);
        if (!is_over && conflict(earlier, &use, site->checker->program->race_free) &&
            !report(site, access, key.number * PAGE_BYTES + MAX(use.start, earlier->start),
                    earlier))
            return false;
        if (kept && replaces(&use, earlier, is_over))
            g_array_remove_index_fast(page->uses, i);
    }
    if (kept)
        g_array_append_val(page->uses, use);
    return true;
}

static bool check_access(void *data, const ScAccess *access)
{
    const Site *site = data;
    const ScChecker *checker = site->checker;
    if (!checker->shared_races->watched[access->buffer])
        return true;
    Page key = {.core = access->core,
                .memory = access->tile == SC_NO_TILE ? access->buffer : -2 - access->tile};
    const ScBuffer *buffer = &checker->program->buffers[access->buffer];
    if (buffer->space == SC_SPACE_HBM && is_shared(buffer))
        key.core -= key.core % sc_machine_cores_per_device(checker->config);
    PageUse use = {.instruction = site->number,
                   .core = sc_unit_core(site->unit),
                   .tile = sc_unit_tile(site->unit),
                   .reads = access->reads,
                   .writes = access->writes};
    use.stamp = sc_ordering_stamp(checker->ordering, site->unit,
                                  site->stream == NULL                    ? SC_ACCESS_DONE
                                  : access->writes && site->stream->sends ? SC_STREAM_LANDED
                                                                          : SC_STREAM_FINISHED);
    uint64_t end = access->address + access->bytes;
    for (uint64_t at = access->address; at < end; at = (key.number + 1) * PAGE_BYTES) {
        key.number = at / PAGE_BYTES;
        use.start = (uint32_t)(at % PAGE_BYTES);
        use.end = (uint32_t)MIN(end - key.number * PAGE_BYTES, PAGE_BYTES);
        if (!check_page(site, access, key, use))
            return false;
    }
    return true;
}

void sc_shared_races_instruction(ScChecker *checker, ScUnit *unit, uint32_t number)
{
    const ScInstruction *instruction = &checker->program->code[number];
    int operand = sc_find_operand(instruction->opcode, "aAU");
    if (operand >= 0 && checker->shared_races->watched[instruction->operands[operand].buffer])
        sc_visit_accesses(
            checker->program, unit, (int)checker->config->tiles, instruction, check_access,
            &(Site){checker, unit, number, NULL, instruction->opcode == SC_OP_FETCHADD});
}

void sc_shared_races_stream(ScChecker *checker, ScUnit *unit, const ScStreamView *stream)
{
    sc_visit_stream(checker->program, unit, (int)checker->config->tiles, stream, check_access,
                    &(Site){checker, unit, stream->instruction, stream, false});
}
