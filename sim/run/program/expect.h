/* --verify for a user's program: buffers against their `expect`. */
#pragma once

#include "sim/run/result.h"

/* `buffers` is of ScBoundBuffer. Fails if there would be nothing to compare. */
bool sc_can_verify(const GArray *buffers, GError **error);

bool sc_verify_buffers(const GArray *buffers, ScVerification *verification, GError **error);
