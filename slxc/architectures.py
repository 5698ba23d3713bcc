"""Processors' names. slxc uses Linux's, as `uname -m` prints them. Debian and OCI have others."""

_IN_DEBIAN = {"x86_64": "amd64", "aarch64": "arm64"}
KNOWN = tuple(_IN_DEBIAN)


def debian_name(architecture: str) -> str:
    """Which is OCI's too."""
    return _IN_DEBIAN.get(architecture, architecture)


def linux_name(architecture: str) -> str:
    """Podman and macOS give Debian's."""
    return {theirs: ours for ours, theirs in _IN_DEBIAN.items()}.get(architecture, architecture)
