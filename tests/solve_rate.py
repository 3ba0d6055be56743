"""Measures how many goals a model solves. See docs/reference/solve-rate.md."""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

GOALS = Path(__file__).resolve().parent / "goals"
STRATEGIES = ("First attempt", "With feedback", "Without feedback")
PROPERTY_CLAUSE = re.compile(r"^ *(requires|property) .*\n", re.MULTILINE)
# Failure reasons attributed to the model. Any other reason is a setup error and aborts the run.
MODEL_FAILURE_REASONS = (
    "model_call_budget",
    "model_token_budget",
    "invalid_proposal",
    "reply_cut_off",
    "clarification_required",
)


class SetupError(Exception):
    """A build failed for a reason other than the model's replies."""


@dataclass(frozen=True)
class Score:
    """The totals of one strategy, for one goal or summed over several."""

    accepted: int = 0
    false_accepts: int = 0
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: Score) -> Score:
        return Score(*(a + b for a, b in zip(vars(self).values(), vars(other).values())))

    def __str__(self) -> str:
        outcome = "false accept" if self.false_accepts else "solved" if self.accepted else "missed"
        return f"{outcome} in {self.calls}"


class Goal:
    """One benchmark goal. Each of its builds runs in an empty directory."""

    def __init__(self, source: Path, options: argparse.Namespace, directory: Path) -> None:
        self.name = source.stem
        text = source.read_text(encoding="utf-8")
        self.source_without_properties = PROPERTY_CLAUSE.sub("", text)
        self.source = text if options.properties else self.source_without_properties
        self.cases = read_json(source.with_suffix(".json"))
        self.options = options
        self.directory = directory / self.name

    def measure_strategies(self) -> tuple[Score, Score, Score]:
        """Return a score for each of `STRATEGIES`. All share the first attempt."""
        repaired = self.solve_goal("feedback", self.options.calls)
        first = repaired if repaired.calls == 1 else self.score_first_attempt("feedback")
        resampled = first
        while not resampled.accepted and resampled.calls < self.options.calls:
            resampled += self.solve_goal(f"attempt-{resampled.calls + 1}", 1)
        print(f"{self.name}: {repaired} with feedback, {resampled} without", file=sys.stderr)
        return first, repaired, resampled

    def solve_goal(self, label: str, calls: int) -> Score:
        budget = [f"--max-model-calls={calls}", "--record=replies.json", "--timeout=3600"]
        budget.append(f"--max-output-tokens={self.options.max_output_tokens}")
        result = self.run_build(label, self.source, "frozen", budget)
        accepted = result["status"] == "accepted"
        if not accepted and result["reason"] not in MODEL_FAILURE_REASONS:
            raise SetupError(f"{self.name}: {result['reason']}: {result['failure']['message']}")
        is_false_accept = accepted and not self.passes_held_out_cases(label, result["candidate"])
        usage = (result[key] for key in ("model_calls", "input_tokens", "output_tokens"))
        return Score(accepted, is_false_accept, *usage)

    def score_first_attempt(self, label: str) -> Score:
        """Return the usage of the first, rejected reply of the build `label`."""
        replies = read_json(self.directory / label / "replies.json")["replies"]
        usage = replies[f"implement {self.name}"][0]["usage"]
        return Score(0, 0, 1, usage["input_tokens"], usage["output_tokens"])

    def passes_held_out_cases(self, label: str, candidate: dict[str, Any]) -> bool:
        """Return whether `candidate` also passes the held-out cases."""
        code = json.dumps(candidate["implementation"]["body"], ensure_ascii=False)
        source = self.source_without_properties.replace(
            "implementation open", f"implementation python {code}"
        )
        result = self.run_build(f"{label}-held-out", source, "held_out", [])
        if result["status"] == "blocked":
            raise SetupError(f"{self.name}: {result['reason']}: {result['failure']['message']}")
        return bool(result["status"] == "accepted")

    def run_build(self, label: str, source: str, cases: str, flags: list[str]) -> Any:
        directory = self.directory / label
        directory.mkdir(parents=True)
        checks = [{"name": "checks.cases", "cases": self.cases[cases]}]
        environment = json.dumps({**self.options.environment, "checks": checks})
        (directory / "environment.json").write_text(environment, encoding="utf-8")
        (directory / "goal.nx").write_text(source, encoding="utf-8")
        command = [os.environ["NEXA_BIN"], "build", "--environment=environment.json", "--json"]
        process = subprocess.run(
            command + flags, cwd=directory, capture_output=True, encoding="utf-8", check=False
        )
        results = json.loads(process.stdout or "{}").get("results")
        if not results:
            raise SetupError(f"{self.name}: {process.stderr.strip() or process.stdout.strip()}")
        return results[0]


def main() -> None:
    options = parse_options()
    sources = sorted(GOALS.glob(f"{options.half or '*'}/*.nx"))
    sources = [source for source in sources if source.stem in (options.goal or [source.stem])]
    if not sources:
        sys.exit("error: no goal in tests/goals matches --goal and --half")
    with tempfile.TemporaryDirectory(prefix="nexa-solve-rate-") as temporary_directory:
        goals = [
            Goal(source, options, options.keep or Path(temporary_directory)) for source in sources
        ]
        with ThreadPoolExecutor(options.jobs) as pool:
            scores = list(pool.map(Goal.measure_strategies, goals))
    print_table([sum(strategy, Score()) for strategy in zip(*scores)], len(goals))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/solve-rate", description=__doc__)
    add = parser.add_argument
    add("--environment", required=True, metavar="FILE", help="selects the model and the sandbox")
    add("--half", choices=["tuning", "reporting"], help="default: both")
    add("--goal", action="append", metavar="NAME", help="only this goal; may be repeated")
    add("--properties", action="store_true", help="keep each goal's `requires` and `property`")
    add("--calls", type=int, default=4, metavar="N", help="calls for each goal (default: 4)")
    add("--max-output-tokens", type=int, default=4096, metavar="N", help="default: 4096")
    add("--jobs", type=int, default=1, metavar="N", help="concurrent goals (default: 1)")
    add("--keep", type=Path, metavar="DIRECTORY", help="a new directory for every build and reply")
    options = parser.parse_args()
    if min(options.calls, options.jobs) < 1:
        parser.error("--calls and --jobs must be at least 1")
    try:
        options.environment = dict(read_json(Path(options.environment)))
    except (OSError, TypeError, ValueError) as error:
        parser.error(f"{options.environment} is not a valid environment file: {error}")
    return options


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def print_table(totals: Sequence[Score], goals: int) -> None:
    print(f"| {goals} goals | Accepted | False accepts | Calls | Input tokens | Output tokens |")
    print("|---|---|---|---|---|---|")
    for strategy, total in zip(STRATEGIES, totals):
        print(
            f"| {strategy} | " + " | ".join(f"{count:,}" for count in vars(total).values()) + " |"
        )


if __name__ == "__main__":
    try:
        main()
    except (SetupError, OSError) as error:
        sys.exit(f"error: {error}")
