"""End-to-end benchmarks of language 2.4: parsing, checking and interpreter speed."""

import re
from collections.abc import Iterator

from harness import ROOT, Row, check_minimum, create_project, format_quantity, measure_median_ms

EVERY_FORM = ROOT / "frontend-wasm/core/src/agent/every_form.nx"
COUNTING_LOOP = "flow main { n = 0; while (n < 1000000) { n = n + 1; } }"
INFINITE_LOOP = 'flow main { text = ""; while (true) { text = text + "x"; copy = text + "y"; } }'


def run_benchmarks() -> Iterator[Row]:
    examples = (ROOT / "examples/agents/review.nx").read_text()
    examples += (ROOT / "examples/agents/triage.nx").read_text().replace("main", "triage")
    dense = EVERY_FORM.read_text().partition("use config office;")[2].replace("search_news, ", "")
    for name, unit in {"typical source": examples, "every form, dense": dense}.items():
        for megabytes in (1, 10):
            yield measure_throughput(
                f"check {megabytes} MB of {name}", repeat_source(unit, megabytes)
            )
    with create_project() as project:
        project.write_file("count.nx", COUNTING_LOOP)
        yield Row(
            "1,000,000 loop passes",
            format_quantity(measure_median_ms(lambda: project.run_nexa("run"), 5), "ms"),
        )
    with create_project() as project:
        project.write_file("endless.nx", INFINITE_LOOP)
        timeout_ms = measure_median_ms(lambda: project.start_nexa("run").communicate(), 1)
        yield Row("an infinite loop is stopped after", format_quantity(timeout_ms, "ms"))


def repeat_source(unit: str, megabytes: int) -> str:
    """Return about `megabytes` of copies of `unit`, each with unique declaration names."""
    declared = r"^(?:agent|flow|fn|tool|protocol|type|struct|enum) (\w+)"
    names = "|".join(re.findall(declared, unit, re.MULTILINE))
    template = re.sub(rf"\b({names})\b", r"\1_COPY", unit).replace('test "', 'test "_COPY')
    copy_count = megabytes * 1_000_000 // len(unit)
    return "".join(template.replace("_COPY", f"_{n}") for n in range(copy_count))


def measure_throughput(name: str, source: str) -> Row:
    with create_project() as project:
        project.write_file("main.nx", source)
        milliseconds = measure_median_ms(
            lambda: project.run_nexa("check", "--deny-warnings", "main.nx"), 9
        )
    return check_minimum(name, len(source.encode()) / 1000 / milliseconds, 20, "MB/s")
