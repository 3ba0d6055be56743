//! The plan of an agent program: its sources, with every include resolved. An executor checks it
//! again, so a plan can express only what a source can.

use std::collections::{BTreeMap, HashMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::LANGUAGE_VERSION;
use super::check::{HarnessMode, ValidProgram, check_source};
use super::program::{File, PATHLESS};
use super::sources::Sources;
use crate::error::{ErrorCode, Failure};

const SCHEMA_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "AgentPlan")]
pub struct Plan {
    pub schema_version: u32,
    pub language_version: String,
    /// The root first.
    pub files: Vec<PlanFile>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlanFile {
    pub path: String,
    pub text: String,
    /// Each include as written, and the index of the file that it means.
    pub includes: BTreeMap<String, usize>,
}

impl ValidProgram {
    pub fn to_plan(&self) -> Plan {
        let file = |file: &File| PlanFile {
            path: file.path.to_string(),
            text: file.text.clone(),
            includes: file.includes.iter().cloned().collect(),
        };
        Plan {
            schema_version: SCHEMA_VERSION,
            language_version: LANGUAGE_VERSION.to_owned(),
            files: self.files().iter().map(file).collect(),
        }
    }
}

impl Plan {
    /// Checks the plan as its source was checked. It reads nothing outside the plan.
    pub fn validate_plan(&self) -> Result<ValidProgram, Failure> {
        let invalid = |message: &str| Failure::new(ErrorCode::InvalidPlan, message);
        if self.schema_version != SCHEMA_VERSION || self.language_version != LANGUAGE_VERSION {
            let message = format!(
                "this is a version {} plan for language {:?}, not a version {SCHEMA_VERSION} plan \
                 for language {LANGUAGE_VERSION}",
                self.schema_version, self.language_version
            );
            return Err(invalid(&message).with_hint("compile the source again"));
        }
        let root = self.files.first();
        let root = root.ok_or_else(|| invalid("the plan holds no file"))?;
        let by_path = self.files.iter().map(|file| (file.path.as_str(), file));
        let sources = PlanSources {
            files: &self.files,
            by_path: by_path.collect(),
        };
        if sources.by_path.len() < self.files.len() {
            return Err(invalid("two files of the plan have one path"));
        }
        let checked = check_source(&root.text, Some(&root.path), &sources, HarnessMode::Off);
        Ok(checked.into_valid()?)
    }
}

struct PlanSources<'a> {
    files: &'a [PlanFile],
    by_path: HashMap<&'a str, &'a PlanFile>,
}

impl Sources for PlanSources<'_> {
    fn locate_file(&self, importer: Option<&str>, name: &str) -> Option<String> {
        let importer = self.by_path.get(importer.unwrap_or(PATHLESS))?;
        Some(self.files.get(*importer.includes.get(name)?)?.path.clone())
    }

    fn read_file(&self, path: &str) -> Result<String, String> {
        let text = self.by_path.get(path).map(|file| file.text.clone());
        text.ok_or_else(|| "the plan does not hold it".to_owned())
    }
}
