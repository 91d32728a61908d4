"""`scsim limits --emit tensorflow`, run against TensorFlow's own stacker."""

import types

import pytest
from jobs import Job

tf = pytest.importorskip("tensorflow")

from tensorflow.python.tpu import tpu_embedding_v3 as v3  # noqa: E402
from tensorflow.python.util import nest  # noqa: E402


def stack_tables(job, config):
    """Stacks as TPUEmbeddingV2 does when it is made, which itself needs a TPU."""
    api = tf.tpu.experimental.embedding
    optimizer = api.SGD()
    tables = {
        name: api.TableConfig(
            table["vocab"],
            table["width"],
            optimizer=optimizer,
            combiner=job.combiners[name],
            name=name,
        )
        for name, table in job.tables.items()
    }

    def feature(name):
        table = tables[job.features[name]["table"]]
        return api.FeatureConfig(table, output_shape=[job.rows(name) // job.devices], name=name)

    features = nest.flatten_with_joined_string_paths(job.structure(feature))
    stacking = v3._stack_tables_with_same_table_dim_and_optimizer(
        list(tables.values()), features, job.devices, job.cores_per_device, config
    )
    return features, stacking


def entries_of_chip(job, features, stacking, batch, chip):
    """By stack and core, the (row, column) pairs that TensorFlow's layout gives."""
    cores = job.devices * job.cores_per_device
    entries = {
        name: [set() for _ in range(job.cores_per_device)]
        for name in stacking.stacked_table_to_tables
    }
    inputs = [batch[name] for name in sorted(batch)] if job.as_dict else batch
    for (path, feature), rows in zip(features, inputs, strict=True):
        stack, offset, shift = stacking.table_to_stacked_table_offset[feature.table.name]
        per_core = len(rows) // cores
        for core, pairs in enumerate(entries[stack]):
            first = (chip * job.cores_per_device + core) * per_core
            for row in range(first, first + per_core):
                pairs.update(
                    ((path, row), offset + x // cores * cores + (x + shift) % cores)
                    for x in map(int, rows[row])
                )
    return entries


@pytest.mark.parametrize("seed", range(60))
def test_a_random_job_has_its_stacks_limits_and_buffers(seed, tmp_path):
    job = Job(seed, presets=("v5p", "v6e"), chips=(1, 2, 4, 64) if seed < 12 else (1, 2, 4))
    for table in job.tables.values():
        if seed % 3 == 1:  # reaches the cap on a shard
            table["vocab"] *= 400
        if seed % 3 == 2:  # reaches the cap on activations
            table["width"] = 16384
    snippet, report = job.emit(tmp_path, "tensorflow", "--horizon", "0")
    config = snippet["sparse_core_embedding_config"]
    features, stacking = stack_tables(job, config)
    theirs = {
        name: [t.name for t in tables] for name, tables in stacking.stacked_table_to_tables.items()
    }
    assert theirs == {stack["name"]: stack["tables"] for stack in report["stacks"]}
    assert set(config.max_ids_per_table) == set(config.max_unique_ids_per_table) == set(theirs)

    cores = job.devices * job.cores_per_device
    needs = {name: types.SimpleNamespace(ids=1, unique_ids=1) for name in theirs}
    for batch in job.batches(snippet):
        for chip in range(job.devices):
            for name, by_core in entries_of_chip(job, features, stacking, batch, chip).items():
                used = 0
                for pairs in by_core:
                    partitions = {}
                    for _, column in pairs:
                        partitions.setdefault(column % cores, []).append(column)
                    for columns in partitions.values():
                        needs[name].ids = max(needs[name].ids, len(columns))
                        needs[name].unique_ids = max(needs[name].unique_ids, len(set(columns)))
                        used += -(-len(columns) // 8) * 8
                room = config.max_ids_per_chip_per_sample * stacking.table_to_sample_count[name]
                assert room % 8 == 0 and used <= room
    assert config.max_ids_per_table == {name: need.ids for name, need in needs.items()}
    assert config.max_unique_ids_per_table == {
        name: need.unique_ids for name, need in needs.items()
    }
