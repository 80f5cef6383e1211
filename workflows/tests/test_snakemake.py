import json
from pathlib import Path

import pytest
from support import (
    BAD_SHEETS,
    ROOT,
    SPREADSHEET,
    check_repaired,
    check_report,
    run,
    sorted_records,
)

WORKFLOW = ROOT / "workflows/snakemake"


def snakemake(*flags, status=0, **settings):
    settings = {"input": "samples.csv", "fasta": "ref.fa", **settings}
    config = [f"{key}={value}" for key, value in settings.items()]
    command = ["snakemake", *flags, "-s", WORKFLOW / "workflow/Snakefile", "--cores", "2"]
    done = run(*command, "--config", *config, status=status)
    return done.stdout + done.stderr


def test_from_the_sheet_to_the_report():
    snakemake(search="true", swpipe_args="-x indel")
    for sample in "ab":
        check_repaired(f"results/bam/{sample}.bam", f"results/stats/{sample}.swpipe.json", sample)
    check_report("results/multiqc", {"a", "b"})


def test_a_spreadsheet_in_a_folder_with_an_awkward_name(monkeypatch):
    Path("samples.csv").write_text(SPREADSHEET)
    folder = Path.cwd().rename(Path.cwd().with_name("Jo's $HOME (v2); x"))
    monkeypatch.chdir(folder.parent)
    snakemake(
        input=folder / "samples.csv", fasta=folder / "ref.fa", outdir="o ut", command="rescore"
    )
    assert not any("OA" in read.tags for read in sorted_records("o ut/bam/a.bam"))
    assert not any(read.flag & 1 for read in sorted_records("o ut/bam/b.bam", 440))
    summary = json.loads(Path("o ut/stats/b.swpipe.json").read_text())
    assert (summary["command"], summary["sample"], summary["search"]) == ("rescore", "b", None)


def test_a_failing_aligner_fails_the_job(failing_aligners):
    assert "Error in rule align" in snakemake("results/bam/a.bam", status=1)
    assert "swpipe: 880 records" in Path("results/logs/align/a.log").read_text()
    assert not list(Path("results").glob("bam/*"))


def test_gpu_never_falls_back(no_opencl):
    assert "gpu=1" in snakemake("results/bam/a.bam", status=1, gpu="true")
    assert "OpenCL" in Path("results/logs/align/a.log").read_text()


def test_the_slurm_profile_sizes_the_jobs():
    plan = snakemake("--dry-run", "--profile", WORKFLOW / "profiles/slurm", search="true")
    assert all(f"mem_mb={size}" in plan for size in [4000, 8000, 20000, 32000])


@pytest.mark.parametrize(("sheet", "message"), BAD_SHEETS)
def test_a_bad_sheet_is_explained(sheet, message):
    Path("samples.csv").write_text(sheet)
    assert message in snakemake(status=1)
