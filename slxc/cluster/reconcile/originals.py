"""The image's own files, which come back when the spec no longer puts others in their place."""

import io
import os

from slxc.archive import Entry, unpack
from slxc.cluster.blueprint import is_on_volume
from slxc.cluster.reconcile.plan import Plan
from slxc.cluster.software.builder import Builder
from slxc.progress import Progress

_PACK = ["tar", "--create", "--no-recursion", "--ignore-failed-read", "--null", "--files-from=-"]


def originals_of(plan: Plan, nodes: list[str], image: str, progress: Progress) -> list[Entry]:
    """Only a container of the image that no spec has touched still has them."""
    removed = {path for n in nodes for path in plan.updates[n].removed if not is_on_volume(path)}
    if not removed:
        return []
    cluster, is_kept = plan.cluster, bool(plan.blueprint.spec.slurm.source)
    with Builder(cluster._backend, cluster.name, image, progress, is_kept=is_kept) as builder:
        packed = builder.node._ask(_PACK, os.fsencode("\0".join(sorted(removed)))).check()
    return list(unpack(io.BytesIO(packed.stdout_bytes)))
