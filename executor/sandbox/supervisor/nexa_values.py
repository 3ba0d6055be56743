"""Converts between a goal's JSON values and its native Python values.

A type is described by `None` for a scalar that needs no conversion, by a name such as "Decimal", or
by a list of a kind and its arguments, such as ["List", "Date"].
"""

from __future__ import annotations

import json
import math
import numbers
import operator

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MAX_PLAIN_EXPONENT = 100


class ResultTypeError(TypeError):
    """A value is not the native form of its declared type."""


class Signature:
    """The types of one goal."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self.name: str = fields["name"]
        self.parameters: dict[str, Any] = dict(fields["parameters"])
        self.result: Any = fields["result"]
        # These are the JSON text of each default, and of the dependency values.
        self.defaults: dict[str, str] = fields["defaults"]
        self.dependencies: str | None = fields["dependencies"]
        self.definitions: dict[str, Any] = fields["definitions"]

    def decode_value(self, value: Any, ty: Any) -> Any:
        """Returns the native form of the JSON `value`."""
        if ty is None or value is None:
            return value
        if isinstance(ty, str):
            return decode_scalar(value, ty)
        kind, inner = ty[0], ty[-1]
        if kind == "List":
            return value if inner is None else [self.decode_value(item, inner) for item in value]
        if kind == "Tuple":
            return tuple(map(self.decode_value, value, inner))
        if kind == "Map":
            convert_key = int if ty[1] == "Int" else str
            return {convert_key(key): self.decode_value(item, inner) for key, item in value.items()}
        if kind == "Record":
            return {key: self.decode_value(item, inner.get(key)) for key, item in value.items()}
        return self.decode_value(value, self.definitions[inner])

    def encode_value(self, value: Any, ty: Any, is_strict: bool) -> Any:
        """Returns the JSON form of the native `value`.

        A part that has another Python type raises `ResultTypeError` if `is_strict`, and is
        otherwise unchanged. `None` and scalars are left for the caller to validate.
        """
        if ty is None or value is None:
            return value
        if isinstance(ty, str):
            return encode_scalar(value, ty, is_strict)
        kind, inner = ty[0], ty[-1]
        if kind == "Named":
            return self.encode_value(value, self.definitions[inner], is_strict)
        expected = list if kind == "List" else tuple if kind == "Tuple" else dict
        if not isinstance(value, expected):
            if is_strict:
                raise create_type_error(value, f"a {expected.__name__}")
            if expected is dict or not isinstance(value, (list, tuple)):
                return value
        if kind == "List":
            if inner is None:
                return value
            return [self.encode_value(item, inner, is_strict) for item in value]
        if kind == "Tuple":
            item_types = [*inner, *[None] * len(value)]
            return [self.encode_value(*pair, is_strict) for pair in zip(value, item_types)]
        if kind == "Record":
            return {
                key: self.encode_value(item, inner.get(key), is_strict)
                for key, item in value.items()
            }
        key_class = int if ty[1] == "Int" else str
        for key in value:
            if is_strict and not isinstance(key, key_class):
                raise create_type_error(key, f"a key of type {key_class.__name__}")
        return {key: self.encode_value(item, inner, is_strict) for key, item in value.items()}

    def decode_arguments(self, inputs: dict[str, Any]) -> list[Any]:
        return [self.decode_value(inputs[name], ty) for name, ty in self.parameters.items()]

    def encode_arguments(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return {
            name: self.encode_value(value, self.parameters.get(name), is_strict=False)
            for name, value in arguments.items()
        }

    def bind_arguments(self, positional: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
        """Returns the arguments of a call by name, with the JSON form of each omitted default."""
        passed = {**dict(zip(self.parameters, positional)), **named}
        omitted = {name: text for name, text in self.defaults.items() if name not in passed}
        is_complete = {*passed, *omitted} == set(self.parameters)
        if not is_complete or len(passed) != len(positional) + len(named):
            raise TypeError(f"{self.name}() takes exactly: {', '.join(self.parameters)}")
        passed.update({name: parse_json(text) for name, text in omitted.items()})
        return {name: passed[name] for name in self.parameters}

    def adapt_to_solve(self, function: Callable[..., Any]) -> Callable[[Any], Any]:
        """Returns the native `function` in the convention of `solve(inputs)`."""

        def solve(inputs: dict[str, Any]) -> Any:
            result = function(*self.decode_arguments(inputs))
            return self.encode_value(result, self.result, is_strict=True)

        return solve

    def call_with_json(
        self, solve: Callable[[Any], Any], arguments: dict[str, Any], sorts_keys: bool = False
    ) -> Any:
        """Calls `solve` with a JSON copy of `arguments`, and returns a JSON copy of its result."""
        inputs = self.encode_arguments(arguments)
        if self.dependencies is not None:
            inputs["dependencies"] = parse_json(self.dependencies)
        result = solve(copy_as_json(inputs, sorts_keys))
        return copy_as_json(self.encode_value(result, self.result, is_strict=False))

    def call_with_native(self, solve: Callable[[Any], Any], arguments: dict[str, Any]) -> Any:
        """Calls `solve` as a case does, with sorted keys, and returns its native result."""
        return self.decode_value(self.call_with_json(solve, arguments, True), self.result)


def decode_scalar(value: Any, kind: str) -> Any:
    # Most goals use none of these modules, and importing them would slow every sandbox.
    if kind == "Float":
        return float(value)
    if kind == "Decimal":
        from decimal import Decimal

        return Decimal(str(value))
    if kind == "Date":
        from datetime import date

        return date.fromisoformat(value)
    if kind == "DateTime":
        from datetime import datetime

        # Before Python 3.11, `fromisoformat` accepts no "Z", and only 3 or 6 fractional digits.
        local, offset = (value[:-1], "+00:00") if value[-1] == "Z" else (value[:-6], value[-6:])
        return datetime.fromisoformat((local.ljust(26, "0") if "." in local else local) + offset)
    if kind == "Bytes":
        import binascii

        return binascii.a2b_base64(value)
    return value


def encode_scalar(value: Any, kind: str, is_strict: bool) -> Any:
    if kind == "Float":
        return value
    if kind == "Json":
        return convert_to_builtin(value)
    if kind == "Bytes" and isinstance(value, bytes):
        import binascii

        return binascii.b2a_base64(value, newline=False).decode()
    if kind == "Decimal":
        from decimal import Decimal

        if isinstance(value, Decimal):
            return format(value, "f" if abs(value.adjusted()) < MAX_PLAIN_EXPONENT else "")
    elif kind != "Bytes":
        from datetime import date, datetime

        if isinstance(value, date) and isinstance(value, datetime) == (kind == "DateTime"):
            return value.isoformat()
    if is_strict:
        raise create_type_error(value, kind if kind == "Decimal" else kind.lower())
    return value


def create_type_error(value: object, expected: str) -> ResultTypeError:
    found = type(value).__name__
    return ResultTypeError(f"the result has a value of type {found} in place of {expected}")


def parse_json(text: str) -> Any:
    """Parses `text`, including integers of more than the 4,300 digits that `int` accepts."""
    try:
        return json.loads(text)
    except ValueError:
        from decimal import Decimal

        return json.loads(text, parse_int=lambda digits: int(Decimal(digits)))


def copy_as_json(value: object, sorts_keys: bool = False) -> Any:
    """Returns what a JSON round trip of `value` would, without converting integers to text."""
    if type(value) in (int, str, bool) or (type(value) is float and math.isfinite(value)):
        return value
    if isinstance(value, (list, tuple)):
        return [copy_as_json(item, sorts_keys) for item in value]
    if isinstance(value, dict):
        members = {
            key if isinstance(key, str) else dump_json(key): copy_as_json(item, sorts_keys)
            for key, item in value.items()
        }
        return dict(sorted(members.items())) if sorts_keys else members
    return json.loads(dump_json(value))


def dump_json(value: object) -> str:
    return json.dumps(convert_to_builtin(value), allow_nan=False)


def convert_to_builtin(value: object) -> object:
    """Replaces third-party numbers and arrays, such as NumPy's, or raises `TypeError`."""
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if isinstance(value, dict):
        return {convert_to_builtin(key): convert_to_builtin(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [convert_to_builtin(item) for item in value]
    if not has_lossy_conversion(value):
        # This precedes the number protocols, which would turn a NumPy boolean or a one-element
        # array into a number. `numpy.longdouble.tolist()` returns its own type.
        if hasattr(value, "tolist") and type(converted := value.tolist()) is not type(value):
            return convert_to_builtin(converted)
        if hasattr(value, "__index__"):
            return operator.index(value)
        if hasattr(value, "__float__"):
            return float(value)
    raise TypeError(f"a value of type {type(value).__name__} is not JSON")


def has_lossy_conversion(value: object) -> bool:
    """Returns whether a JSON number would drop the unit, precision or imaginary part of `value`."""
    # These are the NumPy kinds of `timedelta64` and `datetime64`.
    if getattr(getattr(value, "dtype", None), "kind", None) in ("m", "M"):
        return True
    if isinstance(value, numbers.Rational):
        return not isinstance(value, numbers.Integral)
    return isinstance(value, numbers.Number) and not isinstance(value, numbers.Real)
