//! The package's `test_goals.py`: a class for each goal, and a test for each of its checks.

use nexa_core::error::Failure;
use nexa_core::open::program::Expected;
use nexa_core::open::python::{Convention, ENTRY_POINT};

use super::Export;
use super::names::NameAllocator;
use crate::environment::LoadedEnvironment;
use crate::target::python::literals::format_string;
use crate::verify::cases::{Case, collect_case_groups};

impl Export<'_> {
    pub(super) fn render_test_module(
        &self,
        environment: &LoadedEnvironment,
    ) -> Result<String, Failure> {
        let mut text = include_str!("cases.py").to_owned();
        for exported in &self.goals {
            let groups = collect_case_groups(&exported.task, environment)?;
            if groups.is_empty() {
                continue;
            }
            let (function, is_native) = match exported.convention {
                Some(Convention::Solve) => (ENTRY_POINT, "False"),
                Some(Convention::Native) => (exported.goal().name.as_str(), "True"),
                None => (exported.public_name.as_str(), "True"),
            };
            // The signature of a `solve` wrapper has the dependency values, which can be large.
            let signature = match exported.convention {
                Some(Convention::Solve) => format!(
                    "importlib.import_module(\"{}\", PACKAGE)._SIGNATURE",
                    exported.get_call_module()
                ),
                Some(Convention::Native) | None => {
                    format!(
                        "values.Signature({})",
                        self.render_signature_fields(exported)
                    )
                }
            };
            text += &format!(
                "\n\nclass Test_{}(Cases):\n    module = \"{}\"\n    function = \"{function}\"\n    \
                 is_native = {is_native}\n    signature = {signature}\n",
                exported.goal().name,
                exported.get_code_module(),
            );
            let mut names = NameAllocator::default();
            for group in &groups {
                let name = names.allocate_name(&format!("test_{}", group.name.replace('.', "_")));
                text += &format!("\n    def {name}(self) -> None:\n");
                text.extend(group.cases.iter().map(render_assertion));
            }
        }
        Ok(text + "\n\nif __name__ == \"__main__\":\n    unittest.main()\n")
    }
}

fn render_assertion(case: &Case) -> String {
    let inputs = format_string(&case.inputs.to_canonical());
    let options = if case.adds_dependencies {
        ", adds_dependencies=True"
    } else {
        ""
    };
    match &case.expected {
        Expected::Returns(value) => {
            let tolerance = case
                .tolerance
                .map(|tolerance| format!(", {tolerance:?}"))
                .unwrap_or_default();
            format!(
                "        self.assert_returns({inputs}, {}{tolerance}{options})\n",
                format_string(&value.to_canonical())
            )
        }
        Expected::Raises(class) => format!(
            "        self.assert_raises({inputs}, {}{options})\n",
            format_string(class)
        ),
    }
}
