"""Reads and checks the sample sheet."""

import csv
import re
from typing import NamedTuple


class Sample(NamedTuple):
    """It has either reads or alignments."""

    reads: list[Path]
    alignments: Path | None = None
    index: Path | None = None


def sheet_cells(sheet: Path) -> list[list[str]]:
    """Spreadsheets add a byte order mark and empty rows, and choose the separator by locale."""
    text = sheet.read_text(encoding="utf-8-sig", errors="replace")
    lines = [line for line in text.splitlines() if line.strip(",; \t")]
    separator = max(",;\t", key=lines[0].count) if lines else ","
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in rows]


def sheet_sample(sheet: Path, row: dict[str, str], outdir: Path) -> Sample:
    where = f"{sheet}: sample '{row.get('sample', '')}'"
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]*", row.get("sample", "")):
        raise WorkflowError(f"{where}: a name is a letter or digit, then those or . _ -")
    columns = [column for column in ("fastq_1", "fastq_2", "bam", "cram") if row.get(column)]
    if columns not in (["fastq_1"], ["fastq_1", "fastq_2"], ["bam"], ["cram"]):
        raise WorkflowError(
            f"{where} has {' and '.join(columns) or 'no file'}, "
            "but needs either fastq_1, with fastq_2 if paired, or bam or cram."
        )
    paths = [existing_file(sheet.parent / row[column], where) for column in columns]
    if len(paths) == 2 and paths[0].samefile(paths[1]):
        raise WorkflowError(f"{where} has one file as both mates: {paths[0]}")
    if "fastq_1" in columns:
        return Sample(paths)
    if paths[0].resolve().parent == (outdir / "bam").resolve():
        raise WorkflowError(f"{where}: {paths[0]} lies where the results go. Choose another outdir.")
    suffixes = ["crai"] if paths[0].suffix == ".cram" else ["csi", "bai"]
    return Sample([], paths[0], current_index(paths[0], suffixes))


def sheet_samples(sheet: Path, outdir: Path) -> dict[str, Sample]:
    names, *rows = sheet_cells(sheet) or [[]]
    header = [name.lower() for name in names]
    # A misspelt fastq_2 would otherwise make every sample single-end.
    has_files = "fastq_2" in header if "fastq_1" in header else {"bam", "cram"} & set(header)
    if not rows or "sample" not in header or not has_files:
        raise WorkflowError(
            f"{sheet}: expected the header sample,fastq_1,fastq_2 or sample,bam "
            "and a row for each sample, in UTF-8."
        )
    samples = {}
    for row in (dict(zip(header, cells)) for cells in rows):
        sample = sheet_sample(sheet, row, outdir)
        if row["sample"] in samples:
            raise WorkflowError(f"{sheet}: sample '{row['sample']}' is listed twice.")
        samples[row["sample"]] = sample
    return samples
