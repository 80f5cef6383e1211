#!/usr/bin/env bash
# Write each read's second-best score in the whole reference as XS, whatever the aligner.
set -euo pipefail
[ $# -eq 3 ] || { echo "usage: $0 REF IN OUT.bam" >&2; exit 2; }

swpipe rescore -r "$1" --search -o "$3" "$2"
