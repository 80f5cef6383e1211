"""Builds the indexes that the user has not got."""

BUILT_BWA = OUT / "index/bwa"


def bwa_files(prefix: Path) -> list[Path]:
    return [Path(f"{prefix}.{suffix}") for suffix in ("amb", "ann", "bwt", "pac", "sa")]


def bwa_prefix() -> Path:
    if not config["bwa_index"]:
        return FASTA if all(is_current(part, FASTA) for part in bwa_files(FASTA)) else BUILT_BWA
    prefix = Path(str(config["bwa_index"])).absolute()
    for part in bwa_files(prefix):
        existing_file(part, "bwa_index")
    return prefix


def seed_index(key: str, fasta: Path, built: list[str]) -> list[Path] | list[str]:
    found = file_setting(key) or current_index(fasta, ["swx"])
    return [found] if found else built


rule bwa_index:
    input:
        FASTA,
    output:
        bwa_files(BUILT_BWA),
    log:
        OUT / "logs/bwa_index.log",
    params:
        prefix=str(BUILT_BWA),
    conda:
        "../envs/tools.yaml"
    shell:
        "bwa index -p {params.prefix:q} {input:q} 2> {log:q}"


rule swpipe_index:
    input:
        FASTA,
    output:
        OUT / "index/reference.swx",
    log:
        OUT / "logs/swpipe_index.log",
    threads: 8
    shell:
        "swpipe index -t {threads} {input:q} -o {output:q} 2> {log:q}"


use rule swpipe_index as host_index with:
    input:
        HOST or [],
    output:
        OUT / "index/host.swx",
    log:
        OUT / "logs/host_index.log",


# swpipe looks for the index beside the file, and the user's folder may be read-only.
rule indexed_alignments:
    input:
        alignments=lambda wildcards: SAMPLES[wildcards.sample].alignments,
        given=lambda wildcards: SAMPLES[wildcards.sample].index or [],
    output:
        directory(OUT / "index/samples/{sample}"),
    log:
        OUT / "logs/indexed_alignments/{sample}.log",
    conda:
        "../envs/tools.yaml"
    shell:
        """
        exec 2> {log:q}
        link={output:q}/alignments index={input.given:q}
        mkdir {output:q}
        ln -s {input.alignments:q} "$link"
        if [ -n "$index" ]; then
            ln -s "$index" "$link.${{index##*.}}"
        elif ! samtools index -c "$link"; then
            echo 'Sample {wildcards.sample} needs a whole BAM or CRAM file that is sorted by position.' >&2
            exit 1
        fi
        """


BWA = bwa_prefix()
SEEDS = seed_index("swpipe_index", FASTA, rules.swpipe_index.output) if SEARCH else []
HOST_SEEDS = seed_index("host_index", HOST, rules.host_index.output) if HOST else []
