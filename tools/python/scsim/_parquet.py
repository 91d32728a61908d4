"""Parquet files, read through pyarrow. The library finds the files of a folder or a glob."""

import importlib
import urllib.parse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from scsim import _arrow

_BATCH_ROWS = 1 << 15
_READ_BYTES = 1 << 20
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def import_pyarrow(purpose: str, module: str = "pyarrow") -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise ImportError(f"{purpose} needs pyarrow: pip install pyarrow") from None


def open_stream(path: str, columns: Sequence[str] | None, address: int) -> None:
    arrow = import_pyarrow("Reading Parquet")
    parquet = import_pyarrow("Reading Parquet", "pyarrow.parquet")
    # With these settings, memory follows a page of each column, not a row group or the file.
    file = parquet.ParquetFile(path, pre_buffer=False, buffer_size=_READ_BYTES)
    schema = file.schema_arrow
    constants = {key: value for key, value in _partition(path).items() if key not in schema.names}
    if columns is not None and set(columns) <= {*schema.names, *constants}:
        schema = arrow.schema(field for field in schema if field.name in columns)
        constants = {key: value for key, value in constants.items() if key in columns}

    def batches() -> Iterator[Any]:
        with file:
            for batch in file.iter_batches(_BATCH_ROWS, columns=schema.names, use_threads=False):
                for key, value in constants.items():
                    batch = batch.append_column(key, arrow.repeat(value, batch.num_rows))
                yield batch

    added = [arrow.field(key, arrow.scalar(value).type) for key, value in constants.items()]
    reader = arrow.RecordBatchReader.from_batches(arrow.schema([*schema, *added]), batches())
    _arrow.move_stream(reader, address)


def _partition(path: str) -> dict[str, str | None]:
    """The columns that a partitioned data set keeps in its folders' names, as in day=3/."""
    parts = (part.partition("=") for part in Path(path).parent.parts)
    return {
        urllib.parse.unquote(key): None if value == _NULL_PARTITION else urllib.parse.unquote(value)
        for key, equals, value in parts
        if key and equals
    }
