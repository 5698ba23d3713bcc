"""What the engine's host can enforce."""

import os
from pathlib import Path

from slxc.backends.lxd.engine import Engine
from slxc.backends.protocol import HostFacts

_CGROUPS = Path("/sys/fs/cgroup")


def host_facts(engine: Engine) -> HostFacts:
    """The API says nothing of cgroups, but an engine behind a local socket runs on our kernel."""
    unified = _CGROUPS / "cgroup.controllers"
    if is_v2 := unified.exists():
        controllers = unified.read_text(encoding="utf-8").split()
    else:
        controllers = [each.name for each in _CGROUPS.iterdir()]
    swap_files = "*/memory.swap.current" if is_v2 else "memory/memory.memsw.limit_in_bytes"
    server = "Incus" if engine.is_incus else "LXD"
    return HostFacts(
        f"{server} {engine.environment['server_version']}",
        engine.environment["kernel_architecture"],
        2 if is_v2 else 1,
        {
            "memory": "memory" in controllers,
            "swap": any(_CGROUPS.glob(swap_files)),
            "cores": "cpuset" in controllers,
        },
        privileged=not is_v2,
        memory_mib=os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20,
    )
