"""Writes a genome of 3.1 billion bases: the chromosomes given, then diverged copies of them.

Each stretch of a copy diverges at a rate of its own. Most stand for old duplications, and one in a
hundred for a recent one. The rate is that of substitutions, and a short indel comes with every tenth.
"""

import argparse
import functools
import itertools
import multiprocessing
import random
import sys
from pathlib import Path

STRETCH = 10_000
OLD, RECENT, RECENT_SHARE = (0.10, 0.20), (0.01, 0.05), 0.01
LONGEST_INDEL = 5
LINE = 60

# XOR with 1, 2 or 3 turns the code of a base into another's, and leaves that of N standing for N.
CODES = bytes(b"ACGT".find(letter) & 7 for letter in range(256))
LETTERS = b"ACGT".ljust(256, b"N")


@functools.cache
def chromosome(path: Path) -> tuple[str, bytes]:
    name, _, lines = path.read_bytes().partition(b"\n")
    return name[1:].split()[0].decode(), lines.replace(b"\n", b"").upper()


@functools.cache
def changes(in_256: int) -> bytes:
    """Translates a random byte to what a base's code is XORed with."""
    return bytes(1 + draw % 3 if draw < in_256 else 0 for draw in range(256))


def diverged(rng: random.Random, bases: bytes) -> bytes:
    rate = rng.uniform(*(RECENT if rng.random() < RECENT_SHARE else OLD))
    mask = rng.randbytes(len(bases)).translate(changes(round(256 * rate)))
    codes = int.from_bytes(bases.translate(CODES)) ^ int.from_bytes(mask)
    copy = bytearray(codes.to_bytes(len(bases)).translate(LETTERS))
    for _ in range(round(len(bases) * rate / 10)):
        draw, at = divmod(rng.getrandbits(32), len(copy))
        size = 1 + draw // 2 % LONGEST_INDEL
        # An insertion doubles the bases beside it, as slippage does.
        copy[at : at + size] = copy[at : at + size] * 2 * (draw % 2)
    return bytes(copy)


def contig(plan: tuple[Path, int, int]) -> bytes:
    """Copy 0 is the chromosome itself."""
    path, number, length = plan
    name, bases = chromosome(path)
    if number:
        name = f"{name}.{number}"
        rng, starts = random.Random(name), range(0, length, STRETCH)
        bases = b"".join(diverged(rng, bases[start : start + STRETCH]) for start in starts)
    lines = (bases[start : start + LINE] for start in range(0, len(bases), LINE))
    return b"\n".join([f">{name}".encode(), *lines, b""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chromosomes", nargs="+", type=Path, help="FASTA files of one contig each")
    parser.add_argument("--bases", type=int, default=3_100_000_000)
    args = parser.parse_args()
    plans, left = [], args.bases
    for turn, path in enumerate(itertools.cycle(args.chromosomes)):
        if left <= 0:
            break
        length = min(left, len(chromosome(path)[1]))
        plans.append((path, turn // len(args.chromosomes), length))
        left -= length
    with multiprocessing.Pool() as pool:
        sys.stdout.buffer.writelines(pool.imap(contig, plans))


if __name__ == "__main__":
    main()
