"""Kernel Tuner's strategies, their options and its objectives, in cutset's terms."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from .._errors import InputError

GUIDED = """adaptive_tabu_greywolf basinhopping bayes_opt dual_annealing firefly_algorithm greedy_ils greedy_mls
    hybrid_vndx minimize mls ordered_greedy_mls pso pyatf_strategies simulated_annealing skopt""".split()
STRATEGIES = {
    "brute_force": "exhaustive",
    "random_sample": "random",
    **dict.fromkeys(["diff_evo", "genetic_algorithm", "nsga2", "nsga3"], "evolution"),
    **dict.fromkeys(GUIDED, "surrogate"),
}
DEFAULT_FEVALS = 100
DEFAULT_FRACTION = 0.1
MINIMISED = {"time", "energy", "cost", "loss"}
MAXIMISED = {"fitness", "GFLOP/s", "TFLOP/s", "GB/s", "TB/s", "GFLOPS/W", "TFLOPS/W", "GFLOP/J", "TFLOP/J"}


@dataclass(frozen=True)
class Strategy:
    # cutset's name for it.
    name: str
    options: Mapping[str, Any]

    @classmethod
    def of(cls, strategy: Any, options: Mapping[str, Any] | None) -> Self:
        if strategy is not None and not isinstance(strategy, str):
            raise NotImplementedError("cutset takes `strategy` as a name, not as an object")
        name = STRATEGIES.get(strategy or "brute_force")
        if name is None:
            raise InputError(f"unknown `strategy` {strategy!r}; expected one of {', '.join(STRATEGIES)}")
        known = {"max_fevals", "time_limit"} | ({"fraction"} if name == "random" else set())
        if unknown := sorted((options or {}).keys() - known):
            raise NotImplementedError(f"cutset does not support the `strategy_options` {', '.join(unknown)}")
        return cls(name, options or {})

    @property
    def time_limit(self) -> float | None:
        return self.options.get("time_limit")

    def budget(self, configurations: int) -> int:
        if self.options.get("max_fevals") is not None:
            return int(self.options["max_fevals"])
        if self.name == "random":
            return math.ceil(configurations * float(self.options.get("fraction", DEFAULT_FRACTION)))
        return configurations if self.name == "exhaustive" or self.time_limit else DEFAULT_FEVALS


def objectives_of(objective: Any, higher_is_better: Any, objectives: Mapping[str, bool] | None) -> dict[str, bool]:
    """For each objective, whether higher is better."""
    if objectives:
        if objective is not None or higher_is_better is not None:
            raise InputError("give `objectives` or `objective`, not both")
        return dict(objectives)
    names = objective if isinstance(objective, list) else [objective or "time"]
    directions = higher_is_better if isinstance(higher_is_better, list) else [higher_is_better] * len(names)
    if len(directions) != len(names):
        raise InputError("`objective_higher_is_better` needs an entry for each `objective`")
    return {name: direction_of(name, given) for name, given in zip(names, directions, strict=True)}


def direction_of(objective: str, higher_is_better: bool | None) -> bool:
    if higher_is_better is None and objective not in MINIMISED | MAXIMISED:
        raise InputError(f"the `objective` {objective!r} needs `objective_higher_is_better`")
    return objective in MAXIMISED if higher_is_better is None else higher_is_better
