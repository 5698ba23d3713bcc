"""[[users]], besides the three that every cluster has."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, StrictBool

from slxc.spec.tables import Table

STOCK_USERS = ("user1", "user2", "user3")
# Those of the node image, with every service.
SYSTEM_USERS = frozenset(
    """root daemon bin sys sync games man lp mail news uucp proxy www-data backup list irc nobody
    munge slurm mysql sshd condor messagebus docker-registry _apt""".split()  # noqa: SIM905
)


def check_user_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_.-]{0,31}", name):
        raise ValueError(f"{name!r} is not a name. Write up to 32 letters, digits, _, . and -")
    return name


def not_the_systems(name: str) -> str:
    if name in SYSTEM_USERS:
        raise ValueError(f"{name} is one of the node's own accounts. Choose another name")
    return name


UserName = Annotated[str, AfterValidator(check_user_name)]


class User(Table):
    name: Annotated[UserName, AfterValidator(not_the_systems)] = Field(description="The login name")
    uid: int | None = Field(
        default=None,
        ge=1000,
        le=60000,
        strict=True,
        description="The user's id, from 1000 to 60000. By default it is the next free one",
    )
    group: UserName = Field(
        default="group1", description="The user's primary group. slxc makes it if it does not exist"
    )
    groups: tuple[UserName, ...] = Field(
        default=(), description="The user's other groups. slxc makes any that do not exist"
    )
    sudo: StrictBool = Field(default=True, description="Whether the user has sudo")
