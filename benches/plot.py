"""Draws docs/performance.svg from the tables in docs/performance.md."""

from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
BAR_WIDTH = 380


def row(page: str, start: str) -> list[str]:
    line = next(line for line in page.splitlines() if line.startswith(f"| {start} |"))
    return [cell.strip() for cell in line.strip("|").split("|")]


def colour(label: str) -> str:
    return "#1f6feb" if "swpipe" in label else "#9aa4ae"


def panel(top: int, title: str, unit: str, bars: dict[str, float]) -> str:
    shapes = [f'<text x="10" y="{top}" font-weight="bold">{title}</text>']
    for index, (label, value) in enumerate(bars.items()):
        y, width = top + 10 + 24 * index, BAR_WIDTH * value / max(bars.values())
        shapes += [
            f'<text x="190" y="{y + 14}" text-anchor="end">{label}</text>',
            f'<rect x="200" y="{y}" width="{width:.0f}" height="18" fill="{colour(label)}"/>',
            f'<text x="{206 + width:.0f}" y="{y + 14}">{value:g}{unit}</text>',
        ]
    return "\n".join(shapes)


def scatter(title: str, points: dict[str, tuple[float, float]]) -> str:
    """Each point has CPU seconds and indels missed. Both axes start at zero."""
    left, bottom, width, height = 70, 220, 420, 170
    slowest, worst = (max(axis) for axis in zip(*points.values()))
    shapes = [
        f'<text x="10" y="22" font-weight="bold">{title}</text>',
        f'<path d="M{left} {bottom - height - 10}V{bottom}h{width + 20}" fill="none" stroke="gray"/>',
        f'<text x="{left}" y="{bottom + 18}" text-anchor="middle">0</text>',
        f'<text x="{left + width}" y="{bottom + 18}" text-anchor="middle">{slowest:g} s</text>',
        f'<text x="{left - 8}" y="{bottom - height + 5}" text-anchor="end">{worst:,.0f}</text>',
    ]
    for label, (seconds, missed) in points.items():
        x, y = left + width * seconds / slowest, bottom - height * missed / worst
        shapes += [
            f'<circle cx="{x:.0f}" cy="{y:.0f}" r="5" fill="{colour(label)}"/>',
            f'<text x="{x + 9:.0f}" y="{y - 2:.0f}">{label}: {missed:,.0f}</text>',
        ]
    return "\n".join(shapes)


def main() -> None:
    page = (DOCS / "performance.md").read_text()

    def exact(source: str) -> float:
        _, rivals, found, _ = row(page, source)
        return round(100 * int(found) / int(rivals))

    shares = {"bwa mem": exact("XS of bwa mem"), "swpipe --search": exact("`--search`")}

    def point(command: str) -> tuple[float, float]:
        _, missed, _, seconds = row(page, f"`{command}`")
        return float(seconds), float(missed.replace(",", ""))

    points = {"bamleftalign": point("bamleftalign")} | {
        f"swpipe {command}": point(command)
        for command in ["realign", "realign -x indel", "realign --discover"]
    }
    (DOCS / "performance.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="650" height="345" font-family="sans-serif"'
        ' font-size="14">\n<rect width="650" height="345" fill="white"/>\n'
        f"{panel(275, 'Close rivals reported with their exact score', '%', shares)}\n"
        f"{scatter('Indels missing from CIGARs against CPU time, for 200,000 reads', points)}\n</svg>\n"
    )


if __name__ == "__main__":
    main()
