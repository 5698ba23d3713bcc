"""Printing. Results go to stdout; progress, warnings and errors to stderr."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from slxc.errors import SlxcError
from slxc.progress import Progress

if TYPE_CHECKING:
    from rich.status import Status

_COUNT_EVERY = 25


def print_error(error: SlxcError) -> None:
    typer.echo(f"{typer.style('error:', fg='red', bold=True)} {error}", err=True)


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        typer.echo(f"{typer.style('warning:', fg='yellow', bold=True)} {warning}", err=True)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = [list(map(str, row)) for row in [headings, *rows]]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


class Shown(Progress):
    """For logs and CI: each step, and the image builder's own headings."""

    def step(self, text: str) -> None:
        print(f"{text}...", file=sys.stderr)

    def count(self, done: int, total: int) -> None:
        if done % _COUNT_EVERY == 0:
            print(f"  {done} of {total}", file=sys.stderr)

    def detail(self, text: str) -> None:
        if text.startswith("I: ") and text.endswith("..."):
            print(f"  {text.removeprefix('I: ')}", file=sys.stderr)

    def note(self, text: str) -> None:
        with self.paused():
            print(text, file=sys.stderr)

    def warn(self, text: str) -> None:
        with self.paused():
            print_warnings([text])

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Leave the terminal to the caller."""
        yield


class _Spinner(Shown):
    def __init__(self, status: "Status") -> None:
        self._status, self._step, self._pauses = status, "", 0

    def step(self, text: str) -> None:
        self._step = text
        self.detail("")

    def count(self, done: int, total: int) -> None:
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        line = Table.grid(padding=(0, 2))
        line.add_row(self._step, ProgressBar(total, done, width=30), f"{done}/{total}")
        self._status.update(line)

    def detail(self, text: str) -> None:
        from rich.text import Text

        self._status.update(Text.assemble(self._step, (f"  {text}", "dim"), no_wrap=True))

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._pauses += 1
        self._status.stop()
        yield
        self._pauses -= 1
        if not self._pauses:
            self._status.start()


@contextmanager
def shown_progress() -> Iterator[Shown]:
    if not sys.stderr.isatty():
        yield Shown()
        return
    # rich takes a tenth of a second to import, which `exec` should not pay.
    from rich.console import Console

    with Console(stderr=True).status("") as status:
        yield _Spinner(status)
