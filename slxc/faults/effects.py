"""Brings nodes in line with a list of faults."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import get_args

from slxc.backends import NodeState
from slxc.connection.accounting import wait_for_accounting
from slxc.connection.cluster import ClusterConnection
from slxc.connection.node import NodeConnection
from slxc.connection.node_states import give_up_jobs, return_to_service
from slxc.connection.power import switch_on
from slxc.errors import SlxcError
from slxc.layout import LAYOUT, script_path
from slxc.parallel import in_parallel
from slxc.progress import Progress
from slxc.state.faults import FaultRecord, OfCommand

_POWER = ("kill", "freeze", "reboot")
_OF_DAEMONS = ("stop-daemon", "pause-daemon")
_OF_COMMANDS = get_args(OfCommand)
# A node that is off catches up with these when it is back. Of a cut, one side is enough.
_CAN_WAIT = ("cut", "delay-files", *_OF_COMMANDS)


class Effects:
    """Each step can be repeated, and leaves alone what another fault in force needs."""

    def __init__(
        self,
        cluster: ClusterConnection,
        states: Mapping[str, NodeState],
        in_force: list[FaultRecord],
    ) -> None:
        self._cluster = cluster
        self._nodes = cluster.nodes | cluster.packed
        self._states, self._in_force = dict(states), in_force

    def impose(self, fault: FaultRecord) -> None:
        def impose_on(node: NodeConnection) -> None:
            if fault.kind in _POWER:
                node.disrupt("freeze" if fault.kind == "freeze" else "kill")
            elif fault.kind not in _CAN_WAIT or self._states.get(node.name) == "running":
                self._set(node, fault, is_on=True)

        in_parallel(impose_on, self._touched_by([fault]))

    def lift(self, faults: Sequence[FaultRecord], *, revive: bool = True) -> None:
        """Without `revive`, stopped nodes and daemons are left for the caller to start."""
        nodes = [each for each in self._touched_by(faults) if not self._has(each.name, "kill")]
        for node in nodes:
            if self._states.get(node.name) == "frozen":
                node.set_running(True)
                self._states |= dict.fromkeys((node.name, *node.packed), "running")
        killed = {name for each in faults if each.kind in ("kill", "reboot") for name in each.nodes}
        dead = [each for each in nodes if each.name in killed and not self._runs(each) and revive]
        switch_on(self._cluster, dead, Progress())
        # The caller starts these with their pack's daemon, and cannot tell that they were off.
        if not revive and (in_packs := killed.intersection(self._cluster.packed)):
            with suppress(SlxcError):  # the controller is off too
                give_up_jobs(self._cluster.answering_controller(), in_packs)

        def lift_from(node: NodeConnection) -> None:
            if node in dead:
                node.daemons.start()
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
                node.disrupt("freeze")

        in_parallel(lift_from, nodes)
        self._states |= dict.fromkeys(
            (n for each in dead for n in (each.name, *each.packed)), "running"
        )

    def wait_for_slurm(self, lifted: Sequence[FaultRecord]) -> None:
        controller = self._cluster.answering_controller()
        nodes_in = self._cluster.record.nodes_in
        still_hurt, hurt = (
            {name for each in faults for name in nodes_in(self._hidden_by(each, controller))}
            for faults in (self._in_force, lifted)
        )
        if self._runs(controller) and controller.name not in still_hurt:
            names = nodes_in(self._cluster.nodes) if controller.name in hurt else hurt
            back = [name for name in names if self._runs(self._nodes[name])]
            return_to_service(
                controller, [self._nodes[name] for name in back if name not in still_hurt]
            )
        if any(each.kind == "delay-accounting" for each in lifted):
            wait_for_accounting(self._cluster)

    def _set(self, node: NodeConnection, fault: FaultRecord, *, is_on: bool) -> None:
        if fault.kind == "stop-daemon" and is_on:
            node.daemons.stop(fault.targets[0])
        elif fault.kind == "stop-daemon":
            node.daemons.start(fault.targets)
        elif fault.kind == "fill-disk":
            command = [script_path("fill-disk"), fault.targets[0], *([] if is_on else ["undo"])]
            if not (done := node.ask(command)).ok:
                raise SlxcError(f"cannot change {node.name}", details=done.stderr)
        elif fault.kind == "fail-resume":
            node.ask([*(["touch"] if is_on else ["rm", "-f"]), LAYOUT.failing_resume]).check()
        elif fault.kind == "gpu":
            node.call("gpus.set_fault", kind=fault.targets[0], is_on=is_on, **fault.options)
        elif fault.kind == "cut":
            unreachable = [name for each in self._in_force for name in each.cuts_off(node.name)]
            node.call("node.cut_off", nodes=unreachable)
        elif fault.kind == "pause-daemon":
            node.call("faults.pause", daemon=fault.targets[0], is_on=is_on)
        elif fault.kind == "delay-accounting":
            node.call("faults.hold_accounting", is_on=is_on)
        elif fault.kind == "delay-files":
            which = {"id": fault.id, "folder": fault.targets[0], **fault.options}
            node.call("faults.delay_files", is_on=is_on, **which)
        elif fault.kind in _OF_COMMANDS:
            faults = [
                {"id": each.id, "kind": each.kind, "command": each.targets[0], **each.options}
                for each in self._in_force
                if each.kind in _OF_COMMANDS
            ]
            node.call("faults.set_for_commands", faults=faults, lifted=None if is_on else fault.id)

    def _hidden_by(self, fault: FaultRecord, controller: NodeConnection) -> list[str]:
        """The nodes that Slurm may come to miss."""
        if fault.kind == "cut":
            return fault.cuts_off(controller.name)
        if fault.kind in _OF_DAEMONS:
            stopped = (
                self._nodes[name].daemons[fault.targets[0]]
                for name in fault.nodes
                if name in self._nodes
            )
            return fault.nodes if any(each.keeps_node_in_service for each in stopped) else []
        return fault.nodes if fault.kind in (*_POWER, "fail-resume") else []

    def _touched_by(self, faults: Sequence[FaultRecord]) -> list[NodeConnection]:
        names = {name for each in faults for name in each.touches}.intersection(self._states)
        return [node for name, node in self._nodes.items() if name in names]

    def _has(self, node: str, kind: str) -> bool:
        return any(each.kind == kind and node in each.nodes for each in self._in_force)

    def _runs(self, node: NodeConnection) -> bool:
        return self._states.get(node.name) == "running"
