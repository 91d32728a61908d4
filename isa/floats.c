/* The C library's exp, log and tanh differ in their last bit between hosts. These use only the
 * operations that IEEE 754 defines exactly, in double, and round to f32 at the end. */
#include "isa/floats.h"

#include <glib.h>

/* Finds e^x as 2^exponent * (1 + fraction), and returns the fraction. */
static double exp_fraction(double x, int *exponent)
{
    double halvings = floor(x * M_LOG2E + 0.5);
    double rest = x - halvings * M_LN2;
    double sum = 0;
#pragma GCC unroll 12
    for (int term = 12; term > 0; term--)
        sum = rest * (1.0 / term) * (1 + sum);
    *exponent = (int)halvings;
    return sum;
}

float sc_f32_exp(float x)
{
    if (!(fabsf(x) < 128))
        return x < 0 ? 0 : sc_f32_canonical(x * INFINITY);
    int exponent;
    double fraction = exp_fraction(x, &exponent);
    return (float)ldexp(1 + fraction, exponent);
}

float sc_f32_tanh(float x)
{
    if (!(fabsf(x) < 16))
        return isnan(x) ? sc_f32_canonical(x) : copysignf(1, x);
    int exponent;
    double fraction = exp_fraction(2 * fabs((double)x), &exponent);
    double exp_less_one = exponent == 0 ? fraction : ldexp(1 + fraction, exponent) - 1;
    return copysignf((float)(exp_less_one / (exp_less_one + 2)), x);
}

/* With the mantissa m near 1, log m = 2 atanh((m - 1) / (m + 1)). */
float sc_f32_log(float x)
{
    if (!(x > 0 && x < INFINITY))
        return x == 0 ? -INFINITY : x > 0 ? x : sc_f32_canonical(NAN);
    int exponent;
    double mantissa = frexp(x, &exponent);
    if (mantissa < M_SQRT1_2) {
        mantissa *= 2;
        exponent--;
    }
    double ratio = (mantissa - 1) / (mantissa + 1);
    double sum = 0;
#pragma GCC unroll 10
    for (int power = 19; power > 0; power -= 2)
        sum = sum * ratio * ratio + 1.0 / power;
    return (float)(exponent * M_LN2 + 2 * ratio * sum);
}

char *sc_f32_text(float value, char text[SC_F32_TEXT_BYTES])
{
    for (char format[] = "%.6g"; format[2] <= '9'; format[2]++)
        if ((float)g_ascii_strtod(
                g_ascii_formatd(text, SC_F32_TEXT_BYTES, format, sc_f32_canonical(value)), NULL) ==
            value)
            break;
    if (isfinite(value) && strpbrk(text, ".e") == NULL)
        g_strlcat(text, ".0", SC_F32_TEXT_BYTES);
    return text;
}
