from pathlib import Path

import pytest
from support import ROOT, gapped, records, run, sorted_records

SHELL = ROOT / "workflows/shell"


def minimap2():
    run("minimap2", "-ax", "sr", "-o", "minimap2.sam", "ref.fa", "a_1.fq.gz", "a_2.fq.gz")
    return records("minimap2.sam")


def test_repair_indels_gives_each_planted_indel_its_reads():
    run(SHELL / "repair-indels.sh", "ref.fa", "aligned.sam", "my out.bam", "my out.vcf")
    assert gapped(sorted_records("my out.bam")) >= gapped(records("aligned.sam")) + 20
    calls = run(
        "bcftools", "query", "-i", "INDEL=1", "-f", r"%POS %REF %ALT[ %AD{1}]\n", "my out.vcf"
    )
    rows = [line.split() for line in calls.stdout.splitlines()]
    found = [(int(at), len(alt) - len(ref)) for at, ref, alt, _ in rows]
    assert found == [(3000, -6), (8998, 4), (16000, -12)]
    assert all(int(depth) > 12 for *_, depth in rows)  # bwa mem alone gives 9, 12 and 2


def test_repair_indels_refuses_to_overwrite_its_input():
    run(SHELL / "repair-indels.sh", "ref.fa", "aligned.sam", "./aligned.sam", "o.vcf", status=2)
    assert records("aligned.sam")


def test_left_align_moves_a_gap_and_keeps_clips():
    chr1 = "".join(Path("ref.fa").read_text().split(">")[1].split()[1:])
    start = chr1.index("CAAAAG", 100) - 50
    read = chr1[start : start + 54] + chr1[start + 55 : start + 101]
    with open("aligned.sam", "a") as sam:
        print(
            "late", 0, "chr1", start + 1, 60, "54M1D46M", "*", 0, 0, read, "*", sep="\t", file=sam
        )
    run("samtools", "sort", "-o", "sorted.bam", "aligned.sam")
    run(SHELL / "left-align.sh", "ref.fa", "sorted.bam", "out.bam")
    before, after = records("sorted.bam"), sorted_records("out.bam", 881)
    assert [read.cigar for read in after if read.name == "late"] == ["51M1D49M"]
    clipped = [sum("S" in read.cigar for read in reads) for reads in (before, after)]
    assert clipped[0] == clipped[1] > 0


def test_true_xs_finds_the_repeat_copies():
    before = minimap2()
    run(SHELL / "true-xs.sh", "ref.fa", "minimap2.sam", "out.bam")
    after = records("out.bam")
    assert [read[:5] for read in after] == [read[:5] for read in before]
    assert not any("XS" in read.tags for read in before)

    def margins(first, last):
        inside = [r for r in after if r.contig == "chr1" and first <= r.position <= last]
        return [int(read.tags["AS"]) - int(read.tags["XS"]) for read in inside]

    assert max(margins(5001, 5700)) <= 25
    assert min(margins(1, 4800)) >= 70


def test_after_liftover_describes_the_new_assembly():
    # The new assembly has lost the repeat's three copies, and a stretch of unique sequence differs.
    contigs = [entry.split() for entry in Path("ref.fa").read_text().split(">")[1:]]
    genome = {name: list("".join(lines)) for name, *lines in contigs}
    for name, start in [("chr1", 11000), ("chr2", 2000), ("chr2", 7000)]:
        genome[name][start : start + 800] = "N" * 800
    genome["chr1"][1000:2000:50] = ["C" if b == "A" else "A" for b in genome["chr1"][1000:2000:50]]
    Path("new.fa").write_text("".join(f">{n}\n{''.join(b)}\n" for n, b in genome.items()))
    run(SHELL / "after-liftover.sh", "new.fa", "aligned.sam", "out.bam")

    both = [p for p in zip(records("aligned.sam"), records("out.bam")) if p[0].contig == "chr1"]
    repeat = [(old, new) for old, new in both if 5000 < old.position < 5700]
    differing = [(old, new) for old, new in both if 1000 < old.position < 1900]
    assert repeat and differing
    assert all(int(old.tags["XS"]) > 70 and new.tags["XS"] == "0" for old, new in repeat)
    assert all(int(new.tags["NM"]) > int(old.tags["NM"]) for old, new in differing)


def test_rescue_mates_places_the_noisy_mates():
    assert sum(bool(read.flag & 4) for read in minimap2()) == 12
    run(SHELL / "rescue-mates.sh", "ref.fa", "a_1.fq.gz", "a_2.fq.gz", "out.bam")
    noisy = [read for read in sorted_records("out.bam") if read.name.startswith("noisy")]
    assert len(noisy) == 24
    assert all(read.flag & 6 == 2 and read.contig == "chr2" for read in noisy)


def test_a_failing_aligner_leaves_no_output(failing_aligners):
    run(SHELL / "rescue-mates.sh", "ref.fa", "a_1.fq.gz", "a_2.fq.gz", "out.bam", status=3)
    assert not list(Path().glob("out.bam*"))


@pytest.mark.parametrize("recipe", sorted(SHELL.iterdir()), ids=lambda path: path.name)
def test_usage(recipe):
    assert run(recipe, status=2).stderr.startswith("usage: ")
