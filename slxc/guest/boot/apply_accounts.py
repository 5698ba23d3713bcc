"""usage: apply_accounts.py WANTED APPLIED

Brings the accounting database in line with the list WANTED. It can be repeated after an interrupted
start. Only what the list APPLIED had is taken away, so what was made by hand stays.
Each line of a list has a kind, a name and more words, with tabs between them.
"""

import re
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

Settings = dict[str, str]
Association = tuple[str, str, str]
"""A user, an account, and a partition or nothing."""
_Key = TypeVar("_Key")
_LIMIT = r"max|min|grp|priority|fairshare|share|flags|grace|usage|limitfactor|preemptexempt"
_CLEARED = {"qos": "", "preempt": "", "preemptmode": "cluster"}
_NO_CHANGE = ("Nothing modified", "Nothing deleted", "Nothing new added", "Nothing added")
_SLURMDBD = Path("/run/slxc/service/slurmdbd")


class Policy:
    def __init__(self, text: str) -> None:
        self.cluster, self.is_joined = "", False
        self.federation: list[str] = []
        """Its name, and then the other clusters that it must have."""
        self.qos: dict[str, Settings] = {}
        self.parents: dict[str, str] = {}
        self.accounts: dict[str, Settings] = {}
        self.associations: dict[Association, Settings] = {}
        self.users: dict[str, Settings] = {}
        for line in text.split("\n"):
            self._add(line.split("\t"))

    def _add(self, words: list[str]) -> None:
        match words:
            case ["cluster", name]:
                self.cluster = name
            case ["joined", *_]:
                self.is_joined = True
            case ["federation", *names]:
                self.federation = names
            case ["qos", name, *settings]:
                self.qos[name] = _table(settings)
            case ["account", name, parent, *settings]:
                self.parents[name], self.accounts[name] = parent, _table(settings)
            case ["members", account, *users]:
                self.associations |= {(user, account, ""): {} for user in users}
            case ["association", user, account, partition, *settings]:
                self.associations[user, account, partition] = _table(settings)
            case ["default", user, account]:
                self.users[user] = {"defaultaccount": account}
            case ["user", user, *settings]:
                self.users[user] = self.users.get(user, {}) | _table(settings)


def _table(settings: list[str]) -> Settings:
    return {key: value for key, _, value in (each.partition("=") for each in settings)}


def _words(settings: Settings) -> list[str]:
    return [f"{key}={value}" for key, value in settings.items()]


def _cleared(old: Settings, new: Settings) -> Settings:
    """sacctmgr clears a limit with -1, and a list of resources with -1 for each."""
    found, new = {}, {key.lower(): value for key, value in new.items()}
    for key, value in ((key.lower(), value) for key, value in old.items()):
        if key not in new and key in _CLEARED:
            found[key] = _CLEARED[key]
        elif key not in new and key == "defaultqos":
            found[key] = "-1"
        elif new.get(key) != value and re.match(_LIMIT, key):
            found[key] = re.sub(r"=[^,]*", "=-1", value) if "=" in value else "-1"
    return found


def _grouped(pairs: Iterable[tuple[_Key, str]]) -> Iterator[tuple[_Key, str]]:
    """One command serves all the users who get the same."""
    groups: dict[_Key, list[str]] = {}
    for key, user in pairs:
        groups.setdefault(key, []).append(user)
    return ((key, ",".join(users)) for key, users in groups.items())


def _in_partition(name: str) -> str:
    """Without the quotes, sacctmgr would take every partition."""
    return f'partition="{name}"'


def _run(*command: str, input: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, input=input, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    )


class Database:
    """Other clusters may share it, so each change to an account names this one."""

    def __init__(self, cluster: str) -> None:
        self.cluster, self.here = cluster, f"cluster={cluster}"
        self.is_finished, self._has_resources = True, False

    def await_answer(self, patience: float) -> bool:
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline:
            may_answer = not _SLURMDBD.exists() or '"slurmdbd' in _run("ss", "-Hltnp").stdout
            if may_answer and _run("sacctmgr", "list", "tres").returncode == 0:
                return True
            time.sleep(0.1)
        return False

    def rows(self, *query: str) -> list[list[str]]:
        done = _run("sacctmgr", "--noheader", "--parsable2", "list", *query)
        if done.returncode != 0:
            sys.exit(done.stdout)
        return [line.split("|") for line in done.stdout.splitlines()]

    def names(self, kind: str) -> set[str]:
        column = "name" if kind == "qos" else kind
        return {row[0] for row in self.rows(kind, f"format={column}")}

    def change(self, verb: str, kind: str, name: str, *words: str) -> None:
        command = [verb, kind, f"name={name}", *words]
        done = _run("sacctmgr", "--immediate", *command)
        if done.returncode == 0 or done.stdout.rstrip().endswith(_NO_CHANGE):
            return
        if "Job(s) " in done.stdout:  # Slurm deletes nothing in use, so the next start tries again
            print(done.stdout)
            self.is_finished = False
        elif "no TRES known" in done.stdout and _SLURMDBD.exists() and not self._has_resources:
            self._add_resources()
            self.change(verb, kind, name, *words)
        else:
            sys.exit(
                f"sacctmgr {' '.join(command)}\n{done.stdout}sacctmgr refuses the {kind} {name}. "
                "Mend it under [services.accounting], or in its dump; "
                "conf takes sacctmgr's settings."
            )

    def set(self, kind: str, name: str, where: list[str], old: Settings, new: Settings) -> None:
        for settings in (_cleared(old, new), new) if old != new else ():
            if settings:
                self.change("modify", kind, name, *where, "set", *_words(settings))

    def _add_resources(self) -> None:
        _run("/usr/libexec/slxc/add-resources", input=_setting("AccountingStorageTRES"))
        _run("sv", "-w", "30", "restart", str(_SLURMDBD))
        self._has_resources = self.await_answer(60)


def _setting(key: str) -> str:
    text = Path("/etc/slurm/slurm.conf").read_text("utf-8", "replace")
    return str(["", *re.findall(rf'(?im)^\s*{key}\s*=\s*"?([^\s"#]+)', text)][-1])


def _add_qos(database: Database, old: Policy, new: Policy) -> None:
    present = database.names("qos")
    before = {name: old.qos.get(name, {}) for name in present}
    for name in (each for each in new.qos if each not in present):
        # It may preempt one that comes later.
        before[name] = {k: v for k, v in new.qos[name].items() if k.lower() != "preempt"}
        database.change("add", "qos", name, *_words(before[name]))
    for name in dict.fromkeys([*new.qos, *([] if new.is_joined else ["normal"])]):
        database.set("qos", name, [], before[name], new.qos.get(name, {}))


def _add_accounts_and_users(database: Database, old: Policy, new: Policy) -> None:
    here = database.here
    rows = database.rows("associations", here, "format=user,account,partition,parentname")
    parents = {account: parent for user, account, _, parent in rows if not user}
    for name, settings in {"root": {}, **new.accounts}.items():
        parent = new.parents.get(name, "")
        if name not in parents:
            database.change("add", "account", name, here, f"parent={parent}", *_words(settings))
            continue
        if parents[name] != parent:
            database.change("modify", "account", name, here, "set", f"parent={parent}")
        database.set("account", name, [here], old.accounts.get(name, {}), settings)

    present = {(user, account, partition) for user, account, partition, _ in rows if user}
    missing = {key: settings for key, settings in new.associations.items() if key not in present}
    alike = (((*key[1:], *_words(settings)), key[0]) for key, settings in missing.items())
    for (account, partition, *words), users in _grouped(alike):
        where = [here, f"account={account}", *([f"partition={partition}"] if partition else [])]
        database.change("add", "user", users, *where, *words)
    for key in present.intersection(new.associations):
        where = [here, f"account={key[1]}", _in_partition(key[2])]
        database.set("user", key[0], where, old.associations.get(key, {}), new.associations[key])


def _describe_users(database: Database, old: Policy, new: Policy) -> None:
    rows = database.rows("associations", database.here, "onlydefaults", "format=user,account")
    defaults = {row[0]: row[1] for row in rows}
    wanted = ((each.get("defaultaccount", "").lower(), user) for user, each in new.users.items())
    # A dump of one cluster may name a default account that the user has only on another.
    accounts = {key[:2] for key in new.associations}
    changed = (each for each in wanted if each[::-1] in accounts and defaults[each[1]] != each[0])
    for account, users in _grouped(changed):
        database.change("modify", "user", users, database.here, "set", f"defaultaccount={account}")

    for user, now in new.users.items():
        before = old.users.get(user, {})
        if (level := now.get("adminlevel", "none")) != before.get("adminlevel", "none"):
            database.change("modify", "user", user, "set", f"adminlevel={level}")
        had, has = (set(each.get("coordinator", "").lower().split(",")) for each in (before, now))
        for verb, names in [("add", has - had), ("delete", had - has)]:
            if known := names.intersection(new.accounts):
                database.change(verb, "coordinator", user, f"account={','.join(known)}")


def _remove(database: Database, old: Policy, new: Policy) -> None:
    here, staying = database.here, {user for user, _, _ in new.associations}
    gone = [key for key in old.associations if key not in new.associations]
    if users := {user for user, _, _ in gone} - staying:
        database.change("delete", "user", ",".join(users), here)
    for user, account, partition in (key for key in gone if key[0] in staying):
        where = [here, f"account={account}", _in_partition(partition)]
        database.change("delete", "user", user, *where)
    for name in reversed([each for each in old.accounts if each not in {"root", *new.accounts}]):
        database.change("delete", "account", name, here)
        if not database.rows("associations", f"account={name}"):
            database.change("delete", "account", name)
    if not new.is_joined:  # QOS are the whole database's
        for name in database.names("qos").intersection(old.qos) - {"normal", *new.qos}:
            database.change("delete", "qos", name)


def _federate(database: Database, old: Policy, new: Policy) -> None:
    if old.federation[:1] not in ([], new.federation[:1]):
        database.change("modify", "cluster", database.cluster, "set", "federation=")
    if new.federation:
        name, *others = new.federation
        if name not in database.names("federation"):
            database.change("add", "federation", name)
        for cluster in (*others, database.cluster):
            database.change("modify", "cluster", cluster, "set", f"federation={name}")


def main() -> None:
    wanted, applied = map(Path, sys.argv[1:])
    text = wanted.read_text("utf-8")
    old, new = Policy(applied.read_text("utf-8") if applied.exists() else ""), Policy(text)
    # A site's own slurm.conf may have another name than cluster.toml.
    database = Database(_setting("ClusterName").lower() or new.cluster)
    if not database.await_answer(600):
        sys.exit("slurmdbd does not answer, so the accounts cannot be changed. See its log.")
    if database.cluster not in database.names("cluster"):
        database.change("add", "cluster", database.cluster)
        old = Policy("") if new.is_joined else old
        old.accounts.pop("root", None)
        for file in Path("/var/lib/slxc").glob("queue-*/clustername"):
            file.unlink()  # which has the id that an earlier database gave
    for step in (_add_qos, _add_accounts_and_users, _describe_users, _remove, _federate):
        step(database, old, new)
    if database.is_finished:
        applied.write_text(text, "utf-8")


if __name__ == "__main__":
    main()
