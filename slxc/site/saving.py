"""Writes a draft into the current folder, whole or not at all."""

import os
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tomlkit

from slxc.errors import SlxcError
from slxc.site.draft import FILES_FOLDER, Draft
from slxc.spec import DEFAULT_FILE, ClusterSpec, parse_spec
from slxc.spec.basics import MAX_FILE_SIZE

_HEADING = "# Written by `slxc init --from`. `slxc up` reads this file.\n"
_INLINE = ("gpus", "conf")


def save(draft: Draft, source: Path, *, force: bool) -> None:
    if draft.files and os.path.lexists(FILES_FOLDER):
        if source.resolve().is_relative_to(FILES_FOLDER.resolve()):
            raise SlxcError(f"{FILES_FOLDER} holds {source}", cure="Run this in another folder.")
        if not force:
            raise SlxcError(f"{FILES_FOLDER} exists", cure="Move it, or replace it with --force.")
    text = _text(draft, source)
    with TemporaryDirectory(prefix=".slxc-init-", dir=".") as temporary:
        stage = Path(temporary).absolute()
        _stage_files(draft, stage / FILES_FOLDER)
        parse_spec(tomllib.loads(text), stage, origin=f"what {source} describes")
        (stage / DEFAULT_FILE).write_text(text, encoding="utf-8")
        if draft.files:
            if os.path.lexists(FILES_FOLDER):
                FILES_FOLDER.rename(stage / "replaced")
            (stage / FILES_FOLDER).rename(FILES_FOLDER)
        (stage / DEFAULT_FILE).replace(DEFAULT_FILE)


def _stage_files(draft: Draft, folder: Path) -> None:
    """Nodes get these modes, whatever the umask."""
    for name, (content, is_program) in draft.files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        path.chmod(0o755 if is_program else 0o644)
        for parent in Path(name).parents:
            (folder / parent).chmod(0o755)


def _text(draft: Draft, source: Path) -> str:
    table = _tidied(draft.table)
    if "accounting" in draft.table.get("services", {}):
        table.setdefault("services", {}).setdefault("accounting", True)
    ordered = {key: table[key] for key in ClusterSpec.model_fields if key in table}
    settings = f"{_HEADING}{tomlkit.dumps(ordered)}"
    if len(settings) > MAX_FILE_SIZE:
        raise SlxcError(
            f"{source} needs a cluster.toml past the limit of {MAX_FILE_SIZE >> 10} KiB",
            cure="Take some partitions out of a copy of the configuration.",
        )
    whole = "\n".join([settings, *(f"# {line}" for line in draft.report()), ""])
    return whole if len(whole) <= MAX_FILE_SIZE else settings


def _tidied(value: Any, is_listed: bool = False) -> Any:
    """Without empty tables and lists, and with a group's small tables each on one line."""
    if isinstance(value, list):
        return [_tidied(each, is_listed=True) for each in value]
    if not isinstance(value, dict):
        return value
    table = {key: tidy for key in value if (tidy := _tidied(value[key])) not in ({}, [])}
    for key in _INLINE if is_listed else ():
        if isinstance(table.get(key), dict):
            table[key] = _inline(table[key])
        elif key == "gpus" and isinstance(table.get(key), list):
            array = tomlkit.array().multiline(True)
            array.extend(map(_inline, table[key]))
            table[key] = array
    return table


def _inline(table: dict[str, Any]) -> Any:
    inline = tomlkit.inline_table()
    inline.update(table)
    return inline
