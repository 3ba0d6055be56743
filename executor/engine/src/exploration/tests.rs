use nexa_core::digest::Digest;
use nexa_core::json::Json;
use nexa_core::open::{CheckOptions, CheckedProgram, check_source};

use super::classes::classify_input;
use super::constants::Constants;
use super::generator::InputGenerator;
use super::shrinker::{compute_complexity, list_simpler_inputs};

fn check_program(parameters: &str) -> CheckedProgram {
    let source = format!(
        r#"language "3.0" program P {{
            type Tree = {{label: "a" | "b", children: [Tree], parent: Tree?}}
            goal f({parameters}) -> Int {{ intent "x" capabilities [sandbox.exec] property "True" }}
        }}"#
    );
    check_source(&source, &CheckOptions::default())
        .program
        .unwrap()
}

fn generate_inputs(program: &CheckedProgram, seed: u32, count: usize) -> Vec<Json> {
    let parameters = &program.goals[0].parameters;
    let mut generator = InputGenerator::new(
        Digest::from_value(&seed),
        program.types(),
        parameters,
        Constants::default(),
    )
    .with_wide_integers();
    let mut inputs = generator.generate_inputs(count / 2);
    inputs
        .iter()
        .for_each(|input| generator.add_known_input(input));
    inputs.extend(generator.generate_inputs(count / 2));
    inputs
}

#[test]
fn every_type_has_reproducible_inputs_that_shrink_to_valid_inputs() {
    let types = [
        "Int",
        "Float",
        "String",
        "Decimal",
        "Date",
        "DateTime",
        "Bytes",
        "Json",
        "Tree",
        "[Int?]",
        "{Int: [Bool]}",
        "(Int, String)",
    ];
    for ty in types {
        let program = check_program(&format!("x: {ty}"));
        let (parameters, types) = (&program.goals[0].parameters, program.types());
        let inputs = generate_inputs(&program, 1, 100);
        assert_eq!(inputs.len(), 100, "{ty}");
        assert_eq!(inputs, generate_inputs(&program, 1, 100), "{ty}");
        assert_ne!(inputs, generate_inputs(&program, 2, 100), "{ty}");
        for input in inputs.iter().step_by(10) {
            for simpler in list_simpler_inputs(input, parameters, types) {
                assert!(
                    types.check_inputs(&simpler, parameters).is_ok(),
                    "{simpler}"
                );
                assert!(
                    compute_complexity(&simpler) < compute_complexity(input),
                    "{simpler}"
                );
            }
        }
    }
}

#[test]
fn finite_type_has_each_input_once() {
    assert_eq!(
        generate_inputs(&check_program("x: Bool, y: Bool"), 1, 100).len(),
        4
    );
}

#[test]
fn classes_name_the_parameter_and_its_relations() {
    let program = check_program("items: [Int], index: Int");
    let input = Json::parse(r#"{"items": [-2, -2], "index": 2}"#).unwrap();
    let classes = classify_input(&input, &program.goals[0].parameters, program.types());
    let expected = [
        "`index` is even",
        "`index` equals the length of `items`",
        "`items` has length 2",
        "`items` has an even length",
        "`items` has duplicates",
        "`items[]` is negative",
    ];
    assert_eq!(
        classes.iter().map(ToString::to_string).collect::<Vec<_>>(),
        expected
    );
}
