"""A simulated GPU of a running node."""

from collections.abc import Mapping

from slxc.connection import NodeConnection
from slxc.errors import SlxcError
from slxc.spec.values import mebibytes_in

_MOST_PROCESSES, _MOST_PID = 64, 1 << 22


class Gpu:
    def __init__(self, node: NodeConnection, index: int, uuid: str, name: str, memory: int) -> None:
        self._node = node
        self.index, self.uuid, self.name = index, uuid, name
        self.memory = memory
        """In MiB."""

    def __repr__(self) -> str:
        return f"<Gpu {self.index} of {self._node.name}: {self.name}>"

    def set(
        self,
        *,
        utilization: int | None = None,
        memory_used: int | str | None = None,
        memory_utilization: int | None = None,
        temperature: int | None = None,
        power_draw: float | None = None,
        processes: Mapping[int, int | str] | None = None,
    ) -> None:
        """Have it report these until the node stops, or the fixture resets the cluster.

        The units are percent, MiB or a size such as "10G", Celsius and watts. `processes` gives
        the memory of each process id in the node.
        """
        ranges = {
            "utilization": (utilization, 100, 1),
            "memory_utilization": (memory_utilization, 100, 1),
            "temperature": (temperature, 150, 1),
            "power_draw": (power_draw, 2000, 1000),
        }
        readings = {
            name: str(round(_within(name, value, most) * scale))
            for name, (value, most, scale) in ranges.items()
            if value is not None
        }
        if memory_used is not None:
            readings["memory_used"] = str(self._size("memory_used", memory_used))
        if processes is not None:
            _within("the number of processes", len(processes), _MOST_PROCESSES)
            readings["processes"] = " ".join(
                f"{_within('a process id', pid, _MOST_PID, 1):.0f} {self._size('its memory', size)}"
                for pid, size in processes.items()
            )
        self._node.call("gpus.set_readings", uuid=self.uuid, readings=readings)

    def _size(self, name: str, size: int | str) -> int:
        try:
            mebibytes = mebibytes_in(size) if isinstance(size, str) else size
        except ValueError as error:
            raise SlxcError(f"{name}: {error}") from None
        return round(_within(f"{name} in MiB", mebibytes, self.memory))


def gpus_of(node: NodeConnection) -> list[Gpu]:
    rows = enumerate(node.call("gpus.describe"))
    return [
        Gpu(node, index, uuid, name, int(memory)) for index, (_, uuid, name, memory, *_) in rows
    ]


def _within(name: str, value: float, most: int, least: int = 0) -> float:
    if not (isinstance(value, int | float) and least <= value <= most):
        raise SlxcError(
            f"{name} cannot be {value!r}", cure=f"Give a number from {least} to {most}."
        )
    return value
