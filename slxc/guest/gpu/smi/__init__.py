"""The simulated driver's nvidia-smi. Its exit statuses are the real one's."""

import os
import sys

from slxc.guest.gpu import GpuError
from slxc.guest.gpu.driver import Driver
from slxc.guest.gpu.smi import changes, reports
from slxc.guest.gpu.smi.device import Device
from slxc.guest.gpu.smi.syntax import NO_DRIVER, NOT_FOUND, USAGE, Refusal, parse


def main(root: str = "") -> int:
    """`root` is where a container sees the node's files."""
    try:
        _run(sys.argv[1:], root)
        sys.stdout.flush()
    except Refusal as refusal:
        print(refusal)
        return refusal.status
    except KeyboardInterrupt:
        pass
    except BrokenPipeError:
        os._exit(141)
    return 0


def _run(arguments: list[str], root: str) -> None:
    command, options = parse(arguments)
    if command == "help":
        print(USAGE)
        return
    try:
        driver = Driver(root)
    except GpuError:
        message = "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver."
        raise Refusal(message, NO_DRIVER) from None
    if command == "version":
        reports.versions(driver)
        return
    names = options["id"].split(",") if "id" in options else []
    chosen = [driver.find(name.strip()) for name in names] or list(driver.gpus)
    if not chosen or None in chosen:
        raise Refusal("No devices were found", NOT_FOUND)
    devices = [Device(driver, gpu, root) for gpu in chosen if gpu]
    if command in reports.REPORTS:
        reports.REPORTS[command](devices, options)
    else:
        changes.apply(command, options[command], devices)
