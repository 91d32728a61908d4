"""python -m scsim.jax: runs a script, with the simulator as its SparseCore."""

import argparse
import dataclasses
import json
import os
import runpy
import sys
import traceback
from pathlib import Path
from typing import Any

from scsim import Error, Report
from scsim._report import bad_input
from scsim.jax import Options, Simulation, outputs, simulate


def _constant(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        return name, int(value, 0) if "." not in value else float(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text} is not NAME=NUMBER") from None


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
    add("--xprof", metavar="DIR", help="write a profile for XProf")
    add("--details", action="store_true", help="report on every stack, core and stall cause")
    add("--listing", metavar="FILE", help="write the tile code of the Pallas kernels")
    add(
        "--no-race-check",
        dest="check_races",
        action="store_false",
        help="do not look for races in Pallas kernels",
    )
    add(
        "-D",
        dest="constants",
        type=_constant,
        action="append",
        metavar="NAME=VALUE",
        help="define a constant for the assembler, in Pallas kernels; repeatable",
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
    frames = ending.__traceback__
    while frames and frames.tb_frame.f_code.co_filename in (__file__, "<frozen runpy>"):
        frames = frames.tb_next
    traceback.print_exception(type(ending), ending, frames)
    return 130 if isinstance(ending, KeyboardInterrupt) else 1


def _run(
    arguments: argparse.Namespace, options: dict[str, Any], command: list[str]
) -> tuple[Report, str, int]:
    """Returns the report, the listing and the exit code."""
    simulation: Simulation | None = None
    try:
        if not arguments.module and not os.path.exists(command[0]):
            raise bad_input(f"{command[0]}: there is no such script")
        with simulate(arguments.machine, arguments.devices, **options) as simulation:
            _execute(command, bool(arguments.module))
    except Error as error:
        report = simulation.report if simulation else error.report
        report.update(status=error.status, error=error.report["error"])
        return report, simulation.listing() if simulation else "", error.report.exit_code
    except BaseException as ending:
        if simulation is None:
            raise
        return simulation.report, simulation.listing(), _exit_code(ending)
    return simulation.report, simulation.listing(), 0


def main() -> int:
    parser = _parser()
    arguments = parser.parse_args()
    command = (arguments.module or []) + arguments.script
    if command[:1] == ["--"]:
        del command[0]
    if not command:
        parser.error("name a script, or a module after -m")
    given: dict[str, Any] = vars(arguments) | {
        "name": command[0],
        "constants": dict(arguments.constants or ()),
    }
    options = {field.name: given[field.name] for field in dataclasses.fields(Options)}
    files = [
        (arguments.json, "a JSON report"),
        (arguments.html, "a page from scsim"),
        (arguments.listing, "a listing"),
    ]
    folder = Path.cwd()  # the script may leave it
    try:
        outputs.check([*files, *Options(**options).files()])
        report, listing, code = _run(arguments, options, command)
        sys.stdout.flush()
        for warning in report["warnings"]:
            print(f"warning: {warning}", file=sys.stderr)
        print(report, file=sys.stderr)
        texts = (json.dumps(report, indent="\t") + "\n", report.html, listing)
        for (path, _), text in zip(files, texts, strict=True):
            if path and text is not None:
                outputs.write_text(path if path == "-" else folder / path, text)
    except Error as error:
        print(error.report, file=sys.stderr)
        return error.report.exit_code
    return code


if __name__ == "__main__":
    sys.exit(main())
