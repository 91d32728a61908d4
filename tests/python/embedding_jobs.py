"""Small jax-tpu-embedding jobs for the tests."""

import jax
import numpy as np
from jax.sharding import PartitionSpec as P
from jax_tpu_embedding.sparsecore.lib.nn import embedding
from jax_tpu_embedding.sparsecore.lib.nn import embedding_spec as spec
from jax_tpu_embedding.sparsecore.utils import utils


def table(name, vocab=100, width=8, optimizer=None, combiner="sum", **fields):
    return spec.TableSpec(
        name=name,
        vocabulary_size=vocab,
        embedding_dim=width,
        initializer=jax.nn.initializers.normal(1.0),
        optimizer=optimizer or spec.SGDOptimizerSpec(0.5),
        combiner=combiner,
        **fields,
    )


def feature(name, table_spec, rows=16, ids=4):
    return spec.FeatureSpec(
        name=name,
        table_spec=table_spec,
        input_shape=(rows, ids),
        output_shape=(rows, table_spec.embedding_dim),
    )


def random_batch(specs, random):
    """Ragged lists, some of them empty, with a few hot IDs."""

    def lists(f):
        rows, most = f.input_shape
        lengths = random.integers(most + 1, size=rows)
        ids = random.random(lengths.sum()) ** 3 * f.table_spec.vocabulary_size
        ragged = np.empty(rows, object)
        for i, row in enumerate(np.split(ids.astype(np.int32), lengths.cumsum()[:-1])):
            ragged[i] = row
        return ragged

    return jax.tree.map(lists, specs)


def preprocess(batch, specs, devices, weights=None, **options):
    return embedding.preprocess_sparse_dense_matmul_input(
        batch, weights, specs, devices, devices, **options
    )


class Job:
    """Lookups and updates over the first `devices` devices, as the library's guide sets them up."""

    def __init__(self, specs, devices=None, stack=True, **options):
        self.specs, self.options = specs, options
        self.devices = devices or jax.device_count()
        self.cores = self.devices * utils.num_sparsecores_per_device()
        prepare = (
            embedding.auto_stack_tables if stack else embedding.prepare_feature_specs_for_training
        )
        prepare(specs, self.devices)
        self.mesh = jax.sharding.Mesh(np.array(jax.devices()[: self.devices]), "x")
        self.tables = embedding.get_table_specs(specs)
        self.variables = embedding.init_embedding_variables(
            jax.random.key(0),
            self.tables,
            jax.NamedSharding(self.mesh, P("x", None)),
            bypass_mesh_check=True,
        )
        self.look_up = self._compile(self.forward, (P("x"), P("x")))
        self.update = self._compile(self.backward, (P("x"), P("x"), P("x"), P()))

    def _compile(self, function, specs):
        return jax.jit(
            jax.shard_map(
                function, mesh=self.mesh, in_specs=specs, out_specs=P("x"), check_vma=False
            )
        )

    def forward(self, inputs, variables):
        return embedding.tpu_sparse_dense_matmul(
            inputs, variables, self.specs, global_device_count=self.devices, **self.options
        )

    def backward(self, gradients, inputs, variables, step):
        return embedding.tpu_sparse_dense_matmul_grad(
            gradients, inputs, variables, self.specs, step=step, **self.options
        )

    def preprocess(self, batch, **options):
        return preprocess(batch, self.specs, self.devices, **self.options, **options)[0]

    def train(self, batch, step=0, **options):
        """One step on the loss sum(activations ** 2) / 2. Returns the activations."""
        inputs = self.preprocess(batch, **options)
        activations = self.look_up(inputs, self.variables)
        self.variables = self.update(activations, inputs, self.variables, step)
        return activations

    def state(self):
        """{table: [weights, *slots]}, each in the order of its IDs."""
        state = {}
        for name, t in self.tables.items():
            place = t.setting_in_stack
            ids = np.arange(t.vocabulary_size)
            shard_rows = t.stacked_table_spec.stack_vocab_size // self.cores
            rows = (ids + place.shard_rotation) % self.cores * shard_rows
            rows += place.row_offset_in_shard + ids // self.cores
            arrays = jax.tree.leaves(self.variables[place.stack_name])
            state[name] = [np.asarray(array)[rows, : t.embedding_dim] for array in arrays]
        return state


def gains(f, lists):
    """The matrix that takes a table to a feature's activations."""
    matrix = np.zeros((len(lists), f.table_spec.vocabulary_size))
    power = {"sum": 0, "mean": 1, "sqrtn": 0.5}[f.table_spec.combiner]
    for row, ids in enumerate(lists):
        np.add.at(matrix[row], ids, 1 / max(len(ids), 1) ** power)
    return matrix
