#include "sim/dense/trainer.h"

#include <math.h>
#include <string.h>

#include "sim/base/status.h"
#include "sim/base/text.h"
#include "sim/dense/network.h"
#include "sim/dense/scores.h"

static const double MAX_HOST_BYTES = 8.0 * (1 << 30);

/* Welford's running mean and sum of squared deviations. */
typedef struct {
    double count, mean, squares;
} Moments;

/* Totals from the start of the run. */
typedef struct {
    int64_t trained, held_out;
    double training_loss, label_sum;
} Progress;

struct ScTrainer {
    const ScWorkload *workload;
    ScNetwork *network;
    float *slots[2];
    float *logit_gradients;
    Moments *columns;
    int64_t updates;
    Progress progress;
    GArray *step_starts; /* of Progress */
    GArray *held_out;    /* of ScScore */
};

bool sc_trainer_is_wanted(const ScWorkload *workload)
{
    return workload->mode == SC_MODE_TRAIN && workload->dense.label_column;
}

ScTrainer *sc_trainer_new(const ScWorkload *workload, GError **error)
{
    ScDenseLayers shape = sc_dense_layers(workload);
    int slots = (int)workload->dense.optimizer;
    double bytes = sc_network_bytes(&shape, workload->batch_size) +
                   (double)shape.parameters * slots * sizeof(float);
    if (bytes > MAX_HOST_BYTES) {
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "training the dense layers would take %s of this computer's memory, and the "
                    "limit is %s\n  lower batch_size or the layers' widths, or remove "
                    "dense.label_column to simulate their time alone",
                    sc_bytes_text(bytes).text, sc_bytes_text(MAX_HOST_BYTES).text);
        return NULL;
    }
    ScNetwork *network =
        sc_network_new(&shape, (int)workload->batch_size, (uint32_t)workload->seed, error);
    if (network == NULL)
        return NULL;
    ScTrainer *trainer = g_new0(ScTrainer, 1);
    trainer->workload = workload;
    trainer->network = network;
    for (int i = 0; i < slots; i++)
        trainer->slots[i] = g_new0(float, shape.parameters);
    trainer->logit_gradients = g_new0(float, workload->batch_size);
    trainer->columns = g_new0(Moments, shape.numeric_inputs);
    trainer->step_starts = g_array_new(FALSE, FALSE, sizeof(Progress));
    trainer->held_out = g_array_new(FALSE, FALSE, sizeof(ScScore));
    return trainer;
}

void sc_trainer_free(ScTrainer *trainer)
{
    sc_network_free(trainer->network);
    g_free(trainer->slots[0]);
    g_free(trainer->slots[1]);
    g_free(trainer->logit_gradients);
    g_free(trainer->columns);
    g_array_unref(trainer->step_starts);
    g_array_unref(trainer->held_out);
    g_free(trainer);
}

/* From 1, in the whole data. */
static int64_t sample_number(const ScBatch *batch, int64_t row)
{
    return batch->step * batch->samples + row + 1;
}

static bool is_held_out(const ScTrainer *trainer, const ScBatch *batch, int64_t row)
{
    int64_t every = trainer->workload->dense.hold_out_every;
    return every > 0 && sample_number(batch, row) % every == 0;
}

static bool check_labels(const ScTrainer *trainer, const ScBatch *batch, GError **error)
{
    for (int64_t row = 0; row < batch->real_samples; row++) {
        if (batch->labels[row] >= 0 && batch->labels[row] <= 1)
            continue;
        g_autofree char *label = g_strdup_printf("the label %g", batch->labels[row]);
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "dense.label_column %s: sample %s has %s, but labels are 0 or 1 (or a "
                    "probability between them)",
                    trainer->workload->dense.label_column,
                    sc_grouped(sample_number(batch, row)).text,
                    isnan(batch->labels[row]) ? "no label" : label);
        return false;
    }
    return true;
}

/* Counts and prices have long tails. */
static double compress(float value)
{
    return copysign(log1p(fabs((double)value)), value);
}

/* Standardises each column by the training samples so far. An empty cell becomes the mean. */
static void set_numeric(ScTrainer *trainer, const ScBatch *batch)
{
    int64_t width = trainer->network->shape.numeric_inputs;
    for (int64_t column = 0; column < width; column++) {
        Moments *seen = &trainer->columns[column];
        for (int64_t row = 0; row < batch->real_samples; row++) {
            double x = compress(batch->numeric[row * width + column]);
            if (!isfinite(x) || is_held_out(trainer, batch, row))
                continue;
            double deviation = x - seen->mean;
            seen->mean += deviation / ++seen->count;
            seen->squares += deviation * (x - seen->mean);
        }
        double scale = seen->squares > 0 ? sqrt(seen->count / seen->squares) : 0;
        for (int64_t row = 0; row < batch->samples; row++) {
            int64_t cell = row * width + column;
            double x = row < batch->real_samples ? compress(batch->numeric[cell]) : NAN;
            trainer->network->numeric[cell] = isfinite(x) ? (float)((x - seen->mean) * scale) : 0;
        }
    }
}

static void join_activations(ScTrainer *trainer, const float *const *activations)
{
    const ScWorkload *workload = trainer->workload;
    ScNetwork *network = trainer->network;
    float *to = network->joined;
    for (int64_t row = 0; row < network->samples; row++) {
        to += network->shape.numeric_outputs;
        for (int f = 0; f < workload->feature_count; f++) {
            int64_t width = sc_floats_per_sample(workload, f);
            to = mempcpy(to, activations[f] + row * width, width * sizeof(float));
        }
    }
}

static void split_gradients(const ScTrainer *trainer, float *const *gradients)
{
    const ScWorkload *workload = trainer->workload;
    const ScNetwork *network = trainer->network;
    const float *from = network->joined_gradient;
    for (int64_t row = 0; row < network->samples; row++) {
        from += network->shape.numeric_outputs;
        for (int f = 0; f < workload->feature_count; f++) {
            int64_t width = sc_floats_per_sample(workload, f);
            memcpy(gradients[f] + row * width, from, width * sizeof(float));
            from += width;
        }
    }
}

/* Of the training labels so far, by Laplace's rule, so that it is finite. */
static double log_odds(const Progress *progress)
{
    return log((progress->label_sum + 1) / ((double)progress->trained - progress->label_sum + 1));
}

/* Scores the batch and sets the gradient of the mean loss. Returns the samples trained on.
 * The network learns what to add to the constant predictor, so no steps go on finding the mean. */
static int64_t score_batch(ScTrainer *trainer, const ScBatch *batch, const float *outputs)
{
    Progress *progress = &trainer->progress;
    int64_t trained = 0;
    for (int64_t row = 0; row < batch->real_samples; row++) {
        if (!is_held_out(trainer, batch, row)) {
            trained++;
            progress->label_sum += batch->labels[row];
        }
    }
    progress->trained += trained;
    double prior = log_odds(progress);

    memset(trainer->logit_gradients, 0, batch->samples * sizeof(float));
    for (int64_t row = 0; row < batch->real_samples; row++) {
        double logit = prior + outputs[row];
        float label = batch->labels[row];
        if (is_held_out(trainer, batch, row)) {
            ScScore score = {(float)logit, label};
            g_array_append_val(trainer->held_out, score);
            progress->held_out++;
            continue;
        }
        progress->training_loss += sc_logistic_loss(logit, label);
        trainer->logit_gradients[row] = (float)((1 / (1 + exp(-logit)) - label) / (double)trained);
    }
    return trained;
}

static void update_weights(ScTrainer *trainer)
{
    const float beta1 = 0.9F;
    const float beta2 = 0.999F;
    const float epsilon = 1e-8F;
    const ScDenseConfig *config = &trainer->workload->dense;
    float *w = trainer->network->parameters;
    const float *g = trainer->network->parameter_gradients;
    float *squares = trainer->slots[0];
    float *momenta = trainer->slots[1];
    float rate = (float)config->learning_rate;
    float updates = (float)++trainer->updates;
    if (config->optimizer == SC_DENSE_ADAM)
        rate *= sqrtf(1 - powf(beta2, updates)) / (1 - powf(beta1, updates));

    for (int64_t i = 0; i < trainer->network->shape.parameters; i++) {
        switch (config->optimizer) {
        case SC_DENSE_SGD:
            w[i] -= rate * g[i];
            break;
        case SC_DENSE_ADAGRAD:
            squares[i] += g[i] * g[i];
            w[i] -= rate * g[i] / (sqrtf(squares[i]) + epsilon);
            break;
        case SC_DENSE_ADAM:
            momenta[i] += (1 - beta1) * (g[i] - momenta[i]);
            squares[i] += (1 - beta2) * (g[i] * g[i] - squares[i]);
            w[i] -= rate * momenta[i] / (sqrtf(squares[i]) + epsilon);
            break;
        }
    }
}

bool sc_trainer_step(ScTrainer *trainer, const ScBatch *batch, const float *const *activations,
                     float *const *gradients, GError **error)
{
    if (!check_labels(trainer, batch, error))
        return false;
    g_array_append_val(trainer->step_starts, trainer->progress);
    set_numeric(trainer, batch);
    join_activations(trainer, activations);
    int64_t trained = score_batch(trainer, batch, sc_network_forward(trainer->network));
    sc_network_backward(trainer->network, trainer->logit_gradients);
    split_gradients(trainer, gradients);
    if (trained > 0)
        update_weights(trainer);
    return true;
}

ScAccuracy sc_trainer_accuracy(const ScTrainer *trainer)
{
    const Progress *end = &trainer->progress;
    guint steps = trainer->step_starts->len;
    const Progress *start = steps ? &g_array_index(trainer->step_starts, Progress, steps / 2) : end;
    ScAccuracy accuracy = {.trained_samples = end->trained - start->trained,
                           .held_out_samples = end->held_out - start->held_out};
    accuracy.training_loss =
        (end->training_loss - start->training_loss) / (double)accuracy.trained_samples;

    g_autofree ScScore *scores = g_new(ScScore, accuracy.held_out_samples);
    for (int64_t i = 0; i < accuracy.held_out_samples; i++) {
        scores[i] = g_array_index(trainer->held_out, ScScore, start->held_out + i);
        accuracy.held_out_loss += sc_logistic_loss(scores[i].logit, scores[i].label);
        accuracy.constant_loss += sc_logistic_loss(log_odds(end), scores[i].label);
    }
    accuracy.held_out_loss /= (double)accuracy.held_out_samples;
    accuracy.constant_loss /= (double)accuracy.held_out_samples;
    accuracy.held_out_auc = sc_area_under_curve(scores, accuracy.held_out_samples);
    return accuracy;
}
