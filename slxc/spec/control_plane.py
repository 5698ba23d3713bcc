"""The checks of a control plane: what its release of Slurm has, and what fits together."""

from typing import TYPE_CHECKING

from slxc.spec.basics import CONTROLLER, SERVED_FILES
from slxc.spec.tables import Conflict
from slxc.spec.users import STOCK_USERS
from slxc.spec.values import ANY_RELEASE, SLURM_RELEASES

if TYPE_CHECKING:
    from slxc.spec.model import ClusterSpec

_JOIN = ("services", "accounting", "join")


def refuse_impossible_control_plane(spec: "ClusterSpec") -> None:
    _release_has_the_features(spec)
    _joins_another_on_this_host(spec)
    _power_is_slxcs_to_switch(spec)
    _served_files_are_the_controllers(spec)
    _backup_sees_the_state_folder(spec)
    _ldap_can_tell_users_apart(spec)
    if spec.services.ldap and not spec.base_image and spec.slurm.packaged_release == "26.05":
        message = 'needs sssd, which the Debian of Slurm 26.05 lacks. Write version = "24.11"'
        raise Conflict(message, "services", "ldap")
    if spec.services.ssh_options.adopt and spec.slurm.source:
        message = "needs Debian's pam_slurm_adopt, which fits no other build. Remove [slurm] source"
        raise Conflict(message, "services", "ssh", "adopt")


def _release_has_the_features(spec: "ClusterSpec") -> None:
    slurm = spec.slurm
    has_blocks = "block" in slurm.setting("TopologyPlugin").lower()
    features = [
        (slurm.auth == "slurm", "auth/slurm", "23.11", ("auth",)),
        (slurm.configless and spec.services.login, "sackd for `login`", "23.11", ("configless",)),
        (has_blocks, "topology/block", "23.11", ("conf", "TopologyPlugin")),
    ]
    for is_used, feature, first, key in features:
        if is_used and slurm.release != ANY_RELEASE and slurm.release < first:
            able = next(each for each in SLURM_RELEASES if each >= first)
            message = (
                f"needs {feature}, which Slurm has since {first}, and this is {slurm.release}. "
                f'Write version = "{able}", or remove it'
            )
            raise Conflict(message, "slurm", *key)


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
