#!/usr/bin/env python3
"""Print the licence notices of the crates in the binary, and of the C libraries that they bundle."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
NOTICE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)
# These cover no code in the binary. Of XZ Utils it holds only liblzma, which is not under the GPL.
NOT_LINKED = re.compile(r"(^|/)(tests|contrib)/|^xz-[^/]*/COPYING\.L?GPL")
RULE = "=" * 80


class Crate(NamedTuple):
    title: str
    licence: str
    authors: list[str]
    folder: Path


def output(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout


def linked_crates() -> list[Crate]:
    """Build scripts and macros run at build time, so the binary does not hold them."""
    tree = output("cargo", "tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {" ".join(line.split()[:2]) for line in tree.splitlines()}
    platform = f"--filter-platform={output('rustc', '--print=host-tuple').strip()}"
    metadata = json.loads(output("cargo", "metadata", "--locked", "--format-version=1", platform))
    return [
        Crate(title, package["license"], package["authors"], Path(package["manifest_path"]).parent)
        for package in metadata["packages"]
        if (title := f"{package['name']} v{package['version']}") in linked and package["source"]
    ]


def notices(crate: Crate) -> dict[str, str]:
    """Each notice's text, by its path in the crate."""
    paths = (path for path in crate.folder.rglob("*") if NOTICE.match(path.name) and path.is_file())
    names = sorted(path.relative_to(crate.folder).as_posix() for path in paths)
    return {
        name: (crate.folder / name).read_text(encoding="utf-8", errors="replace").strip()
        for name in names
        if not NOT_LINKED.search(name)
    }


def mit_notice(holders: str) -> str:
    """For code that declares the MIT licence but comes without its text."""
    terms = (ROOT / "LICENSE").read_text(encoding="utf-8").strip()
    return f"Copyright (c) {holders}\n\n{terms[terms.index('Permission is hereby granted') :]}"


def main() -> None:
    crates = linked_crates()
    users: dict[str, list[str]] = defaultdict(list)
    users[mit_notice("The Rust Project Contributors")].append("The Rust standard library")
    for crate in crates:
        texts = notices(crate)
        if not texts:
            if "MIT" not in re.split(" OR |/", crate.licence or ""):
                sys.exit(f"notices.py: {crate.title} has no licence file, and is not under MIT")
            names = ", ".join(author.partition(" <")[0] for author in crate.authors)
            texts = {"MIT, as it declares": mit_notice(names or f"The authors of {crate.title}")}
        for name, text in texts.items():
            users[text].append(f"{crate.title}: {name}")

    lines = ["swpipe holds the Rust standard library, these crates, and C libraries within them.\n"]
    lines += [f"{crate.title}: {crate.licence}" for crate in crates]
    for text, titles in users.items():
        lines += ["", RULE, *titles, RULE, "", text]
    sys.stdout.buffer.write("\n".join([*lines, ""]).encode())


if __name__ == "__main__":
    main()
