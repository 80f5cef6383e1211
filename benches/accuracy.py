"""Judges SAM records by the truth that dwgsim writes into read names, or by another run's tags."""

import re
from collections import Counter
from collections.abc import Iterator

TOLERANCE = 20
CLOSE = 50
MAPQ_BANDS = (0, 1, 10, 20, 30, 40, 60)


def primaries(path: str) -> Iterator[list[str]]:
    with open(path) as lines:
        records = (line.rstrip("\n").split("\t") for line in lines if line[0] != "@")
        yield from (record for record in records if not int(record[1]) & 0x900)


def placement(path: str) -> Counter[str]:
    """Reads and misplaced reads, in all and by the lower bound of their MAPQ band; and gaps."""
    seen: Counter[str] = Counter()
    for name, flag, contig, position, mapq, cigar, *_ in primaries(path):
        truth, mate = name.rsplit("_", 9), bool(int(flag) & 0x80)
        clip = re.match(r"\d+(?=[SH])", cigar)
        start = int(position) - int(clip[0] if clip else 0)
        placed = not int(flag) & 4 and contig == truth[0]
        wrong = not placed or abs(start - int(truth[1 + mate])) > TOLERANCE
        band = max(low for low in MAPQ_BANDS if low <= int(mapq))
        for key in ["all", str(band)] + ["sure"] * (band >= 30):
            seen[key] += 1
            seen[f"wrong {key}"] += wrong
        has_indel, is_gapped = not truth[7 + mate].endswith(":0"), bool(re.search("[ID]", cigar))
        seen["missed gaps"] += has_indel and not is_gapped
        seen["false gaps"] += is_gapped and not has_indel
    return seen


def best_two(path: str) -> dict[tuple[str, int], list[int]]:
    def scores(record: list[str]) -> list[int]:
        tags = {tag[:2]: int(tag[5:]) for tag in record[11:] if tag[:5] in ("AS:i:", "XS:i:")}
        return sorted([tags.get("AS", 0), tags.get("XS", 0)], reverse=True)

    return {(record[0], int(record[1]) & 0xC0): scores(record) for record in primaries(path)}


def best_two_of_parts(shared: str, *parts: str) -> dict[tuple[str, int], list[int]]:
    """Each part's reference holds that of `shared`, whose hits must count only once."""
    base = best_two(shared)
    scores = {read: list(two) for read, two in base.items()}
    for part in parts:
        for read, two in best_two(part).items():
            scores[read] += (Counter(two) - Counter(base[read])).elements()
    return {read: sorted(found, reverse=True)[:2] for read, found in scores.items()}


def rivals(path: str, *truth_paths: str) -> tuple[int, int, int]:
    """Close rivals of reads that score 120 or more; those with the exact score; those missed."""
    found = best_two(path)
    truths = best_two_of_parts(*truth_paths).items()
    close = [
        (found[read], two) for read, two in truths if two[0] >= 120 and two[0] - two[1] < CLOSE
    ]
    exact = sum(ours[1] == true[1] for ours, true in close)
    return len(close), exact, sum(ours[0] - ours[1] >= CLOSE for ours, _ in close)
