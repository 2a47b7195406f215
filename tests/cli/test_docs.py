import re
from pathlib import Path

import pytest

from benchive.cli import main
from benchive.queries.named import named_queries

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_manual_mentions_every_command_and_query():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES[1:])
    wanted = [f"benchive {name}" for name in main.benchive.list_commands(None)]
    wanted += [f"`{name}`" for name in named_queries()]
    assert [text for text in wanted if text not in manual] == []
