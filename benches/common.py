"""Runs a process and measures all of it."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
CUTSET = str(Path(os.environ.get("CUTSET", ROOT / "target/release/cutset")).resolve())
OUT_OF_TIME = "out of time"


class Failed(Exception):
    """One case of a benchmark has no figure. The message gives the cause."""


@dataclass
class Measured:
    """`result` is the last line of standard output as JSON. After a failure it is None, and `failure` says why."""

    result: Any
    failure: str | None
    wall: float
    cpu: float
    peak_mb: float


def cutset(*arguments: object) -> Measured:
    """Runs cutset, and ends the benchmark if it fails."""
    measured = try_cutset(*arguments)
    if measured.failure:
        raise SystemExit(f"cutset {arguments[0]} failed: {measured.failure}")
    return measured


def try_cutset(*arguments: object) -> Measured:
    return measure([CUTSET, *arguments, "--json"])


def try_peer(driver: str, *arguments: object) -> Measured:
    # Idle threads of NumPy's BLAS spin, which would count as the peer's CPU time.
    one_thread = ["env", "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1"]
    return measure([*one_thread, sys.executable, ROOT / "benches/peers" / driver, *arguments])


def measure(command: Sequence[object]) -> Measured:
    with tempfile.TemporaryFile("w+") as out:
        began = time.perf_counter()
        child = subprocess.Popen([str(word) for word in command], stdout=out)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - began
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        last_line = out.read().rstrip().rpartition("\n")[2]
    failure = cause_of_failure(child.returncode, last_line)
    result = None if failure else json.loads(last_line)
    return Measured(result, failure, wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def cause_of_failure(status: int, last_line: str) -> str | None:
    if status == 0:
        return None
    # The peers' drivers limit their CPU time with this signal.
    if status == -signal.SIGPROF:
        return OUT_OF_TIME
    if status < 0:
        return f"ended by {signal.Signals(-status).name}"
    if last_line.startswith('{"error"'):
        message: str = json.loads(last_line)["error"]
        return message.splitlines()[0]
    return f"exit status {status}"


def row(*cells: object) -> None:
    print("| " + " | ".join(str(cell) for cell in cells) + " |", flush=True)


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.1f} ms"


def header(*cells: str) -> None:
    row(*cells)
    print("|" + "---|" * len(cells))
