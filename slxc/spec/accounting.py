"""[services.accounting]: where the database is, and the accounts and QOS that it has."""

from collections.abc import Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StrictBool, field_validator, model_validator

from slxc.spec.account_dump import AccountDump, read_dump
from slxc.spec.settings import Options
from slxc.spec.slurm import OwnSlurm
from slxc.spec.tables import Conflict, Table
from slxc.spec.users import UserName
from slxc.spec.values import ClusterName, LocalPath, SlurmName

EVERYBODYS_ACCOUNT = "users"
_KEY = ("services", "accounting")
# The database folds them anyway.
_Name = Annotated[SlurmName, AfterValidator(str.lower)]


class Qos(Table):
    name: _Name = Field(description="The name that `--qos` takes")
    conf: Options = Field(
        default_factory=lambda: MappingProxyType({}),
        description="The settings that sacctmgr gives this QOS, such as `MaxWall`",
    )


class Account(Table):
    name: _Name = Field(description="The account's name")
    parent: _Name = Field(
        default="root",
        description='The parent account. It is `"root"`, or an account that comes earlier in the '
        "file",
    )
    users: tuple[UserName, ...] | None = Field(
        default=None, description="The account's members. By default these are all users"
    )
    qos: tuple[_Name, ...] = Field(
        default=(),
        description="The QOS that the account may use, with its default one first. If you list "
        "none, it may use all",
    )
    conf: Options = Field(
        default_factory=lambda: MappingProxyType({}),
        description="The settings that sacctmgr gives this account, such as `GrpTRES`",
    )


class Accounting(Table):
    own_node: StrictBool = Field(
        default=False, description="Runs slurmdbd and MariaDB on a node of their own, `db`"
    )
    slurm: OwnSlurm | None = Field(
        default=None,
        description="The Slurm of slurmdbd, if it is not the controller's. This implies `own_node`",
    )
    join: ClusterName | None = Field(
        default=None,
        description="The name of another slxc cluster, whose slurmdbd this one uses in place of "
        "its own",
    )
    federation: _Name | None = Field(
        default=None,
        description="The name of a federation that this cluster is in, together with the one that "
        "it joins",
    )
    dump: LocalPath | None = Field(
        default=None,
        description="A file from `sacctmgr dump`. The database gets its accounts, QOS, limits and "
        "users, and nodes get those users",
    )
    accounts: tuple[Account, ...] = Field(
        default=(),
        description="Accounts to add. A user's default account is the first one that lists that "
        "user",
    )
    qos: tuple[Qos, ...] = Field(
        default=(), description="Qualities of service to add. `normal` always exists"
    )

    @property
    def dumped(self) -> AccountDump:
        return read_dump(self.dump) if self.dump else AccountDump()

    def all_accounts(self, users: Sequence[str]) -> list[Account]:
        """A user's first account is the default, so everybody's comes last unless it is listed."""
        is_listed = any(each.name == EVERYBODYS_ACCOUNT for each in self.accounts)
        accounts = [*self.accounts, *([] if is_listed else [Account(name=EVERYBODYS_ACCOUNT)])]
        return [
            each.model_copy(update={"users": users}) if each.users is None else each
            for each in accounts
        ]

    @field_validator("dump")
    @classmethod
    def _is_dump(cls, path: Path | None) -> Path | None:
        if path:
            read_dump(path)
        return path

    @model_validator(mode="after")
    def _has_one_database(self) -> Self:
        if self.join and (self.own_node or self.slurm):
            message = "cannot stand beside join, which uses another's database. Remove one"
            raise Conflict(message, *_KEY, "own_node" if self.own_node else "slurm")
        return self

    def refuse_unknown_and_repeated_names(self) -> None:
        """Not a validator, since a cluster's record has this table without its dump."""
        dumped = self.dumped
        qos = [name for name, settings in dumped.qos.items() if settings]
        for index, each in enumerate(self.qos):
            if each.name in qos:
                raise Conflict(f"{each.name} is taken. Rename it", *_KEY, "qos", index, "name")
            qos.append(each.name)
        accounts = ["root", *dumped.accounts]
        for index, account in enumerate(self.accounts):
            key = (*_KEY, "accounts", index)
            if account.name in accounts:
                raise Conflict(f"{account.name} is taken. Rename it", *key, "name")
            if account.parent not in accounts:
                raise Conflict(f"{account.parent} is not an account above. Add it", *key, "parent")
            for unknown in set(account.qos) - {"normal", *qos, *dumped.qos}:
                raise Conflict(f"there is no QOS {unknown}. Add it to qos", *key, "qos")
            accounts.append(account.name)
