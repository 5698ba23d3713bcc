"""Commands that fetch images."""

from functools import partial

from slxc.guest.enroot import EnrootError, programs, squashfs
from slxc.guest.enroot.cli.stored import is_forced
from slxc.guest.enroot.cli.syntax import Arguments, log
from slxc.guest.enroot.containers import Containers, copy_tree
from slxc.guest.enroot.importing import provide_tree
from slxc.guest.enroot.importing.reference import Reference, architecture_of, parse_uri
from slxc.guest.enroot.importing.skopeo import Registry, sha256
from slxc.guest.enroot.settings import Settings

_say = partial(log, "INFO")


def import_(arguments: Arguments, settings: Settings) -> None:
    """Fetch an image as a squashfs file.

    A URI is docker://[USER@][REGISTRY#]IMAGE[:TAG][@DIGEST], dockerd://IMAGE or podman://IMAGE.
    """
    (uri,) = arguments.operands
    output = arguments.last("output") or f"{parse_uri(uri).default_name}.sqsh"
    squashfs.check_output(output, overwrite=False)
    tree = provide_tree(uri, settings, _say, arguments.last("arch"))
    _say("Creating squashfs filesystem...")
    squashfs.pack(tree.path, output, settings, overwrite=False, omit=[])


def load(arguments: Arguments, settings: Settings) -> None:
    """Fetch an image from a registry straight into a container."""
    (uri,) = arguments.operands
    default_name = _in_registry(uri).default_name

    def fill(root: str) -> None:
        tree = provide_tree(uri, settings, _say, arguments.last("arch"))
        _say("Loading container root filesystem...")
        copy_tree(tree.path, root, settings)
        disarm = ["-type", "f", "-perm", "/6000", "-exec", "chmod", "ug-s", "{}", "+"]
        programs.run(["find", root, *disarm], settings.environ)

    name = arguments.last("name") or default_name
    Containers(settings).create(name, fill, replace=is_forced(arguments, settings))


def digest(arguments: Arguments, settings: Settings) -> None:
    """Print the digest of an image's manifest for this architecture."""
    from slxc.guest.enroot.importing.download import for_architecture

    reference = _in_registry(arguments.operands[0])
    architecture, registry = architecture_of(arguments.last("arch")), Registry(reference, settings)
    manifest = for_architecture(registry, registry.manifest(reference.version), architecture)
    print(f"sha256:{sha256(manifest)}")


def _in_registry(uri: str) -> Reference:
    if not isinstance(reference := parse_uri(uri), Reference):
        raise EnrootError(f"Invalid argument: {uri}")
    return reference
