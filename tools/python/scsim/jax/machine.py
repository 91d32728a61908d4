"""The binding of scsim_machine.h: a machine that compiles operations and launches them."""

import ctypes
import functools
import json
import os
import threading
from collections.abc import Mapping, Sequence
from ctypes import POINTER, c_char_p, c_float, c_int, c_int32, c_int64, c_void_p
from typing import Any, NamedTuple

from numpy.typing import NDArray

from scsim import _library, _report
from scsim._commands import to_json
from scsim._report import Error, Report

MAX_SLOTS = 4

_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "scsim_machine_new": (c_void_p, c_char_p),
    "scsim_machine_finish": (c_int, c_void_p),
    "scsim_machine_messages": (c_char_p, c_void_p),
    "scsim_machine_listing": (c_char_p, c_void_p, c_int),
    "scsim_machine_free": (None, c_void_p),
    "scsim_machine_describe": (c_char_p, c_void_p),
    "scsim_machine_report": (c_void_p, c_void_p),
    "scsim_machine_compile_embedding": (c_int, c_void_p, c_char_p),
    "scsim_machine_launch_embedding": (c_int, c_void_p, c_int, c_void_p),
    "scsim_machine_compile_program": (c_int, c_void_p, c_char_p),
    "scsim_machine_launch_program": (c_int, c_void_p, c_int, c_void_p),
}


class _DeviceArrays(ctypes.Structure):
    _fields_ = (
        ("csr", c_void_p * 4),
        ("variables", c_void_p * (1 + MAX_SLOTS)),
        ("activations", c_void_p),
    )


class _EmbeddingLaunch(ctypes.Structure):
    _fields_ = (
        ("devices", POINTER(_DeviceArrays)),
        ("minibatches", c_int32),
        ("hyperparameters", POINTER(c_float)),
        ("hyperparameter_count", c_int32),
        ("statistics", POINTER(c_int64)),
    )


class _Buffer(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("parts", POINTER(c_void_p)), ("bytes", c_int64))


class _ProgramLaunch(ctypes.Structure):
    _fields_ = (
        ("buffers", POINTER(_Buffer)),
        ("buffer_count", c_int32),
        ("arguments", POINTER(c_int64)),
        ("argument_count", c_int32),
    )


class DeviceArrays(NamedTuple):
    """One device's arrays for an embedding operation."""

    csr: Sequence[NDArray[Any]]  # row pointers, embedding IDs, sample IDs and gains
    variables: Sequence[NDArray[Any]]  # the table, then its slots
    activations: NDArray[Any]  # or their gradients


class HostStatistics(NamedTuple):
    """What the job's preprocessing counted in one stack's batch."""

    max_ids_per_partition: int
    max_unique_ids_per_partition: int
    required_buffer_size: int
    dropped_ids: int


@functools.cache
def _load() -> ctypes.CDLL:
    return _library.declare(_library.load(), _SIGNATURES)


def _c_array(kind: Any, items: Sequence[Any]) -> Any:
    return (kind * len(items))(*items)


def _addresses(arrays: Sequence[NDArray[Any]]) -> tuple[int, ...]:
    return tuple(array.ctypes.data for array in arrays)


class Machine:
    """Any thread may call it. A refusal or a fault raises Error, and the machine stays usable."""

    def __init__(self, request: Mapping[str, Any], launch_order: list["Machine"]) -> None:
        self._lock = threading.RLock()
        self._launch_order = launch_order
        self._handle = _load().scsim_machine_new(to_json(request).encode())
        description = _load().scsim_machine_describe(self._handle)
        if description is None:
            report = self.report()
            self.close()
            raise Error(report)
        self.figures: dict[str, Any] = json.loads(description)
        """preset, devices, sparsecores_per_device, tiles, lanes, spmem_bytes and so on."""

    def finish(self) -> None:
        """Completes the trace. Only reports can follow."""
        self._call("finish")

    def close(self) -> None:
        with self._lock:
            _load().scsim_machine_free(self._handle)
            self._handle = None

    def report(self) -> Report:
        return _report.take(self._call("report"))

    def compile_embedding(self, operation: Mapping[str, Any]) -> int:
        return int(self._call("compile_embedding", to_json(operation).encode()))

    def compile_program(self, operation: Mapping[str, Any]) -> int:
        return int(self._call("compile_program", to_json(operation).encode()))

    def listing(self, operation: int) -> str:
        """An operation's tile code, as assembly."""
        return str(self._call("listing", operation).decode())

    def launch_embedding(
        self,
        operation: int,
        devices: Sequence[DeviceArrays],
        minibatches: int,
        hyperparameters: Sequence[float] = (),
        statistics: HostStatistics | None = None,
    ) -> None:
        arrays = [
            _DeviceArrays(_addresses(d.csr), _addresses(d.variables), d.activations.ctypes.data)
            for d in devices
        ]
        launch = _EmbeddingLaunch(
            _c_array(_DeviceArrays, arrays),
            minibatches,
            _c_array(c_float, hyperparameters),
            len(hyperparameters),
            statistics and _c_array(c_int64, statistics),
        )
        self._launch("launch_embedding", operation, launch)

    def launch_program(
        self,
        operation: int,
        buffers: Mapping[str, Sequence[NDArray[Any]]],
        arguments: Sequence[int] = (),
    ) -> None:
        """A buffer is a contiguous array for each core, or for each device if it is `shared`."""
        bound = [
            _Buffer(name.encode(), _c_array(c_void_p, _addresses(parts)), parts[0].nbytes)
            for name, parts in buffers.items()
        ]
        launch = _ProgramLaunch(
            _c_array(_Buffer, bound), len(bound), _c_array(c_int64, arguments), len(arguments)
        )
        self._launch("launch_program", operation, launch)

    def _launch(self, function: str, operation: int, launch: ctypes.Structure) -> None:
        with self._lock:
            try:
                self._call(function, operation, ctypes.byref(launch))
                self._launch_order.append(self)
            finally:
                if messages := self._call("messages"):  # its warnings are in the report too
                    os.write(2, json.loads(messages)["printed"].encode())

    def _call(self, function: str, *arguments: Any) -> Any:
        with self._lock:
            if self._handle is None:
                raise _report.bad_input("this function was compiled in a simulation that has ended")
            result = getattr(_load(), f"scsim_machine_{function}")(self._handle, *arguments)
            if result == -1:
                raise Error(self.report())
            return result
