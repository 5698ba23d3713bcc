"""Slurm from the user's source tree, of which the builder has a copy to build beside."""

import io
import json
import time
from functools import cached_property
from pathlib import Path

from slxc.archive import Entry, digest, unpack
from slxc.cache import cached, cached_path
from slxc.errors import SlxcError
from slxc.nodes.code import Tree
from slxc.sandbox.builder import Builder, BuildFailed
from slxc.sandbox.sources import sources_in

_TREE = "/usr/local/src/slurm"
_STATE = "/usr/local/src/slxc"
_SCRIPT = f"{_STATE}/build-slurm"
_HASHES = f"{_STATE}/hashes.json"
_SECONDS_WORTH_SAVING = 60


class SlurmSource:
    name, title = "slurm", "Slurm"

    def __init__(self, slurm: Tree, image: str) -> None:
        assert slurm.source
        self._configure = slurm.configure
        self._files = {each.path: each.in_memory() for each in sources_in(slurm.source, _TREE)}
        self._hashes = {path: digest([entry]) for path, entry in self._files.items()}
        self._script = Entry(_SCRIPT, Path(__file__).with_name("build-slurm.sh"), mode=0o755)
        # Any copy of this release can start from the same saved build.
        base = digest([self._files[f"{_TREE}/META"], self._script], image, *slurm.configure)
        self.cached_name = f"slurm-build-{base}.tar.zst"
        self._is_built = False
        self.digest = digest([], base, json.dumps(self._hashes))

    @cached_property
    def interface(self) -> str:
        """All that a plugin's build can see of it."""
        headers = [each for path, each in self._hashes.items() if path.endswith((".h", ".h.in"))]
        return digest([], self.cached_name, *headers)

    def build(self, builder: Builder) -> None:
        """Afterwards it is installed in the builder, for plugins to be built against."""
        if self._is_built:
            return
        builder.progress.step("Building Slurm")
        began = time.monotonic()
        try:
            self._send_changes(builder)
            builder.run([_SCRIPT, "build", self.digest, *self._configure], [], self.title)
        except BuildFailed:
            self._save_if_slow(builder, began)
            raise
        self._save_if_slow(builder, began)
        self._is_built = True

    def files(self, builder: Builder, installed: str) -> list[Entry]:
        """What a node lacks that has the build with the digest `installed`, if any."""
        self.build(builder)
        packed = builder.run([_SCRIPT, "pack", installed or "nothing"], [], self.title)
        files = list(unpack(io.BytesIO(packed)))
        # So that a script which names /usr/bin/srun does not get Debian's.
        commands = (each.path for each in files if Path(each.path).parent.name in ("bin", "sbin"))
        return files + [Entry(path.replace("/local", "", 1), link=path) for path in commands]

    def _send_changes(self, builder: Builder) -> None:
        if not (known := builder.node.read(_HASHES)):
            self._restore(builder)
            known = builder.node.read(_HASHES) or b"{}"
        before: dict[str, str] = json.loads(known)
        changed = [
            self._files[path] for path, now in self._hashes.items() if before.get(path) != now
        ]
        removed = "".join(f"{path}\0" for path in before.keys() - self._hashes.keys())
        lists = [
            Entry(f"{_STATE}/removed", removed.encode(errors="surrogateescape")),
            Entry(f"{_HASHES}.new", json.dumps(self._hashes).encode()),
        ]
        # With the builder's own time, so that make sees a change even to an older file.
        builder.run(["tar", "-xmC", "/"], [self._script, *changed, *lists], self.title)
        builder.run([_SCRIPT, "received"], [], self.title)

    def _restore(self, builder: Builder) -> None:
        if not cached_path(self.cached_name).exists():
            builder.progress.step("Building Slurm from nothing, which takes minutes")
            return
        with cached_path(self.cached_name).open("rb") as saved:
            if not (done := builder.node.ask(["tar", "--zstd", "-xC", "/"], saved)).ok:
                cure = "Delete it with `slxc prune`."
                raise SlxcError("cannot unpack the saved build", details=done.stderr, cure=cure)

    def _save_if_slow(self, builder: Builder, began: float) -> None:
        """The builder goes with its cluster, and the next one should not start from nothing."""

        def save(output: Path) -> None:
            packing = builder.node.start([_SCRIPT, "save"], user="root", env=None)
            with output.open("wb") as file:
                packing.finish(b"", None, stdout=file).check()

        if time.monotonic() - began > _SECONDS_WORTH_SAVING:
            builder.progress.step("Saving the build for the next cluster")
            cached_path(self.cached_name).unlink(missing_ok=True)
            cached(self.cached_name, save, builder.progress)
