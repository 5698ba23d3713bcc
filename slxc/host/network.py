"""The addresses at which a program on the host expects to be called back."""

import socket
from contextlib import suppress
from ipaddress import IPv4Address

HOST_NAME = "host.test"
_NOWHERE = ("192.0.2.1", 9)


def own_addresses() -> list[str]:
    """That of its default route, and those of its name, as launchers find them."""
    found = []
    with suppress(OSError), socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect(_NOWHERE)  # which sends nothing
        found.append(probe.getsockname()[0])
    with suppress(OSError):
        found += socket.gethostbyname_ex(socket.gethostname())[2]
    return [each for each in dict.fromkeys(found) if not IPv4Address(each).is_loopback]
