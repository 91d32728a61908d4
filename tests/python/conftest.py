import os
import subprocess
import sys
from pathlib import Path

import pytest

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["KERAS_BACKEND"] = "jax"

ROOT = Path(__file__).resolve().parents[2]
os.environ["PYTHONPATH"] = str(ROOT / "tools" / "python")


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture
def python(tmp_path):
    """Runs this Python in a temporary folder, and checks its exit code."""

    def run(*arguments, code=0, **options):
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)
        assert done.returncode == code, done.stderr
        return done

    return run


def pytest_terminal_summary(terminalreporter):
    """The line that tools/test adds up over all suites."""
    count = {key: len(value) for key, value in terminalreporter.stats.items()}
    failed = count.get("failed", 0) + count.get("error", 0)
    passed, skipped = count.get("passed", 0), count.get("skipped", 0)
    terminalreporter.write_line(f"tests: {passed} passed, {failed} failed, {skipped} skipped")
