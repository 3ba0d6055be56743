//! The route that reads a program's active revision.

use axum::Json;
use axum::extract::{Path, State};
use nexa_engine::ops::Head;

use super::JsonResult;
use crate::api::Api;
use crate::state::AppState;

pub fn register_routes(api: &mut Api) {
    api.add_get(
        "/v1/programs/{id}",
        "Read a program's active revision",
        get_active_revision,
    )
    .response_body::<Head>();
}

async fn get_active_revision(
    State(state): State<AppState>,
    Path(id): Path<String>,
) -> JsonResult<Head> {
    Ok(Json(state.engine.get_active_revision(&id)?))
}
