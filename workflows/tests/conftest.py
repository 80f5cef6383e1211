import os
import shutil

import pytest

pytest.register_assert_rewrite("support")

from support import EXAMPLES


@pytest.fixture(autouse=True)
def example(tmp_path, monkeypatch):
    """Each test runs in a copy of the example, since tools write beside the reference."""
    shutil.copytree(EXAMPLES, tmp_path / "example")
    monkeypatch.chdir(tmp_path / "example")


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
