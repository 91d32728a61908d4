"""Arrow's C stream interface: taking another library's stream, and making one of NumPy arrays.

pyarrow could make it, but it is not a required dependency.
"""

import ctypes
import errno
import itertools
from collections.abc import Iterator, Sequence
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_int64, c_void_p
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

_Release = CFUNCTYPE(None, c_void_p)
_Get = CFUNCTYPE(c_int, c_void_p, c_void_p)
_GetError = CFUNCTYPE(c_void_p, c_void_p)


class _Schema(ctypes.Structure):
    _fields_ = (
        ("format", c_char_p),
        ("name", c_char_p),
        ("metadata", c_char_p),
        ("flags", c_int64),
        ("n_children", c_int64),
        ("children", POINTER(c_void_p)),
        ("dictionary", c_void_p),
        ("release", _Release),
        ("private_data", c_void_p),
    )


class _Array(ctypes.Structure):
    _fields_ = (
        ("length", c_int64),
        ("null_count", c_int64),
        ("offset", c_int64),
        ("n_buffers", c_int64),
        ("n_children", c_int64),
        ("buffers", POINTER(c_void_p)),
        ("children", POINTER(c_void_p)),
        ("dictionary", c_void_p),
        ("release", _Release),
        ("private_data", c_void_p),
    )


class _Stream(ctypes.Structure):
    _fields_ = (
        ("get_schema", _Get),
        ("get_next", _Get),
        ("get_last_error", _GetError),
        ("release", _Release),
        ("private_data", c_void_p),
    )


_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def move_stream(producer: Any, address: int) -> None:
    """Moves the stream of an object with __arrow_c_stream__ to `address`."""
    capsule = producer.__arrow_c_stream__()
    source = _capsule_pointer(capsule, b"arrow_array_stream")
    ctypes.memmove(address, source, ctypes.sizeof(_Stream))
    _Stream.from_address(source).release = _Release()


@dataclass(frozen=True)
class Array:
    """An Arrow array without nulls. `buffers` are contiguous, and leave out the validity bitmap."""

    format: str
    length: int
    buffers: Sequence[NDArray[Any]] = ()
    children: Sequence[tuple[str, "Array"]] = ()


# What each exported structure points into, by its private_data, until the consumer releases it.
_exported: dict[int, Any] = {}
_keys = itertools.count(1)


def _releaser(kind: Any) -> Any:
    def release(address: int) -> None:
        structure = kind.from_address(address)
        for i in range(getattr(structure, "n_children", 0)):
            if kind.from_address(structure.children[i]).release:
                release(structure.children[i])
        structure.release = _Release()
        del _exported[structure.private_data]

    return _Release(release)


_RELEASE = {kind: _releaser(kind) for kind in (_Schema, _Array, _Stream)}


def _export(structure: Any, children: Sequence[Any] = (), owner: object = None) -> Any:
    if children:
        structure.n_children = len(children)
        structure.children = (c_void_p * len(children))(*map(ctypes.addressof, children))
    structure.release = _RELEASE[type(structure)]
    structure.private_data = key = next(_keys)
    _exported[key] = (owner, structure, children)
    return structure


def _schema(name: str, array: Array) -> Any:
    children = [_schema(*child) for child in array.children]
    return _export(_Schema(array.format.encode(), name.encode()), children)


def _array(array: Array) -> Any:
    buffers = (c_void_p * (1 + len(array.buffers)))(None, *(b.ctypes.data for b in array.buffers))
    structure = _Array(length=array.length, n_buffers=len(buffers), buffers=buffers)
    return _export(structure, [_array(child) for _, child in array.children], array)


def _put(structure: Any, address: int) -> None:
    ctypes.memmove(address, ctypes.addressof(structure), ctypes.sizeof(structure))


class _Producer:
    def __init__(self, first: Array, rest: Iterator[Array]) -> None:
        self.first, self.batches = first, itertools.chain([first], rest)
        self.error = ctypes.create_string_buffer(1)

    @staticmethod
    def of(stream: int) -> Any:
        return _exported[_Stream.from_address(stream).private_data][0]


@_Get
def _get_schema(stream: int, out: int) -> int:
    _put(_schema("", _Producer.of(stream).first), out)
    return 0


@_Get
def _get_next(stream: int, out: int) -> int:
    producer = _Producer.of(stream)
    try:
        batch = next(producer.batches, None)
    except BaseException as error:  # an exception that left a callback would pass for success
        producer.error = ctypes.create_string_buffer(str(error).encode(errors="replace"))
        return errno.EINVAL
    _put(_Array() if batch is None else _array(batch), out)
    return 0


@_GetError
def _get_last_error(stream: int) -> int:
    return ctypes.addressof(_Producer.of(stream).error)


def export_stream(first: Array, rest: Iterator[Array], address: int) -> None:
    """Makes a stream at `address`. All batches are structs with the formats of the first."""
    stream = _Stream(_get_schema, _get_next, _get_last_error)
    _put(_export(stream, owner=_Producer(first, rest)), address)
