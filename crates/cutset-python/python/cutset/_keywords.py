"""The keywords of each step. Each does what the command's flag of the same name does, and None is its default."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from numpy.typing import ArrayLike

from ._model import AnyPath

Time = float | str
"""Seconds, or a time with its unit such as "500 ms"."""


class Common(TypedDict, total=False):
    platform: AnyPath | Mapping[str, Any] | None
    set: Mapping[str, object] | None
    store: AnyPath | None


class Only(TypedDict, total=False):
    task: str | Sequence[str] | None
    device: str | Sequence[str] | None


class Pruning(TypedDict, total=False):
    maximize: str | None
    minimize: str | None
    why: Mapping[str, object] | None
    space_lp: AnyPath | None


class Tuning(TypedDict, total=False):
    input: Mapping[str, AnyPath | ArrayLike] | None
    budget: int | float | str | None
    tune_time: Time | None
    total_budget: int | None
    total_time: Time | None
    strategy: Literal["surrogate", "evolution", "random", "exhaustive"] | None
    seed: int | None
    metrics: str | Sequence[str] | None
    pick: str | None
    within: Mapping[str, float] | None
    warm_start: AnyPath | Sequence[AnyPath] | None
    cold: bool | None
    replay: AnyPath | None
    timeout: Time | None
    build_timeout: Time | None
    jobs: int | None
    retry_failed: bool | None
    fresh: bool | None
    logs: bool | None


class Placing(TypedDict, total=False):
    objective: Literal["throughput", "latency", "makespan"] | None
    stages: Literal["one", "many", "replicated", "auto"] | None
    overlap: bool | None
    time_limit: Time | None
    solver: Literal["auto", "search", "ilp", "local"] | None
    pin: Mapping[str, str] | None
    forbid: str | Sequence[str] | None
    together: Sequence[Sequence[str]] | None
    max_devices: int | None
    max_period: str | int | None
    minimize: str | None
    max_power: str | float | None
    max_memory: str | int | None
    placement: Mapping[str, str] | AnyPath | None
    transfer_scale: Sequence[float] | None
    rehearsals: int | None
    mapping_lp: AnyPath | None


class Running(TypedDict, total=False):
    frames: int | None
    output: Mapping[str, AnyPath] | None
    expected: Mapping[str, AnyPath | ArrayLike] | None
    baselines: bool | None
    timeline: AnyPath | None
    sweep: Mapping[str, Sequence[object]] | None


class Prune(Common, Only, Pruning, total=False):
    pass


class Tune(Common, Only, Tuning, total=False):
    shard: tuple[int, int] | None


class Map(Common, Tuning, Placing, total=False):
    pass


class Run(Map, Running, total=False):
    pass


class Explore(Run, Pruning, total=False):
    pass


class Export(Map, Only, total=False):
    sizes: Mapping[str, Sequence[object]] | None
