"""Calls a script's C function, and keeps the time in milliseconds that it returns."""

from collections.abc import Sequence

import numpy as np

from .._layout import as_bytes
from ._arguments import Argument

ENTRY = "cutset_timed_call"
C_TYPES = {
    "i8": "signed char",
    "u8": "unsigned char",
    "i16": "short",
    "u16": "unsigned short",
    "i32": "int",
    "u32": "unsigned",
    "i64": "long",
    "u64": "unsigned long",
    "f32": "float",
    "f64": "double",
}

# With `void`, the comma is the built-in one, and no time is kept. The log's first number counts the others.
HELPERS = """
#line 1 "cutset-timed-call"
struct cutset_array {
    void *cutset_address;
    template <class cutset_type> operator cutset_type *() const { return (cutset_type *)cutset_address; }
};
struct cutset_log { float *cutset_times; };
template <class cutset_type> void operator,(cutset_type, cutset_log) {}
inline void operator,(float cutset_time, cutset_log cutset_kept) {
    cutset_kept.cutset_times[(int)++cutset_kept.cutset_times[0]] = cutset_time;
}
"""


def timed_call(function: str, arguments: Sequence[Argument]) -> str:
    """The function `ENTRY`, whose last argument is the log."""
    declared = []
    passed = []
    for position, argument in enumerate(arguments[:-1]):
        name = f"cutset_{position}"
        if argument.kind == "array":
            declared.append(f"void *{name}")
            passed.append(f"cutset_array{{{name}}}")
        elif argument.kind == "scalar" and argument.element in C_TYPES:
            declared.append(f"{C_TYPES[argument.element]} {name}")
            passed.append(name)
        else:
            raise NotImplementedError(f"arguments[{position}] is neither an array nor a number that C has")
    head = f"void {ENTRY}({', '.join([*declared, 'float *cutset_times'])})"
    return f"{HELPERS}{head} {{ {function}({', '.join(passed)}), cutset_log{{cutset_times}}; }}\n"


def empty_log(samples: int) -> Argument:
    """It has room for its count, and for the call that is verified."""
    return Argument("array", "f32", as_bytes(np.zeros(2 + samples, np.float32)))


def returned_times(log: bytes) -> list[float]:
    """It is empty if the function returns no float."""
    count, _, *times = np.frombuffer(log, np.float32).tolist()
    return times if count else []
