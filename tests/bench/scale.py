"""Measures each dimension at a base size and at 10x. Time must grow at most linearly."""

import json
from collections.abc import Callable, Iterator

import maintenance
from harness import (
    Project,
    Row,
    create_program,
    create_project,
    create_python_goal,
    format_quantity,
    measure_median_ms,
)

# The maximum time ratio for 10x the input, including a margin for noise.
MAX_GROWTH_RATIO = 14
ECHO = "def solve(inputs):\n    return len(inputs['text'])\n"
CALL = ("run", "--goal", "size", "--input-json", '{"text": "abc"}')
Timings = dict[str, float]


def run_benchmarks() -> Iterator[Row]:
    yield from measure_growth("literal goals", 500, time_literal_goals)
    yield from measure_growth("Python goals", 15, time_python_goals)
    yield from measure_growth("goals in a chain", 500, time_goal_chain)
    yield from measure_growth("functions in a chain", 500, time_function_chain)
    yield from measure_growth("goals with a check each", 1000, time_checks)
    yield from measure_growth("cases", 300, lambda project, size: time_cases(project, size, 10))
    yield from measure_growth(
        "KB in each of 10 cases", 100, lambda project, kb: time_cases(project, 10, kb * 1000)
    )
    yield from measure_growth("earlier runs", 100, time_run_history)
    yield from measure_growth("files in a repository", 5000, time_repository)
    yield from measure_growth("approved proposals", 20, time_proposals)
    yield from measure_large_store()


def measure_growth(
    dimension: str, size: int, measure_timings: Callable[[Project, int], Timings]
) -> Iterator[Row]:
    with create_project() as small, create_project() as large:
        base_timings, scaled_timings = (
            measure_timings(small, size),
            measure_timings(large, 10 * size),
        )
    for command, before in base_timings.items():
        name = f"{size:,} to {10 * size:,} {dimension}: {command}"
        yield check_growth_ratio(name, before, scaled_timings[command], MAX_GROWTH_RATIO)


def check_growth_ratio(name: str, before: float, after: float, limit: float) -> Row:
    result = (
        f"{format_quantity(before, 'ms')} to {format_quantity(after, 'ms')}, {after / before:.1f}x"
    )
    return Row(name, result, f"≤ {limit}x", after / before <= limit)


def time_command(project: Project, *arguments: str) -> float:
    return measure_median_ms(lambda: project.run_nexa(*arguments), 3)


def time_builds(project: Project) -> Timings:
    first = measure_median_ms(
        lambda: project.run_nexa("build"), 1, before=project.clear_build_state
    )
    return {"first build": first, "unchanged build": time_command(project, "build")}


def create_literal_goal(number: int, *clauses: str) -> str:
    lines = ['intent "A number."', *clauses, f"example {{}} -> {number}"]
    return f"goal g{number}() -> Int {{ {' '.join(lines)} implementation value {number} }}\n"


def time_literal_goals(project: Project, size: int) -> Timings:
    project.write_file("main.nx", create_program([create_literal_goal(n) for n in range(size)]))
    return {
        "check": time_command(project, "check"),
        "fmt": time_command(project, "fmt"),
        **time_builds(project),
        "run": time_command(project, "run", "--goal", "g1"),
        "show": time_command(project, "show"),
        "export": measure_median_ms(lambda: project.run_nexa("export", "--out", "lib"), 1),
    }


def time_python_goals(project: Project, size: int) -> Timings:
    goals = [
        create_python_goal(
            f"g{n}() -> Int", f"def solve(inputs):\n    return {n}\n", f"ensure c{n}"
        )
        for n in range(size)
    ]
    project.write_file("main.nx", create_program(goals))
    checks = [{"name": f"c{n}", "cases": [{"expected": n}]} for n in range(size)]
    project.write_json("nexa.json", {"checks": checks})
    return time_builds(project)


def time_goal_chain(project: Project, size: int) -> Timings:
    chain = [create_literal_goal(n, f"depends [g{n + 1}]") for n in range(size)]
    project.write_file("main.nx", create_program([*chain, create_literal_goal(size)]))
    return time_builds(project)


def time_function_chain(project: Project, size: int) -> Timings:
    body = 'intent "One." example {"x": 1} -> 1 implementation value 1'
    calls = [f"depends [g{n + 1}]" for n in range(size)] + [""]
    goals = [f"goal g{n}(x: Int) -> Int {{ {call} {body} }}\n" for n, call in enumerate(calls)]
    project.write_file("main.nx", create_program(goals))
    return time_builds(project)


def time_checks(project: Project, size: int) -> Timings:
    project.write_file(
        "main.nx", create_program([create_literal_goal(n, f"ensure c{n}") for n in range(size)])
    )
    checks = [{"name": f"c{n}", "cases": [{"expected": n}]} for n in range(size)]
    project.write_json("nexa.json", {"checks": checks})
    return time_builds(project)


def write_cases(project: Project, count: int, characters: int) -> None:
    project.write_file(
        "main.nx",
        create_program([create_python_goal("size(text: String) -> Int", ECHO, "ensure c")]),
    )
    lengths = [characters + n % 10 for n in range(count)]
    frozen = [{"input": {"text": "x" * length}, "expected": length} for length in lengths]
    project.write_json("nexa.json", {"checks": [{"name": "c", "cases": frozen}]})


def time_cases(project: Project, count: int, characters: int) -> Timings:
    write_cases(project, count, characters)
    return time_builds(project)


def time_run_history(project: Project, size: int) -> Timings:
    project.write_file("main.nx", create_program([create_literal_goal(1)]))
    for _ in range(size):
        project.run_nexa("run", "--goal", "g1")
    return {
        "run": time_command(project, "run", "--goal", "g1"),
        "list": time_command(project, "open", "activities"),
    }


def time_repository(project: Project, size: int) -> Timings:
    maintenance.write_repository(project, size, 1000)
    maintenance.write_environment(project, {})
    proposal = measure_median_ms(lambda: project.run_nexa(*maintenance.RUN), 1)
    return {"proposal": proposal, "apply": maintenance.measure_apply_ms(project)}


def time_proposals(project: Project, size: int) -> Timings:
    maintenance.write_repository(project, 1, 0)
    maintenance.write_environment(project, {})
    for _ in range(size):
        proposal = json.loads(project.run_nexa(*maintenance.RUN))["proposal_id"]
        project.run_nexa("open", "approve", proposal, "--actor", "bench")
    return {
        "list": time_command(project, "open", "proposals"),
        "clear": time_command(project, "open", "clear"),
    }


def measure_large_store() -> Iterator[Row]:
    def time_commands(project: Project, cases: int) -> Timings:
        write_cases(project, cases, 10)
        changed = measure_median_ms(lambda: project.run_nexa("build"), 1)
        return {
            "changed build": changed,
            "unchanged build": time_command(project, "build"),
            "run": time_command(project, *CALL),
        }

    with create_project() as project:
        time_commands(project, 2)
        empty = time_commands(project, 3)
        # Each goal stores two evidence records: its type test and its example.
        project.write_file(
            "filler/main.nx", create_program([create_literal_goal(n) for n in range(50_000)])
        )
        project.run_nexa("build", "filler/main.nx")
        full = time_commands(project, 4)
    for command, before in empty.items():
        yield check_growth_ratio(f"No records to 100,000: {command}", before, full[command], 2)
