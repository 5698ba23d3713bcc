"""The first code that runs: it imports the agent from the request, and prints the reply.

The request is one line of JSON. What follows it on standard input is for the function to read.
"""

import json
import sys
from _frozen_importlib import ModuleSpec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

_PACKAGE = "slxc.guest.agent"


class _Importer:
    def __init__(self, files: dict[str, str]) -> None:
        self._files = files

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        is_package = f"{_PACKAGE}.".startswith(f"{name}.")
        if is_package or name.startswith(f"{_PACKAGE}."):
            return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]
        return None

    def create_module(self, _: ModuleSpec) -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        module.__file__ = f"{module.__name__.rpartition('.')[2]}.py"
        exec(compile(self._files.get(module.__file__, ""), module.__file__, "exec"), vars(module))

    def get_data(self, path: str) -> bytes:
        return self._files[path].encode()


def main() -> None:
    request = json.loads(sys.stdin.buffer.readline())
    sys.meta_path.insert(0, _Importer(request["files"]))
    from slxc.guest.agent.system import answer

    answer(request["function"], request["arguments"])


if __name__ == "__main__":
    main()
