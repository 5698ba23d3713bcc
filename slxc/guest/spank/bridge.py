"""The Python side of the shim: loads each plugin once, calls it, and reports its failures."""

from __future__ import annotations

import sys

from slxc.guest.spank.handle import Spank, SpankError, log
from slxc.guest.spank.plugin import Plugin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# In slurmstepd, failing one of these leaves srun exiting 0, or drains the node.
_BEFORE_TASKS = ("init", "init_post_opt", "user_init", "task_init_privileged")
_OUR_PACKAGES = ("slxc.guest", "slxc.guest.spank")


class _Loaded:
    def __init__(self, name: str, source: str) -> None:
        self._name, self._source = name, source
        self._plugin: Plugin | None = None
        self._holds_failures = False
        self._held_failure: str | None = None

    def call(self, callback: str, handle: int, args: list[str]) -> int:
        spank = Spank(self._name, handle, args, self._guard)
        self._holds_failures = spank.context == "remote" and callback in _BEFORE_TASKS
        if self._held_failure is None:
            return self._guard(lambda: getattr(self._instance(), callback)(spank))
        if callback != "task_init":
            return 0
        spank.error(self._held_failure)
        return -1

    def _guard(self, action: Callable[[], None]) -> int:
        try:
            action()
        except BaseException as error:
            if not self._holds_failures:
                log("slurm_error", self._name, describe(error))
                return -1
            self._held_failure = self._held_failure or describe(error)
        return 0

    def _instance(self) -> Plugin:
        self._plugin = self._plugin or plugin_class(self._source)()
        return self._plugin


_loaded: dict[str, _Loaded] = {}


def dispatch(name: str, source: str, callback: str, handle: int, args: list[str]) -> int:
    if name not in _loaded:
        _loaded[name] = _Loaded(name, source)
    return _loaded[name].call(callback, handle, args)


def plugin_class(source: str) -> type[Plugin]:
    """`source` is a module's name or a file's path."""
    if source.startswith("/"):
        # Not under its own name, which may be that of a standard module.
        module = type(sys)("spank_" + source.rpartition("/")[2].removesuffix(".py"))
        module.__file__ = source
        sys.modules[module.__name__] = module
        with open(source, "rb") as file:
            exec(compile(file.read(), source, "exec", dont_inherit=True), vars(module))
    else:
        __import__(source)
        module = sys.modules[source]

    classes = [
        each
        for each in vars(module).values()
        if isinstance(each, type)
        and issubclass(each, Plugin)
        and each.__module__ == module.__name__
    ]
    leaves = {each for each in classes if not each.__subclasses__()}
    if len(leaves) != 1:
        raise SpankError(
            f"{source} must define one subclass of slxc.guest.spank.Plugin, and has {len(leaves)}"
        )
    return leaves.pop()


def describe(error: BaseException) -> str:
    if isinstance(error, SpankError):
        return str(error)
    try:
        import traceback
    except ImportError:  # inside a container, where the host's modules are out of reach
        return repr(error)
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__package__") in _OUR_PACKAGES:
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()
