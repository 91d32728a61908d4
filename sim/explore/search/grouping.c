#include "sim/explore/search/grouping.h"

enum { WIDTH_ALIGNMENT = 8, MOST_PARTS = 8 };

/* A table is replicated on every chip only if it is small. */
enum { MOST_REPLICATED_ROWS = 1000000 };

/* Renumbers the stacks, whose numbers are below twice the number of tables. */
static GBytes *new_grouping(const int *stacks, int count)
{
    g_autofree int *numbers = g_new0(int, 2 * (gsize)count);
    int *ordered = g_new(int, count);
    for (int t = 0, used = 0; t < count; t++) {
        if (stacks[t] >= 0 && numbers[stacks[t]] == 0)
            numbers[stacks[t]] = ++used;
        ordered[t] = stacks[t] >= 0 ? numbers[stacks[t]] - 1 : stacks[t];
    }
    return g_bytes_new_take(ordered, count * sizeof(int));
}

static int *copy_stacks(GBytes *grouping)
{
    return g_memdup2(sc_grouping_stacks(grouping), g_bytes_get_size(grouping));
}

GBytes *sc_grouping_of(const ScStacks *stacks)
{
    const ScWorkload *workload = stacks->workload;
    g_autofree int *numbers = g_new(int, workload->table_count);
    for (int t = 0; t < workload->table_count; t++)
        numbers[t] = SC_NOT_USED;
    for (int f = 0; f < workload->feature_count; f++)
        numbers[workload->features[f].table] = SC_ON_TENSORCORE;
    for (int k = 0; k < stacks->count; k++)
        for (int i = 0; i < stacks->stacks[k].table_count; i++)
            numbers[stacks->stacks[k].tables[i].table] = k;
    return new_grouping(numbers, workload->table_count);
}

static bool can_share(const ScWorkload *workload, int a, int b, bool same_width)
{
    const ScTable *tables = workload->tables;
    return sc_tables_differ(&tables[a], &tables[b]) == NULL &&
           (!same_width || sc_pad_to(tables[a].width, WIDTH_ALIGNMENT) ==
                               sc_pad_to(tables[b].width, WIDTH_ALIGNMENT));
}

/* Deals the tables that can share a stack, in turn, to `parts` stacks. */
static GBytes *deal(const ScWorkload *workload, GBytes *from, int parts, bool same_width)
{
    int count = workload->table_count;
    g_autofree int *stacks = copy_stacks(from);
    g_autofree bool *dealt = g_new0(bool, count);
    for (int first = 0, next_stack = 0; first < count; first++) {
        int members = 0;
        for (int t = first; t < count && stacks[first] >= 0 && (members > 0 || !dealt[first]);
             t++) {
            if (stacks[t] >= 0 && !dealt[t] && can_share(workload, first, t, same_width)) {
                stacks[t] = next_stack + members++ % parts;
                dealt[t] = true;
            }
        }
        next_stack += MIN(members, parts);
    }
    return new_grouping(stacks, count);
}

void sc_grouping_add_styles(const ScFreedom *freedom, GBytes *from, GPtrArray *found)
{
    if (!freedom->may_restack)
        return;
    const ScWorkload *workload = freedom->workload;
    g_ptr_array_add(found, deal(workload, from, 1, false));
    for (int parts = 1; parts <= MOST_PARTS; parts += 1 + parts / 4)
        g_ptr_array_add(found, deal(workload, from, parts, true));
    g_ptr_array_add(found, deal(workload, from, workload->table_count, false));
}

void sc_grouping_add_placements(const ScFreedom *freedom, GBytes *from, GPtrArray *found)
{
    /* keras-rs and RecML draw their line at 21,000 rows. */
    static const int64_t most_rows[] = {0, 256, 2500, 10000, 21000, 100000, MOST_REPLICATED_ROWS};
    int count = freedom->workload->table_count;
    for (size_t i = 0; freedom->may_move && i < G_N_ELEMENTS(most_rows); i++) {
        g_autofree int *stacks = copy_stacks(from);
        for (int t = 0; t < count; t++) {
            if (stacks[t] != SC_NOT_USED && freedom->workload->tables[t].vocab <= most_rows[i])
                stacks[t] = SC_ON_TENSORCORE;
            else if (stacks[t] == SC_ON_TENSORCORE)
                stacks[t] = count + t;
        }
        g_ptr_array_add(found, new_grouping(stacks, count));
    }
}

/* The first table of each stack. */
static GArray *find_founders(GBytes *grouping, int count)
{
    GArray *founders = g_array_new(FALSE, FALSE, sizeof(int));
    for (int t = 0; t < count; t++)
        if (sc_grouping_stacks(grouping)[t] == (int)founders->len)
            g_array_append_val(founders, t);
    return founders;
}

static void add_move(GBytes *from, int count, int table, int to, GPtrArray *found)
{
    g_autofree int *stacks = copy_stacks(from);
    stacks[table] = to;
    g_ptr_array_add(found, new_grouping(stacks, count));
}

static void add_join(GBytes *from, int count, int first, int second, GPtrArray *found)
{
    g_autofree int *stacks = copy_stacks(from);
    for (int t = 0; t < count; t++)
        stacks[t] = stacks[t] == second ? first : stacks[t];
    g_ptr_array_add(found, new_grouping(stacks, count));
}

/* Far more than any search has the time for, and it bounds the memory that many tables take. */
enum { MOST_NEIGHBOURS = 2000 };

void sc_grouping_add_neighbours(const ScFreedom *freedom, GBytes *from, GPtrArray *found)
{
    const ScWorkload *workload = freedom->workload;
    const int *stacks = sc_grouping_stacks(from);
    int count = workload->table_count;
    g_autoptr(GArray) list = find_founders(from, count);
    const int *founders = (const int *)(void *)list->data;
    int stack_count = freedom->may_restack ? (int)list->len : 0;
    guint most = found->len + MOST_NEIGHBOURS;

    for (int a = 0; a < stack_count; a++)
        for (int b = a + 1; b < stack_count && found->len < most; b++)
            if (can_share(workload, founders[a], founders[b], false))
                add_join(from, count, a, b, found);
    for (int t = 0; freedom->may_move && t < count && found->len < most; t++)
        if (stacks[t] == SC_ON_TENSORCORE ||
            (stacks[t] >= 0 && workload->tables[t].vocab <= MOST_REPLICATED_ROWS))
            add_move(from, count, t, stacks[t] >= 0 ? SC_ON_TENSORCORE : count, found);
    for (int t = 0; freedom->may_restack && t < count && found->len < most; t++) {
        if (stacks[t] == SC_NOT_USED || (stacks[t] == SC_ON_TENSORCORE && !freedom->may_move))
            continue;
        add_move(from, count, t, count, found);
        for (int k = 0; k < stack_count; k++)
            if (k != stacks[t] && can_share(workload, t, founders[k], false))
                add_move(from, count, t, k, found);
    }
}

void sc_append_yaml_name(GString *out, const char *name)
{
    if (g_regex_match_simple("^(?!null$)[a-z_][a-z0-9_]*$", name,
                             G_REGEX_CASELESS | G_REGEX_DOLLAR_ENDONLY, 0)) {
        g_string_append(out, name);
        return;
    }
    g_string_append_c(out, '"');
    for (const char *at = name; *at != '\0'; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        if (letter == '"' || letter == '\\' || letter < ' ' || letter > '~')
            g_string_append_printf(out, "\\U%08x", letter);
        else
            g_string_append_c(out, (char)letter);
    }
    g_string_append_c(out, '"');
}

/* Tables go in the order of their first features, as automatic stacking has them. */
char *sc_grouping_yaml(const ScWorkload *workload, GBytes *grouping)
{
    const int *stacks = sc_grouping_stacks(grouping);
    g_autoptr(GArray) founders = find_founders(grouping, workload->table_count);
    g_autofree bool *listed = g_new0(bool, workload->table_count);
    GString *yaml = g_string_new("[");
    for (int k = 0; k < (int)founders->len; k++) {
        const char *separator = k > 0 ? ", [" : "[";
        for (int f = 0; f < workload->feature_count; f++) {
            int t = workload->features[f].table;
            if (stacks[t] != k || listed[t])
                continue;
            g_string_append(yaml, separator);
            sc_append_yaml_name(yaml, workload->tables[t].name);
            separator = ", ";
            listed[t] = true;
        }
        g_string_append_c(yaml, ']');
    }
    g_string_append_c(yaml, ']');
    return g_string_free(yaml, FALSE);
}
