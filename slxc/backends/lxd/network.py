"""A cluster's network. Bridges belong to no project, so the keys alone mark ours."""

from ipaddress import IPv4Network
from itertools import chain
from typing import Any

from pylxd.exceptions import LXDAPIException

from slxc.backends import subnets
from slxc.backends.lxd import labels
from slxc.backends.lxd.engine import Engine, fetch, listing
from slxc.backends.lxd.members import announce
from slxc.backends.protocol import NameTaken


def create_network(
    engine: Engine,
    cluster: str,
    record: str,
    *,
    internet: bool,
    reaches_host: bool,
    spans: bool,
    preferred: IPv4Network | None,
) -> IPv4Network:
    name = labels.bridge_name(cluster, spans=spans)
    if bridge_of(engine, cluster):
        raise NameTaken(cluster)
    candidates = subnets.candidates(preferred, from_the_top=True)
    while True:
        taken = [*_subnets_of_clusters(engine), *chain(*_subnets_of_interfaces(engine).values())]
        subnet = next(each for each in candidates if not any(map(each.overlaps, taken)))
        config = _addressing(subnet, internet, reaches_host) | (_tunnel(subnet) if spans else {})
        config |= {labels.RECORD: record, labels.SUBNET: str(subnet)}
        config |= {labels.MEMBER: engine.member} if engine.member else {}
        _create_bridge(engine, cluster, name, labels.of_cluster(cluster) | config)
        # LXD lets bridges overlap, so whoever finds that a racing `up` chose the same gives way.
        if _subnets_of_clusters(engine).count(subnet) == 1:
            return subnet
        engine.finish(engine.host.networks[name].delete())


def bridge_of(engine: Engine, cluster: str) -> Any:
    found = (fetch(engine.host.networks[name]) for name in labels.bridge_names(cluster))
    return next((each for each in found if each and labels.is_ours(each)), None)


def remove_pending(engine: Engine, cluster: str) -> None:
    """What a crash left of a bridge in an LXD cluster. It has no keys yet, only our name."""
    for name in labels.bridge_names(cluster) if engine.member else ():
        if (found := fetch(engine.host.networks[name])) and found["status"] == "Pending":
            engine.finish(engine.host.networks[name].delete())


def _addressing(subnet: IPv4Network, internet: bool, reaches_host: bool) -> dict[str, str]:
    if not (internet or reaches_host):
        # Then the host is not on the network, and nothing leads out.
        return {"ipv4.address": "none", "ipv6.address": "none"}
    config = {"ipv4.address": f"{subnet[1]}/{subnet.prefixlen}", "ipv6.address": "none"}
    # LXD's rules against routing would also stop what is bridged between nodes.
    offline = {"ipv4.routing": "false", "ipv4.firewall": "false"}
    return config | {"ipv4.dhcp": "false"} | ({"ipv4.nat": "true"} if internet else offline)


def _tunnel(subnet: IPv4Network) -> dict[str, str]:
    """By multicast, since all members must have the same settings. No two subnets share an id."""
    return {"tunnel.v.protocol": "vxlan", "tunnel.v.id": str(int(subnet.network_address) >> 8)}


def _create_bridge(engine: Engine, cluster: str, name: str, config: dict[str, str]) -> None:
    announce(engine, engine.host.networks, {"name": name})
    try:
        engine.finish(engine.host.networks.post(json={"name": name, "config": config}))
    except LXDAPIException:
        if (found := fetch(engine.host.networks[name])) and found["status"] == "Created":
            raise NameTaken(cluster) from None
        raise


def network_warnings(engine: Engine, *, internet: bool) -> list[str]:
    interfaces = _subnets_of_interfaces(engine)
    warnings = []
    if internet and not any(interfaces.values()):
        warnings.append(
            "Nodes have no route out, since LXD's own network namespace has none.\n"
            "Pass --offline, or start LXD in the host's namespace."
        )
    if "docker0" in interfaces:
        warnings.append(
            "Docker runs beside LXD, and its firewall drops the traffic of other bridges.\n"
            "If nodes cannot reach each other or the internet, run:\n"
            "  sudo iptables -I DOCKER-USER -i slxc+ -j ACCEPT\n"
            "  sudo iptables -I DOCKER-USER -o slxc+ -j ACCEPT"
        )
    return warnings


def _subnets_of_clusters(engine: Engine) -> list[IPv4Network]:
    ours = filter(labels.is_ours, listing(engine.host.networks))
    return [IPv4Network(network["config"][labels.SUBNET]) for network in ours]


def _subnets_of_interfaces(engine: Engine) -> dict[str, list[IPv4Network]]:
    """Of the host's own interfaces and of others' bridges."""
    found = {}
    for network in listing(engine.host.networks):
        is_absent = network["status"] == "Pending"
        if not (labels.is_ours(network) or is_absent or network["name"].startswith("veth")):
            state = fetch(engine.host.networks[network["name"]].state) or {}
            found[network["name"]] = [
                IPv4Network(f"{each['address']}/{each['netmask']}", strict=False)
                for each in state.get("addresses") or []
                if (each["family"], each["scope"]) == ("inet", "global")
            ]
    return found
