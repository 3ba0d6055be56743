//! Turns the code in a reply into a module that can be verified and shipped.

use std::borrow::Cow;

use nexa_core::open::python::{ENTRY_POINT, parse_code};
use ruff_python_ast::token::TokenKind;
use ruff_python_ast::{Expr, Stmt, StmtFunctionDef};
use ruff_text_size::{Ranged, TextRange};

/// Removes the top-level statements that only demonstrate or test the function `function_name`.
/// They would run at every import of the exported code.
pub fn remove_demo_statements<'a>(code: &'a str, function_name: &str) -> Cow<'a, str> {
    let Ok(module) = parse_code(code) else {
        return code.into();
    };
    let mut result = Cow::Borrowed(code);
    for statement in module
        .suite()
        .iter()
        .rev()
        .filter(|statement| is_demo(statement, function_name))
    {
        let (before, after) = (
            code.get(..statement.start().into()),
            code.get(statement.end().into()..),
        );
        let line_end = after
            .and_then(|after| after.split_inclusive('\n').next())
            .unwrap_or_default();
        let is_alone_on_its_lines = before
            .is_some_and(|before| before.is_empty() || before.ends_with('\n'))
            && !line_end.trim_start().starts_with(';');
        if is_alone_on_its_lines {
            result.to_mut().replace_range(
                usize::from(statement.start())..usize::from(statement.end()) + line_end.len(),
                "",
            );
        }
    }
    result
}

fn is_demo(statement: &Stmt, function_name: &str) -> bool {
    let is_demo_call = |expression: &Expr| {
        let callee = expression
            .as_call_expr()
            .and_then(|call| call.func.as_name_expr());
        callee.is_some_and(|callee| ["print", function_name].contains(&callee.id.as_str()))
    };
    match statement {
        Stmt::Assert(_) => true,
        Stmt::Expr(statement) => is_demo_call(&statement.value),
        Stmt::For(statement) => {
            statement.orelse.is_empty()
                && statement
                    .body
                    .iter()
                    .all(|inner| is_demo(inner, function_name))
        }
        _ => false,
    }
}

/// Returns `code` without a function named `solve`, if `function_name` is its entry point.
///
/// That is so if `code` defines `function_name`, and has no `solve` that calls it. A `solve` is
/// then a helper, and is renamed to make room for the adapter.
pub fn prepare_for_adapter(code: &str, function_name: &str) -> Option<String> {
    let Ok(module) = parse_code(code) else {
        return None;
    };
    let find_function = |name: &str| -> Option<&StmtFunctionDef> {
        module
            .suite()
            .iter()
            .rev()
            .filter_map(Stmt::as_function_def_stmt)
            .find(|function| function.name.as_str() == name)
    };
    let find_name_ranges = |name: &str| -> Vec<TextRange> {
        let tokens = module.tokens();
        let previous_kinds =
            std::iter::once(TokenKind::Newline).chain(tokens.iter().map(|token| token.kind()));
        tokens
            .iter()
            .zip(previous_kinds)
            .filter(|(token, previous)| {
                *previous != TokenKind::Dot
                    && code.get(std::ops::Range::from(token.range())) == Some(name)
                    && token.kind() == TokenKind::Identifier
            })
            .map(|(token, _)| token.range())
            .collect()
    };
    find_function(function_name)?;
    let mut result = code.to_owned();
    if let Some(solve) = find_function(ENTRY_POINT) {
        if find_name_ranges(function_name)
            .iter()
            .any(|range| solve.range().contains_range(*range))
        {
            return None;
        }
        let mut helper_name = format!("{ENTRY_POINT}_helper");
        while code.contains(&helper_name) {
            helper_name.push('_');
        }
        for range in find_name_ranges(ENTRY_POINT).into_iter().rev() {
            result.replace_range(std::ops::Range::<usize>::from(range), &helper_name);
        }
    }
    Some(result)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::repair::repair_formatting;

    const CODE: &str = "def f(x):\n    return x.split('\\n')\n";

    #[test]
    fn indented_fenced_and_double_escaped_bodies_are_repaired() {
        let double_escaped = r"def f(x):\n    return x.split('\\n')\n";
        for body in [
            CODE,
            &textwrap::indent(CODE, "    "),
            &format!("```python\n{CODE}```"),
            double_escaped,
        ] {
            assert_eq!(
                repair_formatting(body, |code| parse_code(code).is_ok()),
                CODE,
                "{body}"
            );
        }
    }

    #[test]
    fn demo_statements_are_removed_and_setup_statements_remain() {
        let setup = "table = []\ntable.append(1)\nfor n in range(2):\n    table.append(n)\nprint(1); y = 2\n";
        let demo = "print('demo:',\n  f('a'))  # ['a']\nassert f('') == 4\nf('b')\nfor x in 'ab':\n    print(f(x))";
        assert_eq!(
            remove_demo_statements(&format!("{CODE}{setup}{demo}"), "f"),
            format!("{CODE}{setup}")
        );
    }

    #[test]
    fn solve_is_renamed_only_if_it_does_not_call_the_goal_function() {
        let helper =
            "def solve(x):\n    return np.solve('solve')\ndef f(x):\n    return f'{solve(x)}'\n";
        let renamed = "def solve_helper(x):\n    return np.solve('solve')\ndef f(x):\n    return f'{solve_helper(x)}'\n";
        assert_eq!(prepare_for_adapter(helper, "f").as_deref(), Some(renamed));
        assert_eq!(
            prepare_for_adapter(
                &format!("{CODE}def solve(inputs):\n    return f(**inputs)\n"),
                "f"
            ),
            None
        );
    }
}
