"""The README and the pages under docs/, taken apart."""

import re
import sys
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]

# The checkout must not stay on the path, where its launch/ would pass for ROS's package of that name.
sys.path.append(str(ROOT))
for package in ("benchmarks", "training"):
    import_module(package)
sys.path.remove(str(ROOT))

PAGES = {
    page: MarkdownIt().enable("table").parse((ROOT / page).read_text("utf-8"))
    for page in ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]
}


class Block(NamedTuple):
    page: str
    language: str
    text: str


BLOCKS = [Block(page, t.info, t.content) for page, tokens in PAGES.items() for t in tokens if t.type == "fence"]


def blocks(language):
    return [block for block in BLOCKS if block.language == language]


def inline(page, *kinds):
    return [child for token in PAGES[page] for child in token.children or () if child.type in kinds]


def code(page):
    """What stands between backticks."""
    return [token.content for token in inline(page, "code_inline")]


def anchors(page):
    """As GitHub makes them from the headings."""
    titles = [PAGES[page][index + 1].content for index, token in enumerate(PAGES[page]) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def table_rows(page):
    """The source of each cell, row by row."""
    rows, inside = [], False
    for token in PAGES[page]:
        if token.type in ("tr_open", "tr_close"):
            inside = token.type == "tr_open"
            rows += [[]] * inside
        elif inside and token.type == "inline":
            rows[-1].append(token.content)
    return rows
