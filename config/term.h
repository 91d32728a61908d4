/* A number, with the sum of the magnitudes of the terms that made it. Rounding moves a result by a
 * tiny share of that sum however much the terms cancel, so it is what a difference is judged
 * against. Products, quotients and roots carry it on by their derivatives. */
#pragma once

#include <glib.h>
#include <math.h>

#define SC_TOLERANCE 1e-5

typedef struct {
    double value, magnitude;
} ScTerm;

static inline ScTerm sc_exactly(double value)
{
    return (ScTerm){value, fabs(value)};
}

static inline ScTerm sc_plus(ScTerm a, ScTerm b)
{
    return (ScTerm){a.value + b.value, a.magnitude + b.magnitude};
}

static inline ScTerm sc_minus(ScTerm a, ScTerm b)
{
    return (ScTerm){a.value - b.value, a.magnitude + b.magnitude};
}

static inline ScTerm sc_scaled(double factor, ScTerm a)
{
    return (ScTerm){factor * a.value, fabs(factor) * a.magnitude};
}

static inline ScTerm sc_times(ScTerm a, ScTerm b)
{
    double product = a.value * b.value;
    double first_order = a.magnitude * fabs(b.value) + fabs(a.value) * b.magnitude - fabs(product);
    return (ScTerm){product, first_order + SC_TOLERANCE * a.magnitude * b.magnitude};
}

static inline ScTerm sc_over(ScTerm a, ScTerm b)
{
    double quotient = a.value / b.value;
    double cancelled = b.magnitude - fabs(b.value);
    return (ScTerm){quotient, (a.magnitude + fabs(quotient) * cancelled) / fabs(b.value)};
}

static inline ScTerm sc_root(ScTerm a)
{
    double root = sqrt(a.value);
    if (a.value >= SC_TOLERANCE * a.magnitude && root > 0)
        return (ScTerm){root, a.magnitude / root};
    /* Near zero the derivative is no guide: an error of e moves the root by at most sqrt(e). */
    return (ScTerm){root, sqrt(a.magnitude / SC_TOLERANCE)};
}

static inline ScTerm sc_power(ScTerm a, double exponent)
{
    double power = pow(a.value, exponent);
    double spread = a.value == 0 ? 1 : MAX(1, fabs(exponent) * a.magnitude / fabs(a.value));
    return (ScTerm){power, fabs(power) * spread};
}

static inline ScTerm sc_clamped(ScTerm a, double low, double high)
{
    double value = CLAMP(a.value, low, high);
    return (ScTerm){value, MAX(a.magnitude, fabs(value))};
}
