"""The accounts, QOS and groups that partitions name, and a first job that they let in."""

import re
from collections.abc import Iterable

from slxc.site.draft import Draft, Place, Table
from slxc.spec.accounting import EVERYBODYS_ACCOUNT, Accounting

_USER = "user1"


def add_access(first: Table | None, place: Place, draft: Draft) -> None:
    confs = [each["conf"] for each in draft.table.get("partitions", [])]
    entry = [first["conf"]] if first else []
    accounts = _named(confs, "AllowAccounts", "DenyAccounts")
    qos = _named(confs, "QOS", "AllowQos", "DenyQos")
    if accounts or qos or "accounting" in draft.table.get("services", {}):
        accounts = (_named(entry, "AllowAccounts") or [EVERYBODYS_ACCOUNT]) + accounts
        qos = (_named(entry, "AllowQos") or ["normal"]) + qos
        denied = _named(entry, "DenyQos")
        add_accounting(accounts, sorted(qos, key=lambda each: each in denied), place, draft)

    groups = [each for each in _named(confs, "AllowGroups") if each != "root"]
    if groups := [each for each in groups if re.fullmatch(r"[A-Za-z_][\w.-]{0,31}", each)]:
        draft.append("users", {"name": _USER, "groups": groups})
        draft.changed(place, f"AllowGroups: {', '.join(groups)}", f"{_USER} is their one member")

    if first:
        nodes = max(1, int(first["conf"].get("MinNodes", 1)))
        options = [f"--partition={first['name']}", f"--nodes={nodes}", "--time=1"]
        draft.section("ready")["options"] = options
    elif confs:
        draft.section("ready")["enabled"] = False
        draft.changed(place, "`slxc up` runs no first job", "no partition is open to users")
    else:
        draft.section("ready")["options"] = ["--time=1"]
        draft.changed(place, "batch has all nodes", "the site has no partition with nodes")


def add_accounting(accounts: list[str], qos: list[str], place: Place, draft: Draft) -> None:
    """The first of each is everybody's default."""
    accounts = [each for each in dict.fromkeys(map(str.lower, accounts)) if each != "root"]
    accounts = list(dict.fromkeys([*accounts, EVERYBODYS_ACCOUNT]))
    qos = list(dict.fromkeys([*map(str.lower, qos), "normal"]))
    own_qos = {} if qos[0] == "normal" else {"qos": qos}
    table = draft.section("services", "accounting")
    table["qos"] = [{"name": each} for each in qos if each != "normal"]
    if own_qos or accounts != [EVERYBODYS_ACCOUNT]:
        table["accounts"] = [{"name": each, **own_qos} for each in accounts]
    place.check(Accounting, table)
    reason = "these admit every user and have no limits, which a site keeps in its database"
    for kind, names, stock in (("accounts", accounts, EVERYBODYS_ACCOUNT), ("QOS", qos, "normal")):
        if names != [stock]:
            draft.add_outcome("Left to you", place, f"{kind} {', '.join(names)}", reason)


def _named(confs: Iterable[Table], *keys: str) -> list[str]:
    values = ",".join(conf.get(key, "") for conf in confs for key in keys)
    names = dict.fromkeys(each.strip() for each in values.split(","))
    return [each for each in names if each and each.upper() != "ALL"]
