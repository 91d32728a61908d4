#include "sim/run/program/expect.h"

#include <math.h>
#include <string.h>

#include "isa/floats.h"
#include "sim/base/status.h"
#include "sim/base/text.h"
#include "sim/run/program/buffers.h"

bool sc_can_verify(const GArray *buffers, GError **error)
{
    int64_t expected = 0;
    for (guint i = 0; i < buffers->len; i++) {
        const ScArray *array = g_array_index(buffers, ScBoundBuffer, i).expected;
        expected += array != NULL ? array->count : 0;
    }
    if (expected > 0)
        return true;
    g_set_error_literal(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                        "--verify has nothing to compare with\n"
                        "  give a buffer under program.buffers an 'expect'");
    return false;
}

/* A narrow integer is compared, and shown, as its bits. */
static double element(const ScArray *array, int64_t i)
{
    if (array->type == SC_NPY_F32)
        return ((const float *)array->data)[i];
    if (array->type == SC_NPY_F16)
        return sc_f16_to_f32(((const uint16_t *)array->data)[i]);
    if (array->type == SC_NPY_I32)
        return ((const int32_t *)array->data)[i];
    uint32_t bits = 0;
    size_t bytes = sc_npy_type_bytes(array->type);
    memcpy(&bits, (const char *)array->data + (size_t)i * bytes, bytes);
    return bits;
}

static double mean_magnitude(const ScArray *array)
{
    double sum = 0;
    for (int64_t i = 0; i < array->count; i++)
        sum += isfinite(element(array, i)) ? fabs(element(array, i)) : 0;
    return sum / (double)MAX(array->count, 1);
}

static double relative_error(double actual, double expected, double scale)
{
    if (actual == expected || (isnan(actual) && isnan(expected)))
        return 0;
    double error = fabs(actual - expected) / fmax(fabs(expected), scale);
    return isnan(error) ? INFINITY : error;
}

static double tolerance_of(const ScBoundBuffer *buffer)
{
    if (buffer->expected->type != SC_NPY_F32)
        return 0;
    if (buffer->settings->has_tolerance || buffer->type == SC_NPY_F32)
        return buffer->settings->tolerance;
    return sc_buffer_is_bf16(buffer) ? 0x1p-7 : 0x1p-10;
}

static void compare(const ScBoundBuffer *buffer, ScVerification *verification, GString *first)
{
    const ScArray *expected = buffer->expected;
    g_autoptr(ScArray) actual = sc_buffer_read(buffer, expected->count);
    double scale = mean_magnitude(expected);
    double tolerance = tolerance_of(buffer);
    verification->tolerance = fmax(verification->tolerance, tolerance);
    verification->activations += (uint64_t)expected->count;
    for (int64_t i = 0; i < expected->count; i++) {
        double error = relative_error(element(actual, i), element(expected, i), scale);
        verification->worst_error = fmax(verification->worst_error, error);
        if (error > tolerance && verification->mismatches++ == 0)
            g_string_printf(first, "element %s of '%s' is %.10g, but %.10g is expected (%s)",
                            sc_grouped(i).text, buffer->settings->name, element(actual, i),
                            element(expected, i), buffer->settings->place);
    }
}

bool sc_verify_buffers(const GArray *buffers, ScVerification *verification, GError **error)
{
    g_autoptr(GString) first = g_string_new(NULL);
    verification->done = true;
    for (guint i = 0; i < buffers->len; i++)
        if (g_array_index(buffers, ScBoundBuffer, i).expected != NULL)
            compare(&g_array_index(buffers, ScBoundBuffer, i), verification, first);
    if (verification->mismatches == 0)
        return true;
    g_set_error(error, SC_ERROR, SC_STATUS_MISMATCH, "%s of %s values differ\n  %s",
                sc_grouped((int64_t)verification->mismatches).text,
                sc_grouped((int64_t)verification->activations).text, first->str);
    return false;
}
