"""The benchmark's rows for Pallas kernels. tools/bench runs this, on an idle host."""

import time
from pathlib import Path
from typing import Any
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu
from jax.experimental.pallas import tpu_sc as plsc
from python_package import Cost, apart, measure, print_row

import scsim.jax
from scsim.pallas import launch

ASSEMBLY = Path(__file__).parents[2] / "sim/explore/probe/gather.s"
TABLE_ROWS, WIDTH, WINDOW, INDICES = 4096, 128, 128, 1 << 19
OPERATIONS = 3000


def mesh() -> Any:
    return plsc.VectorSubcoreMesh(core_axis_name="core", subcore_axis_name="tile")


def gather_inputs() -> tuple[Any, Any]:
    table = np.arange(TABLE_ROWS * WIDTH, dtype=np.int32).reshape(TABLE_ROWS, WIDTH)
    return table, np.random.default_rng(0).integers(0, TABLE_ROWS, (1, INDICES), np.int32)


def gather_in_pallas(check_races: bool) -> Cost:
    def gather(table: Any, indices: Any, rows: Any) -> None:
        pltpu.emit_pipeline(
            lambda chosen, block: pltpu.sync_copy(table.at[chosen.at[0]], block),
            grid=(INDICES // WINDOW,),
            in_specs=[pl.BlockSpec((1, WINDOW), lambda i: (0, i))],
            out_specs=[pl.BlockSpec((WINDOW, WIDTH), lambda i: (i, 0))],
            core_axis_name=("core", "tile"),
            dimension_semantics=(pltpu.PARALLEL,),
        )(indices, rows)

    with scsim.jax.simulate("v6e", threads=1, check_races=check_races):
        rows = jax.ShapeDtypeStruct((INDICES, WIDTH), jnp.int32)
        kernel, inputs = jax.jit(pl.kernel(gather, out_type=rows, mesh=mesh())), gather_inputs()
        return measure(lambda: kernel(*inputs).block_until_ready())


def gather_in_assembly() -> Cost:
    table, indices = gather_inputs()
    constants = {
        "TABLE_ROWS": TABLE_ROWS,
        "ROW_BYTES": 4 * WIDTH,
        "INDICES": INDICES,
        "WINDOW": WINDOW,
        "STREAMS": 1,
    }
    with scsim.jax.simulate("v6e", threads=1, check_races=False) as simulation:
        machine = simulation.machine(1)
        program = machine.compile_program(
            {"name": "gather.s", "text": ASSEMBLY.read_text(), "constants": constants}
        )

        def run() -> None:
            rows = np.zeros((2, INDICES // 2, WIDTH), np.int32)
            buffers = {
                "table": [table, table],
                "indices": np.split(indices[0], 2),
                "output": list(rows),
            }
            machine.launch_program(program, buffers)

        return measure(run)


def compile_long_kernel() -> tuple[Cost, int]:
    """The time from JAX's Mosaic module to tile code, and the module's operations."""
    seconds, counts, lower = [], [], launch.lower_module

    def timed(*arguments: Any, module: Any, **options: Any) -> Any:
        counts.append(sum(" = " in line or "tpu." in line for line in str(module).splitlines()))
        start = time.perf_counter()
        results = lower(*arguments, module=module, **options)
        seconds.append(time.perf_counter() - start)
        return results

    def body(x_hbm: Any, y_hbm: Any, x: Any) -> None:
        pltpu.sync_copy(x_hbm, x)

        @plsc.parallel_loop(0, x.shape[1], 16)
        def _(i: Any) -> None:
            for row in range(x.shape[0]):
                values = x[row, pl.ds(i, 16)]
                x[row, pl.ds(i, 16)] = jnp.maximum(values * (row + 2), values >> 3)

        pltpu.sync_copy(x, y_hbm)

    x = jax.ShapeDtypeStruct((OPERATIONS // 18, 128), jnp.int32)
    with mock.patch.object(launch, "lower_module", timed), scsim.jax.simulate("7x"):
        scratch = [pltpu.VMEM(x.shape, x.dtype)]
        kernel = pl.kernel(body, out_type=x, mesh=mesh(), scratch_types=scratch)
        whole = measure(lambda: jax.jit(kernel).lower(x), 1)
    return whole._replace(seconds=seconds[0], kernel_seconds=0), counts[0]


if __name__ == "__main__":
    assembly = apart(gather_in_assembly)
    for check_races, what in [(True, ""), (False, ", without the race check")]:
        cost = apart(gather_in_pallas, check_races)
        ratio = f"{cost.seconds / assembly.seconds:.2f} x the same in assembly"
        print_row(f"A gather in Pallas{what}", cost, ratio)
    cost, operations = apart(compile_long_kernel)
    print_row(f"Compiling a Pallas kernel of {operations:,} operations", cost, "")
