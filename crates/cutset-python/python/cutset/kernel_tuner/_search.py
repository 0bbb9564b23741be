"""Has the engine search among a script's configurations, and answers its questions about each."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from .. import _jobs, _native
from . import _host_code
from ._arguments import Argument, Arguments
from ._devices import Device
from ._expressions import Params
from ._kernel import Kernel, Language, Launch
from ._space import Positions, Space

# Kernel Tuner has no deadline, so a script may have slow kernels. This one is for a hang.
DEADLINE_SECONDS = 600
NANOSECONDS_IN_A_MILLISECOND = 1e6


@dataclass(frozen=True)
class Measured:
    """Times are in milliseconds."""

    # One of the outcomes of cutset's trials.
    outcome: str
    log: str
    times: list[float]
    compile_time: float
    verification_time: float
    benchmark_time: float


class Script(Protocol):
    """What is done with the results. The costs of a configuration are None if it has failed."""

    def knows(self, params: Params) -> bool: ...
    def recall(self, params: Params) -> list[float] | None: ...
    def record(self, params: Params, measured: Measured) -> list[float] | None: ...
    def accepts(self, contents: Sequence[bytes]) -> bool: ...


@dataclass(frozen=True)
class Request:
    """What the engine needs to start. It names an array by its position among the arrays."""

    parameters: list[tuple[str, list[str]]]
    configurations: Sequence[Positions]
    objectives: int
    device: _native.Device | None
    arguments: list[Argument]
    inspected: list[int]
    samples: int
    reported: list[int]


class Search:
    def __init__(self, kernel: Kernel, arguments: Arguments, space: Space, script: Script, samples: int) -> None:
        self.kernel = kernel
        self.arguments = arguments
        self.space = space
        self.script = script
        self.samples = samples
        self.passed: list[Argument] = []

    def run(
        self,
        configurations: Sequence[Positions],
        device: Device | None,
        inspected: Sequence[int],
        objectives: int,
        **keywords: Any,
    ) -> None:
        """Without a device, the script must know every result. `inspected` has positions among the arguments."""
        is_native = device is not None and self.kernel.language == Language.C
        extras = [_host_code.empty_log(self.samples)] if is_native else self.arguments.symbols
        self.passed = self.arguments.passed + extras
        request = Request(
            parameters=[(name, list(map(str, values))) for name, values in self.space.values.items()],
            configurations=configurations,
            objectives=objectives,
            device=device.native if device else None,
            arguments=self.passed if device else [],
            inspected=[self.arguments.arrays.index(position) for position in inspected],
            samples=self.samples,
            reported=[len(self.arguments.arrays)] if is_native else [],
        )
        keywords |= {"timeout": DEADLINE_SECONDS, "build_timeout": DEADLINE_SECONDS}
        _jobs.perform(lambda job: _native.search(job, request, self, keywords))

    # The engine calls the rest, from its own threads.

    def knows(self, positions: Positions) -> bool:
        return self.script.knows(self.space.params(positions))

    def recall(self, positions: Positions) -> list[float] | None:
        return self.script.recall(self.space.params(positions))

    def launch(self, positions: Positions) -> Launch:
        return self.kernel.launch(self.space.params(positions), self.passed)

    def accepts(self, _: Positions, contents: Sequence[bytes]) -> bool:
        return self.script.accepts(contents)

    def record(self, positions: Positions, measurement: str, reported: Sequence[bytes]) -> list[float] | None:
        trial = json.loads(measurement)
        times = [sample / NANOSECONDS_IN_A_MILLISECOND for sample in trial["samples"]]
        returned = _host_code.returned_times(reported[0]) if reported else []
        spent = [trial["spent"][work] / NANOSECONDS_IN_A_MILLISECOND for work in ("building", "verifying", "timing")]
        measured = Measured(trial["outcome"], trial["log"], returned or times, *spent)
        return self.script.record(self.space.params(positions), measured)
