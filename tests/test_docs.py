import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def links(page):
    targets = (target.partition("#") for target in re.findall(r"\]\(([^):]+)\)", page.read_text(encoding="utf-8")))
    return [((page.parent / file).resolve() if file else page, anchor) for file, _, anchor in targets]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    assert [(to, anchor) for to, anchor in links(page) if not to.exists() or (anchor and anchor not in anchors(to))] == []


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {to for to, _ in links(PAGES[0])}
