#!/bin/sh
# Compiles <starpu.h> as old and new C and C++, with each device's part that can be.
# Usage: headers.sh INCLUDE_FOLDER [CUDA_INCLUDE_FOLDER]
set -eu
for language in 'gcc -x c -std=gnu99' 'gcc -x c -std=gnu11' 'g++ -x c++ -std=c++11' 'clang++ -x c++ -std=c++17'; do
    command -v "${language%% *}" >/dev/null || continue
    for features in '' "-DSTARPU_USE_OPENCL=1 ${2:+-DSTARPU_USE_CUDA=1 -isystem $2}"; do
        # shellcheck disable=SC2086 # lists of flags
        printf '#include <starpu.h>\nint main(void) { STARPU_ASSERT_MSG(starpu_init(NULL) == 0, "no start"); }\n' |
            $language $features -Wall -Wextra -Werror -I "$1" -fsyntax-only -
    done
    echo "$language: sound"
done
