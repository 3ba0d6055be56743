//! The setup hints for each operating system.

use std::fs;

use nexa_core::error::Coded;
use nexa_sandbox::{HostSystem, SandboxError};

const APPARMOR_RESTRICTION: (&str, &str) = (
    "proc/sys/kernel/apparmor_restrict_unprivileged_userns",
    "1\n",
);

fn create_host_system(files: &[(&str, &str)]) -> HostSystem {
    let root = tempfile::tempdir().unwrap();
    for (relative_path, content) in files {
        let path = root.path().join(relative_path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    HostSystem::detect_at(root.path())
}

#[test]
fn install_hint_names_the_package_manager_of_the_distribution() {
    for (os_release, expected) in [
        (
            "VERSION_ID=\"22.04\"\nID=ubuntu\nID_LIKE=debian\n",
            "sudo apt install bubblewrap",
        ),
        (
            "ID=\"rhel\"\nID_LIKE=\"fedora\"\n",
            "sudo dnf install bubblewrap",
        ),
        (
            "ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\n",
            "sudo dnf install bubblewrap",
        ),
        ("ID=alpine\n", "sudo apk add bubblewrap"),
        ("", "`bubblewrap` with the system's package manager"),
    ] {
        let hint =
            create_host_system(&[("etc/os-release", os_release)]).format_install_hint("bubblewrap");
        assert!(hint.ends_with(expected), "{hint}");
    }
}

#[test]
fn namespace_hint_addresses_the_restriction_that_applies() {
    let cases: [(&[_], _); 6] = [
        (&[APPARMOR_RESTRICTION], "sudo apparmor_parser -r"),
        (
            &[APPARMOR_RESTRICTION, (".dockerenv", "")],
            "docker run --security-opt",
        ),
        (&[("run/.containerenv", "")], "podman run --security-opt"),
        (
            &[("proc/sys/user/max_user_namespaces", "0\n")],
            "user.max_user_namespaces=15000",
        ),
        (
            &[("proc/sys/kernel/unprivileged_userns_clone", "0\n")],
            "unprivileged_userns_clone=1",
        ),
        (
            &[("proc/sys/user/max_user_namespaces", "100\n")],
            "bwrap --unshare-all",
        ),
    ];
    for (files, expected) in cases {
        let hint = create_host_system(files).format_namespace_hint();
        assert!(hint.contains(expected), "{hint}");
    }
}

#[test]
fn macos_hint_installs_an_engine_and_pins_an_image() {
    let hint = SandboxError::NotLinux.hint().unwrap();
    assert!(
        hint.contains("brew install") && hint.contains("'{{index .RepoDigests 0}}'"),
        "{hint}"
    );
}
