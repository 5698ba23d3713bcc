"""What HTCondor's Docker universe runs in place of `docker`."""

import os
import sys
from collections.abc import Iterator

from slxc.guest.gpu import GpuError
from slxc.guest.gpu.driver import CONTROL_DEVICE, Driver

# The options of `docker create` and `run` that take no value.
_SWITCHES = {
    *("--detach", "--disable-content-trust", "--help", "--init", "--interactive", "--quiet"),
    *("--no-healthcheck", "--oom-kill-disable", "--privileged", "--publish-all", "--read-only"),
    *("--rm", "--sig-proxy", "--tty", "--use-api-socket"),
}
_SHORT_SWITCHES = "diPqt"
_VARIABLE = "CUDA_VISIBLE_DEVICES"
_UNASSIGNED = ("", "none", "10000", "-1")


def main() -> None:
    try:
        os.execv("/usr/bin/docker", ["docker", *with_gpus(sys.argv[1:])])
    except GpuError as error:
        sys.exit(f"condor-docker: {error}")


def with_gpus(arguments: list[str]) -> list[str]:
    if arguments[:1] not in (["create"], ["run"]):
        return arguments
    options = list(_options(arguments[1:]))
    image_and_command = arguments[1 + sum(len(words) for _, _, words in options) :]

    assigned, kept = "", []
    for name, value, words in options:
        if name in ("-e", "--env") and value.startswith(f"{_VARIABLE}="):
            assigned = value.partition("=")[2]
        if not (
            name == "--device" and value.partition(":")[0].removeprefix("/dev/nvidia").isdecimal()
        ):
            kept += words  # some releases of HTCondor add every GPU's device
    # On a node without GPUs, HTCondor leaves the variable as the job set it.
    if assigned not in _UNASSIGNED and os.path.exists(CONTROL_DEVICE):
        names = assigned.replace(" ", "").replace("CUDA", "")
        uuids = ",".join(gpu.uuid for gpu in Driver().select(names))
        # In the container an index would count only the job's GPUs.
        kept += ["--gpus", f'"device={uuids}"', "--env", f"{_VARIABLE}={uuids}"]
    return [arguments[0], *kept, *image_and_command]


def _options(words: list[str]) -> Iterator[tuple[str, str, list[str]]]:
    """Each one's name, value and words, up to the image. What follows that is the job's own."""
    while words and words[0].startswith("-") and words[0] != "--":
        word = words[0]
        if word.startswith("--"):
            name, equals, value = word.partition("=")
            is_whole = bool(equals) or name in _SWITCHES
        else:
            rest = word[1:].lstrip(_SHORT_SWITCHES)
            name, value, is_whole = f"-{rest[:1]}", rest[1:].removeprefix("="), len(rest) != 1
        own, words = (words[:1], words[1:]) if is_whole else (words[:2], words[2:])
        yield name, value if is_whole else own[-1], own
