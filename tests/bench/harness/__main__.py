"""Runs the named topics, and prints each one's table. Exits with 1 if a target is missed."""

import importlib
import os
import platform
import sys

from harness import ROOT, Row

STATUS_LABELS = {True: "met", False: "MISSED", None: ""}


def main(requested_topics: list[str]) -> int:
    topics = sorted(path.stem for path in (ROOT / "tests/bench").glob("*.py"))
    if unknown := [topic for topic in requested_topics if topic not in topics]:
        sys.exit(f"unknown topic: {', '.join(unknown)}\navailable topics: {', '.join(topics)}")
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} processors")
    missed_count = 0
    for topic in requested_topics or topics:
        print(f"\n## {topic}\n")
        print_row("Measure", "Result", "Target", "")
        print_row(*["---"] * 4)
        row: Row
        for row in importlib.import_module(topic).run_benchmarks():
            print_row(row.name, row.result, row.target, STATUS_LABELS[row.is_met])
            missed_count += row.is_met is False
    return 1 if missed_count else 0


def print_row(name: str, result: str, target: str, status: str) -> None:
    print(f"| {name:<60} | {result:>20} | {target:<12} | {status:<6} |", flush=True)


sys.exit(main(sys.argv[1:]))
