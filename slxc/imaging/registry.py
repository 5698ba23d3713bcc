"""One repository of an OCI registry, by the distribution API."""

import hashlib
import ipaddress
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from io import BufferedReader
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit
from urllib.request import parse_http_list, parse_keqv_list

import requests

from slxc.backends import users_images
from slxc.errors import SlxcError

MANIFEST = "application/vnd.oci.image.manifest.v1+json"
_PART = r"[a-z0-9]+(?:(?:\.|_{1,2}|-+)[a-z0-9]+)*"
_ADDRESS = rf"(?:(https?)://)?([\w.-]+(?::\d{{1,5}})?)(?:/({_PART}(?:/{_PART})*))?/?"
_DEFAULT_REPOSITORY = "slxc"
_CERTIFICATES = Path("/etc/docker/certs.d")
_SECONDS_OF_SILENCE = 60
_DOCKER_HUB = {"docker.io": "registry-1.docker.io"}


class Unavailable(SlxcError):
    """The registry did not answer, or refused."""


class Repository:
    def __init__(self, address: str) -> None:
        if not (found := re.fullmatch(_ADDRESS, address.strip(), re.ASCII)):
            raise SlxcError(
                f"{address!r} is not the address of a registry",
                cure="Write HOST[:PORT][/REPOSITORY], in lower case and with no tag.",
            )
        scheme, self.host, repository = found.groups()
        if scheme == "http" and not _is_loopback(self.host):
            raise SlxcError(
                f"{address} has no TLS, so others could read the login and change the images",
                cure="Use https. Only a registry on this machine may do without.",
            )
        repository = repository or _DEFAULT_REPOSITORY
        self.name = f"{self.host}/{repository}"
        self._url = (
            f"{scheme or 'https'}://{_DOCKER_HUB.get(self.host, self.host)}/v2/{repository}/"
        )
        self._session = requests.Session()
        self._authorization: dict[str, str] = {}

    def manifest(self, tag: str) -> bytes | None:
        answer = self._ask("GET", f"manifests/{tag}", headers={"Accept": MANIFEST}, may_lack=True)
        return answer.content if answer.ok else None

    def put_manifest(self, tag: str, manifest: bytes) -> None:
        self._ask("PUT", f"manifests/{tag}", data=manifest, headers={"Content-Type": MANIFEST})

    def blob(self, digest: str) -> Iterator[bytes]:
        with self._ask("GET", f"blobs/{digest}", stream=True) as answer:
            yield from answer.iter_content(1 << 20)

    def put_blob(self, file: Path) -> dict[str, Any]:
        """Gives its digest and its size."""
        with file.open("rb") as content:
            digest = f"sha256:{hashlib.file_digest(content, 'sha256').hexdigest()}"
            if not self._ask("HEAD", f"blobs/{digest}", may_lack=True).ok:
                place = self._ask("POST", "blobs/uploads/").headers["Location"]
                headers = {"Content-Type": "application/octet-stream"}
                self._ask("PUT", place, params={"digest": digest}, data=content, headers=headers)
        return {"digest": digest, "size": file.stat().st_size}

    def _ask(
        self, method: str, path: str, *, may_lack: bool = False, **options: Any
    ) -> requests.Response:
        url, headers = urljoin(self._url, path), options.pop("headers", {})

        def send() -> requests.Response:
            if isinstance(body := options.get("data"), BufferedReader):
                body.seek(0)
            # An upload may be sent on to a store that must not see the login.
            is_own = urlsplit(url).netloc == urlsplit(self._url).netloc
            login = self._authorization if is_own else {}
            return self._send(method, url, headers=headers | login, **options)

        if (answer := send()).status_code == HTTPStatus.UNAUTHORIZED:
            self._log_in(answer.headers.get("WWW-Authenticate", ""))
            answer = send()
        if not (answer.ok or (may_lack and answer.status_code == HTTPStatus.NOT_FOUND)):
            raise self._refusal(answer)
        return answer

    def _log_in(self, challenge: str) -> None:
        kind, _, rest = challenge.partition(" ")
        login = users_images().login_for(self.host)
        if kind.lower() == "bearer":
            fields = parse_keqv_list(parse_http_list(rest))
            answer = self._send("GET", fields.pop("realm", ""), params=fields, auth=login)
            if not answer.ok:
                raise self._refusal(answer)
            with self._explained():
                token = answer.json().get("token") or answer.json().get("access_token")
            self._authorization = {"Authorization": f"Bearer {token}"}
        elif login:
            request = requests.Request("GET", self._url, auth=login).prepare()
            self._authorization = {"Authorization": request.headers["Authorization"]}

    def _send(self, method: str, url: str, **options: Any) -> requests.Response:
        authority = _CERTIFICATES / self.host / "ca.crt"
        is_own = urlsplit(url).netloc == self.host
        verify = str(authority) if is_own and authority.exists() else True
        with self._explained():
            return self._session.request(
                method, url, verify=verify, timeout=_SECONDS_OF_SILENCE, **options
            )

    def _refusal(self, answer: requests.Response) -> Unavailable:
        is_denied = answer.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
        return Unavailable(
            f"the registry {self.name} answers {answer.status_code} {answer.reason}",
            details=answer.text[:500],
            cure=f"Log in with `docker login {self.host}`, as someone who may use that repository."
            if is_denied
            else "Check the address, or try again later.",
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except requests.exceptions.SSLError as error:
            raise Unavailable(
                f"there is no trusted TLS connection to the registry {self.host}",
                details=str(error),
                cure=f"Put its authority's certificate in {_CERTIFICATES / self.host}/ca.crt, "
                "or name that file in REQUESTS_CA_BUNDLE.",
            ) from None
        except requests.RequestException as error:
            raise Unavailable(
                f"the registry {self.host} does not answer",
                details=str(error),
                cure="Check the address, or try again later.",
            ) from None


def _is_loopback(host: str) -> bool:
    name = host.partition(":")[0]
    with suppress(ValueError):
        return ipaddress.ip_address(name).is_loopback
    return name == "localhost"
