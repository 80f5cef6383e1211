"""Draws docs/performance.svg from the tables in docs/performance.md."""

from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
BAR_WIDTH = 380


def row(page: str, start: str) -> list[str]:
    line = next(line for line in page.splitlines() if line.startswith(f"| {start} |"))
    return [cell.strip() for cell in line.strip("|").split("|")]


def panel(top: int, title: str, unit: str, bars: dict[str, float]) -> str:
    shapes = [f'<text x="10" y="{top}" font-weight="bold">{title}</text>']
    for index, (label, value) in enumerate(bars.items()):
        y, width = top + 10 + 24 * index, BAR_WIDTH * value / max(bars.values())
        colour = "#1f6feb" if "swpipe" in label else "#9aa4ae"
        shapes += [
            f'<text x="190" y="{y + 14}" text-anchor="end">{label}</text>',
            f'<rect x="200" y="{y}" width="{width:.0f}" height="18" fill="{colour}"/>',
            f'<text x="{206 + width:.0f}" y="{y + 14}">{value:g}{unit}</text>',
        ]
    return "\n".join(shapes)


def main() -> None:
    page = (DOCS / "performance.md").read_text()

    def exact(source: str) -> float:
        _, rivals, found, _ = row(page, source)
        return round(100 * int(found) / int(rivals))

    shares = {"bwa mem": exact("XS of bwa mem"), "swpipe --search": exact("`--search`")}
    seconds = {
        "bwa mem": float(row(page, "bwa mem")[1]),
        "swpipe realign --search": float(row(page, "minimap2, `realign --search`")[1]),
        "swpipe realign": float(row(page, "bwa mem, `realign`")[1]),
    }
    (DOCS / "performance.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="650" height="205" font-family="sans-serif"'
        ' font-size="14">\n<rect width="650" height="205" fill="white"/>\n'
        f"{panel(22, 'Close rivals reported with their exact score', '%', shares)}\n"
        f"{panel(112, 'CPU time of each step, for 200,000 reads', ' s', seconds)}\n</svg>\n"
    )


if __name__ == "__main__":
    main()
