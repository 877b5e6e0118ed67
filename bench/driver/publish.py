"""Rewrites the measured parts of docs/performance.md."""

import re
import sys
from collections.abc import Iterable, Mapping

from .installation import ROOT

PAGE = ROOT / "docs" / "performance.md"


def _section(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<=<!-- begin {name} -->\n).*?(?=<!-- end {name} -->)", re.DOTALL)


def require_markers(names: Iterable[str]) -> None:
    page = PAGE.read_text(encoding="utf-8")
    for name in names:
        if not _section(name).search(page):
            sys.exit(f"bench: {PAGE} lacks the lines <!-- begin {name} --> and <!-- end {name} -->")


def publish(sections: Mapping[str, str]) -> None:
    page = PAGE.read_text(encoding="utf-8")
    for name, text in sections.items():
        page = _section(name).sub(f"\n{text}\n\n".replace("\\", r"\\"), page)
    draft = PAGE.with_suffix(".draft")
    draft.write_text(page, encoding="utf-8")
    draft.replace(PAGE)
