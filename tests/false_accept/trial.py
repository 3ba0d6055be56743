"""Builds one goal with one model's samples, and answers the questions of `nexa harden`."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from replay import ReplayServer

MAX_ANSWERS = 5
TOLERANCE = 1e-6
REFERENCE_ERRORS = {
    "candidate_failed",
    "execution_timeout",
    "invalid_result",
    "memory_limit",
    "output_limit",
    "type_mismatch",
}
# Runs in Nexa's sandbox, like all code in the data.
ORACLE_CODE = """
import copy

def solve(inputs):
    for source in inputs["sources"]:
        scope = {}
        exec(source, scope)
        result = scope[inputs["name"]](*copy.deepcopy(inputs["arguments"]))
    return result
"""
ORACLE_PROGRAM = f"""language "3.0"
program Oracle {{
    goal answer(sources: [String], name: String, arguments: [Json]) -> Json {{
        intent "Calls the precondition, then the reference."
        capabilities [sandbox.exec]
        example {{"sources": ["f = abs"], "name": "f", "arguments": [-1]}} -> 1
        implementation python {json.dumps(ORACLE_CODE)}
    }}
}}
"""


@dataclass
class Trial:
    task: str
    model: str
    # `correct`, `wrong` or `rejected`, before and after the answers.
    before: str = "rejected"
    after: str = "rejected"
    # Each has the `call`, the `reason`, and an `answer`: confirmed, corrected or out_of_domain.
    questions: list[dict[str, str]] = field(default_factory=list)


class GoalProject:
    def __init__(self, directory: Path, goal: dict[str, Any], server: ReplayServer) -> None:
        self.directory = directory
        self.goal = goal
        self.server = server

    def write_files(self, model: str, alternative_count: int) -> None:
        goal, models = self.goal, sorted(self.goal["samples"])
        parameters = ", ".join(f"{name}: {ty}" for name, ty in goal["parameters"].items())
        program = (
            f'language "3.0"\nprogram Trial {{\n'
            f"    goal {goal['name']}({parameters}) -> {goal['returns']} {{\n"
            f"        intent {json.dumps(goal['intent'])}\n"
            "        capabilities [sandbox.exec]\n        ensure checks.cases\n    }\n}\n"
        )
        start = models.index(model) + 1
        environment = {
            "model": model,
            "allow_model": True,
            "provider": {"protocol": "chat", "base_url_env": "REPLAY_URL"},
            "limits": {"case_seconds": 2},
            "harden": {
                "models": [{"model": m} for m in (models * 2)[start : start + alternative_count]]
            },
            "checks": [{"name": "checks.cases", "tolerance": TOLERANCE, "cases": goal["cases"]}],
        }
        (self.directory / "goal.nx").write_text(program)
        (self.directory / "environment.json").write_text(json.dumps(environment))
        (self.directory / "oracle.nx").write_text(ORACLE_PROGRAM)
        (self.directory / "oracle.json").write_text('{"limits": {"case_seconds": 2}}')

    def run_nexa(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        environment = "oracle.json" if "oracle.nx" in arguments else "environment.json"
        command = [os.environ["NEXA_BIN"], *arguments, "--environment", environment]
        variables = {**os.environ, "REPLAY_URL": f"http://127.0.0.1:{self.server.server_port}/v1"}
        return subprocess.run(
            command, env=variables, cwd=self.directory, capture_output=True, text=True, check=False
        )

    def build_goal(self) -> str:
        build = self.run_nexa("build", "goal.nx", "--json")
        if build.returncode:
            return "rejected"
        code = json.loads(build.stdout)["results"][0]["candidate"]["implementation"]["body"]
        return "correct" if self.server.is_correct(code) else "wrong"

    def list_questions(self, uses_models: bool) -> list[dict[str, Any]]:
        budget = [] if uses_models else ["--max-model-calls", "0"]
        harden = self.run_nexa("harden", "goal.nx", "--json", *budget)
        if harden.returncode:
            raise RuntimeError(f"{self.goal['task']}: {harden.stderr}")
        report = json.loads(harden.stdout)["goals"][0]
        if report["failure"]:
            raise RuntimeError(f"{self.goal['task']}: {report['failure']}")
        questions: list[dict[str, Any]] = report["questions"]
        return questions

    def answer_question(self, question: dict[str, Any]) -> str:
        goal, inputs = self.goal, json.loads(question["input_json"])
        request = {
            "sources": [source for source in (goal["precondition"], goal["reference"]) if source],
            "name": goal["name"],
            "arguments": [inputs[name] for name in goal["parameters"]],
        }
        run = ["run", "oracle.nx", "--goal", "answer", "--input-json", json.dumps(request)]
        oracle = self.run_nexa(*run)
        if oracle.returncode and json.loads(oracle.stderr)["error"] not in REFERENCE_ERRORS:
            raise RuntimeError(f"cannot run the reference: {oracle.stderr}")
        expected = "" if oracle.returncode else json.loads(oracle.stdout)["result"]["output_json"]
        add = ["case", "add", "goal.nx", "--goal", goal["name"]]
        add += ["--input-json", question["input_json"]]
        # A result of the reference that has another type than the contract is no answer either.
        if oracle.returncode or self.run_nexa(*add, "--expected-json", expected).returncode:
            self.run_nexa(*add, "--out-of-domain").check_returncode()
            return "out_of_domain"
        locked = question["outcomes"][0]["expected_json"]
        is_confirmed = locked is not None and json.loads(locked) == json.loads(expected)
        return "confirmed" if is_confirmed else "corrected"


def run_trial(
    goal: dict[str, Any], model: str, alternative_count: int, asks_correct: bool
) -> Trial:
    """Like `nexa harden` at a terminal, rebuilds after each answer that is no confirmation."""
    trial = Trial(goal["task"], model)
    with tempfile.TemporaryDirectory() as directory, ReplayServer(goal["samples"]) as server:
        project = GoalProject(Path(directory), goal, server)
        project.write_files(model, alternative_count)
        trial.before = trial.after = project.build_goal()
        is_asked = trial.before == "wrong" or (trial.before == "correct" and asks_correct)
        questions = project.list_questions(alternative_count > 0) if is_asked else []
        while questions and len(trial.questions) < MAX_ANSWERS:
            question = questions.pop(0)
            answer = project.answer_question(question)
            summary = {"call": question["call"], "reason": question["reason"], "answer": answer}
            trial.questions.append(summary)
            if answer != "confirmed":
                trial.after = project.build_goal()
                is_accepted = trial.after != "rejected"
                questions = project.list_questions(alternative_count > 0) if is_accepted else []
        server.shutdown()
    return trial
