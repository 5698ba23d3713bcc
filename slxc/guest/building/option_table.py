"""Writes the table by which the shim offers a plugin's options without starting Python.

spank/on_demand.h describes its format.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn, cast

from slxc.guest.building.shim import LIBRARY
from slxc.guest.building.stage import Stage
from slxc.guest.spank import OnDemand, Plugin, Spank
from slxc.guest.spank.handle import CONTEXTS
from slxc.guest.spank.loading import modules_from
from slxc.guest.spank.native import Misuse
from slxc.guest.spank.options import argument_kind


class _Recorder:
    """Stands in for Slurm in `init`."""

    def __init__(self, context: str) -> None:
        self.context = context
        self.args: list[str] = []
        self.records: list[list[str]] = []

    def add_option(
        self,
        name: str,
        help: str,
        callback: object = None,
        *,
        argument: str | None = None,
        optional_argument: bool = False,
    ) -> None:
        numbers = CONTEXTS.index(self.context) + 1, argument_kind(argument, optional_argument)
        self.records.append(["o", *map(str, numbers), name, argument or "", help])

    def __getattr__(self, name: str) -> NoReturn:
        raise Misuse(
            f"with on_demand, init may only add options and read context and args. "
            f"Move spank.{name} to init_post_opt"
        )


def write_option_table(stage: Stage, name: str, plugin: type[Plugin], source: str) -> None:
    """`source` is the plugin's file, or its package's folder."""
    # An earlier plugin may use that name for something else.
    if isinstance(plugin.on_demand, OnDemand):
        fields = (each for record in _records(plugin, source) for each in record)
        table = b"".join(os.fsencode(each).replace(b"\0", b"") + b"\0" for each in fields)
        stage.place(LIBRARY / "options" / name).write_bytes(table)


def _records(plugin: type[Plugin], source: str) -> Iterator[list[str]]:
    assert plugin.on_demand
    for context in ("local", "remote", "allocator"):
        recorder = _Recorder(context)
        plugin().init(cast(Spank, recorder))
        yield from recorder.records
    yield from (["a", each] for each in plugin.on_demand.args)
    yield from (["v", each] for each in plugin.on_demand.variables)
    yield from (["p", each] for each in plugin.on_demand.preload)
    yield from (["r", f"^({each})$"] for each in plugin.on_demand.unchecked.one_of)
    yield from (["u", f"^({each})$"] for each in plugin.on_demand.unchecked.others)
    for file in sorted(modules_from(source).values()):
        yield ["s", file, os.fsdecode(Path(file).read_bytes())]
