"""Talks to a registry through skopeo."""

import os

from slxc.guest.enroot import EnrootError, programs
from slxc.guest.enroot.importing.credentials import credentials_file, login_for
from slxc.guest.enroot.importing.reference import Reference
from slxc.guest.enroot.settings import Settings

_PLAIN_HTTP = "This registry speaks plain HTTP, which needs ENROOT_ALLOW_HTTP."
_RATE_LIMIT = (
    "The registry limits the rate of pulls (429 Too Many Requests). Wait, or log in through "
    ".credentials for a higher limit, or import the image once and give jobs that file."
)
_CURES = {
    "toomanyrequests": _RATE_LIMIT,
    "too many requests": _RATE_LIMIT,
    "429 Too Many Requests": _RATE_LIMIT,
    "x509:": "The certificate is not trusted. Name its authority in SSL_CERT_FILE.",
    "HTTP response to HTTPS": _PLAIN_HTTP,
    "not look like a TLS handshake": _PLAIN_HTTP,
    "deadline exceeded": "It timed out. See ENROOT_TRANSFER_TIMEOUT and ENROOT_CONNECT_TIMEOUT.",
    "dial tcp": "This node cannot reach that host. Check the name, the network and https_proxy.",
    "manifest unknown": "The registry has no such image or tag (404 Not Found).",
}
_CONNECTIONS_OPTION = "--image-parallel-copies"  # Debian 12's skopeo lacks it
_REFUSALS = ("unauthorized", "authentication required", "denied", "invalid username/password")


def sha256(text: str) -> str:
    import hashlib

    return hashlib.sha256(os.fsencode(text)).hexdigest()


class Registry:
    def __init__(self, reference: Reference, settings: Settings) -> None:
        self.reference, self.settings = reference, settings
        self._login = login_for(reference, settings)
        # skopeo would take a bare host name for a namespace of Docker Hub.
        has_address_form = "." in reference.registry or ":" in reference.registry
        port = "" if has_address_form else ":80" if settings["ALLOW_HTTP"] else ":443"
        self._address = reference.registry + port

    def manifest(self, version: str) -> str:
        """`version` is a tag or a digest. The text may be that of an index."""
        inspect = ["inspect", "--raw", *self._access(""), self._source(version)]
        return self._skopeo(inspect, self.settings["CONNECT_TIMEOUT"])

    def copy(self, digest: str, layout: str) -> None:
        """Download an image into an OCI layout, skipping the blobs that are there."""
        copy = [
            *("--tmpdir", layout, "copy", "--quiet", "--remove-signatures", *self._access("src-")),
            *("--dest-oci-accept-uncompressed-layers", self._source(digest)),
            # skopeo ends a path at its first colon, which this one cannot have.
            "oci:/proc/self/fd/3",
        ]
        limited = [*copy, _CONNECTIONS_OPTION, self.settings["MAX_CONNECTIONS"]]
        folder = os.open(layout, os.O_RDONLY | os.O_DIRECTORY)
        try:
            self._skopeo(limited, self.settings["TRANSFER_TIMEOUT"], {3: folder})
        except EnrootError as error:
            if f"unknown flag: {_CONNECTIONS_OPTION}" not in str(error):
                raise
            self._skopeo(copy, self.settings["TRANSFER_TIMEOUT"], {3: folder})
        finally:
            os.close(folder)

    def _source(self, version: str) -> str:
        separator = "@" if version.startswith("sha256:") else ":"
        return f"docker://{self._address}/{self.reference.repository}{separator}{version}"

    def _access(self, prefix: str) -> list[str]:
        """The login goes in on stdin, where `ps` does not show it. Docker's own is never used."""
        return [
            f"--{prefix}authfile=/dev/stdin" if self._login else f"--{prefix}no-creds",
            f"--{prefix}tls-verify={'false' if self.settings['ALLOW_HTTP'] else 'true'}",
            f"--retry-times={self.settings['TRANSFER_RETRIES']}",
        ]

    def _skopeo(
        self, arguments: list[str], timeout: str, more: dict[int, int] | None = None
    ) -> str:
        # It retries a 429 until the time is up, and says so only in its debug log.
        options = ["--debug", "--insecure-policy", f"--command-timeout={timeout}s"]
        command = ["skopeo", *options, *arguments]
        # skopeo's own mirrors and short names are no part of enroot's behaviour.
        environ = self.settings.environ | {"CONTAINERS_REGISTRIES_CONF": os.devnull}
        if proxy := environ.get("all_proxy"):  # which curl knows, and skopeo does not
            environ = {"http_proxy": proxy, "https_proxy": proxy} | environ
        status, output, errors = programs.capture(command, environ, self._auth_file(), more)
        if status < 0:
            raise programs.Killed("skopeo", -status)
        if status != 0:
            raise EnrootError(self._explained(errors))
        return output

    def _auth_file(self) -> str:
        if not self._login:
            return ""
        from binascii import b2a_base64

        secret = b2a_base64(os.fsencode(":".join(self._login)), newline=False).decode()
        return f'{{"auths": {{"{self._address}": {{"auth": "{secret}"}}}}}}'

    def _explained(self, errors: str) -> str:
        reason = errors.strip().rpartition('msg="')[2].removesuffix('"').replace('\\"', '"')
        if "deadline exceeded" in reason and "Too many requests to " in errors:
            reason = "too many requests, for as long as it was retried"
        cure = next((cure for sign, cure in _CURES.items() if sign in reason), "")
        if not cure and any(sign in reason.lower() for sign in _REFUSALS):
            file, host = credentials_file(self.settings), self.reference.host
            cure = (
                f"The login of {self._login[0]} was refused (401 Unauthorized). Check {file}."
                if self._login
                else f"It is private or absent (401 Unauthorized). {file} has no login for {host}."
            )
        return f"Could not fetch {self.reference}\n{reason}\n{cure}".strip()
