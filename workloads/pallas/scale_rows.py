"""Doubles a matrix on the SparseCores, in three ways. Run it with `python -m scsim.jax`.

The argument chooses the version: `plain`, `parallel` or `pipelined`.
"""

import sys

import jax
import numpy as np
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu
from jax.experimental.pallas import tpu_sc as plsc

version = sys.argv[1]
mesh = plsc.VectorSubcoreMesh(core_axis_name="core", subcore_axis_name="tile")
lanes = plsc.get_sparse_core_info().num_lanes
x = np.random.default_rng(0).random((2048, 2048), np.float32)
rows, width = x.shape


def double(source: jax.Ref, result: jax.Ref) -> None:
    loop = pl.loop if version == "plain" else plsc.parallel_loop

    @loop(0, width, step=lanes)
    def _(i: jax.Array) -> None:
        result[0, pl.ds(i, lanes)] = 2 * source[0, pl.ds(i, lanes)]


@pl.kernel(out_type=x, mesh=mesh, scratch_types=[pltpu.VMEM((1, width), x.dtype)])
def one_row_at_a_time(x_hbm: jax.Ref, y_hbm: jax.Ref, row: jax.Ref) -> None:
    tiles = mesh.num_cores * mesh.num_subcores

    @pl.loop(jax.lax.axis_index(("core", "tile")), rows, step=tiles)
    def _(r: jax.Array) -> None:
        pltpu.sync_copy(x_hbm.at[pl.ds(r, 1)], row)
        double(row, row)
        pltpu.sync_copy(row, y_hbm.at[pl.ds(r, 1)])


@pl.kernel(out_type=x, mesh=mesh)
def pipelined(x_hbm: jax.Ref, y_hbm: jax.Ref) -> None:
    block = pl.BlockSpec((1, width), lambda r: (r, 0))
    pltpu.emit_pipeline(
        double,
        grid=(rows,),
        in_specs=[block],
        out_specs=[block],
        core_axis_name=("core", "tile"),
        dimension_semantics=(pltpu.PARALLEL,),
    )(x_hbm, y_hbm)


kernel = pipelined if version == "pipelined" else one_row_at_a_time
np.testing.assert_array_equal(kernel(x), 2 * x)
