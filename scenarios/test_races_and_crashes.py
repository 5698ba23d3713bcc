"""Steps that race, are killed, or run out of something."""

import random

import pytest

from slxc.waiting import NotYet, wait_for

pytestmark = pytest.mark.usefixtures("nodes_stay_in_service")

# Runs a step, and after a delay kills all of its processes that are the user's, or cancels it.
INTERRUPT = """
    srun -w cn1 --job-name=victim {options} true 2>/dev/null &
    until pgrep -u user1 -x {program} >/dev/null || ! kill -0 $! 2>/dev/null; do :; done
    sleep {delay}
    {kill}
    wait $! || true
"""
# By the step's cgroup, since on cgroup v2 26.05 does not name the job's job_N.
KILL = """
    for pid in $(pgrep -u user1); do
        ! grep -sq /step_ /proc/$pid/cgroup || kill -9 $pid || true
    done
"""
# Prints the status of a step that KILL should end.
KILL_A_LIVE_STEP = f"""
    srun -w cn1 sleep 21 2>/dev/null &
    until pgrep -u user1 -xf '\\S*sleep 21' >/dev/null; do sleep 0.05; done
    {KILL}
    wait $! && echo 0 || echo $?
"""
KILL_THE_TASK = "#!/bin/sh\nkill -9 $(ps -o ppid= -p $ENROOT_PID)\n"
# Slurm sends TERM to a task alone, so its children work on until the whole step is killed.
OUTLIVE_THE_TASK = """#!/bin/sh
kill -TERM $(ps -o ppid= -p $ENROOT_PID)
while :; do mkdir -p "$ENROOT_ROOTFS/late"; done
"""


@pytest.mark.differs("pyxis")
@pytest.mark.parametrize("source", ["file", pytest.param("registry", marks=pytest.mark.slow)])
@pytest.mark.parametrize("is_named", [True, False], ids=["one name", "one image"])
def test_sixteen_racing_steps_all_succeed(cluster, crun, make_image, name, source, is_named):
    image = make_image({"marker": f"{name}\n"})
    if source == "file":
        crun("true", container_image=image, container_save=f"/shared/{name}")
        image = f"/shared/{name}"
    options = f"--container-image={image}" + (f" --container-name={name}" if is_named else "")
    job = cluster.sbatch(
        f"""
        for _ in $(seq 16); do srun --overlap --quiet {options} cat /marker & done
        wait
        """,
        nodelist="cn1",
        exclusive=True,
        mem=0,
    )
    assert job.wait().stdout.splitlines().count(name) == 16


@pytest.mark.differs("pyxis", "enroot")
@pytest.mark.parametrize("how", ["scancel", "SIGKILL"])
@pytest.mark.parametrize("phase", ["import", "create", "save"])
@pytest.mark.slow
def test_interruption_anywhere_leaves_a_working_node(crun, sh, image, data_path, name, phase, how):
    saved, moments = f"/shared/{name}.sqsh", random.Random(f"{phase} {how}")
    crun("echo earlier >/marker", container_save=saved)
    if how == "SIGKILL":
        assert sh(KILL_A_LIVE_STEP, "cn1").stdout == "137\n"
    for attempt in range(3):
        ctr = f"--container-name={name}{attempt}"
        program, options = {
            "import": ("skopeo", f"--container-image=registry.test#debian {ctr}"),
            "create": ("unsquashfs", f"--container-image={image} {ctr}"),
            "save": ("mksquashfs", f"--container-image={saved} --container-save={saved} {ctr}"),
        }[phase]
        if phase == "import":
            sh("rm -rf /local/enroot/cache/*/images-*-1001-*", "cn1")
        kill = KILL if how == "SIGKILL" else "scancel --name=victim"
        delay = moments.uniform(0, 1.5 if phase == "import" else 0.3)
        sh(INTERRUPT.format(options=options, program=program, delay=delay, kill=kill), "cn1")

        changed = sh(f"srun -w cn1 {options} dpkg --verify bash perl-base").stdout.splitlines()
        assert [each for each in changed if "/usr/share/" not in each] == []
        sh(f"srun -w cn1 {ctr} perl -e 1; srun -w cn1 enroot remove -f pyxis_{name}{attempt}")
        assert crun("cat /marker", container_image=saved).stdout == "earlier\n"
    assert not [each for each in data_path("cn1") if name in each]


def test_tasks_do_not_wait_for_a_killed_one(cluster, sh, image, name):
    sh(f"mkdir -p {name}/hooks.d; cd {name}/hooks.d; cat >1.sh; chmod +x 1.sh", input=KILL_THE_TASK)
    env = {"ENROOT_CONFIG_PATH": f"/home/user1/{name}"}
    result = cluster.srun(["true"], ntasks=2, nodes=1, container_image=image, env=env, check=False)
    assert "a previous task terminated unexpectedly during container setup" in result.stderr


@pytest.mark.differs("pyxis")
@pytest.mark.parametrize("writer", ["a hook", "the command"])
def test_writer_that_outlives_its_task_leaves_no_container(crun, sh, data_path, name, writer):
    def is_as_before():
        if left := set(data_path("cn1")) - before:
            raise NotYet(" ".join(left))

    before = set(data_path("cn1"))
    if writer == "a hook":
        hook = f"mkdir -p {name}/hooks.d; cd {name}/hooks.d; cat >1.sh; chmod +x 1.sh"
        sh(hook, input=OUTLIVE_THE_TASK)
        result = crun("true", env={"ENROOT_CONFIG_PATH": f"/home/user1/{name}"}, check=False)
        assert "received SIGTERM" in result.stderr
    else:
        write = "while :; do true >/file$((n += 1)) || :; done >/dev/null 2>&1 &"
        crun(f"{write} until [ -e /file500 ]; do :; done")
    wait_for("the container to go", is_as_before, timeout=10)


@pytest.mark.differs("pyxis")
@pytest.mark.cluster(pyxis={"conf": {"runtime_path": "/shared/pyxis"}})
@pytest.mark.slow
def test_nodes_may_share_a_runtime_path(crun, make_image):
    assert crun("echo ran", nodes=2, container_image=make_image()).stdout == "ran\nran\n"


@pytest.mark.slow
@pytest.mark.differs("enroot")
def test_racing_imports_to_one_file_leave_a_whole_image(cluster, name):
    job = cluster.sbatch(
        f"""
        enroot import -o /shared/{name}.sqsh docker://registry.test#debian
        srun --container-image=/shared/{name}.sqsh touch /x && echo ran >>/shared/{name}.runs
        """,
        array="1-2",
        exclusive=True,
    )
    job.wait()
    assert cluster.controller.run(["cat", f"/shared/{name}.runs"]).stdout == "ran\nran\n"


# A requeued job otherwise waits two minutes for its old credentials to expire.
@pytest.mark.cluster(slurm={"conf": {"AuthInfo": "cred_expire=5", "BatchStartTimeout": 1}})
@pytest.mark.parametrize(
    "cause", ["requeue", pytest.param("crash", marks=pytest.mark.differs("pyxis"))]
)
@pytest.mark.slow
def test_rerun_starts_from_a_fresh_filesystem(cluster, sh, image, data_path, name, cause):
    job = cluster.sbatch(
        f"""
        [ ! -e /marker ] && touch /marker && echo fresh >>/shared/{name}
        [ -n "$SLURM_RESTART_COUNT" ] || sleep 600
        """,
        nodelist="cn1",
        requeue=True,
        container_image=image,
        container_mounts="/shared",
    )
    sh(f"until [ -s /shared/{name} ]; do sleep 0.05; done")
    if cause == "crash":
        sh("kill -9 $(pgrep -x slurmstepd)", "cn1", user="root")
        cluster.node("cn1").stop()
        cluster.node("cn1").start()
        assert data_path("cn1") == [f"pyxis_{job.id}.4294967291"]
    sh(f"scontrol requeue {job.id} || true", user="root")
    job.wait()
    assert sh(f"cat /shared/{name}").stdout == "fresh\nfresh\n"
    assert data_path("cn1") == []


ELSEWHERE = {f"ENROOT_{kind}_PATH": f"/mnt/{kind.lower()}/$(id -u)" for kind in ("CACHE", "DATA")}


@pytest.mark.differs("pyxis", "enroot")
@pytest.mark.cluster(enroot={"conf": ELSEWHERE | {"ENROOT_TEMP_PATH": "/mnt/temp"}})
@pytest.mark.slow
class TestSmallDisks:
    @pytest.fixture
    def big(self, sh, make_image):
        sh("mkdir -p -m 1777 /mnt/cache /mnt/data", "cn1", user="root")
        return make_image({"noise": random.Random(0).randbytes(32 << 20)})

    @pytest.mark.parametrize("folder", ["/run/pyxis", "/mnt/temp"])
    def test_import_needs_no_scratch_space(self, crun, small_disk, big, folder):
        small_disk(folder)
        assert crun("true", container_image=big).ok

    def test_full_cache_drops_unused_images(self, crun, small_disk, big, make_image):
        small_disk("/mnt/cache")
        for text in "1234":
            assert crun("cat /n", container_image=make_image({"n": text})).stdout == text

    @pytest.mark.parametrize("folder", ["/mnt/cache", "/mnt/data"])
    def test_full_place_is_named_and_left_empty(self, crun, sh, small_disk, big, name, folder):
        small_disk(folder)
        result = crun("true", container_image=big, container_name=name, check=False)
        assert "o space left" in result.stderr
        assert f"the filesystem {folder} " in result.stderr
        assert sh(f"find {folder} -type f", "cn1").stdout == ""


@pytest.mark.differs("enroot")
def test_truncated_image(crun, sh, image, name):
    sh(f"head -c 5000000 {image} >/shared/{name}")
    assert (
        "The file is truncated"
        in crun("true", container_image=f"/shared/{name}", check=False).stderr
    )


@pytest.mark.slow
@pytest.mark.differs("pyxis", "enroot")
def test_image_larger_than_the_jobs_memory(crun, sh, make_image, name):
    grow = "head -c 20000000 /dev/urandom >/0; for n in $(seq 10); do cp /0 /$n; done"
    crun(grow, container_image=make_image(), container_save=(file := f"/shared/{name}.sqsh"))
    sh(f"sudo /usr/libexec/slxc/registry-add.py {file} {name} big")
    try:
        for source in (file, f"registry.test#{name}:big"):
            result = crun("du -m /[0-9]* | wc -l", container_image=source, mem="128M")
            assert result.stdout == "11\n"
    finally:
        sh(f"rm {file}; rm -rf /local/enroot/cache/*/images-*-1001-*", "cn1")
