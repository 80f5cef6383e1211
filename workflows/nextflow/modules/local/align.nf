// One pipe, so that no unsorted file is written. main.nf has checked the sample's name.
process ALIGN {
    tag "${meta.id}"
    label 'process_high'
    label 'process_gpu'

    input:
    tuple val(meta), path(reads, stageAs: 'reads_?.fq')
    tuple val(meta2), path(fasta, stageAs: 'reference.fa')
    tuple val(meta3), path(bwa, stageAs: 'bwa')
    tuple val(meta4), path(index, stageAs: 'reference.swx')
    val command

    output:
    tuple val(meta), path("*.bam"), path("*.bam.csi"), emit: bam
    tuple val(meta), path("*.swpipe.json"), emit: stats
    tuple val(meta), path("*_mqc.json"), emit: multiqc
    tuple val("${task.process}"), val('bwa'), eval("bwa 2>&1 | sed -n 's/^Version: //p'"), topic: versions, emit: versions_bwa
    tuple val("${task.process}"), val('swpipe'), eval("swpipe -V | sed 's/.* //'"), topic: versions, emit: versions_swpipe
    tuple val("${task.process}"), val('samtools'), eval("samtools --version | sed -n '1s/.* //p'"), topic: versions, emit: versions_samtools

    script:
    def args = task.ext.args ?: ''
    def backend = task.accelerator ? 'opencl' : 'cpu'
    def search = index ? "--index ${index}" : ''
    // -K makes bwa's result independent of the number of threads.
    """
    set -o pipefail
    bwa mem -t ${task.cpus} -K 100000000 -R '@RG\\tID:${meta.id}\\tSM:${meta.id}' ${bwa}/reference ${reads} |
        swpipe ${command} -r ${fasta} -u -t ${task.cpus} --backend ${backend} \\
            --stats '${meta.id}.swpipe.json' --multiqc '${meta.id}' ${search} ${args} |
        samtools sort -@ ${task.cpus} --write-index -o '${meta.id}.bam'
    """

    stub:
    """
    touch '${meta.id}.bam' '${meta.id}.bam.csi' '${meta.id}.swpipe.json' '${meta.id}.swpipe_general_mqc.json'
    """
}
