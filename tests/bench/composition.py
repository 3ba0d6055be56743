"""Benchmarks of function composition and prepared packages. Installs from the package index."""

import itertools
from collections.abc import Iterator

from harness import (
    SANDBOXES,
    Row,
    check_maximum,
    create_program,
    create_project,
    create_python_goal,
    format_quantity,
    measure_median_ms,
)

CHAIN_LENGTH = 50
CASE_COUNT = 200
IMPORTING_CODE = "import dateutil.parser\n\ndef solve(inputs):\n    return inputs['n']\n"


def run_benchmarks() -> Iterator[Row]:
    name = f"embedded: recheck a chain of {CHAIN_LENGTH} after its first goal changes"
    yield check_maximum(name, measure_chain_recheck_ms() / 1000, 3, "s")
    for sandbox in SANDBOXES:
        single_case_ms = measure_import_build_ms(sandbox, 1)
        per_case_ms = (
            measure_import_build_ms(sandbox, CASE_COUNT + 1) - single_case_ms
        ) / CASE_COUNT
        yield Row(
            f"{sandbox}: build with python-dateutil, 1 case", format_quantity(single_case_ms, "ms")
        )
        # Importing the package once per case would exceed this limit several times over.
        yield check_maximum(f"{sandbox}: each further case", per_case_ms, 5, "ms")


def measure_chain_recheck_ms() -> float:
    callers = [
        create_python_goal(
            f"f{n}(x: Int) -> Int",
            f"def solve(inputs):\n    return f{n - 1}(x=inputs['x']) + 1\n",
            f"depends [f{n - 1}]",
            *(f'example {{"x": {x}}} -> {x + n}' for x in range(3)),
        )
        for n in range(1, CHAIN_LENGTH)
    ]
    versions = itertools.count()
    with create_project() as project:

        def change_first_goal() -> None:
            code = f"def solve(inputs):\n    return inputs['x'] + 0 * {next(versions)}\n"
            first = create_python_goal("f0(x: Int) -> Int", code, 'example {"x": 1} -> 1')
            project.write_file("chain.nx", create_program([first, *callers]))

        change_first_goal()
        project.run_nexa("build", "chain.nx")
        return measure_median_ms(
            lambda: project.run_nexa("build", "chain.nx"), 3, before=change_first_goal
        )


def measure_import_build_ms(sandbox: str, cases: int) -> float:
    check = {"name": "same", "cases": [{"input": {"n": n}, "expected": n} for n in range(cases)]}
    environment = {**SANDBOXES[sandbox], "requirements": "requirements.txt", "checks": [check]}
    with create_project() as project:
        project.write_file("requirements.txt", "python-dateutil==2.9.0.post0\nsix==1.17.0\n")
        project.write_file(
            "same.nx",
            create_program(
                [create_python_goal("same(n: Int) -> Int", IMPORTING_CODE, "ensure same")]
            ),
        )
        project.write_json("nexa.json", environment)
        project.run_nexa("prepare")
        return measure_median_ms(
            lambda: project.run_nexa("build", "same.nx"), 3, before=project.clear_build_state
        )
