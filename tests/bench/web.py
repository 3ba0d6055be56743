"""The npm package in Node, and the playground in Chromium."""

import gzip
import json
import statistics
import subprocess
from collections.abc import Iterator

from harness import ROOT, Row, check_maximum, create_program, create_project, format_quantity


def run_benchmarks() -> Iterator[Row]:
    build = ["bash", "-ec", ". scripts/lib/web.sh; build_web >&2; need_chromium"]
    subprocess.run(build, cwd=ROOT, check=True)
    wasm = (ROOT / "web/dist/nexa.wasm").read_bytes()
    yield check_maximum("wasm, gzipped", len(gzip.compress(wasm)) / 1000, 1000, "kB")
    cold = [time for _ in range(15) for time in run_measurement("timeImport")]
    yield check_maximum("Node: import to first report", statistics.median(cold), 50, "ms")
    yield check_maximum(
        "Node: check of 1,000 lines, warm", statistics.median(run_measurement("timeCheck")), 5, "ms"
    )
    for language in ("3.0", "2.4"):
        name = f"playground: keystroke to diagnostics, 5,000 lines of {language}"
        yield check_maximum(
            name, statistics.median(run_measurement("timeKeystrokes", language)), 16, "ms"
        )
    small, large = run_measurement("timeGrowth")
    yield check_maximum(
        "Node: every operation, 10,000 goals against 1,000", large / small, 14, "times"
    )
    dense = statistics.median(run_measurement("timeGraph"))
    yield check_maximum("playground: opening 60 goals with 1,770 edges", dense, 1000, "ms")
    for goal_count in (1, 150):
        yield from measure_plugins(goal_count)


def measure_plugins(goal_count: int) -> Iterator[Row]:
    """Time the first bundle of a process, which includes loading the wasm."""
    goals = [
        f"""goal g{n}(x: Int) -> Int {{
            intent "Add {n} to x." capabilities [sandbox.exec] ensure checks.g{n}
            implementation typescript "export function g{n}(x: number) {{ return x + {n}; }}"
        }}\n"""
        for n in range(goal_count)
    ]
    with create_project() as project:
        project.write_file("main.nx", create_program(["target typescript\n", *goals]))
        for n in range(goal_count):
            project.write_file(f"checks/g{n}.csv", f"x,expected\n0,{n}\n1,{n + 1}\n2,{n + 2}\n")
        project.run_nexa("build")
        source = str(project.directory / "main.nx")
        for bundler in ("Vite", "Esbuild"):
            times = [time for _ in range(7) for time in run_measurement(f"time{bundler}", source)]
            name = f"{bundler} plugin: first bundle, {goal_count}-goal program"
            yield Row(name, format_quantity(statistics.median(times), "ms"))


def run_measurement(*arguments: str) -> list[float]:
    output = subprocess.check_output(["node", "tests/bench/web.ts", *arguments], cwd=ROOT)
    milliseconds: list[float] = json.loads(output)
    return milliseconds
