"""The parts that are built and reloaded one by one, and where their sources go in a node."""

import re
from dataclasses import dataclass
from pathlib import Path

from slxc import paths
from slxc.archive import Entry, digest
from slxc.backends import Backend
from slxc.cluster.software.code import Code
from slxc.cluster.software.sources import sources_in
from slxc.cluster.software.upstream import upstream_enroot, upstream_pyxis
from slxc.progress import Progress
from slxc.spec import Plugin

GUEST = paths.PACKAGE / "guest"
_TOOLS = re.compile(r"/slxc/(guest/(building/|spank/|[^/]*$)|[^/]*$)")


@dataclass(frozen=True)
class Layout:
    """A node's, or with other values a package's."""

    root: str = "/opt/slxc"
    libraries: str = "/usr/local/lib/slurm"
    options: tuple[str, ...] = ()

    @property
    def guest(self) -> str:
        return f"{self.root}/lib/slxc/guest"

    def folder_of(self, plugin: Plugin) -> str:
        kind = "" if plugin.type == "spank" else f"{plugin.type}_"
        return f"{self.root}/plugins/{kind}{plugin.name}"

    def source_of(self, plugin: Plugin) -> str:
        folder = self.folder_of(plugin)
        return folder if plugin.source.is_dir() else f"{folder}/{_file_of(plugin).name}"


IN_NODES = Layout()


@dataclass(frozen=True)
class Part:
    name: str
    title: str
    sources: list[Entry]
    arguments: list[str]
    """For slxc.guest.building."""
    root: str
    digest: str


class Parts:
    """Reads each source once, so that a save meanwhile cannot come between a hash and a build."""

    def __init__(self, code: Code, built_against: str, layout: Layout = IN_NODES) -> None:
        self._code, self._built_against, self._layout = code, built_against, layout
        root_package = Entry(f"{layout.root}/lib/slxc/__init__.py", GUEST / "root_package.py")
        self._guest = _read([root_package, *sources_in(GUEST, layout.guest, without=["pyxis"])])

    def all(self, backend: Backend, progress: Progress) -> list[Part]:
        pyxis = [] if self._code.pyxis.source == "none" else [self.pyxis()]
        folder = f"{self._layout.root}/upstream"
        guest = self.guest(upstream_enroot(self._code.enroot, folder, backend, progress))
        return [guest, *pyxis, *map(self.plugin, self._code.plugins)]

    def guest(self, upstream: list[Entry]) -> Part:
        options = ["--enroot"] if self._code.enroot.is_builtin else []
        options += [f"--upstream={self._layout.root}/upstream"] if upstream else []
        return self._part("guest", "slxc's guest code", upstream, ["guest", *options])

    def pyxis(self) -> Part:
        pyxis, layout = self._code.pyxis, self._layout
        if isinstance(pyxis.source, Path) and not pyxis.python_copy:
            folder = f"{layout.root}/upstream"
            sources, options = upstream_pyxis(pyxis.source, folder), [f"--upstream={folder}"]
        else:
            sources = sources_in(pyxis.python_copy or GUEST / "pyxis", f"{layout.guest}/pyxis")
            options = ["--with-epilog"] if self._code.pyxis_has_epilog else []
        return self._part("pyxis", "pyxis", sources, ["pyxis", *options])

    def plugin(self, plugin: Plugin) -> Part:
        folder, path = self._layout.folder_of(plugin), self._layout.source_of(plugin)
        if plugin.source.is_dir():
            sources = sources_in(plugin.source, folder, without=[plugin.output or ""])
        else:
            sources = [Entry(path, plugin.source)]
            sources += [Entry(f"{folder}/{each.name}", each) for each in headers_of(plugin)]
        values = {"name": plugin.name, "type": plugin.type, "source": path}
        values |= {key: text for key in ("build", "output") if (text := getattr(plugin, key))}
        options = [f"--{key}={value}" for key, value in values.items()]
        options += [] if plugin.required else ["--optional"]
        name = f"{plugin.type}_{plugin.name}"
        return self._part(name, plugin.source.name, sources, [plugin.language, *options])

    def _part(self, name: str, title: str, sources: list[Entry], arguments: list[str]) -> Part:
        layout = self._layout
        arguments = [*arguments, f"--libraries={layout.libraries}", *layout.options]
        sources = _read(sources)
        # The rest of the guest code is there for a plugin to import, and changes no build of it.
        tools = [each for each in self._guest if name == "guest" or _TOOLS.search(each.path)]
        version = digest(tools + sources, self._built_against, *arguments)
        return Part(name, title, self._guest + sources, arguments, layout.root, version)


def headers_of(plugin: Plugin) -> list[Path]:
    """A C file may include those beside it."""
    beside = plugin.source.parent.glob("*.h") if plugin.source.suffix == ".c" else []
    return sorted(each for each in beside if each.is_file() and not each.name.startswith("."))


def _file_of(plugin: Plugin) -> Path:
    """A live plugin is seen in its folder, so a link to it has to be followed first."""
    return plugin.source.resolve() if plugin.language == "Python" else plugin.source


def _read(entries: list[Entry]) -> list[Entry]:
    return [each.in_memory() for each in entries]
