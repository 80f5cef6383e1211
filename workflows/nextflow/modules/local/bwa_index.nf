process BWA_INDEX {
    tag "${meta.id}"
    label 'process_single'

    input:
    tuple val(meta), path(fasta, stageAs: 'reference.fa')

    output:
    tuple val(meta), path("bwa.*"), emit: index

    script:
    """
    bwa index -p bwa ${fasta}
    """

    stub:
    """
    touch bwa.bwt
    """
}
