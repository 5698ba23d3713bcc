"""Which template becomes which file."""

import shlex
import socket
from collections.abc import Collection, Mapping
from functools import cache
from ipaddress import IPv4Address
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from slxc import paths
from slxc.addresses import hardware_address
from slxc.archive import Entry
from slxc.gpus import Hardware
from slxc.host import HOST_NAME
from slxc.render.overlay import enroot_overlay, sacctmgr_words, slurm_overlay, slurm_words
from slxc.spec import CONTROLLER, ClusterSpec
from slxc.spec.basics import COMMANDS

_TARGETS = {
    "slurm.conf": "/etc/slurm/slurm.conf",
    "cgroup.conf": "/etc/slurm/cgroup.conf",
    "gres.conf": "/etc/slurm/gres.conf",
    "plugstack.conf": "/etc/slurm/plugstack.conf",
    "prolog": "/etc/slurm/prolog",
    "epilog": "/etc/slurm/epilog",
    "enroot-paths": "/etc/slxc/enroot-paths",
    "enroot.conf": "/etc/enroot/enroot.conf",
    "neighbours": "/etc/slxc/neighbours",
    "hosts": "/etc/hosts",
    "registry-logins": "/etc/slxc/registry/logins",
}


def render_files(
    spec: ClusterSpec,
    addresses: Mapping[str, str],
    enforced: Collection[str],
    hardware: Mapping[str, Hardware],
) -> list[Entry]:
    """The configuration that all of a cluster's nodes get.

    `enforced` holds those of memory, swap and cores that the host can limit.
    """
    targets = _TARGETS | ({} if spec.internet else {"resolv.conf": "/etc/resolv.conf"})
    facts = {
        "spec": spec,
        "controller": CONTROLLER,
        "addresses": addresses,
        # Our overlays need a volume. NVIDIA's enroot cannot find running containers on one.
        "enroot_data": "/local/enroot/data" if spec.enroot.is_builtin else "/var/lib/enroot",
        "enforced": enforced,
        "hardware": hardware,
        "gateway": gateway_of(addresses),
        "host_names": [HOST_NAME, *({socket.gethostname()} - {"localhost", *addresses})],
    }
    # Sites' scripts look for the commands where a build from source puts them.
    commands = () if spec.slurm.source else COMMANDS
    links = [Entry(f"/usr/local/bin/{each}", link=f"/usr/bin/{each}") for each in commands]
    return rendered(targets, facts) + links


def gateway_of(addresses: Mapping[str, str]) -> str:
    """The host's own address on the cluster's network."""
    return str(IPv4Address(addresses[CONTROLLER]) - 1)


def rendered(targets: Mapping[str, str], facts: Mapping[str, object]) -> list[Entry]:
    """`targets` gives each template's path in a node."""
    texts = {target: render(template, facts) for template, target in targets.items()}
    return [
        Entry(target, text.encode(), mode=0o755 if text.startswith("#!") else 0o644)
        for target, text in texts.items()
    ]


def example_cluster_file(name: str) -> str:
    return render("cluster.toml", {"name": name})


def example_plugin_files(name: str) -> dict[Path, str]:
    """The plugin, then its test."""
    words = name.lower().replace("-", "_")
    # With a suffix, its option is neither one of srun's nor a keyword of Python's or of slxc's.
    keyword = f"{words}_greet"
    facts = {
        "name": name,
        "class_name": f"{words.title().replace('_', '')}Plugin",
        "keyword": keyword,
        "option": keyword.replace("_", "-"),
    }
    return {
        Path(f"{name}.py"): render("plugin.py", facts),
        Path(f"test_{words}.py"): render("test_plugin.py", facts),
    }


def render(template: str, facts: Mapping[str, object]) -> str:
    return _environment().get_template(f"{template}.j2").render(facts)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(paths.TEMPLATES),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(slurm_overlay=slurm_overlay, enroot_overlay=enroot_overlay)
    environment.filters.update(
        slurm_words=slurm_words, sacctmgr_words=sacctmgr_words, quote=shlex.quote
    )
    environment.filters["gres_name"] = lambda resource: resource.partition(":")[0]
    environment.filters["hardware_address"] = hardware_address
    return environment
