/* A table's optimizer: its settings, what its assembly routine is given in each step, and the same
 * update in plain C, as the reference for that routine. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "config/term.h"

enum { SC_OPTIMIZER_SGD = 0 }; /* the default `name` */

enum {
    SC_MAX_SLOTS = 4,
    SC_STEP_VALUES = 6, /* registers in which a routine gets its hyperparameters */
};

/* Each field holds the named optimizer's default unless set, and 0 if it has no use for it. */
typedef struct {
    int name;         /* its place among the choices of that key */
    char *program;    /* a user's routine, in place of the named one, whose slots it gets */
    const char *text; /* of that routine, if it is in memory; `program` then only names it */
    int64_t slots;    /* of the table's shape */
    double learning_rate, beta1, beta2, epsilon, initial_accumulator_value, momentum, exponent;
    double learning_rate_power, l1, l2, beta, rho, max_lr_multiplier;
    bool use_nesterov, multiply_linear_by_learning_rate, whole_rows;
    double hyperparameters[SC_STEP_VALUES];
    double min_value, max_value; /* infinite unless set */
} ScOptimizer;

/* "adagrad", whose routine is adagrad.s */
const char *sc_optimizer_name(const ScOptimizer *optimizer);

bool sc_optimizers_equal(const ScOptimizer *a, const ScOptimizer *b);

/* Whether it keeps one more slot, of a single value per row. */
bool sc_optimizer_has_row_slot(const ScOptimizer *optimizer);

float sc_slot_initial_value(const ScOptimizer *optimizer, int slot);

/* The SC_STEP_VALUES that the routine is given in a step, counted from 0. */
void sc_optimizer_step_values(const ScOptimizer *optimizer, int64_t step, float *values);

/* The same from the operands of jax-tpu-embedding's operation. Fails if their number is wrong. */
bool sc_optimizer_operand_values(const ScOptimizer *optimizer, const float *operands, int count,
                                 float *values, GError **error);

/* A row's state is its weights followed by its slots. */
int64_t sc_state_floats(const ScOptimizer *optimizer, int64_t width);

/* False for a custom optimizer, which sc_optimizer_apply cannot follow. */
bool sc_optimizer_has_reference(const ScOptimizer *optimizer);

/* A row's state after one update by `gradient`, in step number `step`. */
void sc_optimizer_apply(const ScOptimizer *optimizer, int64_t width, int64_t step,
                        const float *state, const ScTerm *gradient, ScTerm *updated);
