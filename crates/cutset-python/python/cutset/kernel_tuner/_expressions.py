"""A script's strings and functions of a configuration. They are its own code, and Python evaluates them."""

import re
from collections.abc import Mapping
from typing import Any

Params = dict[str, Any]
WORD = re.compile(r"\w+")


def substituted(text: str, params: Mapping[str, Any]) -> str:
    """Puts each parameter's value in the place of its name, as a preprocessor would."""
    return WORD.sub(lambda word: str(params.get(word[0], word[0])), text)


def value_of(given: Any, params: Params) -> Any:
    """Calls a function, evaluates a string, and leaves anything else as it is."""
    if callable(given):
        return given(params)
    return eval(substituted(given, params), {}) if isinstance(given, str) else given
