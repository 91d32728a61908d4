"""Rules for loads and stores in a subcore's own memory."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from scsim.pallas import arithmetic, layouts
from scsim.pallas.assembly import Assembly, Operand, Unsupported
from scsim.pallas.context import Context, attribute, rule
from scsim.pallas.lanes import mask_registers
from scsim.pallas.references import advanced
from scsim.pallas.values import (
    I32,
    Array,
    Layout,
    Ref,
    Scalar,
    Shape,
    Slots,
    Vector,
    row_layout,
    shape_of,
)


def _start(
    context: Context, ref: Ref, indices: Any, shape: Shape, extent: Shape | None = None
) -> Ref:
    """The view that an access starts at. `extent` is how much of it is sure to be touched."""
    starts = [context[index] for index in indices]
    ones = (1,) * (len(ref.shape) - len(shape))
    context.check_slice(ref, starts, ones + (shape if extent is None else extent))
    return advanced(context, ref, starts)


def bit_offsets(ref: Ref, shape: Shape) -> Slots:
    """Of each element, from the last word boundary at or before the reference's start."""
    offsets = np.full(shape, ref.offset_bits % 32)
    for axis, index in enumerate(np.indices(shape, sparse=True), -len(shape)):
        if ref.packs_rows and axis == -2:
            index, field = np.divmod(index, ref.type.packing)
            offsets += field * ref.type.bits
        offsets += index * (ref.strides[axis] if -axis <= len(ref.strides) else 0)
    return offsets


@dataclasses.dataclass
class _Run:
    """Up to a register's worth of consecutive words, and the bits of each that are accessed."""

    first_word: int
    bits: dict[int, int]  # by lane


def _cover(asm: Assembly, ref: Ref, shape: Shape) -> tuple[list[_Run], Layout]:
    """The runs of words that hold the elements, and the layout that loading those runs gives."""
    offsets = bit_offsets(ref, shape).ravel().tolist()
    bits, packing = ref.type.bits, ref.type.packing
    runs: list[_Run] = []
    slots = [0] * len(offsets)
    for position in sorted(range(len(offsets)), key=offsets.__getitem__):
        word, bit = divmod(offsets[position], 32)
        lane = word - runs[-1].first_word if runs else asm.lanes
        if lane >= asm.lanes or lane > len(runs[-1].bits):
            runs.append(_Run(word, {}))
            lane = 0
        runs[-1].bits[lane] = runs[-1].bits.get(lane, 0) | (2**bits - 1) << bit
        slots[position] = ((len(runs) - 1) * asm.lanes + lane) * packing + bit // bits
    layout = Layout(np.array(slots, np.int64).reshape(shape), packing)
    usual = row_layout(shape, asm.lanes, packing)
    return runs, usual if usual == layout else layout


def _accesses(asm: Assembly, ref: Ref, runs: list[_Run]) -> Iterator[tuple[str, str | None]]:
    """The address and the mask of each run."""
    for run in runs:
        mask = asm.mask("mset", len(run.bits)) if len(run.bits) < asm.lanes else None
        yield ref.address(4 * run.first_word - ref.offset_bits % 32 // 8), mask


def load(asm: Assembly, ref: Ref, shape: Shape) -> Vector:
    runs, layout = _cover(asm, ref, shape)
    words = [asm.load("vld", address, mask=mask) for address, mask in _accesses(asm, ref, runs)]
    return Vector(ref.type, words, layout)


def store(asm: Assembly, ref: Ref, array: Array, add: bool = False) -> None:
    if add and ref.type.bits < 32:
        name = "arith.addf" if ref.type.is_float else "arith.addi"
        array, add = arithmetic.apply(asm, name, load(asm, ref, array.shape), array), False
    runs, layout = _cover(asm, ref, array.shape)
    words = layouts.laid_out(asm, array, layout).registers
    for run, word, (address, mask) in zip(runs, words, _accesses(asm, ref, runs), strict=False):
        if any(bits != 2**32 - 1 for bits in run.bits.values()):  # other elements share the words
            old = asm.load("vld", address, mask=mask)
            changed = asm.vector(
                "vand", asm.vector("vxor", word, old), layouts.constant_lanes(asm, run.bits)
            )
            word = asm.vector("vxor", old, changed)
        asm.emit(_with_add("vst", ref, add), address, word, mask)


def _with_add(mnemonic: str, ref: Ref, add: bool) -> str:
    return mnemonic + ((".fadd" if ref.type.is_float else ".add") if add else "")


def _require_words(ref: Ref) -> None:
    if ref.type.bits != 32:
        raise Unsupported(f"it works on 32-bit elements only, and {ref.buffer.title} has others")


def _require_plain(op: Any) -> None:
    strides = list(op.attributes["strides"]) if "strides" in op.attributes else []
    if getattr(op, "mask", None) is not None or any(stride != 1 for stride in strides):
        raise Unsupported("a SparseCore's plain loads and stores have no mask or stride")


@rule("tpu.load", "tpu.vector_load", "vector.load")
def _load(context: Context, op: Any, ref: Ref, *_: Any) -> Vector:
    _require_plain(op)
    shape = shape_of(op.result.type)
    return load(context.asm, _start(context, ref, op.indices, shape), shape)


@rule("tpu.store", "tpu.vector_store", "vector.store")
def _store(context: Context, op: Any, array: Array, ref: Ref, *_: Any) -> None:
    _require_plain(op)
    start = _start(context, ref, op.indices, array.shape)
    store(context.asm, start, array, attribute(op, "add", False))


def _enabled_runs(context: Context, op: Any, ref: Ref, mask: Array) -> Iterator[tuple[str, str]]:
    """For a compressed access, each register's address and mask. Each row is compressed alone."""
    asm, shape = context.asm, mask.shape
    _require_words(ref)
    start = _start(context, ref, op.indices, shape, (*shape[:-1], 0))
    masks = iter(mask_registers(asm, mask, shape))
    for row_bits in bit_offsets(start, shape)[..., 0].ravel().tolist():
        position = start
        for _ in range(math.ceil(shape[-1] / asm.lanes)):
            enabled = next(masks) or asm.mask("mset", asm.lanes)
            yield position.address(row_bits // 8), enabled
            moved = asm.multiply(asm.scalar("mcount", enabled), 4)
            position = dataclasses.replace(position, offset=asm.add(position.offset, moved))


@rule("tpu.expand_load_vreg", "tpu.vector_expand_load")
def _expand_load(context: Context, op: Any, ref: Ref, *_: Any) -> Vector:
    asm, mask = context.asm, context[op.mask]
    runs = _enabled_runs(context, op, ref, mask)
    words = [asm.load("vexpand", address, mask=enabled) for address, enabled in runs]
    return Vector(ref.type, words, row_layout(mask.shape, asm.lanes))


@rule("tpu.compress_store_vreg", "tpu.vector_compress_store")
def _compress_store(context: Context, op: Any, array: Array, ref: Ref, *_: Any) -> None:
    mnemonic = _with_add("vcompress", ref, attribute(op, "add", False))
    runs = _enabled_runs(context, op, ref, context[op.mask])
    for word, (address, enabled) in zip(layouts.in_rows(context.asm, array), runs, strict=True):
        context.asm.emit(mnemonic, address, word, enabled)


def _word_numbers(
    context: Context, ref: Ref, op: Any, shape: Shape
) -> Iterator[tuple[str, str | None]]:
    """For an indexed access, each register's indices into the reference's words, and its mask."""
    asm = context.asm
    _require_words(ref)
    masks = mask_registers(asm, context[op.mask], shape)
    total = None
    for axis, (index, stride) in enumerate(zip(op.indices, ref.strides, strict=True)):
        index = arithmetic.retyped(asm, context[index], I32)
        greatest = asm.add(ref.shape[axis], -1)
        for register, mask in zip(layouts.in_rows(asm, index), masks, strict=True):
            context.check_lanes(
                register, greatest, mask, f"an index on axis {axis} of {ref.buffer.title}"
            )
        if stride > 32:
            words = stride // 32
            is_power = words & (words - 1) == 0
            factor = arithmetic.like(index, words.bit_length() - 1 if is_power else words)
            index = arithmetic.apply(asm, "arith.shli" if is_power else "arith.muli", index, factor)
        total = index if total is None else arithmetic.apply(asm, "arith.addi", total, index)
    if total is None:
        raise Unsupported("the reference has no axis to index")
    return zip(layouts.in_rows(asm, total), masks, strict=True)


@rule("tpu.vector_load_idx")
def _indexed_load(context: Context, op: Any, ref: Ref, *_: Any) -> Vector:
    asm, shape = context.asm, shape_of(op.results[0].type)
    numbers = _word_numbers(context, ref, op, shape)
    words = [asm.load("vldx", ref.address(), index, mask=mask) for index, mask in numbers]
    return Vector(ref.type, words, row_layout(shape, asm.lanes))


@rule("tpu.vector_store_idx")
def _indexed_store(context: Context, op: Any, array: Array, ref: Ref, *_: Any) -> None:
    mnemonic = _with_add("vstx", ref, attribute(op, "add", False))
    numbers = _word_numbers(context, ref, op, array.shape)
    for word, (index, mask) in zip(layouts.in_rows(context.asm, array), numbers, strict=True):
        context.asm.emit(mnemonic, ref.address(), index, word, mask)


def _scalar_address(context: Context, ref: Ref, indices: Sequence[Scalar]) -> str:
    _require_words(ref)
    context.check_slice(ref, indices, [1] * len(indices))
    return advanced(context, ref, indices).address()


@rule("memref.load")
def _scalar_load(context: Context, op: Any, ref: Ref, *indices: Scalar) -> Scalar:
    return Scalar(ref.type, context.asm.scalar("ld", _scalar_address(context, ref, indices)))


@rule("memref.store")
def _scalar_store(context: Context, op: Any, value: Scalar, ref: Ref, *indices: Scalar) -> None:
    context.asm.emit("st", _scalar_address(context, ref, indices), value.operand)


@rule("tpu.fetch_and_add_sync")
def _fetch_and_add(context: Context, op: Any, ref: Ref, *rest: Scalar) -> Scalar:
    *indices, amount, subcore = rest
    operands: list[Operand] = [
        _scalar_address(context, ref, indices),
        amount.operand,
        subcore.operand,
    ]
    return Scalar(ref.type, context.asm.scalar("fetchadd", *operands))
