"""The state of one simulated JAX program."""

import collections
import contextlib
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scsim import _commands
from scsim._report import Report, bad_input
from scsim.jax import outputs
from scsim.jax.batches import Batches
from scsim.jax.machine import Machine


class Simulation:
    """What `simulate` gives. Its `report` covers every launch so far, and lasts after the block."""

    def __init__(
        self,
        machine: str | Mapping[str, Any],
        devices: int,
        settings: _commands.Settings,
        trace: _commands.Path | None,
        workload: _commands.Path | None,
        options: Mapping[str, Any],
    ) -> None:
        if devices < 1:
            raise bad_input(f"a simulation needs at least one device, not {devices}")
        self.devices = devices
        self.launch_failures: list[Exception] = []
        self.warnings: list[str] = []
        self._trace, self._workload = (Path(p).resolve() if p else None for p in (trace, workload))
        written = [
            self._trace,
            self._workload,
            self._workload and self._workload.with_suffix(".npz"),
        ]
        outputs.check([path for path in written if path])
        self.batches = Batches(keep_ids=self._workload is not None)
        self._section = {"preset": machine} if isinstance(machine, str) else dict(machine)
        self._settings = _commands.settings_of(settings)
        self._options = {key: value for key, value in options.items() if value is not None}
        self._machines: dict[int, Machine] = {}
        self._traces: dict[int, Path] = {}
        self._launch_order: list[Machine] = []
        self._final_report: Report | None = None
        self.figures = self.machine(devices).figures
        """preset, sparsecores_per_device, tiles, lanes, spmem_bytes and so on."""

    def machine(self, devices: int) -> Machine:
        """The machine for operations that span so many devices. Most programs use one number."""
        if devices not in self._machines:
            request = {
                "workload": {"machine": self._section},
                "set": [*self._settings, f"machine.devices={devices}"],
                **self._options,
            }
            if self._trace:
                request["trace"] = self._traces[devices] = outputs.temporary_for(self._trace)
            self._machines[devices] = Machine(request, self._launch_order)
        return self._machines[devices]

    @property
    def is_active(self) -> bool:
        return self._final_report is None

    @property
    def report(self) -> Report:
        if self._final_report is not None:
            return self._final_report
        wait_for_launches()
        reports = {machine: machine.report() for machine in self._machines.values()}
        main = self._main_devices()
        report = reports[self._machines[main]]
        report["warnings"] += self.warnings
        if len(set(self._launch_order)) > 1:
            launches = {machine: iter(other["launches"]) for machine, other in reports.items()}
            report["launches"] = [next(launches[machine]) for machine in self._launch_order]
            report["warnings"].append(
                "the program's operations span different numbers of devices. `launches` lists all "
                f"of them; the other figures cover those on {main}"
            )
        return report

    def _main_devices(self) -> int:
        """The number of devices that most launches span, or else that was last compiled for."""
        launches = collections.Counter(self._launch_order)
        return max(reversed(self._machines), key=lambda n: launches[self._machines[n]])

    def close(self) -> None:
        main = self._main_devices()
        try:
            if self._workload:
                from scsim.jax import recording

                section = self._section | {"devices": main}
                cores = main * self.figures["sparsecores_per_device"]
                self.warnings += recording.write(
                    self.batches, self._workload, section, self._settings, cores
                )
        finally:
            self._final_report = self.report
            self.batches.close()
            for machine in self._machines.values():
                machine.close()
            for devices, temporary in self._traces.items():
                if self._trace and temporary != self._trace and temporary.exists():
                    temporary.replace(self._trace) if devices == main else temporary.unlink()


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
