"""The time and the memory to count pyATF's SGEMM at sizes with many divisors.

usage: divisors.py T1_FILE SIZE...    the file is that space at size 1024
"""

import json
import sys
import tempfile
from pathlib import Path

from common import cutset, header, row

REPEATS = 5


def resized(text: str, size: int) -> str:
    """The limits on a work-group stay 1024."""
    return text.replace("range(1, 1025)", f"range(1, {size + 1})").replace('"1024 %', f'"{size} %')


def main(original: Path, sizes: list[int], scratch: Path) -> None:
    header("Size", "Feasible", "Time", "Memory")
    for size in sizes:
        scratch.write_text(resized(json.dumps(json.loads(original.read_text())), size))
        runs = [cutset("prune", scratch, "--platform", "none") for _ in range(REPEATS)]
        run = sorted(runs, key=lambda own: own.wall)[REPEATS // 2]
        row(size, f"{int(run.result['spaces'][0]['feasible']):,}", f"{run.wall:.2f} s", f"{run.peak_mb:.0f} MB")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), [int(size) for size in sys.argv[2:]], Path(folder, "space.json"))
