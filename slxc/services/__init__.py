"""One module for each service, which holds all that is known of it. Each is found by its SERVICE.

Every command reads them, so they import nothing that is slow to load.
"""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING

from slxc.services.context import Context, JoinedCluster, Member, Role
from slxc.services.service import BootScript, CoreService, Daemon, Data, Probe, Service

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec

__all__ = [
    "BootScript",
    "Context",
    "CoreService",
    "Daemon",
    "Data",
    "JoinedCluster",
    "Member",
    "Probe",
    "Role",
    "Service",
    "all_services",
    "login_variables",
]


@cache
def all_services() -> tuple[Service, ...]:
    modules = (import_module(f"{__name__}.{each.name}") for each in iter_modules(__path__))
    found = (module.SERVICE for module in modules if hasattr(module, "SERVICE"))
    return tuple(sorted(found, key=lambda service: (service.order, service.name)))


def login_variables(spec: "ClusterSpec") -> dict[str, str]:
    tables = [*(each.variables(spec) for each in all_services() if each.is_on(spec)), spec.env]
    return {name: value for table in tables for name, value in table.items()}
