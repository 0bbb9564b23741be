"""Writes the results of `tune_kernel` in the T4 format, and a description of the machine."""

import os
import platform
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .. import _native
from . import util
from ._cache import dumps, with_suffix

T4_VERSION = "1.0.0"
INVALIDITY: dict[type, str] = {util.CompilationFailedConfig: "compile", util.RuntimeFailedConfig: "runtime"}


def store_output_file(
    output_filename: str | os.PathLike[str],
    results: Sequence[Mapping[str, Any]],
    tune_params: Iterable[str],
    objective: str = "time",
) -> None:
    """`.json` is added to a name that lacks it."""
    entries = [t4_entry(result, list(tune_params), objective) for result in results]
    write(output_filename, {"results": entries, "schema_version": T4_VERSION, "metadata": {"timeunit": "milliseconds"}})


def store_metadata_file(metadata_filename: str | os.PathLike[str]) -> None:
    """`.json` is added to a name that lacks it."""
    hardware = {"machine": platform.machine(), "cores": os.cpu_count()}
    environment = {"os": platform.platform(), "python": sys.version, "cutset": _native.VERSION}
    write(
        metadata_filename,
        {"metadata": {"hardware": hardware, "environment": environment}, "schema_version": T4_VERSION},
    )


def t4_entry(result: Mapping[str, Any], parameters: Sequence[str], objective: str) -> dict[str, Any]:
    has_run = util.ERROR not in result
    spent = {"compilation": "compile_time", "validation": "verification_time"}
    described = {*parameters, *spent.values(), "benchmark_time", "strategy_time", "framework_time"}
    numbers = {name: own for name, own in result.items() if name not in described and isinstance(own, int | float)}
    return {
        "timestamp": result.get("timestamp", ""),
        "configuration": {name: result[name] for name in parameters},
        "times": {name: result.get(key, 0) for name, key in spent.items()} | {"runtimes": result.get("times", [])},
        "invalidity": "correct" if has_run else INVALIDITY.get(type(result[util.ERROR]), "constraints"),
        "correctness": int(has_run),
        "measurements": [
            {"name": name, "value": value, "unit": "ms" if name == "time" else ""} for name, value in numbers.items()
        ],
        "objectives": [objective],
    }


def write(name: str | os.PathLike[str], contents: Mapping[str, Any]) -> None:
    path = with_suffix(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(dumps(contents), encoding="utf-8")
