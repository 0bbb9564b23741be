"""CuPy's arrays and PyTorch's tensors. Kernels run in other processes, so these go through the host."""

import sys
from typing import Any

from numpy.typing import NDArray


def library_of(given: Any) -> str | None:
    """Neither library is imported for this: a script that has such an array has done so."""
    for library, class_name in (("cupy", "ndarray"), ("torch", "Tensor")):
        if library in sys.modules and isinstance(given, getattr(sys.modules[library], class_name)):
            return library
    return None


def on_host(given: Any) -> Any:
    """Anything else stays as it is."""
    match library_of(given):
        case "cupy":
            return given.get(order="A")
        case "torch":
            return given.detach().cpu().numpy()
        case _:
            return given


def like(given: Any, values: NDArray[Any]) -> Any:
    """The values as the kind of array that `given` is, and where that is."""
    match library_of(given):
        case "cupy":
            return sys.modules["cupy"].asarray(values)
        case "torch":
            return sys.modules["torch"].from_numpy(values).to(given.device)
        case _:
            return values


def after_a_run(given: Any, values: NDArray[Any]) -> Any:
    """What `run_kernel` returns for an argument. A kernel writes an array on the GPU in place, so this does too."""
    match library_of(given):
        case "cupy":
            given[...] = like(given, values)
            return given
        case "torch":
            if given.is_cuda:
                given.detach().copy_(like(given, values))
            return sys.modules["torch"].from_numpy(values)
        case _:
            return values
