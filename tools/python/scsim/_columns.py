"""Columns: the many forms in which jobs keep IDs, reduced to flat values and offsets."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scsim import _arrow

_FORMATS = {"int64": "l", "uint64": "L", "float32": "f", "float64": "g"}


@dataclass(frozen=True)
class Column:
    """Row i is values[offsets[i]:offsets[i + 1]]. Without offsets, each row is one value."""

    values: NDArray[Any]
    offsets: NDArray[np.int64] | None = None

    def __len__(self) -> int:
        return len(self.values) if self.offsets is None else len(self.offsets) - 1

    @property
    def bounds(self) -> NDArray[np.int64]:
        return np.arange(len(self) + 1) if self.offsets is None else self.offsets

    @property
    def longest(self) -> int:
        return int(np.diff(self.bounds).max(initial=0))

    def slice(self, start: int, stop: int) -> "Column":
        if self.offsets is None:
            return Column(self.values[start:stop])
        offsets = self.offsets[start : stop + 1]
        return Column(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    def take(self, rows: NDArray[np.int64]) -> "Column":
        bounds = self.bounds
        lengths = bounds[rows + 1] - bounds[rows]
        offsets = offsets_of(lengths)
        places = np.repeat(bounds[rows] - offsets[:-1], lengths) + np.arange(offsets[-1])
        return Column(self.values[places], offsets)

    def join(self, rows: int) -> "Column":
        """Makes one row of each so many."""
        return Column(self.values, self.bounds[::rows])

    def to_arrow(self) -> _arrow.Array:
        values = _values_to_arrow(self.values)
        if self.offsets is None:
            return values
        offsets = np.ascontiguousarray(self.offsets, np.int64)
        return _arrow.Array("+L", len(self), [offsets], [("item", values)])


def offsets_of(lengths: Any) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def _values_to_arrow(values: NDArray[Any]) -> _arrow.Array:
    if values.dtype.kind in "OSUT":
        items = values.tolist()
        if not all(isinstance(item, str | bytes) for item in items):
            raise ValueError("it mixes text with other values, or has numbers beyond 64 bits")
        words = [item.encode() if isinstance(item, str) else item for item in items]
        text = np.frombuffer(b"".join(words) + b"\0", np.uint8)
        return _arrow.Array("U", len(words), [offsets_of(list(map(len, words))), text])
    if values.dtype.kind not in "biuf":
        raise ValueError(f"its type is {values.dtype}, not numbers or text")
    if values.dtype.name == "float16":
        raise ValueError(
            "float16 cannot hold IDs above 2,048; use integers, or float32 for weights"
        )
    kind = values.dtype.name if values.dtype.name in _FORMATS else "int64"
    return _arrow.Array(_FORMATS[kind], len(values), [np.ascontiguousarray(values, kind)])


def from_offsets(values: Any, offsets: Any) -> Column:
    values, offsets = np.asarray(values), np.asarray(offsets)
    if offsets.ndim != 1 or offsets.dtype.kind not in "iu" or values.ndim != 1:
        raise ValueError("its values and offsets must be flat, and the offsets whole numbers")
    offsets = offsets.astype(np.int64)
    if not len(offsets) or offsets[0] or offsets[-1] != len(values) or (np.diff(offsets) < 0).any():
        raise ValueError(f"its offsets must rise from 0 to {len(values):,}, the number of values")
    return Column(values, offsets)


def _from_rows(rows: Any) -> Column:
    """From a sequence of lists or of single values. None is a row without values."""
    if len(rows) and all(np.isscalar(row) for row in rows):
        return Column(_array_of(list(rows)))
    lists: list[Any] = [() if row is None else [row] if np.isscalar(row) else row for row in rows]
    filled = [row for row in lists if len(row)]
    if filled and all(isinstance(row, np.ndarray) and row.dtype.kind in "if" for row in filled):
        values = np.concatenate(filled)
    else:
        values = _array_of(list(itertools.chain.from_iterable(filled)))
    if values.ndim != 1:
        raise ValueError("its rows hold lists, where IDs should be")
    return Column(values, offsets_of([len(row) for row in lists]))


def _array_of(items: list[Any]) -> NDArray[Any]:
    """NumPy's own guess would turn large integers into floats, and numbers into text."""
    if all(isinstance(item, int | np.integer) for item in items):
        large = bool(items) and max(items) > np.iinfo(np.int64).max
        return np.array(items, np.uint64 if large else np.int64)
    return np.array(items, object if any(isinstance(i, str | bytes) for i in items) else None)


def column_of(value: Any) -> Column:
    """From a dense, masked or ragged array of any library, or from lists."""
    if isinstance(value, Column):
        return value
    if hasattr(value, "row_splits"):  # a RaggedTensor
        return from_offsets(value.values, value.row_splits)
    if hasattr(value, "offsets") and callable(value.offsets):  # a JaggedTensor
        return from_offsets(value.values(), value.offsets())
    if hasattr(value, "dense_shape"):  # a SparseTensor, in row-major order
        rows = np.asarray(value.indices)[:, 0]
        lengths = np.bincount(rows, minlength=int(value.dense_shape[0]))
        return Column(np.asarray(value.values)[rows.argsort(kind="stable")], offsets_of(lengths))
    if isinstance(value, np.ma.MaskedArray):
        present = ~np.ma.getmaskarray(value).reshape(len(value), -1)
        return Column(np.asarray(value.compressed()), offsets_of(present.sum(axis=1)))
    if isinstance(value, list | tuple):
        return _from_rows(value)
    array = np.asarray(value)
    if array.ndim == 0:
        raise ValueError("it is one value, not an array with a row for each sample")
    if array.dtype == object:
        return _from_rows(array)
    if array.ndim == 1:
        return Column(array)
    return Column(array.reshape(-1), np.arange(math.prod(array.shape[:-1]) + 1) * array.shape[-1])
