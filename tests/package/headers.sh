#!/bin/sh
# Compiles each public header by itself, and the macros in use, as pedantic C11 and C++17 with every compiler
# that is installed. Usage: headers.sh INCLUDE_FOLDER
set -eu
include=$1
here=$(dirname "$0")
tried=0

# MPI's own headers are not ours to judge.
mpi=$(pkg-config --cflags-only-I mpi-c 2>/dev/null | sed 's/-I/-isystem /g') || mpi=

is_needed() {
    case " ${TEST_NEEDS-} " in *" $1 "*) ;; *) return 1 ;; esac
}

for compiler in gcc clang g++ clang++; do
    command -v $compiler >/dev/null || is_needed $compiler || continue
    case $compiler in
    *++) language='-x c++ -std=c++17 -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX' ;;
    *) language='-x c -std=c11' ;;
    esac
    compile() {
        # shellcheck disable=SC2086 # lists of flags
        $compiler $language $mpi -pedantic-errors -Wall -Wextra -Wshadow -Wundef -Werror -I "$include" -fsyntax-only "$1"
    }
    for header in "$include"/heddle.h "$include"/heddle/*.h; do
        case $header in */mpi.h) [ -n "$mpi" ] || is_needed mpi || continue ;; esac
        printf '#include "%s"\n#include "%s"\nint something;\n' "$header" "$header" | compile -
    done
    case $compiler in *++) printf '#include <heddle.hpp>\n' | compile - ;; esac
    compile "$here/macros.c"
    echo "$compiler: sound"
    tried=$((tried + 1))
done
[ $tried -gt 0 ] || exit 77
