"""Finds a `sacctmgr dump` in the site's folder, and cuts it down to what a cluster takes."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from slxc.site.control import NO_FEDERATION
from slxc.site.draft import FILES_FOLDER, Copy, Draft, Place
from slxc.site.folder import SiteFolder, read_lines
from slxc.site.secrets import is_secret_file, line_with_secret
from slxc.spec.account_dump import MAX_ACCOUNTS, MAX_SIZE, MAX_USERS, AccountDump, parse_dump

_STORED = "accounts.cfg"
_MAX_SITE_SIZE = 64 << 20
# Room for the lines of the first job's user.
_SIZE = MAX_SIZE - 1024
_START = r"""(?i)\A(?:[ \t]*+(?:#.*+)?\n)*+\s*(?:cluster|qos)[ \t]+-[ \t]+\S"""
_FREE_TEXT = r"""(?i):(?:description|organization|comment)=(?:'[^']*'|"[^"]*"|[^:]*)"""


class _Line(NamedTuple):
    kind: str
    name: str
    parent: str
    text: str


def add_dump(folder: SiteFolder, wanted: Collection[str], draft: Draft) -> AccountDump:
    """Of too many accounts, those that are `wanted` stay. With no dump, the result is empty."""
    if not (path := _find(folder, draft)):
        return AccountDump()
    place = Place(folder.name(path))
    lines = _lines(folder.require(path, place), place, draft)
    accounts, users = MAX_ACCOUNTS, MAX_USERS - 1
    while True:
        kept = _scaled(lines, wanted, accounts, users)
        text = "".join(f"{each}\n" for each in kept if each)
        if len(text.encode()) <= _SIZE or not accounts:
            break
        accounts, users = accounts * 3 // 4, users * 3 // 4
    if len(text.encode()) > _SIZE:
        raise place.error("its QOS are past the limit of 1 MiB", "Remove some of them.")
    try:
        dump = parse_dump("\n".join(kept))  # with the site's line numbers
    except ValueError as error:
        raise place.error(str(error), "Or take the dump out of the folder.") from None

    draft.files[_STORED] = Copy(text.encode(), is_program=False)
    draft.section("services", "accounting")["dump"] = str(FILES_FOLDER / _STORED)
    reason = f"to {FILES_FOLDER / _STORED}. Read it before you publish it, since it names users"
    draft.add_outcome("Copied", place, "the site's accounts and users", reason)
    _report(lines, dump, place, draft)
    return dump


def add_member(user: str, account: str, qos: str | None, draft: Draft) -> None:
    """cluster.toml cannot add a user to one of the dump's accounts."""
    limits = f":QOS='{qos}':DefaultQOS='{qos}'" if qos else ""
    lines = f"Parent - '{account}'\nUser - '{user}':DefaultAccount='{account}'{limits}\n"
    draft.files[_STORED] = Copy(draft.files[_STORED].content + lines.encode(), is_program=False)


def _find(folder: SiteFolder, draft: Draft) -> Path | None:
    starts = ((e, folder.start_of(e)) for e in folder.files if not is_secret_file(e.name))
    dumps = {path: start for path, start in starts if re.match(_START, start)}
    name = re.escape(str(draft.section("slurm", "conf").get("ClusterName", "")))
    own = rf"""(?im)^\s*cluster\s*-\s*["']?{name}(?![\w.-])"""
    ranked = sorted(dumps, key=lambda path: not re.search(own, dumps[path]))
    has_database = "accounting" in draft.table.get("services", {})
    for path in ranked[has_database:]:
        folder.mark_used(path)
        reason = "the cluster takes one dump" if has_database else "the site has no database"
        draft.dropped(Place(folder.name(path)), folder.name(path), reason)
    return ranked[0] if ranked and has_database else None


def _lines(path: Path, place: Place, draft: Draft) -> list[_Line]:
    lines, parent = [], "root"
    for where, line in read_lines(path, place.file, _MAX_SITE_SIZE):
        text = "" if line.strip().startswith("#") else line.strip()
        if re.search(_FREE_TEXT, text) and line_with_secret(text):
            text = re.sub(_FREE_TEXT, "", text)
            draft.dropped(
                where, f"the description at line {where.line}", "it looks like a password"
            )
        found = re.match(r"""(\w+)\s*-\s*["']?([^"':]*)""", text)
        kind, name = (found[1].lower(), found[2].strip()) if found else ("", "")
        name = name if kind == "user" else name.lower()
        parent = name if kind == "parent" else parent
        lines.append(_Line(kind, name, parent, text))
    return lines


def _scaled(
    lines: list[_Line], wanted: Collection[str], most_accounts: int, most_users: int
) -> list[str]:
    """A line that goes is left empty."""
    parents = {each.name: each.parent for each in lines if each.kind == "account"}
    accounts = {"root"}
    # Accounts with members come first, so that a deep tree is not cut off above its users.
    with_users = (each.parent for each in lines if each.kind == "user")
    for name in dict.fromkeys([*wanted, *with_users, *parents]):
        chain, above = list[str](), name
        while above in parents and above not in accounts and above not in chain:
            chain.append(above)
            above = parents[above]
        if len(accounts) + len(chain) <= most_accounts + 1:
            accounts.update(chain)
    gone = parents.keys() - accounts

    # The first user of each account comes before the second of any.
    turns: dict[str, int] = {}
    counts: dict[str, int] = {}
    for line in (each for each in lines if each.kind == "user" and each.parent not in gone):
        counts[line.parent] = counts.get(line.parent, 0) + 1
        turns.setdefault(line.name, counts[line.parent])
    turns.pop("root", None)
    users = {"root", *sorted(turns, key=turns.__getitem__)[:most_users]}

    kept = []
    homes: dict[str, str] = {}
    for kind, name, parent, text in lines:
        if kind != "user":
            kept.append("" if kind in ("account", "parent") and name in gone else text)
        elif parent in gone or name not in users:
            kept.append("")
        else:
            home = homes.setdefault(name, parent)
            kept.append(_without_accounts(text, gone, home) if gone else text)
    return kept


def _without_accounts(text: str, gone: Collection[str], home: str) -> str:
    def rewritten(setting: re.Match[str]) -> str:
        names = [each for each in re.findall(r"[^,'\"]+", setting[2]) if each.lower() not in gone]
        names = names or ([home] if setting[1].lower() == "defaultaccount" else [])
        return f":{setting[1]}='{','.join(names)}'" if names else ""

    return re.sub(r"(?i):(defaultaccount|coordinator)=([^:]*)", rewritten, text)


def _report(lines: list[_Line], dump: AccountDump, place: Place, draft: Draft) -> None:
    limits = f"a cluster takes {MAX_ACCOUNTS} accounts and {MAX_USERS} users, in 1 MiB"
    for kind, kept in (("account", len(dump.accounts) - 1), ("user", len(dump.users))):
        if (total := len({each.name for each in lines if each.kind == kind} - {"root"})) > kept:
            draft.changed(place, f"{total} {kind}s became {kept}", limits)
    if bare := [name for name, settings in dump.qos.items() if not settings and name != "normal"]:
        reason = "the dump names these without their limits. Add those to `qos` as `conf`"
        more = f" and {len(bare) - 20} more" if len(bare) > 20 else ""
        draft.add_outcome("Left to you", place, f"QOS {', '.join(bare[:20])}{more}", reason)
    if any(each.kind == "cluster" and ":federation=" in each.text.lower() for each in lines):
        draft.add_outcome("Left to you", place, "Federation", NO_FEDERATION)
