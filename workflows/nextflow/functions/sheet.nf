// Reads and checks the sample sheet.

include { currentIndex ; existingFile ; isSameFile } from './files'

// Spreadsheets add a byte order mark and empty rows, and choose the separator by locale.
def sheetCells(sheet) {
    def lines = sheet.getText('UTF-8').replace('\uFEFF', '').readLines().findAll { line -> !line.matches('[,;\\s]*') }
    def separator = [',', ';', '\t'].max { mark -> lines ? lines[0].count(mark) : 0 }
    def outsideQuotes = '(?=(?:[^"]*"[^"]*")*[^"]*$)'
    return lines.collect { line ->
        line.split(separator + outsideQuotes, -1).collect { cell -> cell.trim().replaceAll('^"(.*)"$', '$1').replace('""', '"').trim() }
    }
}

def sheetSample(sheet, row, outdir) {
    def where = "${sheet}: sample '${row.sample ?: ''}'"
    if (!row.sample || !row.sample.matches('[A-Za-z0-9][A-Za-z0-9._-]*')) {
        error("${where}: a name is a letter or digit, then those or . _ -")
    }
    def columns = ['fastq_1', 'fastq_2', 'bam', 'cram'].findAll { column -> row[column] }
    if (![['fastq_1'], ['fastq_1', 'fastq_2'], ['bam'], ['cram']].contains(columns)) {
        error("${where} has ${columns.join(' and ') ?: 'no file'}, but needs either fastq_1, with fastq_2 if paired, or bam or cram.")
    }
    def paths = columns.collect { column ->
        existingFile(row[column].contains('://') ? file(row[column]) : sheet.resolveSibling(row[column]))
    }
    if (paths.size() == 2 && isSameFile(paths[0], paths[1])) {
        error("${where} has one file as both mates: ${paths[0]}")
    }
    if (row.fastq_1) {
        return [meta: [id: row.sample], reads: paths]
    }
    if (isSameFile(paths[0], outdir.resolve("bam/${paths[0].toRealPath().name}".toString()))) {
        error("${where}: ${paths[0]} lies where the results go. Choose another outdir.")
    }
    def suffixes = paths[0].extension == 'cram' ? ['crai'] : ['csi', 'bai']
    return [meta: [id: row.sample], alignments: paths[0], index: currentIndex(paths[0], suffixes)]
}

def sheetSamples(sheet, outdir) {
    def cells = sheetCells(sheet)
    def header = cells ? cells[0].collect { name -> name.toLowerCase() } : []
    // A misspelt fastq_2 would otherwise make every sample single-end.
    def hasFiles = header.contains('fastq_1') ? header.contains('fastq_2') : header.contains('bam') || header.contains('cram')
    if (cells.size() < 2 || !header.contains('sample') || !hasFiles) {
        error("${sheet}: expected the header sample,fastq_1,fastq_2 or sample,bam and a row for each sample, in UTF-8.")
    }
    def samples = cells.drop(1).collect { row -> sheetSample(sheet, [header, row].transpose().collectEntries(), outdir) }
    def repeated = samples.countBy { sample -> sample.meta.id }.find { _name, count -> count > 1 }
    if (repeated) {
        error("${sheet}: sample '${repeated.key}' is listed twice.")
    }
    return samples
}
