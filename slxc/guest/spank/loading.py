"""Finds the one Plugin of a module."""

import sys

from slxc.guest.spank.native import Misuse
from slxc.guest.spank.plugin import Plugin

JOB_SCRIPTS = ("job_prolog", "job_epilog")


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
        raise Misuse(
            f"{source} must define one subclass of slxc.guest.spank.Plugin, and has {len(leaves)}"
        )
    return leaves.pop()


def job_scripts_of(plugin: type[Plugin]) -> list[str]:
    return [each for each in JOB_SCRIPTS if getattr(plugin, each) is not getattr(Plugin, each)]
