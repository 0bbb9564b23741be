"""Tunes the same configurations of a matrix product with cutset and with Kernel Tuner, verified and from cold caches.

One script runs through both packages. `gpu` and `cpu` are OpenCL's devices.

Needs: the wheel, and pip install kernel_tuner pyopencl. For `cuda`: cupy and cuda-bindings in place of pyopencl.
"""

import argparse
import importlib
import json
import os
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import numpy as np

from common import Measured, cutset, header, measure, row
from gemm_kernels import Gemm

Config = dict[str, int]
# It launches once, and returns the milliseconds.
Timer = Callable[[], float]
OURS, THEIRS = "cutset.kernel_tuner", "kernel_tuner"
CUDA_BACK_ENDS = ["cupy", "nvcuda"]
# So many configurations show which of those is the fastest.
PILOT = 20


def find_device(kind: str) -> tuple[int, int]:
    import pyopencl as cl

    wanted = cl.device_type.GPU if kind == "gpu" else cl.device_type.CPU
    return next(
        (p, d)
        for p, platform in enumerate(cl.get_platforms())
        for d, device in enumerate(platform.get_devices())
        if device.type & wanted
    )


def run_the_script(package: str, lang: str, where: list[int], gemm: Gemm, configs: list[Config]) -> Config:
    """Kernel Tuner's defaults: 7 timed launches, and one more to verify."""
    kernel_tuner = importlib.import_module(package)
    arguments = gemm.arguments()
    answer = gemm.answer(arguments)
    names = list(configs[0])
    wanted = {tuple(config.values()) for config in configs}

    def is_wanted(config: Config) -> bool:
        return tuple(config[name] for name in names) in wanted

    platform, device = where
    results, _ = kernel_tuner.tune_kernel(
        gemm.entry,
        gemm.source,
        (gemm.size, gemm.size),
        arguments,
        {name: sorted({config[name] for config in configs}) for name in names},
        restrictions=is_wanted,
        block_size_names=gemm.block,
        grid_div_x=gemm.tile[0],
        grid_div_y=gemm.tile[1],
        answer=answer,
        atol=1e-4 * max(float(np.abs(own).max()) for own in answer if own is not None),
        lang=lang,
        platform=platform,
        device=device,
        quiet=True,
    )
    if len(results) != len(configs):
        raise SystemExit(f"{package} tried {len(results)} of {len(configs)} configurations")
    best = min((result for result in results if isinstance(result.get("time"), float)), key=lambda r: r["time"])
    return {name: int(best[name]) for name in names}


def opencl_timers(kind: str, gemm: Gemm, configs: list[Config]) -> list[Timer]:
    import pyopencl as cl

    platform, device = find_device(kind)
    context = cl.Context([cl.get_platforms()[platform].get_devices()[device]])
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    arguments = [
        cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=own) if isinstance(own, np.ndarray) else own
        for own in gemm.arguments()
    ]

    def timer(config: Config) -> Timer:
        program = cl.Program(context, gemm.source).build([f"-D{name}={value}" for name, value in config.items()])
        kernel = cl.Kernel(program, gemm.entry)

        def launch() -> float:
            event = kernel(queue, gemm.grid(config), gemm.threads(config), *arguments, g_times_l=True)
            event.wait()
            return float(event.profile.end - event.profile.start) / 1e6

        return launch

    return [timer(config) for config in configs]


def cuda_timers(gemm: Gemm, configs: list[Config]) -> list[Timer]:
    import cupy

    arguments = tuple(cupy.asarray(own) if isinstance(own, np.ndarray) else own for own in gemm.arguments())

    def timer(config: Config) -> Timer:
        options = tuple(f"-D{name}={value}" for name, value in config.items())
        module = cupy.RawModule(code=gemm.source, options=options, name_expressions=[gemm.entry])
        kernel = module.get_function(gemm.entry)
        grid = gemm.grid(config)
        block = gemm.threads(config)

        def launch() -> float:
            start, end = cupy.cuda.Event(), cupy.cuda.Event()
            start.record()
            kernel(grid, block, arguments)
            end.record()
            end.synchronize()
            return float(cupy.cuda.get_elapsed_time(start, end))

        return launch

    return [timer(config) for config in configs]


def time_in_turns(kind: str, gemm: Gemm, configs: list[Config]) -> list[float]:
    """Median milliseconds, by neither tuner's code."""
    timers = cuda_timers(gemm, configs) if kind == "cuda" else opencl_timers(kind, gemm, configs)
    rounds = [[timer() for timer in timers] for _ in range(101)]
    return [statistics.median(own) for own in zip(*rounds, strict=True)]


def script_run(package: str, lang: str, kind: str, gemm: Gemm, configs: list[Config], scratch: Path) -> Measured:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    order = [package, lang, (0, 0) if kind == "cuda" else find_device(kind), asdict(gemm), configs]
    (folder / "order.json").write_text(json.dumps(order))
    run = measure(["env", f"CUPY_CACHE_DIR={folder}", sys.executable, __file__, kind, "--order", folder / "order.json"])
    if run.failure:
        raise SystemExit(f"{package} failed with {lang}")
    return run


def compare(kind: str, gemm: Gemm, count: int, back_end: str | None, scratch: Path) -> None:
    os.environ.update(CUDA_CACHE_DISABLE="1", PYOPENCL_NO_CACHE="1", POCL_CACHE_DIR=str(scratch / "pocl"))
    entry = "type = 'gpu', api = 'cuda'" if kind == "cuda" else f"type = '{kind}', api = 'opencl'"
    (scratch / "platform.toml").write_text(f"devices.{kind} = {{ {entry} }}")
    model = [gemm.model, "--set", f"size={gemm.size}", "--platform", scratch / "platform.toml"]
    ours = cutset("tune", *model, "--strategy", "random", "--budget", count, "--store", scratch / "results.db")
    tuned = ours.result["results"][0]
    configs = [trial["config"] for trial in tuned["trials"]]

    lang = back_end or "OpenCL"
    if kind == "cuda" and not back_end:
        pilots = {own: script_run(THEIRS, own, kind, gemm, configs[:PILOT], scratch).wall for own in CUDA_BACK_ENDS}
        print(f"Kernel Tuner's seconds for {PILOT}:", {own: round(wall, 1) for own, wall in pilots.items()}, "\n")
        lang = min(pilots, key=pilots.__getitem__)
    runs = {"cutset tune": ours} | {own: script_run(own, lang, kind, gemm, configs, scratch) for own in (OURS, THEIRS)}

    winners = [tuned["best"]["config"], runs[OURS].result, runs[THEIRS].result]
    times = time_in_turns(kind, gemm, winners)
    header("tuner", "wall time", "ratio", "use of the cores", "winner, timed again", "winner")
    for (name, run), time, winner in zip(runs.items(), times, winners, strict=True):
        ratio = runs[THEIRS].wall / run.wall
        values = " ".join(f"{key}={value}" for key, value in winner.items())
        use = run.cpu / run.wall / len(os.sched_getaffinity(0))
        row(name, f"{run.wall:.1f} s", f"{ratio:.1f}", f"{use:.0%}", f"{time:.4f} ms", values)
    correct = sum(trial["outcome"] == "ok" for trial in tuned["trials"])
    print(f"\n{correct} of {count} correct.")
    print("The command's time went to:", {name: round(time / 1e9, 1) for name, time in ours.result["spent"].items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["gpu", "cpu", "cuda"])
    parser.add_argument("--size", type=int, default=2048)
    parser.add_argument("--count", type=int, default=400)
    parser.add_argument("--clblast", type=Path, metavar="FILE", help="clblast_tuner_xgemm, whose kernel is tuned")
    parser.add_argument("--back-end", choices=CUDA_BACK_ENDS, help="Kernel Tuner's; the default is the fastest")
    parser.add_argument("--order", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.order:
        package, lang, where, fields, configs = json.loads(arguments.order.read_text())
        print(json.dumps(run_the_script(package, lang, where, Gemm(**fields), configs)))
        return
    with tempfile.TemporaryDirectory() as scratch:
        gemm = Gemm.own(arguments.device == "cuda", arguments.size)
        if arguments.clblast:
            gemm = Gemm.of_clblast(arguments.clblast, arguments.size, Path(scratch))
        compare(arguments.device, gemm, arguments.count, arguments.back_end, Path(scratch))


if __name__ == "__main__":
    main()
