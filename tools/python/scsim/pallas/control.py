"""Rules for loops, conditions and scopes, and for what a kernel prints or asserts."""

import math
from collections.abc import Sequence
from typing import Any

from scsim.pallas import accesses, layouts, streams
from scsim.pallas.assembly import Assembly, Operand, Unsupported, quoted
from scsim.pallas.context import Context, attribute, rule
from scsim.pallas.values import I32, Array, Ref, Scalar, Vector, row_layout, shape_of, type_of

Variable = Scalar | Vector
"""A value that is assigned more than once, as the result of a condition or in a loop."""


def _variables(asm: Assembly, values: Any) -> list[Variable]:
    variables: list[Variable] = []
    for value in values:
        element, shape = type_of(value.type), shape_of(value.type)
        if hasattr(value.type, "memory_space"):
            raise Unsupported("a loop or a condition cannot pass on a reference")
        if not shape:
            variables.append(Scalar(element, asm.register("scalar")))
            continue
        layout = row_layout(shape, asm.lanes, element.packing)
        kind = "mask" if element.is_mask else "vector"
        registers = [asm.register(kind) for _ in range(layouts.register_count(asm, layout))]
        variables.append(Vector(element, registers, layout))
    return variables


def _assign(asm: Assembly, variables: Sequence[Variable], values: Sequence[Any]) -> None:
    for variable, value in zip(variables, values, strict=True):
        if isinstance(variable, Scalar):
            asm.copy(str(variable.operand), value.operand)
            continue
        registers = layouts.laid_out(asm, value, variable.layout).registers
        for to, source in zip(variable.registers, registers, strict=False):
            asm.copy(to, source)


def _snapshot(asm: Assembly, values: Any, variables: Sequence[Variable]) -> list[Variable]:
    """Copies that later assignments leave alone. The back end removes the needless ones."""
    copies = _variables(asm, values)
    _assign(asm, copies, variables)
    return copies


def _translate(context: Context, block: Any, arguments: Sequence[Any] = ()) -> list[Any]:
    with context.buffers.scope():
        return context.translate(block, arguments)


@rule("tpu.region")
def _region(context: Context, op: Any) -> list[Any]:
    return _translate(context, op.regions[0].blocks[0])


@rule("scf.if")
def _if(context: Context, op: Any, condition: Scalar) -> list[Variable]:
    asm = context.asm
    results, otherwise, end = _variables(asm, op.results), asm.new_label(), asm.new_label()
    asm.emit("beq", condition.operand, 0, otherwise)
    _assign(asm, results, _translate(context, op.regions[0].blocks[0]))
    asm.emit("jmp", end)
    asm.place(otherwise)
    for block in op.regions[1].blocks:
        _assign(asm, results, _translate(context, block))
    asm.place(end)
    return _snapshot(asm, op.results, results)


@rule("scf.for")
def _for(
    context: Context, op: Any, start: Scalar, stop: Scalar, step: Scalar, *initial: Any
) -> list[Variable]:
    asm = context.asm
    carried, head, end = _variables(asm, op.results), asm.new_label(), asm.new_label()
    _assign(asm, carried, initial)
    counter = asm.scalar("mov", start.operand)
    asm.emit("bge", counter, stop.operand, end)
    asm.place(head)
    if "sc.parallel_access" in op.attributes:
        asm.lines.append(f".parallel {min(max(attribute(op, 'sc.loop_unroll_factor', 1), 1), 64)}")
    index = Scalar(I32, asm.scalar("mov", counter))
    arguments = [index, *_snapshot(asm, op.results, carried)]
    _assign(asm, carried, _translate(context, op.regions[0].blocks[0], arguments))
    asm.emit("add", counter, counter, step.operand)
    asm.emit("blt", counter, stop.operand, head)
    asm.place(end)
    return _snapshot(asm, op.results, carried)


@rule("scf.while")
def _while(context: Context, op: Any, *initial: Any) -> list[Any]:
    asm = context.asm
    carried, head, end = _variables(asm, op.operands), asm.new_label(), asm.new_label()
    _assign(asm, carried, initial)
    asm.place(head)
    before, after = (region.blocks[0] for region in op.regions)
    condition, *results = _translate(context, before, _snapshot(asm, op.operands, carried))
    asm.emit("beq", condition.operand, 0, end)
    _assign(asm, carried, _translate(context, after, results))
    asm.emit("jmp", head)
    asm.place(end)
    return results


@rule("tpu.device_id")
def _device(context: Context, op: Any) -> Scalar:
    asm = context.asm
    return Scalar(I32, asm.scalar("div", asm.scalar("coreid"), context.target.cores_per_device))


@rule("tpu.iteration_bound")
def _mesh_size(context: Context, op: Any) -> Scalar:
    return Scalar(I32, context.mesh[attribute(op, "dim")])


@rule("tpu.request_p_state")
def _request_power_state(context: Context, op: Any) -> None:
    """The simulated clock is fixed."""


@rule("tpu.trace_value")
def _mark(context: Context, op: Any, value: Scalar) -> None:
    """The trace shows when this was reached, and not the value."""
    context.asm.emit("scope", quoted(attribute(op, "label")))
    context.asm.emit("endscope")


@rule("tpu.trace_start")
def _begin_scope(context: Context, op: Any) -> None:
    context.asm.emit("scope", quoted(attribute(op, "message")))


@rule("tpu.trace_stop")
def _end_scope(context: Context, op: Any) -> None:
    context.asm.emit("endscope")


@rule("cf.assert")
def _assert(context: Context, op: Any, condition: Scalar) -> None:
    failed = context.asm.scalar("xor", condition.operand, 1)
    context.check_range(
        failed, 0, f"the failure of the check `{attribute(op, 'msg')}`", always=True
    )


def _heading(op: Any, value: Any, shape: Sequence[Operand]) -> tuple[str, str]:
    """What is printed before a value, and the conversion for its elements."""
    element = value.type
    name = "pred" if element.is_mask else element.name.replace("i", "s")
    tag = attribute(op, "tag").replace("%", "%%")
    return f"{tag}, data: {name}[{','.join(map(str, shape))}]", "%f" if element.is_float else "%d"


def _in_row(conversion: str, number: int, per_row: int) -> str:
    """Each row is printed as { 1, 2, 3 }."""
    before = ", " if number % per_row else " { "
    return before + conversion + ("" if (number + 1) % per_row else " }")


def _print_vector(asm: Assembly, heading: str, conversion: str, array: Array) -> None:
    vector = layouts.unpacked(asm, array)
    registers = layouts.in_rows(
        asm, layouts.as_integers(asm, vector) if array.type.is_mask else vector
    )
    rows = layouts.by_register(asm, row_layout(array.shape, asm.lanes), vector.layout.slots)
    per_row = len(rows) // math.prod(array.shape[:-1])
    asm.emit("print", quoted(heading), 0)
    for number, (register, lanes) in enumerate(zip(registers, rows, strict=True)):
        text = _in_row(conversion, number, per_row)
        asm.emit("vprint", quoted(text), register, asm.mask("mset", len(lanes)))
    asm.emit("print", quoted("", "\n"), 0)


@rule("tpu.log")
def _print(context: Context, op: Any, *values: Any) -> None:
    asm = context.asm
    if not values:
        asm.emit("print", quoted(attribute(op, "tag").replace("%", "%%"), "\n"), 0)
    for value in values:
        heading, conversion = _heading(op, value, getattr(value, "shape", [1]))
        if isinstance(value, Scalar):
            asm.emit("print", quoted(f"{heading} {{ {conversion} }}", "\n"), value.operand)
        else:
            _print_vector(asm, heading, conversion, value)


@rule("tpu.log_buffer")
def _print_buffer(context: Context, op: Any, ref: Ref) -> None:
    asm, shape = context.asm, ref.static_shape
    heading, conversion = _heading(op, ref, shape)
    if ref.buffer.space in ("hbm", "vmem_shared"):
        with context.buffers.scope():
            local = context.buffers.temporary_like(ref, asm.source, asm.on_sequencer)
        streams.copy_and_wait(context, local, ref)
        ref = local
    if not asm.on_sequencer:
        _print_vector(asm, heading, conversion, accesses.load(asm, ref, shape))
        return
    asm.emit("print", quoted(heading), 0)
    for number, offset in enumerate(accesses.bit_offsets(ref, shape).ravel().tolist()):
        word = asm.scalar("ld", ref.address(offset // 32 * 4 - ref.offset_bits % 32 // 8))
        element = asm.scalar("sext", asm.scalar("shr", word, offset % 32), ref.type.bits)
        if ref.type.name == "bf16":
            element = asm.scalar("shl", element, 16)
        text = _in_row("%x" if ref.type.name == "f16" else conversion, number, (1, *shape)[-1])
        asm.emit("print", quoted(text), element)
    asm.emit("print", quoted("", "\n"), 0)
