"""Paths, ways to run tools, and the expectations that both engines share."""

import json
import subprocess
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
RECORDS = 880
HEADER = "sample,fastq_1,fastq_2\n"
SPREADSHEET = (
    '\ufeff"sample",fastq_1,fastq_2\r\n\r\n a , a_1.fq.gz,"a_2.fq.gz"\r\n,,\r\nb,b_1.fq.gz,\r\n'
)
BAD_SHEETS = [
    (HEADER, "a row for each sample"),
    ("sample;fastq_1;fastq_2\na;a_1.fq.gz;a_2.fq.gz\n", "expected the header"),
    (HEADER + "a b,a_1.fq.gz,a_2.fq.gz\n", "a name is a letter or digit"),
    (HEADER + "a,a_1.fq.gz,\na,b_1.fq.gz,\n", "listed twice"),
    (HEADER + "a\n", "has no fastq_1"),
    (HEADER + "a,a_1.fq.gz,absent.fq.gz\n", "no such file"),
]


class Record(NamedTuple):
    name: str
    flag: int
    contig: str
    position: int
    cigar: str
    tags: dict


def run(*command, status=0, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def records(path):
    rows = [line.split("\t") for line in run("samtools", "view", path).stdout.splitlines()]
    return [
        Record(row[0], int(row[1]), row[2], int(row[3]), row[5], {t[:2]: t[5:] for t in row[11:]})
        for row in rows
    ]


def gapped(reads):
    return sum("I" in read.cigar or "D" in read.cigar for read in reads)


def sorted_records(bam, count=RECORDS):
    """The records of a BAM file that is whole, sorted and indexed."""
    run("samtools", "quickcheck", bam)
    reads = records(bam)
    places = [(read.contig == "*", read.contig, read.position) for read in reads]
    assert len(reads) == count
    assert places == sorted(places)
    on_chr2 = run("samtools", "view", "-c", bam, "chr2").stdout
    assert int(on_chr2) == sum(read.contig == "chr2" for read in reads) > 0
    return reads


def check_repaired(bam, stats, sample):
    """Of a paired sample after bwa mem and realign -x indel with search."""
    reads = sorted_records(bam)
    planted = [read for read in reads if read.name.startswith("indel")]
    assert gapped(planted) >= 40  # of 48; bwa mem alone has fewer than 30
    assert {read.tags["RG"] for read in reads} == {sample}
    summary = json.loads(Path(stats).read_text())
    assert summary["search"]
    assert summary["changed"]["realigned"] >= 15


def check_report(folder, samples):
    data = json.loads(Path(folder, "multiqc_data/multiqc_data.json").read_text())
    plots = {f"swpipe_{name}_plot" for name in ["changed", "skipped", "margin", "mapq"]}
    assert plots <= set(data["report_plot_data"])
    for table in ["general_stats", "swpipe_changed_plot", "swpipe_margin_plot"]:
        lines = Path(folder, f"multiqc_data/multiqc_{table}.txt").read_text().splitlines()
        assert {line.split("\t")[0] for line in lines} - {"Sample"} == samples
    assert "MAPQ before and after" in Path(folder, "multiqc_report.html").read_text()
