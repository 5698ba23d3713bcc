"""Finds the one plugin of a file, a package or a module."""

from __future__ import annotations

import os
import sys

from slxc.guest.spank.native import Misuse
from slxc.guest.spank.plugin import Plugin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import TypeVar

    T = TypeVar("T")

JOB_SCRIPTS = ("job_prolog", "job_epilog")


def plugin_class(source: str) -> type[Plugin]:
    return subclass_in(source, Plugin)


def subclass_in(source: str, base: type[T]) -> type[T]:
    """`source` is a module's name, or the path of a file or of a package's folder."""
    sys.breakpointhook = _on_breakpoint
    if source.startswith("/"):
        module = _package_at(source) if os.path.isdir(source) else _file_at(source)
    else:
        __import__(source)
        module = sys.modules[source]

    classes = [
        each
        for each in vars(module).values()
        if isinstance(each, type)
        and issubclass(each, base)
        and f"{each.__module__}.".startswith(f"{module.__name__}.")
    ]
    leaves = {each for each in classes if not each.__subclasses__()}
    if len(leaves) != 1:
        name = f"{base.__module__.removesuffix('.plugin')}.{base.__name__}"
        raise Misuse(f"{source} must define one subclass of {name}, and has {len(leaves)}")
    return leaves.pop()


def modules_from(source: str) -> dict[str, str]:
    """Those of a file or a package that have been imported, each with its file."""
    files = ((name, getattr(each, "__file__", "")) for name, each in list(sys.modules.items()))
    return {name: file for name, file in files if f"{file}/".startswith(f"{source}/")}


def job_scripts_of(plugin: type[Plugin]) -> list[str]:
    return [each for each in JOB_SCRIPTS if getattr(plugin, each) is not getattr(Plugin, each)]


def _on_breakpoint(*_: object, **__: object) -> None:
    from slxc.guest.spank.breakpoints import stop_in

    stop_in(sys._getframe(1))


def _file_at(path: str) -> ModuleType:
    # Not under its own name, which may be that of a standard module.
    return _executed(type(sys)("spank_" + os.path.basename(path).removesuffix(".py")), path)


def _package_at(folder: str) -> ModuleType:
    """Under its own name, by which its modules may import each other. Its requirements are near."""
    module = type(sys)(os.path.basename(folder).replace("-", "_"))
    module.__path__, module.__package__ = [folder], module.__name__
    sys.dont_write_bytecode = True  # which goes by the second, and would hide a quick edit
    if (requirements := f"{os.path.dirname(folder)}/.requirements") not in sys.path:
        sys.path.append(requirements)
    return _executed(module, f"{folder}/__init__.py")


def _executed(module: ModuleType, path: str) -> ModuleType:
    module.__file__ = path
    sys.modules[module.__name__] = module
    with open(path, "rb") as file:
        exec(compile(file.read(), path, "exec", dont_inherit=True), vars(module))
    return module
