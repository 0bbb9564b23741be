"""A model, with the arrays and functions that it takes from Python."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from numpy.typing import ArrayLike

from . import _native
from ._document import CONTENTS, EXPECTED, Arrays, Document
from ._errors import InputError
from ._outline import Function, Outline, TaskFunction

AnyPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Attached:
    """A model at some constants, with its arrays in the layouts that it has there."""

    source: _native.Source
    outline: Outline
    references: list[TaskFunction]


class Model:
    """Kernels, their tasks and their data. Make one with `load` or `from_dict`, which raise for any mistake in it.

    Both take these keywords:

    - `sources`: the text of kernels and headers, by the name that the model or an `#include` gives them.
    - `inputs` and `expected`: by buffer, an array or a list with one for each frame.
    - `references`: by task, a function that gets the arrays which the task reads, and returns those that it must
      write. Tuning compares every configuration with that.
    """

    def __init__(
        self,
        path: Path,
        document: Document,
        sources: Mapping[str, str] | None,
        inputs: Mapping[str, ArrayLike] | None,
        expected: Mapping[str, ArrayLike] | None,
        references: Mapping[str, Function] | None,
    ) -> None:
        self._path = path.absolute()
        self._text = document.text
        self._sources = dict(sources or {})
        self._arrays = [*document.arrays, *of_buffers(CONTENTS, inputs), *of_buffers(EXPECTED, expected)]
        self._references_by_kernel = document.references
        self._references_by_task = dict(references or {})

        # An array's shape is checked only by a step, whose constants may change it.
        outline = Outline(self._source(), [])
        for arrays in self._arrays:
            outline.layout(buffers_of(arrays, outline)[0])
        for task in self._references_by_task:
            outline.tasks_named(task)
        self._name = outline.name

    @classmethod
    def load(
        cls,
        path: AnyPath,
        *,
        sources: Mapping[str, str] | None = None,
        inputs: Mapping[str, ArrayLike] | None = None,
        expected: Mapping[str, ArrayLike] | None = None,
        references: Mapping[str, Function] | None = None,
    ) -> Self:
        """Reads a TOML model, a T1 file or a cost graph. Each step reads the file afresh."""
        return cls(Path(path), Document(), sources, inputs, expected, references)

    @classmethod
    def from_dict(
        cls,
        model: Mapping[str, Any],
        *,
        sources: Mapping[str, str] | None = None,
        inputs: Mapping[str, ArrayLike] | None = None,
        expected: Mapping[str, ArrayLike] | None = None,
        references: Mapping[str, Function] | None = None,
    ) -> Self:
        """Takes the tables of a TOML model. Its paths are relative to the working directory.

        `file` and `expected` of an argument or a buffer may be arrays, and a kernel's `reference` may be a function.
        """
        document = Document()
        document.read(model)
        return cls(Path("<dict>"), document, sources, inputs, expected, references)

    def __repr__(self) -> str:
        return f"<cutset.Model {self._name}>"

    def _source(self) -> _native.Source:
        source = _native.Source(self._path, self._text)
        for name, text in self._sources.items():
            source = source.with_source(name, text)
        return source

    def _attach(self, constants: Iterable[tuple[str, str]], further: Sequence[Arrays] = ()) -> Attached:
        source = self._source()
        outline = Outline(source, constants)
        for arrays in [*self._arrays, *further]:
            for buffer in buffers_of(arrays, outline):
                attach = source.with_contents if arrays.key == CONTENTS else source.with_expected
                source = attach(buffer, outline.layout(buffer).frames(arrays.frames))

        references = []
        for kernel, function in self._references_by_kernel.items():
            references += [TaskFunction(function, task, outline) for task in outline.tasks_of(kernel)]
        for name, function in self._references_by_task.items():
            references += [TaskFunction(function, task, outline) for task in outline.tasks_named(name)]
        for reference in references:
            source = source.with_reference(reference.task.name, reference)
        return Attached(source, outline, references)


def as_model(given: Model | AnyPath) -> Model:
    if not isinstance(given, Model | str | os.PathLike):
        raise TypeError(f"expected a `Model` or a path, not a {type(given).__name__}; `Model.from_dict` takes a dict")
    return given if isinstance(given, Model) else Model.load(given)


def of_buffers(key: str, frames: Mapping[str, ArrayLike] | None) -> list[Arrays]:
    return [Arrays(key, own, buffer) for buffer, own in (frames or {}).items()]


def buffers_of(arrays: Arrays, outline: Outline) -> list[str]:
    """As with files, an argument's contents are for each task that does not get it from another."""
    if arrays.kernel is None:
        return [arrays.name]
    uses = [use for task in outline.tasks_of(arrays.kernel) for use in task.uses if use.argument == arrays.name]
    written = {use.writes for task in outline.tasks for use in task.uses}
    if arrays.key == CONTENTS:
        buffers = [use.reads for use in uses if use.reads and use.reads not in written]
    else:
        buffers = [use.writes for use in uses if use.writes]
    if not buffers:
        role = "input" if arrays.key == CONTENTS else "output"
        raise InputError(f"`{arrays.name}` of `{arrays.kernel}` is no task's {role}, so it takes no `{arrays.key}`")
    return buffers
