/* A workload's tables and their slots in the machine's HBM. Rows are made on demand, so only those
 * that training writes cost host memory. */
#pragma once

#include "sim/run/device.h"
#include "sim/verify/weights.h"

typedef struct ScTables ScTables;

ScTables *sc_tables_new(const ScPlan *plan, ScRunner *runner, const ScRunOptions *options,
                        GError **error);
void sc_tables_free(ScTables *tables);

/* By table, in a stack or not. */
const ScWeights *const *sc_tables_weights(const ScTables *tables);

ScDeviceStack *sc_tables_stack(const ScTables *tables, int stack);

/* A row's weights and, if `with_slots`, its slots. False if another
 * process holds the row. */
bool sc_tables_read_row(const ScTables *tables, int table, int64_t id, bool with_slots,
                        float *state);

/* Many rows, wherever they are held: every process of a cluster must make the same call. */
void sc_tables_read_rows(const ScTables *tables, int table, const int32_t *ids, int64_t count,
                         bool with_slots, float *states);

/* Visits, once or more, each row of this process whose weights or slots have been written. */
void sc_tables_visit_written(const ScTables *tables,
                             void (*visit)(void *data, int table, int32_t id), void *data);
