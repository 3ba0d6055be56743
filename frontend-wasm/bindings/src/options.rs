//! The options that accompany a source.

use std::collections::HashSet;

use nexa_core::agent::{HarnessMode, PATHLESS, Sources};
use nexa_core::compile;
use nexa_core::error::Failure;
use nexa_core::open::environment::{Check, Environment};
use serde::Deserialize;
use serde_wasm_bindgen::preserve;
use wasm_bindgen::prelude::*;

use crate::files::create_sources;
use crate::result::invalid_argument;
use crate::text::Text;

pub struct Options {
    pub path: Option<String>,
    pub environment: Option<Environment>,
    pub sources: Box<dyn Sources>,
    pub harness: HarnessMode,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
struct RawOptions {
    path: Option<String>,
    #[serde(with = "preserve")]
    environment: JsValue,
    known_checks: Option<Vec<String>>,
    #[serde(with = "preserve")]
    files: JsValue,
    harness: Option<HarnessMode>,
}

impl Options {
    pub fn new(options: JsValue) -> Result<Self, Failure> {
        let raw_options: RawOptions = serde_wasm_bindgen::from_value(options)
            .map_err(|error| invalid_argument(format!("the options are wrong: {error}")))?;
        Ok(Self {
            environment: parse_environment(&raw_options.environment, raw_options.known_checks)?,
            sources: create_sources(raw_options.files)?,
            path: raw_options.path,
            harness: raw_options.harness.unwrap_or_default(),
        })
    }

    pub fn path(&self) -> &str {
        self.path.as_deref().unwrap_or(PATHLESS)
    }

    pub fn to_compile_options(&self) -> compile::Options<'_> {
        compile::Options {
            path: self.path(),
            environment: self.environment.as_ref(),
            sources: self.sources.as_ref(),
        }
    }
}

fn parse_environment(
    text: &JsValue,
    known_checks: Option<Vec<String>>,
) -> Result<Option<Environment>, Failure> {
    if text.is_null_or_undefined() {
        return Ok(None);
    }
    let mut environment = Environment::parse(Text::new(text, "environment")?.as_valid_str()?)?;
    let mut names: HashSet<_> = environment
        .checks
        .iter()
        .map(|check| check.name.clone())
        .collect();
    for name in known_checks.into_iter().flatten() {
        if names.insert(name.clone()) {
            environment.checks.push(Check {
                name,
                ..Check::default()
            });
        }
    }
    Ok(Some(environment))
}
