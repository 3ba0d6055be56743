// Generated from the Rust wire types by scripts/generate. Do not edit.

export type ActivityState =
  | "running"
  | "completed"
  | "cancelled"
  /**
   * The result was not accepted.
   */
  | "blocked"
  /**
   * The owning process exited before it recorded a result.
   */
  | "interrupted";
export type AgentEvent =
  /**
   * Text that the program printed.
   */
  | {
      kind: "output";
      text: string;
    }
  /**
   * A chunk of a streamed reply.
   */
  | {
      kind: "stream";
      agent: string;
      text: string;
    }
  | {
      kind: "warning";
      message: string;
    }
  | {
      kind: "run";
      agent: string;
      event: AgentRunEvent;
    }
  /**
   * The result or error of a tool call, as the model receives it, up to 100,000 characters.
   */
  | {
      kind: "tool_result";
      agent: string;
      call_id: string;
      content: string;
    }
  | {
      kind: "approval_needed";
      request_id: number;
      request: ApprovalRequest;
      /**
       * The Unix time at which the agent or the program times out.
       */
      expires_at: number;
    }
  | {
      kind: "input_needed";
      request_id: number;
      prompt: string;
    }
  /**
   * A request was answered or cancelled. `approved` is set only for a decided approval, and
   * `text` only for a line of input that the program received.
   */
  | {
      kind: "settled";
      request_id: number;
      approved?: boolean | null;
      text?: string | null;
    };
export type AgentRunEvent = {
  /**
   * Counts from 1 in each run.
   */
  sequence: number;
  run_id: string;
  timestamp: number;
} & (
  | {
      event: "run_started";
    }
  | {
      event: "run_resumed";
    }
  | {
      event: "model_started";
      model: string;
    }
  | {
      event: "model_retry";
      error: string;
      wait_seconds: number;
    }
  | {
      event: "model_completed";
      input_tokens: number;
      output_tokens: number;
    }
  | {
      event: "output_retry";
      error: string;
    }
  | (ApprovalRequest & {
      event: "approval_requested";
    })
  | {
      event: "tool_started";
      call_id: string;
      tool: string;
      arguments_json: string;
    }
  | {
      event: "tool_completed";
      call_id: string;
      tool: string;
      success: boolean;
    }
  | {
      event: "tool_result_attached";
      call_id: string;
    }
  | {
      event: "tool_resolved";
      call_id: string;
      success: boolean;
    }
  | {
      event: "cache_hit";
    }
  | {
      event: "run_completed";
      output: string;
    }
  | {
      event: "run_stopped";
      status: AgentRunStatus;
      error: string;
    }
);
export type AgentRunState = "running" | "completed" | "failed" | "cancelled";
export type AgentRunStatus =
  "running" | "waiting_approval" | "completed" | "failed" | "cancelled" | "timed_out" | "budget_exhausted";
export type AnyPlan = Plan | AgentPlan;
export type BuildEvent =
  | {
      event: "build_started";
      /**
       * The build goals, in source order.
       */
      goals: string[];
      sandbox: LauncherKind;
    }
  /**
   * From this event on, any process can cancel the activity by its id.
   */
  | {
      event: "activity_started";
      activity_id: string;
      revision: Digest;
    }
  | {
      event: "snapshot_taken";
      files: number;
      bytes: number;
      left_out: ExcludedFile[];
    }
  /**
   * A repository check has run without any patch.
   */
  | {
      event: "baseline_checked";
      goal: string;
      check: string;
      cases: CaseReport[];
    }
  | {
      event: "goal_started";
      goal: string;
    }
  /**
   * A request is about to be sent or, in a dry run, would have been.
   */
  | {
      event: "model_asked";
      goal: string;
      purpose: Purpose;
      prompt: string;
    }
  | {
      event: "model_answered";
      goal: string;
      usage: BuildUsage;
      seconds: number;
    }
  /**
   * An attempt begins. The `judged` events that follow for this goal belong to it.
   */
  | {
      event: "candidate_proposed";
      goal: string;
      /**
       * Counts from 1.
       */
      attempt: number;
      source: CandidateSource;
      implementation: Implementation;
    }
  /**
   * One requirement was verified.
   */
  | {
      event: "judged";
      goal: string;
      record: EvidenceRecord;
      cases: CaseReport[];
      /**
       * Whether stored evidence was reused, so that nothing ran.
       */
      reused: boolean;
    }
  /**
   * A warning that does not end the goal.
   */
  | {
      event: "notice";
      goal: string;
      message: string;
    }
  | {
      event: "goal_finished";
      result: GoalResult;
    };
export type BuildState = "running" | "accepted" | "blocked" | "cancelled";
export type CandidateSource =
  | "model"
  /**
   * The program's own `implementation`.
   */
  | "author"
  /**
   * A capsule that the user named.
   */
  | "offered"
  /**
   * The lockfile or the candidate cache.
   */
  | "earlier";
export type Capability = "repo.read" | "sandbox.exec" | "sandbox.write" | "model.call";
/**
 * What a piece of source is, for colours and icons.
 */
export type Category =
  | "keyword"
  | "comment"
  | "string"
  | "number"
  | "constant"
  | "operator"
  | "program"
  | "agent"
  | "type"
  | "parameter"
  | "variable"
  | "property"
  | "capability"
  | "check"
  | "event"
  | "decorator"
  /**
   * A goal, a flow, a tool or a test.
   */
  | "function"
  /**
   * Embedded Python, without its quotes.
   */
  | "python"
  /**
   * Embedded TypeScript, without its quotes.
   */
  | "typescript";
export type ChangeStatus = "awaiting_approval" | "rejected" | "blocked" | "cancelled";
export type CodeMarkKind = "uncovered_branch" | "surviving_mutant";
export type Digest = string;
export type EvidenceKind = "deterministic" | "model_review";
export type EvidenceState = "passed" | "failed" | "attested" | "stale" | "unchecked";
export type ExclusionReason =
  | "credential"
  | "frozen_cases"
  | "symlink"
  | "hard_link"
  | "ignored"
  | "nexa_file"
  | "protected_name"
  | "oversized"
  | "special"
  | "unsafe_name"
  | "unreadable";
/**
 * The expected outcome of a call.
 */
export type Expected =
  | {
      returns_json: string;
      raises?: never;
    }
  /**
   * The name of an exception's class.
   */
  | {
      raises: string;
      returns_json?: never;
    };
export type GoalChange =
  | "added"
  | "removed"
  /**
   * The versions take or return other types, so they were not compared.
   */
  | "signature"
  /**
   * The code changed, or a function that it calls, or a value that it depends on.
   */
  | "code";
export type GoalState =
  | "current"
  | "stale"
  | "not_built"
  /**
   * Nothing has changed, but this machine has not run the code.
   */
  | "unchecked";
export type GoalStatus =
  | "accepted"
  | "blocked"
  | "cancelled"
  /**
   * A fixed candidate (from the program, a capsule or a locked build) failed a requirement.
   */
  | "rejected";
/**
 * What a finding of the harness rules counts as.
 */
export type HarnessMode = "strict" | "warn" | "off";
export type ImplementationKind = "value" | "python" | "typescript";
export type JournalState =
  | "applying"
  | "applied"
  | "undoing"
  | "undone"
  /**
   * Each file has either its old or its new content. The apply can be resumed or undone.
   */
  | "interrupted"
  /**
   * Another process modified a file. That modification was preserved.
   */
  | "conflict";
export type JsonMode =
  /**
   * The endpoint is given the reply's schema.
   */
  | "schema"
  /**
   * The endpoint is asked for any JSON object, and the prompt holds the schema.
   */
  | "object"
  /**
   * Only the prompt asks for JSON.
   */
  | "prompt";
export type Language =
  /**
   * Programs of goals.
   */
  | "3.0"
  /**
   * Programs of agents and flows.
   */
  | "2.4";
export type LauncherKind = "docker" | "embedded";
export type OutlineStepKind =
  /**
   * One run of the agent that the label names.
   */
  | "agent"
  /**
   * A call of the flow or tool that the label names.
   */
  | "call"
  /**
   * A `verify` or an `assert`.
   */
  | "check"
  /**
   * All branches run at once.
   */
  | "parallel"
  /**
   * At most one branch runs.
   */
  | "choice"
  /**
   * The one branch repeats.
   */
  | "loop"
  /**
   * The first branch runs, and any other handles its failure.
   */
  | "scope";
export type Preset =
  | "openai"
  | "anthropic"
  | "ollama"
  | "llama.cpp"
  | "lmstudio"
  | "vllm"
  | "openrouter"
  | "deepseek"
  | "dashscope"
  | "gemini"
  | "azure-openai";
export type ProjectFileKind = "program" | "library" | "cases" | "lockfile" | "environment";
export type ProposalStatus =
  | "awaiting_approval"
  | "applied"
  | "interrupted"
  | "conflict"
  | "undone"
  | "rejected"
  /**
   * The proposal has a grant that is neither revoked nor expired.
   */
  | "approved"
  /**
   * Another revision of the program has become active.
   */
  | "stale"
  /**
   * A revision of the proposal replaces it.
   */
  | "superseded";
export type Protocol =
  /**
   * OpenAI's Chat Completions, which most servers implement.
   */
  | "chat"
  /**
   * Anthropic's Messages.
   */
  | "anthropic"
  /**
   * OpenAI's Responses.
   */
  | "responses"
  /**
   * Replies replayed from a file that `--record` wrote.
   */
  | "fixture";
export type Purpose =
  | "implement"
  | "review"
  /**
   * Another implementation, for hardening to compare.
   */
  | "compare"
  /**
   * Difficult inputs and a precondition, for hardening.
   */
  | "suggest";
export type Severity = "error" | "warning";
export type Stage = "build" | "runtime";
export type Target = "python" | "typescript";
export type TestChange = "modified" | "removed";
export type TestOutcome =
  | "passed"
  | "failed"
  | "skipped"
  /**
   * Identical runs had different outcomes.
   */
  | "flaky";
export type TokenField = "max_tokens" | "max_completion_tokens";
export type Type = string;
/**
 * The strongest kind of evidence that an accepted result has.
 */
export type VerificationLevel =
  | "verified"
  | "examples only"
  | "review only"
  | "type only"
  /**
   * A patch passed its checks, but they also pass without its fix.
   */
  | "no regressions";

export interface AcceptedCode {
  /**
   * `python`, `typescript` or `json`.
   */
  language: string;
  text: string;
}
/**
 * The large fields of an activity. They are stored separately, so that listing does not read them.
 */
export interface Activity {
  schema_version: number;
  activity_id: string;
  program_id: string;
  revision: Digest;
  /**
   * Null for a revision that was never built.
   */
  artifact_digest?: Digest | null;
  capsule_digest?: Digest | null;
  goal: string;
  /**
   * The description of the change request, if the activity has one.
   */
  request?: string | null;
  state: ActivityState;
  /**
   * The id of the question that blocks the activity.
   */
  question_id?: Digest | null;
  created_at: number;
  input_json: string;
  result?: GoalResult | null;
  dependency_results: {
    [k: string]: GoalResult;
  };
}
export interface ActivitySummary {
  schema_version: number;
  activity_id: string;
  program_id: string;
  revision: Digest;
  /**
   * Null for a revision that was never built.
   */
  artifact_digest?: Digest | null;
  capsule_digest?: Digest | null;
  goal: string;
  /**
   * The description of the change request, if the activity has one.
   */
  request?: string | null;
  state: ActivityState;
  /**
   * The id of the question that blocks the activity.
   */
  question_id?: Digest | null;
  created_at: number;
}
export interface AddCaseRequest {
  /**
   * The path of a program in the project.
   */
  source: string;
  /**
   * The name of a sidecar environment. Defaults to the first.
   */
  environment?: string | null;
  case: NewCase;
}
export interface Admission {
  accepted: boolean;
  /**
   * `missing:NAME:KIND`, `NAME:failed`, or `NAME:` and why its record is stale.
   */
  reasons: string[];
  /**
   * The sorted digests of the valid passing records.
   */
  evidence_digests: Digest[];
}
export interface AgentPlan {
  schema_version: number;
  language_version: string;
  /**
   * The root first.
   */
  files: PlanFile[];
}
export interface AgentRun {
  id: string;
  state: AgentRunState;
  /**
   * The return value of the requested flow, as JSON text.
   */
  value_json?: string | null;
  /**
   * The program's exit status, if the request named no flow.
   */
  exit_status?: number | null;
  failure?: Failure | null;
  /**
   * The duration of the run.
   */
  seconds: number;
}
export interface AgentRunRequest {
  plan: AgentPlan;
  /**
   * The environment whose model every agent uses, overriding the agent's `model`. Defaults to
   * the sidecar's first.
   */
  environment?: string | null;
  /**
   * The flow to call. By default, the program runs as it does with `nexa run`.
   */
  flow?: string | null;
  /**
   * The flow's arguments, as a JSON object in a string.
   */
  arguments_json?: string | null;
  /**
   * The budget of the entire program. It cannot exceed the operator's budget.
   */
  budget?: Budget;
  /**
   * Lists the job in `GET /v1/jobs`.
   */
  tag?: JobTag | null;
}
export interface AnswerAccepted {
  [k: string]: unknown;
}
export interface AnswerRequest {
  answer: string;
  expected_revision?: string | null;
}
export interface AnswerResponse {
  /**
   * The new revision, which is not active until it is built.
   */
  revision: Digest;
}
export interface ApplyRequest {
  grant: string;
  /**
   * Whether to resume an interrupted apply.
   *
   * @default false
   */
  resume?: boolean;
}
export interface Approval {
  grant_id: Digest;
  grant: Grant;
  revoked: boolean;
}
/**
 * A risky call that waits for a decision.
 */
export interface ApprovalRequest {
  agent: string;
  call_id: string;
  tool: string;
  /**
   * The exact arguments that the tool will receive.
   */
  arguments_json: string;
  /**
   * Completes the sentence "This call …".
   */
  reason: string;
}
export interface ApproveRequest {
  /**
   * The name of the approver.
   */
  actor: string;
  /**
   * The lifetime of the grant, in seconds. Defaults to one hour.
   */
  expires_in?: number | null;
}
/**
 * The backup of a replaced or deleted file.
 */
export interface BackupEntry {
  /**
   * A normalised relative path that is inside its repository and has no protected component.
   */
  path: string;
  /**
   * The path of the backup, relative to the repository.
   */
  recovery_path: string;
}
/**
 * Limits on model calls, tokens and time. In an environment file they apply to each goal. In a
 * request they are shared by all of its goals.
 */
export interface Budget {
  /**
   * @default null
   */
  max_model_calls?: number | null;
  /**
   * Input and output tokens together.
   *
   * @default null
   */
  max_tokens?: number | null;
  /**
   * The tokens of one reply. The default depends on the provider.
   *
   * @default null
   */
  max_output_tokens?: number | null;
  /**
   * @default null
   */
  timeout_seconds?: number | null;
}
export interface Build {
  id: string;
  state: BuildState;
  /**
   * One result for each build goal. Empty while the build runs.
   */
  results: GoalResult[];
  usage: BuildUsage;
  /**
   * The strength of each function that the build generated.
   */
  assessments: GoalAssessment[];
  /**
   * The duration of the build.
   */
  seconds: number;
  /**
   * The error, if the build was not accepted.
   */
  failure?: Failure | null;
  /**
   * The path to which an invalid lockfile of a `source` was copied before it was replaced.
   */
  lockfile_backup?: string | null;
}
export interface BuildEvidence {
  goals: GoalEvidence[];
}
export interface BuildRequest {
  plan?: Plan | null;
  /**
   * The path of a program in the project, instead of `plan`. It is built as by `nexa build`,
   * and requires the approval token.
   */
  source?: string | null;
  /**
   * The name of a sidecar environment. Defaults to the first.
   */
  environment?: string | null;
  /**
   * Additional checks. If a check already exists, its cases are appended to the operator's.
   *
   * @default []
   */
  checks?: Check[];
  /**
   * Cannot exceed the operator's budget.
   */
  budget?: Budget;
  /**
   * A lockfile to replay without a model, as text or as JSON.
   */
  lock?: unknown;
  /**
   * The goals for which cached candidates are ignored.
   *
   * @default []
   */
  fresh?: string[];
  /**
   * The id under which answers are stored. Defaults to the program's existing id, or else its
   * name.
   */
  program_id?: string | null;
  /**
   * Lists the job in `GET /v1/jobs`.
   */
  tag?: JobTag | null;
}
export interface BuildUsage {
  model_calls: number;
  input_tokens: number;
  output_tokens: number;
  tokens_estimated: boolean;
}
export interface BuiltGoal {
  implementation: Implementation;
  /**
   * `author`, or the model that proposed the code.
   */
  origin: string;
  basis: VerificationLevel;
  /**
   * Null for a function, which has no build value.
   */
  output_json?: string | null;
}
export interface CallRequest {
  goal: string;
  /**
   * The inputs. Defaults to an empty object.
   */
  input?: unknown;
  /**
   * The inputs as JSON text, as an alternative to `input`.
   */
  input_json?: string | null;
}
export interface CallResult {
  output_json: string;
  /**
   * The tail of the text that the code printed.
   */
  log: string;
}
/**
 * An implementation, bound to the goal and environment for which it was proposed.
 */
export interface Candidate {
  schema_version: number;
  goal_digest: Digest;
  implementation: Implementation;
  capabilities: Capability[];
  /**
   * `author`, or the model's name.
   */
  origin: string;
  /**
   * The environment's declared dependencies.
   */
  dependencies: Dependency[];
}
export interface CapsuleFile {
  /**
   * The content of the capsule file. It is sent as text to preserve its numbers and its digest.
   */
  text: string;
}
/**
 * The provenance that the exporter declares. It is not verified.
 */
export interface CapsuleOrigin {
  source: string;
  creator: string;
  license: string;
}
export interface CapsuleSummary {
  capsule_id: Digest;
  goal: string;
  origin: CapsuleOrigin;
}
/**
 * One case as it is written. With `argv` it runs a command in a patched repository;
 * without, it calls the goal's code.
 */
export interface Case {
  /**
   * The inputs. The goal's `dependencies` are added to them.
   */
  input?: unknown;
  /**
   * The complete inputs, as JSON in a string.
   */
  input_json?: string | null;
  /**
   * The result.
   */
  expected?: unknown;
  /**
   * The result, as JSON in a string.
   */
  expected_json?: string | null;
  /**
   * The exception that the call must raise, such as `ValueError`.
   */
  raises?: string | null;
  /**
   * The command and its arguments.
   */
  argv?: string[] | null;
  /**
   * The command's environment variables.
   */
  env?: {
    [k: string]: string;
  } | null;
  /**
   * The command's standard input.
   */
  input_text?: string | null;
  /**
   * Exactly what the command must print. Without it, only the exit status counts.
   */
  expected_output?: string | null;
  /**
   * The command's exit status; 0 by default.
   */
  expected_exit?: number | null;
}
/**
 * The outcome of one case. Each string is truncated for display.
 */
export interface CaseReport {
  passed: boolean;
  /**
   * The inputs as JSON, or the command.
   */
  input: string;
  /**
   * A JSON value, `raises NAME`, or a command's expected exit status.
   */
  expected: string;
  /**
   * In the same form as `expected`, or the code of the error that stopped the case.
   */
  observed: string;
  /**
   * The exception's class or the error code, if the case failed without a value of its type.
   */
  fault?: string | null;
  /**
   * The line of the candidate that raised.
   */
  line?: number | null;
  /**
   * The message of the exception or error.
   */
  detail: string;
  /**
   * The end of the printed output.
   */
  log: string;
}
export interface ChangeReport {
  status: ChangeStatus;
  activity_id: string;
  revision: Digest;
  result: GoalResult;
  question_id?: Digest | null;
  sandbox: LauncherKind;
  replayed: boolean;
  proposal_id?: Digest | null;
  diff?: string | null;
  tests?: TestEvidence | null;
  /**
   * The limitations of the evidence.
   */
  warnings: string[];
}
export interface ChangeReportJob {
  id: string;
  state: "running" | "accepted" | "blocked" | "cancelled";
  /**
   * Null while the job runs, and if it failed before its activity started.
   */
  report?: ChangeReport | null;
  /**
   * The error, if the run was not accepted.
   */
  failure?: Failure | null;
}
export interface ChangeRequest {
  plan?: Plan | null;
  /**
   * The path of a program in the project, instead of `plan`. It requires the approval
   * token.
   */
  source?: string | null;
  /**
   * The name of a sidecar environment. Defaults to the first.
   */
  environment?: string | null;
  /**
   * The id under which revisions and answers are stored. Defaults to the program's
   * existing id, or else its name.
   */
  program_id?: string | null;
  expected_revision?: string | null;
  /**
   * Cannot exceed the operator's budget.
   */
  budget?: Budget;
  /**
   * The goals for which cached candidates are ignored.
   *
   * @default []
   */
  fresh?: string[];
  /**
   * Lists the job in `GET /v1/jobs`.
   */
  tag?: JobTag | null;
  /**
   * The name of a sidecar repository. Defaults to the first.
   */
  repository?: string | null;
  /**
   * The description of the change.
   */
  request: string;
  /**
   * The files, directories and globs that the patch may change.
   */
  include: string[];
  /**
   * The files, directories and globs that the model and the checks may only read.
   *
   * @default []
   */
  read?: string[];
  /**
   * The handler to run. Defaults to `change_request`.
   */
  event?: string | null;
}
export interface ChangedTest {
  id: string;
  change: TestChange;
  /**
   * The outcome of the old version without the patch.
   */
  before: TestOutcome;
  /**
   * The outcome of the old version on the patched code, or null if it could not run there.
   */
  with_patch?: TestOutcome | null;
}
/**
 * Cases that a goal must pass, and whose expected values the model never sees.
 */
export interface Check {
  /**
   * The whole text after `ensure`, such as `checks.sum`.
   */
  name: string;
  /**
   * All output cases, or all repository cases. The check's case files add to them.
   *
   * @default []
   */
  cases?: Case[];
  /**
   * The allowed difference between a `Float` and the expected one.
   */
  tolerance?: number | null;
  /**
   * Globs of tests and their configuration. A case must pass both with and without the changes
   * of a patch to these files. By default, the files of common test runners.
   */
  protect?: string[] | null;
  /**
   * The limits that differ from the environment's while this check runs.
   */
  limits?: LimitOverrides;
  /**
   * Inputs that the goal need not handle. They are never run, and enter no digest.
   */
  out_of_domain?: unknown[];
}
/**
 * The results of one repository check, without and with the patch.
 */
export interface CheckComparison {
  name: string;
  before: CaseReport[];
  after: CaseReport[];
}
/**
 * The output of `nexa check --json`.
 */
export interface CheckReport {
  /**
   * Null if there is an error.
   */
  program?: Program | null;
  diagnostics: ReportedDiagnostic[];
  /**
   * The open goals, in source order.
   */
  obligations: string[];
  source_digest: Digest;
  /**
   * Present only for an agent program, whose `program` is always null.
   */
  language_version?: Language | null;
}
export interface CheckSummary {
  name: string;
  cases: number;
  /**
   * Whether its cases are commands in a repository.
   */
  repository: boolean;
}
/**
 * A line of the code that no case or property constrains.
 */
export interface CodeMark {
  /**
   * Counts from 1.
   */
  line: number;
  kind: CodeMarkKind;
  description: string;
}
export interface Compilation {
  language: Language;
  /**
   * Null if there is an error.
   */
  plan?: AnyPlan | null;
  diagnostics: ReportedDiagnostic[];
}
export interface Compiled {
  /**
   * A Python module whose flows and agents the `nexa` binary executes.
   */
  python_code: string;
  ast: unknown;
  /**
   * The root's path, then those of its includes.
   */
  sources: string[];
  diagnostics: HarnessReport;
}
export interface Completion {
  label: string;
  kind: Category;
  detail: string;
  /**
   * What to insert instead of the label, with fields such as `${1:name}` and tabs for indents.
   */
  snippet?: string | null;
}
export interface Completions {
  /**
   * The part of a word that has been typed, which an item replaces.
   */
  range: Utf16Range;
  items: Completion[];
}
export interface Dependency {
  name: string;
  /**
   * Any text that changes when the dependency changes.
   */
  digest: string;
}
export interface DiffReport {
  goals: GoalDifference[];
}
export interface DiffRequest {
  /**
   * The older lockfile, as text or as JSON.
   */
  lock: unknown;
}
export interface DocumentSymbol {
  name: string;
  kind: Category;
  detail: string;
  range: Utf16Range;
  name_range: Utf16Range;
  children: DocumentSymbol[];
}
/**
 * The model, the sandbox and the checks of a program.
 */
export interface Environment {
  /**
   * The JSON Schema that an editor should use for this file. It changes nothing.
   */
  $schema?: string | null;
  /**
   * A Docker image with Python, as `NAME@sha256:…` or a local id, `sha256:…`.
   * Without one, code runs in the embedded sandbox.
   */
  image?: string | null;
  /**
   * The model's name, as its provider knows it.
   *
   * @default "unconfigured"
   */
  model?: string;
  /**
   * Whether that name always means the same model, so that its reviews stay valid.
   *
   * @default false
   */
  model_pinned?: boolean;
  /**
   * Whether model requests are permitted.
   *
   * @default false
   */
  allow_model?: boolean;
  /**
   * @default null
   */
  provider?: Provider | null;
  /**
   * The frozen cases that goals name with `ensure`.
   *
   * @default []
   */
  checks?: Check[];
  /**
   * External inputs of the results. Changing a digest makes evidence stale.
   *
   * @default []
   */
  dependencies?: Dependency[];
  /**
   * The capabilities that goals may request.
   *
   * @default ["repo.read","sandbox.exec","sandbox.write"]
   */
  capabilities?: Capability[];
  /**
   * The pinned Python packages or the npm lockfile that `nexa prepare` installs, as a relative path.
   */
  requirements?: string | null;
  limits?: Limits;
  /**
   * The budget of each goal. It is not part of any digest.
   */
  budget?: Budget;
  /**
   * The settings of `nexa harden`. They are not part of any digest.
   */
  harden?: HardenSettings;
}
export interface EnvironmentList {
  /**
   * The first environment is the default.
   */
  environments: EnvironmentSummary[];
  repositories: string[];
}
export interface EnvironmentSummary {
  name: string;
  /**
   * Changes whenever the environment or its packages do.
   */
  digest: Digest;
  model: string;
  allow_model: boolean;
  sandbox: LauncherKind;
  capabilities: Capability[];
  packages: string[];
  limits: Limits;
  checks: CheckSummary[];
}
/**
 * A top-level class that derives from `Error`.
 */
export interface ErrorClass {
  name: string;
  /**
   * Whether the code itself exports the class under `name`.
   */
  is_exported: boolean;
}
/**
 * The digests and time against which a record is validated.
 */
export interface EvidenceContext {
  subject_digest: Digest;
  policy_digest: Digest;
  dependencies: Dependency[];
  now: number;
  task_id: string;
  /**
   * @default []
   */
  revoked?: Digest[];
}
/**
 * The result of one requirement for one candidate, with everything that the result depends on.
 */
export interface EvidenceRecord {
  schema_version: number;
  requirement: string;
  kind: EvidenceKind;
  /**
   * The digest of the candidate.
   */
  subject_digest: Digest;
  policy_digest: Digest;
  checker_digest: Digest;
  dependencies: Dependency[];
  passed: boolean;
  /**
   * Unix seconds, for display. Records are ordered by the store's sequence number.
   */
  issued_at: number;
  expires_at?: number | null;
  task_id: string;
  model_pinned: boolean;
  detail: string;
  /**
   * The stored output and case reports.
   */
  artifact_digests: Digest[];
  /**
   * Whether this review comes from a lockfile, and not from the local store. It never authorises
   * a patch.
   */
  attested?: boolean;
}
export interface EvidenceStatusReport {
  requirement: string;
  kind: EvidenceKind;
  state: EvidenceState;
  detail: string;
  cases: CaseReport[];
}
/**
 * A case that the model may see.
 */
export interface Example {
  input_json: string;
  expected: Expected;
}
/**
 * A selected file or directory that is excluded from the snapshot.
 */
export interface ExcludedFile {
  path: string;
  reason: ExclusionReason;
}
/**
 * Any coded error, in the form that the terminal, the sidecar and stored results all carry.
 */
export interface Failure {
  error: string;
  message: string;
  hint?: string | null;
}
/**
 * A range of this file, of one that it includes, or of the environment file.
 */
export interface FileRange {
  path: string;
  range: Utf16Range;
  /**
   * Whether the name is declared here.
   */
  declares: boolean;
}
export interface FlowOutline {
  name: string;
  parameters: string[];
  span: Location;
  steps: OutlineStep[];
}
export interface Goal {
  name: string;
  parameters: Parameter[];
  return_type: Type;
  intent: string;
  stage: Stage;
  context: string[];
  capabilities: Capability[];
  /**
   * The names after `ensure`.
   */
  checks: string[];
  reviews: string[];
  depends_on: string[];
  /**
   * Null while the goal is open.
   */
  implementation?: Implementation | null;
  examples?: Example[];
  /**
   * The preconditions, as expressions over the parameters.
   */
  requires?: string[];
  properties?: Property[];
  span?: Location;
}
/**
 * What a build found about a function that it generated.
 */
export interface GoalAssessment {
  goal: string;
  strength: Strength;
  question_count: number;
  /**
   * The comparison with the code that it replaces in the lockfile.
   */
  difference?: GoalDifference | null;
}
/**
 * The comparison of two versions of a goal's code.
 */
export interface GoalDifference {
  goal: string;
  change: GoalChange;
  /**
   * The number of inputs that both versions ran on.
   */
  input_count: number;
  /**
   * The smallest inputs on which they differ.
   */
  differences: InputDifference[];
}
export interface GoalEvidence {
  goal: string;
  /**
   * The evidence for the accepted candidate, or else for the last candidate tested.
   */
  evidence: RecordWithCases[];
}
export interface GoalHardening {
  goal: string;
  /**
   * Null if `failure` is set.
   */
  strength?: Strength | null;
  /**
   * The code that was examined. Null if `strength` is.
   */
  code?: string | null;
  /**
   * The uncovered branches and surviving mutants in `code`, sorted by line.
   */
  marks: CodeMark[];
  /**
   * Best first.
   */
  questions: HardenQuestion[];
  /**
   * Findings that no answer resolves, such as a dependence on the clock.
   */
  notes: string[];
  /**
   * A precondition that a model proposed, and that every case satisfies.
   */
  suggested_requires?: string | null;
  /**
   * Why the goal could not be hardened.
   */
  failure?: Failure | null;
}
export interface GoalResult {
  status: GoalStatus;
  goal_name: string;
  /**
   * The accepted candidate, or else the last one tried.
   */
  candidate?: Candidate | null;
  evidence: EvidenceRecord[];
  policy?: Policy | null;
  context?: EvidenceContext | null;
  /**
   * `null` for a function, which has no build value.
   */
  output_json: string;
  /**
   * Empty if accepted. For a blocked goal, the error code; for a rejected one, JSON that lists
   * the failed requirements.
   */
  reason: string;
  /**
   * The model's question, if it asked one.
   */
  clarification: string;
  model_calls: number;
  input_tokens: number;
  output_tokens: number;
  /**
   * Whether the provider left some tokens unreported, so that they were estimated.
   */
  tokens_estimated: boolean;
  /**
   * Null unless the goal was accepted.
   */
  basis?: VerificationLevel | null;
  /**
   * The number of frozen cases whose inputs feedback disclosed to the model.
   *
   * @default 0
   */
  disclosed_cases?: number;
  /**
   * Why the goal was not accepted, and what to do about it.
   */
  failure?: Failure | null;
}
export interface GoalStatusReport {
  name: string;
  signature: string;
  state: GoalState;
  /**
   * The reasons that the goal is stale.
   */
  reasons: string[];
  /**
   * Null if the goal is stale or not built.
   */
  basis?: VerificationLevel | null;
  /**
   * The number of frozen cases whose inputs feedback disclosed to the model.
   */
  disclosed_cases: number;
  /**
   * Null unless this machine has measured it for the current code and cases.
   */
  strength?: Strength | null;
  /**
   * Whether the code is from the lockfile. Otherwise it is the last verified candidate.
   */
  is_locked: boolean;
  implementation?: Implementation | null;
  origin?: string | null;
  output_json?: string | null;
  evidence: EvidenceStatusReport[];
}
export interface GoalSummary {
  name: string;
  /**
   * Why the goal must be built again. Null if it need not.
   */
  stale?: Failure | null;
  /**
   * Null while the goal is stale.
   */
  built?: BuiltGoal | null;
}
/**
 * A permission to apply one proposal. The grant's id is its digest.
 */
export interface Grant {
  actor: string;
  proposal_digest: Digest;
  baseline_digest: Digest;
  policy_digest: Digest;
  evidence_digests: Digest[];
  /**
   * The files that may be written.
   *
   * Items: A normalised relative path that is inside its repository and has no protected component.
   */
  scope: string[];
  task_id: string;
  issued_at: number;
  expires_at: number;
}
/**
 * Resolves a runtime goal when an event arrives, and proposes its patch for approval.
 */
export interface Handler {
  event: string;
  parameter: string;
  goal: string;
  result: string;
  repository: string;
  span?: Location;
}
export interface HardenModel {
  model: string;
  /**
   * By default, the environment's provider.
   */
  provider?: Provider | null;
}
export interface HardenQuestion {
  input_json: string;
  /**
   * The input as a call in the target language.
   */
  call: string;
  /**
   * Why the answer matters.
   */
  reason: string;
  /**
   * The distinct outcomes that were observed. The locked code's is first.
   */
  outcomes: ObservedOutcome[];
}
export interface HardenReport {
  /**
   * One for each function with code, in source order.
   */
  goals: GoalHardening[];
  usage: BuildUsage;
}
export interface HardenReportJob {
  id: string;
  state: "running" | "accepted" | "blocked" | "cancelled";
  /**
   * Null while the job runs, and if it failed before its activity started.
   */
  report?: HardenReport | null;
  /**
   * The error, if the run was not accepted.
   */
  failure?: Failure | null;
}
export interface HardenRequest {
  build_id: string;
  /**
   * Defaults to every function.
   */
  goal?: string | null;
  /**
   * For each goal. Defaults to 5.
   */
  max_questions?: number | null;
  /**
   * Cannot exceed the operator's budget.
   */
  budget?: Budget;
  /**
   * Lists the job in `GET /v1/jobs`.
   */
  tag?: JobTag | null;
}
export interface HardenSettings {
  /**
   * The models whose code is compared with the locked code. By default, the environment's.
   */
  models?: HardenModel[];
}
export interface HarnessFinding {
  /**
   * The letter of a harness rule's id, else `language` or `lint`.
   */
  dimension: string;
  severity: Severity;
  rule_id: string;
  message: string;
  location: Location;
  suggestion?: string | null;
}
export interface HarnessReport {
  errors: HarnessFinding[];
  warnings: HarnessFinding[];
  info: HarnessFinding[];
}
/**
 * The revision of a program that new activities use.
 */
export interface Head {
  schema_version: number;
  program_id: string;
  revision: Digest;
  /**
   * The number of activations, starting at 1.
   */
  generation: number;
  artifact_digest: Digest;
  state_json: string;
  state_schema_json: string;
}
/**
 * It may span lines.
 */
export interface Highlight {
  range: Utf16Range;
  kind: Category;
}
/**
 * All of it is plain text.
 */
export interface Hover {
  range: Utf16Range;
  /**
   * The declaration, in Nexa.
   */
  signature: string;
  documentation?: string | null;
  /**
   * How a goal stands in the lock.
   */
  evidence?: string | null;
  /**
   * The code that was accepted for a goal.
   */
  code?: AcceptedCode | null;
}
export interface Implementation {
  kind: ImplementationKind;
  /**
   * A value's canonical JSON, or code.
   */
  body: string;
}
export interface InputDifference {
  input_json: string;
  call: string;
  old: ObservedOutcome;
  new: ObservedOutcome;
}
export interface InputLine {
  text: string;
}
export interface JobSummary {
  id: string;
  /**
   * The path under which the job's routes are, such as `/v1/builds`.
   */
  collection: string;
  /**
   * The `key` of the job's tag.
   */
  key: string;
  /**
   * The `state` of the job's status.
   */
  state: string;
}
/**
 * A client's data about a job. The sidecar stores it and does not interpret it.
 */
export interface JobTag {
  /**
   * A job replaces the finished jobs with the same key in `GET /v1/jobs`. At most 4 KiB.
   */
  key: string;
  /**
   * Any text of at most 2 MiB.
   */
  context: string;
}
export interface Journal {
  schema_version: number;
  proposal_digest: Digest;
  grant_digest: Digest;
  state: JournalState;
  /**
   * The files that have their patched content.
   *
   * Items: A normalised relative path that is inside its repository and has no protected component.
   */
  written: string[];
  /**
   * The file that is being replaced.
   */
  pending_path?: string | null;
  /**
   * The path of the staged content for `pending_path`.
   */
  pending_temporary?: string | null;
  preserved: BackupEntry[];
  /**
   * Why the state is `conflict` or `interrupted`.
   */
  reason: string;
  /**
   * The backup directory, relative to the repository.
   */
  vault: string;
  /**
   * The directories that the patch creates.
   *
   * Items: A normalised relative path that is inside its repository and has no protected component.
   */
  new_folders: string[];
}
/**
 * The limits that one check sets differently from its environment.
 */
export interface LimitOverrides {
  /**
   * Memory of all the sandbox's processes together, in MiB.
   */
  memory_mib?: number | null;
  /**
   * The CPU count.
   */
  cpus?: number | null;
  /**
   * The maximum number of concurrent processes and threads.
   */
  processes?: number | null;
  /**
   * The maximum size of one case's printed output and, separately, of its result, in KiB.
   */
  output_kib?: number | null;
  /**
   * Space for files that a case writes, in MiB.
   */
  scratch_mib?: number | null;
  /**
   * Wall-clock seconds for one case.
   */
  case_seconds?: number | null;
}
/**
 * The resources of one sandbox.
 */
export interface Limits {
  /**
   * Memory of all the sandbox's processes together, in MiB.
   */
  memory_mib?: number | null;
  /**
   * The CPU count.
   */
  cpus?: number | null;
  /**
   * The maximum number of concurrent processes and threads.
   */
  processes?: number | null;
  /**
   * The maximum size of one case's printed output and, separately, of its result, in KiB.
   */
  output_kib?: number | null;
  /**
   * Space for files that a case writes, in MiB.
   */
  scratch_mib?: number | null;
  /**
   * Wall-clock seconds for one case.
   */
  case_seconds?: number | null;
}
/**
 * A range of a file. Lines and columns count code points from 1; the end is exclusive.
 */
export interface Location {
  path: string;
  line: number;
  column: number;
  end_line: number;
  end_column: number;
}
/**
 * No field depends on more than one goal, so that branches merge.
 */
export interface Lock {
  lock_version: number;
  compiler_version: string;
  /**
   * The build goals, sorted by name.
   */
  goals: LockedGoal[];
}
export interface LockSummary {
  /**
   * The build goals, in source order.
   */
  goals: GoalSummary[];
  /**
   * The names of the stale goals.
   */
  stale: string[];
}
export interface LockedEvidence {
  requirement: string;
  kind: EvidenceKind;
  checker_digest: Digest;
  /**
   * For a review, the digest of its evidence key. A review is reused only for the same key.
   */
  claim_digest?: Digest | null;
  detail: string;
}
export interface LockedGoal {
  name: string;
  /**
   * The digest of the goal's contract in the source.
   */
  contract_digest: Digest;
  /**
   * The intent that a model's code was written for. With `parameters` and `type_digest`, it
   * identifies the code after a rename or a new example.
   */
  intent?: string;
  parameters?: string[];
  type_digest?: Digest | null;
  /**
   * The author's answers to the model's questions, which extend the intent.
   */
  answers?: string[];
  /**
   * `author`, or the model that proposed the code.
   */
  origin: string;
  kind: ImplementationKind;
  /**
   * Line by line, so that a change shows as a diff.
   */
  code: string[];
  /**
   * The error classes that TypeScript code declares. The bundler plugins have no parser.
   */
  error_classes?: ErrorClass[];
  /**
   * Why TypeScript code is inconsistent, if it is. The bundler plugins run no code.
   */
  inconsistency?: string | null;
  /**
   * Null for a function, which has no build value.
   */
  output_json?: string | null;
  /**
   * Digest of the dependency values that the model was shown, if the code is valid only for them.
   */
  dependency_digest?: Digest | null;
  /**
   * The digest of the image and limits that code ran with. It is the same on every machine.
   */
  sandbox_digest?: Digest | null;
  /**
   * The digest of the pinned packages that code ran with.
   */
  packages_digest?: string | null;
  /**
   * The digest of the model's URL, if a review depends on it.
   */
  endpoint_digest?: Digest | null;
  /**
   * The digests of the frozen inputs that feedback disclosed to the model.
   */
  disclosed?: Digest[];
  basis: VerificationLevel;
  evidence: LockedEvidence[];
  /**
   * The digest of the rest of this entry. It detects accidental edits, and is not a signature.
   */
  digest: Digest;
}
/**
 * An input and its answer. Exactly one of `expected_json`, `raises` and `out_of_domain` is set.
 */
export interface NewCase {
  goal: string;
  input_json: string;
  expected_json?: string | null;
  raises?: string | null;
  /**
   * @default false
   */
  out_of_domain?: boolean;
  note?: string | null;
}
/**
 * The outcome of a call. Exactly one of `expected_json`, `raises` and `error` is set.
 */
export interface ObservedOutcome {
  /**
   * The returned value.
   */
  expected_json?: string | null;
  /**
   * The class of the exception.
   */
  raises?: string | null;
  /**
   * A limit or a type error, which cannot be an answer.
   */
  error?: string | null;
  /**
   * `locked`, `mutant`, `previous`, or the name of a model.
   */
  sources: string[];
}
export interface OutlineBranch {
  label: string;
  steps: OutlineStep[];
}
export interface OutlineStep {
  kind: OutlineStepKind;
  /**
   * The name of what is run or called, or else the step's first line of source.
   */
  label: string;
  span: Location;
  /**
   * The steps inside. `agent`, `call` and `check` have none.
   */
  branches: OutlineBranch[];
}
/**
 * A parameter of a program, goal or property, or a field of a record.
 */
export interface Parameter {
  name: string;
  type: Type;
  /**
   * The value of a goal's parameter that a call omits.
   */
  default_json?: string | null;
}
/**
 * A checked program as JSON. Its receiver validates it again.
 */
export interface Plan {
  plan_version: number;
  program: Program;
}
export interface PlanFile {
  path: string;
  text: string;
  /**
   * Each include as written, and the index of the file that it means.
   */
  includes: {
    [k: string]: number;
  };
}
/**
 * The requirements of a goal, in the order in which they are verified.
 */
export interface Policy {
  name: string;
  requirements: Requirement[];
}
/**
 * A validated case, and where it belongs.
 */
export interface PreparedCase {
  /**
   * The name of the check.
   */
  check: string;
  /**
   * The check's JSON Lines file, relative to the source.
   */
  file: string;
  /**
   * The line for that file.
   */
  line: string;
  /**
   * Whether the goal lacks the `ensure` of `check`.
   */
  needs_ensure: boolean;
  /**
   * Whether the goal already has this case.
   */
  is_duplicate: boolean;
}
export interface Program {
  schema_version: number;
  language_version: string;
  name: string;
  parameters: Parameter[];
  environment: string;
  sandbox: string;
  acceptance: string;
  goals: Goal[];
  handlers: Handler[];
  types?: TypeDefinition[];
  target?: Target;
}
export interface ProgramStatus {
  /**
   * The environment that a build of the program uses.
   */
  environment: EnvironmentSummary;
  /**
   * The text of each library and implementation file that the source names, by path.
   */
  included_files: {
    [k: string]: string;
  };
  /**
   * The id under which answers are stored. Null if the source has errors.
   */
  program_id?: string | null;
  /**
   * The build goals, as `nexa show` reports them.
   */
  goals: GoalStatusReport[];
  /**
   * An error in the source, a case file or the lockfile. `goals` is then empty.
   */
  failure?: Failure | null;
}
export interface ProgramStatusRequest {
  /**
   * The path of a program in the project.
   */
  source: string;
  /**
   * The name of a sidecar environment. Defaults to the first.
   */
  environment?: string | null;
}
export interface ProjectEntry {
  path: string;
  kind: ProjectFileKind;
  /**
   * Changes whenever the file does.
   */
  version: string;
}
export interface ProjectFile {
  text: string;
  /**
   * The `base_digest` of a request that replaces this content.
   */
  digest: Digest;
}
export interface ProjectListing {
  /**
   * The name of the project's directory.
   */
  name: string;
  /**
   * Distinguishes projects with the same name.
   */
  id: Digest;
  /**
   * Sorted by path.
   */
  files: ProjectEntry[];
  /**
   * Whether the search stopped at 500 sources or 20,000 directory entries.
   */
  truncated: boolean;
}
/**
 * An expression that must be true for every valid input.
 */
export interface Property {
  /**
   * If there is none, the expression is over the goal's parameters and `result`.
   */
  variables: Parameter[];
  expression: string;
}
/**
 * A proposal's index row. Its HMAC also establishes that the current user created the proposal.
 */
export interface ProposalReview {
  proposal_id: Digest;
  program_id: string;
  activity_id: string;
  revision: Digest;
  request: string;
  repository: string;
  /**
   * Items: A normalised relative path that is inside its repository and has no protected component.
   */
  paths: string[];
  created_at: number;
  status: ProposalStatus;
  /**
   * The exact diff. A client must escape its control characters before displaying it.
   */
  diff: string;
  basis: VerificationLevel;
  checks: CheckComparison[];
  /**
   * The effect of the patch on each test. It is null for a proposal of Nexa 3.1.0.
   */
  tests?: TestEvidence | null;
  /**
   * Each selected file or directory that the snapshot excludes.
   */
  excluded_files: ExcludedFile[];
  /**
   * The id of the proposal that this one revises.
   */
  revises?: Digest | null;
  /**
   * The limitations of the evidence.
   */
  warnings: string[];
  admission: Admission;
  evidence: ValidatedEvidence[];
  grants: Approval[];
  journal?: Journal | null;
  /**
   * Why the repository no longer matches the snapshot. Null once an apply has started.
   */
  baseline_conflict?: string | null;
}
/**
 * A proposal's index row. Its HMAC also establishes that the current user created the proposal.
 */
export interface ProposalSummary {
  proposal_id: Digest;
  program_id: string;
  activity_id: string;
  revision: Digest;
  request: string;
  repository: string;
  /**
   * Items: A normalised relative path that is inside its repository and has no protected component.
   */
  paths: string[];
  created_at: number;
  status: ProposalStatus;
}
/**
 * The connection settings of a model. An omitted field has the preset's value.
 */
export interface Provider {
  /**
   * The wire protocol; `chat` unless the preset says otherwise.
   */
  protocol?: Protocol | null;
  /**
   * A known service, which supplies the URL, the variables and the request options.
   */
  preset?: Preset | null;
  /**
   * The name of the variable that holds the key.
   */
  api_key_env?: string | null;
  /**
   * The name of the variable that holds the base URL.
   */
  base_url_env?: string | null;
  /**
   * Sent as a top-level field of each chat request when it is set.
   */
  enable_thinking?: boolean | null;
  /**
   * The field of a chat request that caps the output.
   */
  token_field?: TokenField | null;
  /**
   * The method of requesting JSON from the endpoint.
   */
  json_mode?: JsonMode | null;
  /**
   * Further top-level fields of each request, such as `temperature`.
   */
  extra_body?: {
    [k: string]: unknown;
  };
  /**
   * For the `fixture` protocol: the recording to replay, relative to the environment file.
   */
  file?: string | null;
}
export interface Question {
  question_id: Digest;
  program_id: string;
  goal: string;
  /**
   * The goal's intent as written in the source, without answers.
   */
  intent: string;
  /**
   * The change request that the question is about, if any.
   */
  request?: string | null;
  question: string;
  answer?: string | null;
  asked_at: number;
}
export interface RecordWithCases {
  record: EvidenceRecord;
  cases: CaseReport[];
}
/**
 * A diagnostic with its file and line positions.
 */
export interface ReportedDiagnostic {
  code: string;
  message: string;
  span: Location;
  severity: Severity;
  /**
   * The goal that the diagnostic belongs to, or `""`.
   */
  obligation: string;
  hint?: string | null;
  range: Utf16Range;
  fixes: ReportedFix[];
}
export interface ReportedEdit {
  range: Utf16Range;
  text: string;
}
export interface ReportedFix {
  title: string;
  edits: ReportedEdit[];
}
export interface Requirement {
  name: string;
  kind: EvidenceKind;
  checker_digest: Digest;
  /**
   * The names that every record for this requirement has among its dependencies.
   */
  dependencies: string[];
}
export interface ReviseRequest {
  /**
   * What to change about the proposal.
   */
  request: string;
  /**
   * Cannot exceed the operator's budget.
   */
  budget?: Budget;
  /**
   * The goals for which cached candidates are ignored.
   *
   * @default []
   */
  fresh?: string[];
  /**
   * Lists the job in `GET /v1/jobs`.
   */
  tag?: JobTag | null;
}
export interface RunReport {
  status: GoalStatus;
  activity_id: string;
  revision: Digest;
  /**
   * The goal's result. Its usage is the total of the activity.
   */
  result: GoalResult;
  /**
   * The question that must be answered first, if there is one.
   */
  question_id?: Digest | null;
  sandbox: LauncherKind;
  /**
   * Whether the model's replies come from a recording.
   */
  replayed: boolean;
  /**
   * The last part of the output that a built goal's code printed.
   */
  log: string;
}
export interface RunReportJob {
  id: string;
  state: "running" | "accepted" | "blocked" | "cancelled";
  /**
   * Null while the job runs, and if it failed before its activity started.
   */
  report?: RunReport | null;
  /**
   * The error, if the run was not accepted.
   */
  failure?: Failure | null;
}
export interface RunRequest {
  plan?: Plan | null;
  /**
   * The path of a program in the project, instead of `plan`. It requires the approval
   * token.
   */
  source?: string | null;
  /**
   * The name of a sidecar environment. Defaults to the first.
   */
  environment?: string | null;
  /**
   * The id under which revisions and answers are stored. Defaults to the program's
   * existing id, or else its name.
   */
  program_id?: string | null;
  expected_revision?: string | null;
  /**
   * Cannot exceed the operator's budget.
   */
  budget?: Budget;
  /**
   * The goals for which cached candidates are ignored.
   *
   * @default []
   */
  fresh?: string[];
  /**
   * Lists the job in `GET /v1/jobs`.
   */
  tag?: JobTag | null;
  goal: string;
  /**
   * The inputs, as JSON text.
   */
  input_json?: string | null;
  /**
   * The id of an imported capsule, whose code is verified instead of calling the model.
   */
  capsule?: string | null;
  /**
   * Additional checks. If a check already exists, its cases are appended to the operator's.
   *
   * @default []
   */
  checks?: Check[];
}
export interface SignIn {
  /**
   * The code in the URL fragment of a sign-in link.
   */
  code: string;
}
export interface SignedIn {
  /**
   * The build token, which is also in the token file.
   */
  token: string;
  /**
   * A bearer token that can also approve. It is never written to disk.
   */
  approval_token: string;
}
export interface Started {
  id: string;
}
/**
 * How well the cases and properties of a goal constrain its code.
 */
export interface Strength {
  /**
   * The number of distinct inputs that the code ran on.
   */
  input_count: number;
  /**
   * Mutants that fail a case or a property.
   */
  mutants_killed: number;
  /**
   * Mutants that pass, although they differ from the code on a generated input.
   */
  mutants_survived: number;
  /**
   * Mutants that differ from the code on no input that was tried.
   */
  mutants_indistinguishable: number;
  branches_covered: number;
  branch_count: number;
  /**
   * The share of the distinguishable mutants that are killed, from 0 to 1.
   */
  score: number;
}
/**
 * The effect of a patch on the tests. A command without JUnit XML counts as one test.
 */
export interface TestEvidence {
  /**
   * The tests that fail without the patch's fix and pass with it.
   */
  fixed: string[];
  /**
   * The tests that the patch adds.
   */
  added: string[];
  /**
   * The existing tests that the patch modifies or removes.
   */
  changed: ChangedTest[];
  /**
   * The tests that fail both without and with the patch.
   */
  already_failing: string[];
  /**
   * The tests whose outcome differed between identical runs. They count for nothing.
   */
  flaky: string[];
  /**
   * The number of tests that pass with the patch.
   */
  passed_count: number;
}
export interface ToolDecision {
  approved: boolean;
}
/**
 * A named record or an alias. A value of a record has exactly its fields; an optional one may be
 * `null`.
 */
export interface TypeDefinition {
  name: string;
  /**
   * Empty for an alias.
   */
  fields: Parameter[];
  alias?: Type | null;
}
/**
 * A range of UTF-16 code units from the start of the text, as JavaScript indexes strings.
 */
export interface Utf16Range {
  start: number;
  end: number;
}
export interface ValidatedEvidence {
  record: EvidenceRecord;
  validity: Validity;
  cases: CaseReport[];
}
/**
 * Whether the dependencies of a record are unchanged. A failed record can be valid too.
 */
export interface Validity {
  /**
   * `valid`, `stale` or `revoked`.
   */
  validity: string;
  reasons: string[];
}
export interface WriteFileRequest {
  text: string;
  /**
   * The digest of the content that `text` replaces. Null if the file must not exist.
   */
  base_digest?: Digest | null;
}
