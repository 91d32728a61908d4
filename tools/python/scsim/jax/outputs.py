"""Output files, which are written whole or not at all."""

import contextlib
import os
import sys
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

from scsim._report import bad_input, refusal


def check(paths: Sequence[str | Path], inputs: Sequence[str] = ()) -> None:
    """Refuses now what could otherwise fail only after the job has run."""
    taken = {Path(path).resolve() for path in inputs}
    for path in paths:
        target = Path(path).resolve()
        if target in taken:
            raise bad_input(f"{path} is also an input or another output; name another file")
        if target.is_dir() or not os.access(target if target.exists() else target.parent, os.W_OK):
            raise refusal("io_error", f"cannot write {path}: name a file in a writable folder")
        taken.add(target)


def temporary_for(path: Path) -> Path:
    """Where to write first. A pipe or a device cannot be replaced, so it is written directly."""
    if path.exists() and not path.is_file():
        return path
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}")


@contextlib.contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    target = Path(path).resolve() if Path(path).is_file() else Path(path)
    temporary = temporary_for(target)
    try:
        yield temporary
        if temporary != target:
            temporary.replace(target)
    except OSError as error:
        raise refusal("io_error", f"cannot write {path}: {error.strerror}") from error
    finally:
        if temporary != target:
            temporary.unlink(missing_ok=True)


def write_text(path: str | Path, text: str) -> None:
    if path == "-":
        sys.stdout.write(text)
        return
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")
