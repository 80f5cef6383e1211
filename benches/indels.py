"""Simulates reads from a sample rich in indels, and judges CIGARs by the truth in the reads' names."""

import random
import re
from bisect import bisect_left
from pathlib import Path
from typing import NamedTuple

from accuracy import primaries

CONTIG, START, END = "20", 30_000_000, 31_000_000
READ, PAIRS, SPACING = 150, 100_000, 1200
# A read spans an indel if it has this many bases before it, and after its repeat.
FLANK = 5
OTHER_STRAND = str.maketrans("ACGT", "TGCA")


class Indel(NamedTuple):
    """In its leftmost spelling, which could move `slide` bases right."""

    position: int
    deleted: int
    inserted: str
    slide: int

    @property
    def size(self) -> int:
        return len(self.inserted) - self.deleted


def draw(rng: random.Random, genome: str, position: int) -> Indel:
    """Sizes are even on a logarithmic scale. Half of the insertions are tandem duplications."""
    deletes = rng.random() < 0.5
    size = round((300 if deletes else 100) ** rng.random())
    copied = deletes or rng.random() < 0.5
    bases = genome[position : position + size] if copied else "".join(rng.choices("ACGT", k=size))
    while genome[position - 1] == bases[-1]:
        position, bases = position - 1, bases[-1] + bases[:-1]
    after = genome[position + size * deletes :][:1000]
    slide = next((k for k, (a, b) in enumerate(zip(bases + after, after)) if a != b), 1000)
    return Indel(position, size * deletes, "" if deletes else bases, slide)


class Haplotype:
    def __init__(self, genome: str, indels: list[Indel]) -> None:
        self.indels, self.bases, self.offsets = indels, "", list[int]()
        done = START
        for indel in indels:
            self.bases += genome[done : indel.position]
            self.offsets.append(len(self.bases))
            self.bases += indel.inserted
            done = indel.position + indel.deleted
        self.bases += genome[done:END]

    def truth(self, start: int) -> str:
        """The indels that a read touches, each with a star if the read spans it."""
        near = range(
            bisect_left(self.offsets, start - 400), bisect_left(self.offsets, start + READ)
        )
        notes = []
        for indel, offset in ((self.indels[k], self.offsets[k]) for k in near):
            past = offset + len(indel.inserted) + indel.slide
            spans = start + FLANK <= offset and past + FLANK <= start + READ
            if past > start:
                notes.append(f"{indel.position}{indel.size:+}~{indel.slide}{'*' * spans}")
        return ",".join(notes)


def sequenced(rng: random.Random, bases: str) -> str:
    """FASTQ's last three lines. Three bases are of low quality, and each is wrong one time in ten."""
    letters, qualities = list(bases), ["F"] * len(bases)
    for at in rng.sample(range(len(bases)), 3):
        qualities[at] = "+"
        if rng.random() < 0.1:
            letters[at] = rng.choice("ACGT".replace(letters[at], ""))
    return f"{''.join(letters)}\n+\n{''.join(qualities)}\n"


def simulate(reference: str) -> None:
    """Writes the interleaved pairs of a diploid sample to indels.fq, and its indels to indels.vcf."""
    rng = random.Random(5)
    genome = "".join(Path(reference).read_text().split("\n")[1:]).upper()
    indels = [draw(rng, genome, at) for at in range(START + SPACING, END - SPACING, SPACING)]
    copies = [rng.choice(["0", "1", "01"]) for _ in indels]
    haplotypes = [
        Haplotype(genome, [indel for indel, on in zip(indels, copies) if own in on]) for own in "01"
    ]
    with open("indels.vcf", "w") as vcf:
        vcf.write("##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n")
        for at, deleted, inserted, _ in indels:
            alleles = f"{genome[at - 1 : at + deleted]}\t{genome[at - 1]}{inserted}"
            vcf.write(f"{CONTIG}\t{at}\t.\t{alleles}\t.\t.\t.\n")
    with open("indels.fq", "w") as fastq:
        for number in range(PAIRS):
            haplotype, insert = rng.choice(haplotypes), max(READ, round(rng.gauss(380, 70)))
            left = rng.randrange(len(haplotype.bases) - insert)
            right = left + insert - READ
            name = f"@{number}|{haplotype.truth(left)}|{haplotype.truth(right)}\n"
            reverse = haplotype.bases[right : right + READ].translate(OTHER_STRAND)[::-1]
            fastq.writelines(
                name + sequenced(rng, bases)
                for bases in (haplotype.bases[left : left + READ], reverse)
            )


def judge(path: str) -> tuple[int, int, int]:
    """The indels that reads span, those of them that their CIGARs lack, and gaps that are not true."""
    spanned = missed = false = 0
    for name, flag, _, position, _, cigar, *_ in primaries(path):
        at, gaps = int(position) - 1, []
        for length, kind in re.findall(r"(\d+)(\D)", cigar):
            if kind in "ID":
                gaps.append((at, int(length) if kind == "I" else -int(length)))
            at += int(length) * (kind in "MD=X")
        truth = name.split("|")[2 if int(flag) & 0x80 else 1]
        for start, size, slide, spans in re.findall(r"(\d+)([+-]\d+)~(\d+)(\*?)", truth):
            near = range(int(start) - FLANK, int(start) + int(slide) + FLANK + 1)
            others = [gap for gap in gaps if gap[0] not in near or gap[1] != int(size)]
            spanned += len(spans)
            missed += len(spans) * (others == gaps)
            gaps = others
        false += len(gaps)
    return spanned, missed, false


if __name__ == "__main__":
    simulate("chr20.fa")
