"""Seeded random embedding jobs, and what `scsim limits --emit` makes of them."""

import json
import os
import random
import subprocess
from pathlib import Path

os.environ["JAX_PLATFORMS"] = "cpu"

BUILD = Path(os.environ.get("SCSIM_BUILD", Path(__file__).resolve().parents[2] / "build"))
DEVICES_AND_CORES = {"v5p": (1, 4), "v6e": (1, 2), "7x": (2, 2)}  # per chip, and per device
STEPS = 3


class Job:
    """Tables, features and raw IDs. `workload` may be changed before calling `emit`."""

    def __init__(self, seed, presets=("v5p", "v6e", "7x"), chips=(1, 2, 4)):
        self.random = rng = random.Random(seed)
        preset, chip_count = rng.choice(presets), rng.choice(chips)
        per_chip, self.cores_per_device = DEVICES_AND_CORES[preset]
        self.devices = chip_count * per_chip
        self.batch = self.devices * self.cores_per_device * rng.choice([1, 3, 8])
        words = ["user", "item", "age", "City", "f2", "f10", "a_name_that_is_long_" * 2]
        self.tables = {
            name: {"vocab": rng.choice([5, 64, 1000, 100_000]), "width": rng.choice([7, 8, 8, 16])}
            for name in rng.sample(words, rng.randint(1, 5))
        }
        self.combiners = {name: rng.choice(["sum", "sum", "mean"]) for name in self.tables}
        uses = list(self.tables) + rng.choices(list(self.tables), k=rng.randint(0, 3))
        rng.shuffle(uses)
        names = rng.sample(range(30), len(uses))
        self.features = {
            f"f{n}": self._feature(table) for n, table in zip(names, uses, strict=True)
        }
        for name in self.tables:  # a table that only sequences use has the combiner `sum`
            if all(f["combiner"] == "none" for f in self.features.values() if f["table"] == name):
                self.combiners[name] = "sum"
        self.samples = {name: self._samples(feature) for name, feature in self.features.items()}
        self.as_dict = rng.random() < 0.5
        self.workload = {
            "machine": {"preset": preset, "chips": chip_count},
            "batch_size": self.batch,
            "data": {"path": "data.csv", "separator": ",", "header": True, "list_separator": "|"},
            "tables": self.tables,
            "features": self.features
            if self.as_dict
            else [{"name": name, **feature} for name, feature in self.features.items()],
            "stacking": rng.choice(["auto", "auto", "off", self._manual_stacks()]),
        }
        if rng.random() < 0.5:
            self.workload["rotation"] = rng.randrange(9)

    def _feature(self, table):
        rng = self.random
        feature = {"table": table, "combiner": self.combiners[table]}
        if rng.random() < 0.3:
            feature.update(combiner="none", max_sequence_length=rng.choice([1, 4, 7]))
            feature["long_sequences"] = rng.choice(["keep_first", "keep_last"])
        if rng.random() < 0.3:
            feature["padding_id"] = rng.choice([0, -1])
        if rng.random() < 0.3:
            feature["rehash"] = True
        if rng.random() < 0.3:
            feature["out_of_range"] = rng.choice(["mod", "drop"])
        return feature

    def _samples(self, feature):
        rng = self.random
        top = self.tables[feature["table"]]["vocab"] * (3 if "out_of_range" in feature else 1)
        longest, skew = rng.choice([1, 5, 12]), rng.choice([1, 8])

        def draw():
            padded = "padding_id" in feature and rng.random() < 0.3
            return feature["padding_id"] if padded else int(rng.random() ** skew * top)

        return [[draw() for _ in range(rng.randint(0, longest))] for _ in range(STEPS * self.batch)]

    def _manual_stacks(self):
        names = self.random.sample(list(self.tables), len(self.tables))
        stacks = [[n for n in names if self.combiners[n] == kind] for kind in ("sum", "mean")]
        return [stack for stack in stacks if stack]

    def rows(self, name):
        """The output rows of a feature in one batch."""
        return self.batch * self.features[name].get("max_sequence_length", 1)

    def structure(self, make):
        """`make(name)` for each feature, in a dict or a list as the workload has them."""
        values = {name: make(name) for name in self.features}
        return values if self.as_dict else list(values.values())

    def batches(self, snippet):
        """The inputs of each step, as the snippet says to prepare them."""
        import numpy as np

        def as_they_are(_, samples):
            rows = np.empty(len(samples), dtype=object)
            for i, sample in enumerate(samples):
                rows[i] = np.array(sample, np.int32)
            return rows

        prepare = snippet.get("prepare_ids", as_they_are)
        for first in range(0, STEPS * self.batch, self.batch):
            span = slice(first, first + self.batch)
            yield self.structure(lambda name, span=span: prepare(name, self.samples[name][span]))

    def emit(self, folder, library, *options):
        """Runs the snippet, and returns what it defines and the JSON report."""
        columns = [["|".join(map(str, ids)) for ids in column] for column in self.samples.values()]
        # The first column keeps a sample without IDs from being an empty line.
        lines = [["row", *self.samples], *(["x", *cells] for cells in zip(*columns, strict=True))]
        (folder / "data.csv").write_text("".join(",".join(line) + "\n" for line in lines))
        (folder / "job.yaml").write_text(json.dumps(self.workload))
        command = [BUILD / "scsim", "limits", "job.yaml", "--emit", library, "--json", "r.json"]
        done = subprocess.run([*command, *options], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        snippet = {}
        exec(done.stdout, snippet)
        return snippet, json.loads((folder / "r.json").read_text())
