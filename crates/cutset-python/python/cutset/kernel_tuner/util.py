"""What scripts use to read results."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

ERROR = "__error__"


class ErrorConfig(str):
    """Why a configuration has no time. A result has it under `__error__`, and it is its class's name."""

    def __new__(cls, *_: object) -> "ErrorConfig":
        return super().__new__(cls, cls.__name__)


class InvalidConfig(ErrorConfig):
    """Its work-groups are too large for the device."""


class CompilationFailedConfig(ErrorConfig):
    """The built kernel needs more than the device has."""


class RuntimeFailedConfig(ErrorConfig):
    """It did not launch, or it crashed, hung or wrote outside its arrays."""


def get_config_string(
    params: Mapping[str, Any], keys: Collection[str] | None = None, units: Mapping[str, str] | None = None
) -> str:
    """One line with these of a result's values, or with all."""

    def item(name: str, value: Any) -> str:
        number = f"{value:.3f}" if isinstance(value, float) else str(value)
        return f"{name}={number}{(units or {}).get(name, '')}"

    return ", ".join(item(name, value) for name, value in params.items() if not keys or name in keys)


def get_best_config(
    results: Sequence[dict[str, Any]], objective: str, objective_higher_is_better: bool = False
) -> dict[str, Any]:
    """The best of the results that ran. If none did, it is the first."""
    pick = max if objective_higher_is_better else min
    ran = [result for result in results if ERROR not in result]
    return pick(ran, key=lambda result: result[objective]) if ran else results[0]
