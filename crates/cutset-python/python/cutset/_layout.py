"""Between numpy's arrays and a buffer's bytes, which are laid out as on the device."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import InputError

Bytes = NDArray[np.uint8]


@dataclass(frozen=True)
class Port:
    """A buffer as an array. A vector's lanes are its last dimension, and a vector of three has four."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]


@dataclass(frozen=True)
class Layout:
    port: Port
    # A buffer that no kernel uses is so many bytes, of any type.
    is_typed: bool

    @classmethod
    def of(cls, buffer: dict[str, Any]) -> Self:
        dtype = dtype_of(buffer["element"])
        return cls(Port(buffer["name"], dtype.base, (*buffer["shape"], *dtype.shape)), buffer["is_typed"])

    def array(self, contents: bytes) -> NDArray[Any]:
        """The array may be written to."""
        return np.frombuffer(bytearray(contents), self.port.dtype).reshape(self.port.shape)

    def frame(self, given: ArrayLike) -> Bytes:
        array = np.asarray(given)
        if not self.is_typed:
            array = as_bytes(np.ascontiguousarray(array))
        if array.shape != self.port.shape and not self.fits(array.shape):
            raise InputError(f"`{self.port.name}` has the shape {self.port.shape}, and the array {array.shape}")
        return as_bytes(np.ascontiguousarray(array if array.dtype == self.port.dtype else self.converted(array)))

    def frames(self, given: ArrayLike) -> list[Bytes]:
        """Takes one frame, or several as a list or along a first dimension."""
        array = np.asarray(given)
        has_several = array.size != math.prod(self.port.shape) and array.ndim > 1 and self.fits(array.shape[1:])
        return [self.frame(one) for one in array] if has_several else [self.frame(array)]

    def fits(self, shape: tuple[int, ...]) -> bool:
        """A flat array fits any shape of its size. Two others must agree, since one may be transposed."""
        given = [extent for extent in shape if extent != 1]
        own = [extent for extent in self.port.shape if extent != 1]
        return math.prod(given) == math.prod(own) and (len(given) == 1 or len(own) == 1 or given == own)

    def converted(self, array: NDArray[Any]) -> NDArray[Any]:
        """Floats may be rounded. Nothing else may change."""
        name, dtype = self.port.name, self.port.dtype
        are_numbers = array.dtype.kind in "biuf" and dtype.kind in "iuf"
        if not are_numbers and (dtype.names is None or array.dtype.names != dtype.names):
            raise InputError(f"`{name}` holds {dtype}, and the array {array.dtype}")
        converted = np.zeros(array.shape, dtype)
        with np.errstate(invalid="ignore"):
            converted[...] = array
        if dtype.kind in "iu" and not np.array_equal(converted, array):
            raise InputError(f"`{name}` holds {dtype}, which cannot hold {array[converted != array].flat[0]}")
        return converted


def as_bytes(contiguous: NDArray[Any]) -> Bytes:
    return contiguous.reshape(-1).view(np.uint8)


def dtype_of(element: dict[str, Any], shape: tuple[int, ...] = ()) -> np.dtype[Any]:
    """An array of elements has its extents in the dtype's `shape`."""
    if "fields" in element:
        fields = element["fields"]
        struct: Any = {
            "names": [field["name"] for field in fields],
            "formats": [dtype_of(field["element"], tuple(field["shape"])) for field in fields],
            "offsets": [field["offset"] for field in fields],
            "itemsize": element["bytes"],
        }
        return np.dtype((np.dtype(struct), shape))
    kind, bits = element["scalar"][0].lower(), int(element["scalar"][1:])
    lanes = (element["lanes"],) if element["lanes"] > 1 else ()
    return np.dtype((f"{kind}{bits // 8}", shape + lanes))
