"""Where a login goes. Debian's registry has no token server, so these servers stand in."""

import json
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import pytest

from slxc import SlxcError
from slxc.imaging.registry import Repository, Unavailable

LOGIN = "Basic YWxpY2U6c2VjcmV0"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.logins.append(given := self.headers["Authorization"])
        status, headers, body = self.server.answer(urlsplit(self.path), given)
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Docker has a login for the first server."""
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))

    def serve(answer):
        server = stack.enter_context(HTTPServer(("127.0.0.1", 0), Handler))
        server.answer, server.logins = answer, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        if not (config := tmp_path / "config.json").exists():
            config.write_text(json.dumps({"auths": {server.url[7:]: {"auth": LOGIN[6:]}}}))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        stack.callback(server.shutdown)
        return server

    with ExitStack() as stack:
        yield serve


@pytest.fixture
def with_tokens(serve):
    def with_tokens(token=b'{"token": "t0"}', realm=None):
        def answer(url, given):
            if (url.path, url.query) == ("/token", "scope=a%3Apull%2Cpush"):
                return 200, {}, token
            place = realm or f"{server.url}/token"
            challenge = f'Bearer realm="{place}",scope="a:pull,push"'
            is_known = given == "Bearer t0"
            return 200 if is_known else 401, {"WWW-Authenticate": challenge}, b"manifest"

        return (server := serve(answer))

    return with_tokens


def test_login_is_traded_for_a_token_despite_netrc_and_a_proxy(
    with_tokens, serve, tmp_path, monkeypatch
):
    registry, proxy = with_tokens(), serve(lambda *_: (502, {}, b""))
    (tmp_path / "netrc").write_text("default login other password private")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("http_proxy", proxy.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    assert Repository(registry.url).manifest("tag") == b"manifest"
    assert (registry.logins, proxy.logins) == ([None, LOGIN, "Bearer t0"], [])


def test_server_behind_a_redirect_gets_no_login(serve, with_tokens):
    registry = serve(lambda *_: (307, {"Location": other.url}, b""))
    other = with_tokens()
    with pytest.raises(Unavailable, match="401"):
        Repository(registry.url).manifest("tag")
    assert other.logins == [None]


@pytest.mark.filterwarnings("ignore:docker-credential-absent")
def test_public_registry_is_read_although_the_credential_helper_is_missing(with_tokens, tmp_path):
    (tmp_path / "config.json").write_text('{"credsStore": "absent"}')
    assert Repository(with_tokens().url).manifest("tag") == b"manifest"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [({"realm": "ftp://127.0.0.1/"}, "has no TLS"), ({"token": b"[]"}, "gives no token")],
)
def test_faulty_token_server_is_named(with_tokens, fault, cause):
    with pytest.raises(Unavailable, match=cause):
        Repository(with_tokens(**fault).url).manifest("tag")


@pytest.mark.parametrize("address", ["", "a..b/x", "a" * 64, "a/UPPER", "a/b:tag", "a b"])
def test_bad_address_is_refused(address):
    with pytest.raises(SlxcError, match="is not the address of a registry"):
        Repository(address)
