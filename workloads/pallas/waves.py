"""The kernels behind fifteen public timings of one TPU 7x device, written in Pallas.

In each of `waves` rounds every tile reads a row of its own from HBM, and makes passes over it.
This prints each simulated time beside the reported one. docs/validation.md gives their source.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu
from jax.experimental.pallas import tpu_sc as plsc

import scsim.jax

LANES, TILES, KEPT = 16, 32, 2048

# By name: waves, words of a row, copies that bring it in, passes, and the reported microseconds.
POINTS = {
    "L1": (4, 10240, 1, 0, 25.355),
    "L3": (16, 10240, 1, 0, 38.345),
    "L7": (32, 10240, 1, 0, 54.598),
    "L9": (128, 33280, 1, 0, 278.026),
    "C1": (16, 10240, 1, 0, 38.188),
    "C4": (16, 10240, 4, 0, 65.866),
    "C10": (16, 10240, 10, 0, 115.358),
    "Q2": (16, 10240, 2, 0, 36.934),
    "Q8": (16, 10240, 8, 0, 63.312),
    "Q20": (16, 10240, 20, 0, 111.004),
    "V0": (32, 10240, 1, 0, 54.868),
    "VA2": (32, 10240, 1, 2, 95.563),
    "VB2": (32, 10240, 1, 2, 287.51),
    "VD2": (32, 10240, 1, 2, 125.009),
    "VE2": (32, 10240, 1, 2, 109.632),
}


def make_pass(name: str, row: jax.Ref, counts: jax.Ref, kept: jax.Ref) -> None:
    lane = jnp.arange(LANES)

    @plsc.parallel_loop(0, row.shape[0], LANES, unroll=4, carry=jnp.int32(0))
    def _(i: jax.Array, offset: jax.Array) -> jax.Array:
        x = row[pl.ds(i, LANES)]
        if name.startswith("VA"):
            row[pl.ds(i, LANES)] = x ^ (x >> 31 & 0x7FFFFFFF)
        elif name.startswith("VE"):
            mask = x & 15 == 0
            plsc.store_compressed(kept.at[pl.ds(offset, LANES)], i + lane, mask=mask)
            offset = (offset + plsc.all_reduce_population_count(mask)[0]) & (KEPT - 1)
        else:
            mask = x != 0 if name.startswith("VB") else x & 255 == 0
            bins = 256 * lane + jax.lax.shift_right_logical(x, 24)
            plsc.addupdate_scatter(counts, [bins], jnp.ones_like(x), mask=mask)
        return offset


def microseconds(name: str) -> float:
    waves, words, copies, passes, _ = POINTS[name]
    size = words // copies

    def body(rows: jax.Ref, _: jax.Ref, row: jax.Ref, counts: jax.Ref, kept: jax.Ref) -> None:
        @pl.loop(0, waves)
        def _(wave: jax.Array) -> None:
            first = (wave * TILES + jax.lax.axis_index(("core", "tile"))) * words
            source = rows.at[pl.ds(first, words)]
            if name.startswith("Q"):
                blocks = [pl.BlockSpec((size,), lambda i: (i,))]
                pltpu.emit_pipeline(lambda _: None, grid=(copies,), in_specs=blocks)(source)
            else:
                for part in (pl.ds(copy * size, size) for copy in range(copies)):
                    pltpu.sync_copy(source.at[part], row.at[part])
            for _ in range(passes):
                make_pass(name, row, counts, kept)

    rows = np.random.default_rng(0).standard_normal(waves * TILES * words, np.float32)
    with scsim.jax.simulate("7x", check_races=False) as simulation:
        pl.kernel(
            body,
            out_type=jax.ShapeDtypeStruct((LANES,), jnp.int32),
            mesh=plsc.VectorSubcoreMesh(core_axis_name="core", subcore_axis_name="tile"),
            scratch_types=[pltpu.VMEM((n,), jnp.int32) for n in (words, 256 * LANES, KEPT + LANES)],
            compiler_params=pltpu.CompilerParams(needs_layout_passes=False),
        )(rows.view(np.int32))
    return float(simulation.report["launches"][0]["seconds"]) * 1e6


if __name__ == "__main__":
    errors = []
    for name, (*_, reported) in POINTS.items():
        simulated = microseconds(name)
        errors.append(simulated / reported - 1)
        print(
            f"{name:4} {reported:8.1f} us reported {simulated:8.1f} us simulated {errors[-1]:+6.1%}"
        )
    print(f"mean {np.abs(errors).mean():.1%}, worst {np.abs(errors).max():.1%}")
