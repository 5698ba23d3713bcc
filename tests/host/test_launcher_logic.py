"""What the features for launchers work out without a cluster."""

import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from wanted import content_of, wanted_for

from slxc import SlxcError
from slxc.cli.relay_client import likely_socket
from slxc.cli.slurm_arguments import paths_in
from slxc.cli.slurm_command import Session
from slxc.cluster.faults import Faults
from slxc.host import accounts_of
from slxc.nodes.identity import identity_of
from slxc.paths import relay_socket
from slxc.slurm import states
from slxc.slurm.values import filled_in, gpus_in, memory_in
from slxc.spec import cluster_name, parse_spec
from slxc.spec.for_suites import for_a_suite
from slxc.state.recording import record_of

# Its command echoes the input.
WITHOUT_A_CLUSTER = """
import os, queue
from unittest.mock import MagicMock
from slxc.cli import slurm_command

cluster, running, echo = MagicMock(), MagicMock(), queue.Queue()
cluster.record.host_folders, cluster.record.settings = [os.getcwd()], {}
running.feed = lambda chunks: echo.put((1, b"".join(chunks)))
running.output, running.exit_status = (echo.get() for _ in "1"), lambda: 0
slurm_command.relay.connect_to = lambda name: cluster
slurm_command.calls = MagicMock(**{"start.return_value": running})
slurm_command.main()
"""


@pytest.fixture
def spec_of(tmp_path):
    return lambda **keys: parse_spec(keys, tmp_path, origin="the test")


@pytest.mark.parametrize(
    ("command", "words", "paths"),
    [
        ("sbatch", "-o a -eb --chdir c", {"output": "a", "error": "b", "chdir": "c"}),
        ("sbatch", "--out=a --hold -HDc job.sh -o argument", {"output": "a", "chdir": "c"}),
        ("sbatch", "-J name --mem 1G --exclusive -o a", {"output": "a"}),
        ("srun", "-l ls -o a", {}),
        ("srun", "--pty gcc -o a", {}),
        ("srun", "-n 2 -o a -- gcc -o b", {"output": "a"}),
    ],
)
def test_paths_are_those_of_slurms_options(command, words, paths):
    assert paths_in(command, words.split(), b"") == paths


def test_option_wins_over_directive_and_directives_end_at_the_first_command():
    script = b"#!/bin/sh\r\n\n#SBATCH -o 'a b' -e c # why\n#SBATCH -J it's\ntrue\n#SBATCH -D d"
    assert paths_in("sbatch", ["-e", "x"], script) == {"output": "a b", "error": "x"}


@pytest.mark.parametrize(
    ("command", "stdin", "env", "warned"),
    [
        (
            "sbatch",
            "#!/bin/sh\n#SBATCH -o /a\n#SBATCH -D /b",
            {},
            ["--output is /a", "--chdir is /b"],
        ),
        ("sbatch -e /a", "#!/bin/sh\n#SBATCH -e /b", {}, ["--error is /a"]),
        ("sbatch", "#!/bin/sh\n#SBATCH -o /a", {"SBATCH_OUTPUT": "/b"}, ["--output is /b"]),
        ("sbatch --wrap=true", "", {"SBATCH_ERROR": "/a"}, ["--error is /a"]),
        ("sbatch --wrap=true -e/dev/null", "", {"SBATCH_ERROR": "/a"}, []),
        ("srun true", "", {"SRUN_OUTPUT": "/a", "SBATCH_ERROR": "/b"}, ["--output is /a"]),
    ],
)
def test_warning_covers_a_piped_script_and_variables(tmp_path, command, stdin, env, warned):
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_A_CLUSTER, "lab", *command.split()],
        input=stdin,
        env=os.environ | env | {"SLXC_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
        check=True,
    )
    assert (re.findall(r"slxc: (.*?), which", done.stderr), done.stdout) == (warned, stdin)


@pytest.mark.parametrize(
    ("paths", "warned"),
    [
        ({"output": "out", "error": "/dev/null", "chdir": "sub"}, []),
        ({"output": "/shared/out"}, []),
        ({"output": "/tmp/out", "error": "../out"}, ["--output", "--error"]),
        ({"chdir": "/scratch", "output": "out"}, ["--chdir"]),
        ({"output": "/work/project2/out"}, ["--output"]),
    ],
)
def test_warning_names_each_path_that_nodes_do_not_share(paths, warned):
    folders = {"host_folders": [Path("/work/project")], "stand_ins": None}
    record = SimpleNamespace(host_user="me", settings={}, **folders)
    session = Session(SimpleNamespace(name="lab", login=None, record=record))
    assert [each.split()[0] for each in session.warnings(paths, "/work/project")] == warned


@pytest.mark.parametrize(
    ("tasks", "whole"),
    [
        ("COMPLETED FAILED COMPLETED", "FAILED"),
        ("COMPLETED CANCELLED TIMEOUT", "TIMEOUT"),
        ("FAILED PENDING", "PENDING"),
        ("PENDING RUNNING", "RUNNING"),
        ("COMPLETED COMPLETED", "COMPLETED"),
    ],
)
def test_state_of_an_array(tasks, whole):
    assert states.of_whole(tasks.split()) == whole


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("cpu=1,gres/gpu=3,gres/gpu:a100=2,gres/gpu:h100=1", 3),
        ("gres/gpu:a100=2,gres/gpumem=7", 2),
        ("gres/gpu:4", 4),
        ("gres:gpu:a100:2", 2),
        ("gres:gpu", 1),
        ("gres/gpu:1g.10gb", 1),
        ("cpu=2", 0),
    ],
)
def test_gpus_in_each_of_slurms_notations(text, count):
    assert gpus_in(text) == count


def test_memory_and_filename_patterns():
    assert [memory_in(f"cpu=1,mem={each},node=1") for each in ("300M", "1.50G")] == [300, 1536]
    assert filled_in("%x-%4j-%%-%s", "/d", {"x": "a", "j": 7}) == "/d/a-0007-%-%s"
    assert filled_in("/e/\\%j", "/d", {"j": 7}) == "/e/%j"


def test_cluster_that_was_made_without_a_shared_home_keeps_its_nodes(spec_of):
    spec = spec_of(host=True)
    earlier = record_of(spec).model_copy(update={"stand_ins": None})
    new, old = wanted_for(spec).nodes["cn1"], wanted_for(spec, earlier).nodes["cn1"]
    assert set(new.mount_points) - set(old.mount_points) == {str(record_of(spec).stand_ins)}
    assert identity_of(new) != identity_of(old)


@pytest.mark.parametrize(
    ("uid", "user", "account"),
    [
        (0, None, ("root", 0)),
        (0, "user2", ("user2", 1002)),
        (0, "ada", ("ada", 1004)),
        (500, "ada", ("ada", 500)),
    ],
)
def test_hosts_user(spec_of, monkeypatch, uid, user, account):
    monkeypatch.setattr(os, "getuid", lambda: uid)
    spec = spec_of(host={"user": user})
    assert record_of(spec).host_user == account[0]
    assert account in [(each.name, each.uid) for each in accounts_of(spec)]


def test_suite_gets_accounting_and_no_root_unless_the_file_says_otherwise(
    spec_of, monkeypatch, tmp_path
):
    monkeypatch.setattr(os, "getuid", lambda: 0)
    usual = for_a_suite(spec_of(services={"mail": True}), tmp_path)
    assert (bool(usual.services.accounting), usual.services.mail, usual.host.user) == (
        True,
        True,
        "user1",
    )
    own = for_a_suite(spec_of(services={"accounting": False}, host={"user": "root"}), tmp_path)
    assert (own.services.accounting, own.host.user) == (None, "root")


def test_memory_limits_can_be_turned_off(spec_of):
    conf = content_of(spec_of(cgroup={"limit_memory": False}), "cn1", "/etc/slurm/cgroup.conf")
    assert b"ConstrainRAMSpace=no\nConstrainSwapSpace=no" in conf


@pytest.mark.parametrize(
    ("words", "text", "given"),
    [
        ("-- true --name x", "", None),
        ("--name=a-1 true", "name = 'b'", "a-1"),
        ("--user root --name a -- true", "", "a"),
        ("true", "\ufeffname = 'b_2'\r\n", None),
        ("true", "[[users]]\nname = 'ada'", None),
    ],
)
@pytest.mark.parametrize("variable", ["XDG_CACHE_HOME", "SLXC_CACHE_DIR"])
def test_exec_guesses_the_socket_of_its_relay(tmp_path, monkeypatch, words, text, given, variable):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SLXC_CACHE_DIR", raising=False)
    monkeypatch.setenv(variable, str(tmp_path / "cache"))
    Path("cluster.toml").write_text(text)
    assert str(relay_socket(cluster_name(given))) == likely_socket(words.split())


@pytest.mark.parametrize(
    ("inject", "message"),
    [
        (lambda faults: faults.lose_reply("sbach"), "Did you mean `sbatch`"),
        (lambda faults: faults.lose_reply("srun"), "Use fail_command"),
        (lambda faults: faults.fail_command("sbatch", error="time-out"), "Did you mean `timeout`"),
        (lambda faults: faults.fail_command("sbatch", times=0), "cannot happen 0 times"),
        (lambda faults: faults.delay_command("squeue", float("nan")), "is not a delay"),
        (lambda faults: faults.delay_files("/local/x", 1), "nodes do not share /local/x"),
    ],
)
def test_fault_that_makes_no_sense_is_refused(spec_of, inject, message):
    with pytest.raises(SlxcError, match=message):
        inject(Faults(SimpleNamespace(record=record_of(spec_of()))))


def test_run_refuses_a_missing_program_and_release_before_it_starts_anything(slxc):
    assert "there is no program 'pytset'" in slxc.error("run", "--", "pytset")
    assert "--slurm=23.05" in slxc.error("run", "--slurm=23.05", "--", "true")


def test_run_refuses_a_file_that_turns_host_off(slxc):
    (slxc.folder / "cluster.toml").write_text("host = false")
    assert "cluster.toml has host = false" in slxc.error("run", "--", "pytset")
