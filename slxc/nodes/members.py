"""Which nodes a cluster has, and the roles and services of each."""

from collections.abc import Mapping
from types import MappingProxyType

from slxc.gpus import Hardware
from slxc.services import Member, Role, Service, all_services
from slxc.spec import ClusterSpec
from slxc.spec.basics import BACKUP, CONTROLLER, DATABASE, LOGIN

_ROLES = {
    BACKUP: frozenset({Role.BACKUP}),
    DATABASE: frozenset({Role.DATABASE}),
    LOGIN: frozenset({Role.LOGIN, Role.REGISTRY, Role.STORAGE}),
}


def members_of(
    spec: ClusterSpec, hardware: Mapping[str, Hardware] = MappingProxyType({})
) -> dict[str, Member]:
    """The one place that knows which node has which role."""
    compute, specs = frozenset({Role.COMPUTE}), spec.per_node()
    others = {name: _ROLES[name] for name in spec.control_nodes if name != CONTROLLER}
    left = frozenset(Role).difference(compute, _ROLES[BACKUP], *others.values())
    members = [
        *(
            Member(name, roles, specs[name].slurm, capabilities=spec.controller.capabilities)
            for name, roles in {CONTROLLER: left, **others}.items()
        ),
        *(
            Member(
                name,
                compute,
                specs[name].slurm,
                group,
                hardware.get(nodes[0]),
                group.capabilities,
                packed={each: hardware.get(each) for each in nodes if group.is_packed},
            )
            for group in spec.nodes
            for name, nodes in group.containers.items()
        ),
    ]
    return {each.name: each for each in members}


def node_with(role: Role, spec: ClusterSpec) -> str:
    return next(name for name, each in members_of(spec).items() if role in each.roles)


def services_of(spec: ClusterSpec) -> list[Service]:
    return [each for each in all_services() if each.is_on(spec)]


def services_on(spec: ClusterSpec) -> dict[str, tuple[Service, ...]]:
    services = services_of(spec)
    return {
        name: tuple(each for each in services if each.runs_on(member))
        for name, member in members_of(spec).items()
    }
