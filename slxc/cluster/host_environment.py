"""The variables with which a program on the local machine is as if on the login node."""

import os
import site
from pathlib import Path

from slxc.cluster import access
from slxc.connection import ClusterConnection
from slxc.paths import cache_dir, real_home
from slxc.state.record import Record

AS_ROOT = (
    "Jobs will run as root, whom the limits of partitions and accounts do not bind. "
    'For an ordinary user, write user = "user1" under [host].'
)


def host_environment(cluster: ClusterConnection) -> dict[str, str]:
    ours = access.commands_folder(cluster.name)
    others = [each for each in os.get_exec_path() if Path(each).parent.parent != ours.parents[1]]
    env = {"PATH": os.pathsep.join([str(ours), *others]), "SLXC_CLUSTER": cluster.name}
    if subnet := cluster.state().subnet:
        env["SLXC_HOST_ADDRESS"] = str(subnet[1])
    if user := _chosen(cluster.record, "user"):  # launchers ask squeue for the jobs of this name
        env |= {"USER": str(user), "LOGNAME": str(user)}
    cluster.make_stand_ins()
    return env | _folders(cluster.record)


def is_run_by_root_unasked(record: Record) -> bool:
    return record.host_user == "root" and not _chosen(record, "user")


def _folders(record: Record) -> dict[str, str]:
    env = {"TMPDIR": str(record.stand_ins / "tmp")} if record.stand_ins else {}
    if _chosen(record, "home"):
        return env | {"HOME": str(real_home().resolve())}
    if not record.stand_ins:  # HOME may still be another cluster's
        return {"HOME": str(real_home())} if "SLXC_REAL_HOME" in os.environ else {}
    # slxc, the engine and Python go on finding what they have in the real home.
    return env | {
        "HOME": str(record.stand_ins / "home"),
        "SLXC_REAL_HOME": str(real_home()),
        "SLXC_CACHE_DIR": str(cache_dir("")),
        "DOCKER_CONFIG": os.environ.get("DOCKER_CONFIG") or str(real_home() / ".docker"),
        "PYTHONUSERBASE": site.getuserbase(),
    }


def _chosen(record: Record, key: str) -> object:
    return (record.settings.get("host") or {}).get(key)
