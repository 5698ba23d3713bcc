"""These tests need Chromium, and fail without it."""

import shutil

import pytest
from playwright.sync_api import sync_playwright


# Not for the session, since Playwright occupies the thread's event loop.
@pytest.fixture(scope="module")
def browser():
    found = map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])
    program = next(filter(None, found), None)
    assert program, "there is no Chromium. Install it with scripts/setup-browser.sh"
    with sync_playwright() as playwright:
        offline = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
        yield playwright.chromium.launch(executable_path=program, args=offline)


@pytest.fixture
def open_page(browser):
    """Opens a file. The test fails if a page logs an error or asks for anything else."""
    context = browser.new_context()
    trouble = []

    def open_(path):
        page = context.new_page()
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda each: each.url == path.as_uri() or trouble.append(each.url))
        page.goto(path.as_uri())
        return page

    yield open_
    context.close()
    assert trouble == []


@pytest.fixture
def rows():
    """The text of each cell in a table's body."""
    script = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent.trim()))"
    return lambda page, table: page.locator(f"#{table} tr").evaluate_all(script)
