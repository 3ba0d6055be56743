//! `std.ui` and `std.ask_human`. Output is plain text, for terminals, pipes and browsers.

use super::allocation::{BoundedString, Reservation, split_into_chunks};
use super::{Call, Outcome, create_tool_error};

pub(super) async fn ask_human(call: &Call<'_>) -> Outcome {
    let (question, default) = (call.get_text("prompt"), call.get_text("default"));
    let prompt = if default.is_empty() {
        format!("{question} ")
    } else {
        format!("{question} [{default}] ")
    };
    match call.host.operator.read_line(&prompt).await {
        None if default.is_empty() => Err(create_tool_error("nobody is there to answer")),
        answer => Ok(answer
            .filter(|answer| !answer.trim().is_empty())
            .unwrap_or(default.into_owned())),
    }
}

pub(super) async fn read_input(call: &Call<'_>) -> Outcome {
    call.host
        .operator
        .read_line(&call.get_text("prompt"))
        .await
        .ok_or_else(|| create_tool_error("there is no more input"))
}

pub(super) fn print_banner(call: &Call) -> Outcome {
    print_text(
        call,
        format!(
            "=== {} ===\n{}",
            call.get_text("title"),
            call.get_text("subtitle")
        ),
    )
}

pub(super) fn print_markdown(call: &Call) -> Outcome {
    print_text(call, call.get_text("text").into_owned())
}

pub(super) fn print_code(call: &Call) -> Outcome {
    print_text(
        call,
        format_frame(&call.get_text("language"), &call.get_text("code"))?,
    )
}

pub(super) fn print_panel(call: &Call) -> Outcome {
    print_text(
        call,
        format_frame(&call.get_text("title"), &call.get_text("text"))?,
    )
}

pub(super) fn print_agent_reply(call: &Call) -> Outcome {
    print_text(
        call,
        format_frame(&call.get_text("agent_name"), &call.get_text("reply"))?,
    )
}

pub(super) fn print_thinking(call: &Call) -> Outcome {
    print_text(call, format!("{}…", call.get_text("message")))
}

/// Implements `success`, `error`, `warning` and `info`.
pub(super) fn print_notice(call: &Call) -> Outcome {
    print_text(
        call,
        format!("{}: {}", call.tool.function, call.get_text("msg")),
    )
}

pub(super) fn print_tool_call(call: &Call) -> Outcome {
    print_text(
        call,
        format!(
            "→ {}({})",
            call.get_text("tool_name"),
            call.get_text("args")
        ),
    )
}

fn format_frame(title: &str, text: &str) -> Outcome {
    let mut frame = BoundedString::default();
    frame.push_str(format!("╭─ {title}").trim_end())?;
    for line in text.lines() {
        frame.push_display(format_args!("\n│ {line}"))?;
    }
    frame.push_str("\n╰─")?;
    Ok(frame.into_string())
}

fn print_text(call: &Call, text: String) -> Outcome {
    let _reservation = Reservation::for_buffers(text.len() * 2)?;
    for chunk in split_into_chunks(&format!("{}\n", text.trim_end())) {
        call.host.operator.print_output(chunk);
    }
    Ok(text)
}
