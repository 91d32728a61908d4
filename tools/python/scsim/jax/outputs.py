"""Output files. Each is written whole or not at all, and replaces only a file of its own kind."""

import contextlib
import os
import re
import sys
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

from scsim._report import bad_input, refusal

WORKLOAD_HEADING = "# A JAX job, as `python -m scsim.jax` ran it.\n"
BATCHES_MARK = "scsim_steps"
"""The first array of a job's npz file."""
LISTING_HEADING = "; kernel "

# How each kind of file starts.
_KINDS = {
    "a JSON report": r'\{\s*"format":\s*\d+,\s*"status":',
    "a page from scsim": r"<!DOCTYPE html>.*<title>scsim ",
    "a trace": r'\{"displayTimeUnit":"ns","traceEvents":',
    "a listing": LISTING_HEADING,
    "a job's workload": re.escape(WORKLOAD_HEADING),
    "a job's batches": r"PK\x03\x04.{26}" + BATCHES_MARK,
}
_RECOGNISED_BYTES = 4096


def check(files: Iterable[tuple[str | os.PathLike[str] | None, str]]) -> None:
    """Takes (path, kind) pairs, and refuses now what could otherwise fail only after the job."""
    taken = set()
    for path, kind in files:
        if path is None or path == "-":
            continue
        target = Path(path).resolve()
        if target in taken and not target.is_char_device():
            raise bad_input(f"{path} is named for two outputs; give each its own file")
        taken.add(target)
        if target.is_dir() or not os.access(
            path if os.path.exists(path) else target.parent, os.W_OK
        ):
            raise refusal("io_error", f"cannot write {path}: name a file in a writable folder")
        if target.is_file():
            with target.open(encoding="latin-1", newline="") as file:
                start = file.read(_RECOGNISED_BYTES)
            if start and not re.match(_KINDS[kind], start, re.DOTALL):
                raise bad_input(
                    f"{path} exists and is not {kind}, so it will not be replaced\n"
                    "  choose another name for the output, or remove the file first"
                )


@contextlib.contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Gives the file to write. A pipe or a device cannot be replaced, so that is itself."""
    target = Path(path).resolve()
    temporary = target.with_name(f".scsim-{uuid.uuid4().hex[:8]}")
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            yield Path(path)
        else:
            yield temporary
            temporary.replace(target)
    except OSError as error:
        raise refusal("io_error", f"cannot write {path}: {error.strerror}") from error
    finally:
        if temporary.exists():
            temporary.unlink()


def write_text(path: str | Path, text: str) -> None:
    if path == "-":
        sys.stdout.write(text)
        return
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")
