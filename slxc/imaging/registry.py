"""One repository of an OCI registry, by the distribution API."""

import hashlib
import ipaddress
import re
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from io import BufferedReader
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests
from pydantic import AliasChoices, BaseModel, Field, ValidationError

from slxc.backends import users_images
from slxc.errors import SlxcError
from slxc.layered import REPOSITORY_NAME

MANIFEST = "application/vnd.oci.image.manifest.v1+json"
_LABEL = r"[\w-]{1,63}"
_ADDRESS = rf"(?:(https?)://)?({_LABEL}(?:\.{_LABEL})*(?::\d{{1,5}})?)(?:/({REPOSITORY_NAME}))?/?"
_DEFAULT_REPOSITORY = "slxc"
_CERTIFICATES = Path("/etc/docker/certs.d")
_SECONDS_OF_SILENCE = 60
_DOCKER_HUB = {"docker.io": "registry-1.docker.io"}


class _Token(BaseModel):
    token: str = Field(validation_alias=AliasChoices("token", "access_token"))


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
        if not _is_private(f"{scheme or 'https'}://{self.host}"):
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
        self._authorization = self._trouble_with_login = ""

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
                place = self._ask("POST", "blobs/uploads/").headers.get("Location", "")
                headers = {"Content-Type": "application/octet-stream"}
                self._ask("PUT", place, params={"digest": digest}, data=content, headers=headers)
        return {"digest": digest, "size": file.stat().st_size}

    def _ask(
        self, method: str, path: str, *, may_lack: bool = False, **options: Any
    ) -> requests.Response:
        url = urljoin(self._url, path)

        def send() -> requests.Response:
            if isinstance(body := options.get("data"), BufferedReader):
                body.seek(0)
            # A request may be sent on to a store that must not see the login.
            return self._send(method, url, self._authorization * self._is_own(url), **options)

        answer = send()
        if answer.status_code == HTTPStatus.UNAUTHORIZED and self._is_own(answer.url):
            self._authorization = self._answer_to(answer.headers.get("WWW-Authenticate", ""))
            answer = send()
        if not (answer.ok or (may_lack and answer.status_code == HTTPStatus.NOT_FOUND)):
            raise self._refusal(answer)
        return answer

    def _answer_to(self, challenge: str) -> str:
        kind, _, rest = challenge.partition(" ")
        if kind.lower() != "bearer":
            return self._login()
        fields = dict(re.findall(r'(\w+)="([^"]*)"', rest))
        if not _is_private(realm := fields.pop("realm", "")):
            raise Unavailable(
                f"the registry {self.host} wants the login sent to {realm!r}, which has no TLS",
                cure="Have its administrator mend that address.",
            )
        if not (answer := self._send("GET", realm, self._login(), params=fields)).ok:
            raise self._refusal(answer)
        try:
            return f"Bearer {_Token.model_validate_json(answer.content).token}"
        except ValidationError:
            raise Unavailable(f"{realm} gives no token", cure="Try again later.") from None

    def _login(self) -> str:
        """Empty if there is none to be had, since many a registry can be read without."""
        try:
            login = users_images().login_for(self.host)
        except SlxcError as error:
            login, self._trouble_with_login = None, f"{error}\n"
        return f"Basic {b64encode(':'.join(login).encode()).decode()}" if login else ""

    def _is_own(self, url: str) -> bool:
        return urlsplit(url)[:2] == urlsplit(self._url)[:2]

    def _send(self, method: str, url: str, authorization: str, **options: Any) -> requests.Response:
        def authorize(request: requests.PreparedRequest) -> requests.PreparedRequest:
            """Even with nothing to add, since requests would otherwise use ~/.netrc."""
            request.headers.update({"Authorization": authorization} if authorization else {})
            return request

        authority = _CERTIFICATES / self.host / "ca.crt"
        options["verify"] = str(authority) if self._is_own(url) and authority.exists() else True
        if _is_loopback(url):
            options["proxies"] = dict.fromkeys(["http", "https", "all"], "")
        with self._explained():
            return self._session.request(
                method, url, auth=authorize, timeout=_SECONDS_OF_SILENCE, **options
            )

    def _refusal(self, answer: requests.Response) -> Unavailable:
        is_denied = answer.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
        return Unavailable(
            f"the registry {self.name} answers {answer.status_code} {answer.reason}",
            details=self._trouble_with_login + answer.text[:500],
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


def _is_private(url: str) -> bool:
    """Whether others on the network cannot read what is sent there."""
    return url.startswith("https://") or (url.startswith("http://") and _is_loopback(url))


def _is_loopback(url: str) -> bool:
    with suppress(ValueError):
        name = urlsplit(url).hostname or ""
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    return False
