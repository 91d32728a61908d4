/* Until its last users have moved to documents. */
#pragma once

#include "sim/report/grid.h"

ScGrid *sc_table_of_members(const ScStacks *stacks);
