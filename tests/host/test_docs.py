"""What mkdocs does not check of the manual: the README, the lists of pages, and the commands."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import typer
from markdown.extensions.toc import slugify

from slxc.cli.app import build_app

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors(page):
    return {slugify(each, "-") for each in re.findall(r"(?m)^#+ (.*)", prose(page))}


def test_links_of_the_readme_lead_somewhere():
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(README)):
        target = ROOT / path if path else README
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_readme_and_index_list_the_pages_in_the_sites_order():
    index, *pages = re.findall(r"(?m): (\S+\.md)$", (ROOT / "mkdocs.yml").read_text())
    assert re.findall(r"(?m)^\| \[.*?\]\(docs/(.*?)\)", README.read_text()) == pages
    assert re.findall(r"(?m)^- \[.*?\]\((.*?)\)", (ROOT / "docs" / index).read_text()) == pages


def test_site_refuses_broken_links_and_names_files_outside_it(tmp_path):
    shutil.copy(ROOT / "mkdocs.yml", tmp_path)
    docs = tmp_path / "docs"
    docs.mkdir()
    shutil.copy(ROOT / "docs/site_links.py", docs)
    (docs / "index.md").write_text(
        "[a](absent.md) [b](#nowhere) [c](../gone.py) [the file](../mkdocs.yml) [docs/](../docs)"
    )
    done = subprocess.run(
        [sys.executable, "-m", "mkdocs", "build", "--strict"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    for target in ("absent.md", "#nowhere", "../gone.py"):
        assert re.search(f"(?m)^WARNING.*{re.escape(target)}", done.stderr), done.stderr
    page = (tmp_path / "build/manual/index.html").read_text()
    assert "the file (<code>mkdocs.yml</code>) <code>docs</code>" in page


def test_every_command_and_option_is_listed():
    listed = (ROOT / "docs/commands.md").read_text()
    for name, command in typer.main.get_command(build_app("")).commands.items():
        row = re.search(rf"(?m)^\|[^|]*`{name}\b.*", listed)
        assert row, name
        for parameter in command.params:
            options = [each for each in parameter.opts if each.startswith("-")]
            if options and "--name" not in options:
                assert any(each in row[0] for each in options), (name, options)
