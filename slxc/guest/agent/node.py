"""What a node says of itself, and small changes to it."""

import os
import time

from slxc.guest.agent import daemons
from slxc.guest.agent.layout import LAYOUT, script
from slxc.guest.agent.system import Failure, names_in, read, run, write


def lock_updates() -> None:
    """Until this process ends. The update of a killed slxc goes on, and is waited for."""
    import fcntl

    fcntl.flock(os.open(LAYOUT["update_lock"], os.O_CREAT | os.O_WRONLY, 0o600), fcntl.LOCK_EX)


def inspect(patience: float) -> dict[str, object]:
    deadline = time.monotonic() + patience
    while not (names := names_in(LAYOUT["services"])) or not all(map(daemons.is_supervised, names)):
        if time.monotonic() > deadline:
            raise Failure(f"its init has not started the daemons after {patience:g} s")
        time.sleep(0.01)
    lock_updates()
    if read(LAYOUT["live_code_list"]):  # a source folder may have come or gone
        run(script("live-code"))
    folder = LAYOUT["fingerprints"]
    return {
        "fingerprints": {name: read(f"{folder}/{name}").strip() for name in names_in(folder)},
        "stopped_daemons": daemons.stopped(),
    }


def set_fingerprint(name: str, text: str) -> None:
    write(f"{LAYOUT['fingerprints']}/{name}", f"{text}\n")


def place_script(path: str, text: str) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    write(path, text)
    os.chmod(path, 0o755)


def read_files(paths: list[str]) -> dict[str, str]:
    """Small ones. An absent or empty one is left out."""
    return {path: text for path in paths if (text := read(path))}


def cut_off(nodes: list[str]) -> None:
    write(LAYOUT["cut_off"], "".join(f"{name}\n" for name in nodes))
    run(script("prepare-network"))


def sees_live_code() -> bool:
    return not read(LAYOUT["live_code_list"]) or os.path.exists(LAYOUT["live_code_flag"])


def sizes(paths: list[str]) -> dict[str, int]:
    return {path: os.path.getsize(path) for path in paths if os.path.exists(path)}
