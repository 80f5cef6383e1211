import os
import re
import shutil
import sys
import tomllib
from pathlib import Path

from support import EXAMPLES, ROOT, run


def version(binary="swpipe"):
    return run(binary, "--version").stdout.split()[1]


def test_the_tarball_unpacks_into_a_working_prefix():
    environment = os.environ | {"SWPIPE": shutil.which("swpipe")}
    tarball = run(ROOT / "packaging/tarball.sh", "my dist", env=environment).stdout.strip()
    run("tar", "-xf", tarball, "--strip-components=1")
    assert version("bin/swpipe") == version()
    for name in [
        "man/man1/swpipe-realign.1",
        "bash-completion/completions/swpipe",
        "zsh/site-functions/_swpipe",
        "fish/vendor_completions.d/swpipe.fish",
        "doc/swpipe/LICENSE",
        "doc/swpipe/README.md",
        "doc/swpipe/docs/install.md",
        "doc/swpipe/examples/ref.fa",
    ]:
        assert Path("share", name).stat().st_size > 0
    for page in Path("share/doc/swpipe").rglob("*.md"):
        for link in re.findall(r"\]\(([^):#]+)[)#]", page.read_text()):
            assert (page.parent / link).exists(), f"{page} links to {link}"


def test_the_images_prefix_has_the_notices_and_the_matrices():
    run(ROOT / "packaging/install.sh", shutil.which("swpipe"), "prefix")
    docs = Path("prefix/share/doc/swpipe")
    assert sorted(os.listdir(docs / "matrices")) == sorted(os.listdir(ROOT / "matrices"))
    assert (docs / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    notices = (docs / "THIRD-PARTY-NOTICES").read_text()
    for crate in tomllib.loads((ROOT / "Cargo.toml").read_text())["dependencies"]:
        assert len(re.findall(rf"^{crate} v\S+: ", notices, re.MULTILINE)) >= 2, crate
    # These hold htslib, bzip2, zlib, libdeflate and liblzma.
    for holder in ["Genome Research", "Julian R Seward", "Mark Adler", "Eric Biggers", "XZ Utils"]:
        assert holder in notices


def test_the_conda_recipe_has_the_binarys_version():
    assert f'version: "{version()}"' in (ROOT / "packaging/conda/meta.yaml").read_text()
    for module in (ROOT / "workflows/nextflow/modules/swpipe").iterdir():
        assert f"swpipe={version()}\n" in (module / "environment.yml").read_text()


def test_the_example_is_what_its_generator_writes():
    names = ["ref.fa", "a_1.fq.gz", "a_2.fq.gz", "b_1.fq.gz", "b_2.fq.gz"]
    for name in names:
        Path(name).unlink()
    run(sys.executable, "generate.py")
    assert run("zcat", "-f", *names).stdout == run("zcat", "-f", *names, cwd=EXAMPLES).stdout
