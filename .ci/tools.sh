# Sourced by the scripts that need programs from Debian 12 or PyPI. Everything is
# unpacked under one cache folder, outside the checkout; nothing is installed on the system.

CACHE=${HETGAN_EDGE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/hetgan-edge}

# unpack_debs FOLDER ARCHITECTURE "SUITE..." PACKAGE...
# Unpacks the packages, and whichever of their dependencies this system lacks.
unpack_debs() {
    local root=$CACHE/$1 architecture=$2 suites=$3
    shift 3
    [ "$(cat "$root/.packages" 2>/dev/null)" = "$*" ] && return
    local state=$root.apt mirror suite deb
    rm -rf "$root" "$state"
    mkdir -p "$root" "$state"/{lists/partial,archives/partial,none}
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: bookworm' | head -n 1)
    for suite in $suites; do
        echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
    done >"$state/sources.list"
    if [ "$architecture" = "$(dpkg --print-architecture)" ]; then
        cp /var/lib/dpkg/status "$state/status"
    else
        touch "$state/status"
    fi
    local apt=(apt-get -qq -y -o "APT::Architecture=$architecture" -o "APT::Architectures::=$architecture"
        -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
        -o "Dir::Etc::SourceList=$state/sources.list" -o "Dir::Etc::SourceParts=$state/none"
        -o APT::Sandbox::User=root -o Debug::NoLocking=true)
    "${apt[@]}" update
    "${apt[@]}" install --download-only --reinstall --allow-downgrades --no-install-recommends "$@"
    for deb in "$state"/archives/*.deb; do dpkg -x "$deb" "$root"; done
    rm -rf "$state"
    echo "$*" >"$root/.packages"
}

# python_env FOLDER PIP_ARGUMENT...
python_env() {
    local root=$CACHE/$1
    shift
    [ "$(cat "$root/.packages" 2>/dev/null)" = "$*" ] && return
    python3 -m venv --clear "$root"
    "$root/bin/pip" install -q "$@"
    echo "$*" >"$root/.packages"
}
