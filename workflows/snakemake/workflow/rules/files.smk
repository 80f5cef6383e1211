"""Finds the user's files, and the indexes that lie beside them."""

from pathlib import Path

from snakemake.exceptions import WorkflowError


def existing_file(path: Path, where: str) -> Path:
    if not path.is_file():
        raise WorkflowError(f"{where}: no such file: {path}")
    return path


def is_current(index: Path, path: Path) -> bool:
    """An index older than its file may describe other content. swpipe too counts whole seconds."""
    return index.is_file() and int(index.stat().st_mtime) >= int(path.stat().st_mtime)


def current_index(path: Path, suffixes: list[str]) -> Path | None:
    """Both a.bam.bai and a.bai count as the index of a.bam."""
    names = [path, path.with_suffix("")]
    candidates = [Path(f"{name}.{suffix}") for name in names for suffix in suffixes]
    return next((index for index in candidates if is_current(index, path)), None)
