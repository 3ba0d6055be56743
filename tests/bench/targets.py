"""Times each command for both targets, at a usual size and at 10x, with its peak memory."""

import json
import subprocess
from collections.abc import Iterator

import hardening
from harness import (
    SANDBOXES,
    Project,
    Row,
    check_maximum,
    check_minimum,
    create_program,
    create_project,
    format_quantity,
    measure_median_ms,
)

MAX_GROWTH_RATIO = 14
# Each body adds the length of `text`, the goal's number and the length of the value `table`.
CODE = {
    "python": "def g{n}(text):\n    return len(text) + {n} + len(table()) if text else 0\n",
    "typescript": "export const g{n} = (text: string) => "
    "text ? text.length + {n} + table().length : 0;",
}
CALL = ("--goal", "g0", "--input-json", '{"text": "abc"}')
COMMANDS = [
    ("check",),
    ("build",),
    ("show",),
    ("test",),
    ("run", *CALL),
    ("export", "--out", "lib"),
    ("harden", "--json"),
]
TYPESCRIPT_CLAMP_SUM = """export function clamp_sum(xs: number[], low: number, high: number) {
  let total = 0;
  for (const x of xs) total += x < low ? low : x > high ? high : x;
  return total;
}
"""
TYPESCRIPT_PROPERTY = "low > high || (xs.length * low <= result && result <= xs.length * high)"
FAST_CHECK_TEST = f"""import * as fc from "fast-check";
{TYPESCRIPT_CLAMP_SUM}
const isBounded = (xs: number[], low: number, high: number) => {{
  const result = clamp_sum(xs, low, high);
  return {TYPESCRIPT_PROPERTY};
}};
const property = fc.property(fc.array(fc.integer()), fc.integer(), fc.integer(), isBounded);
fc.assert(property, {{ numRuns: 1000 }});
"""


def run_benchmarks() -> Iterator[Row]:
    for sandbox in SANDBOXES:
        yield from measure_typescript_builds(sandbox)
    yield from compare_property()
    for target in CODE:
        yield from measure_commands(target)
        yield from measure_two_sizes(target)


def create_goal(target: str, signature: str, code: str, clauses: str) -> str:
    return (
        f'goal {signature} {{ intent "A goal to time." capabilities [sandbox.exec] {clauses}\n'
        f"implementation {target} {json.dumps(code)} }}\n"
    )


def write_program(
    project: Project, target: str, goal_count: int, case_count: int, table_length: int = 1
) -> None:
    table = json.dumps(list(range(table_length)))
    members = [
        f"target {target}\n",
        f'goal table() -> [Int] {{ intent "A table." implementation value {table} }}\n',
    ]
    for n in range(goal_count):
        signature, clauses = f"g{n}(text: String) -> Int", f"depends [table] ensure checks.g{n}"
        members.append(create_goal(target, signature, CODE[target].format(n=n), clauses))
        cases = (f"{k:06},{6 + n + table_length}\n" for k in range(case_count))
        project.write_file(f"checks/g{n}.csv", "text,expected\n" + "".join(cases))
    project.write_file("main.nx", create_program(members))


def time_first_build(project: Project, run_count: int) -> float:
    return measure_median_ms(
        lambda: project.run_nexa("build"), run_count, project.clear_build_state
    )


def measure_typescript_builds(sandbox: str) -> Iterator[Row]:
    with create_project() as project:
        project.write_json("nexa.json", SANDBOXES[sandbox])
        write_program(project, "typescript", 1, 3)
        base_ms = time_first_build(project, 11)
        name = f"TypeScript, {sandbox}: 1 goal, 3 cases"
        if sandbox == "embedded":
            yield check_maximum(name, base_ms, 120, "ms")
        else:
            yield Row(name, format_quantity(base_ms, "ms"))
        write_program(project, "typescript", 1, 503)
        case_ms = (time_first_build(project, 3) - base_ms) / 500
        yield check_maximum(f"TypeScript, {sandbox}: each further case", case_ms, 3, "ms")


def compare_property() -> Iterator[Row]:
    with create_project() as project:
        project.write_json("package.json", {"private": True, "type": "module"})
        install = ["npm", "install", "--silent", "--ignore-scripts", "fast-check@5.0.1"]
        subprocess.run(install, cwd=project.directory, check=True)
        project.write_file("peer.ts", FAST_CHECK_TEST)
        peer_ms = measure_median_ms(
            lambda: subprocess.run(["node", "peer.ts"], cwd=project.directory, check=True), 7
        )
        clauses = f'property "{TYPESCRIPT_PROPERTY}"'
        goal = create_goal("typescript", hardening.SIGNATURE, TYPESCRIPT_CLAMP_SUM, clauses)
        project.write_file("main.nx", create_program(["target typescript\n", goal]))
        nexa_ms = time_first_build(project, 7)
    yield Row("fast-check: 1,000 inputs", format_quantity(peer_ms, "ms"))
    yield Row("nexa build: 1,000 inputs", format_quantity(nexa_ms, "ms"))
    yield check_minimum("Speed relative to fast-check", peer_ms / nexa_ms, 1, "x")


def time_commands(target: str, goal_count: int) -> dict[str, tuple[float, float]]:
    """Return the duration and the peak memory of each command."""
    with create_project() as project:
        write_program(project, target, goal_count, 7)
        peak_mib = project.measure_peak_mib("build")
        results = {"first build": (time_first_build(project, 1), peak_mib)}
        for command in COMMANDS:
            results[command[0]] = time_command(project, command)
        return results


def time_command(project: Project, command: tuple[str, ...]) -> tuple[float, float]:
    elapsed_ms = measure_median_ms(lambda: project.run_nexa(*command), 1)
    return elapsed_ms, project.measure_peak_mib(*command)


def measure_commands(target: str) -> Iterator[Row]:
    small, large = time_commands(target, 5), time_commands(target, 50)
    for command, (base_ms, _) in small.items():
        scaled_ms, peak_mib = large[command]
        yield Row(
            f"{target}, 5 to 50 goals: {command}",
            f"{base_ms:,.0f} to {scaled_ms:,.0f} ms, {peak_mib:.0f} MiB",
            f"≤ {MAX_GROWTH_RATIO}x",
            scaled_ms / base_ms <= MAX_GROWTH_RATIO,
        )


def measure_two_sizes(target: str) -> Iterator[Row]:
    """Each call copies the value, so the work is the product of the two sizes."""
    for case_count, table_length in [(50, 2000), (500, 2000), (50, 20_000), (500, 20_000)]:
        with create_project() as project:
            write_program(project, target, 1, case_count, table_length)
            peak_mib = project.measure_peak_mib("build")
            yield Row(
                f"{target}: {case_count} cases, a dependency of {table_length:,} items",
                f"{time_first_build(project, 1):,.0f} ms, {peak_mib:.0f} MiB",
            )
