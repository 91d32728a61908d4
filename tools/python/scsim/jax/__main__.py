"""python -m scsim.jax: runs a script, with the simulator as its SparseCore."""

import argparse
import json
import os
import runpy
import sys
import traceback
from pathlib import Path

from scsim import Error, Report
from scsim._report import bad_input
from scsim.jax import Simulation, outputs, simulate


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m scsim.jax",
        usage="%(prog)s [OPTIONS] (SCRIPT | -m MODULE) [ARGS]",
        description="Run a JAX program on simulated SparseCores. The rest of it runs on the CPU.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--machine", default="v5p", metavar="NAME", help="a preset (default: v5p)")
    add("--devices", type=int, default=1, metavar="N", help="JAX devices; a 7x chip is two")
    add("--set", action="append", metavar="KEY=VALUE", help="change a workload key; repeatable")
    add("--json", metavar="FILE", help="write the report as JSON; - is standard output")
    add("--html", metavar="FILE", help="write the report as one offline page")
    add("--trace", metavar="FILE", help="write a trace for Perfetto or Chromium")
    add("--trace-tiles", type=int, metavar="N", help="also trace the tiles of the first N cores")
    add("--profile", action="store_true", help="list the programs with each line's cycles")
    add(
        "--workload", metavar="FILE", help="write the job as a workload, with its batches beside it"
    )
    add("--threads", type=int, metavar="N", help="host threads to use (default: all cores)")
    add("-m", dest="module", nargs=argparse.REMAINDER, help="run a module, as python -m does")
    add("script", nargs=argparse.REMAINDER, help="the script and its own arguments")
    return parser


def _execute(command: list[str], is_module: bool) -> None:
    """As python would, but in this process."""
    sys.argv = command
    if is_module:
        runpy.run_module(command[0], run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = str(Path(command[0]).resolve().parent)
        runpy.run_path(command[0], run_name="__main__")


def _exit_code(ending: BaseException) -> int:
    """Prints what python would for the exception that ended the script."""
    if isinstance(ending, SystemExit):
        if ending.code is None or isinstance(ending.code, int):
            return ending.code or 0
        print(ending.code, file=sys.stderr)
        return 1
    traceback.print_exception(ending)
    return 130 if isinstance(ending, KeyboardInterrupt) else 1


def _run(options: argparse.Namespace, command: list[str]) -> tuple[Report, int]:
    simulation: Simulation | None = None
    try:
        with simulate(
            options.machine,
            options.devices,
            set=options.set,
            trace=options.trace,
            trace_tiles=options.trace_tiles,
            profile=options.profile,
            workload=options.workload,
            threads=options.threads,
        ) as simulation:
            if not options.module and not os.path.exists(command[0]):
                raise bad_input(f"{command[0]}: there is no such script")
            _execute(command, bool(options.module))
    except Error as error:
        report = simulation.report if simulation else error.report
        report.update(status=error.status, error=error.report["error"])
        return report, error.report.exit_code
    except BaseException as ending:
        if simulation is None:
            raise
        return simulation.report, _exit_code(ending)
    return simulation.report, 0


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    command = (options.module or []) + options.script
    if command[:1] == ["--"]:
        del command[0]
    if not command:
        parser.error("name a script, or a module after -m")
    files = [options.json, options.html, options.trace, options.workload]
    try:
        outputs.check([file for file in files if file and file != "-"], inputs=command[:1])
        # The script may change the current folder.
        json_path, html_path = (f if f in (None, "-") else os.path.abspath(f) for f in files[:2])
        report, code = _run(options, command)
        sys.stdout.flush()
        for warning in report["warnings"]:
            print(f"warning: {warning}", file=sys.stderr)
        print(report, file=sys.stderr)
        if json_path:
            outputs.write_text(json_path, json.dumps(report, indent="\t") + "\n")
        if html_path and report.html:
            outputs.write_text(html_path, report.html)
    except Error as error:
        print(error.report, file=sys.stderr)
        return error.report.exit_code
    return code


if __name__ == "__main__":
    sys.exit(main())
