"""A node's place on its cluster's bridge. DHCP stalls, so LXC sets the address at each start."""

import re
from ipaddress import IPv4Network
from typing import Any

from slxc.addresses import hardware_address
from slxc.backends.lxd import labels

NAME, SECOND = "eth0", "eth1"
_SETTING = "lxc.net.0.ipv4."


def device(bridge: dict[str, Any], address: str, name: str = NAME) -> dict[str, str]:
    hwaddr = hardware_address(address)
    return {"type": "nic", "name": name, "network": bridge["name"], "hwaddr": hwaddr}


def gateway(bridge: dict[str, Any]) -> str | None:
    return str(_subnet(bridge)[1]) if bridge["config"].get("ipv4.nat") == "true" else None


def settings(bridge: dict[str, Any], address: str) -> list[str]:
    """Lines of raw.lxc."""
    subnet = _subnet(bridge)
    lines = [f"{_SETTING}address = {address}/{subnet.prefixlen} {subnet[-1]}"]
    return [*lines, f"{_SETTING}gateway = {router}"] if (router := gateway(bridge)) else lines


def is_disconnected(instance: dict[str, Any], bridge: str) -> bool:
    is_on_bridge = instance["devices"].get(NAME, {}).get("network") == bridge
    return _SETTING in instance["config"].get("raw.lxc", "") and not is_on_bridge


def reconnection(instance: dict[str, Any], bridge: dict[str, Any], address: str) -> dict[str, Any]:
    """The change to an instance. The bridge may be a new one, with another subnet."""
    old = instance["config"]["raw.lxc"]
    if router := gateway(bridge):
        old = re.sub(r"(?<=echo nameserver )\S+", router, old)
    kept = [line for line in old.splitlines() if not line.startswith(_SETTING)]
    return {
        "config": {"raw.lxc": "\n".join([*kept, *settings(bridge, address)])},
        "devices": {NAME: device(bridge, address)},
    }


def commands(bridge: dict[str, Any], address: str) -> list[list[str]]:
    """What does the work of `settings` in a node that runs already."""
    subnet, router = _subnet(bridge), gateway(bridge)
    changes = [
        f"address flush dev {NAME}",
        f"address add {address}/{subnet.prefixlen} broadcast {subnet[-1]} dev {NAME}",
        f"link set {NAME} up",
        *([f"route replace default via {router}"] if router else []),
    ]
    return [["busybox", "ip", *each.split()] for each in changes]


def _subnet(bridge: dict[str, Any]) -> IPv4Network:
    return IPv4Network(bridge["config"][labels.SUBNET])
