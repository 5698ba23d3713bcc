"""Tells a site's folder from a batch script, and reads the site's files in turn."""

import re
from pathlib import Path

from slxc.errors import SlxcError
from slxc.site.access import add_access
from slxc.site.batch import add_job
from slxc.site.containers import add_enroot, add_plugstack
from slxc.site.copying import Copier
from slxc.site.draft import Draft, Place
from slxc.site.folder import SiteFolder, read_lines
from slxc.site.header import read_header
from slxc.site.nodes import read_nodes
from slxc.site.partitions import Partitions
from slxc.site.resources import gpu_types
from slxc.site.selection import add_nodes
from slxc.site.settings import add_cgroup_settings, add_settings, cluster_wide
from slxc.site.syntax import Reader


def draft_from(source: Path, name: str) -> Draft:
    if not (source.is_dir() or source.is_file()):
        raise SlxcError(
            f"{source} is not a folder or a file",
            cure="Give a copy of /etc/slurm, the configuration file itself, or a batch script.",
        )
    draft = Draft({"format": 1, "name": name})
    lines = read_lines(source, str(source)) if source.is_file() else []
    if any(re.match(r"\s*#(!\s*/|SBATCH\b)", line) for _, line in lines):
        add_job(read_header(lines, draft), Place(str(source)), draft)
    else:
        _add_site(SiteFolder(source), draft)
    return draft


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
    first = partitions.add(add_nodes(nodes, partitions.members, place, draft))

    settings = cluster_wide(rows)
    add_settings(settings, copier, draft)
    _declare_resources(draft)
    add_access(first, place, draft)

    if cgroup_conf := folder.file("cgroup.conf"):
        add_cgroup_settings(reader.rows(cgroup_conf), draft)
    named = [each for each in settings if each.key.lower() == "plugstackconfig"]
    if plugstack := folder.file(named[-1].value if named else "plugstack.conf"):
        add_plugstack(plugstack, reader, copier, draft)
    elif named:
        draft.dropped(named[-1].place, "PlugStackConfig", "its file is not in the folder")
    add_enroot(folder, copier, draft)


def _declare_resources(draft: Draft) -> None:
    """The site's GresTypes stay, since its weights may name them, and must have every node's."""
    conf = draft.section("slurm", "conf")
    if "GresTypes" in conf:
        groups = draft.table["nodes"]
        types = str(conf["GresTypes"]).split(",") + ["gpu" for group in groups if "gpus" in group]
        types += [each.partition(":")[0] for group in groups for each in group.get("gres", [])]
        conf["GresTypes"] = ",".join({each.lower(): each for each in types}.values())
