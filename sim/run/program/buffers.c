#include "sim/run/program/buffers.h"

#include <math.h>
#include <string.h>

#include "isa/floats.h"
#include "isa/validate.h"
#include "sim/base/status.h"
#include "sim/base/text.h"
#include "sim/input/random.h"

enum { CHUNK_ELEMENTS = 16384 };

/* Of contents that the host must hold at once, for one buffer over all cores. */
#define MAX_HELD_BYTES (INT64_C(8) << 30)

static G_GNUC_PRINTF(3, 4) bool fail(const ScOwnBuffer *settings, GError **error,
                                     const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT, "%s: buffer '%s': %s", settings->place,
                settings->name, cause);
    return false;
}

static bool find_declared(ScBoundBuffer *buffer, const ScProgram *program, GError **error)
{
    const char *name = buffer->settings->name;
    buffer->index = sc_program_find_buffer(program, name);
    if (buffer->index >= 0 && program->buffers[buffer->index].space == SC_SPACE_HBM) {
        buffer->declared = &program->buffers[buffer->index];
        return true;
    }
    g_autoptr(GString) names = g_string_new(NULL);
    for (uint32_t i = 0; i < program->buffer_count; i++)
        if (program->buffers[i].space == SC_SPACE_HBM)
            g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "",
                                   program->buffers[i].name);
    return fail(buffer->settings, error, "the program declares no such .hbm buffer\n  it has: %s",
                names->len > 0 ? names->str : "none");
}

static bool is_half(const ScBoundBuffer *buffer)
{
    return buffer->type == SC_NPY_F16 || sc_buffer_is_bf16(buffer);
}

static bool is_float(const ScBoundBuffer *buffer)
{
    return buffer->type == SC_NPY_F32 || is_half(buffer);
}

static const char *type_name(const ScBoundBuffer *buffer)
{
    return sc_buffer_is_bf16(buffer) ? "bfloat16" : sc_npy_type_name(buffer->type);
}

/* Writes a float, or a 32-bit integer, and returns whether its type can hold the value. */
static bool to_element(const ScBoundBuffer *buffer, double value, void *element)
{
    float real = (float)value;
    if (is_half(buffer)) {
        uint16_t half = sc_buffer_is_bf16(buffer) ? sc_f32_to_bf16(real) : sc_f32_to_f16(real);
        real = sc_buffer_is_bf16(buffer) ? sc_bf16_to_f32(half) : sc_f16_to_f32(half);
        *(uint16_t *)element = half;
    } else if (buffer->type == SC_NPY_F32) {
        *(float *)element = real;
    } else {
        bool fits = buffer->type == SC_NPY_I32 ? value >= INT32_MIN && value <= INT32_MAX
                                               : value >= 0 && value <= UINT32_MAX;
        *(uint32_t *)element = fits ? (uint32_t)(int64_t)value : 0;
        return fits && value == floor(value);
    }
    return !isinf(real) || isinf(value);
}

static bool put_element(const ScBoundBuffer *buffer, ScArray *array, int64_t index, double value,
                        GError **error)
{
    uint32_t spare;
    void *element = (char *)array->data + (size_t)index * sc_npy_type_bytes(array->type);
    if (array->type != buffer->type) {
        *(float *)element = (float)value;
        element = &spare;
    }
    return to_element(buffer, value, element) ||
           fail(buffer->settings, error, "%s cannot hold %s", type_name(buffer),
                sc_number_text(value).text);
}

/* 16-bit floats come as float32. */
static ScArray *list_array(const ScBoundBuffer *buffer, const ScNumbers *numbers, GError **error)
{
    ScNpyType type = is_half(buffer) ? SC_NPY_F32 : buffer->type;
    if (sc_npy_type_bytes(type) != 4) {
        fail(buffer->settings, error, "its elements are %s, which only an npy file can give",
             type_name(buffer));
        return NULL;
    }
    g_autoptr(ScArray) array = sc_array_new(NULL, type, 1, &(int64_t){numbers->count});
    for (int i = 0; i < numbers->count; i++)
        if (!put_element(buffer, array, i, numbers->values[i], error))
            return NULL;
    return g_steal_pointer(&array);
}

static ScArray *bf16_values(const ScArray *bits)
{
    ScArray *array = sc_array_new(bits->name, SC_NPY_F32, bits->rank, bits->shape);
    for (int64_t i = 0; i < array->count; i++)
        ((float *)array->data)[i] = sc_bf16_to_f32(((const uint16_t *)bits->data)[i]);
    return array;
}

/* NumPy's default types are twice as wide as the machine's. */
static ScNpyType machine_type(ScNpyType stored)
{
    if (stored == SC_NPY_I64 || stored == SC_NPY_BOOL)
        return SC_NPY_I32;
    if (stored == SC_NPY_U64)
        return SC_NPY_U32;
    return stored == SC_NPY_F64 ? SC_NPY_F32 : stored;
}

/* The first file to be read settles a type that is still open. 16-bit floats come as float32. */
static ScArray *file_array(ScBoundBuffer *buffer, const char *path, GError **error)
{
    bool converts = buffer->type != SC_NPY_AS_STORED && sc_npy_type_bytes(buffer->type) == 4;
    g_autoptr(ScArray) array = sc_npy_load(path, converts ? buffer->type : SC_NPY_AS_STORED, error);
    if (array == NULL)
        return NULL;
    if (buffer->type == SC_NPY_AS_STORED)
        buffer->type = machine_type(array->type);
    if (sc_buffer_is_bf16(buffer) && array->type == SC_NPY_U16)
        return bf16_values(array);
    ScNpyType wanted = is_half(buffer) ? SC_NPY_F32 : buffer->type;
    if (array->type == wanted)
        return g_steal_pointer(&array);
    if (sc_npy_type_bytes(wanted) == 4)
        return sc_npy_load(path, wanted, error);
    fail(buffer->settings, error, "its elements are %s, but %s holds %s", type_name(buffer), path,
         sc_npy_type_name(array->type));
    return NULL;
}

static bool narrow_input(ScBoundBuffer *buffer, GError **error)
{
    if (buffer->from == NULL || !is_half(buffer))
        return true;
    g_autoptr(ScArray) values = buffer->from;
    buffer->from = sc_array_new(NULL, buffer->type, values->rank, values->shape);
    for (int64_t i = 0; i < values->count; i++)
        if (!put_element(buffer, buffer->from, i, ((const float *)values->data)[i], error))
            return false;
    return true;
}

static bool load(ScBoundBuffer *buffer, const ScNumbers *numbers, ScArray **array, GError **error)
{
    if (!sc_numbers_given(numbers))
        return true;
    *array = numbers->path != NULL ? file_array(buffer, numbers->path, error)
                                   : list_array(buffer, numbers, error);
    return *array != NULL;
}

static bool check_room(const ScBoundBuffer *buffer, const char *key, const ScArray *array,
                       GError **error)
{
    if (array == NULL)
        return true;
    const ScSourceLine *source = &buffer->declared->source;
    const char *holder = sc_buffer_shape(buffer->declared).shared ? "device" : "core";
    if (array->count % buffer->parts != 0)
        return fail(buffer->settings, error, "the %s numbers of '%s' do not split over %d %ss",
                    sc_grouped(array->count).text, key, buffer->parts, holder);
    return array->count / buffer->parts <= buffer->count ||
           fail(buffer->settings, error, "'%s' has %s %s numbers%s%s, but %s:%u makes room for %s",
                key, sc_grouped(array->count / buffer->parts).text, type_name(buffer),
                buffer->parts > 1 ? " a " : "", buffer->parts > 1 ? holder : "", source->file,
                source->line, sc_grouped(buffer->count).text);
}

static bool check_shape(const ScBoundBuffer *buffer, GError **error)
{
    double count = 1;
    for (int i = 0; i < buffer->settings->rank; i++)
        count *= (double)buffer->settings->shape[i];
    return buffer->settings->rank == 0 || count == (double)(buffer->count * buffer->parts) ||
           fail(buffer->settings, error, "'shape' has %.0f elements, but the buffer has %s", count,
                sc_grouped(buffer->count * buffer->parts).text);
}

static double filled_value(const ScBoundBuffer *buffer, int64_t element)
{
    const ScOwnBuffer *settings = buffer->settings;
    double offset = settings->step * (double)element;
    if (settings->fill == SC_FILL_RANDOM) {
        uint64_t state = buffer->seed ^ (uint64_t)element * UINT64_C(0xd1342543de82ef95);
        int bits = is_float(buffer) ? 24 : 53;
        offset = (settings->high - settings->low) *
                 ldexp((double)(sc_random_next(&state) >> (64 - bits)), -bits);
    }
    return is_float(buffer) ? settings->low + offset : floor(settings->low + offset);
}

/* A buffer with records is filled only where it is read, so it may be of any size. */
static bool fills_lazily(const ScBoundBuffer *buffer)
{
    return buffer->settings->fill != SC_FILL_ZEROS && buffer->declared->record_bytes != 0 &&
           buffer->declared->record_bytes % sc_npy_type_bytes(buffer->type) == 0;
}

static bool check_fill(const ScBoundBuffer *buffer, int all_copies, GError **error)
{
    const ScOwnBuffer *settings = buffer->settings;
    bool filled = settings->fill != SC_FILL_ZEROS;
    double copies = (filled && !fills_lazily(buffer)) || buffer->from != NULL ? all_copies
                    : settings->to != NULL                                    ? buffer->parts
                                                                              : 0;
    double bytes = (double)buffer->declared->bytes * copies;
    if (bytes > (double)MAX_HELD_BYTES)
        return fail(settings, error,
                    "it would take %s of the host's memory, and the limit is %s\n"
                    "  a `fill` takes none if the buffer is declared with record=BYTES",
                    sc_bytes_text(bytes).text, sc_bytes_text((double)MAX_HELD_BYTES).text);
    if (!filled || buffer->count == 0)
        return true;
    double last = settings->fill == SC_FILL_IOTA
                      ? filled_value(buffer, buffer->count * buffer->parts - 1)
                      : ceil(settings->high) - 1;
    uint32_t word;
    return (to_element(buffer, floor(settings->low), &word) && to_element(buffer, last, &word)) ||
           fail(settings, error, "its 'fill' goes beyond what %s can hold", type_name(buffer));
}

static bool bind(ScBoundBuffer *buffer, const ScProgram *program, const ScMachineConfig *machine,
                 bool verify, GError **error)
{
    static const ScNpyType types[] = {SC_NPY_AS_STORED, SC_NPY_F32, SC_NPY_I32,
                                      SC_NPY_U32,       SC_NPY_U16, SC_NPY_F16};
    const ScOwnBuffer *settings = buffer->settings;
    buffer->type = types[settings->dtype];
    if (!find_declared(buffer, program, error))
        return false;
    buffer->sharers =
        sc_buffer_shape(buffer->declared).shared ? sc_machine_cores_per_device(machine) : 1;
    int copies = sc_machine_cores(machine) / buffer->sharers;
    buffer->parts = settings->split ? copies : 1;
    if (!load(buffer, &settings->from, &buffer->from, error) || !narrow_input(buffer, error))
        return false;
    if ((verify || buffer->type == SC_NPY_AS_STORED) &&
        !load(buffer, &settings->expect, &buffer->expected, error))
        return false;
    buffer->count = (int64_t)(buffer->declared->bytes / sc_npy_type_bytes(buffer->type));
    return check_room(buffer, "from", buffer->from, error) &&
           check_room(buffer, "expect", buffer->expected, error) && check_shape(buffer, error) &&
           check_fill(buffer, copies, error);
}

static void clear_buffer(void *data)
{
    ScBoundBuffer *buffer = data;
    g_clear_pointer(&buffer->from, sc_array_free);
    g_clear_pointer(&buffer->expected, sc_array_free);
}

static void warn_of_hardware_limits(const GArray *buffers, const ScProgram *program,
                                    GPtrArray *warnings)
{
    bool is_narrow[SC_MAX_BUFFERS] = {0};
    for (guint i = 0; i < buffers->len; i++) {
        const ScBoundBuffer *buffer = &g_array_index(buffers, ScBoundBuffer, i);
        is_narrow[buffer->index] = sc_npy_type_bytes(buffer->type) < 4;
    }
    char *warning = sc_program_hardware_warning(program, is_narrow);
    if (warning != NULL)
        g_ptr_array_add(warnings, warning);
}

GArray *sc_buffers_bind(const ScWorkload *workload, const ScProgram *program, bool verify,
                        GPtrArray *warnings, GError **error)
{
    g_autoptr(GArray) buffers = g_array_new(false, true, sizeof(ScBoundBuffer));
    g_array_set_clear_func(buffers, clear_buffer);
    g_array_set_size(buffers, (guint)workload->program.buffer_count);
    for (guint i = 0; i < buffers->len; i++) {
        ScBoundBuffer *buffer = &g_array_index(buffers, ScBoundBuffer, i);
        const ScOwnBuffer *settings = buffer->settings = &workload->program.buffers[i];
        uint64_t state = (uint64_t)workload->seed << 32 ^ g_str_hash(settings->name);
        buffer->seed = sc_random_next(&state);
        if (!bind(buffer, program, &workload->machine, verify, error))
            return NULL;
        if (settings->from.path != NULL && buffer->from->count < buffer->count * buffer->parts)
            g_ptr_array_add(warnings,
                            g_strdup_printf("%s: %s fills %s of the %s %s elements of '%s'; the "
                                            "rest are zeros",
                                            settings->place, settings->from.path,
                                            sc_grouped(buffer->from->count).text,
                                            sc_grouped(buffer->count * buffer->parts).text,
                                            type_name(buffer), settings->name));
    }
    warn_of_hardware_limits(buffers, program, warnings);
    return g_steal_pointer(&buffers);
}

static void fill_elements(const ScBoundBuffer *buffer, int core, int64_t first, int64_t count,
                          void *out)
{
    size_t size = sc_npy_type_bytes(buffer->type);
    first += core / buffer->sharers % buffer->parts * buffer->count;
    for (int64_t i = 0; i < count; i++)
        to_element(buffer, filled_value(buffer, first + i), (char *)out + (size_t)i * size);
}

static void fill_record(const void *data, int core, uint64_t record, void *out)
{
    const ScBoundBuffer *buffer = data;
    int64_t count = (int64_t)(buffer->declared->record_bytes / sc_npy_type_bytes(buffer->type));
    fill_elements(buffer, core, (int64_t)record * count, count, out);
}

static void write_core(void *data, int core)
{
    const ScBoundBuffer *buffer = data;
    if (core % buffer->sharers != 0)
        return;
    if (buffer->from != NULL && buffer->from->count > 0) {
        size_t bytes =
            (size_t)(buffer->from->count / buffer->parts) * sc_npy_type_bytes(buffer->type);
        sc_region_write(buffer->region, core, 0,
                        (const char *)buffer->from->data +
                            (size_t)(core / buffer->sharers % buffer->parts) * bytes,
                        bytes);
    }
    if (buffer->settings->fill == SC_FILL_ZEROS || fills_lazily(buffer))
        return;
    uint64_t size = sc_npy_type_bytes(buffer->type);
    g_autofree void *chunk = g_malloc_n(CHUNK_ELEMENTS, size);
    for (int64_t first = 0; first < buffer->count; first += CHUNK_ELEMENTS) {
        int64_t count = MIN(CHUNK_ELEMENTS, buffer->count - first);
        fill_elements(buffer, core, first, count, chunk);
        sc_region_write(buffer->region, core, size * (uint64_t)first, chunk,
                        size * (uint64_t)count);
    }
}

void sc_buffer_place(ScBoundBuffer *buffer, ScMachine *machine)
{
    ScRegionShape shape = sc_buffer_shape(buffer->declared);
    shape.fill = fills_lazily(buffer) ? fill_record : NULL;
    shape.fill_data = buffer;
    buffer->region = sc_machine_allocate(machine, &shape);
    buffer->machine = machine;
    sc_machine_for_each_core(machine, write_core, buffer);
}

ScArray *sc_buffer_read(const ScBoundBuffer *buffer, int64_t count)
{
    g_autoptr(ScArray) array = sc_array_new(buffer->settings->name, buffer->type, 1, &count);
    size_t bytes = (size_t)(count / buffer->parts) * sc_npy_type_bytes(buffer->type);
    sc_machine_read_cores(buffer->machine, buffer->region, (int)buffer->parts, array->data, bytes);
    return sc_buffer_is_bf16(buffer) ? bf16_values(array) : g_steal_pointer(&array);
}

ScArray *sc_buffer_contents(const ScBoundBuffer *buffer)
{
    ScArray *array = sc_buffer_read(buffer, buffer->count * buffer->parts);
    const ScArray *like = buffer->from;
    if (buffer->settings->rank > 0) {
        array->rank = buffer->settings->rank;
        memcpy(array->shape, buffer->settings->shape, (size_t)array->rank * sizeof(int64_t));
    } else if (like != NULL && like->count == array->count) {
        array->rank = like->rank;
        memcpy(array->shape, like->shape, sizeof array->shape);
    }
    return array;
}
