"""The keys and certificates of one cluster."""

import os
from collections.abc import Sequence

from slxc.archive import Entry
from slxc.cluster.node import Node
from slxc.spec import CONTROLLER, ClusterSpec

_MUNGE_KEY = "/etc/munge/munge.key"
_AUTHORITY = "/usr/local/share/ca-certificates/slxc.crt"
_REGISTRY_KEY_AND_CERTIFICATE = "/etc/slxc/registry/tls.pem"
_JWT_KEY = "/etc/slurm/jwt.key"
_MODES = {
    _JWT_KEY: 0o400,
    _MUNGE_KEY: 0o400,
    _AUTHORITY: 0o644,
    _REGISTRY_KEY_AND_CERTIFICATE: 0o400,
}


def secrets_of(spec: ClusterSpec, started: Sequence[Node]) -> list[Entry]:
    """Every node has them all, so a lost node can be restored from any other."""
    paths = [path for path in _MODES if path != _JWT_KEY or spec.services.slurmrestd]
    contents = {path: started[0]._read(path) for path in paths} if started else _generate(spec)
    return [Entry(path, contents[path], mode=_MODES[path]) for path in paths]


def _generate(spec: ClusterSpec) -> dict[str, bytes]:
    """The authority's own key is not kept, so nothing else can ever be signed with it."""
    import trustme  # slow to import, and only `up` needs it

    authority = trustme.CA(organization_name="slxc", organization_unit_name=spec.name)
    certificate = authority.issue_cert(*spec.registry_names, CONTROLLER)
    return {
        _MUNGE_KEY: os.urandom(128),
        _JWT_KEY: os.urandom(32),
        _AUTHORITY: authority.cert_pem.bytes(),
        _REGISTRY_KEY_AND_CERTIFICATE: certificate.private_key_and_cert_chain_pem.bytes(),
    }
