//! `std.time`.

use jiff::fmt::strtime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use serde_json::json;

use super::{Call, Outcome, create_tool_error};
use crate::ToolError;

const SECONDS_PER_DAY: f64 = 86_400.0;

pub(super) fn get_current_time(call: &Call) -> Outcome {
    let now = match &*call.get_text("timezone") {
        "" => ZonedDateTime::now(),
        zone => Timestamp::now().in_tz(zone).map_err(create_tool_error)?,
    };
    render_time(call, &now)
}

pub(super) fn format_time(call: &Call) -> Outcome {
    render_time(call, &parse_time(&call.get_text("iso_string"))?)
}

pub(super) fn compute_difference(call: &Call) -> Outcome {
    let seconds = parse_time(&call.get_text("end"))?
        .duration_since(&parse_time(&call.get_text("start"))?)
        .as_secs_f64();
    let unit = call.get_text("unit");
    let seconds_per_unit = match &*unit {
        "seconds" => 1.0,
        "minutes" => 60.0,
        "hours" => 3600.0,
        "days" => SECONDS_PER_DAY,
        _ => {
            return Err(create_tool_error(
                "`unit` must be seconds, minutes, hours or days",
            ));
        }
    };
    Ok(json!({"value": seconds / seconds_per_unit, "unit": unit, "days": (seconds / SECONDS_PER_DAY).floor() as i64, "seconds": seconds}).to_string())
}

pub(super) async fn sleep_seconds(call: &Call<'_>) -> Outcome {
    let duration = call.get_duration("seconds")?;
    tokio::time::sleep(duration).await;
    Ok(format!("Slept for {duration:?}"))
}

pub(super) fn get_timestamp(_: &Call) -> Outcome {
    Ok(json!({"timestamp": Timestamp::now().as_second()}).to_string())
}

fn render_time(call: &Call, time: &ZonedDateTime) -> Outcome {
    strtime::format(&*call.get_text("format"), time).map_err(create_tool_error)
}

/// Parses an ISO 8601 time. One without an offset or time zone is UTC, so the result is
/// host-independent.
fn parse_time(text: &str) -> Result<ZonedDateTime, ToolError> {
    let pieces = Pieces::parse(text.trim())
        .map_err(|_| create_tool_error(format_args!("{text:?} is not an ISO 8601 time")))?;
    let zone = match pieces.to_numeric_offset() {
        Some(offset) => TimeZone::fixed(offset),
        None => pieces
            .to_time_zone()
            .map_err(create_tool_error)?
            .unwrap_or(TimeZone::UTC),
    };
    pieces
        .date()
        .to_datetime(pieces.time().unwrap_or_default())
        .to_zoned_datetime(zone)
        .map_err(create_tool_error)
}
