"""The strategies on recorded spaces: regret beside Kernel Tuner's, a warm start's gain, and a front's hypervolume.

`regret` needs kernel_tuner, unless it gets `--peer-seeds 0`.
`seconds` judges by the recorded time of the trials, and needs gzipped CSV with `compile_ms` and `benchmark_ms`.
"""

import argparse
import csv
import gzip
import itertools
import json
import math
import statistics
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import Failed, cutset, header, row, try_peer

STRATEGIES = ("surrogate", "evolution", "random")
PEER_STRATEGIES = (
    "adaptive_tabu_greywolf",
    "bayes_opt",
    "diff_evo",
    "dual_annealing",
    "firefly_algorithm",
    "genetic_algorithm",
    "hybrid_vndx",
    "pso",
    "simulated_annealing",
)
BUDGETS = (50, 100, 200)
SECONDS = (50, 100, 150)
WARM_BUDGETS = (10, 25, 50)
# The hypervolume's reference point is this far beyond the true front's worst value in each objective.
REFERENCE_MARGIN = 1.1

Point = tuple[float, float]
# For each seed, the share of the optimum's speed that was found within each budget.
Shares = list[list[float]]


@dataclass
class Case:
    space: Path
    recording: Path
    trials: list[dict[str, Any]]
    optimum_ns: float


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["regret", "seconds", "warm", "front"])
    parser.add_argument(
        "--space",
        type=Path,
        nargs="+",
        action="append",
        required=True,
        metavar=("T1", "RECORDING"),
        help="a T1 file and its recordings, in any format that `cutset tune --replay` reads; may be repeated",
    )
    parser.add_argument("--seeds", type=int, default=30, help="for cutset's strategies")
    parser.add_argument("--peer-seeds", type=int, default=5, help="each takes about 2 minutes on ten recordings")
    arguments = parser.parse_args()
    if any(len(files) < 2 for files in arguments.space):
        parser.error("each --space needs a recording after its T1 file")
    if arguments.seeds < 2 or arguments.peer_seeds == 1:
        parser.error("a standard error needs at least two seeds")
    if arguments.what == "warm" and any(len(files) < 3 for files in arguments.space):
        parser.error("a warm start needs two recordings of each space")

    cases = [read_case(space, recording) for space, *recordings in arguments.space for recording in recordings]
    if arguments.what == "regret":
        regret(cases, arguments.seeds, arguments.peer_seeds)
    elif arguments.what == "seconds":
        by_seconds(cases, arguments.seeds)
    elif arguments.what == "warm":
        warm_start(cases, arguments.seeds)
    else:
        for case in cases:
            fronts(case, arguments.seeds)


def read_case(space: Path, recording: Path) -> Case:
    whole = replay(space, recording, "--strategy", "exhaustive")
    return Case(space, recording, whole["trials"], whole["best"]["time_ns"])


def replay(space: Path, recording: Path, *flags: object) -> Any:
    return cutset("tune", space, "--platform", "none", "--replay", recording, *flags).result["results"][0]


def regret(cases: list[Case], seeds: int, peer_seeds: int) -> None:
    header("Tuner", "Strategy", *(f"{budget} trials" for budget in BUDGETS))
    for strategy in STRATEGIES:
        ours = [
            [found(case, BUDGETS, "--strategy", strategy, "--seed", seed) for seed in range(seeds)] for case in cases
        ]
        row("cutset", f"`{strategy}`", *summary(ours))
    if peer_seeds:
        regret_of_peers(cases, peer_seeds)
    for budget in (200, 2000):
        added = max(cpu_seconds(case, "surrogate", budget) - cpu_seconds(case, "random", budget) for case in cases)
        print(f"\nAt a budget of {budget}, the surrogate adds at most {1000 * added / budget:.1f} ms to a trial.")


def regret_of_peers(cases: list[Case], peer_seeds: int) -> None:
    peers = []
    for strategy in PEER_STRATEGIES:
        try:
            theirs = [found_by_peer(case, strategy, peer_seeds) for case in cases]
        except Failed as failure:
            row("Kernel Tuner", f"`{strategy}`", f"failed on {failure}", "", "")
            continue
        row("Kernel Tuner", f"`{strategy}`", *summary(theirs))
        peers.append(theirs)
    if len(peers) < len(PEER_STRATEGIES):
        sys.exit("Not all of Kernel Tuner's strategies ran.")
    best_of_each = [best_mean(strategies) for strategies in zip(*peers, strict=True)]
    row("Kernel Tuner", "The best for each recording", *(f"{share:.3f}" for share in means(best_of_each)))


def by_seconds(cases: list[Case], seeds: int) -> None:
    def with_a_time_limit(case: Case, seed: int, strategy: str) -> list[float]:
        flags = ("--seed", seed, "--strategy", strategy, "--tune-time")
        bests = [replay(case.space, case.recording, *flags, limit)["best"] for limit in SECONDS]
        return [case.optimum_ns / best["time_ns"] if best else 0 for best in bests]

    header("Search", *(f"{limit} s" for limit in SECONDS))
    for strategy in ("surrogate", "random"):
        shares = [[with_a_time_limit(case, seed, strategy) for seed in range(seeds)] for case in cases]
        row(f"`{strategy}` with `--tune-time`", *summary(shares))
    row("`surrogate` by trials, cut off", *summary([cut_off(case, seeds) for case in cases]))


def cut_off(case: Case, seeds: int) -> Shares:
    """What a search that ignores the cost of a trial has found, in the trials that start within each time."""
    names = list(case.trials[0]["config"])
    with gzip.open(case.recording, "rt") as file:
        seconds = {
            tuple(own[name] for name in names): (float(own["compile_ms"] or 0) + float(own["benchmark_ms"] or 0)) / 1000
            for own in csv.DictReader(file)
        }
    shares = []
    for seed in range(seeds):
        trials = replay(case.space, case.recording, "--seed", seed, "--budget", max(BUDGETS))["trials"]
        starts = [
            0,
            *itertools.accumulate(seconds[tuple(str(own["config"][name]) for name in names)] for own in trials),
        ]
        times = [trial.get("time_ns", math.inf) for trial in trials]
        shares.append([case.optimum_ns / min(times[: sum(start < limit for start in starts)]) for limit in SECONDS])
    return shares


def found(case: Case, budgets: Sequence[int], *flags: object) -> list[float]:
    """The share of the optimum's speed after each budget. A search does not depend on its budget, so one serves all."""
    trials = replay(case.space, case.recording, "--budget", max(budgets), *flags)["trials"]
    times = [trial.get("time_ns", math.inf) for trial in trials]
    return [case.optimum_ns / min(times[:budget]) for budget in budgets]


def found_by_peer(case: Case, strategy: str, seeds: int) -> Shares:
    with tempfile.TemporaryDirectory() as scratch:
        trials = Path(scratch, "trials.json")
        trials.write_text(json.dumps(case.trials))
        peer = try_peer("replay.py", case.space, trials, strategy, "--seeds", seeds, "--budgets", *BUDGETS)
    if peer.failure:
        raise Failed(f"{case.recording}: {peer.failure}")
    return [[case.optimum_ns / best for best in of_seed] for of_seed in peer.result["best_ns"]]


def summary(recordings: Sequence[Shares]) -> list[str]:
    """For each budget, the mean over recordings and seeds, with its standard error over the seeds."""
    by_seed = [means(of_seed) for of_seed in zip(*recordings, strict=True)]
    cells = []
    for samples in zip(*by_seed, strict=True):
        error = statistics.stdev(samples) / math.sqrt(len(samples))
        cells.append(f"{statistics.mean(samples):.3f} ± {error:.3f}")
    return cells


def best_mean(strategies: Sequence[Shares]) -> list[float]:
    """For each budget, the mean of the strategy that does best with it."""
    return [max(column) for column in zip(*map(means, strategies), strict=True)]


def means(samples: Sequence[Sequence[float]]) -> list[float]:
    return [statistics.mean(column) for column in zip(*samples, strict=True)]


def cpu_seconds(case: Case, strategy: str, budget: int) -> float:
    flags = ("--replay", case.recording, "--strategy", strategy, "--budget", budget)
    return cutset("tune", case.space, "--platform", "none", *flags).cpu


def warm_start(cases: list[Case], seeds: int) -> None:
    """Each recording starts from 100 trials of the same space on another device."""
    cold, warm = [], []
    with tempfile.TemporaryDirectory() as folder:
        earlier = Path(folder, "earlier.csv")
        for case, seed in itertools.product(cases, range(seeds)):
            others = [other for other in cases if other.space == case.space and other is not case]
            other = others[seed % len(others)]
            cutset("export", other.space, "--replay", other.recording, "--seed", 1000 + seed, "--csv", earlier)
            cold.append(found(case, WARM_BUDGETS, "--seed", seed))
            warm.append(found(case, WARM_BUDGETS, "--seed", seed, "--warm-start", earlier))
    header("Start", *(f"{budget} trials" for budget in WARM_BUDGETS))
    for name, samples in (("Cold", cold), ("Warm", warm)):
        row(name, *(f"{share:.3f}" for share in means(samples)))


def fronts(case: Case, seeds: int) -> None:
    true = front(case, "--strategy", "exhaustive")
    time_ns = REFERENCE_MARGIN * max(time for time, _ in true)
    joules = REFERENCE_MARGIN * max(energy for _, energy in true)
    reference = (time_ns, joules)
    print(f"The true front has {len(true)} points. The reference is {time_ns / 1e6:.1f} ms, {joules:.2f} J.\n")

    def share(strategy: str, budget: int, seed: int) -> float:
        points = front(case, "--strategy", strategy, "--budget", budget, "--seed", seed)
        return hypervolume(points, reference) / hypervolume(true, reference)

    header("Strategy", *(f"{budget} trials" for budget in BUDGETS))
    for strategy in STRATEGIES:
        shares = [[share(strategy, budget, seed) for budget in BUDGETS] for seed in range(seeds)]
        row(f"`{strategy}`", *(f"{mean:.1%}" for mean in means(shares)))


def front(case: Case, *flags: object) -> list[Point]:
    points = replay(case.space, case.recording, "--metrics", "time,energy", *flags)["front"]
    return [(point["metrics"]["time"], point["metrics"]["energy"]) for point in points]


def hypervolume(front: Sequence[Point], reference: Point) -> float:
    volume, ceiling = 0.0, reference[1]
    for time, energy in sorted(front):
        if time < reference[0] and energy < ceiling:
            volume, ceiling = volume + (reference[0] - time) * (ceiling - energy), energy
    return volume


if __name__ == "__main__":
    main()
