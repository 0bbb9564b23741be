"""The strategies on recorded spaces: regret beside a peer's, the gain of a warm start, and a front's hypervolume."""

import argparse
import csv
import itertools
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from common import cutset, header, row

BUDGETS = (50, 100, 200)
WARM_BUDGETS = (10, 25, 50)
# The hypervolume's reference point is this far beyond the true front's worst value in each objective.
REFERENCE_MARGIN = 1.1

Point = tuple[float, float]


def replay(space: Path, recording: Path, *flags: object) -> Any:
    return cutset("tune", space, "--platform", "none", "--replay", recording, *flags).result["results"][0]


def found(case: dict[str, Any], budgets: Sequence[int], *flags: object) -> list[float]:
    """The share of the optimum's speed after each budget. A search does not depend on its budget, so one serves all."""
    trials = replay(case["space"], case["recording"], "--budget", max(budgets), *flags)["trials"]
    times = [trial.get("time_ns", float("inf")) for trial in trials]
    return [case["optimum"] / min(times[:budget]) for budget in budgets]


def means(samples: Sequence[Sequence[float]]) -> list[float]:
    return [statistics.mean(column) for column in zip(*samples, strict=True)]


def regret(cases: list[dict[str, Any]], seeds: int) -> None:
    header("Strategy", *(f"{budget} trials" for budget in BUDGETS))
    peer = means([[float(case[f"peer{budget}"]) for budget in BUDGETS] for case in cases])
    row("The peer", *(f"{share:.3f}" for share in peer))
    for strategy in ("surrogate", "evolution", "random"):
        runs = itertools.product(cases, range(seeds))
        ours = means([found(case, BUDGETS, "--strategy", strategy, "--seed", seed) for case, seed in runs])
        row(strategy, *(f"{own:.3f} ({(1 - own) / (1 - other):.2f})" for own, other in zip(ours, peer, strict=True)))

    def seconds(case: dict[str, Any], strategy: str, budget: int) -> float:
        flags = ("--replay", case["recording"], "--strategy", strategy, "--budget", budget)
        return cutset("tune", case["space"], "--platform", "none", *flags).cpu

    for budget in (200, 2000):
        added = max(seconds(case, "surrogate", budget) - seconds(case, "random", budget) for case in cases)
        print(f"\nAt a budget of {budget}, the surrogate adds at most {1000 * added / budget:.1f} ms to a trial.")


def warm_start(cases: list[dict[str, Any]], seeds: int) -> None:
    """Each recording starts from 100 trials of the same space on another device."""
    cold, warm = [], []
    with tempfile.TemporaryDirectory() as folder:
        earlier = Path(folder, "earlier.csv")
        for case, seed in itertools.product(cases, range(seeds)):
            others = [other for other in cases if other["space"] == case["space"] and other is not case]
            other = others[seed % len(others)]
            cutset("export", other["space"], "--replay", other["recording"], "--seed", 1000 + seed, "--csv", earlier)
            cold.append(found(case, WARM_BUDGETS, "--seed", seed))
            warm.append(found(case, WARM_BUDGETS, "--seed", seed, "--warm-start", earlier))
    header("Start", *(f"{budget} trials" for budget in WARM_BUDGETS))
    for name, samples in (("Cold", cold), ("Warm", warm)):
        row(name, *(f"{share:.3f}" for share in means(samples)))


def hypervolume(front: Sequence[Point], reference: Point) -> float:
    volume, ceiling = 0.0, reference[1]
    for time, energy in sorted(front):
        if time < reference[0] and energy < ceiling:
            volume, ceiling = volume + (reference[0] - time) * (ceiling - energy), energy
    return volume


def fronts(space: Path, recording: Path, seeds: int) -> None:
    def front(*flags: object) -> list[Point]:
        points = replay(space, recording, "--metrics", "time,energy", *flags)["front"]
        return [(point["metrics"]["time"], point["metrics"]["energy"]) for point in points]

    true = front("--strategy", "exhaustive")
    reference = (REFERENCE_MARGIN * max(time for time, _ in true), REFERENCE_MARGIN * max(joules for _, joules in true))
    print(
        f"The true front has {len(true)} points. The reference is {reference[0] / 1e6:.1f} ms, {reference[1]:.2f} J.\n"
    )
    header("Strategy", *(f"{budget} trials" for budget in BUDGETS))
    for strategy in ("surrogate", "evolution", "random"):
        flags = [[("--strategy", strategy, "--budget", n, "--seed", seed) for n in BUDGETS] for seed in range(seeds)]
        volumes = means([[hypervolume(front(*run), reference) for run in runs] for runs in flags])
        row(strategy, *(f"{volume / hypervolume(true, reference):.1%}" for volume in volumes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["regret", "warm", "front"])
    parser.add_argument(
        "files",
        type=Path,
        nargs="+",
        help="for a front, a T1 space and its recording; else a CSV file with the columns recording, space, "
        "peer50, peer100 and peer200, which are the share of the optimum that the peer reaches",
    )
    parser.add_argument("--seeds", type=int, default=30)
    arguments = parser.parse_args()
    if arguments.what == "front":
        fronts(arguments.files[0], arguments.files[1], arguments.seeds)
        return
    cases: list[dict[str, Any]] = list(csv.DictReader(arguments.files[0].read_text().splitlines()))
    for case in cases:
        case.update({key: arguments.files[0].parent / case[key] for key in ("space", "recording")})
        case["optimum"] = replay(case["space"], case["recording"], "--strategy", "exhaustive")["best"]["time_ns"]
    (regret if arguments.what == "regret" else warm_start)(cases, arguments.seeds)


if __name__ == "__main__":
    main()
