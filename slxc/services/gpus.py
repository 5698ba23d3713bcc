"""A node's GPUs, their driver and NVIDIA's container toolkit."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.layout import LAYOUT
from slxc.services.context import Context, Member, Role
from slxc.services.service import BootScript, CoreService

if TYPE_CHECKING:
    from slxc.gpus import Hardware

_TOOLKIT = ("nvidia-container-cli", "nvidia-container-runtime", "nvidia-container-runtime-hook")


class Gpus(CoreService):
    name = "gpus"
    roles = frozenset(Role)
    boot_scripts = (BootScript("prepare-gpus", reads=(LAYOUT.gpu_driver,)),)

    def files(self, cluster: Context, node: Member) -> list[Entry]:
        group, hardware, targets = node.group, node.hardware, {}
        programs = list(_TOOLKIT if not group or group.gpu_toolkit else ())
        links: list[Entry] = []
        if hardware and hardware.is_simulated:
            targets["boot/devices"] = LAYOUT.devices
        if hardware and group and group.gpu_driver:
            links = list(_simulated_driver(hardware)) if hardware.is_simulated else []
            links += _descriptions(cluster, node)
            if any(gpu.instances for gpu in hardware.gpus):
                targets["boot/mig-minors"] = LAYOUT.mig_minors
        links += [Entry(f"/usr/bin/{name}", link=f"{LAYOUT.programs}/{name}") for name in programs]
        return links + cluster.render(targets, node=node)


def _descriptions(cluster: Context, node: Member) -> Iterator[Entry]:
    """In a pack, the usual path leads through each node's own /run to that node's file."""
    paths = {f"{LAYOUT.packed_gpu_drivers}/{name}": each for name, each in node.packed.items()}
    for path, hardware in (paths or {LAYOUT.gpu_driver: node.hardware}).items():
        yield from cluster.render({"boot/gpu-driver": path}, hardware=hardware)
    if paths:
        yield Entry(LAYOUT.gpu_driver, link=LAYOUT.own_gpu_driver)


def _simulated_driver(hardware: "Hardware") -> Iterator[Entry]:
    for file in hardware.files:
        stem, is_library, _ = file.path.partition(".so.")
        name = stem.rpartition("/")[2]
        if is_library:
            yield Entry(file.path, link=f"{LAYOUT.software}/lib/{name}.so")
            yield Entry(f"{stem}.so.1", link=file.path.rpartition("/")[2])
            yield Entry(f"{stem}.so", link=f"{name}.so.1")
        else:
            yield Entry(file.path, link=f"{LAYOUT.programs}/{name}")


SERVICE = Gpus()
