"""The results of `tune_kernel`, as they come from the device or from the cache."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from .._errors import InputError, NoAnswerError
from . import util
from ._arguments import Check
from ._cache import Cache, key_of
from ._expressions import Params, value_of
from ._search import Measured

SPENT = ["compile_time", "verification_time", "benchmark_time"]
UNITS = {"time": "ms"}


class OutOfTime(Exception):
    """A simulation has used up its time limit."""


@dataclass
class Results:
    check: Check
    cache: Cache | None
    metrics: Mapping[str, Any]
    # For each, whether higher is better.
    objectives: Mapping[str, bool]
    is_quiet: bool
    is_verbose: bool
    is_simulated: bool
    # In a simulation, the milliseconds that the recorded work may take.
    simulated_limit: float = math.inf
    simulated_time: float = 0.0
    by_key: dict[str, Params] = field(default_factory=dict)
    # The configurations that crashed, hung or wrote out of bounds, each with its cause.
    faults: list[str] = field(default_factory=list)

    def knows(self, params: Params) -> bool:
        return self.is_simulated or (self.cache is not None and key_of(params) in self.cache.results)

    def recall(self, params: Params) -> list[float] | None:
        assert self.cache
        if self.simulated_time >= self.simulated_limit:
            raise OutOfTime
        if key_of(params) not in self.cache.results:
            raise InputError(f"{self.cache.path} lacks {util.get_config_string(params)}, which a simulation needs")
        result = self.completed({**params, **self.cache.results[key_of(params)], **params})
        if self.is_simulated:
            self.simulated_time += sum(result.get(spent, 0) for spent in SPENT)
            self.show(params, result)
        else:
            result |= dict.fromkeys(SPENT, 0)
        self.by_key[key_of(params)] = result
        return self.costs(result)

    def accepts(self, contents: Sequence[bytes]) -> bool:
        return self.check.accepts(contents)

    def record(self, params: Params, measured: Measured) -> list[float] | None:
        result = dict(params)
        if measured.outcome == "ok":
            result |= {"time": statistics.fmean(measured.times), "times": measured.times}
        else:
            result[util.ERROR] = self.error_of(params, measured)
        result |= {spent: getattr(measured, spent) for spent in SPENT}
        result |= {"strategy_time": 0.0, "framework_time": 0.0, "timestamp": str(datetime.now(UTC))}
        self.by_key[key_of(params)] = self.completed(result)
        if self.cache:
            self.cache.add(key_of(params), result)
        self.show(params, result)
        return self.costs(result)

    def error_of(self, params: Params, measured: Measured) -> util.ErrorConfig:
        """As in Kernel Tuner, a mistake in the source and a wrong output end the tuning."""
        config = util.get_config_string(params)
        if measured.outcome == "wrong_output":
            raise NoAnswerError(f"Kernel result verification failed for: {config}: {measured.log}")
        lacks_room = measured.outcome == "infeasible" or "uses too much shared data" in measured.log
        if measured.outcome == "build_failed" and not lacks_room:
            raise NoAnswerError(f"the build failed for {config}:\n{measured.log}")
        if self.is_verbose and not self.is_quiet:
            print(f"skipping {config}: {measured.log}")
        if lacks_room:
            return util.CompilationFailedConfig()
        if measured.outcome != "launch_failed":
            self.faults.append(f"{config}: {measured.log}")
        return util.RuntimeFailedConfig()

    def completed(self, result: Params) -> Params:
        """Adds the metrics in their order, so that each can read those before it."""
        if util.ERROR not in result:
            for name, metric in self.metrics.items():
                result[name] = value_of(metric, result)
        return result

    def costs(self, result: Params) -> list[float] | None:
        if util.ERROR in result:
            return None
        if lacking := self.objectives.keys() - result.keys():
            raise InputError(f"the `objective` {min(lacking)!r} is no metric; a result has {', '.join(result)}")
        costs = [-float(result[name]) if higher else float(result[name]) for name, higher in self.objectives.items()]
        return costs if all(map(math.isfinite, costs)) else None

    def show(self, params: Params, result: Params) -> None:
        if not self.is_quiet:
            print(self.line(list(params), result))

    def line(self, parameters: list[str], result: Params) -> str:
        return util.get_config_string(result, [*parameters, "time", util.ERROR, *self.objectives, *self.metrics], UNITS)

    def best(self) -> list[Params]:
        """The best result, or with several objectives those that no other beats in all."""
        results = list(self.by_key.values())
        if len(self.objectives) == 1:
            return [util.get_best_config(results, *next(iter(self.objectives.items())))]
        costed = [(costs, result) for result in results if (costs := self.costs(result))]
        front: list[tuple[list[float], Params]] = []
        # In this order, none is beaten by a later one.
        for costs, result in sorted(costed, key=lambda pair: pair[0]):
            if not any(other != costs and all(map(float.__le__, other, costs)) for other, _ in front):
                front.append((costs, result))
        return [result for _, result in front]
