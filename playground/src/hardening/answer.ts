// Turns the answer to a hardening question into a frozen case of the open program.

import { check as checkSource, type DocumentSymbol, Hardening, type NewCase } from "@nexa-lang/web";
import { analysis, lastValidProgram } from "../analysis";
import { currentId, draftChecks, editCases, editSource, projectPath } from "../drafts/current";
import type { DraftCase } from "../drafts/draft";
import { parseExactJson } from "../json";
import { memoize } from "../memoize";
import { parseCaseLines } from "../project/caseLines";
import { projectClient } from "../project/disk";
import { saveProject } from "../project/save";
import { environment } from "../project/status";
import { requireSidecar } from "../sidecar/connection";
import { reloadQueries } from "../sidecar/query";

/** Adds `answer` to the project's case file, or to the draft. `buildId` is the hardened build. */
export async function addCase(buildId: string, answer: NewCase): Promise<void> {
  const [programId, source] = [currentId.value, projectPath.value];
  if (source) {
    const request = { source, environment: environment.value?.name, case: answer };
    if (!(await saveProject())) return;
    await projectClient.value?.addCase(request);
    await reloadQueries("project");
    return;
  }
  const sidecar = requireSidecar();
  if (!sidecar) return;
  const { check, line } = await new Hardening(sidecar).prepareCase(buildId, answer);
  if (programId !== currentId.value) return;
  ensureCheck(answer.goal, check);
  const cases = draftChecks.value.find(({ name }) => name === check)?.cases ?? [];
  editCases(check, [...cases, ...(parseCaseLines(line) ?? [])]);
}

/** Returns the case of the goal `goalName` whose input is `inputJson`, and the name of its check. */
export function findCase(
  goalName: string,
  inputJson: string,
): { check: string; draftCase: DraftCase } | undefined {
  const input = normalizeJson(inputJson);
  const goal = lastValidProgram.value?.goals.find(({ name }) => name === goalName);
  for (const { name, cases } of draftChecks.value) {
    if (!goal?.checks.includes(name)) continue;
    const draftCase = cases.find((other) => getNormalizedInput(other) === input);
    if (draftCase) return { check: name, draftCase };
  }
  return undefined;
}

/** Returns `json` without whitespace, or unchanged if it is invalid. */
export function normalizeJson(json: string): string {
  try {
    return JSON.stringify(parseExactJson(json));
  } catch {
    return json;
  }
}

const getNormalizedInput = memoize(({ input }: DraftCase) => normalizeJson(input));

/** Adds `ensure check` to the goal `goalName` in the draft, unless it has that clause. */
function ensureCheck(goalName: string, check: string): void {
  const { source, options } = analysis.value;
  const goal = checkSource(source, options).program?.goals.find(({ name }) => name === goalName);
  if (goal?.checks.includes(check)) return;
  const symbol = goal && findGoalSymbol(analysis.value.symbols(), goalName);
  if (!symbol)
    throw new Error(`Add \`ensure ${check}\` to the goal \`${goalName}\`, then answer again.`);
  const closingBrace = source.lastIndexOf("}", symbol.range.end - 1);
  const before = source.slice(0, closingBrace);
  const indentation = /\n([ \t]*)$/.exec(before)?.[1];
  const clause =
    indentation === undefined ? ` ensure ${check} ` : `    ensure ${check}\n${indentation}`;
  editSource(before + clause + source.slice(closingBrace));
}

function findGoalSymbol(symbols: DocumentSymbol[], name: string): DocumentSymbol | undefined {
  return symbols
    .flatMap((symbol) => [symbol, ...symbol.children])
    .find((symbol) => symbol.kind === "function" && symbol.name === name);
}
