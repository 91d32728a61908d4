/* Everything that C knows of each optimizer: one record apiece, and the keys that they share.
 *
 * To add one, write its routine as workloads/programs/NAME.s, write its record here, and name it in
 * EACH_RULE. */
#include "config/optimizer.h"

#include <float.h>
#include <string.h>

#include "config/values.h"
#include "sim/base/message.h"

/* One column of a row: its gradient, and its weight and slots, which an update replaces. */
typedef struct {
    ScTerm g, w, slots[SC_MAX_SLOTS];
} Column;

/* The optimizer's settings, and what they come to in one step. */
typedef struct {
    const ScOptimizer *o;
    double t;
    double beta1_decay, beta2_decay; /* 1 - beta^(t + 1) */
    ScTerm row_accumulator;
} Step;

/* What a routine finds in its value registers. */
typedef struct {
    double values[SC_STEP_VALUES];
} Registers;

typedef struct {
    ScOptimizer defaults; /* with the number of slots */
    bool row_slot;        /* it also keeps one value per row */
    /* The keys that jax-tpu-embedding's operation takes at run time, in its order, and the others
     * that a workload may set. `step` stands for the step's number. */
    const char *operands, *other_keys;
    bool beta2_may_be_1, divides_by_rate;
    Registers (*registers)(const Step *s);
    void (*update)(const Step *s, Column *c); /* the plain reference; NULL if there is none */
} Rule;

static ScTerm squared(ScTerm a)
{
    return sc_times(a, a);
}

/* Moves an average toward a new value by this share. */
static ScTerm blend(ScTerm average, double share, ScTerm fresh)
{
    return sc_plus(average, sc_scaled(share, sc_minus(fresh, average)));
}

static void descend(const Step *s, Column *c, ScTerm direction)
{
    c->w = sc_minus(c->w, sc_scaled(s->o->learning_rate, direction));
}

static Registers rate_and_epsilon(const Step *s)
{
    return (Registers){{s->o->learning_rate, s->o->epsilon}};
}

/* ---- SGD ---- */

static void update_sgd(const Step *s, Column *c)
{
    descend(s, c, c->g);
}

static const Rule sgd = {
    .defaults = {.learning_rate = 0.001},
    .operands = "learning_rate",
    .registers = rate_and_epsilon,
    .update = update_sgd,
};

/* ---- Adagrad ---- */

static void update_adagrad(const Step *s, Column *c)
{
    c->slots[0] = sc_plus(c->slots[0], squared(c->g));
    descend(s, c, sc_over(c->g, sc_root(c->slots[0])));
}

static const Rule adagrad = {
    .defaults = {.slots = 1, .learning_rate = 0.001, .initial_accumulator_value = 0.1},
    .operands = "learning_rate",
    .other_keys = "initial_accumulator_value",
    .registers = rate_and_epsilon,
    .update = update_adagrad,
};

/* ---- Adam ---- */

static Registers adam_registers(const Step *s)
{
    const ScOptimizer *o = s->o;
    double correction = sqrt(s->beta2_decay);
    return (Registers){{o->learning_rate * correction / s->beta1_decay, o->epsilon * correction,
                        1 - o->beta1, 1 - o->beta2}};
}

static void update_adam(const Step *s, Column *c)
{
    ScTerm *m = &c->slots[0], *v = &c->slots[1];
    double correction = sqrt(s->beta2_decay);
    *m = blend(*m, 1 - s->o->beta1, c->g);
    *v = blend(*v, 1 - s->o->beta2, squared(c->g));
    ScTerm spread = sc_plus(sc_root(*v), sc_exactly(s->o->epsilon * correction));
    descend(s, c, sc_scaled(correction / s->beta1_decay, sc_over(*m, spread)));
}

static const Rule adam = {
    .defaults = {.slots = 2, .learning_rate = 0.001, .beta1 = 0.9, .beta2 = 0.999, .epsilon = 1e-8},
    .operands = "learning_rate beta1 beta2 epsilon",
    .registers = adam_registers,
    .update = update_adam,
};

/* ---- Adagrad with momentum ---- */

static Registers adagrad_momentum_registers(const Step *s)
{
    const ScOptimizer *o = s->o;
    return (Registers){{o->learning_rate, o->momentum, 1 - o->beta2, o->epsilon, -1 / o->exponent,
                        o->use_nesterov}};
}

static void update_adagrad_momentum(const Step *s, Column *c)
{
    const ScOptimizer *o = s->o;
    ScTerm *a = &c->slots[0], *m = &c->slots[1];
    *a = o->beta2 == 1 ? sc_plus(*a, squared(c->g)) : blend(*a, 1 - o->beta2, squared(c->g));
    ScTerm z = sc_times(sc_power(sc_plus(*a, sc_exactly(o->epsilon)), -1 / o->exponent), c->g);
    *m = sc_plus(sc_scaled(o->momentum, *m), z);
    descend(s, c, o->use_nesterov ? sc_plus(sc_scaled(o->momentum, *m), z) : *m);
}

static const Rule adagrad_momentum = {
    .defaults = {.slots = 2,
                 .learning_rate = 0.001,
                 .momentum = 0.9,
                 .beta2 = 1,
                 .epsilon = 1e-10,
                 .exponent = 2,
                 .initial_accumulator_value = 0.1},
    .operands = "learning_rate momentum beta2 epsilon exponent use_nesterov",
    .other_keys = "initial_accumulator_value",
    .beta2_may_be_1 = true,
    .registers = adagrad_momentum_registers,
    .update = update_adagrad_momentum,
};

/* ---- FTRL ---- */

/* Multiplying the linear slot by the rate scales the threshold and the divisor with it. */
static double linear_scale(const ScOptimizer *o)
{
    return o->multiply_linear_by_learning_rate ? o->learning_rate : 1;
}

static Registers ftrl_registers(const Step *s)
{
    const ScOptimizer *o = s->o;
    double scale = linear_scale(o);
    return (Registers){{o->learning_rate, -o->learning_rate_power, -o->l1 * scale, o->l1 * scale,
                        o->beta, 2 * o->l2 * scale}};
}

static void update_ftrl(const Step *s, Column *c)
{
    const ScOptimizer *o = s->o;
    ScTerm *a = &c->slots[0], *z = &c->slots[1];
    ScTerm before = sc_power(*a, -o->learning_rate_power);
    *a = sc_plus(*a, squared(c->g));
    ScTerm r = sc_power(*a, -o->learning_rate_power);
    double scale = linear_scale(o);
    ScTerm shift = sc_scaled(1 / o->learning_rate, sc_times(sc_minus(r, before), c->w));
    *z = sc_plus(*z, sc_scaled(scale, sc_minus(c->g, shift)));
    double l1 = scale * o->l1;
    ScTerm quadratic = sc_plus(sc_scaled(1 / o->learning_rate, sc_plus(r, sc_exactly(o->beta))),
                               sc_exactly(2 * o->l2));
    c->w = sc_over(sc_minus(sc_clamped(*z, -l1, l1), *z), sc_scaled(scale, quadratic));
}

static const Rule ftrl = {
    .defaults = {.slots = 2,
                 .learning_rate = 0.01,
                 .learning_rate_power = -0.5,
                 .initial_accumulator_value = 0.1},
    .operands = "learning_rate learning_rate_power l1 l2 beta",
    .other_keys = "initial_accumulator_value multiply_linear_by_learning_rate",
    .divides_by_rate = true,
    .registers = ftrl_registers,
    .update = update_ftrl,
};

/* ---- LaProp ---- */

static double laprop_decay(const Step *s)
{
    return 1 - (1 - s->o->beta2) / s->beta2_decay;
}

static Registers laprop_registers(const Step *s)
{
    const ScOptimizer *o = s->o;
    return (Registers){
        {laprop_decay(s), o->learning_rate, o->epsilon, o->beta1, sqrt(1 - o->beta1 * o->beta1)}};
}

static void update_laprop(const Step *s, Column *c)
{
    const ScOptimizer *o = s->o;
    ScTerm *m = &c->slots[0], *v = &c->slots[1];
    double d = laprop_decay(s);
    /* The routine is given d in f32, so 1 - d is only as good as its terms. */
    ScTerm fresh = sc_times((ScTerm){1 - d, MAX(1 - d, d / 64)},
                            sc_plus(squared(c->g), sc_exactly(o->epsilon)));
    *v = sc_plus(sc_scaled(d, *v), fresh);
    *m = sc_plus(sc_scaled(o->beta1, *m),
                 sc_scaled(sqrt(1 - o->beta1 * o->beta1), sc_over(c->g, sc_root(*v))));
    descend(s, c, *m);
}

static const Rule laprop = {
    .defaults = {.slots = 2, .learning_rate = 0.001, .beta1 = 0.9, .beta2 = 0.95, .epsilon = 1e-30},
    .operands = "learning_rate beta1 beta2 epsilon",
    .registers = laprop_registers,
    .update = update_laprop,
};

/* ---- Frequency-aware Adagrad ---- */

static Registers f2a_registers(const Step *s)
{
    const ScOptimizer *o = s->o;
    return (Registers){
        {MAX(s->t, 1), o->learning_rate, o->rho, o->l1, o->l2, o->max_lr_multiplier}};
}

static void update_f2a(const Step *s, Column *c)
{
    const ScOptimizer *o = s->o;
    ScTerm *a = &c->slots[0], *n = &c->slots[1];
    *n = sc_plus(*n, sc_exactly(1));
    *a = sc_plus(*a, squared(c->g));
    double f = MIN(pow(MAX(s->t, 1) / n->value, o->rho), o->max_lr_multiplier);
    double sign = (c->w.value > 0) - (c->w.value < 0);
    ScTerm penalty = sc_plus(sc_exactly(o->l1 * sign), sc_scaled(o->l2, c->w));
    descend(s, c, sc_plus(sc_over(sc_scaled(f, c->g), sc_root(*a)), penalty));
}

static const Rule f2a = {
    .defaults = {.slots = 2,
                 .learning_rate = 0.01,
                 .rho = 0.5,
                 .max_lr_multiplier = 1e6,
                 .initial_accumulator_value = 0.1},
    .operands = "learning_rate rho l1 l2 max_lr_multiplier step",
    .other_keys = "initial_accumulator_value",
    .registers = f2a_registers,
    .update = update_f2a,
};

/* ---- Row-wise Adagrad ---- */

static void update_rowwise_adagrad(const Step *s, Column *c)
{
    descend(s, c, sc_over(c->g, sc_plus(sc_root(s->row_accumulator), sc_exactly(s->o->epsilon))));
}

static const Rule rowwise_adagrad = {
    .defaults = {.learning_rate = 0.01, .epsilon = 1e-8},
    .row_slot = true,
    .operands = "learning_rate epsilon",
    .other_keys = "initial_accumulator_value",
    .registers = rate_and_epsilon,
    .update = update_rowwise_adagrad,
};

/* ---- A user's routine, with its own slots and hyperparameters ---- */

static Registers custom_registers(const Step *s)
{
    Registers registers;
    memcpy(registers.values, s->o->hyperparameters, sizeof registers.values);
    return registers;
}

static const Rule custom = {
    .operands = "",
    .other_keys = "slots whole_rows hyperparameters",
    .beta2_may_be_1 = true,
    .registers = custom_registers,
};

/* ---- All of them. The first is the default. ---- */

#define EACH_RULE(DO)                                                                              \
    DO(sgd), DO(adagrad), DO(adam), DO(adagrad_momentum), DO(ftrl), DO(laprop), DO(f2a),           \
        DO(rowwise_adagrad), DO(custom)
#define NAME(rule) #rule
#define ADDRESS(rule) &(rule)

static const char *const names[] = {EACH_RULE(NAME), NULL};
static const Rule *const rules[] = {EACH_RULE(ADDRESS)};

/* ---- The keys ---- */

static bool read_hyperparameters(void *target, const ScNode *list, ScLoader *loader, GError **error)
{
    static const ScKey number = {.name = "hyperparameters", .type = SC_KEY_REAL};
    if (list->kind != SC_NODE_LIST || list->count > SC_STEP_VALUES)
        return sc_value_fail(list, "a list of up to 6 numbers", loader, error);
    for (int i = 0; i < list->count; i++)
        if (!sc_value_read(&number, list->items[i], &((ScOptimizer *)target)->hyperparameters[i],
                           loader, error))
            return false;
    return true;
}

#define PARAMETER(field) SC_FIELD(ScOptimizer, field, SC_KEY_REAL)

static const ScKey optimizer_keys[] = {
    {SC_FIELD(ScOptimizer, name, SC_KEY_CHOICE), .choices = names,
     .meaning = "The update rule. `custom` is whatever `program` does."},
    {SC_FIELD(ScOptimizer, program, SC_KEY_PATH), .default_note = "none",
     .meaning = "An assembly routine to use in place of the named one, whose slots it gets."},
    {PARAMETER(learning_rate), .min = 0, .max = FLT_MAX,
     .default_note = "0.001; 0.01 for ftrl, f2a and rowwise_adagrad", .meaning = "The step size."},
    {PARAMETER(initial_accumulator_value), .min = 0, .max = FLT_MAX,
     .default_note = "0.1; 0 for rowwise_adagrad",
     .meaning = "The accumulator's start, in the Adagrads, ftrl and f2a."},
    {PARAMETER(beta1), .min = 0, .max = 1, .flags = SC_KEY_BELOW_MAX, .default_note = "0.9",
     .meaning = "Decay of the first moment, in adam and laprop."},
    {PARAMETER(beta2), .min = 0, .max = 1,
     .default_note = "adam 0.999, laprop 0.95, adagrad_momentum 1",
     .meaning = "Decay of the second moment."},
    {PARAMETER(epsilon), .min = 0, .max = FLT_MAX,
     .default_note = "adam and rowwise_adagrad 1e-8, adagrad_momentum 1e-10, laprop 1e-30",
     .meaning = "Keeps the divisor from zero."},
    {PARAMETER(momentum), .min = 0, .max = 1, .default_note = "0.9",
     .meaning = "Of adagrad_momentum."},
    {PARAMETER(exponent), .min = 0, .max = FLT_MAX, .flags = SC_KEY_ABOVE_MIN, .default_note = "2",
     .meaning = "The root of the accumulator that adagrad_momentum divides by."},
    {SC_FIELD(ScOptimizer, use_nesterov, SC_KEY_BOOL), .meaning = "Of adagrad_momentum."},
    {PARAMETER(learning_rate_power), .min = -16, .max = 0, .default_note = "-0.5",
     .meaning = "Of ftrl."},
    {PARAMETER(l1), .min = 0, .max = FLT_MAX, .meaning = "L1 regularization, in ftrl and f2a."},
    {PARAMETER(l2), .min = 0, .max = FLT_MAX, .meaning = "L2 regularization, in ftrl and f2a."},
    {PARAMETER(beta), .min = 0, .max = FLT_MAX, .meaning = "Of ftrl."},
    {SC_FIELD(ScOptimizer, multiply_linear_by_learning_rate, SC_KEY_BOOL), .meaning = "Of ftrl."},
    {PARAMETER(rho), .min = 0, .max = 16, .default_note = "0.5",
     .meaning = "The power of a row's rarity that f2a scales its step by."},
    {PARAMETER(max_lr_multiplier), .min = 0, .max = FLT_MAX, .flags = SC_KEY_ABOVE_MIN,
     .default_note = "1e6", .meaning = "The cap on that scale."},
    {PARAMETER(min_value), .initial = -INFINITY, .default_note = "none",
     .meaning = "Updated weights are clamped to at least this."},
    {PARAMETER(max_value), .initial = INFINITY, .default_note = "none",
     .meaning = "Updated weights are clamped to at most this."},
    {SC_FIELD(ScOptimizer, slots, SC_KEY_INT), .min = 0, .max = SC_MAX_SLOTS,
     .meaning = "How many slots of the table's shape a custom optimizer keeps."},
    {SC_FIELD(ScOptimizer, whole_rows, SC_KEY_BOOL),
     .meaning = "Call a custom routine once per row, so that it can reduce over the row."},
    {SC_FIELD(ScOptimizer, hyperparameters, SC_KEY_CUSTOM), .read = read_hyperparameters,
     .values = "a list of up to 6 numbers", .default_note = "zeros",
     .json_schema = "{\"type\": \"array\", \"items\": {\"type\": \"number\"}}",
     .meaning = "What a custom routine finds in its registers value0 to value5."},
    {0},
};

/* Of a key that says how to update; 0 for `name` and `program`. */
static size_t parameter_bytes(const ScKey *key)
{
    if (key->type == SC_KEY_CUSTOM)
        return sizeof(double[SC_STEP_VALUES]);
    if (key->type == SC_KEY_REAL || key->type == SC_KEY_INT)
        return sizeof(double);
    return key->type == SC_KEY_BOOL ? sizeof(bool) : 0;
}

static bool lists(const char *words, const char *word)
{
    g_auto(GStrv) all = g_strsplit(words != NULL ? words : "", " ", -1);
    return g_strv_contains((const char *const *)all, word);
}

/* A user's routine may read any key but those that shape a custom optimizer. */
static bool takes_key(const ScOptimizer *optimizer, const char *key)
{
    const Rule *rule = rules[optimizer->name];
    return lists("min_value max_value", key) || lists(rule->operands, key) ||
           lists(rule->other_keys, key) ||
           (optimizer->program != NULL && !lists(custom.other_keys, key));
}

static bool refuse_key(const ScOptimizer *optimizer, const ScNode *key, ScLoader *loader,
                       GError **error)
{
    g_autoptr(GString) taken = g_string_new(NULL);
    for (const ScKey *other = optimizer_keys; other->name != NULL; other++)
        if (parameter_bytes(other) > 0 && takes_key(optimizer, other->name))
            g_string_append_printf(taken, " %s", other->name);
    return sc_node_fail(key, error, "%s: %s has no use for %s\n  it takes:%s",
                        sc_loader_where(loader), names[optimizer->name], key->text, taken->str);
}

static bool check_optimizer(const ScOptimizer *optimizer, const ScNode *map, ScLoader *loader,
                            GError **error)
{
    const Rule *rule = rules[optimizer->name];
    const char *name = names[optimizer->name];
    if (optimizer->min_value > optimizer->max_value)
        return sc_node_fail(sc_node_blame(map, "min_value"), error,
                            "%s.min_value is above its max_value", sc_loader_where(loader));
    if (optimizer->beta2 == 1 && !rule->beta2_may_be_1)
        return sc_node_fail(sc_node_blame(map, "beta2"), error, "%s.beta2 must be below 1 for %s",
                            sc_loader_where(loader), name);
    if (optimizer->learning_rate == 0 && rule->divides_by_rate)
        return sc_node_fail(sc_node_blame(map, "learning_rate"), error,
                            "%s.learning_rate must be above 0 for %s, which divides by it",
                            sc_loader_where(loader), name);
    if (rule == &custom && optimizer->program == NULL)
        return sc_node_fail(sc_node_blame(map, "name"), error,
                            "%s is custom, so it needs a `program` with its routine",
                            sc_loader_where(loader));
    return true;
}

/* The defaults depend on the name, so what was set is laid over them here. */
static bool finish_optimizer(void *target, const ScNode *map, ScLoader *loader, GError **error)
{
    ScOptimizer *optimizer = target, given = *optimizer;
    *optimizer = rules[given.name]->defaults;
    optimizer->name = given.name;
    optimizer->program = given.program;
    optimizer->min_value = given.min_value;
    optimizer->max_value = given.max_value;
    const ScNode *name = sc_node_get(map, "name");
    for (int i = 0; map != NULL && i < map->count; i++) {
        const ScKey *key = sc_section_find(&sc_optimizer_section, map->keys[i]->text, NULL);
        /* A sweep over names keeps the file's keys, which suit only some of the names. */
        bool swept = name != NULL && name->line == 0 && map->items[i]->line > 0;
        if (map->items[i]->kind == SC_NODE_NULL || parameter_bytes(key) == 0)
            continue;
        if (takes_key(&given, key->name))
            memcpy((char *)optimizer + key->offset, (char *)&given + key->offset,
                   parameter_bytes(key));
        else if (!swept)
            return refuse_key(&given, map->keys[i], loader, error);
    }
    return check_optimizer(optimizer, map, loader, error);
}

const ScSection sc_optimizer_section = {.keys = optimizer_keys,
                                        .size = sizeof(ScOptimizer),
                                        .shorthand = "name",
                                        .finish = finish_optimizer};

/* ---- What the rest of the simulator asks ---- */

const char *sc_optimizer_name(const ScOptimizer *optimizer)
{
    return names[optimizer->name];
}

bool sc_optimizers_equal(const ScOptimizer *a, const ScOptimizer *b)
{
    for (const ScKey *key = optimizer_keys; key->name != NULL; key++)
        if (memcmp((const char *)a + key->offset, (const char *)b + key->offset,
                   parameter_bytes(key)) != 0)
            return false;
    return a->name == b->name && g_strcmp0(a->program, b->program) == 0;
}

bool sc_optimizer_has_row_slot(const ScOptimizer *optimizer)
{
    return rules[optimizer->name]->row_slot;
}

bool sc_optimizer_has_reference(const ScOptimizer *optimizer)
{
    return rules[optimizer->name]->update != NULL;
}

float sc_slot_initial_value(const ScOptimizer *optimizer, int slot)
{
    return slot == 0 ? (float)optimizer->initial_accumulator_value : 0;
}

static Step step_of(const ScOptimizer *o, double t)
{
    if (isinf(t))
        return (Step){.o = o, .t = t, .beta1_decay = 1, .beta2_decay = 1};
    return (Step){.o = o,
                  .t = t,
                  .beta1_decay = 1 - pow(o->beta1, t + 1),
                  .beta2_decay = 1 - pow(o->beta2, t + 1)};
}

static void set_step_values(const ScOptimizer *optimizer, double step, float *values)
{
    const Step s = step_of(optimizer, step);
    const Registers registers = rules[optimizer->name]->registers(&s);
    for (int i = 0; i < SC_STEP_VALUES; i++)
        values[i] = (float)registers.values[i];
}

void sc_optimizer_step_values(const ScOptimizer *optimizer, int64_t step, float *values)
{
    set_step_values(optimizer, (double)step, values);
}

bool sc_optimizer_operand_values(const ScOptimizer *optimizer, const float *operands, int count,
                                 float *values, GError **error)
{
    const Rule *rule = rules[optimizer->name];
    g_auto(GStrv) keys = g_strsplit(rule->operands, " ", -1);
    const int most = rule == &custom ? SC_STEP_VALUES : (int)g_strv_length(keys);
    if (count > most || count < (rule == &custom ? 0 : most))
        return sc_bad_input(error, "the %s optimizer takes %d hyperparameters (%s), not %d",
                            names[optimizer->name], most,
                            rule == &custom ? "or fewer" : rule->operands, count);
    ScOptimizer given = *optimizer;
    /* The library has already corrected its operands for the step, so no bias is left. */
    double step = INFINITY;
    for (int i = 0; i < count; i++) {
        const ScKey *key =
            rule == &custom ? NULL : sc_section_find(&sc_optimizer_section, keys[i], NULL);
        if (key == NULL)
            *(rule == &custom ? &given.hyperparameters[i] : &step) = operands[i];
        else if (key->type == SC_KEY_BOOL)
            G_STRUCT_MEMBER(bool, &given, key->offset) = operands[i] != 0;
        else
            G_STRUCT_MEMBER(double, &given, key->offset) = operands[i];
    }
    set_step_values(&given, step, values);
    return true;
}

int64_t sc_state_floats(const ScOptimizer *optimizer, int64_t width)
{
    return width * (1 + optimizer->slots) + sc_optimizer_has_row_slot(optimizer);
}

static ScTerm mean_square(const ScTerm *values, int64_t count)
{
    ScTerm sum = {0};
    for (int64_t i = 0; i < count; i++)
        sum = sc_plus(sum, squared(values[i]));
    return sc_scaled(1.0 / (double)count, sum);
}

void sc_optimizer_apply(const ScOptimizer *o, int64_t width, int64_t step, const float *state,
                        const ScTerm *gradient, ScTerm *updated)
{
    const Rule *rule = rules[o->name];
    Step s = step_of(o, (double)step);
    if (rule->row_slot) {
        s.row_accumulator = sc_plus(sc_exactly(state[width]), mean_square(gradient, width));
        updated[width] = s.row_accumulator;
    }
    Column column = {0};
    for (int64_t i = 0; i < width; i++) {
        column.g = gradient[i];
        column.w = sc_exactly(state[i]);
        for (int slot = 0; slot < o->slots; slot++)
            column.slots[slot] = sc_exactly(state[(slot + 1) * width + i]);
        rule->update(&s, &column);
        updated[i] = sc_clamped(column.w, o->min_value, o->max_value);
        for (int slot = 0; slot < o->slots; slot++)
            updated[(slot + 1) * width + i] = column.slots[slot];
    }
}
