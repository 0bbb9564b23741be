"""Prunes, tunes, maps and runs compute kernels.

    model = cutset.Model.load("model.toml")
    result = cutset.explore(model, budget=50)
    with cutset.Pipeline(model, result.plan) as pipeline:
        for outputs in pipeline.stream(frames):
            ...

`cutset.kernel_tuner` runs scripts that were written for Kernel Tuner.
"""

from . import _native, results
from ._errors import CutsetWarning, Error, InputError, MachineError, NoAnswerError
from ._model import Model
from ._pipeline import Pipeline, Port
from ._plan import Plan
from ._steps import explore, export, prune, run, tune
from ._steps import map as map

__version__ = _native.VERSION
# `map` is left out, so that `import *` does not hide Python's own.
__all__ = [
    "CutsetWarning",
    "Error",
    "InputError",
    "MachineError",
    "Model",
    "NoAnswerError",
    "Pipeline",
    "Plan",
    "Port",
    "explore",
    "export",
    "prune",
    "results",
    "run",
    "tune",
]
