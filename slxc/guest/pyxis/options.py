"""The --container-* options and their environment variables."""

from slxc.guest.pyxis.config import BOOLEANS
from slxc.guest.pyxis.mounts import Mount, parse_mount
from slxc.guest.spank import SpankError, Unchecked

WITH_ARGUMENT = {
    "image": (
        "[USER@][REGISTRY#]IMAGE[:TAG]|PATH",
        "the image to run in: one in a registry, or a squashfs file whose path starts with / or .",
    ),
    "mounts": (
        "SRC:DST[:FLAGS][,SRC:DST...]",
        'what to mount in the container. Join flags with "+", as in ro+rprivate',
    ),
    "workdir": ("PATH", "the working directory in the container"),
    "name": (
        "NAME[:FLAG]",
        "keep the container under this name, and reuse or join it if it exists. "
        "FLAG is auto, create, exec or no_exec",
    ),
    "save": ("PATH", "after the step, save the container as a squashfs file"),
    "env": ("NAME[,NAME...]", "variables whose values on the host win over the image's"),
    "unshare": ("NS[,NS...]", "namespaces to give the container: net, ipc or uts"),
}
FLAGS = {
    "container-mount-home": ("mount-home", True, "mount your home directory"),
    "no-container-mount-home": ("mount-home", False, "do not mount your home directory"),
    "container-remap-root": ("remap-root", True, "appear as root, with no more privileges"),
    "no-container-remap-root": ("remap-root", False, "appear as yourself"),
    "container-entrypoint": ("entrypoint", True, "run the image's entrypoint first"),
    "no-container-entrypoint": ("entrypoint", False, "do not run the image's entrypoint"),
    "container-entrypoint-log": ("entrypoint-log", True, "print what the entrypoint writes"),
    "container-writable": ("writable", True, "make the container's filesystem writable"),
    "container-readonly": ("writable", False, "make the container's filesystem read-only"),
}
"""Each with the switch that it sets, and to what."""

_NAME_FLAGS = ("auto", "create", "exec", "no_exec")
_NAMESPACES = ("net", "ipc", "uts")
_MOUNT, _NAMESPACE = "[/.][^:,]*(:[/.][^,]*)?", f"({'|'.join(_NAMESPACES)})"

UNCHECKED = Unchecked(
    one_of=["container-image=.+", f"container-name=[^:]+(:({'|'.join(_NAME_FLAGS)}))?"],
    others=[
        f"container-mounts={_MOUNT}(,{_MOUNT})*",
        "container-workdir=.+",
        "container-save=.*[^/]",
        "container-env=[^,]+(,[^,]+)*",
        f"container-unshare={_NAMESPACE}(,{_NAMESPACE})*",
        "(no-)?container-mount-home=",
        "(no-)?container-remap-root=",
        "(no-)?container-entrypoint=",
        "container-entrypoint-log=",
        "container-(writable|readonly)=",
    ],
)
"""The usual ones of those that `Options` accepts without a word."""


class Options:
    def __init__(self) -> None:
        self.image = self.workdir = self.name = self.save = ""
        self.name_flag = "auto"
        self.mounts: list[Mount] = []
        self.env: list[str] = []
        self.unshare: list[str] = []
        self.switches: dict[str, bool] = {}
        """Only those that were chosen; enroot or the site decides the others."""

    @property
    def wants_container(self) -> bool:
        return bool(self.image or self.name)

    def set_value(self, option: str, value: str) -> None:
        if not value:
            raise SpankError(f"--container-{option}: argument required")
        if option in ("mounts", "env", "unshare"):
            items = getattr(self, option)
            items += [each for each in dict.fromkeys(_items(option, value)) if each not in items]
            return
        if option == "name":
            value, self.name_flag = _name_and_flag(value)
        if option == "save" and value.endswith("/"):
            raise SpankError("--container-save: target is a directory")
        if getattr(self, option) not in ("", value):
            raise SpankError(f"--container-{option} specified multiple times")
        setattr(self, option, value)

    def set_flag(self, flag: str) -> None:
        switch, state, _ = FLAGS[flag]
        if self.switches.setdefault(switch, state) != state:
            raise SpankError("both --{} and --{} were specified".format(*_flags_of(switch)))

    def add_environment(self, environ: dict[str, str]) -> None:
        """Take from PYXIS_CONTAINER_* whatever no option has set."""
        for option in WITH_ARGUMENT:
            if (variable := _variable_of(option)) in environ and not getattr(self, option):
                try:
                    self.set_value(option, environ[variable])
                except SpankError as error:
                    raise SpankError(f"{error}\nthat value came from {variable}") from None
        for flag, (switch, state, _) in FLAGS.items():
            variable = _variable_of(flag.removeprefix("container-"))
            if variable in environ and switch not in self.switches and not flag.startswith("no-"):
                if environ[variable] not in BOOLEANS:
                    choices = ", ".join(BOOLEANS)
                    raise SpankError(
                        f"{variable}: invalid value: {environ[variable]} (use {choices})"
                    )
                self.switches[switch] = BOOLEANS[environ[variable]] == state

    def ignored(self) -> list[str]:
        """The options that have no effect, since the step has no container."""
        if self.wants_container:
            return []
        names = [
            f"container-{each}" for each in ("mounts", "workdir", "save") if getattr(self, each)
        ]
        for switch, state in self.switches.items():
            flags = _flags_of(switch)
            is_pair = flags[-1].startswith("no-")
            names.append(f"[no-]{flags[0]}" if is_pair else flags[0 if state else -1])
        return [f"--{name}" for name in names]


def _items(option: str, value: str) -> list[Mount] | list[str]:
    items = value.split(",")
    if option == "mounts":
        return [parse_mount(item) for item in items]
    if option == "env" and not all(items):
        raise SpankError(f"--container-env: invalid format: {value}")
    for item in items if option == "unshare" else ():
        if item not in _NAMESPACES:
            problem = f"unknown namespace '{item}'" if item else "empty namespace argument"
            raise SpankError(f"--container-unshare: {problem}")
    return items


def _name_and_flag(value: str) -> tuple[str, str]:
    name, _, flag = value.partition(":")
    if not name:
        raise SpankError("--container-name: empty name")
    if flag and flag not in _NAME_FLAGS:
        raise SpankError('--container-name: flag must be "auto", "create", "exec" or "no_exec"')
    return name, flag or "auto"


def _flags_of(switch: str) -> list[str]:
    return [flag for flag, (its_switch, _, _) in FLAGS.items() if its_switch == switch]


def _variable_of(option: str) -> str:
    return "PYXIS_CONTAINER_" + option.upper().replace("-", "_")
