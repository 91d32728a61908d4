/* A table's optimizer. */
#pragma once

#include <stdbool.h>

typedef enum {
    SC_OPTIMIZER_SGD,
    SC_OPTIMIZER_ADAGRAD,
    SC_OPTIMIZER_ADAM,
    SC_OPTIMIZER_ADAGRAD_MOMENTUM,
    SC_OPTIMIZER_FTRL,
    SC_OPTIMIZER_LAPROP,
    SC_OPTIMIZER_F2A,
    SC_OPTIMIZER_ROWWISE_ADAGRAD,
} ScOptimizerName;

/* Each field holds the named optimizer's default unless set, and 0 if it has no use for it. */
typedef struct {
    ScOptimizerName name;
    char *program; /* a user's routine, in place of the named one, whose slots it gets */
    double learning_rate, beta1, beta2, epsilon, initial_accumulator_value, momentum, exponent;
    double learning_rate_power, l1, l2, beta, rho, max_lr_multiplier;
    bool use_nesterov, multiply_linear_by_learning_rate;
    double min_value, max_value; /* infinite unless set */
} ScOptimizer;
