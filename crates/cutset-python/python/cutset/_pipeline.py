"""Runs a plan in this process, on frames of arrays."""

import weakref
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._errors import InputError, NoAnswerError
from ._layout import Bytes, Port, as_bytes
from ._model import AnyPath, Model, as_model
from ._outline import Function, TaskFunction, raise_first_exception
from ._plan import Plan

__all__ = ["Pipeline", "Port"]

Outputs = dict[str, NDArray[Any]]


class Pipeline:
    """A running plan. Frames come out in the order in which they went in, and are not verified.

    `tasks` has functions for some of the tasks, which the plan must have on a CPU. Each gets the arrays that its task
    reads, and returns those that it writes. It is called once for each frame, in order, in another thread.

    The kernels run in this process, so one that writes out of bounds on a CPU can crash it. `cutset.run` shows that
    beforehand, in a process of its own.
    """

    inputs: list[Port]
    """What each frame needs."""
    outputs: list[Port]
    """What each frame gives."""

    def __init__(
        self, model: Model | AnyPath, plan: Plan | AnyPath, tasks: Mapping[str, Function] | None = None
    ) -> None:
        model = as_model(model)
        plan = plan if isinstance(plan, Plan) else Plan.load(plan)
        attached = model._attach(_native.constants_of_a_plan(plan.path, plan.text))
        outline = attached.outline
        self._functions = [
            TaskFunction(function, task, outline)
            for name, function in (tasks or {}).items()
            for task in outline.tasks_named(name)
        ]
        supplied = [as_supplied(function) for function in self._functions]
        self._running = _native.Pipeline(attached.source, plan.path, plan.text, supplied)
        # Its threads must end while Python can still run their tasks.
        self._close = weakref.finalize(self, self._running.close)
        self._input_layouts = [outline.layouts[name] for name in self._running.inputs]
        self._input_names = set(self._running.inputs)
        self._is_full = False
        self._stream = object()
        self.inputs = [layout.port for layout in self._input_layouts]
        self.outputs = [outline.layouts[name].port for name in self._running.outputs]

    def stream(self, frames: Iterable[Mapping[str, ArrayLike]]) -> Iterator[Outputs]:
        """Yields each frame's outputs, and keeps the pipeline full.

        A bad frame raises after the outputs of those before it. A new stream ends an earlier one, and drops its frames.
        """
        self._stream = this_stream = object()
        while self.take() is not None:
            pass
        for outputs in self._outputs_of(iter(frames)):
            yield outputs
            if self._stream is not this_stream:
                raise InputError("a later stream has taken the pipeline over; give each its own pipeline")

    def _outputs_of(self, frames: Iterator[Mapping[str, ArrayLike]]) -> Iterator[Outputs]:
        while True:
            try:
                inputs = self._bytes_of(next(frames))
            except StopIteration:
                break
            except Exception:
                yield from iter(self.take, None)
                raise
            outputs = self.take() if self._is_full else None
            self._push(inputs)
            if outputs is not None:
                yield outputs
        yield from iter(self.take, None)

    @property
    def is_full(self) -> bool:
        """Whether a frame must be taken before another is pushed."""
        return self._is_full

    def push(self, frame: Mapping[str, ArrayLike]) -> None:
        """Copies a frame in: an array for each input, by its name."""
        self._push(self._bytes_of(frame))

    def _bytes_of(self, frame: Mapping[str, ArrayLike]) -> list[Bytes]:
        if not isinstance(frame, Mapping) or frame.keys() != self._input_names:
            given = list(frame) if isinstance(frame, Mapping) else f"a {type(frame).__name__}"
            raise InputError(f"a frame is a dict of the inputs {sorted(self._input_names)}, not {given}")
        return [layout.frame(frame[layout.port.name]) for layout in self._input_layouts]

    def _push(self, inputs: list[Bytes]) -> None:
        try:
            self._is_full = self._running.push(inputs)
        except NoAnswerError:
            raise_first_exception(self._functions)
            raise

    def take(self) -> Outputs | None:
        """Waits for the oldest frame, and returns its outputs as new arrays. Returns None at once if there is none."""
        outputs = {port.name: np.empty(port.shape, port.dtype) for port in self.outputs}
        self._is_full = False
        try:
            has_a_frame = self._running.take([as_bytes(array) for array in outputs.values()])
        except NoAnswerError:
            raise_first_exception(self._functions)
            raise
        return outputs if has_a_frame else None

    def close(self) -> None:
        """Ends its threads and frees its memory, with any frames that it still has."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def as_supplied(function: TaskFunction) -> tuple[str, list[bool], Function]:
    """The runtime passes what a task updates after what it only reads, and the function takes the model's order."""
    uses = function.task.uses
    read = [use for use in uses if use.reads]
    passed = sorted(read, key=lambda use: use.writes is not None)
    order = [passed.index(use) for use in read]

    def in_order(inputs: list[bytes]) -> list[Bytes]:
        return function([inputs[position] for position in order])

    return function.task.name, [use.reads is not None for use in uses if use.writes], in_order
