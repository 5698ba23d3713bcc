"""Reaching the engine, and saying what to do when that fails.

slxc uses pylxd's `api` tree. Its models fetch an object again for each call, and lose the project.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast
from urllib.parse import quote

import pylxd
from pylxd.exceptions import ClientConnectionFailed, LXDAPIException, NotFound
from requests import RequestException, Response
from websocket import WebSocketException

from slxc.backends.lxd import labels
from slxc.backends.protocol import NotPermitted
from slxc.backends.sockets import lxd_socket
from slxc.errors import SlxcError

_TIMEOUT = 600
_GREETING_TIMEOUT = 30  # a hung engine must not hold up commands that are about the other one


class Engine:
    def __init__(self) -> None:
        self.socket = lxd_socket()
        try:
            address = f"http+unix://{quote(str(self.socket), safe='')}"
            client = pylxd.Client(address, timeout=_GREETING_TIMEOUT)
        except (ClientConnectionFailed, LXDAPIException, RequestException):
            raise self._unreachable() from None
        client.api.session.trust_env = False  # no proxy leads to a local socket
        self.environment: dict[str, Any] = client.host_info["environment"]
        self.is_incus: bool = self.environment["server"] == "incus"
        is_clustered = self.environment["server_clustered"]
        self.member: str | None = self.environment["server_name"] if is_clustered else None
        """Its name in its cluster, if it is in one."""
        # The public way to another time-out or project is another Client, which greets again.
        root = (f"{address}/1.0", client.api.session, _TIMEOUT)
        self.host: Any = type(client.api)(*root)
        """What no project owns: projects, pools and bridges."""
        self.project: Any = type(client.api)(*root, labels.HOME)

    def finish(self, started: Response) -> None:
        """Wait until the operation, if the request began one, has succeeded.

        Every change goes through here, since each release of LXD does more in the background.
        """
        if started.json().get("operation"):
            answer = self.outcome(started)
            if answer.json()["metadata"]["err"]:
                raise LXDAPIException(answer)

    def outcome(self, started: Response) -> Response:
        wait = self.project.operations[started.json()["metadata"]["id"]].wait
        return cast(Response, wait.get())

    def _unreachable(self) -> SlxcError:
        if os.path.exists(self.socket) and not os.access(self.socket, os.W_OK):
            group = "incus-admin" if "incus" in str(self.socket) else "lxd"
            return NotPermitted(f"the engine at {self.socket}", group)
        return SlxcError(
            f"no LXD or Incus answers at {self.socket}",
            cure="Start or install one (`make setup BACKEND=lxd` in slxc's checkout does both). "
            "LXD_DIR and INCUS_DIR choose another.",
        )


def on(member: str | None) -> dict[str, str]:
    """The parameters that send a request to a member. Outside a cluster, a location is `none`."""
    return {"target": member} if member and member != "none" else {}


def fetch(node: Any, member: str | None = None) -> Any:
    """An object of the API, or None if there is none."""
    try:
        return node.get(params=on(member)).json()["metadata"]
    except NotFound:
        return None


def listing(collection: Any) -> list[dict[str, Any]]:
    """Empty too before our project or pool exists."""
    try:
        return collection.get(params={"recursion": 1}).json()["metadata"] or []
    except NotFound:
        return []


def create_once(
    engine: Engine, collection: Any, description: dict[str, Any], member: str | None = None
) -> dict[str, Any]:
    """The object of that name, which may have been there, or be a racing caller's."""
    item = collection[description["name"]]
    if (found := fetch(item, member)) and found.get("status") != "Pending":
        return dict(found)
    try:
        engine.finish(collection.post(json=description, params=on(member)))
    except LXDAPIException:
        if not (found := fetch(item, member)) or found.get("status", "Created") != "Created":
            raise
        return dict(found)
    return description


@contextmanager
def explained(action: str) -> Iterator[None]:
    """Turn pylxd's errors into ours. `action` completes "LXD could not ..."."""
    try:
        yield
    except LXDAPIException as error:
        is_full = "no space left" in str(error).lower()
        cure = "Its storage is full. Remove a cluster, or run `slxc prune`." if is_full else ""
        raise SlxcError(f"LXD could not {action}", details=str(error), cure=cure) from None
    except (RequestException, WebSocketException, ConnectionError) as error:
        raise SlxcError(
            f"LXD could not {action}: the engine stopped answering",
            details=str(error),
            cure="Check it with `lxc info`, then try again.",
        ) from None
