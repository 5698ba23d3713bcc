"""Images in the cache and in the engine."""

import platform
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from slxc import cache, imaging
from slxc.backends import Backend, connect
from slxc.errors import SlxcError
from slxc.imaging import BaseImage, Recipe, all_recipes, load_recipe
from slxc.imaging.scripts import Build
from slxc.progress import Progress
from slxc.spec import ClusterSpec, is_offline

# In nodes too, which then have the libraries that the build found, and a debugger.
_TO_BUILD_SLURM = (
    *("pkgconf", "file", "libmunge-dev", "libdbus-1-dev", "libnuma-dev", "liblua5.1-0-dev"),
    *("libhwloc-dev", "libjson-c-dev", "libyaml-dev", "gdb"),
)
# One image has all three, so that turning on a second one builds nothing.
SERVICE_PACKAGES = (
    "slurmdbd",
    "mariadb-server",
    "slurmrestd",
    "slurm-wlm-jwt-plugin",
    "openssh-server",
)
_TO_BUILD_SERVICES = ("libmariadb-dev", "libjwt-dev", "libhttp-parser-dev")


@dataclass(frozen=True)
class ImageStatus:
    name: str
    digest: str
    description: str
    size: int | None
    """Of the cached file, if there is one."""
    in_engine: bool


def node_recipe(spec: ClusterSpec, architecture: str) -> Recipe:
    release = ClusterSpec().slurm.version if spec.base_image else spec.slurm.packaged_release
    recipe = load_recipe(f"node-{release}", architecture)
    mpi = [("/srv/images/mpi.sqsh", load_recipe("mpi", architecture))] if spec.services.mpi else []
    return replace(
        recipe,
        include=(*recipe.include, *mpi),
        packages=(*recipe.packages, *sorted(packages_of(spec) - set(recipe.packages))),
        variant=spec.slurm.packaged_release,
        base=BaseImage(spec.base_image, _image_id(spec.base_image)) if spec.base_image else None,
    )


def packages_of(spec: ClusterSpec) -> set[str]:
    packages = {*spec.packages, *(_TO_BUILD_SLURM if spec.slurm.source else ())}
    if spec.has_docker:
        # Since Debian 13 the command has a package of its own.
        is_split = not spec.base_image and spec.slurm.packaged_release != "22.05"
        packages |= {"docker.io", "iptables", *(["docker-cli"] if is_split else [])}
    services = spec.services
    if services.accounting or services.slurmrestd or services.ssh:
        packages |= {*SERVICE_PACKAGES, *(_TO_BUILD_SERVICES if spec.slurm.source else ())}
    if spec.placement and not spec.shared_path:
        packages |= {"glusterfs-server"}
    if services.mpi:
        packages |= {"openmpi-bin", "libopenmpi-dev"}
    return packages | ({"htcondor"} if services.htcondor else set())


def named_recipes(names: Sequence[str], spec: ClusterSpec) -> list[Recipe]:
    """`node` is the spec's own. With no engine to ask, the architecture is this host's."""
    try:
        architecture = connect(spec.backend).host_facts().architecture
    except SlxcError:
        architecture = platform.machine()
    return [
        node_recipe(spec, architecture) if name == "node" else load_recipe(name, architecture)
        for name in names
    ]


def build(recipe: Recipe, progress: Progress) -> Path:
    return imaging.build(recipe, progress, _in_container)


def ensure_node_image(backend: Backend, spec: ClusterSpec, progress: Progress) -> str:
    """The node image's name in the engine, after building and importing it if need be."""
    return ensure_image(backend, node_recipe(spec, backend.host_facts().architecture), progress)


def ensure_image(backend: Backend, recipe: Recipe, progress: Progress) -> str:
    name = _engine_name(recipe)
    if name not in backend.images.names():
        with cache.locked(f"{backend.name}-{name}", progress):
            if name not in backend.images.names():
                root_filesystem = build(recipe, progress)
                progress.step(f"Importing the {recipe.name} image into the engine")
                backend.images.add(name, root_filesystem)
    return name


def image_statuses(backends: Sequence[Backend], spec: ClusterSpec) -> Iterator[ImageStatus]:
    in_engine = {name for backend in backends for name in backend.images.names()}
    for recipe in _current_recipes(backends, spec):
        file = cache.cached_path(recipe.file_name)
        size = file.stat().st_size if file.exists() else None
        yield ImageStatus(
            recipe.name, recipe.digest, recipe.description, size, _engine_name(recipe) in in_engine
        )


def prune(backends: Sequence[Backend], spec: ClusterSpec, *, everything: bool) -> Iterator[str]:
    """Delete what no current recipe uses, or `everything` that no cluster uses."""
    current = [] if everything else _current_recipes(backends, spec)
    for name, size in cache.prune(keep={recipe.file_name for recipe in current}.__contains__):
        yield f"{name} ({size / 2**20:.1f} MiB) from the cache"
    for backend in backends:
        if backend.name == "docker":
            from slxc.backends.docker.build_container import remove_abandoned_builds

            yield from (f"an unfinished {name} from docker" for name in remove_abandoned_builds())
        for name in sorted(backend.images.names() - set(map(_engine_name, current))):
            if backend.images.remove(name):
                yield f"{name} from {backend.name}"


def _current_recipes(backends: Sequence[Backend], spec: ClusterSpec) -> list[Recipe]:
    """The stock ones, and the spec's own unless its base image is yet to be pulled."""
    recipes = []
    for architecture in sorted({_architecture(backend) for backend in backends}):
        recipes += all_recipes(architecture)
        if not spec.base_image or _is_present(spec.base_image):
            own = node_recipe(spec, architecture)
            if own not in recipes:
                recipes.append(replace(own, description="The cluster's own node image"))
    return recipes


def _architecture(backend: Backend) -> str:
    """An engine that can run no cluster may still be one whose images are listed."""
    try:
        return backend.host_facts().architecture
    except SlxcError:
        return platform.machine()


def _engine_name(recipe: Recipe) -> str:
    return f"{recipe.name}-{recipe.digest}"


def _is_present(name: str) -> bool:
    from slxc.backends.docker.build_container import present_image_id

    return present_image_id(name) is not None


def _image_id(name: str) -> str:
    from slxc.backends.docker.build_container import image_id

    return image_id(name, may_pull=not is_offline())


def _in_container(image: str, job: Build, say: Callable[[str], None]) -> bool:
    """In Docker whatever the back end, since that is where base images are."""
    from slxc.backends.docker.build_container import run_build

    return run_build(_image_id(image), job.script, job.added, job.result, job.output, say)
