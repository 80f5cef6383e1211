# Override these with --config KEY=VALUE or --configfile FILE.

# A CSV file with the columns sample, fastq_1 and fastq_2. Its paths start from its own folder.
input: null
# The reference: FASTA, plain or gzip.
fasta: null
outdir: results

# realign or rescore.
command: realign
# Further flags for that command, such as "-x indel".
swpipe_args: ""
# Index the reference once, and search all of it for each read's rivals.
search: false
# Ask for a GPU and run swpipe on it.
gpu: false
