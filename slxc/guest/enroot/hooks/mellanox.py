"""The stock hook that shows a container only the InfiniBand devices that it asks for."""

import os

from slxc.guest.enroot import EnrootError, files
from slxc.guest.enroot.assembly import Assembly

_CLASSES = ("infiniband", "infiniband_verbs", "infiniband_cm", "infiniband_mad")
_VARIABLE = "MELLANOX_VISIBLE_DEVICES"


def show_devices(container: Assembly) -> None:
    wanted = container.caller.get(_VARIABLE, dict(container.variables).get(_VARIABLE, ""))
    if wanted in ("", "void", "none"):
        return
    chosen = _choose(wanted)
    is_superuser = container.user.pw_uid == 0 and container.settings["ALLOW_SUPERUSER"]

    _bind_node(container, "rdma_cm")
    for kind in _CLASSES:
        if not os.path.isdir(folder := f"/sys/class/{kind}"):
            continue
        container.mount("tmpfs", folder, "nosuid,nodev,noexec,mode=755,private", "tmpfs")
        if os.path.exists(f"{folder}/abi_version"):
            container.write(f"{folder}/abi_version", files.read(f"{folder}/abi_version"))
        if kind == "infiniband_mad" and not is_superuser:
            continue
        for entry in (each for device in chosen for each in files.listing(f"{device}/{kind}")):
            name = os.path.basename(entry)
            os.symlink(os.path.realpath(entry), f"{container.path(folder)}/{name}")
            if kind in ("infiniband_verbs", "infiniband_mad"):
                _bind_node(container, name)


def _choose(wanted: str) -> list[str]:
    devices = [
        device
        for driver in ("mlx4_core", "mlx5_core")
        for device in files.listing(f"/sys/bus/pci/drivers/{driver}")
        if files.listing(f"{device}/infiniband_verbs")
    ]
    if not devices:
        raise EnrootError(
            f"{_VARIABLE} is {wanted}, but this node has no InfiniBand. Set it to none."
        )
    if wanted == "all":
        return devices
    for index in wanted.split(","):
        if not (index.isdecimal() and int(index) < len(devices)):
            raise EnrootError(f"Unknown MELLANOX device id: {index}")
    return list(dict.fromkeys(devices[int(index)] for index in wanted.split(",")))


def _bind_node(container: Assembly, name: str) -> None:
    path = f"/dev/infiniband/{name}"
    container.mount(path, path, "x-create=file,bind,ro,nosuid,noexec,private")
