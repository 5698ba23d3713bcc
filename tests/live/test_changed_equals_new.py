"""A cluster that `up` has changed many times equals a new one from the last file."""

import random

import pytest
from live_clusters import out

import slxc as api
from slxc.spec import parse_spec

ADA, BOB = {"name": "ada", "uid": 3001}, {"name": "bob", "uid": 3002, "sudo": False}
CHOICES = {
    "users": [[], [ADA], [ADA | {"groups": ["lab"]}, BOB], [BOB, {"name": "user2", "sudo": False}]],
    "env": [{}, {"A": "it's $one"}, {"B": "two"}],
    "nodes": [
        [{"names": "cn[1-2]", "gpus": 1}],
        [{"names": "cn[2-3]", "gpus": 1, "features": ["fast"]}],
        [{"names": "cn1", "gpus": {"model": "h100"}, "cpus": 2, "memory": "1G"}],
        [{"names": "cn[1-2]", "gpus": 1, "gres": ["scratch:4"], "gpu_toolkit": False}],
    ],
    "partitions": [[], [{"name": "a"}, {"name": "b", "conf": {"MaxTime": 5}}]],
    "slurm": [{}, {"conf": {"KillWait": 7}}],
    "enroot": [{}, {"conf": {"ENROOT_MOUNT_HOME": True}}],
    "registry": [{}, {"aliases": ["images.test"]}],
    "mounts": [[{"source": "data", "target": each}] for each in ("/data", "/opt/site/data")],
    "files": [
        [],
        *(
            [{"source": source, "target": f"{folder}/site"} for folder in folders]
            for source in ("one", "tree")
            for folders in (("/opt", "/home/user1"), ("/shared", "/local"))
        ),
        [{"source": "one", "target": "/etc/issue"}],
    ],
}
ACCOUNTING = [
    True,
    {"qos": [{"name": "short", "conf": {"MaxWall": 10, "MaxTRESPerJob": "cpu=2"}}]},
    {"qos": [{"name": "short"}], "accounts": [{"name": "lab", "users": ["user2", "user3"]}]},
    {"accounts": [{"name": "lab", "users": ["user3"], "conf": {"MaxJobs": 4}}]},
]
# Addresses, secrets and the ids of groups are the cluster's own, and a user's home outlives them.
OF_A_NODE = r"""
for user in $(awk -F: '$6 ~ /^\/home/ { print $1 }' /etc/passwd | sort); do
    echo $user $(id -u $user) $(id -Gn $user) $(sudo -u $user sudo -n echo sudo 2>/dev/null)
    sudo -u $user stat -c '%n %U' /data/file /opt/site/data/file ~user1 2>/dev/null || true
done
cut -d: -f1 /etc/group | sort; cut -d' ' -f2- /etc/hosts | sort; env | grep '^[AB]=' || true
places="/etc/slurm /etc/enroot /etc/issue /etc/profile.d /home/user1 /shared /local/site /opt/site"
find $places /usr/bin/nvidia* ! -type d -printf '%p %y %m %u\n' 2>/dev/null | sort
find $places -type f 2>/dev/null | sort | xargs grep -ahv -e ^ClusterName -e '^$'
grep -c ^processor /proc/cpuinfo; df --output=size /dev/shm
nvidia-smi -L 2>/dev/null | cut -d'(' -f1
grep -c BEGIN /etc/ssl/certs/ca-certificates.crt
"""
OF_SLURM = """
sinfo -aN -o '%N %P %c %m %f %b %G %l %T' | sort
scontrol show config | grep -e KillWait -e DefMem -e GresTypes
[ -e /run/slxc/service/slurmdbd ] || exit 0
sacctmgr -nP list associations format=account,user,qos,defaultqos,maxjobs | sort
sacctmgr -nP list qos format=name,maxwall,maxtres | sort
sacctmgr -nP list users format=user,defaultaccount | sort
"""


def look_at(cluster):
    found = {node.name: out(cluster, OF_A_NODE, node.name, user="root") for node in cluster.nodes}
    return {
        name: text.splitlines() for name, text in (found | {"": out(cluster, OF_SLURM)}).items()
    }


@pytest.mark.parametrize(
    ("seed", "backend", "has_accounting"),
    [(seed, "lxd" if seed == 5 else "docker", seed % 2 == 1) for seed in range(6)],
)
@pytest.mark.slow
def test_seeded_sequence_of_edits(tmp_path, new_name, seed, backend, has_accounting):
    for path in ("one", "tree/inner/file", "data/file"):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(f"{path}\n")
    choices = CHOICES | {
        "services": [{"accounting": each} for each in ACCOUNTING if has_accounting] or [{}]
    }
    seeded, name = random.Random(seed), new_name()

    def up(name):
        table = keys | {"name": name, "backend": backend}
        return api.up(parse_spec(table, tmp_path, origin="the test"), yes=True)

    keys = {key: seeded.choice(values) for key, values in choices.items()}
    up(name)
    for round in range(2):
        for _ in range(2):
            # A mount replaces every node, which would hide what updates leave behind.
            kept = {"mounts"} if round == 0 else set()
            keys |= {key: seeded.choice(choices[key]) for key in choices if key not in kept}
            if {"source": "one", "target": "/opt/site"} in keys["files"]:
                keys["mounts"] = choices["mounts"][0]  # the other needs a folder there
            changed = up(name)
        with up(new_name()) as new:
            assert look_at(changed) == look_at(new), keys
