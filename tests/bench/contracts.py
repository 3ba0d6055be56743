"""Benchmarks of the export's call cost, and of loading case files."""

import importlib
import sys
import timeit
from collections.abc import Iterator
from decimal import Decimal

from harness import (
    Row,
    check_maximum,
    create_program,
    create_project,
    create_python_goal,
    measure_median_ms,
)

CASE_COUNT = 100_000
CALLS_PER_ROUND = 2000
ROUND_COUNT = 300
GROSS_CODE = "def gross(net, rate):\n    return net + net * rate\n"
GROSS_SIGNATURE = "gross(net: Decimal, rate: Decimal) -> Decimal"


def gross(net: Decimal, rate: Decimal) -> Decimal:
    return net + net * rate


def run_benchmarks() -> Iterator[Row]:
    yield check_maximum(
        "exported call, relative to a hand-written one", measure_call_ratio(), 1.05, "x"
    )
    numbers = range(CASE_COUNT)
    case_files = {
        "csv": ["net,rate,expected", *(f"{n}.50,0,{n}.50" for n in numbers)],
        "jsonl": [f'{{"input": {{"net": {n}.5, "rate": 0}}, "expected": {n}.5}}' for n in numbers],
    }
    for extension, lines in case_files.items():
        milliseconds = measure_load_ms(extension, "\n".join(lines))
        yield check_maximum(f"check {CASE_COUNT:,} cases in .{extension}", milliseconds, 1000, "ms")


def measure_call_ratio() -> float:
    example = 'example {"net": 100, "rate": 0.19} -> 119'
    with create_project() as project:
        goal = create_python_goal(GROSS_SIGNATURE, GROSS_CODE, example)
        project.write_file("main.nx", create_program([goal]))
        project.run_nexa("build")
        project.run_nexa("export", "--out", "exported")
        sys.path.insert(0, str(project.directory))
        exported = importlib.import_module("exported").gross
    arguments = {"net": Decimal("19.99"), "rate": Decimal("0.19")}
    timers = [
        timeit.Timer("function(net, rate)", globals={"function": function, **arguments})
        for function in (exported, gross)
    ]
    # Alternating rounds expose both functions to the same load.
    rounds = [[timer.timeit(CALLS_PER_ROUND) for timer in timers] for _ in range(ROUND_COUNT)]
    return min(seconds[0] for seconds in rounds) / min(seconds[1] for seconds in rounds)


def measure_load_ms(extension: str, text: str) -> float:
    with create_project() as project:
        goal = create_python_goal(GROSS_SIGNATURE, GROSS_CODE, "ensure checks.gross")
        project.write_file("main.nx", create_program([goal]))
        project.write_file(f"checks/gross.{extension}", text)
        return measure_median_ms(lambda: project.run_nexa("check"), 3)
