"""Every change that scsim makes to other libraries. Each is undone when the simulation ends.

A library is hooked when it is imported, and not before: a script may set the library's environment
variables first, and most scripts use only some of them.
"""

import contextlib
import dataclasses
import functools
import importlib.abc
import importlib.machinery
import importlib.metadata
import sys
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from types import ModuleType
from typing import Any

from scsim._report import bad_input
from scsim._specs import OPTIMIZER_KEYS
from scsim.jax.simulation import Simulation, wait_for_launches

TESTED_VERSIONS = {"jax": "0.12.1", "jax_tpu_embedding": "0.2.0", "keras_rs": "0.4.0"}
_EMBEDDING = "jax_tpu_embedding.sparsecore"


class Patches(contextlib.ExitStack):
    """Changes, each with its undoing."""

    def attribute(self, owner: Any, name: str, value: Any) -> None:
        """Replaces an attribute, which must exist."""
        old = getattr(owner, name)
        if name in vars(owner):
            self.callback(setattr, owner, name, old)
        else:
            self.callback(delattr, owner, name)
        setattr(owner, name, value)

    def item(self, mapping: MutableMapping[Any, Any], key: Any, value: Any) -> None:
        if key in mapping:
            self.callback(mapping.__setitem__, key, mapping[key])
        else:
            self.callback(mapping.pop, key)
        mapping[key] = value

    def lowering(self, primitive: Any, rule: Callable[..., Any]) -> None:
        """Gives a primitive a lowering for the CPU, which is called for each use of it."""
        from jax._src.interpreters import mlir

        self.item(mlir._platform_specific_lowerings["cpu"], primitive, None)
        if primitive not in mlir._uncacheable_primitives:
            self.callback(mlir._uncacheable_primitives.discard, primitive)
        mlir.register_lowering(primitive, rule, platform="cpu", cacheable=False)


def _hook_jax(_: Any, simulation: Simulation, patches: Patches) -> None:
    """The devices are virtual CPU devices."""
    import jax.extend.backend

    if not jax._src.xla_bridge.backends_are_initialized():
        jax.config.update("jax_platforms", "cpu")
        jax.config.update("jax_num_cpu_devices", simulation.devices)
    elif jax.default_backend() != "cpu":
        raise bad_input("JAX has started on an accelerator; set JAX_PLATFORMS=cpu")
    elif jax.device_count() != simulation.devices:
        jax.extend.backend.clear_backends()
        jax.config.update("jax_num_cpu_devices", simulation.devices)
    # What JAX traced or compiled on one side of the simulation does not hold on the other.
    jax.clear_caches()
    patches.callback(jax.clear_caches)


def _hook_core_count(utils: Any, simulation: Simulation, patches: Patches) -> None:
    patches.item(utils.NUM_SC_PER_DEVICE_MAP, "cpu", simulation.figures["sparsecores_per_device"])


def _hook_primitive(module: Any, simulation: Simulation, patches: Patches) -> None:
    """A primitive gets a lowering, and one more parameter: the stack and line that it is for."""
    from scsim.jax import embedding

    name = module.__name__.rpartition(".")[2]
    primitive = getattr(module, f"tpu_{name}_primitive")
    lowering = embedding.lowering_of(name.removeprefix("sparse_dense_matmul_"))
    patches.lowering(primitive, functools.partial(lowering, simulation))
    if name.endswith("stack"):  # these two launch nothing
        return
    bind, abstract_eval = primitive.bind, primitive.abstract_eval

    def bind_with_origin(*operands: Any, **parameters: Any) -> Any:
        if simulation.is_active and "origin" not in parameters:
            parameters["origin"] = embedding.origin_of(sys._getframe(1))
        return bind(*operands, **parameters)

    def evaluate_without_origin(*operands: Any, origin: Any = None, **parameters: Any) -> Any:
        return abstract_eval(*operands, **parameters)

    patches.attribute(primitive, "bind", bind_with_origin)
    patches.attribute(primitive, "abstract_eval", evaluate_without_origin)


def _hook_preprocessing(module: Any, simulation: Simulation, patches: Patches) -> None:
    """The job's preprocessing is watched, for what it counts and drops."""
    for kind in ("input", "sparse_coo_input"):
        name = f"preprocess_sparse_dense_matmul_{kind}"
        patches.attribute(module, name, simulation.batches.watch(getattr(module, name)))


def _hook_keras(module: Any, simulation: Simulation, patches: Patches) -> None:
    on_jax = module.keras.backend.backend() == "jax"
    patches.attribute(module.DistributedEmbedding, "_has_sparsecore", lambda _: on_jax)


def _hook_tpu_info(tpu_info: Any, simulation: Simulation, patches: Patches) -> None:
    """Pallas asks which TPU it is on. Changes to the preset's SparseCore show in the answer."""
    figures = simulation.figures
    if figures["preset"] not in _DEVICE_KINDS:
        return
    kind, tensor_cores = _DEVICE_KINDS[figures["preset"]]
    describe, real_kind = tpu_info._get_tpu_info_impl, tpu_info.get_device_kind

    def describe_simulated(*arguments: Any) -> Any:
        info = describe(*arguments)
        if info.chip_version != tpu_info.chip_version_from_device_kind(kind):
            return info
        sparse_core = tpu_info.SparseCoreInfo(
            num_cores=figures["sparsecores_per_device"],
            num_subcores=figures["tiles"],
            num_lanes=figures["lanes"],
            vmem_capacity_bytes=figures["spmem_bytes"],
            dma_granule_size_bytes=figures["granule_bytes"],
        )
        return dataclasses.replace(info, sparse_core=sparse_core)

    patches.attribute(tpu_info, "get_device_kind", lambda: real_kind().replace("cpu", kind))
    patches.attribute(tpu_info, "get_num_device_cores", lambda: tensor_cores)
    patches.attribute(tpu_info, "_get_tpu_info_impl", describe_simulated)


def _hook_pallas(mpmd: Any, simulation: Simulation, patches: Patches) -> None:
    """SparseCore kernels are lowered as for a TPU. TensorCore kernels are interpreted."""
    from jax._src.pallas import pallas_call

    def lower_kernel(ctx: Any, *operands: Any, **parameters: Any) -> Any:
        kinds = {str(getattr(mesh, "core_type", "")) for mesh in parameters["meshes"]}
        if parameters["interpret"] or not any(kind.startswith("sc_") for kind in kinds):
            parameters["interpret"] = parameters["interpret"] or True
            return mpmd._mpmd_map_lowering(ctx, *operands, **parameters)
        return mpmd._mpmd_map_tpu_lowering(ctx, *operands, **parameters)

    def interpret(ctx: Any, *operands: Any, interpret: Any, **parameters: Any) -> Any:
        lower = pallas_call._pallas_call_lowering
        return lower(ctx, *operands, interpret=interpret or True, **parameters)

    patches.lowering(mpmd.mpmd_map_p, lower_kernel)
    patches.lowering(pallas_call.pallas_call_p, interpret)
    if "absl.testing.absltest" in sys.modules:  # pytest would import these past the watcher
        _hook_test_helpers(importlib.import_module("jax._src.test_util"), simulation, patches)


def _hook_mosaic(registration: Any, simulation: Simulation, patches: Patches) -> None:
    from scsim.pallas import launch

    lower = functools.partial(launch.lower_module, simulation)
    patches.attribute(registration.mosaic, "lower_module_to_custom_call", lower)


def _hook_compiler(compiler: Any, simulation: Simulation, patches: Patches) -> None:
    """XLA's CPU compiler would refuse the options that a job gives to the TPU's."""
    get_options = compiler.get_compile_options

    def get_cpu_options(*arguments: Any, env_options_overrides: Any = None, **others: Any) -> Any:
        given = (env_options_overrides or {}).items()
        kept = {key: value for key, value in given if not key.startswith(("xla_tpu_", "xla_sc_"))}
        return get_options(*arguments, env_options_overrides=kept, **others)

    patches.attribute(compiler, "get_compile_options", get_cpu_options)


def _hook_test_helpers(test_util: Any, simulation: Simulation, patches: Patches) -> None:
    """Tests of kernels ask these whether they are on a TPU, and skip themselves if not."""
    preset = simulation.figures["preset"]
    if preset not in _DEVICE_KINDS:
        return
    generation, own_variant = int(preset.lstrip("v")[0]), preset.lstrip("v")[1:]

    def is_device_tpu(version: int | None = None, variant: str = "") -> bool:
        return version in (None, generation) and variant in ("", own_variant)

    patches.attribute(test_util, "is_device_tpu", is_device_tpu)
    patches.attribute(test_util, "is_device_tpu_at_least", lambda version: generation >= version)
    patches.attribute(test_util, "get_tpu_version", lambda: generation)


# By preset: JAX's name for the chip, and the TensorCores of one device.
_DEVICE_KINDS = {
    "v4": ("TPU v4", 2),
    "v5p": ("TPU v5p", 2),
    "v6e": ("TPU v6e", 1),
    "7x": ("TPU7x", 1),
    "8t": ("TPU8t", 1),
}

_PRIMITIVES = (
    "csr",
    "activation_unstack",
    "gradient_stack",
    "optimizer_grad",
    *(f"grad_with_{name}" for name in OPTIMIZER_KEYS),
)

# By the module whose import calls for it.
_HOOKS: dict[str, Callable[[Any, Simulation, Patches], None]] = {
    "jax": _hook_jax,
    "jax._src.compiler": _hook_compiler,
    "jax._src.tpu_info": _hook_tpu_info,
    "jax._src.pallas.mpmd": _hook_pallas,
    "jax._src.pallas.mosaic.pallas_call_registration": _hook_mosaic,
    f"{_EMBEDDING}.utils.utils": _hook_core_count,
    f"{_EMBEDDING}.lib.core.pybind_input_preprocessing": _hook_preprocessing,
    **{
        f"{_EMBEDDING}.lib.core.primitives.sparse_dense_matmul_{p}": _hook_primitive
        for p in _PRIMITIVES
    },
    "keras_rs.src.layers.embedding.base_distributed_embedding": _hook_keras,
}


def untested(library: str, problem: object) -> Exception:
    version = importlib.metadata.version(library)
    return bad_input(
        f"scsim does not fit {library} {version} ({problem}); it was tested with "
        f"{TESTED_VERSIONS[library]}, which scsim's extras `jax` and `keras` install"
    )


class _ImportWatcher(importlib.abc.MetaPathFinder):
    """Calls a function after each of the hooked modules is imported."""

    def __init__(self, imported: Callable[[ModuleType], None]) -> None:
        self._imported = imported

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name not in _HOOKS:
            return None
        finders = (finder for finder in sys.meta_path if finder is not self)
        spec = next(
            filter(None, (finder.find_spec(name, path, target) for finder in finders)), None
        )
        if spec is not None and (loader := spec.loader) is not None:

            def execute(module: ModuleType) -> None:
                del loader.exec_module
                loader.exec_module(module)
                if self in sys.meta_path:
                    self._imported(module)

            loader.exec_module = execute  # type: ignore[method-assign]
        return spec


@contextlib.contextmanager
def installed(simulation: Simulation) -> Iterator[None]:
    if any(isinstance(finder, _ImportWatcher) for finder in sys.meta_path):
        raise bad_input("a simulation is already running, and they do not nest")

    def hook(module: ModuleType) -> None:
        try:
            _HOOKS[module.__name__](module, simulation, patches)
        except (AttributeError, ImportError, TypeError) as problem:
            raise untested(module.__name__.partition(".")[0], problem) from problem

    with Patches() as patches:
        for name in [name for name in _HOOKS if name in sys.modules]:
            hook(sys.modules[name])
        watcher = _ImportWatcher(hook)
        sys.meta_path.insert(0, watcher)
        patches.callback(sys.meta_path.remove, watcher)
        try:
            yield
        finally:
            wait_for_launches()
