"""Runs the checks: all of them for `doctor`, and those that may explain a failed `up`."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from slxc.archive import pack
from slxc.backends import Backend, NodePlan, NotPermitted
from slxc.connection.engines import backend_for
from slxc.connection.node import NodeConnection
from slxc.doctor import host, kernel
from slxc.doctor.capacity import check_capacity, limits_seen_by
from slxc.doctor.finding import Finding
from slxc.errors import SlxcError
from slxc.imaging.in_engine import ensure_image, recipe_of
from slxc.nodes import volumes
from slxc.nodes.boot import boot_files, init_command
from slxc.progress import Progress
from slxc.services import syslog
from slxc.spec import ClusterSpec, is_offline
from slxc.waiting import TimedOut

_PROBE = "probe"
_BETWEEN_HOSTS = {
    "docker": "Check that the hosts reach each other on UDP 4789, and on TCP and UDP 7946.",
    "lxd": "Check that multicast and UDP 8472 pass between the hosts' default interfaces.",
}


def examine(spec: ClusterSpec, progress: Progress) -> Iterator[Finding]:
    """It stops at a problem that the later checks would only repeat."""
    stage = "engine"
    try:
        backend = backend_for(spec)
        facts = backend.host_facts()
        yield Finding("engine", "ok", f"{facts.engine} on {facts.architecture}")
        yield Finding("permissions", "ok", "you may use the engine")
        yield from host.check_privilege(facts, spec)
        yield from host.check_limits(facts)
        yield from host.check_gpu_limits(facts, spec)
        yield from host.check_gpus(spec)
        for warning in backend.network_warnings(internet=spec.internet and not is_offline()):
            text, _, cure = warning.partition("\n")
            yield Finding("network", "warning", text, cure)

        stage = "image builds"
        recipe = recipe_of(spec, facts.architecture)
        yield host.check_builder(recipe)
        image = ensure_image(backend, recipe, progress)

        stage = "nodes"
        progress.step("Trying things in a node")
        with _probe(backend, image) as node:
            yield from _check_kernel(backend, node)
            yield from _check_capacity(backend, spec, node)
        stage = "other hosts"
        for other in dict.fromkeys(spec.placement.values()):
            with _probe(backend, image, other) as node:
                faults = [each for each in _check_kernel(backend, node) if each.verdict != "ok"]
            yield from (replace(each, text=f"On {other}: {each.text}") for each in faults)
            if not faults:
                yield Finding(stage, "ok", f"{other} passes the same checks")
    except SlxcError as error:
        check = "permissions" if isinstance(error, NotPermitted) else stage
        yield Finding(check, "problem", f"{error.brief}\n{error.details}".strip(), error.cure)


def add_diagnosis(error: SlxcError, backend: Backend, spec: ClusterSpec) -> None:
    """Add to the error of a failed start what its nodes show to be wrong with the host."""
    with suppress(SlxcError):  # the first error says more
        state = backend.clusters().get(spec.name)
        running = [name for name in spec.containers if state and state.nodes.get(name) == "running"]
        if not running:
            error.cure = error.cure or "`slxc doctor` checks the host."
            return
        node = NodeConnection(backend, spec.name, running[0])
        if isinstance(error, kernel.NoUserNamespaces):
            error.cure = kernel.user_namespace_cure(node, backend.name)
            return
        if spec.placement and isinstance(error, TimedOut):
            error.cure = f"{error.cure}\n{_BETWEEN_HOSTS[backend.name]}".strip()
        findings = [kernel.check_cgroups(node), kernel.check_disk(node)]
        for each in [*findings, *_check_capacity(backend, spec, node)]:
            if each.verdict != "ok":
                error.cure = (
                    f"{error.cure}\nThe host may be the cause. {each.text} {each.cure}".strip()
                )


@contextmanager
def _probe(backend: Backend, image: str, on: str | None = None) -> Iterator[NodeConnection]:
    """A lone node. If doctor is killed, `ls` shows its cluster and `down` removes it."""
    cluster = f"doctor-{secrets.token_hex(4)}"
    daemons = syslog.SERVICE.daemons
    plan = NodePlan(_PROBE, image, init_command(daemons), private_paths=volumes.PRIVATE, host=on)
    try:
        backend.create_node(cluster, plan)
        with pack(boot_files(daemons)) as archive:
            backend.seed(cluster, _PROBE, archive)
        backend.set_running(cluster, _PROBE, True)
        node = NodeConnection(backend, cluster, _PROBE, daemons)
        node.daemons.start()
        yield node
    finally:
        backend.remove(cluster)


def _check_kernel(backend: Backend, node: NodeConnection) -> Iterator[Finding]:
    yield kernel.check_cgroups(node)
    yield (namespaces := kernel.check_user_namespaces(node, backend.name))
    if namespaces.verdict == "ok":
        yield kernel.check_overlay(node)
        yield kernel.check_fuse(node)
    yield kernel.check_disk(node)


def _check_capacity(backend: Backend, spec: ClusterSpec, node: NodeConnection) -> Iterator[Finding]:
    others = [
        state for name, state in backend.clusters().items() if name != spec.name and state.subnet
    ]
    running = sum(each == "running" for state in others for each in state.nodes.values())
    return check_capacity(limits_seen_by(node), running + len(spec.containers))
