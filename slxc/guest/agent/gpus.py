"""Gives simulated GPUs their readings and faults. gpu/simulated/readings.c is the other end."""

import os

from slxc.guest.agent.layout import LAYOUT
from slxc.guest.agent.system import Failure, attempt, names_in, read, remove, write

# Each with NVML's types of its events, its Xid, and what the kernel's log says of that.
_DOUBLE_BIT_ERROR, _XID, _CLOCK = 2, 8, 16
_SIGNS = {
    "lost": ([_XID], 79, "GPU has fallen off the bus."),
    "ecc": ([_DOUBLE_BIT_ERROR, _XID], 48, "An uncorrectable double bit error has been detected."),
    "xid": ([_XID], 0, "simulated by slxc"),
    "hot": ([_CLOCK], 0, ""),
}


def describe() -> list[list[str]]:
    """Each GPU's device file, UUID, name and memory."""
    rows = [line.split("\t") for line in read(LAYOUT["gpu_driver"]).splitlines()]
    is_simulated = bool(rows) and rows[0][-1] == "simulated"
    return [row[1:] for row in rows if row[0] == "gpu" and is_simulated]


def set_readings(uuid: str, readings: dict[str, str]) -> None:
    for name, text in readings.items():
        _replace(f"{uuid}.reading.{name}", text)


def readings() -> list[str]:
    """The files of all that are set."""
    folder = LAYOUT["gpu_settings"]
    return [f"{folder}/{name}" for name in names_in(folder) if ".reading." in name]


def set_fault(index: int, kind: str, xid: int, is_on: bool) -> None:
    if index >= len(gpus := describe()):
        if is_on:
            raise Failure(f"it has no simulated GPU {index}")
        return
    uuid, bus = gpus[index][1], gpus[index][6]
    name = f"{'driver' if kind == 'mismatch' else uuid}.fault.{kind}"
    # A fault may be set again while it is in force, and a GPU may have several Xids.
    announced = f"{LAYOUT['gpu_settings']}/{name}.{xid}"
    if not is_on:
        remove(f"{LAYOUT['gpu_settings']}/{name}")
        remove(announced)
        return
    _replace(name, "1")
    if not os.path.exists(announced):
        write(announced, "")
        types, own_xid, words = _SIGNS.get(kind, ([], 0, ""))
        events = (f"{uuid} {each} {(own_xid or xid) * (each == _XID)}\n" for each in types)
        write(f"{LAYOUT['gpu_settings']}/events", "".join(events), append=True)
        if _XID in types:
            line = f"NVRM: Xid (PCI:{bus[4:-2]}): {own_xid or xid}, {words}"
            attempt("logger", "--tag=kernel", "--priority=user.err", line)


def _replace(name: str, text: str) -> None:
    if not os.path.exists(f"{LAYOUT['software']}/lib/libnvidia-ml.so"):
        raise Failure("an earlier slxc made this node. Run `slxc up` to bring it up to date")
    write(draft := f"{LAYOUT['gpu_settings']}/draft.{os.getpid()}", text)
    os.rename(draft, f"{LAYOUT['gpu_settings']}/{name}")
