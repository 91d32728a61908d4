"""`scsim limits --emit jax`, run against jax-tpu-embedding's own stacking and preprocessing."""

import pytest
from jobs import Job

np = pytest.importorskip("numpy")
pytest.importorskip("jax_tpu_embedding")

import jax  # noqa: E402
from jax_tpu_embedding.sparsecore.lib.nn import (  # noqa: E402
    embedding,
    embedding_spec,
    table_stacking,
)


def feature_specs(job):
    tables = {
        name: embedding_spec.TableSpec(
            name=name,
            vocabulary_size=table["vocab"],
            embedding_dim=table["width"],
            initializer=jax.nn.initializers.zeros,
            optimizer=embedding_spec.SGDOptimizerSpec(),
            combiner=job.combiners[name],
        )
        for name, table in job.tables.items()
    }

    def spec(name):
        table = tables[job.features[name]["table"]]
        return embedding_spec.FeatureSpec(
            name=name,
            table_spec=table,
            input_shape=(job.rows(name), 1),
            output_shape=(job.rows(name), table.embedding_dim),
        )

    return job.structure(spec)


def preprocess(job, snippet, specs):
    """The library's statistics of each step."""
    return [
        embedding.preprocess_sparse_dense_matmul_input(
            batch,
            None,
            specs,
            job.devices,
            job.devices,
            num_sc_per_device=job.cores_per_device,
            allow_id_dropping=True,
        )[1]
        for batch in job.batches(snippet)
    ]


def dropped(steps):
    return sum(count for stats in steps for count in stats.id_drop_counters.values())


@pytest.mark.parametrize("seed", range(200))
def test_a_random_job_loses_no_id(seed, tmp_path):
    job = Job(seed)
    exact = ["--horizon", "0"]  # the sharper test, as any miscount then drops an ID
    for options in [exact, []] if seed % 5 == 0 else [exact]:
        snippet, report = job.emit(tmp_path, "jax", *options)
        specs = feature_specs(job)
        snippet["apply_limits"](specs)
        steps = preprocess(job, snippet, specs)
        assert dropped(steps) == 0
        stacked = embedding.get_stacked_table_specs(specs)
        assert sorted(stacked) == sorted(stack["name"] for stack in report["stacks"])
        for stack in report["stacks"]:
            spec = stacked[stack["name"]]
            buffer = spec.suggested_coo_buffer_size_per_device
            assert buffer == stack["recommended"]["suggested_coo_buffer_size"]
            assert spec.max_ids_per_partition <= buffer // job.cores_per_device
            for ours, theirs in {
                "max_ids_per_partition": "max_ids_per_partition",
                "max_unique_ids_per_partition": "max_unique_ids_per_partition",
                "required_buffer_size": "required_buffer_size_per_sc",
            }.items():
                needs = [np.max(getattr(stats, theirs)[stack["name"]]) for stats in steps]
                assert needs == stack["per_batch"][ours]


@pytest.mark.parametrize("seed", range(200, 260))
def test_the_librarys_own_stacking_gives_the_same_stacks_and_losses(seed, tmp_path):
    job = Job(seed)
    limit = job.random.choice([2, 6, 20])
    job.workload.update(stacking="auto", max_ids_per_partition=limit, allow_id_dropping=True)
    if seed % 3 == 0:  # wide enough to reach the cap on a stack's activations
        for table in job.tables.values():
            table["width"] = 16384
    snippet, report = job.emit(tmp_path, "jax", "--horizon", "0")
    specs = feature_specs(job)
    table_stacking.auto_stack_tables(
        specs, job.devices, job.cores_per_device, rotation=job.workload.get("rotation")
    )
    limits = dict.fromkeys(embedding.get_stacked_table_specs(specs), limit)
    embedding.update_preprocessing_parameters(
        specs, embedding.SparseDenseMatmulInputStats(limits, {}), job.cores_per_device
    )
    steps = preprocess(job, snippet, specs)
    theirs = {name: sum(stats.id_drop_counters[name] for stats in steps) for name in limits}
    assert theirs == {stack["name"]: stack["dropped_ids"] for stack in report["stacks"]}


def test_the_snippet_refuses_a_larger_batch(tmp_path):
    job = Job(0)
    snippet, _ = job.emit(tmp_path, "jax")
    job.batch *= 2
    with pytest.raises(ValueError, match="not made for stack"):
        snippet["apply_limits"](feature_specs(job))


@pytest.mark.parametrize("kind", ["hex", "text"])
def test_ids_that_are_not_decimal_reach_the_same_rows(kind, tmp_path):
    if kind == "text":
        pytest.importorskip("xxhash")
    job = Job(1)
    for name, feature in job.features.items():
        feature.update(ids=kind, out_of_range="mod")
        feature.pop("padding_id", None)
        job.samples[name] = [[f"a{abs(x):x}" for x in ids] for ids in job.samples[name]]
    job.as_dict, job.workload["features"] = True, job.features
    snippet, report = job.emit(tmp_path, "jax", "--horizon", "0")
    specs = feature_specs(job)
    snippet["apply_limits"](specs)
    steps = preprocess(job, snippet, specs)
    for stack in report["stacks"]:
        needs = [np.max(stats.max_ids_per_partition[stack["name"]]) for stats in steps]
        assert needs == stack["per_batch"]["max_ids_per_partition"]


def test_weights_follow_their_ids(tmp_path):
    job = Job(2)
    name = next(iter(job.features))
    job.features[name] = {"table": job.features[name]["table"], "padding_id": 0}
    job.features[name]["combiner"] = job.combiners[job.features[name]["table"]]
    job.samples[name] = [[1]] * len(job.samples[name])
    job.workload["features"] = job.features
    snippet, _ = job.emit(tmp_path, "jax")
    ids, weights = snippet["prepare_ids"](name, [[3, 0, 1], [0]], [[0.5, 9, 2], [9]])
    assert [list(row) for row in ids] == [[3, 1], []]
    assert [list(row) for row in weights] == [[0.5, 2], []]
