/* Register allocation, by linear scan over live ranges with holes. Where registers run out, the
 * values that are used least for how long they live are spilled, and the scan is repeated. Masks
 * spill into vectors, so they come first; vectors and scalars spill into local memory. */
#include "isa/backend/graph.h"

/* Instruction i reads at point 2i and writes at 2i + 1. */
typedef struct {
    int start, end;
} Range;

typedef struct {
    uint32_t reg;
    GArray *ranges;   /* in order */
    double weight;    /* what spilling it would cost */
    uint32_t partner; /* a register that it is copied to or from */
    int place;        /* its machine register, or if it is spilled, its slot */
    bool is_spilled;
} Interval;

/* The intervals that a machine register or a spill slot holds, and that have not ended. */
typedef struct {
    GPtrArray *held;
} Place;

typedef struct {
    Graph *graph;
    RegisterClass class;
    uint32_t first_temporary; /* registers from here on serve one spilled access each */
    bool is_named[SC_FIRST_VIRTUAL];
    uint32_t count;
    Interval *intervals; /* by register */
    GPtrArray *order;    /* those of the class, by start */
} Allocator;

static Range *range_at(const Interval *interval, guint index)
{
    return &g_array_index(interval->ranges, Range, index);
}

static Interval *interval_of(Allocator *allocator, uint32_t reg)
{
    if (!is_virtual(reg))
        allocator->is_named[reg] = true;
    if (!is_virtual(reg) || allocator->graph->classes->data[reg] != allocator->class)
        return NULL;
    Interval *interval = &allocator->intervals[reg];
    if (interval->ranges == NULL) {
        *interval = (Interval){reg, g_array_new(false, false, sizeof(Range)), .place = -1};
        g_ptr_array_add(allocator->order, interval);
    }
    return interval;
}

/* Ranges are found from the end of the program to its start. */
static void add_range(Interval *interval, int start, int end)
{
    Range *first = interval->ranges->len > 0 ? range_at(interval, interval->ranges->len - 1) : NULL;
    if (first != NULL && first->start <= end)
        first->start = MIN(first->start, start);
    else
        g_array_append_vals(interval->ranges, &(Range){start, end}, 1);
}

static void add_instruction(Allocator *allocator, Instruction *instruction, int block_start,
                            int point, double weight)
{
    const Registers registers = sc_registers_of(instruction);
    const ScOperand *operands = instruction->op.operands;
    for (int i = 0; i < registers.write_count + registers.read_count; i++) {
        const bool is_write = i < registers.write_count;
        Interval *interval =
            interval_of(allocator, is_write ? *registers.writes[i]
                                            : *registers.reads[i - registers.write_count]);
        if (interval == NULL)
            continue;
        add_range(interval, block_start, point + 1 + is_write);
        if (is_write)
            range_at(interval, interval->ranges->len - 1)->start = point + 1;
        interval->weight += weight;
        if (sc_is_copy(instruction))
            interval->partner = operands[is_write].reg;
    }
}

static int compare_starts(const void *left, const void *right)
{
    const Interval *a = *(Interval *const *)left, *b = *(Interval *const *)right;
    return range_at(a, 0)->start - range_at(b, 0)->start;
}

static void find_intervals(Allocator *allocator)
{
    Graph *graph = allocator->graph;
    g_autoptr(GPtrArray) live_out = sc_live_out(graph);
    int end = 0;
    EACH_BLOCK (block, graph)
        end += 2 * (int)block->code->len;
    for (int position = (int)graph->layout->len - 1; position >= 0; position--) {
        const Block *block = block_at(graph, position);
        const GArray *live = live_out->pdata[position];
        const int start = end - 2 * (int)block->code->len;
        for (guint i = 0; i < live->len; i++) {
            Interval *interval = interval_of(allocator, g_array_index(live, uint32_t, i));
            if (interval != NULL)
                add_range(interval, start, end);
        }
        for (guint i = block->code->len; i-- > 0;)
            add_instruction(allocator, instruction_at(block->code, i), start, start + 2 * (int)i,
                            1 << 3 * MIN(block->depth, 8));
        end = start;
    }
    for (guint i = 0; i < allocator->order->len; i++) {
        Interval *interval = allocator->order->pdata[i];
        int length = 1;
        for (guint j = 0, count = interval->ranges->len; j < count; j++) {
            const Range range = *range_at(interval, j);
            if (j < count / 2) {
                *range_at(interval, j) = *range_at(interval, count - 1 - j);
                *range_at(interval, count - 1 - j) = range;
            }
            length += range_at(interval, j)->end - range_at(interval, j)->start;
        }
        interval->weight =
            interval->reg >= allocator->first_temporary ? G_MAXFLOAT : interval->weight / length;
    }
    g_ptr_array_sort(allocator->order, compare_starts);
}

static bool overlap(const Interval *a, const Interval *b)
{
    for (guint i = 0, j = 0; i < a->ranges->len && j < b->ranges->len;) {
        if (range_at(a, i)->end <= range_at(b, j)->start)
            i++;
        else if (range_at(b, j)->end <= range_at(a, i)->start)
            j++;
        else
            return true;
    }
    return false;
}

/* The weight of what would have to leave the place to make room for the interval. */
static double cost_of(Place *place, const Interval *interval)
{
    double cost = 0;
    for (guint i = place->held->len; i-- > 0;) {
        const Interval *other = place->held->pdata[i];
        const int end = range_at(other, other->ranges->len - 1)->end;
        if (other->is_spilled != interval->is_spilled || end <= range_at(interval, 0)->start)
            g_ptr_array_remove_index(place->held, i);
        else if (overlap(other, interval))
            cost += other->weight;
    }
    return cost;
}

static void clear_place(void *place)
{
    g_ptr_array_unref(((Place *)place)->held);
}

static GArray *new_places(void)
{
    GArray *places = g_array_new(false, false, sizeof(Place));
    g_array_set_clear_func(places, clear_place);
    return places;
}

static void add_place(GArray *places)
{
    g_array_append_vals(places, &(Place){g_ptr_array_new()}, 1);
}

/* It takes its partner's register if that is free, which makes their copy needless. Returns false
 * if it can be neither placed nor spilled. */
static bool assign(Allocator *allocator, Place *places, Interval *interval)
{
    const uint32_t first = class_start[allocator->class];
    const int wanted =
        is_virtual(interval->partner) ? allocator->intervals[interval->partner].place : -1;
    double least = G_MAXDOUBLE;
    for (int i = 0; i < class_size[allocator->class]; i++) {
        const double cost =
            allocator->is_named[first + i] ? G_MAXDOUBLE : cost_of(&places[i], interval);
        if (cost < least || (cost == 0 && i == wanted)) {
            least = cost;
            interval->place = i;
        }
    }
    if (least >= interval->weight) {
        interval->is_spilled = true;
        return interval->reg < allocator->first_temporary;
    }
    GPtrArray *held = places[interval->place].held;
    for (guint i = 0; least > 0 && i < held->len; i++)
        if (overlap(held->pdata[i], interval))
            ((Interval *)held->pdata[i])->is_spilled = true;
    g_ptr_array_add(held, interval);
    return true;
}

/* Spilled values that do not overlap share a slot. Returns by register 1 + its slot, or 0. */
static int *choose_slots(const Allocator *allocator)
{
    int *slots = NULL;
    g_autoptr(GArray) places = new_places();
    for (guint i = 0; i < allocator->order->len; i++) {
        Interval *interval = allocator->order->pdata[i];
        if (!interval->is_spilled)
            continue;
        guint slot = 0;
        while (slot < places->len && cost_of(&g_array_index(places, Place, slot), interval) > 0)
            slot++;
        if (slot == places->len)
            add_place(places);
        g_ptr_array_add(g_array_index(places, Place, slot).held, interval);
        slots = slots != NULL ? slots : g_new0(int, allocator->count);
        slots[interval->reg] = (int)slot + 1;
    }
    return slots;
}

static void use_machine_registers(const Allocator *allocator)
{
    EACH_BLOCK (block, allocator->graph) {
        guint kept = 0;
        EACH_INSTRUCTION (instruction, block->code) {
            const Registers registers = sc_registers_of(instruction);
            for (int i = 0; i < registers.read_count + registers.write_count; i++) {
                uint32_t *reg = i < registers.read_count
                                    ? registers.reads[i]
                                    : registers.writes[i - registers.read_count];
                if (allocator->intervals[*reg].ranges != NULL)
                    *reg = class_start[allocator->class] + allocator->intervals[*reg].place;
            }
            const ScOperand *operands = instruction->op.operands;
            if (!sc_is_copy(instruction) || operands[0].reg != operands[1].reg)
                *instruction_at(block->code, kept++) = *instruction;
        }
        g_array_set_size(block->code, kept);
    }
}

typedef enum { ALLOCATED, SPILLED, FAILED } Outcome;

static Outcome scan(Graph *graph, RegisterClass class, uint32_t first_temporary, GError **error)
{
    g_autofree Interval *intervals = g_new0(Interval, graph->classes->len);
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    Allocator allocator = {graph,     class, first_temporary, {true}, graph->classes->len,
                           intervals, order};
    find_intervals(&allocator);
    g_autoptr(GArray) places = new_places();
    for (int i = 0; i < class_size[class]; i++)
        add_place(places);
    bool placed = true;
    for (guint i = 0; placed && i < order->len; i++)
        placed = assign(&allocator, (Place *)places->data, order->pdata[i]);
    g_autofree int *slots = choose_slots(&allocator);
    if (slots == NULL)
        use_machine_registers(&allocator);
    for (guint i = 0; i < order->len; i++)
        g_array_unref(((Interval *)order->pdata[i])->ranges);
    if (!placed)
        g_set_error(error, SC_PROGRAM_ERROR, 0,
                    "%s: the program names so many registers itself that too few are left for its "
                    "virtual ones; make more of them virtual",
                    graph->program->lines[0].file);
    if (!placed || (slots != NULL && !sc_spill(graph, slots, error)))
        return FAILED;
    return slots != NULL ? SPILLED : ALLOCATED;
}

bool sc_allocate_registers(Graph *graph, GError **error)
{
    for (int class = CLASS_MASK; class >= CLASS_SCALAR; class --) {
        const uint32_t first_temporary = graph->classes->len;
        Outcome outcome = SPILLED;
        while (outcome == SPILLED)
            outcome = scan(graph, class, first_temporary, error);
        if (outcome == FAILED)
            return false;
    }
    return true;
}
