include { bwaCommand } from '../../functions/commands'

// Shards and the discovery of indels need sorted reads.
process BWA_SORT {
    tag "${meta.id}"
    label 'process_high'

    input:
    tuple val(meta), path(reads, stageAs: 'reads_?.fq')
    path bwa, stageAs: 'bwa/*'

    output:
    tuple val(meta), path("sorted.bam"), path("sorted.bam.csi"), emit: bam
    tuple val("${task.process}"), val('bwa'), eval("bwa 2>&1 | sed -n 's/^Version: //p'"), topic: versions, emit: versions_bwa
    tuple val("${task.process}"), val('samtools'), eval("samtools --version | sed -n '1s/.* //p'"), topic: versions, emit: versions_samtools

    script:
    """
    set -o pipefail
    ${bwaCommand(task, meta.id)} ${reads} | samtools sort -@ ${task.cpus} -l 1 --write-index -o sorted.bam
    """

    stub:
    """
    touch sorted.bam sorted.bam.csi
    """
}
