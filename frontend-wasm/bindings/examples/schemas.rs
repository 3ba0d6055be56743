//! Prints the JSON Schemas of what the bindings return. `scripts/generate` makes TypeScript of them.

use nexa_core::agent::{Compiled, FlowOutline, HarnessMode};
use nexa_core::compile::Compilation;
use nexa_core::editor::{Completions, DocumentSymbol, FileRange, Highlight, Hover};
use nexa_core::open::CheckReport;
use nexa_core::open::environment::Environment;
use nexa_core::open::lock::LockSummary;
use schemars::generate::SchemaSettings;
use serde_json::Value;

fn main() {
    // The sidecar's document keeps its schemas at this path, and the two sets are merged.
    let mut schemas = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into())
        .into_generator();
    schemas.subschema_for::<(CheckReport, Compilation, Environment, LockSummary)>();
    schemas.subschema_for::<(Compiled, FlowOutline, HarnessMode)>();
    schemas.subschema_for::<(Completions, Highlight, Hover, FileRange, DocumentSymbol)>();
    println!("{}", Value::from(schemas.take_definitions(true)));
}
