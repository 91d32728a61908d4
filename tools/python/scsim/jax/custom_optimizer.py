"""Compiles the traced update of a custom optimizer, which is StableHLO, to a routine of tile code.

The update is written for one row, and every value in it is a whole row or one number. Each becomes
a vector register, in which one number is repeated. Constants and hyperparameters stay scalar
operands until an instruction needs them as a vector.
"""

import collections
import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from jax.extend.mlir import ir
from jax.interpreters import mlir

from scsim._report import bad_input
from scsim.jax.machine import MAX_SLOTS

# The calling convention of workloads/programs/update.s.
_GRADIENTS, _WEIGHTS, _SLOTS = "v1", "v0", ("v2", "v3", "v4", "v5")
_HYPERPARAMETERS = tuple(f"value{i}" for i in range(6))
_REGISTERS = {
    "v": [f"v{i}" for i in range(16)],
    "m": [f"m{i}" for i in range(2, 8)],
    "r": ["r61", "r62"],
}

# By the type of the operands, then the operation.
_INSTRUCTIONS = {
    "f32": {
        "add": "vfadd",
        "subtract": "vfsub",
        "multiply": "vfmul",
        "divide": "vfdiv",
        "power": "vfpow",
        "maximum": "vfmaximum",
        "minimum": "vfminimum",
        "abs": "vfabs",
        "negate": "vfneg",
        "sqrt": "vfsqrt",
        "rsqrt": "vfrsqrt",
        "exponential": "vfexp",
        "log": "vflog",
        "tanh": "vftanh",
        "floor": "vffloor",
        "ceil": "vfceil",
        "round_nearest_even": "vfround",
    },
    "i32": {
        "add": "vadd",
        "subtract": "vsub",
        "multiply": "vmul",
        "divide": "vdiv",
        "remainder": "vrems",
        "maximum": "vmax",
        "minimum": "vmin",
        "abs": "vabs",
        "and": "vand",
        "or": "vor",
        "xor": "vxor",
    },
    "i1": {"and": "mand", "or": "mor", "xor": "mxor", "not": "mnot"},
}
_COMMUTATIVE = ("add", "multiply", "maximum", "minimum")
_SCANS = {"add": "vscan.fadd", "maximum": "vscan.fmax", "minimum": "vscan.fmin"}


@dataclasses.dataclass(frozen=True, eq=False)
class _Value:
    """An instruction's result, or with no mnemonic an argument that arrives in `register`."""

    kind: str  # of register: v, m or r
    mnemonic: str = ""
    operands: tuple["_Operand", ...] = ()
    register: str = ""


_Operand = _Value | str  # text is a scalar: a constant, or a hyperparameter's name


class _UnsupportedError(Exception):
    pass


def compile_update(
    stablehlo: Any, slots: int, hyperparameters: int, source: str | None
) -> dict[str, Any]:
    """Returns the optimizer as a workload's mapping, with its routine as `text`."""
    try:
        if slots > MAX_SLOTS or hyperparameters > len(_HYPERPARAMETERS):
            raise _UnsupportedError(
                f"it has {slots} slots and {hyperparameters} hyperparameters; the most are "
                f"{MAX_SLOTS} and {len(_HYPERPARAMETERS)}"
            )
        state = [_WEIGHTS, *_SLOTS[:slots]]
        arguments = [_Value("v", register=register) for register in (_GRADIENTS, *state)]
        with mlir.make_ir_context():
            module = ir.Module.parse(stablehlo if isinstance(stablehlo, bytes) else str(stablehlo))
            translator = _Translator(module)
            results = translator.call("main", [*arguments, *_HYPERPARAMETERS[:hyperparameters]])
        if len(results) != len(state):
            raise _UnsupportedError(f"it returns {len(results)} arrays, not {len(state)}")
        lines = _allocate(arguments, dict(zip(state, results, strict=True)))
    except _UnsupportedError as problem:
        place = f"{source}: " if source else ""
        raise bad_input(f"{place}the custom optimizer cannot be compiled: {problem}") from None
    text = "optimizer:\n" + "".join(f"        {line}\n" for line in [*lines, "ret"])
    return {"name": "custom", "text": text, "slots": slots, "whole_rows": translator.reduces}


def _type_of(value: ir.Value) -> str:
    return str(ir.RankedTensorType(value.type).element_type)


def _size_of(value: ir.Value) -> int:
    return math.prod(ir.RankedTensorType(value.type).shape)


def _short_name(operation: Any) -> str:
    return str(operation.operation.name).partition(".")[2]


class _Translator:
    """Turns operations into a graph of instructions."""

    def __init__(self, module: ir.Module) -> None:
        self.reduces = False
        self._functions = {ir.StringAttr(f.attributes["sym_name"]).value: f for f in module.body}
        self._known: dict[tuple[Any, ...], _Value] = {}

    def call(self, name: str, arguments: Sequence[_Operand]) -> list[_Operand]:
        block = self._functions[name].regions[0].blocks[0]
        if len(block.arguments) != len(arguments):
            raise _UnsupportedError(
                f"it uses {len(block.arguments)} arguments, but must use all {len(arguments)}: "
                "the gradient, the table, each slot and each hyperparameter"
            )
        values: dict[Any, Any] = dict(zip(block.arguments, arguments, strict=True))
        *body, end = block.operations
        for operation in body:
            operands = [values[operand] for operand in operation.operands]
            if _short_name(operation) in ("call", "composite"):
                key = "callee" if "callee" in operation.attributes else "decomposition"
                results = self.call(ir.FlatSymbolRefAttr(operation.attributes[key]).value, operands)
            elif _short_name(operation) == "tuple":
                results = [operands]  # type: ignore[list-item]
            else:
                results = [self._translate(operation, operands)]
            values.update(zip(operation.results, results, strict=True))
        results = [values[operand] for operand in end.operands]
        return results[0] if len(results) == 1 and isinstance(results[0], list) else results

    def _emit(self, kind: str, mnemonic: str, *operands: _Operand) -> _Value:
        return self._known.setdefault((mnemonic, *operands), _Value(kind, mnemonic, operands))

    def _vector(self, operand: _Operand) -> _Value:
        if isinstance(operand, _Value) and operand.kind != "r":
            return operand
        return self._emit("v", "vmov", operand)

    def _compute(self, mnemonic: str, first: _Operand, *rest: _Operand) -> _Value:
        return self._emit("m" if mnemonic[0] == "m" else "v", mnemonic, self._vector(first), *rest)

    def _compare(self, mnemonic: str, a: _Operand, b: _Operand) -> _Value:
        return self._emit("m", mnemonic, self._vector(a), b)

    def _select(self, mask: _Operand, a: _Operand, b: _Operand) -> _Value:
        return self._emit("v", "vsel", mask, self._vector(a), b)

    def _translate(self, operation: Any, x: list[_Operand]) -> _Operand:
        name = _short_name(operation)
        if len(operation.results) != 1:
            raise _UnsupportedError(f"{operation.operation.name} is not supported")
        shape = ir.RankedTensorType(operation.result.type).shape
        kind = _type_of(operation.operands[-1] if x else operation.result)
        if sum(size > 1 for size in shape) > 1:
            raise _UnsupportedError(f"{name} gives the shape {shape}, which is more than a row")
        if name in ("broadcast_in_dim", "broadcast", "reshape", "optimization_barrier"):
            return x[0]
        if name == "constant":
            return self._constant(operation, kind)
        if name == "convert":
            return self._convert(x[0], kind, _type_of(operation.result))
        if name in _INSTRUCTIONS.get(kind, {}):
            if name in _COMMUTATIVE and isinstance(x[0], str):
                x.reverse()
            return self._compute(_INSTRUCTIONS[kind][name], *x)
        if name == "compare" and kind in ("f32", "i32"):
            direction = str(operation.attributes["comparison_direction"]).rstrip(">")[-2:].lower()
            return self._compare(("vf" if kind == "f32" else "v") + direction, *x)
        if name == "select" and kind != "i1":
            return self._select(*x)
        if kind == "f32" and name == "reduce":
            return self._reduce(operation, *x)
        if kind == "f32" and (result := self._expand(name, x)):
            return result
        raise _UnsupportedError(f"{operation.operation.name} on {kind} is not supported")

    def _constant(self, operation: Any, kind: str) -> _Operand:
        elements = ir.DenseElementsAttr(operation.attributes["value"])
        if not elements.is_splat:
            raise _UnsupportedError("it has a constant that differs from column to column")
        value: Any = elements.get_splat_value()
        if kind == "i1":
            return self._emit("m", "mset", "MAXVL" if value.value else "0")
        return repr(value.value)

    def _convert(self, x: _Operand, source: str, target: str) -> _Operand:
        """A bf16 is kept as the f32 that it stands for, and only conversions take one."""
        literal = isinstance(x, str) and x not in _HYPERPARAMETERS
        if source == target or (source, target) == ("bf16", "f32"):
            return x
        if literal and target == "f32":
            return repr(float(np.float32(float(str(x)))))
        if source == "i1" and target in ("f32", "i32"):
            return self._select(x, "1.0" if target == "f32" else "1", "0")
        if target == "i1" and source in ("f32", "i32"):
            return self._compare("vfne" if source == "f32" else "vne", x, "0")
        if (source, target) == ("f32", "bf16"):
            return self._compute(
                "vunpack.bf16", self._compute("vpack.bf16", x, self._vector(x)), "0"
            )
        if {source, target} == {"f32", "i32"}:
            return self._compute("vitof" if target == "f32" else "vftoi", x)
        raise _UnsupportedError(f"converting {source} to {target} is not supported")

    def _reduce(self, operation: Any, row: _Operand, start: _Operand) -> _Operand:
        body = [_short_name(inner) for inner in operation.regions[0].blocks[0].operations]
        if len(body) != 2 or body[0] not in _SCANS:
            raise _UnsupportedError("the only reductions are sum, max and min")
        width = _size_of(operation.operands[0])
        if width > _size_of(operation.result):
            self.reduces = True
            row = self._emit("r", "vget", self._compute(_SCANS[body[0]], row), str(width - 1))
        return self._compute(_INSTRUCTIONS["f32"][body[0]], row, start)

    def _expand(self, name: str, x: list[_Operand]) -> _Value | None:
        """The f32 operations that take several instructions."""
        do, select, compare = self._compute, self._select, self._compare
        if name == "square":
            return do("vfmul", x[0], x[0])
        if name == "clamp":
            return do("vfminimum", do("vfmaximum", x[1], x[0]), x[2])
        if name == "is_finite":
            return compare("vflt", do("vfabs", x[0]), "inf")
        if name == "sign":  # zeros and NaN stay as they are
            negative = select(compare("vflt", x[0], "0.0"), "-1.0", x[0])
            return select(compare("vfgt", x[0], "0.0"), "1.0", negative)
        if name == "logistic":
            return do("vfdiv", "1.0", do("vfadd", do("vfexp", do("vfneg", x[0])), "1.0"))
        if name == "exponential_minus_one":  # near 0, as 2t / (1 - t) with t = tanh(x / 2)
            t = do("vftanh", do("vfmul", x[0], "0.5"))
            near = do("vfdiv", do("vfadd", t, t), do("vfsub", "1.0", t))
            far = do("vfsub", do("vfexp", x[0]), "1.0")
            return select(compare("vflt", x[0], "1.0"), near, far)
        if name == "log_plus_one":  # x / (u - 1) undoes the rounding of u = 1 + x
            u = do("vfadd", x[0], "1.0")
            corrected = do("vfmul", do("vflog", u), do("vfdiv", x[0], do("vfsub", u, "1.0")))
            unchanged = do("mor", compare("vfeq", u, "1.0"), compare("vfeq", u, "inf"))
            return select(unchanged, x[0], corrected)
        return None


def _in_order(results: Sequence[_Operand]) -> list[_Value]:
    """Depth first, which keeps few values alive, and leaves out those that nothing uses."""
    order: dict[_Value, None] = {}
    pending = [(result, False) for result in reversed(results)]
    while pending:
        value, ready = pending.pop()
        if isinstance(value, str) or not value.mnemonic or value in order:
            continue
        if ready:
            order[value] = None
        else:
            pending += [(value, True), *((operand, False) for operand in reversed(value.operands))]
    return list(order)


def _allocate(arguments: Sequence[_Value], results: dict[str, _Operand]) -> list[str]:
    """Gives each value a register, and leaves each result in the register that is its key."""
    order = _in_order(list(results.values()))
    uses = collections.Counter([*(x for value in order for x in value.operands), *results.values()])
    places: dict[_Operand, str] = {a: a.register for a in arguments if uses[a]}
    targets = {value: register for register, value in results.items()}
    lines = []

    def free_register(kind: str, preferred: str | None = None) -> str:
        free = [register for register in _REGISTERS[kind] if register not in places.values()]
        if not free:
            raise _UnsupportedError("it keeps more values at once than a tile has registers")
        return preferred if preferred in free else free[-1]

    def text(operand: _Operand) -> str:
        return operand if isinstance(operand, str) else places[operand]

    for value in order:
        operands = list(map(text, value.operands))
        for operand in value.operands:
            uses[operand] -= 1
            if not uses[operand]:
                places.pop(operand, None)
        places[value] = free_register(value.kind, targets.get(value))
        lines.append(f"{value.mnemonic:7} {', '.join([places[value], *operands])}")

    for register, result in results.items():
        if text(result) == register:
            continue
        for other in [other for other, place in places.items() if place == register]:
            places[register] = register  # reserved, as are those that are filled already
            places[other] = free_register("v")
            lines.append(f"vmov    {places[other]}, {register}")
        lines.append(f"vmov    {register}, {text(result)}")
        places[register] = register
    return lines
