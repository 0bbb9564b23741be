"""The video chain and the segmentation: their predictions, and the mapped pipeline against its steps one after another.

usage: applications.py cpu     on any CPU, as two halves
       applications.py gpu     on a CPU beside a GPU, with video of 1920 x 1088 and pictures of 512 x 256
"""

import statistics
import sys
import tempfile
from pathlib import Path

from common import ROOT, cutset, header, row

BUDGET = 3
FRAMES = 100
REPEATS = 3
LARGE = ("--set", "width=1920", "--set", "height=1088")
MEDIUM = ("--set", "width=512", "--set", "height=256")
IN_TURN = ("--objective", "latency")


def run(model: str, label: str, platform: Path, store: Path, *flags: object) -> float:
    """Prints the run with the median period, and returns that period."""
    path = ROOT / "models" / model / "model.toml"
    line = ("run", path, "--platform", platform, "--store", store, "--budget", BUDGET, "--frames", FRAMES, *flags)
    runs = [cutset(*line).result for _ in range(REPEATS)]
    assert all(each["verified"] for each in runs)
    period: float = statistics.median_low(each["measured_period_ns"] for each in runs)
    predicted = runs[0]["predicted_period_ns"]
    misses = ", ".join(f"{each['measured_period_ns'] / each['predicted_period_ns'] - 1:+.1%}" for each in runs)
    stages = " > ".join(stage["device"] for stage in runs[0]["stages"])
    row(model, label, stages, f"{predicted / 1e6:.3g}", f"{period / 1e6:.3g}", misses)
    return period


def main(machine: str, scratch: Path) -> None:
    store = scratch / "results.db"
    if machine == "gpu":
        size: tuple[str, ...] = LARGE
        divided = ROOT / "configs/cpu-split-gpu.toml"
        undivided = ROOT / "configs/cpu-gpu.toml"
    else:
        size = ()
        divided = ROOT / "configs/cpu-split.toml"
        undivided = scratch / "cpu.toml"
        undivided.write_text("devices.cpu.type = 'cpu'")
    header("Model", "Way", "Stages", "Predicted", "Measured", "Misses")
    mapped = run("video", "mapped", divided, store, *size)
    # One after another, each step may have every core.
    in_turn = run("video", "one after another", undivided, store, *size, *IN_TURN)
    run("segments", "mapped", divided, store, *(MEDIUM if size else ()))
    print(f"\nThe mapped video chain is {in_turn / mapped:.2f} times as fast.")


if __name__ == "__main__":
    if sys.argv[1:] not in (["cpu"], ["gpu"]):
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
