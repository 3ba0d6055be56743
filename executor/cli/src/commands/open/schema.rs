//! `nexa open schema`: the JSON Schemas of public files and records.

use nexa_core::error::{ErrorCode, Failure};
use nexa_core::open::environment::Environment;
use nexa_core::open::lock::Lock;
use nexa_core::open::program::Program;
use nexa_core::open::{CheckReport, Plan};
use nexa_engine::ops::{
    Activity, Artifact, Capsule, EvidenceRecord, Grant, Journal, Patch, Proposal,
};
use nexa_rpc::author::Protocol;
use schemars::{JsonSchema, Schema, schema_for};

type SchemaGenerator = fn() -> Schema;

const SCHEMAS: [(&str, SchemaGenerator); 14] = [
    ("program", generate_schema::<Program>),
    ("plan", generate_schema::<Plan>),
    ("check-report", generate_schema::<CheckReport>),
    ("environment", generate_schema::<Environment>),
    ("artifact", generate_schema::<Artifact>),
    ("lock", generate_schema::<Lock>),
    ("evidence", generate_schema::<EvidenceRecord>),
    ("activity", generate_schema::<Activity>),
    ("patch", generate_schema::<Patch>),
    ("proposal", generate_schema::<Proposal>),
    ("approval", generate_schema::<Grant>),
    ("application", generate_schema::<Journal>),
    ("capsule", generate_schema::<Capsule>),
    ("author-protocol", generate_schema::<Protocol>),
];

/// Returns the schema called `name`, in JSON Schema 2020-12.
pub fn get_schema(name: &str) -> Result<Schema, Failure> {
    let entry = SCHEMAS.iter().find(|(known, _)| *known == name);
    entry.map(|(_, generate)| generate()).ok_or_else(|| {
        let names = SCHEMAS.map(|(name, _)| name).join(", ");
        Failure::new(
            ErrorCode::SchemaUnknown,
            format!("there is no schema `{name}`"),
        )
        .with_hint(format!("the schemas are {names}"))
    })
}

fn generate_schema<T: JsonSchema>() -> Schema {
    schema_for!(T)
}
