//! The commands that make a sandbox available on the user's operating system.

use std::fs;
use std::path::Path;

use crate::DEFAULT_IMAGE;

const APPARMOR_COMMANDS: &str = "AppArmor restricts user namespaces; allow them for bubblewrap:
  sudo apt install apparmor-profiles
  sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
  sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict";

/// The properties of a host that determine which commands fix its sandbox.
#[derive(Debug)]
pub struct HostSystem {
    /// The `ID` and `ID_LIKE` values of os-release(5), most specific first.
    distributions: Vec<String>,
    /// The `run` options that permit nested namespaces, if this process is in a container.
    container_command: Option<&'static str>,
    has_apparmor_restriction: bool,
    /// The `sysctl` assignment that enables user namespaces, if they are disabled.
    required_sysctl: Option<&'static str>,
}

impl HostSystem {
    /// Reads the configuration of the Linux system whose root directory is `root`.
    pub fn detect_at(root: &Path) -> Self {
        let read_file = |path: &str| fs::read_to_string(root.join(path)).unwrap_or_default();
        let has_sysctl = |name, value| read_file(&format!("proc/sys/{name}")).trim() == value;
        let os_release = read_file("etc/os-release");
        let distributions = ["ID=", "ID_LIKE="]
            .into_iter()
            .filter_map(|key| os_release.lines().find_map(|line| line.strip_prefix(key)))
            .flat_map(|value| value.trim_matches(['"', '\'']).split_whitespace());
        let container_command = if root.join("run/.containerenv").exists() {
            Some("podman run --security-opt unmask=ALL --security-opt label=disable")
        } else if root.join(".dockerenv").exists()
            || root.join("run/secrets/kubernetes.io").exists()
        {
            Some(
                "docker run --security-opt seccomp=unconfined --security-opt apparmor=unconfined \
                 --security-opt systempaths=unconfined",
            )
        } else {
            None
        };
        let required_sysctl = if has_sysctl("user/max_user_namespaces", "0") {
            Some("user.max_user_namespaces=15000")
        } else if has_sysctl("kernel/unprivileged_userns_clone", "0") {
            Some("kernel.unprivileged_userns_clone=1")
        } else {
            None
        };
        Self {
            distributions: distributions.map(String::from).collect(),
            container_command,
            has_apparmor_restriction: has_sysctl(
                "kernel/apparmor_restrict_unprivileged_userns",
                "1",
            ),
            required_sysctl,
        }
    }

    /// Returns the instruction that installs `package`.
    pub fn format_install_hint(&self, package: &str) -> String {
        let installer = self.distributions.iter().find_map(|id| match id.as_str() {
            "debian" | "ubuntu" => Some("apt install"),
            "rhel" | "fedora" => Some("dnf install"),
            "suse" | "opensuse" => Some("zypper install"),
            "arch" => Some("pacman -S"),
            "alpine" => Some("apk add"),
            _ => None,
        });
        match installer {
            Some(installer) => format!("install it:\n  sudo {installer} {package}"),
            None => format!("install `{package}` with the system's package manager"),
        }
    }

    /// Returns the instructions that let bubblewrap create its namespaces.
    pub fn format_namespace_hint(&self) -> String {
        if let Some(command) = self.container_command {
            format!(
                "this container denies nested namespaces; start it with these options, which \
                 weaken its own isolation:\n  {command} IMAGE"
            )
        } else if let Some(assignment) = self.required_sysctl {
            format!(
                "user namespaces are disabled; enable them:\n  \
                 echo {assignment} | sudo tee /etc/sysctl.d/99-user-namespaces.conf\n  \
                 sudo sysctl --system"
            )
        } else if self.has_apparmor_restriction {
            APPARMOR_COMMANDS.into()
        } else {
            "bubblewrap needs permission to create user namespaces; test that with:\n  \
             bwrap --unshare-all --ro-bind / / --proc /proc true"
                .into()
        }
    }
}

/// Returns the instructions that switch a project to the Docker sandbox.
pub(crate) fn format_docker_hint() -> String {
    format!(
        "set `image` in nexa.json to the last line that these commands print:\n  \
         docker pull {DEFAULT_IMAGE}\n  \
         docker image inspect --format '{{{{index .RepoDigests 0}}}}' {DEFAULT_IMAGE}"
    )
}
