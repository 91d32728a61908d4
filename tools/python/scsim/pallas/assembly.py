"""Writes assembly with virtual registers, for a tile or for the sequencer."""

import itertools
import json
import linecache
from typing import NamedTuple

Operand = int | str
"""A constant, or the name of a register."""


class Unsupported(Exception):
    """A kernel does something that cannot be compiled. The caller adds where."""


class Target(NamedTuple):
    lanes: int
    tiles: int
    cores_per_device: int
    spmem_bytes: int


class Source(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


def quoted(text: str, end: str = "") -> str:
    """A string for the assembler, which limits their length."""
    printable = "".join(c if c.isprintable() else " " for c in text)
    return json.dumps(printable.encode()[:900].decode(errors="ignore") + end, ensure_ascii=False)


class Assembly:
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        self.lines: list[str] = []
        self.on_sequencer = True
        self.source = Source("", 0)
        self._written_source: Source | None = None
        self._numbers = itertools.count()

    def emit(self, mnemonic: str, *operands: Operand | None) -> None:
        """An operand of None, such as a mask that is not there, is left out."""
        if self.source != self._written_source:
            file, line = self._written_source = self.source
            text = quoted(linecache.getline(file, line).rstrip())
            self.lines.append(f".loc {quoted(file)}, {line}, {text}")
        listed = ", ".join(str(operand) for operand in operands if operand is not None)
        self.lines.append(f"    {mnemonic} {listed}")

    def register(self, kind: str) -> str:
        """A new `scalar`, `vector` or `mask` register."""
        if kind != "scalar" and self.on_sequencer:
            raise Unsupported("the scalar subcore has no vector unit")
        name = f"{kind}{next(self._numbers)}"
        self.lines.append(f".{kind} {name}")
        return name

    def _result(self, kind: str, mnemonic: str, *operands: Operand | None) -> str:
        result = self.register(kind)
        self.emit(mnemonic, result, *operands)
        return result

    def scalar(self, mnemonic: str, *operands: Operand | None) -> str:
        return self._result("scalar", mnemonic, *operands)

    def vector(self, mnemonic: str, *operands: Operand | None) -> str:
        return self._result("vector", mnemonic, *operands)

    def mask(self, mnemonic: str, *operands: Operand | None) -> str:
        return self._result("mask", mnemonic, *operands)

    def load(self, mnemonic: str, *operands: Operand, mask: str | None) -> str:
        """A vector whose lanes are 0 where the mask, if there is one, is not set."""
        result = self.vector("vmov", 0) if mask else self.register("vector")
        self.emit(mnemonic, result, *operands, mask)
        return result

    def in_scalar(self, operand: Operand) -> str:
        """Float instructions would take a constant for a number, and not for its bits."""
        return operand if isinstance(operand, str) else self.scalar("mov", operand)

    def in_vector(self, operand: Operand) -> str:
        is_vector = isinstance(operand, str) and operand.startswith("vector")
        return str(operand) if is_vector else self.vector("vmov", operand)

    def copy(self, to: str, value: Operand) -> None:
        if to.startswith("mask"):
            self.emit("mor", to, value, value)
        else:
            self.emit("vmov" if to.startswith("vector") else "mov", to, value)

    def add(self, a: Operand, b: Operand) -> Operand:
        if isinstance(a, int) and isinstance(b, int):
            return a + b
        return a if b == 0 else b if a == 0 else self.scalar("add", a, b)

    def multiply(self, a: Operand, b: Operand) -> Operand:
        if isinstance(a, int) and isinstance(b, int):
            return a * b
        return a if b == 1 else b if a == 1 else self.scalar("mul", a, b)

    def new_label(self) -> str:
        return f".label{next(self._numbers)}"

    def place(self, label: str) -> None:
        self.lines.append(f"{label}:")
