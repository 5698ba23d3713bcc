"""Runs a build's scripts: on this machine where mmdebstrap can, and otherwise in a container."""

import re
import shlex
import tempfile
from collections import deque
from collections.abc import Iterable, Sequence
from pathlib import Path

from slxc.architectures import debian_name
from slxc.archive import Entry, pack
from slxc.backends import connect, users_images
from slxc.errors import DISK_FULL_CURE, SlxcError
from slxc.imaging import host
from slxc.imaging.layers import SCRIPTS, BaseImage, Debian, Layer, PackageLayer, Root, build_scripts
from slxc.imaging.store import key_of
from slxc.layered import LayerFile, flattened
from slxc.progress import Progress
from slxc.spec import is_offline

WORK = "/slxc-build"
_APT = "apt-get -q -o Acquire::Check-Valid-Until=false -o Dpkg::Use-Pty=0"
_TOOLS = {
    "bootstrap": "mmdebstrap gpg debian-archive-keyring",
    "squash": "squashfs-tools-ng",
}


class BuildFailed(SlxcError):
    has_other_slurm = False
    """Whether the packages are of another release than the recipe's."""

    def __init__(self, image: str, log: "BuildLog") -> None:
        details = "".join(log.last_lines)
        cure = "Check that this host can reach a Debian mirror; set http_proxy if it needs one."
        unknown = (
            "Unable to locate",
            "no installation cand",
            "not found",
            "Unable to find a match",
        )
        if own := [line for line in log.last_lines if line.startswith("slxc: ")]:
            details, cure = "", own[-1].removeprefix("slxc: ").strip()
        elif found := re.search(r"slxc-other-slurm: (.*)", details):
            details, self.has_other_slurm = "", True
            cure = f"Its packages have Slurm {found[1]}. Change [slurm] version or base_image."
        elif "No space left" in details:
            cure = DISK_FULL_CURE
        elif re.search(r"(?m)^(configure: error|make.*: \*\*\*)", details):
            cure = "This Slurm does not build on this image. Choose another version."
        elif "Failed to download metadata" in details:
            cure = "Check that this host can reach the repositories of base_image."
        elif any(each in details for each in unknown):
            cure = "Check the names in `packages`, and that the image's package sources have them."
        super().__init__(f"could not build the {image} image", details=details, cure=cure)
        self.layers_finished = log.layer


class BuildLog:
    """Turns what apt and dpkg print into progress."""

    def __init__(self, progress: Progress, steps: Sequence[str]) -> None:
        self.last_lines: deque[str] = deque(maxlen=15)
        self.layer = 0
        self._progress, self._steps = progress, steps
        self._packages = self._halves_done = 0
        progress.step(steps[0])

    def __call__(self, line: str) -> None:
        if found := re.fullmatch(r"slxc-layer: (\d+)\n", line):
            if layer := int(found[1]):
                self.layer = layer
                self._progress.step(self._steps[layer])
            return
        # mmdebstrap's report of a failed hook would push out the reason.
        if not re.match(r"[WE]: (setup failed|listening on|mmdebstrap failed)", line):
            self.last_lines.append(line)
        if (found := re.search(r"(\d+) newly installed", line)) and int(found[1]):
            self._packages, self._halves_done = int(found[1]), 0
        elif line.startswith(("Unpacking ", "Setting up ")) and self._packages:
            self._halves_done += 1
            done, is_half = divmod(self._halves_done, 2)
            if not is_half and done <= self._packages:
                self._progress.count(done, self._packages)
        elif not 0 < self._halves_done < 2 * self._packages:
            self._progress.detail(line.strip())


class Runner:
    def __init__(self, image: str, root: Root, *, can_wait: bool) -> None:
        self._image, self._root, self._can_wait = image, root, can_wait
        self._obstacle = None if isinstance(root, BaseImage) else host.obstacle(root.architecture)
        self.is_on_host = isinstance(root, Debian) and not self._obstacle

    def _check_engine(self) -> None:
        """Its containers would fill the layers with programs of their own architecture."""
        wanted, present = self._root.architecture, users_images().architecture()
        if wanted != present:
            cure = f"Build it on a machine with {wanted}."
            raise SlxcError(
                f"cannot build the {self._image} image for {wanted} in an engine on {present}",
                cure=f"{cure}\nOr let the host build it, where {self._obstacle}"
                if self._obstacle
                else cure,
            )

    def make_root(self, root: Root, files: Path, lists: Path, log: BuildLog) -> None:
        if isinstance(root, BaseImage):
            users_images().export(root.id, files)
        else:
            arguments = [root.suite, debian_name(root.architecture)]
            self._run_tool("bootstrap", arguments, [], [files, lists], log)

    def squash(self, layers: Sequence[LayerFile], output: Path, log: BuildLog) -> None:
        self._run_tool("squash", [], flattened([each.path for each in layers]), [output], log)

    def add_layers(
        self,
        layers: Sequence[PackageLayer],
        below: Sequence[LayerFile],
        needed: Sequence[Path],
        outputs: Sequence[Path],
        log: BuildLog,
    ) -> None:
        """`needed` are archives with more files that the build needs."""
        given = outputs[0].with_name("given.tar")
        with pack(_work_folder(layers)) as packed:
            given.write_bytes(packed.read())
        if self.is_on_host:
            assert isinstance(self._root, Debian)
            command = [str(SCRIPTS / "in-root"), self._root.suite, f"{WORK}/add-layers"]
            root = flattened([*(each.path for each in below), *needed, given])
            self._on_host(command, root, outputs, log)
        else:
            image = self._image_of(layers[0].parent, below)
            self._in_container(image, f"{WORK}/add-layers", [*needed, given], outputs, log)

    def _run_tool(
        self,
        script: str,
        arguments: list[str],
        input: Iterable[bytes],
        outputs: Sequence[Path],
        log: BuildLog,
    ) -> None:
        if self.is_on_host:
            self._on_host([str(SCRIPTS / script), *arguments], input, outputs, log)
            return
        given, whole = outputs[0].with_name("given.tar"), outputs[0].with_name("input")
        with whole.open("wb") as file:
            file.writelines(input)
        files = [Entry(f"{WORK}/input", whole), Entry(f"{WORK}/tool", SCRIPTS / script)]
        with pack(files) as packed:
            given.write_bytes(packed.read())
        command = (
            f"export DEBIAN_FRONTEND=noninteractive; {_APT} update --error-on=any\n"
            f"{_APT} install --yes --no-install-recommends {_TOOLS[script]}\n"
            f"INPUT=10 bash tool {shlex.join(arguments)} 10<input"
        )
        self._in_container(self._image_for_tools(), command, [given], outputs, log)

    def _on_host(
        self, command: list[str], input: Iterable[bytes], outputs: Sequence[Path], log: BuildLog
    ) -> None:
        host.check_space(self._image, [outputs[0].parent, Path(tempfile.gettempdir())])
        shell = ["nice", "-n19", "bash"] if self._can_wait else ["bash"]
        if self._root.architecture == "aarch64":
            # QEMU's default CPU signs pointers, which makes an emulated build seven times as slow.
            shell = ["env", "QEMU_CPU=cortex-a72", *shell]
        if not host.run_script([*shell, *command], input, outputs, log):
            raise BuildFailed(self._image, log)

    def _in_container(
        self, image: str, command: str, given: list[Path], outputs: Sequence[Path], log: BuildLog
    ) -> None:
        self._check_engine()
        host.check_space(self._image, [outputs[0].parent])
        numbers = range(11, 11 + len(outputs))
        opened = " ".join(
            f"{number}>results/{shlex.quote(each.name)}"
            for number, each in zip(numbers, outputs, strict=True)
        )
        script = f"exec {opened}\nexport OUTPUTS='{' '.join(map(str, numbers))}'\n{command}"
        script = f"mkdir results\nexec bash -ec {shlex.quote(script)}"
        if not users_images().run_build(image, script, flattened(given), outputs[0].parent, log):
            raise BuildFailed(self._image, log)

    def _image_for_tools(self) -> str:
        """Any image with apt will do, so a sample beside a base_image needs no second pull."""
        if isinstance(self._root, BaseImage):
            return self._root.id
        try:
            return users_images().require(f"debian:{self._root.suite}", may_pull=not is_offline())
        except SlxcError as error:
            error.cure += f"\nOr let the host build it, where {self._obstacle}"
            raise

    def _image_of(self, layer: Layer, stack: Sequence[LayerFile]) -> str:
        if isinstance(layer, BaseImage):
            return layer.id
        # By its content, since Docker may still have an earlier build of the same inputs.
        name, images = f"{key_of(layer)}-{stack[-1].sha256[:8]}", connect("docker").images
        if name not in images.names():
            images.add(name, stack)
        return users_images().reference_of(name)


def _work_folder(layers: Sequence[PackageLayer]) -> list[Entry]:
    def placed(entry: Entry, folder: str) -> Entry:
        return Entry(f"{folder}{entry.path}", entry.content, mode=entry.mode)

    files = [placed(each, WORK) for each in build_scripts(layers[0])]
    for number, layer in enumerate(layers):
        packages = "".join(f"{each}\n" for each in layer.packages)
        own = [Entry("/packages", packages.encode()), *layer.files]
        files += [placed(each, f"{WORK}/{number}") for each in own]
    return files
