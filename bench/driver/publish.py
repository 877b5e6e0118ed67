"""Rewrites the measured parts of docs/performance*.md."""

import re
import sys
from collections.abc import Iterable, Mapping

from .installation import ROOT

DOCS = ROOT / "docs"
PAGES = "performance*.md"


def _section(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<=<!-- begin {name} -->\n).*?(?=<!-- end {name} -->)", re.DOTALL)


def require_markers(names: Iterable[str]) -> None:
    pages = [path.read_text(encoding="utf-8") for path in DOCS.glob(PAGES)]
    for name in names:
        if not any(_section(name).search(page) for page in pages):
            sys.exit(f"bench: {DOCS / PAGES} lack the lines <!-- begin {name} --> and <!-- end {name} -->")


def published_rows(name: str) -> list[list[str]]:
    """The cells of each line of the tables in a section."""
    pages = (path.read_text(encoding="utf-8") for path in DOCS.glob(PAGES))
    lines = (line for page in pages for text in _section(name).findall(page) for line in text.splitlines())
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line.startswith("|")]


def publish(sections: Mapping[str, str]) -> None:
    for path in sorted(DOCS.glob(PAGES)):
        page = path.read_text(encoding="utf-8")
        for name, text in sections.items():
            page = _section(name).sub(f"\n{text}\n\n".replace("\\", r"\\"), page)
        draft = path.with_suffix(".draft")
        draft.write_text(page, encoding="utf-8")
        draft.replace(path)
