//! The route that reads the evidence of a finished build.

use axum::Json;
use axum::extract::{Path, State};
use nexa_core::error::Failure;
use nexa_engine::ops::{CaseReport, EvidenceRecord, GoalResult};
use schemars::JsonSchema;
use serde::Serialize;

use super::{BUILDS_PATH, Build};
use crate::api::Api;
use crate::error::ApiError;
use crate::state::AppState;

pub fn register_routes(api: &mut Api) {
    api.add_get(
        "/v1/builds/{id}/evidence",
        "Read the evidence",
        get_evidence,
    )
    .response_body::<BuildEvidence>();
}

#[derive(Serialize, JsonSchema)]
struct BuildEvidence {
    goals: Vec<GoalEvidence>,
}

#[derive(Serialize, JsonSchema)]
struct GoalEvidence {
    goal: String,
    /// The evidence for the accepted candidate, or else for the last candidate tested.
    evidence: Vec<RecordWithCases>,
}

#[derive(Serialize, JsonSchema)]
struct RecordWithCases {
    record: EvidenceRecord,
    cases: Vec<CaseReport>,
}

async fn get_evidence(
    State(state): State<AppState>,
    Path(id): Path<String>,
) -> Result<Json<BuildEvidence>, ApiError> {
    let build: Build = state
        .jobs
        .watch_status(BUILDS_PATH, &id)?
        .borrow()
        .parse_final_status()?;
    let load_cases = |record: EvidenceRecord| {
        let cases = if record.artifact_digests.is_empty() {
            Vec::new()
        } else {
            state
                .engine
                .get_evidence(&record.compute_digest().to_string())?
                .cases
        };
        Ok(RecordWithCases { record, cases })
    };
    let load_goal_evidence = |result: GoalResult| {
        let records = result.evidence.into_iter().map(load_cases);
        Ok(GoalEvidence {
            goal: result.goal_name,
            evidence: records.collect::<Result<_, Failure>>()?,
        })
    };
    let goals = build.results.into_iter().map(load_goal_evidence);
    Ok(Json(BuildEvidence {
        goals: goals.collect::<Result<_, Failure>>()?,
    }))
}
