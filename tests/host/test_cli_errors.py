"""What goes wrong before any node starts."""

import os
import subprocess
import sys

import pytest

from slxc.backends import is_chosen


def test_mistyped_key(slxc):
    (slxc.folder / "cluster.toml").write_text("[[nodes]]\nmemroy = '1G'\n")
    assert slxc.error("up") == (
        "error: cannot use cluster.toml\n"
        "  line 2: nodes.memroy: unknown key. Did you mean `memory`?\n"
    )


def test_missing_file(slxc):
    assert "cannot read gone.toml: No such file or directory" in slxc.error("up", "-f", "gone.toml")


def test_missing_engine(slxc):
    message = slxc.error("up", env={"DOCKER_HOST": f"unix://{slxc.folder}/none"})
    assert f"no Docker engine answers at unix://{slxc.folder}/none" in message
    assert "make setup" in message


def test_missing_lxd(slxc):
    message = slxc.error("up", "--backend", "lxd", env={"LXD_DIR": str(slxc.folder)})
    assert f"no LXD or Incus answers at {slxc.folder}/unix.socket" in message
    assert "make setup BACKEND=lxd" in message


def test_down_does_not_take_a_silent_engine_for_an_empty_one(slxc):
    message = slxc.error(
        "down", "--name", "nowhere", env={"DOCKER_HOST": f"unix://{slxc.folder}/x"}
    )
    assert "cannot look for the cluster 'nowhere': no Docker engine answers" in message


def test_doctor_without_an_engine(slxc):
    report = slxc("doctor", env={"DOCKER_HOST": f"unix://{slxc.folder}/none"}, status=1).stdout
    assert report.startswith("problem  engine           no Docker engine answers")
    assert "make setup" in report


def test_unknown_context_is_not_taken_for_the_default(slxc):
    message = slxc.error("ls", env={"DOCKER_CONTEXT": "typo", "DOCKER_HOST": ""})
    assert "there is no Docker context 'typo'" in message


@pytest.mark.parametrize(
    ("config", "chosen"),
    [("{}", False), ('{"currentContext": "default"}', False), ('{"currentContext": "far"}', True)],
)
def test_only_the_current_context_chooses_an_engine(tmp_path, monkeypatch, config, chosen):
    (tmp_path / "contexts").mkdir()
    (tmp_path / "config.json").write_text(config)
    monkeypatch.setattr(os, "environ", {"DOCKER_CONFIG": str(tmp_path)})
    assert is_chosen("docker") == chosen


def test_missing_host_tool(slxc):
    env = {"PATH": str(slxc.folder), "SLXC_CACHE_DIR": str(slxc.folder)}
    env["DOCKER_HOST"] = f"unix://{slxc.folder}/none"  # or it would build in a container
    message = slxc.error("image", "build", "debian", env=env)
    assert "sudo apt-get install mmdebstrap squashfs-tools-ng" in message


def test_unknown_recipe(slxc):
    assert "Did you mean `debian`?" in slxc.error("image", "build", "debain")


@pytest.mark.parametrize(
    ("prepare", "cause"),
    [("true", "not enough disk space"), ("mount -o remount,nr_inodes=2 .", "No space left")],
)
def test_full_disk(slxc, prepare, cause):
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    if subprocess.run([*unshare, "true"]).returncode != 0:
        pytest.skip("this user may not make a mount namespace to hold a small disk")
    script = f'mount -t tmpfs -o size=1m small "$PWD" && cd "$PWD" && {prepare} && exec "$@"'
    program, slxc.program = slxc.program, unshare[0]
    command = [*unshare[1:], "sh", "-c", script, "sh", program, "image", "build"]
    message = slxc.error(*command, env={"SLXC_CACHE_DIR": str(slxc.folder)})
    assert cause in message
    assert "Free some space" in message


@pytest.mark.parametrize("command", ["up", "down", "status", "init"])
def test_name_with_shell_characters_is_refused(slxc, command):
    assert "cannot name a cluster" in slxc.error(command, "--name", "a$(touch x);b")
    assert not list(slxc.folder.iterdir())


def test_init_keeps_an_existing_file_unless_forced(slxc):
    file = slxc.folder / "cluster.toml"
    file.write_text("mine")
    assert "--force" in slxc.error("init")
    assert file.read_text() == "mine"
    slxc("init", "--force", "--name", "lab")
    assert 'name = "lab"' in file.read_text()


@pytest.mark.parametrize("module", ["slurm_command", "nodes"])
def test_commands_that_run_often_load_no_spec_and_no_templates(module):
    code = f"import sys, slxc.cli.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"slxc.spec.model", "jinja2", "rich"}.intersection(loaded)
