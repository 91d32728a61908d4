/* One stack on the machine: its table, its slots and its batches in HBM, and the launches of its
 * two passes. It takes prepared CSR buffers, whoever made them. */
#pragma once

#include "sim/run/runner.h"
#include "sim/run/tally.h"

enum { SC_MAX_BATCH_SLOTS = 2 };

/* Room in HBM for one batch, from its forward pass to its backward pass. */
typedef struct {
    ScRegion *named[SC_BATCH_BUFFER_COUNT];
    ScRegion **bindings[SC_PASS_COUNT]; /* by the program's buffers */
} ScBatchSlot;

typedef struct {
    ScRunner *runner;
    const ScStacks *stacks;
    const ScStackPlan *plan;
    ScTally *tally;
    ScRegion *resident[SC_RESIDENT_COUNT]; /* NULL for a slot that the optimizer does not have */
    ScBatchSlot batch_slots[SC_MAX_BATCH_SLOTS];
} ScDeviceStack;

/* Allocates the stack's HBM, which the machine owns. `contents` says for the table and each slot
 * where its values come from: a fill, or borrowed memory. Launches are added to `tally`. */
ScDeviceStack *sc_device_stack_new(ScRunner *runner, const ScPlan *plan, int stack,
                                   const ScRegionShape *contents, ScTally *tally);
void sc_device_stack_free(ScDeviceStack *device);

/* Takes no simulated time; the host stage accounts for that. Unless `keep`, each core's buffers are
 * emptied once they are loaded, so that a large batch is not in memory twice. */
void sc_device_load(ScDeviceStack *device, int batch_slot, const ScStackBatch *batch, bool keep);

typedef struct {
    ScPass pass;
    int stack; /* its number in the report */
    int batch_slot, minibatches;
    bool prepared_early; /* as in ScLaunchRole */
    float step_values[SC_STEP_VALUES];
} ScPassRequest;

bool sc_device_launch(ScDeviceStack *device, ScStep *step, const ScPassRequest *request,
                      GError **error);

/* One core's activations or gradients, as [shape.rows][shape.width]. */
void sc_device_read_activations(const ScDeviceStack *device, int batch_slot, int core, float *rows);
void sc_device_write_gradients(const ScDeviceStack *device, int batch_slot, int core,
                               const float *rows);
