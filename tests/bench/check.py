"""End-to-end benchmarks of `nexa check`, with 1 and with 10,000 goals."""

import random
import subprocess
from collections.abc import Iterator

from harness import (
    Row,
    check_maximum,
    create_program,
    create_project,
    create_python_goal,
    format_quantity,
    measure_median_ms,
)

GOAL_COUNT = 10_000


def run_benchmarks() -> Iterator[Row]:
    chain = [create_chained_goal(n) for n in range(GOAL_COUNT)]
    baseline_ms = measure_median_ms(
        lambda: subprocess.run(["true"], capture_output=True, check=True), 101
    )
    yield Row("Baseline: spawning `true`", format_quantity(baseline_ms, "ms"))
    yield from measure_check("1 goal", chain[:1], 5, 101)
    orders = {
        "dependencies first": chain,
        "dependencies last": chain[::-1],
        "shuffled": random.Random(1).sample(chain, GOAL_COUNT),
    }
    for order, goals in orders.items():
        yield from measure_check(f"{GOAL_COUNT:,} goals, {order}", goals, 100, 15)


def create_chained_goal(n: int) -> str:
    code = f"def solve(inputs):\n    return sum(inputs['dependencies'].values()) + {n}\n"
    return create_python_goal(f"g{n}() -> Int", code, *([f"depends [g{n - 1}]"] if n else []))


def measure_check(name: str, goals: list[str], limit_ms: float, runs: int) -> Iterator[Row]:
    with create_project() as project:
        project.write_file("goals.nx", create_program(goals))
        elapsed_ms = measure_median_ms(lambda: project.run_nexa("check", "goals.nx"), runs)
        yield check_maximum(name, elapsed_ms, limit_ms, "ms")
        if name.endswith("shuffled"):
            elapsed_ms = measure_median_ms(
                lambda: project.run_nexa("check", "goals.nx", "--json"), runs
            )
            yield check_maximum(f"{name}: --json", elapsed_ms, limit_ms, "ms")
        if len(goals) == GOAL_COUNT:
            yield check_maximum(
                f"{name}: memory", project.measure_peak_mib("check", "goals.nx"), 60, "MiB"
            )
