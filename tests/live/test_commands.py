"""The commands that work on a running cluster."""

import json
import os
import pty
import random
import signal

import pytest

from slxc.backends import NAMES
from slxc.cache import cached_path
from slxc.waiting import NotYet, wait_for

ON_BOTH = pytest.mark.parametrize(
    "backend", [pytest.param(name, marks=pytest.mark.cluster(backend=name)) for name in NAMES]
)


@pytest.fixture(autouse=True)
def on_the_shared_cluster(slxc, cluster):
    slxc.env["SLXC_CLUSTER"] = cluster.name


def test_exec_defaults_to_user1_at_home_on_ctl(slxc):
    assert slxc("exec", "--", "sh", "-c", "hostname; id -un; pwd; echo $HOME").stdout.split() == [
        *("ctl", "user1", "/home/user1", "/home/user1")
    ]


def test_exec_options(slxc):
    options = [
        "--node",
        "cn2",
        "--user",
        "user3",
        "--workdir",
        "/tmp",
        "--env",
        "A=1 =2",
        "--env",
        "B",
    ]
    done = slxc("exec", *options, "sh", "-c", 'hostname; id -gn; pwd; echo "$A$B"', env={"B": "!"})
    assert done.stdout.splitlines() == ["cn2", "group2", "/tmp", "1 =2!"]


@ON_BOTH
def test_exec_passes_streams_and_status_untouched(slxc, backend):
    data = random.Random(1).randbytes(5 << 20)
    script = r"cat; printf 'a\r\n\377' >&2; exit 42"
    done = slxc("exec", "--", "sh", "-c", script, input=data, text=False, status=42)
    assert done.stdout == data
    assert done.stderr == b"a\r\n\xff"


@ON_BOTH
def test_exec_passes_words_untouched(slxc, backend):
    words = ["a b", "", "$HOME", "'\"", "*", "--", "--name", "x=y", "é\n"]
    assert slxc("exec", "--", "printf", r"%s\0", *words).stdout.split("\0")[:-1] == words


@ON_BOTH
def test_exec_ends_although_input_is_left_unread(slxc, backend):
    assert slxc("exec", "--", "head", "-c2", input="x" * (5 << 20)).stdout == "xx"


@ON_BOTH
def test_exec_forwards_signals(slxc, backend):
    script = "trap 'echo caught; exit 9' INT; echo ready; sleep 60"
    with slxc.start("exec", "--", "sh", "-c", script) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(signal.SIGINT)
        assert (process.stdout.read(), process.wait()) == ("caught\n", 9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--name", "nowhere"], "there is no cluster 'nowhere'\nStart it with `slxc up`"),
        (["--node", "cn3"], "has no node 'cn3'"),
        (["--user", "$(touch /tmp/hit)"], "there is no user $(touch /tmp/hit)"),
        (["--workdir", "/a; touch /tmp/hit"], "there is no directory /a; touch /tmp/hit"),
    ],
)
def test_exec_mistakes(slxc, cluster, arguments, message):
    assert message in slxc.error("exec", *arguments, "--", "true")
    assert not cluster.controller.host.file("/tmp/hit").exists


def test_exec_of_an_unknown_command(slxc):
    assert "no-such: No such file" in slxc("exec", "--", "no-such", status=127).stderr


@ON_BOTH
def test_shell_has_a_terminal_of_our_size(slxc, backend):
    ours, theirs = pty.openpty()
    env = {"COLUMNS": "111", "LINES": "33"}
    with slxc.start("shell", stdin=theirs, stdout=theirs, stderr=theirs, env=env) as process:
        screen = b""
        while b"user1@ctl" not in screen:
            screen += os.read(ours, 1000)
        os.write(ours, b"stty size; exit 3\r")
        assert process.wait(60) == 3
    assert b"33 111" in os.read(ours, 10_000)


@ON_BOTH
def test_cp_in_and_out_keeps_content_modes_and_links(slxc, cluster, backend):
    (slxc.folder / "kit/sub").mkdir(parents=True)
    (slxc.folder / "kit/sub/run $x").write_text("echo hi")
    (slxc.folder / "kit/sub/run $x").chmod(0o750)
    (slxc.folder / "kit/link").symlink_to("/etc/hostname")

    slxc("cp", "kit", "cn1:/local")
    cluster.node("cn1").run(["touch", "/local/kit/mine", "/local/kit/sub/run $x"])
    (slxc.folder / "out").mkdir()
    for _ in range(2):
        slxc("cp", "cn1:/local/kit", "out")
    (slxc.folder / "out/kit").rename(slxc.folder / "back")
    assert (slxc.folder / "back/sub/run $x").read_text() == "echo hi"
    assert (slxc.folder / "back/sub/run $x").stat().st_mode & 0o700 == 0o700
    assert os.readlink(slxc.folder / "back/link") == "/etc/hostname"


def test_cp_paths_start_from_home_and_copies_belong_to_the_folders_owner(slxc, cluster):
    (slxc.folder / "note").write_text("hi")
    slxc("cp", "note", ":")
    slxc("cp", "note", "ctl:/opt/renamed")
    assert cluster.controller.host.file("/home/user1/note").user == "user1"
    assert cluster.controller.host.file("/opt/renamed").user == "root"


def test_cp_of_a_folders_contents_leaves_existing_folders_their_owners(slxc, cluster):
    (slxc.folder / "homes/user2").mkdir(parents=True)
    (slxc.folder / "homes/user2/gift").touch()
    slxc("cp", "homes/.", ":/home")
    assert cluster.controller.host.file("/home/user2/gift").exists
    assert cluster.controller.host.file("/home/user2").user == "user2"


def test_cp_mistakes(slxc):
    (slxc.folder / "note").touch()
    assert "exactly one side" in slxc.error("cp", "note", "other")
    assert "there is no /absent on ctl" in slxc.error("cp", ":/absent", ".")
    assert "there is no folder /absent/" in slxc.error("cp", "note", ":/absent/")


def test_cp_replaces_no_file_with_a_folder_nor_the_reverse(slxc, cluster):
    (slxc.folder / "mixed/x").mkdir(parents=True)
    (slxc.folder / "x").write_text("the host's")
    cluster.controller.run(["sh", "-c", "mkdir -p mixed other/x; echo precious >mixed/x"])
    assert "the file /home/user1/mixed/x with a folder" in slxc.error("cp", "mixed", ":")
    assert "the folder /home/user1/other/x with a file" in slxc.error("cp", "x", ":other")
    assert "the file x with a folder" in slxc.error("cp", ":other/x", ".")
    assert "the folder mixed/x with a file" in slxc.error("cp", ":mixed/x", "mixed")
    assert cluster.controller.run(["cat", "mixed/x"]).stdout == "precious\n"


@ON_BOTH
def test_dev_log_reaches_logs(slxc, cluster, backend):
    with slxc.start("logs", "syslog", "--node", "cn1", "--follow") as follower:
        follower.stdout.readline()
        cluster.srun(["logger", "-t", "job", "a remark"], nodelist="cn1")
        assert any("job: a remark" in line for line in follower.stdout)
        follower.terminate()

    assert "cn1 syslog: " in next(
        each for each in slxc("logs").stdout.split("\n") if "a remark" in each
    )
    slxc("logs", "--output", "all")
    assert "slurmctld version 24.11" in (slxc.folder / "all/ctl/slurmctld.log").read_text()

    def tail_has_ended():
        if left := cluster.node("cn1").host.process.filter(comm="tail"):
            raise NotYet(left)

    wait_for("tail to end", tail_has_ended)


@ON_BOTH
def test_status_and_ls(slxc, cluster, backend):
    status = json.loads(slxc("status", "--json").stdout)
    assert [(each["name"], each["state"], each["slurm_state"]) for each in status["nodes"]] == [
        ("ctl", "running", None),
        ("cn1", "running", "idle"),
        ("cn2", "running", "idle"),
    ]
    summary = {"name": cluster.name, "backend": backend, "state": "running", "nodes": 2}
    assert summary in json.loads(slxc("ls", "--json").stdout)
    table = slxc("status").stdout
    assert "cn[1-2]  running  idle" in table
    is_privileged = backend == "lxd"  # for its GPUs
    assert status["privileged"] == ("in privileged containers" in table) == is_privileged


@pytest.mark.slow
@pytest.mark.alone
def test_image_list_and_prune_keep_the_current_image(slxc, monkeypatch):
    env = {"SLXC_CACHE_DIR": str(slxc.folder)}
    monkeypatch.setenv("SLXC_CACHE_DIR", str(slxc.folder))
    cached_path("node-old.tar").touch()
    assert "Removed node-old.tar" in slxc("prune", env=env).stdout
    images = json.loads(slxc("image", "list", "--json", env=env).stdout)
    in_engine = {each["name"]: each["in_engine"] for each in images}
    assert (in_engine["debian"], in_engine["node-24.11"]) == (False, True)


@pytest.mark.alone
def test_prune_keeps_the_image_of_the_file_at_hand(slxc, monkeypatch):
    monkeypatch.setenv("SLXC_CACHE_DIR", str(slxc.folder))
    slxc.env["SLXC_CACHE_DIR"] = str(slxc.folder)
    (slxc.folder / "cluster.toml").write_text("packages = ['tree']")
    *_, own = json.loads(slxc("image", "list", "--json").stdout)
    assert own["description"] == "The cluster's own node image"
    file = cached_path(f"{own['name']}-{own['digest']}.tar")
    file.touch()
    slxc("prune")
    assert file.exists()
    assert file.name in slxc("prune", "--file", os.devnull).stdout


def test_docker_context_chooses_the_engine(slxc, cluster, engine, monkeypatch):
    from docker.context import ContextAPI

    (slxc.folder / "config.json").write_text('{"currentContext": "dead"}')
    (slxc.folder / "alias.sock").symlink_to(engine.api._custom_adapter.socket_path)
    monkeypatch.setenv("DOCKER_CONFIG", str(slxc.folder))
    for name in ("dead", "alias"):
        ContextAPI.create_context(name, host=f"unix://{slxc.folder}/{name}.sock")
    slxc.env |= {"DOCKER_CONFIG": str(slxc.folder), "DOCKER_HOST": "", "DOCKER_CONTEXT": ""}

    assert "dead.sock" in slxc.error("ls")
    assert cluster.name in slxc("ls", env={"DOCKER_CONTEXT": "alias"}).stdout
