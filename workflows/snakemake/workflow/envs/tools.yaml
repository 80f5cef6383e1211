# swpipe itself comes from PATH.
channels:
  - conda-forge
  - bioconda
dependencies:
  - bwa >=0.7.17
  - multiqc >=1.35
  - samtools >=1.16
