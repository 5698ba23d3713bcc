"""What a task finds in its container, option by option."""

import pytest


def test_task_runs_in_the_image_as_the_user(crun):
    assert crun("id -un; command -v srun || echo no slurm").stdout == "user1\nno slurm\n"


def test_unnamed_container_forgets_and_leaves_nothing(crun, data_path):
    before = data_path("cn1")
    crun("touch /marker; rm /usr/bin/tac; mkdir -m 0 /locked")
    assert crun("test ! -e /marker; echo x | tac").stdout == "x\n"
    assert data_path("cn1") == before


def test_tasks_of_a_node_share_one_container(crun):
    script = """
        touch /task-$SLURM_PROCID
        until [ $(ls /task-* | wc -l) = 3 ]; do sleep 0.05; done
        echo $(hostname) /task-*
    """
    lines = crun(script, nodes=2, ntasks_per_node=3).stdout.splitlines()
    assert (
        sorted(lines) == ["cn1 /task-0 /task-1 /task-2"] * 3 + ["cn2 /task-3 /task-4 /task-5"] * 3
    )


def test_input_and_exit_status_pass_through(crun):
    result = crun("cat; exit 5", input="hello", check=False)
    assert (result.stdout, result.returncode) == ("hello", 5)


def test_batch_script_runs_in_the_container(cluster, image):
    job = cluster.sbatch(f"#SBATCH --container-image={image}\nls /opt/packages")
    assert job.wait().stdout == "hello.deb\n"


def test_steps_inherit_the_options_of_salloc(cluster, image):
    with cluster.salloc(container_image=image) as job:
        assert job.srun(["ls", "/opt/packages"]).stdout == "hello.deb\n"


def test_mounts(cluster, crun, name):
    cluster.controller.run(["sh", "-c", f"mkdir '/shared/{name} x' && echo in >{name}.txt"])
    mounts = [f"/shared/{name} x:/out", f"./{name}.txt:/deep/in.txt:ro", "tmpfs:/t:size=1m", "/srv"]
    script = """
        cat /deep/in.txt >/out/copy
        ! touch /deep/in.txt 2>/dev/null
        findmnt -no SIZE /t
        ls /srv
    """
    assert crun(script, container_mounts=mounts).stdout.split() == ["1M", "images"]
    assert cluster.controller.host.file(f"/shared/{name} x/copy").content_string == "in\n"


def test_mount_is_read_only_when_asked(crun):
    refused = crun("touch /s/new", container_mounts="/shared:/s:ro+rprivate", check=False)
    assert "Read-only file system" in refused.stderr


def test_workdir(crun):
    assert crun("pwd -P", container_workdir="/usr/lib").stdout == "/usr/lib\n"
    assert crun("pwd -P", container_workdir="usr").stdout == "/usr\n"
    missing = crun("true", container_workdir="/nowhere", check=False)
    assert "couldn't chdir to /nowhere: No such file or directory" in missing.stderr


def test_remap_root(cluster, crun, name):
    script = f"id -u; touch /s/{name}; chown 12:34 /s/{name}"
    assert crun(script, container_remap_root=True, container_mounts="/shared:/s").stdout == "0\n"
    assert cluster.controller.host.file(f"/shared/{name}").user == "user1"
    remapping_site = {"ENROOT_REMAP_ROOT": "y"}
    assert crun("id -u", env=remapping_site).stdout == "0\n"
    assert crun("id -u", env=remapping_site, no_container_remap_root=True).stdout == "1001\n"


def test_mount_home(cluster, crun, name):
    cluster.controller.run(["touch", name])
    look = f"ls $HOME/{name} 2>/dev/null || echo absent"
    assert crun(look).stdout == "absent\n"
    assert crun(look, container_mount_home=True).stdout == f"/home/user1/{name}\n"
    assert (
        crun(look, container_mount_home=True, container_remap_root=True).stdout == f"/root/{name}\n"
    )
    mounting_site = {"ENROOT_MOUNT_HOME": "y"}
    assert crun(look, env=mounting_site, no_container_mount_home=True).stdout == "absent\n"
    assert crun(look, env=mounting_site, container_mounts="umount:/home/user1").stdout == "absent\n"


def test_writable_and_readonly(crun):
    read_only_site = {"ENROOT_ROOTFS_WRITABLE": "n"}
    assert "Read-only" in crun("touch /x", container_readonly=True, check=False).stderr
    assert "Read-only" in crun("touch /x", env=read_only_site, check=False).stderr
    assert crun("touch /x", env=read_only_site, container_writable=True).ok
    assert crun("touch /tmp/x", container_readonly=True).ok


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"container_image": "/absent.sqsh"}, "No such file or directory: /absent.sqsh"),
        ({"container_image": "/etc/passwd"}, "Invalid image format: /etc/passwd"),
        ({"container_mounts": "/absent:/x"}, "source path does not exist: /absent"),
        ({"container_mounts": "/tmp:../x"}, "Invalid cross-device link"),
        ({"container_mounts": "data:/x"}, "could not add mount entry: data:/x"),
        ({"container_name": "a/b"}, "Invalid argument: pyxis_a/b"),
        ({"container_name": "a:sometimes"}, 'flag must be "auto", "create", "exec" or "no_exec"'),
        ({"container_writable": True, "container_readonly": True}, "were specified"),
    ],
)
def test_mistake_fails_the_step_and_not_the_node(cluster, crun, options, message):
    result = crun("echo ran", ntasks=2, check=False, **options)
    assert (result.ok, result.stdout) == (False, "")
    assert message in result.stderr
    assert cluster.controller.run(["sinfo", "-hR"]).stdout == ""


def test_options_without_an_image_are_ignored_aloud(cluster):
    result = cluster.srun(["which", "srun"], container_workdir="/usr")
    assert result.stdout == "/usr/bin/srun\n"
    assert "ignoring --container-workdir because neither --container-image nor" in result.stderr
