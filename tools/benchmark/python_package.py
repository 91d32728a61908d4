"""The benchmark's rows for the Python package. tools/bench runs this, on an idle host.

Each measurement is made in a process of its own, so that its peak memory is its own.
"""

import functools
import multiprocessing
import resource
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import scsim

TRIES = 3
MIB = 1 << 20
ROWS, VOCAB = 10_000_000, 1_000_000
BATCH, IDS_PER_SAMPLE, WIDTH, DEVICES, STEPS = 4096, 16, 128, 4, 8

CLICKS = {
    "machine": {"preset": "v6e", "chips": 4},
    "batch_size": 8192,
    "max_ids_per_partition": 4096,
    "max_unique_ids_per_partition": 4096,
    "tables": {name: {"vocab": VOCAB, "width": 32} for name in ("user", "item", "seen")},
    "features": {name: {} for name in ("user", "item", "seen")},
}


class Cost(NamedTuple):
    seconds: float
    kernel_seconds: float
    peak_bytes: int


def measure(work: Callable[[], object], count: int = 1) -> Cost:
    """The best of some tries at work that does `count` things, for each of them."""

    def once() -> Cost:
        start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_SELF)
        work()
        seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF)
        return Cost(
            seconds / count, (after.ru_stime - before.ru_stime) / count, after.ru_maxrss * 1024
        )

    warnings.simplefilter("ignore", scsim.ReportWarning)
    return min(once() for _ in range(TRIES))


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def print_row(what: str, cost: Cost, ratio: str) -> None:
    print(
        f"| {what} | {cost.seconds:.2f} s | {cost.kernel_seconds:.2f} s "
        f"| {cost.peak_bytes / MIB:.0f} MiB | {ratio} |",
        flush=True,
    )


def write_clicks(path: Path, rows: int) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    random = np.random.default_rng(0)
    offsets = np.concatenate([[0], random.integers(9, size=rows).cumsum()]).astype(np.int32)
    seen = (random.random(offsets[-1]) ** 3 * VOCAB).astype(np.int64)
    columns = {name: random.integers(VOCAB, size=rows) for name in ("user", "item")}
    pq.write_table(pa.table(columns | {"seen": pa.ListArray.from_arrays(offsets, seen)}), path)


def limits_on_file(path: Path) -> Cost:
    return measure(lambda: scsim.limits(CLICKS, data=path))


def read_then_limits(path: Path) -> Cost:
    import pyarrow.parquet as pq

    return measure(lambda: scsim.limits(CLICKS, data=pq.read_table(path)))


def parquet(folder: Path) -> None:
    large, small = folder / "large.parquet", folder / "small.parquet"
    apart(write_clicks, large, ROWS)
    apart(write_clicks, small, ROWS // 5)
    cost, baseline = apart(limits_on_file, large), apart(read_then_limits, large)
    growth = cost.peak_bytes / apart(limits_on_file, small).peak_bytes
    ratio = (
        f"{cost.seconds / baseline.seconds:.2f} x pyarrow's read plus `limits` in memory; "
        f"{growth:.2f} x the memory of 2 million rows"
    )
    print_row("`limits` on 10 million Parquet rows", cost, ratio)


def jax_steps(table_bytes: int, workload: Path) -> Cost:
    """Training steps on batches that are preprocessed already. It writes the job to `workload`."""
    import jax
    from jax_tpu_embedding.sparsecore.lib.nn import embedding, embedding_spec

    vocab = table_bytes // (4 * WIDTH)
    table = embedding_spec.TableSpec(
        name="rows",
        vocabulary_size=vocab,
        embedding_dim=WIDTH,
        initializer=jax.nn.initializers.ones,
        optimizer=embedding_spec.AdagradOptimizerSpec(0.01),
        combiner="sum",
        max_ids_per_partition=1280,
        max_unique_ids_per_partition=1280,
    )
    shapes = {"input_shape": (BATCH, IDS_PER_SAMPLE), "output_shape": (BATCH, WIDTH)}
    specs = [embedding_spec.FeatureSpec(name="ids", table_spec=table, **shapes)]

    with scsim.jax.simulate("v6e", DEVICES, workload=workload):
        embedding.prepare_feature_specs_for_training(specs, DEVICES)
        mesh = jax.sharding.Mesh(np.array(jax.devices()), "x")
        sharding = jax.NamedSharding(mesh, jax.P("x", None))
        variables = embedding.init_embedding_variables(jax.random.key(0), [table], sharding)
        random = np.random.default_rng(0)
        batches = [
            embedding.preprocess_sparse_dense_matmul_input([ids], None, specs, DEVICES, DEVICES)[0]
            for ids in random.integers(vocab, size=(STEPS, BATCH, IDS_PER_SAMPLE), dtype=np.int32)
        ]

        @functools.partial(jax.jit, donate_argnums=0)
        @jax.shard_map(mesh=mesh, in_specs=jax.P("x"), out_specs=jax.P("x"), check_vma=False)
        def step(tables: Any, inputs: Any) -> Any:
            rows = embedding.tpu_sparse_dense_matmul(
                inputs, tables, specs, global_device_count=DEVICES
            )
            return embedding.tpu_sparse_dense_matmul_grad(rows, inputs, tables, specs)

        def train() -> None:
            nonlocal variables
            for inputs in batches:
                variables = step(variables, inputs)
            jax.block_until_ready(variables)

        return measure(train, STEPS)


def workload_steps(workload: Path) -> Cost:
    return measure(lambda: scsim.run(workload), TRIES * STEPS)


def jax_job(folder: Path) -> None:
    for name, table_bytes in (("10 MiB", 10 * MIB), ("1 GiB", 1024 * MIB)):
        cost = apart(jax_steps, table_bytes, folder / "job.yaml")
        ratio = cost.seconds / apart(workload_steps, folder / "job.yaml").seconds
        what = f"A training step through JAX, with a table of {name}"
        print_row(what, cost, f"{ratio:.2f} x `scsim run`'s step")


if __name__ == "__main__":
    parts = {"parquet": parquet, "jax": jax_job}
    for part in sys.argv[1:]:
        with tempfile.TemporaryDirectory(prefix="scsim-bench-") as temporary:
            parts[part](Path(temporary))
