//! `nexa build --watch`: rebuilds on each save, and prompts before it calls a model.

use std::convert::Infallible;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use nexa_core::error::{ErrorCode, Failure};
use nexa_engine::ops::{Budget, Event, GoalResult, Listener, Mode};
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::{Notify, mpsc};
use tokio_util::sync::CancellationToken;

use super::{build_and_report, check_source, print_report, run_build};
use crate::args::BuildFlags;
use crate::output::{self, DIM, Format, WARNING};
use crate::progress;
use crate::source::Source;

/// The delay after a file event, because an editor saves a file in several steps.
const DEBOUNCE_DELAY: Duration = Duration::from_millis(30);

/// Rebuilds `path` whenever an input changes. Returns only on an error, including cancellation.
pub async fn watch_and_build(
    flags: &BuildFlags,
    path: &Path,
    cancel: CancellationToken,
) -> Result<Infallible, Failure> {
    let mut prompt = StdinPrompt::default();
    loop {
        // Watching starts first, so a save during the build is not missed.
        let inputs = WatchedInputs::start_watching(flags, path)?;
        let mut may_call_model = flags.budget.to_budget() != Budget::default() || flags.locked;
        loop {
            let waiting_goals = build_once(flags, path, may_call_model, cancel.clone())
                .await
                .unwrap_or_else(|failure| {
                    if !cancel.is_cancelled() {
                        // The watch continues after a failed build, so no exit code applies.
                        let _ = output::print_failure(&failure, Format::from_json_flag(flags.json));
                    }
                    Vec::new()
                });
            let confirmation = async {
                if waiting_goals.is_empty() || !prompt.confirm_model_use(&waiting_goals).await {
                    output::print_stderr(format_args!(
                        "{DIM}Watching for changes; Ctrl-C stops{DIM:#}\n"
                    ));
                    std::future::pending::<()>().await;
                }
            };
            tokio::select! {
                biased;
                () = cancel.cancelled() => return Err(Failure::cancelled()),
                () = inputs.wait_for_change() => break,
                () = confirmation => may_call_model = true,
            }
        }
    }
}

/// Builds `path`. Unless `may_call_model` is set, makes no model call and returns the names of the
/// goals that need one.
async fn build_once(
    flags: &BuildFlags,
    path: &Path,
    may_call_model: bool,
    cancel: CancellationToken,
) -> Result<Vec<String>, Failure> {
    let source = Source::read_file(Some(path))?;
    let Some(program) = check_source(flags, &source)? else {
        return Ok(Vec::new());
    };
    if may_call_model {
        return build_and_report(flags, &source, &program, cancel)
            .await
            .map(|_| Vec::new());
    }
    let started = Instant::now();
    let mut offline_flags = flags.clone();
    offline_flags.budget.max_model_calls = Some(0);
    let listener = progress::create_listener(flags.json).map(hide_waiting_goals);
    let context = offline_flags.create_context(&source, Mode::Resolve, listener, cancel)?;
    let response = run_build(&offline_flags, &source, &program, context).await?;
    let waiting_goals = response
        .artifact
        .results
        .iter()
        .filter(|result| needs_model(result));
    let waiting_goals: Vec<String> = waiting_goals
        .map(|result| result.goal_name.clone())
        .collect();
    if waiting_goals.is_empty() {
        let _ = print_report(flags, &source, response, started)?;
    }
    Ok(waiting_goals)
}

fn needs_model(result: &GoalResult) -> bool {
    result.get_stop_code() == Some(ErrorCode::ModelCallBudget)
}

/// Wraps `listener` so that a goal that awaits confirmation is not reported as blocked.
fn hide_waiting_goals(listener: Listener) -> Listener {
    Arc::new(move |event| match &event {
        Event::GoalFinished { result }
            if needs_model(result)
                || result.get_stop_code() == Some(ErrorCode::DependencyBlocked) => {}
        _ => listener(event),
    })
}

/// The input files of a build, with their contents when the build started.
struct WatchedInputs {
    contents: Vec<(PathBuf, Option<Vec<u8>>)>,
    file_event: Arc<Notify>,
    _watcher: RecommendedWatcher,
}

impl WatchedInputs {
    fn start_watching(flags: &BuildFlags, source: &Path) -> Result<Self, Failure> {
        let to_failure = |error: notify::Error| {
            let message = format!("cannot watch the inputs of {}: {error}", source.display());
            Failure::new(ErrorCode::WatchFailed, message)
        };
        let file_event = Arc::new(Notify::new());
        let notifier = Arc::clone(&file_event);
        let on_event = move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                notifier.notify_one();
            }
        };
        let mut watcher = notify::recommended_watcher(on_event).map_err(to_failure)?;
        let paths = flags.project.environment.list_input_paths(source);
        for path in &paths {
            // Editors save by replacing the file, so the watch is on its directory.
            let resolved_path = path
                .canonicalize()
                .unwrap_or_else(|_| Path::new(".").join(path));
            tracing::debug!(path = %resolved_path.display(), "watching an input file");
            // The directory of a case file may not exist yet.
            let mut directories = resolved_path.ancestors().skip(1);
            let directory = directories
                .find(|directory| directory.is_dir())
                .unwrap_or(Path::new("."));
            watcher
                .watch(directory, RecursiveMode::NonRecursive)
                .map_err(to_failure)?;
        }
        let contents = paths
            .into_iter()
            .map(|path| (path.clone(), std::fs::read(path).ok()));
        Ok(Self {
            contents: contents.collect(),
            file_event,
            _watcher: watcher,
        })
    }

    async fn wait_for_change(&self) {
        loop {
            self.file_event.notified().await;
            tokio::time::sleep(DEBOUNCE_DELAY).await;
            if self
                .contents
                .iter()
                .any(|(path, content)| std::fs::read(path).ok() != *content)
            {
                return;
            }
        }
    }
}

/// A confirmation prompt. It does not read stdin until the first prompt.
#[derive(Default)]
struct StdinPrompt(Option<mpsc::Receiver<String>>);

impl StdinPrompt {
    async fn confirm_model_use(&mut self, goals: &[String]) -> bool {
        let lines = self.0.get_or_insert_with(|| {
            let (sender, lines) = mpsc::channel(64);
            std::thread::spawn(move || {
                io::stdin()
                    .lines()
                    .map_while(Result::ok)
                    .try_for_each(|line| sender.blocking_send(line))
            });
            lines
        });
        // Input typed before the prompt appeared must not answer it.
        while io::stdin().is_terminal() && lines.try_recv().is_ok() {}
        let goals = nexa_fs::truncate_end(&goals.join(", "), 200).into_owned();
        output::print_stderr(format_args!(
            "{WARNING}The model is needed{WARNING:#} for: {goals}. Ask it? [y/N]"
        ));
        lines
            .recv()
            .await
            .is_some_and(|line| matches!(line.trim().to_lowercase().as_str(), "y" | "yes"))
    }
}
