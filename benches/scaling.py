"""How the mapper's time, memory and gap grow with the number of tasks and devices, on seeded random graphs."""

import argparse
import itertools
import json
import tempfile
from pathlib import Path

from common import cutset, header, row
from graphs import random_graph

MODES = {
    "one": ["--stages", "one"],
    "many": ["--stages", "many"],
    "latency": ["--objective", "latency"],
    "makespan": ["--objective", "makespan"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=float, default=5, help="seconds for each graph")
    limit = parser.parse_args().limit

    narrow = [("one", *size, 3) for size in itertools.product((50, 500, 5000), (4, 8, 16))]
    wide = [("one", 50, 4, 7), ("one", 500, 2, 20), ("one", 500, 4, 20), ("one", 500, 8, 20), ("one", 5000, 16, 70)]
    other_modes = [(mode, 5000, 16, 3) for mode in MODES if mode != "one"]
    header("mode", "tasks", "devices", "width", "wall time", "CPU time", "memory", "gap", "best heuristic")
    with tempfile.TemporaryDirectory() as scratch:
        for mode, tasks, devices, width in narrow + wide + other_modes:
            path = Path(scratch, "graph.json")
            path.write_text(json.dumps(random_graph(tasks, devices, width)))
            run = cutset("map", path, *MODES[mode], "--time-limit", limit)
            answer = run.result
            gap = "optimal" if answer["status"] == "optimal" else f"{answer['gap']:.1%}"
            rival = min(rival["value"] for rival in answer["comparison"] if rival["value"]) / answer["value"]
            costs = (f"{run.wall:.2f} s", f"{run.cpu:.2f} s", f"{run.peak_mb:.0f} MB")
            row(mode, tasks, devices, width, *costs, gap, f"{rival:.2f}x")


if __name__ == "__main__":
    main()
