"""Benchmarks a patch to a repository of 5,000 files and 50 MB. Replies are replayed and check
commands are trivial, so only Nexa's overhead is measured."""

import json
from collections.abc import Iterator

from harness import (
    ROOT,
    SANDBOXES,
    Project,
    Row,
    check_maximum,
    create_project,
    format_quantity,
    measure_median_ms,
)

FILE_COUNT = 5000
FILE_BYTES = 10_000
CASE_COUNT = 10
LINE_COUNT = 2000
RUN = ["run", "--repository", "repo", "--include", ".", "--request", "Correct the limit"]


def create_reply(kind: str, body: str) -> str:
    return json.dumps({"implementation": {"kind": kind, "body": body}, "clarification": ""})


EDIT = {"path": "limits.py", "find": "LIMIT_1234 = 1234", "replace": "LIMIT_1234 = 4321"}
FIX = create_reply("edits", json.dumps([EDIT]))
REPLIES = [create_reply("search", "LIMIT_1234"), create_reply("read", "limits.py:1230-1240"), FIX]


# The report has one test, which passes if `limits.py` has the text of `tests/expected.txt`.
REPORT_SCRIPT = (
    "grep -qf tests/expected.txt limits.py || failure='<failure/>'; "
    'echo "<testcase name=\\"limit\\">$failure</testcase>" >"$NEXA_JUNIT_DIR/report.xml"'
)
TEST_EDIT = {"path": "tests/expected.txt", "find": "= 1234", "replace": "= 4321"}
QUESTION = json.dumps({"implementation": None, "clarification": "Which limit?"})


def run_benchmarks() -> Iterator[Row]:
    with create_project() as project:
        write_repository(project, FILE_COUNT, FILE_BYTES)
        for sandbox, fields in SANDBOXES.items():
            yield from measure_attempt(project, sandbox, fields)
            write_environment(project, fields)
            run_ms = measure_median_ms(
                lambda: project.run_nexa(*RUN), 3, before=project.clear_build_state
            )
            yield check_maximum(
                f"{sandbox}: search, read, edit, {CASE_COUNT} cases", run_ms / 1000, 3, "s"
            )
            project.clear_build_state()
            yield check_maximum(
                f"{sandbox}: peak memory", project.measure_peak_mib(*RUN), 200, "MiB"
            )
        yield Row(
            "apply, which checks every file twice", format_quantity(measure_apply_ms(project), "ms")
        )
        store = sum(file.stat().st_size for file in project.directory.glob(".nexa/state.sqlite3*"))
        yield Row("the store, after two proposals", format_quantity(store / 2**20, "MiB"))
    # The byte count is an upper bound on the token count.
    yield check_maximum(f"the reply that fixes one line of {LINE_COUNT:,}", len(FIX), 199, "bytes")


def measure_attempt(project: Project, sandbox: str, fields: dict[str, object]) -> Iterator[Row]:
    """Measure a verified attempt that changes a test, which takes the most runs of any attempt."""

    def measure_run_ms(reply: str, clears_state: bool) -> float:
        write_replayed_environment(
            project, fields, [{"argv": ["sh", "-c", REPORT_SCRIPT]}], [reply]
        )
        expected_text = "clarification_required" if reply == QUESTION else '"basis":"verified"'

        def run_request() -> None:
            output = "".join(project.start_nexa(*RUN).communicate())
            if expected_text not in output:
                raise RuntimeError(f"expected {expected_text} in:\n{output[-2000:]}")

        before = project.clear_build_state if clears_state else lambda: None
        return measure_median_ms(run_request, 3, before=before)

    setup_ms = measure_run_ms(QUESTION, clears_state=True)
    cached_ms = measure_run_ms(QUESTION, clears_state=False)
    total_ms = measure_run_ms(create_reply("edits", json.dumps([EDIT, TEST_EDIT])), True)
    yield Row(f"{sandbox}: up to the first reply", format_quantity(setup_ms, "ms"))
    yield Row(f"{sandbox}: the same with a cached baseline", format_quantity(cached_ms, "ms"))
    yield check_maximum(f"{sandbox}: a verified attempt", (total_ms - setup_ms) / 1000, 1, "s")


def write_repository(project: Project, files: int, file_bytes: int) -> None:
    for number in range(files - 2):
        line = f"value_{number} = compute({number})\n"
        text = line * (file_bytes // len(line) + 1)
        project.write_file(f"repo/package_{number % 50}/part_{number % 7}/module_{number}.py", text)
    project.write_file("repo/limits.py", "".join(f"LIMIT_{n} = {n}\n" for n in range(LINE_COUNT)))
    project.write_file("repo/tests/expected.txt", "LIMIT_1234 = 1234\n")
    project.write_file("maintain.nx", (ROOT / "examples/open_programs/maintain.nx").read_text())


def write_environment(project: Project, sandbox: dict[str, object]) -> None:
    write_replayed_environment(project, sandbox, [{"argv": ["true"]}] * CASE_COUNT, REPLIES)


def write_replayed_environment(
    project: Project,
    sandbox: dict[str, object],
    cases: list[dict[str, list[str]]],
    texts: list[str],
) -> None:
    usage = {"input_tokens": 1000, "output_tokens": 50}
    replies = [{"model": "replayed", "text": text, "usage": usage} for text in texts]
    project.write_json(
        "replies.json", {"nexa_recording": 1, "replies": {"implement change": replies}}
    )
    check = {"name": "checks.tests", "cases": cases}
    provider = {"protocol": "fixture", "file": "replies.json"}
    environment = {**sandbox, "allow_model": True, "provider": provider, "checks": [check]}
    project.write_json("nexa.json", environment)


def measure_apply_ms(project: Project) -> float:
    proposal = json.loads(project.run_nexa(*RUN))["proposal_id"]
    grants: list[str] = []

    def reset_proposal() -> None:
        if grants:
            project.run_nexa("open", "undo", proposal)
        approval = project.run_nexa("open", "approve", proposal, "--actor", "bench")
        grants.append(json.loads(approval)["grant_id"])

    def apply_proposal() -> None:
        project.run_nexa("open", "apply", proposal, "--grant", grants[-1])

    return measure_median_ms(apply_proposal, 3, before=reset_proposal)
