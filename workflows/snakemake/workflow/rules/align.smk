SECTIONS = ["general", "changed", "skipped", "margin", "mapq"]
BWA = f"{OUT}/index/bwa"


rule bwa_index:
    input:
        FASTA,
    output:
        multiext(BWA, ".amb", ".ann", ".bwt", ".pac", ".sa"),
    log:
        OUT / "logs/bwa_index.log",
    params:
        prefix=BWA,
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


# Snakemake runs bash with pipefail, so a failing aligner fails the job and its output is removed.
rule align:
    input:
        reads=lambda wildcards: READS[wildcards.sample],
        fasta=FASTA,
        bwa=rules.bwa_index.output,
        seeds=rules.swpipe_index.output if SEARCH else [],
    output:
        bam=OUT / "bam/{sample}.bam",
        csi=OUT / "bam/{sample}.bam.csi",
        stats=OUT / "stats/{sample}.swpipe.json",
        sections=[OUT / f"stats/{{sample}}.swpipe_{name}_mqc.json" for name in SECTIONS],
    log:
        OUT / "logs/align/{sample}.log",
    params:
        bwa=BWA,
        group=r"@RG\tID:{sample}\tSM:{sample}",
        command=config["command"],
        backend="opencl" if GPU else "cpu",
        args=lambda wildcards, input: SWPIPE_ARGS + [f"--index={path}" for path in input.seeds],
        multiqc=subpath(output.stats, strip_suffix=".swpipe.json"),
    threads: 8
    resources:
        gpu=int(GPU),
    conda:
        "../envs/tools.yaml"
    shell:
        # -K makes bwa's result independent of the number of threads.
        """
        exec 2> {log:q}
        bwa mem -t {threads} -K 100000000 -R {params.group:q} {params.bwa:q} {input.reads:q} |
            swpipe {params.command} -r {input.fasta:q} -u -t {threads} --backend {params.backend} \
                --stats {output.stats:q} --multiqc {params.multiqc:q} {params.args:q} |
            samtools sort -@ {threads} --write-index -o {output.bam:q}
        """


rule multiqc:
    input:
        expand(rules.align.output.sections, sample=READS),
    output:
        report=OUT / "multiqc/multiqc_report.html",
        data=directory(OUT / "multiqc/multiqc_data"),
    log:
        OUT / "logs/multiqc.log",
    params:
        folder=subpath(output.report, parent=True),
    conda:
        "../envs/tools.yaml"
    shell:
        "multiqc --strict --force --no-version-check -o {params.folder:q} {input:q} &> {log:q}"
