process SWPIPE_INDEX {
    tag "${meta.id}"
    label 'process_medium'

    input:
    tuple val(meta), path(fasta, stageAs: 'reference.fa')

    output:
    tuple val(meta), path("*.swx"), emit: index
    tuple val("${task.process}"), val('swpipe'), eval("swpipe -V | sed 's/.* //'"), topic: versions, emit: versions_swpipe

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = "${task.ext.prefix ?: meta.id}".replace("'", "'\\''")
    """
    swpipe index --threads ${task.cpus} --output='${prefix}.swx' ${args} ${fasta}
    """

    stub:
    def prefix = "${task.ext.prefix ?: meta.id}".replace("'", "'\\''")
    """
    touch -- '${prefix}.swx'
    """
}
