"""pyxis's arguments in plugstack.conf."""

from slxc.guest.spank import SpankError

BOOLEANS = dict.fromkeys(("1", "true", "yes", "y"), True) | dict.fromkeys(
    ("0", "false", "no", "n"), False
)
_PATH_MAX = 4096


class Config:
    def __init__(self, arguments: list[str]) -> None:
        self.runtime_path = "/run/pyxis"
        self.importer = ""
        self.container_scope = "global"
        self.execute_entrypoint = False
        self.sbatch_support = True
        self.use_enroot_load = False
        self.use_squashfuse = False
        self.remap_root: bool | None = None
        self.notices: list[str] = []
        for argument in arguments:
            try:
                self._read(argument)
            except ValueError as error:
                raise SpankError(f"{error}\nfailed to parse configuration") from None

    def _read(self, argument: str) -> None:
        key, equals, value = argument.partition("=")
        match key if equals else None:
            case "runtime_path" | "importer":
                if len(value.encode(errors="replace")) >= _PATH_MAX:
                    raise ValueError(f"{key}: path too long: {value}")
                setattr(self, key, value)
            case "container_scope":
                if value not in ("job", "global"):
                    raise ValueError(f"{key}: invalid value: {value}")
                self.container_scope = value
            case "execute_entrypoint" | "sbatch_support" | "use_enroot_load" | "use_squashfuse":
                setattr(self, key, _boolean(key, value))
            case "remap_root":
                self.remap_root = _boolean(key, value)
                self._warn_of_old_key(key, "ENROOT_REMAP_ROOT in enroot.conf")
            case "epilog":
                self.container_scope = "job" if _boolean(key, value) else "global"
                self._warn_of_old_key(key, f"container_scope={self.container_scope}")
            case _:
                raise ValueError(f"unknown configuration option: {argument}")

    def _warn_of_old_key(self, key: str, successor: str) -> None:
        self.notices.append(
            f"{key}= works here, but NVIDIA's pyxis now rejects it; use {successor}"
        )


def _boolean(key: str, value: str) -> bool:
    if value not in BOOLEANS:
        raise ValueError(f"{key}: invalid value: {value}")
    return BOOLEANS[value]
