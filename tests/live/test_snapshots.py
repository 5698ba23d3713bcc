"""Snapshots from the command line, across back ends, and when a restore goes wrong."""

import json
import shutil
import time
from zipfile import ZipFile

import pytest

from slxc import attach
from slxc.paths import unfinished_restore

pytestmark = pytest.mark.slow

_RICH = """
setup = "setup.sh"
users = [{ name = "alice" }]
files = [{ source = "site", target = "/etc/site" }, { source = "site", target = "/local/site/in" }]
plugins = [{ source = "policy", type = "job_submit" }]
slurm.conf.ReturnToService = 1
[controller]
backup = true
[services]
accounting = { own_node = true }
mail = true
ssh = true
"""


@pytest.fixture
def label(slxc, name):
    yield name
    slxc.start("snapshot", "rm", name).communicate()


@pytest.fixture
def sh(slxc):
    def run(script, *options):
        return slxc("exec", *options, "--", "bash", "-ec", script).stdout

    return run


def with_member(file, member, content):
    with ZipFile(file) as old, ZipFile(new := file.with_suffix(".bad"), "w") as archive:
        for each in old.namelist():
            archive.writestr(each, content if each == member else old.read(each))
    return new


@pytest.mark.parametrize(("backend", "other"), [("docker", "lxd"), ("lxd", "docker")])
def test_everything_comes_back_on_the_other_back_end(slxc, write, sh, name, new_name, other):
    for path, text in {
        "setup.sh": "echo once >>/etc/set-up",
        "site/kept": "kept\n",
        "site/deleted": "",
        "policy/job_submit.lua": "function slurm_job_modify() return 0 end\n"
        "function slurm_job_submit(job) job.comment = 'by policy' return 0 end",
    }.items():
        (slxc.folder / path).parent.mkdir(exist_ok=True)
        (slxc.folder / path).write_text(text)
    write(_RICH)
    slxc("up")
    slxc("cp", "ctl:/srv/images/debian.sqsh", "mine.sqsh")
    slxc("image", "add", "mine.sqsh", "mine")
    sh("srun -w cn1 --container-image=registry.test#mine --container-name=c touch /marker")
    sh("sudo sacctmgr -i add account physics; sbatch -W --mail-type=END --wrap=true")
    attach(name).mail("user1", at_least=1)
    on_cn2 = """rm /etc/site/deleted; chmod 600 /etc/site/kept; useradd bob; touch /etc/hostfile
        install -d -o bob /opt/bobs; rm -r /local/site; ln -s /tmp /local/site"""
    sh("echo mine >~/note; chmod 600 ~/note; ln -s note ~/link", "--user=alice")
    sh(
        on_cn2,
        "--user=root",
        "--node=cn2",
    )
    sh("sudo scontrol update node=cn2 state=down reason=dimm")
    history, key = sh("sacct -aXnP -o jobid,state"), sh("sudo cat /etc/slxc/ssh/host.pub")
    slxc("snapshot", "save", "-o", "bug.slxc")
    assert sh("sinfo -hR -o '%n %T %E'") == "cn2 down dimm\n"
    slxc("down")
    for each in ("site", "policy"):
        shutil.rmtree(slxc.folder / each)
    (slxc.folder / "cluster.toml").unlink()

    slxc.env["SLXC_CLUSTER"] = copy = new_name()
    slxc("snapshot", "restore", "bug.slxc", "--backend", other)
    assert json.loads(slxc("status", "--json").stdout)["backend"] == other
    assert sh("sacct -aXnP -o jobid,state") == history
    assert "physics" in sh("sacctmgr -nP list accounts")
    assert sh("sinfo -hR -o '%n %T %E'") == "cn2 down dimm\n"
    assert sh("stat -c '%U %a' ~/note; cat ~/link", "--user=alice") == "alice 600\nmine\n"
    on_cn2 = """ls /etc/site /etc/hostfile; stat -c %a /etc/site/kept; cat /etc/set-up
        stat -c %U /opt/bobs; readlink /local/site"""
    assert sh(on_cn2, "--node=cn2").split()[2:] == ["kept", "600", "once", "bob", "/tmp"]
    assert sh("srun --container-name=c ls /marker") == "/marker\n"
    sh("srun --container-image=registry.test#mine true")
    assert sh("srun sh -c 'squeue -hj $SLURM_JOB_ID -o %k'") == "by policy\n"
    assert len(attach(copy).mail("user1")) == 1
    assert sh("sudo cat /etc/slxc/ssh/host.pub") != key

    # A snapshot of the restored cluster is as whole as the first.
    attach(copy).restore(attach(copy).snapshot(file=slxc.folder / "second.slxc"))
    sh("srun --container-image=registry.test#mine true")
    assert sh("cat /etc/site/kept /etc/set-up").split() == ["kept", "once"]


def test_label_replaces_a_cluster_only_with_a_yes(slxc, write, sh, name, label):
    (slxc.folder / "setup.sh").write_text("echo once >>/etc/set-up")
    write("setup = 'setup.sh'")
    slxc("up")
    sh("echo first >note; rm .profile")
    slxc("snapshot", "save", label)
    assert "--yes" in slxc.error("snapshot", "save", label)
    listed = json.loads(slxc("snapshot", "ls", "--json").stdout)
    (own,) = (each for each in listed if each["label"] == label)
    assert (own["cluster"], own["size"] < 5 << 20) == (name, True)

    sh("echo second >note; touch later")
    assert f"replaces the cluster {name}" in slxc.error("snapshot", "restore", label)
    assert sh("cat note") == "second\n"
    slxc("stop")
    assert "slxc start" in slxc.error("snapshot", "save")
    slxc("snapshot", "restore", label, "--yes")
    assert sh("cat note; ls -d .profile later 2>/dev/null || :") == "first\n"
    assert slxc("up", "--dry-run").stdout == "Nothing to change\n"
    slxc("snapshot", "rm", label)
    assert "there is no snapshot" in slxc.error("snapshot", "restore", label)


def test_restore_that_fails_or_is_killed_leaves_the_old_cluster(slxc, sh, name):
    slxc("up")
    sh("echo saved >note")
    slxc("snapshot", "save", "-o", file := slxc.folder / "a.slxc")
    sh("echo newer >note")
    broken = with_member(file, "nodes/cn2.tar.zst", b"no archive")
    assert (
        "is back from a snapshot" in slxc("snapshot", "restore", broken, "--yes", status=1).stderr
    )
    assert sh("srun -N2 cat note") == "newer\n" * 2

    for delay, command in [(0, "start"), (2, "up")]:
        with slxc.start("snapshot", "restore", file, "--yes") as restoring:
            while not unfinished_restore(name).exists():
                assert restoring.poll() is None
                time.sleep(0.02)
            time.sleep(delay)
            restoring.kill()
        assert "slxc start" in slxc.error("status")
        assert "was cut short" in slxc(command).stderr
        assert sh("srun -N2 cat note") == "newer\n" * 2


def test_nodes_in_packs_keep_their_files_and_requeue_their_jobs(slxc, write, sh, name):
    write("[[nodes]]\nnames = 'cn[1-5]'\nper_container = 3")
    slxc("up")
    sh("srun -N5 sh -c 'hostname >/local/own'")
    sh("srun -w cn5 --container-image=/srv/images/debian.sqsh --container-name=c touch /marker")
    job = attach(name).sbatch("sleep 600", nodelist="cn2")
    job.wait_until_running()
    slxc("snapshot", "save", "-o", "a.slxc")
    slxc("snapshot", "restore", "a.slxc", "--yes")
    assert sh("srun -N5 cat /local/own | sort | xargs") == "cn1 cn2 cn3 cn4 cn5\n"
    assert sh("srun -w cn5 --container-name=c ls /marker") == "/marker\n"
    assert "Restarts=1" in sh(f"scontrol show job {job.id}")


def test_broken_cluster_comes_back_broken(slxc, sh, name):
    slxc("up")
    sh("echo Nonsense=1 >>/etc/slurm/slurm.conf", "--user=root")
    attach(name).controller.stop_daemon("slurmctld")
    slxc("snapshot", "save", "-o", "a.slxc")
    assert "Nonsense" in slxc("snapshot", "restore", "a.slxc", "--yes").stderr
    assert sh("tail -n1 /etc/slurm/slurm.conf") == "Nonsense=1\n"


def test_old_cluster_is_not_given_up_without_a_way_back(slxc, write, sh, name, label):
    slxc("plugin", "new", "hello", "--language=c")
    write("plugins = [{ source = 'hello.c' }]")
    slxc("up")
    slxc("snapshot", "save", label)
    sh("echo newer >note")
    (source := slxc.folder / "hello.c").write_text((good := source.read_text()) + "no C")
    assert "is left as it is" in slxc.error("snapshot", "restore", label, "--yes")
    source.write_text(good)

    slxc("snapshot", "save", "-o", file := slxc.folder / "a.slxc")
    (unfinished_restore(name).parent / "sources").mkdir(exist_ok=True)
    unfinished_restore(name).mkdir()
    shutil.move(with_member(file, "data.tar.zst", b"no"), unfinished_restore(name) / "old.slxc")
    assert f"slxc snapshot restore {name}-1" in slxc("up").stderr
    slxc("snapshot", "rm", f"{name}-1")


def test_killed_save_leaves_the_daemons_running(slxc, sh, name):
    slxc("up")
    sh("head -c 300M /dev/urandom >large")
    with slxc.start("snapshot", "save", "-o", "a.slxc") as saving:
        while attach(name).controller.run(["pgrep", "slurmctld"], check=False).ok:
            assert saving.poll() is None
        saving.kill()
    assert sh("srun echo works") == "works\n"
    assert not (slxc.folder / "a.slxc").exists()


def test_mounts_are_left_out_and_need_a_yes(slxc, write, sh, name):
    (data := slxc.folder / "data").mkdir()
    (data / "own").write_text("of the host\n")
    write("[[mounts]]\nsource = 'data'\ntarget = '/home/user1/data'")
    slxc("up")
    assert f"{data} is left out" in slxc("snapshot", "save", "-o", "a.slxc").stdout
    slxc("down")
    (data / "own").write_text("edited\n")

    assert f"to read and change {data}" in slxc.error("snapshot", "restore", "a.slxc")
    assert name not in slxc("ls").stdout
    slxc("snapshot", "restore", "a.slxc", "--without-access")
    assert sh("ls -A data") == ""
    slxc("snapshot", "restore", "a.slxc", "--yes")
    assert sh("srun -N2 cat data/own") == "edited\n" * 2


def test_file_with_images_needs_no_cache(slxc, sh, name, tmp_path):
    slxc("up")
    slxc("snapshot", "save", "--with-images", "-o", "a.slxc")
    slxc("down")
    slxc.env["SLXC_CACHE_DIR"] = str(tmp_path / "cache")
    assert "node images" in slxc.error("snapshot", "restore", "a.slxc")
    said = slxc("snapshot", "restore", "a.slxc", "--yes").stderr
    assert ("Loading node" in said, "Building" in said) == (True, False)
    assert sh("srun --container-image=/srv/images/debian.sqsh echo works") == "works\n"


def test_suite_starts_from_a_set_up_and_saves_what_fails(suite, slxc, sh, name):
    suite.makepyfile("""
        import pytest

        def prepare(cluster):
            with open("calls", "a") as file:
                print("prepare", file=file)
            cluster.login.run(["touch", "prepared"])

        def fail(cluster):
            cluster.login.run(["false"])

        @pytest.mark.cluster_snapshot(setup=prepare)
        @pytest.mark.parametrize("leaves", ["first", "second"])
        def test_it(cluster, leaves):
            assert cluster.login.run(["ls"]).stdout == "prepared\\n"
            cluster.srun(["touch", leaves])
            if leaves == "second":
                cluster.faults.kill("cn2")
                pytest.fail("on purpose")

        @pytest.mark.cluster_snapshot(setup=fail)
        def test_failed_set_up(cluster):
            pass
    """)
    result = suite.runpytest_subprocess("--slxc-snapshot=failed")
    result.assert_outcomes(passed=1, failed=1, errors=1)
    result.stdout.fnmatch_lines(["*Failed: on purpose", "slxc saved the cluster of *second*"])
    assert (suite.path / "calls").read_text() == "prepare\n"
    (file,) = (suite.path / "failed").iterdir()
    slxc("snapshot", "restore", file)
    assert sh("ls").split() == ["prepared", "second"]
