import copy
import enum
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from jax_tpu_embedding.sparsecore.lib.nn import embedding, table_stacking
from jax_tpu_embedding.sparsecore.lib.nn import embedding_spec as spec

import embedding_jobs as jobs
import scsim

pytestmark = pytest.mark.filterwarnings("ignore::scsim.ReportWarning")

# (machine, devices, SparseCores of a device)
MACHINES = [
    ({"preset": "v5p", "chips": 1}, 1, 4),
    ({"preset": "v5p", "chips": 2}, 2, 4),
    ({"preset": "v6e", "chips": 1}, 1, 2),
    ({"preset": "v6e", "chips": 4}, 4, 2),
    ({"preset": "7x", "chips": 2}, 4, 2),
]
OPTIMIZERS = [
    spec.SGDOptimizerSpec(0.1),
    spec.AdagradOptimizerSpec(0.1),
    spec.AdagradOptimizerSpec(lambda step: 0.1),
    spec.AdagradOptimizerSpec(lambda step: 0.1 / (1 + step)),
    spec.AdamOptimizerSpec(),
    spec.FTRLOptimizerSpec(),
    spec.LaPropOptimizerSpec(),
    spec.F2AOptimizerSpec(),
    spec.AdagradMomentumOptimizerSpec(use_nesterov=True),
]


def random_specs(random, cores):
    def pick(choices):
        return choices[random.integers(len(choices))]

    optimizers = [pick(OPTIMIZERS), pick(OPTIMIZERS)]
    quantization = spec.QuantizationConfig(min_value=-1, max_value=1, num_buckets=16)
    tables = [
        jobs.table(
            f"t{i}",
            vocab=int(random.integers(1, 3000)),
            width=pick([3, 8, 8, 16]),
            optimizer=pick(optimizers),
            combiner=pick(["sum", "sum", "sum", "mean"]),
            quantization_config=pick([None] * 5 + [quantization]),
            max_ids_per_partition=pick([4, 256]),
        )
        for i in random.permutation(random.integers(1, 6))
    ]
    batch = cores * pick([1, 4, 6])
    features = [
        jobs.feature(f"f{i}", pick(tables), batch * pick([1, 1, 1, 2, 3]), pick([1, 5]))
        for i in random.permutation(random.integers(1, 13))
    ]
    by_name = {f.name: f for f in features}
    return pick(
        [features, by_name, {"x": features[:2], "a": {f.name[::-1]: f for f in features[2:]}}]
    )


def stack_at_random(specs, random, devices, cores):
    """Returns whether the specs were stacked."""
    way = random.integers(5)
    if way == 0:
        embedding.prepare_feature_specs_for_training(specs, devices, cores)
    elif way == 1:
        embedding.auto_stack_tables(specs, devices, cores)
    elif way == 2:
        table_stacking.auto_stack_tables(specs, devices, cores, rotation=int(random.integers(9)))
    return way < 3


def need_by_library(batches, specs, devices, cores):
    """{a stack's tables: the most IDs, unique IDs and buffer that a batch needs}, and the drops."""
    need, dropped = {}, 0
    stacks = table_stacking.get_table_stacks(embedding.get_table_specs(specs))
    for batch in batches:
        options = {"num_sc_per_device": cores, "allow_id_dropping": True}
        _, stats = jobs.preprocess(batch, specs, devices, **options)
        dropped += sum(stats.id_drop_counters.values())
        for name, tables in stacks.items():
            key = frozenset(table.name for table in tables)
            counts = (
                stats.max_ids_per_partition,
                stats.max_unique_ids_per_partition,
                stats.required_buffer_size_per_sc,
            )
            need[key] = np.maximum(need.get(key, 0), [c[name].max() for c in counts]).tolist()
    return need, dropped


def need_in(report):
    return {
        frozenset(s["tables"]): [*s["observed"].values(), s["required_buffer_size"]]
        for s in report["stacks"]
    }


@pytest.mark.parametrize("seed", range(200))
def test_limits_are_the_librarys_and_drop_nothing_once_applied(seed):
    random = np.random.default_rng(seed)
    machine, devices, cores = MACHINES[seed % len(MACHINES)]
    specs = random_specs(random, devices * cores)
    stacked = stack_at_random(specs, random, devices, cores)
    batches = [jobs.random_batch(specs, random) for _ in range(3)]
    report = scsim.limits(scsim.from_jax(specs, machine), data=lambda: iter(batches), horizon=0)

    reference = specs
    if not stacked:
        reference = copy.deepcopy(specs)
        embedding.auto_stack_tables(reference, devices, cores)
    need, _ = need_by_library(batches, reference, devices, cores)
    assert need_in(report) == need
    report.apply(specs)
    assert need_by_library(batches, specs, devices, cores) == (need, 0)


def two_tables(**fields):
    return [jobs.feature(name, jobs.table(name, **fields), 32) for name in "ba"]


def test_a_proto_gives_the_workload_of_its_specs():
    optimizer = spec.AdamOptimizerSpec(0.5, 0.25, 0.75, 0.125)
    specs = [*two_tables(optimizer=optimizer), jobs.feature("c", jobs.table("c", width=24), 64, 1)]
    embedding.auto_stack_tables(specs, 4, 2)
    workload = scsim.from_jax(embedding.create_proto_from_feature_specs(specs, 4, 2))
    assert workload["machine"] == {"preset": "v6e", "chips": 4}
    assert workload | {"x-paths": 0} == scsim.from_jax(specs) | {"x-paths": 0}
    rule = {"name": "adam", "learning_rate": 0.5, "beta1": 0.25, "beta2": 0.75, "epsilon": 0.125}
    assert workload["tables"][0]["optimizer"] == rule
    assert workload["features"][2]["max_sequence_length"] == 2


def test_a_sequence_may_be_a_list_for_each_sample():
    specs = [
        jobs.feature("user", jobs.table("u"), 8, 1),
        jobs.feature("seen", jobs.table("s"), 24, 1),
    ]
    seen = np.arange(24) % 5
    by_row, by_sample = (
        scsim.run(scsim.from_jax(specs), data={"user": np.arange(8), "seen": seen.reshape(shape)})
        for shape in ((24, 1), (8, 3))
    )
    assert by_row == by_sample
    assert by_row["lookups"] == 32
    short = {"user": np.arange(6), "seen": [[1], [], [2]] * 2}  # could pass for rows of positions
    assert scsim.limits(scsim.from_jax(specs), data=short)["lookups"] == 10


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"optimizer": spec.CustomOptimizerSpec()}, "table b: the optimizer CustomOptimizerSpec"),
        ({"optimizer": spec.FTRLOptimizerSpec(initial_linear_value=1)}, "b: initial_linear_value"),
    ],
)
def test_what_cannot_be_represented_is_refused_by_name(fields, message):
    with pytest.raises(scsim.Error, match=message):
        scsim.from_jax(two_tables(**fields))


def test_limits_for_another_job_are_not_applied():
    batch = jobs.random_batch(two_tables(), np.random.default_rng(0))
    report = scsim.limits(scsim.from_jax(two_tables(), {"preset": "v6e", "chips": 2}), data=[batch])
    apart, for_other_cores = two_tables(), two_tables()
    embedding.prepare_feature_specs_for_training(apart, 2, 2)
    embedding.auto_stack_tables(for_other_cores, 8, 4)
    larger = [jobs.feature(f.name, f.table_spec, 64) for f in two_tables()]
    for specs, message in [
        (apart, "not laid out"),
        (for_other_cores, "not laid out"),
        (larger, "batch of 32"),
        (two_tables()[:1], "tables: a"),
    ]:
        before = repr(specs)
        with pytest.raises(scsim.Error, match=message):
            report.apply(specs)
        assert repr(specs) == before


def test_keras_configs_get_limits_under_which_keras_drops_nothing():
    import keras
    from keras_rs.layers import FeatureConfig, TableConfig
    from keras_rs.src.layers.embedding.jax.config_conversion import keras_to_jte_feature_configs

    def config(i):
        optimizer = "adam" if i % 3 else keras.optimizers.Ftrl(0.25, l1_regularization_strength=0.5)
        table = TableConfig(f"t{i}", 50 + i, 8, optimizer=optimizer, max_ids_per_partition=8 + i)
        return FeatureConfig(f"f{i}", table, (32, 6), (32, 8))

    configs = [config(i) for i in range(12)]
    workload = scsim.from_keras(configs, {"preset": "v6e", "chips": 2})
    assert workload["tables"][0]["optimizer"]["l1"] == 0.5

    def as_keras_builds_them():
        specs = keras_to_jte_feature_configs({str(i): c for i, c in enumerate(configs)})
        embedding.auto_stack_tables(specs, 2, 2)
        return specs

    specs = as_keras_builds_them()
    batch = jobs.random_batch(specs, np.random.default_rng(0))
    report = scsim.limits(workload, data={f"f{i}": ids for i, ids in batch.items()}, horizon=0)
    need, _ = need_by_library([batch], specs, 2, 2)
    assert need_in(report) == need
    assert [stack["compiled"]["max_ids_per_partition"] for stack in report["stacks"]] == [17, 19]

    assert report.apply(configs) == [stack["tables"] for stack in report["stacks"]]
    for f in jax.tree.leaves(as_keras_builds_them()):
        most = next(value for key, value in need.items() if f.table_spec.name in key)
        assert f.table_spec.max_ids_per_partition == most[0]
        assert f.table_spec.max_unique_ids_per_partition == most[1]

    configs[1].table.placement = "default_device"
    data = {f"f{i}": ids for i, ids in batch.items()}
    stacking = scsim.limits(scsim.from_keras(configs, "v6e"), data=data).apply(configs)
    assert sorted(name for stack in stacking for name in stack) == sorted(
        f"t{i}" for i in range(12) if i != 1
    )

    configs[0].table.optimizer = keras.optimizers.SGD(momentum=0.9)
    with pytest.raises(scsim.Error, match="t0: momentum"):
        scsim.from_keras(configs)


def test_torchrec_configs_and_batches():
    pooling = enum.Enum("PoolingType", "SUM MEAN NONE")
    data_type = enum.Enum("DataType", "FP32 FP16 INT4")

    def bag(name, keys, **fields):
        defaults = {"pooling": pooling.SUM, "data_type": data_type.FP32}
        shape = {"num_embeddings": 10, "embedding_dim": 8}
        return SimpleNamespace(name=name, feature_names=keys, **shape, **defaults | fields)

    bags = [bag("a", ["x", "y"]), bag("b", ["y"], pooling=pooling.MEAN, data_type=data_type.FP16)]
    workload = scsim.from_torchrec(bags, "v6e", batch_size=2, weighted=True)
    assert [f["name"] for f in workload["features"]] == ["x", "y@a", "y@b"]
    assert (workload["features"][2]["combiner"], workload["tables"][1]["dtype"]) == ("mean", "f16")
    batch = SimpleNamespace(
        keys=lambda: ["y", "x"],
        lengths=lambda: np.array([3, 0, 1, 1]),
        values=lambda: np.array([2, 4, 6, 2, 5]),
        weights_or_none=lambda: np.ones(5, np.float32),
    )
    report = scsim.run(workload, data=lambda: [batch], verify=True)
    assert report["lookups"] == 8
    assert [list(s["observed"].values()) for s in report["stacks"]] == [[4, 3], [3, 3]]
    for fields, message in [
        ({"pooling": pooling.NONE}, "NONE"),
        ({"data_type": data_type.INT4}, "INT4"),
    ]:
        with pytest.raises(scsim.Error, match=f"table c: .* {message}"):
            scsim.from_torchrec([bag("c", [], **fields)], batch_size=2)
