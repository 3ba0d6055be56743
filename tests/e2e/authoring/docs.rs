//! The manual's links resolve, and its programs and environments are valid.

use std::collections::HashSet;
use std::path::Path;

use nexa_core::open::environment::Environment;
use nexa_tests::markdown::{Page, list_pages};
use nexa_tests::{Project, get_repository_root};

/// Returns whether `link`, in the page at `page_path`, names an existing file and heading.
fn is_valid_link(page_path: &Path, link: &str) -> bool {
    let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if path.is_empty() {
        page_path.to_owned()
    } else {
        page_path.parent().unwrap().join(path)
    };
    target.exists() && (anchor.is_empty() || Page::read_file(target).anchors.contains(anchor))
}

#[test]
fn every_relative_link_and_anchor_resolves() {
    let mut broken_links = Vec::new();
    for page_path in list_pages() {
        for link in Page::read_file(&page_path).links {
            if !link.starts_with("https://") && !is_valid_link(&page_path, &link) {
                broken_links.push(format!("{}: {link}", page_path.display()));
            }
        }
    }
    assert!(broken_links.is_empty(), "{broken_links:#?}");
}

#[test]
fn link_to_missing_file_or_heading_is_invalid() {
    let index_path = get_repository_root().join("docs/README.md");
    assert!(is_valid_link(&index_path, "reference/cli.md#nexa-check"));
    for link in ["missing.md", "#missing", "reference/cli.md#missing"] {
        assert!(!is_valid_link(&index_path, link), "{link}");
    }
}

#[test]
fn index_links_to_every_manual_page() {
    let directory = get_repository_root().join("docs");
    let index_path = directory.join("README.md");
    let linked_paths: HashSet<_> = Page::read_file(&index_path)
        .links
        .iter()
        .map(|link| directory.join(link))
        .collect();
    let unlinked_paths: Vec<_> = list_pages()
        .into_iter()
        .filter(|path| path.starts_with(&directory) && *path != index_path)
        .filter(|path| !linked_paths.contains(path))
        .collect();
    assert!(unlinked_paths.is_empty(), "{unlinked_paths:#?}");
}

#[test]
fn every_program_checks_without_warnings() {
    let project = Project::new();
    for page_path in list_pages() {
        let page_name = page_path
            .strip_prefix(get_repository_root())
            .unwrap()
            .display();
        for (index, program) in Page::read_file(&page_path)
            .get_code("nexa")
            .iter()
            .enumerate()
        {
            project.write_file(&format!("{page_name}-{index}.nx"), program);
        }
    }
    project
        .run_nexa(&["check", "--deny-warnings"])
        .assert_success()
        .assert_stdout_contains("Checked docs/reference/language.md-0.nx");
}

#[test]
fn reference_environments_match_reference_programs() {
    let language_page = Page::read_file("docs/reference/language.md");
    let environment_page = Page::read_file("docs/reference/environment.md");
    let mut programs = language_page.get_code("nexa");
    let typescript_program = programs.remove(1);
    Project::new()
        .write_file("main.nx", typescript_program)
        .run_nexa(&["build"])
        .assert_stderr_contains("slug: accepted, verified");
    let environments = environment_page.get_code("json");
    assert_eq!((programs.len(), environments.len()), (2, 2));
    for (program, environment) in programs.iter().zip(environments) {
        Environment::parse_discovered(environment).unwrap();
        let project = Project::new();
        project
            .write_file("main.nx", program)
            .write_file("nexa.json", environment);
        project
            .run_nexa(&["check", "--deny-warnings"])
            .assert_success();
        project.run_nexa(&["fmt", "--check"]).assert_success();
    }
}

#[test]
fn ci_workflow_passes_in_a_fresh_clone() {
    let (author, clone) = (Project::new(), Project::new());
    author.run_nexa(&["init"]).assert_success();
    author.run_nexa(&["build"]).assert_success();
    for name in ["main.nx", "main.nx.lock", "nexa.json"] {
        clone.write_file(name, author.read_file(name));
    }
    let page = Page::read_file("docs/how-to/run-in-ci.md");
    let steps: Vec<_> = page.get_code("yaml")[0]
        .lines()
        .filter_map(|line| line.trim().strip_prefix("- run: nexa "))
        .collect();
    assert_eq!(steps.len(), 3);
    for step in steps {
        clone
            .run_nexa(&step.split(' ').collect::<Vec<_>>())
            .assert_success();
    }
}

#[test]
fn error_code_page_matches_the_enum() {
    let page_path = get_repository_root().join("docs/reference/error-codes.md");
    assert!(
        std::fs::read_to_string(page_path).unwrap() == nexa_core::error::render_reference_page(),
        "docs/reference/error-codes.md is out of date: run scripts/generate"
    );
}
