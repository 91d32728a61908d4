"""Runs JAX programs with the simulator as their SparseCore.

`python -m scsim.jax` runs a script unchanged. `simulate` does the same for a block of code.
"""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from scsim._report import Error
from scsim.jax import hooks
from scsim.jax.simulation import Options, Simulation

__all__ = ["Options", "Simulation", "simulate"]


@contextlib.contextmanager
def simulate(
    machine: str | Mapping[str, Any] = "v5p", devices: int = 1, **options: Any
) -> Iterator[Simulation]:
    """Inside the block, JAX has `devices` devices, and their SparseCore operations are simulated.

    `machine` is a preset, or a workload's `machine` section. Options lists the other keywords.
    """
    simulation = Simulation(machine, devices, Options(**options))
    try:
        with contextlib.closing(simulation), hooks.installed(simulation):
            yield simulation
    except Exception as error:
        # XLA passes on only the message of what a launch raised.
        for failure in simulation.launch_failures:
            if isinstance(failure, Error) and failure is not error and str(failure) in str(error):
                raise Error(failure.report) from error
        raise
