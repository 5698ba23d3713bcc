"""The checks that each release of Slurm exists, has what is asked of it, and fits the others."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from slxc.spec.basics import CONTROLLER, DATABASE, LOGIN
from slxc.spec.releases import (
    ANY_RELEASE,
    RELEASES,
    Release,
    is_release,
    reads,
    release_named,
    steps_between,
)
from slxc.spec.tables import Conflict

if TYPE_CHECKING:
    from slxc.spec.model import ClusterSpec

_Key = tuple[str | int, ...]
_NOT_IN_DEBIAN = {
    ("htcondor", "bookworm"): "is not in the Debian that has Slurm {}",
    ("apptainer", "bookworm"): "needs a newer glibc than the Debian with Slurm {} has",
    ("ldap", "forky"): "needs sssd, which the Debian of Slurm {} lacks",
}


def refuse_impossible_releases(spec: "ClusterSpec") -> None:
    specs, keys = spec.per_node(), _keys_of(spec)
    for node, key in keys.items():
        _exists(specs[node], key)
        _has_the_features(specs[node])
        _has_the_services(specs[node])
    releases = {node: specs[node].slurm.release for node in keys}
    leaders = {CONTROLLER: "slurmctld", DATABASE: "slurmdbd"}
    for leader in filter(releases.__contains__, leaders):
        for node in (each for each in releases if each != DATABASE):
            _work_together(leaders[leader], releases[leader], node, releases[node], keys[node])


def _keys_of(spec: "ClusterSpec") -> dict[str, _Key]:
    """For one node of each kind, the table that chooses its Slurm."""
    accounting = spec.services.accounting
    keys: dict[str, _Key] = {
        CONTROLLER: ("controller", "slurm") if spec.controller.slurm else ("slurm",)
    }
    if DATABASE in spec.control_nodes:
        is_own = accounting and accounting.slurm
        keys[DATABASE] = ("services", "accounting", "slurm") if is_own else keys[CONTROLLER]
    if LOGIN in spec.control_nodes:
        keys[LOGIN] = ("slurm",)
    for index, group in enumerate(spec.nodes):
        keys[next(iter(group.containers))] = (
            ("nodes", index, "slurm") if group.slurm else ("slurm",)
        )
    return keys


def _exists(spec: "ClusterSpec", key: _Key) -> None:
    if not (spec.base_image or spec.slurm.source or is_release(spec.slurm.release)):
        message = (
            f"slxc has no Slurm {spec.slurm.version}. Choose from "
            f"{', '.join(each.name for each in RELEASES)} and later ones, "
            "or name a base_image that has it"
        )
        raise Conflict(message, *key, "version")
    if spec.slurm.version == ANY_RELEASE and not spec.base_image:
        raise Conflict("cannot be any. Remove it, or name a base_image", *key, "version")


def _has_the_features(spec: "ClusterSpec") -> None:
    slurm = spec.slurm

    def require(feature: str, has_it: Callable[[Release], bool], *key: str) -> None:
        if not has_it(release_named(slurm.release)):
            first = next(filter(has_it, RELEASES)).name
            able = next(each.name for each in RELEASES if has_it(each) and each.packaged_in)
            message = (
                f"needs {feature}, which Slurm has since {first}, and this is {slurm.release}. "
                f'Write version = "{able}", or remove it'
            )
            raise Conflict(message, "slurm", *key)

    if slurm.auth == "slurm":
        require("auth/slurm", lambda each: each.has_sackd, "auth")
    if slurm.configless and spec.services.login:
        require("sackd for `login`", lambda each: each.has_sackd, "configless")
    if "block" in slurm.setting("TopologyPlugin").lower():
        require("topology/block", lambda each: each.has_block_topology, "conf", "TopologyPlugin")


def _has_the_services(spec: "ClusterSpec") -> None:
    for (service, debian), reason in _NOT_IN_DEBIAN.items():
        if getattr(spec.services, service) and spec.debian == debian:
            cure = 'Choose another [slurm] version, such as "24.11"'
            raise Conflict(f"{reason.format(spec.slurm.release)}. {cure}", "services", service)
    if spec.services.nvml and (spec.slurm.source or not spec.wants_packaged_slurm):
        message = 'needs Debian\'s build of Slurm and its plugin. Write version = "24.11"'
        raise Conflict(message, "services", "nvml")
    if spec.services.ssh_options.adopt and spec.slurm.source:
        message = "needs Debian's pam_slurm_adopt, which fits no other build. Remove [slurm] source"
        raise Conflict(message, "services", "ssh", "adopt")


def _work_together(daemon: str, its_release: str, node: str, release: str, key: _Key) -> None:
    if ANY_RELEASE in (its_release, release) or reads(its_release, release):
        return
    message = (
        f"gives {node} Slurm {release}, which does not work with the {daemon} of {its_release}"
    )
    if release > its_release:
        raise Conflict(f"{message}. Upgrade {daemon} first", *key)
    raise Conflict(f"{message}. {steps_between(release, its_release)}", *key)
