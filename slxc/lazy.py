"""Lets a package offer names that are slow to import, without every command paying for them."""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module


def from_modules(package: str, modules: Sequence[str]) -> Callable[[str], object]:
    """The package's __getattr__: it finds each name of __all__ in the first module that has it."""

    def find(name: str) -> object:
        if name in sys.modules[package].__all__:
            for module in modules:
                if (found := getattr(import_module(f"{package}.{module}"), name, None)) is not None:
                    return found
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
