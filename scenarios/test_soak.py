"""Many container steps, some of them cancelled, leave nothing behind."""

import random

import pytest
from job_cgroups import FIND_CGROUPS, assert_finds_a_live_job

from slxc.waiting import NotYet, wait_for

# The image cache is meant to stay, so only the names of its entries count.
# On LXD, the parent of this script is a new shell each time.
REMAINS = f"""
    cut -d' ' -f5 /proc/[0-9]*/mountinfo 2>/dev/null | sort -u
    ps -eo pid,user,comm | grep -vE " (ps|grep|bash)$|^ *$PPID "
    {FIND_CGROUPS}
    find /run/enroot /run/pyxis /local /tmp /dev/shm /var/lib/enroot /var/spool/slurmd \\
        -path '/local/enroot/cache/*/*/*' -prune -print -o ! -name 'cred_state*' -print 2>&1 | cat
"""
STEPS = """
    step() { srun --overlap --container-image="$@"; }
    cancelled() {
        step "$1" --job-name=doomed-$2 sleep 600 2>/dev/null &
        until id=$(squeue -hs -o '%i %j' | awk -v name=doomed-$2 '$2 == name { print $1 }')
            [ -n "$id" ]
        do sleep 0.01; done
        sleep "$3"
        # In a step's first moments Slurm may refuse or lose a signal, so KILL follows.
        scancel --signal="$4" "$id" || :
        until timeout 2 tail --pid=$! -s 0.02 -f /dev/null; do scancel "$id" || :; done
        ! wait $! || exit
    }
"""


def batch_of_steps(seeded, image, first, count):
    lines = []
    for number in range(first, first + count):
        source = seeded.choice([image, image, "registry.test#debian"])
        if seeded.random() < 0.2:
            delay, signal = round(seeded.random() * 0.3, 2), seeded.choice(["TERM", "KILL"])
            lines.append(f"cancelled {source} {number} {delay} {signal}")
        else:
            lines.append(f"step {source} -n{seeded.choice([1, 2])} touch /tmp/file /file")
    return "\n".join(["set -e", STEPS, *lines, f"echo {count} steps"])


@pytest.mark.parametrize("steps", [40, pytest.param(1000, marks=pytest.mark.endurance)])
@pytest.mark.slow
def test_soak(cluster, sh, image, nodes_stay_in_service, steps):
    def remains():
        return {
            (node, line)
            for node in ("cn1", "cn2")
            for line in sh(f"set +e; {REMAINS}", node, user="root").stdout.splitlines()
        }

    def nothing_remains():
        if new := remains() - before:
            raise NotYet("\n".join(map(" ".join, sorted(new))))

    assert_finds_a_live_job(cluster, REMAINS)
    for source in (image, "registry.test#debian"):
        with cluster.salloc(nodes=2) as job:
            job.srun(["true"], container_image=source)
    before, seeded = remains(), random.Random(steps)
    scripts = [batch_of_steps(seeded, image, first, 10) for first in range(0, steps, 10)]
    for first in range(0, len(scripts), 4):
        jobs = [cluster.sbatch(each, ntasks=2) for each in scripts[first : first + 4]]
        for job in jobs:
            assert "10 steps" in job.wait(timeout=300).stdout.splitlines()
    wait_for("the nodes to be as they were", nothing_remains, timeout=10)
