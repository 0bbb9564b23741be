"""Counts T1 search spaces with cutset, Kernel Tuner and pyATF, and compares CPU time.

cutset's figure is its whole process, with all that `prune` reports. PEER is a script that is run as
`PEER {kernel_tuner|pyatf} FILE` and prints {"feasible": count, "cpu_s": seconds to construct the space}.
"""

import argparse
import resource
import statistics
import sys
from pathlib import Path

from common import CUTSET, header, measure, row

SLOW_PEER_SECONDS = 0.5
PEER_MEMORY_BYTES = 8 << 30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--limit", type=float, default=60, help="seconds for each peer on each file")
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_DATA, (PEER_MEMORY_BYTES, PEER_MEMORY_BYTES))

    header("space", "feasible", "cutset", "faster peer", "its construction", "its whole process", "ratio")
    for file in arguments.files:
        runs = [measure([CUTSET, "prune", file, "--platform", "none", "--json"]) for _ in range(9)]
        if runs[0].result is None:
            continue
        feasible, ours = int(runs[0].result["spaces"][0]["feasible"]), statistics.median(run.cpu for run in runs)
        limit, fastest = arguments.limit, None
        for name in ("kernel_tuner", "pyatf"):
            peer = measure([sys.executable, arguments.peer, name, file], limit)
            if peer.result is not None and (fastest is None or peer.cpu < fastest[1].cpu):
                if peer.result["feasible"] != feasible:
                    raise SystemExit(f"{file}: {name} counts {peer.result['feasible']}, and cutset {feasible}")
                limit, fastest = min(limit, peer.wall), (name, peer)
        start = [file.stem, f"{feasible:,}", f"{1000 * ours:.1f} ms"]
        if fastest is None:
            row(*start, "neither finishes", "", f"over {limit:.0f} s or 8 GiB", "")
        elif fastest[1].cpu > SLOW_PEER_SECONDS:
            name, peer = fastest
            row(*start, name, f"{peer.result['cpu_s']:.2f} s", f"{peer.cpu:.2f} s", f"{peer.cpu / ours:.0f}")


if __name__ == "__main__":
    main()
