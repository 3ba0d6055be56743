//! Routes that list and answer a model's clarification questions.

use axum::Json;
use axum::extract::{Path, State};
use nexa_engine::ops::{AnswerResponse, Question};
use schemars::JsonSchema;
use serde::Deserialize;

use super::JsonResult;
use crate::api::Api;
use crate::body::JsonBody;
use crate::state::AppState;

pub fn register_routes(api: &mut Api) {
    api.add_get(
        "/v1/questions",
        "List the model's questions",
        list_questions,
    )
    .response_body::<Vec<Question>>();
    api.add_post(
        "/v1/questions/{id}/answer",
        "Answer a question",
        answer_question,
    )
    .request_body::<AnswerRequest>()
    .response_body::<AnswerResponse>();
}

async fn list_questions(State(state): State<AppState>) -> JsonResult<Vec<Question>> {
    Ok(Json(state.engine.list_questions()?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AnswerRequest {
    answer: String,
    expected_revision: Option<String>,
}

async fn answer_question(
    State(state): State<AppState>,
    Path(id): Path<String>,
    JsonBody(body): JsonBody<AnswerRequest>,
) -> JsonResult<AnswerResponse> {
    let expected_revision = body.expected_revision.into();
    Ok(Json(state.engine.answer_question(
        None,
        &id,
        &body.answer,
        &expected_revision,
    )?))
}
