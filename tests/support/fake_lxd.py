"""LXD's REST API from 6.8 on, for as much as making and removing a cluster takes.

Every change answers with an operation. That runs only once somebody waits for it, which is the
slowest that a real one could be.
"""

import json
import socketserver
from collections.abc import Callable
from functools import partial
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

POOL = "storage-pools/slxc"
_COLLECTIONS = ("projects", "profiles", "storage-pools", "networks", "instances", "custom")

Object = dict[str, Any]


class Failure(Exception):
    pass


class FakeLxd(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, folder: Path, members: tuple[str, ...]) -> None:
        super().__init__(str(folder / "unix.socket"), _Handler)
        self.members, self.drivers = members, {"btrfs", "dir"}
        self.objects: dict[str, Object] = {}
        self.operations: dict[str, Callable[[], object]] = {}
        """Those that nobody has waited for."""
        self._count = 0

    def get(self, path: str) -> object:
        """None if there is no such thing."""
        if not path:
            return {"auth": "trusted", "environment": self._environment()}
        if path.startswith("operations/"):
            self.operations.pop(path.split("/")[1])()
            return {"err": ""}
        if path == "cluster/members":
            return [{"server_name": each} for each in self.members]
        if path.endswith(_COLLECTIONS):
            return [each for key, each in self.objects.items() if key.rpartition("/")[0] == path]
        return self.objects.get(path)

    def begin(self, method: str, path: str, body: Object, member: str | None) -> str:
        self._count += 1
        self.operations[str(self._count)] = {
            "POST": partial(self._create, path, body, member),
            "PATCH": lambda: self.objects[path]["config"].update(body["config"]),
            "PUT": lambda: None,
            "DELETE": partial(self.objects.pop, path),
        }[method]
        return str(self._count)

    def _create(self, collection: str, body: Object, member: str | None) -> None:
        path = f"{collection}/{body['name']}"
        new = {"config": {}, "status": "Created", "location": member or "none"} | body
        if collection.startswith(POOL) and self.objects.get(POOL, {}).get("status") != "Created":
            raise Failure("Storage pool not found")
        for device in body.get("devices", {}).values():
            volume = f"{POOL}/volumes/custom/{device.get('source')}"
            if {"pool", "source"} <= device.keys() and volume not in self.objects:
                raise Failure(f'Failed loading "custom/{device["source"]}" from project "slxc"')
        if self.members and collection in ("storage-pools", "networks"):
            pending = self.objects.get(path, {})
            if member:
                locations = [*pending.get("locations", []), member]
                self.objects[path] = new | {"status": "Pending", "locations": locations}
                return
            if (pending.get("status"), pending.get("locations")) != ("Pending", [*self.members]):
                raise Failure("Not pending on every member (use --target <member> first)")
            self.objects[path] = new | {"status": "Errored"}  # until it has succeeded
        if collection == "storage-pools" and body["driver"] not in self.drivers:
            raise Failure(f"Failed creating a {body['driver']} pool")
        self.objects[path] = new

    def _environment(self) -> Object:
        return {
            "server": "lxd",
            "server_version": "6.8",
            "server_clustered": bool(self.members),
            "server_name": self.members[0] if self.members else "alone",
            "kernel_architecture": "x86_64",
        }


class _Handler(BaseHTTPRequestHandler):
    server: FakeLxd

    def do_GET(self) -> None:
        try:
            found = self.server.get(self._path())
        except Failure as failure:  # a wait sends its status before it knows the outcome
            return self._answer(200, {"type": "error", "error": str(failure), "metadata": None})
        if found is None:
            return self._answer(404, {"type": "error", "error": "not found"})
        return self._answer(200, {"type": "sync", "metadata": found})

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        (member,) = parse_qs(urlsplit(self.path).query).get("target", [None])
        id = self.server.begin(self.command, self._path(), body, member)
        url = f"/1.0/operations/{id}"
        self._answer(202, {"type": "async", "operation": url, "metadata": {"id": id}})

    do_PUT = do_PATCH = do_DELETE = do_POST

    def log_message(self, *_: object) -> None:
        pass

    def _path(self) -> str:
        return urlsplit(self.path).path.removeprefix("/1.0").strip("/")

    def _answer(self, status: int, body: Object) -> None:
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())
