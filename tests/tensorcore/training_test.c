/* The dense layers' values: gradients, scores and learning. */
#include <math.h>
#include <string.h>

#include "sim/base/status.h"
#include "sim/dense/network.h"
#include "sim/dense/scores.h"
#include "sim/dense/trainer.h"
#include "tests/support/support.h"

enum { SAMPLES = 8, WIDTH = 3, NUMERIC = 2 };

static ScWorkload *workload_with(int batch_size, const char *dense)
{
    g_autofree char *text =
        g_strdup_printf("machine: {preset: v5p, chips: 1}\n"
                        "mode: train\n"
                        "batch_size: %d\n"
                        "data: {path: clicks.csv}\n"
                        "tables: [{name: t, vocab: 10, width: %d}]\n"
                        "features: [{name: a, table: t}, {name: b, table: t}]\n"
                        "dense: {label_column: y, numeric_columns: [u, v], %s}\n",
                        batch_size, WIDTH, dense);
    g_autoptr(GError) error = NULL;
    g_autoptr(ScWorkloadFile) document = sc_workload_file_parse(text, -1, "w.yaml", &error);
    assert_no_error(error);
    ScWorkload *workload = sc_workload_new(document, NULL, &error);
    assert_no_error(error);
    return workload;
}

static void random_floats(GRand *random, float *values, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)g_rand_double_range(random, -1, 1);
}

static const char *const models[] = {
    "top_mlp: [1]",
    "top_mlp: [5, 4]",
    "bottom_mlp: [4, 3], top_mlp: [6, 1]",
    "cross_layers: 1, cross_rank: 2",
    "bottom_mlp: [5, 2], cross_layers: 3, cross_rank: 2, top_mlp: [7, 3, 1]",
};

static double weighted_output(ScNetwork *network, const float *weights)
{
    const float *outputs = sc_network_forward(network);
    double sum = 0;
    for (int i = 0; i < SAMPLES; i++)
        sum += (double)outputs[i] * weights[i];
    return sum;
}

/* Returns 0 for a value beside a ReLU's corner, where the two one-sided slopes differ. */
static int check_slope(ScNetwork *network, const float *weights, float *value, float gradient)
{
    const float step = 4e-3F;
    float kept = *value;
    double here = weighted_output(network, weights);
    *value = kept + step;
    double above = (weighted_output(network, weights) - here) / step;
    *value = kept - step;
    double below = (here - weighted_output(network, weights)) / step;
    *value = kept;
    double scale = 1 + fabs((double)gradient);
    if (fabs(above - below) > 4e-3 * scale)
        return 0;
    ck_assert_double_eq_tol(gradient, (above + below) / 2, 3e-3 * scale);
    return 1;
}

START_TEST(gradients_match_finite_differences)
{
    g_autoptr(ScWorkload) workload = workload_with(SAMPLES, models[_i]);
    ScDenseLayers shape = sc_dense_layers(workload);
    g_autoptr(ScNetwork) network = sc_network_new(&shape, SAMPLES, 0, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    float weights[SAMPLES];
    random_floats(random, weights, SAMPLES);
    random_floats(random, network->parameters, shape.parameters);
    random_floats(random, network->numeric, SAMPLES * shape.numeric_inputs);
    random_floats(random, network->joined, SAMPLES * shape.joined_width);
    sc_network_forward(network);
    sc_network_backward(network, weights);

    int checked = 0;
    for (int64_t i = 0; i < shape.parameters; i++)
        checked +=
            check_slope(network, weights, &network->parameters[i], network->parameter_gradients[i]);
    for (int64_t i = 0; i < SAMPLES * shape.joined_width; i++)
        if (i % shape.joined_width >= shape.numeric_outputs)
            checked +=
                check_slope(network, weights, &network->joined[i], network->joined_gradient[i]);
    ck_assert_double_ge(checked, 0.8 * (double)(shape.parameters + 2L * SAMPLES * WIDTH));
}
END_TEST

START_TEST(auc_counts_the_pairs_in_order)
{
    enum { COUNT = 60 };
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    ScScore scores[COUNT];
    for (int i = 0; i < COUNT; i++)
        scores[i] =
            (ScScore){(float)g_rand_int_range(random, -5, 5), (float)g_rand_boolean(random)};
    double wins = 0;
    double pairs = 0;
    for (int p = 0; p < COUNT; p++) {
        for (int n = 0; n < COUNT; n++) {
            if (scores[p].label <= scores[n].label)
                continue;
            pairs++;
            wins += scores[p].logit == scores[n].logit ? 0.5 : scores[p].logit > scores[n].logit;
        }
    }
    ck_assert_double_eq_tol(sc_area_under_curve(scores, COUNT), wins / pairs, 1e-12);
}
END_TEST

START_TEST(scores_survive_extremes)
{
    ck_assert_double_eq_tol(sc_logistic_loss(0, 1), log(2), 1e-15);
    ck_assert_double_eq_tol(sc_logistic_loss(log(3), 0), log(4), 1e-15);
    ck_assert_double_eq(sc_logistic_loss(-1e4, 1), 1e4);
    ck_assert_double_nan(sc_area_under_curve(NULL, 0));
    ck_assert_double_nan(sc_area_under_curve((ScScore[]){{1, 1}, {2, 1}}, 2));
    ck_assert_double_nan(sc_area_under_curve((ScScore[]){{NAN, 0}, {2, 1}}, 2));
}
END_TEST

enum { BATCH = 100 };

typedef struct {
    int64_t step, samples, real_samples;
    float labels[BATCH], numeric[BATCH * NUMERIC];
    float activations[2][BATCH * WIDTH], gradients[2][BATCH * WIDTH];
} Batch;

/* The label says whether two inputs have the same sign, which no linear model can learn. */
static Batch random_batch(int64_t step, int64_t samples)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)step);
    Batch made = {.step = step, .samples = samples, .real_samples = samples};
    random_floats(random, made.activations[0], samples * WIDTH);
    random_floats(random, made.activations[1], samples * WIDTH);
    random_floats(random, made.numeric, samples * NUMERIC);
    for (int64_t i = 0; i < samples; i++)
        made.labels[i] = made.activations[1][i * WIDTH + 2] * made.numeric[i * NUMERIC] > 0 ? 1 : 0;
    made.numeric[1] = NAN;
    return made;
}

static bool train(ScTrainer *trainer, Batch *made, GError **error)
{
    ScBatch batch = {.step = made->step,
                     .samples = made->samples,
                     .real_samples = made->real_samples,
                     .labels = made->labels,
                     .numeric = made->numeric};
    const float *activations[] = {made->activations[0], made->activations[1]};
    float *gradients[] = {made->gradients[0], made->gradients[1]};
    return sc_trainer_step(trainer, &batch, activations, gradients, error);
}

static double first_step_loss(const ScWorkload *workload, Batch *batch)
{
    g_autoptr(ScTrainer) trainer = sc_trainer_new(workload, NULL);
    ck_assert(train(trainer, batch, NULL));
    return sc_trainer_accuracy(trainer).training_loss;
}

START_TEST(the_tables_get_the_gradient_of_the_reported_loss)
{
    const float step = 0.05F;
    g_autoptr(ScWorkload) workload = workload_with(SAMPLES, "cross_layers: 2, cross_rank: 2");
    Batch batch = random_batch(0, SAMPLES);
    batch.real_samples = 7;
    for (int i = 0; i < 2 * SAMPLES * WIDTH; i++) {
        float *value = &batch.activations[i % 2][i / 2];
        *value += step;
        double above = first_step_loss(workload, &batch);
        *value -= 2 * step;
        double below = first_step_loss(workload, &batch);
        *value += step;
        first_step_loss(workload, &batch);
        float gradient = batch.gradients[i % 2][i / 2];
        ck_assert_double_eq_tol(gradient, (above - below) / (2 * step), 1e-6);
        int row = i / 2 / WIDTH;
        ck_assert_int_eq(gradient == 0, row == 4 || row == 7); /* held out, and padding */
    }
}
END_TEST

static ScAccuracy learn(const char *dense, bool flip_held_out_labels)
{
    enum { STEPS = 200 };
    g_autoptr(ScWorkload) workload = workload_with(BATCH, dense);
    g_autoptr(ScTrainer) trainer = sc_trainer_new(workload, NULL);
    for (int step = 0; step < STEPS; step++) {
        Batch batch = random_batch(step, BATCH);
        for (int i = 4; flip_held_out_labels && i < BATCH; i += 5)
            batch.labels[i] = 1 - batch.labels[i];
        ck_assert(train(trainer, &batch, NULL));
    }
    return sc_trainer_accuracy(trainer);
}

static const char *const learners[] = {
    "top_mlp: [32], learning_rate: 0.01",
    "top_mlp: [32], optimizer: adagrad, learning_rate: 0.1",
    "top_mlp: [32], optimizer: sgd, learning_rate: 0.5",
    "cross_layers: 1, cross_rank: 4, learning_rate: 0.02",
};

START_TEST(layers_learn_what_a_line_cannot)
{
    ScAccuracy accuracy = learn(learners[_i], false);
    ck_assert_int_eq(accuracy.trained_samples, 8000);
    ck_assert_int_eq(accuracy.held_out_samples, 2000);
    ck_assert_double_eq_tol(accuracy.constant_loss, log(2), 0.01);
    ck_assert_double_lt(accuracy.held_out_loss, 0.4);
    ck_assert_double_gt(accuracy.held_out_auc, 0.95);
    ck_assert_double_lt(learn("top_mlp: [1]", false).held_out_auc, 0.55);
}
END_TEST

START_TEST(held_out_labels_teach_nothing)
{
    ScAccuracy plain = learn(learners[0], false);
    ScAccuracy flipped = learn(learners[0], true);
    ck_assert_double_eq(flipped.training_loss, plain.training_loss);
    ck_assert_double_eq_tol(flipped.held_out_auc, 1 - plain.held_out_auc, 1e-12);
}
END_TEST

START_TEST(a_rating_is_no_label)
{
    Batch batch = random_batch(2, SAMPLES);
    batch.labels[3] = 4.5F;
    g_autoptr(GError) error = NULL;
    g_autoptr(ScWorkload) workload = workload_with(SAMPLES, "");
    g_autoptr(ScTrainer) trainer = sc_trainer_new(workload, NULL);
    ck_assert(!train(trainer, &batch, &error));
    assert_error(error, SC_STATUS_BAD_INPUT, "sample 20 has the label 4.5");
}
END_TEST

START_TEST(layers_too_large_for_the_host_are_refused)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ScWorkload) workload = workload_with(SAMPLES, "top_mlp: [65536, 65536]");
    ck_assert_ptr_null(sc_trainer_new(workload, &error));
    assert_error(error, SC_STATUS_BAD_INPUT, "of this computer's memory");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("dense-training");
    TCase *gradients = test_case(suite, "gradients");
    tcase_add_loop_test(gradients, gradients_match_finite_differences, 0, G_N_ELEMENTS(models));
    tcase_add_test(gradients, the_tables_get_the_gradient_of_the_reported_loss);
    TCase *scores = test_case(suite, "scores");
    tcase_add_loop_test(scores, auc_counts_the_pairs_in_order, 0, 5);
    tcase_add_test(scores, scores_survive_extremes);
    TCase *learning = test_case(suite, "learning");
    tcase_add_loop_test(learning, layers_learn_what_a_line_cannot, 0, G_N_ELEMENTS(learners));
    tcase_add_test(learning, held_out_labels_teach_nothing);
    tcase_add_test(learning, a_rating_is_no_label);
    tcase_add_test(learning, layers_too_large_for_the_host_are_refused);
    return suite;
}
