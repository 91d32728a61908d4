"""Moves a vector's elements between registers, lanes and the fields of a packed word."""

from collections.abc import Sequence

import numpy as np

from scsim.pallas.assembly import Assembly, Operand
from scsim.pallas.values import I1, I32, Array, Layout, Slots, Splat, Type, Vector, row_layout


def lane_mask(asm: Assembly, lanes: Sequence[int]) -> str:
    if sorted(lanes) == list(range(len(lanes))):
        return asm.mask("mset", len(lanes))
    bit_of_lane = asm.vector("vshl", asm.vector("vmov", 1), asm.vector("viota", 0))
    return asm.mask("vne", asm.vector("vand", bit_of_lane, sum(1 << lane for lane in lanes)), 0)


def constant_lanes(asm: Assembly, values: dict[int, int]) -> Operand:
    """A vector operand that holds these values, by lane. Other lanes may hold anything."""
    distinct = sorted(set(values.values()))
    if len(distinct) == 1:
        return distinct[0]
    if len(offsets := {value - lane for lane, value in values.items()}) == 1:
        return asm.vector("viota", offsets.pop())
    if 0 <= distinct[0] <= distinct[-1] < 16 and asm.lanes <= 16:  # 4 bits a lane, in two words
        high, low = divmod(sum(value << 4 * lane for lane, value in values.items()), 1 << 32)
        words = asm.vector("vsel", asm.mask("mset", 8), asm.vector("vmov", low), high)
        shifts = asm.vector("vshl", asm.vector("viota", 0), 2)
        return asm.vector("vand", asm.vector("vshr", words, shifts), 15)
    result: Operand = distinct[0]
    for wanted in distinct[1:]:
        where = lane_mask(asm, [lane for lane, value in values.items() if value == wanted])
        result = asm.vector("vsel", where, asm.vector("vmov", wanted), result)
    return result


def by_register(asm: Assembly, layout: Layout, values: Slots) -> list[dict[int, int]]:
    """For each register of an unpacked layout, the values of its elements by lane."""
    registers: list[dict[int, int]] = [{} for _ in range(register_count(asm, layout))]
    for slot, value in zip(layout.slots.ravel().tolist(), values.ravel().tolist(), strict=True):
        registers[slot // asm.lanes][slot % asm.lanes] = value
    return registers


def register_count(asm: Assembly, layout: Layout) -> int:
    return int(layout.slots.max(initial=-1)) // (asm.lanes * layout.packing) + 1


def constant_vector(asm: Assembly, element: Type, values: Slots) -> Vector:
    layout = row_layout(values.shape, asm.lanes)
    registers = [asm.in_vector(constant_lanes(asm, v)) for v in by_register(asm, layout, values)]
    return Vector(element, registers, layout)


def _move_lanes(asm: Assembly, registers: list[str], source: Slots, target: Slots) -> list[str]:
    moved = []
    for wanted in by_register(asm, Layout(target), source):
        parts: dict[int, dict[int, int]] = {}
        for lane, slot in wanted.items():
            parts.setdefault(slot // asm.lanes, {})[lane] = slot % asm.lanes
        result = None
        for number, lanes in parts.items():
            part = registers[number]
            if any(to != origin for to, origin in lanes.items()):
                part = asm.vector("vperm", part, constant_lanes(asm, lanes))
            if result is not None:
                part = asm.vector("vsel", lane_mask(asm, list(lanes)), part, result)
            result = part
        moved.append(result or registers[0])
    return moved


def unpacked_layout(asm: Assembly, layout: Layout) -> Layout:
    """Field k of packed register r goes to register r * packing + k, in the same lane."""
    word, field = np.divmod(layout.slots, layout.packing)
    register, lane = np.divmod(word, asm.lanes)
    return Layout((register * layout.packing + field) * asm.lanes + lane)


def _format(element: Type) -> str:
    return element.name if element.is_float else f"i{element.bits}"


def unpack_field(asm: Assembly, element: Type, register: str, field: int) -> str:
    return asm.vector(f"vunpack.{_format(element)}", register, field)


def pack_fields(asm: Assembly, element: Type, fields: Sequence[str]) -> str:
    if element.bits == 16:
        return asm.vector(f"vpack.{_format(element)}", *fields)
    wider = Type(f"i{2 * element.bits}", 2 * element.bits)
    halves = (pack_fields(asm, wider, fields[first::2]) for first in (0, 1))
    return asm.vector(f"vpack.i{element.bits}", *halves)


def narrowed(asm: Assembly, element: Type, registers: list[str], layout: Layout) -> Vector:
    """32-bit results, rounded or cut to a type that may be narrower."""
    if element.packing == 1:
        return Vector(element, registers, layout)
    words = [pack_fields(asm, element, [r, r]) if element.is_float else r for r in registers]
    return Vector(element, [unpack_field(asm, element, w, 0) for w in words], layout, registers)


def unpacked(asm: Assembly, array: Array) -> Vector:
    """With each element in a lane of its own."""
    if isinstance(array, Splat):
        return laid_out(asm, array, row_layout(array.shape, asm.lanes))
    if array.layout.packing == 1:
        return array
    fields = range(array.layout.packing)
    registers = [unpack_field(asm, array.type, r, k) for r in array.registers for k in fields]
    return Vector(array.type, registers, unpacked_layout(asm, array.layout))


def _splat_register(asm: Assembly, splat: Splat, packing: int) -> str:
    if splat.type.is_mask:
        return asm.mask("mset", asm.multiply(splat.scalar.operand, asm.lanes))
    register = asm.vector("vmov", splat.scalar.operand)
    return register if packing == 1 else pack_fields(asm, splat.type, [register] * packing)


def as_integers(asm: Assembly, mask: Vector, true: int = 1) -> Vector:
    ones = asm.vector("vmov", true)
    return Vector(I32, [asm.vector("vsel", m, ones, 0) for m in mask.registers], mask.layout)


def as_mask(asm: Assembly, vector: Vector) -> Vector:
    return Vector(I1, [asm.mask("vne", r, 0) for r in vector.registers], vector.layout)


def _keeps_words_whole(source: Layout, target: Layout) -> bool:
    if source.packing != target.packing or np.any((source.slots - target.slots) % target.packing):
        return False
    words = [(layout.slots.ravel() // target.packing).tolist() for layout in (target, source)]
    return len(set(zip(*words, strict=True))) == len(set(words[0]))


def laid_out(asm: Assembly, array: Array, layout: Layout) -> Vector:
    """The same values, in the given layout."""
    if isinstance(array, Splat):
        register = _splat_register(asm, array, layout.packing)
        return Vector(array.type, [register] * register_count(asm, layout), layout)
    if array.layout == layout:
        return array
    if array.type.is_mask:
        return as_mask(asm, laid_out(asm, as_integers(asm, array), layout))
    packing = layout.packing
    if _keeps_words_whole(array.layout, layout):
        source, target = array.layout.slots // packing, layout.slots // packing
        return Vector(array.type, _move_lanes(asm, array.registers, source, target), layout)
    wide = unpacked(asm, array)
    registers = (wide.unrounded if packing > 1 else None) or wide.registers
    fields = _move_lanes(asm, registers, wide.layout.slots, unpacked_layout(asm, layout).slots)
    if packing == 1:
        return Vector(array.type, fields, layout)
    fields += fields[:1] * (-len(fields) % packing)
    groups = (fields[first : first + packing] for first in range(0, len(fields), packing))
    return Vector(array.type, [pack_fields(asm, array.type, group) for group in groups], layout)


def in_rows(asm: Assembly, array: Array) -> list[str]:
    """Its registers, unpacked, with each row starting in a register of its own."""
    return laid_out(asm, array, row_layout(array.shape, asm.lanes)).registers[
        : register_count(asm, row_layout(array.shape, asm.lanes))
    ]


def common_layout(asm: Assembly, arrays: Sequence[Array], packed: bool = False) -> Layout:
    """A layout for an element-wise operation, in which as little as possible has to move."""
    layouts = [array.layout for array in arrays if isinstance(array, Vector)]
    usable = [layout for layout in layouts if not layout.has_repeats]
    if layouts and all(layout == layouts[0] for layout in layouts):
        usable = layouts
    layout = usable[0] if usable else row_layout(arrays[0].shape, asm.lanes)
    return layout if packed or layout.packing == 1 else unpacked_layout(asm, layout)


def used_registers(asm: Assembly, layout: Layout) -> set[int]:
    return set((layout.slots // (asm.lanes * layout.packing)).ravel().tolist())
