"""Turns a dict into a model's text, and sets aside the arrays and functions that TOML cannot hold."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tomli_w
from numpy.typing import ArrayLike

from ._errors import InputError
from ._outline import Function

Place = tuple[str | int, ...]
CONTENTS = "file"
EXPECTED = "expected"


@dataclass(frozen=True)
class Arrays:
    """The frames under the key `file` or `expected`, of a buffer or else of a kernel's argument."""

    key: str
    frames: ArrayLike
    name: str
    kernel: str | None = None


@dataclass
class Document:
    # None for a model in a file.
    text: str | None = None
    arrays: list[Arrays] = field(default_factory=list)
    # By kernel.
    references: dict[str, Function] = field(default_factory=dict)

    def read(self, model: Mapping[str, Any]) -> None:
        self.text = tomli_w.dumps(self.table(model, ()))

    def table(self, table: Mapping[str, Any], place: Place) -> dict[str, Any]:
        kept = {}
        for key, value in table.items():
            if value is not None and not self.set_aside(table, (*place, key)):
                kept[str(key)] = self.plain(value, (*place, key))
        return kept

    def set_aside(self, table: Mapping[str, Any], place: Place) -> bool:
        key = place[-1]
        value = table[key]  # type: ignore[index]
        are_frames = key in (CONTENTS, EXPECTED) and is_array(value)
        match place:
            case ("kernels", str(kernel), "reference") if callable(value):
                self.references[kernel] = value
            case ("kernels", str(kernel), "args", _, str(key)) if are_frames:
                self.arrays.append(Arrays(key, value, str(table.get("name")), kernel))
            case ("buffers", str(buffer), str(key)) if are_frames:
                self.arrays.append(Arrays(key, value, buffer))
            case _:
                return False
        return True

    def plain(self, value: Any, place: Place) -> Any:
        match value:
            case np.generic():
                return value.item()
            case bool() | int() | float() | str():
                return value
            case os.PathLike():
                return os.fspath(value)
            case Mapping():
                return self.table(value, place)
            case list() | tuple() | range() | np.ndarray():
                return [self.plain(item, (*place, position)) for position, item in enumerate(value)]
        raise InputError(f"{'.'.join(map(str, place))}: a model cannot hold a {type(value).__name__} here")


def is_array(value: object) -> bool:
    """Whether it is one frame or a list of them, and no path."""
    first = value[0] if isinstance(value, list | tuple) and value else value
    return hasattr(first, "__array__") and not isinstance(first, str)
