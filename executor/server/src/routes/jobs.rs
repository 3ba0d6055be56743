//! The job list, and the status, event and cancel routes that all job types share.

use std::convert::Infallible;
use std::time::Duration;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, header};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::watch::Receiver;

use super::JsonResult;
use crate::api::Api;
use crate::error::{ApiError, RequestError};
use crate::jobs::{JobLog, JobSummary, JobTag};
use crate::state::AppState;

const MAX_WAIT: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
struct WaitQuery {
    #[serde(default)]
    wait: f64,
}

pub fn register_routes(api: &mut Api) {
    api.add_get("/v1/jobs", "List the tagged jobs, oldest first", list_jobs)
        .response_body::<Vec<JobSummary>>();
    api.add_get("/v1/jobs/{id}", "Read a job's tag", get_tag)
        .response_body::<JobTag>();
}

async fn list_jobs(State(state): State<AppState>) -> Json<Vec<JobSummary>> {
    Json(state.job_index.list_jobs())
}

async fn get_tag(State(state): State<AppState>, Path(id): Path<String>) -> JsonResult<JobTag> {
    Ok(Json(state.job_index.get_tag(&id)?))
}

impl Api {
    /// Adds the status, event and cancel routes for the jobs under `collection`. `S` is their
    /// status type and `E` their event type.
    pub fn add_job_routes<S: JsonSchema, E: JsonSchema>(&mut self, collection: &'static str) {
        let status_handler =
            async move |State(state): State<AppState>, Path(id): Path<String>, query| {
                get_status(
                    state.jobs.watch_status(collection, &id)?,
                    get_wait_timeout(query),
                )
                .await
            };
        self.add_get(
            &format!("{collection}/{{id}}"),
            "Read the status",
            status_handler,
        )
        .number_parameter(
            "query",
            "wait",
            "Seconds to wait for the job to finish; at most 60",
        )
        .response_body::<S>();

        let events_handler =
            async move |State(state): State<AppState>, Path(id): Path<String>, headers| {
                stream_events(state.jobs.watch_events(collection, &id)?, &headers)
            };
        let summary = "Stream the events. The last is named `end`, and contains the final status";
        self.add_get(
            &format!("{collection}/{{id}}/events"),
            summary,
            events_handler,
        )
        .number_parameter("header", "Last-Event-ID", "Resume after this event")
        .event_stream::<E>();

        let cancel_handler = async move |State(state): State<AppState>, Path(id): Path<String>| {
            state.jobs.cancel_job(collection, &id);
            get_status(state.jobs.watch_status(collection, &id)?, MAX_WAIT).await
        };
        let summary = "Cancel, and read the final status";
        self.add_post(
            &format!("{collection}/{{id}}/cancel"),
            summary,
            cancel_handler,
        )
        .response_body::<S>();
    }
}

fn get_wait_timeout(Query(query): Query<WaitQuery>) -> Duration {
    Duration::try_from_secs_f64(query.wait.min(MAX_WAIT.as_secs_f64())).unwrap_or_default()
}

async fn get_status(mut log: Receiver<JobLog>, wait: Duration) -> Result<Response, ApiError> {
    if !wait.is_zero() {
        // After a timeout, the response is the status of the running job.
        drop(tokio::time::timeout(wait, log.wait_for(JobLog::has_finished)).await);
    }
    let status = log.borrow().get_status()?.to_owned();
    Ok(([(header::CONTENT_TYPE, "application/json")], status).into_response())
}

fn stream_events(log: Receiver<JobLog>, headers: &HeaderMap) -> Result<Response, ApiError> {
    log.borrow().get_status()?;
    let last_event_id = match headers.get("last-event-id") {
        Some(id) => id.to_str().ok().and_then(|id| id.parse().ok()),
        None => Some(0),
    };
    let last_event_id = last_event_id.ok_or_else(|| {
        RequestError::Unreadable("Last-Event-ID must be a non-negative integer".into())
    })?;
    let events = stream::unfold(
        (log, Some(last_event_id)),
        async |(mut log, last_event_id)| {
            let (event, last_event_id) = wait_for_event(&mut log, last_event_id?).await?;
            Some((Ok::<_, Infallible>(event), (log, last_event_id)))
        },
    );
    let events = Sse::new(events).keep_alive(KeepAlive::default());
    Ok(events.into_response())
}

/// Waits for the event after `last_event_id`, and returns it with its id. The final status has no
/// id.
async fn wait_for_event(
    log: &mut Receiver<JobLog>,
    last_event_id: usize,
) -> Option<(Event, Option<usize>)> {
    let has_update =
        |log: &JobLog| log.has_finished() || log.find_event_after(last_event_id).is_some();
    let log = log.wait_for(has_update).await.ok()?;
    let event = Event::default();
    Some(match log.find_event_after(last_event_id) {
        Some((id, data)) => (event.id(id.to_string()).data(data), Some(id)),
        None => (event.event("end").data(log.get_status().ok()?), None),
    })
}
