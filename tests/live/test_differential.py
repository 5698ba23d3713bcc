"""Generated steps give the same on our pyxis and enroot as on NVIDIA's.

PYXIS and ENROOT name those builds. SEEDS=0:200 chooses other images, each of which gets 20 steps.
"""

import os
import re
import secrets
import shlex
from contextlib import ExitStack
from pathlib import Path

import pytest
from generated_steps import image_of, steps_of
from oci_images import write_archive

import slxc
from slxc.parallel import in_parallel
from slxc.spec import parse_spec

BUILDS = {part: os.environ.get(part.upper()) for part in ("pyxis", "enroot")}
SEEDS = range(*map(int, os.environ.get("SEEDS", "0:5").split(":")))
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not all(BUILDS.values()), reason="PYXIS and ENROOT name no builds"),
]

LOOK = r"""
PATH=$PATH:/bin; id -u; id -g; id -un; pwd; umask; ulimit -f
env | sort
awk '$2 !~ "^/(proc|sys|dev)/" { print "mount", $2, substr($4, 1, 2) }' /proc/mounts | sort
ls /dev/null /dev/fuse 2>/dev/null; grep -E '^(CapEff|NoNewPrivs|Seccomp):' /proc/self/status
"""
FIND_DATA = "data=$(enroot info | sed -n 's/ *ENROOT_DATA_PATH=//p')"
FILES_LEFT = r"""
cd "$data"/pyxis_c 2>/dev/null || exit 0
find . -path ./bin -prune -o -printf 'file %p %y %m %l\n' 2>/dev/null | sort
# With no /etc/shadow, NVIDIA's leaves the lines that it replaces further down, where none counts.
awk -F: '!seen[$1]++ { print FILENAME ":" $0 }' etc/passwd 2>/dev/null | sort
grep -s '' etc/group etc/shadow etc/gshadow etc/apt/apt.conf.d/* data/a | sort
cd /; enroot remove -f pyxis_c
"""
# Lines that are left out, each with its reason. docs/differences.md has those that a user can see.
IGNORED = {
    r"(SLURM|SRUN|PMIX?|_SLURM|SLURMD)_\w*=|MASTER_PORT=|SLXC_": "each job has its own",
    r"file \./\.lock ": "ours holds the image's name",
    r"file \./etc/(passwd|group|g?shadow)-": "shadow's tools keep backups",
    r"file \./etc/machine-id ": "NVIDIA's makes a mount point before it misses the source",
}
REWRITTEN = {
    r"(file \./etc/(passwd|group|g?shadow) f) \d+": r"\1",  # NVIDIA's leaves them mode 600 or 440
    r"(file \./etc/rc(\.local)? f) \d+": r"\1",  # a shell reads them, whatever their mode
}


@pytest.fixture(scope="module")
def clusters():
    def start(**parts):
        table = {"name": f"test-{secrets.token_hex(4)}", "nodes": [{"names": "cn1"}], **parts}
        return stack.enter_context(slxc.up(parse_spec(table, Path.cwd(), origin="the test")))

    with ExitStack() as stack:
        yield start(), start(**{part: {"source": path} for part, path in BUILDS.items()})


def outcomes(cluster, image, steps):
    """One script runs them all, since a request to the engine costs as much as one of ours."""
    script = [FIND_DATA]
    for step in steps:
        options = [f"--container-image={image}", *step.options]
        options += ["--container-name=c"] if step.is_named else []
        variables = map("=".join, step.variables.items())
        command = ["srun", *options, "/bin/sh", "-c", f"{LOOK}\n({step.action}) 2>&1"]
        script += [shlex.join(["env", *variables, *command]), 'echo "status $?"']
        script += [f"({FILES_LEFT})"] * step.is_named + ["echo ==="]
    done = cluster.node("cn1").run(["sh", "-c", "\n".join(script)], timeout=20 * len(steps))
    return [comparable(each) for each in done.stdout.split("===\n")[:-1]]


def comparable(text):
    if text.startswith("status "):  # ours refuses some steps before it has made their container
        text = text.partition("\n")[0]
    for pattern, replacement in REWRITTEN.items():
        text = re.sub(pattern, replacement, text)
    lines = [each for each in text.splitlines() if not re.match("|".join(IGNORED), each)]
    return list(dict.fromkeys(lines))  # with no /etc/shadow, NVIDIA's repeats lines of passwd


@pytest.mark.parametrize("seed", SEEDS)
def test_steps_have_the_same_output_status_and_files(clusters, tmp_path, seed):
    files, config = image_of(seed)
    write_archive(tmp_path / "image.tar", clusters[0].controller, [files], **config)
    for cluster in clusters:
        uri = cluster.add_image(tmp_path / "image.tar", f"seed{seed}")
        cluster.srun(["enroot", "import", "--output", f"/shared/{seed}", f"docker://{uri}"])

    steps, differences = steps_of(seed, 20), []
    both = in_parallel(lambda each: outcomes(each, f"/shared/{seed}", steps), clusters)
    assert any("status 0" in each for each in both[1]), "no step ran, so nothing is compared"
    for step, ours, theirs in zip(steps, *both, strict=True):
        if ours != theirs:
            differences += [f"{shlex.join(step.options)} {step.variables} {step.action}"]
            differences += [f"  ours:   {each}" for each in ours if each not in theirs]
            differences += [f"  theirs: {each}" for each in theirs if each not in ours]
    assert not differences, "\n".join([str((files, config)), *differences])
