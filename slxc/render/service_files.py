"""The files of [services], and of the cluster's users and shared folders."""

import os
from collections.abc import Mapping

from slxc.archive import Entry
from slxc.host import STOCK, Account, own_addresses, shared_folders, system_pythons
from slxc.render.files import gateway_of, rendered
from slxc.spec import CONTROLLER, ClusterSpec

_ACCOUNTING = {
    "slurmdbd.conf": "/etc/slurm/slurmdbd.conf",
    "mariadb.cnf": "/etc/mysql/mariadb.conf.d/90-slxc.cnf",
    "mariadb.sql": "/etc/slxc/mariadb.sql",
    "add-accounts": "/etc/slxc/add-accounts",
}
# As in images/node's run-as.
_LOGIN = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8"}


def render_service_files(
    spec: ClusterSpec, addresses: Mapping[str, str], users: list[Account]
) -> dict[bool, list[Entry]]:
    """By whether they are the controller's."""
    services = spec.services
    everywhere = (
        {"login-env": "/etc/slxc/env", "profile": "/etc/profile.d/slxc.sh"} if spec.env else {}
    )
    everywhere["add-users"] = "/etc/slxc/add-users"
    if not services.accounting:
        everywhere["sacct"] = "/usr/local/sbin/sacct"
    facts: dict[str, object] = {
        "spec": spec,
        "controller": CONTROLLER,
        "gateway": gateway_of(addresses),
    }
    facts |= {"users": users, "stock_users": STOCK, "login": {**_LOGIN, **spec.env}}
    if spec.host:
        everywhere["after-sharing"] = "/etc/slxc/after-sharing"
        facts["host"] = {"addresses": own_addresses(), "system_pythons": system_pythons(spec.host)}

    own: Mapping[str, str] = (_ACCOUNTING if services.accounting else {}) | (
        {"sshd_config": "/etc/slxc/ssh/sshd_config"} if services.ssh else {}
    )
    common = rendered(everywhere, facts)
    return {False: common, True: common + rendered(own, facts)}


def shared_folder_list(spec: ClusterSpec, node: str) -> Entry:
    owner = f"{os.getuid()}:{os.getgid()}"
    folders = shared_folders(spec, node).items()
    lines = (f"{each.kind} {owner} {mount} {each.target}\n" for mount, each in folders)
    return Entry("/etc/slxc/shared-folders", os.fsencode("".join(lines)))
