#include "sim/run/device.h"

#include <math.h>

#include "sim/compile/shape.h"
#include "sim/run/csr.h"

/* What one stack keeps in HBM for one batch. */
typedef struct {
    ScRegion *known[SC_BATCH_BUFFER_COUNT];
    ScRegion **bindings[SC_PASS_COUNT]; /* by the program's buffers */
} Berth;

struct ScDevice {
    const ScPlan *plan;
    const ScStacks *stacks;
    ScMachine *machine;
    const ScTables *tables;
    int berth_count;
    Berth *berths; /* [stack][berth] */
};

static Berth *berth_of(const ScDevice *device, int stack, int berth)
{
    return &device->berths[stack * device->berth_count + berth];
}

/* Large enough for both passes and for the host, whatever a user's programs declare. */
static ScRegion *allocate_for_batch(ScDevice *device, const ScStackPlan *plan,
                                    const ScBuffer *buffer)
{
    ScRegionShape shape = {.record_bytes = buffer->record_bytes,
                           .payload = buffer->flags & SC_BUFFER_PAYLOAD};
    int known = sc_batch_buffer_named(buffer->name);
    if (known >= 0)
        shape.bytes = sc_batch_buffer_bytes(&plan->shape, device->stacks->cores, known);
    for (ScPass pass = 0; pass < SC_PASS_COUNT; pass++) {
        const ScProgram *program = plan->passes[pass].program;
        int index = program != NULL ? sc_program_find_buffer(program, buffer->name) : -1;
        if (index >= 0)
            shape.bytes = MAX(shape.bytes, program->buffers[index].bytes);
    }
    if (shape.record_bytes > 0)
        shape.bytes = sc_pad_to((int64_t)shape.bytes, (int64_t)shape.record_bytes);
    return sc_machine_allocate(device->machine, &shape);
}

static void bind_buffers(ScDevice *device, int stack, Berth *berth)
{
    const ScStackPlan *plan = &device->plan->stack_plans[stack];
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (ScPass pass = 0; pass < SC_PASS_COUNT && plan->passes[pass].program != NULL; pass++) {
        const ScProgram *program = plan->passes[pass].program;
        berth->bindings[pass] = g_new0(ScRegion *, program->buffer_count);
        for (uint32_t i = 0; i < program->buffer_count; i++) {
            const ScBuffer *buffer = &program->buffers[i];
            if (!(buffer->flags & SC_BUFFER_EXTERNAL))
                continue;
            ScRegion *region = sc_tables_region(device->tables, stack, buffer->name);
            if (region == NULL)
                region = g_hash_table_lookup(by_name, buffer->name);
            if (region == NULL)
                region = allocate_for_batch(device, plan, buffer);
            g_hash_table_insert(by_name, (char *)buffer->name, region);
            berth->bindings[pass][i] = region;
            if (sc_batch_buffer_named(buffer->name) >= 0)
                berth->known[sc_batch_buffer_named(buffer->name)] = region;
        }
    }
}

ScDevice *sc_device_new(const ScPlan *plan, ScMachine *machine, const ScTables *tables, int berths)
{
    ScDevice *device = g_new(ScDevice, 1);
    *device = (ScDevice){plan, plan->stacks, machine, tables, .berth_count = berths};
    device->berths = g_new0(Berth, (gsize)plan->stacks->count * berths);
    for (int stack = 0; stack < plan->stacks->count; stack++)
        for (int berth = 0; berth < berths; berth++)
            bind_buffers(device, stack, berth_of(device, stack, berth));
    return device;
}

void sc_device_free(ScDevice *device)
{
    for (int i = 0; i < device->stacks->count * device->berth_count; i++)
        for (ScPass pass = 0; pass < SC_PASS_COUNT; pass++)
            g_free(device->berths[i].bindings[pass]);
    g_free(device->berths);
    g_free(device);
}

/* A user's program need not declare a buffer that it has no use for. */
static void write_words(ScRegion *region, int core, int64_t first, const void *words, int64_t count)
{
    if (region != NULL && count > 0)
        sc_region_write(region, core, first * 4, words, count * 4);
}

/* An int8 table's scale rides on the gains, so that the tiles need only widen the integers. */
static float *scaled_gains(const ScDevice *device, const ScStack *stack, const ScCoreBuffers *csr)
{
    const ScFeature *features = device->stacks->workload->features;
    float *gains = g_memdup2(csr->gains, csr->length * sizeof *gains);
    for (int64_t i = 0; i < csr->length; i++) {
        if (csr->samples[i] == INT32_MAX)
            continue;
        int feature = stack->features[csr->samples[i] / device->stacks->samples_per_core];
        gains[i] *= sc_weights_scale(sc_tables_weights(device->tables, features[feature].table));
    }
    return gains;
}

/* What the host does for each core. */
typedef struct {
    ScDevice *device;
    int berth, stack;
    const ScStackBatch *batch;
} Errand;

static void load_core(void *data, int core)
{
    const Errand *errand = data;
    const ScDevice *device = errand->device;
    const ScStackBatch *batch = errand->batch;
    const ScStackPlan *plan = &device->plan->stack_plans[errand->stack];
    const ScCoreBuffers *csr = &batch->cores[core];
    ScRegion *const *to = berth_of(device, errand->stack, errand->berth)->known;
    g_autofree float *scaled =
        plan->shape.dtype == SC_DTYPE_INT8 ? scaled_gains(device, plan->stack, csr) : NULL;
    write_words(to[SC_BUFFER_ROW_POINTERS], core, SC_LEADING_ZERO_POINTERS, csr->row_pointers,
                batch->minibatches * sc_csr_pointers_per_segment(device->stacks->cores));
    write_words(to[SC_BUFFER_EMBEDDING_IDS], core, 0, csr->ids, csr->length);
    write_words(to[SC_BUFFER_SAMPLE_IDS], core, 0, csr->samples, csr->length);
    write_words(to[SC_BUFFER_GAINS], core, 0, scaled != NULL ? scaled : csr->gains, csr->length);
}

void sc_device_load(ScDevice *device, int berth, const ScPartitioned *partitioned)
{
    for (int stack = 0; stack < device->stacks->count; stack++)
        sc_machine_for_each_core(device->machine, load_core,
                                 &(Errand){device, berth, stack, &partitioned->stacks[stack]});
}

static int64_t float_bits(double value)
{
    float narrow = (float)value;
    uint32_t bits = 0;
    memcpy(&bits, &narrow, sizeof bits);
    return bits;
}

/* What depends on the step alone is worked out once, here, and not for every row. */
static void set_step_arguments(const ScOptimizer *o, int64_t step, int64_t *arguments)
{
    double t = (double)step, first = 0, second = 0;
    if (o->name == SC_OPTIMIZER_ADAM) {
        double correction = sqrt(1 - pow(o->beta2, t + 1));
        first = o->learning_rate * correction / (1 - pow(o->beta1, t + 1));
        second = o->epsilon * correction;
    } else if (o->name == SC_OPTIMIZER_LAPROP) {
        first = o->beta2 * (1 - pow(o->beta2, t)) / (1 - pow(o->beta2, t + 1));
    } else if (o->name == SC_OPTIMIZER_F2A) {
        first = MAX(t, 1);
    }
    arguments[1] = float_bits(first);
    arguments[2] = float_bits(second);
    arguments[3] = step;
}

/* What the built-in programs do with their buffers. A change to them must keep this true. */
static ScBufferUse use_of(const char *buffer, ScPass pass)
{
    if (pass == SC_PASS_FORWARD && sc_resident_named(buffer) == SC_RESIDENT_TABLE)
        return SC_USE_REFERENCED_TABLE;
    if (g_str_equal(buffer, "rows_to_send") || g_str_equal(buffer, "rows_received"))
        return SC_USE_ROW_REFERENCES;
    if (g_str_equal(buffer, "sums_to_send") || g_str_equal(buffer, "sums_merged"))
        return SC_USE_READ_ONCE;
    return SC_USE_ANY;
}

/* A user's code may have races, and must then show what they do. */
static bool is_built_in(const ScDevice *device, const ScStackPlan *plan, ScPass pass)
{
    return device->stacks->workload->programs == NULL &&
           (pass == SC_PASS_FORWARD || plan->shape.optimizer.program == NULL);
}

bool sc_device_launch(ScDevice *device, int berth, int stack, ScPass pass,
                      const ScPartitioned *partitioned, GError **error)
{
    const ScStackPlan *plan = &device->plan->stack_plans[stack];
    g_autofree char *name = g_strconcat(sc_pass_name(pass), " ", plan->stack->name, NULL);
    ScLaunch launch = {.name = name,
                       .program = plan->passes[pass].program,
                       .regions = berth_of(device, stack, berth)->bindings[pass],
                       .arguments = {partitioned->stacks[stack].minibatches},
                       .round_name = "minibatch",
                       .race_free = is_built_in(device, plan, pass)};
    ScBufferUse uses[SC_MAX_BUFFERS];
    for (uint32_t i = 0; i < launch.program->buffer_count; i++)
        uses[i] = use_of(launch.program->buffers[i].name, pass);
    launch.uses = uses;
    set_step_arguments(&plan->shape.optimizer, partitioned->step, launch.arguments);
    return sc_machine_run(device->machine, &launch, error);
}

/* Between one core's padded rows and the features' arrays. */
static void copy_rows(const ScDevice *device, const ScStackPlan *plan, int core, float *padded,
                      float *const *by_feature, bool to_padded)
{
    const ScWorkload *workload = device->stacks->workload;
    const int64_t samples = device->stacks->samples_per_core;
    for (int j = 0; j < plan->stack->feature_count; j++) {
        int feature = plan->stack->features[j];
        int64_t width = workload->tables[workload->features[feature].table].width;
        float *plain = by_feature[feature] + core * samples * width;
        for (int64_t i = 0; i < samples; i++, plain += width, padded += plan->shape.width)
            memcpy(to_padded ? padded : plain, to_padded ? plain : padded, width * sizeof *plain);
    }
}

void sc_device_read_activations(const ScDevice *device, int berth, int stack,
                                float *const *activations)
{
    const ScStackPlan *plan = &device->plan->stack_plans[stack];
    const ScRegion *region = berth_of(device, stack, berth)->known[SC_BUFFER_ACTIVATIONS];
    const int64_t floats = plan->shape.rows * plan->shape.width;
    g_autofree float *padded = g_new0(float, floats);
    for (int core = 0; core < device->stacks->cores; core++) {
        if (!sc_machine_holds_core(device->machine, core))
            continue;
        if (region != NULL)
            sc_region_read(region, core, 0, padded, floats * sizeof *padded);
        copy_rows(device, plan, core, padded, activations, false);
    }
}

void sc_device_write_gradients(ScDevice *device, int berth, int stack, float *const *gradients)
{
    const ScStackPlan *plan = &device->plan->stack_plans[stack];
    ScRegion *region = berth_of(device, stack, berth)->known[SC_BUFFER_GRADIENTS];
    const int64_t floats = plan->shape.rows * plan->shape.width;
    g_autofree float *padded = g_new0(float, floats);
    for (int core = 0; core < device->stacks->cores; core++) {
        if (!sc_machine_holds_core(device->machine, core))
            continue;
        copy_rows(device, plan, core, padded, gradients, true);
        write_words(region, core, 0, padded, floats);
    }
}

static void clear_padding(const ScDevice *device, const ScStackPlan *plan, float *padded)
{
    const ScWorkload *workload = device->stacks->workload;
    for (int64_t row = 0; row < plan->shape.rows; row++, padded += plan->shape.width) {
        int feature = plan->stack->features[row / device->stacks->samples_per_core];
        int64_t width = workload->tables[workload->features[feature].table].width;
        memset(padded + width, 0, (plan->shape.width - width) * sizeof *padded);
    }
}

static void feed_core_back(void *data, int core)
{
    const Errand *errand = data;
    const ScStackPlan *plan = &errand->device->plan->stack_plans[errand->stack];
    ScRegion *const *regions = berth_of(errand->device, errand->stack, errand->berth)->known;
    const int64_t floats = plan->shape.rows * plan->shape.width;
    g_autofree float *padded = g_new(float, floats);
    sc_region_read(regions[SC_BUFFER_ACTIVATIONS], core, 0, padded, floats * sizeof *padded);
    clear_padding(errand->device, plan, padded);
    write_words(regions[SC_BUFFER_GRADIENTS], core, 0, padded, floats);
}

void sc_device_feed_back(ScDevice *device, int berth, int stack)
{
    if (berth_of(device, stack, berth)->known[SC_BUFFER_ACTIVATIONS] != NULL)
        sc_machine_for_each_core(device->machine, feed_core_back,
                                 &(Errand){device, berth, stack, NULL});
}
