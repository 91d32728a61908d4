"""The commands, as functions that return their reports."""

import json
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from scsim import _library, _report
from scsim._report import Error, Report

if TYPE_CHECKING:
    from scsim._data import Source

Path = str | os.PathLike[str]
Workload = Path | Mapping[str, Any]
"""A workload file, its keys as a mapping, or the report of `init`."""
Settings = Mapping[str, Any] | Iterable[str] | None
"""What `--set` takes: {key: value}, or a list of KEY=VALUE."""
Progress = bool | Callable[[str, int, int], None] | None
"""Whether to show progress, or a function of (unit, done, total). None shows it to a person."""

_QUIET_SECONDS = 1.0


def run(
    workload: Workload,
    *,
    data: Any = None,
    set: Settings = None,
    progress: Progress = None,
    **options: Any,
) -> Report:
    """Simulates a workload, and says how long a step takes and why.

    `data` replaces the workload's own: a path, anything with an Arrow stream, {name: array}, or a
    function that yields batches. Other keywords are the options of `scsim run`, with _ for -.
    """
    return _command("run", workload, data, set, progress, options)


def check(
    workload: Workload,
    *,
    data: Any = None,
    set: Settings = None,
    progress: Progress = None,
    **options: Any,
) -> Report:
    """Gives the memory plan, and how far the workload can grow. The arguments are as for `run`."""
    return _command("check", workload, data, set, progress, options)


def limits(
    workload: Workload,
    *,
    data: Any = None,
    set: Settings = None,
    progress: Progress = None,
    **options: Any,
) -> Report:
    """Finds the limits that the data needs. The arguments are as for `run`."""
    return _command("limits", workload, data, set, progress, options)


def sweep(
    workload: Workload,
    vary: Mapping[str, str | Iterable[Any]] | Iterable[str],
    *,
    data: Any = None,
    set: Settings = None,
    progress: Progress = None,
    **options: Any,
) -> Report:
    """Runs every combination in `vary`: {key: values}, where values may be text like "1:8:x2"."""
    if isinstance(vary, Mapping):
        vary = [f"{key}={_values(values)}" for key, values in vary.items()]
    return _command("sweep", workload, data, set, progress, {"vary": _list(vary), **options})


def tune(
    workload: Workload,
    *,
    data: Any = None,
    set: Settings = None,
    progress: Progress = None,
    **options: Any,
) -> Report:
    """Searches for the fastest settings that fit and drop nothing."""
    return _command("tune", workload, data, set, progress, options)


def init(data: Any, *, set: Settings = None, progress: Progress = None, **options: Any) -> Report:
    """Drafts a workload from data. The other functions take the report as their workload."""
    paths = _paths(data)
    source = None if paths else _source(data, {})
    request = {"command": "init", "arguments": [source.path] if source else paths, **options}
    return _call({**request, "set": settings_of(set)}, source, progress)


def _plain(value: Any) -> Any:
    """For json: paths, NumPy's numbers and arrays, and other containers."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable):
        return list(value)
    raise _report.bad_input(f"{value!r} is no number, text, list or mapping")


def to_json(value: Any) -> str:
    try:
        return json.dumps(value, default=_plain, allow_nan=False, ensure_ascii=False)
    except (TypeError, ValueError) as error:
        raise _report.bad_input(f"a workload or an option cannot hold this: {error}") from None


def _yaml(value: Any) -> str:
    """Text is taken as on the command line. For the rest, JSON is YAML."""
    return value if isinstance(value, str) else to_json(value)


def _values(values: str | Iterable[Any]) -> str:
    return ",".join(map(_yaml, _list(values)))


def _list(items: Any) -> list[Any]:
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def settings_of(settings: Settings) -> list[str]:
    if isinstance(settings, Mapping):
        return [f"{key}={_yaml(value)}" for key, value in settings.items()]
    return _list(settings or ())


def _paths(data: Any) -> list[str]:
    """The paths that `data` names, if it is a path or a list of them."""
    items = data if isinstance(data, list | tuple) else [data]
    if all(isinstance(item, str | os.PathLike) for item in items):
        return [os.fspath(item) for item in items]
    return []


def _command(
    name: str,
    workload: Workload,
    data: Any,
    settings: Settings,
    progress: Progress,
    options: dict[str, Any],
) -> Report:
    request = {"command": name, "keep_html": True, "set": settings_of(settings), **options}
    if isinstance(workload, Report):
        if "workload" not in workload:
            raise _report.bad_input("only the report of init holds a workload")
        request["workload"] = workload["workload"]
    elif isinstance(workload, Mapping):
        request["workload"] = to_json(workload)  # as text, which keeps integers beyond 2**53
    elif isinstance(workload, str | os.PathLike):
        request["arguments"] = [workload]
    else:
        raise _report.bad_input(
            f"a workload is a path or a dict, not a {type(workload).__name__}; "
            "from_jax, from_keras and from_torchrec make one from specs"
        )
    source = None
    if paths := _paths(data):
        # Unlike a workload's own paths, these are relative to the current folder.
        request["set"].insert(0, f"data.path={to_json(list(map(os.path.abspath, paths)))}")
    elif data is not None:
        source = _source(data, workload if isinstance(workload, Mapping) else {})
        request["set"].insert(0, f"data.path={to_json(source.path)}")
    return _call(request, source, progress)


def _source(data: Any, workload: Mapping[str, Any]) -> "Source":
    from scsim._data import Source  # NumPy would double the command's start-up time

    return Source(data, workload)


def _call(request: dict[str, Any], source: "Source | None", progress: Progress) -> Report:
    hooks = _library.Hooks(source.open_stream if source else None)
    with _ProgressLine(hooks, progress) as line:
        report = _report.take(_library.call(to_json(request), hooks, line.update))
    if report["status"] != "ok":
        raise Error(report) from (source.failure if source else None)
    for warning in report["warnings"]:
        warnings.warn(warning, _report.ReportWarning, stacklevel=3 + (request["command"] != "init"))
    return report


def ask(command: str, **request: Any) -> Report:
    """A quick call of the package's own, whose report is returned even for a refusal."""
    text = to_json({"command": command, **request})
    return _report.take(_library.call(text, _library.Hooks(), lambda: None))


class _ProgressLine:
    """Shows how far a long call is, on standard error, and erases that at the end."""

    def __init__(self, hooks: _library.Hooks, progress: Progress) -> None:
        if progress is None:
            progress = "ipykernel" in sys.modules or (
                sys.stderr is not None and sys.stderr.isatty()
            )
        self._hooks, self._progress = hooks, progress
        self._start, self._width = time.monotonic(), 0

    def update(self) -> None:
        if self._hooks.progress is None:
            return
        unit, done, total = self._hooks.progress
        if callable(self._progress):
            self._progress(unit, done, total)
        elif self._progress and time.monotonic() - self._start > _QUIET_SECONDS:
            line = f"scsim: {unit} {done:,}" + (f" of {total:,}" if total else "")
            print(f"\r{line:{self._width}}", end="", file=sys.stderr, flush=True)
            self._width = max(self._width, len(line))

    def __enter__(self) -> "_ProgressLine":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None and callable(self._progress):
            self.update()
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)
