"""The checks of a control plane: what its release of Slurm has, and what fits together."""

from typing import TYPE_CHECKING

from slxc.spec.tables import Conflict
from slxc.spec.values import ANY_RELEASE, SLURM_RELEASES

if TYPE_CHECKING:
    from slxc.spec.model import ClusterSpec

_JOIN = ("services", "accounting", "join")


def refuse_impossible_control_plane(spec: "ClusterSpec") -> None:
    _release_has_the_features(spec)
    _joins_another_on_this_host(spec)
    _power_is_slxcs_to_switch(spec)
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
