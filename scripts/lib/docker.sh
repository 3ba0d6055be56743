# shellcheck shell=bash
# Finds or starts a Docker engine with an image that has Python and Node.js, for tests and benchmarks.
# Source it from the root of the repository.

. scripts/lib/setup.sh

DOCKER_PYTHON_IMAGE=python:3.12-slim
DOCKER_BUILT_IMAGE=nexa-test-python
DOCKER_NODE_REPOSITORY=nexa-test-node
# The engine creates Unix sockets under this path, so it must be short.
NEXA_DOCKER_HOME="${NEXA_DOCKER_HOME:-/var/cache/nexa/docker}"
docker_engine_pid=

# Exports DOCKER_HOST and NEXA_TEST_IMAGE. Pair it with `trap stop_docker EXIT`.
use_docker() {
    is_engine_reachable || start_private_engine || return
    DOCKER_HOST="${DOCKER_HOST:-$(docker context inspect --format '{{.Endpoints.docker.Host}}')}"
    if [[ -z "${NEXA_TEST_IMAGE:-}" ]]; then
        NEXA_TEST_IMAGE="$(get_image_id "$DOCKER_PYTHON_IMAGE" || get_image_id "$DOCKER_BUILT_IMAGE" ||
            pull_python_image || build_python_image)" || return
    fi
    export DOCKER_HOST
    NEXA_TEST_IMAGE="$(add_node_to_image "$NEXA_TEST_IMAGE")" && export NEXA_TEST_IMAGE
}

# Stops the engine only if `use_docker` started it.
stop_docker() {
    [[ -n "$docker_engine_pid" ]] || return 0
    kill "$docker_engine_pid" 2>/dev/null || true
    wait "$docker_engine_pid" || true
    docker_engine_pid=
}

is_engine_reachable() {
    docker version >/dev/null 2>&1
}

get_image_id() {
    local id
    id="$(docker image inspect --format '{{.Id}}' "$1" 2>/dev/null)" && echo "$id"
}

start_private_engine() {
    if [[ $EUID -ne 0 ]]; then
        echo "error: no Docker engine is reachable${DOCKER_HOST:+ at $DOCKER_HOST}" >&2
        echo "hint: start Docker, or run this as root to get a private engine" >&2
        return 1
    fi
    export DOCKER_HOST="unix://$NEXA_DOCKER_HOME/socket"
    unset DOCKER_CONTEXT
    # Another run may have started this engine.
    is_engine_reachable && return
    need_program dockerd docker.io && need_program docker docker-cli || return
    echo "Starting a private Docker engine in $NEXA_DOCKER_HOME, for this run only" >&2
    mkdir -p "$NEXA_DOCKER_HOME"
    echo '{}' >"$NEXA_DOCKER_HOME/daemon.json"
    # Sandboxes have no network, so the engine needs no bridge and no iptables rules.
    dockerd --host "$DOCKER_HOST" --config-file "$NEXA_DOCKER_HOME/daemon.json" \
        --data-root "$NEXA_DOCKER_HOME/data" --exec-root "$NEXA_DOCKER_HOME/run" \
        --pidfile "$NEXA_DOCKER_HOME/pid" --containerd-namespace nexa \
        --bridge none --iptables=false --ip-forward=false --ip-masq=false \
        </dev/null >"$NEXA_DOCKER_HOME/log" 2>&1 &
    docker_engine_pid=$!
    local deadline=$((SECONDS + 60))
    until is_engine_reachable; do
        if ((SECONDS > deadline)) || ! kill -0 "$docker_engine_pid" 2>/dev/null; then
            echo "error: dockerd exited or did not start within 60 seconds; $NEXA_DOCKER_HOME/log ends with:" >&2
            tail -n 5 "$NEXA_DOCKER_HOME/log" >&2
            return 1
        fi
        sleep 0.2
    done
}

pull_python_image() {
    echo "Pulling $DOCKER_PYTHON_IMAGE" >&2
    timeout 300 docker pull --quiet "$DOCKER_PYTHON_IMAGE" >&2 && get_image_id "$DOCKER_PYTHON_IMAGE"
}

# Builds an image with debootstrap, for machines that reach a Debian mirror but no image registry.
build_python_image() (
    need_program debootstrap debootstrap || exit
    echo "Building the image $DOCKER_BUILT_IMAGE from Debian's packages" >&2
    root="$(mktemp -d /var/tmp/nexa-image.XXXXXX)" || exit
    trap 'rm -rf --one-file-system "$root"' EXIT
    chmod 755 "$root"
    debootstrap --variant=minbase --include=python3,python-is-python3 bookworm "$root" >/dev/null &&
        rm -rf "$root/var/cache/apt" "$root/var/lib/apt/lists" &&
        tar --create --directory "$root" . | docker import - "$DOCKER_BUILT_IMAGE"
)

# Prints the image $1 if it has Node.js, and otherwise the id of a copy with this machine's Node.js.
add_node_to_image() (
    local base="$1" executable tag container library
    if docker run --rm --network none --entrypoint node "$base" --version >/dev/null 2>&1; then
        echo "$base"
        exit
    fi
    executable="$(node --print process.execPath)" || exit
    tag="$DOCKER_NODE_REPOSITORY:$(node --version)-$(get_image_id "$base" | cut -c 8-19)"
    get_image_id "$tag" && exit
    echo "Building the image $tag" >&2
    container="$(docker create --network none "$base" /sbin/ldconfig)" || exit
    trap 'docker rm --force "$container" >/dev/null' EXIT
    docker cp "$executable" "$container:/usr/local/bin/node" >&2 || exit
    # The image keeps its own C library.
    for library in $(ldd "$executable" | awk '$3 ~ /^\// && $1 !~ /^lib(c|m|dl|rt|pthread)\.so/ { print $3 }'); do
        docker cp --follow-link "$library" "$container:/usr/local/lib/${library##*/}" >&2 || exit
    done
    docker start --attach "$container" >&2 && docker commit --change 'CMD ["python3"]' "$container" "$tag"
)
