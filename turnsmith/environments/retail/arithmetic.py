"""Arithmetic on text that a model wrote, without handing it to `eval`."""

import ast
import operator
from collections.abc import Callable

# Short enough that no expression can exhaust the stack or build an integer too big for a float.
MAX_LENGTH = 300

_CHARACTERS = frozenset("0123456789+-*/(). ")
_OPERATORS: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
}


def evaluate(expression: str) -> float:
    """Return the value of an expression made of numbers, + - * / and parentheses.

    Raises:
        ValueError: The text is anything else, is too long, or divides by zero.
    """
    if not _CHARACTERS.issuperset(expression):
        raise ValueError("Invalid characters in expression")
    if len(expression) > MAX_LENGTH:
        raise ValueError(f"Expression is longer than {MAX_LENGTH} characters")
    try:
        return float(_value(ast.parse(expression.strip(), mode="eval").body))
    except (SyntaxError, MemoryError):  # The parser reports deep nesting as a MemoryError.
        raise ValueError("Invalid expression") from None
    except ZeroDivisionError as error:
        raise ValueError(str(error)) from None


def _value(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=int(number) | float(number)):
            return number
        case ast.UnaryOp(op=ast.UAdd(), operand=operand):
            return _value(operand)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand)
        case ast.BinOp(op=ast.Pow()):
            raise ValueError("Powers are not supported")
        case ast.BinOp(left=left, op=op, right=right):
            return _OPERATORS[type(op)](_value(left), _value(right))
    raise ValueError("Invalid expression")
