"""Runs one of Kernel Tuner's strategies, with its default options, in its simulation mode.

TRIALS is the array `trials` that `cutset tune --replay --strategy exhaustive --json` prints, so both tuners see the
same configurations and times. Prints {"best_ns": [...]}: for each seed, the best time within each budget.

`bayes_opt` draws its first sample without a seed, so its figures do not repeat exactly.
"""

import argparse
import functools
import json
import math
import random
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from kernel_tuner import tune_kernel, util

from driver import report
from t1 import Space, read_space

KERNEL = "recorded"


def main() -> dict[str, Any]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("space", type=Path)
    parser.add_argument("trials", type=Path)
    parser.add_argument("strategy")
    parser.add_argument("--budgets", type=int, nargs="+", required=True)
    parser.add_argument("--seeds", type=int, required=True)
    arguments = parser.parse_args()
    # Kernel Tuner warns in every run of a space that has no parameter named block_size_x.
    warnings.filterwarnings("ignore", message="None of the tunable parameters specify thread block dimensions")
    # A simulation does not change the cache, so one reading serves every run.
    util.read_cache = functools.cache(util.read_cache)

    trials = json.loads(arguments.trials.read_text())
    space = recorded_part(read_space(arguments.space), trials)
    with tempfile.TemporaryDirectory() as scratch:
        cache = Path(scratch, "cache.json")
        cache.write_text(json.dumps(as_cache(space, trials)))
        # Some strategies plan by their budget, so each budget has its own run.
        best = [
            [best_time(space, cache, arguments.strategy, budget, seed) for budget in arguments.budgets]
            for seed in range(arguments.seeds)
        ]
    return {"best_ns": best}


def recorded_part(space: Space, trials: list[dict[str, Any]]) -> Space:
    """Leaves out the values that no trial has, since a simulation stops at a configuration that is not recorded."""
    parameters = {}
    for name, values in space.parameters.items():
        recorded = {trial["config"][name] for trial in trials}
        parameters[name] = [value for value in values if value in recorded]
    return Space(parameters, space.conditions)


def as_cache(space: Space, trials: list[dict[str, Any]]) -> dict[str, Any]:
    entries = {}
    for trial in trials:
        if trial["outcome"] == "ok":
            outcome = {"time": trial["time_ns"] / 1e6}
        else:
            outcome = {"__error__": "RuntimeFailedConfig"}
        entries[key(space, trial["config"])] = trial["config"] | outcome
    return {"device_name": "none", "kernel_name": KERNEL, "tune_params_keys": list(space.parameters), "cache": entries}


def best_time(space: Space, cache: Path, strategy: str, budget: int, seed: int) -> float:
    """As in cutset, a failed configuration uses up a trial, and a repeated or infeasible one does not."""
    random.seed(seed)
    np.random.seed(seed)
    results, _ = tune_kernel(
        KERNEL,
        f"__kernel void {KERNEL}(int unused) {{}}",
        problem_size=1,
        arguments=[np.int32(0)],
        tune_params=space.parameters,
        restrictions=list(space.conditions),
        lang="OpenCL",
        cache=cache,
        simulation_mode=True,
        strategy=strategy,
        strategy_options={"max_fevals": budget},
        seed=seed,
        quiet=True,
    )
    times_ms = [result["time"] for result in results if result and "__error__" not in result]
    return 1e6 * float(min(times_ms, default=math.inf))


def key(space: Space, config: dict[str, Any]) -> str:
    return ",".join(str(config[name]) for name in space.parameters)


if __name__ == "__main__":
    report(main)
