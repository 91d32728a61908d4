"""What the job's own preprocessing saw in each batch.

A launch gets only CSR buffers, from which IDs may have been dropped already. It finds its batch's
statistics by a checksum of those buffers. So a batch counts each time it runs, and not at all if it
was only preprocessed.
"""

import copy
import dataclasses
import pickle
import tempfile
import threading
import zlib
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scsim import _columns
from scsim._report import refusal
from scsim._specs import LIMIT_KEYS
from scsim.jax.machine import HostStatistics


@dataclasses.dataclass(frozen=True)
class Batch:
    """One stack's part of a batch. The specs and the IDs are kept only to write a workload."""

    statistics: HostStatistics
    specs: Sequence[Any] = ()
    places: dict[str, int] = dataclasses.field(default_factory=dict)  # of features, in the file
    keys: dict[str, Any] = dataclasses.field(default_factory=dict)  # of the workload


@dataclasses.dataclass
class StackHistory:
    """The launches of one stack."""

    batches: list[Batch | None] = dataclasses.field(default_factory=list)  # None: not seen
    updates: int = 0
    optimizer: dict[str, Any] | None = None
    hyperparameters: Sequence[float] = ()


def _checksum(buffers: Sequence[Sequence[NDArray[Any]]]) -> tuple[int, ...]:
    sums = []
    for parts in buffers:
        total = 0
        for part in parts:
            total = zlib.crc32(np.ascontiguousarray(part).data, total)
        sums.append(total)
    return tuple(sums)


class Batches:
    def __init__(self, keep_ids: bool) -> None:
        self.history: dict[str, StackHistory] = {}
        self._seen: dict[tuple[str, tuple[int, ...]], Batch] = {}
        self._file = tempfile.TemporaryFile() if keep_ids else None  # noqa: SIM115
        self._lock = threading.Lock()

    def close(self) -> None:
        if self._file:
            self._file.close()

    def watch(self, preprocess: Callable[..., Any]) -> Callable[..., Any]:
        """Wraps one of the library's two native preprocessing functions."""

        def watched(*arguments: Any, **options: Any) -> Any:
            if "allow_id_dropping" not in options or len(arguments) not in (5, 6):
                return preprocess(*arguments, **options)  # not the call that the library makes
            # Where dropping is not allowed, the library would abort the process, without a report.
            result = preprocess(*arguments, **options | {"allow_id_dropping": True})
            self._note(arguments[:-3], arguments[-3], options, result)
            return result

        return watched

    def _note(
        self, inputs: Sequence[Any], specs: Sequence[Any], options: dict[str, Any], result: Any
    ) -> None:
        *csr, _, counts = result
        minibatching = options.get("enable_minibatching", False)
        keys = {
            "allow_id_dropping": options["allow_id_dropping"],
            "minibatching": "vocab" if minibatching else "off",
        }
        for name in csr[0]:
            statistics = HostStatistics(
                int(np.max(counts.max_ids_per_partition[name])),
                int(np.max(counts.max_unique_ids_per_partition[name])),
                int(np.max(counts.required_buffer_sizes[name])),
                int(counts.dropped_id_count[name]),
            )
            members = {
                index: spec
                for index, spec in enumerate(specs)
                if spec.table_spec.stacked_table_spec.stack_name == name
            }
            if statistics.dropped_ids and not options["allow_id_dropping"]:
                _check_limits(
                    next(iter(members.values())).table_spec.stacked_table_spec, statistics
                )
            batch = Batch(statistics)
            if self._file:
                places = {s.name: self._store(_ids(inputs, i)) for i, s in members.items()}
                batch = Batch(statistics, [_snapshot(s) for s in members.values()], places, keys)
            self._seen[name, _checksum([[buffer[name]] for buffer in csr[:3]])] = batch

    def _store(self, column: _columns.Column) -> int:
        assert self._file is not None
        with self._lock:
            place = self._file.seek(0, 2)
            pickle.dump(column, self._file)
        return place

    def load(self, place: int) -> _columns.Column:
        assert self._file is not None
        with self._lock:
            self._file.seek(place)
            column: _columns.Column = pickle.load(self._file)
        return column

    def find(self, stack: str, devices: Sequence[Sequence[NDArray[Any]]]) -> Batch | None:
        """The batch whose CSR buffers the devices hold."""
        if not self._seen:
            return None
        return self._seen.get((stack, _checksum([[csr[i] for csr in devices] for i in range(3)])))


def _check_limits(stack: Any, statistics: HostStatistics) -> None:
    for key in LIMIT_KEYS:
        if (need := getattr(statistics, key)) > getattr(stack, key):
            raise refusal(
                "limit_exceeded",
                f"stack {stack.stack_name}: a batch needs {key} = {need:,}, but the limit is "
                f"{getattr(stack, key):,}\n  raise the limit, or pass allow_id_dropping=True or "
                "enable_minibatching=True to the preprocessing",
            )


def _ids(inputs: Sequence[Any], feature: int) -> _columns.Column:
    """The inputs are (IDs, weights), or the three parts of sparse tensors."""
    if len(inputs) == 2:
        return _columns.column_of(inputs[0][feature])
    indices, values, shape = (part[feature] for part in inputs)
    return _columns.column_of(SimpleNamespace(indices=indices, values=values, dense_shape=shape))


def _snapshot(spec: Any) -> Any:
    """The job may change its limits later."""
    return dataclasses.replace(spec, table_spec=copy.copy(spec.table_spec))
