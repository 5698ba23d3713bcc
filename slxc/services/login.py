"""What users find on the login node: their homes, and enroot's folders."""

from slxc.layout import LAYOUT
from slxc.services.context import Role
from slxc.services.service import BootScript, CoreService


class Login(CoreService):
    name = "login"
    roles = frozenset({Role.LOGIN})
    boot_scripts = (
        BootScript(
            "prepare-logins",
            reads=(LAYOUT.user_list, LAYOUT.enroot_paths, "/home/*"),
            writes_files=True,
        ),
    )


SERVICE = Login()
