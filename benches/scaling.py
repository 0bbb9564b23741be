"""How the mapper's time, memory and gap grow with the number of tasks and devices, on seeded random graphs."""

import argparse
import itertools
import json
import random
import tempfile
from pathlib import Path
from typing import Any

from common import cutset, header, row

MODES = {
    "one": ["--stages", "one"],
    "many": ["--stages", "many"],
    "latency": ["--objective", "latency"],
    "makespan": ["--objective", "makespan"],
}


def graph(tasks: int, devices: int, width: int) -> dict[str, Any]:
    """Each task reads up to two of the `width` tasks before it. No two devices are alike."""
    draw = random.Random(f"{tasks} {devices} {width}")
    speeds = [draw.uniform(1, 4) for _ in range(devices)]
    readers: list[list[int]] = [[] for _ in range(tasks)]
    for task in range(1, tasks):
        for source in {max(0, task - width), draw.randrange(max(0, task - width), task)}:
            readers[source].append(task)

    def times() -> list[int]:
        work = draw.uniform(200, 4000)
        return [round(work * draw.uniform(0.6, 1.6) / speed) for speed in speeds]

    def buffer(task: int) -> dict[str, Any]:
        copy = [draw.randrange(50, 500)] * devices
        return {"producer": task, "consumers": readers[task], "h2d": copy, "d2h": copy, "output": not readers[task]}

    return {
        "unit": "us",
        "devices": [{"name": f"d{device}"} for device in range(devices)],
        "tasks": [{"name": f"t{task}", "time": times()} for task in range(tasks)],
        "buffers": [buffer(task) for task in range(tasks)],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=float, default=5, help="seconds for each graph")
    limit = parser.parse_args().limit

    narrow = [("one", *size, 3) for size in itertools.product((50, 500, 5000), (4, 8, 16))]
    others = [("one", 500, 4, 20), ("one", 5000, 16, 70)] + [(mode, 5000, 16, 3) for mode in list(MODES)[1:]]
    header("mode", "tasks", "devices", "width", "wall time", "memory", "gap", "best heuristic")
    with tempfile.TemporaryDirectory() as scratch:
        for mode, tasks, devices, width in narrow + others:
            path = Path(scratch, "graph.json")
            path.write_text(json.dumps(graph(tasks, devices, width)))
            run = cutset("map", path, *MODES[mode], "--time-limit", limit)
            answer = run.result
            gap = "optimal" if answer["status"] == "optimal" else f"{answer['gap']:.1%}"
            rival = min(rival["value"] for rival in answer["comparison"] if rival["value"]) / answer["value"]
            row(mode, tasks, devices, width, f"{run.wall:.3f} s", f"{run.peak_mb:.0f} MB", gap, f"{rival:.2f}x")


if __name__ == "__main__":
    main()
