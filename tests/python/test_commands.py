import itertools
import json
import os
import pickle
import signal
import threading
import time

import numpy as np
import pytest

import scsim

SMALL = {
    "machine": {"preset": "v6e"},
    "batch_size": 64,
    "tables": [{"name": "items", "vocab": 1000, "width": 8}],
    "features": [{"name": "items", "generate": {"ids_per_sample": 3}}],
}
READING = SMALL | {"features": [{"name": "items"}]}


@pytest.mark.filterwarnings("ignore::scsim.ReportWarning")
@pytest.mark.parametrize(
    ("command", "options", "flags"),
    [
        ("run", {"set": {"steps": 2}, "verify": True}, ["--set", "steps=2", "--verify"]),
        ("check", {"set": ["machine.chips=4"]}, ["--set", "machine.chips=4"]),
        ("limits", {"horizon": 1e4}, ["--horizon", "1e4"]),
        (
            "sweep",
            {"vary": {"machine.chips": [1, 2]}, "check_only": True},
            ["--vary", "machine.chips=1,2", "--check-only"],
        ),
        ("tune", {"set": {"steps": 1}, "groupings": 1}, ["--set", "steps=1", "--groupings", "1"]),
        ("init", {}, []),
    ],
)
def test_a_function_gives_the_report_of_its_command(root, python, command, options, flags):
    path = root / "workloads" / ("shop.csv" if command == "init" else "shop.yaml")
    report = getattr(scsim, command)(path, **options)
    assert report == json.loads(python("-m", "scsim", command, path, *flags, "--json", "-").stdout)
    assert str(report) == python("-m", "scsim", command, path, *flags).stdout.rstrip("\n")


def test_a_report_shows_its_page_and_gives_its_tables():
    report = scsim.run(SMALL)
    assert "<svg" in report._repr_html_()
    assert report.to_pandas()["observed.max_ids_per_partition"][0] > 0
    assert "cores" in report.tables
    assert len(report.to_pandas("cores")) == 2
    assert len(scsim.sweep(SMALL, {"tables.*.width": "8:32:x2"}).to_pandas()) == 3
    assert str(pickle.loads(pickle.dumps(report))) == str(report)


def test_a_refusal_carries_its_report():
    with pytest.raises(scsim.Error, match="max_ids_per_partition") as refusal:
        scsim.check(SMALL, set={"max_ids_per_partition": np.int64(900_000)})
    assert refusal.value.status == refusal.value.report["status"] == "spmem_overflow"
    assert pickle.loads(pickle.dumps(refusal.value)).report["stacks"][0]["name"] == "items"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: scsim.run(SMALL, verfy=True), "verfy"),
        (lambda: scsim.run(SMALL | {"batchsize": 8}), "batch_size"),
        (lambda: scsim.run(SMALL | {"seed": object()}), "no number"),
        (lambda: scsim.run([SMALL]), "a path or a dict"),
        (lambda: scsim.run("missing.yaml"), "missing.yaml"),
        (lambda: scsim.run(READING, data=3), "not a int"),
    ],
)
def test_mistakes_are_bad_input(call, message):
    with pytest.raises(scsim.Error, match=message) as refusal:
        call()
    assert refusal.value.status == "bad_input"


def test_small_and_large_floats_survive_the_request():
    rule = {"name": "adam", "epsilon": 1e-30, "learning_rate": 1e-7}
    assert scsim.check(SMALL, set={"tables.items.optimizer": rule})["status"] == "ok"


def test_large_integers_survive_the_request():
    pad = 2**61 + 1
    workload = READING | {"features": [{"name": "items", "padding_id": pad}]}
    assert scsim.limits(workload, data={"items": [[5, pad]] * 64})["padding_ids"] == 64


def test_ctrl_c_stops_a_call_while_other_threads_run():
    started = threading.Event()

    def interrupt():
        started.wait()
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        scsim.run(SMALL | {"steps": 10**9}, progress=lambda *_: started.set())
    assert scsim.run(SMALL)["steps"] == 1


def test_progress_is_shown_and_erased(capsys):
    def slowly():
        for _ in itertools.repeat(None, 14):
            time.sleep(0.1)
            yield {"items": np.arange(64)}

    scsim.limits(READING, data=slowly, progress=True, horizon=0)
    shown = capsys.readouterr().err
    assert "scsim: batch" in shown
    assert shown.endswith(" \r")


def test_the_draft_of_init_is_a_workload():
    data = {"user": np.arange(4096) % 50, "seen": [[i % 7, 9] for i in range(4096)]}
    report = scsim.limits(scsim.init(data), data=data, horizon=0)
    assert (report["samples"], report["lookups"]) == (4096, 3 * 4096)


def test_numpy_is_the_only_dependency(python):
    python(
        "-c",
        "import sys\n"
        "sys.modules.update(dict.fromkeys(['pyarrow', 'pandas', 'jax', 'keras', 'yaml']))\n"
        "import scsim\n"
        f"assert scsim.limits({READING!r}, data={{'items': [[1, 2]] * 64}})['lookups'] == 128",
    )
