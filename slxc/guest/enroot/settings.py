"""enroot.conf, the environment and the defaults, resolved into one environment."""

import os
import pwd

from slxc.guest.enroot import VERSION, EnrootError, files, programs

CONFIG_FILE = "/etc/enroot/enroot.conf"
OFF = ("n", "no", "N", "No", "NO", "f", "F", "false", "False", "FALSE")

_OTHER_KEYS = (
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "all_proxy",
    "no_proxy",
    "http_proxy",
    "https_proxy",
)
_CAPITALS = frozenset("ABCDEFGHIJKLMNOPQRSTUVWXYZ_")
_PLAIN = _CAPITALS | frozenset("abcdefghijklmnopqrstuvwxyz0123456789/.,:=+@%- \t")
_DEFAULTS = {
    "LIBRARY_PATH": "/usr/lib/enroot",
    "SYSCONF_PATH": "/etc/enroot",
    "SQUASH_OPTIONS": "-comp lzo -noD -exit-on-error",
    "GZIP_PROGRAM": "gzip",
    "ZSTD_OPTIONS": "-1",
    "MAX_CONNECTIONS": "10",
    "CONNECT_TIMEOUT": "30",
    "TRANSFER_TIMEOUT": "0",
    "TRANSFER_RETRIES": "0",
    "LOGIN_SHELL": "true",
    "NATIVE_OVERLAYFS": "true",
    "ROOTFS_OVERLAY": "true",
    "CACHE_LIMIT": "20G",
}


class Settings:
    """`settings["DATA_PATH"]` is ENROOT_DATA_PATH, and empty when it is unset or off."""

    def __init__(
        self,
        caller: dict[str, str],
        config_file: str | None = CONFIG_FILE,
        defaults: dict[str, str] | None = None,
    ) -> None:
        self.environ = dict(caller)
        """What hooks and other programs get."""
        self.warnings: list[str] = []
        paths = [config_file, *files.listing(f"{config_file}.d", ".conf")] if config_file else []
        for path in paths:
            for line in _lines(path):
                if (found := assignment(line)) and not self.environ.get(found[0]):
                    self.environ[found[0]] = self.expand(found[1], path)
        self._fill_in_defaults(defaults or {})
        for key, value in list(self.environ.items()):
            if key.startswith("ENROOT_") and value in OFF:
                del self.environ[key]

    def __getitem__(self, name: str) -> str:
        return self.environ.get(f"ENROOT_{name}", "")

    def __setitem__(self, name: str, value: str) -> None:
        self.environ.pop(f"ENROOT_{name}", None)
        if value and value not in OFF:
            self.environ[f"ENROOT_{name}"] = value

    def make_folders(self) -> None:
        for name in ("RUNTIME_PATH", "CACHE_PATH", "DATA_PATH"):
            try:
                _make_private_folder(self[name])
            except OSError as error:
                raise EnrootError(
                    f"cannot create directory '{error.filename}': {error.strerror}\n"
                    f"ENROOT_{name} is {self[name]}. Set a writable path for each user in "
                    f"{CONFIG_FILE}, or make this one in a prolog."
                ) from None

    def config_files(self, folder: str, suffix: str) -> list[str]:
        """The site's files of one kind, then the user's."""
        roots = (self["SYSCONF_PATH"], self["CONFIG_PATH"])
        return [path for root in roots for path in files.listing(f"{root}/{folder}", suffix)]

    def expand(self, text: str, origin: str) -> str:
        """As bash would a command's arguments. The usual forms need no shell."""
        uid, gid = str(os.geteuid()), str(os.getegid())
        plain = text.replace("$(id -u)", uid).replace("${UID}", uid).replace("$(id -g)", gid)
        if _PLAIN.issuperset(plain):
            return " ".join(plain.split())
        # The empty line keeps a last backslash from joining printf to the value.
        script = f'set -u; set -- {text}\n\nprintf %s "$*"'
        status, value, errors = programs.capture(["bash", "-c", script, origin], self.environ)
        if status != 0 and "unbound variable" not in errors:
            raise EnrootError(f"Invalid configuration file: {origin}\n{errors.strip()}")
        self.warnings += errors.splitlines()
        return value

    def _fill_in_defaults(self, others: dict[str, str]) -> None:
        environ = self.environ
        home = environ.get("HOME") or account(os.geteuid()).pw_dir
        for name, variable, fallback in [
            ("RUNTIME_PATH", "XDG_RUNTIME_DIR", "/run"),
            ("DATA_PATH", "XDG_DATA_HOME", f"{home}/.local/share"),
            ("CACHE_PATH", "XDG_CACHE_HOME", f"{home}/.cache"),
            ("CONFIG_PATH", "XDG_CONFIG_HOME", f"{home}/.config"),
        ]:
            environ[variable] = environ.get(variable) or fallback
            self[name] = os.path.realpath(self[name] or f"{environ[variable]}/enroot")
        defaults = {
            **_DEFAULTS,
            **others,
            "TEMP_PATH": environ.get("TMPDIR") or "/tmp",
            "MAX_PROCESSORS": str(len(os.sched_getaffinity(0))),
        }
        for name, default in defaults.items():
            environ[f"ENROOT_{name}"] = self[name] or default
        self["VERSION"] = VERSION


def account(uid: int) -> pwd.struct_passwd:
    try:
        return pwd.getpwuid(uid)
    except KeyError:
        raise EnrootError(f"This node has no account with the uid {uid}") from None


def assignment(line: str) -> tuple[str, str] | None:
    """The key and unexpanded value of a `KEY VALUE` or `KEY=VALUE` line that enroot accepts."""
    line = line.strip()
    key = (line.replace("=", " ").split() or [""])[0]
    is_setting = key.startswith("ENROOT_") and _CAPITALS.issuperset(key)
    if is_setting or key.startswith(("NVIDIA_", "MELLANOX_")) or key in _OTHER_KEYS:
        return key, line.removeprefix(key).lstrip().removeprefix("=").lstrip()
    return None


def _lines(path: str) -> list[str]:
    """Not by splitlines, which also cuts a value at a form feed or U+2028."""
    text = files.read(path).removeprefix("\ufeff")
    if "\0" in text:
        raise EnrootError(
            f"Invalid configuration file: {path}\nIt holds a NUL byte. Save it as UTF-8."
        )
    return text.replace("\r", "\n").split("\n")


def _make_private_folder(path: str) -> None:
    if not os.path.isdir(path):
        _make_private_folder(os.path.dirname(path))
        os.makedirs(path, 0o700, exist_ok=True)
