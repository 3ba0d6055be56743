"""Compares properties with Hypothesis, and mutants with mutmut. Installs from the package index."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator

from harness import (
    ROOT,
    Project,
    Row,
    check_maximum,
    check_minimum,
    create_program,
    create_project,
    create_python_goal,
    format_quantity,
    measure_median_ms,
)

SIGNATURE = "clamp_sum(xs: [Int], low: Int, high: Int) -> Int"
CODE = """def clamp_sum(xs, low, high):
    total = 0
    for x in xs:
        if x < low:
            total += low
        elif x > high:
            total += high
        else:
            total += x
    return total
"""
CASES = [([1, 5, 9], 2, 8, 15), ([], 0, 1, 0), ([-4, 4], -1, 3, 2)]
PROPERTY = "low > high or len(xs) * low <= result <= len(xs) * high"
HYPOTHESIS_TEST = f"""from hypothesis import given, settings, strategies as st
{CODE}
@settings(max_examples=1000, database=None, deadline=None)
@given(st.lists(st.integers()), st.integers(), st.integers())
def test(xs, low, high):
    result = clamp_sum(xs, low, high)
    assert {PROPERTY}

test()
"""


def run_benchmarks() -> Iterator[Row]:
    with create_project() as project:
        subprocess.run([sys.executable, "-m", "venv", project.directory / "peers"], check=True)
        requirements = ROOT / "tests/bench/peers/testing-requirements.txt"
        run_peer(project, "pip", "install", "-q", "-r", str(requirements))
        yield from compare_property(project)
        yield from compare_mutants(project)
        yield measure_assessment(project)


def run_peer(project: Project, program: str, *arguments: str) -> str:
    command = [str(project.directory / "peers/bin" / program), *arguments]
    return subprocess.run(
        command, cwd=project.directory, capture_output=True, text=True, check=True
    ).stdout


def list_examples() -> list[str]:
    inputs = [json.dumps({"xs": xs, "low": low, "high": high}) for xs, low, high, _ in CASES]
    return [f"example {text} -> {case[3]}" for text, case in zip(inputs, CASES)]


def compare_property(project: Project) -> Iterator[Row]:
    goal = create_python_goal(SIGNATURE, CODE, f'property "{PROPERTY}"')
    project.write_file("p.nx", create_program([goal]))
    project.write_file("peer.py", HYPOTHESIS_TEST)
    peer_ms = measure_median_ms(lambda: run_peer(project, "python", "peer.py"), 3)
    nexa_ms = measure_median_ms(lambda: project.run_nexa("build"), 7, project.clear_build_state)
    yield Row("Hypothesis: 1,000 inputs", format_quantity(peer_ms, "ms"))
    yield Row("nexa build: 1,000 inputs", format_quantity(nexa_ms, "ms"))
    yield check_minimum("Speed relative to Hypothesis", peer_ms / nexa_ms, 8, "x")
    goal = create_python_goal(SIGNATURE, CODE, list_examples()[0])
    project.write_file("p.nx", create_program([goal]))
    base_ms = measure_median_ms(lambda: project.run_nexa("build"), 7, project.clear_build_state)
    input_rate = 1000 / (nexa_ms - base_ms) * 1000
    yield check_minimum("Inputs generated, run and tested", input_rate, 50_000, "/s")


def compare_mutants(project: Project) -> Iterator[Row]:
    project.write_file(
        "p.nx", create_program([create_python_goal(SIGNATURE, CODE, *list_examples())])
    )
    project.run_nexa("build")
    strength = json.loads(project.run_nexa("harden", "--json"))["goals"][0]["strength"]
    mutant_count = sum(count for name, count in strength.items() if name.startswith("mutants_"))
    harden_ms = measure_median_ms(lambda: project.run_nexa("harden", "--json"), 7)
    yield check_maximum("nexa harden, whole process", harden_ms, 1000, "ms")

    assertions = [f"    assert clamp_sum{case[:3]} == {case[3]}\n" for case in CASES]
    project.write_file("src/clamp.py", CODE)
    project.write_file(
        "tests/test_clamp.py", "from clamp import clamp_sum\ndef test():\n" + "".join(assertions)
    )
    peer_ms = measure_median_ms(
        lambda: run_peer(project, "mutmut", "run"),
        3,
        lambda: shutil.rmtree(project.directory / "mutants", ignore_errors=True),
    )
    peer_count = len(re.findall("__mutmut_", run_peer(project, "mutmut", "results", "--all=true")))
    yield Row(f"mutmut: {peer_count} mutants", format_quantity(peer_ms, "ms"))
    ratio = (mutant_count / harden_ms) / (peer_count / peer_ms)
    yield check_minimum(f"{mutant_count} mutants in harden, relative to mutmut", ratio, 20, "x")


def measure_assessment(project: Project) -> Row:
    """Times the part of hardening in a build, as the difference from one that `nexa run` makes."""
    goal = create_python_goal(SIGNATURE, CODE, *list_examples())
    project.write_file("p.nx", create_program([re.sub("implementation .*", "", goal)]))
    reply = {"implementation": {"kind": "python", "body": CODE}, "clarification": ""}
    usage = {"input_tokens": 100, "output_tokens": 100}
    replies = {
        "implement clamp_sum": [{"model": "replay", "text": json.dumps(reply), "usage": usage}]
    }
    project.write_json("replies.json", {"nexa_recording": 1, "replies": replies})
    provider = {"protocol": "fixture", "file": "replies.json"}
    project.write_json("nexa.json", {"model": "replay", "allow_model": True, "provider": provider})
    run = ["run", "--goal", "clamp_sum", "--input-json", '{"xs": [], "low": 0, "high": 0}']
    run_ms = measure_median_ms(lambda: project.run_nexa(*run), 9, project.clear_build_state)
    build_ms = measure_median_ms(lambda: project.run_nexa("build"), 9, project.clear_build_state)
    return check_maximum("The strength line of a build", build_ms - run_ms, 100, "ms")
