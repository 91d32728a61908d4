/* Resolves the names of tables, reads the limits file, and refuses keys that contradict. */
#include <inttypes.h>
#include <string.h>

#include "config/values.h"
#include "sim/base/message.h"
#include "sim/base/text.h"

enum { LIMITS_FORMAT = 1, MAX_NAME_BYTES = 200 };

/* Names to indices, plus one. */
typedef GHashTable Index;

static int look_up(Index *index, const char *name)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(index, name)) - 1;
}

static bool fail_at(const char *place, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
static bool fail_at(const char *place, GError **error, const char *format, ...)
{
    SC_FORMATTED(text, format);
    return sc_bad_input(error, "%s: %s", place, text);
}

static bool check_name(const char *name, const char *place, GError **error)
{
    if (strlen(name) > MAX_NAME_BYTES)
        return fail_at(place, error, "a name is longer than the limit of %d bytes", MAX_NAME_BYTES);
    for (const char *letter = name; *letter != '\0'; letter++) {
        if (g_ascii_iscntrl(*letter))
            return fail_at(place, error, "a name holds a control character, such as a line break");
    }
    return g_utf8_validate(name, -1, NULL) || fail_at(place, error, "a name is not UTF-8");
}

static bool index_tables(const ScWorkload *workload, Index *index, GError **error)
{
    for (int i = 0; i < workload->table_count; i++) {
        const ScTable *table = &workload->tables[i];
        if (!check_name(table->name, table->place, error))
            return false;
        int earlier = look_up(index, table->name);
        if (earlier >= 0)
            return fail_at(table->place, error, "duplicate table name '%s', first at %s",
                           table->name, workload->tables[earlier].place);
        g_hash_table_insert(index, table->name, GINT_TO_POINTER(i + 1));
    }
    return true;
}

static int find_table(const ScWorkload *workload, Index *tables, const char *name,
                      const char *place, GError **error)
{
    int table = look_up(tables, name);
    if (table >= 0)
        return table;
    g_autofree const char **names = g_new0(const char *, (size_t)workload->table_count + 1);
    for (int i = 0; i < workload->table_count; i++)
        names[i] = workload->tables[i].name;
    fail_at(place, error, "there is no table '%.80s'\n  the nearest is '%s'", name,
            sc_nearest(name, names));
    return -1;
}

static int compare_feature_names(const void *a, const void *b)
{
    return strcmp(((const ScFeature *)a)->name, ((const ScFeature *)b)->name);
}

/* JAX visits a dict in the order of its keys, and that order decides the stacks. */
static void order_features(ScWorkload *workload, const ScNode *map)
{
    if (sc_node_get(map, "features")->kind == SC_NODE_MAP)
        qsort(workload->features, workload->feature_count, sizeof(ScFeature),
              compare_feature_names);
}

static bool resolve_features(ScWorkload *workload, Index *tables, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree const ScFeature **first_use =
        g_new0(const ScFeature *, (size_t)workload->table_count);
    for (int i = 0; i < workload->feature_count; i++) {
        ScFeature *feature = &workload->features[i];
        if (!check_name(feature->name, feature->place, error))
            return false;
        const ScFeature *earlier = g_hash_table_lookup(seen, feature->name);
        if (earlier != NULL)
            return fail_at(feature->place, error, "duplicate feature name '%s', first at %s",
                           feature->name, earlier->place);
        g_hash_table_insert(seen, feature->name, feature);
        feature->table = find_table(workload, tables, feature->table_name, feature->place, error);
        if (feature->table < 0)
            return false;
        if (feature->combiner == SC_COMBINER_NONE)
            continue; /* a row of one ID suits every combiner */
        const ScFeature *first = first_use[feature->table];
        if (first != NULL && first->combiner != feature->combiner)
            return fail_at(feature->place, error,
                           "features '%s' and '%s' (%s) share table '%s' but differ in combiner\n"
                           "  give them the same one, or a table each",
                           feature->name, first->name, first->place, feature->table_name);
        const ScTable *table = &workload->tables[feature->table];
        if (table->combiner != SC_COMBINER_SUM && table->combiner != feature->combiner)
            return fail_at(feature->place, error,
                           "feature '%s' differs in combiner from its table '%s' (%s)\n"
                           "  give the feature the table's combiner, or leave the table's out",
                           feature->name, table->name, table->place);
        first_use[feature->table] = feature;
        workload->tables[feature->table].combiner = feature->combiner;
    }
    return true;
}

/* Each table may be in one of the groups, once. */
static bool resolve_groups(ScTableGroup *groups, int count, Index *tables, ScLoader *loader,
                           GError **error)
{
    const ScWorkload *workload = loader->workload;
    g_autofree const char **listed_at = g_new0(const char *, (size_t)workload->table_count);
    for (ScTableGroup *group = groups; count > 0; group++, count--) {
        group->table_count = (int)g_strv_length(group->table_names);
        group->tables = sc_arena_alloc(loader->arena, (size_t)group->table_count * sizeof(int));
        if (group->table_count == 0)
            return fail_at(group->place, error, "a stack needs at least one table");
        for (int i = 0; i < group->table_count; i++) {
            int table = find_table(workload, tables, group->table_names[i], group->place, error);
            if (table < 0)
                return false;
            if (listed_at[table] != NULL)
                return fail_at(group->place, error, "table '%s' is listed twice, first at %s",
                               group->table_names[i], listed_at[table]);
            listed_at[table] = group->place;
            group->tables[i] = table;
        }
    }
    return true;
}

bool sc_stack_finish(void *group, const ScNode *map, ScLoader *loader, GError **error G_GNUC_UNUSED)
{
    ((ScTableGroup *)group)->place = sc_node_place(map, loader->arena);
    return true;
}

bool sc_workload_read_stacking(void *target, const ScNode *value, ScLoader *loader, GError **error)
{
    static const char expected[] = "auto, off, or lists of tables such as [[a, b], [c]]";
    ScWorkload *workload = target;
    bool on = true;
    if (sc_node_bool(value, &on) ||
        (value->kind == SC_NODE_SCALAR && g_ascii_strcasecmp(value->text, "auto") == 0)) {
        workload->stacking = on ? SC_STACKING_AUTO : SC_STACKING_OFF;
        return true;
    }
    if (value->kind != SC_NODE_LIST)
        return sc_value_fail(value, expected, loader, error);
    workload->stacking = SC_STACKING_MANUAL;
    workload->manual_stack_count = value->count;
    workload->manual_stacks =
        sc_arena_alloc(loader->arena, (size_t)value->count * sizeof(ScTableGroup));
    const ScKey *names = sc_section_find(&sc_stack_section, "tables", NULL);
    for (int i = 0; i < value->count; i++) {
        ScTableGroup *group = &workload->manual_stacks[i];
        if (value->items[i]->kind != SC_NODE_LIST)
            return sc_value_fail(value->items[i], expected, loader, error);
        sc_section_init(&sc_stack_section, group);
        group->place = sc_node_place(value->items[i], loader->arena);
        if (!sc_key_read(names, value->items[i], group, loader, error))
            return false;
    }
    return true;
}

typedef struct {
    int64_t format;
    ScLimitsOrigin made_for;
    ScTableGroup *stacks;
    int stack_count;
} LimitsFile;

#define ORIGIN(field) SC_FIELD(ScLimitsOrigin, field, SC_KEY_INT), .flags = SC_KEY_REQUIRED

static const ScKey origin_keys[] = {
    {ORIGIN(batch_size), .meaning = "The global batch."},
    {ORIGIN(sparsecores), .meaning = "The SparseCores of all chips."},
    {ORIGIN(sparsecores_per_device), .meaning = "The SparseCores of one device."},
    {ORIGIN(rotation), .meaning = "The rotation of stacked tables."},
    {0},
};
static const ScSection origin_section = {.keys = origin_keys, .size = sizeof(ScLimitsOrigin)};

static const ScKey limits_file_keys[] = {
    {SC_FIELD(LimitsFile, format, SC_KEY_INT), .min = LIMITS_FORMAT, .max = LIMITS_FORMAT,
     .flags = SC_KEY_REQUIRED, .values = "1, the only version that this scsim reads",
     .meaning = "A limits file begins with `format: 1`."},
    {SC_FIELD(LimitsFile, made_for, SC_KEY_SECTION), .section = &origin_section,
     .meaning = "The job that the limits hold for."},
    {SC_FIELD(LimitsFile, stacks, SC_KEY_LIST), .section = &sc_stack_section,
     .count_offset = offsetof(LimitsFile, stack_count), .flags = SC_KEY_REQUIRED,
     .meaning = "`scsim limits --write` writes a limits file."},
    {0},
};
static const ScSection limits_file_section = {.keys = limits_file_keys, .size = sizeof(LimitsFile)};

static bool names_statistics(const char *path)
{
    const char *extension = strrchr(path, '.');
    if (extension != NULL &&
        (g_ascii_strcasecmp(extension, ".csv") == 0 || g_ascii_strcasecmp(extension, ".npz") == 0))
        return true;
    return g_file_test(path, G_FILE_TEST_IS_DIR);
}

/* The stacks are compared later, in sim/host, once they are known. */
static bool check_origin(const ScWorkload *workload, GError **error)
{
    const ScLimitsOrigin *origin = &workload->limits_origin;
    const struct {
        const char *what;
        int64_t then, now;
    } figures[] = {
        {"batch_size", origin->batch_size, workload->batch_size},
        {"the number of SparseCores", origin->sparsecores, sc_machine_cores(&workload->machine)},
        {"the number of SparseCores in a device", origin->sparsecores_per_device,
         sc_workload_cores_per_device(workload)},
    };
    for (size_t i = 0; origin->place != NULL && i < G_N_ELEMENTS(figures); i++)
        if (figures[i].then != figures[i].now)
            return fail_at(origin->place, error,
                           "these limits were made for another job: %s was %" PRId64
                           ", and here it is %" PRId64 "\n  " SC_REMAKE_LIMITS_FILE,
                           figures[i].what, figures[i].then, figures[i].now);
    return true;
}

/* Its stacks follow the workload's own. FDO statistics are left for the host to read. */
static bool read_limits_file(ScWorkload *workload, const ScNode *map, Index *tables,
                             ScLoader *loader, GError **error)
{
    if (workload->limits_file == NULL || names_statistics(workload->limits_file))
        return true;
    g_autoptr(GError) cause = NULL;
    const ScNode *root = sc_workload_file_file(loader->document, workload->limits_file, &cause);
    if (root == NULL)
        return sc_node_fail(sc_node_get(map, "limits_file"), error,
                            "limits_file: %s\n  `--set limits_file=null` runs without it",
                            cause->message);
    if (root->kind == SC_NODE_NULL)
        return sc_node_fail(root, error, "the limits file is empty");
    LimitsFile file = {0};
    if (!sc_section_read(&limits_file_section, root, &file, loader, error) ||
        !resolve_groups(file.stacks, file.stack_count, tables, loader, error))
        return false;
    const ScNode *made_for = sc_node_get(root, "made_for");
    workload->limits_origin = file.made_for;
    workload->limits_origin.place =
        made_for != NULL ? sc_node_place(made_for, loader->arena) : NULL;
    int own = workload->stack_limit_count;
    ScTableGroup *all =
        sc_arena_alloc(loader->arena, (size_t)(own + file.stack_count) * sizeof *all);
    for (int i = 0; i < own + file.stack_count; i++) {
        all[i] = i < own ? workload->stack_limits[i] : file.stacks[i - own];
        all[i].from_file = i >= own;
    }
    workload->stack_limits = all;
    workload->stack_limit_count += file.stack_count;
    workload->limits_file = NULL;
    return check_origin(workload, error);
}

int sc_workload_cores_per_device(const ScWorkload *workload)
{
    const ScMachineConfig *machine = &workload->machine;
    bool splits = machine->sparsecores_per_chip % machine->devices_per_chip == 0;
    return (int)(machine->sparsecores_per_chip / (splits ? machine->devices_per_chip : 1));
}

const char *sc_library_title(ScLibrary library)
{
    static const char *const titles[] = {"jax-tpu-embedding", "keras-rs", "TensorFlow"};
    return titles[library];
}

/* TensorFlow's limits "per table" bound a partition. */
static void take_as_partition_limit(ScLimit *per_table, ScLimit *per_partition)
{
    if (per_table->value == SC_UNSET)
        return;
    *per_partition = (ScLimit){MIN(per_table->value, INT32_MAX), per_table->place};
    per_table->value = SC_UNSET;
}

static bool check_tensorflow(ScWorkload *workload, const ScNode *map, GError **error)
{
    if (workload->stacking == SC_STACKING_MANUAL)
        return sc_node_fail(sc_node_blame(map, "stacking"), error,
                            "TensorFlow takes no lists of tables to stack\n"
                            "  use `stacking: auto` or `stacking: off`");
    if (workload->machine.devices_per_chip > 1)
        return sc_node_fail(sc_node_blame(map, "machine"), error,
                            "TensorFlow does not support %s, whose chips are several devices\n"
                            "  choose v5p or v6e, or `library: jax`",
                            workload->machine.preset);
    for (ScTable *table = workload->tables; table < workload->tables + workload->table_count;
         table++) {
        take_as_partition_limit(&table->max_ids_per_table, &table->limits.max_ids_per_partition);
        take_as_partition_limit(&table->max_unique_ids_per_table,
                                &table->limits.max_unique_ids_per_partition);
    }
    return true;
}

/* Refuses what a job on this library cannot ask for, as its limits would then be wrong. */
static bool check_library(ScWorkload *workload, const ScNode *map, GError **error)
{
    if (workload->library == SC_LIBRARY_JAX)
        return true;
    const char *library = sc_library_title(workload->library);
    int cores_per_device = sc_workload_cores_per_device(workload);
    if (workload->rotation != SC_UNSET && workload->rotation != cores_per_device)
        return sc_node_fail(sc_node_blame(map, "rotation"), error,
                            "%s always rotates stacked tables by the SparseCores of one device, "
                            "here %d\n  leave `rotation` out, or use `library: jax`",
                            library, cores_per_device);
    if (workload->minibatching != SC_MINIBATCHING_OFF)
        return sc_node_fail(sc_node_blame(map, "minibatching"), error,
                            "%s has no minibatching\n"
                            "  use `minibatching: off`, or `library: jax`",
                            library);
    return workload->library != SC_LIBRARY_TENSORFLOW || check_tensorflow(workload, map, error);
}

static bool check_own_program(const ScNode *map, GError **error)
{
    static const char *const of_embeddings[] = {"tables",      "features", "stacks",
                                                "limits_file", "data",     "programs"};
    const ScNode *dense = sc_node_get(map, "dense");
    for (int i = 0; dense != NULL && i < dense->count; i++)
        if (strcmp(dense->keys[i]->text, "forward_us") != 0 &&
            strcmp(dense->keys[i]->text, "backward_us") != 0)
            return sc_node_fail(
                dense->keys[i], error,
                "dense.%s is for embedding workloads, but this one has a 'program'\n"
                "  beside a program, 'dense' takes only forward_us and backward_us",
                dense->keys[i]->text);
    for (size_t i = 0; i < G_N_ELEMENTS(of_embeddings); i++) {
        if (sc_node_get(map, of_embeddings[i]) != NULL)
            return sc_node_fail(map->keys[sc_node_find(map, of_embeddings[i])], error,
                                "'%s' is for embedding workloads, but this one has a 'program'\n"
                                "  to replace an embedding kernel, use 'programs' instead",
                                of_embeddings[i]);
    }
    return true;
}

static bool check_embeddings(const ScWorkload *workload, const ScNode *map, GError **error)
{
    const char *missing = workload->table_count == 0     ? "tables"
                          : workload->feature_count == 0 ? "features"
                          : workload->batch_size == 0    ? "batch_size"
                                                         : NULL;
    if (missing != NULL)
        return sc_node_fail(sc_node_blame(map, missing), error,
                            "the workload needs '%s'\n"
                            "  `scsim init DATA` drafts a whole one from a data file",
                            missing);
    return true;
}

/* The fast way overrides the default, and a setting the file; but one place may not ask for both.
 */
static bool settle_initialization(ScWorkload *workload, const ScNode *map, GError **error)
{
    const ScNode *on_host = sc_node_get(map, "initialize_tables_on_host");
    const ScNode *fast = sc_node_get(map, "enable_fast_table_initialization");
    if (!workload->initialize_tables_on_host || !workload->enable_fast_table_initialization)
        return true;
    if (on_host != NULL && (on_host->line == 0) == (fast->line == 0))
        return sc_node_fail(
            fast, error,
            "enable_fast_table_initialization fills the tables on the device, which "
            "contradicts initialize_tables_on_host\n  keep one of them");
    workload->initialize_tables_on_host = on_host != NULL && on_host->line == 0;
    workload->enable_fast_table_initialization = !workload->initialize_tables_on_host;
    return true;
}

bool sc_workload_finish(void *target, const ScNode *map, ScLoader *loader, GError **error)
{
    ScWorkload *workload = target;
    if (workload->machine.sparsecores_per_chip == 0)
        return sc_node_fail(sc_node_blame(map, "machine"), error,
                            "this %s has no SparseCores to run a workload on\n"
                            "  choose a TPU preset; `scsim probe` measures the others",
                            workload->machine.preset);
    if (workload->program.path != NULL)
        return check_own_program(map, error);
    g_autoptr(GHashTable) tables = g_hash_table_new(g_str_hash, g_str_equal);
    if (!check_embeddings(workload, map, error))
        return false;
    order_features(workload, map);
    return check_library(workload, map, error) && settle_initialization(workload, map, error) &&
           index_tables(workload, tables, error) && resolve_features(workload, tables, error) &&
           resolve_groups(workload->manual_stacks, workload->manual_stack_count, tables, loader,
                          error) &&
           resolve_groups(workload->stack_limits, workload->stack_limit_count, tables, loader,
                          error) &&
           read_limits_file(workload, map, tables, loader, error);
}
