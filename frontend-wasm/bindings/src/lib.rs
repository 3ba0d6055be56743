//! The JavaScript bindings of the Nexa frontend.
//!
//! Arguments arrive as any JavaScript value, and are checked here. What is thrown is a plain
//! [`Failure`], which the npm package turns into an error.

mod document;
mod files;
mod options;
mod result;
mod text;
mod value;

use nexa_core::agent::{self, PATHLESS};
use nexa_core::error::Failure;
use nexa_core::open::lock::{Lock, MAX_LOCK_BYTES};
use nexa_core::open::{CheckedProgram, typescript};
use nexa_core::{compile, format, open};
use wasm_bindgen::prelude::*;

use options::Options;
use result::{JsResult, ThrownError, to_js};
use text::Text;

#[wasm_bindgen]
pub fn check(source: &JsValue, options: JsValue) -> JsResult {
    let (source, options) = (Text::new(source, "source")?, Options::new(options)?);
    let mut report = compile::check_source(source.as_lossy_str(), &options.to_compile_options());
    if let Some(surrogate_error) = source.find_surrogate_error(options.path()) {
        report.program = None;
        report.obligations.clear();
        report.diagnostics.insert(0, surrogate_error);
    }
    to_js(&report)
}

#[wasm_bindgen]
pub fn compile(source: &JsValue, options: JsValue) -> JsResult {
    let (source, options) = (Text::new(source, "source")?, Options::new(options)?);
    let mut compilation =
        compile::compile_program(source.as_lossy_str(), &options.to_compile_options());
    if let Some(surrogate_error) = source.find_surrogate_error(options.path()) {
        compilation.plan = None;
        compilation.diagnostics.insert(0, surrogate_error);
    }
    to_js(&compilation)
}

#[wasm_bindgen(js_name = compileSource)]
pub fn compile_source(source: &JsValue, options: JsValue) -> JsResult {
    let (source, options) = (Text::new(source, "source")?, Options::new(options)?);
    let path = options.path.as_deref();
    let sources = options.sources.as_ref();
    to_js(&agent::compile_source(
        source.as_valid_str()?,
        path,
        sources,
        options.harness,
    )?)
}

#[wasm_bindgen(js_name = compileFile)]
pub fn compile_file(path: &JsValue, options: JsValue) -> JsResult {
    let (path, options) = (Text::new(path, "path")?, Options::new(options)?);
    to_js(&agent::compile_file(
        path.as_valid_str()?,
        options.sources.as_ref(),
        options.harness,
    )?)
}

/// Returns the outline of each flow of an agent program, even if it has syntax errors.
#[wasm_bindgen]
pub fn outline(source: &JsValue, options: JsValue) -> JsResult {
    let (source, options) = (Text::new(source, "source")?, Options::new(options)?);
    let (path, sources) = (options.path.as_deref(), options.sources.as_ref());
    let checked = agent::check_source(
        source.as_lossy_str(),
        path,
        sources,
        agent::HarnessMode::Off,
    );
    to_js(&checked.program.create_outlines())
}

#[wasm_bindgen(js_name = readLock)]
pub fn read_lock(source: &JsValue, lock: &JsValue, options: JsValue) -> JsResult {
    let (source, options) = (Text::new(source, "source")?, Options::new(options)?);
    let program = require_program(&source, &options)?;
    to_js(&parse_lock(lock)?.create_summary(&program))
}

/// Returns the modules of a TypeScript program. `lock` is `undefined` if the lockfile is missing.
#[wasm_bindgen(js_name = bundleProgram)]
pub fn bundle_program(
    source: &JsValue,
    lock: &JsValue,
    environment_path: Option<String>,
    options: JsValue,
) -> JsResult {
    let (source, options) = (Text::new(source, "source")?, Options::new(options)?);
    let program = require_program(&source, &options)?;
    let lock = (!lock.is_undefined())
        .then(|| parse_lock(lock))
        .transpose()?;
    let inputs = typescript::BundleInputs {
        source_path: options.path(),
        lock: lock.as_ref(),
        environment_path: environment_path.as_deref(),
        sources: options.sources.as_ref(),
    };
    to_js(&typescript::bundle_program(&program, &inputs)?)
}

/// Parses JSON text. An integer outside the safe range becomes a `bigint`.
#[wasm_bindgen(js_name = parseValue)]
pub fn parse_value(json: &JsValue) -> JsResult {
    Ok(value::parse_json(
        Text::new(json, "value")?.as_valid_str()?,
    )?)
}

#[wasm_bindgen]
pub fn format(source: &JsValue) -> Result<String, ThrownError> {
    let source = Text::new(source, "source")?;
    format::format_source(source.as_valid_str()?).map_err(|errors| {
        ThrownError::from_diagnostics(source.report_diagnostics(PATHLESS, &errors))
    })
}

fn require_program(source: &Text, options: &Options) -> Result<CheckedProgram, ThrownError> {
    let source = source.as_valid_str()?;
    let mut checked = open::check_source(source, &options.to_compile_options().get_check_options());
    checked.program.take().ok_or_else(|| {
        ThrownError::from_diagnostics(checked.create_report(source, options.path()).diagnostics)
    })
}

fn parse_lock(lock: &JsValue) -> Result<Lock, Failure> {
    Ok(Lock::parse(
        Text::with_limit(MAX_LOCK_BYTES, lock, "lock")?.as_valid_str()?,
    )?)
}
