# shellcheck shell=bash
# Installs missing dependencies of the scripts, and reports each installation on stderr.
# scripts/demo sources this file on macOS, so it must work with bash 3.2 and BSD tools.

NEXA_TOOLS="${XDG_CACHE_HOME:-$HOME/.cache}/nexa/tools"

# Installs Debian packages, as root or through sudo.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "error: install these with your system's package manager: $*" >&2
        return 1
    fi
    local as_root=(env)
    [[ $EUID -eq 0 ]] || as_root=(sudo)
    echo "Installing with apt: $*" >&2
    "${as_root[@]}" apt-get update -qq >&2 &&
        "${as_root[@]}" DEBIAN_FRONTEND=noninteractive \
            apt-get install -qq --no-install-recommends "$@" >&2
}

# usage: need_program PROGRAM PACKAGE...
need_program() {
    command -v "$1" >/dev/null || install_packages "${@:2}"
}

need_rust() {
    need_program cc build-essential || return
    PATH="$PATH:${CARGO_HOME:-$HOME/.cargo}/bin"
    command -v cargo >/dev/null && return
    need_program curl curl ca-certificates || return
    echo "Installing Rust with rustup, into ${CARGO_HOME:-$HOME/.cargo}" >&2
    curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path >&2
}

# Exports NEXA_BIN as an absolute path: the binary that it names, or else a build of ROOT.
# usage: need_nexa ROOT [debug]    By default, a release build.
need_nexa() {
    local profile="${2:-release}"
    if [[ -z "${NEXA_BIN:-}" ]]; then
        need_rust || return
        NEXA_BIN="$(cd "$1" && cargo build --profile "${profile/debug/dev}" --locked --package nexa >&2 &&
            get_absolute_path "${CARGO_TARGET_DIR:-target}/$profile/nexa")" || return
    fi
    NEXA_BIN="$(get_absolute_path "$NEXA_BIN")" && export NEXA_BIN
}

# Prints the absolute path of the file $1. Before version 13, macOS has no `realpath`.
get_absolute_path() (
    CDPATH='' cd -- "$(dirname "$1")" && echo "$PWD/$(basename "$1")"
)

# Installs the dependencies of the embedded sandbox.
need_sandbox() {
    need_program bwrap bubblewrap && need_program /usr/bin/python3 python3
}

# Installs the Python linters, and adds them to PATH.
need_python_tools() {
    need_python_packages scripts/python-tools.txt
}

# Installs the requirements file $1 into a dedicated virtual environment, and adds it to PATH.
need_python_packages() {
    local pins="$1" directory
    directory="$NEXA_TOOLS/python-$(cksum <"$pins" | cut -d' ' -f1)"
    if [[ ! -e "$directory/ready" ]]; then
        python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv || return
        echo "Installing $pins into $directory" >&2
        python3 -m venv --clear "$directory" && "$directory/bin/pip" install --quiet -r "$pins" >&2 &&
            touch "$directory/ready" || return
    fi
    PATH="$directory/bin:$PATH"
}

# Installs the conda-forge package $1 at version $2, and prints the directory of its programs.
# Call `need_python_tools` first.
install_conda_package() {
    local prefix="$NEXA_TOOLS/conda-$1-$2"
    if [[ ! -e "$prefix/ready" ]]; then
        echo "Installing $1 $2 from conda-forge into $prefix" >&2
        python3 scripts/lib/install_conda_package.py "$1 $2.*" "$prefix" >&2 && touch "$prefix/ready" || return
    fi
    echo "$prefix/bin"
}

# Installs OpenSSH, for the tests that start a private sshd.
need_ssh_server() {
    need_program ssh openssh-client && need_program /usr/sbin/sshd openssh-server || return
    # When root runs sshd, it requires this directory for privilege separation.
    [[ $EUID -ne 0 ]] || mkdir -p /run/sshd
}
