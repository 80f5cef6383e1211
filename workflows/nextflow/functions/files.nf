// Finds the user's files, and the indexes that lie beside them.

def existingFile(path) {
    // Nextflow leaves this character unescaped in the shell commands that stage a file.
    if (path.toString().contains('$')) {
        error("A path must hold no dollar sign: ${path}")
    }
    if (!path.exists() || path.isDirectory()) {
        error("no such file: ${path}")
    }
    return path
}

def beside(path, suffix) {
    return path.resolveSibling("${path.name}.${suffix}".toString())
}

// An absent file is the empty list, for which Nextflow stages nothing.
def optionalFile(path) {
    return path.exists() ? existingFile(path) : []
}

// An index that is older than its file may describe other content. swpipe too counts whole seconds.
def isCurrent(index, path) {
    return index.exists() && index.lastModified().intdiv(1000) >= path.lastModified().intdiv(1000)
}

// Both a.bam.bai and a.bai count as the index of a.bam.
def currentIndex(path, suffixes) {
    def names = [path, path.resolveSibling(path.baseName)]
    def candidates = names.collectMany { name -> suffixes.collect { suffix -> beside(name, suffix) } }
    def found = candidates.find { index -> isCurrent(index, path) }
    return found ? existingFile(found) : []
}

def isSameFile(path, other) {
    return other.exists() && java.nio.file.Files.isSameFile(path, other)
}
