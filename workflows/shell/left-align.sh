#!/usr/bin/env bash
# Move every gap as far left as it goes. Clips stay, and the file stays sorted.
set -euo pipefail
[ $# -eq 3 ] || { echo "usage: $0 REF SORTED.bam OUT.bam" >&2; exit 2; }

swpipe realign -r "$1" --keep-clips --write-index -o "$3" "$2"
