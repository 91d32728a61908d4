/* Which limits each stack is under. Private to sim/host. */
#pragma once

#include "sim/host/stacks.h"

/* Each limit comes from the first of these to set it: an entry for the stack under `stacks:`, the
 * limits file (unless --set gives that limit), the stack's tables by the library's rule, the top
 * level. */
bool sc_stacks_assign_limits(ScStacks *stacks, GError **error);
