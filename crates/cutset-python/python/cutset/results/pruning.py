"""The result of `prune`."""

from typing import Any

from .._records import Record, StepResult


class Quote(Record):
    rule: str
    from_: str


class RuleCount(Quote):
    removed: int | None


class Broken(Quote):
    detail: str


class Conflict(Record):
    rules: list[Quote]
    method: str


class Extreme(Record):
    kind: str
    expression: str
    value: Any
    config: dict[str, Any]
    method: str


class Why(Record):
    config: dict[str, Any]
    feasible: bool
    broken: list[Broken]
    nearest: dict[str, Any] | None
    method: str | None


class Space(Record):
    """The configurations of one task on one device."""

    task: str
    device: str
    cartesian: int
    feasible: int
    rules: list[RuleCount]
    impossible: dict[str, list[Any]]
    conflict: Conflict | None
    extreme: Extreme | None
    why: Why | None
    hints: list[str]


class Pruning(StepResult):
    """The feasible configurations of each task on each device."""

    _step = "prune"
    spaces: list[Space]
