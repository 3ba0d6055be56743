//! The route through which the operator's browser obtains its tokens.

use axum::Json;
use axum::extract::State;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::api::Api;
use crate::body::JsonBody;
use crate::credentials::{Role, Tokens};
use crate::error::{ApiError, RequestError};
use crate::state::AppState;

pub fn register_routes(api: &mut Api) {
    api.add_post(
        "/v1/sign-in",
        "Exchange a one-time code for tokens",
        sign_in,
    )
    .require_role(Role::Anonymous)
    .request_body::<SignIn>()
    .response_body::<Tokens>();
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SignIn {
    /// The code in the URL fragment of a sign-in link.
    code: String,
}

async fn sign_in(
    State(state): State<AppState>,
    JsonBody(request): JsonBody<SignIn>,
) -> Result<Json<Tokens>, ApiError> {
    let tokens = state.access_policy.credentials.redeem_code(&request.code);
    Ok(Json(tokens.ok_or(RequestError::CodeInvalid)?))
}
