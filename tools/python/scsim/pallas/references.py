"""Rules that make references: allocations, and slices and other views of them."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from scsim.pallas.assembly import Operand, Unsupported
from scsim.pallas.buffers import NeedsPackedRows
from scsim.pallas.context import Context, rule
from scsim.pallas.values import I1, I32, Ref, Scalar, shape_of, type_of


@rule("memref.alloca", "tpu.sem_alloc")
def _allocate(context: Context, op: Any) -> Ref:
    ref = context.buffers.allocate(op.result, "", context.asm.source, context.asm.on_sequencer)
    if ref.buffer.space == "hbm":
        raise Unsupported("a kernel cannot allocate HBM; make the buffer an output")
    return ref


@rule("tpu.sem_barrier")
def _barrier_semaphore(context: Context, op: Any) -> Ref:
    return context.buffers.barrier_semaphore(context.asm.source, context.asm.on_sequencer)


def advanced(context: Context, ref: Ref, starts: Sequence[Scalar]) -> Ref:
    """The view that starts at these indices. Its shape is left as it was."""
    asm, offset, bits = context.asm, ref.offset, ref.offset_bits
    for axis, (start, stride) in enumerate(zip(starts, ref.strides, strict=True)):
        index = start.index
        is_packed = ref.packs_rows and axis == len(starts) - 2
        group = ref.type.packing if is_packed else 8 // math.gcd(stride, 8)
        if isinstance(index, int) and not is_packed:
            bits += index * stride
            continue
        if group > 1:
            what = f"an index into {ref.buffer.title}, modulo the {group} values packed together,"
            context.check_range(asm.scalar("and", index, group - 1), 0, what, always=True)
            index = asm.scalar("shr", index, group.bit_length() - 1)
        offset = asm.add(offset, asm.multiply(index, stride * (1 if is_packed else group) // 8))
    return dataclasses.replace(ref, offset=offset, offset_bits=bits)


@rule("tpu.memref_slice")
def _slice(context: Context, op: Any, ref: Ref, *rest: Scalar) -> Ref:
    starts, dynamic = rest[: len(ref.shape)], iter(rest[len(ref.shape) :])
    sizes = tuple(size if size >= 0 else next(dynamic).index for size in shape_of(op.result.type))
    context.check_slice(ref, starts, sizes)
    return dataclasses.replace(advanced(context, ref, starts), shape=sizes)


@rule("tpu.memref_squeeze")
def _squeeze(context: Context, op: Any, ref: Ref) -> Ref:
    wanted = list(shape_of(op.result.type))
    kept: list[int] = []
    for axis in reversed(range(len(ref.shape))):
        if wanted and (ref.shape[axis] != 1 or wanted[-1] == 1):
            kept.insert(0, axis)
            wanted.pop()
    if ref.packs_rows and kept[-2:] != [len(ref.shape) - 2, len(ref.shape) - 1]:
        raise Unsupported(f"a single row of {ref.buffer.title} shares its words with other rows")
    shape, strides = tuple(ref.shape[a] for a in kept), tuple(ref.strides[a] for a in kept)
    return dataclasses.replace(ref, shape=shape, strides=strides)


def as_words(ref: Ref) -> Ref:
    """A reference with packed rows, as the 32-bit words that hold them."""
    if not ref.packs_rows:
        return ref
    *major, rows, columns = ref.shape
    is_whole = rows == ref.buffer.shape[-2] and ref.type == ref.buffer.type
    if not isinstance(rows, int) or (rows % ref.type.packing and not is_whole):
        raise Unsupported(
            f"a slice of {ref.buffer.title} must have a multiple of {ref.type.packing} rows"
        )
    return dataclasses.replace(
        ref, type=I32, packs_rows=False, shape=(*major, math.ceil(rows / ref.type.packing), columns)
    )


@rule("tpu.memref_bitcast")
def _bitcast(context: Context, op: Any, ref: Ref) -> Ref:
    element = type_of(op.result.type)
    if element.bits == ref.type.bits:
        return dataclasses.replace(ref, type=element)
    if ref.type.bits < 32 and not ref.packs_rows:
        raise NeedsPackedRows(ref.buffer)
    *major, rows, columns = as_words(ref).shape
    shape = (*major, context.asm.multiply(rows, element.packing), columns)
    return dataclasses.replace(ref, type=element, shape=shape, packs_rows=element.bits < 32)


def merged_axes(sizes: Sequence[Operand], *strides: Sequence[int]) -> list[list[int]]:
    """Groups the axes longer than 1 into runs that every list of strides steps through evenly."""
    groups: list[list[int]] = []
    for axis in (axis for axis, size in enumerate(sizes) if size != 1):
        size = sizes[axis]
        if (
            groups
            and isinstance(size, int)
            and all(s[groups[-1][-1]] == s[axis] * size for s in strides)
        ):
            groups[-1].append(axis)
        else:
            groups.append([axis])
    return groups


@rule("tpu.memref_reshape")
def _reshape(context: Context, op: Any, ref: Ref) -> Ref:
    shape = shape_of(op.result.type)
    if ref.packs_rows and (len(shape) < 2 or shape[-1] != ref.shape[-1]):
        raise Unsupported(f"the rows of {ref.buffer.title} are packed, so their length must stay")
    words = as_words(ref)
    sizes = list(as_words(dataclasses.replace(ref, shape=shape)).static_shape)
    strides: list[int] = []
    stride = words.type.bits
    for group in reversed(merged_axes(words.shape, words.strides)):
        left, stride = (
            math.prod(words.static_shape[axis] for axis in group),
            words.strides[group[-1]],
        )
        while left > 1:
            if left % sizes[-1]:
                raise Unsupported(
                    f"this slice of {ref.buffer.title} has gaps, which the new shape would span"
                )
            strides.insert(0, stride)
            left, stride = left // sizes[-1], stride * sizes.pop()
    return dataclasses.replace(ref, shape=shape, strides=(*[stride] * len(sizes), *strides))


@rule("memref.memory_space_cast", "memref.cast")
def _unchanged(context: Context, op: Any, ref: Ref) -> Ref:
    return ref


@rule("tpu.memref_memory_space_is")
def _memory_space_is(context: Context, op: Any, ref: Ref) -> Scalar:
    return Scalar(I1, int(f"<{ref.buffer.space}>" in str(op.attributes["memory_space"])))
