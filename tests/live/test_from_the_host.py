"""Somebody else's suite, on ctl and on the host."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

import slxc as api
from slxc.host import own_addresses
from slxc.paths import cache_dir

LAUNCHER = Path(__file__).parents[2] / "examples/launcher/test_launchers.py"
WORDS = ["a b", "it's", '"quoted"', "$HOME", "`id`", "back\\slash", "", "*", "--", "-n", "é\n"]
REAL_HOME = Path.home()
REAL_FILE = cache_dir("") / ".made-by-slxc"
ACCOUNTING = pytest.mark.cluster(services={"accounting": True}, host=True)


def run(*words, status=0, **options):
    done = subprocess.run(words, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == status, done
    return done


@pytest.fixture
def project(slxc_env, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@ACCOUNTING
class TestCommands:
    def test_arguments_variables_directory_user_and_status(self, project):
        assert run("srun", "printf", "%s\\0", *WORDS).stdout.split("\0")[:-1] == WORDS
        script = 'echo "$ODD"; pwd; id -un; id -u; cat; echo warning >&2; touch made; exit 7'
        env = os.environ | {"ODD": " ".join(WORDS)}
        done = run("srun", "-Q", "sh", "-c", script, env=env, input="in\n", status=7)
        me = run("sh", "-c", "id -un; id -u").stdout
        assert done.stdout == f"{env['ODD']}\n{project}\n{me}in\n"
        assert done.stderr.startswith("warning\n")
        assert (project / "made").stat().st_uid == os.getuid()
        assert (
            run("srun", sys.executable, "-c", "import ssl, pytest, sys; print(sys.version)").stdout
            == f"{sys.version}\n"
        )

    def test_batch_script_from_wherever_it_is(self, project, slxc_env):
        text = '#!/bin/sh\n#SBATCH --comment=kept\necho "$SLURM_JOB_NAME $1"'
        (project / "shared.sh").write_text(text)
        unshared = Path(run("mktemp", "-p/var/tmp", "--suffix= x.sh").stdout[:-1])
        unshared.write_text(text)
        (project / "output").write_text("of an earlier job")
        try:
            for script in (["shared.sh", "$1"], [str(unshared), str(unshared)], []):
                job = run("sbatch", "--parsable", "--wait", "-o", "output", *script, input=text)
                shown = f"{Path(script[0]).name} {script[1]}" if script else "sbatch "
                assert (project / "output").read_text() == f"{shown}\n"
        finally:
            unshared.unlink()
        assert slxc_env.jobs()[-1].id == int(job.stdout)
        assert slxc_env.jobs()[-1].comment == "kept"
        assert "Unable to open file" in run("sbatch", "absent.sh", status=1).stderr

    def test_value_of_an_option_is_not_the_script(self, project, slxc_env):
        unshared = run("mktemp", "-p/var/tmp").stdout[:-1]
        try:
            Path(unshared).write_text("#!/bin/sh\n#SBATCH --comment=file")
            piped = "#!/bin/sh\n#SBATCH --comment=input"
            run("sbatch", "--hold", "--job-name", unshared, input=piped)
            run("sbatch", "--hold", "--container-writable", unshared, input=piped)
        finally:
            os.unlink(unshared)
        named, from_file = slxc_env.jobs()[-2:]
        assert (named.name, named.comment, from_file.comment) == (unshared, "input", "file")

    def test_functions_odd_names_and_umask(self, project):
        script = """
            greet() { echo "hello $1"; }; export -f greet; umask 027
            env a.b-c=odd srun bash -c 'greet you; printenv a.b-c; umask'"""
        assert run("bash", "-c", script).stdout == "hello you\nodd\n0027\n"

    def test_signals_reach_srun(self, project):
        script = 'trap "echo caught; exit 5" USR1; echo ready; while sleep 0.1; do :; done; wait'
        with subprocess.Popen(["srun", "sh", "-c", script], stdout=subprocess.PIPE) as srun:
            assert srun.stdout.readline() == b"ready\n"
            srun.send_signal(signal.SIGUSR1)
            assert (srun.stdout.read(), srun.wait()) == (b"caught\n", 5)
        with subprocess.Popen(["srun", "sh", "-c", script], stdout=subprocess.PIPE) as srun:
            srun.stdout.readline()
            srun.terminate()
            assert srun.wait(60) != 0
        assert run("squeue", "--noheader", "--states=RUNNING").stdout == ""

    def test_a_query_leaves_the_input_of_a_loop_alone(self, project):
        loop = "while read -r node; do sinfo -hn $node -o %N; sacctmgr list qos >&2; done"
        assert run("sh", "-c", loop, input="cn1\ncn2\n").stdout == "cn1\ncn2\n"

    def test_job_outside_the_shared_folders_says_where_it_starts(self, project):
        assert "nodes do not have /usr" in run("srun", "true", cwd="/usr").stderr

    def test_home_and_temporary_folder_are_shared_and_not_the_real_ones(self, project):
        run("srun", "sh", "-c", 'echo there >~/a; echo too >"$TMPDIR/b"; test ! -e "$0"', REAL_FILE)
        assert (Path.home() / "a").read_text() == "there\n"
        assert Path(tempfile.gettempdir(), "b").read_text() == "too\n"
        assert Path.home() != REAL_HOME
        assert run("sbatch", "-H", "-o", f"{Path.home()}/out", "--wrap=true").stderr == ""
        said = run("sbatch", "-H", "-o", "/var/tmp/out", "--wrap=true").stderr
        assert said.startswith("slxc: --output is /var/tmp/out, which nodes do not share")

    def test_exec_gives_the_hosts_user_the_environment(self, project, slxc):
        slxc.env = dict(os.environ)
        me = run("id", "-un").stdout.strip()
        asked = slxc("exec", "--user", me, "--", "python", "-c", "import sys; print(sys.prefix)")
        assert asked.stdout == f"{sys.prefix}\n"
        (node,) = [
            each
            for each in json.loads(slxc("status", "--json").stdout)["nodes"]
            if each["name"] == "cn2"
        ]
        assert node["address"] == run("srun", "-wcn2", "hostname", "-I").stdout.strip()

    @pytest.mark.parametrize("place", ["host", pytest.param("ctl", marks=pytest.mark.slow)])
    def test_submitit_and_dask(self, project, slxc_env, place, monkeypatch):
        # So that the scheduler listens on the cluster's network alone.
        options = {"host": os.environ["SLXC_HOST_ADDRESS"], "dashboard_address": "127.0.0.1:0"}
        monkeypatch.setenv("DASK_JOBQUEUE__SLURM__SCHEDULER_OPTIONS", repr(options))
        shutil.copy(LAUNCHER, project)
        pytest_words = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider"]
        on_ctl = [
            sys.executable,
            "-m",
            "slxc",
            "exec",
            f"--workdir={project}",
            "--user",
            run("id", "-un").stdout.strip(),
            "--",
        ]
        assert " 2 passed" in run(*(on_ctl if place == "ctl" else []), *pytest_words).stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    "has_accounting",
    [
        pytest.param(each, marks=pytest.mark.cluster(services={"accounting": each, "mpi": True}))
        for each in (True, False)
    ],
)
def test_submitit_runs_in_a_container(project, has_accounting):
    import submitit

    # The MPI image has a Python of its own, which finds submitit among the host's packages.
    packages = Path(submitit.__file__).parents[1]
    executor = submitit.SlurmExecutor(project, python=f"env PYTHONPATH={packages} python3")
    mounts = f"--container-mounts={project}:{project},{packages}:{packages}:ro"
    executor.update_parameters(time=5, srun_args=["--container-image=/srv/images/mpi.sqsh", mounts])
    passing = executor.submit(os.listdir, "/usr/local/bin")
    failing = executor.submit(os.listdir, "/etc/slurm")
    assert passing.result() == ["mpi-hello"]
    assert "FileNotFoundError" in str(failing.exception())

    sacct = ["sacct", "-nPX", "-o", "State", "-j", f"{passing.job_id},{failing.job_id}"]
    if not has_accounting:
        assert "accounting = true" in run(*sacct, status=1).stderr
        return
    deadline = time.monotonic() + 30
    while (states := run(*sacct).stdout.split()) != ["COMPLETED", "FAILED"]:
        assert time.monotonic() < deadline, states


@pytest.mark.parametrize(
    "backend",
    [
        pytest.param("docker", marks=ACCOUNTING),
        pytest.param("lxd", marks=[pytest.mark.slow, pytest.mark.cluster(backend="lxd")]),
    ],
)
def test_job_ends_when_srun_is_killed(project, slxc_env, backend):
    with subprocess.Popen(["srun", "sh", "-c", "echo; sleep 600"], stdout=subprocess.PIPE) as srun:
        assert srun.stdout.readline() == b"\n"
        srun.kill()
    wait = 'while [ "$(squeue --noheader)" ]; do sleep 0.1; done'
    slxc_env.controller.run(["sh", "-c", wait], timeout=30)


@pytest.mark.slow
def test_fixture_uses_a_running_cluster_that_has_the_tests_folders(slxc, name, suite):
    suite.makepyfile(f"""
        import subprocess

        def test_plain(slxc_env):
            assert slxc_env.name == "{name}"
            subprocess.run(["srun", "ls", __file__], check=True)

        def test_temporary(slxc_env, tmp_path):
            subprocess.run(["srun", "touch", tmp_path / slxc_env.name], check=True)
    """)
    (suite.path / "cluster.toml").write_text("host = true")
    slxc("up", "-f", suite.path / "cluster.toml")
    pytest_words = [sys.executable, "-m", "pytest", f"--slxc-cluster={name}"]
    assert " 2 passed in" in run(*pytest_words, "--basetemp=inside").stdout
    assert list(suite.path.glob(f"inside/*/{name}"))
    output = run(*pytest_words, f"--basetemp={slxc.folder}/outside").stdout
    assert " 2 passed, 1 warning" in output
    assert f"{name} does not have {slxc.folder}/outside. Give pytest a --basetemp" in output


def test_eval_works_on_any_cluster_and_twice(slxc, cluster):
    script = (
        f'eval "$("$0" env --name {cluster.name})"; eval "$("$0" env)"; srun "$@"; echo "$PATH"'
    )
    done = run("sh", "-c", script, slxc.program, "printf", "%s\\0", *WORDS, cwd=slxc.folder)
    *words, path = done.stdout.split("\0")
    assert words == WORDS
    assert path.count(cluster.name) == 1
    assert "slxc up --host" in done.stderr


@pytest.mark.slow
def test_ordinary_user_with_the_systems_python(slxc, name, tmp_path):
    """As on GitHub's runners, whose user has user1's uid."""
    run("/usr/bin/python3", "-m", "venv", "--without-pip", tmp_path / ".venv")
    pretend = "import os, slxc.cli; os.getuid = os.getgid = lambda: 1001; slxc.cli.main()"
    env = slxc.env | {"LOGNAME": "runner"}
    run(sys.executable, "-c", pretend, "up", "--host", cwd=tmp_path, env=env)

    python = [
        tmp_path / ".venv/bin/python",
        "-c",
        "import ssl, sqlite3, sys; print(sys.version, sys.prefix)",
    ]
    script = 'eval "$("$0" env)"; srun sh -c "id -un; touch made; echo ~"; srun "$@"'
    done = run("sh", "-c", script, slxc.program, *python, cwd=tmp_path, env=slxc.env)
    home = cache_dir(f"clusters/{name}/host/home")
    assert done.stdout == f"runner\n{home}\n{run(*python).stdout}"
    assert (tmp_path / "made").stat().st_uid == 1001
    assert api.attach(name).srun(["id", "-u"]).stdout == "1004\n"
    slxc("down")
    assert (tmp_path / "made").exists()


@pytest.mark.slow
def test_up_explains_a_python_that_needs_a_newer_glibc(slxc, name):
    (python := slxc.folder / "runner/bin/python").parent.mkdir(parents=True)
    program = Path(shutil.which("true")).read_bytes()
    python.write_bytes(re.sub(rb"GLIBC_2\.\d\d\0", b"GLIBC_9.99\0", program))
    python.chmod(0o755)
    slxc.env["CONDA_PREFIX"] = str(python.parents[1])
    said = slxc("up", "--host").stderr
    assert re.findall(r"Nodes cannot run (\S+),", said) == [str(python)]  # and not slxc's own
    assert re.search(r"It needs glibc 9\.99, and they have glibc 2\.\d+\.", said)


@pytest.mark.parametrize("backend", ["docker", "lxd"])
@pytest.mark.slow
def test_offline_nodes_reach_the_host_and_have_no_way_out(slxc, name, lxd, backend):
    slxc("up", "--host", "--backend", backend)
    # To its nodes, the host is the network namespace that the engine is in.
    enter = ["nsenter", f"--net=/proc/{lxd.environment['server_pid']}/ns/net"] * (backend == "lxd")
    node = api.attach(name).node("cn1")
    address = node.run(["getent", "hosts", "host.test"]).stdout.split()[0]
    serve = (
        f"import socket; server = socket.create_server(('{address}', 0));"
        "print(server.getsockname()[1], flush=True); server.accept()[0].send(b'hello')"
    )
    with subprocess.Popen([*enter, sys.executable, "-c", serve], stdout=subprocess.PIPE) as server:
        try:
            port = server.stdout.readline().decode().strip()
            assert node.run(["bash", "-c", f"cat </dev/tcp/host.test/{port}"]).stdout == "hello"
        finally:
            server.kill()
    for own in own_addresses():
        assert f" via {address} " in node.run(["ip", "route", "get", own]).stdout
    node.run(["touch", slxc.folder / "made"])
    assert (slxc.folder / "made").stat().st_uid == os.getuid()
    if backend == "lxd":
        assert "default" not in node.run(["ip", "route"]).stdout
