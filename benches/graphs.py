"""Prints a random cost graph. The same arguments give the same graph, and every cost is invented."""

import argparse
import json
import random
from typing import Any


def random_graph(tasks: int, devices: int, width: int) -> dict[str, Any]:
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
    parser.add_argument("tasks", type=int)
    parser.add_argument("devices", type=int)
    parser.add_argument("width", type=int, help="about how many tasks can run side by side; 1 gives a chain")
    arguments = parser.parse_args()
    print(json.dumps(random_graph(arguments.tasks, arguments.devices, arguments.width)))


if __name__ == "__main__":
    main()
