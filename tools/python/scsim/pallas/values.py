"""What a Mosaic value is while it is compiled: a scalar, a vector in registers, or a reference."""

import dataclasses
import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scsim.pallas.assembly import Operand, Source, Unsupported

Shape = tuple[int, ...]
Slots = NDArray[np.int64]


@dataclasses.dataclass(frozen=True)
class Type:
    name: str  # as MLIR writes it
    bits: int

    @property
    def is_float(self) -> bool:
        """In a lane of its own, each of these is held as an f32."""
        return self.name in ("f32", "bf16", "f16")

    @property
    def is_integer(self) -> bool:
        """In a lane or a scalar register of its own, each is held sign-extended."""
        return self.name.startswith("i") and self.bits > 1

    @property
    def is_mask(self) -> bool:
        return self.bits == 1

    @property
    def packing(self) -> int:
        """How many fit in a 32-bit word."""
        return 1 if self.is_mask else 32 // self.bits


I1, I32, F32 = Type("i1", 1), Type("i32", 32), Type("f32", 32)
SEMAPHORE = Type("semaphore", 8)  # so that a reference's offset in bytes is a semaphore's number


@functools.cache
def _named_type(name: str) -> Type:
    if "semaphore" in name:
        return SEMAPHORE
    if name in ("index", "i32", "f32"):
        return F32 if name == "f32" else I32
    bits = {"i1": 1, "i4": 4, "i8": 8, "i16": 16, "bf16": 16, "f16": 16}.get(name)
    if bits is None and not name.startswith(("f8", "f4")):
        raise Unsupported(f"a SparseCore has no type {name}")
    return Type(name, bits or int(name[1]))


def type_of(mlir_type: Any) -> Type:
    """Of a scalar, or of the elements of a vector or a reference."""
    return _named_type(str(getattr(mlir_type, "element_type", mlir_type)))


def shape_of(mlir_type: Any) -> Shape:
    return tuple(getattr(mlir_type, "shape", ()))


@dataclasses.dataclass(frozen=True)
class Scalar:
    type: Type
    operand: Operand
    # The same without wrapping at 32 bits, which the back end can fold into addresses. Where the
    # two differ, an index is far out of bounds either way.
    unwrapped: Operand | None = None

    @property
    def index(self) -> Operand:
        return self.operand if self.unwrapped is None else self.unwrapped


@dataclasses.dataclass(frozen=True)
class Splat:
    """A vector with one scalar in every element. It takes no register until it must."""

    scalar: Scalar
    shape: Shape

    @property
    def type(self) -> Type:
        return self.scalar.type


@dataclasses.dataclass(frozen=True, eq=False)
class Layout:
    """Where each element of a vector lies: in slot (register * lanes + lane) * packing + field."""

    slots: Slots
    packing: int = 1

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Layout)
            and self.packing == other.packing
            and np.array_equal(self.slots, other.slots)
        )

    @functools.cached_property
    def has_repeats(self) -> bool:
        """Whether elements share a slot, as after a broadcast."""
        return len(set(self.slots.ravel().tolist())) < self.slots.size


@functools.cache
def row_layout(shape: Shape, lanes: int, packing: int = 1) -> Layout:
    """Each row starts in a register of its own."""
    per_register = lanes * packing
    row_slots = math.ceil(shape[-1] / per_register) * per_register
    rows = np.arange(math.prod(shape[:-1])).reshape(*shape[:-1], 1)
    return Layout(rows * row_slots + np.arange(shape[-1]), packing)


@dataclasses.dataclass(frozen=True)
class Vector:
    """A vector of any shape, in registers of the hardware's width. An i1 vector is in masks.

    Reshaping, slicing and broadcasting change only the layout. Lanes move when an operation needs
    them elsewhere.
    """

    type: Type
    registers: list[str]
    layout: Layout
    unrounded: list[str] | None = None  # as good as `registers` for packing, which rounds anyway

    @property
    def shape(self) -> Shape:
        return self.layout.slots.shape

    def rearranged(self, slots: Slots) -> "Vector":
        return dataclasses.replace(self, layout=Layout(slots, self.layout.packing))


@dataclasses.dataclass(eq=False)
class Buffer:
    """An operand, or an allocation of the kernel's."""

    name: str  # in the assembly
    title: str  # for messages
    space: str  # hbm, vmem, vmem_shared, smem or semaphore_mem
    on_sequencer: bool  # of SMEM and semaphores: whose they are
    type: Type
    shape: Shape
    source: Source
    origin: Any  # the Mosaic value that stands for it
    # Narrow elements lie side by side in a row, unless the kernel reads the buffer as words. Then
    # a word holds the same column of neighbouring rows, as on a TPU.
    packs_rows: bool = False
    address: int = 0
    is_scratch: bool = False  # in HBM, but no operand

    @property
    def bytes(self) -> int:
        shape = list(self.shape)
        if self.packs_rows:
            shape[-2] += -shape[-2] % self.type.packing
        return math.ceil(math.prod(shape) * self.type.bits / 8)


@dataclasses.dataclass(frozen=True)
class Ref:
    """A strided view of a buffer. It starts `offset` bytes and `offset_bits` bits into it."""

    buffer: Buffer
    type: Type
    shape: tuple[Operand, ...]
    strides: Shape  # in bits; with packed rows, the last but one is of a word's worth of rows
    offset: Operand = 0
    offset_bits: int = 0
    packs_rows: bool = False

    @property
    def static_shape(self) -> Shape:
        sizes = tuple(size for size in self.shape if isinstance(size, int))
        if len(sizes) < len(self.shape):
            raise Unsupported("the reference's size must be known when the kernel is compiled")
        return sizes

    def address(self, more_bytes: int = 0) -> str:
        return f"[{self.buffer.name} + {self.offset} + {self.offset_bits // 8 + more_bytes}]"


Array = Vector | Splat
Value = Scalar | Vector | Splat | Ref
