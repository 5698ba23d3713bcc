"""A node's GPUs, their driver and NVIDIA's container toolkit."""

from slxc.archive import Entry
from slxc.layout import LAYOUT
from slxc.services.context import Context, Member, Role
from slxc.services.service import BootScript, CoreService

_TOOLKIT = ("nvidia-container-cli", "nvidia-container-runtime", "nvidia-container-runtime-hook")


class Gpus(CoreService):
    name = "gpus"
    roles = frozenset(Role)
    boot_scripts = (BootScript("prepare-gpus"),)

    def files(self, cluster: Context, node: Member) -> list[Entry]:
        group, hardware, targets = node.group, node.hardware, {}
        programs = list(_TOOLKIT if not group or group.gpu_toolkit else ())
        if hardware and hardware.is_simulated:
            targets["boot/devices"] = LAYOUT.devices
        if hardware and group and group.gpu_driver:
            targets["boot/gpu-driver"] = LAYOUT.gpu_driver
            programs += ["nvidia-smi"] if hardware.is_simulated else []
        links = [Entry(f"/usr/bin/{name}", link=f"{LAYOUT.programs}/{name}") for name in programs]
        return links + cluster.render(targets, node=node)


SERVICE = Gpus()
