"""Random update rules, compiled to tile code, against what JAX computes for them on the CPU."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax_tpu_embedding.sparsecore.lib.core.primitives.sparse_dense_matmul_optimizer_grad import (
    tpu_sparse_dense_matmul_optimizer_grad_primitive as primitive,
)

import scsim

OPERATIONS = [
    lambda a, b: a + b,
    lambda a, b: 2 - a * b,
    lambda a, b: a / (1 + jnp.square(b)),
    lambda a, b: jnp.maximum(a, 0.1) ** jnp.tanh(b),
    lambda a, b: jnp.minimum(a, -b),
    lambda a, b: jnp.sqrt(jnp.abs(a) + 1) * jax.lax.rsqrt(b**2 + 1),
    lambda a, b: jnp.log1p(jnp.abs(a)) - jnp.expm1(jnp.clip(b, -2, 2)),
    lambda a, b: jax.nn.sigmoid(a) + jnp.exp(-jnp.abs(b)) * jnp.log(2 + a * a),
    lambda a, b: jnp.where((a > 0.3) & ~(b <= 0.1) | (a == 9), a, 3),
    lambda a, b: jnp.sign(a - 0.123) * (b >= -0.2) + jnp.isfinite(a),
    lambda a, b: jnp.floor(a + 0.123) + (b + 0.123).astype(int) * 2,
    lambda a, b: a - jnp.mean(b, axis=-1, keepdims=True),
    lambda a, b: a / (1 + jnp.linalg.norm(b)) + b.max() - b.min(),
]
WIDTH = 24


@pytest.fixture(scope="module", autouse=True)
def simulation():
    with scsim.jax.simulate("v6e", devices=4):
        yield


def update(rule, gradients, variables, hyperparameters):
    """Updates a table of two rows, one on each core, which each look up their own."""
    row = jax.ShapeDtypeStruct((1, WIDTH), "f")
    count = 1 + len(variables) + len(hyperparameters)
    text = jax.jit(rule, keep_unused=True).lower(*[row] * count).as_text()
    pointers = np.int32([1, *[8] * 7, 0, 1, *[8] * 6])
    csr = [pointers, np.zeros(32, np.int32), np.zeros(32, np.int32), np.ones(32, "f"), 1]
    return primitive.bind(
        *csr, gradients, *hyperparameters, *variables,
        num_hyperparameters=len(hyperparameters), stablehlo=text,
        max_ids_per_partition=8, max_unique_ids_per_partition=8,
    )  # fmt: skip


@pytest.mark.parametrize("seed", range(24))
def test_random_rules(seed):
    random = np.random.default_rng(seed)
    gradients, *variables = random.normal(size=(2 + seed % 5, 2, WIDTH)).astype("f")
    hyperparameters = random.normal(size=1 + seed % 6).astype("f")
    choices = random.integers(1000, size=(8, 3))

    def rule(*values):
        values = list(values)
        for operation, a, b in choices:
            operands = values[a % len(values)], values[-1 - b % 3]
            values.append(OPERATIONS[operation % len(OPERATIONS)](*operands))
        # Some results are arguments, which may have to change registers with each other.
        others = np.random.default_rng(seed).permutation(len(values))[: len(variables) - 1]
        return [values[-1], *(values[i] for i in others)]

    found = update(rule, gradients, variables, hyperparameters)
    rows = [np.full((2, WIDTH), value) for value in hyperparameters]
    expected = jax.jit(jax.vmap(rule))(gradients, *variables, *rows)
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


def test_slots_can_change_places():
    variables = np.arange(3 * 2 * WIDTH, dtype="f").reshape(3, 2, WIDTH)
    found = update(lambda g, w, a, b, _: (b, w, a), variables[0], variables, [1.0])
    np.testing.assert_array_equal(found, variables[[2, 0, 1]])


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda g, w, rate: w - rate * jnp.sin(g), "stablehlo.sine"),
        (lambda g, w, rate: w - rate * jnp.sort(g), "stablehlo.sort"),
        (lambda g, w, rate: w - rate * g * np.arange(WIDTH), "column to column"),
        (lambda g, w, rate: (w, g), "returns 2 arrays"),
    ],
)
def test_what_cannot_be_compiled_is_refused_by_name(rule, message):
    rows = np.ones((2, WIDTH), "f")
    with pytest.raises(scsim.Error, match=rf"test_custom_optimizer.py:\d+: .*{message}"):
        update(rule, rows, [rows], [1.0])
