"""Which host each node runs on, and what a cluster on several hosts needs besides."""

import json
from dataclasses import replace
from pathlib import Path

from slxc.archive import Entry
from slxc.backends import Backend, ClusterState, NodePlan, connect
from slxc.errors import SlxcError
from slxc.render.files import rendered
from slxc.spec import CONTROLLER, ClusterSpec

_SHARED_PATH_IN_NODES = "/opt/slxc/host/shared-path"
_HOOK = "/etc/slxc/before-daemons"


def backend_for(spec: ClusterSpec) -> Backend:
    return connect(spec.backend, list(map(spec.placement.get, spec.hostnames)))


def placed(spec: ClusterSpec, plan: NodePlan) -> NodePlan:
    if spec.shared_path:
        folders = {**plan.writable_folders, _SHARED_PATH_IN_NODES: Path(spec.shared_path)}
        plan = replace(plan, writable_folders=folders, acts_as_host=True)
    if placement := spec.placement:
        # Code that is live on some nodes only would mislead. GlusterFS needs the host's root.
        plan = replace(plan, host=placement.get(plan.name), host_folders={}, acts_as_host=True)
    return plan


def placement_files(spec: ClusterSpec, node: str) -> list[Entry]:
    facts = {"spec": spec, "controller": CONTROLLER, "is_controller": node == CONTROLLER}
    if spec.shared_path:
        return rendered({"use-shared-path": _HOOK}, facts | {"mount": _SHARED_PATH_IN_NODES})
    return rendered({"share-by-gluster": _HOOK}, facts) if spec.placement else []


def refuse_impossible_moves(spec: ClusterSpec, state: ClusterState) -> None:
    state.refuse_if_a_host_is_silent()
    if not state.subnet:
        return
    path = json.loads(state.record).get("settings", {}).get("shared_path")
    if state.spans_hosts != bool(spec.placement):
        made = f"for {'several hosts' if state.spans_hosts else 'one host'}, and its network"
    elif path != spec.shared_path:
        made = f"with {f'shared_path = {path}' if path else 'no shared_path'}, and its homes' place"
    else:
        return
    raise SlxcError(
        f"the cluster {state.name} was made {made} cannot change",
        cure=f"Start another with --name, or remove it first: slxc down --name {state.name}",
    )
