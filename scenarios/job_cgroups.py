"""Finding the cgroups of jobs and steps, whatever the release of Slurm calls them."""

import re
from pathlib import PurePosixPath

from slxc import Cluster

# On cgroup v2, 26.05 names a job's group by its SLUID: an s and 13 digits of base 32.
_NAMES = f"-name 'job_*' -o -name 'step_*' -o -name 's{'[0-9A-Z]' * 13}'"
# It fails on a group that goes meanwhile.
FIND_CGROUPS = f"find /sys/fs/cgroup -type d '(' {_NAMES} ')' || :"


def assert_finds_a_live_job(cluster: Cluster, script: str) -> None:
    """A check for leaks proves nothing unless its script lists the groups that a task is in."""
    command = ["bash", "-c", f"cat /proc/self/cgroup; echo ---; {script}"]
    own, _, found = cluster.srun(command, nodelist="cn1").stdout.partition("---\n")
    groups = re.search(r"/([^/\n]+)/(step_[^/\n]+)", own)
    assert groups, f"the task is in no step's cgroup:\n{own}"
    paths = [PurePosixPath(each) for each in found.splitlines()]
    names = {each.name for each in paths if each.is_relative_to("/sys/fs/cgroup")}
    assert set(groups.groups()) <= names
