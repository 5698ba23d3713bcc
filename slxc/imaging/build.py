"""Gets each layer of a recipe: from the cache, from a registry, or by building it."""

import subprocess
import sys
import tarfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from shutil import copyfileobj

from slxc import cache
from slxc.archive import Entry, entries_of, pack
from slxc.errors import SlxcError
from slxc.imaging import fallback, schedmd, sharing, store
from slxc.imaging.layers import Layer, PackageLayer, Root, chain
from slxc.imaging.recipe import Recipe, Sample, load_recipe, registry_add
from slxc.imaging.runner import WORK, BuildFailed, BuildLog, Runner
from slxc.imaging.store import Buildable, key_of
from slxc.layered import LayerFile, flattened, streamed_tar
from slxc.layout import script_path
from slxc.parallel import in_background
from slxc.progress import Progress

_TOOLBOX = script_path("toolbox")
_ONLY_ONCE = "This happens only once: later clusters use the layers that are built now."


def layers_of(recipe: Recipe, progress: Progress) -> list[LayerFile]:
    """From the lowest."""
    return _Build(recipe, progress).layers()


def build(recipe: Recipe, progress: Progress) -> Path:
    """The whole image as one file."""
    return fallback.attempt(recipe, lambda each: _Build(each, progress).file(), progress)


def built(recipe: Recipe, progress: Progress) -> tuple[Recipe, list[LayerFile]]:
    """It or its fallback, with the layers."""
    return fallback.attempt(recipe, lambda each: (each, layers_of(each, progress)), progress)


def lists_name(root: Root) -> str:
    return f"apt-lists-{key_of(root)}.tar"


def _only(folder: str, layer: Path, output: Path) -> Path:
    with tarfile.open(layer) as whole, tarfile.open(output, "w") as part:
        for member in whole:
            if f"/{member.name}".startswith(folder):
                part.addfile(member, whole.extractfile(member))
    return output


class _Quiet(Progress):
    """Of a build in the background, which ends at its next report once it is not wanted."""

    _is_wanted = True

    def stop(self) -> None:
        self._is_wanted = False

    def step(self, text: str) -> None:
        if not self._is_wanted:
            raise SlxcError(f"given up at: {text}")

    def count(self, done: int, total: int) -> None:
        self.step(f"{done} of {total}")

    detail = step


class _Build:
    def __init__(self, recipe: Recipe, progress: Progress, within: "_Build | None" = None) -> None:
        self._recipe, self._progress, self._within = recipe, progress, within
        self._chain = chain(recipe.top)
        self._source: sharing.Source = within._source if within else sharing.Source(progress)
        self._has_begun = False

    def file(self) -> Path:
        def make(output: Path) -> None:
            layers = self.layers()
            if self._recipe.format == "squashfs":
                log = BuildLog(self._progress, [f"Packing the {self._recipe.name} image"])
                self._runner.squash(layers, output, log)
            else:
                with output.open("wb") as file:
                    file.writelines(flattened([each.path for each in layers]))

        return cache.cached(self._recipe.file_name, make, self._progress)

    def layers(self) -> list[LayerFile]:
        below = self._found_below() or self._build_root()
        lacking = [each for each in self._recipe.samples if not self._find(each)]
        # The samples need the other core, and often the same Debian.
        quiet = _Quiet()
        with in_background(
            lambda: list(map(partial(self._build_sample, quiet), lacking)), stop=quiet.stop
        ) as samples:
            stack = below if len(below) == len(self._chain) else self._build_on_root()
            if lacking and not samples.done():
                self._announce()
                self._progress.step("Building the sample images")
        files: list[LayerFile] = []
        for layer, file in zip(self._chain, stack, strict=True):
            # Under their layer, which gives the folders around them their owners.
            for sample in self._recipe.samples_of(layer):
                if not (found := store.stack_of(sample)):
                    brief = f"the layer {sample.name} was pruned while its image was being built"
                    raise SlxcError(brief, cure="Repeat the command.")
                files += found
            files.append(file)
        return files

    @cached_property
    def _runner(self) -> Runner:
        self._announce()
        outer = (self._within or self)._recipe.root
        root = outer if outer.installer == "apt" else self._recipe.root
        return Runner(self._recipe.name, root, can_wait=bool(self._within))

    def _announce(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            self._progress.note(f"The {self._recipe.name} image has to be built. {_ONLY_ONCE}")

    def _find(self, layer: Buildable) -> list[LayerFile] | None:
        return store.stack_of(layer) or self._source.pull(layer)

    def _found_below(self) -> list[LayerFile]:
        """The stack of the highest layer that needs no build."""
        return next(filter(None, map(self._find, reversed(self._chain))), [])

    def _build_root(self) -> list[LayerFile]:
        root = self._recipe.root
        with self._working_on([root]) as folder:
            if found := store.stack_of(root):
                return found
            files, lists = folder / "root.tar", folder / lists_name(root)
            self._runner.make_root(root, files, lists, self._log([root]))
            if lists.exists():
                lists.rename(cache.cached_path(lists.name))
            return store.keep(root, [], files)

    def _build_on_root(self) -> list[LayerFile]:
        with self._working_on(self._chain[len(self._found_below()) :] or self._chain) as folder:
            stack = self._found_below()  # another slxc may have built some meanwhile
            layers = [each for each in self._chain[len(stack) :] if isinstance(each, PackageLayer)]
            outputs = [folder / f"{number}.tar" for number in range(len(layers))]
            lists = filter(Path.exists, [cache.cached_path(lists_name(self._recipe.root))])
            finished = 0
            try:
                if layers:
                    runner = self._runner
                    needed = [file for each in layers for file in self._needs_of(each, folder)]
                    runner.add_layers(layers, stack, [*lists, *needed], outputs, self._log(layers))
                finished = len(layers)
            except BuildFailed as error:
                finished = error.layers_finished  # a misspelt package should not cost these
                raise
            finally:
                for layer, output in zip(layers[:finished], outputs, strict=False):
                    stack = store.keep(layer, stack, output)
            return stack

    def _needs_of(self, layer: PackageLayer, folder: Path) -> Iterator[Path]:
        if layer.slurm_source:
            source = schedmd.source_archive(layer.slurm_source, self._progress)
            with (archive := folder / "slurm.tar").open("wb") as file:
                file.writelines(streamed_tar({f"{WORK[1:]}/slurm.tar": source}))
            yield archive
        if layer.toolbox:
            recipe = load_recipe(layer.toolbox.name, self._recipe.architecture)
            build = _Build(recipe, self._progress, within=self)
            build._has_begun = True
            yield _only(_TOOLBOX, build.layers()[-1].path, folder / "toolbox.tar")

    def _build_sample(self, quiet: Progress, sample: Sample) -> None:
        name = sample.recipe.name
        with cache.locked(key_of(sample), quiet), cache.scratch(key_of(sample)) as folder:
            if store.stack_of(sample):
                return
            image = _Build(sample.recipe, quiet, within=self)
            with (plain := folder / "plain.tar").open("wb") as file:
                file.writelines(flattened([each.path for each in image.layers()]))
            storage = folder / "registry"
            places = [f"--storage={storage}", f"--architecture={sample.recipe.architecture}"]
            command = [sys.executable, str(registry_add()), str(plain), name, "latest", *places]
            with in_background(lambda: subprocess.run(command, check=True)):
                files = [Entry(f"/srv/images/{name}.sqsh", image.file())]
            files += entries_of(storage, "/var/lib/docker-registry")
            files = [replace(each, mode=0o755 if each.is_folder else 0o644) for each in files]
            with pack(files) as packed, (output := folder / "layer.tar").open("wb") as file:
                copyfileobj(packed, file)
            store.keep(sample, [], output)

    @contextmanager
    def _working_on(self, layers: Sequence[Layer]) -> Iterator[Path]:
        """Always from the lowest, so that two builds cannot wait for each other."""
        with ExitStack() as stack:
            for layer in layers:
                stack.enter_context(cache.locked(key_of(layer), self._progress))
            yield stack.enter_context(cache.scratch(key_of(layers[-1])))

    def _log(self, layers: Sequence[Layer]) -> BuildLog:
        where = "" if self._runner.is_on_host else " in a container"
        steps = [
            f"Building the {self._recipe.name} image{where}: "
            f"layer {self._chain.index(each) + 1} of {len(self._chain)}, {each.name}"
            for each in layers
        ]
        return BuildLog(self._progress, steps)
