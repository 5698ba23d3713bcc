"""Tells a site's folder from a batch script, and reads the site's files in turn."""

import re
from contextlib import suppress
from pathlib import Path

from slxc.errors import SlxcError
from slxc.site.access import accounts_of_partitions, add_access
from slxc.site.batch import add_job
from slxc.site.containers import add_enroot, add_plugstack
from slxc.site.control import add_control_plane, add_login, add_logins_of_users
from slxc.site.copying import Copier
from slxc.site.draft import Draft, Place, Table
from slxc.site.dump import add_dump
from slxc.site.folder import SiteFolder, read_lines
from slxc.site.header import read_header
from slxc.site.nodes import read_nodes
from slxc.site.partitions import Partitions
from slxc.site.plugin_files import PluginFiles
from slxc.site.resources import gpu_types
from slxc.site.selection import add_nodes
from slxc.site.settings import add_cgroup_settings, add_settings, cluster_wide
from slxc.site.submit_script import names_in, warn_of_undefined
from slxc.site.syntax import Reader, Setting
from slxc.site.topology import read_topology
from slxc.site.unused import report_unused
from slxc.spec.basics import shortened
from slxc.spec.hostlist import MAX_CONTAINERS
from slxc.spec.releases import DEFAULT_RELEASE, RELEASES, is_release
from slxc.spec.values import slurm_version


def draft_from(
    source: Path,
    name: str,
    *,
    max_nodes: int | None = None,
    slurm: str | None = None,
    full_size: bool = False,
) -> Draft:
    if max_nodes is not None and not 1 <= max_nodes <= MAX_CONTAINERS:
        raise SlxcError(
            f"--max-nodes cannot be {max_nodes}", cure=f"Give a number from 1 to {MAX_CONTAINERS}."
        )
    if full_size and max_nodes:
        raise SlxcError("--full-size keeps every node, and --max-nodes does not", cure="Give one.")
    version = DEFAULT_RELEASE if slurm is None else _version(slurm)
    if not (source.is_dir() or source.is_file()):
        raise SlxcError(
            f"{source} is not a folder or a file",
            cure="Give a copy of /etc/slurm, the configuration file itself, or a batch script.",
        )
    draft = Draft({"format": 1, "name": name}, max_nodes=max_nodes, is_full_size=full_size)
    draft.release, draft.section("slurm")["version"] = version[:5], version
    lines = read_lines(source, str(source)) if source.is_file() else []
    if any(re.match(r"\s*#(!\s*/|SBATCH\b)", line) for _, line in lines):
        if full_size:
            raise SlxcError(
                f"--full-size is for a site, and {source} is a batch script",
                cure="Leave it out. A script gets as many nodes as its job needs.",
            )
        add_job(read_header(lines, draft), Place(str(source)), draft)
    else:
        _add_site(SiteFolder(source), draft)
    return draft


def _version(text: str) -> str:
    with suppress(ValueError):
        if is_release((version := slurm_version(text))[:5]):
            return version
    raise SlxcError(
        f"slxc has no Slurm {shortened(repr(text))}",
        cure=f"Give --slurm one of {', '.join(each.name for each in RELEASES)}, or a later one.",
    )


def _add_site(folder: SiteFolder, draft: Draft) -> None:
    reader, copier = Reader(folder), Copier(folder, draft)
    place = Place(folder.name(folder.slurm_conf))
    rows = reader.rows(folder.require(folder.slurm_conf, place))
    gres_conf = folder.file("gres.conf")
    nodes = read_nodes(rows, gpu_types(reader.rows(gres_conf) if gres_conf else [], draft), draft)
    if not nodes:
        raise place.error(
            "it describes no nodes",
            "Add a line such as NodeName=cn[1-2] CPUs=64 RealMemory=256000.",
        )
    partitions = Partitions(rows, nodes, draft)
    settings = add_control_plane(cluster_wide(rows), draft)
    add_login(rows, set(nodes).difference(*partitions.members.values() or [nodes]), place, draft)
    add_logins_of_users(folder, draft)

    plugin = _take(settings, "topologyplugin")
    topology = read_topology(plugin, folder, reader, draft) if plugin else None
    kept = add_nodes(nodes, partitions.members, topology.routes() if topology else {}, place, draft)
    if topology:
        topology.add(kept, copier, draft)
    first = partitions.add(kept)

    plugstack = _take(settings, "plugstackconfig")
    job_container = _take(settings, "jobcontainertype", "namespacetype")
    add_settings(settings, copier, draft)
    _declare_resources(draft)
    _add_accounts(first, folder, copier, draft)

    if cgroup_conf := folder.file("cgroup.conf"):
        add_cgroup_settings(reader.rows(cgroup_conf), draft)
    plugin_files = PluginFiles(folder, reader, copier, draft)
    if job_container:
        plugin_files.add_job_container(job_container, kept)
    plugin_files.add_oci()
    plugin_files.add_mpi()
    if path := folder.file(plugstack.value if plugstack else "plugstack.conf"):
        add_plugstack(path, reader, copier, draft)
    elif plugstack:
        draft.dropped(plugstack.place, "PlugStackConfig", "its file is not in the folder")
    add_enroot(folder, copier, draft)
    report_unused(folder, draft)


def _take(settings: list[Setting], *keys: str) -> Setting | None:
    """Removes them from the list. The last one counts, as in Slurm."""
    found = [each for each in settings if each.key.lower() in keys]
    settings[:] = [each for each in settings if each.key.lower() not in keys]
    return found[-1] if found else None


def _add_accounts(first: Table | None, folder: SiteFolder, copier: Copier, draft: Draft) -> None:
    named = names_in(copier.submit_scripts)
    wanted = accounts_of_partitions(draft) + [name for kind, name in named if kind == "account"]
    dump = add_dump(folder, wanted, draft)
    add_access(first, dump, Place(folder.name(folder.slurm_conf)), draft)
    warn_of_undefined(named, dump, draft)


def _declare_resources(draft: Draft) -> None:
    """The site's GresTypes stay, since its weights may name them, and must have every node's."""
    conf = draft.section("slurm", "conf")
    if "GresTypes" in conf:
        groups = draft.table["nodes"]
        types = str(conf["GresTypes"]).split(",") + ["gpu" for group in groups if "gpus" in group]
        types += [each.partition(":")[0] for group in groups for each in group.get("gres", [])]
        conf["GresTypes"] = ",".join({each.lower(): each for each in types}.values())
