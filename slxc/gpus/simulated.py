"""Simulated GPUs: device files with no driver behind them, which the kernel confines for real."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from uuid import NAMESPACE_DNS, uuid5

from slxc.gpus.hardware import SHARED_DEVICES, DriverFile, Facts, Gpu, Hardware, Instance
from slxc.spec.gpus import DEFAULT_DRIVER, Gpus
from slxc.spec.mig import BOARDS
from slxc.spec.nodes import NodeGroup

# Set aside for local use. NVIDIA's own, 195, would open the host's real GPUs.
_MAJOR, _MAJOR_OF_INSTANCES = 120, 121
_CAPABILITY_DEVICE = "/dev/nvidia-caps/nvidia-cap"


class _Model(NamedTuple):
    arch: str
    multiprocessors: int
    pci_id: int
    links: int = 0


_MODELS = {
    "v100": _Model("7.0", 80, 0x1DB5, 6),
    "t4": _Model("7.5", 40, 0x1EB8),
    "a100": _Model("8.0", 108, 0x20B0, 12),
    "a30": _Model("8.0", 56, 0x20B7),
    "a10": _Model("8.6", 72, 0x2236),
    "a40": _Model("8.6", 84, 0x2235),
    "l4": _Model("8.9", 58, 0x27B8),
    "l40": _Model("8.9", 142, 0x26B5),
    "l40s": _Model("8.9", 142, 0x26B9),
    "h100": _Model("9.0", 132, 0x2330, 18),
    "h200": _Model("9.0", 132, 0x2335, 18),
    "gh200": _Model("9.0", 132, 0x2342, 18),
    "b200": _Model("10.0", 148, 0x2901, 18),
}
_ANY_OTHER = _MODELS["a100"]._replace(links=0)
# The first release of the driver that has each.
_CUDA_SINCE = {
    **{400: "10.0", 418: "10.1", 440: "10.2", 450: "11.0", 455: "11.1", 460: "11.2", 465: "11.3"},
    **{470: "11.4", 495: "11.5", 510: "11.6", 515: "11.7", 520: "11.8", 525: "12.0", 530: "12.1"},
    **{535: "12.2", 545: "12.3", 550: "12.4", 555: "12.5", 560: "12.6", 565: "12.7", 570: "12.8"},
    **{575: "12.9", 580: "13.0", 590: "13.1", 595: "13.2"},
}


def simulated(node: str, group: NodeGroup, *, is_detected: bool) -> Hardware:
    """`is_detected` says that Slurm's AutoDetect has to find each GPU's type in its name."""
    wanted = group.simulated_gpus
    gpus = tuple(_gpu(node, index, each, group) for index, each in enumerate(wanted))
    if is_detected:
        gpus = tuple(replace(g, name=f"Simulated {g.type.upper()}") if g.type else g for g in gpus)
    instances = [each for gpu in gpus for each in gpu.instances]
    devices: dict[str, Path | tuple[int, int]] = {
        **{gpu.device: (_MAJOR, minor) for minor, gpu in enumerate(gpus)},
        **{path: (_MAJOR, 255 - index) for index, path in enumerate(SHARED_DEVICES)},
        **{
            path: (_MAJOR_OF_INSTANCES, int(path.removeprefix(_CAPABILITY_DEVICE)))
            for each in instances
            for path in (each.device, each.compute_device)
        },
    }
    version = next(
        (each.driver for each in wanted if each.driver != DEFAULT_DRIVER), DEFAULT_DRIVER
    )
    cuda = _CUDA_SINCE[max(each for each in _CUDA_SINCE if each <= int(version[:3]))]
    files = (
        DriverFile("utility", "/usr/bin/nvidia-smi"),
        DriverFile("utility", f"/usr/lib/libnvidia-ml.so.{version}"),
        DriverFile("compute", f"/usr/lib/libcuda.so.{version}"),
    )
    return Hardware(gpus, devices, version, cuda, files, is_simulated=True)


def _gpu(node: str, index: int, wanted: Gpus, group: NodeGroup) -> Gpu:
    model, board = _MODELS.get(wanted.model, _ANY_OTHER), wanted.board
    slices = next((each.whole.slices for each in BOARDS if each.model == wanted.model), 0)
    # The GPUs are spread evenly over the sockets, if the node says how many it has.
    sockets = _sockets_of(group)
    socket, cpus = index * sockets // len(group.simulated_gpus), max(1, group.cpus // sockets)
    place = socket, socket * cpus, (socket + 1) * cpus - 1
    return Gpu(
        device=f"/dev/nvidia{index}",
        uuid=f"GPU-{uuid5(NAMESPACE_DNS, f'{index}.{node}.slxc.test')}",
        name=f"Simulated {wanted.model.upper()}",
        type="" if wanted.type is False else wanted.type or wanted.model,
        memory=board.gigabytes << 10 if board else wanted.memory,
        arch=model.arch,
        brand="nvidia",
        bus_id=f"00000000:{index + 1:02X}:00.0",
        facts=Facts(model.multiprocessors, model.pci_id, model.links, slices, *place),
        instances=tuple(_instances(node, index, wanted, model)),
    )


def _sockets_of(group: NodeGroup) -> int:
    counts = {key.lower(): int(n) for key, n in group.conf.items() if str(n).isdecimal()}
    per_board = counts.get("socketsperboard", 0) * counts.get("boards", 1)
    return per_board or counts.get("sockets") or 1


def _instances(node: str, index: int, wanted: Gpus, model: _Model) -> Iterator[Instance]:
    if not (board := wanted.board):
        return
    whole = board.whole
    for name, start in zip(wanted.mig, board.placements(wanted.mig) or (), strict=True):
        profile = board.profiles[name]
        # As the driver numbers them: the whole GPU, then its halves, and so on.
        id = whole.size // profile.size - 1 + start // profile.size
        minor = 3 + 135 * index + 9 * id
        yield Instance(
            uuid=f"MIG-{uuid5(NAMESPACE_DNS, f'{id}.{index}.{node}.slxc.test')}",
            profile=name,
            device=f"{_CAPABILITY_DEVICE}{minor}",
            compute_device=f"{_CAPABILITY_DEVICE}{minor + 1}",
            id=id,
            profile_id=profile.id,
            start=start,
            size=profile.size,
            slices=profile.slices,
            memory=(board.gigabytes << 10) * profile.size // whole.size - 128 * profile.slices,
            multiprocessors=model.multiprocessors // whole.slices // 2 * 2 * profile.slices,
            type="" if wanted.type is False else f"{wanted.type}_{name}" if wanted.type else name,
        )
