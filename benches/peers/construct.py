"""Constructs the space of a T1 file with Kernel Tuner or pyATF, and prints {"feasible": count, "cpu": seconds}.

The time is of the construction alone: the interpreter's start, the imports and the reading of the file come before it.
Only the chosen peer is imported, so that the other's objects do not slow the garbage collector.
"""

import argparse
import ast
import resource
from collections.abc import Callable
from pathlib import Path
from typing import Any

from driver import report, timed
from t1 import Space, read_space

MEMORY_BYTES = 8 << 30

# Constructs a space, and returns its number of feasible configurations.
Construction = Callable[[], int]


def main() -> dict[str, Any]:
    peers = {"kernel_tuner": with_kernel_tuner, "pyatf": with_pyatf}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=peers)
    parser.add_argument("space", type=Path)
    parser.add_argument("limit", type=float, help="CPU seconds")
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))

    construct = peers[arguments.peer](read_space(arguments.space))
    feasible, seconds = timed(construct, arguments.limit)
    return {"feasible": feasible, "cpu": seconds}


def with_kernel_tuner(space: Space) -> Construction:
    from kernel_tuner.searchspace import Searchspace

    # With no names of block sizes, `max_threads` adds no condition to the file's own.
    return lambda: Searchspace(space.parameters, space.conditions, max_threads=1024, block_size_names=[]).size


def with_pyatf(space: Space) -> Construction:
    """pyATF tests a constraint when its parameter gets a value, so each condition goes to the last that it names."""
    from pyatf import TP, Set
    from pyatf.search_space import SearchSpace

    names = list(space.parameters)
    conditions_of: dict[str, list[str]] = {name: [] for name in names}
    for condition in space.conditions:
        last = names_in(condition, names)[-1]
        conditions_of[last].append(condition)
    parameters = [
        TP(name, Set(*values), as_function(conditions_of[name], names)) for name, values in space.parameters.items()
    ]
    return lambda: SearchSpace(*parameters, verbosity=0).constrained_size


def as_function(conditions: list[str], names: list[str]) -> Any:
    """pyATF finds the independent groups of parameters from the arguments, so these are only the ones in use."""
    if not conditions:
        return None
    body = " and ".join(f"({condition})" for condition in conditions)
    return eval(f"lambda {', '.join(names_in(body, names))}: {body}")


def names_in(expression: str, names: list[str]) -> list[str]:
    used = {node.id for node in ast.walk(ast.parse(expression.strip())) if isinstance(node, ast.Name)}
    return [name for name in names if name in used]


if __name__ == "__main__":
    report(main)
