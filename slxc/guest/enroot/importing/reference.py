"""Image URIs."""

import os

from slxc.guest.enroot import EnrootError

DOCKER_HUB = "registry-1.docker.io"

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "ppc64le": "ppc64le"}
_DIGITS = frozenset("0123456789")
_LOWER = _DIGITS | frozenset("abcdefghijklmnopqrstuvwxyz")
_ALPHANUMERIC = _LOWER | frozenset("ABCDEFGHIJKLMNOPQRSTUVWXYZ")


class Reference:
    """An image in a registry."""

    def __init__(self, user: str, registry: str, repository: str, tag: str, digest: str) -> None:
        self.user, self.registry, self.repository = user, registry, repository
        self.tag, self.digest = tag, digest
        self.version = digest or tag

    @property
    def host(self) -> str:
        return self.registry.partition(":")[0]

    @property
    def default_name(self) -> str:
        is_official = self.registry == DOCKER_HUB
        name = self.repository.removeprefix("library/") if is_official else self.repository
        return f"{name.replace('/', '+')}+{self.version}"

    def __str__(self) -> str:
        separator = "@" if self.digest else ":"
        return f"docker://{self.registry}#{self.repository}{separator}{self.version}"


class EngineImage:
    """An image that the `docker` or `podman` command knows."""

    def __init__(self, program: str, name: str) -> None:
        self.program, self.name = program, name
        self.default_name = name.replace("/", "+").replace(":", "+")


def parse_uri(uri: str) -> Reference | EngineImage:
    scheme, separator, rest = uri.partition("://")
    if not separator or scheme not in ("docker", "dockerd", "podman"):
        raise EnrootError(f"Invalid argument: {uri}")
    if scheme == "docker":
        found: Reference | EngineImage | None = _parse_reference(rest)
    else:
        is_valid = _consists_of(rest, _ALPHANUMERIC, "/._:@-") and not rest.startswith("-")
        found = EngineImage(scheme.removesuffix("d"), rest) if is_valid else None
    if not found:
        raise EnrootError(f"Invalid image reference: {uri}")
    return found


def architecture_of(machine: str) -> str:
    machine = machine or os.uname().machine
    if machine not in _ARCHITECTURES:
        raise EnrootError(f"Unsupported architecture: {machine}")
    return _ARCHITECTURES[machine]


def _parse_reference(text: str) -> Reference | None:
    """[USER@][REGISTRY#]IMAGE[:TAG][@sha256:HEX], or with REGISTRY/ if that has a dot or a port."""
    text, has_digest, hexadecimal = text.partition("@sha256:")
    user, has_user, text = text.rpartition("@")
    first, slash, after_slash = text.partition("/")
    if "#" in text:
        registry, _, text = text.partition("#")
        text = text.removeprefix("/")
    elif slash and ("." in first or ":" in first):
        registry, text = first, after_slash
    else:
        registry = DOCKER_HUB
    repository, has_tag, tag = text.partition(":")

    is_valid = (
        _consists_of(registry, _ALPHANUMERIC, "._:-")
        and all(
            part.strip(".") and _consists_of(part, _LOWER, "._-") for part in repository.split("/")
        )
        and (not has_user or (user.isprintable() and user.split() == [user]))
        and (not has_tag or _consists_of(tag, _ALPHANUMERIC, "._:-"))
        and (not has_digest or _consists_of(hexadecimal, _DIGITS, "abcdef"))
    )
    if not is_valid:
        return None
    if registry in (DOCKER_HUB, "docker.io", "index.docker.io"):
        registry, repository = (
            DOCKER_HUB,
            repository if "/" in repository else f"library/{repository}",
        )
    return Reference(user, registry, repository, tag or "latest", has_digest[1:] + hexadecimal)


def _consists_of(text: str, characters: frozenset[str], others: str) -> bool:
    return bool(text) and characters.union(others).issuperset(text)
