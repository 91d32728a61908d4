/* List scheduling. The machine issues in program order, so the order within a block decides how
 * many slots are filled. Of the instructions that can issue soonest, the one with the longest chain
 * behind it goes first. Once registers run short, the one that frees the most goes first instead.
 */
#include "isa/backend/dependences.h"

/* Finding dependences takes time in the square of this. */
enum { WINDOW = 256, SPARE_REGISTERS = 2 };

typedef struct {
    int waits_for;   /* instructions */
    int ready;       /* cycle */
    int height;      /* cycles of the longest chain that it starts */
    int next_needed; /* the first instruction that depends on it */
    guint first_dependence;
    bool is_placed;
} Node;

typedef struct {
    const Graph *graph;
    int *reads_left; /* by register, in the rest of the block; one more if it is live after it */
    bool *is_live;
    int live[CLASS_COUNT];
} Pressure;

static RegisterClass class_of(const Pressure *pressure, uint32_t reg)
{
    return pressure->graph->classes->data[reg];
}

static void set_live(Pressure *pressure, uint32_t reg, bool is_live)
{
    pressure->live[class_of(pressure, reg)] += is_live - pressure->is_live[reg];
    pressure->is_live[reg] = is_live;
}

static void start_block(Pressure *pressure, const Block *block, const GArray *live_out)
{
    for (guint i = 0; i < live_out->len; i++) {
        pressure->reads_left[g_array_index(live_out, uint32_t, i)]++;
        set_live(pressure, g_array_index(live_out, uint32_t, i), true);
    }
    for (guint i = block->code->len; i-- > 0;) {
        const Registers registers = sc_registers_of(instruction_at(block->code, i));
        for (int j = 0; j < registers.write_count; j++)
            set_live(pressure, *registers.writes[j], false);
        for (int j = 0; j < registers.read_count; j++) {
            pressure->reads_left[*registers.reads[j]]++;
            set_live(pressure, *registers.reads[j], true);
        }
    }
}

static void end_block(Pressure *pressure, const GArray *live_out)
{
    for (guint i = 0; i < live_out->len; i++) {
        pressure->reads_left[g_array_index(live_out, uint32_t, i)] = 0;
        set_live(pressure, g_array_index(live_out, uint32_t, i), false);
    }
}

static void account_for(Pressure *pressure, Instruction *instruction)
{
    const Registers registers = sc_registers_of(instruction);
    for (int i = 0; i < registers.read_count; i++)
        if (--pressure->reads_left[*registers.reads[i]] == 0)
            set_live(pressure, *registers.reads[i], false);
    for (int i = 0; i < registers.write_count; i++)
        set_live(pressure, *registers.writes[i], pressure->reads_left[*registers.writes[i]] > 0);
}

static bool is_short_of(const Pressure *pressure, RegisterClass class)
{
    return pressure->live[class] >= class_size[class] - SPARE_REGISTERS;
}

/* How many more registers would be live after it, of the classes that are short. */
static int growth_of(const Pressure *pressure, const Registers *registers)
{
    int growth = 0;
    for (int i = 0; i < registers->write_count; i++)
        growth += !pressure->is_live[*registers->writes[i]] &&
                  is_short_of(pressure, class_of(pressure, *registers->writes[i]));
    for (int i = 0; i < registers->read_count; i++)
        growth -= pressure->reads_left[*registers->reads[i]] == 1 &&
                  is_short_of(pressure, class_of(pressure, *registers->reads[i]));
    return growth;
}

static Node *make_nodes(const GArray *dependences, int count)
{
    Node *nodes = g_new0(Node, count);
    for (int i = 0; i < count; i++)
        nodes[i] = (Node){.next_needed = count, .first_dependence = dependences->len};
    for (guint i = dependences->len; i-- > 0;) {
        const Dependence *each = &g_array_index(dependences, Dependence, i);
        Node *from = &nodes[each->from];
        from->height = MAX(from->height, nodes[each->to].height + each->latency);
        from->next_needed = each->to;
        from->first_dependence = i;
        nodes[each->to].waits_for++;
    }
    return nodes;
}

/* Lower is better, field by field. */
typedef struct {
    int growth, urgency, cycle, lowness;
} Rank;

static bool ranks_before(Rank a, Rank b)
{
    return a.growth != b.growth     ? a.growth < b.growth
           : a.urgency != b.urgency ? a.urgency < b.urgency
           : a.cycle != b.cycle     ? a.cycle < b.cycle
                                    : a.lowness < b.lowness;
}

static void schedule_window(Pressure *pressure, Instruction *code, int count)
{
    g_autoptr(GArray) dependences = sc_dependences(pressure->graph, code, count, NULL);
    g_autofree Node *nodes = make_nodes(dependences, count);
    g_autofree Instruction *original = g_memdup2(code, count * sizeof *code);
    g_autofree Registers *registers = g_new(Registers, count);
    for (int i = 0; i < count; i++)
        registers[i] = sc_registers_of(&original[i]);
    g_auto(Reservations) reservations = sc_reservations_new(&pressure->graph->model, 0);
    for (int placed = 0, now = 0; placed < count; placed++) {
        int best = -1;
        Rank best_rank = {0};
        for (int i = 0; i < count; i++) {
            if (nodes[i].is_placed || nodes[i].waits_for > 0)
                continue;
            Rank rank = {MAX(growth_of(pressure, &registers[i]), 0), 0, MAX(now, nodes[i].ready),
                         -nodes[i].height};
            rank.urgency = rank.growth > 0 ? nodes[i].next_needed : 0;
            while (!sc_slot_is_free(&reservations, &original[i], rank.cycle))
                rank.cycle++;
            if (best < 0 || ranks_before(rank, best_rank)) {
                best = i;
                best_rank = rank;
            }
        }
        now = best_rank.cycle;
        code[placed] = original[best];
        nodes[best].is_placed = true;
        sc_reserve_slot(&reservations, &original[best], now);
        account_for(pressure, &original[best]);
        for (guint i = nodes[best].first_dependence; i < dependences->len; i++) {
            const Dependence *each = &g_array_index(dependences, Dependence, i);
            if (each->from != best)
                break;
            nodes[each->to].waits_for--;
            nodes[each->to].ready = MAX(nodes[each->to].ready, now + each->latency);
        }
    }
}

void sc_schedule(Graph *graph)
{
    g_autoptr(GPtrArray) live_out = sc_live_out(graph);
    g_autofree int *reads_left = g_new0(int, graph->classes->len);
    g_autofree bool *is_live = g_new0(bool, graph->classes->len);
    Pressure pressure = {graph, reads_left, is_live, {0}};
    EACH_BLOCK (block, graph) {
        const int length = (int)block->code->len;
        if (block->is_scheduled || length == 0)
            continue;
        Instruction *code = instruction_at(block->code, 0);
        const int movable =
            length - (sc_op_info(code[length - 1].op.opcode)->group == SC_GROUP_CONTROL);
        start_block(&pressure, block, live_out->pdata[block->position]);
        for (int first = 0; first < movable; first += WINDOW)
            schedule_window(&pressure, code + first, MIN(WINDOW, movable - first));
        if (movable < length)
            account_for(&pressure, &code[movable]);
        end_block(&pressure, live_out->pdata[block->position]);
    }
}
