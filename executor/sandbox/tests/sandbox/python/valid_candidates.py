from dataclasses import dataclass


@dataclass
class Point:
    x: int


ACTIONS = {
    "tuple": lambda: {1: (Point(2).x, 3.0)},
    "hash": lambda: hash("nexa"),
    "nan": lambda: float("nan"),
    "set": lambda: {1},
    "surrogate": lambda: "\ud800",
}


def solve(inputs):
    return inputs["echo"] if isinstance(inputs, dict) else ACTIONS[inputs]()
