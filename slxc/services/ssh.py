"""An SSH server on the login node. It makes its keys at its first start."""

from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.layout import LAYOUT
from slxc.services import login_variables
from slxc.services.context import Context, Member, Role
from slxc.services.service import Daemon, Data, Service, listens
from slxc.services.shared_packages import shared_packages

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec

KEYS = f"{LAYOUT.configuration}/ssh"
CLUSTER_KEY = "/etc/ssh/ssh_host_ecdsa_key"
"""Every node's, if users go from node to node. ssh-keysign looks for it under this name."""
_PASSWORD = f"{LAYOUT.configuration}/ssh-password"
_CONFIGURATION = f"{LAYOUT.configuration}/sshd_config"
# As in run-as, of images/layers/base.
_LOGIN = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8"}


class Ssh(Service):
    name, order = "ssh", 12
    roles = frozenset({Role.LOGIN})
    daemons = (
        Daemon(
            "sshd",
            "/var/log/sshd.log",
            listens("sshd"),
            reads=(_CONFIGURATION, f"{KEYS}/*", "/etc/ssh/*"),
            logs_times=False,
        ),
    )
    data = (Data("ssh", KEYS, "root", merges=True),)

    def packages(self, spec: "ClusterSpec") -> set[str]:
        return shared_packages(spec)

    def files(self, cluster: Context, node: Member) -> list[Entry]:
        options, targets = cluster.spec.services.ssh_options, {"ssh/sshd_config": _CONFIGURATION}
        adopts = options.adopt and Role.COMPUTE in node.roles
        if adopts or options.password:
            targets["ssh/pam"] = "/etc/pam.d/sshd"
        files = cluster.render(
            targets,
            login={**_LOGIN, **login_variables(cluster.spec)},
            keys=KEYS,
            cluster_key=CLUSTER_KEY,
            options=options,
            adopts=adopts,
        )
        if options.password:
            files.append(Entry(_PASSWORD, options.password.encode(), mode=0o400))
        return files


SERVICE = Ssh()
