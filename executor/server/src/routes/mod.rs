//! The HTTP API. Each module translates between HTTP and one group of engine operations.

mod activities;
mod agents;
mod builds;
mod capsules;
mod environments;
mod hardening;
mod jobs;
mod program_input;
mod programs;
mod project;
mod proposals;
mod questions;
mod run_job;
mod runs;
mod sign_in;

use std::sync::Arc;

use axum::Json;
use nexa_engine::ops::OperationContext;

use crate::api::Api;
use crate::error::ApiError;
use crate::jobs::Job;

type JsonResult<T> = Result<Json<T>, ApiError>;

pub fn create_api() -> Api {
    let mut api = Api::default();
    sign_in::register_routes(&mut api);
    environments::register_routes(&mut api);
    jobs::register_routes(&mut api);
    builds::register_routes(&mut api);
    hardening::register_routes(&mut api);
    project::register_routes(&mut api);
    runs::register_routes(&mut api);
    programs::register_routes(&mut api);
    activities::register_routes(&mut api);
    capsules::register_routes(&mut api);
    questions::register_routes(&mut api);
    proposals::register_routes(&mut api);
    agents::register_routes(&mut api);
    let get_document = async || Json(crate::generate_openapi());
    api.add_get("/v1/openapi.json", "Read this document", get_document)
        .response_body::<serde_json::Value>();
    api
}

/// Returns `context` with the cancellation token of `job`, and with events going to its log.
fn attach_job(mut context: OperationContext, job: Job) -> OperationContext {
    context.options.cancel = job.cancellation().clone();
    context.options.listener = Some(Arc::new(move |event| job.emit_event(&event)));
    context
}
