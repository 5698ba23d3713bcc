"""An SSH server on the login node. It makes its keys at its first start."""

from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.layout import LAYOUT
from slxc.services.context import Context, Member, Role
from slxc.services.service import Daemon, Data, Service, listens
from slxc.services.shared_packages import shared_packages

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec

KEYS = f"{LAYOUT.configuration}/ssh"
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
        login = {**_LOGIN, **cluster.spec.env}
        return cluster.render({"ssh/sshd_config": _CONFIGURATION}, login=login, keys=KEYS)


SERVICE = Ssh()
