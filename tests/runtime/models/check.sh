#!/bin/sh
# Checks every interleaving of a model with Spin, and that its BROKEN form fails. Usage: check.sh MODEL.pml
set -eu
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cp "$1" "$folder/model.pml"
cd "$folder"

search() {
    spin "$@" -a model.pml
    ${CC:-cc} -w -DSAFETY -o pan pan.c
    ./pan -m100000 >report || true
}

search
grep -E 'errors:|states, stored|pan:' report
grep -q 'errors: 0' report
if grep -qE 'not completed|too small' report; then
    exit 1
fi
search -DBROKEN
grep -q 'errors: 1' report
