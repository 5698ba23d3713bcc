"""Changing, inspecting and restarting a cluster whose nodes share containers."""

import json
import shutil
from pathlib import Path

import pytest
from live_clusters import ON_BOTH, out

import slxc as api

pytestmark = pytest.mark.slow
GREET = Path(__file__).parents[2] / "scenarios/plugins/greet.py"


def nodes(names, per_container=3, more=""):
    return f"[[nodes]]\nnames = '{names}'\nper_container = {per_container}\n{more}\n"


def everywhere(cluster):
    return out(cluster, "srun -N $(sinfo -ho %D) hostname | sort | xargs")


@ON_BOTH
def test_nodes_come_and_go_under_a_running_job(slxc, name, write):
    write(nodes("cn[1-2]"))
    slxc("up")
    assert slxc("up", "--dry-run").stdout == "Nothing to change\n"
    cluster = api.attach(name)
    job = cluster.sbatch("until [ -e go ]; do sleep 0.1; done; srun hostname", nodelist="cn1")
    job.wait_until_running()
    out(cluster, "echo kept >/local/file", "cn2")

    write(f"users = [{{name = 'ada'}}]\nslurm.conf.KillWait = 7\n{nodes('cn[1-5]')}")
    slxc("up")
    assert everywhere(api.attach(name)) == "cn1 cn2 cn3 cn4 cn5"

    write(nodes("cn[1-2]", per_container=1))
    assert "/local and /tmp of cn[1-2]" in slxc.error("up")
    write(nodes("cn[1,3-5]"))
    slxc("up", "--yes")
    cluster = api.attach(name)
    assert everywhere(cluster) == "cn1 cn3 cn4 cn5"
    assert out(cluster, "pgrep -c slurmd", "pack-cn1") == "3"
    out(cluster, "touch go")
    assert job.wait().stdout == "cn1\n"

    write(nodes("cn[1-2]", more="cpus = 7"))
    slxc("up", "--yes")
    step = api.attach(name).srun(
        ["sh", "-c", "grep -c ^proc /proc/cpuinfo; cat /local/file"], nodelist="cn2"
    )
    assert step.stdout == "7\nkept\n"

    write(nodes("cn[1-2]", per_container=1))
    slxc("up", "--yes")
    assert everywhere(api.attach(name)) == "cn1 cn2"


def test_commands_speak_of_nodes_and_up_and_start_bring_them_back(slxc, name, write):
    write(nodes("cn[1-4]") + "[[nodes]]\nnames = 'own'")
    assert "ctl and cn[1-4],own," in slxc("up").stdout
    job = api.attach(name).sbatch('[ -n "$SLURM_RESTART_COUNT" ] || sleep 600', nodelist="cn2")
    job.wait_until_running()
    slxc("fault", "fill-disk", "pack-cn4")
    assert "No space" in slxc("exec", "--node=cn4", "cp", "/bin/sh", "/local", status=1).stderr
    slxc("fault", "undo")
    slxc("fault", "kill", "cn2")
    slxc("fault", "freeze", "cn4")
    status = json.loads(slxc("status", "--json").stdout)
    assert [(each["name"], each["state"], each["container"]) for each in status["nodes"]] == [
        ("ctl", "running", "ctl"),
        ("cn1", "running", "pack-cn1"),
        ("cn2", "stopped", "pack-cn1"),
        ("cn3", "running", "pack-cn1"),
        ("cn4", "frozen", "pack-cn4"),
        ("own", "running", "own"),
    ]
    assert "4 of the nodes run in pack-cn[1,4]." in slxc("status").stdout
    started = [each for each in slxc("logs", "slurmd").stdout.splitlines() if "started on" in each]
    assert sorted(each.split()[0] for each in started) == ["cn1", "cn2", "cn3", "cn4", "own"]
    slxc("report", "-o", "report.html")
    assert '["cn2", "stopped"]' in (slxc.folder / "report.html").read_text()
    slxc("up")
    cluster = api.attach(name)
    job.wait()
    assert everywhere(cluster) == "cn1 cn2 cn3 cn4 own"

    slxc("cp", "cluster.toml", "cn3:/local/")
    slxc("stop")
    assert "started on" in slxc("logs", "--node", "cn3").stdout
    slxc("start")
    assert everywhere(cluster) == "cn1 cn2 cn3 cn4 own"
    assert out(cluster, "srun -lN5 ls /local | grep toml") == "2: cluster.toml"


def test_plugins_and_settings_reach_every_slurmd_or_are_taken_back(slxc, name, write):
    def greeting(nodes):
        return out(
            cluster, f"srun -N{nodes} --greet=Ada sh -c 'echo $GREETING' | cut -d, -f1 | xargs"
        )

    plugin = Path(shutil.copy(GREET, slxc.folder))
    table = "[[plugins]]\nsource = 'greet.py'\nargs = ['Hello']\n"
    write(nodes("cn[1-2]"))
    slxc("up")
    cluster = api.attach(name)
    write(nodes("cn[1-2]") + table)
    slxc("up")
    assert greeting(2) == "Hello Ada Hello Ada"

    cluster.faults.kill("cn2")
    plugin.write_text(plugin.read_text().replace("{self.name},", "{self.name}!,"))
    slxc("reload")
    assert greeting("1 -w cn1") == "Hello Ada!"
    assert "cn2 is stopped" in slxc.error("exec", "--node", "cn2", "true")

    write("cgroup.conf.CgroupPlugin = 'cgroup/none'\n" + nodes("cn[1-2]") + table)
    said = slxc.error("up")
    assert "cgroup/none" in said
    assert "keeps its last good version" in said
    write(nodes("cn[1-2]") + table)
    slxc("up")
    assert greeting(2) == "Hello Ada! Hello Ada!"


@pytest.mark.parametrize(
    "keys",
    [
        "slurm.version = '22.05'",
        "slurm.version = '26.05'",
        "slurm = { configless = true, auth = 'slurm' }",
    ],
)
def test_other_releases_and_control_planes_run_containers_in_packs(slxc, name, write, keys):
    write(f"{keys}\n{nodes('cn[1-2]')}")
    slxc("up")
    write(f"{keys}\n{nodes('cn[1-3]')}")
    slxc("up")
    cluster = api.attach(name)
    cluster.faults.reboot("cn2")
    step = cluster.srun(["hostname"], nodes=3, container_image="registry.test#debian")
    assert sorted(step.stdout.split()) == ["cn1", "cn2", "cn3"]
    assert slxc("status").stderr == ""


def test_folder_of_the_host_shows_in_each_nodes_own_tmp_also_to_a_new_user(slxc, name, write):
    (slxc.folder / "data").mkdir()
    keys = "mounts = [{ source = 'data', target = '/tmp/in/data' }]\n"
    write(keys + nodes("cn[1-2]"))
    slxc("up")
    write(keys + "users = [{ name = 'ada' }]\n" + nodes("cn[1-2]"))
    slxc("up")
    api.attach(name).srun(["sh", "-c", "touch /tmp/in/data/$(hostname)"], nodes=2, user="ada")
    assert sorted(each.name for each in (slxc.folder / "data").iterdir()) == ["cn1", "cn2"]


def test_mpi_ranks_on_nodes_of_one_container_reach_each_other(slxc, name, write):
    write("services.mpi = true\n" + nodes("cn[1-3]", per_container=2))
    slxc("up")
    ranks = api.attach(name).srun(["mpi-hello"], nodes=3, ntasks_per_node=2).stdout.splitlines()
    assert sorted(ranks) == [f"rank {n} of 6 on cn{n // 2 + 1}, sum 15" for n in range(6)]


def test_report_of_a_large_pack_that_is_off_says_that_it_lacks_the_nodes_logs(slxc, name, write):
    write(nodes("cn[1-21]", per_container=21))
    slxc("up")
    assert slxc("report", "-o", "on.html").stderr == ""
    slxc("fault", "kill", "pack-cn1")
    assert "nodes in pack-cn1 are left out" in slxc("report", "-o", "off.html").stderr
    pages = [(slxc.folder / each).read_text() for each in ("on.html", "off.html")]
    assert [each.count("slurmd started on") for each in pages] == [21, 0]
