"""Gives the objects of a result's JSON their fields as attributes, with the types that their classes declare."""

import functools
import html
import json
import types
import typing
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from . import _native
from ._errors import Error
from ._plan import Plan

FRAME_HEIGHT = "80vh"
STEPS = ["prune", "tune", "map", "run"]


@dataclass(frozen=True)
class Call:
    findings: "_native.Findings | Snapshot"
    model_name: str

    def __reduce__(self) -> tuple[Any, ...]:
        return Call, (Snapshot(self), self.model_name)


class Snapshot:
    """A call's findings as text, which can be pickled."""

    def __init__(self, call: Call) -> None:
        self.results = {step: call.findings.result(step) for step in STEPS}
        self.page = call.findings.html(call.model_name)
        self.planned: str | Error
        try:
            self.planned = call.findings.plan()
        except Error as error:
            self.planned = error

    def result(self, step: str) -> tuple[str, str] | None:
        return self.results[step]

    def html(self, name: str) -> str:
        return self.page

    def plan(self) -> str:
        if isinstance(self.planned, Error):
            raise self.planned
        return self.planned


class Record:
    """One object of the JSON. A field that it leaves out is None, or an empty list or dict."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields
        record: type = type(self)
        for name, declared in fields_of(record).items():
            # `from` is a keyword, so its attribute is `from_`.
            setattr(self, name, typed(fields.get(name.removesuffix("_")), declared))

    def to_dict(self) -> dict[str, Any]:
        """The object as the command's `--json` has it."""
        return self._fields

    def __repr__(self) -> str:
        plain = (f"{name}={value!r}" for name, value in self._fields.items() if not isinstance(value, list))
        return f"{type(self).__name__}({', '.join(plain)})"


class Reported:
    """What a call has found. A notebook shows it as the report."""

    _call: Call

    @property
    def html(self) -> str:
        """The report of the call's steps, as one page."""
        return self._call.findings.html(self._call.model_name)

    def _repr_html_(self) -> str:
        # In a frame, neither its style nor its script can reach the notebook.
        style = f"width: 100%; height: {FRAME_HEIGHT}; border: 0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


class Planned(Reported):
    @property
    def plan(self) -> Plan:
        """The configurations and the placement of this very result, for a `Pipeline`."""
        return Plan(self._call.findings.plan())


class StepResult(Record, Reported):
    """It prints as the command's text."""

    _step: ClassVar[str]
    _text: str

    @classmethod
    def _of(cls, call: Call) -> Self:
        found = call.findings.result(cls._step)
        if found is None:
            raise AttributeError(f"this call did not {cls._step}; its warning says why")
        result = cls(json.loads(found[0]))
        result._text = found[1]
        result._call = call
        return result

    def __repr__(self) -> str:
        return self._text


@functools.cache
def fields_of(record: type) -> dict[str, Any]:
    return {name: own for name, own in typing.get_type_hints(record).items() if not name.startswith("_")}


def typed(value: Any, declared: Any) -> Any:
    origin = typing.get_origin(declared)
    if origin is list:
        return [typed(item, typing.get_args(declared)[0]) for item in value or []]
    if origin is dict:
        return value or {}
    if value is None:
        return False if declared is bool else None
    if origin is types.UnionType:
        return typed(value, typing.get_args(declared)[0])
    if isinstance(declared, type) and issubclass(declared, Record):
        return declared(value)
    # A count that may pass 2^64 is a string in the JSON.
    return int(value) if declared is int else value
