"""Draws docs/speed.svg from the first two tables of docs/performance.md. Usage: python tools/chart.py"""

import math
import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
WIDTH, LEFT, DOUBLING, ROW = 760, 300, 78, 22


def sections() -> list[tuple[str, list[tuple[str, float]]]]:
    """Each heading with its table's rows: the work, up to a comma, and the first speed-up."""
    found = []
    for section in (DOCS / "performance.md").read_text().split("\n## ")[1:]:
        rows = re.findall(r"^\| ([^|,]+)[^|]*\|.*?\*\*([\d.]+)\*\*", section, re.MULTILINE)
        found.append((section.partition("\n")[0], [(work.strip(" `"), float(ratio)) for work, ratio in rows]))
    return [section for section in found if section[1]][:2]


def draw() -> str:
    shapes, y = ['<text x="12" y="24">Times as fast as PyTorch, for the same script (logarithmic)</text>'], 30
    for (title, rows), colour in zip(sections(), ("#b45309", "#1d6a96")):
        y += ROW + 8
        shapes.append(f'<text x="12" y="{y}" font-weight="bold">{title}</text>')
        for work, ratio in rows:
            y += ROW
            length = max(round(DOUBLING * math.log2(ratio)), 1)
            shapes.append(f'<text x="{LEFT - 8}" y="{y}" text-anchor="end">{work}</text>')
            shapes.append(f'<rect x="{LEFT}" y="{y - 13}" width="{length}" height="16" fill="{colour}"/>')
            shapes.append(f'<text x="{LEFT + length + 6}" y="{y}">{ratio:g}</text>')
    size = f'width="{WIDTH}" height="{y + 16}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="14" fill="#222">'
    return "\n".join([head, f'<rect {size} fill="#fff"/>', *shapes, "</svg>\n"])


if __name__ == "__main__":
    (DOCS / "speed.svg").write_text(draw())
