"""Workloads from the specs of jax-tpu-embedding, keras-rs and TorchRec.

Specs are read by their attributes, so that none of those libraries has to be imported here.
"""

import collections
import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from scsim import _commands
from scsim._report import Error, bad_input

Workload = dict[str, Any]
Machine = str | Mapping[str, Any] | None
LIMIT_KEYS = ("max_ids_per_partition", "max_unique_ids_per_partition")
BUFFER_KEY = "suggested_coo_buffer_size"
JAX_BUFFER_KEY = "suggested_coo_buffer_size_per_device"

_ACCUMULATOR = {"initial_accumulator_value": "initial_accumulator_value"}
_REGULARIZATION = {"l1_regularization_strength": "l1", "l2_regularization_strength": "l2"}

# For each optimizer: {the attribute in jax-tpu-embedding, and in Keras if it has it: our key}.
OPTIMIZER_KEYS: dict[str, dict[str, str]] = {
    "sgd": {},
    "adagrad": _ACCUMULATOR,
    "adam": {"beta_1": "beta1", "beta_2": "beta2", "epsilon": "epsilon"},
    "adagrad_momentum": _ACCUMULATOR
    | {key: key for key in ("momentum", "beta2", "epsilon", "exponent", "use_nesterov")},
    "ftrl": _ACCUMULATOR
    | _REGULARIZATION
    | {key: key for key in ("learning_rate_power", "beta", "multiply_linear_by_learning_rate")},
    "laprop": {"b1": "beta1", "b2": "beta2", "eps": "epsilon"},
    "f2a": _ACCUMULATOR | _REGULARIZATION | {key: key for key in ("rho", "max_lr_multiplier")},
}
_JAX_OPTIMIZERS = {f"{name.replace('_', '')}optimizerspec": name for name in OPTIMIZER_KEYS}
_KERAS_OPTIMIZERS = {name: name for name in ("sgd", "adagrad", "adam", "ftrl")}
_PROTO_OPTIMIZERS = {1: "sgd", 2: "adagrad", 3: "adam", 4: "ftrl", 5: "f2a", 6: "adagrad_momentum"}

# Options that a workload has no key for. They must be unset or zero.
_JAX_UNSUPPORTED = (
    "initial_momentum_value",
    "initial_linear_value",
    "initial_slot_value",
    "initial_local_step_value",
)
_KERAS_UNSUPPORTED = (
    "momentum",
    "nesterov",
    "amsgrad",
    "clipnorm",
    "global_clipnorm",
    "use_ema",
    "loss_scale_factor",
    "l2_shrinkage_regularization_strength",
)


@dataclass
class _Feature:
    name: str
    table: str
    combiner: str
    input_shape: Sequence[int | None]
    output_shape: Sequence[int | None]
    path: Sequence[Any] = ()  # in the structure of the specs
    row_offset: int = 0  # among its stack's activations

    @classmethod
    def of(cls, spec: Any, table: Any, path: Sequence[Any]) -> "_Feature":
        return cls(spec.name, table.name, table.combiner, spec.input_shape, spec.output_shape, path)


@dataclass
class _Stack:
    tables: list[str]
    rotations: list[int]  # of each table, in cores
    limits: dict[str, int]


def leaves(specs: Any, attribute: str, kind: str) -> list[tuple[tuple[Any, ...], Any]]:
    """The specs of a nested structure, each with its path, in JAX's order: a dict goes by key."""

    def walk(node: Any, path: tuple[Any, ...]) -> Iterable[tuple[tuple[Any, ...], Any]]:
        if hasattr(node, attribute):
            yield path, node
        elif isinstance(node, Mapping):
            for key in node if isinstance(node, collections.OrderedDict) else sorted(node):
                yield from walk(node[key], (*path, key))
        elif isinstance(node, list | tuple):
            for index, item in enumerate(node):
                yield from walk(item, (*path, index))
        elif node is not None:
            raise bad_input(
                f"expected {kind}, in lists or dicts, but found a {type(node).__name__}"
            )

    found = list(walk(specs, ()))
    if not found:
        raise bad_input(f"expected {kind}, but there are none")
    return found


def from_jax(feature_specs: Any, machine: Machine = None, **keys: Any) -> Workload:
    """A workload from jax-tpu-embedding's FeatureSpecs, or from an EmbeddingSpecProto.

    Specs that are stacked keep their stacks. Other keywords are top-level keys of the workload.
    """
    if hasattr(feature_specs, "stacked_table_specs"):
        return _from_proto(feature_specs, machine, keys)
    return convert_jax(feature_specs, machine, keys, jax_optimizer)


def convert_jax(
    feature_specs: Any,
    machine: Machine,
    keys: Mapping[str, Any],
    optimizer_of: Callable[[Any], dict[str, Any]],
) -> Workload:
    specs = leaves(feature_specs, "table_spec", "FeatureSpecs")
    tables = _tables_by_name(spec.table_spec for _, spec in specs)
    features = [_Feature.of(spec, spec.table_spec, path) for path, spec in specs]
    stacks: dict[str, _Stack] = {}
    cores = None
    for feature, (_, spec) in zip(features, specs, strict=True):
        if spec.table_spec.is_stacked():
            feature.row_offset = spec.id_transformation.row_offset
            if offset := spec.table_spec.setting_in_stack.row_offset_in_shard:
                cores = spec.id_transformation.col_offset // offset
    stacked = [table for table in tables.values() if table.is_stacked()]
    for table in sorted(stacked, key=lambda table: table.setting_in_stack.row_offset_in_shard):
        spec = table.stacked_table_spec
        stack = stacks.setdefault(spec.stack_name, _Stack([], [], _limits(spec)))
        stack.tables.append(table.name)
        stack.rotations.append(table.setting_in_stack.shard_rotation)

    entries = []
    for table in tables.values():
        entry = _table(table.name, table.vocabulary_size, table.embedding_dim, optimizer_of(table))
        if not table.is_stacked():
            entry |= _limits(table)
        if (config := table.quantization_config) is not None:
            low, high, buckets = config.as_tuple()
            entry["quantization"] = {"num_buckets": buckets, "low": low, "high": high}
        entries.append(entry)
    workload = _workload(entries, features, list(stacks.values()), cores, machine, keys)
    return _keep_schedules_apart(workload, [t.optimizer.learning_rate for t in tables.values()])


def _from_proto(proto: Any, machine: Machine, keys: Mapping[str, Any]) -> Workload:
    tables, features, stacks, cores = [], [], [], None
    for stack in proto.stacked_table_specs:
        members = sorted(stack.table_specs, key=lambda table: table.row_offset_in_shard)
        rotations = [table.shard_rotation for table in members]
        stacks.append(_Stack([table.table_name for table in members], rotations, _limits(stack)))
        cores = stack.num_sparsecores
        for table in members:
            name = table.table_name
            tables.append(
                _table(name, table.vocab_size, table.embedding_dim, _proto_optimizer(table))
            )
            features += [
                _Feature(
                    spec.feature_name,
                    name,
                    table.combiner or "sum",
                    spec.input_shape,
                    spec.output_shape,
                    row_offset=spec.row_offset,
                )
                for spec in table.feature_specs
            ]
    if not features:
        raise bad_input("the EmbeddingSpecProto has no features")
    return _workload(tables, features, stacks, cores, machine, keys)


def from_keras(
    feature_configs: Any,
    machine: Machine = None,
    *,
    table_stacking: str | Sequence[str] | Sequence[Sequence[str]] | None = "auto",
    **keys: Any,
) -> Workload:
    """A workload from keras-rs's FeatureConfigs. `table_stacking` is DistributedEmbedding's."""
    configs = leaves(feature_configs, "table", "FeatureConfigs")
    # keras-rs hands JAX a dict whose keys are these paths.
    configs.sort(key=lambda item: ".".join(map(str, item[0])))
    tables = _tables_by_name(config.table for _, config in configs)
    optimizers = [_keras_optimizer_object(table.optimizer) for table in tables.values()]
    entries = []
    for table, optimizer in zip(tables.values(), optimizers, strict=True):
        name = _optimizer_name(table.name, optimizer, _KERAS_OPTIMIZERS)
        rule = _optimizer(table.name, name, vars(optimizer), _KERAS_UNSUPPORTED)
        rule["learning_rate"] = _first_value(table.name, optimizer._learning_rate)
        entry = _table(table.name, table.vocabulary_size, table.embedding_dim, rule) | _limits(
            table
        )
        if table.placement == "default_device":
            entry["placement"] = "tensorcore"
        entries.append(entry)
    stacking: Any = table_stacking or "off"
    if not isinstance(stacking, str):
        stacking = [list(stacking)] if isinstance(stacking[0], str) else list(map(list, stacking))
    features = [_Feature.of(config, config.table, path) for path, config in configs]
    keys = {"library": "keras", "stacking": stacking, **keys}
    workload = _workload(entries, features, [], None, machine, keys)
    return _keep_schedules_apart(workload, [optimizer._learning_rate for optimizer in optimizers])


def from_torchrec(
    configs: Any,
    machine: Machine = None,
    *,
    batch_size: int | None = None,
    optimizer: str | Mapping[str, Any] = "sgd",
    weighted: bool = False,
    **keys: Any,
) -> Workload:
    """A workload from TorchRec's EmbeddingBagConfigs, or from their EmbeddingBagCollection.

    These hold no batch size, which is over all chips, no optimizer and no limits. The limits are
    `auto`. With `weighted`, the weights of the KeyedJaggedTensors are used.
    """
    if hasattr(configs, "embedding_bag_configs"):
        weighted = weighted or configs.is_weighted()
        configs = configs.embedding_bag_configs()
    configs = [config for _, config in leaves(configs, "num_embeddings", "EmbeddingBagConfigs")]
    uses = collections.Counter(key for c in configs for key in c.feature_names or [c.name])
    tables, features = [], []
    for config in configs:
        pooling = _torchrec_choice(config, "pooling", {"SUM": "sum", "MEAN": "mean"})
        types = {"FP32": "f32", "BF16": "bf16", "FP16": "f16", "INT8": "int8"}
        dtype = _torchrec_choice(config, "data_type", types, "FP32")
        rule = {"name": optimizer} if isinstance(optimizer, str) else dict(optimizer)
        table = _table(config.name, config.num_embeddings, config.embedding_dim, rule)
        tables.append(table | {"dtype": dtype})
        for key in config.feature_names or [config.name]:
            feature = {"name": key, "table": config.name, "combiner": pooling}
            if uses[key] > 1:
                feature |= {"name": f"{key}@{config.name}", "column": key}
            features.append(feature | ({"weights": f"{key}_weights"} if weighted else {}))
    mode = "inference" if any(table["dtype"] == "int8" for table in tables) else "train"
    workload: Workload = {"machine": _machine(machine), "mode": mode, "batch_size": batch_size}
    workload |= dict.fromkeys(LIMIT_KEYS, "auto") | {"tables": tables, "features": features}
    return workload | keys


def _torchrec_choice(
    config: Any, field: str, choices: dict[str, str], default: str = "NONE"
) -> str:
    value = getattr(config, field, default)
    name = str(getattr(value, "name", value)).upper()
    if name not in choices:
        raise bad_input(
            f"table {config.name}: {field} {name} cannot be represented; "
            f"the choices are {', '.join(choices)}"
        )
    return choices[name]


def _tables_by_name(tables: Iterable[Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for table in tables:
        first = found.setdefault(table.name, table)
        for field in ("vocabulary_size", "embedding_dim", "combiner"):
            if getattr(first, field) != getattr(table, field):
                raise bad_input(f"two tables are named {table.name}, and differ in {field}")
    return found


def _table(name: str, vocab: int, width: int, optimizer: dict[str, Any]) -> dict[str, Any]:
    return {"name": name, "vocab": int(vocab), "width": int(width), "optimizer": optimizer}


def _limits(spec: Any) -> dict[str, int]:
    limits = {key: getattr(spec, key) for key in LIMIT_KEYS}
    limits[BUFFER_KEY] = getattr(spec, JAX_BUFFER_KEY, None)
    return {key: int(value) for key, value in limits.items() if value}


# ---- Optimizers ----


def _optimizer_name(table: str, optimizer: Any, known: Mapping[str, str]) -> str:
    kind = type(optimizer).__name__
    if kind.lower() not in known:
        raise bad_input(
            f"table {table}: the optimizer {kind} cannot be represented; a workload has "
            f"{', '.join(known.values())}. `python -m scsim.jax` runs custom optimizers"
        )
    return known[kind.lower()]


def _optimizer(
    table: str, name: str, values: Mapping[str, Any], unsupported: Iterable[str]
) -> dict[str, Any]:
    for option in unsupported:
        if values.get(option):
            raise bad_input(
                f"table {table}: {option}={values[option]} of its {name} optimizer cannot be "
                "represented; leave it at its default"
            )
    rule: dict[str, Any] = {"name": name}
    for attribute, key in OPTIMIZER_KEYS[name].items():
        if (value := values.get(attribute)) is not None:
            rule[key] = value if isinstance(value, bool) else float(value)
    return rule


def jax_optimizer(table: Any) -> dict[str, Any]:
    name = _optimizer_name(table.name, table.optimizer, _JAX_OPTIMIZERS)
    rule = _optimizer(table.name, name, vars(table.optimizer), _JAX_UNSUPPORTED)
    return rule | {"learning_rate": _first_value(table.name, table.optimizer.learning_rate)}


def _proto_optimizer(table: Any) -> dict[str, Any]:
    proto = table.optimizer
    if not table.HasField("optimizer"):
        return {"name": "sgd"}
    if proto.type not in _PROTO_OPTIMIZERS:
        raise bad_input(
            f"table {table.table_name}: an optimizer of type CUSTOM cannot be represented, as the "
            "proto does not hold its rule; pass the FeatureSpecs"
        )
    values = {**proto.float_params, **proto.bool_params}
    rule = _optimizer(table.table_name, _PROTO_OPTIMIZERS[proto.type], values, _JAX_UNSUPPORTED)
    return rule if proto.learning_rate_tag else rule | {"learning_rate": proto.learning_rate}


def _keras_optimizer_object(optimizer: Any) -> Any:
    if isinstance(optimizer, str):
        import keras

        return keras.optimizers.get(optimizer)
    return optimizer


def _first_value(table: str, rate: Any) -> float:
    """A schedule counts as its value at step 0. Limits and times do not depend on it."""
    try:
        if callable(rate):
            rate = rate(0) if inspect.signature(rate).parameters else rate()
        return float(rate.numpy() if hasattr(rate, "numpy") else rate)
    except (TypeError, ValueError, RuntimeError) as error:
        raise bad_input(f"table {table}: its learning_rate gives no number: {error}") from error


def _keep_schedules_apart(workload: Workload, rates: Sequence[Any]) -> Workload:
    """Tables stack only if their schedules are the same object, which first values cannot show."""
    if workload.get("stacking", "auto") != "auto" or not any(map(callable, rates)):
        return workload
    numbers: dict[Any, int] = {}
    tables = [
        table | {"optimizer": table["optimizer"] | {"learning_rate": number}}
        for table, rate in zip(workload["tables"], rates, strict=True)
        for number in [numbers.setdefault(rate if callable(rate) else float(rate), len(numbers))]
    ]
    fixed = {"tables": tables, "features": [f | {"generate": {}} for f in workload["features"]]}
    report = _commands.ask("check", workload=workload | fixed)
    if "stacks" not in report:
        raise Error(report)
    return workload | {"stacking": [stack["tables"] for stack in report["stacks"]]}


# ---- The whole workload ----


def _machine(machine: Machine) -> dict[str, Any]:
    return {"preset": machine} if isinstance(machine, str) else dict(machine or {})


def _workload(
    tables: list[dict[str, Any]],
    features: list[_Feature],
    stacks: list[_Stack],
    cores: int | None,
    machine: Machine,
    keys: Mapping[str, Any],
) -> Workload:
    """`cores` is the number of SparseCores that the stacks were made for, if the specs tell."""
    shapes = [_output_shape(feature) for feature in features]
    batch = int(keys.get("batch_size") or math.gcd(*(shape[0] for shape in shapes)))
    workload: Workload = {"machine": _machine(machine), "mode": "train", "batch_size": batch}
    if stacks:
        rotation = _rotation(stacks, cores)
        if machine is None and cores:
            two = cores == 2 or rotation == 2
            workload["machine"] = {
                "preset": "v6e" if two else "v5p",
                "chips": cores // (2 if two else 4),
            }
        if rotation is not None and rotation != _cores_per_device(workload["machine"]) % (
            cores or 1
        ):
            workload["rotation"] = rotation
        workload["stacking"] = [stack.tables for stack in stacks]
        workload["stacks"] = [{"tables": stack.tables, **stack.limits} for stack in stacks]
    workload["tables"] = tables
    workload["features"] = [
        entry for feature in _in_row_order(features, stacks) for entry in _features(feature, batch)
    ]
    pooled = {entry["table"] for entry in workload["features"] if entry["combiner"] != "none"}
    combiners = {feature.table: feature.combiner for feature in features}
    for table in tables:
        if table["name"] not in pooled:  # its combiner still decides what it stacks with
            table["combiner"] = combiners[table["name"]]
    if all(f.path for f in features) and any(list(f.path) != [f.name] for f in features):
        # For batches that have the structure of the specs. The library ignores an x- key.
        workload["x-paths"] = {feature.name: list(feature.path) for feature in features}
    return workload | dict(keys)


def _output_shape(feature: _Feature) -> list[int]:
    shape = list(feature.output_shape)
    if len(shape) < 2 or not all(size and size > 0 for size in shape):
        raise bad_input(
            f"feature {feature.name}: output_shape {shape} must give the batch size and the width"
        )
    return [int(size or 0) for size in shape]


def _features(feature: _Feature, batch: int) -> list[dict[str, Any]]:
    rows = math.prod(_output_shape(feature)[:-1])
    positions, rest = divmod(rows, batch)
    if rest:
        raise bad_input(
            f"feature {feature.name}: its {rows:,} output rows are no multiple of the batch size, "
            f"{batch:,}"
        )
    entry = {"name": feature.name, "table": feature.table, "combiner": feature.combiner}
    if positions == 1:
        return [entry]
    if None not in feature.input_shape and math.prod(feature.input_shape) == rows:  # type: ignore[arg-type]
        return [entry | {"combiner": "none", "max_sequence_length": positions}]
    # Each position pools a list of its own, so it is a feature of its own.
    return [entry | {"name": f"{feature.name}[{i}]"} for i in range(positions)]


def _in_row_order(features: list[_Feature], stacks: list[_Stack]) -> list[_Feature]:
    """Reorders the features of each stack among themselves, as its activations are ordered."""
    ordered = list(features)
    for stack in stacks:
        places = [i for i, feature in enumerate(features) if feature.table in stack.tables]
        members = sorted((features[i] for i in places), key=lambda feature: feature.row_offset)
        for place, member in zip(places, members, strict=True):
            ordered[place] = member
    return ordered


def _rotation(stacks: list[_Stack], cores: int | None) -> int | None:
    rotations = {stack.rotations[1] for stack in stacks if len(stack.tables) > 1}
    if len(rotations) > 1:
        raise bad_input(
            f"the stacks differ in rotation ({', '.join(map(str, sorted(rotations)))}), which "
            "cannot be represented: a workload has one rotation for all"
        )
    return rotations.pop() if rotations and cores else None


def _cores_per_device(machine: Mapping[str, Any]) -> int:
    report = _commands.ask("machines", arguments=[machine.get("preset", "v5p")])
    if report["status"] != "ok":
        raise Error(report)
    figures = {f["key"]: f["value"] for f in report["machines"][0]["figures"]} | dict(machine)
    return int(figures["sparsecores_per_chip"]) // int(figures["devices_per_chip"])
