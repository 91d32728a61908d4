"""Pallas kernels, against NumPy; and what is found when they are wrong."""

import inspect
import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu
from jax.experimental.pallas import tpu_sc as plsc

import scsim
from scsim.jax import simulate

LANES = 16  # of a 7x


def like(array):
    return jax.ShapeDtypeStruct(np.shape(array), array.dtype)


def tiles(count=1, cores=1):
    return plsc.VectorSubcoreMesh(
        core_axis_name="core", subcore_axis_name="tile", num_cores=cores, num_subcores=count
    )


def in_vmem(body, inputs, output, **parameters):
    """Runs `body` on one tile, with its inputs and its output in VMEM."""

    def kernel(*refs):
        hbm, vmem = refs[: len(inputs) + 1], refs[len(inputs) + 1 :]
        pltpu.sync_copy(hbm[:-1], vmem[:-1])
        body(*vmem)
        pltpu.sync_copy(vmem[-1], hbm[-1])

    scratch = [pltpu.VMEM(array.shape, array.dtype) for array in [*inputs, output]]
    options = pltpu.CompilerParams(use_tc_tiling_on_sc=False, **parameters)
    call = pl.kernel(
        kernel, out_type=like(output), mesh=tiles(), scratch_types=scratch, compiler_params=options
    )
    return np.asarray(call(*inputs))


def line_of(function, marker):
    """FILE:LINE of the line of a function that has a comment."""
    lines, first = inspect.getsourcelines(function)
    return f"{__file__}:{first + next(i for i, line in enumerate(lines) if f'# {marker}' in line)}"


@pytest.fixture
def seven_x():
    with simulate("7x") as simulation:
        yield simulation


def random_array(shape, dtype, seed=0):
    values = np.random.default_rng(seed).integers(-100, 100, shape)
    return np.asarray(
        jnp.asarray(values / 4 if jnp.issubdtype(dtype, jnp.floating) else values).astype(dtype)
    )


SHAPE_CHANGES = {
    "odd size": ((3, 37), jnp.int32, lambda x: x * x),
    "reshape": ((6, 20), jnp.float32, lambda x: x.reshape(4, 30) + 1),
    "slice": ((4, 40), jnp.int32, lambda x: x[1:3, 5:30] + x[2:4, 0:25]),
    "concatenate": ((2, 10), jnp.int32, lambda x: jnp.concatenate([x, -x, x], 1)),
    "broadcast": ((4, 24), jnp.float32, lambda x: x * x[:, 3:4] + x[2:3]),
    "long sum": ((50,), jnp.int32, lambda x: jnp.cumsum(x) + jnp.max(x)),
    "across registers": (
        (3, 24),
        jnp.int32,
        lambda x: jnp.take_along_axis(x, abs(x) % 24, 1, mode="promise_in_bounds"),
    ),
    "bf16": ((2, 48), jnp.bfloat16, lambda x: jnp.where(x > 0, x * x, x - 1)),
    "to bf16": ((4, 32), jnp.float32, lambda x: (x / 3).astype(jnp.bfloat16)),
    "f16": ((64,), jnp.float16, lambda x: x.astype(jnp.float32)[3:35] * 2),
    "int8": ((70,), jnp.int8, lambda x: x * x + (x >> 1)),
    "uint8": ((4, 32), jnp.uint8, lambda x: (x // 3).astype(jnp.int32)),
    "int16 to float": ((2, 32), jnp.int16, lambda x: x.astype(jnp.float32)),
    "int4": ((2, 128), jnp.int4, lambda x: x.astype(jnp.int32) + 1),
    "round": ((32,), jnp.float32, lambda x: jax.lax.round(x) + x % 3),
}


@pytest.mark.parametrize("name", SHAPE_CHANGES)
def test_vectors_of_any_shape_and_type(seven_x, name):
    shape, dtype, function = SHAPE_CHANGES[name]
    x = random_array(shape, dtype)
    expected = np.asarray(function(jnp.asarray(x)))

    def body(x_ref, y_ref):
        y_ref[...] = function(x_ref[...])

    np.testing.assert_array_equal(in_vmem(body, [x], expected, needs_layout_passes=True), expected)


def test_a_store_of_narrow_values_leaves_its_neighbours_alone(seven_x):
    x = random_array((64,), jnp.int8)

    def body(x_ref, y_ref):
        y_ref[...] = x_ref[...]
        y_ref[3:18] = x_ref[40:55]

    expected = np.concatenate([x[:3], x[40:55], x[18:]])
    np.testing.assert_array_equal(in_vmem(body, [x], x, needs_layout_passes=True), expected)


@pytest.mark.parametrize("bits", [16, 8, 4])
def test_a_bitcast_reference_has_neighbouring_rows_in_each_word(seven_x, bits):
    x, packing = random_array((16, LANES), getattr(jnp, f"uint{bits}")), 32 // bits
    expected = sum(x[row::packing].astype(np.uint32) << bits * row for row in range(packing))

    def body(x_ref, y_ref):
        y_ref[...] = x_ref.bitcast(jnp.uint32)[...]

    def back(words_ref, x_ref):
        x_ref.bitcast(jnp.uint32)[...] = words_ref[...]

    np.testing.assert_array_equal(in_vmem(body, [x], expected, needs_layout_passes=True), expected)
    np.testing.assert_array_equal(in_vmem(back, [expected], x, needs_layout_passes=True), x)


def test_lane_operations(seven_x):
    x = np.random.default_rng(1).integers(0, 6, LANES, np.int32)
    y = np.zeros((5, LANES), np.int32)

    def body(x_ref, y_ref):
        values = x_ref[...]
        y_ref[0], y_ref[1] = plsc.sort_key_val(-values, jnp.arange(LANES))
        y_ref[2], _ = plsc.scan_count(values)
        y_ref[3] = y_ref[4] = jnp.zeros_like(values)
        plsc.addupdate_scatter(y_ref.at[3], [values], jnp.ones_like(values))
        plsc.store_compressed(y_ref.at[4], plsc.load_gather(x_ref, [values]), mask=values > 2)

    y[0], y[1] = np.sort(-x), np.argsort(-x, kind="stable")
    y[2] = [np.sum(x[: i + 1] == x[i]) for i in range(LANES)]
    y[3] = np.bincount(x, minlength=LANES)
    y[4, : np.sum(x > 2)] = x[x][x > 2]
    np.testing.assert_array_equal(in_vmem(body, [x], y, needs_layout_passes=False), y)


@pytest.mark.parametrize("machine", ["v5p", "v6e", "7x"])
def test_a_pipelined_gather_on_every_tile(machine):
    table, window = random_array((100, 128), jnp.float32), 8
    indices = np.random.default_rng(0).integers(0, 100, (1, 1024), np.int32)

    def gather(table_hbm, indices_hbm, rows_hbm):
        pltpu.emit_pipeline(
            lambda chosen, rows: pltpu.sync_copy(table_hbm.at[chosen.at[0]], rows),
            grid=(indices.size // window,),
            in_specs=[pl.BlockSpec((1, window), lambda i: (0, i))],
            out_specs=[pl.BlockSpec((window, 128), lambda i: (i, 0))],
            core_axis_name=("core", "tile"),
            dimension_semantics=(pltpu.PARALLEL,),
        )(indices_hbm, rows_hbm)

    with simulate(machine) as simulation:
        mesh = plsc.VectorSubcoreMesh(core_axis_name="core", subcore_axis_name="tile")
        rows = pl.kernel(gather, out_type=like(table[indices[0]]), mesh=mesh)(table, indices)
        np.testing.assert_array_equal(rows, table[indices[0]])
    [launch] = simulation.report["launches"]
    assert launch["name"] == "gather"
    assert launch["spmem_bytes"] >= 2 * window * 128 * 4
    assert simulation.report["warnings"] == []


def test_gathers_in_flight_keep_the_indices_of_their_registers(seven_x):
    table = random_array((64, 128), jnp.int32)

    def gather(table_hbm, y_hbm, rows, semaphore):
        def copy(i):
            chosen = table_hbm.at[jnp.concatenate([jnp.arange(LANES) + i, 63 - jnp.arange(LANES)])]
            return pltpu.make_async_copy(chosen, rows.at[i], semaphore)

        pl.loop(0, 4)(lambda i: copy(i).start())
        pl.loop(0, 4)(lambda i: copy(i).wait())
        pltpu.sync_copy(rows, y_hbm)

    expected = np.stack([np.concatenate([table[i : i + LANES], table[:47:-1]]) for i in range(4)])
    scratch = [pltpu.VMEM(expected.shape, table.dtype), pltpu.SemaphoreType.DMA]
    y = pl.kernel(gather, out_type=like(expected), mesh=tiles(), scratch_types=scratch)(table)
    np.testing.assert_array_equal(y, expected)
    assert seven_x.report["warnings"] == []


def test_one_kernel_awaits_the_copy_that_another_started(seven_x):
    x, mesh = random_array((8, 128), jnp.int32), plsc.ScalarSubcoreMesh(axis_name="c", num_cores=1)

    @jax.jit
    def copy(x):
        made = pl.kernel(lambda _: None, out_type=pltpu.SemaphoreType.DMA(()), mesh=mesh)()
        refs = jax.new_ref(x), jax.new_ref(0 * x), jax.new_ref(made, memory_space=pltpu.SEMAPHORE)
        pl.core_map(mesh)(lambda: pltpu.make_async_copy(*refs).start())
        pl.core_map(mesh)(lambda: pltpu.make_async_copy(*refs).wait())
        return refs[1][...]

    np.testing.assert_array_equal(copy(x), x)


def test_tiles_add_into_shared_memory(seven_x):
    x = random_array((16, 32), jnp.int32)

    def total(x_hbm, y_hbm, shared, mine):
        tile = jax.lax.axis_index("tile")
        pltpu.sync_copy(x_hbm.at[pl.ds(tile, 1)], mine)
        pl.when(tile == 0)(lambda: pltpu.sync_copy(x_hbm, shared))
        plsc.subcore_barrier()
        pltpu.sync_copy(mine, shared.at[jnp.full(1, 5)], add=True)
        plsc.subcore_barrier()
        pl.when(tile == 0)(lambda: pltpu.sync_copy(shared.at[:, 8:24], y_hbm))

    expected = x.copy()
    expected[5] += x.sum(0)
    scratch = [pltpu.VMEM_SHARED(x.shape, x.dtype), pltpu.VMEM((1, 32), x.dtype)]
    y = pl.kernel(total, out_type=like(x[:, :16]), mesh=tiles(16), scratch_types=scratch)(x)
    np.testing.assert_array_equal(y, expected[:, 8:24])
    assert seven_x.report["warnings"] == []


def test_the_scalar_subcore_loops_and_wraps_as_int32(seven_x):
    x = np.array([27, 2**31 - 1, -7, 0, 0, 0, 0, 0], np.int32)

    def scalars(x_hbm, y_hbm, s):
        pltpu.sync_copy(x_hbm, s)

        def collatz(state):
            n, steps = state
            return jnp.where(n % 2 == 0, n // 2, 3 * n + 1), steps + 1

        _, s[3] = jax.lax.while_loop(lambda state: state[0] != 1, collatz, (s[0], 0))
        s[4], s[5], s[6] = (s[1] + 1 < 0).astype(jnp.int32), s[2] // 4, jax.lax.rem(s[2], 4)
        s[7] = (s[2].astype(jnp.float32) * 1.5).astype(jnp.int32)
        pltpu.sync_copy(s, y_hbm)

    mesh = plsc.ScalarSubcoreMesh(axis_name="core", num_cores=1)
    y = pl.kernel(scalars, out_type=like(x), mesh=mesh, scratch_types=[pltpu.SMEM((8,), x.dtype)])(
        x
    )
    assert y[3:].tolist() == [111, 1, -2, -3, -10]


def test_devices_pass_their_rows_round_a_ring():
    x = random_array((4 * 8, 128), jnp.int32)

    def shift(x_hbm, y_hbm, sent, landed):
        neighbour = (jax.lax.axis_index("x") + 1) % 4
        pltpu.async_remote_copy(x_hbm, y_hbm, sent, landed, device_id=neighbour).wait()

    with simulate("v5p", devices=4) as simulation:
        mesh = plsc.ScalarSubcoreMesh(axis_name="core", num_cores=1)
        scratch = [pltpu.SemaphoreType.DMA] * 2
        kernel = pl.kernel(shift, out_type=like(x[:8]), mesh=mesh, scratch_types=scratch)
        devices = jax.sharding.Mesh(jax.devices(), ["x"])
        y = jax.shard_map(
            kernel, mesh=devices, in_specs=jax.P("x"), out_specs=jax.P("x"), check_vma=False
        )(x)
        np.testing.assert_array_equal(y, np.roll(x, 8, 0))
    assert simulation.report["ici"]["bytes"] >= x.nbytes


def test_a_kernel_prints(seven_x, capfd):
    def body(x_ref, y_ref):
        pl.debug_print("100% of x", x_ref[0:3])
        pl.debug_print("first", x_ref[...][1])

    x = np.arange(LANES, dtype=np.int32)
    in_vmem(body, [x], x, needs_layout_passes=True)
    assert capfd.readouterr().err.splitlines() == [
        "core 0, tile 0: 100% of x, data: s32[3] { 0, 1, 2 }",
        "core 0, tile 0: first, data: s32[1] { 1 }",
    ]


def allocate(machine, body, operands, output, scratch=()):
    with simulate(machine):
        kernel = pl.kernel(body, out_type=output, mesh=tiles(16), scratch_types=scratch)
        jax.jit(kernel).lower(*operands)


def pipelined_rows(rows, width):
    def body(table, indices, output):
        pltpu.emit_pipeline(
            lambda chosen, block: pltpu.sync_copy(table.at[chosen.at[0]], block),
            grid=(4,),
            in_specs=[pl.BlockSpec((1, rows), lambda i: (0, i))],
            out_specs=[pl.BlockSpec((rows, width), lambda i: (i, 0))],
        )(indices, output)

    shapes = [
        jax.ShapeDtypeStruct(s, jnp.int32) for s in [(64, width), (1, 4 * rows), (4 * rows, width)]
    ]
    return body, shapes[:2], shapes[2]


def test_the_reported_allocation_failure_on_v6e():
    with pytest.raises(scsim.Error, match=r"E3000.*917759 words against 65535") as refusal:
        allocate("v6e", *pipelined_rows(128, 3584))
    assert refusal.value.status == "spmem_overflow"
    assert f"i32[2, 128, 3584]) takes 3,670,016 B ({__file__}:" in str(refusal.value)


def test_the_reported_block_sizes_on_v5p():
    for rows in (12, 16, 24):
        allocate("v5p", *pipelined_rows(rows, 2048))
    with pytest.raises(scsim.Error, match="E3000"):
        allocate("v5p", *pipelined_rows(32, 2048))


def test_shared_memory_comes_out_of_the_tiles():
    def scratch(kib):
        return [pltpu.VMEM_SHARED((kib * 2, 128), jnp.int32), pltpu.VMEM((8, 128), jnp.int32)]

    output = jax.ShapeDtypeStruct((8,), jnp.int32)
    allocate("v6e", lambda y, big, small: None, [], output, scratch(3840))
    with pytest.raises(scsim.Error, match=r"big \(i32\[8192, 128\]\) takes 262,144 B of each tile"):
        allocate("v6e", lambda y, big, small: None, [], output, scratch(4096))


def test_what_cannot_be_compiled_names_its_line(seven_x):
    def body(table, y_hbm, rows):
        pltpu.sync_copy(table.at[jnp.arange(LANES)], rows)  # narrow

    table = jnp.zeros((LANES, 128), jnp.bfloat16)
    scratch = [pltpu.VMEM(table.shape, table.dtype)]
    with pytest.raises(scsim.Error, match="32-bit elements only") as refusal:
        pl.kernel(body, out_type=like(table), mesh=tiles(), scratch_types=scratch)(table)
    assert f"{line_of(body, 'narrow')}: cannot compile tpu.enqueue_indirect_dma" in str(
        refusal.value
    )

    def waits(y_hbm):
        pl.delay(100)  # unknown

    with pytest.raises(scsim.Error) as refusal:
        pl.kernel(waits, out_type=like(table), mesh=tiles())()
    assert f"{line_of(waits, 'unknown')}: cannot compile tpu.delay" in str(refusal.value)


def past_the_row(x_ref, y_ref):
    y_ref[...] = x_ref[0, pl.ds(x_ref[0, :LANES][0], LANES)]  # past


def gathers_past_the_row(x_ref, y_ref):
    y_ref[...] = plsc.load_gather(x_ref, [jnp.zeros(LANES, int), jnp.arange(LANES) + 24])  # past


@pytest.mark.parametrize("body", [past_the_row, gathers_past_the_row])
def test_an_access_out_of_bounds_stops_the_run_or_is_reported(body):
    x = np.arange(24, 24 + 64, dtype=np.int32).reshape(2, 32)
    with pytest.raises(scsim.Error, match="axis 1") as fault, simulate("7x"):
        in_vmem(body, [x], x[0, :LANES], needs_layout_passes=False)
    assert fault.value.status == "fault"
    assert line_of(body, "past") in str(fault.value)

    with simulate("7x") as simulation:
        y = in_vmem(body, [x], x[0, :LANES], needs_layout_passes=False, disable_bounds_checks=True)
    np.testing.assert_array_equal(y, x.ravel()[24 : 24 + LANES])
    [warning] = simulation.report["warnings"]
    assert line_of(body, "past") in warning


def test_a_read_before_its_wait_is_reported(seven_x):
    def early(x_hbm, y_hbm, a, b, semaphore):
        copy = pltpu.async_copy(x_hbm, a, semaphore)  # starts
        b[...] = a[...]  # reads
        copy.wait()
        pltpu.sync_copy(b, y_hbm)

    x = np.arange(LANES, dtype=np.int32)
    scratch = [pltpu.VMEM(x.shape, x.dtype)] * 2 + [pltpu.SemaphoreType.DMA]
    y = pl.kernel(early, out_type=like(x), mesh=tiles(), scratch_types=scratch)(x)
    assert not np.array_equal(y, x)
    [warning] = seven_x.report["warnings"]
    assert line_of(early, "starts") in warning
    assert line_of(early, "reads") in warning


def test_a_race_between_cores_is_reported(seven_x):
    def both(y_hbm, mine):
        mine[...] = jnp.full(LANES, jax.lax.axis_index("core"))
        pltpu.sync_copy(mine, y_hbm)  # writes

    scratch = [pltpu.VMEM((LANES,), jnp.int32)]
    pl.kernel(
        both, out_type=like(np.zeros(LANES, np.int32)), mesh=tiles(cores=2), scratch_types=scratch
    )()
    [warning] = seven_x.report["warnings"]
    assert line_of(both, "writes") in warning


@pytest.mark.parametrize("adds", [False, True])
def test_an_unchecked_kernel_runs_ahead_for_the_same_values_and_cycles(adds):
    table = np.arange(64 * 128, dtype=np.int32).reshape(64, 128)
    ids = np.random.default_rng(0).integers(0, 64, (32, 20, 8), np.int32)

    def body(table_hbm, ids_hbm, y_hbm, chosen, rows):
        tile = jax.lax.axis_index(("core", "tile"))
        for row, column in np.ndindex(8, 128 // LANES):
            rows[row, pl.ds(LANES * column, LANES)] = jnp.zeros(LANES, jnp.int32)

        @pl.loop(0, 20)
        def _(step):
            pltpu.sync_copy(ids_hbm.at[tile, step], chosen)
            pltpu.sync_copy(table_hbm.at[chosen], rows, add=adds)
            pltpu.sync_copy(rows, y_hbm.at[tile, step])

    expected = table[ids].cumsum(1, np.int32) if adds else table[ids]
    scratch = [pltpu.VMEM((8,), jnp.int32), pltpu.VMEM((8, 128), jnp.int32)]
    seconds = set()
    for check_races in (True, False):
        with simulate("7x", check_races=check_races, threads=2) as simulation:
            mesh = plsc.VectorSubcoreMesh(core_axis_name="core", subcore_axis_name="tile")
            kernel = pl.kernel(body, out_type=like(expected), mesh=mesh, scratch_types=scratch)
            np.testing.assert_array_equal(kernel(table, ids), expected)
        assert (".race_free" in simulation.listing()) == (not check_races and not adds)
        seconds.add(simulation.report["launches"][0]["seconds"])
    assert len(seconds) == 1


def test_a_deadlock_stops_the_run():
    def stuck(y_hbm, semaphore):
        pl.semaphore_wait(semaphore)  # waits

    with pytest.raises(scsim.Error, match="deadlock") as fault, simulate("7x"):
        scratch = [pltpu.SemaphoreType.REGULAR]
        y = pl.kernel(
            stuck, out_type=like(np.zeros(8, np.int32)), mesh=tiles(), scratch_types=scratch
        )()
        y.block_until_ready()
    assert line_of(stuck, "waits") in str(fault.value)


def test_the_profile_and_the_trace_name_python_lines_and_scopes(tmp_path):
    def body(x_ref, y_ref):
        with jax.named_scope("roots"):

            @pl.loop(0, 1024, step=LANES)
            def _(i):
                y_ref[pl.ds(i, LANES)] = jnp.sqrt(x_ref[pl.ds(i, LANES)])  # slow

    x = np.ones(1024, np.float32)
    with simulate("7x", profile=True, trace=tmp_path / "trace.json", trace_tiles=1) as simulation:
        in_vmem(body, [x], x)
    assert "jnp.sqrt(x_ref" in str(simulation.report)
    assert "jnp.sqrt(x_ref" in simulation.report.html
    assert "vfsqrt" in simulation.listing()
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    [scope] = [event for event in events if event.get("name") == "roots"]
    assert scope["args"]["source"].startswith(__file__)
