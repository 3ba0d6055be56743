//! The conversation in which a model inspects a repository, edits a draft and submits a patch.
//!
//! The model gets native tools. If it cannot use them, the conversation restarts with JSON replies,
//! which are also accepted at any time.

mod context;
mod history;
mod inspection;
mod ranking;
mod tools;

use nexa_core::error::Failure;
use nexa_core::json::Json;
use nexa_core::open::program::Implementation;
use nexa_model::{Message, Reply, Request, ToolCall};

use crate::patch::conversation::context::render_repository_context;
pub(crate) use crate::patch::conversation::history::ContextSize;
use crate::patch::conversation::history::History;
use crate::patch::conversation::inspection::{
    format_test_reports, list_files, read_files, search_files,
};
use crate::patch::conversation::tools::{
    ToolRequest, create_tools, format_instructions, list_reply_kinds,
};
use crate::patch::review::format_truncated_list;
use crate::patch::workspace::{RepositoryWorkspace, Role};
use crate::repository::draft::Draft;
use crate::repository::edits::{EDITS_KIND, parse_edits};
use crate::repository::error::RepositoryError;
use crate::repository::patch::Patch;
use crate::repository::path::RepoPath;
use crate::repository::protect::are_test_paths;
use crate::synthesis::extraction::extract_reply;
use crate::synthesis::reply::{ModelReply, create_candidate_schema};

const TEST_REQUEST: &str = "Your patch breaks no test, but no test goes from failing to passing, so \
    nothing shows that it meets the request. Add a test that fails without your change and passes \
    with it, or correct the patch. If no test can show the change, submit the same patch again.";

/// What a model's reply asks the search to do.
pub(crate) enum TurnOutcome {
    /// The reply's tool results are in the history.
    Continue,
    Propose(Implementation),
    Python(String),
    Question(String),
    /// The reason that the reply is unusable.
    Unusable(String),
}

pub(crate) struct RepositoryConversation<'a> {
    workspace: &'a RepositoryWorkspace<'a>,
    /// The first message, without the instructions for replying.
    task_text: String,
    size: ContextSize,
    history: History,
    has_native_tools: bool,
    /// The files to which a JSON `edits` reply applies.
    initial_draft: Draft<'a>,
    /// The files that the tools read and edit.
    draft: Draft<'a>,
    has_unsubmitted_edits: bool,
    /// The accepted patch, once the model has been asked to add a test to it.
    untested_draft: Option<Draft<'a>>,
}

impl<'a> RepositoryConversation<'a> {
    /// `contract` is the prompt section about the goal.
    pub fn new(workspace: &'a RepositoryWorkspace<'a>, contract: &str, size: ContextSize) -> Self {
        let draft = Draft::from_changes(workspace.snapshot, workspace.role.get_initial_changes());
        let task_text = format!(
            "{contract}\n\n{}",
            render_repository_context(workspace, &draft, size)
        );
        let has_native_tools = matches!(workspace.role, Role::Patcher { .. });
        let instructions = format_instructions(workspace, has_native_tools);
        Self {
            workspace,
            history: History::new(format!("{task_text}\n\n{instructions}")),
            task_text,
            size,
            has_native_tools,
            initial_draft: draft.clone(),
            draft,
            has_unsubmitted_edits: false,
            untested_draft: None,
        }
    }

    /// Returns the next request, and the text that it adds to the previous one.
    pub fn create_request(&mut self) -> (Request, String) {
        let new_text = self.history.format_new_messages();
        self.history.compact_to_fit(self.size, || {
            let diff = self
                .draft
                .create_patch()
                .map(|patch| patch.format_diff(self.draft.snapshot));
            diff.unwrap_or_default()
        });
        let mut request = Request {
            messages: self.history.messages().to_vec(),
            caches_prompt: true,
            ..Request::default()
        };
        if self.has_native_tools {
            request.tools = create_tools();
        } else {
            request.schema = Some(create_candidate_schema(&list_reply_kinds(self.workspace)));
        }
        (request, new_text)
    }

    /// Runs the tools that `reply` calls. `reply` is an `Err` if the model gave none that is usable.
    pub async fn handle_reply(
        &mut self,
        reply: Result<Reply, String>,
    ) -> Result<TurnOutcome, Failure> {
        let reply = match reply {
            Ok(reply) => reply,
            Err(reason) => {
                self.history
                    .push_message(Message::assistant("(no usable reply)"));
                return Ok(self.refuse_reply(reason));
            }
        };
        self.history.push_message(reply.clone().into_message());
        if !reply.tool_calls.is_empty() {
            return self.handle_tool_calls(&reply.tool_calls).await;
        }
        let kinds = list_reply_kinds(self.workspace);
        match extract_reply(&reply.text, &kinds).unwrap_or_else(ModelReply::Unusable) {
            ModelReply::Code { kind, body } => self.handle_json_reply(&kind, body).await,
            ModelReply::Question(question) => Ok(TurnOutcome::Question(question)),
            // A model often ends with a summary instead of calling `submit`.
            ModelReply::Unusable(reason) => Ok(match self.take_unsubmitted_patch() {
                Some(implementation) => TurnOutcome::Propose(implementation),
                None => self.refuse_reply(reason),
            }),
        }
    }

    /// Restarts with JSON replies if the first reply shows that native tools do not work.
    pub fn disable_unused_tools(&mut self) {
        if self.has_native_tools && self.history.is_awaiting_first_usable_reply() {
            self.has_native_tools = false;
            let instructions = format_instructions(self.workspace, false);
            self.history = History::new(format!("{}\n\n{instructions}", self.task_text));
        }
    }

    /// Returns the draft as a candidate, if it has edits that were not verified.
    pub fn take_unsubmitted_patch(&mut self) -> Option<Implementation> {
        let patch =
            std::mem::take(&mut self.has_unsubmitted_edits).then(|| self.draft.create_patch());
        Some(patch?.ok()?.to_implementation())
    }

    /// Tells the model why its candidate failed.
    pub fn report_failure(&mut self, feedback: &str, is_repeated: bool) {
        let advice = if is_repeated {
            "You have sent this before. Solve it in another way."
        } else {
            "Correct it."
        };
        self.history
            .answer_submission(format!("That answer is wrong:\n{feedback}\n{advice}"));
    }

    /// Asks for a test of the accepted `patch`.
    pub fn request_test(&mut self, patch: &Json) -> Result<(), Failure> {
        let changes = Patch::from_output(self.draft.snapshot, patch)?.changes;
        let failing_tests = self.workspace.load_test_evidence(&changes)?.already_failing;
        let mut text = TEST_REQUEST.to_owned();
        if !failing_tests.is_empty() {
            text += &format!(
                "\nThese tests still fail: {}",
                format_truncated_list(failing_tests.into_iter())
            );
        }
        self.history.answer_submission(text);
        self.untested_draft = Some(Draft::from_changes(self.draft.snapshot, &changes));
        Ok(())
    }

    pub fn has_requested_test(&self) -> bool {
        self.untested_draft.is_some()
    }

    fn refuse_reply(&mut self, reason: String) -> TurnOutcome {
        let message = Message::user(format!("Your last reply could not be used: {reason}"));
        self.history.push_message(message);
        TurnOutcome::Unusable(reason)
    }

    /// Answers each of `calls`. A `submit` takes effect after the other calls of its reply.
    async fn handle_tool_calls(&mut self, calls: &[ToolCall]) -> Result<TurnOutcome, Failure> {
        self.history.mark_reply_usable();
        let (mut submit_ids, mut has_error) = (Vec::new(), false);
        for call in calls {
            let result = match ToolRequest::from_call(call) {
                Ok(ToolRequest::Ask { question }) => return Ok(TurnOutcome::Question(question)),
                Ok(ToolRequest::Submit {}) => {
                    submit_ids.push(&call.id);
                    continue;
                }
                Ok(request) => self.run_tool(request).await?,
                Err(reason) => Err(reason),
            };
            has_error |= result.is_err();
            let is_error = result.is_err();
            let content = result.unwrap_or_else(|reason| reason);
            self.history
                .push_message(Message::tool_result(&call.id, content, is_error));
        }
        if submit_ids.is_empty() {
            return Ok(TurnOutcome::Continue);
        }
        let patch = if has_error {
            Err("nothing was submitted, because another call in this reply failed".to_owned())
        } else {
            self.draft.create_patch().map_err(format_error)
        };
        let content = patch.as_ref().map_or_else(String::as_str, |_| "Submitted.");
        for id in submit_ids {
            self.history
                .push_message(Message::tool_result(id, content, patch.is_err()));
        }
        self.has_unsubmitted_edits &= patch.is_err();
        Ok(patch.map_or_else(TurnOutcome::Unusable, |patch| {
            TurnOutcome::Propose(patch.to_implementation())
        }))
    }

    /// Returns the tool's output, or its error for the model. The outer error is the sandbox's.
    async fn run_tool(&mut self, request: ToolRequest) -> Result<Result<String, String>, Failure> {
        let (draft, max_bytes) = (&self.draft, self.size.get_tool_output_bytes());
        Ok(match request {
            ToolRequest::List { path } => list_files(draft, &path.unwrap_or_default(), max_bytes),
            ToolRequest::Search { pattern, path } => {
                search_files(draft, &pattern, &path.unwrap_or_default(), max_bytes)
            }
            ToolRequest::Read { path } => read_files(draft, &path, max_bytes),
            ToolRequest::Edit(edit) => {
                draft
                    .apply_edits(&[edit])
                    .map_err(format_error)
                    .map(|edited| {
                        (self.draft, self.has_unsubmitted_edits) = (edited, true);
                        "Edited.".to_owned()
                    })
            }
            ToolRequest::RunTests { tests } => match &self.workspace.role {
                Role::Patcher { check_runner, .. } => {
                    let tests: Vec<String> =
                        tests.iter().map(|test| draft.resolve_path(test)).collect();
                    let reports = check_runner
                        .run_selected_tests(&draft.list_changes()?, &tests)
                        .await?;
                    Ok(format_test_reports(&reports, max_bytes))
                }
                Role::Reader => Err("this goal cannot run tests".to_owned()),
            },
            ToolRequest::Submit {} | ToolRequest::Ask { .. } => {
                Err("this tool has no output".to_owned())
            }
        })
    }

    async fn handle_json_reply(
        &mut self,
        kind: &str,
        body: String,
    ) -> Result<TurnOutcome, Failure> {
        self.history.mark_reply_usable();
        if kind == "python" && self.workspace.can_execute {
            return Ok(TurnOutcome::Python(body));
        }
        let outcome = match ToolRequest::from_json_reply(kind, &body) {
            Some(request) => self.run_tool(request).await?.map(|output| {
                self.history.push_message(Message::user(output));
                TurnOutcome::Continue
            }),
            None => self
                .parse_implementation(kind, &body)
                .map(TurnOutcome::Propose),
        };
        Ok(outcome.unwrap_or_else(|reason| self.refuse_reply(reason)))
    }

    fn parse_implementation(&self, kind: &str, body: &str) -> Result<Implementation, String> {
        let parse_body =
            || Json::parse(body).map_err(|error| format!("its `body` is not JSON: {error}"));
        let patch = match (kind, &self.workspace.role) {
            (EDITS_KIND, Role::Patcher { .. }) => self.convert_edits_to_patch(body),
            ("value", Role::Patcher { .. }) => {
                Patch::from_contents(self.draft.snapshot, &parse_body()?)
            }
            ("value", Role::Reader) if !self.workspace.can_execute => {
                return Ok(Implementation::from_value(&parse_body()?));
            }
            _ => return Err("its `kind` is not one of those offered".to_owned()),
        };
        Ok(patch.map_err(format_error)?.to_implementation())
    }

    /// An `edits` reply is a whole patch, unless it only adds the test that was requested.
    fn convert_edits_to_patch(&self, body: &str) -> Result<Patch, RepositoryError> {
        let edits = parse_edits(body)?;
        let paths = edits
            .iter()
            .map(|edit| RepoPath::new(self.draft.resolve_path(&edit.path)));
        let paths: Vec<RepoPath> = paths.collect::<Result<_, _>>()?;
        let start = match &self.untested_draft {
            Some(draft) if are_test_paths(paths.iter())? => draft,
            Some(_) | None => &self.initial_draft,
        };
        start.apply_edits(&edits)?.create_patch()
    }
}

fn format_error(error: RepositoryError) -> String {
    Failure::from(error).to_string()
}
