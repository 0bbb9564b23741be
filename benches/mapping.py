"""Times proofs of the best period, with one stage on each device, beside CP-SAT.

PEER is a script that is run as `PEER GRAPH one SECONDS` and prints {"value": v, "bound": b, "seconds": solve time}.
A graph that it does not prove counts with the time limit, which can only understate the ratio.
"""

import argparse
import statistics
import sys
from pathlib import Path

from common import cutset, header, measure, row

SLOW_PEER_SECONDS = 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", type=Path)
    parser.add_argument("graphs", type=Path, nargs="+")
    parser.add_argument("--limit", type=float, default=15, help="seconds for the peer on each graph")
    arguments = parser.parse_args()

    header("graph", "CP-SAT's solve", "cutset's solve", "cutset's whole process")
    solves, processes = [], []
    for graph in arguments.graphs:
        peer = measure([sys.executable, arguments.peer, graph, "one", arguments.limit]).result
        runs = [cutset("map", graph) for _ in range(5)]
        answer = runs[0].result
        if answer["status"] != "optimal" or not peer["bound"] <= answer["value"] <= (peer["value"] or answer["value"]):
            raise SystemExit(f"{graph}: no proof, or the two disagree")
        if peer["seconds"] > SLOW_PEER_SECONDS:
            solve = statistics.median(run.result["solve_seconds"] for run in runs)
            process = statistics.median(run.cpu for run in runs)
            solves.append(peer["seconds"] / solve)
            processes.append(peer["seconds"] / process)
            unproved = "" if peer["bound"] == peer["value"] else ", unproved"
            row(graph.stem, f"{peer['seconds']:.1f} s{unproved}", f"{1000 * solve:.1f} ms", f"{1000 * process:.1f} ms")
    print(f"\nGeometric mean over {len(solves)} graphs: {statistics.geometric_mean(solves):.0f} times as fast;")
    print(f"{statistics.geometric_mean(processes):.0f} times with all of cutset's CPU time against the peer's solve.")


if __name__ == "__main__":
    main()
