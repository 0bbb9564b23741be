"""Evaluates expressions with Python itself.

Standard input has {"expressions": [...], "assignments": [{NAME: VALUE}, ...]}. Standard output gets, for each
expression, its outcome under each assignment: a value as `describe` writes it, "error", or "excused" where it meets
one of the differences from Python that docs/model.md lists.
"""

import ast
import functools
import json
import math
import operator
import struct
import sys
import warnings
from collections.abc import Callable, Iterable
from typing import Any

SEQUENCES = (list, tuple, range)
OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mult": operator.mul,
    "Div": operator.truediv,
    "FloorDiv": operator.floordiv,
    "Mod": operator.mod,
    "Pow": operator.pow,
    "BitAnd": operator.and_,
    "BitOr": operator.or_,
    "BitXor": operator.xor,
    "LShift": operator.lshift,
    "RShift": operator.rshift,
}


class Excused(Exception):
    """The expression is past a limit, or uses something that cutset documents as different."""


def excuse(is_excused: bool) -> None:
    if is_excused:
        raise Excused


def within_limits(value: Any) -> Any:
    excuse(isinstance(value, int) and abs(value) >= 2**127)
    excuse(isinstance(value, float) and not math.isfinite(value))
    excuse(isinstance(value, complex))
    excuse(isinstance(value, (str, *SEQUENCES)) and len(value) > 200)
    return value


def is_large(value: Any) -> bool:
    return isinstance(value, int) and value > 300


def binary(name: str, left: Any, right: Any) -> Any:
    are_unlike = type(left) is not type(right) or isinstance(left, range)
    excuse(name == "Add" and isinstance(left, SEQUENCES) and isinstance(right, SEQUENCES) and are_unlike)
    excuse(name == "Mod" and isinstance(left, str))
    # Python would take minutes to find that these are past a limit.
    excuse(name in ("Pow", "LShift") and is_large(right) and isinstance(left, int) and (name != "Pow" or abs(left) > 1))
    for repeated, count in ((left, right), (right, left)):
        excuse(name == "Mult" and isinstance(repeated, (str, *SEQUENCES)) and is_large(count))
    return within_limits(OPERATORS[name](left, right))


def subscript(container: Any, index: Any) -> Any:
    excuse(isinstance(index, float) and index.is_integer())
    return container[index]


def checked_range(*bounds: Any) -> range:
    excuse(any(isinstance(bound, float) or (isinstance(bound, int) and abs(bound) >= 2**62) for bound in bounds))
    return range(*bounds)


def checked_pow(base: Any, exponent: Any, *modulus: Any) -> Any:
    if not modulus:
        return binary("Pow", base, exponent)
    excuse(isinstance(exponent, int) and exponent < 0)
    excuse(isinstance(modulus[0], int) and abs(modulus[0]) >= 2**63)
    return pow(base, exponent, *modulus)


def checked_round(number: Any, *places: Any) -> Any:
    excuse(any(isinstance(count, int) and count < -300 for count in places))
    return round(number, *places)


def fold(name: str, items: Iterable[Any], start: Any) -> Any:
    """Goes from left to right, as `sum` did before Python 3.12 began to compensate for rounding."""
    listed = list(items)
    excuse(any(isinstance(item, str) for item in [start, *listed[:1]]))
    return functools.reduce(functools.partial(binary, name), listed, start)


class Checks(ast.NodeTransformer):
    """Passes each intermediate value through the functions above."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        return call("binary", ast.Constant(type(node.op).__name__), node.left, node.right)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        return call("within_limits", node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        return call("subscript", node.value, node.slice)


def call(function: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(function, ast.Load()), list(arguments), [])


NAMES: dict[str, Any] = {
    "binary": binary,
    "subscript": subscript,
    "within_limits": within_limits,
    "range": checked_range,
    "pow": checked_pow,
    "round": checked_round,
    "sum": lambda items, start=0: fold("Add", items, start),
    "prod": lambda items: fold("Mult", items, 1),
    "math": math,
    **{name: getattr(math, name) for name in ("ceil", "floor", "sqrt", "log2")},
}


def describe(value: Any) -> str:
    if isinstance(value, SEQUENCES):
        return f"{type(value).__name__}({','.join(map(describe, value))})"
    if isinstance(value, float):
        # Adding zero drops the sign of a zero, which no operator can show.
        return f"float({struct.pack('>d', value + 0.0).hex()})"
    return f"{type(value).__name__}({str(value).lower() if isinstance(value, bool) else value})"


def outcomes(text: str, assignments: list[dict[str, Any]]) -> list[str]:
    try:
        code = compile(ast.fix_missing_locations(Checks().visit(ast.parse(text, mode="eval"))), "<text>", "eval")
    except SyntaxError:
        return ["error"] * len(assignments)
    found = []
    for assignment in assignments:
        try:
            found.append(describe(eval(code, NAMES | assignment)))
        except Excused:
            found.append("excused")
        except (ArithmeticError, IndexError, TypeError, ValueError):
            found.append("error")
    return found


warnings.simplefilter("ignore")
request = json.load(sys.stdin)
json.dump([outcomes(text, request["assignments"]) for text in request["expressions"]], sys.stdout)
