"""Writes a job out as a workload, with the batches that it ran in an npz file beside it."""

import collections
import copy
import dataclasses
import functools
import hashlib
import math
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scsim import _specs
from scsim._columns import Column
from scsim._commands import to_json
from scsim._report import Error
from scsim.jax import outputs
from scsim.jax.batches import Batch, Batches


def write(
    batches: Batches, path: Path, machine: dict[str, Any], settings: Sequence[str], cores: int
) -> list[str]:
    """`machine` and `settings` are the simulation's. Returns warnings."""
    stacks = {name: _usual(history.batches) for name, history in batches.history.items()}
    stacks = {name: ran for name, ran in stacks.items() if ran}
    if not stacks:
        return [f"{path} was not written: no lookup ran on a batch of the library's preprocessing"]
    steps = min(map(len, stacks.values()))
    training = any(batches.history[name].updates for name in stacks)

    def columns(spec: Any) -> Iterator[Column]:
        ran = stacks[spec.table_spec.stacked_table_spec.stack_name]
        return (batches.load(batch.places[spec.name]) for batch in ran[:steps])

    specs = [spec for ran in stacks.values() for spec in ran[-1].specs]
    batch_size = math.gcd(*(spec.output_shape[0] for spec in specs))
    specs = [_with_true_input_shape(spec, columns(spec), batch_size) for spec in specs]
    keys = dict(next(iter(stacks.values()))[-1].keys)
    keys |= {"mode": "train" if training else "inference", "data": path.with_suffix(".npz").name}
    workload = _specs.convert_jax(
        specs, copy.deepcopy(machine), keys, lambda t: _optimizer(t, batches)
    )
    workload.pop("x-paths", None)
    for table in workload["tables"]:
        if routine := table["optimizer"].pop("text", None):
            digest = hashlib.sha256(routine.encode()).hexdigest()[:8]
            table["optimizer"]["program"] = name = f"{path.stem}-optimizer-{digest}.s"
            outputs.write_text(path.with_name(name), routine)
    # In JAX, a lookup and its update are separate operations, which share only their inputs.
    for setting in (*settings, "kernel.sort_in_forward=false"):
        _apply_setting(workload, setting)

    with outputs.replacing(path.with_suffix(".npz")) as file, zipfile.ZipFile(file, "w") as archive:
        _add_array(archive, outputs.BATCHES_MARK, "<i8", lambda: iter([np.array([steps])]))
        for spec in specs:
            for name, arrange in _arrangements(spec, batch_size, cores).items():
                _add_feature(archive, name, lambda: map(arrange, columns(spec)))  # noqa: B023
    outputs.write_text(path, outputs.WORKLOAD_HEADING + _yaml(workload))

    expected = (steps, steps if training else 0)
    if all((len(h.batches), h.updates) == expected for h in batches.history.values()):
        return []
    return [
        f"{path} has {steps:,} {'training ' * training}steps, each over all stacks. The job's "
        "lookups and updates were not all such steps, so its cycles differ"
    ]


def _usual(batches: Sequence[Batch | None]) -> list[Batch]:
    """A workload has one batch size, so this keeps the batches of the commonest shape."""
    by_shape = collections.defaultdict(list)
    for batch in filter(None, batches):
        by_shape[tuple((spec.name, *spec.output_shape) for spec in batch.specs)].append(batch)
    return max(by_shape.values(), key=len, default=[])


def _positions(spec: Any, batch_size: int) -> int:
    return int(math.prod(spec.output_shape[:-1])) // batch_size


def _with_true_input_shape(spec: Any, columns: Iterator[Column], batch_size: int) -> Any:
    """A workload's sequence has one ID at each position, and its empty positions at the end."""
    positions = _positions(spec, batch_size)
    lengths = (np.diff(column.bounds).reshape(-1, positions) for column in columns)
    sequence = positions > 1 and all(n.max() <= 1 and (np.diff(n) <= 0).all() for n in lengths)
    return dataclasses.replace(spec, input_shape=(positions * batch_size, 1 if sequence else None))


def _arrangements(spec: Any, batch_size: int, cores: int) -> dict[str, Callable[[Column], Column]]:
    """The workload's features that the spec becomes, and how each takes its part of a batch."""
    positions = _positions(spec, batch_size)
    if positions == 1 or spec.input_shape[1] == 1:
        return {spec.name: lambda column: column.join(positions)}
    # Each core's rows are cut into equal runs, so that every row keeps its place in its stack.
    runs = np.arange(batch_size * positions).reshape(cores, positions, -1)
    return {
        f"{spec.name}[{i}]": functools.partial(Column.take, rows=runs[:, i].ravel())
        for i in range(positions)
    }


def _add_feature(archive: zipfile.ZipFile, name: str, read: Callable[[], Iterator[Column]]) -> None:
    """The batches are read anew for each array, so that memory does not grow with the job."""

    def offsets() -> Iterator[NDArray[Any]]:
        start = 0
        yield np.zeros(1)
        for column in read():
            yield start + column.bounds[1:]
            start += len(column.values)

    _add_array(archive, name, "<i4", lambda: (column.values for column in read()))
    _add_array(archive, f"{name}_offsets", "<i8", offsets)


def _add_array(
    archive: zipfile.ZipFile, name: str, dtype: str, parts: Callable[[], Iterator[NDArray[Any]]]
) -> None:
    header = {"descr": dtype, "fortran_order": False, "shape": (sum(map(len, parts())),)}
    with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
        np.lib.format.write_array_header_1_0(file, header)
        for part in parts():
            file.write(part.astype(dtype).tobytes())


def _optimizer(table: Any, batches: Batches) -> dict[str, Any]:
    history = batches.history[table.stacked_table_spec.stack_name]
    launched = history.optimizer or {}
    if launched.get("name") == "custom":
        return launched | {"hyperparameters": list(history.hyperparameters)}
    try:
        return _specs.jax_optimizer(table) | launched
    except Error:  # a slot's initial value has no key, and changes no limit or time
        return launched or {"name": "sgd"}


def _apply_setting(workload: dict[str, Any], setting: str) -> None:
    """A value stays the YAML text that it is."""
    key, _, value = setting.partition("=")
    *sections, name = (
        ["machine", "preset"] if key == "machine" and value[:1] != "{" else key.split(".")
    )
    for section in sections:
        workload = workload.setdefault(section, {})
    workload[name] = _Yaml(value)


class _Yaml(str):
    __slots__ = ()


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_flow(item)}" for key, item in value.items()) + "}"
    return value if isinstance(value, _Yaml) else to_json(value)


def _yaml(workload: dict[str, Any]) -> str:
    """Each table, feature and stack is on a line of its own."""
    lines = []
    for key, value in workload.items():
        if isinstance(value, list):
            lines += [f"{key}:", *(f"  - {_flow(item)}" for item in value)]
        else:
            lines.append(f"{key}: {_flow(value)}")
    return "\n".join(lines) + "\n"
