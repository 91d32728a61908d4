"""Rules for operations whose elements meet or move: shapes, bit casts, packing, scans and sorts."""

import math
from typing import Any

import numpy as np

from scsim.pallas import arithmetic, layouts
from scsim.pallas.assembly import Assembly, Operand, Unsupported
from scsim.pallas.context import Context, attribute, enumerator, rule
from scsim.pallas.values import (
    F32,
    I1,
    I32,
    Array,
    Layout,
    Scalar,
    Shape,
    Slots,
    Splat,
    Type,
    Vector,
    row_layout,
    shape_of,
    type_of,
)

# By kind of reduction: the scan's instruction, and the operation that joins two of its results.
_SCANS = {
    "sum": ("vscan.add", "vadd"),
    "maxui": ("vscan.maxu", "vmaxu"),
    "minui": ("vscan.minu", "vminu"),
    "maxsi": ("vscan.max", "vmax"),
    "minsi": ("vscan.min", "vmin"),
    "sumf": ("vscan.fadd", "vfadd"),
    "maxf": ("vscan.fmax", "vfmaximum"),
    "minf": ("vscan.fmin", "vfminimum"),
}


def _integers(op: Any, name: str) -> list[int]:
    return [getattr(item, "value", item) for item in op.attributes[name]]


def _in_rows(asm: Assembly, element: Type, registers: list[str], shape: Shape) -> Vector:
    return Vector(element, registers, row_layout(shape, asm.lanes))


@rule("vector.shape_cast", "tpu.reshape")
def _reshape(context: Context, op: Any, array: Array) -> Array:
    shape = shape_of(op.result.type)
    if isinstance(array, Splat):
        return Splat(array.scalar, shape)
    return array.rearranged(array.layout.slots.reshape(shape))


@rule("vector.broadcast")
def _broadcast(context: Context, op: Any, value: Scalar | Array) -> Array:
    shape = shape_of(op.result.type)
    if isinstance(value, Vector):
        return value.rearranged(np.broadcast_to(value.layout.slots, shape))
    return Splat(value.scalar if isinstance(value, Splat) else value, shape)


@rule("tpu.transpose", "vector.transpose")
def _transpose(context: Context, op: Any, array: Array) -> Array:
    if isinstance(array, Splat):
        return Splat(array.scalar, shape_of(op.result.type))
    return array.rearranged(array.layout.slots.transpose(_integers(op, "permutation")))


@rule("vector.extract_strided_slice")
def _slice(context: Context, op: Any, array: Array) -> Array:
    if isinstance(array, Splat):
        return Splat(array.scalar, shape_of(op.result.type))
    parts = zip(*(_integers(op, name) for name in ("offsets", "sizes", "strides")), strict=True)
    index = tuple(slice(start, start + size * step, step) for start, size, step in parts)
    return array.rearranged(array.layout.slots[index])


@rule("vector.extract")
def _extract(context: Context, op: Any, array: Array, *dynamic: Scalar) -> Scalar | Array:
    asm, shape = context.asm, shape_of(op.result.type)
    if isinstance(array, Splat):
        return Splat(array.scalar, shape) if shape else array.scalar
    if dynamic:
        raise Unsupported("an element's position must be a constant; use plsc.load_gather")
    slots = array.layout.slots[tuple(_integers(op, "static_position"))]
    if shape:
        return array.rearranged(slots)
    word, field = divmod(int(slots), array.layout.packing)
    register = array.registers[word // asm.lanes]
    if array.type.is_mask:
        register = asm.vector("vsel", register, asm.vector("vmov", 1), 0)
    elif array.layout.packing > 1:
        register = layouts.unpack_field(asm, array.type, register, field)
    return Scalar(array.type, asm.scalar("vget", register, word % asm.lanes))


def _side_by_side(asm: Assembly, arrays: list[Array]) -> tuple[list[str], list[Slots], int]:
    """The registers of all of the arrays in one list, each array's slots in it, and the packing."""
    packings = {array.layout.packing if isinstance(array, Vector) else 1 for array in arrays}
    packing = packings.pop() if len(packings) == 1 else 1
    registers: list[str] = []
    slots = []
    for array in arrays:
        is_ready = isinstance(array, Vector) and array.layout.packing == packing
        vector = array if is_ready and isinstance(array, Vector) else layouts.unpacked(asm, array)
        slots.append(vector.layout.slots + len(registers) * asm.lanes * packing)
        registers += vector.registers
    return registers, slots, packing


@rule("tpu.concatenate")
def _concatenate(context: Context, op: Any, *arrays: Array) -> Vector:
    registers, slots, packing = _side_by_side(context.asm, list(arrays))
    joined = np.concatenate(slots, attribute(op, "dimension"))
    return Vector(arrays[0].type, registers, Layout(joined, packing))


@rule("tpu.iota")
def _iota(context: Context, op: Any) -> Any:
    shape, axes = shape_of(op.result.type), _integers(op, "dimensions")
    indices = np.indices(shape)
    values = np.ravel_multi_index([indices[a] for a in axes], [shape[a] for a in axes])
    iota = layouts.constant_vector(context.asm, I32, np.asarray(values))
    return arithmetic.narrowed(context.asm, iota, type_of(op.result.type))


def _fields_of(words: Slots, packing: int, axis: int) -> Layout:
    """The layout in which each word's fields follow each other along an axis."""
    fields = np.moveaxis(words, axis, -1)[..., None] * packing + np.arange(packing)
    return Layout(np.moveaxis(fields.reshape(*fields.shape[:-2], -1), -1, axis), packing)


def _as_words(asm: Assembly, array: Array, axis: int) -> Vector:
    """Neighbours along an axis become the fields of a 32-bit word, the first in its low bits."""
    packing = array.type.packing
    if packing == 1:
        return arithmetic.retyped(asm, layouts.unpacked(asm, array), I32)  # type: ignore[no-any-return]
    if array.shape[axis] % packing:
        raise Unsupported(f"{array.shape[axis]} {array.type.name} values do not fill whole words")
    shape = list(array.shape)
    shape[axis] //= packing
    words = row_layout(tuple(shape), asm.lanes).slots
    if isinstance(array, Vector) and array.layout.packing > 1:
        present = np.take(array.layout.slots, range(0, array.shape[axis], packing), axis) // packing
        words = present if _fields_of(present, packing, axis) == array.layout else words
    registers = layouts.laid_out(asm, array, _fields_of(words, packing, axis)).registers
    return Vector(I32, registers, Layout(words))


def _bitcast(asm: Assembly, array: Array, element: Type, axis: int) -> Array:
    if array.type.bits != element.bits:
        words = _as_words(asm, array, axis)
        return Vector(
            element, words.registers, _fields_of(words.layout.slots, element.packing, axis)
        )
    if element.bits == 32 or not (array.type.is_float or element.is_float):
        if isinstance(array, Splat):
            return Splat(_bitcast_scalar(asm, array.scalar, element), array.shape)
        return Vector(element, array.registers, array.layout)
    if not isinstance(array, Vector) or array.layout.packing == 1:
        array = layouts.laid_out(asm, array, row_layout(array.shape, asm.lanes, element.packing))
    return Vector(element, array.registers, array.layout)


def _bitcast_scalar(asm: Assembly, scalar: Scalar, element: Type) -> Scalar:
    if element.bits == 32 or not (scalar.type.is_float or element.is_float):
        return Scalar(element, asm.scalar("sext", scalar.operand, element.bits))
    vector = layouts.unpacked(asm, _bitcast(asm, Splat(scalar, (1,)), element, -1))
    return Scalar(element, asm.scalar("vget", vector.registers[0], 0))


@rule("arith.bitcast", "vector.bitcast", "tpu.bitcast")
def _bitcast_rule(context: Context, op: Any, value: Scalar | Array) -> Scalar | Array:
    element = type_of(op.result.type)
    if isinstance(value, Scalar):
        return _bitcast_scalar(context.asm, value, element)
    along_rows = op.operation.name == "tpu.bitcast" and len(value.shape) > 1
    return _bitcast(context.asm, value, element, -2 if along_rows else -1)


def _widened(asm: Assembly, array: Array, element: Type, is_unsigned: bool) -> Any:
    if array.type.is_float != element.is_float:
        raise Unsupported(f"{array.type.name} values cannot be unpacked as {element.name}")
    wide = arithmetic.retyped(asm, array, element)
    if not is_unsigned or element.is_float:
        return wide
    return arithmetic.apply(asm, "arith.andi", wide, arithmetic.like(wide, 2**array.type.bits - 1))


def _cut(asm: Assembly, array: Array, element: Type) -> Any:
    if array.type.is_float != element.is_float:
        raise Unsupported(f"{array.type.name} values cannot be packed as {element.name}")
    wide = arithmetic.retyped(asm, layouts.unpacked(asm, array), F32 if element.is_float else I32)
    return arithmetic.narrowed(asm, wide, element)


def _pack_together(asm: Assembly, arrays: list[Array], element: Type, axis: int) -> Vector:
    """The arrays' elements, narrowed, and stacked along a new axis."""
    registers, slots, _ = _side_by_side(asm, [layouts.unpacked(asm, array) for array in arrays])
    return _cut(asm, Vector(arrays[0].type, registers, Layout(np.stack(slots, axis))), element)  # type: ignore[no-any-return]


@rule("tpu.pack_subelements")
def _pack(context: Context, op: Any, *arrays: Array) -> Vector:
    element, shape = type_of(op.result.type), shape_of(op.result.type)
    if _integers(op, "positions") != list(range(math.prod(shape) // math.prod(arrays[0].shape))):
        raise Unsupported("every position must be given, in order")
    axis = -1 if enumerator(op, "pack_format") == "interleaved" else 0
    joined = _pack_together(context.asm, list(arrays), element, axis)
    flat = joined.rearranged(joined.layout.slots.reshape(shape))
    return layouts.laid_out(
        context.asm, flat, row_layout(shape, context.asm.lanes, element.packing)
    )


@rule("tpu.unpack_subelements")
def _unpack(context: Context, op: Any, array: Array) -> Any:
    element, shape = type_of(op.result.type), shape_of(op.result.type)
    vector, index = layouts.unpacked(context.asm, array), attribute(op, "index")
    if enumerator(op, "pack_format") == "interleaved":
        slots = vector.layout.slots.reshape(*shape, -1)[..., index]
    else:
        slots = vector.layout.slots.reshape(-1, *shape)[index]
    is_unsigned = attribute(op, "unsigned_integers", False)
    return _widened(context.asm, vector.rearranged(slots), element, is_unsigned)


@rule("tpu.pack_elementwise")
def _pack_elementwise(context: Context, op: Any, *arrays: Array) -> Array:
    if arrays[0].type.bits != 32:
        raise Unsupported("only 32-bit values can be packed element by element")
    joined = _pack_together(context.asm, list(arrays), type_of(attribute(op, "target_type")), -1)
    words = _as_words(context.asm, joined, -1)
    return words.rearranged(words.layout.slots[..., 0])


@rule("tpu.unpack_elementwise")
def _unpack_elementwise(context: Context, op: Any, array: Array) -> Any:
    narrow, element = type_of(attribute(op, "source_type")), type_of(op.result.type)
    if array.type.bits != 32:
        raise Unsupported("only 32-bit values can be unpacked element by element")
    words = layouts.unpacked(context.asm, array)
    slots = words.layout.slots * narrow.packing + attribute(op, "index")
    fields = Vector(narrow, words.registers, Layout(slots, narrow.packing))
    return _widened(context.asm, fields, element, is_unsigned=False)


def mask_registers(asm: Assembly, mask: Array | None, shape: Shape) -> list[str | None]:
    """For each register of an array in rows, the lanes to work on; None if that is all of them."""
    layout = row_layout(shape, asm.lanes)
    is_all = mask is None or mask == Splat(Scalar(I1, 1), shape)
    given = [] if mask is None or is_all else layouts.in_rows(asm, mask)
    masks: list[str | None] = []
    for number, lanes in enumerate(layouts.by_register(asm, layout, layout.slots)):
        present = asm.mask("mset", len(lanes)) if len(lanes) < asm.lanes else None
        if given and present:
            present = asm.mask("mand", given[number], present)
        masks.append(present or (given[number] if given else None))
    return masks


def _require_one_register_a_row(asm: Assembly, array: Array) -> None:
    if array.shape[-1] > asm.lanes or array.type.packing > 1:
        raise Unsupported(
            f"it works on rows of at most {asm.lanes} 32-bit values, and these are "
            f"{array.shape[-1]} of {array.type.name}"
        )


@rule("tpu.scan")
def _scan(context: Context, op: Any, array: Array, mask: Array | None = None) -> Any:
    asm, kind, element = context.asm, enumerator(op, "kind"), type_of(op.result.type)
    if attribute(op, "dimension", -1) % len(array.shape) != len(array.shape) - 1:
        raise Unsupported("it scans the last axis only")
    if array.type.is_mask:
        array = layouts.as_integers(asm, layouts.unpacked(asm, array))
    scan, join = _SCANS["sumf" if kind == "sum" and element.is_float else kind]
    per_row = math.ceil(array.shape[-1] / asm.lanes)
    results: list[str] = []
    masks, registers = mask_registers(asm, mask, array.shape), layouts.in_rows(asm, array)
    for number, (register, enabled) in enumerate(zip(registers, masks, strict=True)):
        result = asm.vector(scan, register, enabled)
        if number % per_row:
            result = asm.vector(join, result, asm.scalar("vget", results[-1], asm.lanes - 1))
        elif kind != "sum" and enabled is not None and per_row == 1:
            # A TPU passes the lanes before the first enabled one through.
            before = asm.mask("mset", asm.scalar("mfirst", enabled))
            result = asm.vector("vsel", before, register, result)
        results.append(result)
    return layouts.narrowed(asm, element, results, row_layout(array.shape, asm.lanes))


@rule("tpu.scan_count")
def _scan_count(context: Context, op: Any, mask: Array, array: Array) -> list[Vector]:
    asm, shape = context.asm, array.shape
    _require_one_register_a_row(asm, array)
    counts, lasts = [], []
    for register, enabled in zip(
        layouts.in_rows(asm, array), mask_registers(asm, mask, shape), strict=True
    ):
        lasts.append(asm.register("mask"))
        counts.append(asm.vector("vdupcount", lasts[-1], register, enabled))
    return [_in_rows(asm, I1, lasts, shape), _in_rows(asm, I32, counts, shape)]


@rule("tpu.sort")
def _sort(
    context: Context, op: Any, keys: Array, values: Array, mask: Array | None = None
) -> list[Vector]:
    asm, shape = context.asm, keys.shape
    _require_one_register_a_row(asm, keys)
    mnemonic = "vsort.f" if keys.type.is_float else "vsort.u"
    mnemonic += ".down" if attribute(op, "descending", False) else ""
    valid, sorted_keys, payloads = [], [], []
    rows = (
        layouts.in_rows(asm, keys),
        layouts.in_rows(asm, values),
        mask_registers(asm, mask, shape),
    )
    for key, value, enabled in zip(*rows, strict=True):
        payloads.append(asm.register("vector"))
        sorted_keys.append(asm.vector(mnemonic, payloads[-1], key, value, enabled))
        valid.append(asm.mask("mset", asm.scalar("mcount", enabled) if enabled else asm.lanes))
    results = (I1, valid), (keys.type, sorted_keys), (values.type, payloads)
    return [_in_rows(asm, element, registers, shape) for element, registers in results]


@rule("tpu.all_reduce")
def _all_reduce(context: Context, op: Any, mask: Array) -> Splat:
    asm, shape, kind = context.asm, shape_of(op.result.type), enumerator(op, "kind")
    if len(shape) != 1 or shape != mask.shape or kind not in ("sum", "find_first_set"):
        raise Unsupported("it counts a whole one-dimensional mask, or finds its first set lane")
    masks = [m or asm.mask("mset", asm.lanes) for m in mask_registers(asm, mask, shape)]
    total: Operand = 0
    for enabled in reversed(masks):
        if kind == "sum":
            total = asm.add(total, asm.scalar("mcount", enabled))
        elif total == 0:
            total = asm.scalar("mfirst", enabled)
        else:
            first = asm.scalar("mfirst", enabled)
            total = asm.scalar(
                "sel", asm.scalar("slt", first, asm.lanes), first, asm.add(total, asm.lanes)
            )
    if kind != "sum" and shape[0] % asm.lanes:
        total = asm.scalar("min", total, shape[0])
    return Splat(Scalar(I32, total), shape)


@rule("tpu.dynamic_gather")
def _dynamic_gather(context: Context, op: Any, array: Array, indices: Array) -> Array:
    asm, axes, shape = context.asm, _integers(op, "dimensions"), indices.shape
    if isinstance(array, Splat):
        return Splat(array.scalar, shape)
    if array.type.is_mask:
        gathered = _dynamic_gather(context, op, layouts.as_integers(asm, array), indices)
        return layouts.as_mask(asm, gathered)  # type: ignore[arg-type]
    indices = arithmetic.retyped(asm, indices, I32)
    if axes == [len(shape) - 1] and array.shape == shape and shape[-1] == asm.lanes:
        pairs = zip(layouts.in_rows(asm, array), layouts.in_rows(asm, indices), strict=True)
        return _in_rows(asm, array.type, [asm.vector("vperm", *pair) for pair in pairs], shape)

    # Across registers it takes a trip through memory, with the gathered axes put last.
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    length = math.prod(array.shape[axis] for axis in axes)
    rows = array.rearranged(array.layout.slots.transpose(kept + axes).reshape(-1, length))
    kept_shape = [1 if axis in axes else array.shape[axis] for axis in range(len(shape))]
    starts = row_layout(rows.shape, asm.lanes).slots[:, 0].reshape(kept_shape)
    wrapped = arithmetic.apply(asm, "arith.remui", indices, arithmetic.like(indices, length))
    first = layouts.constant_vector(asm, I32, np.broadcast_to(starts, shape))
    positions = layouts.in_rows(asm, arithmetic.apply(asm, "arith.addi", wrapped, first))
    stored = layouts.in_rows(asm, rows)
    with context.buffers.scope():
        memory = context.buffers.temporary(len(stored) * asm.lanes, asm.source, False)
    for number, register in enumerate(stored):
        asm.emit("vst", memory.address(4 * asm.lanes * number), register)
    masks = mask_registers(asm, None, shape)
    loaded = [
        asm.load("vldx", memory.address(), p, mask=m) for p, m in zip(positions, masks, strict=True)
    ]
    return _in_rows(asm, array.type, loaded, shape)
