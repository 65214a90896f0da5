# shellcheck shell=bash
# Shared by the scripts that build. CLING_BUILD names another build folder than build/.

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

# Writes an apt.conf, for a state of its own in the current folder. It has indexes of one kind, deb
# or deb-src, that match this release's own binary ones, and no third party's.
private_apt() {
    local codename targets
    mkdir -p lists/partial cache/archives/partial none
    cat >apt.conf <<END
Dir::Etc::SourceList "$PWD/sources.list";
Dir::Etc::SourceParts "$PWD/none";
Dir::State::Lists "$PWD/lists";
Dir::Cache "$PWD/cache";
Acquire::Retries "1";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
END
    # shellcheck source=/dev/null
    codename=$(source /etc/os-release && echo "${UBUNTU_CODENAME:-${VERSION_CODENAME:-sid}}")
    targets=$(apt-get indextargets --no-release-info --format "$1 \$(REPO_URI) \$(RELEASE) main" \
        'Identifier: Packages' 'Component: main' | sort -u)
    grep -E " $codename(-updates|-security)? main$" <<<"$targets" >sources.list ||
        grep -E " ((old)?stable|testing|unstable|sid) main$" <<<"$targets" >sources.list
}
