"""The exceptions, one for each of the command's exit statuses. Their text is the command's diagnostic."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .results import Tuning


class Error(Exception):
    """The base of cutset's exceptions."""


class InputError(Error, ValueError):
    """The model, a file that it names, an array or an option is at fault."""


class MachineError(Error, RuntimeError):
    """The machine lacks something, such as OpenCL or room on a disk."""


class NoAnswerError(Error, RuntimeError):
    """A space is empty, nothing ran correctly, no placement fits, or a task or a frame has failed."""

    tune: "Tuning | None" = None
    """The trials with their logs, if a call of `tune` or `explore` came so far."""


class CutsetWarning(UserWarning):
    """What the command prints as a warning."""
