"""The keys that spread a cluster over several hosts."""

import posixpath
import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from slxc.spec.short_forms import short_form

LOCAL = "local"
"""The host of the engine that slxc talks to, which runs the controller."""
_NAME = r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,252}"
_ADDRESS = r"(tcp|ssh)://[A-Za-z0-9\[][A-Za-z0-9_.@:\[\]-]*|unix:///[^\s]+"


def is_address(host: str) -> bool:
    return "://" in host


def _host(text: str) -> str:
    if not (re.fullmatch(f"{_NAME}|{_ADDRESS}", text) and text.isprintable()):
        raise ValueError(
            f'{text!r} names no host. Write "{LOCAL}", a Docker context, an LXD cluster\'s member, '
            'or an address such as "tcp://rack2:2376"'
        )
    return text


def _one_or_list(value: object) -> object:
    if isinstance(value, list | tuple) and not value:
        raise ValueError("is empty. Name a host, or remove the key")
    return [value] if isinstance(value, str) else value


def _shared_path(text: str) -> str:
    if not (text.startswith("/") and text.strip("/.") and text.isprintable()):
        raise ValueError(
            f'{text!r} is not a folder\'s absolute path. Write one such as "/nfs/slxc"'
        )
    return posixpath.normpath("/" + text.lstrip("/"))


Hosts = Annotated[
    tuple[Annotated[str, AfterValidator(_host)], ...],
    BeforeValidator(_one_or_list),
    short_form({"type": "string"}),
]
SharedPath = Annotated[str, AfterValidator(_shared_path)]
