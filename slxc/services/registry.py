"""The cluster's own image registry, with nginx in front."""

from collections.abc import Mapping

from slxc.archive import Entry
from slxc.layout import LAYOUT
from slxc.services.context import Context, Role
from slxc.services.service import CoreService, Daemon, Data, Probe

AUTHORITY = "/usr/local/share/ca-certificates/slxc.crt"
_FOLDER = f"{LAYOUT.configuration}/registry"
_KEY_AND_CERTIFICATE, _NAMES = f"{_FOLDER}/tls.pem", f"{_FOLDER}/names"


class Registry(CoreService):
    name, order = "registry", 3
    roles = frozenset({Role.REGISTRY})
    daemons = (
        Daemon(
            "registry",
            "/var/log/registry.log",
            Probe(("ss", "-Hlntx"), ("registry.sock", ":443 ")),
            reads=(f"{_FOLDER}/*",),
            writes=("/var/lib/nginx",),
            log_explains_failures=False,
        ),
    )
    data = (
        Data(
            "registry",
            "/var/lib/docker-registry",
            "docker-registry",
            "the registry's images",
            merges=True,
        ),
    )
    secret_paths = (AUTHORITY, _NAMES, _KEY_AND_CERTIFICATE)

    def common_files(self, cluster: Context) -> list[Entry]:
        return cluster.render({"registry/registry-logins": f"{_FOLDER}/logins"})

    def secrets(self, cluster: Context, found: Mapping[str, bytes]) -> list[Entry]:
        names = "".join(f"{name}\n" for name in cluster.spec.registry_names).encode()
        if AUTHORITY not in found or found.get(_NAMES, names) != names:
            found = _certificates(cluster)
        return [
            Entry(AUTHORITY, found[AUTHORITY]),
            Entry(_NAMES, names),
            Entry(_KEY_AND_CERTIFICATE, found[_KEY_AND_CERTIFICATE], mode=0o400),
        ]


def _certificates(cluster: Context) -> dict[str, bytes]:
    """The authority's own key is not kept, so nothing else can ever be signed with it."""
    import trustme  # slow to import, and only `up` needs it

    authority = trustme.CA(organization_name="slxc", organization_unit_name=cluster.spec.name)
    certificate = authority.issue_cert(
        *cluster.spec.registry_names, cluster.node_with(Role.REGISTRY)
    )
    return {
        AUTHORITY: authority.cert_pem.bytes(),
        _KEY_AND_CERTIFICATE: certificate.private_key_and_cert_chain_pem.bytes(),
    }


SERVICE = Registry()
