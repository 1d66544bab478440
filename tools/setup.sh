# shellcheck shell=bash
# What tools/demo, tools/test and the checks in .ci share: the packages, and the build. Source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# shellcheck disable=SC2034 # the scripts that source this file use the lists
{
    build_packages=(build-essential meson ninja-build pkg-config libhwloc-dev ocl-icd-opencl-dev libjansson-dev
        libopenblas-pthread-dev liblapacke-dev libmetis-dev libclblast-dev libgraphviz-dev libexpat1-dev zlib1g-dev)
    test_packages=(check pocl-opencl-icd libopenmpi-dev openmpi-bin pajeng graphviz oclgrind libz3-dev
        python3-venv python3-dev locales)
    check_packages=(git clang clang-format clang-tidy shellcheck chromium cmake gfortran debhelper dpkg-dev
        xz-utils abigail-tools spin libomp-dev)
}

is_installed() {
    [[ $(dpkg-query -W -f '${Status}' "$1" 2>/dev/null) == *'ok installed'* ]]
}

# Installs those of the given Debian packages that are missing. Of one that it cannot, it says so and lets the build
# find out whether it was needed.
install_missing() {
    local package missing=() as_root=() install
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu, so nothing is installed. Their packages are: $*" >&2
        return
    fi
    for package; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq >&2 || true
    install=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends)
    # apt-get installs none if this release of the system lacks one.
    "${install[@]}" "${missing[@]}" >&2 || for package in "${missing[@]}"; do
        "${install[@]}" "$package" >&2 || echo "Could not install $package; trying without." >&2
    done
}

# Debian 12's NumPy and mypy are too old and it has no ruff, so they come from pip, into the folder where .ci/lint
# looks first. A copy of the list marks an installation that is complete.
install_python_packages() {
    local folder=$root/build/python list=$root/tests/python/requirements.txt
    cmp -s "$list" "$folder/installed.txt" && return
    echo "Installing Python packages in $folder" >&2
    python3 -m venv "$folder" && "$folder/bin/pip" install -q --disable-pip-version-check -r "$list" >&2 &&
        cp "$list" "$folder/installed.txt"
}

# configure FOLDER [OPTION...] sets up a build folder of the checkout, or looks again for what is installed.
configure() {
    local folder=$root/$1 again=() log
    shift
    [[ ! -f $folder/build.ninja ]] || again=(--reconfigure)
    log=$(meson setup "${again[@]}" "$@" "$folder" "$root" 2>&1) || {
        echo "$log" >&2
        return 1
    }
}
