#!/usr/bin/env bash
# Usage: bench/sparse/compare.sh BUILD FILE.mtx | --size N
# Times the numerical phase of `heddle run multifrontal` on the cores, beside CHOLMOD if that was built, and
# again with the devices if there are any.
set -euo pipefail
build=$1
shift

declare -A seconds
measure() {
    local name=$1 report
    shift
    report=$("$@")
    echo "$report"
    seconds[$name]=$(awk '$1 == "time" { print $2 }' <<<"$report")
}

ratio() {
    awk -v fast="${seconds[$1]}" -v slow="${seconds[$2]}" -v text="$3" 'BEGIN { printf "%.2f times as fast as %s\n", slow / fast, text }'
}

multifrontal=("$build/tools/heddle" run multifrontal "$@" --repeat 3)
measure cores "${multifrontal[@]}" --cuda 0 --opencl 0
if [[ -x $build/bench/sparse/cholmod ]]; then
    # Its own OpenMP threads would only fight those of the BLAS.
    measure cholmod env OMP_THREAD_LIMIT=1 "$build/bench/sparse/cholmod" "$@"
    ratio cores cholmod "CHOLMOD, on the cores"
fi
if [[ $("$build/tools/heddle" info --json) =~ \"kind\":\ \"(cuda|opencl)\" ]]; then
    measure all "${multifrontal[@]}"
    ratio all cores "the cores alone, with the devices"
fi
