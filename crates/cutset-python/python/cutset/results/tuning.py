"""The result of `tune`. Times are in nanoseconds."""

from typing import Any, Literal

from .._records import Record, StepResult


class Point(Record):
    """A configuration that ran correctly."""

    config: dict[str, Any]
    time_ns: int
    spread_ns: int
    samples: int
    near_timer_resolution: bool
    metrics: dict[str, float]


class Trial(Record):
    config: dict[str, Any]
    outcome: str
    time_ns: int | None
    samples_ns: list[int]
    metrics: dict[str, float]
    log: str | None


class Objective(Record):
    name: str
    maximize: bool


class ObjectiveResult(Objective):
    best: float | None
    baseline: float | None
    gain_over_baseline: float | None


class TaskTuning(Record):
    """One task on one device."""

    task: str
    device: str
    measured: int
    shared_with: list[str] | None
    has_own_verdicts: bool
    reference: str
    verification: str
    caveats: list[str]
    objectives: list[Objective]
    objective: ObjectiveResult
    best: Point | None
    picked: Point | None
    baseline: Point | None
    gain_over_baseline: float | None
    front: list[Point]
    trials: list[Trial]


class TimeSpent(Record):
    wall_ns: int
    references_ns: int
    building_ns: int
    verifying_ns: int
    timing_ns: int


class Link(Record):
    latency_ns: int
    bytes_per_second: int


class Copy(Record):
    bytes: int
    h2d_ns: int
    d2h_ns: int


class DeviceCosts(Record):
    device: str
    launch_overhead_ns: int
    h2d: Link
    d2h: Link
    copies: list[Copy]


class SteeringStep(Record):
    trials: int
    elapsed_ns: int
    value_ns: int | None
    hoped_ns: int | None
    tuned: list[str]


class Steering(Record):
    objective: Literal["throughput", "latency", "makespan"]
    steps: list[SteeringStep]
    ended_by: Literal["budget", "time", "nothing_to_gain", "interruption"]


class Tuning(StepResult):
    """Every trial of each task on each device, and the best ones."""

    _step = "tune"
    results: list[TaskTuning]
    interrupted: bool
    spent: TimeSpent
    devices: list[DeviceCosts]
    steering: Steering | None

    def table(self) -> list[dict[str, Any]]:
        """A row for each trial, for `pandas.DataFrame`. A parameter with the name of a column gets `config.` first."""
        rows = []
        for result in self.results:
            for trial in result.trials:
                place = {"task": result.task, "device": result.device}
                measured = {"outcome": trial.outcome, "time_ns": trial.time_ns, **trial.metrics, "log": trial.log}
                taken = place | measured
                config = {f"config.{name}" if name in taken else name: own for name, own in trial.config.items()}
                rows.append(place | config | measured)
        return rows
