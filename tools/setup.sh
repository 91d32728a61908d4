# shellcheck shell=bash
# What tools/scsim, tools/test and .ci/run share. They set `root` first. Nothing here reads standard
# input, and only run_tests and python_environment write to standard output.
: "${root:?}"

build_packages=(gcc libc6-dev meson ninja-build pkg-config libglib2.0-dev libcjson-dev libyaml-dev
    libarchive-dev libisal-dev libxxhash-dev libprotobuf-c-dev protobuf-c-compiler
    libopenblas-dev)
mpi_packages=(libopenmpi-dev openmpi-bin)
# Tests that need one of these skip without it.
optional_test_packages=(chromium groff-base jq python3-jsonschema python3-numpy python3-yaml)

say() {
    echo "scsim setup: $*" >&2
}

is_installed() {
    dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null | grep -q '^installed'
}

apt_get() {
    local as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0 "$@" </dev/null >&2
}

# Without dpkg there is nothing to ask, and Meson names what it misses.
install_packages() {
    command -v dpkg-query >/dev/null || return 0
    local package missing=()
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    say "installing Debian packages: ${missing[*]}"
    apt_get update || say "could not update the package lists; trying those at hand"
    apt_get install -y --no-install-recommends "${missing[@]}" && return 0
    say "could not install them. As root, run: apt-get install ${missing[*]}"
    return 1
}

install_test_packages() {
    install_packages "${build_packages[@]}" check bzip2 xz-utils zstd
    install_packages "${mpi_packages[@]}" || say "the tests of MPI will be skipped"
    install_packages "${optional_test_packages[@]}" || say "some tests will be skipped"
}

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1 </dev/null) && return 0
    echo "$output" >&2
    return 1
}

# configure FOLDER [MESON_OPTION...]: with options, it also looks again for optional libraries.
configure() {
    local folder=$1
    shift
    if [ ! -f "$folder/build.ninja" ]; then
        say "configuring $folder"
        quietly meson setup "$@" "$folder" "$root"
    elif [ $# -gt 0 ]; then
        quietly meson setup --reconfigure "$@" "$folder" "$root"
    fi
}

# compile FOLDER [TARGET...]
compile() {
    if ninja -C "$@" -n 2>/dev/null </dev/null | grep -q 'no work to do'; then
        return 0
    fi
    say "building in $1"
    if [ -t 2 ]; then
        ninja -C "$@" </dev/null >&2
    else
        quietly ninja -C "$@"
    fi
}

# python_environment GROUP: makes a virtual environment with that dependency group of
# pyproject.toml, unless it is up to date, and prints its folder. The tests need Python 3.12, which
# comes from the PATH, else from conda-forge if micromamba is installed, else from uv's downloads.
python_environment() {
    local folder=$root/build/python-$1 uv=$root/build/uv/bin/uv python=python3
    if ! cmp -s "$root/pyproject.toml" "$folder/pyproject.toml"; then
        say "installing the Python packages of the group '$1'"
        install_packages python3-venv || return
        if [ ! -x "$uv" ]; then
            quietly python3 -m venv "$root/build/uv" || return
            quietly "$root/build/uv/bin/pip" install uv || return
        fi
        [ "$1" != test ] || python=3.12
        if ! "$uv" python find --system "$python" >/dev/null 2>&1 && command -v micromamba >/dev/null; then
            python=$root/build/python-3.12/bin/python
            [ -x "$python" ] ||
                quietly micromamba create -y -p "${python%/bin/*}" -c conda-forge python=3.12 || return
        fi
        quietly "$uv" venv --allow-existing --python "$python" "$folder" || return
        quietly "$uv" pip install --compile-bytecode --python "$folder" --group "$root/pyproject.toml:$1" || return
        cp "$root/pyproject.toml" "$folder"
    fi
    echo "$folder"
}

# Two commands of one pipeline must not set up at once.
with_lock() {
    (
        flock 9
        "$@"
    ) 9<"$root/meson.build"
}

# run_tests FOLDER [ARGUMENT_OF_MESON_TEST...]: its last line counts the tests of all suites.
run_tests() {
    local folder=$1 status=0 log=$1/meson-logs/testlog.txt
    shift
    : >"$log"
    meson test -C "$folder" --no-rebuild --print-errorlogs "$@" </dev/null || status=$?
    grep -a '^skipped: ' "$log" | sort -u || true
    # A suite that dies before its own count is one failure.
    awk -v status="$status" '
        /^tests: [0-9]+ passed/ { passed += $2; failed += $4; skipped += $6 }
        END {
            if (status != 0 && failed == 0) failed = 1
            printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
        }' "$log"
    return "$status"
}
