"""The keys and certificates of one cluster."""

import os

from slxc.archive import Entry
from slxc.cluster.node import Node
from slxc.spec import CONTROLLER, ClusterSpec

_MUNGE_KEY = "/etc/munge/munge.key"
_AUTHORITY = "/usr/local/share/ca-certificates/slxc.crt"
_REGISTRY_KEY_AND_CERTIFICATE = "/etc/slxc/registry/tls.pem"
_REGISTRY_NAMES = "/etc/slxc/registry/names"
_JWT_KEY = "/etc/slurm/jwt.key"
_MODES = {
    _JWT_KEY: 0o400,
    _MUNGE_KEY: 0o400,
    _AUTHORITY: 0o644,
    _REGISTRY_NAMES: 0o644,
    _REGISTRY_KEY_AND_CERTIFICATE: 0o400,
}


def secrets_of(spec: ClusterSpec, keeper: Node | None) -> list[Entry]:
    """Those that `keeper` has, and new ones for the rest. Every node has them all."""
    paths = [path for path in _MODES if path != _JWT_KEY or spec.services.slurmrestd]
    found = {path: text for path, text in keeper._read_all(paths).items() if text} if keeper else {}
    names = "".join(f"{name}\n" for name in spec.registry_names).encode()
    if _AUTHORITY not in found or found.get(_REGISTRY_NAMES, names) != names:
        found |= _certificates(spec)
    new = {_MUNGE_KEY: os.urandom(128), _JWT_KEY: os.urandom(32)}
    contents = new | found | {_REGISTRY_NAMES: names}
    return [Entry(path, contents[path], mode=_MODES[path]) for path in paths]


def _certificates(spec: ClusterSpec) -> dict[str, bytes]:
    """The authority's own key is not kept, so nothing else can ever be signed with it."""
    import trustme  # slow to import, and only `up` needs it

    authority = trustme.CA(organization_name="slxc", organization_unit_name=spec.name)
    certificate = authority.issue_cert(*spec.registry_names, CONTROLLER)
    return {
        _AUTHORITY: authority.cert_pem.bytes(),
        _REGISTRY_KEY_AND_CERTIFICATE: certificate.private_key_and_cert_chain_pem.bytes(),
    }
