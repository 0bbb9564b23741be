"""The stereo matcher by hand: the kernels of models/stereo as one CUDA graph for each stream, with its copies."""

import math
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cupy
import numpy as np
from numpy.typing import NDArray

FOLDER = Path(__file__).resolve().parents[1] / "models/stereo"
WIDTH, HEIGHT, DISPARITIES = 384, 288, 24
MACROS = {"WIDTH": WIDTH, "HEIGHT": HEIGHT, "DISPARITIES": DISPARITIES, "LONGEST_ARM": 17, "SIMILAR": 20}
CARDS = [
    (0, 0, 200, 100, 0.1),
    (8, 10, 45, 55, 0.31),
    (55, 6, 92, 40, 0.44),
    (30, 45, 70, 92, 0.57),
    (72, 50, 94, 88, 0.74),
    (14, 62, 38, 84, 0.96),
]
Configs = Mapping[str, Mapping[str, int]]


def scene(frame: int) -> list[NDArray[np.uint8]]:
    """The model's two views. The kernels' times depend on what they show."""
    y, x, lane = np.indices((HEIGHT, WIDTH, 4))
    views = []
    for is_right in (0, 1):
        depth = np.zeros_like(x)
        for left, top, right, bottom, share in CARDS:
            own = round(share * (DISPARITIES - 1))
            column = x + is_right * own
            is_across = (left * WIDTH // 100 <= column) & (column < right * WIDTH // 100 + frame % 8)
            is_down = (top * HEIGHT // 100 <= y) & (y < bottom * HEIGHT // 100)
            depth = np.maximum(depth, own * (is_across & is_down))
        column = x + is_right * depth
        patch = (column // 19 * 7919 + y // 15 * 104729 + depth * 1299709 + frame * 15485863) % 65521
        grain = ((column * 7919) ^ (y * 104729)) % 251 % 16
        views.append((patch * (patch + 57 * lane) % 65521 % 240 + grain).astype(np.uint8))
    return views


class Kernels:
    """Launches a task's kernels with the task's configuration."""

    def __init__(self, configs: Configs) -> None:
        self.configs = configs
        self.functions: dict[tuple[Any, ...], Any] = {}

    def launch(self, task: str, file: str, entry: str, *arguments: Any) -> None:
        config = self.configs[task]
        macros = MACROS | dict(config) | {"IS_DOWN": int(task == "vote_down")}
        options = (f"-I{FOLDER}", *(f"-D{name}={value}" for name, value in macros.items()))
        if (entry, options) not in self.functions:
            module = cupy.RawModule(code=(FOLDER / file).read_text(), options=options, name_expressions=[entry])
            self.functions[entry, options] = module.get_function(entry)
        block = (config["WG_X"], config["WG_Y"])
        grid = (math.ceil(WIDTH / config["BLOCK_X"] / block[0]), math.ceil(HEIGHT / config["BLOCK_Y"] / block[1]))
        self.functions[entry, options](grid, block, arguments)


def pinned(like: NDArray[Any]) -> NDArray[Any]:
    array = np.frombuffer(cupy.cuda.alloc_pinned_memory(like.nbytes), like.dtype, like.size).reshape(like.shape)
    array[...] = like
    return array


class Stream:
    """It always works on the frame of its number."""

    def __init__(self, number: int, kernels: Kernels) -> None:
        self.kernels = kernels
        self.views = [pinned(view) for view in scene(number)]
        self.outputs = [pinned(np.zeros((HEIGHT, WIDTH), np.uint8)) for _ in range(2)]
        self.buffers: dict[str, Any] = {}
        self.stream = cupy.cuda.Stream(non_blocking=True)
        with self.stream:
            # A first frame builds and allocates, which a capture forbids.
            self.enqueue_a_frame()
            self.stream.synchronize()
            self.stream.begin_capture()
            self.enqueue_a_frame()
            self.graph = self.stream.end_capture()

    def buffer(self, name: str) -> Any:
        """Each has room for the widest pixel."""
        if name not in self.buffers:
            self.buffers[name] = cupy.zeros((HEIGHT, WIDTH), np.uint32)
        return self.buffers[name]

    def launch(self, task: str, file: str, entry: str, buffers: str, *scalars: int) -> None:
        self.kernels.launch(task, file, entry, *map(self.buffer, buffers.split()), *map(np.int32, scalars))

    def copy(self, target: int, source: int, size: int) -> None:
        """CuPy's own copies refuse to be captured."""
        cupy.cuda.runtime.memcpyAsync(target, source, size, cupy.cuda.runtime.memcpyDefault, self.stream.ptr)

    def enqueue_a_frame(self) -> None:
        for side, view in zip(("left", "right"), self.views, strict=True):
            self.copy(self.buffer(side).data.ptr, view.ctypes.data, view.nbytes)
            self.launch(f"convert_{side}", "features.cu", "convert", f"{side} grey")
            self.launch(f"census_{side}", "features.cu", "census", f"grey {side}_signature")
            self.launch(f"arms_{side}", "arms.cu", "arms", f"{side} {side}_crosses")
        self.buffer("least").data.memset_async(0xFF, 2 * WIDTH * HEIGHT, self.stream)
        self.buffer("winner").data.memset_async(0, WIDTH * HEIGHT, self.stream)
        for disparity in range(DISPARITIES):
            for entry, buffers in {
                "cost": "left right left_signature right_signature costs",
                "sum_across": "costs left_crosses right_crosses rows",
                "sum_down": "rows left_crosses right_crosses means",
                "winner_takes_all": "means least winner",
            }.items():
                self.launch(f"hypothesis[{disparity}]", "hypothesis.cu", entry, buffers, disparity)
        self.launch("vote_across", "vote.cu", "vote", "winner left_crosses voted")
        self.launch("vote_down", "vote.cu", "vote", "voted left_crosses disparity")
        self.launch("paint", "paint.cu", "paint", "disparity picture")
        for name, output in zip(("disparity", "picture"), self.outputs, strict=True):
            self.copy(output.ctypes.data, self.buffer(name).data.ptr, output.nbytes)


def period(streams: list[Stream], frames: int) -> float:
    """In nanoseconds. No frame waits for the host."""
    began = time.perf_counter_ns()
    for frame in range(frames):
        own = streams[frame % len(streams)]
        own.graph.launch(own.stream)
    for own in streams:
        own.stream.synchronize()
    return (time.perf_counter_ns() - began) / frames
