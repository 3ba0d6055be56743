//! Commands whose store is read-only, or locked by another process.

mod lock_waits;
mod read_only;

use nexa_tests::Project;

const SOURCE: &str = r#"language "3.0"
program Answers {
  goal answer() -> Int {
    intent "Return 42."
    capabilities [sandbox.exec]
    implementation python "def solve(inputs): return 6 * 7"
  }
}
"#;

fn create_project() -> Project {
    let project = Project::new();
    project.write_file("p.nx", SOURCE);
    project
}
