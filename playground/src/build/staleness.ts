// Detects that a job's result no longer describes the open program.

import type { Goal, Program } from "@nexa-lang/web";
import { computed } from "@preact/signals";
import { digest } from "ohash";
import { report } from "../analysis";
import { caseFiles, draftChecks, projectPath } from "../drafts/current";
import { listAnswers } from "../goals/answers";
import { getDependencyEdges } from "../graph/edges";
import { memoize } from "../memoize";
import { diskFiles } from "../project/disk";
import { edits } from "../project/edits";
import { environment } from "../project/status";

/** The digests of everything that a job's result depends on. */
export interface Fingerprint {
  environment: string;
  /** Pairs of a goal's name and the digest of its contract, cases and answers. */
  goals: [string, string][];
}

export interface Staleness {
  reason: string;
  goals: Set<string>;
}

const computeDigest = (value: unknown) => digest(JSON.stringify(value ?? null)).slice(0, 12);
const computeObjectDigest = memoize(computeDigest);
const computeContractDigest = memoize((goal: Goal) => computeDigest({ ...goal, span: null }));

export function computeFingerprint(program: Program): Fingerprint {
  const types = computeDigest(program.types?.map((type) => ({ ...type, span: null })));
  const caseDigests = Map.groupBy(listCaseDigests(), ({ check }) => check);
  const computeGoalDigest = (goal: Goal) =>
    computeDigest([
      types,
      computeContractDigest(goal),
      goal.checks.map((name) => caseDigests.get(name)),
      listAnswers(goal).map(({ answer }) => answer),
    ]);
  return {
    environment: computeDigest(environment.value),
    goals: program.goals.map((goal) => [goal.name, computeGoalDigest(goal)]),
  };
}

function listCaseDigests(): { check: string; digest: string | undefined }[] {
  if (!projectPath.value) {
    return draftChecks.value.map(({ name, cases }) => ({
      check: name,
      digest: computeObjectDigest(cases),
    }));
  }
  return caseFiles.value.map(({ check, path }) => {
    const [edit, file] = [edits.value.get(path), diskFiles.value.get(path)];
    return { check, digest: edit ? computeObjectDigest(edit) : (file?.digest ?? file?.version) };
  });
}

const currentFingerprint = computed(() => {
  const program = report.value?.program;
  return program && computeFingerprint(program);
});

/** Returns what differs between `before` and the open program, or `undefined` if nothing does. */
export function findStaleness(before: Fingerprint): Staleness | undefined {
  const [program, now] = [report.value?.program, currentFingerprint.value];
  const digestsBefore = new Map(before.goals);
  const namesBefore = new Set(digestsBefore.keys());
  if (!program || !now) return { reason: "The source now has errors.", goals: namesBefore };
  if (now.environment !== before.environment) {
    return { reason: "The environment has changed.", goals: namesBefore };
  }
  const edited = new Set(
    now.goals.filter(([name, digest]) => digestsBefore.get(name) !== digest).map(([name]) => name),
  );
  const edgesBySource = Map.groupBy(getDependencyEdges(program), ({ from }) => from);
  for (const name of edited) for (const { to } of edgesBySource.get(name) ?? []) edited.add(to);
  const goals = edited.union(namesBefore.difference(new Set(now.goals.map(([name]) => name))));
  if (goals.size === 0) return undefined;
  return { reason: "A contract, a case, an answer or a dependency has changed.", goals };
}
