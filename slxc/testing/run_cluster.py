"""The cluster of a whole run, which `slxc run` or the ini option slxc_env has started."""

import os

import pytest

from slxc.cluster import Cluster, attach

_OF_A_SPEC = ("--slxc-file", "--slxc-backend", "--slxc-slurm")
# A variable, so that the workers of pytest-xdist know it too.
_FOLLOWED = "SLXC_RUN_OPTIONS"


def variables_for(cluster: Cluster, config: pytest.Config) -> dict[str, str]:
    """Those of a run whose cluster was made as pytest's options say."""
    return {"SLXC_RUN": cluster.name, _FOLLOWED: _choices(config)}


def run_cluster_for(asker: pytest.Item | pytest.Collector) -> Cluster | None:
    """None if a marker or an option asks for another."""
    name, config = os.environ.get("SLXC_RUN"), asker.config
    if not name or asker.get_closest_marker("cluster") or config.getoption("--slxc-cluster"):
        return None
    return attach(name) if _choices(config) in ("", os.environ.get(_FOLLOWED)) else None


def _choices(config: pytest.Config) -> str:
    return " ".join(f"{each}={value}" for each in _OF_A_SPEC if (value := config.getoption(each)))
