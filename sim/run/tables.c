#include "sim/run/tables.h"

#include "sim/compile/placement.h"
#include "sim/machine/cluster.h"
#include "sim/verify/reference.h"

enum { SMALL_ROW = 1024 };

/* One of a stack's tables. */
typedef struct {
    const ScWeights *weights;
    const ScTable *table;
    int index;
    int64_t first_row, rotation;
} Member;

typedef struct {
    int64_t floats;
    float *first_values;
} Slot;

typedef struct {
    const ScKernelShape *shape;
    int cores;
    Member *members;
    ScDeviceStack *device;
    ScTally tally;
    Slot slots[SC_MAX_SLOTS];
    int slot_count;
} Stack;

struct ScTables {
    const ScPlan *plan;
    const ScWorkload *workload;
    const ScMachine *machine;
    const ScCluster *cluster;
    GPtrArray *weights;
    ScTablePlace *places;
    Stack *stacks;
};

/* The ID in a row of a core's shard, which is past the vocabulary if the row is padding. */
static int64_t id_at(const Stack *stack, int core, int64_t row, const Member **found)
{
    const Member *member = stack->members;
    for (int64_t left = stack->shape->tables; left > 1; left -= left / 2)
        if (member[left / 2].first_row <= row)
            member += left / 2;
    *found = member;
    int64_t turned = core - member->rotation;
    return (row - member->first_row) * stack->cores + turned + (turned < 0 ? stack->cores : 0);
}

static void fill_narrower(const Member *member, int64_t id, void *out)
{
    float small[SMALL_ROW];
    g_autofree float *large = NULL;
    if (member->table->width > SMALL_ROW)
        large = g_new(float, member->table->width);
    float *row = large != NULL ? large : small;
    sc_weights_row(member->weights, id, row);
    sc_weights_encode(member->weights, row, member->table->width, out);
}

static void fill_table(const void *data, int core, uint64_t record, void *out)
{
    const Stack *stack = data;
    const Member *member = NULL;
    int64_t id = id_at(stack, core, (int64_t)record, &member), filled = 0;
    if (id < member->table->vocab) {
        if (stack->shape->dtype == SC_DTYPE_F32)
            sc_weights_row(member->weights, id, out);
        else
            fill_narrower(member, id, out);
        filled = member->table->width * sc_dtype_bytes(stack->shape->dtype);
    }
    if (filled < stack->shape->row_bytes)
        memset((char *)out + filled, 0, stack->shape->row_bytes - filled);
}

static void fill_slot(const void *data, int core G_GNUC_UNUSED, uint64_t record G_GNUC_UNUSED,
                      void *out)
{
    const Slot *slot = data;
    memcpy(out, slot->first_values, slot->floats * sizeof(float));
}

static void describe_slots(Stack *stack, ScRegionShape *contents)
{
    const ScKernelShape *shape = stack->shape;
    stack->slot_count = (int)(shape->slots + shape->row_slot);
    for (int k = 0; k < stack->slot_count; k++) {
        Slot *slot = &stack->slots[k];
        slot->floats = shape->row_slot ? 1 : shape->width;
        slot->first_values = g_new(float, slot->floats);
        for (int64_t i = 0; i < slot->floats; i++)
            slot->first_values[i] = sc_slot_initial_value(&shape->optimizer, k);
        contents[SC_RESIDENT_SLOT0 + k] = (ScRegionShape){.fill = fill_slot, .fill_data = slot};
    }
}

static void place_stack(ScTables *tables, ScRunner *runner, int index)
{
    const ScStackPlan *plan = &tables->plan->stack_plans[index];
    Stack *stack = &tables->stacks[index];
    stack->shape = &plan->shape;
    stack->cores = tables->plan->stacks->cores;
    stack->members = g_new(Member, plan->stack->table_count);
    for (int k = 0; k < plan->stack->table_count; k++) {
        const ScStackTable *in = &plan->stack->tables[k];
        stack->members[k] =
            (Member){tables->weights->pdata[in->table], &tables->workload->tables[in->table],
                     in->table, in->offset / stack->cores, in->rotation % stack->cores};
        tables->places[in->table] = (ScTablePlace){index, in};
    }
    ScRegionShape contents[SC_RESIDENT_COUNT] = {{.fill = fill_table, .fill_data = stack}};
    describe_slots(stack, contents);
    sc_tally_init(&stack->tally, stack->cores);
    stack->device = sc_device_stack_new(runner, tables->plan, index, contents, &stack->tally);
}

ScTables *sc_tables_new(const ScPlan *plan, ScRunner *runner, const ScRunOptions *options,
                        GError **error)
{
    const ScWorkload *workload = plan->stacks->workload;
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func((GDestroyNotify)sc_weights_free);
    for (int table = 0; table < workload->table_count; table++) {
        ScWeights *weights = sc_weights_new(workload, table, options->portable, error);
        if (weights == NULL)
            return NULL;
        g_ptr_array_add(all, weights);
    }
    ScTables *tables = g_new(ScTables, 1);
    *tables = (ScTables){plan, workload, sc_runner_machine(runner), options->cluster,
                         .weights = g_steal_pointer(&all)};
    tables->places = g_new0(ScTablePlace, workload->table_count);
    tables->stacks = g_new0(Stack, plan->stacks->count);
    for (int stack = 0; stack < plan->stacks->count; stack++)
        place_stack(tables, runner, stack);
    return tables;
}

void sc_tables_free(ScTables *tables)
{
    for (int i = 0; i < tables->plan->stacks->count; i++) {
        g_free(tables->stacks[i].members);
        sc_device_stack_free(tables->stacks[i].device);
        sc_tally_clear(&tables->stacks[i].tally);
        for (int k = 0; k < SC_MAX_SLOTS; k++)
            g_free(tables->stacks[i].slots[k].first_values);
    }
    g_ptr_array_unref(tables->weights);
    g_free(tables->places);
    g_free(tables->stacks);
    g_free(tables);
}

const ScWeights *const *sc_tables_weights(const ScTables *tables)
{
    return (const ScWeights *const *)tables->weights->pdata;
}

ScDeviceStack *sc_tables_stack(const ScTables *tables, int stack)
{
    return tables->stacks[stack].device;
}

bool sc_tables_read_row(const ScTables *tables, int table, int64_t id, bool with_slots,
                        float *state)
{
    const Stack *stack = &tables->stacks[tables->places[table].stack];
    ScRowPlace place = sc_row_place(tables->places[table].in, stack->cores, id);
    if (!sc_machine_holds_core(tables->machine, place.core))
        return false;
    int64_t width = tables->workload->tables[table].width;
    g_autofree void *stored = g_malloc(stack->shape->row_bytes);
    sc_region_read(stack->device->resident[SC_RESIDENT_TABLE], place.core,
                   place.row * stack->shape->row_bytes, stored, stack->shape->row_bytes);
    sc_weights_decode(tables->weights->pdata[table], stored, width, state);
    for (int k = 0; with_slots && k < stack->slot_count; k++) {
        const Slot *slot = &stack->slots[k];
        sc_region_read(stack->device->resident[SC_RESIDENT_SLOT0 + k], place.core,
                       place.row * slot->floats * sizeof(float), state + (k + 1) * width,
                       MIN(width, slot->floats) * sizeof(float));
    }
    return true;
}

void sc_tables_read_rows(const ScTables *tables, int table, const int32_t *ids, int64_t count,
                         bool with_slots, float *states)
{
    int64_t floats = sc_table_state_floats(&tables->workload->tables[table], with_slots);
    for (int64_t i = 0; i < count; i++)
        if (!sc_tables_read_row(tables, table, ids[i], with_slots, states + i * floats))
            memset(states + i * floats, 0, floats * sizeof *states);
    if (tables->cluster == NULL)
        return;
    /* Only one rank has any bits set in a row, so an integer sum gives exactly those. */
    size_t bytes = count * floats * sizeof *states, words = bytes / sizeof(uint64_t) + 1;
    g_autofree uint64_t *bits = memcpy(g_new0(uint64_t, words), states, bytes);
    sc_cluster_sum(tables->cluster, bits, words);
    memcpy(states, bits, bytes);
}

typedef struct {
    const Stack *stack;
    int core;
    void (*visit)(void *data, int table, int32_t id);
    void *data;
} Visit;

static void visit_record(void *data, uint64_t record, const void *contents G_GNUC_UNUSED)
{
    const Visit *visit = data;
    const Member *member = NULL;
    int64_t id = id_at(visit->stack, visit->core, (int64_t)record, &member);
    if (id < member->table->vocab)
        visit->visit(visit->data, member->index, (int32_t)id);
}

void sc_tables_visit_written(const ScTables *tables,
                             void (*visit)(void *data, int table, int32_t id), void *data)
{
    for (int i = 0; i < tables->plan->stacks->count; i++) {
        const Stack *stack = &tables->stacks[i];
        for (int core = 0; core < stack->cores; core++) {
            if (!sc_machine_holds_core(tables->machine, core))
                continue;
            Visit state = {stack, core, visit, data};
            for (int part = 0; part <= stack->slot_count; part++)
                sc_region_visit(stack->device->resident[part], core, visit_record, &state);
        }
    }
}
