"""The lowerings of jax-tpu-embedding's primitives: each compiles an operation, and launches it."""

import dataclasses
import functools
import math
import os
import sysconfig
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.mlir import ir
from jax.interpreters import mlir

from scsim import _specs
from scsim.jax import custom_optimizer, hooks, host_call
from scsim.jax.batches import StackHistory
from scsim.jax.host_call import Arrays
from scsim.jax.machine import DeviceArrays
from scsim.jax.simulation import Simulation

# Every operation starts with the four CSR buffers and the number of minibatches.
_MINIBATCHES = 4
_OWN_OPERANDS = 5
_KNOWN_PARAMETERS = {
    *_specs.LIMIT_KEYS,
    "enable_minibatching",
    "sharding_strategy",
    "computation_name",
}
_LIBRARY_FOLDERS = tuple(
    os.path.join(folder, "")
    for folder in (
        *(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")),
        os.path.dirname(os.path.dirname(jax.__file__)),
        os.path.dirname(__file__),
    )
)


@dataclasses.dataclass(frozen=True)
class Origin:
    """What an operation is for. Its primitive's own parameters hold only shapes and limits."""

    source: str | None = None  # the job's own line
    stack: str | None = None
    tables: tuple[tuple[str, int, int], ...] = ()  # name, vocabulary and width
    batch_size: int | None = None


def origin_of(frame: FrameType) -> Origin:
    """`frame` is that of the function that binds the primitive."""
    source = job_line(frame)
    name, specs = (frame.f_locals.get(key) for key in ("stacked_table_name", "feature_specs"))
    if not frame.f_globals["__name__"].startswith("jax_tpu_embedding.") or None in (name, specs):
        return Origin(source)
    features = jax.tree.leaves(specs)
    members = [f.table_spec for f in features if f.table_spec.stacked_table_spec.stack_name == name]
    members.sort(key=lambda table: table.setting_in_stack.row_offset_in_shard)
    tables = dict.fromkeys((t.name, int(t.vocabulary_size), int(t.embedding_dim)) for t in members)
    return Origin(source, name, tuple(tables), math.gcd(*(f.output_shape[0] for f in features)))


def job_line(frame: FrameType | None) -> str | None:
    """FILE:LINE of the innermost caller that is not in an installed library."""
    while frame is not None:
        path = frame.f_code.co_filename
        if not path.startswith((*_LIBRARY_FOLDERS, "<frozen")):
            shown = os.path.relpath(path)
            return f"{path if shown.startswith('..') else shown}:{frame.f_lineno}"
        frame = frame.f_back
    return None


def _compile(
    simulation: Simulation,
    ctx: mlir.LoweringRuleContext,
    table: Any,
    activations: Any,
    parameters: dict[str, Any],
    **own: Any,
) -> tuple[str, Callable[..., None]]:
    """Returns the stack's name, and the function that launches the operation."""
    origin = parameters.pop("origin", None) or Origin()
    if unknown := parameters.keys() - _KNOWN_PARAMETERS:
        raise hooks.untested("jax_tpu_embedding", f"{ctx.primitive} has {', '.join(unknown)}")
    rows, width = table.shape[0], math.prod(table.shape[1:])
    name = origin.stack or f"table_{rows}x{width}"
    operation = {
        "stack": name,
        "source": origin.source,
        "tables": [dict(zip(("name", "vocab", "width"), t, strict=True)) for t in origin.tables],
        "batch_size": origin.batch_size,
        "device_rows": rows,
        "width": width,
        "device_batch": activations.shape[0],
        "row_pointers": ctx.avals_in[0].size,
        "buffer_entries": ctx.avals_in[1].size,
        "minibatching": bool(parameters.get("enable_minibatching")),
        **{key: parameters[key] for key in _specs.LIMIT_KEYS},
        **own,
    }
    machine = simulation.machine(host_call.device_count(ctx))
    _check_core_count(simulation, machine.figures["devices"], operation)
    number = machine.compile_embedding({k: v for k, v in operation.items() if v not in (None, [])})
    return name, functools.partial(machine.launch_embedding, number)


def _check_core_count(simulation: Simulation, devices: int, operation: dict[str, Any]) -> None:
    """The library does not notice buffers that were made for another chip."""
    cores, found = simulation.figures["sparsecores_per_device"], operation["row_pointers"]
    if not operation["minibatching"] and found != (expected := cores * max(cores * devices, 8)):
        simulation.warnings.append(
            f"stack {operation['stack']}: its buffers were made for other SparseCores, so its "
            f"values are wrong ({found} row pointers, not {expected}). Preprocess "
            f"with num_sc_per_device={cores} and global_device_count={devices}"
        )


def _lower_forward(
    simulation: Simulation,
    ctx: mlir.LoweringRuleContext,
    *operands: ir.Value,
    device_batch_size: int,
    quantization_config: tuple[float, float, int] | None = None,
    **parameters: Any,
) -> list[ir.Value]:
    own: dict[str, Any] = {"pass": "forward"}
    if quantization_config is not None:
        own["quantization"] = dict(
            zip(("low", "high", "num_buckets"), quantization_config, strict=True)
        )
    stack, launch = _compile(simulation, ctx, ctx.avals_in[-1], ctx.avals_out[0], parameters, **own)

    def look_up(inputs: list[Arrays], outputs: list[Arrays]) -> None:
        batch = simulation.batches.find(stack, inputs)
        devices = [
            DeviceArrays(arrays[:_MINIBATCHES], arrays[_OWN_OPERANDS:], activations)
            for arrays, (activations,) in zip(inputs, outputs, strict=True)
        ]
        launch(devices, int(inputs[0][_MINIBATCHES]), statistics=batch and batch.statistics)
        simulation.batches.history.setdefault(stack, StackHistory()).batches.append(batch)

    return host_call.emit(simulation, ctx, operands, look_up)


def _lower_backward(
    simulation: Simulation,
    ctx: mlir.LoweringRuleContext,
    operands: Sequence[ir.Value],
    variables: range,
    gradients: int,
    optimizer: dict[str, Any],
    parameters: dict[str, Any],
) -> list[ir.Value]:
    """`variables` and `gradients` are places among the operands. The rest are hyperparameters."""
    scalars = [i for i in range(_OWN_OPERANDS, len(operands)) if i not in (*variables, gradients)]
    avals: Sequence[Any] = ctx.avals_in
    table = avals[variables[0]]
    if any(avals[i].size != table.size or avals[i].dtype != np.float32 for i in variables):
        raise ValueError("an optimizer's slot variables must be float32, with the table's shape")
    own = {"pass": "backward", "optimizer": optimizer}
    stack, launch = _compile(simulation, ctx, table, avals[gradients], parameters, **own)

    def update(inputs: list[Arrays], outputs: list[Arrays]) -> None:
        devices = [
            DeviceArrays(arrays[:_MINIBATCHES], updated, arrays[gradients])
            for arrays, updated in zip(inputs, outputs, strict=True)
        ]
        hyperparameters = [float(inputs[0][i].item()) for i in scalars]
        launch(devices, int(inputs[0][_MINIBATCHES]), hyperparameters)
        history = simulation.batches.history.setdefault(stack, StackHistory())
        history.updates += 1
        history.optimizer, history.hyperparameters = optimizer, hyperparameters

    aliases = {operand: result for result, operand in enumerate(variables)}
    return host_call.emit(simulation, ctx, operands, update, aliases)


def _lower_built_in(
    name: str,
    simulation: Simulation,
    ctx: mlir.LoweringRuleContext,
    *operands: ir.Value,
    **parameters: Any,
) -> list[ir.Value]:
    optimizer = {"name": name}
    for key in ("min_value", "max_value", "multiply_linear_by_learning_rate"):
        if (value := parameters.pop(key, None)) is not None and math.isfinite(value):
            optimizer[key] = value
    variables = range(_OWN_OPERANDS, _OWN_OPERANDS + len(ctx.avals_out))
    return _lower_backward(
        simulation, ctx, operands, variables, variables.stop, optimizer, parameters
    )


def _lower_custom(
    simulation: Simulation,
    ctx: mlir.LoweringRuleContext,
    *operands: ir.Value,
    num_hyperparameters: int,
    stablehlo: Any,
    **parameters: Any,
) -> list[ir.Value]:
    variables = range(_OWN_OPERANDS + 1 + num_hyperparameters, len(operands))
    source = (parameters.get("origin") or Origin()).source
    optimizer = custom_optimizer.compile_update(
        stablehlo, len(variables) - 1, num_hyperparameters, source
    )
    return _lower_backward(
        simulation, ctx, operands, variables, _OWN_OPERANDS, optimizer, parameters
    )


# These two only rearrange activations, so they run on the CPU with the rest of the program. In a
# stack's activations, each SparseCore has its rows of every feature in turn.


def _unstack(
    cores: int,
    stacked: Any,
    *,
    per_feature_batch_sizes: Sequence[int],
    per_feature_dims: Sequence[int],
) -> list[Any]:
    by_core = stacked.reshape(cores, stacked.shape[0] // cores, -1)
    parts = jnp.split(by_core, np.cumsum(per_feature_batch_sizes)[:-1] // cores, axis=1)
    return [
        part[..., :dim].reshape(-1, dim) for part, dim in zip(parts, per_feature_dims, strict=True)
    ]


def _stack(
    cores: int, *gradients: Any, stacked_batch_size: int, stacked_feature_dim: int
) -> list[Any]:
    padded = [jnp.pad(g, ((0, 0), (0, stacked_feature_dim - g.shape[1]))) for g in gradients]
    by_core = jnp.concatenate([g.reshape(cores, -1, stacked_feature_dim) for g in padded], axis=1)
    return [by_core.reshape(stacked_batch_size, stacked_feature_dim)]


def _lower_rearrangement(
    function: Callable[..., list[Any]],
    simulation: Simulation,
    ctx: mlir.LoweringRuleContext,
    *operands: ir.Value,
    **parameters: Any,
) -> Any:
    on_cores = functools.partial(function, simulation.figures["sparsecores_per_device"])
    return mlir.lower_fun(on_cores)(ctx, *operands, **parameters)


def lowering_of(kind: str) -> Callable[..., Any]:
    """For the primitive sparse_dense_matmul_KIND."""
    if kind.startswith("grad_with_"):
        return functools.partial(_lower_built_in, kind.removeprefix("grad_with_"))
    lowerings: dict[str, Callable[..., Any]] = {
        "csr": _lower_forward,
        "optimizer_grad": _lower_custom,
        "activation_unstack": functools.partial(_lower_rearrangement, _unstack),
        "gradient_stack": functools.partial(_lower_rearrangement, _stack),
    }
    return lowerings[kind]
