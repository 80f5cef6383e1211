import csv
import re
import shlex
from pathlib import Path

from snakemake.exceptions import WorkflowError


def existing_file(key: str) -> Path:
    if not config[key]:
        raise WorkflowError(f"Name a file with --config {key}=FILE.")
    path = Path(config[key]).absolute()
    if not path.is_file():
        raise WorkflowError(f"{key}: no such file: {path}")
    return path


def switch(key: str) -> bool:
    """The command line may hand over the word rather than the truth value."""
    word = str(config[key]).lower()
    if word not in ("true", "false"):
        raise WorkflowError(f"{key} must be true or false, not {config[key]}.")
    return word == "true"


def read_sheet(sheet: Path) -> dict[str, list[Path]]:
    """Each sample's one or two FASTQ files."""
    lines = sheet.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    filled = [line for line in lines if line.strip(", \t")]
    header, *rows = [[cell.strip() for cell in row] for row in csv.reader(filled)] or [[]]
    if not rows or not {"sample", "fastq_1", "fastq_2"} <= set(header):
        raise WorkflowError(
            f"{sheet}: expected the header sample,fastq_1,fastq_2 and a row for each sample, in UTF-8."
        )
    reads = {}
    for row in (dict(zip(header, cells)) for cells in rows):
        sample = row.get("sample", "")
        where = f"{sheet}: sample '{sample}'"
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]*", sample):
            raise WorkflowError(f"{where}: a name is a letter or digit, then those or . _ -")
        if sample in reads:
            raise WorkflowError(f"{where} is listed twice.")
        if not row.get("fastq_1"):
            raise WorkflowError(f"{where} has no fastq_1.")
        reads[sample] = [sheet.parent / row[key] for key in ("fastq_1", "fastq_2") if row.get(key)]
        for path in reads[sample]:
            if not path.is_file():
                raise WorkflowError(f"{where}: no such file: {path}")
    return reads


if config["command"] not in ("realign", "rescore"):
    raise WorkflowError(f"command must be realign or rescore, not {config['command']}.")

READS = read_sheet(existing_file("input"))
FASTA = existing_file("fasta")
OUT = Path(str(config["outdir"]))
SEARCH = switch("search")
GPU = switch("gpu")
SWPIPE_ARGS = shlex.split(config["swpipe_args"] or "")
