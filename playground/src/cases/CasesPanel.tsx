import type { Goal, Program } from "@nexa-lang/web";
import { Download, ListChecks, Lock, Plus, Trash2 } from "lucide-preact";
import { lastValidProgram } from "../analysis";
import {
  caseFiles,
  currentId,
  draftChecks,
  editCases,
  projectPath,
  selectProgram,
} from "../drafts/current";
import type { DraftCase } from "../drafts/draft";
import { downloadFile } from "../drafts/files";
import { getCaseFilePath } from "../project/programs";
import { environment } from "../project/status";
import { Button, IconButton } from "../ui/Button";
import { formatCount } from "../ui/format";
import { EmptyState, FailureAlert } from "../ui/Section";
import { Text, TextWithCode } from "../ui/Text";
import { showToast } from "../ui/toasts";
import { usePagination } from "../ui/usePagination";
import { CaseFileEditor } from "./CaseFileEditor";
import {
  createSampleInput,
  createSampleResult,
  findCaseError,
  findCheckerError,
  isComplete,
  serializeEnvironment,
} from "./checks";

export function CasesPanel() {
  const program = lastValidProgram.value;
  const references =
    program?.goals.flatMap((goal) => goal.checks.map((name) => ({ name, goal }))) ?? [];
  const referencesByCheck = Map.groupBy(references, ({ name }) => name);
  // The case files that no goal uses may belong to another program in the directory.
  const checks = projectPath.value ? [] : draftChecks.value;
  const names = [...new Set([...referencesByCheck.keys(), ...checks.map(({ name }) => name)])];
  const { visibleItems, showMoreButton } = usePagination(names, 20);
  if (names.length === 0) {
    return (
      <EmptyState icon={ListChecks} title="No checks yet">
        <p>
          Add <code>ensure checks.name</code> to a goal, then write its cases here. The model never
          sees what they expect.
        </p>
      </EmptyState>
    );
  }
  return (
    <div class="page">
      <div class="row">
        <p class="muted grow">
          Code is accepted only if it passes these. The model never sees what they expect.
        </p>
        {!projectPath.value && (
          <Button
            icon={Download}
            title="The list of checks, as nexa.json takes it"
            disabled={checks.length === 0 || !checks.every(isComplete)}
            onClick={() => downloadFile("checks.json", serializeEnvironment(checks))}
          >
            Download
          </Button>
        )}
      </div>
      {visibleItems.map((name) => (
        <CheckCard
          key={name}
          name={name}
          goals={referencesByCheck.get(name)?.map(({ goal }) => goal) ?? []}
          program={program}
        />
      ))}
      {showMoreButton}
    </div>
  );
}

interface CheckCardProps {
  name: string;
  /** The goals that reference this check. */
  goals: Goal[];
  program: Program | undefined;
}

function CheckCard({ name, goals, program }: CheckCardProps) {
  const sidecarCheck = environment.value?.checks.find((check) => check.name === name);
  const draftCheck = draftChecks.value.find((check) => check.name === name);
  const cases = draftCheck?.cases ?? [];
  const rows = usePagination(cases, 50);
  const [goal] = goals;
  const hasCheckError = draftCheck && !isComplete(draftCheck) && !cases.some(findCaseError);
  const filePath = projectPath.value && getCaseFilePath(projectPath.value, name);
  const textFiles = caseFiles.value.filter(({ check, rows }) => check === name && !rows);
  const hasRowFile = filePath !== undefined && !textFiles.some(({ path }) => path === filePath);
  const hasRows = !sidecarCheck?.repository && (!projectPath.value || hasRowFile);
  const addCase = () => {
    const [input, expected] =
      goal && program
        ? [createSampleInput(goal, program), createSampleResult(goal, program)]
        : ["{}", "null"];
    rows.includeNextItem();
    editCases(name, [...cases, { input, outcome: "returns", expected }]);
  };
  return (
    <section class="card" aria-label={name}>
      <header>
        <code class="title">{name}</code>
        <span class="muted">
          {goal ? `for ${goals.map(({ name }) => name).join(", ")}` : "not used by any goal"}
        </span>
        {hasRows && filePath && <code class="muted align-end">{filePath}</code>}
      </header>
      {sidecarCheck && (
        <p class="row muted">
          <Lock />
          {formatCount(sidecarCheck.cases, "case")} in the environment file
        </p>
      )}
      {hasRows && (
        <>
          {rows.visibleItems.map((draftCase, index) => (
            <CaseRow
              key={index}
              label={`case ${index + 1}`}
              draftCase={draftCase}
              onChange={(change) =>
                editCases(name, cases.with(index, { ...draftCase, ...change, line: undefined }))
              }
              onDelete={() => deleteCase(name, index)}
            />
          ))}
          {rows.showMoreButton}
          <FailureAlert failure={hasCheckError ? findCheckerError(draftCheck) : undefined} />
          <div class="row">
            <Button icon={Plus} variant="ghost" repeatable onClick={addCase}>
              Add a case
            </Button>
          </div>
        </>
      )}
      {textFiles.map(({ path }) => (
        <CaseFileEditor key={path} path={path} />
      ))}
    </section>
  );
}

interface CaseRowProps {
  label: string;
  draftCase: DraftCase;
  onChange: (change: Partial<DraftCase>) => void;
  onDelete: () => void;
}

function CaseRow({ label, draftCase, onChange, onDelete }: CaseRowProps) {
  const error = findCaseError(draftCase);
  const renderCell = (part: "input" | "expected", name: string) => (
    <textarea
      class="field mono"
      rows={1}
      spellcheck={false}
      aria-label={`${name} of ${label}`}
      aria-invalid={error !== undefined && (error.part ?? part) === part}
      value={draftCase[part]}
      onInput={(event) => onChange({ [part]: event.currentTarget.value })}
    />
  );
  return (
    <fieldset class="case" aria-label={label}>
      {renderCell("input", "Input")}
      <select
        class="field"
        aria-label={`Outcome of ${label}`}
        value={draftCase.outcome}
        onChange={({ currentTarget }) =>
          onChange({ outcome: currentTarget.value as DraftCase["outcome"] })
        }
      >
        <option value="returns">returns</option>
        <option value="raises">raises</option>
        {projectPath.value && <option value="out_of_domain">is invalid</option>}
      </select>
      {draftCase.outcome === "out_of_domain" ? (
        <span />
      ) : (
        renderCell("expected", draftCase.outcome === "raises" ? "Exception" : "Result")
      )}
      <IconButton icon={Trash2} label={`Delete ${label}`} onClick={onDelete} />
      {draftCase.note && (
        <p class="case-note muted">
          <Text>{draftCase.note}</Text>
        </p>
      )}
      {error && (
        <p class="field-error">
          <TextWithCode>{error.message}</TextWithCode>
        </p>
      )}
    </fieldset>
  );
}

function deleteCase(name: string, index: number): void {
  const getCases = () => draftChecks.value.find((check) => check.name === name)?.cases ?? [];
  const [programId, deletedCases] = [currentId.value, getCases().slice(index, index + 1)];
  editCases(name, getCases().toSpliced(index, 1));
  const restoreCase = () => {
    selectProgram(programId);
    editCases(name, getCases().toSpliced(index, 0, ...deletedCases));
  };
  showToast(`Deleted case ${index + 1} of ${name}`, {
    action: { label: "Undo", run: restoreCase },
  });
}
