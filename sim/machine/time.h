/* Simulated time. */
#pragma once

#include <math.h>
#include <stdint.h>

typedef int64_t ScPicos;

#define SC_NEVER INT64_MAX

static inline ScPicos sc_picos(double seconds)
{
    return (ScPicos)(seconds * 1e12 + 0.5);
}

static inline double sc_seconds(ScPicos time)
{
    return (double)time / 1e12;
}

/* Picoseconds per byte, with 16 bits after the point. */
typedef uint64_t ScPace;

/* Rounded up, so that nothing beats its peak rate. */
static inline ScPicos sc_transfer_time(ScPace pace, uint64_t bytes)
{
    return (ScPicos)(pace * bytes >> 16) + 1;
}

/* 0 for a part that the preset lacks. */
static inline ScPace sc_pace(double bytes_per_pico)
{
    return bytes_per_pico > 0 ? (ScPace)ceil(65536 / bytes_per_pico) : 0;
}
