"""Tunes the same configurations of models/gemm with cutset and with Kernel Tuner, verified and from cold caches.

One script runs through both packages.

Needs: the wheel, and pip install kernel_tuner pyopencl
"""

import argparse
import importlib
import json
import os
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl

from common import ROOT, cutset, header, measure, row

SOURCE = (ROOT / "models/gemm/gemm.cl").read_text()
Config = dict[str, int]
PACKAGES = ["cutset.kernel_tuner", "kernel_tuner"]


def find_device(kind: str) -> tuple[int, int]:
    wanted = cl.device_type.GPU if kind == "gpu" else cl.device_type.CPU
    return next(
        (p, d)
        for p, platform in enumerate(cl.get_platforms())
        for d, device in enumerate(platform.get_devices())
        if device.type & wanted
    )


def matrices(size: int) -> list[Any]:
    random = np.random.default_rng(0)
    return [random.uniform(-1, 1, (size, size)).astype(np.float32) for _ in range(2)]


def run_the_script(package: str, kind: str, size: int, configs: list[Config]) -> Config:
    """Kernel Tuner's defaults: 7 timed launches, and one more to verify."""
    kernel_tuner = importlib.import_module(package)
    a, b = matrices(size)
    expected = a.T @ b
    names = list(configs[0])
    wanted = {tuple(config.values()) for config in configs}

    def is_wanted(config: Config) -> bool:
        return tuple(config[name] for name in names) in wanted

    platform, device = find_device(kind)
    if package != "kernel_tuner":
        platform = sum(bool(earlier.get_devices()) for earlier in cl.get_platforms()[:platform])
    results, _ = kernel_tuner.tune_kernel(
        "gemm",
        SOURCE,
        (size, size),
        [np.int32(size)] * 3 + [a, b, np.zeros_like(a)],
        {name: sorted({config[name] for config in configs}) for name in names},
        restrictions=is_wanted,
        block_size_names=["WG_N", "WG_M"],
        grid_div_x=["WG_N", "REG_N"],
        grid_div_y=["WG_M", "REG_M"],
        answer=[None] * 5 + [expected],
        atol=1e-4 * float(np.abs(expected).max()),
        lang="OpenCL",
        platform=platform,
        device=device,
        quiet=True,
    )
    if len(results) != len(configs):
        raise SystemExit(f"{package} tried {len(results)} of {len(configs)} configurations")
    best = min((result for result in results if isinstance(result.get("time"), float)), key=lambda r: r["time"])
    return {name: int(best[name]) for name in names}


def time_in_turns(kind: str, size: int, configs: list[Config]) -> list[float]:
    """Median milliseconds, by neither tuner's code."""
    platform, device = find_device(kind)
    context = cl.Context([cl.get_platforms()[platform].get_devices()[device]])
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    a, b = matrices(size)
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=matrix) for matrix in (a, b, a)]
    options = [[f"-D{name}={value}" for name, value in config.items()] for config in configs]
    kernels = [cl.Program(context, SOURCE).build(each).gemm for each in options]
    samples: list[list[float]] = [[] for _ in configs]
    for _ in range(101):
        for kernel, config, own in zip(kernels, configs, samples, strict=True):
            items = (size // config["REG_N"], size // config["REG_M"])
            event = kernel(queue, items, (config["WG_N"], config["WG_M"]), *[np.int32(size)] * 3, *buffers)
            event.wait()
            own.append((event.profile.end - event.profile.start) / 1e6)
    return [statistics.median(own) for own in samples]


def compare(kind: str, size: int, count: int, scratch: Path) -> None:
    os.environ.update(CUDA_CACHE_DISABLE="1", PYOPENCL_NO_CACHE="1", POCL_CACHE_DIR=str(scratch / "pocl"))
    (scratch / "platform.toml").write_text(f'devices.{kind}.type = "{kind}"')
    model = [ROOT / "models/gemm/model.toml", "--set", f"size={size}", "--platform", scratch / "platform.toml"]
    ours = cutset("tune", *model, "--strategy", "random", "--budget", count, "--store", scratch / "results.db")
    tuned = ours.result["results"][0]
    configs = scratch / "configs.json"
    configs.write_text(json.dumps([trial["config"] for trial in tuned["trials"]]))
    script = [sys.executable, __file__, kind, "--size", size, "--configs", configs]
    runs = {"cutset tune": ours} | {package: measure([*script, "--package", package]) for package in PACKAGES}
    if failed := [name for name, run in runs.items() if run.failure]:
        raise SystemExit(f"{failed[0]} failed")

    winners = [tuned["best"]["config"], *(runs[package].result for package in PACKAGES)]
    times = time_in_turns(kind, size, winners)
    header("tuner", "wall time", "ratio", "winner, timed again", "winner")
    for (name, run), time, winner in zip(runs.items(), times, winners, strict=True):
        ratio = runs["kernel_tuner"].wall / run.wall
        values = " ".join(f"{key}={value}" for key, value in winner.items())
        row(name, f"{run.wall:.1f} s", f"{ratio:.1f}", f"{time:.4f} ms", values)
    correct = sum(trial["outcome"] == "ok" for trial in tuned["trials"])
    print(f"\n{correct} of {count} correct.")
    print("The command's time went to:", {name: round(time / 1e9, 1) for name, time in ours.result["spent"].items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["gpu", "cpu"])
    parser.add_argument("--size", type=int, default=2048)
    parser.add_argument("--count", type=int, default=400)
    parser.add_argument("--package", help=argparse.SUPPRESS)
    parser.add_argument("--configs", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.package:
        configs = json.loads(arguments.configs.read_text())
        print(json.dumps(run_the_script(arguments.package, arguments.device, arguments.size, configs)))
        return
    with tempfile.TemporaryDirectory() as scratch:
        compare(arguments.device, arguments.size, arguments.count, Path(scratch))


if __name__ == "__main__":
    main()
