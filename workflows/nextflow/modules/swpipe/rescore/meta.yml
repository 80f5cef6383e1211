name: swpipe_rescore
description: Write fresh AS, XS, NM and MD tags, and leave every alignment as it is
keywords: [alignment score, tags, bam]
tools:
  - swpipe:
      description: Exact Smith-Waterman rescoring and realignment of SAM, BAM and CRAM
      doi: no DOI available
      licence: [MIT]
      identifier: ""
input:
  - - meta:
        type: map
        description: "The sample, such as `[id: 'a']`"
    - alignments:
        type: file
        description: Aligned reads, in any order
        pattern: "*.{bam,cram,sam}"
  - - meta2:
        type: map
        description: "The reference, such as `[id: 'genome']`"
    - fasta:
        type: file
        description: The reference, plain or gzip
        pattern: "*.{fa,fasta,fna}{,.gz}"
  - - meta3:
        type: map
        description: "The reference, such as `[id: 'genome']`"
    - index:
        type: file
        description: The output of SWPIPE_INDEX, which turns search on, or `[]`
        pattern: "*.swx"
output:
  alignments:
    - - meta:
          type: map
          description: "The sample, such as `[id: 'a']`"
      - "*.{bam,cram,sam}":
          type: file
          description: The records, in the format that `ext.suffix` names (bam by default)
  alignments_index:
    - - meta:
          type: map
          description: "The sample, such as `[id: 'a']`"
      - "*.{csi,crai}":
          type: file
          description: Their index, if `ext.args` has `--write-index`
  stats:
    - - meta:
          type: map
          description: "The sample, such as `[id: 'a']`"
      - "*.swpipe.json":
          type: file
          description: The summary of the run
  multiqc:
    - - meta:
          type: map
          description: "The sample, such as `[id: 'a']`"
      - "*_mqc.json":
          type: file
          description: Sections for MultiQC
  versions_swpipe: &versions
    - - ${task.process}:
          type: string
          description: The name of the process
      - swpipe:
          type: string
          description: The name of the tool
      - "swpipe -V | sed 's/.* //'":
          type: eval
          description: The version of the tool
topics:
  versions: *versions
authors:
  - The swpipe authors
