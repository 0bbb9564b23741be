"""The period that `--total-budget` reaches with a share of the trials, against that of the even budget.

usage: steering.py replay FOLDER [SEEDS]    chains of tasks that replay the folder's KERNEL__DEVICE.csv.gz
       steering.py live [SEEDS]             stereo, on every device of the machine
"""

import csv
import gzip
import json
import math
import os
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from common import ROOT, cutset, header, row

CONVOLUTION, DEDISPERSION, GEMM = "convolution_milo", "dedispersion_milo", "gemm"
# Each is a chain, with so many tasks of each kernel. A dedispersion takes about as long as 100 convolutions.
PIPELINES = {
    "One of each": {CONVOLUTION: 1, DEDISPERSION: 1, GEMM: 1},
    "Two dedispersions": {CONVOLUTION: 8, DEDISPERSION: 2},
    "Balanced": {CONVOLUTION: 60, DEDISPERSION: 2, GEMM: 16},
    "Products": {CONVOLUTION: 4, GEMM: 3},
    "One convolution": {CONVOLUTION: 1},
    "Convolutions": {CONVOLUTION: 8},
}
SHARE = 5
LIVE_RUNS = 3
LINK = '{ name = "%s", type = "f32", shape = [1], access = "%s" }'


def parameters(recording: Path) -> dict[str, list[int]]:
    """Only a recording's rows are candidates, so the model needs no constraints."""
    with gzip.open(recording, "rt") as file:
        rows = list(csv.DictReader(file))
    names = list(rows[0])
    return {name: sorted({int(own[name]) for own in rows}) for name in names[: names.index("time_ms")]}


def write_pipeline(counts: dict[str, int], folder: Path, scratch: Path) -> list[object]:
    """Returns the flags that replay it."""
    lines = []
    devices = set()
    kernels = [kernel for kernel, count in counts.items() for _ in range(count)]
    for at, kernel in enumerate(kernels):
        lines.append(f'tasks.t{at} = {{ kernel = "{kernel}", bind = {{ in = "b{at}", out = "b{at + 1}" }} }}')
    for kernel in counts:
        recordings = sorted(folder.glob(f"{kernel}__*.csv.gz"))
        devices |= {own.name.removeprefix(f"{kernel}__").removesuffix(".csv.gz") for own in recordings}
        lines += [
            f"[kernels.{kernel}]",
            "space_only = true",
            f"args = [{LINK % ('in', 'read')}, {LINK % ('out', 'write')}]",
        ]
        lines += [f"parameters.{name} = {json.dumps(values)}" for name, values in parameters(recordings[0]).items()]
    (scratch / "model.toml").write_text("\n".join(lines))
    described = (f"devices.{name} = {{ type = 'gpu', present = false }}" for name in sorted(devices))
    (scratch / "platform.toml").write_text("\n".join(described))
    return [scratch / "model.toml", "--platform", scratch / "platform.toml", "--replay", folder]


def trials_of(tuning: Any) -> int:
    return sum(len(own["trials"]) for own in tuning["results"] if "shared_with" not in own)


def against_even(ratios: list[float]) -> str:
    error = statistics.stdev(ratios) / math.sqrt(len(ratios))
    return f"{statistics.mean(ratios) - 1:+.1%} ± {error:.1%}"


def replay_one(name: str, flags: list[object], seeds: int) -> list[float]:
    def periods(*more: object) -> list[int]:
        def period(seed: int) -> int:
            value: int = cutset("map", *flags, "--seed", seed, *more).result["value"]
            return value

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(period, range(seeds)))

    tuning = cutset("tune", *flags, "--strategy", "random").result
    searches = sum("shared_with" not in own for own in tuning["results"])
    total = trials_of(tuning) // SHARE
    even = statistics.mean(periods())
    spread_evenly = [own / even for own in periods("--budget", total // searches)]
    steered = [own / even for own in periods("--total-budget", total)]
    row(name, searches, f"{even / 1e6:.3g} ms", total, against_even(spread_evenly), against_even(steered))
    return steered


def replay(folder: Path, seeds: int, scratch: Path) -> None:
    header("Pipeline", "Searches", "Even budget's period", "A fifth of its trials", "Spread evenly", "Steered")
    steered = [replay_one(name, write_pipeline(own, folder, scratch), seeds) for name, own in PIPELINES.items()]
    print("\nOver all:", against_even([statistics.mean(of_seed) for of_seed in zip(*steered, strict=True)]))


def live(seeds: int, scratch: Path) -> None:
    """The plans take turns to run, since the machine's speed changes between the tunings."""
    model = ROOT / "models/stereo/model.toml"

    def planned(name: str, *flags: object) -> tuple[Path, int, float]:
        common = [model, "--store", scratch / f"{name}.db"]
        tuning = cutset("tune", *common, *flags)
        cutset("export", *common, "--stages", "one", "--rehearsals", 0, "--plan", scratch / f"{name}.json")
        return scratch / f"{name}.json", trials_of(tuning.result), tuning.wall

    header("Tuning", "Trials", "Time", "Predicted", "Measured")
    plans = {"Even": planned("even", "--budget", 100)}
    for seed in range(seeds):
        plans[f"Steered, seed {seed}"] = planned(str(seed), "--seed", seed, "--total-budget", plans["Even"][1] // SHARE)
    periods: dict[str, list[int]] = {name: [] for name in plans}
    for _ in range(LIVE_RUNS):
        for name, (plan, _, _) in plans.items():
            periods[name].append(cutset("run", model, "--plan", plan).result["measured_period_ns"])
    for name, (plan, trials, seconds) in plans.items():
        predicted = json.loads(plan.read_text())["predicted_period_ns"]
        measured = statistics.median(periods[name])
        row(name, trials, f"{seconds:.0f} s", f"{predicted / 1e6:.4g} ms", f"{measured / 1e6:.4g} ms")


def main(words: list[str], scratch: Path) -> None:
    match words:
        case ["replay", folder, *seeds]:
            replay(Path(folder), int(seeds[0]) if seeds else 30, scratch)
        case ["live", *seeds]:
            live(int(seeds[0]) if seeds else 2, scratch)
        case _:
            raise SystemExit(__doc__)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1:], Path(folder))
