"""Stereo through CUDA with `--stages auto`, against the same kernels and copies as CUDA graphs that are made by hand.

Both have the configurations that cutset has tuned, and take turns. Needs: an NVIDIA GPU, and CuPy.
"""

import json
import statistics
import tempfile
from pathlib import Path

import numpy as np

from common import ROOT, cutset, header, row
from shapes import describe
from stereo_by_hand import HEIGHT, WIDTH, Kernels, Stream, period

MODEL = ROOT / "models/stereo/model.toml"
STREAMS = [1, 2, 4, 8]
FRAMES = 4000
RUNS = 3
# A run generates at least so many different frames.
COMPARED_FRAMES = 5


def compare(scratch: Path) -> None:
    (scratch / "gpu.toml").write_text("devices.gpu = { type = 'gpu', api = 'cuda' }")
    plan_file = scratch / "plan.json"
    flags = [MODEL, "--platform", scratch / "gpu.toml", "--store", scratch / "results.db"]
    tuning = cutset("tune", *flags).wall
    choosing = cutset("export", *flags, "--stages", "auto", "--plan", plan_file).wall
    plan = json.loads(plan_file.read_text())
    kernels = Kernels({task["task"]: task["config"] for stage in plan["stages"] for task in stage["tasks"]})
    streams = [Stream(number, kernels) for number in range(max(STREAMS))]

    ours = []
    by_hand: dict[int, list[float]] = {count: [] for count in STREAMS}
    for _ in range(RUNS):
        run = cutset("run", MODEL, "--plan", plan_file, "--frames", FRAMES).result
        assert run["verified"]
        ours.append(run["measured_period_ns"])
        for count, periods in by_hand.items():
            periods.append(period(streams[:count], FRAMES // 4))

    cutset("run", MODEL, "--plan", plan_file, "--frames", COMPARED_FRAMES, "--output", f"disparity={scratch}/out.raw")
    expected = np.fromfile(scratch / "out.raw", np.uint8).reshape(-1, HEIGHT, WIDTH)
    if any((own.outputs[0] != right).any() for own, right in zip(streams[:COMPARED_FRAMES], expected, strict=True)):
        raise SystemExit("the graphs by hand give other disparities than cutset")

    header("Way", "Period", "Range", "Against 8 streams")
    ways = {f"By hand on {count}": periods for count, periods in by_hand.items()} | {f"auto: {describe(plan)}": ours}
    for way, periods in ways.items():
        median = statistics.median(periods)
        ratio = median / statistics.median(by_hand[max(STREAMS)])
        row(way, f"{median / 1e3:.0f} µs", f"{min(periods) / 1e3:.0f} to {max(periods) / 1e3:.0f}", f"{ratio:.2f}")
    predicted = plan["predicted_period_ns"] / 1e3
    print(f"\nTuning took {tuning:.0f} s. The choice took {choosing:.0f} s, and predicted {predicted:.0f} µs.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        compare(Path(folder))
