"""A cluster's network. Bridges belong to no project, so the keys alone mark ours."""

from ipaddress import IPv4Network
from itertools import chain

from pylxd.exceptions import LXDAPIException

from slxc.backends import subnets
from slxc.backends.lxd import labels
from slxc.backends.lxd.engine import Engine, fetch, listing
from slxc.backends.protocol import NameTaken


def create_network(
    engine: Engine, cluster: str, record: str, *, internet: bool, reaches_host: bool
) -> IPv4Network:
    candidates = subnets.candidates(from_the_top=True)
    while True:
        taken = [*_subnets_of_clusters(engine), *chain(*_subnets_of_interfaces(engine).values())]
        subnet = next(each for each in candidates if not any(map(each.overlaps, taken)))
        _create_bridge(engine, cluster, record, subnet, internet, reaches_host)
        # LXD lets bridges overlap, so whoever finds that a racing `up` chose the same gives way.
        if _subnets_of_clusters(engine).count(subnet) == 1:
            return subnet
        engine.finish(engine.host.networks[labels.bridge_name(cluster)].delete())


def _create_bridge(
    engine: Engine,
    cluster: str,
    record: str,
    subnet: IPv4Network,
    internet: bool,
    reaches_host: bool,
) -> None:
    config = labels.of_cluster(cluster) | {
        labels.RECORD: record,
        labels.SUBNET: str(subnet),
        "ipv4.address": "none",  # then the host is not on the network, and nothing leads out
        "ipv6.address": "none",
    }
    if internet or reaches_host:
        config |= {"ipv4.address": f"{subnet[1]}/{subnet.prefixlen}", "ipv4.dhcp": "false"}
        # LXD's rules against routing would also stop what is bridged between nodes.
        offline = {"ipv4.routing": "false", "ipv4.firewall": "false"}
        config |= {"ipv4.nat": "true"} if internet else offline
    name = labels.bridge_name(cluster)
    try:
        engine.finish(engine.host.networks.post(json={"name": name, "config": config}))
    except LXDAPIException:
        if fetch(engine.host.networks[name]):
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
        if not (labels.is_ours(network) or network["name"].startswith("veth")):
            state = fetch(engine.host.networks[network["name"]].state) or {}
            found[network["name"]] = [
                IPv4Network(f"{each['address']}/{each['netmask']}", strict=False)
                for each in state.get("addresses") or []
                if (each["family"], each["scope"]) == ("inet", "global")
            ]
    return found
