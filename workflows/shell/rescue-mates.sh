#!/usr/bin/env bash
# Map pairs with minimap2, and place the mates that it leaves unmapped.
set -euo pipefail
[ $# -eq 4 ] || { echo "usage: $0 REF READS_1 READS_2 OUT.bam" >&2; exit 2; }

ref=$1 first=$2 second=$3 bam=$4
# samtools finishes its file even if its input stops early.
trap 'rm -f -- "$bam" "$bam.csi"' ERR

minimap2 -ax sr "$ref" "$first" "$second" |
    swpipe realign -r "$ref" -x sr -u |
    samtools sort --write-index -o "$bam"
