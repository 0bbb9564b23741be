"""Runs a process and measures all of it."""

import json
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
CUTSET = str(Path(os.environ.get("CUTSET", ROOT / "target/release/cutset")).resolve())


@dataclass
class Measured:
    """`result` is the last line of standard output as JSON, or None if the process failed or ran out of time."""

    result: Any
    wall: float
    cpu: float
    peak_mb: float


def measure(command: Sequence[object], limit: float = 3600) -> Measured:
    with tempfile.TemporaryFile("w+") as out:
        began = time.perf_counter()
        child = subprocess.Popen([str(word) for word in command], stdout=out)
        timer = threading.Timer(limit, child.kill)
        timer.start()
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - began
        timer.cancel()
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        result = json.loads(out.read().splitlines()[-1]) if child.returncode == 0 else None
        return Measured(result, wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def cutset(*arguments: object) -> Measured:
    measured = measure([CUTSET, *arguments, "--json"])
    if measured.result is None:
        raise SystemExit(f"cutset {arguments[0]} failed")
    return measured


def row(*cells: object) -> None:
    print("| " + " | ".join(str(cell) for cell in cells) + " |", flush=True)


def header(*cells: str) -> None:
    row(*cells)
    print("|" + "---|" * len(cells))
