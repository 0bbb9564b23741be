"""The two functions, with Kernel Tuner's arguments in its order."""

import contextlib
import os
import platform as machine
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from .. import _jobs, _native
from .._errors import InputError, NoAnswerError
from . import _devices, _gpu_arrays, _kernel
from ._arguments import Arguments, Check
from ._cache import Cache, key_of
from ._devices import Device
from ._expressions import Params
from ._kernel import Grid, Kernel, Language
from ._results import SPENT, OutOfTime, Results
from ._search import Measured, Search
from ._space import Restriction, Space
from ._strategies import Strategy, objectives_of

RESERVED_NAMES = {"time", "grid_size_x", "grid_size_y", "grid_size_z"}
# No GPU limits a work-group to fewer work-items.
SMALLEST_LIMIT_ON_A_GROUP = 256


def tune_kernel(
    kernel_name: str,
    kernel_source: Any,
    problem_size: Any,
    arguments: Sequence[Any],
    tune_params: Mapping[str, Iterable[Any]],
    grid_div_x: Any = None,
    grid_div_y: Any = None,
    grid_div_z: Any = None,
    restrictions: Any = None,
    answer: Sequence[Any] | None = None,
    atol: float = 1e-6,
    verify: Callable[..., Any] | None = None,
    verbose: bool = False,
    lang: str | None = None,
    device: int = 0,
    platform: int = 0,
    smem_args: Any = None,
    cmem_args: Any = None,
    texmem_args: Any = None,
    compiler: str | None = None,
    compiler_options: Sequence[str] | None = None,
    defines: Mapping[str, Any] | None = None,
    log: Any = None,
    iterations: int = 7,
    block_size_names: Sequence[str] | None = None,
    quiet: bool = False,
    strategy: str | None = None,
    strategy_options: Mapping[str, Any] | None = None,
    cache: str | os.PathLike[str] | None = None,
    metrics: Mapping[str, Any] | None = None,
    simulation_mode: bool | None = None,
    parallel: bool | int | None = None,
    observers: Any = None,
    objective: str | list[str] | None = None,
    objective_higher_is_better: bool | list[bool] | None = None,
    objectives: Mapping[str, bool] | None = None,
    seed: int | None = None,
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Times configurations of a kernel. Returns a dict for each, and one about the device that has `best_config`.

    A result has its parameters, `time` and `times` in milliseconds, and the metrics; or else `__error__`. A wrong
    output and a mistake in the source raise `RuntimeError`. An argument that cutset does not support raises
    `NotImplementedError`.
    """
    refuse(texmem_args=texmem_args, log=log, observers=observers)
    if reserved := RESERVED_NAMES & tune_params.keys():
        raise InputError(f"`tune_params` cannot have a parameter {min(reserved)!r}")
    if iterations < 1:
        raise InputError("`iterations` must be at least 1")
    how = Strategy.of(strategy, strategy_options)
    space = Space(tune_params)
    names = _kernel.block_size_names(block_size_names, tune_params)
    grid = Grid(problem_size, [grid_div_x, grid_div_y, grid_div_z], names)
    kernel = Kernel(kernel_name, kernel_source, grid, lang, defines, compiler, compiler_options, smem_args)
    # A simulation launches nothing, so scripts give it any arguments.
    passed = Arguments([]) if simulation_mode else Arguments(arguments, cmem_args)
    check = Check(passed, None, atol, None) if simulation_mode else Check(passed, answer, atol, verify)
    goals = objectives_of(objective, objective_higher_is_better, objectives)
    results = Results(
        check, Cache(cache) if cache else None, metrics or {}, goals, quiet, verbose, bool(simulation_mode)
    )

    target = None if simulation_mode else device_for(kernel, passed, platform, device)
    device_name = target.name if target else recorded_device(results.cache)
    if results.cache:
        results.cache.require(header_of(device_name, kernel, space, list(goals)))
    if not quiet:
        print(f"{'Using' if target else 'Simulating'}: {device_name}")

    rules = space.restrictions(restrictions)
    configurations = space.configurations(rules + limits(space, names, target))
    if target is None:
        configurations = [own for own in configurations if is_simulated(space.params(own), grid, results)]
    budget = how.budget(len(configurations))
    if verbose and not quiet:
        print(f"{len(configurations)} configurations pass the restrictions.")
    if target is None and how.time_limit:
        results.simulated_limit = 1000 * how.time_limit
    needs_the_device = not all(results.knows(space.params(own)) for own in configurations)

    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.suppress(OutOfTime))
        if results.cache:
            stack.callback(results.cache.close)
        if configurations:
            Search(kernel, passed, space, results, iterations).run(
                configurations,
                target if needs_the_device else None,
                check.inspected,
                len(goals),
                strategy=how.name,
                budget=budget,
                tune_time=how.time_limit if target else None,
                seed=random.getrandbits(32) if seed is None else seed,
                jobs=None if parallel in (None, False) or parallel is True else parallel,
            )
    for fault in results.faults:
        _jobs.warn(f"a configuration has failed: {fault}")

    listed = list(results.by_key.values())
    if how.name == "exhaustive":
        keys = (key_of(space.params(own)) for own in configurations)
        listed = [results.by_key[key] for key in keys if key in results.by_key]
    env = environment(device_name, target, results) | {"iterations": iterations, "compiler_options": compiler_options}
    if listed:
        best = results.best()
        env["best_config"] = best[0] if len(goals) == 1 else best
        if not quiet:
            print("best performing configuration:", *(results.line(list(space.values), own) for own in best), sep="\n")
    elif not quiet:
        print("no results to report")
    return listed, env


def run_kernel(
    kernel_name: str,
    kernel_source: Any,
    problem_size: Any,
    arguments: Sequence[Any],
    params: Mapping[str, Any],
    grid_div_x: Any = None,
    grid_div_y: Any = None,
    grid_div_z: Any = None,
    lang: str | None = None,
    device: int = 0,
    platform: int = 0,
    smem_args: Any = None,
    cmem_args: Any = None,
    texmem_args: Any = None,
    compiler: str | None = None,
    compiler_options: Sequence[str] | None = None,
    defines: Mapping[str, Any] | None = None,
    block_size_names: Sequence[str] | None = None,
    quiet: bool = False,
    log: Any = None,
) -> list[Any]:
    """Runs one configuration once, and returns what each argument holds afterwards. Only arrays on a GPU change."""
    refuse(texmem_args=texmem_args, log=log)
    grid = Grid(problem_size, [grid_div_x, grid_div_y, grid_div_z], _kernel.block_size_names(block_size_names, params))
    kernel = Kernel(kernel_name, kernel_source, grid, lang, defines, compiler, compiler_options, smem_args)
    passed = Arguments(arguments, cmem_args)
    target = device_for(kernel, passed, platform, device)
    if not quiet:
        print(f"Using: {target.name}")
    once = SingleRun(passed)
    space = Space({name: [value] for name, value in params.items()})
    Search(kernel, passed, space, once, 0).run([(0,) * len(params)], target, passed.arrays, 1, jobs=1)
    return once.outputs


class SingleRun:
    def __init__(self, arguments: Arguments) -> None:
        self.arguments = arguments
        self.outputs = list(arguments.originals)

    def knows(self, params: Params) -> bool:
        return False

    def recall(self, params: Params) -> list[float] | None:
        raise AssertionError("it knows no result")

    def accepts(self, contents: Sequence[bytes]) -> bool:
        for position, own in zip(self.arguments.arrays, contents, strict=True):
            self.outputs[position] = _gpu_arrays.after_a_run(
                self.outputs[position], self.arguments.array(position, own)
            )
        return True

    def record(self, params: Params, measured: Measured) -> list[float] | None:
        if measured.outcome != "ok":
            raise NoAnswerError(f"{measured.outcome.replace('_', ' ')}: {measured.log}")
        return [0.0]


def refuse(**unsupported: Any) -> None:
    for name, value in unsupported.items():
        if value:
            raise NotImplementedError(f"cutset does not support `{name}`")


def device_for(kernel: Kernel, arguments: Arguments, platform: int, device: int) -> Device:
    if kernel.language == Language.CUDA:
        return _devices.cuda_device(device)
    for name, value in {"smem_args": kernel.shared_bytes, "cmem_args": arguments.symbols}.items():
        if value:
            raise NotImplementedError(f"cutset supports `{name}` only in CUDA")
    return _devices.host() if kernel.language == Language.C else _devices.opencl_device(platform, device)


def recorded_device(cache: Cache | None) -> str:
    if cache is None or not cache.header:
        raise InputError("`simulation_mode` needs a `cache` file that exists")
    return str(cache.header.get("device_name"))


def limits(space: Space, block_size_names: Sequence[str], device: Device | None) -> list[Restriction]:
    return [space.largest_group(block_size_names, device.largest_group)] if device else []


def is_simulated(params: Params, grid: Grid, results: Results) -> bool:
    """A cache does not say how large its device's work-groups could be, but it has none that were too large."""
    assert results.cache
    x, y, z = grid.block(params)
    return key_of(params) in results.cache.results or x * y * z <= SMALLEST_LIMIT_ON_A_GROUP


def header_of(device_name: str, kernel: Kernel, space: Space, objectives: list[str]) -> dict[str, Any]:
    size = kernel.grid.problem_size
    return {
        "device_name": device_name,
        "kernel_name": kernel.name,
        "problem_size": "callable" if callable(size) else size,
        "tune_params_keys": list(space.values),
        "tune_params": space.values,
        "objective": objectives[0] if len(objectives) == 1 else objectives,
    }


def environment(device_name: str, device: Device | None, results: Results) -> dict[str, Any]:
    env: dict[str, Any] = {"device_name": device_name, "cutset_version": _native.VERSION, "os": machine.platform()}
    if device:
        env |= {"platform_name": device.hardware["platform"], "driver_version": device.hardware["driver"]}
        if "architecture" in device.hardware:
            env["compute_capability"] = str(device.hardware["architecture"])
    else:
        env |= {"simulation": True, "simulated_time": results.simulated_time}
    return env | {f"total_{spent}": sum(own.get(spent, 0) for own in results.by_key.values()) for spent in SPENT}
