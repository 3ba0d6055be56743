//! Prints build events to stderr: a spinner for each goal at a terminal, plain lines otherwise.

pub mod hardening;
pub mod lines;

use std::collections::HashMap;
use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use nexa_core::open::program::Implementation;
use nexa_engine::ops::{CandidateSource, Event, GoalResult, GoalStatus, Listener, Purpose};
use parking_lot::Mutex;

use crate::logging;
use crate::output::{self, BOLD, DIM, ERROR, SUCCESS, WARNING, escape_control_chars, indent_lines};

/// Returns a listener that prints progress. Returns `None` if `json` is set and stderr is not a
/// terminal, because a program then parses stderr.
pub fn create_listener(json: bool) -> Option<Listener> {
    let is_terminal = io::stderr().is_terminal();
    if json && !is_terminal {
        return None;
    }
    let progress = Mutex::new(Progress {
        // Redrawing a spinner would overwrite log lines.
        spinners: (is_terminal && !logging::is_enabled()).then(MultiProgress::new),
        goals: HashMap::new(),
        is_patch_build: false,
    });
    Some(Arc::new(move |event| progress.lock().handle_event(event)))
}

/// Returns a listener that prints the activity id even if stderr is not a terminal, so that another
/// process can cancel the activity.
pub fn create_activity_listener() -> Listener {
    create_listener(true).unwrap_or_else(|| {
        Arc::new(|event| {
            if let Event::ActivityStarted { .. } = event {
                output::print_stderr(serde_json::json!(event));
            }
        })
    })
}

struct Progress {
    spinners: Option<MultiProgress>,
    goals: HashMap<String, GoalProgress>,
    /// Whether the candidates are patches. A patch contains complete files, so a failed one is too
    /// long to print.
    is_patch_build: bool,
}

#[derive(Default)]
struct GoalProgress {
    spinner: Option<ProgressBar>,
    /// Whether a check ran or a model was called. An up-to-date goal prints nothing.
    has_work: bool,
    last_candidate: Option<Implementation>,
}

impl Progress {
    fn handle_event(&mut self, event: Event) {
        match event {
            Event::BuildStarted { .. } | Event::ModelAnswered { .. } => {}
            Event::ActivityStarted { activity_id, .. } => {
                output::print_stderr(format_args!("{DIM}activity {activity_id:.12}{DIM:#}"));
            }
            Event::SnapshotTaken {
                files, left_out, ..
            } => {
                self.is_patch_build = true;
                let files = output::format_count(files, "file");
                let excluded_count = left_out.len();
                output::print_stderr(format_args!(
                    "{DIM}snapshot of {files}, with {excluded_count} excluded{DIM:#}"
                ));
            }
            Event::BaselineChecked { goal, check, cases } => {
                let (check, failed) = (
                    escape_control_chars(&check),
                    lines::format_failure_count(&cases),
                );
                let cases = lines::format_failed_cases(&cases, 1);
                self.print_message(&goal, &format!("{check} without a patch: {failed}{cases}"));
            }
            Event::GoalStarted { goal } => self.update_status(&goal, "checking"),
            Event::ModelAsked { goal, purpose, .. } => {
                let status = describe_request(purpose);
                self.get_goal_progress(&goal).has_work = true;
                self.update_status(&goal, status);
                if self.spinners.is_none() {
                    self.print_message(&goal, status);
                }
            }
            Event::CandidateProposed {
                goal,
                attempt,
                source,
                implementation,
            } => {
                self.update_status(&goal, &format!("checking attempt {attempt}"));
                let is_printable = source != CandidateSource::Author && !self.is_patch_build;
                self.get_goal_progress(&goal).last_candidate =
                    is_printable.then_some(implementation);
            }
            Event::Judged {
                goal,
                record,
                cases,
                reused,
            } => {
                self.get_goal_progress(&goal).has_work |= !reused;
                if !record.passed {
                    let cache_note = if reused {
                        " (cached result; --fresh reruns the check)"
                    } else {
                        ""
                    };
                    let failed = format!(
                        "{WARNING}failed{WARNING:#} {}{cache_note}",
                        lines::format_record(&record)
                    );
                    self.print_message(
                        &goal,
                        &format!("{failed}{}", lines::format_failed_cases(&cases, 3)),
                    );
                }
            }
            Event::Notice { goal, message } => {
                self.print_message(&goal, &escape_control_chars(&message))
            }
            Event::GoalFinished { result } => self.finish_goal(&result),
        }
    }

    fn finish_goal(&mut self, result: &GoalResult) {
        let goal = &result.goal_name;
        let progress = self.goals.remove(goal).unwrap_or_default();
        if let (Some(spinners), Some(spinner)) = (&self.spinners, progress.spinner) {
            spinner.finish_and_clear();
            spinners.remove(&spinner);
        }
        let outcome = match result.status {
            GoalStatus::Accepted if !progress.has_work => return,
            GoalStatus::Accepted => {
                format!(
                    "{SUCCESS}accepted{SUCCESS:#}, {}",
                    lines::format_basis(result)
                )
            }
            GoalStatus::Rejected => format!("{ERROR}rejected{ERROR:#}"),
            GoalStatus::Blocked => format!(
                "{ERROR}blocked{ERROR:#} by {}",
                escape_control_chars(&result.reason)
            ),
            GoalStatus::Cancelled if !progress.has_work => return,
            GoalStatus::Cancelled => format!("{WARNING}cancelled{WARNING:#}"),
        };
        let failed = result.evidence.iter().any(|record| !record.passed);
        match progress.last_candidate.filter(|_| failed) {
            Some(code) => {
                let code = indent_lines(&nexa_fs::truncate_end(&code.body, 2000), 4);
                self.print_message(
                    goal,
                    &format!("{outcome}; its last candidate was\n{DIM}{code}{DIM:#}"),
                );
            }
            None => self.print_message(goal, &outcome),
        }
    }

    fn get_goal_progress(&mut self, goal: &str) -> &mut GoalProgress {
        self.goals.entry(goal.to_owned()).or_default()
    }

    fn update_status(&mut self, goal: &str, status: &str) {
        let Some(spinners) = self.spinners.clone() else {
            return;
        };
        let spinner = self.get_goal_progress(goal).spinner.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{spinner} {wide_msg} {elapsed}");
            let spinner = ProgressBar::new_spinner()
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
            let spinner = spinners.add(spinner);
            spinner.enable_steady_tick(Duration::from_millis(100));
            spinner
        });
        spinner.set_message(format!("{goal}: {status}"));
    }

    fn print_message(&self, goal: &str, text: &str) {
        let print = || output::print_stderr(format_args!("{BOLD}{goal}{BOLD:#}: {text}"));
        match &self.spinners {
            Some(spinners) => spinners.suspend(print),
            None => print(),
        }
    }
}

/// Returns a listener that prints only model requests and notices.
pub fn create_request_listener() -> Listener {
    Arc::new(|event| match event {
        Event::ModelAsked { goal, purpose, .. } => {
            output::print_stderr(format_args!(
                "{goal}: {DIM}{}{DIM:#}",
                describe_request(purpose)
            ));
        }
        Event::Notice { goal, message } => {
            output::print_stderr(format_args!(
                "{goal}: {WARNING}{}{WARNING:#}",
                escape_control_chars(&message)
            ));
        }
        _ => {}
    })
}

fn describe_request(purpose: Purpose) -> &'static str {
    match purpose {
        Purpose::Implement => "asking the model for code",
        Purpose::Review => "asking the model for a review",
        Purpose::Compare => "asking a model for code to compare",
        Purpose::Suggest => "asking the model for difficult inputs",
    }
}
