"""Every form of the same samples must give the report that a CSV file of them gives."""

import json
from types import SimpleNamespace

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import scsim
from scsim import _arrow, _data

pytestmark = pytest.mark.filterwarnings("ignore::scsim.ReportWarning")

WORKLOAD = {
    "machine": "v6e",
    "batch_size": 32,
    "tables": [
        {"name": "user", "vocab": 90, "width": 8},
        {"name": "seen", "vocab": 500, "width": 16},
    ],
    "features": [{"name": "user"}, {"name": "seen"}],
}
RANDOM = np.random.default_rng(1)
USER = RANDOM.integers(90, size=200)
SEEN = [RANDOM.integers(500, size=RANDOM.integers(6)).tolist() for _ in USER]
LENGTHS = np.array([len(row) for row in SEEN])
OFFSETS = np.concatenate([[0], LENGTHS.cumsum()])
FLAT = np.concatenate(SEEN).astype(np.int32)
PADDED = np.array([row + [-1] * (5 - len(row)) for row in SEEN])
TABLE = pa.table({"note": ["x"] * 200, "user": USER, "seen": SEEN})


def findings(report):
    return report["samples"], report["lookups"], report["stacks"]


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "samples.csv"
    rows = (f"{user},{'|'.join(map(str, seen))}\n" for user, seen in zip(USER, SEEN, strict=True))
    path.write_text("user,seen\n" + "".join(rows))
    return findings(scsim.limits(WORKLOAD, data=path))


def batches(size=32):
    for start in range(0, 200, size):
        yield {"user": USER[start : start + size], "seen": SEEN[start : start + size]}


def keyed_jagged_tensor():
    return SimpleNamespace(
        keys=lambda: ["user", "seen"],
        values=lambda: np.concatenate([USER, FLAT]),
        lengths=lambda: np.concatenate([np.ones(200, np.int32), LENGTHS]),
    )


def sparse_tensor():
    indices = np.argwhere(PADDED >= 0)
    return SimpleNamespace(indices=indices, values=FLAT, dense_shape=PADDED.shape)


FORMS = {
    "lists": lambda: {"user": USER.tolist(), "seen": SEEN, "unused": object()},
    "None for no IDs": lambda: {"user": USER, "seen": [row or None for row in SEEN]},
    "ragged": lambda: {
        "user": USER[:, None],
        "seen": np.array([np.int32(r) for r in SEEN], object),
    },
    "masked": lambda: {"user": USER.astype(">u2"), "seen": np.ma.masked_less(PADDED, 0)},
    "offsets": lambda: {"user": np.repeat(USER, 2)[::2], "seen": FLAT, "seen_offsets": OFFSETS},
    "ragged tensor": lambda: {
        "user": USER,
        "seen": SimpleNamespace(values=FLAT, row_splits=OFFSETS),
    },
    "sparse tensor": lambda: {"user": USER, "seen": sparse_tensor()},
    "other letter case": lambda: {"User": USER, "SEEN": SEEN},
    "function": lambda: batches,
    "batches of another size": lambda: list(batches(1)),
    "with labels": lambda: lambda: ((batch, None) for batch in batches()),
    "generator": batches,
    "keyed jagged tensor": keyed_jagged_tensor,
    "pyarrow": lambda: TABLE,
    "reader": TABLE.to_reader,
    "dataset": lambda: ds.dataset(TABLE),
    "record batches": lambda: lambda: TABLE.to_batches(50),
    "pandas": lambda: TABLE.to_pandas().assign(mixed=[1, "a"] * 100),
    "polars": lambda: pl.from_arrow(TABLE),
    "duckdb": lambda: duckdb.from_arrow(TABLE),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_data(form, expected):
    assert findings(scsim.limits(WORKLOAD, data=FORMS[form]())) == expected
    assert not _arrow._exported


def test_padding_and_chunks(expected, monkeypatch):
    monkeypatch.setattr(_data, "_CHUNK_ROWS", 7)
    data = {"user": USER, "seen": PADDED}
    report = scsim.limits(WORKLOAD, data=data, set={"features.seen.padding_id": -1})
    assert [s["per_batch"] for s in report["stacks"]] == [s["per_batch"] for s in expected[2]]


def test_text_and_weights(tmp_path):
    words, weights = [["é", "b"], ["b"]] * 16, [[0.5, 2], [3]] * 16
    (tmp_path / "d.csv").write_text("seen,w\n" + "é|b,0.5|2\nb,3\n" * 16)
    workload = WORKLOAD | {"features": [{"name": "seen", "ids": "text", "weights": "w"}]}
    scsim.run(workload, data=tmp_path / "d.csv", dump=tmp_path / "file")
    scsim.run(workload, data={"seen": words, "w": weights}, dump=tmp_path / "memory")
    files = [f.relative_to(tmp_path / "file") for f in (tmp_path / "file").rglob("*.npy")]
    assert files
    for f in files:
        assert (tmp_path / "file" / f).read_bytes() == (tmp_path / "memory" / f).read_bytes()


def test_parquet_files_and_folders(tmp_path, expected, python):
    pq.write_table(TABLE, tmp_path / "all.parquet", row_group_size=64)
    for day in range(2):
        (tmp_path / "days" / f"day={day}").mkdir(parents=True)
        pq.write_table(TABLE.slice(100 * day, 100), tmp_path / "days" / f"day={day}" / "0.parquet")
    (tmp_path / "days" / "_SUCCESS").touch()
    for name in ("all.parquet", "days"):
        assert findings(scsim.limits(WORKLOAD, data=tmp_path / name)) == expected

    by_day = {"features.user.column": "day"}
    user = scsim.limits(WORKLOAD, data=tmp_path / "days", set=by_day).to_pandas().iloc[-1]
    assert (user["name"], user["observed.max_unique_ids_per_partition"]) == ("user", 1)

    (tmp_path / "w.yaml").write_text(json.dumps(WORKLOAD | {"data": "days"}))
    done = python("-m", "scsim", "limits", "w.yaml", "--json", "-")
    assert findings(json.loads(done.stdout)) == expected


def test_a_damaged_parquet_file_is_named(tmp_path):
    pq.write_table(TABLE, tmp_path / "cut.parquet")
    (tmp_path / "cut.parquet").write_bytes((tmp_path / "cut.parquet").read_bytes()[:-99])
    with pytest.raises(scsim.Error, match=r"cut\.parquet"):
        scsim.limits(WORKLOAD, data=tmp_path / "cut.parquet")


def test_data_that_is_read_twice(expected):
    auto = WORKLOAD | {"max_ids_per_partition": "auto"}
    assert scsim.run(auto, data=batches)["lookups"] == expected[1]
    spent = batches()
    for once in (batches(), TABLE.to_reader(), lambda: spent):
        with pytest.raises(scsim.Error, match="once"):
            scsim.run(auto, data=once)


def test_the_jobs_own_exception_is_the_cause():
    def failing():
        yield from batches()
        raise OSError("the share is gone")

    with pytest.raises(scsim.Error, match="the share is gone") as refusal:
        scsim.limits(WORKLOAD, data=failing)
    assert isinstance(refusal.value.__cause__, OSError)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"user": USER}, "seen"),
        ({"user": USER[:50], "seen": SEEN}, "200 rows, but another array has 50"),
        ({"user": USER, "seen": FLAT, "seen_offsets": OFFSETS[::-1]}, "offsets must rise"),
        ({"user": USER + 0.5, "seen": SEEN}, "whole"),
        ({"user": [1, "a"] * 100, "seen": SEEN}, "mixes text"),
        ({"user": [2**70] * 200, "seen": SEEN}, "user"),
        ([{"user": USER, "seen": SEEN}, {"user": USER}], "batch 1 has no 'seen'"),
        ([{"user": USER, "seen": SEEN}, {"user": SEEN, "seen": SEEN}], "batch 1, user"),
        ([np.arange(3)], "feature name"),
        (lambda: [], "no batches"),
        (pd.DataFrame({"user": USER}), "seen"),
    ],
)
def test_bad_data_is_refused_by_name(data, message):
    with pytest.raises(scsim.Error, match=message):
        scsim.limits(WORKLOAD, data=data)
