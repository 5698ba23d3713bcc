"""The faults that a cluster has had. The engine keeps the list, so it outlives any node."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from slxc.backends import Backend, ClusterState

OfCommand = Literal["lose-reply", "fail-command", "delay-command"]
Kind = Literal[
    "kill",
    "freeze",
    "reboot",
    "stop-daemon",
    "pause-daemon",
    "cut",
    "fill-disk",
    "fail-resume",
    "gpu",
    "delay-accounting",
    "delay-files",
    OfCommand,
]
GPU_FAULTS = {
    "lost": "is lost",
    "xid": "has Xid {xid}",
    "ecc": "has an uncorrectable ECC error",
    "hot": "is too hot",
    "hang": "hangs",
    "mismatch": "has a driver that does not match its library",
}
_ANNOTATION = "faults"
_MOST_ENDED = 200


@dataclass(frozen=True)
class FaultRecord:
    id: int
    kind: Kind
    nodes: list[str]
    targets: list[str]
    """The daemon, the folder, the command, a GPU's failure, or the nodes beyond the cut."""
    began: float
    """In seconds since 1970."""
    ended: float | None = None
    options: dict[str, Any] = field(default_factory=dict)
    """Any of times, seconds, error, index and xid."""

    @property
    def touches(self) -> list[str]:
        return self.nodes + self.targets if self.kind == "cut" else self.nodes

    def cuts_off(self, node: str) -> list[str]:
        """Those that a node cannot reach because of it."""
        if self.kind != "cut" or node not in self.touches:
            return []
        return self.targets if node in self.nodes else self.nodes

    def __str__(self) -> str:
        from slxc.spec.hostlist import fold  # slow to import

        nodes, targets, options = fold(self.nodes), self.targets, self.options
        times = {None: "", 1: " once"}.get(count := options.get("times"), f" {count} times")
        match self.kind:
            case "cut":
                return f"{nodes} cut off from {fold(targets)}"
            case "stop-daemon":
                return f"{targets[0]} stopped on {nodes}"
            case "pause-daemon":
                return f"{targets[0]} paused on {nodes}"
            case "lose-reply":
                return f"{targets[0]} loses its reply{times}"
            case "fail-command":
                return f"{targets[0]} fails{times}: {options['error']}"
            case "delay-command":
                return f"{targets[0]} takes {options['seconds']:g} s longer{times}"
            case "delay-accounting":
                return "accounting lags"
            case "delay-files":
                return f"what jobs write in {targets[0]} shows {options['seconds']:g} s late"
            case "fill-disk":
                return f"{targets[0]} full on {nodes}"
            case "gpu":
                what = GPU_FAULTS[targets[0]].format(**options)
                return f"GPU {options['index']} of {nodes} {what}"
            case "fail-resume":
                return f"{nodes} cannot be powered up"
        return f"{nodes} " + {"kill": "killed", "freeze": "frozen", "reboot": "rebooted"}[self.kind]


def history_of(state: ClusterState) -> list[FaultRecord]:
    """The oldest first."""
    return [FaultRecord(**each) for each in json.loads(state.annotations.get(_ANNOTATION, "[]"))]


def in_force(state: ClusterState) -> list[FaultRecord]:
    return [each for each in history_of(state) if each.ended is None]


def save(backend: Backend, cluster: str, history: list[FaultRecord]) -> None:
    forgotten = [each for each in history if each.ended][:-_MOST_ENDED]
    kept = [asdict(each) for each in history if each not in forgotten]
    backend.set_annotation(cluster, _ANNOTATION, json.dumps(kept))
