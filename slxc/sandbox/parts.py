"""The parts that are built and reloaded one by one, and where their sources go in a node."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from slxc.archive import Entry, digest
from slxc.backends import Backend
from slxc.nodes.code import Code
from slxc.nodes.installation import GUEST, IN_NODES, Installation
from slxc.progress import Progress
from slxc.sandbox.requirements import requirements_of
from slxc.sandbox.sources import sources_in
from slxc.sandbox.upstream import upstream_enroot, upstream_pyxis
from slxc.spec import Plugin

# pyxis is a part of its own, and the others reach a node in other ways.
_NOT_IN_THE_LIBRARY = ("pyxis", "agent", "boot", "coverage_hook.py")
_TOOLS = re.compile(r"/slxc/(guest/(building/|spank/|job_submit/|cli_filter/|[^/]*$)|[^/]*$)")


@dataclass(frozen=True)
class Part:
    name: str
    title: str
    sources: list[Entry]
    arguments: list[str]
    """For slxc.guest.building."""
    root: str
    digest: str

    @property
    def cached_name(self) -> str:
        return f"{self.name}-{self.digest}.tar"


class Parts:
    """Reads each source once, so that a save meanwhile cannot come between a hash and a build."""

    def __init__(
        self,
        code: Code,
        built_against: str,
        progress: Progress,
        installation: Installation = IN_NODES,
    ) -> None:
        self._progress = progress
        self._code, self._built_against, self._installation = code, built_against, installation
        start = (GUEST / "root_package.py").read_bytes()
        left_out: tuple[str, ...] = _NOT_IN_THE_LIBRARY
        if installation == IN_NODES:
            start += (GUEST / "coverage_hook.py").read_bytes()
        else:
            left_out += ("coverage_table.py",)
        root_package = Entry(f"{installation.root}/lib/slxc/__init__.py", start)
        self._guest = _read(
            [root_package, *sources_in(GUEST, installation.guest, without=left_out)]
        )

    def all(self, backend: Backend) -> list[Part]:
        pyxis = [] if self._code.pyxis.source == "none" else [self.pyxis()]
        folder = f"{self._installation.root}/upstream"
        guest = self.guest(upstream_enroot(self._code.enroot, folder, backend, self._progress))
        return [guest, *pyxis, *map(self.plugin, self._code.plugins)]

    def guest(self, upstream: list[Entry]) -> Part:
        options = ["--enroot"] if self._code.enroot.is_builtin else []
        options += [f"--upstream={self._installation.root}/upstream"] if upstream else []
        sanitizers = {each for plugin in self._code.plugins for each in plugin.sanitize}
        options += [f"--sanitize={each}" for each in sorted(sanitizers)]
        return self._part("guest", "slxc's guest code", upstream, ["guest", *options])

    def pyxis(self) -> Part:
        pyxis, installation = self._code.pyxis, self._installation
        if isinstance(pyxis.source, Path) and not pyxis.python_copy:
            folder = f"{installation.root}/upstream"
            sources, options = upstream_pyxis(pyxis.source, folder), [f"--upstream={folder}"]
        else:
            sources = sources_in(
                pyxis.python_copy or GUEST / "pyxis", f"{installation.guest}/pyxis"
            )
            options = ["--with-epilog"] if self._code.pyxis_has_epilog else []
        return self._part("pyxis", "pyxis", sources, ["pyxis", *options])

    def plugin(self, plugin: Plugin) -> Part:
        folder, path = self._installation.folder_of(plugin), self._installation.source_of(plugin)
        if plugin.language == "Python" and plugin.source.is_dir():
            sources = sources_in(plugin.python_source, path)
            sources += requirements_of(plugin.source, f"{folder}/.requirements", self._progress)
        elif plugin.source.is_dir():
            sources = sources_in(plugin.source, folder, without=[plugin.output or ""])
            if plugin.language == "Lua":
                sources = [each for each in sources if each.path.endswith(".lua")]
        else:
            sources = [Entry(path, plugin.source)]
            sources += [Entry(f"{folder}/{each.name}", each) for each in headers_of(plugin)]
        values = {"name": plugin.name, "type": plugin.type, "source": path}
        values |= {key: text for key in ("build", "output") if (text := getattr(plugin, key))}
        options = [f"--{key}={value}" for key, value in values.items()]
        options += [] if plugin.required else ["--optional"]
        options += [f"--sanitize={each}" for each in plugin.sanitize]
        options += ["--coverage"] if plugin.coverage else []
        name = f"{plugin.type}_{plugin.name}"
        title = Path(os.path.abspath(plugin.source)).name
        return self._part(name, title, sources, [plugin.language, *options])

    def _part(self, name: str, title: str, sources: list[Entry], arguments: list[str]) -> Part:
        installation = self._installation
        arguments = [*arguments, f"--libraries={installation.libraries}", *installation.options]
        sources = _read(sources)
        # The rest of the guest code is there for a plugin to import, and changes no build of it.
        tools = [each for each in self._guest if name == "guest" or _TOOLS.search(each.path)]
        version = digest(tools + sources, self._built_against, *arguments)
        guest = tools if arguments[0] in ("C", "Lua") else self._guest
        return Part(name, title, guest + sources, arguments, installation.root, version)


def headers_of(plugin: Plugin) -> list[Path]:
    """A C file may include those beside it."""
    beside = plugin.source.parent.glob("*.h") if plugin.source.suffix == ".c" else []
    return sorted(each for each in beside if each.is_file() and not each.name.startswith("."))


def _read(entries: list[Entry]) -> list[Entry]:
    return [each.in_memory() for each in entries]
