"""JAX embedding jobs on the simulator, against NumPy."""

import copy
import json
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax_tpu_embedding.sparsecore.lib.core.primitives import sparse_dense_matmul_csr as csr
from jax_tpu_embedding.sparsecore.lib.core.primitives import (
    sparse_dense_matmul_grad_with_sgd as sgd,
)
from jax_tpu_embedding.sparsecore.lib.nn import embedding
from jax_tpu_embedding.sparsecore.lib.nn import embedding_spec as spec
from jax_tpu_embedding.sparsecore.utils import utils

import embedding_jobs as jobs
import scsim

pytestmark = pytest.mark.filterwarnings("ignore::scsim.ReportWarning")


@pytest.fixture
def simulation():
    with scsim.jax.simulate("v6e", devices=4) as simulation:
        yield simulation


def check_steps(job, rule, steps=2, **options):
    """rule(step, g, w, *slots) gives the new weights and slots of rows whose gradients are g."""
    random = np.random.default_rng(0)
    for step in range(steps):
        state = job.state()
        batch = jobs.random_batch(job.specs, random)
        activations = job.train(batch, step, **options)
        gradients, touched = dict.fromkeys(state, 0), dict.fromkeys(state, False)
        for f, lists, found in zip(job.specs, batch, activations, strict=True):
            name, matrix = f.table_spec.name, jobs.gains(f, lists)
            np.testing.assert_allclose(found, matrix @ state[name][0], rtol=1e-4, atol=1e-5)
            gradients[name] += matrix.T @ np.asarray(found)
            touched[name] |= matrix.any(axis=0)
        for name, found in job.state().items():
            rows = touched[name]
            updated = rule(step, gradients[name][rows], *(array[rows] for array in state[name]))
            for array, before, expected in zip(found, state[name], updated, strict=True):
                np.testing.assert_allclose(array[rows], expected, rtol=2e-3, atol=2e-5)
                np.testing.assert_array_equal(array[~rows], before[~rows])


def descend(t, g, w):
    return [w - 0.5 * g]


def mixed_specs(**fields):
    items, users = jobs.table("items", 300, 5, **fields), jobs.table("users", 40, **fields)
    return [
        jobs.feature("seen", items, 48, 1),
        jobs.feature("user", users),
        jobs.feature("basket", items, 32, 3),
        jobs.feature("words", jobs.table("a_words", 1000, 136, combiner="sqrtn", **fields), ids=9),
    ]


@pytest.mark.parametrize(("machine", "devices"), [("v5p", 1), ("7x", 1), ("7x", 4)])
def test_training_and_its_written_workload(machine, devices, tmp_path):
    with scsim.jax.simulate(machine, devices, workload=tmp_path / "job.yaml") as simulation:
        check_steps(jobs.Job(mixed_specs(), stack=devices > 1), descend)
    job = simulation.report
    assert (job["steps"], len(job["launches"])) == (2, 4 * len(job["stacks"]))
    assert (job["ici"]["bytes"] > 0) == (devices > 2)
    assert "CPU" in str(job)

    again = scsim.run(tmp_path / "job.yaml")
    assert again["sparse_cycles"] == job["sparse_cycles"]
    for key in ("tables", "compiled", "observed", "required_buffer_size", "spmem"):
        assert [s[key] for s in again["stacks"]] == [s[key] for s in job["stacks"]]


def adam(t, g, w, m, v):
    m, v = 0.8 * m + 0.2 * g, 0.9 * v + 0.1 * g * g
    return w - 0.1 * m / (1 - 0.8 ** (t + 1)) / (np.sqrt(v / (1 - 0.9 ** (t + 1))) + 0.01), m, v


def adagrad_momentum(t, g, w, a, m):
    a = 0.7 * a + 0.3 * g * g
    z = g * (a + 1e-10) ** (-1 / 3)
    return w - 0.1 * (0.9 * (0.9 * m + z) + z), a, 0.9 * m + z


def ftrl(t, g, w, a, z):
    z = z + g - ((a + g * g) ** 0.4 - a**0.4) / 0.1 * w
    return (z.clip(-0.2, 0.2) - z) / (((a + g * g) ** 0.4 + 0.5) / 0.1 + 0.6), a + g * g, z


def laprop(t, g, w, m, v):
    decay = 0.95 * (1 - 0.95**t) / (1 - 0.95 ** (t + 1))
    v = decay * v + (1 - decay) * (g * g + 0.01)
    m = 0.9 * m + np.sqrt(1 - 0.81) * g / np.sqrt(v)
    return w - 0.1 * m, m, v


def f2a(t, g, w, a, n):
    step = g * (max(t, 1) / (n + 1)) ** 0.3 / np.sqrt(a + g * g) + 0.2 * np.sign(w) + 0.1 * w
    return w - 0.1 * step, a + g * g, n + 1


def lion_with_row_norms(g, w, m, norm, count, rate):
    norm = norm + jnp.mean(g * g, axis=-1, keepdims=True)
    step = jnp.sign(m + g) * jax.lax.rsqrt(norm) + jnp.where(w > 0.5, jnp.tanh(w), 0.0)
    return jnp.clip(w - rate * step, -1, 1), 0.9 * m + 0.1 * g, norm, count + 1


CUSTOM = spec.CustomOptimizerSpec(0.1, lion_with_row_norms, None, (jax.nn.initializers.ones,) * 3)
OPTIMIZERS = {
    "a schedule": (
        spec.SGDOptimizerSpec(lambda t: 0.5 / (1 + t)),
        lambda t, g, w: [w - 0.5 / (1 + t) * g],
    ),
    "adagrad": (
        spec.AdagradOptimizerSpec(0.1),
        lambda t, g, w, a: (w - 0.1 * g / np.sqrt(a + g * g), a + g * g),
    ),
    "adam": (spec.AdamOptimizerSpec(0.1, 0.8, 0.9, 0.01), adam),
    "adagrad_momentum": (
        spec.AdagradMomentumOptimizerSpec(0.1, beta2=0.7, exponent=3, use_nesterov=True),
        adagrad_momentum,
    ),
    "ftrl": (spec.FTRLOptimizerSpec(0.1, -0.4, 0.2, 0.3, 0.5), ftrl),
    "laprop": (spec.LaPropOptimizerSpec(0.1, eps=0.01), laprop),
    "f2a": (spec.F2AOptimizerSpec(0.1, 0.3, 0.1, 0.0, 0.2, 0.1), f2a),
    "custom": (CUSTOM, lambda t, *arrays: lion_with_row_norms(*arrays, 0.1)),
}


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_optimizers(name, tmp_path):
    optimizer, rule = OPTIMIZERS[name]
    with scsim.jax.simulate("v6e", 4, workload=tmp_path / "job.yaml") as simulation:
        specs = [jobs.feature("f", jobs.table("t", 30, 16, optimizer))]
        check_steps(jobs.Job(specs, devices=2), rule, steps=3)
    assert scsim.run(tmp_path / "job.yaml")["sparse_cycles"] == simulation.report["sparse_cycles"]


def test_minibatching(simulation):
    specs = [jobs.feature("f", jobs.table("t", 10**4, max_ids_per_partition=8), 32, 30)]
    check_steps(jobs.Job(specs, enable_minibatching=True), descend)
    assert simulation.report["stacks"][0]["minibatches"] > 1


def test_quantization_under_pmap(simulation):
    quantization = spec.QuantizationConfig(min_value=-1, max_value=1, num_buckets=5)
    job = jobs.Job([jobs.feature("f", jobs.table("t", quantization_config=quantization), ids=1)])
    ids = np.arange(16, dtype=np.int32)[:, None] * 5
    inputs = job.preprocess([ids], has_leading_dimension=True)
    variables = jax.tree.map(lambda v: np.asarray(v).reshape(4, -1, 8), job.variables)
    (found,) = jax.pmap(job.forward)(inputs, variables)
    expected = np.floor(job.state()["t"][0][ids[:, 0]].clip(-1, 1) * 2 + 0.5) / 2
    np.testing.assert_allclose(found.reshape(16, 8), expected, atol=1e-6)


def test_the_stacking_primitives_agree_with_the_default(simulation):
    job = jobs.Job(mixed_specs())
    inputs = job.preprocess(jobs.random_batch(job.specs, np.random.default_rng(0)))
    expected = job.look_up(inputs, job.variables)
    job.options = {"use_activation_unstack_primitive": True}
    found = job._compile(lambda *a: job.forward(*a), jax.P("x"))(inputs, job.variables)
    jax.tree.map(np.testing.assert_array_equal, found, expected)
    stacked = [embedding.stack_embedding_gradients(found, job.specs, 2, 1, use) for use in (0, 1)]
    jax.tree.map(np.testing.assert_array_equal, *stacked)


def one_device_buffers(ids):
    """For two cores, which have two samples each. Sample i looks up ids[i]."""
    specs = [jobs.feature("f", jobs.table("t", 16, max_ids_per_partition=8), 4, 1)]
    embedding.prepare_feature_specs_for_training(specs, 1)
    inputs, _ = jobs.preprocess([np.int32(ids)[:, None]], specs, 1)
    return [buffer["t"].copy() for buffer in inputs.sparse_dense_matmul_input]


def test_a_table_of_width_1_outside_jit(simulation):
    buffers = one_device_buffers([3, 4, 3, 9])
    table = utils.shard_emb_table(np.arange(16.0, dtype="f"), num_devices=1, num_sc_per_device=2)[0]
    limits = {"max_ids_per_partition": 8, "max_unique_ids_per_partition": 8}
    found = csr.tpu_sparse_dense_matmul_csr_primitive.bind(
        *buffers, 1, table, device_batch_size=4, **limits
    )
    np.testing.assert_array_equal(found, [3, 4, 3, 9])
    update = sgd.tpu_sparse_dense_matmul_grad_with_sgd_primitive.bind
    updated = update(*buffers, 1, table, found, 1.0, min_value=-1.0, **limits)
    expected = [{3: -1, 4: 0, 9: 0}.get(int(row), row) for row in table]
    np.testing.assert_array_equal(updated, expected)
    assert table.sum() == 120  # it was not donated


def test_buffers_for_another_chip_are_reported(simulation):
    specs = [jobs.feature("f", jobs.table("t"), ids=1)]
    job = jobs.Job(specs, devices=1)
    inputs = job.preprocess([np.zeros((16, 1), np.int32)], num_sc_per_device=4)
    job.look_up.lower(inputs, job.variables)
    assert any("num_sc_per_device=2" in warning for warning in simulation.report["warnings"])


def test_an_operation_on_several_devices_needs_shard_map(simulation):
    job = jobs.Job([jobs.feature("f", jobs.table("t"))])
    inputs = job.preprocess(jobs.random_batch(job.specs, np.random.default_rng(0)))
    with pytest.raises(scsim.Error, match="shard_map"):
        jax.jit(job.forward).lower(inputs, job.variables)


def test_a_donated_table_is_updated_in_place(simulation):
    job = jobs.Job([jobs.feature("f", jobs.table("t", 10**5))])
    inputs = job.preprocess(jobs.random_batch(job.specs, np.random.default_rng(0)))
    step = jax.jit(lambda v: job.update(job.look_up(inputs, v), inputs, v, 0), donate_argnums=0)
    memory = step.lower(job.variables).compile().memory_analysis()
    assert memory.alias_size_in_bytes == 10**5 // 64 * 64 * 8 + 512
    assert memory.temp_size_in_bytes < memory.alias_size_in_bytes / 4


def test_dropped_ids_count_when_their_batch_runs(simulation):
    job = jobs.Job([jobs.feature("f", jobs.table("t", max_ids_per_partition=3), ids=5)])
    batch = [np.tile(np.arange(5, dtype=np.int32) * 8, (16, 1))]  # all for core 0
    job.preprocess([batch[0] + 1], allow_id_dropping=True)
    job.train(batch, allow_id_dropping=True)
    (stack,) = simulation.report["stacks"]
    assert stack["dropped_ids"] == 8 * (10 - 3)
    assert stack["observed"] == {"max_ids_per_partition": 10, "max_unique_ids_per_partition": 5}
    with pytest.raises(scsim.Error, match="max_ids_per_partition = 10") as refusal:
        job.train(batch)
    assert refusal.value.status == "limit_exceeded"


@pytest.mark.parametrize(
    ("fields", "settings", "status"),
    [
        ({"max_ids_per_partition": 10**5}, {}, "spmem_overflow"),
        ({"vocab": 10**5}, {"machine.hbm.capacity_gib": 0.0005}, "hbm_overflow"),
    ],
)
def test_what_does_not_fit_is_refused_when_compiled(fields, settings, status):
    with scsim.jax.simulate("v6e", 4, set=settings):
        job = jobs.Job([jobs.feature("f", jobs.table("big", **fields))])
        inputs = embedding.eval_preprocess_sparse_dense_matmul_input_shape(job.specs, 4, 4)
        with pytest.raises(scsim.Error, match=r"jobs\.py:\d+") as refusal:
            job.look_up.lower(inputs, job.variables)
    assert refusal.value.status == status


def test_buffers_that_break_the_compiled_limits_fault():
    with (
        pytest.raises(scsim.Error, match="max_ids_per_partition") as fault,
        scsim.jax.simulate("v6e", 4),
    ):
        specs = [jobs.feature("f", jobs.table("t", max_ids_per_partition=8), ids=4)]
        roomy = jobs.Job(copy.deepcopy(specs))
        specs[0].table_spec.max_ids_per_partition = 7
        inputs = roomy.preprocess([np.tile(np.arange(4, dtype=np.int32) * 8, (16, 1))])
        np.asarray(jobs.Job(specs).look_up(inputs, roomy.variables)[0])
    assert fault.value.status == "fault"


@pytest.mark.parametrize("layers", ["linen", "nnx"])
def test_flax_layers_under_grad(simulation, layers):
    from flax import nnx
    from jax_tpu_embedding.sparsecore.lib.flax.linen import embed as linen_embed
    from jax_tpu_embedding.sparsecore.lib.flax.nnx import embed as nnx_embed

    job = jobs.Job([jobs.feature("f", jobs.table("t"), ids=1)])
    inputs = job.preprocess([np.arange(16, dtype=np.int32)[:, None]])
    if layers == "linen":
        layer = linen_embed.SparseCoreEmbed(job.specs)
        apply, parameters = layer.apply, layer.init(jax.random.key(0), inputs)
    else:
        layer = nnx_embed.SparseCoreEmbed(
            feature_specs=job.specs, sharding_axis="x", mesh=job.mesh, rngs=nnx.Rngs(0)
        )
        graph, parameters = nnx.split(layer)
        apply = lambda state, inputs: nnx.merge(graph, state)(inputs)  # noqa: E731

    # The layers give the updated tables in the place of their gradients.
    updated = jax.jit(jax.grad(lambda p: (apply(p, inputs)[0] ** 2).sum() / 2))(parameters)
    np.testing.assert_allclose(apply(updated, inputs)[0], apply(parameters, inputs)[0] / 2, 1e-6)


def test_keras_fit_matches_plain_embeddings(simulation):
    import keras
    import keras_rs

    random = np.random.default_rng(0)
    ids = {name: random.integers(20, size=(4, 32, 1), dtype=np.int32) for name in "ab"}
    ratings = random.normal(size=(4, 32, 1)).astype("f")
    tables = {name: random.normal(size=(20, 8)).astype("f") / 2 for name in "ab"}

    class Towers(keras.Model):
        def __init__(self, placement):
            super().__init__()
            rule = keras.optimizers.SGD(0.5)
            configs = {
                name: keras_rs.layers.FeatureConfig(
                    name,
                    keras_rs.layers.TableConfig(name, 20, 8, optimizer=rule, placement=placement),
                    (32, 1),
                    (32, 8),
                )
                for name in "ab"
            }
            self.embed = keras_rs.layers.DistributedEmbedding(configs)

        def call(self, inputs):
            rows = self.embed(inputs)
            return keras.ops.sum(rows["a"] * rows["b"], axis=1, keepdims=True)

    def losses(placement):
        model = Towers(placement)
        batches = [
            (model.embed.preprocess({n: ids[n][i] for n in "ab"}), ratings[i]) for i in range(4)
        ]
        model.embed.set_embedding_tables(tables)
        model.compile(keras.optimizers.SGD(0.5), "mse")
        return model.fit((b for b in batches * 4), epochs=3, steps_per_epoch=4, verbose=0).history[
            "loss"
        ]

    expected = losses("default_device")
    assert not simulation.report.get("launches")
    keras.distribution.set_distribution(keras.distribution.DataParallel())
    try:
        np.testing.assert_allclose(losses("auto"), expected, rtol=1e-4)
    finally:
        keras.distribution.set_distribution(None)
    assert expected[-1] < 0.8 * expected[0]
    assert len(simulation.report["launches"]) >= 24


def test_leaving_undoes_the_hooks():
    primitive = csr.tpu_sparse_dense_matmul_csr_primitive
    before = dict(vars(primitive)), dict(utils.NUM_SC_PER_DEVICE_MAP)
    with scsim.jax.simulate("v6e", 4):
        job = jobs.Job([jobs.feature("f", jobs.table("t"))])
        inputs = job.preprocess(jobs.random_batch(job.specs, np.random.default_rng(0)))
        job.look_up(inputs, job.variables)
        with pytest.raises(scsim.Error, match="do not nest"), scsim.jax.simulate():
            pass
    assert (vars(primitive), before[1]) == (before[0], utils.NUM_SC_PER_DEVICE_MAP)
    job.options = {"num_sc_per_device": 2}
    with pytest.raises(Exception, match="SparseDenseMatmulOp"):
        job.look_up(inputs, job.variables)


def test_a_version_that_does_not_fit_is_refused(monkeypatch):
    monkeypatch.delattr(utils, "NUM_SC_PER_DEVICE_MAP")
    with pytest.raises(scsim.Error, match=r"tested with 0\.2\.0"), scsim.jax.simulate():
        pass


def test_the_command_runs_the_example(root, python, tmp_path):
    outputs = ["--json", "r.json", "--html", "r.html", "--trace", "t.json"]
    done = python(
        "-m",
        "scsim.jax",
        "--machine",
        "v6e",
        "--devices",
        8,
        *outputs,
        root / "workloads/python/train.py",
    )
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", done.stdout)]
    assert losses[-1] < losses[0] / 2
    report = json.loads((tmp_path / "r.json").read_text())
    assert report["stacks"][0]["name"] in done.stderr
    assert report["instructions"] > 0
    assert "<svg" in (tmp_path / "r.html").read_text()
    assert json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize(
    ("script", "arguments", "code", "status"),
    [
        ("import sys; sys.exit(int(sys.argv[2]))", ["job.py", "--json", "7"], 7, "ok"),
        ("1 / 0", ["-m", "job"], 1, "ok"),
        ("import scsim; scsim.run({})", ["job.py"], 2, "bad_input"),
        ("", ["missing.py"], 2, "bad_input"),
        ("", ["--machine", "v9", "job.py"], 2, "bad_input"),
    ],
)
def test_the_exit_code_is_the_scripts_or_the_refusals(
    python, tmp_path, script, arguments, code, status
):
    (tmp_path / "job.py").write_text(script)
    python("-m", "scsim.jax", "--json", "r.json", *arguments, code=code)
    assert json.loads((tmp_path / "r.json").read_text())["status"] == status


def test_the_script_is_not_overwritten(python, tmp_path):
    (tmp_path / "job.py").write_text("pass")
    python("-m", "scsim.jax", "--json", "job.py", "job.py", code=2)
    assert (tmp_path / "job.py").read_text() == "pass"
