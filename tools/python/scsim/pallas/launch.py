"""Lowers Pallas kernels in a JAX program to launches on the simulated machine."""

import ctypes
import functools
import math
import mmap
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from scsim._report import bad_input, refusal
from scsim.jax import host_call
from scsim.jax.machine import Machine
from scsim.jax.simulation import Simulation
from scsim.pallas.assembly import Target
from scsim.pallas.buffers import AllocationFailure
from scsim.pallas.context import CompileError
from scsim.pallas.kernel import Kernel, Options, compile_kernel
from scsim.pallas.values import Buffer

Bytes = NDArray[np.uint8]

_LIBC = ctypes.CDLL(None)
_HUGE_PAGE_BYTES = 2 << 20


def _bytes_of(buffer: Buffer, array: NDArray[Any]) -> Bytes:
    """XLA keeps an array row by row, with two 4-bit values in a byte, whatever NumPy is told."""
    return array.reshape(-1).view(np.uint8)[: math.ceil(array.size * buffer.type.bits / 8)]


def _values_of(buffer: Buffer, data: Bytes) -> NDArray[Any]:
    if buffer.type.bits == 4:
        return np.stack([data & 15, data >> 4], -1).ravel()
    return data.view(f"u{buffer.type.bits // 8}")


def _data_of(buffer: Buffer, values: NDArray[Any]) -> Bytes:
    flat = np.ascontiguousarray(values).ravel()
    if buffer.type.bits == 4:
        pairs = np.pad(flat, (0, flat.size % 2)).reshape(-1, 2)
        flat = pairs[:, 0] | pairs[:, 1] << 4
    return flat.view(np.uint8)


def _pack_rows(buffer: Buffer, data: Bytes) -> Bytes:
    """Puts the same column of neighbouring rows in one word."""
    (*_, rows, columns), packing = buffer.shape, buffer.type.packing
    values = _values_of(buffer, data)[: math.prod(buffer.shape)].reshape(-1, rows, columns)
    padded = np.pad(values, [(0, 0), (0, -rows % packing), (0, 0)])
    return _data_of(buffer, padded.reshape(-1, packing, columns).swapaxes(1, 2))


def _unpack_rows(buffer: Buffer, words: Bytes) -> Bytes:
    (*_, rows, columns), packing = buffer.shape, buffer.type.packing
    padded = _values_of(buffer, words).reshape(-1, columns, packing).swapaxes(1, 2)
    return _data_of(buffer, padded.reshape(-1, rows + -rows % packing, columns)[:, :rows])


def _clear(part: Bytes) -> None:
    """XLA's new arrays lie on small pages, whose first touch would take longer than the kernel."""
    lead = part.ctypes.data % mmap.PAGESIZE
    start, length = ctypes.c_void_p(part.ctypes.data - lead), ctypes.c_size_t(part.nbytes + lead)
    if part.nbytes >= _HUGE_PAGE_BYTES:
        _LIBC.madvise(start, length, mmap.MADV_HUGEPAGE)
    part[...] = 0


def _launch(
    machine: Machine,
    operation: int,
    kernel: Kernel,
    options: Options,
    inputs: list[host_call.Arrays],
    outputs: list[host_call.Arrays],
) -> None:
    parts: dict[str, list[Bytes]] = {}
    for number, buffer in enumerate(kernel.buffers):
        if number in options.aliases:
            continue
        devices = zip(inputs, outputs, strict=True)
        data = [_bytes_of(buffer, (ins + outs)[number]) for ins, outs in devices]
        for part in data if number >= options.inputs else []:
            _clear(part)  # so that what the kernel never writes is the same each time
        parts[buffer.name] = [_pack_rows(buffer, d) for d in data] if buffer.packs_rows else data
    machine.launch_program(operation, parts)
    for number, buffer in enumerate(kernel.buffers[options.inputs :]):
        for words, arrays in zip(parts[buffer.name], outputs, strict=True):
            if buffer.packs_rows:
                _bytes_of(buffer, arrays[number])[...] = _unpack_rows(buffer, words)


def lower_module(
    simulation: Simulation,
    ctx: Any,
    *operands: Any,
    module: Any,
    kernel_name: str,
    input_output_aliases: Sequence[tuple[int, int]],
    disable_bounds_checks: bool,
    tiling: Any,
    **_: Any,
) -> list[Any]:
    """Takes the place of the custom call that JAX would hand to XLA's TPU compiler."""
    machine = simulation.machine(host_call.device_count(ctx))
    figures = machine.figures
    target = Target(
        figures["lanes"],
        figures["tiles"],
        figures["sparsecores_per_device"],
        figures["spmem_bytes"],
    )
    options = Options(
        name=kernel_name,
        inputs=len(operands),
        operands=len(operands) + len(ctx.avals_out),
        aliases={len(operands) + output: source for source, output in input_output_aliases},
        tc_tiling=tiling is None or tiling.name != "SPARSE_CORE",
        checks_bounds=not disable_bounds_checks,
        checks_races=simulation.checks_races,
    )
    try:
        kernel = compile_kernel(module, target, options)
    except CompileError as problem:
        raise bad_input(str(problem)) from None
    except AllocationFailure as problem:
        raise refusal("spmem_overflow", str(problem)) from None
    operation = machine.compile_program(
        {
            "name": kernel_name,
            "text": kernel.assembly,
            "source": str(kernel.source),
            "constants": simulation.constants,
        }
    )
    simulation.kernels.append((kernel_name, machine, operation))
    launch = functools.partial(_launch, machine, operation, kernel, options)
    # On the CPU every array is in one memory, whatever space the kernel takes it in.
    ins, outs = (
        [jax.core.ShapedArray(a.shape, a.dtype) for a in avals]
        for avals in (ctx.avals_in, ctx.avals_out)
    )
    ctx = ctx.replace(avals_in=ins, avals_out=outs)
    return host_call.emit(simulation, ctx, operands, launch, dict(input_output_aliases))
