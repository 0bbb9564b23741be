"""Lists the configurations that pass a script's restrictions."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._errors import InputError
from ._expressions import WORD, Params

Positions = tuple[int, ...]
MAX_CONFIGURATIONS = 20_000_000


@dataclass(frozen=True)
class Restriction:
    """It is tested as soon as the parameters that it reads have values."""

    reads: Sequence[str]
    holds: Callable[[Params], Any]


class Space:
    def __init__(self, tune_params: Mapping[str, Iterable[Any]]) -> None:
        self.values: dict[str, list[Any]] = {}
        for name, values in tune_params.items():
            if isinstance(values, str) or not isinstance(values, Iterable):
                raise InputError(f"tune_params[{name!r}] must be a list of values, not {values!r}")
            # Two values with one spelling are one macro, and one entry of a cache.
            self.values[name] = list({str(value): value for value in values}.values())

    def params(self, positions: Iterable[int]) -> Params:
        return {name: values[at] for (name, values), at in zip(self.values.items(), positions, strict=True)}

    def restrictions(self, given: Any) -> list[Restriction]:
        listed = [given] if callable(given) or isinstance(given, str) else given or []
        return [self.restriction(own) for own in listed]

    def restriction(self, given: Any) -> Restriction:
        if isinstance(given, str):
            code = compile(given.strip(), f"<restriction {given}>", "eval")
            reads = [word for word in WORD.findall(given) if word in self.values]
            return Restriction(reads, lambda params: eval(code, dict(params)))
        if not callable(given) or type(given).__module__.startswith("constraint"):
            raise NotImplementedError(f"cutset takes `restrictions` as strings and functions, not {given!r}")
        names = list(inspect.signature(given).parameters)
        if names and all(name in self.values for name in names):
            return Restriction(names, lambda params: given(*(params[name] for name in names)))
        return Restriction(list(self.values), lambda params: given(dict(params)))

    def largest_group(self, block_size_names: Sequence[str], work_items: int) -> Restriction:
        names = [name for name in block_size_names if name in self.values]
        return Restriction(names, lambda params: math.prod(params[name] for name in names) <= work_items)

    def configurations(self, restrictions: Sequence[Restriction]) -> list[Positions]:
        """In order, with the last parameter changing fastest."""
        names = list(self.values)
        due: list[list[Restriction]] = [[] for _ in range(len(names) + 1)]
        for restriction in restrictions:
            due[max((names.index(name) + 1 for name in restriction.reads), default=0)].append(restriction)
        found: list[Positions] = []
        params: Params = {}

        def extend(positions: Positions) -> None:
            if not all(passes(restriction, params) for restriction in due[len(positions)]):
                return
            if len(positions) == len(names):
                if len(found) == MAX_CONFIGURATIONS:
                    raise InputError(f"over {MAX_CONFIGURATIONS:,} configurations pass; `cutset.tune` lists none")
                found.append(positions)
                return
            name = names[len(positions)]
            for position, value in enumerate(self.values[name]):
                params[name] = value
                extend((*positions, position))

        extend(())
        return found


def passes(restriction: Restriction, params: Params) -> bool:
    try:
        return bool(restriction.holds(params))
    except ZeroDivisionError:
        # As in Kernel Tuner, it excludes nothing. Another restriction usually guards it.
        return True
