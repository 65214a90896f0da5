# shellcheck shell=bash
# Shared by scripts/run and scripts/test. CLING_BUILD names another build folder than build/.

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
build=$(cd "$root" && realpath -m "${CLING_BUILD:-build}")

# Runs a command, and shows its output only if it fails.
quietly() {
    local log
    log=$("$@" 2>&1 </dev/null) || { echo "$log" >&2 && return 1; }
}

# meson setup, showing only why the build will use the system's libunwind, if it will.
configure() {
    local log
    log=$(meson setup "$@" 2>&1 </dev/null) || { echo "$log" >&2 && return 1; }
    grep -o "Using the system's shared libunwind.*" <<<"$log" >&2 || true
}

is_configured() {
    [[ -f $build/build.ninja ]]
}
