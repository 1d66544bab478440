#!/bin/bash
# Builds heddle_VERSION_ARCH.deb from this source tree, and leaves it in FOLDER or the current one.
# Usage: tools/package/deb.sh [FOLDER]
set -euo pipefail
source=$(cd "$(dirname "$0")/../.." && pwd)
mkdir -p "${1:-.}"
destination=$(cd "${1:-.}" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Debian's tools want debian/ at the top and write beside it, so they get a copy.
mkdir "$work/heddle"
cd "$source"
cp -a LICENSE ./*.md meson.build meson_options.txt bench doc drivers include lib sched tests tools "$work/heddle"
cd "$work/heddle"
cp -a tools/package/debian debian
cp LICENSE debian/copyright
version=$(sed -n "s/^project('heddle'.* version: '\([^']*\)'.*/\1/p" meson.build)
cat >debian/changelog <<END
heddle ($version) unstable; urgency=medium

  * Release $version.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -R -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}")
END
DEB_BUILD_OPTIONS="noautodbgsym ${DEB_BUILD_OPTIONS:-}" dpkg-buildpackage --build=binary --no-sign
mv ../heddle_*.deb "$destination"
ls "$destination/heddle_${version}"_*.deb
