"""The state of one kernel's translation, and the table of rules for Mosaic's operations."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from scsim.pallas.assembly import Assembly, Operand, Source, Target, Unsupported, quoted
from scsim.pallas.buffers import Buffers
from scsim.pallas.values import Ref, Scalar, Value

Rule = Callable[..., Value | Sequence[Value] | None]
"""Takes the context, the operation and its operands' values, and returns its results."""

RULES: dict[str, Rule] = {}

_FILE_AND_LINE = re.compile(r'"((?:[^"\\]|\\.)*)":(\d+):\d+')
_ESCAPE = re.compile(rb"\\([0-9A-F]{2}|.)")


def rule(*names: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


def source_of(location: Any) -> Source | None:
    """The innermost frame of the user's own code."""
    found = _FILE_AND_LINE.search(str(location))
    if found is None:
        return None
    file = _ESCAPE.sub(
        lambda m: bytes.fromhex(m[1].decode()) if len(m[1]) == 2 else m[1], found[1].encode()
    )
    return Source(file.decode(errors="replace"), int(found[2]))


def attribute(op: Any, name: str, default: Any = None) -> Any:
    """The value of a number, a flag or a string."""
    return op.attributes[name].value if name in op.attributes else default


def enumerator(op: Any, name: str) -> str:
    """`sum`, of an attribute such as #tpu.reduction_kind<sum>."""
    return str(op.attributes[name]).rpartition("<")[2].rstrip(">")


class CompileError(Exception):
    """An operation cannot be compiled. The message names it and its Python line."""


class Context:
    def __init__(self, target: Target, buffers: Buffers, checks_bounds: bool) -> None:
        self.target, self.buffers, self.checks_bounds = target, buffers, checks_bounds
        self.has_adding_streams = False
        self.asm = Assembly(target.lanes)
        self.values: dict[Any, Value] = {}
        self.mesh: Sequence[int] = ()  # of the function being translated: cores, then subcores

    def __getitem__(self, value: Any) -> Any:
        """What a Mosaic value was translated to, or None for an operand that is left out."""
        return None if value is None else self.values[value]

    def translate(self, block: Any, arguments: Iterable[Value] = ()) -> list[Any]:
        """Translates a block, and returns the operands of its terminator."""
        self.values.update(zip(block.arguments, arguments, strict=True))
        outer = self.asm.source
        *operations, terminator = block.operations
        for op in operations:
            name = op.operation.name
            if name != "arith.constant":
                self.asm.source = source_of(op.location) or outer
            try:
                if name not in RULES:
                    raise Unsupported("scsim does not support this operation")
                results = RULES[name](self, op, *(self.values[value] for value in op.operands))
            except Unsupported as problem:
                raise CompileError(f"{self.asm.source}: cannot compile {name}: {problem}") from None
            if results is not None:
                listed = results if isinstance(results, Sequence) else [results]
                self.values.update(zip(op.results, listed, strict=True))
        self.asm.source = outer
        return [self.values[value] for value in terminator.operands]

    def check_range(
        self, value: Operand, greatest: Operand, what: str, always: bool = False
    ) -> None:
        """Takes no time. Under `disable_bounds_checks` it only reports, unless `always` is set."""
        if not (isinstance(value, int) and isinstance(greatest, int) and 0 <= value <= greatest):
            mnemonic = "check.range" if self.checks_bounds or always else "check.range.warn"
            self.asm.emit(mnemonic, quoted(what), value, greatest)

    def check_lanes(self, vector: str, greatest: Operand, mask: str | None, what: str) -> None:
        mnemonic = "vcheck.range" if self.checks_bounds else "vcheck.range.warn"
        self.asm.emit(mnemonic, quoted(what), vector, greatest, mask)

    def check_slice(self, ref: Ref, starts: Sequence[Scalar], sizes: Sequence[Operand]) -> None:
        for axis, (start, size) in enumerate(zip(starts, sizes, strict=True)):
            greatest = self.asm.add(ref.shape[axis], self.asm.multiply(size, -1))
            shown = f" of size {size}" if isinstance(size, int) else ""
            what = f"the start of a slice{shown} on axis {axis} of {ref.buffer.title}"
            self.check_range(start.index, greatest, what)
