"""The table of enroot's commands."""

from slxc.guest.enroot.cli import imports, running, stored
from slxc.guest.enroot.cli.syntax import Command

_NONE, _ONE, _MANY = range(1), range(1, 2), 1 << 30
_ENV = {"-e, --env KEY[=VALUE]": "Set a variable in the container, or copy it from here"}
_FORCE = {"-f, --force": "Replace what exists"}
_NAME = {"-n, --name NAME": "Name of the container (default: from the image's)"}
_ARCH = {"-a, --arch ARCH": "x86_64, aarch64 or ppc64le (default: this machine's)"}
START_OPTIONS = {
    "-c, --conf SCRIPT": "A bash script that configures the container",
    **_ENV,
    "-m, --mount FSTAB": "A mount, as fstab fields joined by colons",
    "--rc SCRIPT": "Run this in place of the image's /etc/rc",
    "-r, --root": "Be root in the container",
    "-w, --rw": "Make the root filesystem writable",
    "--pid": "Use a new PID namespace",
    "--net": "Use a new network namespace",
    "--ipc": "Use a new IPC namespace",
    "--uts": "Use a new UTS namespace",
}

COMMANDS = {
    "batch": Command(running.batch, "batch [--] SCRIPT [COMMAND] [ARG...]", range(1, _MANY)),
    "bundle": Command(
        stored.bundle,
        "bundle [options] [--] IMAGE",
        _ONE,
        {
            "-a, --all": "Include enroot.conf and your own hooks, mounts and variables",
            "-c, --checksum": "Have the bundle check its content before it runs",
            "-d, --desc TEXT": "What the bundle's --help and --info say of it",
            "-o, --output FILE": "The bundle to write (default: IMAGE.run)",
            "-t, --target FOLDER": "Where its --keep extracts it (default: the bundle's name)",
            **_FORCE,
        },
    ),
    "create": Command(stored.create, "create [options] [--] IMAGE", _ONE, _NAME | _FORCE),
    "digest": Command(imports.digest, "digest [options] [--] URI", _ONE, _ARCH),
    "exec": Command(
        running.exec_, "exec [options] [--] PID COMMAND [ARG...]", range(2, _MANY), _ENV
    ),
    "export": Command(
        stored.export,
        "export [options] [--] NAME",
        _ONE,
        {"-o, --output FILE": "The image to write (default: NAME.sqsh)"} | _FORCE,
    ),
    "import": Command(
        imports.import_,
        "import [options] [--] URI",
        _ONE,
        _ARCH | {"-o, --output FILE": "The image to write (default: IMAGE+TAG.sqsh)"},
    ),
    "info": Command(stored.info, "info", _NONE),
    "list": Command(stored.list_, "list [options]", _NONE, {"-f, --fancy": "Show processes too"}),
    "load": Command(imports.load, "load [options] [--] URI", _ONE, _ARCH | _NAME | _FORCE),
    "remove": Command(
        stored.remove,
        "remove [options] [--] NAME...",
        range(1, _MANY),
        {"-f, --force": "Do not ask"},
    ),
    "start": Command(
        running.start,
        "start [options] [--] NAME|IMAGE [COMMAND] [ARG...]",
        range(1, _MANY),
        START_OPTIONS,
    ),
    "version": Command(stored.version, "version", _NONE),
}
