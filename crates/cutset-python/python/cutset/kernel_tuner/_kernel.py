"""A script's kernel: from a configuration to its source, with its macros, and its launch."""

import math
import os
import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from pathlib import Path
from typing import Any

from .. import _jobs
from .._errors import InputError
from . import _host_code
from ._arguments import Argument
from ._expressions import Params, substituted, value_of

AXES = "xyz"
BLOCK_SIZE_NAMES = [f"block_size_{axis}" for axis in AXES]
DEFAULT_BLOCK = (256, 1, 1)
OPTIONS_OF_HEADERS = {"CL/cl.h": "-lOpenCL", "<omp.h>": "-fopenmp"}
# No source of a kernel does without all of these, and few paths have any.
MARKS_OF_CODE = re.compile(r"[;{}\n]")
UNROLL_FACTOR = "loop_unroll_factor"


class Language(Enum):
    """Each has the values of `lang` that mean it. Kernel Tuner has three back ends for CUDA."""

    OPENCL = ("opencl",)
    CUDA = ("cuda", "cupy", "nvcuda", "pycuda")
    C = ("c",)


@dataclass(frozen=True)
class Launch:
    source: str
    options: list[str]
    entry: str
    global_size: list[int] = field(default_factory=list)
    local_size: list[int] = field(default_factory=list)
    is_cuda: bool = False
    shared_bytes: int = 0
    # Only C has one.
    compiler: str | None = None
    folder: Path = field(default_factory=Path.cwd)
    include_folders: list[Path] = field(default_factory=list)


@dataclass
class Grid:
    problem_size: Any
    divisors: Sequence[Any]
    block_size_names: Sequence[str]

    def block(self, params: Params) -> list[int]:
        return [int(params.get(name, size)) for name, size in zip(self.block_size_names, DEFAULT_BLOCK, strict=True)]

    def blocks(self, params: Params) -> list[int]:
        given = self.problem_size(params) if callable(self.problem_size) else self.problem_size
        listed = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        sizes = [int(value_of(size, params)) for size in listed]
        if not 1 <= len(sizes) <= len(AXES):
            raise InputError(f"`problem_size` must have one to three dimensions, not {given!r}")
        sizes += [1] * (len(AXES) - len(sizes))
        blocks = []
        for axis, size, divisor, name in zip(AXES, sizes, self.divisors, self.block_size_names, strict=True):
            by = params.get(name, 1) if divisor is None else product_of(divisor, params)
            if size < 1 or by <= 0:
                raise InputError(f"`problem_size` is {size} and `grid_div_{axis}` is {by}, at {params}")
            blocks.append(math.ceil(size / by))
        return blocks


class Kernel:
    def __init__(
        self,
        name: str,
        source: Any,
        grid: Grid,
        lang: str | None,
        defines: Mapping[str, Any] | None,
        compiler: str | None,
        options: Sequence[str] | None,
        shared: Mapping[str, Any] | None,
    ) -> None:
        self.name = name
        self.main, *self.others = source if isinstance(source, list | tuple) else [source]
        self.grid = grid
        self.defines = defines
        self.compiler = compiler
        self.options = list(options or [])
        self.lang = lang
        if shared and set(shared) != {"size"}:
            raise InputError("`smem_args` has one key, 'size'")
        self.shared_bytes = shared["size"] if shared else 0
        # It holds the further source files, once for each configuration.
        self.folder = tempfile.TemporaryDirectory(prefix="cutset-") if self.others else None

    @cached_property
    def language(self) -> Language:
        if self.lang is None and callable(self.main):
            raise TypeError("a function as `kernel_source` needs `lang`")
        lang = self.lang or language_of(text_of(self.main, {}))
        language = next((known for known in Language if lang.lower() in known.value), None)
        if language is None:
            raise NotImplementedError(f"cutset does not support `lang` {lang}, only OpenCL, CUDA and C")
        if self.compiler is not None and language != Language.C:
            raise InputError("`compiler` is for lang='C'")
        return language

    def launch(self, params: Params, arguments: Sequence[Argument]) -> Launch:
        if self.language == Language.C:
            return self.native_launch(params, arguments)
        block = self.grid.block(params)
        items = [blocks * size for blocks, size in zip(self.grid.blocks(params), block, strict=True)]
        launch = Launch(self.source(params), self.options, substituted(self.name, params), items, block)
        if self.language == Language.OPENCL:
            return launch
        shared_bytes = int(value_of(self.shared_bytes, params))
        if shared_bytes < 0:
            raise InputError(f"`smem_args` has a size of {shared_bytes}, at {params}")
        source = without_unrolling(launch.source, params)
        return replace(launch, source=source, is_cuda=True, shared_bytes=shared_bytes, include_folders=self.folders())

    def folders(self) -> list[Path]:
        return [Path.cwd(), *([Path(self.main).parent.absolute()] if is_path(self.main) else [])]

    def native_launch(self, params: Params, arguments: Sequence[Argument]) -> Launch:
        source = self.source(params)
        # Kernel Tuner optimises nothing unless it is told to. With a C compiler, the source is still C++.
        options = ["-O0", *self.options, "-lstdc++"]
        options += [option for header, option in OPTIONS_OF_HEADERS.items() if header in source]
        source += _host_code.timed_call(substituted(self.name, params), arguments)
        compiler = self.compiler or "g++"
        return Launch(source, options, _host_code.ENTRY, compiler=compiler, include_folders=self.folders())

    def source(self, params: Params) -> str:
        macros = self.macros(params)
        text = text_of(self.main, params)
        for other in self.others:
            assert self.folder
            copy = Path(tempfile.mkdtemp(dir=self.folder.name), Path(other).name)
            copy.write_text(macros + text_of(Path(other), params), encoding="utf-8")
            text = text.replace(os.fspath(other), str(copy))
        return macros + text

    def macros(self, params: Params) -> str:
        if self.defines is None:
            grid = {f"grid_size_{axis}": blocks for axis, blocks in zip(AXES, self.grid.blocks(params), strict=True)}
            block = dict(zip(self.grid.block_size_names, self.grid.block(params), strict=True))
            macros = grid | block | params | {"kernel_tuner": 1}
        else:
            macros = dict(self.defines)
        lines = []
        for name, body in macros.items():
            if not name.isidentifier():
                raise InputError(f"{name!r} cannot be the name of a macro")
            text = str(body(params)) if callable(body) else substituted(str(body), params)
            lines.append(f"#define {name} " + text.replace("\n", "\\\n"))
        return "\n".join([*lines, "#line 1", ""])


def block_size_names(given: Sequence[str] | None, parameters: Iterable[str]) -> list[str]:
    """The default names are also found in another letter case."""
    if given is not None and len(given) > len(AXES):
        raise InputError("`block_size_names` has more than three names")
    for name in set(given or []) - set(parameters):
        _jobs.warn(f"`block_size_names` has {name!r}, which is no parameter")
    spelled = {name.lower(): name for name in parameters}
    defaults = [spelled.get(name, name) for name in BLOCK_SIZE_NAMES]
    return [*(given or []), *defaults[len(given or []) :]]


def without_unrolling(source: str, params: Params) -> str:
    """A factor of 0 leaves the unrolling to the compiler."""
    for name in (name for name, factor in params.items() if UNROLL_FACTOR in name and factor == 0):
        source = re.sub(rf"#[ \t]*pragma[ \t]+unroll[ \t]+{re.escape(name)}\b", "", source)
    return source


def product_of(divisor: Any, params: Params) -> Any:
    if isinstance(divisor, str):
        return int(value_of(divisor, params))
    if isinstance(divisor, Iterable):
        return math.prod(product_of(own, params) for own in divisor)
    return value_of(divisor, params)


def is_path(source: Any) -> bool:
    return isinstance(source, os.PathLike) or (isinstance(source, str) and not MARKS_OF_CODE.search(source))


def text_of(source: Any, params: Params) -> str:
    if callable(source):
        return str(source(dict(params)))
    return Path(source).read_text(encoding="utf-8-sig", errors="replace") if is_path(source) else str(source)


def language_of(text: str) -> str:
    if "__global__" in text:
        return "CUDA"
    return "OpenCL" if re.search(r"__kernel|\bkernel\s+void\b", text) else "C"
