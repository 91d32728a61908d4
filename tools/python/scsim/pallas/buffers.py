"""Gives a kernel's buffers and semaphores their places, and refuses a kernel that does not fit.

Scoped allocations form a stack, as they do in XLA, so those of two scopes can share memory.
"""

import contextlib
import dataclasses
import math
import re
from collections.abc import Iterator
from typing import Any

from scsim.pallas.assembly import Source, Target, Unsupported
from scsim.pallas.values import I32, SEMAPHORE, Buffer, Ref, Shape, Type, shape_of, type_of

SEMAPHORES = 127  # and the barrier semaphore
_ALIGNMENT = 32
_SPACES = ("vmem_shared", "vmem", "smem", "semaphore_mem")


class AllocationFailure(Exception):
    """What XLA reports as error E3000."""


class NeedsPackedRows(Exception):
    """The kernel must be translated again, with this buffer's rows packed into words."""

    def __init__(self, buffer: Buffer) -> None:
        if len(buffer.shape) < 2 or buffer.type.bits == 32:
            raise Unsupported(
                f"{buffer.title} is copied to or from a reference that is bitcast to another "
                "width, so it must have rows of the same type"
            )
        self.origin = buffer.origin


def _round_up(value: int, multiple: int) -> int:
    return value + -value % multiple


def whole(buffer: Buffer) -> Ref:
    sizes, bits = list(buffer.shape), buffer.type.bits
    if buffer.packs_rows:
        sizes[-2], bits = math.ceil(sizes[-2] / buffer.type.packing), 32
    strides = tuple(math.prod(sizes[axis + 1 :]) * bits for axis in range(len(sizes)))
    offset = buffer.address if buffer.type == SEMAPHORE else 0
    return Ref(buffer, buffer.type, buffer.shape, strides, offset, 0, buffer.packs_rows)


class Buffers:
    def __init__(self, target: Target, tc_tiling: bool, row_packed: set[Any]) -> None:
        self._target, self._tc_tiling, self._row_packed = target, tc_tiling, row_packed
        self._all: dict[Any, Buffer] = {}
        self._live: list[tuple[Buffer, int]] = []  # each with where it ends
        self._fullest: dict[str, list[tuple[Buffer, int]]] = {}

    @contextlib.contextmanager
    def scope(self) -> Iterator[None]:
        outer = len(self._live)
        yield
        del self._live[outer:]

    def _tiled_bytes(self, element: Type, shape: Shape) -> int:
        """With the padding that the tiling adds."""
        *major, minor = shape or (1,)
        if not self._tc_tiling:
            minor = _round_up(minor, 8 * element.packing)
        elif not major:
            minor = _round_up(minor, 128 * element.packing)
        else:
            rows = min(1 << max(major[-1] - 1, 0).bit_length(), 8)
            major[-1] = _round_up(major[-1], max(rows, element.packing))
            minor = _round_up(minor, 128)
        return math.prod(major) * minor * element.bits // 8

    @staticmethod
    def _memory(buffer: Buffer) -> str:
        if buffer.space == "smem":
            return "sequencer smem" if buffer.on_sequencer else "tile smem"
        return "vmem" if buffer.space == "vmem_shared" else buffer.space

    def _place(self, buffer: Buffer) -> None:
        memory = self._memory(buffer)
        same = [entry for entry in self._live if self._memory(entry[0]) == memory]
        buffer.address = same[-1][1] if same else 0
        size = buffer.bytes
        if memory == "vmem":
            size = max(size, self._tiled_bytes(buffer.type, buffer.shape))
        if buffer.space == "vmem_shared":
            size = math.ceil(size / self._target.tiles)
        end = buffer.address + _round_up(size, 1 if buffer.type == SEMAPHORE else _ALIGNMENT)
        if buffer.type == SEMAPHORE and end > SEMAPHORES:
            raise Unsupported(f"a subcore has {SEMAPHORES} semaphores, and this needs {end}")
        self._live.append((buffer, end))
        if end > self._peak(memory):
            self._fullest[memory] = [*same, (buffer, end)]

    def _peak(self, memory: str) -> int:
        return self._fullest[memory][-1][1] if memory in self._fullest else 0

    def _add(self, buffer: Buffer) -> Ref:
        """A program can declare few buffers, so repeats of one allocation share a declaration."""
        if buffer.space != "hbm":
            self._place(buffer)
        place = id(buffer) if buffer.space == "hbm" else (self._memory(buffer), buffer.address)
        first = self._all.setdefault((buffer.name, buffer.space, place, buffer.bytes), buffer)
        buffer.name = f"{buffer.name}.{len(self._all)}" if first is buffer else first.name
        return whole(buffer)

    def allocate(self, value: Any, name: str, source: Source, on_sequencer: bool) -> Ref:
        """For a Mosaic value of a memref type. Host memory is taken for HBM."""
        written = str(value.type.memory_space)
        space = next((s for s in _SPACES if re.search(rf"<{s}\b", written)), "hbm")
        if "sc_" in written:
            on_sequencer = "sc_scalar_subcore" in written
        element, shape = type_of(value.type), shape_of(value.type)
        title = f"{name or 'a scoped buffer'} ({element.name}{list(shape)})"
        label = re.sub(r"\W", "_", name, flags=re.ASCII)[:24] or f"scoped_on_line_{source.line}"
        buffer = Buffer(label, title, space, on_sequencer, element, shape, source, value)
        buffer.packs_rows = value in self._row_packed
        return self._add(buffer)

    def temporary(self, words: int, source: Source, on_sequencer: bool) -> Ref:
        """Local memory for the compiler's own use, until the end of the present scope."""
        return self._add(
            Buffer("temporary", "a temporary", "smem", on_sequencer, I32, (words,), source, None)
        )

    def temporary_like(self, ref: Ref, source: Source, on_sequencer: bool) -> Ref:
        described = "temporary", "a temporary", "smem", on_sequencer, ref.type, ref.static_shape
        return self._add(Buffer(*described, source, None, ref.packs_rows))

    def barrier_semaphore(self, source: Source, on_sequencer: bool) -> Ref:
        """The last semaphore, which has the same number on every device."""
        described = "", "the barrier semaphore", "semaphore_mem", on_sequencer, SEMAPHORE, ()
        return whole(Buffer(*described, source, None, address=SEMAPHORES))

    def semaphore(self, source: Source, on_sequencer: bool) -> int:
        buffer = Buffer("", "", "semaphore_mem", on_sequencer, SEMAPHORE, (), source, None)
        self._place(buffer)
        return buffer.address

    def image_in_hbm(self, local: Ref) -> Ref:
        """The operand behind a reference that the kernel takes in another memory."""
        buffer = dataclasses.replace(local.buffer, name="operand", space="hbm")
        if buffer.type == SEMAPHORE:
            buffer.type = I32
        return self._add(buffer)

    def check_fit(self, kernel: str) -> None:
        needed, capacity = self._peak("vmem"), self._target.spmem_bytes
        if needed <= capacity:
            return
        lines = [
            f"E3000: kernel {kernel} needs {needed:,} B of each tile's SPMEM, which has "
            f"{capacity:,} B (XLA would say {needed // 4 - 1} words against {capacity // 4 - 1})"
        ]
        for buffer, end in sorted(self._fullest["vmem"], key=lambda e: e[0].address - e[1]):
            size = end - buffer.address
            note = " of each tile" if buffer.space == "vmem_shared" else ""
            if buffer.space == "vmem" and size >= buffer.bytes + _ALIGNMENT:
                note = f", of which {size - buffer.bytes:,} B pad it to whole tiles"
            lines.append(f"  {buffer.title} takes {size:,} B{note} ({buffer.source})")
        lines.append(
            "  use smaller blocks; a pipeline holds two of each block unless told otherwise"
        )
        raise AllocationFailure("\n".join(lines))

    def declarations(self, checks_bounds: bool) -> Iterator[tuple[Source, str]]:
        """A tile's SMEM is modelled as the SPMEM after the last of its VMEM."""
        guard = "guarded" if checks_bounds else "unguarded"
        for buffer in self._all.values():
            name = buffer.name
            if buffer.space == "hbm":
                flags = "shared" if buffer.is_scratch else "shared, external"
                yield buffer.source, f".hbm {name}, {buffer.bytes}, {flags}"
            elif buffer.space == "vmem_shared":
                part = _round_up(math.ceil(buffer.bytes / self._target.tiles), _ALIGNMENT)
                yield buffer.source, f".spmem {name}, {part}, shared, at={buffer.address}"
            elif buffer.type != SEMAPHORE:
                memory = self._memory(buffer)
                kind = ".smem" if memory == "sequencer smem" else ".spmem"
                address = buffer.address + (self._peak("vmem") if memory == "tile smem" else 0)
                size = _round_up(buffer.bytes, 4)
                yield buffer.source, f"{kind} {name}, {size}, {guard}, at={address}"
