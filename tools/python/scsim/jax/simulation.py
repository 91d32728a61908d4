"""The state of one simulated JAX program."""

import collections
import contextlib
import dataclasses
import shutil
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scsim import _commands
from scsim._report import Report, bad_input
from scsim.jax import outputs
from scsim.jax.batches import Batches
from scsim.jax.machine import Machine


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """The keywords of `simulate`."""

    set: _commands.Settings = None
    """Workload keys under `machine`, `kernel` or `checks`."""
    trace: _commands.Path | None = None
    trace_tiles: int | None = None
    xprof: _commands.Path | None = None
    """A folder to write a profile for XProf to."""
    workload: _commands.Path | None = None
    """A file to write the job to, with its batches beside it."""
    profile: bool = False
    details: bool = False
    check_races: bool = True
    """In Pallas kernels."""
    constants: Mapping[str, float] | None = None
    """For the assembler, in Pallas kernels."""
    threads: int | None = None
    name: str | None = None
    """What the report's title calls the program."""

    def files(self) -> list[tuple[_commands.Path | None, str]]:
        batches = Path(self.workload).with_suffix(".npz") if self.workload else None
        return [
            (self.trace, "a trace"),
            (self.workload, "a job's workload"),
            (batches, "a job's batches"),
        ]


class Simulation:
    """What `simulate` gives. Its `report` covers every launch so far, and lasts after the block."""

    def __init__(self, machine: str | Mapping[str, Any], devices: int, options: Options) -> None:
        if devices < 1:
            raise bad_input(f"a simulation needs at least one device, not {devices}")
        if "-" in (options.trace, options.workload):
            raise bad_input("standard output is the program's own; name a file for this output")
        outputs.check(options.files())
        self.devices = devices
        self.constants = dict(options.constants or {})
        self.checks_races = options.check_races
        self.kernels: list[tuple[str, Machine, int]] = []
        """The name, machine and operation of each Pallas kernel that has been compiled."""
        self.launch_failures: list[Exception] = []
        self.warnings: list[str] = []
        self.batches = Batches(keep_ids=options.workload is not None)
        self._options = options
        self._folder = Path.cwd()  # the program may leave it
        self._section = {"preset": machine} if isinstance(machine, str) else dict(machine)
        self._settings = _commands.settings_of(options.set)
        self._machines: dict[int, Machine] = {}
        self._launch_order: list[Machine] = []
        self._scratch = tempfile.TemporaryDirectory(prefix="scsim-")
        self._final: tuple[Report, str] | None = None
        self.figures = self.machine(devices).figures
        """preset, sparsecores_per_device, tiles, lanes, spmem_bytes and so on."""

    def machine(self, devices: int) -> Machine:
        """The machine for operations that span so many devices. Most programs use one number."""
        if devices not in self._machines:
            options = self._options
            request = {
                "workload": {"machine": self._section},
                "set": [*self._settings, f"machine.devices={devices}"],
                "keep_html": True,
                "report_races": options.check_races,
                "trace": options.trace and self._scratch_path("trace", devices),
                "xprof": options.xprof and self._scratch_path("xprof", devices),
            }
            for key in ("trace_tiles", "profile", "details", "threads", "name"):
                request[key] = getattr(options, key)
            request = {key: value for key, value in request.items() if value is not None}
            self._machines[devices] = Machine(request, self._launch_order)
        return self._machines[devices]

    def _scratch_path(self, kind: str, devices: int) -> Path:
        return Path(self._scratch.name, f"{kind}-{devices}")

    @property
    def is_active(self) -> bool:
        return self._final is None

    @property
    def report(self) -> Report:
        if self._final:
            return self._final[0]
        wait_for_launches()
        reports = {machine: machine.report() for machine in self._machines.values()}
        main = self._main_devices()
        report = reports[self._machines[main]]
        others = [warning for other in reports.values() for warning in other["warnings"]]
        report["warnings"] = list(dict.fromkeys([*others, *self.warnings]))
        report.setdefault("launches", [])
        report.text = report.text or "No SparseCore operation has run.\n"
        if len(set(self._launch_order)) > 1:
            launches = {
                machine: iter(other.get("launches", ())) for machine, other in reports.items()
            }
            report["launches"] = [next(launches[machine]) for machine in self._launch_order]
            report["warnings"].append(
                "the program's operations span different numbers of devices. `launches` lists all "
                f"of them; the other figures cover those on {main}"
            )
        return report

    def listing(self) -> str:
        """The tile code of the Pallas kernels, as assembly."""
        if self._final:
            return self._final[1]
        return "\n".join(
            f"{outputs.LISTING_HEADING}{' '.join(name.split())}\n{machine.listing(operation)}"
            for name, machine, operation in dict.fromkeys(self.kernels)
        )

    def _main_devices(self) -> int:
        """The number of devices that most launches span, or else that was last compiled for."""
        launches = collections.Counter(self._launch_order)
        return max(reversed(self._machines), key=lambda n: launches[self._machines[n]])

    def close(self) -> None:
        """Writes the outputs. The report and the listing are kept even if that fails."""
        with contextlib.ExitStack() as cleanup:
            for machine in self._machines.values():
                cleanup.callback(machine.close)
            cleanup.callback(self.batches.close)
            cleanup.enter_context(self._scratch)
            self._final = report, _ = self.report, self.listing()
            main, options = self._main_devices(), self._options
            self._machines[main].finish()
            if options.trace:
                with (
                    self._scratch_path("trace", main).open("rb") as source,
                    outputs.replacing(self._folder / options.trace) as path,
                    path.open("wb") as target,
                ):
                    shutil.copyfileobj(source, target)
            if options.xprof:
                folder = self._folder / options.xprof
                shutil.copytree(self._scratch_path("xprof", main), folder, dirs_exist_ok=True)
            if options.workload:
                from scsim.jax import recording

                report["warnings"] += recording.write(
                    self.batches,
                    self._folder / options.workload,
                    self._section | {"devices": main},
                    self._settings,
                    main * self.figures["sparsecores_per_device"],
                )


def wait_for_launches() -> None:
    """JAX dispatches its work asynchronously."""
    if (jax := sys.modules.get("jax")) and jax._src.xla_bridge.backends_are_initialized():
        for array in jax.live_arrays():
            with contextlib.suppress(jax.errors.JaxRuntimeError):
                array.block_until_ready()
        with contextlib.suppress(jax.errors.JaxRuntimeError):
            jax.effects_barrier()
        # Otherwise JAX raises a launch's failure once more when the process ends.
        jax._src.dispatch.runtime_tokens.clear()
