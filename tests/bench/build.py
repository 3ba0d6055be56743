"""End-to-end build benchmarks, against a baseline of one container per execution."""

import subprocess
import time
from collections.abc import Iterator

from harness import (
    IMAGE,
    SANDBOXES,
    Project,
    Row,
    check_maximum,
    create_program,
    create_project,
    create_python_goal,
    format_quantity,
    measure_median_ms,
)

BASELINE_EXECUTIONS = 20
ISOLATION = (
    "--network=none --read-only --user=65534:65534 --cap-drop=ALL --security-opt=no-new-privileges "
    "--memory=128m --memory-swap=128m --cpus=1 --pids-limit=64 --tmpfs=/tmp:noexec,nosuid,size=64m"
)
# Goal count, cases per goal, run count, and the minimum speedup for each sandbox.
WORKLOADS = [
    (1, 3, 15, {"embedded": 25, "docker": 6}),
    (1, 1000, 3, {"embedded": 120, "docker": 120}),
    (150, 7, 3, {"embedded": 200, "docker": 200}),
]
REBUILD_MS = {(1, 3): 10, (150, 7): 50}


def run_benchmarks() -> Iterator[Row]:
    baseline = measure_median_ms(run_baseline_container, BASELINE_EXECUTIONS)
    yield Row("Baseline: one container for one execution", format_quantity(baseline, "ms"))
    for sandbox in SANDBOXES:
        for goals, cases, runs, targets in WORKLOADS:
            with create_project() as project:
                write_sums(project, sandbox, goals, cases)
                name = f"{sandbox}, {goals} goal{'s' * (goals > 1)}, {cases:,} cases"
                peak = project.measure_peak_mib("build", "sums.nx")
                elapsed_ms = time_first_build(project, runs)
                ratio, target = baseline * goals * (cases + 1) / elapsed_ms, targets[sandbox]
                result = f"{format_quantity(elapsed_ms, 'ms')}, {ratio:.1f}x"
                yield Row(f"{name}: first build", result, f"≥ {target}x", ratio >= target)
                yield check_maximum(f"{name}: memory", peak, 50, "MiB")
                if limit := REBUILD_MS.get((goals, cases)):
                    yield check_maximum(f"{name}: unchanged", time_rebuild(project), limit, "ms")
                    yield check_maximum(
                        f"{name}: --locked", time_rebuild(project, "--locked"), limit, "ms"
                    )


def run_baseline_container() -> None:
    python = ["python", "-I", "-c", "import json, sys; print(sum(json.load(sys.stdin)))"]
    container = run_docker("create", "--interactive", *ISOLATION.split(), IMAGE, *python)
    run_docker("inspect", container)
    output = run_docker("start", "--attach", "--interactive", container, stdin="[1, 2]")
    run_docker("rm", "--force", container)
    if output != "3":
        raise RuntimeError(f"the baseline printed {output!r}, expected '3'")


def run_docker(*arguments: str, stdin: str = "") -> str:
    command = ["docker", *arguments]
    process = subprocess.run(command, input=stdin, capture_output=True, text=True, check=True)
    return process.stdout.strip()


def write_sums(project: Project, sandbox: str, goals: int, cases: int) -> None:
    """Write a program in which each goal has distinct code and cases."""
    code = "def solve(inputs):\n    return sum(inputs.get('values', [])) + {}\n"
    sums = [
        create_python_goal(f"sum{n}() -> Int", code.format(n), f"ensure checks.sum{n}")
        for n in range(goals)
    ]
    checks = [
        {
            "name": f"checks.sum{n}",
            "cases": [{"input": {"values": [k, 1]}, "expected": k + 1 + n} for k in range(cases)],
        }
        for n in range(goals)
    ]
    project.write_file("sums.nx", create_program(sums))
    project.write_json("nexa.json", {**SANDBOXES[sandbox], "checks": checks})


def time_first_build(project: Project, runs: int) -> float:
    def reset_state() -> None:
        project.clear_build_state()
        # The engine is still removing the last run's container.
        time.sleep(0.3)

    return measure_median_ms(lambda: project.run_nexa("build", "sums.nx"), runs, before=reset_state)


def time_rebuild(project: Project, *flags: str) -> float:
    time.sleep(0.3)
    return measure_median_ms(lambda: project.run_nexa("build", "sums.nx", *flags), 21)
