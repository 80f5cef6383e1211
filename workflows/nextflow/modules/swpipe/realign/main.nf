process SWPIPE_REALIGN {
    tag "${meta.id}"
    label 'process_medium'
    label 'process_gpu'

    // swpipe tells formats by content. Fixed names cannot collide with the output's.
    input:
    tuple val(meta), path(alignments, stageAs: 'alignments')
    tuple val(meta2), path(fasta, stageAs: 'reference.fa')
    tuple val(meta3), path(index, stageAs: 'reference.swx')

    output:
    tuple val(meta), path("*.{bam,cram,sam}"), emit: alignments
    tuple val(meta), path("*.{csi,crai}"), emit: alignments_index, optional: true
    tuple val(meta), path("*.vcf"), emit: indels, optional: true
    tuple val(meta), path("*.swpipe.json"), emit: stats
    tuple val(meta), path("*_mqc.json"), emit: multiqc
    tuple val("${task.process}"), val('swpipe'), eval("swpipe -V | sed 's/.* //'"), topic: versions, emit: versions_swpipe

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = "${task.ext.prefix ?: meta.id}".replace("'", "'\\''")
    def suffix = task.ext.suffix ?: 'bam'
    def backend = task.accelerator ? 'opencl' : 'cpu'
    def search = index ? "--index ${index}" : ''
    """
    swpipe realign \\
        --reference ${fasta} \\
        --threads ${task.cpus} \\
        --backend ${backend} \\
        --output='${prefix}.${suffix}' \\
        --stats='${prefix}.swpipe.json' \\
        --multiqc='${prefix}' \\
        --sample='${prefix}' \\
        ${search} \\
        ${args} \\
        ${alignments}
    """

    stub:
    def prefix = "${task.ext.prefix ?: meta.id}".replace("'", "'\\''")
    def suffix = task.ext.suffix ?: 'bam'
    """
    touch -- '${prefix}.${suffix}' '${prefix}.swpipe.json' '${prefix}.swpipe_general_mqc.json'
    """
}
