"""scsim: a cycle-approximate simulator of a SparseCore-style embedding accelerator.

All simulation is in the C library. This package connects it to the specs and the data of a job.
"""

import importlib
from typing import TYPE_CHECKING

from scsim._commands import check, init, limits, run, sweep, tune
from scsim._report import Error, Report, ReportWarning
from scsim._specs import from_jax, from_keras, from_torchrec

if TYPE_CHECKING:
    from scsim import jax as jax

    __version__: str

__all__ = [
    "Error",
    "Report",
    "ReportWarning",
    "check",
    "from_jax",
    "from_keras",
    "from_torchrec",
    "init",
    "limits",
    "run",
    "sweep",
    "tune",
]


def __getattr__(name: str) -> object:
    if name == "jax":
        return importlib.import_module("scsim.jax")
    if name == "__version__":
        return importlib.import_module("scsim._library").load().scsim_version().decode()
    raise AttributeError(f"module 'scsim' has no attribute {name!r}")
