"""`scsim limits --emit keras` and `library: keras`, run against keras-rs's DistributedEmbedding."""

import os

import pytest
from jobs import Job

os.environ.setdefault("KERAS_BACKEND", "jax")
jax = pytest.importorskip("jax")
keras_rs = pytest.importorskip("keras_rs")

import keras  # noqa: E402
from jax_tpu_embedding.sparsecore.lib.nn import embedding  # noqa: E402
from jax_tpu_embedding.sparsecore.utils import utils  # noqa: E402


def build_layer(job, table_limits, table_stacking, monkeypatch):
    """Building and preprocessing need no TPU, once the layer is told that it has one."""
    monkeypatch.setitem(utils.NUM_SC_PER_DEVICE_MAP, "cpu", job.cores_per_device)
    monkeypatch.setattr(keras_rs.layers.DistributedEmbedding, "_has_sparsecore", lambda _: True)
    tables = {
        name: keras_rs.layers.TableConfig(
            name=name,
            vocabulary_size=table["vocab"],
            embedding_dim=table["width"],
            initializer=keras.initializers.Zeros(),
            optimizer="sgd",
            combiner=job.combiners[name],
            **table_limits[name],
        )
        for name, table in job.tables.items()
    }

    def config(name):
        table = tables[job.features[name]["table"]]
        rows = job.rows(name)
        return keras_rs.layers.FeatureConfig(name, table, (rows, 1), (rows, table.embedding_dim))

    return keras_rs.layers.DistributedEmbedding(
        job.structure(config), table_stacking=table_stacking
    )


def dropped_by_stack(job, snippet, layer, monkeypatch):
    dropped = {}
    preprocess = embedding.preprocess_sparse_dense_matmul_input

    def counting(*arguments, **options):
        inputs, stats = preprocess(*arguments, **options)
        for name, count in stats.id_drop_counters.items():
            dropped[name] = dropped.get(name, 0) + count
        return inputs, stats

    monkeypatch.setattr(embedding, "preprocess_sparse_dense_matmul_input", counting)
    for batch in job.batches(snippet):
        layer.preprocess(batch)
    return dropped


def keras_job(seed):
    job = Job(seed, presets=("v5p", "v6e"), chips=(jax.device_count(),))
    job.workload.pop("rotation", None)
    return job


@pytest.mark.parametrize("seed", range(4))
def test_a_random_job_loses_no_id(seed, tmp_path, monkeypatch):
    job = keras_job(seed)
    snippet, report = job.emit(tmp_path, "keras", "--horizon", "0")
    layer = build_layer(job, snippet["TABLE_LIMITS"], snippet["TABLE_STACKING"], monkeypatch)
    nothing = {stack["name"]: 0 for stack in report["stacks"]}
    assert dropped_by_stack(job, snippet, layer, monkeypatch) == nothing


@pytest.mark.parametrize("seed", range(4, 7))
def test_a_stack_takes_the_largest_limit_of_its_tables(seed, tmp_path, monkeypatch):
    job = keras_job(seed)
    limits = {name: {"max_ids_per_partition": job.random.randint(1, 4)} for name in job.tables}
    for name, table in job.tables.items():
        table.update(limits[name])
    job.workload.update(library="keras", stacking="auto", allow_id_dropping=True)
    snippet, report = job.emit(tmp_path, "keras")
    ours = {stack["name"]: stack["dropped_ids"] for stack in report["stacks"]}
    assert sum(ours.values()) > 0
    layer = build_layer(job, limits, "auto", monkeypatch)
    assert dropped_by_stack(job, snippet, layer, monkeypatch) == ours


def test_the_snippet_refuses_a_backend_that_discards_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(keras.backend, "backend", lambda: "tensorflow")
    with pytest.raises(RuntimeError, match="--emit tensorflow"):
        keras_job(0).emit(tmp_path, "keras")
