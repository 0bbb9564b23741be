"""What the peers' drivers share. Each ends as `cutset --json` does: with one line of JSON, which may hold an error."""

import json
import resource
import signal
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


def report(work: Callable[[], dict[str, Any]]) -> None:
    try:
        print(json.dumps(work()))
    except Exception as error:
        print(json.dumps({"error": f"{type(error).__name__}: {error}"}))
        raise


def timed(work: Callable[[], T], limit: float) -> tuple[T, float]:
    """The result and its CPU seconds. SIGPROF ends the process after `limit` of them, however busy the machine is."""
    began = cpu_seconds()
    signal.setitimer(signal.ITIMER_PROF, limit)
    result = work()
    signal.setitimer(signal.ITIMER_PROF, 0)
    return result, cpu_seconds() - began


def cpu_seconds() -> float:
    """While a timer of CPU time is set, Linux advances `time.process_time` only in ticks of some milliseconds."""
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_utime + usage.ru_stime
