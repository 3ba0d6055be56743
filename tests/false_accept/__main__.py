"""Measures how many wrong accepted builds `nexa harden` removes, and with how many questions."""

from __future__ import annotations

import argparse
import dataclasses
import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from trial import Trial, run_trial


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/false-accept", description=__doc__)
    parser.add_argument("data", type=Path, help="the goals, as gzipped JSON Lines")
    parser.add_argument("--half", choices=["tuning", "reporting"], default="reporting")
    parser.add_argument("--alternatives", type=int, default=0, help="the number of other models")
    parser.add_argument(
        "--correct-step", type=int, default=1, help="harden only every Nth correct build"
    )
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--trials", type=Path, help="write each trial to this JSON Lines file")
    return parser.parse_args()


def list_builds(arguments: argparse.Namespace) -> list[tuple[dict[str, Any], str, bool]]:
    """Returns each goal and model, and whether a correct build of them is hardened."""
    with gzip.open(arguments.data, "rt") as lines:
        goals = [json.loads(line) for line in lines]
    parity = 0 if arguments.half == "tuning" else 1
    goals = [goal for goal in goals if int(goal["task"].split("/")[1]) % 2 == parity]
    pairs = [(goal, model) for goal in goals for model in sorted(goal["samples"])]
    builds = [(*pair, index % arguments.correct_step == 0) for index, pair in enumerate(pairs)]
    # If the first sample is correct, so is the build.
    return [
        (goal, model, is_sampled)
        for goal, model, is_sampled in builds
        if goal["samples"][model] and (is_sampled or not goal["samples"][model][0]["correct"])
    ]


def print_summary(trials: list[Trial], sampled_trials: list[Trial]) -> None:
    wrong = [trial for trial in trials if trial.before == "wrong"]
    repaired_count = sum(trial.after == "correct" for trial in wrong)
    rejected_count = sum(trial.after == "rejected" for trial in wrong)
    correct = [trial for trial in sampled_trials if trial.before == "correct"]
    answers = [question["answer"] for trial in sampled_trials for question in trial.questions]
    print(
        f"wrong accepted builds: {len(wrong)}\n"
        f"removed: {(repaired_count + rejected_count) / len(wrong):.0%} "
        f"({repaired_count} now correct, {rejected_count} no longer accepted)\n"
        f"correct builds hardened: {len(correct)}, "
        f"of which {sum(trial.after == 'rejected' for trial in correct)} are no longer accepted "
        f"and {sum(trial.after == 'wrong' for trial in correct)} are now wrong\n"
        "questions per correct build: "
        f"{sum(len(trial.questions) for trial in correct) / len(correct):.2f}\n"
        f"questions out of domain: {answers.count('out_of_domain') / len(answers):.0%} "
        f"of {len(answers)}"
    )


def main() -> None:
    arguments = parse_arguments()
    builds = list_builds(arguments)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        futures = [
            pool.submit(run_trial, g, m, arguments.alternatives, asks) for g, m, asks in builds
        ]
        trials = [future.result() for future in futures]
    if arguments.trials:
        lines = [json.dumps(dataclasses.asdict(trial)) + "\n" for trial in trials]
        arguments.trials.write_text("".join(lines))
    print_summary(trials, [trial for trial, build in zip(trials, builds) if build[2]])


main()
