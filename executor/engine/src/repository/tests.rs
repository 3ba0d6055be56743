use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use nexa_core::error::Coded;
use nexa_core::error::ErrorCode;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::repository::draft::Draft;
use crate::repository::error::RepositoryError;
use crate::repository::exclusions::{ExclusionPolicy, ExclusionReason};
use crate::repository::filter::Selection;
use crate::repository::patch::Patch;
use crate::repository::path::RepoPath;
use crate::repository::protect::ClassifiedChanges;
use crate::repository::snapshot::{Snapshot, filter_readable_paths};
use crate::repository::{diff, edits};

struct TestRepository(TempDir);

impl TestRepository {
    fn new(files: &[(&str, &str)]) -> Self {
        let repository = Self(tempfile::tempdir().unwrap());
        for (path, text) in files {
            repository.write_file(path, text);
        }
        repository
    }

    fn get_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write_file(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.get_path(name).parent().unwrap()).unwrap();
        fs::write(self.get_path(name), content).unwrap();
    }

    fn try_capture_snapshot(
        &self,
        is_selected_by_owner: bool,
        include: &[&str],
        read: &[&str],
    ) -> Result<Snapshot, RepositoryError> {
        let to_strings = |texts: &[&str]| texts.iter().map(ToString::to_string).collect();
        let selection = Selection {
            include: to_strings(include),
            read: to_strings(read),
        };
        let policy = ExclusionPolicy {
            excluded_paths: vec![self.get_path("nexa.json")],
            program_name: String::new(),
            is_selected_by_owner,
        };
        Snapshot::capture_files(self.0.path(), &selection, &policy)
    }

    fn capture_snapshot(&self, include: &[&str], read: &[&str]) -> Snapshot {
        self.try_capture_snapshot(true, include, read).unwrap()
    }

    fn get_capture_error_code(&self, include: &[&str], read: &[&str]) -> &'static str {
        self.try_capture_snapshot(true, include, read)
            .err()
            .expect("the capture should fail")
            .code()
            .as_str()
    }

    fn apply_edits(&self, edits: Value) -> Result<Patch, RepositoryError> {
        let snapshot = self.capture_snapshot(&["."], &[]);
        let edits = edits::parse_edits(&edits.to_string())?;
        Draft::from_changes(&snapshot, [])
            .apply_edits(&edits)?
            .create_patch()
    }

    fn apply_diff_with_git(&self, diff: &str) {
        self.write_file("change.diff", diff);
        let mut git = Command::new("git");
        git.args([
            "-c",
            "core.autocrlf=false",
            "apply",
            "--whitespace=nowarn",
            "change.diff",
        ]);
        let output = git.current_dir(self.0.path()).output().unwrap();
        assert!(output.status.success(), "{output:?}\n{diff}");
    }
}

/// Lists the paths of `snapshot`, with `*` after each changeable one.
fn format_file_list(snapshot: &Snapshot) -> String {
    let entry = |path| format!("{path}{}", if snapshot.may_change(path) { "*" } else { "" });
    snapshot
        .files()
        .keys()
        .map(entry)
        .collect::<Vec<_>>()
        .join(" ")
}

fn apply_replacement(text: &str, find: &str, replace: &str) -> Result<String, String> {
    let edit = json!([{"path": "a.py", "find": find, "replace": replace}]);
    let patch = TestRepository::new(&[("a.py", text)])
        .apply_edits(edit)
        .map_err(|error| error.to_string())?;
    Ok(patch.changes[0].content.clone().unwrap())
}

#[test]
fn readable_paths_omit_files_that_are_now_excluded_or_deleted() {
    let paths = ["a.py", "p.nx.lock", "checks/f.csv", "id_rsa", "deleted.py"];
    let repository = TestRepository::new(&[("unselected.py", "")]);
    for path in &paths[..4] {
        repository.write_file(path, "expected");
    }
    let paths = paths.map(str::to_owned).to_vec();
    let readable = filter_readable_paths(repository.0.path(), paths, &ExclusionPolicy::default());
    assert_eq!(readable.unwrap(), ["a.py"]);
}

#[test]
fn snapshot_omits_possible_case_files_and_retains_other_data_in_checks() {
    let repository = TestRepository::new(&[
        ("a.nx", "goal f(n: Int) -> Int { ensure checks.misspelt }"),
        ("checks/hosts.csv", "host,port\nlocalhost,80\n"),
        ("checks/log.jsonl", r#"{"name": "caf\u00e9"}"#),
        ("checks/misspelt.csv", "n,result\n1,2\n"),
        ("checks/quoted.csv", "n,\"EXP\"ected\n1,2\n"),
        (
            "checks/escaped.jsonl",
            r#"{"input": {}, "r\u0061ises": "E"}"#,
        ),
        ("checks/utf16.csv", "r\0a\0i\0s\0e\0s\0"),
        ("library/b.nx", r#"include "../lib/goals.nxlib""#),
        ("library/checks/misspelt.csv", "n,result\n1,2\n"),
        (
            "no_program/checks/f.jsonl",
            r#"{"input": {}, "expected": 2}"#,
        ),
    ]);
    let snapshot = repository.capture_snapshot(&["**/checks/*"], &[]);
    let paths: Vec<&str> = snapshot.files().keys().map(RepoPath::as_str).collect();
    assert_eq!(paths, ["checks/hosts.csv", "checks/log.jsonl"]);
    assert_eq!(snapshot.excluded_files().len(), 6);
}

#[test]
fn repo_path_with_traversal_or_protected_name_is_rejected() {
    let unsafe_paths = [
        "",
        "/etc/passwd",
        "../a",
        "a/../../b",
        "a/./b",
        "a//b",
        "a/",
        "a\\b",
        "a\0b",
        "a\nb",
        ".git/config",
        ".GIT/config",
        "a/.Git/x",
        ".git./x",
        ".git /x",
        "GIT~1/x",
        ".g\u{200c}it/x",
        ".nexa/x",
        ".NeXa/x",
        ".env",
        "a/.ENV.local",
        ".ssh/k",
        ".\u{17f}sh/k",
        ".AWS/c",
        "Secrets.NXS",
        "Node_Modules/x",
        ".VENV/x",
        ".nexa-write-1",
        ".Nexa-Preserved-1/original",
    ];
    for path in unsafe_paths {
        assert_eq!(
            RepoPath::new(path).map_err(|error| error.code()),
            Err(ErrorCode::UnsafePath),
            "{path:?}"
        );
    }
    for path in [
        ".gitignore",
        ".github/ci.yml",
        "src/env.py",
        "é è/[id].py",
        "a..b",
    ] {
        RepoPath::new(path).unwrap();
    }
}

#[test]
fn selection_with_overlapping_patterns_uses_the_narrower_one() {
    let files = [
        "setup.py",
        "src/a.py",
        "src/data.json",
        "src/deep/b.py",
        "tests/t.py",
    ];
    let repository = TestRepository::new(&files.map(|path| (path, "")));
    let assert_selection = |include, read, expected| {
        assert_eq!(
            format_file_list(&repository.capture_snapshot(include, read)),
            expected
        )
    };
    assert_selection(&["./src/"], &[], "src/a.py* src/data.json* src/deep/b.py*");
    assert_selection(&["src/*.py"], &["tests"], "src/a.py* tests/t.py");
    assert_selection(
        &["src/deep"],
        &["."],
        "setup.py src/a.py src/data.json src/deep/b.py* tests/t.py",
    );
    assert_selection(
        &["."],
        &["tests"],
        "setup.py* src/a.py* src/data.json* src/deep/b.py* tests/t.py",
    );
    assert_selection(
        &["src"],
        &["**/*.json"],
        "src/a.py* src/data.json src/deep/b.py*",
    );
    assert_selection(&["src/a.py"], &["src/**/*.py"], "src/a.py* src/deep/b.py");
    assert_selection(&["tests"], &["tests"], "tests/t.py");
    assert_eq!(
        repository.get_capture_error_code(&["src"], &["tets"]),
        "snapshot_scope"
    );
    assert_eq!(
        repository.get_capture_error_code(&["*.rs"], &["."]),
        "snapshot_scope"
    );
    assert_eq!(
        repository
            .capture_snapshot(&["src/new.py", "src"], &[])
            .creatable_paths(),
        ["src/new.py"]
    );
    assert_eq!(
        repository.get_capture_error_code(&["src/[a"], &[]),
        "snapshot_scope"
    );
    assert_eq!(
        repository.get_capture_error_code(&["../src"], &[]),
        "unsafe_path"
    );
    assert_eq!(
        repository.get_capture_error_code(&["/etc"], &[]),
        "unsafe_path"
    );
}

#[test]
fn snapshot_of_directory_excludes_credentials_links_and_ignored_files() {
    let repository = TestRepository::new(&[
        (".git/info/exclude", "notes.txt\n"),
        (".gitignore", "\u{feff}build/\r\n*.log\r\n!keep.log\r\n"),
        ("src/.gitignore", "local.py\n"),
    ]);
    for name in [
        ".env",
        "a.log",
        "build/x",
        "keep.log",
        "nexa.json",
        "notes.txt",
        "src/.Env.prod",
        "src/a.py",
        "src/local.py",
        "src/node_modules/x",
        "tls/server.KEY",
    ] {
        repository.write_file(name, "x");
    }
    let outside = TestRepository::new(&[("secret", "x")]);
    symlink(outside.get_path("secret"), repository.get_path("link")).unwrap();
    symlink(outside.0.path(), repository.get_path("dir_link")).unwrap();
    fs::hard_link(outside.get_path("secret"), repository.get_path("twin")).unwrap();

    let snapshot = repository.capture_snapshot(&["."], &[]);
    assert_eq!(
        format_file_list(&snapshot),
        ".gitignore* keep.log* src/.gitignore* src/a.py*"
    );
    let excluded_files: Vec<_> = snapshot
        .excluded_files()
        .iter()
        .map(|file| (&*file.path, file.reason))
        .collect();
    use ExclusionReason::{Credential, HardLink, Ignored, NexaFile, ProtectedName, Symlink};
    assert_eq!(
        excluded_files,
        [
            (".env", Credential),
            (".git", ProtectedName),
            ("a.log", Ignored),
            ("build", Ignored),
            ("dir_link", Symlink),
            ("link", Symlink),
            ("nexa.json", NexaFile),
            ("notes.txt", Ignored),
            ("src/.Env.prod", Credential),
            ("src/local.py", Ignored),
            ("src/node_modules", ProtectedName),
            ("tls/server.KEY", Credential),
            ("twin", HardLink)
        ]
    );

    let named = ["a.log", "tls/server.KEY"];
    assert_eq!(
        format_file_list(&repository.capture_snapshot(&named, &[])),
        "a.log* tls/server.KEY*"
    );
    assert!(named.iter().all(|name| {
        repository
            .try_capture_snapshot(false, &[name], &[])
            .is_err()
    }));
    for name in ["link", "dir_link/secret", "twin", ".env", "nexa.json"] {
        assert_eq!(
            repository.get_capture_error_code(&[name], &[]),
            "unsafe_path",
            "{name}"
        );
    }
}

#[test]
fn snapshot_with_unreadable_ignore_file_fails() {
    let repository = TestRepository::new(&[("a.py", "")]);
    // Reading this file fails even for root.
    symlink("/proc/self/mem", repository.get_path(".gitignore")).unwrap();
    assert_eq!(
        repository.get_capture_error_code(&["."], &[]),
        "repository_unavailable"
    );
}

#[test]
fn ignore_file_with_a_non_utf8_comment_still_applies() {
    let repository = TestRepository::new(&[("secret.txt", "x")]);
    repository.write_file(".gitignore", b"# caf\xe9\nsecret.txt\n");
    assert_eq!(
        format_file_list(&repository.capture_snapshot(&["."], &[])),
        ".gitignore*"
    );
}

#[test]
fn snapshot_with_utf16_ignore_file_fails() {
    let repository = TestRepository::new(&[("secret.txt", "x")]);
    repository.write_file(".gitignore", b"\xff\xfe*\0");
    assert_eq!(
        repository.get_capture_error_code(&["."], &[]),
        "unsupported_file"
    );
    repository.write_file(".git/info/exclude", "");
    fs::rename(
        repository.get_path(".gitignore"),
        repository.get_path(".git/info/exclude"),
    )
    .unwrap();
    assert_eq!(
        repository.get_capture_error_code(&["."], &[]),
        "unsupported_file"
    );
}

#[test]
fn edit_of_crlf_file_preserves_line_endings() {
    assert_eq!(
        apply_replacement("a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz").unwrap(),
        "x\r\ny\r\nz\r\nc\r\n"
    );
    assert_eq!(
        apply_replacement("a\r\nb\r\nc", "\nb\n", "\n").unwrap(),
        "a\r\nc"
    );
    assert_eq!(
        apply_replacement("a\nb\r\nc\n", "b", "b\nb").unwrap(),
        "a\nb\r\nb\r\nc\n"
    );
    assert_eq!(
        apply_replacement("a\r\nb\r\n", "a\r\n", "a\n").unwrap(),
        "a\nb\r\n"
    );
    let repository = TestRepository::new(&[("a.py", "\u{feff}a\r\n")]);
    let patch =
        repository.apply_edits(json!([{"path": "a.py", "find": null, "replace": "b\nc\n"}]));
    assert_eq!(
        patch.unwrap().changes[0].content.as_deref(),
        Some("\u{feff}b\r\nc\r\n")
    );
}

#[test]
fn edit_without_unique_match_reports_line_numbers() {
    let no_match_error = apply_replacement(
        "def f():\n\treturn a+b\n",
        "    return a + b\n    other",
        "x",
    )
    .unwrap_err();
    assert!(
        no_match_error.ends_with("At line 2 the file has:\n\treturn a+b"),
        "{no_match_error}"
    );
    let ambiguous_error = apply_replacement("x\ny\nx\n", "x", "z").unwrap_err();
    assert!(
        ambiguous_error.contains("from line 1 to line 3"),
        "{ambiguous_error}"
    );
    assert!(
        apply_replacement("aaa", "aa", "b")
            .unwrap_err()
            .contains("more than once")
    );
}

#[test]
fn patch_that_is_invalid_or_out_of_scope_is_rejected() {
    let repository = TestRepository::new(&[
        (".gitignore", "*.log\n"),
        ("a.py", "a\n"),
        ("nexa.json", "{}"),
    ]);
    repository.write_file("logo.png", b"\x89PNG\xff");
    symlink("/tmp", repository.get_path("dir_link")).unwrap();
    let write_file = |path: &str| json!({"path": path, "find": null, "replace": "x"});
    for (edits, code) in [
        (json!([write_file("../x")]), "unsafe_path"),
        (json!([write_file("x.log")]), "patch_scope"),
        (json!([write_file("nexa.json")]), "patch_scope"),
        (json!([write_file("dir_link/x")]), "patch_scope"),
        (json!([write_file("a.py/x")]), "patch_scope"),
        (json!([write_file("logo.png")]), "unsupported_file"),
        (json!([write_file("A.py")]), "patch_invalid"),
        (json!([write_file("b"), write_file("b/c")]), "patch_invalid"),
        (
            json!([{"path": "a.py", "find": "a", "replace": "a"}]),
            "patch_invalid",
        ),
        (json!([{"path": "a.py"}]), "patch_invalid"),
        (
            json!([{"path": "a.py", "find": "a", "replace": null}]),
            "edit_failed",
        ),
    ] {
        assert_eq!(
            repository
                .apply_edits(edits.clone())
                .unwrap_err()
                .code()
                .as_str(),
            code,
            "{edits}"
        );
    }
}

#[test]
fn diff_of_new_deleted_empty_and_quoted_files_applies_with_git() {
    let repository = TestRepository::new(&[
        ("gone.sh", "x"),
        ("void", ""),
        ("é \"q\".py", "a\n"),
        ("a b/c d", "a"),
    ]);
    fs::set_permissions(
        repository.get_path("gone.sh"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    let contents = [
        ("gone.sh", None),
        ("void", None),
        ("é \"q\".py", Some("b\n")),
        ("a b/c d", Some("a\n")),
        ("new dir/é.py", Some("\u{1b}[2J\r")),
        ("empty file", Some("")),
    ];
    let edits = contents.map(|(path, text)| json!({"path": path, "find": null, "replace": text}));
    let diff = repository
        .apply_edits(json!(edits))
        .unwrap()
        .format_diff(&repository.capture_snapshot(&["."], &[]));
    assert!(diff.contains("deleted file mode 100755\n"), "{diff}");
    repository.apply_diff_with_git(&diff);
    for (path, text) in contents {
        assert_eq!(
            fs::read_to_string(repository.get_path(path))
                .ok()
                .as_deref(),
            text,
            "{path}"
        );
    }
}

#[test]
fn changes_are_classified_as_sources_tests_or_configuration() {
    let manifest = "[project]\nversion = '1'\n";
    let repository = TestRepository::new(&[("pyproject.toml", manifest)]);
    let snapshot = repository.capture_snapshot(&["."], &[]);
    let classify = |globs: Option<&[String]>, path, content| {
        let edits = json!([{"path": path, "find": null, "replace": content}]);
        let changes = repository.apply_edits(edits).unwrap().changes;
        let classified = ClassifiedChanges::new(&snapshot, globs, &changes).unwrap();
        let counts = [
            &classified.sources,
            &classified.tests,
            &classified.configuration,
            &classified.protected,
        ];
        counts.map(Vec::len)
    };
    for path in [
        "tests/data/a.json",
        "pkg/Test_a.py",
        "src/a.spec.ts",
        "test.js",
    ] {
        assert_eq!(classify(None, path, "x"), [0, 1, 0, 1], "{path}");
    }
    for path in [
        "tests/conftest.py",
        "pytest.py",
        "tox.ini",
        "vitest.config.mts",
        ".mocharc.yml",
    ] {
        assert_eq!(classify(None, path, "x"), [0, 0, 1, 1], "{path}");
    }
    assert_eq!(classify(None, "src/contest.py", "x"), [1, 0, 0, 0]);
    assert_eq!(
        classify(None, "pyproject.toml", "[project]\nversion = '2'\n"),
        [1, 0, 0, 0]
    );
    assert_eq!(
        classify(None, "pyproject.toml", "[tool.pytest]\n"),
        [0, 0, 1, 1]
    );
    assert_eq!(classify(Some(&[]), "tests/test_a.py", "x"), [0, 1, 0, 0]);
    assert_eq!(
        classify(Some(&["spec/**".into()]), "spec/a/b.py", "x"),
        [0, 1, 0, 1]
    );
}

#[test]
fn edit_with_other_whitespace_applies_with_the_indentation_of_the_file() {
    let text = "class A:\n    def f(x):\n        if x:  \n            return 0\n\n        return 5";
    let expected =
        "class A:\n    def f(x):\n        if not x:\n            return 0\n\n        return 5";
    for (find, replace) in [
        ("if x:\n    return 0", "if not x:\n    return 0"),
        (
            "if x:\n            return 0",
            "if not x:\n            return 0",
        ),
        (
            "\t\tif x:\n\t\t\treturn 0\n",
            "\t\tif not x:\n\t\t\treturn 0\n",
        ),
        (
            "  if x :\n    return 0\n  return 5\n",
            "  if not x:\n    return 0\n\n  return 5\n",
        ),
    ] {
        assert_eq!(
            apply_replacement(text, find, replace).unwrap(),
            expected,
            "{find}"
        );
    }
    for (text, find, replace, expected) in [
        (
            "if a:\r\n\tb = 1\r\n",
            "    b=1",
            "    if c:\n        b = 2",
            "if a:\r\n\tif c:\r\n\t\tb = 2\r\n",
        ),
        (
            "def f():\n    return a+b\n",
            "  return a + b\n",
            "  return b\ng = 1\n",
            "def f():\n    return b\ng = 1\n",
        ),
        (
            "x = f(a,b) + 1\n",
            "f(a, b)",
            "f(b, a)",
            "x = f(b, a) + 1\n",
        ),
        ("a\n  b=1\nc\n", "b = 1\n", "", "a\nc\n"),
    ] {
        assert_eq!(
            apply_replacement(text, find, replace).unwrap(),
            expected,
            "{find}"
        );
    }
}

#[test]
fn edit_with_other_whitespace_is_refused_if_ambiguous_or_inside_a_word() {
    let ambiguous_error = apply_replacement("a=1\n\ta =1\n", "a = 1", "a = 2").unwrap_err();
    assert!(
        ambiguous_error.contains("from line 1 to line 2"),
        "{ambiguous_error}"
    );
    let no_match_error = apply_replacement("max=10\n", "x = 1", "x = 2").unwrap_err();
    assert!(
        no_match_error.contains("matches nothing"),
        "{no_match_error}"
    );
}

#[test]
fn edit_path_from_a_traceback_or_in_another_normalization_finds_the_file() {
    let repository = TestRepository::new(&[("re\u{301}sume\u{301}.py", "a\n")]);
    for path in [
        "r\u{e9}sum\u{e9}.py",
        "/tmp/repository/re\u{301}sume\u{301}.py",
    ] {
        let patch = repository.apply_edits(json!([{"path": path, "find": "a", "replace": "b"}]));
        assert_eq!(
            patch.unwrap().changes[0].path.as_str(),
            "re\u{301}sume\u{301}.py"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn diff_of_arbitrary_text_applies_with_git(
        old in "([ab+@\\\\-]{0,2}(\n|\r\n|\r)){0,24}a?",
        new in "([ab+@\\\\-]{0,2}(\n|\r\n|\r)){0,24}b?",
    ) {
        prop_assume!(old != new);
        let repository = TestRepository::new(&[("a.py", &old)]);
        let path = RepoPath::new("a.py").unwrap();
        repository.apply_diff_with_git(&diff::format_file_diff(&path, Some(&old), Some(&new), 0o644));
        prop_assert_eq!(fs::read_to_string(repository.get_path("a.py")).unwrap(), new);
    }

    #[test]
    fn edit_of_arbitrary_text_changes_only_the_matched_characters(
        text in "[ab\u{e9}: \t\r\n\u{a0}]{1,30}",
        find in "[ab\u{e9}: \t\n]{1,5}",
        replace in "[ \t\n]{0,4}X:?[ \t\n]{0,4}Y[ \n]{0,2}",
    ) {
        let strip_whitespace = |text: &str| text.split_whitespace().collect::<String>();
        if let Ok(edited) = apply_replacement(&text, &find, &replace) {
            let restored = strip_whitespace(&edited).replace(&strip_whitespace(&replace), &strip_whitespace(&find));
            prop_assert_eq!(restored, strip_whitespace(&text));
        }
    }

    #[test]
    fn edit_with_lf_find_text_matches_crlf_file(
        before in "[ab\n]{0,12}",
        find in "[a\n]{0,3}X[b\n]{0,3}",
        after in "[ab\n]{0,12}\n",
        replace in "[cd\n]{0,6}",
    ) {
        let crlf = |text: String| text.replace('\n', "\r\n");
        let text = crlf(format!("{before}{find}{after}"));
        prop_assert_eq!(apply_replacement(&text, &find, &replace), Ok(crlf(format!("{before}{replace}{after}"))));
    }
}
