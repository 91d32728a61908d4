"""Calls one Python function with the arrays of all devices, from a compiled JAX program.

The function sees XLA's own buffers, so nothing is copied. No device may block while it waits for
the others, because XLA can have fewer threads than devices. So the call takes three steps:

1. Each device posts its buffers, and gets a ticket.
2. An all-gather of the tickets waits until all have posted.
3. Each device collects its results. The first to do so runs the function.

The third step takes the same buffers as the first, which keeps XLA from reusing them in between.
"""

import itertools
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import numpy as np
from jax.experimental.buffer_callback import buffer_callback
from jax.extend.mlir import ir
from jax.interpreters import mlir
from numpy.typing import NDArray

from scsim._report import bad_input
from scsim.jax.simulation import Simulation

Arrays = list[NDArray[Any]]
HostFunction = Callable[[list[Arrays], list[Arrays]], None]
"""Takes the operands and the results to fill, each as a list for every device."""

_TICKET = jax.core.ShapedArray((), np.uint32)


def _mesh_axes(ctx: mlir.LoweringRuleContext) -> dict[str, int]:
    """The axes of the shard_map or pmap around an operation, with their sizes."""
    context: Any = ctx.module_context.axis_context
    axes = dict(context.mesh.shape) if hasattr(context, "mesh") else {}
    manual = {name: size for name, size in axes.items() if name in context.manual_axes}
    if math.prod(manual.values()) != getattr(context, "num_devices", math.prod(axes.values())):
        raise bad_input(
            "a SparseCore operation cannot be partitioned automatically; put it in a "
            "jax.shard_map over all axes of the mesh"
        )
    return manual


def device_count(ctx: mlir.LoweringRuleContext) -> int:
    """How many devices run the operation that is being lowered."""
    return math.prod(_mesh_axes(ctx).values())


def emit(
    simulation: Simulation,
    ctx: mlir.LoweringRuleContext,
    operands: Sequence[ir.Value],
    function: HostFunction,
    aliases: Mapping[int, int] | None = None,
) -> list[ir.Value]:
    """Lowers an operation, whose types `ctx` has, to a call of `function`.

    `aliases` is {operand: result}, for results that update an operand of the same size in place.
    Calls in one block of code run in the order in which they are emitted.
    """
    aliases = dict(aliases or {})
    axes = _mesh_axes(ctx)
    shapes = [jax.ShapeDtypeStruct(aval.shape, aval.dtype) for aval in ctx.avals_out]
    results = [_TICKET, *shapes]
    in_place = {operand + 1: result + 1 for operand, result in aliases.items()}
    exchange = _Exchange(simulation, function, aliases, math.prod(axes.values()))

    def traced(previous: Any, *arguments: Any) -> Any:
        arguments = tuple(
            argument.reshape(shapes[aliases[i]].shape) if i in aliases else argument
            for i, argument in enumerate(arguments)
        )
        post = buffer_callback(exchange.post, results, input_output_aliases=in_place)
        ticket, *posted = post(previous, *arguments)
        if exchange.devices == 1:
            return ticket, *posted
        tickets = jax.lax.all_gather(ticket, tuple(axes))
        same = {i: i for i in range(1, len(results))}
        collect = buffer_callback(exchange.collect, results, input_output_aliases=same)
        return collect(tickets, *posted, *(a for i, a in enumerate(arguments) if i not in aliases))

    # This dictionary lasts as long as the lowering of the module does.
    latest: dict[Any, Any] = ctx.module_context.cached_primitive_lowerings
    key = (__name__, ir.InsertionPoint.current.block)
    previous = latest[key] if key in latest else mlir.ir_constant(np.uint32(0))
    inner = ctx.replace(primitive=None, avals_in=[_TICKET, *ctx.avals_in], avals_out=results)
    latest[key], *values = mlir.lower_fun(traced)(inner, previous, *operands)
    return list(values)


class _Exchange:
    """The buffers that the devices have posted for one operation."""

    def __init__(
        self, simulation: Simulation, function: HostFunction, aliases: dict[int, int], devices: int
    ) -> None:
        self.devices = devices
        self._simulation, self._function, self._aliases = simulation, function, aliases
        self._tickets = itertools.count()
        self._posted: dict[int, tuple[Arrays, Arrays]] = {}
        self._outcomes: dict[int, list[Exception | None]] = {}
        self._lock = threading.Lock()

    def post(self, _: Any, results: Any, previous: Any, *operands: Any) -> None:
        ticket, *outputs = map(np.asarray, results)
        inputs = [np.asarray(operand) for operand in operands]
        for operand, result in self._aliases.items():
            inputs[operand] = outputs[result]
        ticket[...] = number = next(self._tickets) % (1 << 32)
        self._posted[number] = (inputs, outputs)
        if self.devices == 1 and (failure := self._run([number])):
            raise failure

    def collect(self, _: Any, results: Any, tickets: Any, *buffers: Any) -> None:
        numbers = np.asarray(tickets).ravel().tolist()
        np.asarray(results[0])[...] = 0
        with self._lock:
            if numbers[0] in self._posted:
                self._outcomes[numbers[0]] = [self._run(numbers)] * self.devices
            failure = self._outcomes[numbers[0]].pop()
            if not self._outcomes[numbers[0]]:
                del self._outcomes[numbers[0]]
        if failure:  # on every device, or the others would wait for this one at their next step
            raise failure

    def _run(self, tickets: list[int]) -> Exception | None:
        inputs, outputs = zip(*map(self._posted.pop, tickets), strict=True)
        try:
            self._function(list(inputs), list(outputs))
        except Exception as error:
            self._simulation.launch_failures.append(error)
            return error
        return None
