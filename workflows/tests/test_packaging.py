import os
import shutil
import sys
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


def test_the_conda_recipe_has_the_binarys_version():
    assert f'version: "{version()}"' in (ROOT / "packaging/conda/meta.yaml").read_text()


def test_the_example_is_what_its_generator_writes():
    names = ["ref.fa", "a_1.fq.gz", "a_2.fq.gz", "b_1.fq.gz", "b_2.fq.gz"]
    for name in names:
        Path(name).unlink()
    run(sys.executable, "generate.py")
    assert run("zcat", "-f", *names).stdout == run("zcat", "-f", *names, cwd=EXAMPLES).stdout
