"""In a node, this file is slxc/__init__.py. It decides where slxc.guest comes from.

The sources may be the host's, mounted read-only and edited at any moment. So their bytecode is
kept beside the package, and no folder's listing is remembered.
"""

import os
import sys
from _frozen_importlib import ModuleSpec
from _frozen_importlib_external import SourceFileLoader, spec_from_file_location


class _Loader(SourceFileLoader):
    """Python checks the bytecode against a hash of the source, and compiles an edited file."""

    def __init__(self, name: str, path: str, library: str) -> None:
        super().__init__(name, path)
        self._bytecode = f"{library}/bytecode/{name}.pyc"

    def get_data(self, path: str) -> bytes:
        return super().get_data(self._bytecode if path.endswith(".pyc") else path)

    def set_data(self, path: str, data: object, *, _mode: int = 0) -> None:
        """Only an installation writes bytecode."""


class _Finder:
    """Each packaged plugin brings a library, and all share the interpreter. So it asks each."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if not name.startswith("slxc."):
            return None
        for library in sys.path:
            stem = f"{library}/{name.replace('.', '/')}"
            for path in (f"{stem}/__init__.py", f"{stem}.py"):
                if os.path.isfile(path):
                    return spec_from_file_location(name, path, loader=_Loader(name, path, library))
        return None


if __name__ == "slxc":
    sys.meta_path.insert(0, _Finder())
