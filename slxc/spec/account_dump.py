"""The file that `sacctmgr dump` writes."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

MAX_SIZE, MAX_ACCOUNTS, MAX_USERS = 1 << 20, 300, 2000
Settings = dict[str, str]

_LINE = r"(?i)(cluster|qos|parent|account|user)\s*-\s*(.+)"
# A colon also stands in times and in resources, as in MaxWall=1:00:00 and gres/gpu:a100=2.
_WORD = r"""(?:'[^']*'|"[^"]*"|\bgres/[\w-]+:|(?<=\d):(?=\d)|[^:'"])+"""
_NAME = r"(?![0-9]+$)[A-Za-z0-9_][A-Za-z0-9_.@-]{0,63}"
_ACCOUNT_NAME = r"[A-Za-z0-9_][A-Za-z0-9_.@+-]{0,63}"
_OF_THE_USER = ("defaultaccount", "adminlevel", "coordinator", "defaultwckey", "wckeys")
_OF_THE_CLUSTER = ("classification", "flags", "features", "federation", "fedstate")


@dataclass
class AccountDump:
    qos: dict[str, Settings] = field(default_factory=dict)
    """Also those that are only named, since the dumps of Slurm 24.11 describe none."""
    accounts: dict[str, tuple[str, Settings]] = field(default_factory=dict)
    """Each with its parent, which comes before it. root has the cluster's limits."""
    associations: dict[tuple[str, str, str], Settings] = field(default_factory=dict)
    """By user, account and partition. The partition may be empty."""
    users: dict[str, Settings] = field(default_factory=dict)
    """What holds for a user in every account."""

    @property
    def members(self) -> dict[str, list[str]]:
        found: dict[str, dict[str, None]] = {name: {} for name in self.accounts}
        for user, account, _ in self.associations:
            found[account][user] = None
        return {account: list(users) for account, users in found.items()}

    @property
    def resources(self) -> list[str]:
        """Those with a limit that a database does not know by itself, such as gres/gpu."""
        of_accounts = (settings for _, settings in self.accounts.values())
        tables = [*self.qos.values(), *of_accounts, *self.associations.values()]
        limits = " ".join(text for each in tables for key, text in each.items() if "tres" in key)
        return list(dict.fromkeys(re.findall(r"\b(?:gres|license|bb)/[\w.:@-]+", limits)))


def read_dump(path: Path) -> AccountDump:
    """ValueError names the line and the cure. The result is shared, so leave it as it is."""
    if not path.is_file():
        raise ValueError(f"{path} is not a file. Write one with `sacctmgr dump CLUSTER file=FILE`")
    if path.stat().st_size > MAX_SIZE:
        raise ValueError(f"{path} is larger than the limit of 1 MiB. Remove some of its users")
    try:
        return parse_dump(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8") from None
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


@lru_cache(maxsize=4)
def parse_dump(text: str) -> AccountDump:
    dump, parent = AccountDump(accounts={"root": ("", {})}), "root"
    lines = [(number, each.strip()) for number, each in enumerate(text.split("\n"), 1)]
    if not (lines := [each for each in lines if each[1] and not each[1].startswith("#")]):
        raise ValueError("it is empty. Write it with `sacctmgr dump CLUSTER file=FILE`")
    for number, line in lines:
        try:
            parent = _add(dump, parent, *_parts_of(line))
        except ValueError as error:
            raise ValueError(f"line {number} {error}") from None
    for kind, count, limit in [
        ("accounts", len(dump.accounts) - 1, MAX_ACCOUNTS),
        ("users", len(dump.users), MAX_USERS),
    ]:
        if count > limit:
            raise ValueError(f"it has more {kind} than the limit of {limit}. Remove some lines")
    return dump


def _parts_of(line: str) -> tuple[str, str, Settings]:
    """Its kind, its name, and its settings by keys in lower case."""
    if not (found := re.fullmatch(_LINE, line)):
        raise ValueError("is not of a dump. Begin it with Cluster, QOS, Parent, Account or User -")
    words = re.findall(_WORD, found[2])
    if not words or ":".join(words) != found[2].rstrip(":"):
        raise ValueError("has a quote that is not closed, or an empty setting. Mend that")
    if not found[2].replace("\t", " ").isprintable():
        raise ValueError("has a control character. Remove it")
    settings = {}
    for word in words[1:]:
        key, equals, value = word.partition("=")
        if not (equals and re.fullmatch(r"[A-Za-z]+", key.strip())):
            raise ValueError(f"has {word[:40]!r}, which is no setting. Write it as Key=value")
        settings[key.strip().lower()] = _unquoted(value).replace("\t", " ")
    return found[1].lower(), _unquoted(words[0]), settings


def _add(dump: AccountDump, parent: str, kind: str, name: str, settings: Settings) -> str:
    """Returns the parent of the lines that follow."""
    if not re.fullmatch(_NAME if kind == "user" else _ACCOUNT_NAME, name):
        raise ValueError(f"names the {kind} {name[:70]!r}. Write letters, digits, _, ., @ and -")
    name = name if kind == "user" else name.lower()  # the database folds the others
    if "qos" in settings:
        settings["qos"] = settings["qos"].strip(",")
    named = ",".join(settings.get(key, "") for key in ("qos", "defaultqos", "preempt"))
    for each in re.findall(r"\w[^,]*", named.lower()):
        dump.qos.setdefault(each, {})
    match kind:
        case "cluster":
            limits = {key: text for key, text in settings.items() if key not in _OF_THE_CLUSTER}
            dump.accounts["root"] = "", limits
        case "qos":
            dump.qos[name] = settings
        case "parent":
            if name not in dump.accounts:
                raise ValueError(f"has the parent {name}, which is no account above. Add it")
            return name
        case "account":
            if name in dump.accounts:
                raise ValueError(f"has the account {name} again. Remove one of the two")
            dump.accounts[name] = parent, settings
        case "user" if name != "root":
            own = {key: settings.pop(key) for key in _OF_THE_USER if key in settings}
            dump.users[name] = dump.users.get(name, {}) | own
            dump.associations[name, parent, settings.pop("partition", "")] = settings
    return parent


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
