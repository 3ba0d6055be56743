//! `nexa prepare`, with real pip and generated wheels.

use std::fs;

use nexa_tests::model::ScriptedModel;
use nexa_tests::{Output, Project, get_repository_root};
use serde_json::{Value, json};

use super::{BUILD, build_and_get_value, create_project, write_goal};
use crate::build::{create_code_reply, create_program, create_project_with_model};

const IMPORTING_SOURCE: &str = "import os, shapes
def solve(inputs):
    return [shapes.VERSION, shapes.IMPORTED_BY == os.getppid() != 1, os.access(shapes.__file__, os.W_OK)]
";

fn create_wheel(project: &Project, arguments: &[&str]) {
    let script = get_repository_root().join("tests/e2e/sandboxes/wheel.py");
    let output = project
        .create_command("python3")
        .arg(script)
        .args(arguments)
        .output();
    Output::from(output.unwrap()).assert_success();
}

fn create_wheel_project(mut environment: Value, wheels: &[&[&str]]) -> Project {
    environment["requirements"] = json!("requirements.txt");
    let mut project = create_project("1", &environment);
    write_goal(&project, IMPORTING_SOURCE);
    for wheel in wheels {
        create_wheel(&project, wheel);
    }
    use_local_wheels(&mut project);
    project
}

fn use_local_wheels(project: &mut Project) {
    let wheel_directory = reqwest::Url::from_file_path(project.path("wheels")).unwrap();
    project
        .set_variable("PIP_NO_INDEX", "1")
        .set_variable("PIP_FIND_LINKS", wheel_directory);
}

fn assert_packages_are_prepared_and_importable(environment: Value) {
    let project = create_wheel_project(environment, &[&["shapes", "1.0"], &["shapes", "2.0"]]);
    for version in ["1.0", "2.0"] {
        project.write_file("requirements.txt", format!("shapes=={version}\r\n"));
        project
            .run_nexa(&BUILD)
            .assert_error_code("packages_missing")
            .assert_stderr_contains("nexa prepare");
        let run_prepare = || {
            project
                .run_nexa(&["prepare", "--json"])
                .assert_success()
                .parse_json()["installed"]
                .clone()
        };
        assert_eq!([run_prepare(), run_prepare()], [true, false]);
        // The loader imported the module, not the supervisor (PID 1), and its file is read-only.
        assert_eq!(build_and_get_value(&project), json!([version, true, false]));
    }
    assert!(!project.path("ran").exists());
}

#[test]
fn embedded_sandbox_imports_prepared_packages() {
    assert_packages_are_prepared_and_importable(json!({}));
}

#[cfg(feature = "docker")]
#[test]
fn docker_sandbox_imports_prepared_packages() {
    assert_packages_are_prepared_and_importable(json!({"image": nexa_tests::get_test_image()}));
}

#[cfg(feature = "docker")]
#[test]
fn cleanup_ignores_a_user_container_of_the_prepared_image() {
    use super::docker::run_docker;

    let image = json!({"image": nexa_tests::get_test_image()});
    let project = create_wheel_project(image, &[&["shapes", "3.0"]]);
    project.write_file("requirements.txt", "shapes==3.0");
    project.run_nexa(&["prepare"]).assert_success();
    let mut image_id_files =
        fs::read_dir(project.home_directory().join("cache/nexa/v1/images")).unwrap();
    let image_id = fs::read_to_string(image_id_files.next().unwrap().unwrap().path()).unwrap();
    let user_container = run_docker(&["create", &image_id]);
    assert_eq!(build_and_get_value(&project)[0], "3.0");
    // `docker rm` fails if the orphan cleanup removed the container.
    run_docker(&["rm", &user_container]);
}

#[test]
fn modified_packages_are_detected_and_reinstalled() {
    let project = create_wheel_project(json!({}), &[&["shapes", "1.0"]]);
    project.write_file("requirements.txt", "shapes==1.0");
    project
        .run_nexa(&["prepare", "p.nx"])
        .assert_success()
        .assert_stdout_contains("shapes==1.0");
    let mut installations =
        fs::read_dir(project.home_directory().join("cache/nexa/v1/packages")).unwrap();
    let module = installations
        .next()
        .unwrap()
        .unwrap()
        .path()
        .join("packages/shapes.py");
    fs::write(module, "VERSION = 'edited'").unwrap();
    project
        .run_nexa(&BUILD)
        .assert_error_code("packages_changed")
        .assert_stderr_contains("nexa prepare");
    project.run_nexa(&["prepare"]).assert_success();
    assert_eq!(build_and_get_value(&project)[0], "1.0");
}

#[test]
fn unpinned_dependencies_are_listed_in_the_hint() {
    let project = create_wheel_project(
        json!({}),
        &[
            &[
                "shapes",
                "1.0",
                "lines (<3,>=2)",
                "colours ; extra == 'paint'",
            ],
            &["lines", "2.5", "points ; python_version >= '3.9'"],
            &["lines", "3.0"],
            &["points", "0.1"],
        ],
    );
    project.write_file("requirements.txt", "shapes==1.0");
    let output = project
        .run_nexa(&["prepare"])
        .assert_error_code("requirements_invalid");
    output.assert_stderr_contains("lines==2.5\npoints==0.1");
    project.write_file("requirements.txt", "shapes==1.0\nlines==2.5\npoints==0.1");
    project.run_nexa(&["prepare"]).assert_success();
}

#[test]
fn markers_are_evaluated_for_the_sandbox() {
    let project = create_wheel_project(json!({}), &[&["shapes", "1.0"], &["shapes", "2.0"]]);
    let true_markers = [
        "python_version > '3.8'",
        "python_full_version ~= '3.1'",
        "python_full_version == '3.*'",
        "'win' not in sys_platform",
        r#"(os_name=="nt" or os_name=="posix")"#,
    ];
    let false_markers = [
        "python_version < '3.9.0a1'",
        "platform_system != 'Linux'",
        "os_name == 'posix' and extra == 'paint'",
    ];
    let true_markers = true_markers.join(" and ");
    let false_markers = false_markers.join(" or ");
    project.write_file(
        "requirements.txt",
        format!("shapes==2.0 ; {false_markers}\nshapes==1.0 ; {true_markers}"),
    );
    project.run_nexa(&["prepare"]).assert_success();
    assert_eq!(build_and_get_value(&project)[0], "1.0");
}

#[test]
fn source_distributions_and_wrong_hashes_are_rejected() {
    let project = create_wheel_project(json!({}), &[&["shapes", "1.0"]]);
    let setup = format!("open({}, 'w')", json!(project.path("ran")));
    project.write_file("source-1.0/setup.py", setup);
    let tar = ["czf", "wheels/source-1.0.tar.gz", "source-1.0"];
    assert!(
        project
            .create_command("tar")
            .args(tar)
            .status()
            .unwrap()
            .success()
    );
    for line in [
        "source==1.0".into(),
        format!("shapes==1.0 --hash=sha256:{:064}", 0),
    ] {
        project.write_file("requirements.txt", line);
        project
            .run_nexa(&["prepare"])
            .assert_error_code("prepare_failed");
    }
    assert!(!project.path("ran").exists());
}

#[cfg(feature = "registries")]
#[test]
fn native_package_is_installed_from_the_index() {
    let project = create_project("1", &json!({"requirements": "requirements.txt"}));
    write_goal(
        &project,
        "from markupsafe import _speedups, escape\ndef solve(inputs): return escape('<')",
    );
    project.write_file("requirements.txt", "MarkupSafe==3.0.2");
    project.run_nexa(&["prepare"]).assert_success();
    assert_eq!(build_and_get_value(&project), "&lt;");
}

#[test]
fn pins_with_overlapping_markers_are_rejected() {
    let project = create_wheel_project(json!({}), &[&["shapes", "1.0"], &["shapes", "2.0"]]);
    project.write_file(
        "requirements.txt",
        "shapes==1.0\nshapes==2.0 ; os_name == 'posix'\n",
    );
    project
        .run_nexa(&["prepare"])
        .assert_error_code("prepare_failed")
        .assert_stderr_contains("shapes==1.0");
}

#[test]
fn pin_outside_a_required_range_is_rejected() {
    let project = create_wheel_project(
        json!({}),
        &[
            &[
                "shapes",
                "1.0",
                "Lines (>=2,<3)",
                "lines<1 ; os_name == 'nt'",
            ],
            &["lines", "2.5rc1"],
            &["lines", "3.0"],
        ],
    );
    project.write_file("requirements.txt", "shapes==1.0\nlines==3.0");
    project
        .run_nexa(&["prepare"])
        .assert_error_code("requirements_invalid")
        .assert_stderr_contains("shapes==1.0 requires lines>=2, <3, but lines==3.0 is pinned");
    project
        .run_nexa(&BUILD)
        .assert_error_code("packages_missing");
    project.write_file("requirements.txt", "shapes==1.0\nlines==2.5rc1");
    project.run_nexa(&["prepare"]).assert_success();
}

#[test]
fn suggested_pin_satisfies_every_dependent() {
    let project = create_wheel_project(
        json!({}),
        &[
            &["shapes", "1.0", "lines<3"],
            &["solids", "1.0", "lines!=2.5"],
            &["lines", "2.0"],
            &["lines", "2.5"],
            &["lines", "3.0"],
        ],
    );
    project.write_file("requirements.txt", "shapes==1.0\nsolids==1.0");
    project
        .run_nexa(&["prepare"])
        .assert_error_code("requirements_invalid")
        .assert_stderr_contains("lines==2.0");
}

#[test]
fn package_with_a_false_marker_is_not_reported_or_offered_to_the_model() {
    let model = ScriptedModel::with_replies([create_code_reply(IMPORTING_SOURCE)]);
    let mut project =
        create_project_with_model(&model, json!({"requirements": "requirements.txt"}));
    create_wheel(&project, &["shapes", "1.0"]);
    use_local_wheels(&mut project);
    let goal =
        r#"goal g() -> Json { intent "Run." capabilities [sandbox.exec] implementation open }"#;
    project.write_file("p.nx", create_program(goal));
    let requirements = "colorama==0.4.6 ; sys_platform == 'win32'\n\
                        shapes==0.9 ; python_version < '3.9'\n\
                        shapes==1.0 ; python_version >= '3.9'\n";
    project.write_file("requirements.txt", requirements);

    project
        .run_nexa(&["prepare"])
        .assert_success()
        .assert_stderr_contains("Preparing 1 package ");
    let report = project
        .run_nexa(&["prepare", "--json"])
        .assert_success()
        .parse_json();
    assert_eq!(report["packages"], json!(["shapes==1.0"]));
    let expected = "only from the standard library and shapes==1.0.";
    project
        .run_nexa(&["build", "--dry-run"])
        .assert_success()
        .assert_stdout_contains(expected);
    assert_eq!(build_and_get_value(&project)[0], "1.0");
    assert!(model.get_requests()[0].get_prompt().contains(expected));

    // The application may run on another platform, so the export keeps the markers.
    project
        .run_nexa(&["export", "--out", "exported"])
        .assert_success();
    assert!(
        project
            .read_file("exported/requirements.txt")
            .ends_with(requirements)
    );
}

#[test]
fn utf16_requirements_are_installed_and_errors_name_the_file() {
    let project = create_wheel_project(json!({}), &[&["shapes", "1.0"]]);
    let write_utf16 = |text: &str| {
        let bytes: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        project.write_file("requirements.txt", bytes);
    };
    write_utf16("\u{feff}shapes==1.0\r\n");
    project
        .run_nexa(&["prepare"])
        .assert_success()
        .assert_stdout_contains("shapes==1.0");
    write_utf16("\u{feff}shapes==1.0\r\n-e .\r\n");
    project
        .run_nexa(&["prepare"])
        .assert_error_code("requirements_invalid")
        .assert_stderr_contains("requirements.txt: line 2")
        .assert_stderr_contains("--no-emit-project");
}

/// pip 24.0, which Ubuntu 24.04 ships, ignores `--python-version` for `Requires-Python` when it
/// installs.
#[cfg(feature = "registries")]
#[test]
fn old_pip_checks_requires_python_against_the_sandbox() {
    // The host's interpreter reports patch release 999, so it always differs from the sandbox's.
    const SITE_CUSTOMIZATION: &str = "import collections, sys
VersionInfo = collections.namedtuple('VersionInfo', 'major minor micro releaselevel serial')
sys.version_info = VersionInfo(*sys.version_info[:2], 999, 'final', 0)
";
    let mut project = create_project("__import__('platform').python_version()", &json!({}));
    let sandbox_version = build_and_get_value(&project).as_str().unwrap().to_owned();
    let mut install_pip = project.create_command("python3");
    install_pip.args(["-m", "pip", "install", "--target=old-pip", "pip==24.0"]);
    Output::from(install_pip.output().unwrap()).assert_success();
    project.write_file("old-pip/sitecustomize.py", SITE_CUSTOMIZATION);
    let python_path = project.path("old-pip");
    project.set_variable("PYTHONPATH", python_path.to_str().unwrap());
    let pip_version = project
        .create_command("python3")
        .args(["-m", "pip", "--version"])
        .output();
    Output::from(pip_version.unwrap()).assert_stdout_contains("pip 24.0 ");

    create_wheel(
        &project,
        &[
            "shapes",
            "1.0",
            &format!("Requires-Python: =={sandbox_version}"),
        ],
    );
    create_wheel(
        &project,
        &[
            "shapes",
            "2.0",
            &format!("Requires-Python: !={sandbox_version}"),
        ],
    );
    use_local_wheels(&mut project);
    write_goal(&project, IMPORTING_SOURCE);
    project.write_json("nexa.json", &json!({"requirements": "requirements.txt"}));
    project.write_file("requirements.txt", "shapes==1.0");
    project.run_nexa(&["prepare"]).assert_success();
    assert_eq!(build_and_get_value(&project)[0], "1.0");
    project.write_file("requirements.txt", "shapes==2.0");
    project
        .run_nexa(&["prepare"])
        .assert_error_code("prepare_failed")
        .assert_stderr_contains("requires a different Python");
}
