"""What `slxc env` does for a shell, for this process."""

import tempfile

import pytest

from slxc.cluster import Cluster
from slxc.cluster.cluster import connection_of
from slxc.cluster.host_environment import is_run_by_root_unasked


def enter_environment(cluster: Cluster, patch: pytest.MonkeyPatch) -> None:
    for name, value in cluster.host_environment().items():
        patch.setenv(name, value)
    patch.setattr(tempfile, "tempdir", None)  # or it would go on using the former TMPDIR


def runs_jobs_as_root(cluster: Cluster) -> bool:
    return is_run_by_root_unasked(connection_of(cluster).record)
