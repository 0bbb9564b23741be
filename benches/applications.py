"""The video chain and the segmentation: their predictions, and the mapped chain against its steps one after another.

usage: applications.py cpu     on any CPU, as two halves
       applications.py gpu     on a CPU beside a GPU, with video of 1920 x 1088 and pictures of 256 x 256
"""

import statistics
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from common import ROOT, cutset, header, row

BUDGET = 2
FRAMES = 100
REPEATS = 3


@dataclass
class Planned:
    model: Path
    way: str
    plan: Path
    runs: list[Any] = field(default_factory=list)

    def run(self) -> None:
        result = cutset("run", self.model, "--plan", self.plan, "--frames", FRAMES).result
        assert result["verified"]
        self.runs.append(result)

    def period(self) -> float:
        median: float = statistics.median(run["measured_period_ns"] for run in self.runs)
        return median

    def show(self) -> None:
        predicted = self.runs[0]["predicted_period_ns"]
        misses = ", ".join(f"{run['measured_period_ns'] / predicted - 1:+.1%}" for run in self.runs)
        stages = " > ".join(stage["device"] for stage in self.runs[0]["stages"])
        row(self.model.parent.name, self.way, stages, f"{predicted / 1e6:.3g}", f"{self.period() / 1e6:.3g}", misses)


def planned(name: str, way: str, platform: Path, scratch: Path, *flags: object) -> Planned:
    model = ROOT / "models" / name / "model.toml"
    plan = scratch / f"{name} {way}.json"
    files = ("--platform", platform, "--store", scratch / "results.db", "--plan", plan)
    cutset("export", model, *files, "--budget", BUDGET, "--stages", "one", *flags)
    return Planned(model, way, plan)


def in_turns(*all_planned: Planned) -> None:
    """Taking turns, they meet the same changes in the machine's speed."""
    for _ in range(REPEATS):
        for one in all_planned:
            one.run()
    for one in all_planned:
        one.show()


def main(machine: str, scratch: Path) -> None:
    video_size: list[str] = []
    picture_size: list[str] = []
    if machine == "gpu":
        video_size = ["--set", "width=1920", "--set", "height=1088"]
        picture_size = ["--set", "width=256", "--set", "height=256"]
        divided = ROOT / "configs/cpu-split-gpu.toml"
        undivided = ROOT / "configs/cpu-gpu.toml"
    else:
        divided = ROOT / "configs/cpu-split.toml"
        undivided = scratch / "cpu.toml"
        undivided.write_text("devices.cpu.type = 'cpu'")

    header("Model", "Way", "Stages", "Predicted", "Measured", "Misses")
    # One after another, each step runs where it is fastest, and may have every core.
    sequential = planned("video", "one after another", undivided, scratch, *video_size, "--objective", "latency")
    mapped = planned("video", "mapped", divided, scratch, *video_size)
    in_turns(mapped, sequential)
    in_turns(planned("segments", "mapped", divided, scratch, *picture_size))
    print(f"\nThe mapped video chain is {sequential.period() / mapped.period():.2f} times as fast.")


if __name__ == "__main__":
    if sys.argv[1:] not in (["cpu"], ["gpu"]):
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
