/* The keys under `program:`. */
#include <string.h>

#include "config/values.h"

enum { MAX_CONSTANTS = 1024, MAX_RANK = 8 };

/* As in assembly, 2 is an integer and 2.0 a float. */
static bool read_constant(void *owner, const ScNode *value, ScLoader *loader, GError **error)
{
    ScOwnConstant *constant = owner;
    if (value->kind != SC_NODE_SCALAR)
        return sc_value_fail(value, "a number, or an expression such as 1 << 20", loader, error);
    constant->place = sc_node_place(value, loader->arena);
    for (ScTarget target = 0; target < SC_TARGET_COUNT; target++)
        if (strcmp(constant->name, sc_target_name(target)) == 0)
            return sc_node_fail(value, error, "%s comes from the machine; set it under 'machine'",
                                constant->name);
    g_autoptr(GError) cause = NULL;
    bool flag;
    int64_t integer;
    if (sc_constant_parse(constant->name, value->text, &constant->value, &cause))
        return true;
    if (sc_node_bool(value, &flag))
        integer = flag;
    else if (strchr(value->text, '_') == NULL || strchr(value->text, '.') != NULL ||
             sc_node_int(value, &integer) != SC_NUMBER_OK)
        return sc_node_fail(value, error, "%s", cause->message);
    constant->value = sc_integer_constant(constant->name, integer);
    return true;
}

static const ScKey constant_keys[] = {
    {SC_FIELD(ScOwnConstant, name, SC_KEY_TEXT), .flags = SC_KEY_REQUIRED,
     .meaning = "The name that the assembly uses."},
    {SC_FIELD(ScOwnConstant, value, SC_KEY_CUSTOM), .flags = SC_KEY_REQUIRED, .read = read_constant,
     .values = "a number, or an expression such as `1 << 20`",
     .json_schema = "{\"type\": [\"number\", \"string\", \"boolean\"]}",
     .meaning = "With a point or an exponent it is a float, else an integer."},
    {0},
};
static const ScSection constant_section = {
    .keys = constant_keys, .size = sizeof(ScOwnConstant), .shorthand = "value"};

static bool read_numbers(ScNumbers *numbers, const ScNode *value, ScLoader *loader, GError **error)
{
    static const ScKey path = {SC_FIELD(ScNumbers, path, SC_KEY_PATH)};
    if (value->kind != SC_NODE_LIST)
        return sc_key_read(&path, value, numbers, loader, error);
    numbers->count = value->count;
    numbers->values = sc_arena_alloc(loader->arena, ((size_t)value->count + 1) * sizeof(double));
    for (int i = 0; i < value->count; i++)
        if (sc_node_real(value->items[i], &numbers->values[i]) != SC_NUMBER_OK)
            return sc_value_fail(value->items[i], "a flat list of numbers", loader, error);
    return true;
}

static bool read_from(void *buffer, const ScNode *value, ScLoader *loader, GError **error)
{
    return read_numbers(&((ScOwnBuffer *)buffer)->from, value, loader, error);
}

static bool read_expect(void *buffer, const ScNode *value, ScLoader *loader, GError **error)
{
    return read_numbers(&((ScOwnBuffer *)buffer)->expect, value, loader, error);
}

static const char *buffer_problem(const ScOwnBuffer *buffer, const ScNode *map)
{
    bool is_random = buffer->fill == SC_FILL_RANDOM;
    bool is_integer = buffer->dtype == SC_ELEMENT_I32 || buffer->dtype == SC_ELEMENT_U32;
    if (sc_numbers_given(&buffer->from) && sc_node_get(map, "fill") != NULL)
        return "has both 'from' and 'fill'";
    if (buffer->dtype == SC_ELEMENT_AUTO && buffer->from.path == NULL &&
        (buffer->expect.path == NULL || buffer->from.values != NULL ||
         buffer->fill != SC_FILL_ZEROS))
        return "needs a 'dtype' (f32, bf16, f16, i32 or u32), as no npy file gives it one";
    if ((sc_node_get(map, "high") != NULL && !is_random) ||
        (sc_node_get(map, "step") != NULL && buffer->fill != SC_FILL_IOTA) ||
        (sc_node_get(map, "low") != NULL && buffer->fill == SC_FILL_ZEROS))
        return "has a key that its 'fill' does not use: iota takes 'low' and 'step', random 'low' "
               "and 'high'";
    if (is_random && is_integer && sc_node_get(map, "high") == NULL)
        return "needs a 'high' for its random integers";
    return is_random && buffer->high <= buffer->low ? "needs 'high' to be above 'low'" : NULL;
}

static bool finish_buffer(void *target, const ScNode *map, ScLoader *loader, GError **error)
{
    ScOwnBuffer *buffer = target;
    buffer->place = sc_node_place(map, loader->arena);
    buffer->has_tolerance = sc_node_get(map, "tolerance") != NULL;
    if (buffer->rank > MAX_RANK)
        return sc_node_fail(sc_node_get(map, "shape"), error, "a shape has at most %d axes",
                            MAX_RANK);
    const char *problem = buffer_problem(buffer, map);
    return problem == NULL || sc_node_fail(map, error, "buffer '%s' %s", buffer->name, problem);
}

#define NUMBERS                                                                                    \
    .values = "an npy file, or a list of numbers", .default_note = "none",                         \
    .json_schema = "{\"type\": [\"string\", \"array\"], \"items\": {\"type\": \"number\"}}"

static const ScKey buffer_keys[] = {
    {SC_FIELD(ScOwnBuffer, name, SC_KEY_TEXT), .flags = SC_KEY_REQUIRED,
     .meaning = "The name of an `.hbm` buffer of the program."},
    {SC_FIELD(ScOwnBuffer, from, SC_KEY_CUSTOM), .read = read_from, NUMBERS,
     .meaning =
         "What the buffer holds at the start, in C order. Fewer numbers than it has room for "
         "are followed by zeros."},
    {SC_FIELD(ScOwnBuffer, fill, SC_KEY_CHOICE), SC_CHOICES("zeros", "iota", "random"),
     .meaning = "Instead of `from`: `iota` counts from `low` by `step`; `random` is uniform from "
                "`low` up to, but without, `high`, and follows `seed`."},
    {SC_FIELD(ScOwnBuffer, low, SC_KEY_REAL), .min = -1e38, .max = 1e38,
     .meaning = "The first or least value of `fill`."},
    {SC_FIELD(ScOwnBuffer, high, SC_KEY_REAL), .min = -1e38, .max = 1e38, .initial = 1,
     .meaning = "The bound of a random `fill`."},
    {SC_FIELD(ScOwnBuffer, step, SC_KEY_REAL), .min = -1e38, .max = 1e38, .initial = 1,
     .meaning = "From one value of `iota` to the next."},
    {SC_FIELD(ScOwnBuffer, dtype, SC_KEY_CHOICE),
     SC_CHOICES("auto", "f32", "i32", "u32", "bf16", "f16"),
     .meaning = "The elements' type, to which numbers are converted. `auto` is that of the npy "
                "file, with 64-bit types and booleans made 32 bits wide. NumPy has no bf16, so its "
                "files hold "
                "float32 values, or uint16 bits."},
    {SC_FIELD(ScOwnBuffer, split, SC_KEY_BOOL),
     .meaning =
         "The numbers are all cores' buffers, one after another. Otherwise every core starts "
         "with the same, and `to` and `expect` are about core 0."},
    {SC_FIELD(ScOwnBuffer, to, SC_KEY_PATH), .flags = SC_KEY_OUTPUT, .default_note = "none",
     .meaning = "An npy file for what the buffer holds at the end. Sweeps do not write it."},
    {SC_FIELD(ScOwnBuffer, shape, SC_KEY_INTS), .count_offset = offsetof(ScOwnBuffer, rank),
     .min = 1, .max = 1e15, .default_note = "that of `from`, or flat", .meaning = "Of `to`."},
    {SC_FIELD(ScOwnBuffer, expect, SC_KEY_CUSTOM), .read = read_expect, NUMBERS,
     .meaning = "What `--verify` expects the buffer to start with at the end."},
    {SC_FIELD(ScOwnBuffer, tolerance, SC_KEY_REAL), .min = 0, .max = 1, .initial = 1e-5,
     .meaning =
         "For floats, relative to the expected value or the mean magnitude of them all, "
         "whichever is larger. Without it, bf16 gets 2^-7 and f16 2^-10, which is a unit in their "
         "last place. Integers must be equal."},
    {0},
};
static const ScSection buffer_section = {
    .keys = buffer_keys, .size = sizeof(ScOwnBuffer), .shorthand = "from", .finish = finish_buffer};

static bool finish_program(void *target, const ScNode *map, G_GNUC_UNUSED ScLoader *loader,
                           GError **error)
{
    const ScOwnProgram *program = target;
    if (program->argument_count > SC_TASK_ARGUMENTS)
        return sc_node_fail(sc_node_get(map, "arguments"), error,
                            "a program takes at most %d arguments, in r1 to r15",
                            SC_TASK_ARGUMENTS);
    for (int i = 0; i < program->buffer_count; i++)
        for (int earlier = 0; earlier < i; earlier++)
            if (strcmp(program->buffers[i].name, program->buffers[earlier].name) == 0)
                return sc_node_fail(sc_node_get(map, "buffers"), error,
                                    "buffer '%s' is listed twice", program->buffers[i].name);
    return true;
}

static const ScKey own_program_keys[] = {
    {SC_FIELD(ScOwnProgram, path, SC_KEY_PATH), .flags = SC_KEY_REQUIRED,
     .meaning = "A file of assembly, or of tile code from `scsim asm`. Every core runs it, once a "
                "step."},
    {SC_FIELD(ScOwnProgram, constants, SC_KEY_LIST), .section = &constant_section,
     .count_offset = offsetof(ScOwnProgram, constant_count), .flags = SC_KEY_BY_NAME,
     .max = MAX_CONSTANTS, .meaning = "Constants for the assembler, as in `{COUNT: 4096}`."},
    {SC_FIELD(ScOwnProgram, arguments, SC_KEY_INTS),
     .count_offset = offsetof(ScOwnProgram, argument_count), .default_note = "zeros",
     .meaning = "The sequencer's r1, r2 and so on at each launch."},
    {SC_FIELD(ScOwnProgram, buffers, SC_KEY_LIST), .section = &buffer_section,
     .count_offset = offsetof(ScOwnProgram, buffer_count), .flags = SC_KEY_BY_NAME,
     .max = SC_MAX_BUFFERS,
     .meaning = "Inputs and outputs, by buffer name. Other external buffers start as zeros."},
    {0},
};
const ScSection sc_own_program_section = {.keys = own_program_keys,
                                          .size = sizeof(ScOwnProgram),
                                          .shorthand = "path",
                                          .finish = finish_program};
