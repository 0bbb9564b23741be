"""Times proofs of the best period, with one stage on each device, beside CP-SAT.

The graphs are seeded, from graphs.py. Both figures are CPU time: of cutset's whole process with all its threads,
and of CP-SAT's solve alone. Where CP-SAT runs out of time it counts with the limit, so the ratio is a lower bound.

Needs: pip install ortools
"""

import argparse
import itertools
import json
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from common import OUT_OF_TIME, Failed, header, milliseconds, row, try_cutset, try_peer
from graphs import random_graph

TASKS = (50, 200, 500)
DEVICES = (2, 4, 8)
WIDTHS = (1, 4)
REPEATS = 5
SLOW_PEER_SECONDS = 1


@dataclass
class Comparison:
    ours: float
    peer: float
    peer_proved: bool

    @property
    def ratio(self) -> float:
        return self.peer / self.ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=float, default=10, help="CPU seconds for CP-SAT on each graph")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        graphs = generate(Path(scratch))
        comparisons = tabulate(graphs, arguments.limit)
    print()
    summarise("that both ran on", comparisons)
    summarise("that both proved", [comparison for comparison in comparisons if comparison.peer_proved])
    slow = [comparison for comparison in comparisons if comparison.peer > SLOW_PEER_SECONDS]
    summarise(f"where CP-SAT needs over {SLOW_PEER_SECONDS} s", slow)
    if len(comparisons) < len(graphs):
        sys.exit(f"{len(graphs) - len(comparisons)} of {len(graphs)} graphs failed, and are in no mean.")


def generate(folder: Path) -> list[Path]:
    paths = []
    for width, tasks, devices in itertools.product(WIDTHS, TASKS, DEVICES):
        path = folder / f"n{tasks}_d{devices}_w{width}.json"
        path.write_text(json.dumps(random_graph(tasks, devices, width)))
        paths.append(path)
    return paths


def tabulate(graphs: list[Path], limit: float) -> list[Comparison]:
    header("graph", "cutset", "CP-SAT", "ratio")
    comparisons = []
    for graph in graphs:
        try:
            comparison = compare(graph, limit)
        except Failed as failure:
            row(graph.stem, failure, "", "")
            continue
        over = "" if comparison.peer_proved else "over "
        ours = milliseconds(comparison.ours)
        row(graph.stem, ours, f"{over}{comparison.peer:.2f} s", f"{over}{comparison.ratio:.0f}")
        comparisons.append(comparison)
    return comparisons


def compare(graph: Path, limit: float) -> Comparison:
    value, ours = prove(graph)
    peer = try_peer("cpsat.py", graph, limit)
    if peer.failure == OUT_OF_TIME:
        return Comparison(ours, limit, peer_proved=False)
    if peer.failure:
        raise Failed(f"CP-SAT failed: {peer.failure}")
    if peer.result["value"] != value:
        raise Failed(f"cutset proves {value}, and CP-SAT {peer.result['value']}")
    return Comparison(ours, peer.result["cpu"], peer_proved=True)


def prove(graph: Path) -> tuple[int, float]:
    """cutset's optimum, and the median of its CPU seconds."""
    seconds = []
    for _ in range(REPEATS):
        run = try_cutset("map", graph)
        if run.failure:
            raise Failed(f"cutset failed: {run.failure}")
        if run.result["status"] != "optimal":
            raise Failed(f"cutset has no proof after {run.cpu:.1f} s")
        seconds.append(run.cpu)
    return run.result["value"], statistics.median(seconds)


def summarise(which: str, comparisons: list[Comparison]) -> None:
    if not comparisons:
        return
    mean = statistics.geometric_mean(comparison.ratio for comparison in comparisons)
    unproved = sum(not comparison.peer_proved for comparison in comparisons)
    print(f"The {len(comparisons)} graphs {which}: a geometric mean of {mean:.0f}, with {unproved} unproved by CP-SAT.")


if __name__ == "__main__":
    main()
