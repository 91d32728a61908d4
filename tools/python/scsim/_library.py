"""The binding of scsim.h. ctypes releases the GIL during every call."""

import contextlib
import ctypes
import functools
import os
import threading
from collections.abc import Callable, Sequence
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_int, c_int64, c_void_p
from pathlib import Path
from typing import Any

_FILE_NAME = "libscsim-python.so"

StreamOpener = Callable[[Sequence[str] | None, int], None]
"""Takes the wanted columns, or None for all, and the address of an ArrowArrayStream to fill."""

_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "scsim_call_new": (c_void_p, c_char_p, c_void_p),
    "scsim_call_run": (c_void_p, c_void_p),
    "scsim_call_cancel": (c_bool, c_void_p),
    "scsim_call_free": (None, c_void_p),
    "scsim_exit_code": (c_int, c_void_p),
    "scsim_json": (c_char_p, c_void_p),
    "scsim_text": (c_char_p, c_void_p),
    "scsim_html": (c_char_p, c_void_p),
    "scsim_tables": (c_char_p, c_void_p),
    "scsim_free": (None, c_void_p),
    "scsim_version": (c_char_p,),
    "scsim_main": (c_int, c_int, c_void_p, c_void_p),
}


def _find() -> Path:
    """The library is in the installed package, or in the build folder of a checkout."""
    package = Path(__file__).resolve().parent
    if (package / _FILE_NAME).exists():
        return package / _FILE_NAME
    build = Path(os.environ.get("SCSIM_BUILD", package.parents[2] / "build"))
    built = build / "tools" / "python" / _FILE_NAME
    if not built.exists():
        raise ImportError(f"{built} is missing: run `pip install .`, or build with Meson")
    return built


def declare(library: ctypes.CDLL, signatures: dict[str, tuple[Any, ...]]) -> ctypes.CDLL:
    """Gives functions their types: the result's, then those of the arguments."""
    for name, (result, *arguments) in signatures.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


@functools.cache
def load() -> ctypes.CDLL:
    return declare(ctypes.CDLL(str(_find())), _SIGNATURES)


_Progress = CFUNCTYPE(None, c_void_p, c_char_p, c_int64, c_int64)
_OpenStream = CFUNCTYPE(c_void_p, c_void_p, c_char_p, POINTER(c_char_p), c_void_p)


class _ScsimHooks(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("progress", _Progress),
        ("open_stream", _OpenStream),
        ("write", c_void_p),
        ("read_line", c_void_p),
    )


class Hooks:
    """What a call borrows from Python: streams of data, and a place to note its progress."""

    def __init__(self, open_data: StreamOpener | None = None) -> None:
        self.progress: tuple[str, int, int] | None = None
        self._open_data = open_data
        self._messages: list[ctypes.Array[ctypes.c_char]] = []
        self._struct = _ScsimHooks(
            progress=_Progress(self._note_progress), open_stream=_OpenStream(self._open_stream)
        )
        self.pointer = ctypes.addressof(self._struct)

    def _note_progress(self, _: int, unit: bytes, done: int, total: int) -> None:
        self.progress = (unit.decode(), done, total)

    def _open_stream(self, _: int, path: bytes, names: Any, stream: int) -> int | None:
        try:
            columns: list[str] | None = [] if names else None
            while columns is not None and (name := names[len(columns)]) is not None:
                columns.append(name.decode())
            self._open(os.fsdecode(path), columns, stream)
        except Exception as error:
            message = ctypes.create_string_buffer(str(error).encode(errors="replace"))
            self._messages.append(message)
            return ctypes.addressof(message)
        return None

    def _open(self, path: str, columns: Sequence[str] | None, stream: int) -> None:
        if not path.startswith("arrow:"):
            from scsim import _parquet

            _parquet.open_stream(path, columns, stream)
        elif self._open_data is None:
            raise ValueError("this path stands for data in Python's memory: pass that as data=")
        else:
            self._open_data(columns, stream)


def call(request: str, hooks: Hooks, while_waiting: Callable[[], None]) -> int:
    """Makes a call and returns its ScsimReport.

    The work is done on another thread, because Python handles signals only between its own
    instructions. Any exception here, such as Ctrl-C's, cancels the call.
    """
    library = load()
    handle = library.scsim_call_new(request.encode(), hooks.pointer)
    reports: list[int] = []
    finished = threading.Event()

    def work() -> None:
        reports.append(library.scsim_call_run(handle))
        finished.set()

    threading.Thread(target=work, name="scsim").start()
    try:
        while not finished.wait(0.1):
            while_waiting()
    except BaseException:
        while not finished.is_set():
            library.scsim_call_cancel(handle)
            with contextlib.suppress(KeyboardInterrupt):
                finished.wait()
        library.scsim_free(reports[0])
        raise
    finally:
        library.scsim_call_free(handle)
    return reports[0]
