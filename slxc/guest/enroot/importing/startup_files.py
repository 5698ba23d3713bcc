"""An image's configuration becomes /etc/rc, /etc/environment and /etc/fstab."""

import os
import shlex
from typing import Any

from slxc.guest.enroot import environment, files, fstab, programs

_RC = """\
{comments}
{exports}mkdir -p {workdir} 2>/dev/null
cd {workdir} && unset OLDPWD || exit 1

if [ -s /etc/rc.local ]; then
    . /etc/rc.local
fi

[ $# -gt 0 ] || set -- {command}
exec {entrypoint} "$@"
"""
_RC_LOCAL = "# /etc/rc sources this just before the entrypoint, with the command as parameters.\n"


def write_startup_files(root: str, config: dict[str, Any], provenance: str) -> None:
    pairs = [each.partition("=")[::2] for each in _words(config, "Env") if "=" in each]
    labels = [f"{key} {value}" for key, value in (config.get("Labels") or {}).items()]
    entrypoint, command = _words(config, "Entrypoint"), _words(config, "Cmd")
    workdir = os.path.join("/", config.get("WorkingDir") or "")
    rc = _RC.format(
        comments="".join(
            f"# {' '.join(text.splitlines())}\n"
            for text in [f"enroot-provenance: {provenance}", *labels]
        ),
        # /etc/environment has no way to write these.
        exports="".join(
            f"export {name}={shlex.quote(value)}\n"
            for name, value in pairs
            if "\n" in value and environment.is_name(name)
        ),
        workdir=shlex.quote(workdir),
        entrypoint=shlex.join(entrypoint),
        command=shlex.join(command if command or entrypoint else ["/bin/sh"]),
    )
    volumes = "".join(
        f"${{ENROOT_ROOTFS}}{path} {path} none x-create=dir,bind,rw,nosuid,nodev\n"
        for path in (fstab.escape(_made(root, each)) for each in config.get("Volumes") or {})
        if path != "/"
    )

    _made(root, workdir)
    texts = {
        "rc": rc,
        "rc.local": _RC_LOCAL,
        "environment": environment.lines(pairs),
        "fstab": volumes,
    }
    for name, text in texts.items():
        path = f"{root}{_made(root, '/etc')}/{name}"
        if os.path.lexists(path):  # it may be a folder, or a link, hard or symbolic
            _delete(path)
        files.write(path, text)


def _words(config: dict[str, Any], key: str) -> list[str]:
    """Docker takes one text for a list of it, and a lone empty one for no list."""
    found = config.get(key) or []
    words = [found] if isinstance(found, str) else [each or "" for each in found]
    return [] if words == [""] else words


def _delete(path: str) -> None:
    try:
        os.unlink(path)
    except IsADirectoryError:
        programs.delete_tree(path, {})


def _made(root: str, folder: str) -> str:
    """Make a folder in the image. Returns its path there, with links resolved."""
    path = files.resolve(root, folder, may_climb=True)
    if not os.path.exists(path):
        os.makedirs(path, 0o755)
    return path.removeprefix(root) or "/"
