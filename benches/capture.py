"""Captures programs that know nothing of cutset, and times them with and without `launch`.

usage: capture.py cpu     Debian's ffmpeg, python3-opencv and libclblast-dev, and programs/heat.c
       capture.py gpu     programs/heat.c
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import CUTSET, ROOT, cutset, header, row

BUDGET = 16
REPEATS = 5
PROGRAMS = ROOT / "benches/programs"
FILTERS = "format=yuv420p,hwupload,avgblur_opencl=3,unsharp_opencl,sobel_opencl,hwdownload,format=yuv420p"
FFMPEG = (
    "ffmpeg -v error -nostdin -init_hw_device opencl=ocl:0.0 -filter_hw_device ocl -f lavfi "
    f"-i testsrc2=s=320x240:r=25:d=4 -vf {FILTERS} -f md5 -"
)

Run = subprocess.CompletedProcess[str]


def timed(command: list[str]) -> tuple[float, Run]:
    began = time.perf_counter()
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    return time.perf_counter() - began, ran


def in_turns(program: list[str], plan: Path) -> tuple[list[tuple[float, Run]], list[tuple[float, Run]]]:
    """Runs without and with `launch`. The first pair only fills the driver's cache."""
    launch = [CUTSET, "launch", "--plan", str(plan), "--", *program]
    pairs = [(timed(program), timed(launch)) for _ in range(1 + REPEATS)][1:]
    assert all(plain[1].stdout == tuned[1].stdout for plain, tuned in pairs)
    return [plain for plain, _ in pairs], [tuned for _, tuned in pairs]


def seconds(runs: list[tuple[float, Run]]) -> str:
    times = [wall for wall, _ in runs]
    return f"{statistics.median(times):.2f} s ({min(times):.2f} to {max(times):.2f})"


def capture_and_tune(program: list[str], folder: Path, device: str) -> list[object]:
    """Writes `plan.json` in the folder, and returns the first cells of the program's row."""
    # The shell notes when the program ends, which is when cutset starts to write the model.
    ended = folder.with_suffix(".ended")
    shell = ["sh", "-c", '"$@" && touch "$0"', str(ended), *program]
    # The first capture fills the driver's cache, since the layer adds an option to every build.
    timed([CUTSET, "capture", "--into", str(folder.with_suffix(".cold")), "--", *program])
    began = time.time()
    whole, ran = timed([CUTSET, "capture", "--json", "--into", str(folder), "--", *shell])
    recording = ended.stat().st_mtime - began
    summary = json.loads(ran.stdout)

    platform = folder / "platform.toml"
    platform.write_text(f"devices.{device}.type = '{device}'")
    files = ("--platform", platform, "--store", folder / "results.db", "--plan", folder / "plan.json")
    cutset("export", summary["model"], *files, "--budget", BUDGET, "--rehearsals", 0)
    kernels = f"{summary['kernels_captured']} of {summary['kernels_launched']}"
    return [summary["launches"], kernels, summary["tasks"], f"{recording:.2f} s", f"{whole - recording:.1f} s"]


def compare(name: str, program: list[str], folder: Path, device: str) -> None:
    cells = capture_and_tune(program, folder, device)
    plain, tuned = in_turns(program, folder / "plan.json")
    changed = tuned[0][1].stderr.splitlines()[-1].split()[2]
    row(name, *cells, changed, seconds(plain), seconds(tuned))


def time_a_call(heat: list[str], folder: Path, device: str) -> None:
    """The plan's size is set to the program's own, so that only the layer differs."""
    capture_and_tune(heat, folder, device)
    plan = json.loads((folder / "plan.json").read_text())
    if "resizings" not in plan:
        raise SystemExit("tuning kept the program's own size, so no launch would be changed")
    for resizing in plan["resizings"]:
        resizing["tuned_local"] = resizing["local"]
    (folder / "plan.json").write_text(json.dumps(plan))
    both = in_turns(heat, folder / "plan.json")
    plain, tuned = (statistics.median(float(ran.stderr.split()[1]) for _, ran in runs) for runs in both)
    print(f"\nQueueing a launch takes {plain * 1e6:.2f} µs, and {tuned * 1e6:.2f} µs if `launch` changes it.")


def main(device: str, scratch: Path) -> None:
    heat = str(scratch / "heat")
    subprocess.run(["cc", "-O2", PROGRAMS / "heat.c", "-o", heat, "-l:libOpenCL.so.1"], check=True)
    header("Program", "Launches", "Kernels", "Tasks", "Recording", "Writing", "Changed", "Alone", "With `launch`")
    if device == "gpu":
        compare("heat.c", [heat, "gpu", "2048", "40000"], scratch / "large", device)
        return
    os.environ["OPENCV_OPENCL_DEVICE"] = ":CPU:0"
    power = str(scratch / "power")
    subprocess.run(["cc", "-O2", "-w", PROGRAMS / "power.c", "-o", power, "-lclblast", "-lOpenCL"], check=True)
    compare("FFmpeg", FFMPEG.split(), scratch / "ffmpeg", device)
    compare("OpenCV", ["/usr/bin/python3", str(PROGRAMS / "edges.py")], scratch / "opencv", device)
    compare("CLBlast", [power], scratch / "clblast", device)
    compare("heat.c", [heat, "cpu", "1024", "1000"], scratch / "large", device)
    time_a_call([heat, "cpu", "256", "5000"], scratch / "small", device)


if __name__ == "__main__":
    if sys.argv[1:] not in (["cpu"], ["gpu"]):
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], Path(temporary))
