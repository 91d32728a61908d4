"""Random kernels give what jax.numpy gives, with and without each optimisation.

A kernel is written once, for references. The reference runs the same function on plain arrays.
"""

import functools
import os
import random

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu
from jax.experimental.pallas import tpu_sc as plsc

from scsim.jax import simulate

SWITCHES = [
    "NO_FOLDING",
    "NO_DEAD_CODE_REMOVAL",
    "NO_HOISTING",
    "NO_STRENGTH_REDUCTION",
    "NO_PIPELINING",
    "NO_SCHEDULING",
]
KERNELS = int(os.environ.get("SCSIM_RANDOM_KERNELS", len(SWITCHES)))
ROUNDS = 40

# Each is exact, on vectors and on scalars alike.
OPERATIONS = [
    lambda a, b: a + b,
    lambda a, b: a - b,
    lambda a, b: a * b,
    lambda a, b: a ^ b,
    lambda a, b: a << (b & 7),
    lambda a, b: a >> (b & 31),
    lambda a, b: jax.lax.div(a, jnp.int32(8)) + jax.lax.rem(b, jnp.int32(7)),
    lambda a, b: jnp.minimum(a, b),
    lambda a, b: jnp.where((a < b) & (a != 3), a, b + 1),
    lambda a, b: jnp.maximum(a.astype(jnp.uint32), b.astype(jnp.uint32)).astype(jnp.int32),
    lambda a, b: ((a & 1023).astype(jnp.float32) * 0.25).astype(jnp.int32) - b,
]
ACROSS_LANES = [jnp.cumsum, jnp.sort, jnp.flip, lambda a: a + jnp.max(a), lambda a: a ^ a[3]]


class Plain:
    """An array that can be assigned to, and loops that run in Python."""

    def __init__(self, array):
        self.array = np.array(array)

    def __getitem__(self, part):
        return jnp.asarray(self.array[int(part.start) : int(part.start) + part.size])

    def __setitem__(self, part, value):
        self.array[int(part.start) : int(part.start) + part.size] = value

    @staticmethod
    def loop(count, body, carry, unroll):
        for i in range(int(count)):
            carry = body(jnp.int32(i), carry)
        return carry

    @staticmethod
    def cond(condition, first, second):
        return first() if condition else second()


class Compiled:
    cond = staticmethod(jax.lax.cond)

    @staticmethod
    def loop(count, body, carry, unroll):
        if unroll:
            return plsc.parallel_loop(0, count, unroll=unroll, carry=carry)(body)
        return jax.lax.fori_loop(0, count, body, carry)


def statements(seed, count, depth, control, x, y, lanes, vectors, scalars, own=None):
    """Returns two vectors and a scalar. In a parallel loop, only row `own` of y is touched."""
    choices, vectors, scalars = random.Random(seed), list(vectors), list(scalars)

    def row():
        return pl.ds(own * lanes if own is not None else (choices.choice(scalars) & 15) * 3, lanes)

    def nested(inner, parallel, i, carry):
        known = [*vectors, *carry[:2]], [*scalars, i, carry[2]], i if parallel else own
        size, inner_depth = 3 + int(inner * 10), 0 if parallel else depth - 1
        return statements(inner, size, inner_depth, control, x, y, lanes, *known)

    for _ in range(count):
        kind, inner = choices.randrange(14), choices.random()
        a, b, s, t = *choices.choices(vectors, k=2), *choices.choices(scalars, k=2)
        if kind < 4:
            vectors.append(
                choices.choice(OPERATIONS)(a, choices.choice([b, b, jnp.full(lanes, s)]))
            )
        elif kind < 6:
            scalars.append(choices.choice(OPERATIONS)(s, t))
        elif kind == 6:
            vectors.append(choices.choice(ACROSS_LANES)(a))
            scalars.append(b[choices.randrange(lanes)])
        elif kind < 9:
            vectors.append(choices.choice([x, y])[row()])
        elif kind < 11 or depth == 0:
            y[row()] = a
        else:
            state = a, b, s
            body = functools.partial(nested, inner, kind == 13)
            if kind == 11:
                otherwise = functools.partial(nested, inner / 2, False, t, state)
                state = control.cond(s < t, functools.partial(body, s, state), otherwise)
            elif kind == 12:
                state = control.loop(t & 3, body, state, 0)
            else:
                rounds = choices.choice([ROUNDS, 5 + (t & 31)])
                state = control.loop(rounds, body, state, choices.choice([1, 2, 4]))
            vectors += state[:2]
            scalars.append(state[2])
    return vectors[-1] ^ vectors[-2], choices.choice(vectors), scalars[-1]


def program(seed, control, x, y, lanes):
    first = x[pl.ds(0, lanes)]
    a, b, s = statements(
        seed, 16, 2, control, x, y, lanes, [first, first * 3], [first[1], jnp.int32(2)]
    )
    y[pl.ds(ROUNDS * lanes, lanes)] = a + 5 * b + s


@pytest.mark.parametrize("seed", range(KERNELS))
def test_a_random_kernel_gives_what_jax_numpy_gives(seed):
    machine, lanes = [("7x", 16), ("v6e", 8)][seed % 2]
    x, y = np.random.default_rng(seed).integers(
        -(2**31), 2**31, (2, (ROUNDS + 1) * lanes), np.int32
    )
    expected = Plain(y)
    program(seed, Plain, Plain(x), expected, lanes)

    def kernel(x_hbm, y_hbm, result, x_ref, y_ref):
        pltpu.sync_copy((x_hbm, y_hbm), (x_ref, y_ref))
        program(seed, Compiled, x_ref, y_ref, lanes)
        pltpu.sync_copy(y_ref, result)

    with simulate(machine) as simulation:
        call = pl.kernel(
            kernel,
            out_type=jax.ShapeDtypeStruct(y.shape, y.dtype),
            mesh=plsc.VectorSubcoreMesh(
                core_axis_name="c", subcore_axis_name="s", num_cores=1, num_subcores=1
            ),
            scratch_types=[pltpu.VMEM(x.shape, x.dtype)] * 2,
            compiler_params=pltpu.CompilerParams(needs_layout_passes=False),
        )
        traced = jax.make_jaxpr(call)(x, y)
        listings = set()
        for off in [[], [SWITCHES[seed % len(SWITCHES)]], SWITCHES]:
            simulation.constants = dict.fromkeys(off, 1)
            run = jax.jit(lambda *arrays: jax.core.eval_jaxpr(traced.jaxpr, traced.consts, *arrays))
            np.testing.assert_array_equal(run(x, y)[0], expected.array, str(off))
            listings.add(simulation.listing())
        assert len(listings) == 3
