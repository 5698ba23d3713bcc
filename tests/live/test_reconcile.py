"""`up` on a cluster that runs, and `stop` and `start`."""

import json

import pytest
from live_clusters import ON_BOTH, out
from oci_images import write_archive

import slxc as api

IMAGE = "registry.test#debian"


def pids(cluster, *nodes):
    return [out(cluster, "sudo sh -c 'cat /run/slxc/supervise.[sm]*/pid'", node) for node in nodes]


@ON_BOTH
def test_nodes_and_settings_change_under_a_running_job(slxc, name, write):
    write("[[nodes]]\nnames = 'cn[1-2]'")
    assert slxc("up", "--dry-run").stdout == f"create {name}, with ctl and cn[1-2]\n"
    slxc("up")
    assert slxc("up", "--dry-run").stdout == "Nothing to change\n"
    cluster = api.attach(name)
    job = cluster.sbatch("until [ -e go ]; do sleep 0.1; done; srun hostname", nodelist="cn2")
    job.wait_until_running()
    cluster.srun(["touch", "/marker"], container_image=IMAGE, container_name="c", nodelist="cn1")
    before = pids(cluster, "ctl", "cn2")

    write("""
        env.GREETING = "it's $new"
        slurm.conf.KillWait = 7
        enroot.conf.ENROOT_MOUNT_HOME = true
        users = [{name = "ada"}]
        registry.aliases = ["images.test"]
        [[nodes]]
        names = "cn[2-3]"
    """)
    plan = slxc("up", "--dry-run").stdout.splitlines()
    assert {"remove cn1", "add cn3", "restart registry on ctl", "reconfigure Slurm"} < set(plan)
    assert out(cluster, "sinfo -ho %N") == "cn[1-2]"
    slxc("up")
    cluster = api.attach(name)
    assert pids(cluster, "ctl", "cn2") == before
    assert (
        out(cluster, "sinfo -ho '%N'; scontrol show config | grep -c 'KillWait *= 7'")
        == "cn[2-3]\n1"
    )
    step = cluster.srun(
        ["sh", "-c", "echo $GREETING; ls -d ~"],
        user="ada",
        nodes=2,
        container_image="images.test#debian",
    )
    assert sorted(step.stdout.splitlines()) == ["/home/ada"] * 2 + ["it's $new"] * 2

    write("[[nodes]]\nnames = 'cn[1,3]'")
    assert f"job {job.id} of user1" in slxc.error("up")
    out(cluster, "touch go")
    assert job.wait().stdout == "cn2\n"
    out(cluster, "sudo touch /opt/mine", "cn2")
    assert "/opt/mine on cn2" in slxc.error("up")
    slxc("up", "--yes")
    cluster = api.attach(name)
    assert cluster.srun(["ls", "/marker"], container_name="c", nodelist="cn1").ok
    assert out(cluster, "getent passwd ada || ls -d /home/ada") == "/home/ada"


@pytest.mark.slow
@pytest.mark.cgroups
@ON_BOTH
def test_replaced_nodes_keep_the_queue_the_registry_and_the_homes(slxc, name, write):
    (slxc.folder / "motd").write_text("one")
    files = "files = [{source = 'motd', target = '/shared/motd'}]"
    write(f"{files}\nusers = [{{name = 'ada'}}, {{name = 'bob'}}]\n[[nodes]]\ncpus = 2")
    slxc("up")
    cluster = api.attach(name)
    out(cluster, "echo edited | sudo tee /shared/motd; sudo -u bob touch ~bob/his")
    write_archive(slxc.folder / "mine.tar", cluster.controller, [])  # small, for an emulated CPU
    image = slxc("image", "add", "mine.tar").stdout.strip()
    held = cluster.sbatch("nvidia-smi -L | wc -l", hold=True)

    write(f"{files}\nusers = [{{name = 'bob'}}]\n[[nodes]]\ngpus = 3")
    assert "replace cn[1-2],ctl" in slxc("up", "--yes").stderr
    cluster = api.attach(name)
    assert out(cluster, "cat /shared/motd; stat -c %U ~bob/his") == "edited\nbob"
    assert cluster.srun(["true"], container_image=image, gpus_per_node=3, nodes=2, timeout=600).ok
    out(cluster, f"scontrol release {held.id}")
    assert held.wait().ok

    (slxc.folder / "motd").write_text("two")
    assert "your edits to /shared/motd" in slxc.error("up")
    write(f"{files}\n[[nodes]]\ngpus = {{count = 3, model = 'h100'}}\ncpus = 1\nmemory = '1G'")
    assert "replace" not in slxc("up", "--yes").stderr
    probe = "cat /shared/motd; grep -c ^processor /proc/cpuinfo; df -h --output=size /dev/shm"
    step = cluster.srun(["sh", "-c", probe], gpus="h100:1")
    assert step.stdout.split() == ["two1", "Size", "1.0G"]


@pytest.mark.slow
@pytest.mark.parametrize("release", ["24.11", "22.05", "26.05"])
def test_wrong_setting_can_be_mended_and_costs_no_job(slxc, name, write, release):
    write(f"slurm.version = '{release}'")
    slxc("up")
    job = api.attach(name).sbatch("until [ -e go ]; do sleep 0.1; done; srun true")
    job.wait_until_running()
    write(f"slurm.version = '{release}'\nslurm.conf.KilWait = 1")
    assert "KilWait" in slxc.error("up")
    write(f"slurm.version = '{release}'\nslurm.conf.KillWait = 1")
    slxc("up", "--nodes", 3)
    slxc("exec", "--", "srun", "-N3", "touch", "go")
    assert job.wait().ok


@pytest.mark.slow
def test_partition_with_jobs_and_the_network_are_not_changed_unasked(slxc, name, write):
    write("")
    slxc("up")
    job = api.attach(name).sbatch("true", hold=True)
    write("partitions = [{name = 'other'}]")
    assert f"LOSE job {job.id} of user1" in slxc("up", "--dry-run").stdout
    with pytest.raises(api.SlxcError, match="yes=True"):
        api.up(api.load_spec(slxc.folder / "cluster.toml", name=name))
    assert "made with host = false, and its network cannot change" in slxc.error("up", "--host")


@pytest.mark.slow
def test_accounting_is_turned_on_changed_and_carried_to_a_new_controller(slxc, name, write):
    def qos(limit):
        return f"services.accounting.qos = [{{name = 'short', conf = {{MaxWall = {limit}}}}}]\n"

    write("")
    slxc("up")
    write(qos(10))
    slxc("up")
    api.attach(name).srun(["true"], job_name="remembered", qos="short")
    write(qos(20))
    slxc("up")
    write(qos(20) + "services.ssh = true")
    assert "replace ctl\n" in slxc("up").stderr
    cluster = api.attach(name)
    assert out(cluster, "sacctmgr -nP list qos short format=maxwall") == "00:20:00"
    assert "remembered" in out(cluster, "sacct -nPX -o jobname")
    write("")
    assert "the accounting database" in slxc.error("up")


@pytest.mark.parametrize(
    ("backend", "accounting"),
    [
        ("docker", False),
        pytest.param("docker", True, marks=pytest.mark.slow),
        pytest.param("lxd", True, marks=pytest.mark.slow),
    ],
)
def test_stopped_cluster_keeps_homes_containers_queue_and_accounting(slxc, name, write, accounting):
    write(f"services.accounting = {str(accounting).lower()}")
    slxc("up")
    cluster = api.attach(name)
    cluster.srun(["touch", "/marker"], container_image=IMAGE, container_name="c", nodes=2)
    running = cluster.sbatch(
        '[ -e began ] || { touch began; sleep 600; }; echo "$SLURM_RESTART_COUNT"'
    )
    out(cluster, "until [ -e began ]; do sleep 0.1; done")
    held = cluster.sbatch("echo waited", hold=True)
    assert slxc("fault", "freeze", "cn2").stdout == "fault 1: cn2 frozen\n"
    assert "fault 1: cn2 frozen" in slxc("status").stdout

    slxc("stop")
    status = json.loads(slxc("status", "--json").stdout)
    assert (status["state"], status["faults"]) == ("stopped", [])
    (slxc.folder / "cluster.toml").unlink()
    slxc("start")
    out(cluster, f"scontrol release {held.id}")
    assert (held.wait().stdout, running.wait().stdout) == ("waited\n", "1\n")
    assert cluster.srun(["ls", "/marker"], container_name="c", nodes=2).stdout == "/marker\n" * 2
    if accounting:
        assert "touch|COMPLETED" in out(cluster, "sacct -nPX -o jobname,state")


@ON_BOTH
@pytest.mark.slow
def test_faults_from_the_command_line_and_up_undoes_them(slxc, name, write):
    write("[[nodes]]\nnames = 'cn[1-4]'")
    slxc("up")
    assert slxc("status").stdout.splitlines()[-1].split() == ["cn[1-4]", "running", "idle"]
    for words in [
        "cut cn[1-2] cn3",
        "fill-disk cn1",
        "kill cn2",
        "freeze cn3",
        "stop-daemon cn4 slurmd",
    ]:
        slxc("fault", *words.split())
    assert slxc("fault", "undo", 3).stdout == "Undone: cn2 killed\n"
    assert "no fault 3 is in force" in slxc.error("fault", "undo", 3)
    assert [each["id"] for each in json.loads(slxc("status", "--json").stdout)["faults"]] == [
        1,
        2,
        4,
        5,
    ]
    slxc("fault", "kill", "ctl")
    assert "undo the fault: cn3 frozen" in slxc("up").stderr
    slxc("exec", "--", "srun", "-N4", "sh", "-c", "echo fits >/local/file")
    assert "fault" not in slxc("status").stdout


@pytest.mark.slow
def test_what_is_lost_is_named_also_while_the_cluster_is_stopped(slxc, name, write):
    def losses():
        return [each for each in slxc("up", "--dry-run").stdout.splitlines() if "LOSE" in each]

    def files(*targets):
        tables = (f"{{source = 'f', target = '{each}'}}" for each in targets)
        return f"files = [{', '.join(tables)}]\n"

    (slxc.folder / "f").write_text("one")
    write("users = [{name = 'ada'}]")
    slxc("up")
    write(f"{files('/home/user1/new/f')}users = [{{name = 'ada'}}]")
    slxc("up")
    cluster = api.attach(name)
    out(cluster, "touch new/more; echo mine | sudo tee new/f /local/f /opt/f")
    hers, pinned = (
        cluster.sbatch("true", hold=True, user="ada"),
        cluster.sbatch("true", hold=True, nodelist="cn2"),
    )
    cluster.sbatch("true", hold=True)

    (slxc.folder / "f").write_text("two")
    write(
        files("/home/user1/new/f", "/local/f", "/opt/f", "/etc/motd")
        + "nodes = [{names = 'cn1', gpus = 2}]"
    )
    jobs, edits = losses()
    assert sorted(jobs.removeprefix("LOSE ").split(", ")) == [
        f"job {hers.id} of ada",
        f"job {pinned.id} of user1",
    ]
    assert edits == "LOSE your edits to /home/user1/new/f, /local/f, /opt/f on ctl"
    slxc("stop")
    assert "LOSE any job that the change touches, since Slurm cannot be asked" in losses()
    assert "any edits to /home/user1/new/f" in slxc.error("up")


@pytest.mark.slow
def test_ports_included_files_and_scripts_follow_the_file(slxc, name, write):
    def describe(partition, *more):
        (slxc.folder / "parts").write_text(f"PartitionName={partition} Nodes=ALL Default=YES\n")
        write("\n".join(["files = [{source = 'parts', target = '/opt/parts'}]", *more, conf]))

    conf = "[slurm.conf]\nPartitionName = false\nInclude = '/opt/parts'\n"
    for script in "ab":
        (slxc.folder / script).write_text(
            f"echo {script} $USER >>/tmp/ran; chmod 666 /tmp/ran || :"
        )
    describe("one", "setup = 'a'")
    slxc("up")
    describe("two", "setup = [{source = 'b', user = 'user2'}, 'a']")
    assert "run b on cn[1-2],ctl" in slxc("up").stderr
    cluster = api.attach(name)
    assert out(cluster, "sinfo -ho %R; cat /tmp/ran") == "two\na root\nb user2"
    conf += "SlurmctldPort = 7000\nSlurmdPort = 7001"
    describe("two")
    slxc("up")
    assert cluster.srun(["true"], nodes=2).ok


@pytest.mark.slow
def test_update_that_failed_is_taken_back(slxc, name, write):
    (slxc.folder / "f").write_text("one")
    write("files = [{source = 'f', target = '/etc/f'}]")
    slxc("up")
    (slxc.folder / "f").write_text("two")
    write("files = [{source = 'f', target = '/etc/f'}, {source = 'f', target = '/etc/sv'}]")
    assert "cannot update the files" in slxc.error("up")
    (slxc.folder / "f").write_text("one")
    write("files = [{source = 'f', target = '/etc/f'}]")
    slxc("up")
    assert [out(api.attach(name), "cat /etc/f", node) for node in ("ctl", "cn1")] == ["one"] * 2


@pytest.mark.slow
@ON_BOTH
def test_images_own_files_come_back_and_do_not_count_as_edits(slxc, name, write):
    targets = ["/etc/login.defs", "/etc/skel/.bashrc", "/usr/bin/rbash", "/opt/my file"]
    look = "stat -c '%n %a %U %F' /etc/login.defs /usr/bin/rbash; cksum /etc/skel/.bashrc; ls /opt"
    (slxc.folder / "f").write_text("# mine")
    files = "".join(f"[[files]]\nsource = 'f'\ntarget = '{t}'\nnodes = 'cn1'\n" for t in targets)
    write(files)
    slxc("up")
    cluster = api.attach(name)
    assert out(cluster, look, "cn1") != out(cluster, look, "cn2")
    write("")
    slxc("up")
    assert out(cluster, look, "cn1") == out(cluster, look, "cn2")

    out(cluster, "echo '# edited' | sudo tee -a /etc/login.defs", "cn1")
    for changed, loss in [(files, "your edits to "), ("[[nodes]]\nnames = 'cn2'\ngpus = 2", "")]:
        write(changed)
        plan = slxc("up", "--dry-run").stdout
        assert f"LOSE {loss}/etc/login.defs on cn1\n" in plan
