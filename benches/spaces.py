"""Counts the feasible configurations of T1 files with cutset, Kernel Tuner and pyATF, and compares CPU time.

cutset's figure is its whole process, with all that `prune` reports. A peer's is its construction of the space alone.
The peers run a file's expressions as Python, so use files that you trust.

Needs: pip install kernel_tuner pyatf
"""

import argparse
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

from common import OUT_OF_TIME, header, milliseconds, row, try_cutset, try_peer

PEERS = {"kernel_tuner": "Kernel Tuner", "pyatf": "pyATF"}
REPEATS = 9


@dataclass
class Construction:
    """What a peer did with one space. `seconds` is None if it gave no count, or a wrong one."""

    cell: str
    seconds: float | None = None
    failed: bool = False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--limit", type=float, default=10, help="CPU seconds for each peer on each file")
    arguments = parser.parse_args()

    header("space", "feasible", "cutset", *PEERS.values(), "ratio")
    succeeded = [compare(file, arguments.limit) for file in arguments.files]
    if not all(succeeded):
        sys.exit(f"A program failed on {succeeded.count(False)} of {len(succeeded)} files.")


def compare(file: Path, limit: float) -> bool:
    """Prints the file's row, and returns whether nothing failed. The ratio is to the faster peer."""
    seconds = []
    for _ in range(REPEATS):
        run = try_cutset("prune", file, "--platform", "none")
        if run.failure:
            row(file.stem, "", f"failed: {run.failure}", "", "", "")
            return False
        seconds.append(run.cpu)
    ours = statistics.median(seconds)
    feasible = int(run.result["spaces"][0]["feasible"])

    peers = [construct(peer, file, feasible, limit) for peer in PEERS]
    finished = [peer.seconds for peer in peers if peer.seconds is not None]
    failed = any(peer.failed for peer in peers)
    if finished:
        ratio = f"{min(finished) / ours:,.2f}"
    elif failed:
        ratio = ""
    else:
        ratio = f"over {limit / ours:,.0f}"
    row(file.stem, f"{feasible:,}", milliseconds(ours), *(peer.cell for peer in peers), ratio)
    return not failed


def construct(peer: str, file: Path, feasible: int, limit: float) -> Construction:
    run = try_peer("construct.py", peer, file, limit)
    if run.failure == OUT_OF_TIME:
        return Construction(f"over {limit:g} s")
    if run.failure:
        return Construction(f"failed: {run.failure}", failed=True)
    if run.result["feasible"] != feasible:
        return Construction(f"disagrees: counts {run.result['feasible']:,}", failed=True)
    return Construction(milliseconds(run.result["cpu"]), seconds=run.result["cpu"])


if __name__ == "__main__":
    main()
