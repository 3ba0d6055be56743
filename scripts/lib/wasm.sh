# shellcheck shell=bash
# Installs the tools of the wasm build. Source this file from the repository root.

. scripts/lib/setup.sh

WASM_TARGET=wasm32-unknown-unknown

# Adds $WASM_TARGET to the active Rust toolchain, unless it is already installed.
need_wasm_target() {
    [[ -d "$(rustc --print target-libdir --target "$WASM_TARGET")" ]] || rustup target add "$WASM_TARGET"
}

# Adds the wasm-bindgen CLI to PATH. Its version must equal the crate's version in Cargo.lock.
use_wasm_bindgen() {
    local version root
    version="$(sed -n '/^name = "wasm-bindgen"$/{n;s/^version = "\(.*\)"$/\1/p;}' Cargo.lock)"
    root="$NEXA_TOOLS/wasm-bindgen-$version"
    PATH="$root/bin:$PATH"
    [[ "$(wasm-bindgen --version 2>/dev/null)" == "wasm-bindgen $version" ]] && return
    echo "Installing wasm-bindgen $version into $root" >&2
    # A release build takes minutes longer and saves seconds. Only the test runner needs TLS.
    CARGO_PROFILE_DEV_DEBUG=false cargo install wasm-bindgen-cli --version "$version" --locked \
        --bin wasm-bindgen --no-default-features --debug --quiet --root "$root"
}
