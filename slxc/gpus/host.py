"""Finds the host's GPUs and their driver. That needs no container toolkit."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

from slxc.errors import SlxcError
from slxc.gpus.hardware import SHARED_DEVICES, DriverFile, Gpu, Hardware

_TOOLS = {
    "nvidia-smi": "utility",
    "nvidia-debugdump": "utility",
    "nvidia-persistenced": "utility",
    "nvidia-cuda-mps-control": "compute",
    "nvidia-cuda-mps-server": "compute",
}
# The first that matches a library's name. One that is new to us may be something CUDA needs.
_LIBRARIES = {
    "utility": r"libnvidia-(ml|cfg|nscq)\.",
    "video": r"libnvcuvid|libvdpau|libnvidia-(encode|opticalflow)",
    "graphics": r"lib(E?GL|nvoptix)|libnvidia-(e?gl|tls|fbc|ifr|rtcore|cbl|ngx)",
    "compute": r"lib(cuda|nvidia)",
}
# From driver 575 on, older CUDA compiles with this, whose name has a version of its own.
_OLD_COMPILER = "libnvidia-nvvm70.so."
_OR_SIMULATE = "For simulated ones, write gpus = 2 in place of host_gpus."


def passed_through(wanted: Sequence[int | str]) -> Hardware:
    root = Path(os.environ.get("SLXC_DRIVER_ROOT") or "/").absolute()
    try:
        report = ElementTree.fromstring(_ask_smi(root, "-q", "-x"))
    except ElementTree.ParseError as error:
        raise SlxcError(f"cannot read the answer of `nvidia-smi -q -x`: {error}") from None
    arches = _ask_smi(root, "--query-gpu=compute_cap", "--format=csv,noheader").split()
    present = list(map(_gpu, report.findall("gpu"), arches))
    chosen = {_choose(name, present) for name in wanted}
    gpus = tuple(gpu for gpu in present if gpu in chosen)
    for element, gpu in zip(report.findall("gpu"), present, strict=False):
        if gpu in chosen and element.findtext("mig_mode/current_mig") == "Enabled":
            raise SlxcError(
                f"the host's {gpu.uuid} is in MIG mode, and CUDA in a node would find no device",
                cure=f"Turn that off with `sudo nvidia-smi -i {gpu.uuid} -mig 0`, "
                "or name another GPU in host_gpus.",
            )

    devices = {path: root / path[1:] for path in (*SHARED_DEVICES, *(gpu.device for gpu in gpus))}
    if missing := [str(path) for path in devices.values() if not path.is_char_device()]:
        raise SlxcError(
            f"the host lacks the device files {', '.join(missing)}",
            cure="Make them with `sudo nvidia-modprobe -u -c0`. WSL2's GPUs cannot be used.",
        )
    version, cuda = _version(report, "driver", "kmd"), _version(report, "cuda", "cuda_umd")
    files = (*_tools(root), *_libraries(root, version))
    if not any("/libnvidia-ml.so." in file.path for file in files):
        raise SlxcError(
            f"{root / 'etc/ld.so.cache'} has no libnvidia-ml of the running driver, {version}",
            cure="Run `sudo ldconfig`. If the driver has been upgraded, reboot.",
        )
    return Hardware(gpus, dict(devices), version, cuda, files, is_simulated=False)


def _ask_smi(root: Path, *arguments: str) -> str:
    if not (program := _which("nvidia-smi", root)):
        raise SlxcError(
            f"host_gpus asks for the host's GPUs, and {root} has no nvidia-smi",
            cure=f"Install NVIDIA's driver, or set SLXC_DRIVER_ROOT to where it is. {_OR_SIMULATE}",
        )
    return _output(program, *arguments)


def _output(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode != 0:
        raise SlxcError(
            f"host_gpus asks for the host's GPUs, and {command[0]} fails",
            details=done.stdout + done.stderr,
            cure=f"Mend the driver, which must be release 510 or later. {_OR_SIMULATE}",
        )
    return done.stdout


def _version(report: ElementTree.Element, *names: str) -> str:
    """Driver 610 gives each a second name, and deprecates the first."""
    for name in names:
        if found := re.match(r"[0-9]+(\.[0-9]+)+", report.findtext(f"{name}_version", "")):
            return found[0]
    raise SlxcError(f"`nvidia-smi -q -x` gives no {names[0]}_version", cure=_OR_SIMULATE)


def _gpu(element: ElementTree.Element, arch: str) -> Gpu:
    name = element.findtext("product_name", "")
    memory = element.findtext("fb_memory_usage/total", "").split()[0]
    return Gpu(
        # Not the index, which follows the order on the bus.
        device=f"/dev/nvidia{element.findtext('minor_number')}",
        uuid=element.findtext("uuid", ""),
        name=name,
        type=re.sub(r"[^a-z0-9.-]+", "_", name.lower()),  # as Slurm's AutoDetect spells it
        memory=int(memory) if memory.isdecimal() else 0,  # some share the host's
        arch=arch,
        brand=element.findtext("product_brand", "").replace(" ", ""),
        bus_id=element.get("id", ""),
    )


def _choose(name: int | str, present: list[Gpu]) -> Gpu:
    found = [
        gpu
        for index, gpu in enumerate(present)
        if name == index or (isinstance(name, str) and gpu.uuid.lower().startswith(name.lower()))
    ]
    if len(found) != 1:
        listing = (f"{index}: {gpu.name} ({gpu.uuid})" for index, gpu in enumerate(present))
        raise SlxcError(
            f"the host has {'more than one' if found else 'no'} GPU {name}",
            details="\n".join(listing),
            cure=f"Name one of those in host_gpus. {_OR_SIMULATE}",
        )
    return found[0]


def _which(program: str, root: Path) -> Path | None:
    found = shutil.which(program, path=None if root == Path("/") else root / "usr/bin")
    return Path(found).resolve() if found else None


def _tools(root: Path) -> Iterator[DriverFile]:
    for name, capability in _TOOLS.items():
        if source := _which(name, root):
            yield DriverFile(capability, f"/usr/bin/{name}", source)


def _libraries(root: Path, version: str) -> Iterator[DriverFile]:
    """The 64-bit ones in the loader's cache that are the running driver's."""
    cache = _output("/sbin/ldconfig", "-p", "-C", root / "etc/ld.so.cache")
    paths = re.findall(r"\(libc6,(?:x86-64|AArch64|64bit).*\) => /(.*)", cache)
    sources = {source.name: source for source in sorted((root / path).resolve() for path in paths)}
    for name, source in sources.items():
        kinds = [kind for kind, pattern in _LIBRARIES.items() if re.match(pattern, name)]
        if kinds and (name.endswith(f".so.{version}") or name.startswith(_OLD_COMPILER)):
            yield DriverFile(kinds[0], f"/usr/lib/{name}", source)
