/* The long-lived machine, driven as a JAX job drives it. */
#include "sim/api/scsim_machine.h"
#include "sim/compile/placement.h"
#include "sim/feed/feed.h"
#include "sim/report/json.h"
#include "tests/run/fixtures.h"

enum { DEVICES = 2, PER_DEVICE = 2, CORES = DEVICES * PER_DEVICE, POINTERS = 8 };

static ScsimMachine *machine_of(const char *members)
{
    g_autofree char *request = g_strdup_printf(
        "{\"workload\": {\"machine\": {\"preset\": \"v6e\", \"devices\": 2}}%s}", members);
    ScsimMachine *machine = OWN(scsim_machine_new(request), scsim_machine_free);
    ck_assert_pstr_eq(scsim_machine_error(machine), NULL);
    return machine;
}

static ScsimReport *report_of(ScsimMachine *machine)
{
    return OWN(scsim_machine_report(machine), scsim_free);
}

static void assert_failure(ScsimMachine *machine, int returned, const char *status,
                           const char *part)
{
    ck_assert_int_eq(returned, -1);
    ck_assert_str_eq(scsim_machine_status(machine), status);
    assert_contains(scsim_machine_error(machine), part);
    ck_assert_str_eq(scsim_status(report_of(machine)), status);
}

/* ---- A workload's batches, run as a job ---- */

static const char two_stacks[] =
    "machine: {preset: v6e, chips: 2}\nmode: train\nbatch_size: 32\nsteps: 3\nstacking: off\n"
    "max_ids_per_partition: 64\nmax_unique_ids_per_partition: 64\npacked_narrow_rows: true\n"
    "kernel: {sort_in_forward: false}\n"
    "tables: [{name: a, vocab: 96, width: 16}, {name: b, vocab: 320, width: 1}]\n"
    "features: [{name: a, generate: {ids_per_sample: 6}}, {name: b, generate: {ids_per_sample: "
    "3}}]\n";

/* The library's operands that make each optimizer do what these settings do in step 0. */
static const struct {
    const char *name, *settings;
    int count;
    float operands[6];
} rules[] = {
    {"sgd", "learning_rate: 0.5", 1, {0.5F}},
    {"adagrad", "learning_rate: 0.5", 1, {0.5F}},
    {"adam", "learning_rate: 0.5, beta1: 0, beta2: 0, epsilon: 0.25", 4, {0.5F, 0, 0, 0.25F}},
    {"adagrad_momentum",
     "learning_rate: 0.5, momentum: 0.25, beta2: 0.75, epsilon: 0.125, exponent: 4, use_nesterov: "
     "true",
     6,
     {0.5F, 0.25F, 0.75F, 0.125F, 4, 1}},
    {"ftrl",
     "learning_rate: 0.5, learning_rate_power: -0.25, l1: 0.125, l2: 2, beta: 3",
     5,
     {0.5F, -0.25F, 0.125F, 2, 3}},
    {"laprop",
     "learning_rate: 0.5, beta1: 0.25, beta2: 0, epsilon: 0.125",
     4,
     {0.5F, 0.25F, 0, 0.125F}},
    {"f2a",
     "learning_rate: 0.5, rho: 2, l1: 0.125, l2: 0.25, max_lr_multiplier: 3",
     6,
     {0.5F, 2, 0.125F, 0.25F, 3}},
};

typedef struct {
    const ScStackPlan *plan;
    const ScStacks *stacks;
    int64_t entries, pointers; /* per device */
    ScsimDeviceArrays devices[DEVICES];
} JobStack;

static float *floats(int64_t count)
{
    return own(g_new0(float, count), g_free);
}

static float *row_of(const JobStack *stack, int64_t id)
{
    const ScKernelShape *shape = &stack->plan->shape;
    const ScRowPlace place = sc_row_place(stack->plan->stack->tables, CORES, id);
    return stack->devices[place.core / PER_DEVICE].table +
           (place.core % PER_DEVICE * shape->shard_rows + place.row) * shape->width;
}

static int compile_pass(ScsimMachine *machine, const JobStack *stack, ScPass pass,
                        const char *optimizer)
{
    const ScKernelShape *shape = &stack->plan->shape;
    g_autofree char *json = g_strdup_printf(
        "{\"pass\": \"%s\", \"stack\": \"%s\", \"device_rows\": %d, \"width\": %d, "
        "\"device_batch\": %d,"
        "\"max_ids_per_partition\": %d, \"max_unique_ids_per_partition\": %d, "
        "\"buffer_entries\": %d,"
        "\"row_pointers\": %d, \"minibatching\": %s, \"optimizer\": \"%s\"}",
        sc_pass_name(pass), stack->plan->stack->name, (int)shape->shard_rows * PER_DEVICE,
        (int)shape->width, (int)shape->rows * PER_DEVICE, (int)shape->max_ids,
        (int)shape->max_unique_ids, (int)stack->entries, (int)stack->pointers,
        shape->max_minibatches > 1 ? "true" : "false",
        pass == SC_PASS_BACKWARD ? optimizer : "sgd");
    return scsim_machine_compile_embedding(machine, json);
}

static void make_arrays(JobStack *stack)
{
    const ScKernelShape *shape = &stack->plan->shape;
    stack->entries = sc_stack_buffer_entries(stack->stacks, stack->plan->stack);
    stack->pointers = shape->max_minibatches * PER_DEVICE * POINTERS;
    const int64_t count = shape->shard_rows * PER_DEVICE * shape->width;
    for (ScsimDeviceArrays *device = stack->devices; device != stack->devices + DEVICES; device++) {
        device->table = floats(count);
        device->activations = floats(shape->rows * PER_DEVICE * shape->width);
        for (int slot = 0; slot < shape->slots; slot++) {
            device->slots[slot] = floats(count);
            for (int64_t i = 0; i < count; i++)
                device->slots[slot][i] = sc_slot_initial_value(&shape->optimizer, slot);
        }
    }
    const int table = stack->plan->stack->tables->table;
    g_autoptr(ScWeights) weights = sc_weights_new(stack->stacks->workload, table, false, NULL);
    for (int64_t id = 0; id < stack->stacks->workload->tables[table].vocab; id++)
        sc_weights_row(weights, id, row_of(stack, id));
}

/* As jax-tpu-embedding does, with rubbish wherever it writes nothing. */
static void lay_out(JobStack *stack, const ScStackBatch *batch)
{
    const bool packed = stack->plan->shape.max_minibatches > 1;
    const int per_core = batch->minibatches * POINTERS;
    for (int device = 0; device < DEVICES; device++) {
        int32_t *pointers = own(g_new(int32_t, stack->pointers + 3 * stack->entries), g_free);
        memset(pointers, 0xab, (stack->pointers + 3 * stack->entries) * sizeof *pointers);
        int32_t *ids = pointers + stack->pointers, *samples = ids + stack->entries,
                *gains = samples + stack->entries;
        int64_t start = 0;
        for (int core = 0; core < PER_DEVICE; core++) {
            g_auto(ScCsrArrays) csr = sc_csr_arrays_new(&batch->cores[device * PER_DEVICE + core],
                                                        DEVICES * PER_DEVICE, batch->minibatches);
            for (int i = 0; i < per_core; i++)
                pointers[core * per_core + i] = csr.row_pointers[i] + (packed ? (int32_t)start : 0);
            memcpy(ids + start, csr.ids, csr.length * sizeof *ids);
            memcpy(samples + start, csr.samples, csr.length * sizeof *samples);
            memcpy(gains + start, csr.gains, csr.length * sizeof *gains);
            start += packed ? csr.length : stack->entries / PER_DEVICE;
        }
        ScsimDeviceArrays *arrays = &stack->devices[device];
        arrays->row_pointers = pointers;
        arrays->embedding_ids = ids;
        arrays->sample_ids = samples;
        arrays->gains = (const float *)gains;
    }
}

/* Each operation is compiled just before it runs, as in eager JAX. */
static void run_step(ScsimMachine *machine, JobStack *stacks, const ScPartitioned *batch, int rule)
{
    float operands[6];
    memcpy(operands, rules[rule].operands, sizeof operands);
    if (g_str_equal(rules[rule].name, "f2a"))
        operands[5] = (float)batch->step;
    for (ScPass pass = 0; pass < SC_PASS_COUNT; pass++)
        for (int i = 2; i-- > 0;) { /* not the order of a workload */
            lay_out(&stacks[i], &batch->stacks[i]);
            ScsimEmbeddingLaunch launch = {stacks[i].devices, batch->stacks[i].minibatches,
                                           operands, rules[rule].count, NULL};
            const int operation = compile_pass(machine, &stacks[i], pass, rules[rule].name);
            ck_assert_pstr_eq(scsim_machine_error(machine), NULL);
            ck_assert_int_eq(scsim_machine_launch_embedding(machine, operation, &launch), 0);
        }
}

START_TEST(a_job_gives_the_tables_and_cycles_of_its_workload)
{
    const int rule = _i % (int)G_N_ELEMENTS(rules);
    const bool minibatching = _i % 2 == 1;
    const ScWorkload *workload = workload_of(
        two_stacks, "tables.*.optimizer={name: %s, %s}%s", rules[rule].name, rules[rule].settings,
        minibatching ? "; minibatching=vocab; max_ids_per_partition=8" : "");
    const Captured expected = run_capturing(workload, (ScRunOptions){0});
    const ScResult *result = expected.result;
    ScsimMachine *machine = machine_of("");
    JobStack stacks[2];
    for (int i = 2; i-- > 0;) {
        stacks[i] = (JobStack){.plan = &result->plan->stack_plans[i], .stacks = result->stacks};
        make_arrays(&stacks[i]);
    }
    g_autoptr(ScFeed) feed = sc_feed_open(result->stacks, SC_WANT_BUFFERS, 1, NULL);
    for (int step = 0; step < 3; step++) {
        g_autoptr(ScHostBatch) batch = sc_feed_next(feed, NULL);
        run_step(machine, stacks, batch->partitioned, rule);
    }
    for (int i = 0; i < 2; i++) {
        const ScTable *table = &workload->tables[i];
        for (int64_t id = 0; id < table->vocab; id++)
            ck_assert_mem_eq(row_of(&stacks[i], id),
                             &g_array_index(expected.tables[i], float, id * table->width),
                             table->width * sizeof(float));
    }
    const ScsimReport *report = report_of(machine);
    ck_assert_int_eq(result->stack_results[0].minibatches > 1, minibatching);
    ck_assert_double_eq(scsim_number(report, "steps"), 3);
    ck_assert_double_eq(scsim_number(report, "instructions"), (double)result->timing.instructions);
    ck_assert_double_eq(scsim_number(report, "sparse_cycles"),
                        (double)result->timing.sparse_cycles);
    ck_assert_double_eq(scsim_number(report, "hbm_use.total_bytes"),
                        (double)result->plan->hbm.total_bytes);
    ck_assert_double_eq(scsim_number(report, "stacks.0.observed.max_ids_per_partition"),
                        (double)result->stack_results[0].need.max_ids);
    ck_assert_double_eq(scsim_number(report, "stacks.1.observed.max_unique_ids_per_partition"),
                        (double)result->stack_results[1].need.max_unique_ids);
    ck_assert_double_ge(scsim_number(report, "stacks.0.recommended.max_ids_per_partition"),
                        (double)result->stack_results[0].need.max_ids);
    ck_assert_double_gt(scsim_number(report, "launches.11.seconds"), 0);
}
END_TEST

/* ---- Small stacks, written by hand ---- */

static int compile(ScsimMachine *machine, const char *changes)
{
    g_autoptr(cJSON) json = cJSON_Parse(
        "{\"pass\": \"forward\", \"stack\": \"t\", \"source\": \"train.py:7\", \"device_rows\": 4, "
        "\"width\": 3,"
        "\"device_batch\": 4, \"max_ids_per_partition\": 3, \"max_unique_ids_per_partition\": 2,"
        "\"buffer_entries\": 16, \"row_pointers\": 16}");
    g_autoptr(cJSON) changed = cJSON_Parse(changes);
    ck_assert_ptr_nonnull(changed);
    for (const cJSON *member = changed->child; member != NULL; member = member->next) {
        cJSON_DeleteItemFromObject(json, member->string);
        cJSON_AddItemToObject(json, member->string, cJSON_Duplicate(member, true));
    }
    g_autofree char *text = cJSON_Print(json);
    return scsim_machine_compile_embedding(machine, text);
}

/* Core 0 asks core 3 for its rows 0 and 1; no other core asks for anything. */
typedef struct {
    int32_t pointers[16], ids[16], samples[16];
    float gains[16];
    float tables[DEVICES][4][3], slots[DEVICES][4][3], activations[DEVICES][4][3];
} Tiny;

static const Tiny tiny = {.pointers = {0, 0, 0, 3},
                          .ids = {0, 1, 1},
                          .samples = {1, 0, 1},
                          .gains = {1, 2, 10},
                          .tables = {[1] = {[2] = {1, 2, 3}, [3] = {4, 5, 6}}}};

static int launch_tiny(ScsimMachine *machine, int operation, Tiny *arrays,
                       ScsimEmbeddingLaunch launch)
{
    static const int32_t nothing[16];
    ScsimDeviceArrays devices[DEVICES];
    for (int i = 0; i < DEVICES; i++)
        devices[i] = (ScsimDeviceArrays){i == 0 ? arrays->pointers : nothing,
                                         arrays->ids,
                                         arrays->samples,
                                         arrays->gains,
                                         arrays->tables[i][0],
                                         {arrays->slots[i][0]},
                                         arrays->activations[i][0]};
    launch.devices = devices;
    return scsim_machine_launch_embedding(machine, operation, &launch);
}

static void assert_looks_up(ScsimMachine *machine, int operation)
{
    Tiny arrays = tiny;
    const float expected[2][3] = {{8, 10, 12}, {41, 52, 63}};
    ck_assert_int_eq(launch_tiny(machine, operation, &arrays, (ScsimEmbeddingLaunch){0}), 0);
    ck_assert_mem_eq(arrays.activations, expected, sizeof expected);
}

START_TEST(a_buffer_that_breaks_its_limits_faults)
{
    static const struct {
        size_t offset;
        int32_t value;
        const char *part;
    } damage[] = {
        {offsetof(Tiny, pointers[3]), 4,
         "has 4 IDs, but the operation was compiled with max_ids_per_partition = 3"},
        {offsetof(Tiny, ids[2]), 0, "3 unique IDs"},
        {offsetof(Tiny, ids[0]), 2, "embedding ID 2"},
        {offsetof(Tiny, ids[0]), -1, "embedding ID -1"},
        {offsetof(Tiny, samples[1]), 2, "sample ID 2"},
        {offsetof(Tiny, pointers[3]), 9, "row pointer 9"},
        {offsetof(Tiny, pointers[2]), 5, "row pointer 3"},
    };
    ScsimMachine *machine = machine_of("");
    const int forward = compile(machine, "{}");
    Tiny arrays = tiny;
    G_STRUCT_MEMBER(int32_t, &arrays, damage[_i].offset) = damage[_i].value;
    assert_failure(machine, launch_tiny(machine, forward, &arrays, (ScsimEmbeddingLaunch){0}),
                   "fault", damage[_i].part);
    assert_contains(scsim_machine_error(machine),
                    "train.py:7: forward pass of stack t: the partition from core 0 to core 3");
    assert_looks_up(machine, forward);
}
END_TEST

START_TEST(compiling_refuses_what_a_tpu_would)
{
    static const struct {
        const char *changes, *status, *part;
    } refusals[] = {
        {"{\"max_ids_per_partition\": 100000}", "spmem_overflow",
         "max_ids_per_partition = 100000 (train.py:7)\n  the largest value that fits is"},
        {"{\"device_batch\": 4000000}", "gather_operand_too_large", "use a smaller batch"},
        {"{\"device_rows\": 100000000, \"width\": 128}", "hbm_overflow", "Tables and their slots"},
        {"{\"stack\": \"u\", \"device_rows\": 40000000, \"width\": 128}", "hbm_overflow",
         "stacks together"},
        {"{\"row_pointers\": 4}", "bad_input", "preprocess for the number of devices"},
        {"{\"device_rows\": 3}", "bad_input", "must both divide"},
        {"{\"widht\": 3}", "bad_input", "widht"},
        {"{\"pass\": \"backward\", \"optimizer\": {\"name\": \"custom\", \"text\": \"optimizer: "
         "oops\"}}",
         "bad_input", "optimizer.s:1"},
    };
    ScsimMachine *machine = machine_of("");
    ck_assert_int_ge(
        compile(machine, "{\"stack\": \"large\", \"device_rows\": 40000000, \"width\": 128}"), 0);
    assert_failure(machine, compile(machine, refusals[_i].changes), refusals[_i].status,
                   refusals[_i].part);
    assert_looks_up(machine, compile(machine, "{}"));
    ck_assert_str_eq(scsim_status(report_of(machine)), "ok");
}
END_TEST

START_TEST(a_custom_optimizer_runs_without_a_forward_pass)
{
    ScsimMachine *machine = machine_of(", \"profile\": true");
    const int backward = compile(
        machine,
        "{\"pass\": \"backward\", \"optimizer\": {\"name\": \"custom\", \"slots\": 1, \"text\":"
        "\"optimizer: vfadd v2, v2, value1\\nvfmul v1, v1, value0\\nvfadd v0, v0, v1\\nret\"}}");
    Tiny arrays = tiny;
    arrays.activations[0][0][0] = 1;
    arrays.activations[0][1][2] = 1;
    const ScsimHostStatistics counted = {9, 5, 16, 6};
    for (int step = 1; step <= 2; step++)
        ck_assert_int_eq(
            launch_tiny(machine, backward, &arrays,
                        (ScsimEmbeddingLaunch){.hyperparameters = (float[]){(float)step, 4},
                                               .hyperparameter_count = 2,
                                               .statistics = &counted}),
            0);
    const float table[4][3] = {[2] = {1, 2, 6}, [3] = {10, 5, 36}},
                slot[4][3] = {[2] = {8, 8, 8}, [3] = {8, 8, 8}};
    ck_assert_mem_eq(arrays.tables[1], table, sizeof table);
    ck_assert_mem_eq(arrays.slots[1], slot, sizeof slot);
    const ScsimReport *report = report_of(machine);
    ck_assert_double_eq(scsim_number(report, "stacks.0.dropped_ids"), 12);
    ck_assert_double_eq(scsim_number(report, "stacks.0.observed.max_ids_per_partition"), 9);
    assert_contains(scsim_text(report), "vfadd v2, v2, value1");
    assert_contains(scsim_text(report), "not timed");
}
END_TEST

/* ---- Programs ---- */

static const char add_to_words[] =
    "{\"name\": \"add.s\", \"constants\": {\"STEP\": 100}, \"text\": \""
    ".hbm data, 32 * CORES_PER_CHIP, external, shared\\n.smem local, 32\\n.sem done\\n"
    "main: coreid r2\\nrem r3, r2, CORES_PER_CHIP\\nmul r3, r3, 32\\nbge r1, 0, .go\\ntrap r1\\n"
    ".go: copy [local], [data + r3], 32, done\\nwait done, 1\\nld r4, [local]\\nmul r2, r2, "
    "STEP\\nadd r4, r4, r2\\nadd r4, r4, r1\\n"
    "st [local], r4\\ncopy [data + r3], [local], 32, done\\nwait done, 1\\nhalt\"}";

START_TEST(a_program_works_in_place_and_survives_a_fault)
{
    g_autofree char *trace =
        g_strdup_printf(", \"trace\": \"%s\", \"keep_html\": true", test_path("t.json"));
    ScsimMachine *machine = machine_of(trace);
    const int program = scsim_machine_compile_program(machine, add_to_words);
    ck_assert_pstr_eq(scsim_machine_error(machine), NULL);
    ck_assert_int_eq(scsim_machine_compile_program(machine, add_to_words), program);
    assert_contains(scsim_machine_listing(machine, program), "trap");
    int32_t data[DEVICES][16] = {{1}};
    ScsimBuffer buffer = {"data", (void *[]){data[0], data[1]}, sizeof *data};
    int64_t argument = -1;
    const ScsimProgramLaunch launch = {&buffer, 1, &argument, 1};
    assert_failure(machine, scsim_machine_launch_program(machine, program, &launch), "fault",
                   "add.s:8");
    for (argument = 2; argument <= 3; argument++)
        ck_assert_int_eq(scsim_machine_launch_program(machine, program, &launch), 0);
    const int32_t expected[DEVICES][16] = {{6, [8] = 205}, {405, [8] = 605}};
    ck_assert_mem_eq(data, expected, sizeof data);

    const ScsimReport *report = report_of(machine);
    ck_assert_double_eq(scsim_number(report, "steps"), 2);
    ck_assert_double_eq_tol(scsim_number(report, "launches.1.seconds"),
                            scsim_number(report, "step_seconds"), 1e-9);
    assert_contains(scsim_html(report), "<svg");
    buffer.bytes--;
    assert_failure(machine, scsim_machine_launch_program(machine, program, &launch), "bad_input",
                   "gives it 63 B");
    assert_failure(machine, scsim_machine_launch_program(machine, 7, &launch), "bad_input",
                   "not the number");
    ck_assert_int_eq(scsim_machine_finish(machine), 0);
    g_autoptr(cJSON) events = cJSON_Parse(test_read("t.json"));
    ck_assert_int_gt(cJSON_GetArraySize(cJSON_GetObjectItem(events, "traceEvents")), 10);
}
END_TEST

START_TEST(a_race_is_a_warning_and_prints_are_handed_back)
{
    ScsimMachine *machine = machine_of(", \"report_races\": true");
    const int program = scsim_machine_compile_program(
        machine, "{\"name\": \"race.s\", \"text\": \".hbm data, 32\\n.smem local, 32\\n.sem done\\n"
                 "main: copy [local], [data], 32, done\\nld r1, [local]\\nprint \\\"read %d\\\", "
                 "r1\\nwait done, 1\\nhalt\"}");
    ck_assert_int_eq(scsim_machine_launch_program(machine, program, &(ScsimProgramLaunch){0}), 0);
    const char *messages = scsim_machine_messages(machine);
    assert_contains(messages, "read 0");
    assert_contains(messages, "race.s:5");
    assert_looks_up(machine, compile(machine, "{}"));
    ck_assert_ptr_null(scsim_machine_messages(machine));
}
END_TEST

START_TEST(a_refused_machine_says_why)
{
    static const char *const requests[][2] = {
        {"[]", "JSON object"},
        {"{\"set\": [\"machine.preset=v99\"]}", "v99"},
        {"{\"thread\": 2}", "thread"},
        {"{\"workload\": {\"machine\": \"h100\"}}", "has no SparseCores"}};
    ScsimMachine *machine = OWN(scsim_machine_new(requests[_i][0]), scsim_machine_free);
    ck_assert_ptr_null(scsim_machine_describe(machine));
    ck_assert(!g_str_has_prefix(scsim_machine_error(machine), "job:"));
    assert_failure(machine, compile(machine, "{}"), "bad_input", requests[_i][1]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("run-job");
    TCase *embeddings = test_case(suite, "embeddings");
    tcase_add_loop_test(embeddings, a_job_gives_the_tables_and_cycles_of_its_workload, 0,
                        2 * G_N_ELEMENTS(rules));
    tcase_add_loop_test(embeddings, a_buffer_that_breaks_its_limits_faults, 0, 7);
    tcase_add_loop_test(embeddings, compiling_refuses_what_a_tpu_would, 0, 8);
    tcase_add_test(embeddings, a_custom_optimizer_runs_without_a_forward_pass);
    TCase *programs = test_case(suite, "programs");
    tcase_add_test(programs, a_program_works_in_place_and_survives_a_fault);
    tcase_add_test(programs, a_race_is_a_warning_and_prints_are_handed_back);
    tcase_add_loop_test(programs, a_refused_machine_says_why, 0, 4);
    return suite;
}
