use nexa_core::error::Coded;
use nexa_core::json::Json;
use nexa_core::open::{CheckOptions, CheckedProgram, CodeError, Target, check_source};

use super::checks::{check_code, check_expression};
use super::coverage::instrument_code;
use super::inspection::list_literals;
use super::module::{MAX_CODE_KIB, is_valid_syntax};
use super::mutants::list_mutants;
use super::normalization::create_candidate;
use super::renaming::rename_in_code;
use super::stripping::strip_types;
use crate::target::{GoalRename, describe_impure_calls};

/// The last goal is `add_tax(net: Int, tags: [String]) -> Float`, which depends on `rate`.
fn create_program() -> CheckedProgram {
    let source = r#"language "3.0" program P { target typescript
        goal rate() -> Float { intent "The rate." implementation value 0.2 }
        goal add_tax(net: Int, tags: [String]) -> Float {
            intent "Add it." capabilities [sandbox.exec] depends [rate] property "result >= net"
        }
    }"#;
    check_source(source, &CheckOptions::default())
        .program
        .unwrap()
}

fn check_goal_code(code: &str) -> Result<(), CodeError> {
    check_code(code, &create_program().goals[1])
}

fn normalize_reply(body: &str) -> String {
    let program = create_program();
    create_candidate(body, &program.goals[1], program.types())
}

#[test]
fn stripping_keeps_offsets_and_leaves_only_javascript() {
    for (code, expected) in [
        (
            "export function f<T>(a: T, b?: number): T {}",
            ";function f (a , b ) {}",
        ),
        ("function f(this: Date, a: 'é') {}", "function f( a ) {}"),
        (
            "function f(a: number): void;\nfunction f(a) {}",
            "; function f(a) {}",
        ),
        ("let a = 1\ninterface I { a: 1 }\n(a)", "let a = 1 ; (a)"),
        ("export type T = 1; export { type T as U };", ";; ;"),
        ("const a = b as number\n(c)", "const a = b ; (c)"),
        (
            "const a = (b! satisfies T).c!.d<T>();",
            "const a = (b ).c .d ();",
        ),
        (
            "let a!: number; for (let b: T; ;) {}",
            "let a ; for (let b ; ;) {}",
        ),
        ("const f = <T,>(a: T):\n T => a;", "const f = ( a ) => a;"),
        ("declare const a: number; declare enum E { A }", "; ;"),
        (
            "abstract class A<T> extends B<T> implements I, J { private readonly a?: T; abstract b(): void; public static c?(): T {} }",
            "; class A extends B { ; a ; ; ; static c () {} }",
        ),
    ] {
        let stripped = strip_types(code).source;
        let remove_spaces = |text: &str| text.split_whitespace().collect::<String>();
        assert_eq!(remove_spaces(&stripped), remove_spaces(expected), "{code}");
        assert_eq!(
            (stripped.len(), stripped.lines().count()),
            (code.len(), code.lines().count())
        );
        assert!(is_valid_syntax(&stripped), "{stripped}");
    }
}

#[test]
fn stripping_lists_each_imported_value() {
    let code = "import a, { b as c, type D } from 'p'; import * as e from 'node:fs'; import type F from 'q'; import 'r';";
    let bindings = strip_types(code).import_bindings;
    let actual: Vec<_> = bindings
        .iter()
        .map(|binding| {
            (
                binding.specifier.as_str(),
                binding.imported.as_deref(),
                binding.local.as_deref(),
            )
        })
        .collect();
    let expected = [
        ("p", Some("default"), Some("a")),
        ("p", Some("b"), Some("c")),
        ("node:fs", None, Some("e")),
        ("r", None, None),
    ];
    assert_eq!(actual, expected);
}

#[test]
fn invalid_module_is_rejected_with_its_cause() {
    let function = "export function add_tax(net, tags) {}";
    for (code, cause) in [
        (
            "function add_tax(net, tags) {}".to_owned(),
            "exports no function `add_tax`",
        ),
        (
            "export const add_tax = 1;".to_owned(),
            "exports no function `add_tax`",
        ),
        (
            "export async function add_tax(net, tags) {}".to_owned(),
            "must not be `async`",
        ),
        (
            "export function add_tax({ net, tags }) {}".to_owned(),
            "is 1, but the goal's is 2",
        ),
        (
            format!("{function}\nconst a = ;"),
            "syntax error on its line 2",
        ),
        (
            format!("{function} let a; let a;"),
            "has already been declared",
        ),
        (format!("{function} const a = /(/;"), "syntax error"),
        (format!("{function} enum E {{ A }}"), "an `enum`"),
        (
            format!("{function} class A {{ constructor(private a: 1) {{}} }}"),
            "a parameter property",
        ),
        (
            format!("{function} import a from './a.ts';"),
            "an import of a path",
        ),
        (
            format!("{function} import a from 'data:text/javascript,1';"),
            "an import of a path",
        ),
        (format!("{function} import('p');"), "this form of `import`"),
        (
            format!("{function} {}", "a?(b):c=>".repeat(1001)),
            "has 1001 arrow functions",
        ),
        (
            format!("{function} {}", "<T>(a=".repeat(1001)),
            "nests deeper than 1000",
        ),
        (format!("{function} await 1;"), "a top-level `await`"),
        (
            format!("{function} const rate = 1;"),
            "declares `rate`, which is already defined",
        ),
        (
            format!("{function} {}", " ".repeat(MAX_CODE_KIB << 10)),
            "the limit is 256",
        ),
    ] {
        let error = check_goal_code(&code).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn each_form_of_exported_function_is_accepted() {
    for code in [
        "export const add_tax = (net: number, tags: string[], extra = 1): number => net;",
        "function add_tax(...all: unknown[]) {}\nexport { add_tax };",
        "export function add_tax(a: 1, b: 2): 3;\nexport function add_tax(a, b) {}",
    ] {
        assert_eq!(check_goal_code(code), Ok(()), "{code}");
    }
}

#[test]
fn deepest_code_is_rejected_without_overflowing_the_stack() {
    const BYTE_COUNT: usize = 40_000;
    for (open, close) in [
        ("(", ")"),
        ("[", "]"),
        ("{", "}"),
        ("!", ""),
        ("a=>", ""),
        ("a+", ""),
        ("`${", "}`"),
    ] {
        let count = BYTE_COUNT / (open.len() + close.len());
        assert!(
            !is_valid_syntax(&format!("{}a{}", open.repeat(count), close.repeat(count))),
            "{open}"
        );
    }
    for prefix in ["", "let a: "] {
        assert!(!is_valid_syntax(&format!(
            "{prefix}{}",
            "[".repeat(BYTE_COUNT)
        )));
    }
}

#[test]
fn expression_may_use_only_its_scope_and_global_names() {
    let check = |expression| check_expression(expression, &["result", "items"]);
    assert_eq!(
        check("items.every((item: number) => Math.abs(item) <= result) // a bound"),
        Ok(())
    );
    let error = check("reslt > 0").unwrap_err();
    assert_eq!(error.get_span().unwrap().range(), 0..5);
    assert!(
        matches!(error, CodeError::UnknownName { suggestion: Some(name), .. } if name == "result")
    );
    for expression in [
        "result > 0 and result < 9",
        "len(items)",
        "1); (2",
        "process.exit()",
        "",
    ] {
        assert!(check(expression).is_err(), "{expression}");
    }
    assert!(check("1) || (2").unwrap_err().hint().is_some());
}

#[test]
fn reply_is_normalized_to_an_exported_function_with_the_types_of_the_contract() {
    let expected =
        "export function add_tax(net: number, tags: string[]): number {\n  return net;\n}\n";
    for body in [
        "function add_tax(net, tags) {\n  return net;\n}\nconsole.log(add_tax(1, [])); // 1\n",
        "```ts\nexport default function addTax(net: any, tags: Array<any>): any {\n  return net;\n}\n```",
        "import { rate } from './rate';\nfunction add_tax(net, tags) {\n  return net;\n}\nmodule.exports = { add_tax };",
        "function add_tax(net, tags) {\\n  return net;\\n}\\nexport default add_tax;",
    ] {
        assert_eq!(normalize_reply(body), expected, "{body}");
    }
    assert_eq!(
        normalize_reply("const add_tax = net => net"),
        "export const add_tax = (net: number): number => net\n"
    );
}

#[test]
fn renaming_follows_scopes_and_keeps_keys() {
    let code = "export function f(a) { const g = (a) => a; return { a, b: f(a) + old(a.a) }; }";
    let create_rename = |old_name, new_name, parameters: &[_]| GoalRename {
        old_name,
        new_name,
        parameters: parameters.iter().copied().collect(),
    };
    let dependency = create_rename("old", "fresh", &[]);
    assert_eq!(
        rename_in_code(
            code,
            &create_rename("f", "h", &[("a", "x")]),
            &[&dependency]
        ),
        "export function h(x) { const g = (a) => a; return { a: x, b: h(x) + fresh(x.a) }; }"
    );
    assert_eq!(
        rename_in_code(code, &create_rename("f", "f", &[("a", "g")]), &[]),
        code
    );
}

const SAMPLE: &str = "export function f(n: 7 | 8, text: string): string {
  if (n < -5 && text) throw new RangeError('small');
  for (const part of text.split(' ')) n += part.length as 3;
  return text.trim().replace(/a+/g, String({ 'key': Math.random() }));
}";

#[test]
fn inspection_ignores_types_keys_and_messages() {
    assert_eq!(
        Json::from(list_literals(SAMPLE)).to_canonical(),
        r#"[-5,5," "]"#
    );
    assert_eq!(
        describe_impure_calls(Target::TypeScript, SAMPLE),
        ["the code reads a random generator with `Math.random`"]
    );
}

#[test]
fn mutants_and_probes_have_the_offsets_of_the_typed_code() {
    let mutants = list_mutants(SAMPLE);
    let changes: Vec<_> = mutants
        .iter()
        .map(|(start, end, text)| (&SAMPLE[*start..*end], text.as_str()))
        .collect();
    for expected in [
        ("n < -5", "(n <= (-5))"),
        (".trim()", ""),
        ("/a+/g", "/a/g"),
        ("/a+/g", "/a+/"),
    ] {
        assert!(changes.contains(&expected), "{changes:?}");
    }
    let instrumented = instrument_code(SAMPLE);
    assert!(is_valid_syntax(&instrumented.edit.2));
    assert_eq!(instrumented.branches.len(), 6);
    assert_eq!(
        instrumented.branches[5].description,
        "`text.split(' ')` is empty"
    );
}
