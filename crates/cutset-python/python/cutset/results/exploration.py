"""The results of all steps."""

import functools
from typing import Any

from .._records import STEPS, Call, Planned, StepResult
from .mapping import Mapping
from .pruning import Pruning
from .running import Run
from .tuning import Tuning


class Exploration(Planned):
    """A replay has no `map` and no `run`. A model with a task that has no kernel, or an absent device, has no `run`."""

    def __init__(self, call: Call) -> None:
        self._call = call

    @functools.cached_property
    def prune(self) -> Pruning:
        return Pruning._of(self._call)

    @functools.cached_property
    def tune(self) -> Tuning:
        return Tuning._of(self._call)

    @functools.cached_property
    def map(self) -> Mapping:
        return Mapping._of(self._call)

    @functools.cached_property
    def run(self) -> Run:
        return Run._of(self._call)

    def to_dict(self) -> dict[str, Any]:
        """The object as `cutset explore --json` has it."""
        return {step: result.to_dict() for step, result in self._steps().items()}

    def __repr__(self) -> str:
        return "\n\n".join(f"{step.title()}\n{result}" for step, result in self._steps().items())

    def _steps(self) -> dict[str, StepResult]:
        return {step: getattr(self, step) for step in STEPS if hasattr(self, step)}
