//! Checking, formatting and editing sources.

mod check;
mod docs;
mod empty_source;
mod floor_division;
mod fmt;
mod lsp;
mod runtime_errors;

const SHOP: &str = r#"language "3.0"
program Shop {
    goal rate() -> Float {
        intent "The tax rate, 😀."
        implementation value 0.25
    }

    goal gross(net: Float) -> Float {
        intent "The price with tax."
        capabilities [sandbox.exec]
        depends [rate]
        ensure checks.gross
        implementation python """
            def solve(inputs):
                return inputs["net"] * (1 + inputs["dependencies"]["rate"])
        """
    }
}
"#;

const ENVIRONMENT: &str = r#"{"checks": [
  {"name": "checks.gross", "cases": [{"input": {"net": 4}, "expected": 5}]}
]}"#;

fn create_shop_project() -> nexa_tests::Project {
    let project = nexa_tests::Project::new();
    project
        .write_file("shop.nx", SHOP)
        .write_file("nexa.json", ENVIRONMENT);
    project
}
