//! Every error and diagnostic code.
//!
//! To add a code, add a variant whose doc comment states the cause, return it from the error's
//! [`Coded::code`](super::Coded::code), and run `scripts/generate` to update the reference page.
//! `#[strum(props(http_status = 404))]` sets an HTTP status other than 422.
//! Stored results contain codes, so a variant is never removed or renamed.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use strum::{Display, EnumIter, EnumMessage, EnumProperty, EnumString, IntoStaticStr};

/// The stable name of an error or diagnostic, such as `checker_missing`. Programs match on it.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Display,
    EnumIter,
    EnumMessage,
    EnumProperty,
    EnumString,
    IntoStaticStr,
)]
#[strum(serialize_all = "snake_case")]
pub enum ErrorCode {
    // Commands and files
    /// No source was named, and the directory does not have exactly one `.nx` file.
    SourceRequired,
    /// The source has errors, which `nexa check` shows.
    SourceInvalid,
    /// A file does not exist.
    FileMissing,
    /// A file cannot be read, or is not UTF-8.
    FileUnreadable,
    /// A file exceeds its size limit.
    FileLimit,
    /// A file that would be created already exists.
    FileExists,
    /// A file cannot be written.
    FileUnwritable,
    /// The working directory is missing or unreadable.
    IoError,
    /// The result could not be written to stdout.
    OutputFailed,
    /// The system returned no random bytes.
    RandomnessUnavailable,
    /// The operation was cancelled.
    Cancelled,
    /// The system cannot watch a directory.
    WatchFailed,
    /// No schema has that name.
    SchemaUnknown,
    /// The new name is taken or invalid, or the symbol cannot be renamed.
    RenameRefused,
    /// The input is not the Language Server Protocol.
    LspFailed,
    /// Nexa itself failed.
    #[strum(props(http_status = 500))]
    InternalError,

    // Source diagnostics
    /// The text does not match the grammar.
    SyntaxError,
    /// A string or number is malformed, or a literal nests too deeply.
    InvalidLiteral,
    /// The language version is neither `3.0` nor `2.4`.
    UnsupportedLanguage,
    /// The source or a flag belongs to the other language version.
    #[strum(props(http_status = 409))]
    VersionConflict,
    /// The source exceeds its size limit.
    SourceTooLarge,
    /// The source nests too deeply.
    NestingLimit,
    /// No type has that name.
    UnknownType,
    /// No capability has that name.
    UnknownCapability,
    /// `depends` names no goal.
    UnknownDependency,
    /// No goal has that name.
    #[strum(props(http_status = 404))]
    UnknownGoal,
    /// No `Repository` parameter has that name.
    UnknownRepository,
    /// The context is not `NAME.snapshot` for a `Repository` parameter.
    UnknownContext,
    /// Two goals have the same name.
    DuplicateGoal,
    /// Two types have the same name.
    DuplicateType,
    /// Two parameters have the same name.
    DuplicateParameter,
    /// Two handlers have the same event.
    DuplicateHandler,
    /// A clause, label or record field is repeated.
    DuplicateField,
    /// An `ensure` or `review` is repeated.
    DuplicateRequirement,
    /// `ensure typecheck` uses a reserved name.
    ReservedRequirement,
    /// Goals depend on each other.
    GoalCycle,
    /// A record would have to contain itself.
    TypeCycle,
    /// A goal's intent, stage, review, cases, name or `dependencies` parameter is invalid.
    InvalidContract,
    /// The code does not parse, lacks the goal's function, or is not in the program's target language.
    InvalidImplementation,
    /// A literal, example, case or result does not have its declared type.
    TypeMismatch,
    /// A build goal depends on a runtime goal, or a handler resolves a build goal.
    StageMismatch,
    /// A handler does not pass on its own request and result.
    #[strum(props(http_status = 409))]
    BindingConflict,
    /// Warning: an open goal has no example, check or review.
    UnverifiedGoal,
    /// Warning: an example has a key that is not a parameter.
    UnusedInput,
    /// A property or option has an invalid value or name.
    InvalidSetting,
    /// What follows `>>` or `&>>` is not an agent.
    InvalidStage,
    /// An included file does not exist.
    IncludeNotFound,
    /// A file includes itself.
    IncludeCycle,
    /// An included file or an `implementation file` cannot be read, or is outside the source's directory.
    SourceUnreadable,
    /// Nexa does not implement this part of the reference language or command line.
    UnsupportedFeature,
    /// Warning: a name is not declared.
    UndeclaredName,
    /// Warning: a name is declared twice.
    DuplicateName,
    /// Warning: a setting is ignored.
    UnknownSetting,
    /// `//` starts a comment where a floor division was probably meant.
    FloorDivision,
    /// Warning: a function lacks a type annotation.
    MissingAnnotation,
    /// A language 2.4 plan is malformed, or has another version.
    InvalidPlan,
    /// A language 3.0 plan is malformed, or has another version.
    PlanInvalid,

    // Builds
    /// The environment file is not JSON, or a field is unknown, mistyped or out of range.
    EnvironmentInvalid,
    /// A discovered environment file names its own variables, a recording outside its directory, or too large a budget.
    EnvironmentUntrusted,
    /// A goal's explicit code failed, or no candidate passed within the budget.
    BuildBlocked,
    /// A goal that this one depends on was not accepted.
    DependencyBlocked,
    /// The environment has no check that `ensure` names.
    CheckerMissing,
    /// A case file has a malformed or ambiguous case, or a new case is invalid.
    CaseInvalid,
    /// Warning: no goal names the check with `ensure`.
    UnusedCheck,
    /// A `property` or `requires` is malformed, contradicts an example, or is satisfied by too few inputs.
    PropertyInvalid,
    /// A goal's mutation score is below `--min-score`.
    ScoreTooLow,
    /// Git cannot read the lockfile at the revision of `nexa diff`.
    GitRevisionInvalid,
    /// A client's check sets limits, or changes the operator's tolerance.
    CheckRefused,
    /// A goal lacks a capability that it needs, or has one that the environment does not allow.
    CapabilityDenied,
    /// Neither `--goal` nor `--repository` was given.
    GoalRequired,
    /// `--input` or `--input-json` is not JSON.
    InputInvalid,
    /// The inputs, or a frozen case, do not match the goal's signature.
    InputType,
    /// The offered code differs from the goal's explicit `implementation`.
    CandidateMismatch,
    /// A model is needed, but there is no `provider`, `allow_model` is false, or the run is `--locked`.
    ModelUnavailable,
    /// The model's replies contained no usable candidate.
    InvalidProposal,
    /// The model's reviews could not be read.
    InvalidReview,
    /// The model asked a question.
    ClarificationRequired,
    /// The budget of model calls is exhausted.
    ModelCallBudget,
    /// The budget of tokens is exhausted.
    ModelTokenBudget,
    /// The goal or command exceeded its timeout.
    ResolutionTimeout,
    /// A budget is out of range, or above the operator's.
    BudgetInvalid,
    /// A dry run stopped where it would have sent a request.
    DryRun,
    /// The output directory has a file that no export wrote, or that was edited.
    #[strum(props(http_status = 409))]
    ExportConflict,
    /// `export --check` found a difference.
    ExportStale,
    /// A function keeps state, modifies an argument, depends on the hash seed, or prints when imported.
    InconsistentCode,

    // Lockfiles and the store
    /// The lockfile is missing, malformed, edited, conflicted, foreign or from a newer release.
    LockInvalid,
    /// A goal's contract, checks, packages or sandbox setting differ from the lockfile's, or its code returns another value.
    LockMismatch,
    /// With `model_pinned`, a goal's review was made at another endpoint.
    EndpointChanged,
    /// Another process changed the lockfile during the build, so it was not overwritten.
    LockChanged,
    /// The goal is not in the lockfile.
    NotBuilt,
    /// The goal's entry in the lockfile was edited.
    LockEdited,
    /// The goal's contract differs from the lockfile's.
    ContractChanged,
    /// A dependency is stale, or its value differs from the one that the model was shown.
    DependencyStale,
    /// Locked code or a proposal fails a requirement, or its revision is no longer active.
    #[strum(props(http_status = 409))]
    EvidenceStale,
    /// `--state` is not a Nexa store, or is from a newer release.
    UnsupportedSchema,
    /// No stored record has that id.
    #[strum(props(http_status = 404))]
    ObjectMissing,
    /// More than one id has that prefix.
    IdAmbiguous,
    /// A stored record does not match its digest or HMAC.
    #[strum(props(http_status = 500))]
    ObjectCorrupt,
    /// Another process is working on the same program, activity or repository.
    #[strum(props(http_status = 409))]
    OperationBusy,
    /// The store cannot be read or written.
    StoreUnavailable,
    /// The HMAC key cannot be read or created.
    SealKeyUnavailable,

    // Models
    /// No URL is configured for the model.
    EndpointUnavailable,
    /// The URL is malformed, or uses plain HTTP to a host that is not local.
    EndpointInvalid,
    /// The key is unset or invalid, or comes from another source than the URL.
    CredentialUnavailable,
    /// The connection failed, the provider returned an error, or its response is empty or unreadable.
    ProviderFailed,
    /// No complete reply arrived in time.
    ProviderTimeout,
    /// The reply reached the output cap.
    ReplyCutOff,
    /// The model refused, or a content filter stopped it.
    ModelRefused,
    /// The recording is missing, malformed or from a newer release.
    FixtureInvalid,
    /// The recording has no further reply for this request.
    FixtureExhausted,
    /// The recording cannot be written.
    RecordFailed,

    // Sandboxes and packages
    /// A case exceeded `case_seconds`.
    ExecutionTimeout,
    /// A case printed or returned more than `output_kib`.
    OutputLimit,
    /// A case exceeded `memory_mib`, or raised `MemoryError`.
    MemoryLimit,
    /// A case could not start another process or thread.
    ProcessLimit,
    /// The code or an input exceeds 16 MiB.
    InputLimit,
    /// The code raised an exception, exited with an error status, or was killed.
    CandidateFailed,
    /// The code exited before it returned.
    MissingResult,
    /// The code returned a value that is not JSON.
    InvalidResult,
    /// The code interfered with the supervisor.
    SandboxDamaged,
    /// Bubblewrap, Python, Node.js, the Docker engine or the image is missing or does not work.
    #[strum(props(http_status = 503))]
    ExecutorUnavailable,
    /// The engine does not enforce a limit or changed a setting, or the image declares a volume.
    #[strum(props(http_status = 503))]
    IsolationUnverified,
    /// The sandbox was asked for something impossible, such as a path outside its tree.
    InvalidRequest,
    /// A requirement is not an exact pin, or a dependency is unpinned or incompatible.
    RequirementsInvalid,
    /// `nexa prepare` has not run for these pins and this sandbox.
    PackagesMissing,
    /// The installed packages were modified.
    PackagesChanged,
    /// There is no pip or uv, no suitable wheel, or no writable cache.
    PrepareFailed,

    // Revisions, activities and capsules
    /// The current revision is not the expected one, or the goal changed after its question.
    #[strum(props(http_status = 409))]
    RevisionConflict,
    /// The program has no active revision.
    #[strum(props(http_status = 404))]
    ProgramInactive,
    /// The program id is empty, too long or has control characters.
    ProgramIdInvalid,
    /// No activity has that id, or it has no result.
    #[strum(props(http_status = 404))]
    ActivityMissing,
    /// No question has that id.
    #[strum(props(http_status = 404))]
    ClarificationMissing,
    /// The answer is blank or too long.
    AnswerInvalid,
    /// The activity has no accepted result to export.
    CapsuleUnaccepted,
    /// The file is not a capsule of this version.
    CapsuleInvalid,
    /// The capsule was modified after export.
    CapsuleCorrupt,
    /// The capsule exceeds 10 MiB.
    CapsuleLimit,
    /// The capsule was made for another contract, other conditions or other inputs.
    CapsuleRejected,
    /// The author protocol is already resolving its maximum number of goals.
    AuthorBusy,

    // Repository patches
    /// `--request` or `--include` is missing or too large.
    MaintenanceInput,
    /// The program has no handler for `--event`.
    EventAmbiguous,
    /// A file or directory of the repository cannot be read or written.
    RepositoryUnavailable,
    /// A path leaves the repository, is protected, or is a link.
    UnsafePath,
    /// A glob is invalid, or a selection matches no file.
    SnapshotScope,
    /// The selection has too many files or bytes.
    SnapshotLimit,
    /// A `.gitignore` is UTF-16, or a file to be changed is not UTF-8 text.
    UnsupportedFile,
    /// An edit's `find` does not match exactly once.
    EditFailed,
    /// The patch is malformed or empty.
    PatchInvalid,
    /// The patch changes a file outside `--include`.
    PatchScope,
    /// The patch is too large.
    PatchLimit,
    /// A repository check collects no test without a patch.
    TestsUnavailable,
    /// The proposal was rejected or replaced by a revision, or it was applied and cannot be rejected.
    #[strum(props(http_status = 409))]
    ProposalClosed,
    /// The grant is unknown or revoked, or its actor or lifetime is invalid.
    ApprovalInvalid,
    /// The grant is for another proposal.
    ApprovalMismatch,
    /// The grant has expired.
    ApprovalExpired,
    /// A file or the repository differs from the one that was verified.
    #[strum(props(http_status = 409))]
    WorkspaceConflict,
    /// An unfinished apply needs `--resume` or `undo`.
    #[strum(props(http_status = 409))]
    ApplyInterrupted,
    /// The proposal was never applied.
    ApplyMissing,
    /// The backup of an original file was removed.
    UndoUnavailable,

    // The sidecar and the npm package
    /// The port or socket cannot be bound.
    AddressUnavailable,
    /// An origin, repository or environment given to `nexa serve` is invalid.
    OptionsInvalid,
    /// The request body or path cannot be parsed.
    #[strum(props(http_status = 400))]
    RequestUnreadable,
    /// The request body has a wrong shape.
    RequestInvalid,
    /// The request has no valid bearer token or sign-in code.
    #[strum(props(http_status = 401))]
    Unauthorized,
    /// The token may build, but not approve or undo.
    #[strum(props(http_status = 403))]
    ApprovalForbidden,
    /// The `Host` header does not name this sidecar.
    #[strum(props(http_status = 403))]
    HostForbidden,
    /// The `Origin` header is not allowed.
    #[strum(props(http_status = 403))]
    OriginForbidden,
    /// No route or job has that path.
    #[strum(props(http_status = 404))]
    NotFound,
    /// The sidecar has no environment or repository with that name.
    #[strum(props(http_status = 404))]
    NameUnknown,
    /// The route does not accept that HTTP method.
    #[strum(props(http_status = 405))]
    MethodNotAllowed,
    /// The job has not finished.
    #[strum(props(http_status = 409))]
    StillRunning,
    /// The build was not accepted, so it has no lockfile.
    #[strum(props(http_status = 409))]
    NotAccepted,
    /// The request body is too large.
    #[strum(props(http_status = 413))]
    RequestLimit,
    /// Too many jobs are running or queued.
    #[strum(props(http_status = 429))]
    QueueFull,
    /// The sidecar is shutting down.
    #[strum(props(http_status = 503))]
    ShuttingDown,
    /// The npm package was called in a browser before `init()` finished.
    NotInitialized,
    /// `init()` could not fetch or compile the WebAssembly module.
    WasmUnavailable,
    /// An argument to the npm package has a wrong type or shape.
    InvalidArgument,
    /// A string contains an unpaired surrogate.
    InvalidText,
    /// An argument to the npm package exceeds its size limit.
    InputTooLarge,
    /// No sidecar answers at the address.
    SidecarUnreachable,

    // Agent programs
    /// A `.nxs` file or `NEXA_LOG` cannot be parsed.
    ConfigInvalid,
    /// The `.py` file beside the source was not written by `nexa build`, or was edited.
    #[strum(props(http_status = 409))]
    OutputConflict,
    /// A flow raised an error that nothing caught.
    FlowFailed,
    /// An assertion failed, and nothing caught it.
    AssertionFailed,
    /// A flow exceeded a run-time limit. It cannot be caught.
    FlowLimit,
    /// No standard function has that name.
    UnknownFunction,
    /// An argument is missing, repeated or unknown.
    BadArguments,
    /// An agent run failed. Its `error_code` is more specific.
    RunFailed,
    /// The model made tool calls that cannot be run.
    ToolCallInvalid,
    /// The agent's output was still invalid after its retries.
    OutputInvalid,
    /// The messages exceed the context limit.
    ContextOverflow,
    /// The run exceeded its timeout.
    RunTimedOut,
    /// The run's model calls, tool calls or tokens are exhausted.
    BudgetExhausted,
    /// A tool call needs approval, and nobody can be asked.
    ApprovalRequired,
    /// A flow or tool body called a `std` function that needs approval.
    ApprovalNeeded,
    /// A tool call may or may not have had its effect.
    ToolOutcomeUnknown,
    /// A tool is unimplemented or duplicated, an MCP server failed, or the memory file is unreadable.
    AgentInvalid,
    /// The agent's previous turn exceeded its timeout.
    AgentBusy,
    /// The program has no agent with that name.
    UnknownAgent,
    /// A run limit is out of range.
    LimitsInvalid,
    /// This user has saved no run with that id.
    RunMissing,
    /// The run's state does not allow that decision, resolution or turn.
    RunStateInvalid,
    /// The agent, source, model or limits differ from the saved run's.
    CheckpointMismatch,
    /// Another process holds the run, or saved it first.
    #[strum(props(http_status = 409))]
    CheckpointConflict,
    /// The sidecar does not allow what the program tried.
    NotPermitted,
    /// No intent file was found, or several were.
    IntentMissing,
    /// The intent file has no feature, or has a misplaced line.
    IntentInvalid,

    /// Warning: a pipeline stage or `spawn` names something that is not an agent.
    NotAnAgent,
    /// Warning: a tool that is used has no implementation.
    MissingImplementation,
    /// Warning: a `verify` condition is not supported.
    UnknownCondition,
    /// Warning: a context or merge strategy is not supported.
    UnknownStrategy,
    /// Warning: a flow has a `spawn` and no `await`.
    UnawaitedActor,

    // Harness rules of agent programs
    /// Harness rule: an `unharnessed` block has more than 5 statements.
    #[strum(serialize = "X-001b")]
    HarnessLongEscape,
    /// Harness rule: this autoloop has neither `max_steps` nor `exit_when`.
    #[strum(serialize = "E-001")]
    HarnessUnboundedLoop,
    /// Harness rule: `max_steps` is over 1000.
    #[strum(serialize = "E-002")]
    HarnessLongLoop,
    /// Harness rule: this autoloop has no `timeout`.
    #[strum(serialize = "E-003")]
    HarnessUntimedLoop,
    /// Harness rule: this `catch_correction` has no `reflect`.
    #[strum(serialize = "E-005")]
    HarnessUnreflectedCorrection,
    /// Harness rule: this tool's description is blank.
    #[strum(serialize = "T-001")]
    HarnessUndescribedTool,
    /// Harness rule: this high-risk tool lacks `requires_approval`.
    #[strum(serialize = "T-002")]
    HarnessUnapprovedTool,
    /// Harness rule: this high-risk tool lacks `sandbox`.
    #[strum(serialize = "T-003")]
    HarnessUnisolatedTool,
    /// Harness rule: this tool has no return type.
    #[strum(serialize = "T-004")]
    HarnessUntypedTool,
    /// Harness rule: this `with_context` has no `max_tokens`.
    #[strum(serialize = "C-001")]
    HarnessUnsizedContext,
    /// Harness rule: `max_tokens` is over 200000.
    #[strum(serialize = "C-002")]
    HarnessHugeContext,
    /// Harness rule: this `context_policy` has no `strategy`.
    #[strum(serialize = "C-003")]
    HarnessPolicyWithoutStrategy,
    /// Harness rule: this agent's `input_schema` is not the previous one's `output_schema`.
    #[strum(serialize = "C-004")]
    HarnessSchemaMismatch,
    /// Harness rule: no snapshot of this name is taken.
    #[strum(serialize = "S-001")]
    HarnessUnknownSnapshot,
    /// Harness rule: this fork has fewer than two branches.
    #[strum(serialize = "S-002")]
    HarnessLoneBranch,
    /// Harness rule: this is no merge strategy.
    #[strum(serialize = "S-003")]
    HarnessUnknownStrategy,
    /// Harness rule: this hook is empty.
    #[strum(serialize = "L-001")]
    HarnessEmptyHook,
    /// Harness rule: this `reflect` is empty.
    #[strum(serialize = "L-003")]
    HarnessEmptyReflection,
    /// Harness rule: this condition is under 10 characters.
    #[strum(serialize = "V-002")]
    HarnessVagueVerify,
    /// Harness rule: the program has an autoloop but no `verify`.
    #[strum(serialize = "V-003")]
    HarnessUnverifiedLoop,
    /// Harness rule: this `unharnessed` gives no reason.
    #[strum(serialize = "X-001")]
    HarnessUnexplainedEscape,
}

impl ErrorCode {
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// Returns the status with which the sidecar reports this error.
    pub fn get_http_status(self) -> u16 {
        const UNPROCESSABLE_CONTENT: u16 = 422;
        self.get_int("http_status")
            .and_then(|status| status.try_into().ok())
            .unwrap_or(UNPROCESSABLE_CONTENT)
    }
}

impl Serialize for ErrorCode {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for ErrorCode {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        name.parse()
            .map_err(|_| serde::de::Error::custom(format_args!("unknown error code `{name}`")))
    }
}

/// Clients see a plain string, because a later release may add codes.
impl JsonSchema for ErrorCode {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "ErrorCode".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}
