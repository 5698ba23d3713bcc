"""The checks that the parts of a control plane fit together."""

from typing import TYPE_CHECKING

from slxc.spec.basics import CONTROLLER, SERVED_FILES
from slxc.spec.tables import Conflict
from slxc.spec.users import STOCK_USERS

if TYPE_CHECKING:
    from slxc.spec.model import ClusterSpec

_JOIN = ("services", "accounting", "join")


def refuse_impossible_control_plane(spec: "ClusterSpec") -> None:
    _joins_another_on_this_host(spec)
    _power_is_slxcs_to_switch(spec)
    _served_files_are_the_controllers(spec)
    _backup_sees_the_state_folder(spec)
    _ldap_can_tell_users_apart(spec)


def _joins_another_on_this_host(spec: "ClusterSpec") -> None:
    if spec.joined_cluster == spec.name:
        raise Conflict("is this cluster itself. Give the two different names", *_JOIN)
    if spec.joined_cluster and spec.placement:
        raise Conflict("needs all nodes on one host. Remove it, or remove `hosts`", *_JOIN)


def _power_is_slxcs_to_switch(spec: "ClusterSpec") -> None:
    for index, group in enumerate(spec.nodes):
        if group.cloud and "state" in map(str.lower, group.conf):
            message = "cannot hold State, which `cloud` sets. Remove one of the two"
            raise Conflict(message, "nodes", index, "conf")


def _served_files_are_the_controllers(spec: "ClusterSpec") -> None:
    for index, file in enumerate(spec.files if spec.slurm.configless else ()):
        if file.destination in SERVED_FILES and not file.goes_to(CONTROLLER):
            message = f"leaves out {CONTROLLER}, whose copy all configless nodes get. Remove it"
            raise Conflict(message, "files", index, "nodes")


def _backup_sees_the_state_folder(spec: "ClusterSpec") -> None:
    folder = spec.slurm.setting("StateSaveLocation")
    if spec.controller.backup and f"{folder}/".startswith(("/local/", "/tmp/")):
        message = "is on a disk that the backup does not share. Choose one in /var or /shared"
        raise Conflict(message, "slurm", "conf", "StateSaveLocation")


def _ldap_can_tell_users_apart(spec: "ClusterSpec") -> None:
    if not spec.services.ldap:
        return
    dumped = spec.services.accounting.dumped.users if spec.services.accounting else ()
    groups = [name for user in spec.users for name in (user.group, *user.groups)]
    for names in ([*STOCK_USERS, *(user.name for user in spec.users), *dumped], groups):
        spellings: dict[str, str] = {}
        for name in names:
            if (other := spellings.setdefault(name.lower(), name)) != name:
                raise Conflict(f"cannot tell {name} from {other}. Rename one", "services", "ldap")
