"""What the engine holds of slxc's clusters."""

from collections import defaultdict
from ipaddress import IPv4Network
from typing import Any

from slxc.backends.lxd import labels, nic
from slxc.backends.lxd.engine import Engine, listing
from slxc.backends.lxd.members import silence
from slxc.backends.protocol import ClusterState, HostSilent, NodeState, volume_key

Found = list[dict[str, Any]]


def objects(
    engine: Engine, cluster: str | None = None, node: str | None = None
) -> tuple[Found, ...]:
    """Instances, networks and volumes."""
    volumes = engine.project.storage_pools[labels.HOME].volumes.custom
    return tuple(
        [
            each
            for each in found
            if labels.is_ours(each)
            and cluster in (None, each["config"][labels.CLUSTER])
            and node in (None, each["config"].get(labels.NODE))
        ]
        for found in map(listing, (engine.project.instances, engine.host.networks, volumes))
    )


def clusters(engine: Engine) -> dict[str, ClusterState]:
    instances, bridges, volumes = objects(engine)
    nodes: dict[str, dict[str, Any]] = defaultdict(dict)
    for each in instances:
        nodes[each["config"][labels.CLUSTER]][each["config"][labels.NODE]] = each
    # The network knows most, so it comes last.
    last = {each["config"][labels.CLUSTER]: each for each in [*volumes, *instances, *bridges]}
    unreached = _unreached(engine)
    return {
        name: _state(each, nodes[name], _keys(name, volumes), _silent(name, volumes, unreached))
        for name, each in last.items()
    }


def silent_hosts(engine: Engine, cluster: str) -> tuple[HostSilent, ...]:
    unreached = _unreached(engine)
    return _silent(cluster, objects(engine)[2], unreached) if unreached else ()


def state_of(instance: dict[str, Any]) -> NodeState:
    if instance["status"] == "Running":
        return "running"
    if instance["status"] in ("Frozen", "Freezing"):
        return "frozen"
    return "stopped" if instance["last_used_at"] > "1971" else "new"


def _state(
    last: dict[str, Any],
    nodes: dict[str, Any],
    volumes: frozenset[str],
    silent: tuple[HostSilent, ...],
) -> ClusterState:
    config = last["config"]
    bridge = last["name"] if labels.SUBNET in config else ""
    own = config.get(labels.MEMBER)
    return ClusterState(
        config[labels.CLUSTER],
        int(config[labels.FORMAT_VERSION]),
        IPv4Network(config[labels.SUBNET]) if labels.SUBNET in config else None,
        config.get(f"{labels.ANNOTATIONS}record", config.get(labels.RECORD, "")),
        {name: state_of(each) for name, each in nodes.items()},
        any(each["config"].get("security.privileged") == "true" for each in nodes.values()),
        {
            key.removeprefix(labels.ANNOTATIONS): text
            for key, text in config.items()
            if key.startswith(labels.ANNOTATIONS)
        },
        spans_hosts="tunnel.v.id" in config,
        hosts={name: on["location"] for name, on in nodes.items() if own and on["location"] != own},
        silent_hosts=silent,
        disconnected=frozenset(
            name for name, each in nodes.items() if nic.is_disconnected(each, bridge)
        ),
        volumes=volumes,
    )


def _keys(cluster: str, volumes: Found) -> frozenset[str]:
    """A volume's place is PATH or NODE:PATH. One with no path holds no data."""
    ours = (each["config"] for each in volumes if each["config"][labels.CLUSTER] == cluster)
    places = (each.get(labels.PATH, "").partition("/") for each in ours)
    return frozenset(volume_key(path, node.rstrip(":")) for node, _, path in places if path)


def _unreached(engine: Engine) -> set[str]:
    """A cluster lists the instances of a member that it cannot reach, without their keys."""
    instances = listing(engine.project.instances) if engine.member else []
    return {each["location"] for each in instances if not each["config"]}


def _silent(cluster: str, volumes: Found, unreached: set[str]) -> tuple[HostSilent, ...]:
    used = {each["location"] for each in volumes if each["config"][labels.CLUSTER] == cluster}
    return tuple(silence(host, "LXD cannot reach it.") for host in sorted(used & unreached))
