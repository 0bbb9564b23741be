"""Reads the space of a T1 file. Its values and conditions are Python, which the peers run: use files that you trust."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class Space:
    parameters: dict[str, list[Any]]
    conditions: list[str]


def read_space(path: Path) -> Space:
    space = json.loads(path.read_text())["ConfigurationSpace"]
    parameters = {entry["Name"]: values_of(entry) for entry in space["TuningParameters"]}
    conditions = [entry["Expression"] for entry in space.get("Conditions", [])]
    return Space(parameters, conditions)


def values_of(parameter: dict[str, Any]) -> list[Any]:
    values = parameter["Values"]
    return values if isinstance(values, list) else list(eval(values, {}))
