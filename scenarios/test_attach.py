"""Reaching a container that another step is running."""

import pytest

# /tmp is a tmpfs of the running instance; /kept is in the container's filesystem.
LEAVE_TRACES = "touch /tmp/live /kept"
LOOK = ["sh", "-c", "ls /kept /tmp/live 2>/dev/null; true"]


@pytest.mark.parametrize(
    ("flag", "seen"),
    [("", "/kept\n/tmp/live\n"), (":exec", "/kept\n/tmp/live\n"), (":no_exec", "/kept\n")],
)
def test_named_container(cluster, hold, image, name, flag, seen):
    hold(f"--container-image={image} --container-name={name}", LEAVE_TRACES)
    assert cluster.srun(LOOK, nodelist="cn1", container_name=name + flag).stdout == seen


def test_unnamed_container_is_listed_and_reached_by_its_step_id(cluster, hold, image):
    step = f"{hold(f'--container-image={image}', LEAVE_TRACES).id}.0"

    rows = [
        row.split() for row in cluster.node("cn1").run(["enroot", "list", "-f"]).stdout.split("\n")
    ]
    assert any(row[:1] == [f"pyxis_{step}"] and row[1].isdigit() for row in rows)
    assert cluster.srun(LOOK, nodelist="cn1", container_name=step).stdout == "/kept\n/tmp/live\n"

    cluster.srun(["touch", "/from-outside"], nodelist="cn1", container_name=f"{step}:no_exec")
    assert cluster.srun(["ls", "/from-outside"], nodelist="cn1", container_name=step).ok


def test_attaching_ignores_mounts_and_says_so(crun, hold, image, name):
    hold(f"--container-image={image} --container-name={name}")
    result = crun("test ! -e /data", container_name=name, container_mounts="/shared:/data")
    assert "ignoring --container-mounts when attaching to a running container" in result.stderr


def test_exec_needs_it_running_and_create_needs_it_absent(crun, name):
    def refusal(flag):
        return crun("true", container_name=f"{name}:{flag}", check=False).stderr

    assert "the container is not running" in refusal("exec")
    crun("true", container_name=f"{name}:create")
    assert "the container is not running" in refusal("exec")
    assert "the container already exists" in refusal("create")
