"""The entries of --container-mounts."""

from slxc.guest.spank import SpankError

Mount = tuple[str, str, str]
"""Source, target, and options for enroot."""

_BIND = "x-create=auto,rbind"
_SPECIAL_SOURCES = {"tmpfs": "x-create=dir", "umount": "x-detach"}


def parse_mount(entry: str) -> Mount:
    """SRC, SRC:DST or SRC:DST:FLAGS."""
    source, target, flags = [*entry.split(":", 2), ""][:3] if ":" in entry else (entry, entry, "")
    if not source or not target:
        raise SpankError(f"--container-mounts: invalid format: {entry}")
    if not (_is_path(source) or source in _SPECIAL_SOURCES):
        problem = 'source must be a relative path, an absolute path, "tmpfs" or "umount"'
    elif not _is_path(target):
        problem = "target must be a relative path or an absolute path"
    else:
        options = _SPECIAL_SOURCES.get(source, _BIND)
        return source, target, f"{options},{flags.replace('+', ',')}" if flags else options
    raise SpankError(f"mount {problem}\ncould not add mount entry: {source}:{target}")


def script_mount(path: str) -> Mount:
    """A batch script is not in the image, so it is mounted where Slurm will look for it."""
    return path, path, "x-create=file,bind,ro,nosuid,nodev,private"


def _is_path(text: str) -> bool:
    return text.startswith(("/", "."))
