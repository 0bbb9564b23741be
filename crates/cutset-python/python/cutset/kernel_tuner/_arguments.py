"""A script's arguments and its answer, as the workers take them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from inspect import signature
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .._errors import InputError
from .._layout import Bytes, as_bytes
from . import _gpu_arrays

# That of `numpy.allclose`, which Kernel Tuner compares with.
RELATIVE_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Argument:
    kind: Literal["array", "scalar", "local"]
    # The name of its type in a model.
    element: str
    contents: Bytes
    # What a worker compares an array with.
    expected: Bytes | None = None
    absolute_tolerance: float = 0.0
    relative_tolerance: float = RELATIVE_TOLERANCE
    # The `__constant__` variable that an array fills.
    symbol: str | None = None


class Arguments:
    def __init__(self, given: Sequence[Any], constants: Mapping[str, Any] | None = None) -> None:
        if not isinstance(given, list | tuple):
            raise TypeError("`arguments` must be a list of numpy arrays and scalars")
        self.originals = list(given)
        self.given = [_gpu_arrays.on_host(own) for own in given]
        self.passed = [passed(own, f"arguments[{position}]") for position, own in enumerate(self.given)]
        self.arrays = [position for position, own in enumerate(self.passed) if own.kind == "array"]
        self.symbols = [symbol(name, values) for name, values in (constants or {}).items()]

    def array(self, position: int, contents: bytes) -> NDArray[Any]:
        """What an argument holds after a launch."""
        like = self.given[position]
        return np.frombuffer(bytearray(contents), like.dtype).reshape(like.shape, order=order_of(like))


class Check:
    """How outputs are verified: in the workers if they can, and else in this process."""

    def __init__(self, arguments: Arguments, answer: Any, atol: float, verify: Callable[..., Any] | None) -> None:
        if answer is not None and len(answer) != len(arguments.given):
            raise TypeError(f"`answer` has {len(answer)} entries, and `arguments` {len(arguments.given)}")
        self.arguments = arguments
        self.answer = answer
        self.atol = atol
        self.verify = verify
        # The positions of the arguments that come back to this process.
        self.inspected: list[int] = []
        if verify is not None:
            self.inspected = [at for at in arguments.arrays if answer is None or answer[at] is not None]
            if not self.inspected:
                raise InputError("`verify` would get no output, since `answer` has None for every array")
        elif answer is not None:
            for position in (at for at, expected in enumerate(answer) if expected is not None):
                self.expect(position, np.asarray(_gpu_arrays.on_host(answer[position])))

    def expect(self, position: int, expected: NDArray[Any]) -> None:
        given = self.arguments.given[position]
        if position not in self.arguments.arrays:
            if not np.allclose(expected, given, atol=self.atol):
                raise InputError(f"answer[{position}] differs from its scalar argument, which no kernel can change")
            return
        if expected.size != given.size:
            raise InputError(f"answer[{position}] has {expected.size} values, and its argument {given.size}")
        # Rounding to 32 bits is far below the tolerance.
        is_rounded = given.dtype == np.float32 and expected.dtype == np.float64
        if given.dtype.kind not in "iuf" or not (expected.dtype == given.dtype or is_rounded):
            self.inspected.append(position)
            return
        values = expected.astype(given.dtype, copy=False).reshape(given.shape).ravel(order_of(given))
        own = self.arguments.passed[position]
        self.arguments.passed[position] = replace(own, expected=as_bytes(values), absolute_tolerance=self.atol)

    def accepts(self, contents: Sequence[bytes]) -> bool:
        found: list[Any] = [None] * len(self.arguments.given)
        for position, own in zip(self.inspected, contents, strict=True):
            found[position] = self.arguments.array(position, own)
        if self.verify is None:
            return all(is_close(_gpu_arrays.on_host(self.answer[at]), found[at], self.atol) for at in self.inspected)
        for position in self.inspected:
            found[position] = _gpu_arrays.like(self.arguments.originals[position], found[position])
        tolerance = {"atol": self.atol} if "atol" in signature(self.verify).parameters else {}
        return bool(self.verify(self.answer, found, **tolerance))


def is_close(expected: Any, found: NDArray[Any], atol: float) -> bool:
    if found.dtype.names:
        return all(is_close(expected[field], found[field], atol) for field in found.dtype.names)
    return bool(np.allclose(np.ravel(expected), found.ravel(), atol=atol, equal_nan=True))


def symbol(name: str, values: Any) -> Argument:
    given = _gpu_arrays.on_host(values)
    array = np.atleast_1d(given) if isinstance(given, np.generic) else given
    return replace(passed(array, f"cmem_args[{name!r}]"), symbol=name)


def passed(given: Any, name: str) -> Argument:
    if type(given).__name__ == "LocalMemory":
        return Argument("local", "u8", np.zeros(given.size, np.uint8))
    if not isinstance(given, np.ndarray | np.generic) or given.dtype.hasobject:
        raise TypeError(f"{name} is a {type(given).__name__}; give a numpy array, or a scalar such as numpy.int32")
    if given.size == 0:
        raise InputError(f"{name} is empty")
    number = number_in(given.dtype)
    element = f"{number.kind}{8 * number.itemsize}"
    if isinstance(given, np.ndarray):
        return Argument("array", element, as_bytes(given.ravel(order_of(given))))
    lanes = given.itemsize // number.itemsize
    vector = f"x{lanes}" if lanes in (2, 4, 8, 16) else ""
    return Argument("scalar", element + vector, as_bytes(np.array(given)))


def number_in(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type of all its numbers, if they have one that OpenCL knows. Anything else is bytes."""
    if dtype.names:
        numbers = {number_in(dtype[name].base) for name in dtype.names}
        return numbers.pop() if len(numbers) == 1 else np.dtype(np.uint8)
    if not dtype.isnative:
        raise InputError(f"an argument has {dtype}, whose byte order is not the machine's")
    number = np.finfo(dtype).dtype if dtype.kind == "c" else dtype
    return number if number.kind in "iuf" and number.itemsize <= 8 else np.dtype(np.uint8)


def order_of(array: NDArray[Any]) -> Literal["C", "F"]:
    """A kernel gets an array's memory as it lies."""
    return "F" if array.flags.f_contiguous and not array.flags.c_contiguous else "C"
