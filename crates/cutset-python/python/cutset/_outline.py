"""A model's buffers and tasks, and Python functions in the place of a task."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from . import _native
from ._errors import InputError
from ._layout import Bytes, Layout

Function = Callable[..., Any]


@dataclass(frozen=True)
class Use:
    """One of a task's buffers. An update in place both reads and writes."""

    argument: str
    reads: str | None
    writes: str | None


@dataclass(frozen=True)
class Task:
    name: str
    kernel: str | None
    uses: list[Use]


class Outline:
    def __init__(self, source: _native.Source, constants: Iterable[tuple[str, str]]) -> None:
        outline = json.loads(source.outline(list(constants)))
        self.name: str = outline["name"]
        self.layouts = {buffer["name"]: Layout.of(buffer) for buffer in outline["buffers"]}
        self.tasks = [
            Task(task["name"], task["kernel"], [Use(**use) for use in task["ports"]]) for task in outline["tasks"]
        ]

    def layout(self, buffer: str) -> Layout:
        """`cost` stands for the first `cost[...]`."""
        return self.layouts[instances("buffer", buffer, self.layouts)[0]]

    def tasks_named(self, name: str) -> list[Task]:
        names = instances("task", name, [task.name for task in self.tasks])
        return [task for task in self.tasks if task.name in names]

    def tasks_of(self, kernel: str) -> list[Task]:
        return [task for task in self.tasks if task.kernel == kernel]


class TaskFunction:
    """A function from a task's inputs to its outputs, on bytes. It keeps its exception for the caller's thread."""

    def __init__(self, function: Function, task: Task, outline: Outline) -> None:
        self.function = function
        self.task = task
        self.inputs = [outline.layouts[use.reads] for use in task.uses if use.reads]
        self.outputs = [outline.layouts[use.writes] for use in task.uses if use.writes]
        self.exception: BaseException | None = None

    def __call__(self, inputs: list[bytes]) -> list[Bytes]:
        try:
            result = self.function(*(layout.array(own) for layout, own in zip(self.inputs, inputs, strict=True)))
            return [layout.frame(array) for layout, array in zip(self.outputs, self.listed(result), strict=True)]
        except BaseException as exception:
            self.exception = exception
            raise

    def listed(self, result: Any) -> tuple[Any, ...]:
        results = () if result is None else result if isinstance(result, tuple) else (result,)
        if len(results) != len(self.outputs):
            names = ", ".join(f"`{layout.port.name}`" for layout in self.outputs) or "nothing"
            raise InputError(f"the function of `{self.task.name}` must return {names}, and gave {len(results)} arrays")
        return results


def raise_first_exception(functions: Iterable[TaskFunction]) -> None:
    for function in functions:
        if function.exception:
            raise function.exception


def instances(kind: str, name: str, among: Iterable[str]) -> list[str]:
    found = [own for own in among if own == name or own.startswith(f"{name}[")]
    if not found:
        raise InputError(f"the model has no {kind} `{name}`; it has: {', '.join(among)}")
    return found
