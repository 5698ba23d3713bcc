"""What engines and nodes must agree on."""

from ipaddress import IPv4Address


def hardware_address(address: str) -> str:
    """It follows from a node's IPv4 address, so that others need never ask for it."""
    return f"02:42:{IPv4Address(address).packed.hex(':')}"
