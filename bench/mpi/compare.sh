#!/bin/sh
# compare.sh BUILD [ORDER [TILE]]: Heddle on several ranks beside one process and the peers, on this machine.
# MPIRUN is the launcher, which must leave the ranks unbound. A peer that was not built is left out.
set -eu
heddle=$1/tools/heddle here=$1/bench/mpi order=${2:-16384} tile=${3:-512}
mpirun=${MPIRUN:-mpirun --oversubscribe --bind-to none}
export OPENBLAS_NUM_THREADS=1 STARPU_SILENT=1 STARPU_NCUDA=0 STARPU_NOPENCL=0 STARPU_SCHED="${STARPU_SCHED:-lws}"

# The first number under key $1 in the JSON text $2.
value() {
    printf '%s\n' "$2" | grep -o "\"$1\": *[0-9.e+-]*" | head -n 1 | sed 's/.*: *//'
}

# The median of the three numbers in $1.
median() {
    printf '%s\n' "$1" | tr ' ' '\n' | grep . | LC_ALL=C sort -g | sed -n 2p
}

# Prints a label, a figure and its unit, and Heddle's figure $4 over it.
row() {
    awk -v label="$1" -v figure="$2" -v unit="$3" -v ours="$4" \
        'BEGIN { printf "%-44s %10.1f %-8s Heddle on ranks / this = %.2f\n", label, figure, unit, ours / figure }'
}

set -- run cholesky --size "$order" --tile "$tile" --cuda 0 --opencl 0 --json --mpi
# These two are close enough for a shared host's drift to matter, so they take three turns each.
spread_rates='' alone_rates=''
for _ in 1 2 3; do
    spread=$($mpirun -n 4 "$heddle" "$@")
    alone=$($mpirun -n 1 "$heddle" "$@")
    spread_rates="$spread_rates $(value gflops "$spread")" alone_rates="$alone_rates $(value gflops "$alone")"
done
echo "GFLOP/s on 4 ranks:$spread_rates; in one process:$alone_rates"
rate=$(median "$spread_rates")
row "Cholesky, Heddle, 4 ranks" "$rate" GFLOP/s "$rate"
row "Cholesky, Heddle, one process" "$(median "$alone_rates")" GFLOP/s "$rate"
share=$(($(nproc) / 4))
if [ -x "$here/with-starpu" ]; then
    # Its thread for MPI spins, so it is also tried with a core to itself.
    for workers in "$((share > 1 ? share : 1))" "$((share > 1 ? share - 1 : 1))"; do
        peer=$(STARPU_NCPU=$workers $mpirun -n 4 "$here/with-starpu" cholesky "$order" "$tile")
        row "Cholesky, StarPU-MPI, 4 ranks of $workers workers" "$(value gflops "$peer")" GFLOP/s "$rate"
    done
fi
if [ -x "$here/cholesky-scalapack" ]; then
    for ranks in 4 "$(nproc)"; do
        peer=$($mpirun -n "$ranks" "$here/cholesky-scalapack" "$order" 256)
        row "Cholesky, ScaLAPACK, $ranks ranks" "$(value gflops "$peer")" GFLOP/s "$rate"
    done
fi

peak=$(($(value peak_rank_bytes "$spread") >> 20))
row "Peak memory, the largest of 4 ranks" "$peak" MiB "$peak"
row "Peak memory, one process" "$(($(value peak_rank_bytes "$alone") >> 20))" MiB "$peak"

ours=$($mpirun -n 2 "$here/pingpong")
way=$(value microseconds "$ours")
row "Back and forth, one way, Heddle" "$way" us "$way"
if [ -x "$here/with-starpu" ]; then
    peer=$(STARPU_NCPU=1 $mpirun -n 2 "$here/with-starpu" pingpong)
    row "Back and forth, one way, StarPU-MPI" "$(value microseconds "$peer")" us "$way"
fi
