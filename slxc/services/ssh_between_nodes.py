"""An SSH server on every other node too. Nodes trust each other's word on who a user is."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.services.context import Context, Member, Role
from slxc.services.service import Service
from slxc.services.ssh import CLUSTER_KEY
from slxc.services.ssh import SERVICE as ON_LOGIN

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec

_PUBLIC_KEY = f"{CLUSTER_KEY}.pub"


class SshBetweenNodes(Service):
    name, order = "ssh_between_nodes", 12
    daemons = ON_LOGIN.daemons
    secret_paths = ("/etc/ssh/slxc_key", "/etc/ssh/slxc_key.pub")

    def is_on(self, spec: "ClusterSpec") -> bool:
        return spec.services.ssh_options.is_everywhere

    def runs_on(self, node: Member) -> bool:
        return Role.LOGIN not in node.roles

    def packages(self, spec: "ClusterSpec") -> set[str]:
        # Since Debian 14, the server does not bring the client.
        return {"openssh-client", *["libpam-slurm-adopt"] * spec.services.ssh_options.adopt}

    def slurm_flags(self, cluster: Context) -> Mapping[str, Sequence[str]]:
        return {"PrologFlags": ["contain"] if cluster.spec.services.ssh_options.adopt else []}

    def files(self, cluster: Context, node: Member) -> list[Entry]:
        return ON_LOGIN.files(cluster, node)

    def common_files(self, cluster: Context) -> list[Entry]:
        files = cluster.render({"ssh/between-nodes.conf": "/etc/ssh/ssh_config.d/slxc.conf"})
        for path in ("/etc/ssh/shosts.equiv", "/root/.shosts"):
            files += cluster.render({"ssh/trusted-nodes": path})
        return files

    def secrets(self, cluster: Context, found: Mapping[str, bytes]) -> list[Entry]:
        """Kept under names of its own, since the image has a key at the usual one."""
        own_private, own_public = self.secret_paths
        is_made = own_private in found and own_public in found
        private, public = (found[own_private], found[own_public]) if is_made else _new_key()
        hosts = ",".join([*cluster.addresses, *cluster.addresses.values(), "localhost"])
        return [
            *(Entry(path, private, mode=0o400) for path in (own_private, CLUSTER_KEY)),
            *(Entry(path, public) for path in (own_public, _PUBLIC_KEY)),
            Entry("/etc/ssh/ssh_known_hosts", f"{hosts} ".encode() + public),
        ]


def _new_key() -> tuple[bytes, bytes]:
    # Slow to import, and only `up` needs them.
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    private = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.OpenSSH,
        serialization.NoEncryption(),
    )
    public = key.public_key().public_bytes(
        serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
    )
    return private, public + b"\n"


SERVICE = SshBetweenNodes()
