"""Does the engine's work in a thread of its own, so that the caller's thread can show progress and take Ctrl-C."""

import functools
import importlib.metadata
import queue
import sys
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

from . import _native
from ._errors import CutsetWarning, MachineError

Result = TypeVar("Result")

# A signal may reach another thread, and is then handled only when this one wakes.
WAKE_SECONDS = 0.1
# Work that takes longer to notice a stop ends in the background.
SECONDS_TO_STOP = 0.7


def perform(work: Callable[[_native.Job], Result]) -> Result:
    events: queue.SimpleQueue[tuple[Any, ...]] = queue.SimpleQueue()
    job = _native.Job(command(), lambda *event: events.put(event))
    outcome: Future[Result] = Future()

    def work_and_tell() -> None:
        try:
            outcome.set_result(work(job))
        except BaseException as exception:
            outcome.set_exception(exception)
        events.put(("done",))

    thread = threading.Thread(target=work_and_tell, name="cutset")
    bars = Bars()
    try:
        thread.start()
        follow(events, bars)
    except BaseException:
        job.stop()
        thread.join(SECONDS_TO_STOP)
        raise
    finally:
        bars.close()
    return outcome.result()


def follow(events: queue.SimpleQueue[tuple[Any, ...]], bars: "Bars") -> None:
    while True:
        try:
            kind, *values = events.get(timeout=WAKE_SECONDS)
        except queue.Empty:
            continue
        match kind:
            case "progress":
                bars.update(*values)
            case "ended":
                bars.end(*values)
            case "warning":
                warn(values[0].removeprefix("warning: "))
            case "done":
                return


def warn(message: str) -> None:
    """Warns at the line of the user's program that has called the package."""
    frame = sys._getframe()
    level = 1
    while frame.f_back and Path(frame.f_code.co_filename).is_relative_to(Path(__file__).parent):
        frame = frame.f_back
        level += 1
    warnings.warn(message, CutsetWarning, stacklevel=level)


class Bars:
    """A progress bar for each activity, in a terminal or a notebook."""

    def __init__(self) -> None:
        self.are_shown = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self.by_activity: dict[str, Any] = {}

    def update(self, activity: str, done: int, total: int, best_seconds: float | None) -> None:
        if not self.are_shown:
            return
        if activity not in self.by_activity:
            # In a notebook without widgets, the import itself warns.
            from tqdm.auto import tqdm

            self.by_activity[activity] = tqdm(desc=activity, total=total, leave=False)
        bar = self.by_activity[activity]
        if best_seconds is not None:
            bar.set_postfix_str(f"best {1000 * best_seconds:.3g} ms", refresh=False)
        bar.update(done - bar.n)

    def end(self, activity: str) -> None:
        if activity in self.by_activity:
            self.by_activity.pop(activity).close()

    def close(self) -> None:
        for activity in list(self.by_activity):
            self.end(activity)


@functools.cache
def command() -> Path:
    """The `cutset` command that was installed with this package. Kernels are tuned in processes of it."""
    files = importlib.metadata.files("cutset") or []
    scripts = [Path(file.locate()) for file in files if file.name == "cutset"]
    if not scripts or not scripts[0].is_file():
        raise MachineError("the command `cutset` is missing from this package; install its wheel again, with pip")
    return scripts[0].resolve()
