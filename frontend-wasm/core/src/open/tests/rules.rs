use super::*;

#[test]
fn invalid_clauses_are_reported() {
    check_members(
        r#"
  sandbox a
  sandbox b
//^^^^^^^ duplicate_field: `sandbox` is given twice
goal a(n: Int, n: Int) -> Int {
//   ^ invalid_contract: goal `a` has no intent
//             ^ duplicate_parameter: there is already a parameter `n`
    capabilities [sandbox.exec, network]
//                              ^^^^^^^ unknown_capability: `network` is not a capability
    capabilities []
//  ^^^^^^^^^^^^ duplicate_field: `capabilities` is given twice
    context repo.files
//          ^^^^^^^^^^ unknown_context: `repo.files` is not the snapshot of one of the program's repositories
    ensure typecheck
//         ^^^^^^^^^ reserved_requirement: every result is type-checked, so `typecheck` cannot name a check
    ensure checks.sum
    ensure checks . sum
//         ^^^^^^^^^^^^ duplicate_requirement: `checks.sum` is already required
    review model("checks.sum")
    review model("checks.sum")
//               ^^^^^^^^^^^^ duplicate_requirement: this review is already required
    review model("")
//               ^^ invalid_contract: the review has nothing to look for
}
goal a() -> Int { intent "x" stage later }
//   ^ duplicate_goal: there is already a goal `a`
//                                 ^^^^^ invalid_contract: `later` is not a stage"#,
    );
}

#[test]
fn goal_without_sufficient_checks_is_reported() {
    check_members(
        r#"
goal a() -> Int { intent "x" }
//   ^ warning unverified_goal: any value of the right type would satisfy goal `a`
goal b(dependencies: Json) -> Int { intent "x" review model("y") }
goal c(n: Int) -> Int { intent "x" capabilities [sandbox.exec] review model("y") }
//   ^ invalid_contract: function `c` has no example or check to test it
goal d(n: Int) -> Int { intent "x" example {"n": 1, "m": 2} -> 1 }
//   ^ warning capability_denied: function `d` may not run code, so it can only be a constant
//                                                  ^^^ warning unused_input: `m` is not a parameter of `d`"#,
    );
}

#[test]
fn invalid_dependencies_are_reported() {
    check_members(
        r#"
goal a() -> Int { intent "x" ensure c depends [b, b, late, lost] }
//                                                   ^^^^ stage_mismatch: build goal `a` depends on runtime goal `late`
//                                                         ^^^^ unknown_dependency: there is no goal `lost`
goal b() -> Int { intent "x" ensure c depends [a, b] }
//                                             ^ goal_cycle: goals depend on each other: b -> a -> b
//                                                ^ goal_cycle: goals depend on each other: b -> b
goal late() -> Int { intent "x" ensure c stage runtime depends [lambda] }
//                                                              ^^^^^^ invalid_contract: Python code cannot call a function named `lambda`
goal lambda(dependencies: Int) -> Int { intent "x" ensure c capabilities [sandbox.exec] depends [b] }
//          ^^^^^^^^^^^^ invalid_contract: `dependencies` holds the values of the goals in `depends`, so it must be an object"#,
    );
}

#[test]
fn long_chain_is_ordered_without_recursion() {
    let goal = |n: usize| {
        format!(
            "goal g{n}() -> Int {{ intent \"x\" ensure c depends [g{}] }}\n",
            n + 1
        )
    };
    let chain: String = (0..20_000).map(goal).collect();
    let program = assert_valid(&create_program(
        &(chain + "goal g20000() -> Int { intent \"x\" ensure c }"),
    ));
    assert!(
        program
            .iter_in_dependency_order()
            .eq(program.goals.iter().rev())
    );
}

#[test]
fn invalid_records_are_reported() {
    check_members(
        r#"
type Item = {price: Float, price: Int, maker: Maker}
//                         ^^^^^ duplicate_field: the record already has a field `price`
type Maker = {best: Item, others: [Item], parent: Maker?}
//                  ^^^^ type_cycle: a record cannot contain itself: Maker -> Item -> Maker
type Int = {}
//   ^^^ duplicate_type: there is already a type `Int`
type Tree = {children: [Tre]}
//                      ^^^ unknown_type: there is no type `Tre`"#,
    );
}

#[test]
fn mismatch_span_is_inside_its_literal() {
    check_members(
        r#"
type Item = {price: Float, note: String?}
type Cart = {items: [Item]}
goal g(n: Int) -> Cart {
    intent "x"
    example {"n": 1.0} -> {"items": [{"price": 1, "note": null}, {"price": "2", "note": null}]}
//                ^^^ type_mismatch: `inputs.n` should be `Int`, but is `1.0`
//                                                                         ^^^ type_mismatch: `result.items[1].price` should be `Float`, but is `"2"`
    example {} -> {"items": [{"price": 1}]}
//          ^^ type_mismatch: `inputs.n` is missing: it should be `Int`
//                           ^^^^^^^^^^^^ type_mismatch: `result.items[0].note` is missing: it should be `String?`, so `null` when there is none
    implementation value {"itmes": []}
//                        ^^^^^^^ type_mismatch: `result.itmes` is not a declared field, but `items` is
}"#,
    );
}

#[test]
fn python_error_span_is_inside_its_string() {
    check_members(
        r#"
goal a() -> Int { intent "x" implementation python "\u00e9 = 1\ndef solve(): pass" }
//                                                                       ^^ invalid_implementation: `solve` must take exactly one argument
goal b() -> Int { intent "x" implementation python "def f(x): pass" }
//                                                 ^^^^^^^^^^^^^^^^ invalid_implementation: the Python code defines neither `b()` nor `solve(inputs)` at its top level
goal c() -> Int { intent "x" implementation python "def solve(x): pass" }
//   ^ capability_denied: goal `c` has code, but may not run it
goal d() -> Int {
    intent "x"
    implementation python """
        import math

        async def solve(inputs): pass
//                ^^^^^ invalid_implementation: `solve` must not be `async`
    """
}"#,
    );
}

#[test]
fn invalid_handlers_are_reported() {
    check_members(
        r#"
goal plain() -> Int { intent "x" ensure c }
on change as request {
    let patch = resolve plain(other)
//                      ^^^^^ stage_mismatch: a handler resolves a runtime goal, but `plain` is a build goal
//                      ^^^^^ type_mismatch: a handler's goal takes one `ChangeRequest` and returns `Patch`, but this is `plain() -> Int`
//                            ^^^^^ binding_conflict: the handler must pass `request` here, not `other`
    propose code.apply(patch) requires human.approval
//          ^^^^ unknown_repository: `code` is not a `Repository` parameter of the program
}
on change as r {
// ^^^^^^ duplicate_handler: event `change` already has a handler
    let r = resolve lost(r)
//      ^ binding_conflict: `r` already names the request
//                  ^^^^ unknown_goal: there is no goal `lost`
    propose repo.apply(r) requires human.approval
}"#,
    );
}

#[test]
fn environment_adds_only_warnings() {
    let environment = r#"{"capabilities": [], "checks": [
        {"name": "checks.sum", "cases": [{"expected": 1}, {"expected": "1"}]},
        {"name": "tests", "cases": [{"argv": ["true"]}]}]}"#;
    let members = r#"
goal a() -> Int {
    intent "x"
    capabilities [sandbox.exec]
//                ^^^^^^^^^^^^ warning capability_denied: the environment does not allow `sandbox.exec`
    ensure checks.sum
//         ^^^^^^^^^^ warning type_mismatch: in `cases[1]` of check `checks.sum`, `result` should be `Int`, but is `"1"`
    ensure checks.smu
//         ^^^^^^^^^^ warning checker_missing: the environment has no check `checks.smu`
    ensure tests
//         ^^^^^ warning capability_denied: check `tests` runs in a repository, which needs a `Patch` goal with `repo.read` and `sandbox.write`
}"#;
    check_file(
        &create_program(members),
        Some(&Environment::parse(environment).unwrap()),
    );
}

#[test]
fn unambiguous_corrections_are_offered_as_fixes() {
    let broken = EVERY_FORM
        .replace("depends [price, rate]", "depends [price, rates]")
        .replace(
            "stage build\n        capabilities [sandbox.exec]",
            "stage build\n        capabilities []",
        )
        .replace("\"\"\"\n        capabilities [sandbox.exec]", "\"\"\"")
        .replace("ensure tests", "ensure tests\n        ensure tests")
        .replace("[repo.read,", "[repo.raed,")
        .replace("apply(patch)", "apply(request)");
    assert_fixes(&broken, EVERY_FORM);
}

#[test]
fn typescript_target_rejects_reserved_names_unsafe_integers_and_python() {
    check_members(
        r#"
target typescript
type Record = {id: Int}
//   ^^^^^^ invalid_contract: TypeScript reserves the name `Record`
goal delete(class: Int) -> Int { intent "x" capabilities [sandbox.exec]
//   ^^^^^^ invalid_contract: TypeScript reserves the name `delete`
//          ^^^^^ invalid_contract: TypeScript reserves the name `class`
    example {"class": -9007199254740991} -> 9007199254740992
//                                          ^^^^^^^^^^^^^^^^ type_mismatch: `result` should be an integer from -9007199254740991 to 9007199254740991 in TypeScript, but is `9007199254740992`
    implementation python "def delete(): pass"
//                        ^^^^^^^^^^^^^^^^^^^^ invalid_implementation: this is Python, but the program's target is TypeScript
}"#,
    );
}

#[test]
fn misspelt_or_missing_target_is_reported_once() {
    check_members(
        r#"
target TypeScript
//     ^^^^^^^^^^ invalid_contract: `TypeScript` is not a target
goal a() -> Int { intent "x" capabilities [sandbox.exec] implementation typescript "" }"#,
    );
    check_members(
        r#"
goal a() -> Int { intent "x" capabilities [sandbox.exec] implementation typescript "" }
//                                                                                 ^^ invalid_implementation: this is TypeScript, but the program's target is Python"#,
    );
}
