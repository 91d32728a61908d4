"""Turns a Mosaic module into one program.

Each core's sequencer starts the vector function on its tiles, and runs the scalar function itself.
"""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from scsim.pallas import accesses, arithmetic, control, lanes, references, streams
from scsim.pallas.assembly import Source, Target, Unsupported, quoted
from scsim.pallas.buffers import Buffers, NeedsPackedRows
from scsim.pallas.context import CompileError, Context, source_of
from scsim.pallas.values import I32, SEMAPHORE, Buffer, Ref, Scalar

_MODULES_WITH_RULES = (accesses, arithmetic, control, lanes, references, streams)


class Options(NamedTuple):
    name: str
    inputs: int
    operands: int  # inputs and outputs together
    aliases: Mapping[int, int]  # from an output to the input that it updates, among the operands
    tc_tiling: bool
    checks_bounds: bool
    checks_races: bool


class Kernel(NamedTuple):
    assembly: str
    source: Source
    buffers: list[Buffer]  # in HBM, one for each operand; aliases share one


class _Function:
    def __init__(self, op: Any) -> None:
        self.block = op.regions[0].blocks[0]
        self.bounds = list(op.attributes["iteration_bounds"])
        self.on_sequencer = "sc_scalar_subcore" in str(op.attributes["tpu.core_type"])
        self.references = list(self.block.arguments)[len(self.bounds) :]
        sources = (source_of(each.location) for each in [op, *self.block.operations])
        self.source = next(filter(None, sources), Source("kernel", 0))


def _name_of(argument: Any, number: int) -> str:
    named = re.match(r'loc\("([^"]+)"[()]', str(argument.location))
    return named[1] if named else f"operand {number}"


def _move_semaphore(context: Context, semaphore: Ref, image: Ref, inward: bool) -> None:
    """A semaphore that outlives the kernel travels as its count."""
    asm = context.asm
    with context.buffers.scope():
        counts = context.buffers.temporary_like(image, asm.source, asm.on_sequencer)
    numbers = range(
        semaphore.buffer.address, semaphore.buffer.address + math.prod(image.static_shape)
    )
    streams.copy_and_wait(context, counts, image)  # streams end in order, so this awaits all
    for position, number in enumerate(numbers):
        if inward:
            count = asm.scalar("ld", counts.address(4 * position))
            asm.emit("signal.add", number, count, asm.scalar("coreid"), asm.scalar("tileid"))
        else:
            asm.emit("st", counts.address(4 * position), asm.scalar("semread", number))
    if not inward:
        streams.copy_and_wait(context, image, counts)


def _translate_function(
    context: Context, function: _Function, refs: list[Ref], images: dict[int, Ref], outputs: range
) -> None:
    asm = context.asm
    asm.on_sequencer, asm.source = function.on_sequencer, function.source
    context.mesh = function.bounds
    core = asm.scalar("rem", asm.scalar("coreid"), context.target.cores_per_device)
    indices = [Scalar(I32, core), Scalar(I32, asm.scalar("tileid"))][: len(function.bounds)]

    def move(numbers: Any, inward: bool) -> None:
        for number in numbers:
            if refs[number].type == SEMAPHORE:
                _move_semaphore(context, refs[number], images[number], inward)
            else:
                ends = refs[number], images[number]
                streams.copy_and_wait(context, *(ends if inward else ends[::-1]))

    local = [n for n in images if refs[n].buffer.space != "hbm"]
    move([n for n in local if n not in outputs], inward=True)
    with context.buffers.scope():
        context.translate(function.block, [*indices, *refs])
    move([n for n in local if n in outputs], inward=False)


def _translate(
    functions: list[_Function], target: Target, options: Options, row_packed: set[Any]
) -> Kernel:
    buffers = Buffers(target, options.tc_tiling, row_packed)
    context, first = Context(target, buffers, options.checks_bounds), functions[0]
    asm = context.asm
    refs: list[Ref] = []
    images: dict[int, Ref] = {}
    for number, argument in enumerate(first.references):
        if number in options.aliases:
            refs.append(refs[options.aliases[number]])
            images[number] = images[options.aliases[number]]
            continue
        refs.append(
            buffers.allocate(argument, _name_of(argument, number), first.source, first.on_sequencer)
        )
        is_in_hbm = refs[-1].buffer.space == "hbm"
        if number < options.operands:
            images[number] = refs[-1] if is_in_hbm else buffers.image_in_hbm(refs[-1])
        elif is_in_hbm:
            refs[-1].buffer.is_scratch = True

    outputs = range(options.inputs, options.operands)
    asm.source = first.source
    asm.place("main")
    core = asm.scalar("rem", asm.scalar("coreid"), target.cores_per_device)
    for function in sorted(functions, key=lambda function: function.on_sequencer):
        cores, *subcores = function.bounds
        if cores > target.cores_per_device or max(subcores, default=0) > target.tiles:
            raise Unsupported(
                f"its mesh is {' x '.join(map(str, function.bounds))}, and a device has "
                f"{target.cores_per_device} SparseCores of {target.tiles} subcores"
            )
        idle = asm.new_label()
        asm.emit("bge", core, cores, idle)
        if function.on_sequencer:
            _translate_function(context, function, refs, images, outputs)
        elif subcores == [target.tiles]:
            asm.emit("task", "vector_subcore")
        else:
            for tile in range(subcores[0]):
                asm.emit("task.one", "vector_subcore", tile)
        asm.place(idle)
    asm.emit("join")
    asm.emit("halt")
    for function in (function for function in functions if not function.on_sequencer):
        asm.place("vector_subcore")
        _translate_function(context, function, refs, images, outputs)
        asm.emit("halt")

    buffers.check_fit(options.name)
    declarations = [
        f".loc {quoted(source.file)}, {source.line}\n{line}"
        for source, line in buffers.declarations(options.checks_bounds)
    ]
    # Whoever turns the check off vouches for the kernel. The order of additions may still matter.
    if not options.checks_races and not context.has_adding_streams:
        declarations.insert(0, ".race_free")
    text = "\n".join([*declarations, *asm.lines, ""])
    return Kernel(text, first.source, [image.buffer for image in images.values()])


def compile_kernel(module: Any, target: Target, options: Options) -> Kernel:
    """Raises CompileError, or AllocationFailure for a kernel that does not fit in SPMEM."""
    functions = [_Function(op) for op in module.body.operations if "tpu.core_type" in op.attributes]
    row_packed: set[Any] = set()
    while True:
        try:
            return _translate(functions, target, options, row_packed)
        except NeedsPackedRows as needed:
            row_packed.add(needed.origin)
        except Unsupported as problem:
            raise CompileError(
                f"{functions[0].source}: cannot compile {options.name}: {problem}"
            ) from None
