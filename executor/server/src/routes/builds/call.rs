//! The route that calls an accepted goal of a build.

use axum::Json;
use axum::extract::{Path, State};
use nexa_core::open::CheckedProgram;
use nexa_engine::ops::Budget;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::get_accepted_goals;
use crate::api::Api;
use crate::body::JsonBody;
use crate::error::{ApiError, RequestError};
use crate::state::AppState;

pub fn register_routes(api: &mut Api) {
    api.add_post("/v1/builds/{id}/call", "Call a built goal", call_goal)
        .request_body::<CallRequest>()
        .response_body::<CallResult>();
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CallRequest {
    goal: String,
    /// The inputs. Defaults to an empty object.
    input: Option<nexa_core::json::Json>,
    /// The inputs as JSON text, as an alternative to `input`.
    input_json: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct CallResult {
    output_json: String,
    /// The tail of the text that the code printed.
    log: String,
}

async fn call_goal(
    State(state): State<AppState>,
    Path(id): Path<String>,
    JsonBody(request): JsonBody<CallRequest>,
) -> Result<Json<CallResult>, ApiError> {
    let inputs = match (request.input, request.input_json) {
        (Some(_), Some(_)) => {
            Err("`input` and `input_json` are mutually exclusive; send only one".to_owned())
        }
        (Some(inputs), None) => Ok(inputs),
        (None, text) => nexa_core::json::Json::parse(text.as_deref().unwrap_or("{}"))
            .map_err(|error| format!("`input_json` is not JSON: {error}")),
    };
    let inputs = inputs.map_err(RequestError::Invalid)?;
    let build = get_accepted_goals(&state, &id)?;
    if !build.is_complete && build.lock.find_entry(&request.goal).is_none() {
        return Err(RequestError::NotAccepted.into());
    }
    let mut context = build.create_context(&state, Budget::default(), 1)?;
    let program = CheckedProgram::try_from(build.plan)?;
    let call = state.jobs.run_queued(|cancel| async {
        context.options.cancel = cancel;
        Ok(state
            .engine
            .call_goal(&program, &build.lock, &request.goal, inputs, context)
            .await?)
    });
    let call_output = call.await?;
    Ok(Json(CallResult {
        output_json: call_output.output.to_canonical(),
        log: call_output.log,
    }))
}
