"""The Backend protocol on pylxd."""

import posixpath
from collections.abc import Sequence
from contextlib import closing, suppress
from ipaddress import IPv4Network
from typing import IO, Any, Literal

from pylxd.exceptions import LXDAPIException, NotFound

from slxc.backends.lxd import inventory, labels, members, nic
from slxc.backends.lxd.container import SEED, create_container, ensure_volume
from slxc.backends.lxd.engine import Engine, explained, fetch, on
from slxc.backends.lxd.facts import host_facts
from slxc.backends.lxd.images import LxdImages
from slxc.backends.lxd.inventory import state_of
from slxc.backends.lxd.network import bridge_of, create_network, network_warnings, remove_pending
from slxc.backends.lxd.process import LxdProcess
from slxc.backends.lxd.project import prepare_project
from slxc.backends.protocol import (
    ClusterState,
    HostFacts,
    NodeFrozen,
    NodeLost,
    NodePlan,
    NodeStopped,
    Process,
)
from slxc.backends.spread import Placement, combined, other_hosts
from slxc.errors import SlxcError
from slxc.parallel import in_parallel
from slxc.waiting import NotYet, wait_for

_STOP_TIMEOUT = 10
_MOST_LINKS = 40


class LxdBackend:
    name = "lxd"

    def __init__(self, placement: Placement = ()) -> None:
        self._placement = placement
        self._engine = Engine()
        self._instances = self._engine.project.instances
        self._volumes = self._engine.project.storage_pools[labels.HOME].volumes.custom
        self.images = LxdImages(self._engine)

    def host_facts(self) -> HostFacts:
        with explained("describe its host"):
            own = host_facts(self._engine)
            others = members.facts_of(self._engine, other_hosts(self._placement), own)
        return combined(own, others, self._placement)

    def network_warnings(self, *, internet: bool) -> list[str]:
        with explained("list networks"):
            return network_warnings(self._engine, internet=internet)

    def clusters(self) -> dict[str, ClusterState]:
        with explained("list clusters"):
            return inventory.clusters(self._engine)

    def create_network(
        self,
        cluster: str,
        record: str,
        *,
        internet: bool,
        reaches_host: bool = False,
        preferred: IPv4Network | None = None,
    ) -> IPv4Network:
        with explained("create a network"):
            if member := self._engine.member:
                # A pending network cannot carry our keys, so this shows that the cluster exists.
                prepare_project(self._engine)
                ensure_volume(self._engine, cluster, None, "begun", member)
            return create_network(
                self._engine,
                cluster,
                record,
                internet=internet,
                reaches_host=reaches_host,
                spans=any(self._placement),
                preferred=preferred,
            )

    def set_annotation(self, cluster: str, key: str, text: str) -> None:
        with explained("change a network"):
            bridge = self._engine.host.networks[bridge_of(self._engine, cluster)["name"]]
            self._engine.finish(bridge.patch(json={"config": {labels.ANNOTATIONS + key: text}}))

    def create_node(self, cluster: str, plan: NodePlan) -> None:
        with explained(f"create {plan.name}"):
            create_container(self._engine, cluster, plan, host_facts(self._engine))

    def reconnect(self, cluster: str, node: str, address: str) -> None:
        with explained(action := f"connect {node} to its network"):
            instance, bridge = self._instance(cluster, node), bridge_of(self._engine, cluster)
            if state_of(instance) == "frozen":
                raise NodeFrozen(cluster, node)
            change = nic.reconnection(instance, bridge, address)
            self._engine.finish(self._instances[instance["name"]].patch(json=change))
        for command in nic.commands(bridge, address) if state_of(instance) == "running" else ():
            with closing(self.spawn(cluster, node, command, tty=False)) as process:
                said = b"".join(data for _, data in process.output()).decode(errors="replace")
                if process.exit_status() != 0:
                    raise SlxcError(
                        f"LXD could not {action}",
                        details=said,
                        cure="Stop and start the cluster, which gives the node its address.",
                    )

    def connect_to_other(self, cluster: str, node: str, other: str, address: str) -> None:
        with explained(f"connect {node} to the network of {other}"):
            device = nic.device(bridge_of(self._engine, other), address, nic.SECOND)
            instance = self._instances[self._instance(cluster, node)["name"]]
            self._engine.finish(instance.patch(json={"devices": {nic.SECOND: device}}))

    def set_running(self, cluster: str, node: str, running: bool) -> None:
        with explained(f"{'start' if running else 'stop'} {node}"):
            instance = self._instance(cluster, node)
            if state_of(instance) == "frozen":
                self._change_state(instance, action="unfreeze")
                instance = self._instance(cluster, node)
            if running and state_of(instance) != "running":
                self._change_state(instance, action="start")
            elif not running and state_of(instance) == "running":
                try:
                    self._change_state(instance, action="stop", timeout=_STOP_TIMEOUT)
                except LXDAPIException:
                    self._change_state(instance, action="stop", force=True)

    def disrupt(self, cluster: str, node: str, how: Literal["kill", "freeze"]) -> None:
        with explained(f"{how} {node}"):
            instance = self._instance(cluster, node)
            if how == "kill" and state_of(instance) in ("running", "frozen"):
                self._change_state(instance, action="stop", force=True)
            elif how == "freeze" and state_of(instance) != "frozen":
                self._change_state(instance, action="freeze")

    def seed(self, cluster: str, node: str, archive: IO[bytes]) -> None:
        with explained(f"copy files to {node}"):
            files = self._instances[self._instance(cluster, node)["name"]].files
            chunks = iter(lambda: archive.read(1 << 20), b"")
            self._engine.finish(files.post(params={"path": SEED}, data=chunks))

    def read(self, cluster: str, node: str, path: str) -> bytes | None:
        with explained(f"copy {path} from {node}"):
            files = self._instances[self._instance(cluster, node)["name"]].files
            with suppress(NotFound):
                for _ in range(_MOST_LINKS):
                    answer = files.get(params={"path": path}, is_api=False)
                    kind = answer.headers.get("X-Incus-type") or answer.headers.get("X-LXD-type")
                    if kind != "symlink":
                        return bytes(answer.content)
                    path = posixpath.join(posixpath.dirname(path), answer.text)
            return None

    def spawn(self, cluster: str, node: str, command: Sequence[str], *, tty: bool) -> Process:
        with explained(f"run a command on {node}"):
            name = labels.object_name(cluster, node)
            try:
                return LxdProcess(self._engine, name, command, tty)
            except LXDAPIException:
                if (state := state_of(self._instance(cluster, node))) == "running":
                    raise
            if state == "frozen":
                raise NodeFrozen(cluster, node)
            console = self._instances[name].console.get(is_api=False)
        raise NodeStopped(cluster, node, console.content.decode(errors="replace"))

    def remove(self, cluster: str, node: str | None = None) -> None:
        def remove_what_is_left() -> None:
            instances, networks, volumes = inventory.objects(self._engine, cluster, node)
            try:
                in_parallel(self._remove_instance, instances)
                is_done = node and instances
                if not is_done and (silent := inventory.silent_hosts(self._engine, cluster)):
                    raise silent[0].leaves(node or cluster)
                if not node:
                    remove_pending(self._engine, cluster)
                for volume in volumes:
                    place = on(volume["location"])
                    self._engine.finish(self._volumes[volume["name"]].delete(params=place))
                for network in networks:
                    self._disconnect_other_clusters(network["name"])
                    self._engine.finish(self._engine.host.networks[network["name"]].delete())
            except LXDAPIException as error:
                # The engine may still be at work on a request of a killed slxc.
                raise NotYet(str(error)) from None
            if any(inventory.objects(self._engine, cluster, node)):
                raise NotYet("new objects keep appearing")

        with explained(f"remove {node or cluster}"):
            wait_for(f"LXD to remove {node or cluster}", remove_what_is_left)

    def _disconnect_other_clusters(self, bridge: str) -> None:
        for each in inventory.objects(self._engine)[0]:
            if each["devices"].get(nic.SECOND, {}).get("network") == bridge:
                del each["devices"][nic.SECOND]
                self._engine.finish(self._instances[each["name"]].put(json=each))

    def _remove_instance(self, instance: dict[str, Any]) -> None:
        with suppress(LXDAPIException):  # it is stopped, or else the deletion will say what it is
            self._change_state(instance, action="stop", force=True)
        self._engine.finish(self._instances[instance["name"]].delete())

    def _change_state(self, instance: dict[str, Any], **change: object) -> None:
        self._engine.finish(self._instances[instance["name"]].state.put(json=change))

    def _instance(self, cluster: str, node: str) -> dict[str, Any]:
        found = fetch(self._instances[labels.object_name(cluster, node)])
        if not (found and labels.is_ours(found)):
            raise NodeLost(cluster, node)
        return dict(found)
