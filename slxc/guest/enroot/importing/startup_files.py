"""An image's configuration becomes /etc/rc, /etc/environment and /etc/fstab."""

import os
import shlex
from typing import Any

from slxc.guest.enroot import environment, files, fstab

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
    pairs = [each.partition("=")[::2] for each in config.get("Env") or []]
    labels = [f"{key} {value}" for key, value in (config.get("Labels") or {}).items()]
    entrypoint, command = config.get("Entrypoint") or [], config.get("Cmd") or []
    workdir = config.get("WorkingDir") or "/"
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
        if os.path.lexists(path):
            os.unlink(path)  # it may be a link, hard or symbolic
        files.write(path, text)


def _made(root: str, folder: str) -> str:
    """Make a folder in the image. Returns its path there, with links resolved."""
    path = files.resolve(root, folder, may_climb=True)
    if not os.path.exists(path):
        os.makedirs(path, 0o755)
    return path.removeprefix(root) or "/"
