# shellcheck shell=bash
# Builds the npm package and the playground. Source it from the root of the repository.

. scripts/lib/setup.sh

# Installs the npm workspace, unless node_modules is newer than package-lock.json.
need_node_packages() {
    local version
    version="$(node --version 2>/dev/null)" || version=none
    if [[ ! "$version" =~ ^v([0-9]+) ]] || ((BASH_REMATCH[1] < 26)); then
        echo "error: Node.js 26 or later is required, found $version; install it from nodejs.org" >&2
        return 1
    fi
    [[ node_modules/.package-lock.json -nt package-lock.json ]] && return
    echo "Installing npm packages into node_modules" >&2
    npm ci --ignore-scripts --no-audit --no-fund >&2
}

build_web() {
    need_node_packages
    scripts/wasm
    npm run --silent build --workspace web --workspace playground
}

need_chromium() {
    local name
    [[ -n "${NEXA_CHROMIUM:-}" ]] && return
    for name in chromium chromium-browser google-chrome; do
        command -v "$name" >/dev/null && return
    done
    install_packages chromium && return
    echo "Installing Chromium into Playwright's cache" >&2
    npx playwright-core install chromium
}
