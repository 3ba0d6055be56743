//! `nexa fmt`.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use super::{SHOP, create_shop_project};

fn create_unformatted_source() -> String {
    SHOP.replace("        depends [rate]", "depends[ rate, ]")
}

#[test]
fn check_flag_prints_the_diff_and_writes_nothing() {
    let project = create_shop_project();
    project.run_nexa(&["fmt", "--check"]).assert_success();
    project.write_file("shop.nx", create_unformatted_source());
    project
        .run_nexa(&["fmt", "--check"])
        .assert_exit_code(1)
        .assert_stdout_contains("-depends[ rate, ]\n+        depends [rate]");
    assert_eq!(project.read_file("shop.nx"), create_unformatted_source());
}

#[test]
fn formatting_keeps_the_lock_valid() {
    let project = create_shop_project();
    project
        .write_file("shop.nx", create_unformatted_source())
        .run_nexa(&["build", "shop.nx"])
        .assert_success();
    project
        .run_nexa(&["fmt"])
        .assert_success()
        .assert_stdout_contains("Formatted shop.nx");
    assert_eq!(project.read_file("shop.nx"), SHOP);
    project
        .run_nexa(&["build", "shop.nx", "--locked"])
        .assert_success();
}

#[test]
fn unparsable_file_is_unchanged_and_other_files_are_formatted() {
    let project = create_shop_project();
    let invalid_source = create_unformatted_source().replace("rate()", "rate(");
    project
        .write_file("broken.nx", &invalid_source)
        .write_file("shop.nx", create_unformatted_source());
    project
        .run_nexa(&["fmt"])
        .assert_error_code("source_invalid")
        .assert_stderr_contains("broken.nx:3:");
    assert_eq!(
        (
            project.read_file("broken.nx"),
            project.read_file("shop.nx").as_str()
        ),
        (invalid_source, SHOP)
    );
}

#[test]
fn formatting_preserves_symlinks_and_file_modes() {
    let project = create_shop_project();
    project.write_file("shop.nx", create_unformatted_source());
    fs::set_permissions(project.path("shop.nx"), Permissions::from_mode(0o600)).unwrap();
    symlink("shop.nx", project.path("link.nx")).unwrap();
    project.run_nexa(&["fmt", "link.nx"]).assert_success();
    assert!(project.path("link.nx").is_symlink());
    assert_eq!(project.read_file("shop.nx"), SHOP);
    assert_eq!(
        fs::metadata(project.path("shop.nx"))
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
}

#[test]
fn dash_argument_formats_stdin_to_stdout() {
    let project = create_shop_project();
    let input = File::open(
        project
            .write_file("in.txt", create_unformatted_source())
            .path("in.txt"),
    )
    .unwrap();
    assert_eq!(
        project
            .create_nexa_command(&["fmt", "-"])
            .stdin(input)
            .output()
            .unwrap()
            .stdout,
        SHOP.as_bytes()
    );
}
