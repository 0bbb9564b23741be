"""The result of `map`. Costs are in its `unit`, which for a model is nanoseconds."""

from typing import Any, Literal

from .._records import Planned, Record, StepResult


class Stage(Record):
    device: str
    tasks: list[str]
    devices: list[str]
    time: int


class Loop(Record):
    name: str
    tasks: list[str]
    device: str
    rounds: float
    time: int


class Split(Record):
    task: str
    shares: dict[str, float]


class Load(Record):
    device: str
    load: int
    run: int
    h2d: int
    d2h: int
    memory: int
    share: float
    lanes: int


class Rival(Record):
    name: str
    value: int | None
    illegal: str | None


class ScaledMapping(Record):
    transfer_scale: float
    status: Literal["optimal", "feasible"]
    value: int
    bound: int
    placement: dict[str, str]
    comparison: list[Rival]


class Pace(Record):
    device: str
    h2d: float
    run: float
    d2h: float


class Shape(Record):
    name: str
    chosen: bool
    alone_on: str | None
    proved: bool
    predicted: int | None
    measured: int | None
    passes: int
    note: str | None


class EnergyPoint(Record):
    period: int
    energy: int
    chosen: bool
    placement: dict[str, str]
    alternatives: dict[str, str]


class Energy(Record):
    value: int
    unit: str
    status: Literal["optimal", "feasible"] | None
    bound: int | None
    idle: int
    power: float
    watts: float | None
    held_back: bool
    modelled: list[str]
    front: list[EnergyPoint]
    front_is_complete: bool


class Mapping(StepResult, Planned):
    """A placement of tasks on devices, and what is proved about it."""

    _step = "map"
    objective: Literal["throughput", "latency", "makespan"]
    status: Literal["optimal", "feasible"]
    value: int
    bound: int
    gap: float
    unit: str
    method: str
    solve_seconds: float
    placement: dict[str, str]
    start: dict[str, int]
    time: dict[str, int]
    configs: dict[str, dict[str, Any]]
    stages: list[Stage]
    loops: list[Loop]
    splits: list[Split]
    cut_sets: list[list[str]]
    loads: list[Load]
    bottleneck: str
    comparison: list[Rival]
    best_single_device: str | None
    gain_over_best_single_device: float | None
    with_many_stages: int | None
    sweep: list[ScaledMapping]
    rehearsals: int
    paces: list[Pace]
    noisy: bool
    shapes: list[Shape]
    untried: list[str]
    alternatives: dict[str, str]
    energy: Energy | None
