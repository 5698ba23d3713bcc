"""The kernel's limits that all containers of a host share."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from slxc.connection.node import NodeConnection
from slxc.doctor.finding import Finding
from slxc.doctor.kernel import setting


class _Need(NamedTuple):
    per_node: int
    symptom: str


_NEEDS = {
    # On cgroup v2 the engine watches each container, and Slurm each ending step.
    "fs.inotify.max_user_instances": _Need(2, "containers fail with `too many open files`"),
    "kernel.keys.maxkeys": _Need(1, "unprivileged containers fail with `disk quota exceeded`"),
    "kernel.pid_max": _Need(100, "processes cannot fork"),
}


def limits_seen_by(node: NodeConnection) -> dict[str, int | None]:
    return {name: setting(node, name) for name in _NEEDS}


def check_capacity(limits: Mapping[str, int | None], nodes: int) -> Iterator[Finding]:
    """`nodes` counts those of all clusters."""
    capacity = {name: limit // _NEEDS[name].per_node for name, limit in limits.items() if limit}
    for name in (name for name in capacity if capacity[name] < nodes):
        per_node, symptom = _NEEDS[name]
        yield Finding(
            "kernel limits",
            "warning",
            f"{name} is {limits[name]}, enough for about {capacity[name]} nodes and not {nodes}. "
            f"Beyond that, {symptom}.",
            f"On the engine's host, run: sudo sysctl -w {name}={2 * nodes * per_node}",
        )
    if capacity and min(capacity.values()) >= nodes:
        unseen = "".join(
            f"; {name} cannot be seen from here" for name in limits if name not in capacity
        )
        yield Finding(
            "kernel limits", "ok", f"room for about {min(capacity.values())} nodes{unseen}"
        )
