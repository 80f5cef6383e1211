// From a sample sheet through bwa mem, swpipe and samtools sort to a MultiQC report.

include { ALIGN } from './modules/local/align'
include { BWA_INDEX } from './modules/local/bwa_index'
include { MULTIQC } from './modules/local/multiqc'
include { SWPIPE_INDEX } from './modules/swpipe/index/main'

// Spreadsheets add a byte order mark and empty rows, which splitCsv would take for content.
def sheetText(sheet) {
    def lines = sheet.getText('UTF-8').replace('\uFEFF', '').readLines()
    return lines.findAll { line -> !line.matches('[,\\s]*') }.join('\n')
}

def existingFile(path) {
    // Nextflow leaves this character unescaped in the shell commands that stage a file.
    if (path.toString().contains('$')) {
        error("A path must hold no dollar sign: ${path}")
    }
    if (!path.exists()) {
        error("no such file: ${path}")
    }
    return path
}

def sheetSamples(sheet, rows) {
    if (!rows || !rows[0].keySet().containsAll(['sample', 'fastq_1', 'fastq_2'])) {
        error("${sheet}: expected the header sample,fastq_1,fastq_2 and a row for each sample, in UTF-8.")
    }
    return rows.collect { row ->
        def where = "${sheet}: sample '${row.sample}'"
        if (!row.sample || !row.sample.matches('[A-Za-z0-9][A-Za-z0-9._-]*')) {
            error("${where}: a name is a letter or digit, then those or . _ -")
        }
        if (rows.count { other -> other.sample == row.sample } > 1) {
            error("${where} is listed twice.")
        }
        if (!row.fastq_1) {
            error("${where} has no fastq_1.")
        }
        def names = row.fastq_2 ? [row.fastq_1, row.fastq_2] : [row.fastq_1]
        def reads = names.collect { name -> existingFile(name.contains('://') ? file(name) : sheet.resolveSibling(name)) }
        return [[id: row.sample], reads]
    }
}

workflow {
    if (!params.input || !params.fasta) {
        error('Name a sample sheet with --input and a reference with --fasta, or use -profile test.')
    }
    if (!['realign', 'rescore'].contains(params.command)) {
        error("--command must be realign or rescore, not ${params.command}.")
    }

    def sheet = existingFile(file(params.input, glob: false).toAbsolutePath())
    def fasta = existingFile(file(params.fasta, glob: false).toAbsolutePath())

    ch_fasta = channel.value([[id: 'reference'], fasta])
    ch_reads = channel.of(sheetText(sheet))
        .splitCsv(header: true, strip: true, quote: '"')
        .toList()
        .flatMap { rows -> sheetSamples(sheet, rows) }

    ch_index = channel.value([[:], []])
    if (params.search.toString().toBoolean()) {
        SWPIPE_INDEX(ch_fasta)
        ch_index = SWPIPE_INDEX.out.index
    }
    BWA_INDEX(ch_fasta)
    ALIGN(ch_reads, ch_fasta, BWA_INDEX.out.index, ch_index, params.command)

    ch_versions = channel.topic('versions')
        .map { _process, tool, version -> "${tool}: '${version}'".toString() }
        .unique()
        .collectFile(name: 'software_mqc_versions.yml', newLine: true, sort: true)
    ch_sections = ALIGN.out.multiqc.map { _meta, sections -> sections }.flatten()
    MULTIQC(ch_sections.mix(ch_versions).collect())
}
