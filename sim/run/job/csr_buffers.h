/* Takes in a job's own CSR buffers. They come from outside, so every pointer and index is checked
 * before a kernel that trusts them runs. */
#pragma once

#include "sim/run/job/job.h"

/* Cuts the devices' arrays into the cores' buffers, and counts what they need. Fails with
 * SC_STATUS_FAULT if they are malformed or break the compiled limits. Clear the batch either way.
 */
bool sc_csr_import(const ScEmbeddingOperation *operation, const ScPlan *plan,
                   const ScEmbeddingLaunch *launch, ScStackBatch *batch, GError **error);
void sc_csr_clear(ScStackBatch *batch, int cores);
