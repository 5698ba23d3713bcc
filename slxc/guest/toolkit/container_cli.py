"""nvidia-container-cli, for simulated GPUs and for the host's."""

import os
import sys

from slxc.guest.enroot import EnrootError, describe
from slxc.guest.enroot.gpu_mounts import mount_grant
from slxc.guest.gpu import GpuError
from slxc.guest.gpu.request import CAPABILITIES, Grant

_USAGE = f"""\
nvidia-container-cli, simulated by slxc.

  nvidia-container-cli [--user] [--debug=FILE] [--load-kmods] COMMAND

  info    the driver, and the GPUs that you may open
  list    their device files, and the driver's files
  configure --no-cgroups [--ldconfig=PATH] [--device=ID,...] [--require=EXPRESSION]...
          [--{"] [--".join(CAPABILITIES)}] ROOTFS"""
# These change nothing: the driver is loaded, and there is nothing to log.
_GENERAL_OPTIONS = ("--user", "--debug", "--load-kmods")


def main() -> int:
    words = sys.argv[1:]
    while words and words[0].partition("=")[0] in _GENERAL_OPTIONS:
        del words[0]
    try:
        match words:
            case ["configure", *options, root]:
                _configure(options, root)
            case ["info"]:
                _describe(_everything())
            case ["list"]:
                grant = _everything()
                print(*grant.devices, *grant.files, sep="\n")
            case ["--help" | "-?" | "--version" | "-V"]:
                print(_USAGE)
            case _:
                raise GpuError(f"input error: not supported: {' '.join(words)}\n{_USAGE}")
    except (GpuError, EnrootError, OSError) as error:
        kind = "" if isinstance(error, GpuError) else "mount error: "
        print(f"nvidia-container-cli: {kind}{describe(error)}", file=sys.stderr)
        return 1
    return 0


def _configure(options: list[str], root: str) -> None:
    """In the caller's namespaces, which is where the real one works when it gets no --pid."""
    if not (root.startswith("/") and os.path.isdir(root)) or os.path.samefile(root, "/"):
        raise GpuError("input error: invalid rootfs directory")
    if "--no-cgroups" not in options:
        raise GpuError("input error: slxc's simulation changes no cgroup. Give --no-cgroups")
    rest = [
        each for each in options if each.partition("=")[0] not in ("--no-cgroups", "--ldconfig")
    ]
    mount_grant(os.path.realpath(root), Grant(rest))


def _everything() -> Grant:
    return Grant(["--device=all", *(f"--{name}" for name in CAPABILITIES)])


def _describe(grant: Grant) -> None:
    print(f"NVRM version:   {grant.driver.version}\nCUDA version:   {grant.driver.cuda}")
    for index, gpu in enumerate(grant.gpus):
        facts = {
            "Device Index": index,
            "Device Minor": gpu.device.removeprefix("/dev/nvidia"),
            "Model": gpu.name,
            "Brand": gpu.brand,
            "GPU UUID": gpu.uuid,
            "Bus Location": gpu.bus_id,
            "Architecture": gpu.arch,
        }
        print("", *(f"{name + ':':16}{value}" for name, value in facts.items()), sep="\n")
