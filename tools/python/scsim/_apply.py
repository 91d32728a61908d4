"""Sets a report's recommended limits on the specs of jax-tpu-embedding or keras-rs."""

import copy
import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from scsim import _specs
from scsim._report import bad_input
from scsim._specs import BUFFER_KEY, JAX_BUFFER_KEY, LIMIT_KEYS


def apply(report: Mapping[str, Any], specs: Any) -> list[list[str]]:
    if "horizon" not in report or "rotation" not in report:
        raise bad_input("only a report of scsim.limits can be applied")
    stacks = report["stacks"]
    found = [
        spec for _, spec in _specs.leaves(specs, "output_shape", "FeatureSpecs or FeatureConfigs")
    ]
    if hasattr(found[0], "table_spec"):
        _check_match(report, found, [spec.table_spec for spec in found])
        # A trial on copies, so that a refusal leaves the job's own specs as they were.
        trial = [dataclasses.replace(spec, table_spec=copy.copy(spec.table_spec)) for spec in found]
        _apply_to_jax(report, trial)
        _apply_to_jax(report, found)
    else:
        configs = [config for config in found if config.table.placement != "default_device"]
        _check_match(report, configs, [config.table for config in configs])
        limits = {table: stack["recommended"] for stack in stacks for table in stack["tables"]}
        for config in configs:
            for key in LIMIT_KEYS:
                setattr(config.table, key, limits[config.table.name][key])
    return [stack["tables"] for stack in stacks if len(stack["tables"]) > 1]


def _check_match(report: Mapping[str, Any], features: list[Any], tables: list[Any]) -> None:
    reported = {table for stack in report["stacks"] for table in stack["tables"]}
    if others := reported ^ {table.name for table in tables}:
        raise bad_input(
            f"the specs and the report differ in their tables: {', '.join(sorted(others))}"
        )
    for stack in report["stacks"]:
        members = (f for f, t in zip(features, tables, strict=True) if t.name in stack["tables"])
        rows = sum(math.prod(feature.output_shape[:-1]) for feature in members)
        if rows != (reported_rows := sum(feature["rows"] for feature in stack["features"])):
            raise bad_input(
                f"the limits of stack {stack['name']} hold for {reported_rows:,} output rows, in a "
                f"batch of {report['batch']['global']:,}, but the specs have {rows:,}"
            )


def _apply_to_jax(report: Mapping[str, Any], specs: list[Any]) -> None:
    from jax_tpu_embedding.sparsecore.lib.nn import embedding, table_stacking

    devices, per_device = report["devices"], report["sparsecores_per_device"]
    cores = devices * per_device
    tables = {spec.table_spec.name: spec.table_spec for spec in specs}
    for stack in report["stacks"]:
        names = stack["tables"]
        if len(names) > 1 and not any(tables[name].is_stacked() for name in names):
            try:
                table_stacking.stack_tables(specs, names, devices, per_device, report["rotation"])
            except ValueError as error:
                raise bad_input(f"the specs cannot be stacked as in the report: {error}") from error
    embedding.prepare_feature_specs_for_training(specs, devices, per_device)

    for stack in report["stacks"]:
        names = stack["tables"]
        first = tables[names[0]].stacked_table_spec
        members = [
            spec
            for spec in specs
            if spec.table_spec.stacked_table_spec.stack_name == first.stack_name
        ]
        found = {
            spec.table_spec.name: (
                spec.id_transformation.col_offset,
                spec.id_transformation.col_shift,
            )
            for spec in members
        }
        wanted, offset = {}, 0
        for index, name in enumerate(names):
            wanted[name] = (offset, index * report["rotation"] % cores)
            offset += -(-tables[name].vocabulary_size // (8 * cores)) * 8 * cores
        if found != wanted or first.stack_vocab_size != offset:
            raise bad_input(
                f"stack {first.stack_name} of the specs is not laid out as the report's stack of "
                f"{', '.join(names)} on {cores} SparseCores, so its limits would not hold; make "
                "the workload from these specs and their machine, or apply it to unstacked specs"
            )
        limits = {key: stack["recommended"][key] for key in LIMIT_KEYS}
        limits[JAX_BUFFER_KEY] = stack["recommended"].get(BUFFER_KEY)
        updated = dataclasses.replace(first, **limits)
        for spec in members:
            spec.table_spec.stacked_table_spec = updated
