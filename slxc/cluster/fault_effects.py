"""Brings nodes in line with a list of faults. images/node has the other half."""

from collections.abc import Mapping, Sequence

from slxc.backends import NodeState
from slxc.cluster.fault_log import Entry
from slxc.cluster.node import Node
from slxc.cluster.node_states import return_to_service
from slxc.cluster.power import switch_on
from slxc.errors import SlxcError
from slxc.parallel import in_parallel
from slxc.progress import Progress
from slxc.spec import CONTROLLER

_CUT_OFF = 'printf "%s\\n" "$@" >/run/slxc/cut-off; exec /usr/libexec/slxc/prepare-network'
_FILL_DISK = "/usr/libexec/slxc/fill-disk"
_POWER = ("kill", "freeze", "reboot")


class Effects:
    """Each step can be repeated, and leaves alone what another fault in force needs."""

    def __init__(
        self, nodes: Mapping[str, Node], states: Mapping[str, NodeState], in_force: list[Entry]
    ) -> None:
        self._nodes, self._states, self._in_force = nodes, dict(states), in_force

    def impose(self, fault: Entry) -> None:
        def impose_on(node: Node) -> None:
            if fault.kind in _POWER:
                node._disrupt("freeze" if fault.kind == "freeze" else "kill")
            # One side of a cut is enough, and the other catches up when it is back.
            elif fault.kind != "cut" or self._states.get(node.name) == "running":
                self._set(node, fault, is_on=True)

        in_parallel(impose_on, self._touched_by([fault]))

    def lift(self, faults: Sequence[Entry], *, revive: bool = True) -> None:
        """Without `revive`, stopped nodes and daemons are left for the caller to start."""
        nodes = [each for each in self._touched_by(faults) if not self._has(each.name, "kill")]
        for node in nodes:
            if self._states.get(node.name) == "frozen":
                node._set_running(True)
                self._states[node.name] = "running"
        killed = {name for each in faults if each.kind in ("kill", "reboot") for name in each.nodes}
        dead = [each for each in nodes if each.name in killed and not self._runs(each) and revive]
        switch_on(self._nodes[CONTROLLER], dead, Progress())

        def lift_from(node: Node) -> None:
            if node in dead:
                node._start_daemons()
            elif self._runs(node):
                for fault in faults:
                    if node.name in fault.touches and (revive or fault.kind != "stop-daemon"):
                        self._set(node, fault, is_on=False)
            else:
                return
            for fault in self._in_force:
                if node.name in fault.touches:
                    self._set(node, fault, is_on=True)
            if self._has(node.name, "freeze"):
                node._disrupt("freeze")

        in_parallel(lift_from, nodes)
        self._states |= dict.fromkeys((node.name for node in dead), "running")

    def wait_for_slurm(self, lifted: Sequence[Entry]) -> None:
        controller = self._nodes[CONTROLLER]
        still_hurt = {name for each in self._in_force for name in each.hides}
        hurt = {name for each in lifted for name in each.hides}
        if self._runs(controller) and CONTROLLER not in still_hurt:
            names = self._nodes if CONTROLLER in hurt else hurt
            back = [name for name in names if self._runs(self._nodes[name])]
            return_to_service(controller, [name for name in back if name not in still_hurt])

    def _set(self, node: Node, fault: Entry, *, is_on: bool) -> None:
        if fault.kind == "stop-daemon":
            (node.stop_daemon if is_on else node.start_daemon)(fault.targets[0])
        elif fault.kind == "fill-disk":
            self._run(node, [_FILL_DISK, fault.targets[0], *([] if is_on else ["undo"])])
        elif fault.kind == "cut":
            unreachable = [name for each in self._in_force for name in each.cuts_off(node.name)]
            self._run(node, ["sh", "-c", _CUT_OFF, "cut", *unreachable])

    def _run(self, node: Node, command: list[str]) -> None:
        if not (done := node._ask(command)).ok:
            raise SlxcError(f"cannot change {node.name}", details=done.stderr)

    def _touched_by(self, faults: Sequence[Entry]) -> list[Node]:
        names = {name for each in faults for name in each.touches}.intersection(self._states)
        return [node for name, node in self._nodes.items() if name in names]

    def _has(self, node: str, kind: str) -> bool:
        return any(each.kind == kind and node in each.nodes for each in self._in_force)

    def _runs(self, node: Node) -> bool:
        return self._states.get(node.name) == "running"
