"""What a cluster takes over from the machine that runs slxc: its user, folders and addresses."""

from slxc.host.folders import (
    SharedFolder,
    macos_pythons,
    mounted_pythons,
    shared_folders,
    system_pythons,
)
from slxc.host.network import HOST_NAME, own_addresses
from slxc.host.users import STOCK, Account, accounts_of, host_user

__all__ = [
    "HOST_NAME",
    "STOCK",
    "Account",
    "SharedFolder",
    "accounts_of",
    "host_user",
    "macos_pythons",
    "mounted_pythons",
    "own_addresses",
    "shared_folders",
    "system_pythons",
]
