//! Finds the source lines of a test by its name and indentation, in Python or JavaScript.

/// Returns the non-blank lines of each declaration of the test `name` in `source`.
pub(crate) fn find_declaration_lines<'a>(source: &'a str, name: &str) -> Vec<&'a str> {
    let function_header = format!("def {}(", name.split('[').next().unwrap_or_default());
    let title = name.rsplit(" > ").next().unwrap_or_default();
    let quoted_titles = ['"', '\'', '`'].map(|quote| format!("({quote}{title}{quote}"));
    let is_header = |line: &str| {
        line.contains(&function_header) || quoted_titles.iter().any(|title| line.contains(title))
    };
    let lines: Vec<&str> = source
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();
    let mut declaration = Vec::new();
    for (index, header) in lines.iter().enumerate().filter(|(_, line)| is_header(line)) {
        let (preceding, following) = lines.split_at(index);
        let is_nested = |line: &str| {
            get_indent_width(line) > get_indent_width(header)
                || line.trim_start().starts_with([')', ']'])
        };
        let is_decorator = |line: &str| line.trim_start().starts_with('@');
        let candidates = preceding
            .iter()
            .rev()
            .take_while(|line| is_nested(line) || is_decorator(line));
        let candidates: Vec<&str> = candidates.copied().collect();
        let decorator_count = candidates
            .iter()
            .rposition(|line| !is_nested(line))
            .map_or(0, |index| index + 1);
        declaration.extend(candidates.into_iter().take(decorator_count).rev());
        declaration.push(*header);
        declaration.extend(following.iter().skip(1).take_while(|line| is_nested(line)));
    }
    declaration
}

fn get_indent_width(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

#[cfg(test)]
mod tests {
    use super::find_declaration_lines;

    #[test]
    fn python_declaration_has_its_decorators_and_body_only() {
        let source = "def test_a():\n    pass\n\n@mark(\n    1,\n)\ndef test_b(x):\n    assert x\ndef test_c():\n    pass\n";
        assert_eq!(
            find_declaration_lines(source, "test_b[1]"),
            ["@mark(", "    1,", ")", "def test_b(x):", "    assert x"]
        );
        assert_eq!(
            find_declaration_lines(source, "test_c"),
            ["def test_c():", "    pass"]
        );
    }

    #[test]
    fn javascript_declaration_is_found_by_its_title() {
        let source = "describe('sum', () => {\n  it('adds', () => {\n    check();\n  });\n  it('adds none', () => {});\n});\n";
        assert_eq!(
            find_declaration_lines(source, "sum > adds"),
            ["  it('adds', () => {", "    check();"]
        );
    }
}
