import os
import shutil
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import EXAMPLES, run


@pytest.fixture(autouse=True)
def example(tmp_path, monkeypatch):
    """Each test runs in a copy of the example, since tools write beside the reference."""
    shutil.copytree(EXAMPLES, tmp_path / "example")
    monkeypatch.chdir(tmp_path / "example")
    # Otherwise samtools looks for the reference of a CRAM file online.
    monkeypatch.setenv("REF_PATH", "/dev/null")


@pytest.fixture
def cohort(example):
    """Sample a as a BAM with an index and a CRAM without, and the files that ABILITIES names."""
    run("samtools", "sort", "-o", "sorted.bam", "aligned.sam")
    run("samtools", "index", "sorted.bam", "sorted.bai")
    run("samtools", "view", "-T", "ref.fa", "-o", "packed.cram", "sorted.bam")

    def bases(region):
        return "".join(run("samtools", "faidx", "ref.fa", region).stdout.splitlines()[1:])

    Path("host.fa").write_text(f">host\n{bases('chr2:8001-10000')}\n")
    header = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
    for name, position, length in [("first", 3000, 6), ("second", 16000, 12)]:
        allele = bases(f"chr1:{position}-{position + length}")
        record = f"chr1\t{position}\t.\t{allele}\t{allele[0]}\t.\tPASS\t.\n"
        Path(f"{name}.vcf").write_text(header + record)


@pytest.fixture
def failing_aligners(tmp_path, monkeypatch):
    """Aligners that write valid SAM and then fail, which only their exit status shows."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ["bwa", "minimap2"]:
        script = f'"{shutil.which(name)}" "$@" || exit\n[ "$1" = index ] || exit 3\n'
        (folder / name).write_text(f"#!/bin/sh\n{script}")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


@pytest.fixture
def no_opencl(tmp_path, monkeypatch):
    (tmp_path / "vendors").mkdir()
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path / "vendors"))
