"""An ordinary jax-tpu-embedding job: it learns ratings as products of user and item embeddings.

It knows nothing of scsim. Without a TPU, run it as

    python -m scsim.jax --machine v6e --devices 8 workloads/python/train.py
"""

import functools
from typing import Any

import jax
import numpy as np
from jax_tpu_embedding.sparsecore.lib.nn import embedding, embedding_spec

BATCH, WIDTH, VOCAB, STEPS = 1024, 16, 500, 20
DEVICES = jax.device_count()


def feature(name: str) -> embedding_spec.FeatureSpec:
    table = embedding_spec.TableSpec(
        name=f"{name}s",
        vocabulary_size=VOCAB,
        embedding_dim=WIDTH,
        initializer=jax.nn.initializers.uniform(0.3),
        optimizer=embedding_spec.AdagradOptimizerSpec(learning_rate=0.1),
        combiner="sum",
    )
    return embedding_spec.FeatureSpec(
        name=name, table_spec=table, input_shape=(BATCH, 1), output_shape=(BATCH, WIDTH)
    )


specs = {"user": feature("user"), "item": feature("item")}
embedding.auto_stack_tables(specs, DEVICES)
mesh = jax.sharding.Mesh(np.array(jax.devices()), "x")
tables = embedding.init_embedding_variables(
    jax.random.key(0), embedding.get_table_specs(specs), jax.NamedSharding(mesh, jax.P("x", None))
)


@functools.partial(jax.jit, donate_argnums=0)
@jax.shard_map(mesh=mesh, in_specs=jax.P("x"), out_specs=(jax.P("x"), jax.P()), check_vma=False)
def train_step(tables: Any, inputs: Any, ratings: jax.Array) -> Any:
    def squared_error(rows: dict[str, jax.Array]) -> jax.Array:
        return (((rows["user"] * rows["item"]).sum(axis=1) - ratings) ** 2).sum()

    rows = embedding.tpu_sparse_dense_matmul(inputs, tables, specs, global_device_count=DEVICES)
    error, gradients = jax.value_and_grad(squared_error)(rows)
    tables = embedding.tpu_sparse_dense_matmul_grad(gradients, inputs, tables, specs)
    return tables, jax.lax.psum(error, "x") / BATCH


random = np.random.default_rng(0)
for step in range(STEPS):
    ids = {name: random.integers(VOCAB, size=(BATCH, 1), dtype=np.int32) for name in specs}
    ratings = 1.0 + ids["user"][:, 0] % 3 + ids["item"][:, 0] % 2
    inputs, _ = embedding.preprocess_sparse_dense_matmul_input(ids, None, specs, DEVICES, DEVICES)
    tables, loss = train_step(tables, inputs, ratings)
    print(f"step {step}: loss {loss:.3f}")
