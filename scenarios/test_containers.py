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
        touch /deep/in.txt 2>/dev/null || echo read-only
        findmnt -no SIZE /t
        ls /srv
    """
    assert crun(script, container_mounts=mounts).stdout.split() == ["read-only", "1M", "images"]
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
    assert crun("touch /tmp/x; ! touch /x", container_writable=False).ok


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
    assert result.stdout == "/usr/local/bin/srun\n"
    assert "ignoring --container-workdir because neither --container-image nor" in result.stderr


def test_environment_variables_yield_to_options(cluster, image):
    env = {
        "PYXIS_CONTAINER_IMAGE": image,
        "PYXIS_CONTAINER_WORKDIR": "/usr",
        "PYXIS_CONTAINER_MOUNTS": "/shared:/variable",
        "PYXIS_CONTAINER_REMAP_ROOT": "yes",
    }
    look = ["sh", "-c", "pwd -P; id -u; ls -d /variable /option 2>/dev/null; true"]
    assert cluster.srun(look, env=env).stdout.split() == ["/usr", "0", "/variable"]
    options = {"container_workdir": "/etc", "container_mounts": "/shared:/option"}
    overridden = cluster.srun(look, env=env, no_container_remap_root=True, **options)
    assert overridden.stdout.split() == ["/etc", "1001", "/option"]


@pytest.mark.differs("pyxis")
@pytest.mark.parametrize("variable", ["IMAGE=", "MOUNTS=data:/x", "WRITABLE=maybe"])
def test_malformed_variable_fails_the_step(cluster, variable, nodes_stay_in_service):
    # Through --export, so that only the node sees it.
    result = cluster.srun(
        ["/bin/echo", "ran"], export=f"ALL,PYXIS_CONTAINER_{variable}", check=False
    )
    assert (result.ok, result.stdout) == (False, "")
    assert f"PYXIS_CONTAINER_{variable.partition('=')[0]}" in result.stderr


@pytest.mark.differs("pyxis")
def test_mounts_and_variable_names_meet_no_shell(crun, sh, name):
    text = f"$(touch$IFS/shared/{name})"
    result = crun("ls -d /*touch*", container_mounts=f"/tmp:/{text}", container_env=text)
    assert result.stdout == "/$(touch$IFS\n"
    sh(f"test ! -e /shared/{name}")


def test_job_without_home_or_path(cluster, image):
    result = cluster.srun(["printenv", "A", "HOME"], container_image=image, export="A=1,B=2")
    assert result.stdout == "1\n/home/user1\n"


def test_unshare(crun, sh):
    if "--uts" not in sh("srun enroot start --help").stdout:
        pytest.skip("this enroot is older than --container-unshare")
    script = "cd /proc/self/ns; readlink ipc uts"
    on_host = set(sh(script, "cn1").stdout.split())
    assert set(crun(script).stdout.split()) == on_host
    apart = crun(script, container_unshare=["ipc", "uts"], ntasks=2).stdout.split()
    assert len(set(apart) - on_host) == 2


@pytest.mark.differs("enroot")  # whose cgroups hook fails under this option on cgroup v1
def test_unshare_net_leaves_only_loopback(crun):
    result = crun("ls /sys/class/net; cat /sys/class/net/lo/flags", container_unshare="net")
    assert result.stdout == "lo\n0x9\n"


def test_seccomp_pretends_that_owners_and_ids_change(crun):
    script = "touch /x; chown 5:5 /x; stat -c %u /x; setpriv --reuid 7 --clear-groups id -u"
    assert crun(script, container_remap_root=True).stdout == "0\n0\n"


def test_root_keeps_its_privileges_only_when_it_asks(crun):
    script = "touch /x; chown 5:5 /x; stat -c %u /x"
    assert crun(script, user="root").stdout == "0\n"
    assert crun(script, user="root", env={"ENROOT_ALLOW_SUPERUSER": "y"}).stdout == "5\n"
    assert crun(script, env={"ENROOT_ALLOW_SUPERUSER": "y"}).stdout == "1001\n"


def test_job_cannot_move_the_sites_paths_or_choose_its_programs(crun, sh, name):
    sh(f"""
        mkdir {name}
        for program in enroot unsquashfs unshare rm; do ln -s /bin/false {name}/$program; done
    """)
    env = {"ENROOT_DATA_PATH": "/proc/no", "PATH": f"/home/user1/{name}:/usr/bin"}
    assert crun("echo ran", container_name=name, env=env).stdout == "ran\n"


def test_task_inherits_no_descriptor_from_the_set_up(cluster, image):
    look = ["sh", "-c", "ls /proc/$$/fd"]
    assert cluster.srun(look, container_image=image).stdout == cluster.srun(look).stdout


def test_packages_install_and_upgrade_in_an_unnamed_container(crun):
    script = """
        cd /tmp
        apt-get install -y /opt/packages/hello.deb >/dev/null
        dpkg-query -Wf '${Version}\\n' hello

        # A later gzip, which replaces a file of the image and turns one of its folders into a link.
        mkdir -p new/DEBIAN new/usr/bin new/usr/share/doc
        printf '#!/bin/sh\\necho upgraded\\n' >new/usr/bin/zmore
        chmod +x new/usr/bin/zmore
        printf '#!/bin/sh\\nmv /usr/share/doc/gzip /usr/share/gzip-old\\n' >new/DEBIAN/preinst
        chmod +x new/DEBIAN/preinst
        ln -s hello new/usr/share/doc/gzip
        dpkg-query -s gzip | grep -E '^(Package|Arch|Description|Maint)' >new/DEBIAN/control
        echo 'Version: 99' >>new/DEBIAN/control
        dpkg-deb --build new >/dev/null
        dpkg --install new.deb >/dev/null
        zmore; readlink /usr/share/doc/gzip
    """
    version, *upgraded = crun(script, container_remap_root=True).stdout.split()
    assert version.startswith("2.")
    assert upgraded == ["upgraded", "hello"]


@pytest.mark.differs("pyxis")
def test_users_own_task_prolog_runs_in_the_container(cluster, crun, sh, name):
    sh(f"printf '#!/bin/sh\\necho print $(ls /opt)\\n' >/shared/{name}; chmod +x /shared/{name}")
    step = crun("true", container_mounts="/shared", task_prolog=f"/shared/{name}")
    assert (step.stdout, step.stderr) == ("packages\n", "")
    assert "launcher" not in cluster.node("cn1").recent_log("slurmd")


def test_user_is_in_the_shadow_files_so_that_pam_admits_them(crun, make_image, name):
    shadows = {"etc/passwd": "old:*:7:7::/:/bin/sh\n", "etc/shadow": "gone:*:1::::::\n"}
    script = "cut -d: -f1,2 /etc/shadow; cut -d: -f1 /etc/gshadow; grep old /etc/passwd"
    assert sorted(crun(script, container_image=make_image(shadows)).stdout.split()) == [
        *("group1", "nobody:x", "nogroup", "old:*", "old:x:7:7::/:/bin/sh", "root", "root:x"),
        "user1:x",
    ]
    crun("touch /etc/shadow", container_name=name)
    crun("su -c true user1", container_name=name, container_remap_root=True)


@pytest.mark.differs("pyxis")
def test_reused_name_ignores_another_image_and_says_so(crun, make_image, name):
    crun("touch /old", container_name=name)
    assert "ignoring" not in crun("ls /old", container_name=name).stderr
    other = make_image()
    result = crun("ls /old", container_name=name, container_image=other)
    assert f"ignoring --container-image={other}: the container pyxis_{name} exists" in result.stderr


@pytest.mark.differs("pyxis")
def test_step_without_a_container_loads_no_python(sh):
    count = "'sudo grep -l libpython /proc/$PPID/maps /proc/$(pgrep -xn srun)/maps | wc -l'"
    assert sh(f"srun --nodelist=cn1 sh -c {count}", "cn1").stdout == "0\n"
    # The variable asks for pyxis, although it gives no container.
    with_pyxis = f"PYXIS_CONTAINER_WRITABLE=y srun --nodelist=cn1 sh -c {count}"
    assert sh(with_pyxis, "cn1").stdout == "2\n"
