"""The manual's links, and the commands and options that it names."""

import re
from pathlib import Path

import pytest
import typer

from slxc.cli.app import build_app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_every_command_and_option_is_listed():
    listed = (ROOT / "docs/commands.md").read_text()
    for name, command in typer.main.get_command(build_app("")).commands.items():
        row = re.search(rf"(?m)^\|[^|]*`{name}\b.*", listed)
        assert row, name
        for parameter in command.params:
            options = [each for each in parameter.opts if each.startswith("-")]
            if options and "--name" not in options:
                assert any(each in row[0] for each in options), (name, options)
