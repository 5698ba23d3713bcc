"""The accounts and QOS that job_submit.lua names, and whether the cluster has them."""

import re

from slxc.site.draft import Draft, Place
from slxc.spec.account_dump import AccountDump
from slxc.spec.accounting import EVERYBODYS_ACCOUNT

Names = dict[tuple[str, str], Place]
"""By "account" or "qos", and the name."""
_STRING = r"""["'](?P<text>[\w.@+-]+)["']"""
_VALUE = rf"(?:{_STRING}|(?<![\w.])(?P<variable>[A-Za-z_]\w*+)(?!\s*[.(\[:]))(?!\s*\.\.)"
_FIELD = r"""(?:\.|\[["'])(?:default_)?(?P<kind>qos|account)\b(?:["']\])?"""
_USES = (rf"{_FIELD}\s*[=~]?=\s*{_VALUE}", rf"{_VALUE}\s*[=~]=\s*\w+{_FIELD}")
_STRING_OR_COMMENT = r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|--\[(=*)\[(?s:.*?)\]\2\]|--.*"""


def names_in(scripts: dict[str, str]) -> Names:
    """`scripts` has each one's text. A name that a script computes is not found."""
    found: Names = {}
    for file, source in scripts.items():
        text = re.sub(_STRING_OR_COMMENT, lambda m: m[1] or "\n" * m[0].count("\n"), source)
        constants = dict(re.findall(rf"(?<![\w.])(\w+)\s*=\s*{_STRING}(?!\s*\.\.)", text))
        for number, line in enumerate(text.split("\n"), 1):
            for use in (each for pattern in _USES for each in re.finditer(pattern, line)):
                if name := use["text"] or constants.get(use["variable"]):
                    found.setdefault((use["kind"], name.lower()), Place(file, number))
    return found


def warn_of_undefined(names: Names, dump: AccountDump, draft: Draft) -> None:
    defined: dict[str, set[str]] = {"qos": set(), "account": set()}
    if (table := draft.table.get("services", {}).get("accounting")) is not None:
        defined["qos"] = {"normal", *dump.qos, *(each["name"] for each in table.get("qos", []))}
        defined["account"] = {"root", EVERYBODYS_ACCOUNT, *dump.accounts}
        defined["account"] |= {each["name"] for each in table.get("accounts", [])}
    reason = (
        "job_submit.lua names it, and nothing defines it, so Slurm may refuse such jobs. Put a "
        "`sacctmgr dump` in the folder, or add it under [services.accounting]"
    )
    for (kind, name), place in names.items():
        if name not in defined[kind]:
            subject = f"{'QOS' if kind == 'qos' else kind} {name}"
            draft.add_outcome("Left to you", place, subject, reason)
