#!/bin/bash
# Usage: [PYTHON=python3.14t] tools/package/wheel.sh [FOLDER]
# Builds a wheel that holds every library that it needs, in FOLDER or else in build/wheel.
set -euo pipefail
source=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"${PYTHON:-python3}" -m venv "$work/tools"
export PATH=$work/tools/bin:$PATH
pip install -q auditwheel patchelf
pip wheel -q --no-deps --wheel-dir "$work/linked" "$source"
auditwheel repair --wheel-dir "${1:-$source/build/wheel}" "$work"/linked/*.whl
