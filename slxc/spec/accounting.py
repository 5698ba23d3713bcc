"""[services.accounting]: the accounts and QOS that a new cluster's database has."""

from collections.abc import Sequence
from types import MappingProxyType
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from slxc.spec.settings import Options
from slxc.spec.tables import Conflict, Table
from slxc.spec.users import UserName
from slxc.spec.values import SlurmName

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
    accounts: tuple[Account, ...] = Field(
        default=(),
        description="Accounts to add. A user's default account is the first one that lists that "
        "user",
    )
    qos: tuple[Qos, ...] = Field(
        default=(), description="Qualities of service to add. `normal` always exists"
    )

    def all_accounts(self, users: Sequence[str]) -> list[Account]:
        """A user's first account is the default, so everybody's comes last unless it is listed."""
        is_listed = any(each.name == EVERYBODYS_ACCOUNT for each in self.accounts)
        accounts = [*self.accounts, *([] if is_listed else [Account(name=EVERYBODYS_ACCOUNT)])]
        return [
            each.model_copy(update={"users": users}) if each.users is None else each
            for each in accounts
        ]

    @model_validator(mode="after")
    def _names_are_known_and_distinct(self) -> Self:
        qos: list[str] = []
        for index, each in enumerate(self.qos):
            if each.name in qos:
                raise Conflict(f"{each.name} is taken. Rename it", *_KEY, "qos", index, "name")
            qos.append(each.name)
        accounts = ["root"]
        for index, account in enumerate(self.accounts):
            key = (*_KEY, "accounts", index)
            if account.name in accounts:
                raise Conflict(f"{account.name} is taken. Rename it", *key, "name")
            if account.parent not in accounts:
                raise Conflict(f"{account.parent} is not an account above. Add it", *key, "parent")
            for unknown in set(account.qos) - {"normal", *qos}:
                raise Conflict(f"there is no QOS {unknown}. Add it to qos", *key, "qos")
            accounts.append(account.name)
        return self
