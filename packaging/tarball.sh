#!/usr/bin/env bash
# Write a release tarball into a folder (default target/dist), and print its path.
# It builds swpipe, unless SWPIPE names a binary.
set -euo pipefail
[ $# -le 1 ] || { echo "usage: $0 [FOLDER]" >&2; exit 2; }

root=$(cd "$(dirname "$0")/.." && pwd)
out=${1:-$root/target/dist}
if [ -z "${SWPIPE:-}" ]; then
    (cd "$root" && cargo build --release --locked --target-dir target)
    SWPIPE=$root/target/release/swpipe
fi
name=$("$SWPIPE" -V | tr ' ' -)-$(uname -m)-$(uname -s | tr '[:upper:]' '[:lower:]')

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
"$root/packaging/install.sh" "$SWPIPE" "$stage/$name"
mkdir -p "$out"
# Only tracked files, so that no result of a trial run is shipped.
git -C "$root" ls-files -z examples workflows/{nextflow,shell,snakemake} |
    tar -c -C "$root" --null -T - | tar -x -C "$stage/$name/share/doc/swpipe"

tar -czf "$stage/$name.tar.gz" -C "$stage" --owner=0 --group=0 --numeric-owner "$name"
mv -- "$stage/$name.tar.gz" "$out/"
echo "$out/$name.tar.gz"
