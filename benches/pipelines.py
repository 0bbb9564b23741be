"""Predicted against measured periods, and the gains of placement, tuning and overlap.

usage: pipelines.py split        on any CPU, as two halves; many times, since a small machine is seldom steady
       pipelines.py cores        on a CPU of 16 cores, as 8 + 4 + 4 and undivided
       pipelines.py gpu          on that CPU beside a GPU, and on the GPU alone
"""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from common import ROOT, cutset, header, row

BUDGET = 30
REPEATS = 15
# Half of each model, so that data crosses from one vendor to the other in every frame.
CROSSINGS = {
    "stereo": "convert_left=cpu,convert_right=cpu,census_left=cpu,census_right=cpu,hypothesis=gpu,paint=gpu",
    "synthetic": "blur_a=cpu,shift_b=cpu,outer=gpu,inner=gpu,project=gpu,combine=gpu",
}


def ms(nanoseconds: float) -> str:
    return f"{nanoseconds / 1e6:.3g}"


def explore(model: str, label: str, platform: Path, store: Path, *flags: object) -> Any:
    path = ROOT / "models" / model / "model.toml"
    files = ("--platform", platform, "--store", store, "--report", store.with_suffix(".html"))
    found = cutset("explore", path, *files, "--budget", BUDGET, "--stages", "one", *flags).result
    run, devices = found["run"], " > ".join(stage["device"] for stage in found["map"]["stages"])
    predicted, measured = run["predicted_period_ns"], run["measured_period_ns"]
    assert run["verified"]
    ran = [baseline for baseline in run.get("baselines", []) if baseline["gain"]]
    gains = ", ".join(f"{baseline['name']} {baseline['gain']:.2f}" for baseline in ran)
    periods = map(ms, (run["isolated_period_ns"], predicted, measured))
    latency = f"{ms(run['predicted_latency_ns'])}, {ms(run['measured_latency_ns'])}"
    row(model, label, devices, *periods, f"{measured / predicted - 1:+.1%}", latency, gains)
    return found["tune"]["results"]


def repeat_on_halves(scratch: Path) -> None:
    """Each run starts from the same tuning, and has its own rehearsal."""
    header("Model", "Measured", "Median miss", "Worst miss", "Within 25%", "Widest range in a run")
    for model in CROSSINGS:
        flags = (ROOT / "models" / model / "model.toml", "--platform", ROOT / "configs/cpu-split.toml", "--store")
        tuned = scratch / f"{model}.db"
        cutset("tune", *flags, tuned, "--budget", BUDGET)
        copies = (shutil.copy(tuned, scratch / "copy.db") for _ in range(REPEATS))
        runs = [cutset("run", *flags, copy, "--stages", "one").result for copy in copies]
        assert all(run["verified"] for run in runs)
        periods = [run["measured_period_ns"] for run in runs]
        misses = [abs(run["measured_period_ns"] / run["predicted_period_ns"] - 1) for run in runs]
        widest = max(run["period_range_ns"][1] / run["period_range_ns"][0] for run in runs)
        row(
            model,
            f"{ms(min(periods))} to {ms(max(periods))}",
            f"{statistics.median(misses):.1%}",
            f"{max(misses):.1%}",
            f"{sum(miss <= 0.25 for miss in misses)} of {REPEATS}",
            f"{widest:.2f}x",
        )


def main(machine: str, scratch: Path) -> None:
    store, configs, whole = scratch / "results.db", ROOT / "configs", scratch / "cpu.toml"
    whole.write_text("devices.cpu.type = 'cpu'")
    header("Model", "Platform", "Stages", "Isolated", "Predicted", "Measured", "Miss", "Latency", "Gain over")
    gains: dict[str, dict[str, float]] = {}
    for model, crossing in CROSSINGS.items():
        if machine == "cores":
            tuned = explore(model, "8+4+4", configs / "cpu-8-4-4.toml", store, "--baselines")
            explore(model, "8+4+4, overlap", configs / "cpu-8-4-4.toml", store, "--overlap")
            tuned += explore(model, "undivided", whole, store)
        else:
            both = configs / "cpu-gpu.toml"
            tuned = explore(model, "CPU+GPU", both, store, "--baselines")
            explore(model, "CPU+GPU, overlap", both, store, "--overlap")
            explore(model, "pinned", both, store, "--pin", crossing)
            explore(model, "pinned, overlap", both, store, "--pin", crossing, "--overlap")
        for result in tuned:
            if "shared_with" not in result:
                gains.setdefault(f"{model}: {result['task']}", {})[result["device"]] = result["gain_over_baseline"]
    if machine == "gpu":
        scratch.joinpath("gpu.toml").write_text("devices.gpu.type = 'gpu'")
        for model in ("stereo", "gemm"):
            explore(model, "GPU", scratch / "gpu.toml", store)
            explore(model, "GPU, overlap", scratch / "gpu.toml", store, "--overlap")
    devices = list(next(iter(gains.values())))
    print()
    header("Tuning's gain", *devices)
    for task, by_device in gains.items():
        row(task, *(f"{by_device[device]:.2f}" for device in devices))


if __name__ == "__main__":
    if sys.argv[1:] not in (["split"], ["cores"], ["gpu"]):
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        if sys.argv[1] == "split":
            repeat_on_halves(Path(folder))
        else:
            main(sys.argv[1], Path(folder))
