"""Kernel Tuner's cache file: a JSON object whose last member, `cache`, has each result under its values."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .._errors import InputError
from . import util
from ._expressions import Params

# Kernel Tuner finds the end of the results by this, and appends an entry and a comma in its place.
END = "}\n}"
FAILURES = [util.ErrorConfig, util.InvalidConfig, util.CompilationFailedConfig, util.RuntimeFailedConfig]
ERRORS = {failure.__name__: failure for failure in FAILURES}


class Cache:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = with_suffix(path)
        self.header: dict[str, Any] = {}
        self.results: dict[str, Params] = {}
        self.is_open = False
        if not self.path.parent.is_dir():
            raise InputError(f"the folder of the `cache` {self.path} does not exist")
        if self.path.exists():
            self.header = read(self.path)
            self.results = {key: with_error(result) for key, result in self.header.pop("cache").items()}

    def require(self, header: Mapping[str, Any]) -> None:
        """Fails if it has the results of something else. A new one takes this header."""
        given = json.loads(dumps(header))
        for key in ("device_name", "kernel_name", "problem_size", "tune_params_keys"):
            own = self.header.get(key)
            if own is not None and "callable" not in (own, given[key]) and listed(own) != listed(given[key]):
                raise InputError(f"{self.path} is for the {key} {own!r}, not {given[key]!r}")
        self.header = self.header or given

    def add(self, key: str, result: Params) -> None:
        """The entry is on the disk when this returns."""
        line = entry(key, result)
        if not self.is_open:
            self.write("".join(f"{entry(*own)}," for own in self.results.items()))
            self.is_open = True
        with self.path.open("a", encoding="utf-8") as file:
            file.write(f"{line},")
        self.results[key] = result

    def close(self) -> None:
        if self.is_open:
            self.write(",".join(entry(*own) for own in self.results.items()) + END)
            self.is_open = False

    def write(self, results: str) -> None:
        members = "".join(f"{dumps(key)}: {dumps(value)},\n" for key, value in self.header.items())
        target = self.path.resolve()
        draft = target.with_name(f"{target.name}.{os.getpid()}")
        draft.write_text(f'{{\n{members}"cache": {{{results}', encoding="utf-8")
        draft.replace(target)


def with_suffix(path: str | os.PathLike[str]) -> Path:
    name = os.fspath(path)
    return Path(name if name.endswith(".json") else f"{name}.json")


def key_of(params: Params) -> str:
    return ",".join(str(value) for value in params.values())


def entry(key: str, result: Params) -> str:
    return f"\n{dumps(key)}: {dumps(result)}"


def dumps(value: Any) -> str:
    def plain(own: Any) -> Any:
        if isinstance(own, np.ndarray | np.generic):
            return own.tolist()
        return list(own) if isinstance(own, range | set) else str(own)

    return json.dumps(value, default=plain)


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def read(path: Path) -> dict[str, Any]:
    text = path.read_text(encoding="utf-8-sig").rstrip()
    try:
        contents = json.loads(text)
    except json.JSONDecodeError as cause:
        try:
            # An interrupted run leaves it open.
            contents = json.loads(text.removesuffix(",") + END)
        except json.JSONDecodeError:
            raise InputError(f"{path} is no cache of Kernel Tuner's, and is left as it is: {cause}") from None
    if not isinstance(contents, dict) or not isinstance(contents.get("cache"), dict):
        raise InputError(f"{path} is no cache of Kernel Tuner's, and is left as it is: it has no `cache`")
    return contents


def with_error(result: Params) -> Params:
    """Earlier versions of Kernel Tuner put a failure's name in the place of the objective."""
    failures = [ERRORS[value] for value in result.values() if isinstance(value, str) and value in ERRORS]
    return {**result, util.ERROR: failures[0]()} if failures else result
