//! Routes that list, read and cancel activities.

use axum::Json;
use axum::extract::{Path, State};
use nexa_engine::ops::{Activity, ActivityDetails, ActivitySummary};

use super::JsonResult;
use crate::api::Api;
use crate::state::AppState;

pub fn register_routes(api: &mut Api) {
    api.add_get("/v1/activities", "List the activities", list_activities)
        .response_body::<Vec<ActivitySummary>>();
    api.add_get("/v1/activities/{id}", "Read an activity", get_activity)
        .response_body::<Activity>();
    api.add_post(
        "/v1/activities/{id}/cancel",
        "Cancel an activity",
        cancel_activity,
    )
    .response_body::<Activity>();
}

async fn list_activities(State(state): State<AppState>) -> JsonResult<Vec<ActivitySummary>> {
    Ok(Json(state.engine.list_activities()?))
}

async fn get_activity(
    State(state): State<AppState>,
    Path(id): Path<String>,
) -> JsonResult<Activity> {
    Ok(Json(remove_patch_details(state.engine.get_activity(&id)?)))
}

async fn cancel_activity(
    State(state): State<AppState>,
    Path(id): Path<String>,
) -> JsonResult<Activity> {
    Ok(Json(remove_patch_details(
        state.engine.cancel_activity(&id).await?,
    )))
}

/// Clears the details of a change request. The store may contain patches for repositories that are
/// not configured, so patches are served only by the proposal routes.
fn remove_patch_details(mut activity: Activity) -> Activity {
    if activity.summary.request.is_some() {
        activity.details = ActivityDetails::default();
    }
    activity
}
