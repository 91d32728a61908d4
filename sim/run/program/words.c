#include "sim/run/program/words.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "isa/floats.h"

const char *const sc_show_names[] = {"i32", "f32", "hex", "bf16", "f16", "i8", NULL};

unsigned sc_show_bytes(ScShow show)
{
    if (show == SC_SHOW_I8)
        return 1;
    return show == SC_SHOW_BF16 || show == SC_SHOW_F16 ? 2 : 4;
}

static ScText float_text(float value)
{
    ScText text;
    g_ascii_formatd(text.text, sizeof text.text, "%.7g", value);
    if (isfinite(value) && strpbrk(text.text, ".e") == NULL)
        g_strlcat(text.text, ".0", sizeof text.text);
    return text;
}

ScText sc_element_text(const void *element, ScShow show)
{
    union {
        uint32_t bits;
        int32_t integer;
        float real;
        uint16_t half;
        int8_t byte;
    } word = {0};
    memcpy(&word, element, sc_show_bytes(show));
    float size = fabsf(word.real);
    bool looks_real =
        (size > 1e-20F && size < 1e20F) || isinf(size) || (word.bits & INT32_MAX) == 0x7fc00000;
    if (show == SC_SHOW_F32 || (show == SC_SHOW_GUESS && looks_real))
        return float_text(word.real);
    if (show == SC_SHOW_BF16 || show == SC_SHOW_F16)
        return float_text(show == SC_SHOW_BF16 ? sc_bf16_to_f32(word.half)
                                               : sc_f16_to_f32(word.half));
    ScText text;
    if (show == SC_SHOW_HEX)
        g_snprintf(text.text, sizeof text.text, "0x%08x", word.bits);
    else
        g_snprintf(text.text, sizeof text.text, "%d",
                   show == SC_SHOW_I8 ? word.byte : word.integer);
    return text;
}

void sc_append_elements(GString *out, const void *elements, size_t count, ScShow show)
{
    size_t size = sc_show_bytes(show);
    for (size_t i = 0; i < count;) {
        const char *element = (const char *)elements + i * size;
        size_t run = 1;
        while (i + run < count && memcmp(element, element + run * size, size) == 0)
            run++;
        g_string_append_printf(out, " %s", sc_element_text(element, show).text);
        if (run >= 4)
            g_string_append_printf(out, " (x%zu)", run);
        i += run >= 4 ? run : 1;
    }
}
