"""Data in Python's memory, as the Arrow streams that the library reads."""

import functools
import itertools
import operator
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from scsim import _arrow, _columns, _report
from scsim._columns import Column

_CHUNK_ROWS = 1 << 16
_POSITION = re.compile(r"(.*)\[(\d+)\]", re.DOTALL)
"""A feature that from_jax made of one position of a sequence, as in history[3]."""


def _has_stream(data: Any) -> bool:
    return hasattr(data, "__arrow_c_stream__")


def _is_keyed_jagged_tensor(data: Any) -> bool:
    return hasattr(data, "length_per_key") or (hasattr(data, "keys") and hasattr(data, "lengths"))


def _is_one_batch(data: Any) -> bool:
    return isinstance(data, Mapping) or _is_keyed_jagged_tensor(data)


def _is_read_once(data: Any) -> bool:
    return isinstance(data, Iterator) or hasattr(data, "read_next_batch")


class Source:
    """The `data` argument of a call. Some commands read it more than once."""

    def __init__(self, data: Any, workload: Mapping[str, Any]) -> None:
        if isinstance(data, np.ndarray) or not (
            callable(data)
            or isinstance(data, Iterable)
            or _has_stream(data)
            or _is_one_batch(data)
            or hasattr(data, "scanner")
        ):
            raise _report.bad_input(
                "data is a path, an Arrow stream, {feature name: array} or a function that yields "
                f"batches, not a {type(data).__name__}"
            )
        self.path = "arrow:-" if _is_read_once(data) else "arrow:data"
        self.failure: BaseException | None = None
        """What the user's own code raised while the library was reading."""
        self._data = data
        self._last_read: object = None
        self._paths: Mapping[str, Sequence[Any]] = workload.get("x-paths", {})
        self._batch_size = workload.get("batch_size")
        self._positions = _sequence_lengths(workload)

    def open_stream(self, columns: Sequence[str] | None, address: int) -> None:
        try:
            self._open(columns, address)
        except Exception as error:
            self.failure = self.failure or error
            raise

    def _open(self, columns: Sequence[str] | None, address: int) -> None:
        data = self._data
        if callable(data):
            data = data()
        if _is_read_once(data):
            if data is self._last_read:
                raise ValueError(
                    "this command reads the data more than once, but an iterator can be read only "
                    "once; pass a function that makes a new one each time"
                )
            self._last_read = data
        if hasattr(data, "scanner"):  # a pyarrow Dataset
            known = columns is not None and set(columns) <= set(data.schema.names)
            data = data.scanner(columns=list(columns or ()) if known else None).to_reader()
        if _has_stream(data):
            _arrow.move_stream(_select(data, columns), address)
            return
        batches = self._watch([data] if _is_one_batch(data) else data)
        first = next(batches, None)
        if first is None:
            raise ValueError("the data has no batches")
        batches = itertools.chain([first], batches)
        if _has_stream(first):
            _arrow.move_stream(_concatenate(_select(b, columns) for b in batches), address)
        else:
            chunks = self._watch(self._chunks(batches, columns))
            _arrow.export_stream(next(chunks), chunks, address)

    def _watch(self, items: Iterable[Any]) -> Iterator[Any]:
        """Keeps an exception, of which only the message can pass through the library."""
        try:
            yield from items
        except Exception as error:
            self.failure = self.failure or error
            raise

    def _chunks(
        self, batches: Iterable[Any], names: Sequence[str] | None
    ) -> Iterator[_arrow.Array]:
        formats: dict[str, list[str]] = {}
        for number, batch in enumerate(batches):
            columns = self._columns(batch, list(formats) or names, number)
            rows = len(next(iter(columns.values())))
            # Whole data sets are converted piecemeal. Batches stay whole, for data.whole_batches.
            step = _CHUNK_ROWS if batch is self._data else rows or 1
            for start in range(0, rows or 1, step):
                stop = min(start + step, rows)
                children = []
                for name, column in columns.items():
                    try:
                        array = _as_before(column.slice(start, stop), formats.setdefault(name, []))
                    except ValueError as error:
                        raise ValueError(f"batch {number}, {name}: {error}") from None
                    children.append((name, array))
                yield _arrow.Array("+s", stop - start, children=children)

    def _columns(self, batch: Any, names: Sequence[str] | None, number: int) -> dict[str, Column]:
        """The columns of a batch, each with one row for each sample."""
        arrays = self._by_name(batch)
        if names is None or (
            number == 0 and any(_source_of(n, arrays)[0] not in arrays for n in names)
        ):
            # The library matches names loosely, and says which are missing.
            names = [name for name in arrays if not _cuts_another(name, arrays)]
        sources = {name: _source_of(name, arrays) for name in names}
        columns = {}
        for source in dict.fromkeys(source for source, _ in sources.values()):
            if source not in arrays:
                raise ValueError(f"batch {number} has no {source!r}; it has {', '.join(arrays)}")
            try:
                columns[source] = _column(source, arrays)
            except (ValueError, TypeError, OverflowError) as error:
                raise ValueError(f"batch {number}, {source}: {error}") from None
        if not columns:
            raise ValueError(f"batch {number} has no arrays")
        samples = self._count_samples(columns)
        result = {}
        for name, (source, position) in sources.items():
            column, positions = columns[source], self._positions.get(source, 1)
            if position is None and len(column) == samples:
                result[name] = column
            elif len(column) != samples * positions:
                raise ValueError(
                    f"batch {number}: {source} has {len(column):,} rows, but another array has "
                    f"{samples:,} samples"
                )
            elif position is not None:
                result[name] = column.take(np.arange(position, len(column), positions))
            elif column.longest > 1:
                raise ValueError(
                    f"batch {number}: {source} has {column.longest} IDs at one position of a "
                    "sequence; say so in the last dimension of its input_shape"
                )
            else:
                result[name] = column.join(positions)
        return result

    def _count_samples(self, columns: Mapping[str, Column]) -> int:
        """A sequence comes as a list for each sample or, as JAX has it, a row for each position."""
        certain, doubtful = [], []
        for name, column in columns.items():
            positions = self._positions.get(name, 1)
            if positions == 1 or f"{name}[0]" in self._positions:
                certain.append(len(column) // positions)
            elif len(column) % positions or len(column) == self._batch_size or column.longest > 1:
                doubtful.append(len(column))
            else:
                doubtful.append(len(column) // positions)
        return min(certain or doubtful)

    def _by_name(self, batch: Any) -> Mapping[str, Any]:
        """Batches name their arrays as the features, or have the structure of the job's specs."""
        if isinstance(batch, tuple) and batch and _is_one_batch(batch[0]):
            batch = batch[0]  # (features, labels)
        if _is_keyed_jagged_tensor(batch):
            return _split_keyed_jagged_tensor(batch)
        if hasattr(batch, "sparse_features"):  # TorchRec's Batch
            return _split_keyed_jagged_tensor(batch.sparse_features)
        named = {str(key): batch[key] for key in batch} if isinstance(batch, Mapping) else {}
        if self._paths and not self._paths.keys() <= named.keys():
            try:
                return named | {
                    name: functools.reduce(operator.getitem, path, batch)
                    for name, path in self._paths.items()
                }
            except (LookupError, TypeError):
                pass  # the error names the missing feature
        if not isinstance(batch, Mapping):
            raise ValueError(f"a batch is {{feature name: array}}, not a {type(batch).__name__}")
        return named


def _sequence_lengths(workload: Mapping[str, Any]) -> dict[str, int]:
    """The positions of each sequence column, and 1 for each feature made of one position."""
    features = workload.get("features") or []
    if isinstance(features, Mapping):
        features = [{"name": name, **(keys or {})} for name, keys in features.items()]
    lengths: dict[str, int] = {}
    for feature in features:
        if not isinstance(feature, Mapping):
            continue
        name = str(feature.get("column", feature.get("name")))
        length = feature.get("max_sequence_length")
        if isinstance(length, int) and length > 0:
            lengths[name] = length
        elif match := _POSITION.fullmatch(name):
            lengths[name] = 1
            lengths[match[1]] = max(lengths.get(match[1], 0), int(match[2]) + 1)
    return lengths


def _source_of(name: str, arrays: Mapping[str, Any]) -> tuple[str, int | None]:
    match = None if name in arrays else _POSITION.fullmatch(name)
    return (match[1], int(match[2])) if match else (name, None)


def _cuts_another(name: str, arrays: Mapping[str, Any]) -> bool:
    stem, _, suffix = name.rpartition("_")
    return suffix == "offsets" and stem in arrays


def _column(name: str, arrays: Mapping[str, Any]) -> Column:
    if f"{name}_offsets" in arrays:
        return _columns.from_offsets(arrays[name], arrays[f"{name}_offsets"])
    return _columns.column_of(arrays[name])


def _as_before(column: Column, formats: list[str]) -> _arrow.Array:
    """A stream has one schema, so a column must keep the formats that it had at first."""
    if formats[:1] == ["+L"]:
        column = Column(column.values, column.bounds)
    if formats and not len(column.values):
        kind = {"l": "int64", "L": "uint64", "f": "float32", "g": "float64", "U": "object"}
        column = Column(column.values.astype(kind[formats[-1]]), column.offsets)
    array = column.to_arrow()
    found = [array.format, *(child.format for _, child in array.children)]
    if formats and found != formats:
        raise ValueError("its type or its number of dimensions differs from the first batch's")
    formats[:] = found
    return array


def _split_keyed_jagged_tensor(tensor: Any) -> dict[str, Column]:
    if getattr(tensor, "variable_stride_per_key", bool)():
        raise ValueError("a KeyedJaggedTensor with a variable stride per key cannot be read")
    keys = list(tensor.keys())
    offsets = _columns.offsets_of(np.asarray(tensor.lengths()))
    samples = (len(offsets) - 1) // len(keys)
    parts = {"": tensor.values(), "_weights": getattr(tensor, "weights_or_none", lambda: None)()}
    columns = {}
    for suffix, values in parts.items():
        if values is not None:
            whole = _columns.from_offsets(values, offsets)
            for i, key in enumerate(keys):
                columns[key + suffix] = whole.slice(i * samples, (i + 1) * samples)
    return columns


def _select(table: Any, columns: Sequence[str] | None) -> Any:
    """pandas converts every column of a frame to Arrow, so it is given only the wanted ones."""
    if columns and hasattr(table, "iloc") and set(columns) <= set(table.columns):
        return table[list(dict.fromkeys(columns))]
    return table


def _concatenate(tables: Iterator[Any]) -> Any:
    from scsim import _parquet

    arrow = _parquet.import_pyarrow("Reading a series of Arrow tables")
    first = arrow.table(next(tables))
    rest = (arrow.table(table).cast(first.schema) for table in tables)
    batches = (batch for table in itertools.chain([first], rest) for batch in table.to_batches())
    return arrow.RecordBatchReader.from_batches(first.schema, batches)
