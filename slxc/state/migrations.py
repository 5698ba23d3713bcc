"""Records of earlier formats, in the shape of today's. What they say of a format never changes."""

from typing import Any

# Formats 1 and 2 know one shape of cluster, and list only the daemons that not every cluster has.
_CONTROLLER = "ctl"
_ROLES_OF_CONTROLLER = ["controller", "database", "login", "registry", "storage"]
_SERVICES_OF_CONTROLLER = ["slurmctld", "munge", "syslog", "registry", "gpus", "login"]
_SERVICES_OF_COMPUTE = ["slurmd", "munge", "syslog", "gpus"]
_SERVICE_OF_DAEMON = {
    "mariadb": "accounting",
    "slurmrestd": "slurmrestd",
    "sshd": "ssh",
    "dockerd": "docker",
    "condor": "htcondor",
}


def migrated(stored: dict[str, Any]) -> dict[str, Any]:
    return stored if "format" in stored else _from_format_1_or_2(stored)


def _from_format_1_or_2(stored: dict[str, Any]) -> dict[str, Any]:
    def node(name: str) -> dict[str, list[str]]:
        daemons = stored.get("services", {}).get(name, [])
        more = [service for daemon, service in _SERVICE_OF_DAEMON.items() if daemon in daemons]
        if name == _CONTROLLER:
            return {"roles": _ROLES_OF_CONTROLLER, "services": _SERVICES_OF_CONTROLLER + more}
        return {"roles": ["compute"], "services": _SERVICES_OF_COMPUTE + more}

    host, numbers = stored.get("host", {}), stored.get("numbers", {})
    return {
        "format": 2 if "code" in stored else 1,
        "nodes": {name: node(name) for name in [_CONTROLLER, *stored.get("hostnames", [])]},
        "settings": stored.get("settings", {}),
        "contents": stored.get("contents", {}),
        "code": stored.get("code"),
        "host_user": host.get("user"),
        "host_folders": host.get("folders", []),
        "numbers": {
            "nodes": numbers.get("hosts", {}),
            "users": numbers.get("users", {}),
            "groups": numbers.get("groups", {}),
        },
    }
