"""The steps. Each does the earlier ones that the store lacks, as the command of its name does."""

import difflib
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
import tomli_w

from . import _jobs, _keywords, results
from ._document import CONTENTS, EXPECTED, Arrays
from ._errors import NoAnswerError
from ._model import AnyPath, Attached, Model, as_model
from ._outline import raise_first_exception
from ._plan import Plan
from ._records import Call

DEFAULT_STORE = ".cutset/results.db"
Format = Literal["plan", "header", "options", "t4", "csv", "costs", "dot", "svg", "front"]


def prune(model: Model | AnyPath, **flags: Unpack[_keywords.Prune]) -> results.Pruning:
    """Counts the configurations that can run, and explains the rest."""
    return results.Pruning._of(do("prune", model, flags, _keywords.Prune))


def tune(model: Model | AnyPath, **flags: Unpack[_keywords.Tune]) -> results.Tuning:
    """Finds each task's best configurations on each device. After Ctrl-C, the same call goes on from the store."""
    return results.Tuning._of(do("tune", model, flags, _keywords.Tune))


def map(model: Model | AnyPath, **flags: Unpack[_keywords.Map]) -> results.Mapping:
    """Finds the best placement of a model's tasks, or of a cost graph's."""
    return results.Mapping._of(do("map", model, flags, _keywords.Map))


def run(model: Model | AnyPath, *, plan: Plan | AnyPath | None = None, **flags: Unpack[_keywords.Run]) -> results.Run:
    """Executes the placement or a plan, verifies its frames, and compares its period with the prediction."""
    if not isinstance(plan, Plan):
        return results.Run._of(do("run", model, flags, _keywords.Run, plan))
    with tempfile.TemporaryDirectory() as folder:
        plan.save(path := Path(folder, "plan.json"))
        return run(model, plan=path, **flags)


def explore(
    model: Model | AnyPath, *, report: AnyPath | None = None, **flags: Unpack[_keywords.Explore]
) -> results.Exploration:
    """Prunes, tunes, maps and runs. With `report` it also writes the HTML report to that file."""
    return results.Exploration(do("explore", model, flags, _keywords.Explore, report))


def export(model: Model | AnyPath, format: Format, **flags: Unpack[_keywords.Export]) -> str:
    """Returns the text that `cutset export` writes for the flag `--FORMAT`."""
    attached, keywords = prepare("export", model, flags, _keywords.Export)
    try:
        return _jobs.perform(lambda job: job.export(format, attached.source, keywords))
    finally:
        raise_first_exception(attached.references)


def do(step: str, model: Model | AnyPath, flags: Mapping[str, Any], known: type, file: AnyPath | None = None) -> Call:
    attached, keywords = prepare(step, model, flags, known)
    path = None if file is None else Path(file)
    findings = _jobs.perform(lambda job: job.step(step, attached.source, keywords, path))
    raise_first_exception(attached.references)
    call = Call(findings, attached.outline.name)
    try:
        findings.check()
    except NoAnswerError as error:
        error.tune = results.Tuning._of(call) if findings.result("tune") else None
        raise
    return call


def prepare(
    step: str, model: Model | AnyPath, flags: Mapping[str, Any], known: type
) -> tuple[Attached, dict[str, Any]]:
    """Returns the model with its arrays, and the keywords for the engine."""
    for name in flags.keys() - known.__annotations__.keys():
        hint = "".join(
            f"; did you mean `{near}`?" for near in difflib.get_close_matches(name, known.__annotations__, 1)
        )
        raise TypeError(f"{step}() has no keyword `{name}`{hint}")
    keywords: dict[str, Any] = {"store": DEFAULT_STORE, **flags}
    if isinstance(flags.get("platform"), Mapping):
        keywords["platform"] = None
        keywords["platform_text"] = tomli_w.dumps(flags["platform"])

    arrays = []
    for flag, key in [("input", CONTENTS), ("expected", EXPECTED)]:
        if isinstance(given := flags.get(flag), Mapping):
            keywords[flag] = {buffer: own for buffer, own in given.items() if isinstance(own, str | os.PathLike)}
            arrays += [Arrays(key, own, buffer) for buffer, own in given.items() if buffer not in keywords[flag]]

    keywords["set"] = {name: expression(value) for name, value in dict(flags.get("set") or {}).items()}
    return as_model(model)._attach(keywords["set"].items(), arrays), keywords


def expression(value: object) -> str:
    return str(np.asarray(value).tolist() if isinstance(value, np.ndarray | list | tuple) else value)
