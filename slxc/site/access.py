"""The accounts, QOS and groups that partitions name, and a first job that they let in."""

import re
from collections.abc import Iterable

from slxc.site.draft import Draft, Place, Table
from slxc.site.dump import add_member
from slxc.spec.account_dump import AccountDump
from slxc.spec.accounting import EVERYBODYS_ACCOUNT, Accounting

_USER = "user1"


def accounts_of_partitions(draft: Draft) -> list[str]:
    return [each.lower() for each in _named(_confs(draft), "AllowAccounts", "DenyAccounts")]


def add_access(first: Table | None, dump: AccountDump, place: Place, draft: Draft) -> None:
    confs, options = _confs(draft), []
    entry = [first["conf"]] if first else []
    accounts = accounts_of_partitions(draft)
    qos = _named(confs, "QOS", "AllowQos", "DenyQos")
    if accounts or qos or "accounting" in draft.table.get("services", {}):
        accounts = (_named(entry, "AllowAccounts") or [EVERYBODYS_ACCOUNT]) + accounts
        qos = (_named(entry, "AllowQos") or ["normal"]) + qos
        denied = _named(entry, "DenyQos")
        qos.sort(key=lambda each: each in denied)
        add_accounting(accounts, qos, place, draft, dump)
        if first and (account := accounts[0].lower()) in dump.accounts.keys() - {"root"}:
            own_qos = qos[0].lower() if _named(entry, "AllowQos", "DenyQos") else None
            if _USER not in dump.members[account]:
                add_member(_USER, account, own_qos, draft)
                draft.changed(place, f"{_USER} is in {account}", "the first job needs that account")
            options = [f"--account={account}"]

    groups = [each for each in _named(confs, "AllowGroups") if each != "root"]
    if groups := [each for each in groups if re.fullmatch(r"[A-Za-z_][\w.-]{0,31}", each)]:
        draft.append("users", {"name": _USER, "groups": groups})
        draft.changed(place, f"AllowGroups: {', '.join(groups)}", f"{_USER} is their one member")

    if first:
        nodes = max(1, int(first["conf"].get("MinNodes", 1)))
        options = [f"--partition={first['name']}", f"--nodes={nodes}", "--time=1", *options]
        draft.section("ready")["options"] = options
    elif confs:
        draft.section("ready")["enabled"] = False
        draft.changed(place, "`slxc up` runs no first job", "no partition is open to users")
    else:
        draft.section("ready")["options"] = ["--time=1"]
        draft.changed(place, "batch has all nodes", "the site has no partition with nodes")


def add_accounting(
    accounts: list[str], qos: list[str], place: Place, draft: Draft, dump: AccountDump | None = None
) -> None:
    """The first of each is everybody's default. Those of the dump are left as they are."""
    dump = dump or AccountDump()
    if accounts and accounts[0].lower() in dump.accounts:
        accounts = [EVERYBODYS_ACCOUNT, *accounts]
    accounts = list(dict.fromkeys([*map(str.lower, accounts), EVERYBODYS_ACCOUNT]))
    accounts = [each for each in accounts if each not in ("root", *dump.accounts)]
    qos = list(dict.fromkeys([*map(str.lower, qos), "normal"]))
    own_qos = {} if qos[0] == "normal" else {"qos": qos}
    table = draft.section("services", "accounting")
    new_qos = [each for each in qos if each not in dump.qos or each == "normal"]
    table["qos"] = [{"name": each} for each in new_qos if each != "normal"]
    if own_qos or accounts != [EVERYBODYS_ACCOUNT]:
        table["accounts"] = [{"name": each, **own_qos} for each in accounts]
    place.check(Accounting, {key: table[key] for key in table.keys() - {"dump"}})
    reason = "these admit every user and have no limits, which a site keeps in its database"
    kinds = (("accounts", accounts, EVERYBODYS_ACCOUNT), ("QOS", new_qos, "normal"))
    for kind, names, stock in kinds:
        if set(names) - {stock}:
            draft.add_outcome("Left to you", place, f"{kind} {', '.join(names)}", reason)


def _confs(draft: Draft) -> list[Table]:
    return [each["conf"] for each in draft.table.get("partitions", [])]


def _named(confs: Iterable[Table], *keys: str) -> list[str]:
    values = ",".join(conf.get(key, "") for conf in confs for key in keys)
    names = dict.fromkeys(each.strip() for each in values.split(","))
    return [each for each in names if each and each.upper() != "ALL"]
