name: swpipe_index
description: Store the seed index with which swpipe searches a whole reference
keywords: [index, reference, search]
tools:
  - swpipe:
      description: Exact Smith-Waterman rescoring and realignment of SAM, BAM and CRAM
      doi: no DOI available
      licence: [MIT]
      identifier: ""
input:
  - - meta:
        type: map
        description: "The reference, such as `[id: 'genome']`"
    - fasta:
        type: file
        description: The reference, plain or gzip
        pattern: "*.{fa,fasta,fna}{,.gz}"
output:
  index:
    - - meta:
          type: map
          description: "The reference, such as `[id: 'genome']`"
      - "*.swx":
          type: file
          description: The seed index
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
