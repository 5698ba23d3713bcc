"""Commands on the containers in ENROOT_DATA_PATH."""

import os
import sys

from slxc.guest.enroot import VERSION, EnrootError
from slxc.guest.enroot.cli.syntax import Arguments, log
from slxc.guest.enroot.containers import Containers
from slxc.guest.enroot.settings import CONFIG_FILE, Settings
from slxc.guest.enroot.squashfs import ImageFile


def is_forced(arguments: Arguments, settings: Settings) -> bool:
    return "force" in arguments.options or bool(settings["FORCE_OVERRIDE"])


def create(arguments: Arguments, settings: Settings) -> None:
    """Unpack an image as a container."""
    with ImageFile(arguments.operands[0]) as image:
        name = arguments.last("name") or os.path.basename(image.path).removesuffix(".sqsh")

        def unpack(root: str) -> None:
            log("INFO", "Extracting squashfs filesystem...")
            image.unpack(root, settings)

        Containers(settings).create(name, unpack, replace=is_forced(arguments, settings))


def export(arguments: Arguments, settings: Settings) -> None:
    """Write a container's files as an image."""
    from slxc.guest.enroot.export import export as write_image

    (name,) = arguments.operands
    root, output = Containers(settings).existing(name), arguments.last("output") or f"{name}.sqsh"
    log("INFO", "Creating squashfs filesystem...")
    write_image(root, output, settings, overwrite=is_forced(arguments, settings))


def list_(arguments: Arguments, settings: Settings) -> None:
    """List the containers."""
    from slxc.guest.enroot.cli.listing import fancy_listing

    containers = Containers(settings)
    for line in fancy_listing(containers, settings) if arguments.options else containers.names():
        print(line)


def remove(arguments: Arguments, settings: Settings) -> None:
    """Delete containers."""
    containers = Containers(settings)
    for name in arguments.operands:
        if is_forced(arguments, settings) or _confirmed(containers.existing(name)):
            containers.remove(name)


def bundle(arguments: Arguments, settings: Settings) -> None:
    """Make a program of an image, which runs on a host that has Python and no enroot."""
    from slxc.guest.enroot.bundle import make_bundle

    switches = {"all": "BUNDLE_ALL", "checksum": "BUNDLE_CHECKSUM", "force": "FORCE_OVERRIDE"}
    for option in switches.keys() & arguments.options.keys():
        settings[switches[option]] = "y"
    description, target = arguments.last("desc"), arguments.last("target")
    with ImageFile(arguments.operands[0]) as image:
        default = f"{os.path.basename(image.path).removesuffix('.sqsh')}.run"
        log("INFO", "Generating bundle...")
        output = arguments.last("output") or default
        make_bundle(image, output, settings, description=description, target=target)


def info(_arguments: Arguments, settings: Settings) -> None:
    """Print the settings that are in force."""
    print(f"Enroot version: {VERSION}\nConfig file: {CONFIG_FILE}\n\nEnvironment variables:")
    for name, value in sorted(settings.environ.items()):
        if name.startswith("ENROOT_"):
            print(f"  {name}={value}")


def version(_arguments: Arguments, _settings: Settings) -> None:
    """Print the release of enroot that this one follows."""
    print(VERSION)


def _confirmed(path: str) -> bool:
    print(f"Do you really want to delete {path}? [y/N] ", end="", file=sys.stderr, flush=True)
    if not (answer := sys.stdin.readline()):
        raise EnrootError("No answer. Use --force to delete without being asked.")
    return answer.strip() in ("y", "Y")
