"""Rules for constants and for operations that work on each element by itself."""

import functools
import math
import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from scsim.pallas import layouts
from scsim.pallas.assembly import Assembly, Operand, Unsupported
from scsim.pallas.context import RULES, Context, attribute, rule
from scsim.pallas.values import (
    F32,
    I1,
    I32,
    Array,
    Scalar,
    Splat,
    Type,
    Vector,
    shape_of,
    type_of,
)

Number = Scalar | Array

# By operation: its scalar instruction, its vector one, and those on packed words, by type.
_INSTRUCTIONS: dict[str, tuple[str | None, str, dict[str, str]]] = {
    "arith.addi": ("add.w", "vadd", {"i16": "vadd.i16"}),
    "arith.subi": ("sub.w", "vsub", {"i16": "vsub.i16"}),
    "arith.muli": ("mul.w", "vmul", {"i16": "vmul.i16"}),
    "arith.divsi": ("div", "vdiv", {}),
    "arith.divui": ("divu.w", "vdivu", {}),
    "arith.remsi": ("rem", "vrems", {}),
    "arith.remui": ("remu.w", "vrem", {}),
    "arith.andi": ("and", "vand", dict.fromkeys(["i16", "i8", "i4"], "vand")),
    "arith.ori": ("or", "vor", dict.fromkeys(["i16", "i8", "i4"], "vor")),
    "arith.xori": ("xor", "vxor", dict.fromkeys(["i16", "i8", "i4"], "vxor")),
    "arith.shli": ("shl.w", "vshl", {}),
    "arith.shrsi": ("shr", "vsra", {}),
    "arith.shrui": ("shru.w", "vshr", {}),
    "arith.minsi": ("min", "vmin", {}),
    "arith.maxsi": ("max", "vmax", {}),
    "arith.minui": ("minu", "vminu", {}),
    "arith.maxui": ("maxu", "vmaxu", {}),
    "math.absi": (None, "vabs", {}),
    "math.ctpop": ("popcount.w", "vpopcount", {}),
    "math.ctlz": ("clz.w", "vclz", {}),
    "arith.addf": ("fadd", "vfadd", {"bf16": "vadd.bf16"}),
    "arith.subf": ("fsub", "vfsub", {"bf16": "vsub.bf16"}),
    "arith.mulf": ("fmul", "vfmul", {"bf16": "vmul.bf16"}),
    "arith.divf": ("fdiv", "vfdiv", {"bf16": "vdiv.bf16"}),
    "arith.minimumf": ("fminimum", "vfminimum", {"bf16": "vmin.bf16"}),
    "arith.maximumf": ("fmaximum", "vfmaximum", {"bf16": "vmax.bf16"}),
    "arith.remf": (None, "vfrem", {}),
    "arith.negf": (None, "vfneg", {}),
    "math.absf": (None, "vfabs", {}),
    "math.powf": (None, "vfpow", {}),
    "math.sqrt": ("fsqrt", "vfsqrt", {}),
    "math.rsqrt": (None, "vfrsqrt", {}),
    "math.exp": ("fexp", "vfexp", {}),
    "math.log": ("flog", "vflog", {}),
    "math.tanh": ("ftanh", "vftanh", {}),
    "math.floor": ("ffloor", "vffloor", {}),
    "math.ceil": (None, "vfceil", {}),
    "math.trunc": (None, "vftrunc", {}),
    "math.roundeven": ("fround", "vfround", {}),
}
_COMMUTES = {"addi", "muli", "andi", "ori", "xori", "addf", "mulf", "minsi", "maxsi", "minui"}
_UNSIGNED = {"arith.divui", "arith.remui", "arith.shrui", "math.ctpop", "math.ctlz"}
_ON_MASKS = {"arith.andi": "mand", "arith.ori": "mor", "arith.xori": "mxor"}
_ON_BITS = {"arith.negf": ("xor", 1 << 31), "math.absf": ("and", (1 << 31) - 1)}

# In the order of MLIR's predicates.
_INTEGER_PREDICATES = ("eq", "ne", "lt", "le", "gt", "ge", "ltu", "leu", "gtu", "geu")
_FLOAT_PREDICATES = (
    *("false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"),
    *("ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"),
)


def _signed(value: int, bits: int) -> int:
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def number(element: Type, value: float) -> Scalar:
    if element.is_float:
        return Scalar(element, struct.unpack("I", struct.pack("f", value))[0])
    if not element.is_integer and not element.is_mask:  # an 8-bit float is only ever moved
        import ml_dtypes

        name = f"float{element.bits}_{element.name[2:].lower()}"
        bits = np.array(value, getattr(ml_dtypes, name)).view(np.uint8)
        return Scalar(element, _signed(int(bits), element.bits))
    return Scalar(element, int(value) & 1 if element.is_mask else _signed(int(value), element.bits))


def like(model: Number, value: float, element: Type | None = None) -> Any:
    """A constant of another value's shape."""
    scalar = number(element or model.type, value)
    return scalar if isinstance(model, Scalar) else Splat(scalar, model.shape)


@rule("arith.constant")
def _constant(context: Context, op: Any) -> Number:
    element, shape = type_of(op.result.type), shape_of(op.result.type)
    value = op.attributes["value"]
    if not shape:
        return number(element, value.value)
    if value.is_splat:
        return Splat(number(element, value.get_splat_value().value), shape)
    bits = np.array([number(element, item).operand for item in value]).reshape(shape)
    vector = layouts.constant_vector(context.asm, element, bits)
    return layouts.as_mask(context.asm, vector) if element.is_mask else vector


def each_register(
    asm: Assembly,
    operands: Sequence[Array],
    emit: Callable[..., str],
    element: Type,
    packed: bool = False,
) -> Vector:
    """Applies `emit` register by register. Its last operand may be a scalar."""
    layout = layouts.common_layout(asm, operands, packed)
    count, last = layouts.register_count(asm, layout), operands[-1]
    is_scalar = isinstance(last, Splat) and len(operands) > 1 and not last.type.is_mask
    columns: list[Sequence[Operand]] = [
        layouts.laid_out(asm, operand, layout).registers
        for operand in operands[: len(operands) - (is_scalar and layout.packing == 1)]
    ]
    if isinstance(last, Splat) and len(columns) < len(operands):
        scalar = last.scalar.operand
        columns.append([asm.in_scalar(scalar) if last.type.is_float else scalar] * count)
    results = {
        i: emit(*(c[i] for c in columns)) for i in sorted(layouts.used_registers(asm, layout))
    }
    spare = next(iter(results.values()), "")
    return Vector(element, [results.get(i, spare) for i in range(count)], layout)


def _via_vector(asm: Assembly, operands: Sequence[Scalar], compute: Callable[..., Any]) -> Scalar:
    """For what the scalar unit cannot do."""
    result = compute(*(layouts.unpacked(asm, Splat(operand, (1,))) for operand in operands))
    return Scalar(result.type, asm.scalar("vget", result.registers[0], 0))


def _on_scalars(compute: Callable[..., Any], operands: Sequence[Number]) -> Splat | None:
    """Work on vectors whose elements are all alike is done once, by the scalar unit."""
    splats = [operand for operand in operands if isinstance(operand, Splat)]
    if len(splats) < len(operands):
        return None
    return Splat(compute(*(splat.scalar for splat in splats)), splats[0].shape)


def _require_arithmetic(element: Type) -> None:
    if not (element.is_float or element.is_integer or element.is_mask):
        raise Unsupported(f"{element.name} values can be loaded, stored and bitcast, and no more")


def _zero_extended(asm: Assembly, value: Any) -> Any:
    if value.type.bits == 32:
        return value
    return apply(
        asm, "arith.andi", retyped(asm, value, I32), like(value, 2**value.type.bits - 1, I32)
    )


def retyped(asm: Assembly, value: Number, element: Type) -> Any:
    """The same lanes, taken for another type."""
    if isinstance(value, Scalar):
        return Scalar(element, value.operand)
    if isinstance(value, Splat):
        return Splat(Scalar(element, value.scalar.operand), value.shape)
    vector = layouts.unpacked(asm, value)
    return Vector(element, vector.registers, vector.layout)


def narrowed(asm: Assembly, value: Any, element: Type) -> Any:
    """A 32-bit value, rounded or cut to a type that may be narrower."""
    if element.bits == 32:
        return value
    if isinstance(value, Splat):
        return Splat(narrowed(asm, value.scalar, element), value.shape)
    if isinstance(value, Vector):
        return layouts.narrowed(asm, element, value.registers, value.layout)
    if element.is_float:
        return _via_vector(asm, [value], lambda vector: narrowed(asm, vector, element))
    return Scalar(element, asm.scalar("sext", value.operand, element.bits))


def _by_power_of_two(asm: Assembly, name: str, a: Number, b: Number) -> Any:
    """Division by shifts, where the divisor allows it."""
    divisor = b.scalar.operand if isinstance(b, Splat) else getattr(b, "operand", None)
    if not isinstance(divisor, int) or divisor < 2 or divisor & (divisor - 1) or a.type != I32:
        return None
    shift, low_bits = like(a, divisor.bit_length() - 1), like(a, divisor - 1)
    if name == "arith.remui":
        return apply(asm, "arith.andi", a, low_bits)
    if name == "arith.divui":
        return apply(asm, "arith.shrui", a, shift)
    bias = apply(asm, "arith.andi", apply(asm, "arith.shrsi", a, like(a, 31)), low_bits)
    toward_zero = apply(asm, "arith.addi", a, bias)
    if name == "arith.divsi":
        return apply(asm, "arith.shrsi", toward_zero, shift)
    return apply(asm, "arith.subi", apply(asm, "arith.andi", toward_zero, low_bits), bias)


def _apply_to_scalars(asm: Assembly, name: str, *operands: Scalar) -> Scalar:
    element, mnemonic = operands[0].type, _INSTRUCTIONS[name][0]
    values = [operand.operand for operand in operands]
    neutral = {"arith.addi": 0, "arith.muli": 1, "arith.andi": 1 if element.is_mask else -1}
    if name in neutral and neutral[name] in values:
        return operands[values[0] == neutral[name]]
    if name in _ON_BITS:
        return Scalar(element, asm.scalar(_ON_BITS[name][0], values[0], _ON_BITS[name][1]))
    if name == "math.absi":
        return Scalar(element, asm.scalar("max", values[0], asm.scalar("sub.w", 0, values[0])))
    if mnemonic is None:
        return _via_vector(asm, operands, functools.partial(apply, asm, name))
    if element.is_float:
        values = [asm.in_scalar(value) for value in values]
    unwrapped = None
    if mnemonic in ("add.w", "sub.w", "mul.w"):
        unwrapped = asm.scalar(mnemonic[:3], *(operand.index for operand in operands))
    return Scalar(element, asm.scalar(mnemonic, *values), unwrapped)


def apply(asm: Assembly, name: str, *operands: Any) -> Any:
    """An operation of _INSTRUCTIONS, on scalars or on vectors."""
    element = operands[0].type
    _require_arithmetic(element)
    divides = name[6:9] in ("div", "rem") and element.is_integer
    if divides and (shifted := _by_power_of_two(asm, name, *operands)) is not None:
        return shifted
    if name[6:] in _COMMUTES and isinstance(operands[0], Splat):
        operands = operands[::-1]
    _, mnemonic, on_words = _INSTRUCTIONS[name]
    is_vector = not isinstance(operands[0], Scalar)
    if (
        is_vector
        and element.name in on_words
        and layouts.common_layout(asm, operands, packed=True).packing > 1
    ):
        emit = functools.partial(asm.vector, on_words[element.name])
        return each_register(asm, operands, emit, element, packed=True)
    if element.packing > 1:
        wide = F32 if element.is_float else I32
        extend = _zero_extended if name in _UNSIGNED else functools.partial(retyped, element=wide)
        result = apply(asm, name, *(extend(asm, operand) for operand in operands))
        if name == "math.ctlz":
            result = apply(asm, "arith.subi", result, like(result, 32 - element.bits))
        return narrowed(asm, result, element)
    if isinstance(operands[0], Scalar):
        return _apply_to_scalars(asm, name, *operands)
    if (splat := _on_scalars(functools.partial(apply, asm, name), operands)) is not None:
        return splat
    if not element.is_mask:
        return each_register(asm, operands, functools.partial(asm.vector, mnemonic), element)
    if name not in _ON_MASKS:
        raise Unsupported("booleans have only and, or and xor")
    return each_register(asm, operands, functools.partial(asm.mask, _ON_MASKS[name]), element)


def _elementwise(context: Context, op: Any, *operands: Number) -> Any:
    return apply(context.asm, op.operation.name, *operands)


RULES.update(dict.fromkeys(_INSTRUCTIONS, _elementwise))


@rule("tpu.reciprocal")
def _reciprocal(context: Context, op: Any, x: Number) -> Any:
    return apply(context.asm, "arith.divf", like(x, 1), x)


@rule("math.exp2")
def _exp2(context: Context, op: Any, x: Number) -> Any:
    return apply(context.asm, "math.powf", like(x, 2), x)


@rule("math.log2")
def _log2(context: Context, op: Any, x: Number) -> Any:
    asm, wide = context.asm, retyped(context.asm, x, F32)
    quotient = apply(asm, "arith.divf", apply(asm, "math.log", wide), like(wide, math.log(2)))
    return narrowed(asm, quotient, x.type)


@rule("math.round")
def _round_half_away(context: Context, op: Any, x: Number) -> Any:
    asm, wide = context.asm, retyped(context.asm, x, F32)
    whole = apply(asm, "math.trunc", wide)
    fraction = apply(asm, "arith.subf", wide, whole)
    step = apply(asm, "math.trunc", apply(asm, "arith.addf", fraction, fraction))
    moves = compare(asm, "fge", apply(asm, "math.absf", step), like(wide, 1))
    return narrowed(asm, select(asm, moves, apply(asm, "arith.addf", whole, step), whole), x.type)


@rule("tpu.logistic")
def _logistic(context: Context, op: Any, x: Number) -> Any:
    asm, wide = context.asm, retyped(context.asm, x, F32)
    power = apply(asm, "math.exp", apply(asm, "arith.negf", wide))
    divisor = apply(asm, "arith.addf", power, like(wide, 1))
    return narrowed(asm, apply(asm, "arith.divf", like(wide, 1), divisor), x.type)


def compare(asm: Assembly, predicate: str, a: Any, b: Any) -> Any:
    """`predicate` is as in the vector instructions: lt, geu, feq and so on."""
    _require_arithmetic(a.type)
    if a.type.is_mask:
        a, b = (select(asm, value, like(a, 1, I32), like(a, 0, I32)) for value in (a, b))
    if not isinstance(a, Scalar):
        emit = functools.partial(asm.mask, f"v{predicate}")
        splat = _on_scalars(functools.partial(compare, asm, predicate), [a, b])
        return splat or each_register(asm, [a, b], emit, I1)
    if "g" in predicate:
        predicate, a, b = predicate.replace("g", "l"), b, a
    if not a.type.is_float:
        return Scalar(I1, asm.scalar(f"s{predicate}", a.operand, b.operand))
    result = asm.scalar(predicate.replace("ne", "eq"), *map(asm.in_scalar, (a.operand, b.operand)))
    return Scalar(I1, asm.scalar("xor", result, 1) if predicate == "fne" else result)


@rule("arith.cmpi")
def _compare_integers(context: Context, op: Any, a: Any, b: Any) -> Any:
    predicate = _INTEGER_PREDICATES[attribute(op, "predicate")]
    is_widened_flag = getattr(op.operands[0].owner, "name", "") == "arith.extui" and (
        type_of(op.operands[0].owner.operands[0].type).is_mask
    )
    if predicate == "ne" and is_widened_flag and b == like(b, 0):  # how JAX writes a condition
        return context[op.operands[0].owner.operands[0]]
    return compare(context.asm, predicate, a, b)


def _compare_floats(asm: Assembly, predicate: str, a: Number, b: Number) -> Any:
    if predicate in ("oeq", "ogt", "oge", "olt", "ole", "une"):
        return compare(asm, f"f{predicate[1:]}", a, b)
    if predicate == "one":
        return apply(asm, "arith.ori", compare(asm, "flt", a, b), compare(asm, "fgt", a, b))
    if predicate == "ord":
        return apply(asm, "arith.andi", compare(asm, "feq", a, a), compare(asm, "feq", b, b))
    if predicate == "false":
        return like(a, 0, I1)
    opposite = _FLOAT_PREDICATES[-1 - _FLOAT_PREDICATES.index(predicate)]
    return apply(asm, "arith.xori", _compare_floats(asm, opposite, a, b), like(a, 1, I1))


@rule("arith.cmpf")
def _compare_floats_rule(context: Context, op: Any, a: Number, b: Number) -> Any:
    return _compare_floats(context.asm, _FLOAT_PREDICATES[attribute(op, "predicate")], a, b)


def select(asm: Assembly, condition: Any, a: Any, b: Any) -> Any:
    if isinstance(a, Scalar):
        return Scalar(a.type, asm.scalar("sel", condition.operand, a.operand, b.operand))
    if isinstance(condition, Scalar):
        condition = Splat(condition, a.shape)
    if (splat := _on_scalars(functools.partial(select, asm), [condition, a, b])) is not None:
        return splat
    if not a.type.is_mask:
        return each_register(asm, [condition, a, b], functools.partial(asm.vector, "vsel"), a.type)
    difference = apply(asm, "arith.andi", apply(asm, "arith.xori", a, b), condition)
    return apply(asm, "arith.xori", b, difference)


@rule("arith.select")
def _select(context: Context, op: Any, condition: Any, a: Number, b: Number) -> Any:
    return select(context.asm, condition, a, b)


@rule("arith.index_cast", "arith.index_castui", "tpu.assume_multiple", "tpu.annotate")
def _unchanged(context: Context, op: Any, value: Any) -> Any:
    return value


@rule("arith.extsi", "arith.extui", "arith.trunci", "arith.extf", "arith.truncf")
def _resize(context: Context, op: Any, value: Any) -> Any:
    asm, name, element = context.asm, op.operation.name, type_of(op.result.type)
    _require_arithmetic(value.type)
    _require_arithmetic(element)
    if value.type.is_mask:
        if isinstance(value, Scalar) and name == "arith.extui":
            return retyped(asm, value, element)
        one = like(value, 1 if name == "arith.extui" else -1, element)
        return select(asm, value, one, like(value, 0, element))
    if element.is_mask:
        return compare(asm, "ne", apply(asm, "arith.andi", value, like(value, 1)), like(value, 0))
    if "trunc" in name:
        return narrowed(asm, retyped(asm, value, F32 if element.is_float else I32), element)
    return retyped(asm, _zero_extended(asm, value) if name == "arith.extui" else value, element)


def _convert(asm: Assembly, name: str, value: Any, element: Type) -> Any:
    if isinstance(value, Splat):
        return Splat(_convert(asm, name, value.scalar, element), value.shape)
    if isinstance(value, Vector):
        return each_register(asm, [value], functools.partial(asm.vector, f"v{name}"), element)
    operand = asm.in_scalar(value.operand)
    if name == "utof":
        name, operand = "itof", asm.scalar("and", operand, (1 << 32) - 1)
    return Scalar(element, asm.scalar(name, operand))


@rule("arith.sitofp", "arith.uitofp")
def _to_float(context: Context, op: Any, value: Any) -> Any:
    asm, element, is_signed = context.asm, type_of(op.result.type), "si" in op.operation.name
    _require_arithmetic(element)
    if value.type.is_mask:
        return select(
            asm, value, like(value, -1 if is_signed else 1, element), like(value, 0, element)
        )
    wide = value if is_signed else _zero_extended(asm, value)
    return narrowed(asm, _convert(asm, "itof" if is_signed else "utof", wide, F32), element)


@rule("arith.fptosi", "arith.fptoui")
def _to_integer(context: Context, op: Any, value: Any) -> Any:
    asm, element, is_signed = context.asm, type_of(op.result.type), "si" in op.operation.name
    _require_arithmetic(value.type)
    result = _convert(asm, "ftoi" if is_signed else "ftou", value, I32)
    if element.bits < 32 and is_signed:  # XLA saturates
        result = apply(asm, "arith.minsi", result, like(result, math.pow(2, element.bits - 1) - 1))
        result = apply(asm, "arith.maxsi", result, like(result, -math.pow(2, element.bits - 1)))
    elif element.bits < 32:
        result = apply(asm, "arith.minui", result, like(result, 2**element.bits - 1))
    return narrowed(asm, result, element)


@rule("arith.mului_extended", "arith.mulsi_extended")
def _multiply_extended(context: Context, op: Any, a: Any, b: Any) -> list[Any]:
    asm = context.asm
    if a.type != I32:
        raise Unsupported("the high half of a product needs 32-bit integers")

    def high_half(x: Array, y: Array) -> Vector:
        return each_register(asm, [x, y], functools.partial(asm.vector, "vmulhu"), I32)

    high = _via_vector(asm, [a, b], high_half) if isinstance(a, Scalar) else high_half(a, b)
    for x, y in [(a, b), (b, a)] if "si" in op.operation.name else []:
        sign = apply(asm, "arith.shrsi", x, like(x, 31))
        high = apply(asm, "arith.subi", high, apply(asm, "arith.andi", sign, y))
    return [apply(asm, "arith.muli", a, b), high]
