//! Routes that export and import capsules.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::header;
use axum::response::IntoResponse;
use nexa_engine::ops::{Capsule, CapsuleOrigin, CapsuleSummary};
use schemars::JsonSchema;
use serde::Deserialize;

use super::JsonResult;
use crate::api::Api;
use crate::body::JsonBody;
use crate::error::{ApiError, RequestError};
use crate::state::AppState;

pub fn register_routes(api: &mut Api) {
    api.add_post(
        "/v1/activities/{id}/capsule",
        "Export a capsule file",
        export_capsule,
    )
    .request_body::<CapsuleOrigin>()
    .response_body::<serde_json::Value>();
    api.add_post("/v1/capsules", "Import a capsule", import_capsule)
        .request_body::<CapsuleFile>()
        .response_body::<CapsuleSummary>();
}

async fn export_capsule(
    State(state): State<AppState>,
    Path(id): Path<String>,
    JsonBody(origin): JsonBody<CapsuleOrigin>,
) -> Result<impl IntoResponse, ApiError> {
    if state.engine.get_activity(&id)?.summary.request.is_some() {
        let message = "a patch cannot be exported over HTTP; run `nexa open capsule export`";
        return Err(RequestError::Invalid(message.to_owned()).into());
    }
    let text = state.engine.export_capsule(&id, origin)?.to_text()?;
    Ok(([(header::CONTENT_TYPE, "application/json")], text))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CapsuleFile {
    /// The content of the capsule file. It is sent as text to preserve its numbers and its digest.
    text: String,
}

async fn import_capsule(
    State(state): State<AppState>,
    JsonBody(file): JsonBody<CapsuleFile>,
) -> JsonResult<CapsuleSummary> {
    Ok(Json(
        state
            .engine
            .import_capsule(&Capsule::parse_text(&file.text)?)?,
    ))
}
