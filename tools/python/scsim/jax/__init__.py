"""Runs JAX programs with the simulator as their SparseCore.

`python -m scsim.jax` runs a script unchanged. `simulate` does the same for a block of code.
"""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from scsim._commands import Path, Settings
from scsim._report import Error
from scsim.jax import hooks
from scsim.jax.simulation import Simulation

__all__ = ["Simulation", "simulate"]


@contextlib.contextmanager
def simulate(
    machine: str | Mapping[str, Any] = "v5p",
    devices: int = 1,
    *,
    set: Settings = None,
    trace: Path | None = None,
    trace_tiles: int | None = None,
    profile: bool = False,
    workload: Path | None = None,
    threads: int | None = None,
) -> Iterator[Simulation]:
    """Inside the block, JAX has `devices` devices, and their SparseCore operations are simulated.

    `machine` is a preset, or a workload's `machine` section. `trace` is a file to write, and
    `workload` one to write the job to, with its batches beside it.
    """
    options = {"trace_tiles": trace_tiles, "profile": profile, "threads": threads}
    simulation = Simulation(machine, devices, set, trace, workload, options)
    try:
        with contextlib.closing(simulation), hooks.installed(simulation):
            yield simulation
    except Exception as error:
        # XLA passes on only the message of what a launch raised.
        for failure in simulation.launch_failures:
            if isinstance(failure, Error) and failure is not error and str(failure) in str(error):
                raise Error(failure.report) from error
        raise
