#!/bin/bash
# Builds and runs the README's program outside the checkout, by each route that a user may take.
# Usage: tools/package/check.sh [ROUTE...]. It installs nothing outside a temporary folder.
#
#   tarball     meson dist, then Clang, shared, everything that is installed here; pkg-config, CMake, the command
#   minimal     Clang, static, no optional dependency; pkg-config, CMake
#   subproject  GCC, static, from a git URL
#   deb         GCC, shared and static; pkg-config, CMake, the command
#   wheel       the Python package, in a new environment; it may load no library of the system but the C and C++ ones
set -euo pipefail
source=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export XDG_CACHE_HOME=$work/cache

# Runs a command, and shows what it printed only if it fails.
quietly() {
    "$@" >"$work/log" 2>&1 || {
        cat "$work/log"
        echo "failed: $*"
        exit 1
    } >&2
}

# The files as they are now, committed or not, become a repository of their own.
snapshot() {
    mkdir "$work/heddle"
    git -C "$source" ls-files -z --cached --others --exclude-standard |
        tar -C "$source" --null --ignore-failed-read -T - -cf - | tar -C "$work/heddle" -xf -
    quietly git -C "$work/heddle" init -b main
    quietly git -C "$work/heddle" add -A
    quietly git -C "$work/heddle" -c user.name=check -c user.email=check@example.invalid commit -m Snapshot
}

# Enters a new folder with a user's projects: tests/package/user, the README's program and the examples.
enter_user_folder() {
    cd "$(mktemp -d -p "$work")"
    cp "$source"/tests/package/user/* "$source"/doc/examples/{norm.f90,scan.cpp,study.c} .
    awk '/^```/ { if (inside) exit; inside = $0 == "```c"; next } inside' "$source/README.md" >readme.c
    quietly grep 'main(' readme.c
}

# with_pkg_config PREFIX
with_pkg_config() (
    enter_user_folder
    folder=$(dirname "$(find "$1" -name heddle.pc)")
    read -ra flags <<<"$(PKG_CONFIG_PATH=$folder pkg-config --define-variable=prefix="$1" --cflags --libs heddle)"
    quietly cc readme.c -o readme "${flags[@]}"
    LD_LIBRARY_PATH=$folder/.. ./readme >printed
    quietly grep -x 'x = -11 -22 -33' printed
    quietly gfortran "$1/include/heddle/heddle.f90" norm.f90 -o norm "${flags[@]}"
    LD_LIBRARY_PATH=$folder/.. quietly ./norm
    if [[ -f $folder/heddle-starpu.pc ]]; then
        as_starpu=$(PKG_CONFIG_PATH=$folder pkg-config --define-variable=prefix="$1" --variable=as_starpu heddle-starpu)
        read -ra flags <<<"$(PKG_CONFIG_PATH=$as_starpu pkg-config --define-variable=prefix="$1" --cflags --libs starpu-1.4)"
        quietly cc with_starpu.c -o with_starpu "${flags[@]}"
        LD_LIBRARY_PATH=$folder/.. quietly ./with_starpu
    fi
    [[ -f $folder/heddle-lab.pc ]] || return 0
    read -ra flags <<<"$(PKG_CONFIG_PATH=$folder pkg-config --define-variable=prefix="$1" --cflags --libs heddle-lab)"
    quietly cc study.c -o study "${flags[@]}"
    LD_LIBRARY_PATH=$folder/.. quietly ./study
)

# with_cmake PREFIX [OPTION...]
with_cmake() (
    enter_user_folder
    quietly cmake -S . -B build -G Ninja -DCMAKE_PREFIX_PATH="$1" "${@:2}"
    quietly cmake --build build
    quietly ctest --test-dir build --output-on-failure
)

# The installed command needs nothing of the sources: not its presets, its kernels or its page.
with_command() (
    enter_user_folder
    heddle=$1/bin/heddle
    quietly "$heddle" run heat --size 64 --trace run.trace
    quietly "$heddle" trace run.trace -o run.html
    quietly "$heddle" run cholesky --size 512 --tile 128 --simulate laptop
    quietly "$heddle" run cholesky --size 512 --tile 128 --simulate gpu=1
)

# install_from SOURCE PREFIX [OPTION...]
install_from() {
    quietly meson setup "$2-build" "$1" --prefix "$2" -Dwerror=true "${@:3}"
    quietly meson install -C "$2-build"
    rm -rf "$2-build"
}

route_tarball() {
    quietly meson setup "$work/dist" "$work/heddle" -Dauto_features=disabled
    quietly meson dist -C "$work/dist" --no-tests
    mkdir "$work/unpacked"
    tar -C "$work/unpacked" --strip-components=1 -xf "$work"/dist/meson-dist/heddle-*.tar.xz
    CC=clang install_from "$work/unpacked" "$work/full" -Dtools=enabled -Dtests=disabled -Dbench=disabled
    rm -rf "$work/unpacked"
    with_pkg_config "$work/full"
    with_cmake "$work/full"
    with_command "$work/full"
}

route_minimal() {
    CC=clang install_from "$work/heddle" "$work/minimal" -Dauto_features=disabled -Ddefault_library=static
    with_pkg_config "$work/minimal"
    with_cmake "$work/minimal"
}

route_subproject() (
    enter_user_folder
    mv meson.build.in meson.build
    mkdir subprojects
    printf '[wrap-git]\nurl = file://%s\nrevision = main\n\n[provide]\ndependency_names = heddle\n' \
        "$work/heddle" >subprojects/heddle.wrap
    CC=gcc quietly meson setup build --force-fallback-for=heddle
    quietly meson test -C build --print-errorlogs
)

route_deb() {
    CC=gcc quietly "$work/heddle/tools/package/deb.sh" "$work"
    quietly dpkg-deb --extract "$work"/heddle_*.deb "$work/root"
    with_pkg_config "$work/root/usr"
    with_cmake "$work/root/usr"
    with_cmake "$work/root/usr" -Dheddle_USE_STATIC_LIBS=ON
    LD_LIBRARY_PATH=$(dirname "$(find "$work/root" -name libheddle.so)") with_command "$work/root/usr"
}

route_wheel() (
    quietly "$work/heddle/tools/package/wheel.sh" "$work/wheel"
    cd "$(mktemp -d -p "$work")"
    quietly python3 -m venv clean
    quietly clean/bin/pip install "$work"/wheel/*.whl
    awk '/^```/ { if (inside) exit; inside = $0 == "```python"; next } inside' "$source/README.md" >readme.py
    HEDDLE_TRACE=run.trace clean/bin/python readme.py >printed
    quietly grep -x True printed
    quietly clean/bin/python -m heddle trace run.trace -o run.html
    ldd clean/lib/*/site-packages/heddle/{heddle,_core*.so} | grep ' => ' | grep -v '/site-packages/' >system
    ! grep -vE '\blib(c|m|dl|pthread|rt|gcc_s|stdc\+\+|z|expat)\.so' system
)

(($#)) || set -- tarball minimal subproject deb wheel
snapshot
for route; do
    "route_$route"
    echo "$route: works"
done
