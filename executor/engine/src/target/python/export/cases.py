"""The examples and frozen cases that the goals were verified on. Run `python -m unittest`."""

from __future__ import annotations

import importlib
import sys
import unittest
from pathlib import Path
from typing import Any

if not __package__:
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
PACKAGE = __package__ or Path(__file__).resolve().parent.name
values = importlib.import_module(f"{PACKAGE}._values")


class Cases(unittest.TestCase):
    """Inputs and results are JSON text, which keeps them exact."""

    module: str
    function: str
    is_native: bool
    signature: Any

    def call_goal(self, inputs_json: str, adds_dependencies: bool) -> Any:
        function = getattr(importlib.import_module(self.module, PACKAGE), self.function)
        signature, inputs = self.signature, values.parse_json(inputs_json)
        if self.is_native:
            return values.copy_as_json(signature.adapt_to_solve(function)(inputs))
        if adds_dependencies:
            return signature.call_with_json(function, inputs, sorts_keys=True)
        result = signature.encode_value(function(inputs), signature.result, is_strict=False)
        return values.copy_as_json(result)

    def assert_returns(
        self, inputs: str, expected: str, tolerance: float = 0.0, adds_dependencies: bool = False
    ) -> None:
        with self.subTest(inputs=inputs):
            observed, value = self.call_goal(inputs, adds_dependencies), values.parse_json(expected)
            if not self.is_equal(observed, value, self.signature.result, tolerance):
                self.fail(f"expected {value!r}, got {observed!r}")

    def assert_raises(self, inputs: str, expected: str, adds_dependencies: bool = False) -> None:
        with self.subTest(inputs=inputs):
            with self.assertRaises(BaseException) as caught:
                self.call_goal(inputs, adds_dependencies)
            self.assertNotIsInstance(caught.exception, values.ResultTypeError)
            classes = [kind.__name__ for kind in type(caught.exception).__mro__]
            self.assertIn(expected.rpartition(".")[2], classes)

    def is_equal(self, one: Any, other: Any, ty: Any, tolerance: float) -> bool:
        """Compares two JSON values of the type `ty`. Unlike `==`, it tells 1 from 1.0 and True."""
        kind, inner = (ty[0], ty[-1]) if isinstance(ty, list) else (ty, ty)
        if kind == "Named":
            return self.is_equal(one, other, self.signature.definitions[inner], tolerance)
        if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
            one, other = dict(enumerate(one)), dict(enumerate(other))
        elif isinstance(one, list) or isinstance(other, list):
            return False
        if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
            types = inner if kind in ("Record", "Tuple") else dict.fromkeys(one, inner)
            return all(self.is_equal(one[key], other[key], types[key], tolerance) for key in one)
        classes = {type(one), type(other)}
        if classes == {float} and kind == "Json" or classes <= {int, float} and kind == "Float":
            return bool(abs(one - other) <= tolerance)
        if kind in ("Decimal", "DateTime") and classes <= {int, float, str}:
            return bool(values.decode_scalar(one, kind) == values.decode_scalar(other, kind))
        return len(classes) == 1 and bool(one == other)
