/* A second, plain model of one DRAM channel that shares no logic with the simulator's. It ticks
 * every nanosecond, holds real queues of bursts, and issues the first command that every timing
 * rule allows. */
#pragma once

#include "sim/explore/probe/probe.h"

/* The share of peak that it reaches on random rows of at most a page. Timings must be whole
 * nanoseconds, and there are 4 groups of 4 banks. */
double ticking_share_of_peak(const ScHbmConfig *config, ScPattern pattern, int row_bytes);
