#!/usr/bin/env bash
# Renew AS, XS, NM and MD, which a liftover leaves describing the old assembly.
set -euo pipefail
[ $# -eq 3 ] || { echo "usage: $0 NEW_REF LIFTED OUT.bam" >&2; exit 2; }

swpipe rescore -r "$1" --fresh --search -o "$3" "$2"
