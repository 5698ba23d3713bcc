"""What a node needs to start: its init, the scripts of slxc/guest/boot, and runit's folders."""

from collections.abc import Iterable
from functools import cache

from slxc import paths
from slxc.archive import Entry
from slxc.layout import LAYOUT, script_path
from slxc.render import text_file
from slxc.services import BootScript, Daemon
from slxc.services.registry import AUTHORITY

_NETWORK = (
    f"{LAYOUT.engine_managed}/*",
    LAYOUT.neighbours,
    LAYOUT.routes,
    LAYOUT.second_network,
    script_path("prepare-network"),
)
CORE_SCRIPTS = (
    BootScript("prepare-network", reads=_NETWORK),
    BootScript("trust-authority", reads=(AUTHORITY,), writes_files=True),
    BootScript("add-users", reads=(LAYOUT.user_list,), writes_files=True),
    BootScript("keep-data", reads=(LAYOUT.data_list,), writes_files=True),
    BootScript("make-crash-log", reads=(script_path("make-crash-log"),)),
    BootScript("share-folders", reads=(LAYOUT.user_list,)),
)
"""Those of the init's own that can be repeated in a running node."""


def init_command(daemons: Iterable[Daemon]) -> tuple[str, ...]:
    return ("/usr/bin/tini", "--", LAYOUT.init, *(each.name for each in daemons))


def boot_files(daemons: Iterable[Daemon]) -> list[Entry]:
    defined = (each for daemon in daemons for each in (daemon, *daemon.starts))
    return [*_scripts(), *(entry for each in defined for entry in _runit_folder(each))]


@cache
def _scripts() -> list[Entry]:
    return [
        Entry(
            LAYOUT.init if LAYOUT.init.endswith(f"/{file.name}") else script_path(file.name),
            file.read_bytes(),
            mode=0o755,
        )
        for file in sorted((paths.PACKAGE / "guest/boot").iterdir())
        if file.is_file()  # an installer adds __pycache__
    ]


@cache
def _runit_folder(daemon: Daemon) -> list[Entry]:
    folder = f"{LAYOUT.service_definitions}/{daemon.name}"
    return [
        Entry(f"{folder}/run", (paths.TEMPLATES / "runit" / daemon.name).read_bytes(), mode=0o755),
        text_file(f"{folder}/log-file", f"{daemon.log}\n"),
        Entry(f"{folder}/finish", link=script_path("daemon-exited")),
        Entry(f"{folder}/supervise", link=f"{LAYOUT.runtime}/supervise.{daemon.name}"),
    ]


def is_boot_file(path: str) -> bool:
    return path.startswith((LAYOUT.init, f"{LAYOUT.scripts}/", f"{LAYOUT.service_definitions}/"))
