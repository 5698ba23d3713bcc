"""Runs on ctl: a registry with a token service and a slow line, in front of the cluster's own.

usage: registry_front.py SETTINGS_AS_JSON

It prints its port, then "stalled" whenever it stops in a layer, and ends after ten minutes.
"""

import base64
import json
import secrets
import ssl
import sys
import threading
import time
from http.client import HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DEFAULTS = {
    "login": None,  # "user:password"
    "token_host": "registry.test",
    "token_seconds": 300,
    "seconds_per_layer": 0,
    "stalls": False,
    "is_rate_limited": False,
    "plain_http": False,
}
SETTINGS = DEFAULTS | json.loads(sys.argv[1])
SCHEME = "http" if SETTINGS["plain_http"] else "https"
LAYER_SIZE = 10_000  # smaller blobs are configurations
expiry_of = {}


class Handler(BaseHTTPRequestHandler):
    def reply(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class TokenService(Handler):
    def do_GET(self):
        given = base64.b64decode(self.headers.get("Authorization", "Basic ")[6:]).decode()
        if SETTINGS["login"] not in (None, given):
            return self.reply(401)
        token = secrets.token_hex()
        expiry_of[f"Bearer {token}"] = time.monotonic() + SETTINGS["token_seconds"]
        return self.reply(200, json.dumps({"token": token}).encode())


class Registry(Handler):
    def do_GET(self):
        if expiry_of.get(self.headers["Authorization"], 0) < time.monotonic():
            realm = f"{SCHEME}://{SETTINGS['token_host']}:{tokens.server_port}/token"
            return self.reply(401, headers={"WWW-Authenticate": f'Bearer realm="{realm}"'})

        if SETTINGS["is_rate_limited"] and "/manifests/" in self.path:
            return self.reply(429, b'{"errors": [{"code": "TOOMANYREQUESTS", "message": "slow"}]}')
        behind = HTTPSConnection("registry.test")
        accepted = ", ".join(self.headers.get_all("Accept", []))
        behind.request(self.command, self.path, headers={"Accept": accepted})
        answer = behind.getresponse()
        body = answer.read()
        if len(body) > LAYER_SIZE and SETTINGS["stalls"]:
            self.reply(answer.status, body[: len(body) // 2], answer.getheaders())
            print("stalled", flush=True)
            return time.sleep(600)
        time.sleep(SETTINGS["seconds_per_layer"] if len(body) > LAYER_SIZE else 0)
        return self.reply(answer.status, body, answer.getheaders())

    do_HEAD = do_GET


def serve(handler):
    server = ThreadingHTTPServer(("ctl", 0), handler)
    if SCHEME == "https":
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain("/etc/slxc/registry/tls.pem")
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


tokens, registry = serve(TokenService), serve(Registry)
print(registry.server_port, flush=True)
time.sleep(600)
