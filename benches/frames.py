"""What a frame through a `Pipeline` takes from Python and from Rust. Its buffers are so small that copies do not count.

Needs: the wheel, and `cargo build --release --workspace --examples`
"""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cutset
import numpy as np
from numpy.typing import NDArray

from common import CUTSET, header, row

EMBED = Path(CUTSET).parent / "examples/embed"
FEW = 1_000
MANY = 101_000
TURNS = 5
KERNEL = "__kernel void copy(__global const float *x, __global float *y) { y[0] = x[0]; }"
MODEL = """
[kernels.copy]
source = "copy.cl"
global = [1]
args = [
  { name = "x", type = "f32", shape = [1], access = "read" },
  { name = "y", type = "f32", shape = [1], access = "write" },
]
"""


def microseconds_of_a_frame(stream: Callable[[int], None]) -> float:
    """The difference of two runs leaves out their start."""

    def seconds(frames: int) -> float:
        began = time.perf_counter()
        stream(frames)
        return time.perf_counter() - began

    return 1e6 * (seconds(MANY) - seconds(FEW)) / (MANY - FEW)


def main(folder: Path) -> None:
    model = folder / "model.toml"
    plan = folder / "plan.json"
    model.write_text(MODEL)
    (folder / "copy.cl").write_text(KERNEL)
    cutset.map(model, store=None, rehearsals=0).plan.save(plan)

    def from_rust(frames: int) -> None:
        subprocess.run([EMBED, model, plan, str(frames)], stdout=subprocess.DEVNULL, check=True)

    def from_python(frames: int) -> None:
        x: NDArray[np.float32] = np.zeros(1, np.float32)
        with cutset.Pipeline(model, plan) as pipeline:
            for _ in pipeline.stream({"copy.x": x} for _ in range(frames)):
                pass

    streams = {"Rust": from_rust, "Python": from_python}
    times: dict[str, list[float]] = {language: [] for language in streams}
    for stream in streams.values():
        stream(FEW)
    for _ in range(TURNS):
        for language, stream in streams.items():
            times[language].append(microseconds_of_a_frame(stream))
    header("From", "A frame", "Range")
    for language, own in times.items():
        row(language, f"{statistics.median(own):.1f} µs", f"{min(own):.1f} to {max(own):.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
