"""Rules for copies, semaphores and barriers.

As on a TPU, a copy adds its size to its semaphore, and a wait takes the size that it is told.
"""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from scsim.pallas import layouts
from scsim.pallas.assembly import Assembly, Operand, Unsupported
from scsim.pallas.buffers import NeedsPackedRows
from scsim.pallas.context import Context, attribute, rule
from scsim.pallas.references import as_words, merged_axes
from scsim.pallas.values import I32, Ref, Scalar

_NONE = -1  # as a semaphore
_SEQUENCER = -1  # as a tile


class _Axis(NamedTuple):
    rows: Operand
    to_stride: int  # in bytes
    from_stride: int


class _Remote(NamedTuple):
    core: Operand
    tile: Operand
    semaphore: Operand


def _number(asm: Assembly, semaphore: Ref | None) -> Operand:
    return _NONE if semaphore is None else asm.add(semaphore.offset, semaphore.offset_bits // 8)


def _bytes(asm: Assembly, elements: Operand, bits: int) -> Operand:
    if bits >= 8:
        return asm.multiply(elements, bits // 8)
    if not isinstance(elements, int) or elements * bits % 8:
        raise Unsupported("a copy of 4-bit values must move whole bytes")
    return elements * bits // 8


def _size(asm: Assembly, ref: Ref) -> Operand:
    words = as_words(ref)
    return _bytes(asm, functools.reduce(asm.multiply, (1, *words.shape)), words.type.bits)


def _runs(asm: Assembly, to: Ref, source: Ref) -> tuple[Operand, list[_Axis]]:
    """The bytes that lie side by side at both ends, and the axes that repeat them."""
    if to.packs_rows != source.packs_rows:
        raise NeedsPackedRows(source.buffer if to.packs_rows else to.buffer)
    to, source = as_words(to), as_words(source)
    sizes = [a if isinstance(a, int) else b for a, b in zip(to.shape, source.shape, strict=True)]
    groups, bits = merged_axes(sizes, to.strides, source.strides), to.type.bits
    counts = [functools.reduce(asm.multiply, (sizes[axis] for axis in group)) for group in groups]
    strides = [(to.strides[group[-1]], source.strides[group[-1]]) for group in groups]
    run = _bytes(asm, counts.pop() if strides[-1:] == [(bits, bits)] else 1, bits)
    if (
        any(bit % 8 for pair in strides[: len(counts)] for bit in pair)
        or (to.offset_bits | source.offset_bits) % 8
    ):
        raise Unsupported("a copy of 4-bit values must move whole bytes")
    return run, [
        _Axis(count, a // 8, b // 8) for count, (a, b) in zip(counts, strides, strict=False)
    ]


@contextlib.contextmanager
def _repeated(
    asm: Assembly, axes: Sequence[_Axis], to: Ref, source: Ref
) -> Iterator[tuple[Ref, Ref]]:
    """Loops over the axes that one stream cannot cover."""
    if not axes:
        yield to, source
        return
    count, to_stride, from_stride = axes[0]
    index, head, end = asm.scalar("mov", 0), asm.new_label(), asm.new_label()
    asm.emit("bge", index, count, end)
    asm.place(head)
    to = dataclasses.replace(to, offset=asm.add(to.offset, asm.multiply(index, to_stride)))
    source = dataclasses.replace(
        source, offset=asm.add(source.offset, asm.multiply(index, from_stride))
    )
    with _repeated(asm, axes[1:], to, source) as ends:
        yield ends
    asm.emit("add", index, index, 1)
    asm.emit("blt", index, count, head)
    asm.place(end)


def copy(
    asm: Assembly, to: Ref, source: Ref, semaphore: Operand, remote: _Remote | None = None
) -> None:
    run, axes = _runs(asm, to, source)
    with _repeated(asm, axes[:-1], to, source) as (to, source):
        if axes:
            asm.emit("stream.rows", *axes[-1])
        if remote is not None:
            asm.emit("stream.to", *remote)
        asm.emit("stream.signal", asm.multiply(run, axes[-1].rows if axes else 1))
        asm.emit("copy", to.address(), source.address(), run, semaphore)


def copy_and_wait(context: Context, to: Ref, source: Ref) -> None:
    asm = context.asm
    with context.buffers.scope():
        semaphore = context.buffers.semaphore(asm.source, asm.on_sequencer)
    copy(asm, to, source, semaphore)
    asm.emit("wait", semaphore, _size(asm, to))


def _remote(context: Context, op: Any, semaphore: Ref) -> _Remote | None:
    """Whose semaphore an operation signals, unless it is the subcore's own."""
    asm, per_device = context.asm, context.target.cores_per_device
    device, core, subcore = (context[v] for v in (op.device_id, op.core_id, op.subcore_id))
    if not (device or core or subcore) and semaphore.buffer.on_sequencer == asm.on_sequencer:
        return None
    here = asm.scalar("coreid")
    first = asm.multiply(
        device.operand if device else asm.scalar("div", here, per_device), per_device
    )
    number = asm.add(first, core.operand if core else asm.scalar("rem", here, per_device))
    tile = (
        _SEQUENCER
        if semaphore.buffer.on_sequencer
        else subcore.operand
        if subcore
        else asm.scalar("tileid")
    )
    return _Remote(number, tile, _number(asm, semaphore))


@rule("tpu.enqueue_dma")
def _start_copy(context: Context, op: Any, *_: Any) -> None:
    source, to = context[op.source], context[op.target]
    asm, sent, landed = context.asm, context[op.source_semaphore], context[op.target_semaphore]
    if asm.on_sequencer and "vmem" in (source.buffer.space, to.buffer.space):
        raise Unsupported("the scalar subcore cannot reach a tile's VMEM; use VMEM_SHARED")
    remote = _remote(context, op, landed) if landed is not None else None
    if remote is None and sent is not None and landed is not None:
        remote = _Remote(asm.scalar("coreid"), asm.scalar("tileid"), _number(asm, landed))
    copy(asm, to, source, _number(asm, sent if remote or sent else landed), remote)


@rule("tpu.wait_dma")
def _await_copy(context: Context, op: Any, *_: Any) -> None:
    source, to = context[op.source], context[op.target]
    asm, landed = context.asm, context[op.target_semaphore]
    semaphore = landed if attribute(op, "wait_target") else context[op.source_semaphore]
    if semaphore is not None:
        asm.emit("wait", _number(asm, semaphore), _size(asm, to))
        return
    with context.buffers.scope():  # streams end in order, so an empty one awaits those before it
        fence = context.buffers.semaphore(asm.source, asm.on_sequencer)
    asm.emit("copy", to.address(), source.address(), 0, fence)
    asm.emit("wait", fence, 1)


def _row_of(ref: Ref) -> Ref:
    return dataclasses.replace(ref, shape=ref.shape[1:], strides=ref.strides[1:])


@rule("tpu.enqueue_indirect_dma")
def _start_indirect_copy(
    context: Context, op: Any, source: Ref, to: Ref, indices: Any, semaphore: Ref, *skipped: Scalar
) -> None:
    asm, gathers = context.asm, to.buffer.space == "vmem"
    if source.type.bits != 32:
        raise Unsupported(
            "a SparseCore gathers and scatters 32-bit elements only, and these are "
            f"{source.type.name}; bitcast the reference to int32"
        )
    if isinstance(indices, Ref) and indices.strides[0] != 32 and indices.shape[0] != 1:
        raise Unsupported("the indices must lie side by side")
    mnemonic = "gather" if gathers else "scatter"
    if attribute(op, "add", False):
        mnemonic += ".fadd" if source.type.is_float else ".add"
        context.has_adding_streams = True
    run, axes = _runs(asm, _row_of(to), _row_of(source))
    strides = to.strides[0] // 8, source.strides[0] // 8

    def start(ends: tuple[Ref, Ref], numbers: Ref, count: Operand) -> None:
        with _repeated(asm, axes, *ends) as parts:
            if strides != (run, run):
                asm.emit("stream.strides", *strides)
            if numbers is not indices:
                asm.emit("stream.latch")
            asm.emit("stream.skip", skipped[0].operand if skipped else -(1 << 31))
            asm.emit("stream.signal", asm.multiply(count, run))
            addresses = (ref.address() for ref in (*parts, numbers))
            asm.emit(mnemonic, *addresses, count, run, _number(asm, semaphore))

    if isinstance(indices, Ref):
        start((to, source), indices, (to if gathers else source).shape[0])
        return
    with context.buffers.scope():
        numbers = context.buffers.temporary(asm.lanes, asm.source, False)
    for part, register in enumerate(layouts.in_rows(asm, indices)):
        first = part * asm.lanes
        local = to if gathers else source
        local = dataclasses.replace(local, offset_bits=local.offset_bits + first * local.strides[0])
        asm.emit("vst", numbers.address(), register)
        count = min(indices.shape[0] - first, asm.lanes)
        start((local, source) if gathers else (to, local), numbers, count)


@rule("tpu.wait_indirect_dma")
def _await_indirect_copy(context: Context, op: Any, semaphore: Ref, source: Ref, to: Ref) -> None:
    local = to if to.buffer.space == "vmem" else source
    context.asm.emit("wait", _number(context.asm, semaphore), _size(context.asm, local))


@rule("tpu.sem_signal")
def _signal(context: Context, op: Any, semaphore: Ref, amount: Scalar, *_: Any) -> None:
    asm = context.asm
    own = asm.scalar("coreid"), asm.scalar("tileid"), _number(asm, semaphore)
    core, tile, number = _remote(context, op, semaphore) or own
    asm.emit("signal.add", number, amount.operand, core, tile)


@rule("tpu.sem_wait")
def _wait(context: Context, op: Any, semaphore: Ref, amount: Scalar) -> None:
    context.asm.emit("wait", _number(context.asm, semaphore), amount.operand)


@rule("tpu.sem_read")
def _read(context: Context, op: Any, semaphore: Ref) -> Scalar:
    return Scalar(I32, context.asm.scalar("semread", _number(context.asm, semaphore)))


@rule("tpu.barrier")
def _barrier(context: Context, op: Any, number: Scalar) -> None:
    if context.asm.on_sequencer:
        raise Unsupported("only vector subcores have a barrier")
    context.asm.emit("barrier.of", context.mesh[1])
