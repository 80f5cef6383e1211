process SAMTOOLS_INDEX {
    tag "${meta.id}"
    label 'process_single'

    input:
    tuple val(meta), path(alignments, stageAs: 'alignments')

    output:
    tuple val(meta), path("alignments.{csi,crai}"), emit: index

    script:
    """
    samtools index -c ${alignments} || {
        echo 'Sample ${meta.id} needs a whole BAM or CRAM file that is sorted by position.' >&2
        exit 1
    }
    """

    stub:
    """
    touch alignments.csi
    """
}
